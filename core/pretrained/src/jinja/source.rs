//! Turns the source of a chat template into source that minijinja can compile safely.

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use super::at_line;
use crate::{Error, Result};

/// The function that a `generation` block becomes a call of.
pub const GENERATION: &str = "__generation__";

const MAX_BYTES: usize = 1 << 20;

/// The compiler recurses once for each operator of a tag, and the parser once for each `elif`.
const MAX_OPERATORS_IN_TAG: usize = 500;
const MAX_ELIFS_IN_FORCE: usize = 200;
/// The compiler reads the body of a macro or a call again for each one around it.
const MAX_MACRO_NESTING: usize = 8;

/// White space around tags, as transformers sets it.
pub fn syntax() -> Result<SyntaxConfig, minijinja::Error> {
    SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()
}

/// Unifies line ends as Jinja does, checks the limits, and spells `generation` blocks as calls.
/// Lines keep their numbers.
pub fn prepare(source: &str) -> Result<String> {
    if source.len() > MAX_BYTES {
        let size = source.len();
        return Err(Error::limit(format!(
            "the chat template has {size} bytes, past the limit of {MAX_BYTES}"
        )));
    }
    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    let syntax = syntax().map_err(|error| Error::Template(error.to_string()))?;

    let (mut prepared, mut copied) = (String::new(), 0);
    let (mut opens_block, mut operators, mut macros) = (false, 0, 0_usize);
    let mut elifs_by_level = Vec::new();
    // The compiler stops at the same bad token, and reports it with its line.
    for (token, span) in tokenize(&source, false, syntax).map_while(Result::ok) {
        let mut respell = |spelling: &str| {
            prepared.push_str(&source[copied..span.start_offset as usize]);
            prepared.push_str(spelling);
            copied = span.end_offset as usize;
        };
        match token {
            Token::Ident("macro" | "call" | "generation") if opens_block => macros += 1,
            Token::Ident("endmacro" | "endcall" | "endgeneration") if opens_block => {
                macros = macros.saturating_sub(1);
            }
            _ => {}
        }
        match token {
            Token::Ident(keyword) if opens_block => match keyword {
                "generation" => respell(&format!("call {GENERATION}()")),
                "endgeneration" => respell("endcall"),
                "if" => elifs_by_level.push(0),
                "elif" => elifs_by_level.last_mut().into_iter().for_each(|elifs| *elifs += 1),
                "endif" => drop(elifs_by_level.pop()),
                _ => {}
            },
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
        let elifs = elifs_by_level.len() + elifs_by_level.iter().sum::<usize>();
        let limits = [
            (operators, MAX_OPERATORS_IN_TAG, "operators in one tag"),
            (elifs, MAX_ELIFS_IN_FORCE, "branches in one `if`"),
            (macros, MAX_MACRO_NESTING, "macros written inside each other"),
        ];
        if let Some((_, limit, what)) = limits.iter().find(|(count, limit, _)| count > limit) {
            let message = format!("it is past the limit of {limit} {what}");
            return Err(Error::limit(message).at(at_line(Some(span.start_line.into()))));
        }
    }
    prepared.push_str(&source[copied..]);
    Ok(prepared)
}
