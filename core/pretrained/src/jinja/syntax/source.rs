//! Turns the source of a chat template into source that minijinja parses safely, and as Jinja would.

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use crate::jinja::functions::Function;
use crate::jinja::{at_line, fault, unsupported};
use crate::{Error, Result};

const MAX_BYTES: usize = 1 << 20;

/// The tree is one deeper for each operator of a tag, and the parser recurses for each `elif`.
const MAX_OPERATORS_IN_TAG: usize = 500;
const MAX_ELIFS_IN_FORCE: usize = 200;
/// So that looking a name up takes a bounded time.
const MAX_NAME_BYTES: usize = 256;

/// White space around tags, as transformers sets it.
pub fn syntax() -> Result<SyntaxConfig> {
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
    syntax.map_err(|error| fault(error.to_string()))
}

/// Unifies line ends as Jinja does, checks the limits, spells `generation` blocks as calls, and
/// respells what the two parsers read differently. Lines keep their numbers.
pub fn prepare(source: &str) -> Result<String> {
    if source.len() > MAX_BYTES {
        let size = source.len();
        return Err(Error::limit(format!(
            "the chat template has {size} bytes, past the limit of {MAX_BYTES}"
        )));
    }
    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    if let Some((at, _)) = source.match_indices("+%}").find(|&(at, _)| opens_raw(&source[..at])) {
        let line = 1 + source[..at].matches('\n').count();
        return Err(at_line(fault("syntax error: unexpected `+` after raw"), line));
    }

    let (mut prepared, mut copied) = (String::new(), 0);
    let (mut opens_block, mut operators, mut elifs_by_level) = (false, 0, Vec::new());
    let mut recent = [""; 3];
    // The parser stops at the same bad token, and reports it with its line.
    for (token, span) in tokenize(&source, false, syntax()?).map_while(Result::ok) {
        let (start, end) = (span.start_offset as usize, span.end_offset as usize);
        let (spelled, here) = (&source[start..end], |error| at_line(error, span.start_line));
        let mut respell = |spelling: &str| {
            prepared.push_str(&source[copied..start]);
            prepared.push_str(spelling);
            copied = end;
        };
        match token {
            Token::Ident(keyword) if opens_block => match keyword {
                "generation" => respell(&format!("call {}()", Function::GENERATION)),
                "endgeneration" => respell("endcall"),
                "if" => elifs_by_level.push(0),
                "elif" => elifs_by_level.last_mut().into_iter().for_each(|elifs| *elifs += 1),
                "endif" => drop(elifs_by_level.pop()),
                _ => {}
            },
            Token::String(_) => respell(&with_python_escapes(spelled).map_err(here)?),
            // In `a is odd - 1`, minijinja would take the sign for the start of an argument.
            Token::Plus | Token::Minus
                if matches!(recent, [_, "is", _] | ["is", "not", _]) && recent[2] != "not" =>
            {
                respell(&format!("(){spelled}"));
                operators += 1;
            }
            Token::TemplateData(data) if has_separator_at_an_end(data) => {
                return Err(here(unsupported("a character from U+001C to U+001F beside a tag")));
            }
            // Jinja keeps the line break after `{% raw %}`. With a `+`, so does minijinja.
            Token::TemplateData(data) => {
                let before = &source[..data.as_ptr().addr() - source.as_ptr().addr()];
                if let Some(tag) = before.strip_suffix("%}\n").filter(|tag| opens_raw(tag)) {
                    prepared.extend([&source[copied..tag.len()], "+"]);
                    copied = tag.len();
                }
            }
            Token::VariableEnd if spelled.starts_with('+') => {
                return Err(here(fault("syntax error: unexpected `+` before `}}`")));
            }
            Token::BlockStart | Token::VariableStart => operators = 0,
            Token::Ident("and" | "or" | "not" | "if" | "is" | "in")
            | Token::Plus
            | Token::Minus
            | Token::Mul
            | Token::Div
            | Token::FloorDiv
            | Token::Pow
            | Token::Mod
            | Token::Tilde
            | Token::Dot
            | Token::Pipe
            | Token::BracketOpen
            | Token::ParenOpen => operators += 1,
            _ => {}
        }
        opens_block = matches!(token, Token::BlockStart);
        let name = if let Token::Ident(name) = token { name } else { "" };
        recent = [recent[1], recent[2], name];
        let elifs = elifs_by_level.len() + elifs_by_level.iter().sum::<usize>();
        let limits = [
            (operators, MAX_OPERATORS_IN_TAG, "operators in one tag"),
            (elifs, MAX_ELIFS_IN_FORCE, "branches in one `if`"),
            (name.len(), MAX_NAME_BYTES, "bytes in a name"),
        ];
        if let Some((_, limit, what)) = limits.iter().find(|(count, limit, _)| count > limit) {
            return Err(here(Error::limit(format!("it is past the limit of {limit} {what}"))));
        }
    }
    prepared.push_str(&source[copied..]);
    Ok(prepared)
}

/// Whether `source` ends with `{% raw`, for which the tokenizer gives no token.
fn opens_raw(source: &str) -> bool {
    let before = source.trim_end().strip_suffix("raw").unwrap_or_default();
    before.trim_end().trim_end_matches(['+', '-']).ends_with("{%")
}

/// Jinja would strip these as white space, and minijinja would not.
fn has_separator_at_an_end(data: &str) -> bool {
    let is_separator = |c| matches!(c, '\u{1c}'..='\u{1f}');
    data.trim().starts_with(is_separator) || data.trim().ends_with(is_separator)
}

/// A string `literal`, with the escapes that minijinja reads otherwise than Python spelled in those
/// that both read alike.
fn with_python_escapes(literal: &str) -> Result<String> {
    let (mut out, mut rest) = (String::new(), literal);
    while let Some((before, escape)) = rest.split_once('\\') {
        out.push_str(before);
        let mut chars = escape.chars();
        let letter = chars.next().unwrap_or_default();
        rest = chars.as_str();
        match letter {
            'a' => out.push_str("\\x07"),
            'v' => out.push_str("\\x0b"),
            '/' => out.push_str("\\\\/"),
            // This joins two lines. So do two literals side by side.
            '\n' => out.extend([&literal[..1], "\n", &literal[..1]]),
            'x' | 'u' | 'U' => {
                let width = match letter {
                    'x' => 2,
                    'u' => 4,
                    _ => 8,
                };
                let digits = rest.get(..width).filter(|digits| !digits.starts_with('+'));
                let code = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
                let bad = || fault(format!("an escape \\{letter} does not spell a character"));
                let c = code.and_then(char::from_u32).ok_or_else(bad)?;
                out.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
                rest = &rest[width..];
            }
            'N' | '\u{80}'.. => return Err(unsupported(format_args!("the escape \\{letter}"))),
            _ => out.extend(['\\', letter]),
        }
    }
    Ok(out + rest)
}
