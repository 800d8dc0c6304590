//! Translates Rust's regular expressions, which tiktoken and tokenizers 1.0 use, to Oniguruma's.
//!
//! The two read a few things differently without complaint: to Oniguruma `\d{1,3}+` is any number
//! of digits rather than a possessive count, and `$` is the end of every line.

use crate::Result;
use crate::limits::{self, MAX_RUST_REGEX_BYTES};

/// POSIX's classes, which in Rust hold only ASCII.
#[rustfmt::skip]
const POSIX_CLASSES: [(&str, &str); 12] = [
    ("alnum", "0-9A-Za-z"), ("alpha", "A-Za-z"), ("blank", r"\t "), ("cntrl", r"\x00-\x1F\x7F"),
    ("digit", "0-9"), ("graph", "!-~"), ("lower", "a-z"), ("print", " -~"),
    ("punct", r"!-/:-@\[-`{-~"), ("space", r"\t-\r "), ("upper", "A-Z"), ("word", "0-9A-Za-z_"),
];

/// Rust's `\w`. Oniguruma's has `²` and the like, and lacks the two joiners.
const WORD: &str = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200C}\x{200D}";

/// Each way to name the edge of such a word.
const WORD_EDGES: [(&str, &str); 8] = [
    (r"\b", r"(?<=\w)(?!\w)|(?<!\w)(?=\w)"),
    (r"\B", r"(?<=\w)(?=\w)|(?<!\w)(?!\w)"),
    (r"\<", r"(?<!\w)(?=\w)"),
    (r"\>", r"(?<=\w)(?!\w)"),
    (r"\b{start}", r"(?<!\w)(?=\w)"),
    (r"\b{end}", r"(?<=\w)(?!\w)"),
    (r"\b{start-half}", r"(?<!\w)"),
    (r"\b{end-half}", r"(?!\w)"),
];

/// `pattern` in Oniguruma's syntax. What is malformed passes through, for Oniguruma to report.
pub fn to_oniguruma(pattern: &str) -> Result<String> {
    limits::check(
        "the pattern's size in bytes",
        pattern.len(),
        MAX_RUST_REGEX_BYTES,
        "shorten it",
    )?;
    let mut out = String::new();
    let (mut atom_start, mut open_groups, mut by_line) = (0, Vec::new(), false);
    let mut rest = pattern;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\\' => escape_length(rest),
            '[' => class_length(rest),
            '{' => rest.find('}').map_or(1, |end| end + 1),
            '(' if rest.starts_with("(?P<") => "(?P<".len(),
            '(' if rest.starts_with("(?") => {
                2 + rest[2..].bytes().take_while(u8::is_ascii_lowercase).count()
            }
            _ => first.len_utf8(),
        };
        let (item, after) = rest.split_at(length);
        rest = after;
        match first {
            '(' => {
                // Flags that stand alone hold on after their group.
                open_groups
                    .push((out.len(), by_line || item.contains('m') && rest.starts_with(')')));
                by_line |= item.contains('m');
            }
            ')' => (atom_start, by_line) = open_groups.pop().unwrap_or_default(),
            '{' => {}
            _ => atom_start = out.len(),
        }
        // Oniguruma takes no look-ahead inside a look-behind, so there its own `\b` has to serve.
        let looks_behind = |&(start, _): &(usize, bool)| {
            out[start..].starts_with("(?<=") || out[start..].starts_with("(?<!")
        };
        if let Some((_, edge)) = WORD_EDGES.iter().find(|(name, _)| *name == item)
            && !(matches!(item, r"\b" | r"\B") && open_groups.iter().any(looks_behind))
        {
            out.extend(["(?:", &respell_escapes(edge), ")"]);
            continue;
        }
        match item {
            "^" if !by_line => out.push_str(r"\A"),
            "$" if !by_line => out.push_str(r"\z"),
            "(?P<" => out.push_str("(?<"),
            "(?m" if rest.starts_with(')') => out.push_str("(?:"),
            // Oniguruma's anchors always go by line, and its `m` lets a dot match a newline.
            _ if first == '(' => out.push_str(&item.replace('m', "").replace('s', "m")),
            _ if first == '{' && rest.starts_with('+') => {
                out.insert_str(atom_start, "(?>");
                out.extend([item, ")"]);
                rest = &rest[1..];
            }
            _ if first == '[' => out.push_str(&spell_out_posix(&respell_escapes(item))),
            _ => out.push_str(&respell_escapes(item)),
        }
    }
    Ok(out)
}

/// A class with ranges for the POSIX classes in it.
fn spell_out_posix(class: &str) -> String {
    let inside = POSIX_CLASSES.iter().fold(class[1..].to_owned(), |inside, (name, ranges)| {
        let inside = inside.replace(&format!("[:{name}:]"), &format!("[{ranges}]"));
        inside.replace(&format!("[:^{name}:]"), &format!("[^{ranges}]"))
    });
    format!("[{inside}")
}

/// Spells out `\w`, and `\pL`, which Rust allows for `\p{L}`.
fn respell_escapes(item: &str) -> String {
    let (mut out, mut rest) = (String::new(), item);
    while let Some(at) = rest.find('\\') {
        let (escape, after) = rest[at..].split_at(escape_length(&rest[at..]));
        out.push_str(&rest[..at]);
        match escape.as_bytes() {
            [_, b'p' | b'P', _] => out.extend([&escape[..2], "{", &escape[2..], "}"]),
            br"\w" => out.extend(["[", WORD, "]"]),
            br"\W" => out.extend(["[^", WORD, "]"]),
            _ => out.push_str(escape),
        }
        rest = after;
    }
    out + rest
}

/// The length of the escape that `text` starts with.
fn escape_length(text: &str) -> usize {
    let through = |chars: usize| text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
    match text.as_bytes() {
        [_, b'p' | b'P' | b'x' | b'b', b'{', ..] => {
            text.find('}').map_or(text.len(), |end| end + 1)
        }
        [_, b'p' | b'P', ..] => through(3),
        [_, b'x', ..] => through(4),
        _ => through(2),
    }
}

/// The length of the character class that `text` starts with. Classes nest.
fn class_length(text: &str) -> usize {
    let mut depth = 0;
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '[' => depth += 1,
            ']' if matches!(&text[..at], "[" | "[^") => {}
            ']' if depth == 1 => return at + 1,
            ']' => depth -= 1,
            _ => {}
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patterns::{LLAMA3, O200K};

    #[test]
    fn what_the_two_syntaxes_read_differently_is_respelled() {
        for (rust, oniguruma) in [
            (r"a|\p{N}{1,3}+|b", r"a|(?>\p{N}{1,3})|b"),
            (r"x(?:a|[)])", r"x(?:a|[)])"),
            (r"x(?:a(b)){2}+", r"x(?>(?:a(b)){2})"),
            (r"^\s++$|[$^]|\$", r"\A\s++\z|[$^]|\$"),
            (r"\pL+|[^\pN\\p]", r"\p{L}+|[^\p{N}\\p]"),
            (r"(?s:.)(?P<s>s)", r"(?m:.)(?<s>s)"),
            (r"[\p{L}&&[^\p{Han}]]{1,2}+", r"(?>[\p{L}&&[^\p{Han}]]{1,2})"),
            (r"(?m:^a)^|(?m)b$", r"(?:^a)\A|(?:)b$"),
            (r"[[:alpha:][:^digit:]]|[:alpha:]", r"[[A-Za-z][^0-9]]|[:alpha:]"),
            (LLAMA3, LLAMA3),
            (O200K, O200K),
        ] {
            assert_eq!(to_oniguruma(rust).unwrap(), oniguruma);
        }
    }
}
