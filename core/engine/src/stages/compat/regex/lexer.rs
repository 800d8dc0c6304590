//! Divides a pattern that Oniguruma has accepted into tokens, where Oniguruma would divide it.

/// One token. Comments, and the white space that the `x` option ignores, give none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    Char(char),
    /// With its backslash.
    Escape(&'a str),
    /// With its brackets.
    Class(&'a str),
    /// The start of a group, such as `(` or `(?<name>`.
    Open(&'a str),
    /// Options that hold to the end of the enclosing group, such as `(?i)`.
    Options(&'a str),
    Close,
    Bar,
    Quantifier(Quantifier),
    /// Such as `(*FAIL)`.
    Callout,
}

/// The start of a conditional, before the group that is its condition.
pub const CONDITIONAL: &str = "(?";

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Quantifier {
    pub min: usize,
    pub max: Option<usize>,
    pub greed: Greed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Greed {
    Greedy,
    Lazy,
    Possessive,
}

/// Each token of `source`, and where it starts.
pub fn tokens(source: &str) -> Vec<(usize, Token<'_>)> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    // Whether the `x` option holds, here and around each open group.
    let (mut extended, mut outside) = (false, Vec::new());
    while at < source.len() {
        let rest = &source[at..];
        if let Some(len) = ignored_len(rest, extended) {
            at += len;
            continue;
        }
        let (token, len) = first_token(rest);
        match token {
            Token::Open(_) => outside.push(extended),
            Token::Close => extended = outside.pop().unwrap_or(extended),
            _ => {}
        }
        if let Token::Open(head) | Token::Options(head) = token {
            extended = option(head, 'x').unwrap_or(extended);
        }
        tokens.push((at, token));
        at += len;
    }
    tokens
}

/// The letters of a group's start that sets options, such as `i-x` in `(?i-x:`.
pub fn options(head: &str) -> Option<&str> {
    head.strip_prefix("(?")?.strip_suffix([':', ')']).filter(|letters| !letters.starts_with('('))
}

/// Whether `head` turns an option on or off.
pub fn option(head: &str, letter: char) -> Option<bool> {
    let letters = options(head)?;
    Some(!letters[..letters.rfind(letter)?].contains('-'))
}

fn ignored_len(text: &str, extended: bool) -> Option<usize> {
    match text.as_bytes() {
        [b'(', b'?', b'#', ..] => Some(through_unescaped(text, b')')),
        [b'#', ..] if extended => Some(through(text, 0, "\n")),
        [b' ' | b'\t' | b'\n' | b'\r' | b'\x0C', ..] if extended => Some(1),
        _ => None,
    }
}

fn first_token(text: &str) -> (Token<'_>, usize) {
    if let Some((quantifier, len)) = quantifier(text) {
        return (Token::Quantifier(quantifier), len);
    }
    let first = text.chars().next().unwrap_or_default();
    match first {
        '\\' => {
            let len = match text.as_bytes() {
                [_, b'k' | b'g', b'<', ..] => through(text, 3, ">"),
                [_, b'k' | b'g', b'\'', ..] => through(text, 3, "'"),
                _ => escape_len(text),
            };
            (Token::Escape(&text[..len]), len)
        }
        '[' => {
            let len = class_len(text);
            (Token::Class(&text[..len]), len)
        }
        '(' => group(text),
        ')' => (Token::Close, 1),
        '|' => (Token::Bar, 1),
        _ => (Token::Char(first), first.len_utf8()),
    }
}

fn quantifier(text: &str) -> Option<(Quantifier, usize)> {
    let (min, max, len) = match text.as_bytes()[0] {
        b'?' => (0, Some(1), 1),
        b'*' => (0, None, 1),
        b'+' => (1, None, 1),
        b'{' => return interval(text),
        _ => return None,
    };
    let (greed, len) = match text.as_bytes().get(len) {
        Some(b'?') => (Greed::Lazy, len + 1),
        Some(b'+') => (Greed::Possessive, len + 1),
        _ => (Greed::Greedy, len),
    };
    Some((Quantifier { min, max, greed }, len))
}

/// A `+` after an interval, or a `?` after a lone count, is a quantifier of its own. It is bounds
/// in the wrong order that make an interval possessive.
fn interval(text: &str) -> Option<(Quantifier, usize)> {
    let close = run_end(text, 1, |byte| byte.is_ascii_digit() || byte == b',');
    let (bounds, after) = (&text[1..close], text[close..].strip_prefix('}')?);
    let (min, max) = match bounds.split_once(',') {
        None => (bounds.parse().ok()?, bounds.parse().ok()),
        Some((min, "")) => (min.parse().ok()?, None),
        Some(("", max)) => (0, Some(max.parse().ok()?)),
        Some((min, max)) => (min.parse().ok()?, Some(max.parse().ok()?)),
    };
    let is_lazy = bounds.contains(',') && after.starts_with('?');
    Some(match max {
        Some(max) if max < min => {
            (Quantifier { min: max, max: Some(min), greed: Greed::Possessive }, close + 1)
        }
        _ if is_lazy => (Quantifier { min, max, greed: Greed::Lazy }, close + 2),
        _ => (Quantifier { min, max, greed: Greed::Greedy }, close + 1),
    })
}

fn group(text: &str) -> (Token<'_>, usize) {
    let len = match &text.as_bytes()[1..] {
        [b'*', ..] => return (Token::Callout, named_callout_len(text)),
        [b'?', b'{', ..] => {
            let contents = run_end(text, 2, |byte| byte == b'{');
            let end = through(text, contents, &"}".repeat(contents - 2));
            return (Token::Callout, through(text, end, ")"));
        }
        [b'?', b'<', b'=' | b'!', ..] | [b'?', b'~', b'|', ..] => 4,
        [b'?', b'=' | b'!' | b'>' | b'~', ..] => 3,
        [b'?', b'<', ..] => through(text, 3, ">"),
        [b'?', b'\'', ..] => through(text, 3, "'"),
        [b'?', b'(', b'<' | b'\'', ..] => through(text, 3, ")"),
        [b'?', b'(', ..] => {
            let end = run_end(text, 3, |byte| byte.is_ascii_digit() || b"+-".contains(&byte));
            if end > 3 && text[end..].starts_with(')') { end + 1 } else { CONDITIONAL.len() }
        }
        [b'?', ..] => {
            let len = text.find([':', ')']).map_or(text.len(), |end| end + 1);
            if text[..len].ends_with(')') {
                return (Token::Options(&text[..len]), len);
            }
            len
        }
        _ => 1,
    };
    (Token::Open(&text[..len]), len)
}

/// The arguments, in braces, may hold a parenthesis.
fn named_callout_len(text: &str) -> usize {
    let name = text.find(['{', ')']).unwrap_or(text.len());
    let has_arguments = text[name..].starts_with('{');
    let arguments = if has_arguments { through_unescaped(&text[name..], b'}') } else { 0 };
    through(text, name + arguments, ")")
}

/// The length of the escape that `text` starts with, other than a reference by name.
pub fn escape_len(text: &str) -> usize {
    let hex =
        |most: usize| 2 + text[2..].bytes().take(most).take_while(u8::is_ascii_hexdigit).count();
    // A control or meta prefix applies to one character, which may be another escape.
    let mut start = 0;
    loop {
        start += match text.as_bytes()[start..] {
            [b'\\', b'c', ..] => 2,
            [b'\\', b'C' | b'M', b'-', ..] => 3,
            _ => break,
        };
    }
    match text.as_bytes()[start..] {
        [b'\\', ..] if start > 0 => text.ceil_char_boundary(start + 2),
        _ if start > 0 => text.ceil_char_boundary(start + 1),
        [_, b'p' | b'P', b'{', ..] => through(text, 3, "}"),
        [_, b'x' | b'o', b'{', ..] => {
            let end = run_end(text, 3, |byte| byte.is_ascii_hexdigit() || b" \n".contains(&byte));
            if text[end..].starts_with('}') { end + 1 } else { 2 }
        }
        [_, b'x', ..] => hex(2),
        [_, b'u', ..] => hex(4),
        [_, b'0'..=b'9', ..] => run_end(text, 1, |byte| byte.is_ascii_digit()),
        _ => text.ceil_char_boundary(2),
    }
}

/// Classes nest, and a bracket that comes first in one is a member.
fn class_len(text: &str) -> usize {
    let (mut at, mut depth) = (0, 0);
    while let Some(&byte) = text.as_bytes().get(at) {
        at += match text.as_bytes()[at..] {
            [b'\\', ..] => escape_len(&text[at..]),
            [b'[', b'^', b']', ..] => 3,
            [b'[', b']', ..] => 2,
            _ => 1,
        };
        depth += i32::from(byte == b'[') - i32::from(byte == b']');
        if depth == 0 {
            break;
        }
    }
    at
}

/// The place just past the first `end` from `from` on.
fn through(text: &str, from: usize, end: &str) -> usize {
    text[from..].find(end).map_or(text.len(), |at| from + at + end.len())
}

fn through_unescaped(text: &str, end: u8) -> usize {
    let mut is_escaped = false;
    let is_end = |byte| {
        let was_escaped = is_escaped;
        is_escaped = !was_escaped && byte == b'\\';
        !was_escaped && byte == end
    };
    text.bytes().position(is_end).map_or(text.len(), |at| at + 1)
}

fn run_end(text: &str, from: usize, is_member: impl Fn(u8) -> bool) -> usize {
    from + text[from..].bytes().take_while(|&byte| is_member(byte)).count()
}
