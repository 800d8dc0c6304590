//! The characters that a class or an escape stands for. `None` means that it is not certain.

use super::dfa::Effort;
use super::lexer::escape_len;
use super::set::Set;
use super::tables::{Folds, Property};

/// How deep classes are followed into each other.
const MOST_DEPTH: usize = 16;

/// The one character that `escape` spells.
pub fn escaped_char(escape: &str) -> Option<char> {
    let code = |digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?);
    let mut chars = escape[1..].chars();
    match (chars.next()?, chars.as_str()) {
        ('t', _) => Some('\t'),
        ('n', _) => Some('\n'),
        ('v', _) => Some('\x0B'),
        ('f', _) => Some('\x0C'),
        ('r', _) => Some('\r'),
        ('a', _) => Some('\x07'),
        ('e', _) => Some('\x1B'),
        ('u', digits) => code(digits),
        ('x', digits) => match digits.strip_prefix('{') {
            Some(digits) => code(digits.strip_suffix('}')?),
            // Beyond ASCII it is one byte of a character.
            None => code(digits).filter(char::is_ascii),
        },
        (c, _) => (!c.is_ascii_alphanumeric()).then_some(c),
    }
}

/// The property that `escape` names, and whether it is negated.
pub fn escaped_property(escape: &str) -> Option<(Property, bool)> {
    let letter = *escape.as_bytes().get(1)?;
    let negated = letter.is_ascii_uppercase();
    let posix = match letter.to_ascii_lowercase() {
        b'd' => "digit",
        b'h' => "xdigit",
        b's' => "space",
        b'w' => "word",
        b'p' => {
            let name = escape[2..].strip_prefix('{')?.strip_suffix('}')?;
            let property = Property::named(name.strip_prefix('^').unwrap_or(name))?;
            return Some((property, negated != name.starts_with('^')));
        }
        _ => return None,
    };
    Some((Property::posix(posix)?, negated))
}

/// The characters of a class in brackets.
pub fn bracketed(source: &str, ignores_case: bool, effort: &mut Effort) -> Option<Set> {
    let mut reader = Reader { rest: source.strip_prefix('[')?, effort };
    let (mut set, negated) = reader.class(0)?;
    if ignores_case {
        let Folds { pairs, expansions } = Folds::get();
        reader.effort.spend(pairs.len())?;
        // The class would also match several characters, as `[ß]` does `ss`.
        if !negated && expansions.iter().any(|&(code, _)| set.contains(code)) {
            return None;
        }
        let others = Set::of(pairs.iter().filter(|pair| set.contains(pair[0])).map(|pair| pair[1]));
        set = set.union(others);
    }
    reader.rest.is_empty().then(|| set.negate_if(negated))
}

struct Reader<'a> {
    rest: &'a str,
    effort: &'a mut Effort,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// From after an opening bracket: the members, and whether they are negated.
    fn class(&mut self, depth: usize) -> Option<(Set, bool)> {
        let negated = self.eat("^");
        let mut set = self.union(depth)?;
        while self.eat("&&") {
            if self.rest.starts_with([']', '&', '-']) {
                return None;
            }
            self.effort.spend(set.ranges().len())?;
            set = set.intersection(self.union(depth)?);
        }
        self.eat("]").then_some((set, negated))
    }

    /// The members up to a closing bracket or `&&`. There is at least one.
    fn union(&mut self, depth: usize) -> Option<Set> {
        let (mut ranges, mut is_first) = (Vec::new(), true);
        if self.rest.starts_with("&&") {
            return None;
        }
        while is_first || !(self.rest.starts_with(']') || self.rest.starts_with("&&")) {
            let member = self.member(depth, std::mem::take(&mut is_first))?;
            self.effort.spend(member.ranges().len())?;
            ranges.extend_from_slice(member.ranges());
        }
        Some(Set::new(ranges))
    }

    fn member(&mut self, depth: usize, is_first: bool) -> Option<Set> {
        if self.eat("[:") {
            let negated = self.eat("^");
            let name;
            (name, self.rest) = self.rest.split_once(":]")?;
            return Some(Property::posix(name)?.in_class()?.negate_if(negated));
        }
        if self.eat("[") {
            let (set, negated) = (depth < MOST_DEPTH).then(|| self.class(depth + 1))??;
            return Some(set.negate_if(negated));
        }
        let item = self.item()?;
        if item.starts_with('\\')
            && let Some((property, negated)) = escaped_property(item)
        {
            return Some(property.in_class()?.negate_if(negated));
        }
        if self.rest.starts_with("-]") || !self.eat("-") {
            // A dash is surely itself only at either end.
            let is_sure = item != "-" || is_first || self.rest.starts_with(']');
            return is_sure.then_some(Set::of([spelled(item)?]));
        }
        let last = self.item()?;
        let is_sure = item != "-" && !["-", "[", "&"].contains(&last);
        is_sure.then_some(Set::new(Some(spelled(item)?..spelled(last)? + 1)))
    }

    /// One character or escape.
    fn item(&mut self) -> Option<&'a str> {
        let first = self.rest.chars().next()?;
        let len = if first == '\\' { escape_len(self.rest) } else { first.len_utf8() };
        let item;
        (item, self.rest) = self.rest.split_at(len);
        Some(item)
    }
}

fn spelled(item: &str) -> Option<u32> {
    if item.starts_with('\\') { escaped_char(item) } else { item.chars().next() }.map(u32::from)
}
