//! The words that a template names as values of a field: its roles, its types of content.
//!
//! A word counts only where it is compared with the field. That a template writes `'im_end'`
//! somewhere does not make it a role.

use foldhash::{HashMap, HashSet};
use minijinja::machinery::ast::{CallArg, Expr};

/// No more words than this are ever copied, which bounds the time and memory that labels take.
const MAX_WORDS: usize = 1 << 16;
const MAX_WORD_BYTES: usize = 64;

#[derive(Default)]
pub struct Labels<'t> {
    words_by_field: HashMap<String, HashSet<String>>,
    /// After `set r = m.role`, `r` stands for `role`.
    fields_by_variable: HashMap<&'t str, String>,
    /// After `set known = ['a', 'b']`, `known` stands for those words.
    words_by_variable: HashMap<&'t str, Vec<String>>,
    words_copied: usize,
}

impl<'t> Labels<'t> {
    pub fn has(&self, field: &str, word: &str) -> bool {
        word.len() <= MAX_WORD_BYTES
            && self.words_by_field.get(field).is_some_and(|words| words.contains(word))
    }

    pub fn note_assignment(&mut self, variable: &'t str, value: &Expr<'t>) {
        let words = self.words(value);
        self.words_by_variable.insert(variable, words);
        match self.field(value) {
            Some(field) => self.fields_by_variable.insert(variable, field),
            None => self.fields_by_variable.remove(variable),
        };
    }

    /// Notes `a == b`, `a != b`, `a in b` or `b[a]`.
    pub fn note_comparison(&mut self, a: &Expr<'t>, b: &Expr<'t>) {
        self.note(self.field(a), b);
        self.note(self.field(b), a);
    }

    /// Notes `selectattr('role', 'equalto', 'critic')`.
    pub fn note_selection(&mut self, arguments: &[CallArg<'t>]) {
        if let [CallArg::Pos(field), _, CallArg::Pos(words)] = arguments {
            self.note(word(field), words);
        }
    }

    fn note(&mut self, field: Option<String>, words: &Expr<'t>) {
        if let Some(field) = field {
            let words = self.words(words);
            self.words_by_field.entry(field).or_default().extend(words);
        }
    }

    /// The field or the variable that `expr` reads, whatever it then does with it.
    fn field(&self, mut expr: &Expr<'t>) -> Option<String> {
        loop {
            expr = match expr {
                Expr::Var(var) => {
                    let field = self.fields_by_variable.get(var.id);
                    return Some(field.map_or(var.id, String::as_str).to_owned());
                }
                Expr::GetAttr(read) => return Some(read.name.to_owned()),
                Expr::GetItem(read) => return word(&read.subscript_expr),
                Expr::Filter(filter) => filter.expr.as_ref()?,
                Expr::Call(call) => match (&call.expr, call.args.first()) {
                    (Expr::GetAttr(method), Some(CallArg::Pos(key))) if method.name == "get" => {
                        return word(key);
                    }
                    (Expr::GetAttr(method), _) => &method.expr,
                    _ => return None,
                },
                _ => return None,
            };
        }
    }

    fn words(&mut self, expr: &Expr<'t>) -> Vec<String> {
        let room = MAX_WORDS - self.words_copied;
        let literals = |items: &[Expr]| items.iter().filter_map(word).take(room).collect();
        let words: Vec<String> = match expr {
            Expr::Var(var) => self
                .words_by_variable
                .get(var.id)
                .into_iter()
                .flatten()
                .take(room)
                .cloned()
                .collect(),
            Expr::List(list) => literals(&list.items),
            Expr::Tuple(tuple) => literals(&tuple.items),
            Expr::Map(map) => literals(&map.keys),
            _ => literals(std::slice::from_ref(expr)),
        };
        self.words_copied += words.len();
        words
    }
}

/// The text of `expr`, if it is a short literal without punctuation, and so no control token itself.
fn word(expr: &Expr) -> Option<String> {
    let Expr::Const(constant) = expr else { return None };
    let is_word = |text: &&str| {
        text.len() <= MAX_WORD_BYTES
            && text.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c))
    };
    constant.value.as_str().filter(is_word).map(str::to_owned)
}
