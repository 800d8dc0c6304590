//! Turns a pattern into a tree of the few constructs that an automaton has.
//!
//! `None` means that the pattern has something else, or something whose meaning in Oniguruma hangs
//! on how it backtracks or optimizes. Oniguruma then runs it.

use foldhash::HashMap;

use super::class;
use super::dfa::Effort;
use super::lexer::{self, Greed, Quantifier, Token};
use super::set::Set;
use super::tables::{Folds, Property};

/// How deep groups and quantifiers are followed into each other.
const MOST_DEPTH: usize = 32;
/// How many different look-arounds a pattern may have. Each may take a pass over the text.
const MOST_CONDITIONS: usize = 32;

#[derive(Clone, PartialEq, Eq)]
pub enum Node {
    /// One character of the set with this index.
    Set(usize),
    Sequence(Vec<Node>),
    /// The first that leads to a match wins.
    Either(Vec<Node>),
    /// It is never possessive, and its body takes a character unless `max` is 1.
    Repeat(Box<Node>, Quantifier),
    /// No text, where the condition with this index holds, or if `negated` where it does not.
    Check {
        condition: usize,
        negated: bool,
    },
}

/// Something that is true or false of a place in the text.
#[derive(PartialEq, Eq)]
pub enum Condition {
    /// The node matches from there in this direction.
    Look(Direction, Node),
    /// `\G`.
    SearchStart,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Ahead,
    Behind,
}

pub struct Tree {
    pub root: Node,
    pub sets: Vec<Set>,
    /// Each refers only to those before it.
    pub conditions: Vec<Condition>,
}

impl Node {
    /// The fewest characters that it takes, and whether it always takes as many.
    fn length(&self) -> (usize, bool) {
        match self {
            Self::Set(_) => (1, true),
            Self::Check { .. } => (0, true),
            Self::Sequence(nodes) => nodes
                .iter()
                .map(Self::length)
                .fold((0, true), |a, b| (a.0.saturating_add(b.0), a.1 && b.1)),
            Self::Either(nodes) => {
                let either = |a: (usize, bool), b| (a.min(b).0, a.1 && a == b);
                nodes.iter().map(Self::length).reduce(either).unwrap_or_default()
            }
            Self::Repeat(body, Quantifier { min, max, .. }) => {
                let (len, is_fixed) = body.length();
                (len.saturating_mul(*min), is_fixed && (len == 0 || *max == Some(*min)))
            }
        }
    }
}

/// What holds within a group.
#[derive(Clone, Copy, Default)]
struct Scope {
    ignores_case: bool,
    dot_takes_newline: bool,
    /// The direction of the innermost look-around.
    looks: Option<Direction>,
    depth: usize,
}

impl Scope {
    fn with_options(self, head: &str) -> Option<Self> {
        lexer::options(head)?.chars().all(|letter| "imx-".contains(letter)).then(|| Self {
            ignores_case: lexer::option(head, 'i').unwrap_or(self.ignores_case),
            dot_takes_newline: lexer::option(head, 'm').unwrap_or(self.dot_takes_newline),
            ..self
        })
    }
}

pub fn parse(source: &str, effort: &mut Effort) -> Option<Tree> {
    let tokens = lexer::tokens(source);
    let (sets, conditions) = Default::default();
    let mut parser = Parser { tokens: &tokens, effort, sets, conditions, last_folded: None };
    let root = parser.alternatives(Scope::default()).filter(|_| parser.tokens.is_empty())?;
    let dots = [Set::all(), not_newline()].map(|set| parser.sets.get(&set).copied().map(Node::Set));
    if checks_before_dots(&root, false, &dots) {
        return None;
    }
    let mut sets = Vec::from_iter(parser.sets);
    sets.sort_unstable_by_key(|&(_, index)| index);
    let sets = sets.into_iter().map(|(set, _)| set).collect();
    Some(Tree { root, sets, conditions: parser.conditions })
}

struct Parser<'a> {
    tokens: &'a [(usize, Token<'a>)],
    effort: &'a mut Effort,
    sets: HashMap<Set, usize>,
    conditions: Vec<Condition>,
    /// The cases of the last letter, if Oniguruma may make one string of it and the next.
    last_folded: Option<Set>,
}

impl<'a> Parser<'a> {
    fn next_if(&mut self, is_wanted: impl Fn(Token) -> bool) -> Option<Token<'a>> {
        self.tokens.first().filter(|&&(_, token)| is_wanted(token))?;
        self.tokens.split_off_first().map(|&(_, token)| token)
    }

    fn alternatives(&mut self, mut scope: Scope) -> Option<Node> {
        scope.depth += 1;
        if scope.depth > MOST_DEPTH {
            return None;
        }
        let mut alternatives = vec![self.sequence(scope)?];
        while self.next_if(|token| token == Token::Bar).is_some() {
            self.last_folded = None;
            alternatives.push(self.sequence(scope)?);
        }
        Some(only_or(alternatives, Node::Either))
    }

    fn sequence(&mut self, scope: Scope) -> Option<Node> {
        let mut nodes = Vec::new();
        while let Some(token) = self.next_if(|token| !matches!(token, Token::Bar | Token::Close)) {
            let (mut node, mut stacked) = (self.atom(token, scope)?, 0);
            while let Some(Token::Quantifier(quantifier)) =
                self.next_if(|token| matches!(token, Token::Quantifier(_)))
            {
                stacked += 1;
                node = self.repeat(node, quantifier).filter(|_| stacked <= 2)?;
            }
            nodes.push(node);
        }
        Some(only_or(nodes, Node::Sequence))
    }

    fn atom(&mut self, token: Token, scope: Scope) -> Option<Node> {
        match token {
            Token::Char('.') if scope.dot_takes_newline => self.set(Set::all()),
            Token::Char('.') => self.set(not_newline()),
            Token::Char('^') => {
                // No line starts at the end of the text.
                let after_newline = self.beside(Direction::Behind, not_newline(), true)?;
                let inside = self.beside(Direction::Ahead, Set::all(), false)?;
                Some(Node::Sequence(vec![after_newline, inside]))
            }
            Token::Char('$') => self.beside(Direction::Ahead, not_newline(), true),
            Token::Char(c) => self.literal(c, scope),
            Token::Escape(escape) => self.escape(escape, scope),
            Token::Class(source) => {
                let set = class::bracketed(source, scope.ignores_case, self.effort)?;
                self.set(set)
            }
            Token::Options(head) => self.alternatives(scope.with_options(head)?),
            Token::Open(head) => {
                let group = self.group(head, scope)?;
                self.next_if(|token| token == Token::Close).map(|_| group)
            }
            _ => None,
        }
    }

    fn literal(&mut self, c: char, scope: Scope) -> Option<Node> {
        if !scope.ignores_case {
            return self.set(Set::of([c]));
        }
        let folds = Folds::get();
        let cases = folds.cases(c.into());
        let last = self.last_folded.replace(cases.clone());
        // One character may equal several, as `ß` does `ss`.
        let expands = |&(one, [first, second]): &(u32, [u32; 2])| {
            cases.contains(one)
                || cases.contains(second) && last.as_ref().is_some_and(|last| last.contains(first))
        };
        if folds.expansions.iter().any(expands) { None } else { self.set(cases) }
    }

    fn escape(&mut self, escape: &str, scope: Scope) -> Option<Node> {
        if let Some(c) = class::escaped_char(escape) {
            // Whether a letter that is given by its code is folded depends on the notation.
            let is_plain = !scope.ignores_case || !c.is_alphanumeric() && c.is_ascii();
            return is_plain.then(|| self.set(Set::of([c])))?;
        }
        match escape {
            r"\N" => self.set(not_newline()),
            r"\O" => self.set(Set::all()),
            r"\A" => self.beside(Direction::Behind, Set::all(), true),
            r"\z" => self.beside(Direction::Ahead, Set::all(), true),
            r"\Z" => {
                let end = self.beside(Direction::Ahead, Set::all(), true)?;
                let last_newline = Node::Sequence(vec![self.set(Set::of(['\n']))?, end.clone()]);
                let body = Node::Either(vec![end, last_newline]);
                self.check(Condition::Look(Direction::Ahead, body), false)
            }
            r"\G" if scope.looks.is_none() => self.check(Condition::SearchStart, false),
            r"\b" | r"\B" => {
                let word = Property::posix("word")?.alone()?;
                let mut side = |after_word: bool| {
                    let before_word = after_word == (escape == r"\B");
                    let behind = self.beside(Direction::Behind, word.clone(), !after_word)?;
                    let ahead = self.beside(Direction::Ahead, word.clone(), !before_word)?;
                    Some(Node::Sequence(vec![ahead, behind]))
                };
                Some(Node::Either(vec![side(true)?, side(false)?]))
            }
            _ => {
                let (property, negated) = class::escaped_property(escape)?;
                self.set(property.alone()?.negate_if(negated))
            }
        }
    }

    fn group(&mut self, head: &str, scope: Scope) -> Option<Node> {
        let direction = match head {
            "(?=" | "(?!" => Direction::Ahead,
            // Oniguruma drops a look-behind that has only an empty one in it.
            "(?<=" | "(?<!" if scope.looks == Some(Direction::Behind) => return None,
            "(?<=" | "(?<!" => Direction::Behind,
            "(?>" => return self.alternatives(scope).and_then(|body| self.atomic(body)),
            // Nothing refers to a capture, so it is a plain group.
            _ if head == "(" || head.starts_with("(?<") || head.starts_with("(?'") => {
                return self.alternatives(scope);
            }
            _ => return self.alternatives(scope.with_options(head)?),
        };
        let body = self.alternatives(Scope { looks: Some(direction), ..scope })?;
        // Oniguruma hides the text ahead from a look-behind whose length varies.
        if direction == Direction::Behind && !has_fixed_alternatives(&body) && has_check(&body) {
            return None;
        }
        self.check(Condition::Look(direction, body), head.ends_with('!'))
    }

    fn repeat(&mut self, body: Node, quantifier: Quantifier) -> Option<Node> {
        // A loop ends when its body takes nothing, in a way that no automaton follows.
        let may_stall = body.length().0 == 0 && quantifier.max != Some(1);
        // Oniguruma makes one quantifier of two, which changes what a lazy one prefers.
        let is_merged = matches!(body, Node::Repeat(_, inner)
            if inner.greed == Greed::Lazy || quantifier.greed == Greed::Lazy || inner.max == Some(1));
        if may_stall || is_merged {
            return None;
        }
        if quantifier.greed != Greed::Possessive {
            return Some(Node::Repeat(body.into(), quantifier));
        }
        self.atomic(Node::Repeat(body.into(), Quantifier { greed: Greed::Greedy, ..quantifier }))
    }

    /// `body`, with only the first way in which it matches.
    fn atomic(&mut self, body: Node) -> Option<Node> {
        if body.length().1 {
            return Some(body);
        }
        let Node::Repeat(item, quantifier @ Quantifier { greed: Greed::Greedy, .. }) = body else {
            return None;
        };
        // Items of one length are taken up to the most, or until no other follows.
        if !matches!(item.length(), (1.., true)) {
            return None;
        }
        let no_more = self.check(Condition::Look(Direction::Ahead, *item.clone()), true)?;
        let all = Node::Sequence(vec![Node::Repeat(item.clone(), quantifier), no_more]);
        let Some(max) = quantifier.max else { return Some(all) };
        Some(Node::Either(vec![Node::Repeat(item, Quantifier { min: max, ..quantifier }), all]))
    }

    fn set(&mut self, set: Set) -> Option<Node> {
        self.effort.spend(set.ranges().len())?;
        let next = self.sets.len();
        Some(Node::Set(*self.sets.entry(set).or_insert(next)))
    }

    /// A check of the one character on that side.
    fn beside(&mut self, direction: Direction, set: Set, negated: bool) -> Option<Node> {
        let body = self.set(set)?;
        self.check(Condition::Look(direction, body), negated)
    }

    fn check(&mut self, condition: Condition, negated: bool) -> Option<Node> {
        let known = self.conditions.iter().position(|known| *known == condition);
        let index = known.unwrap_or(self.conditions.len());
        self.conditions.extend(known.is_none().then_some(condition));
        (index < MOST_CONDITIONS).then_some(Node::Check { condition: index, negated })
    }
}

fn not_newline() -> Set {
    Set::of(['\n']).negate_if(true)
}

fn only_or(nodes: Vec<Node>, several: fn(Vec<Node>) -> Node) -> Node {
    <[Node; 1]>::try_from(nodes).map_or_else(several, |[only]| only)
}

/// Whether `node` may start with a check and then `.*`. If that fails, Oniguruma skips the rest of
/// the line, though the check could hold further on.
fn checks_before_dots(node: &Node, is_checked: bool, dots: &[Option<Node>]) -> bool {
    match node {
        Node::Set(_) | Node::Check { .. } => false,
        Node::Either(nodes) => nodes.iter().any(|it| checks_before_dots(it, is_checked, dots)),
        Node::Sequence(nodes) => {
            let (empty, rest) =
                nodes.split_at(nodes.iter().take_while(|it| it.length() == (0, true)).count());
            let is_checked = is_checked || empty.iter().any(has_check);
            rest.first().is_some_and(|first| checks_before_dots(first, is_checked, dots))
        }
        Node::Repeat(body, Quantifier { max, .. }) => {
            is_checked && max.is_none() && dots.iter().flatten().any(|dot| *dot == **body)
                || checks_before_dots(body, is_checked, dots)
        }
    }
}

fn has_fixed_alternatives(node: &Node) -> bool {
    match node {
        Node::Either(nodes) => nodes.iter().all(|node| node.length().1),
        _ => node.length().1,
    }
}

fn has_check(node: &Node) -> bool {
    match node {
        Node::Set(_) => false,
        Node::Check { .. } => true,
        Node::Sequence(nodes) | Node::Either(nodes) => nodes.iter().any(has_check),
        Node::Repeat(body, _) => has_check(body),
    }
}
