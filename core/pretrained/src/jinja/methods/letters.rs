//! Python's classes of characters, and its changes of case.

use std::sync::OnceLock;

use regex_syntax::hir::{Class, ClassUnicode, HirKind};
use tokenloom_engine::machine::lazy::GetOrMake;

use crate::Result;
use crate::jinja::value::Text;
use crate::jinja::{budget, unsupported};

/// A function that says whether a character is in a class, which is written as in a pattern.
macro_rules! class {
    ($(#[$doc:meta])* $visibility:vis $name:ident = $pattern:literal) => {
        $(#[$doc])*
        $visibility fn $name(c: char) -> bool {
            static CLASS: OnceLock<ClassUnicode> = OnceLock::new();
            let ranges = CLASS.get_or_make(|| parse_class($pattern)).ranges();
            let next = ranges.get(ranges.partition_point(|range| range.end() < c));
            next.is_some_and(|range| range.start() <= c)
        }
    };
}

class!(is_letter = r"\p{L}");
class!(is_titlecase = r"\p{Lt}");
class!(is_decimal = r"\p{Nd}");
class!(
    /// The characters of which only some are digits to Python, such as `²` and `½`.
    may_be_digit = r"\p{No}"
);
class!(
    /// The characters of which only some are numeric to Python, such as `三` and `山`.
    may_be_numeric = r"\p{Han}"
);
class!(
    /// What Python's `\w` matches.
    pub is_word = r"[\p{L}\p{N}_]"
);
class!(pub is_printable = r"[[^\p{C}\p{Z}] ]");

fn parse_class(pattern: &str) -> ClassUnicode {
    match regex_syntax::parse(pattern).map(|hir| hir.into_kind()) {
        Ok(HirKind::Class(Class::Unicode(class))) => class,
        _ => unreachable!("{pattern} is a class"),
    }
}

/// Python also counts the four information separators as white space.
pub fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{1c}'..='\u{1f}')
}

fn is_cased(c: char) -> bool {
    c.is_lowercase() || c.is_uppercase() || is_titlecase(c)
}

/// The characters of `text`, with a step paid for each, since each is looked up in a table.
pub fn chars(text: &str) -> Result<std::str::Chars<'_>> {
    budget::spend(text.len()).map(|()| text.chars())
}

fn cased_are_all(text: &str, wanted: fn(char) -> bool) -> Result<bool> {
    let mut cased = chars(text)?.filter(|&c| is_cased(c)).peekable();
    Ok(cased.peek().is_some() && cased.all(wanted))
}

pub fn is_lower(text: &str) -> Result<bool> {
    cased_are_all(text, char::is_lowercase)
}

pub fn is_upper(text: &str) -> Result<bool> {
    cased_are_all(text, char::is_uppercase)
}

/// The answer of the method `name`, which is `isdigit` or one of its like.
pub fn classify(text: &str, name: &str) -> Result<bool> {
    let all = |wanted: fn(char) -> bool| -> Result<bool> {
        Ok(!text.is_empty() && chars(text)?.all(wanted))
    };
    match name {
        "isalnum" => all(|c| is_word(c) && c != '_'),
        "isalpha" => all(is_letter),
        "isascii" => Ok(budget::scan(text)?.is_ascii()),
        "isdecimal" => all(is_decimal),
        "isdigit" if all(is_decimal)? => Ok(true),
        "isdigit" if !all(|c| is_decimal(c) || may_be_digit(c))? => Ok(false),
        "isnumeric" if all(char::is_numeric)? => Ok(true),
        "isnumeric" if !all(|c| c.is_numeric() || may_be_numeric(c))? => Ok(false),
        "isidentifier" if budget::scan(text)?.is_ascii() => {
            Ok(all(is_word)? && !text.starts_with(is_decimal))
        }
        "islower" => is_lower(text),
        "isprintable" => Ok(chars(text)?.all(is_printable)),
        "isspace" => all(is_space),
        "istitle" => {
            let follows_cased = [false].into_iter().chain(chars(text)?.map(is_cased));
            let mut cased =
                chars(text)?.zip(follows_cased).filter(|&(c, _)| is_cased(c)).peekable();
            Ok(cased.peek().is_some() && cased.all(|(c, follows)| c.is_lowercase() == follows))
        }
        "isupper" => is_upper(text),
        _ => Err(unsupported(format_args!("{name} on such characters"))),
    }
}

#[derive(Clone, Copy)]
enum Case {
    Lower,
    Upper,
    Title,
    Folded,
    Same,
}

/// `text`, with each character in the case that `choose` gives for it and the one before it.
fn recase(text: &Text, choose: impl Fn(Option<char>, char) -> Case) -> Result<Text> {
    budget::spend(text.len())?;
    // How a sigma is lowered depends on the letters around it, so the text is lowered as a whole.
    let lowered = text.to_lowercase();
    let (mut lowered, mut previous) = (lowered.chars(), None);
    let changed = text.rewritten(|_, c, out| {
        out.extend(lowered.by_ref().take(c.to_lowercase().len()));
        let case = choose(previous.replace(c), c);
        if !matches!(case, Case::Lower) {
            out.clear();
        }
        match (case, c) {
            (Case::Lower, _) => {}
            (Case::Same, _) => out.push(c),
            (Case::Upper, _) => out.extend(c.to_uppercase()),
            (Case::Title, _) => push_titlecase(c, out)?,
            (Case::Folded, 'ı') => out.push(c),
            (Case::Folded, 'ẞ') => out.push_str("ss"),
            // Cherokee folds to its capitals.
            (Case::Folded, '\u{13a0}'..='\u{13fd}' | '\u{ab70}'..='\u{abbf}') => {
                out.extend(c.to_uppercase());
            }
            (Case::Folded, _) => out.extend(c.to_uppercase().flat_map(char::to_lowercase)),
        }
        Ok(())
    });
    Ok(changed?.with_markup(text.is_markup))
}

fn push_titlecase(c: char, out: &mut String) -> Result<()> {
    let mut capitals = c.to_uppercase();
    match c {
        'Ǆ'..='ǆ' => out.push('ǅ'),
        'Ǉ'..='ǉ' => out.push('ǈ'),
        'Ǌ'..='ǌ' => out.push('ǋ'),
        'Ǳ'..='ǳ' => out.push('ǲ'),
        // Georgian has capitals, but starts no word with one.
        '\u{10d0}'..='\u{10ff}' => out.push(c),
        'ŉ' => out.extend(capitals),
        '\u{1f80}'..='\u{1ffc}' if capitals.len() > 1 => {
            return Err(unsupported(format_args!("the title case of {c}")));
        }
        // One letter may have two capitals, as `ß` does.
        _ => out.extend(capitals.next().into_iter().chain(capitals.flat_map(char::to_lowercase))),
    }
    Ok(())
}

pub fn lower(text: &Text) -> Result<Text> {
    recase(text, |_, _| Case::Lower)
}

pub fn upper(text: &Text) -> Result<Text> {
    recase(text, |_, _| Case::Upper)
}

pub fn casefold(text: &Text) -> Result<Text> {
    recase(text, |_, _| Case::Folded)
}

pub fn capitalize(text: &Text) -> Result<Text> {
    recase(text, |previous, _| previous.map_or(Case::Title, |_| Case::Lower))
}

pub fn swapcase(text: &Text) -> Result<Text> {
    recase(text, |_, c| match (c.is_uppercase(), c.is_lowercase()) {
        (true, _) => Case::Lower,
        (_, true) => Case::Upper,
        _ => Case::Same,
    })
}

/// Python's `title`, to which a word is a run of letters that have case.
pub fn title(text: &Text) -> Result<Text> {
    recase(
        text,
        |previous, _| if previous.is_some_and(is_cased) { Case::Lower } else { Case::Title },
    )
}
