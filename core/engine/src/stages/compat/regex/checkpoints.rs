//! Puts callouts into a pattern, so that all of Oniguruma's work can be counted.
//!
//! Its own counter sees only failures, not how far a loop, a look-ahead or a back-reference reads.
//! A checkpoint stands wherever matching can branch or resume. Between two of them it then either
//! follows a stretch of the pattern that has no choice, or moves through the text by a distance
//! that the second can see.

use super::lexer::{self, CONDITIONAL, Greed, Token};

/// A callout matches the empty text. The letter tells the two kinds apart.
const PLAIN: &str = "(?{p})";
const BEFORE_REFERENCE: &str = "(?{r})";
pub const REFERENCE_LETTER: u8 = BEFORE_REFERENCE.as_bytes()[3];

/// A pattern with checkpoints.
pub struct Checkpointed {
    pub source: String,
    pub checkpoints: usize,
    /// The most characters that matching may go over, and then fail before a checkpoint sees it.
    pub unseen: usize,
    /// Whether it asks where graphemes or words end.
    pub has_segments: bool,
}

impl Checkpointed {
    pub fn new(source: &str) -> Self {
        let source = &shorten_look_behinds(source);
        let tokens = lexer::tokens(source);
        let (mut out, mut copied, mut checkpoints) = (String::new(), 0, 0);
        let (mut before, mut stretch, mut longest) = (None, 0, 0);
        for &(at, token) in &tokens {
            if let Some(checkpoint) = between(before.replace(token), token) {
                out.extend([&source[copied..at], checkpoint]);
                (copied, checkpoints, stretch) = (at, checkpoints + 1, 0);
            }
            stretch += if let Token::Quantifier(quantifier) = token { quantifier.min } else { 1 };
            longest = longest.max(stretch);
        }
        let is_segment = |token| matches!(token, Token::Escape(r"\X" | r"\y" | r"\Y"));
        Self {
            source: out + &source[copied..],
            checkpoints,
            unseen: longest.max(longest_step_back(&tokens)),
            has_segments: tokens.iter().any(|&(_, token)| is_segment(token)),
        }
    }
}

/// Writes `(?<=a+b)` as `(?<=a{1}b)`. Oniguruma does so itself, but not behind a checkpoint.
fn shorten_look_behinds(source: &str) -> String {
    let (tokens, mut out, mut copied) = (lexer::tokens(source), String::new(), 0);
    // Whether each open group looks behind, and whether one has taken nothing so far.
    let (mut groups, mut is_leading) = (Vec::new(), false);
    for window in tokens.windows(3) {
        match (window[0].1, window[1], window[2]) {
            (Token::Open(head), ..) => {
                is_leading = looks_behind(head);
                groups.push(is_leading);
            }
            (Token::Bar, ..) => is_leading = groups.last() == Some(&true),
            (Token::Close, ..) => {
                groups.pop();
                is_leading = false;
            }
            (Token::Quantifier(_), ..) => {}
            (Token::Escape(r"\X" | r"\R"), ..) => is_leading = false,
            (_, (start, Token::Quantifier(quantifier)), (end, next))
                if is_leading
                    && quantifier.greed != Greed::Possessive
                    && !matches!(next, Token::Quantifier(_)) =>
            {
                out += &format!("{}{{{}}}", &source[copied..start], quantifier.min);
                (copied, is_leading) = (end, quantifier.min == 0);
            }
            _ => is_leading = false,
        }
    }
    out + &source[copied..]
}

fn looks_behind(head: &str) -> bool {
    matches!(head, "(?<=" | "(?<!")
}

fn between(before: Option<Token>, after: Token) -> Option<&'static str> {
    let is_reference = |escape: &str| matches!(escape.as_bytes(), [_, b'1'..=b'9' | b'k', ..]);
    match (before, after) {
        // Anything here would change the meaning, as it would in an empty alternative.
        (_, Token::Quantifier(_))
        | (Some(Token::Open(CONDITIONAL)), _)
        | (None | Some(Token::Open(_) | Token::Bar), Token::Bar | Token::Close) => None,
        // Options for the whole pattern must come first.
        (None, Token::Open(head) | Token::Options(head)) if lexer::options(head).is_some() => None,
        (_, Token::Escape(escape)) if is_reference(escape) => Some(BEFORE_REFERENCE),
        (Some(Token::Char(_)), _) => None,
        (Some(Token::Escape(escape)), _) => {
            (is_reference(escape) || escape == r"\X" || escape.starts_with(r"\g")).then_some(PLAIN)
        }
        // After a class too, which has choices where case is ignored.
        _ => Some(PLAIN),
    }
}

/// A bound on how far any look-behind steps back before it starts to match.
fn longest_step_back(tokens: &[(usize, Token)]) -> usize {
    // For each open group: whether it looks behind, and the characters that it takes so far.
    let (mut groups, mut last, mut longest) = (vec![(false, 0_usize)], 0_usize, 0);
    for &(_, token) in tokens {
        let added = match token {
            Token::Open(head) => {
                groups.push((looks_behind(head), 0));
                continue;
            }
            Token::Close if groups.len() > 1 => {
                let (is_behind, len) = groups.pop().unwrap_or_default();
                longest = longest.max(if is_behind { len } else { 0 });
                len
            }
            Token::Quantifier(quantifier) => last.saturating_mul(quantifier.min.max(1)),
            _ => 1,
        };
        last = added;
        groups.last_mut().into_iter().for_each(|(_, len)| *len = len.saturating_add(added));
    }
    longest
}
