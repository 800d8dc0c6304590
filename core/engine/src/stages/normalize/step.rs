//! The steps that the fast normalizer has, and which spec each one stands for.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use memchr::memmem::Finder;

use super::charwise::{Charwise, Clusters};
use super::layer::{AsciiFold, Rewriter};
use super::sentencepiece::SentencePiece;
use crate::Result;
use crate::spec::{Normalizer, Pattern};
use crate::text::utf8::{char_start, run_end, run_start};

/// The steps with tables that are remembered.
const MOST_RECENT: usize = 8;

/// One rewriting of each stretch of text between added tokens.
#[derive(Clone)]
pub enum Step {
    Charwise(Arc<Charwise>),
    /// All of SentencePiece's normalizer but the escaping of spaces.
    SentencePiece(Arc<SentencePiece>),
    /// Replaces a fixed text.
    Replace {
        pattern: Box<Finder<'static>>,
        content: String,
    },
    /// Replaces each run of two or more spaces.
    SqueezeSpaces {
        pair: Box<Finder<'static>>,
        content: String,
    },
    /// Replaces each run of white space.
    SqueezeWhiteSpace {
        content: String,
    },
    Strip {
        left: bool,
        right: bool,
    },
    Prepend {
        content: String,
        when: Prefix,
    },
}

/// Which stretches get a prefix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prefix {
    Always,
    /// Those that do not start with it.
    IfMissing,
    /// The same, and only at the very start of the input.
    IfMissingAtStart,
}

/// A stretch of text that is not empty.
pub struct Place<'a> {
    pub span: Range<usize>,
    /// Whether it is the rest of a stretch that began in an earlier part of a long text.
    pub continues: bool,
    /// Whether it is the text of an added token.
    pub is_token: bool,
    /// Whether it starts with what was the input's first character.
    pub opens_input: &'a dyn Fn() -> bool,
}

fn finder(pattern: &str) -> Box<Finder<'static>> {
    Box::new(Finder::new(pattern).into_owned())
}

impl Step {
    /// The step for `spec`, which is not a `Sequence`, if there is one.
    pub fn new(spec: &Normalizer) -> Result<Option<Self>> {
        Ok(Some(match spec {
            Normalizer::Replace { pattern, content } => match (pattern, content.clone()) {
                (Pattern::String(text), _) if !text.is_empty() => Self::replace(text, content),
                (Pattern::Regex(regex), content) if regex == " {2,}" => {
                    Self::SqueezeSpaces { pair: finder("  "), content }
                }
                (Pattern::Regex(regex), content) if regex == r"\s+" => {
                    Self::SqueezeWhiteSpace { content }
                }
                _ => return Ok(None),
            },
            &Normalizer::Strip { strip_left: left, strip_right: right } => {
                Self::Strip { left, right }
            }
            Normalizer::Prepend { prepend } if !prepend.is_empty() => {
                Self::Prepend { content: prepend.clone(), when: Prefix::Always }
            }
            _ => return Self::with_tables(spec),
        }))
    }

    /// Such a step learns about each character that it meets, so tokenizers share the recent ones,
    /// and an edit does not start afresh. Nothing waits for the list, which a fork may leave locked.
    fn with_tables(spec: &Normalizer) -> Result<Option<Self>> {
        static RECENT: Mutex<Vec<(Normalizer, Step)>> = Mutex::new(Vec::new());
        if let Ok(recent) = RECENT.try_lock()
            && let Some((_, step)) = recent.iter().find(|(known, _)| known == spec)
        {
            return Ok(Some(step.clone()));
        }
        let step = match spec {
            Normalizer::SentencePiece(own) => {
                Some(Self::SentencePiece(SentencePiece::new(own)?.into()))
            }
            _ => Charwise::new(spec)?.map(|step| Self::Charwise(step.into())),
        };
        if let (Some(step), Ok(mut recent)) = (&step, RECENT.try_lock()) {
            recent.truncate(MOST_RECENT - 1);
            recent.insert(0, (spec.clone(), step.clone()));
        }
        Ok(step)
    }

    pub fn replace(pattern: &str, content: &str) -> Self {
        Self::Replace { pattern: finder(pattern), content: content.to_owned() }
    }

    /// What `c` becomes where it is a letter or a lone space between letters, if that is one
    /// character whatever lies further out.
    pub fn settle(&self, c: char) -> Option<char> {
        match self {
            Self::Charwise(step) => step.settle(c),
            Self::SentencePiece(step) => step.settle(c),
            Self::Replace { pattern, .. } => {
                (!String::from_utf8_lossy(pattern.needle()).contains(c)).then_some(c)
            }
            Self::SqueezeWhiteSpace { content } => (c != ' ' || content == " ").then_some(c),
            Self::SqueezeSpaces { .. } | Self::Strip { .. } | Self::Prepend { .. } => Some(c),
        }
    }

    /// A quick test that spares a pass over each stretch.
    pub(super) fn leaves_alone(&self, text: &[u8]) -> bool {
        matches!(self, Self::Replace { pattern, .. } if pattern.find(text).is_none())
    }

    pub(super) fn fold(&self) -> AsciiFold {
        if let Self::Charwise(step) = self { step.fold() } else { AsciiFold::default() }
    }

    pub(super) fn apply(
        &self,
        place: Place,
        known: &mut Clusters,
        out: &mut Rewriter,
    ) -> Result<()> {
        let Range { start, end } = place.span;
        let text = &out.source[..end];
        match self {
            Self::Charwise(step) => step.apply(start..end, known, out)?,
            Self::SentencePiece(step) => step.apply(&place, out)?,
            Self::Replace { pattern, content } => replace_all(start, content, out, |from| {
                let at = from + pattern.find(&text[from..])?;
                Some(at..at + pattern.needle().len())
            })?,
            Self::SqueezeSpaces { pair, content } => replace_all(start, content, out, |from| {
                let at = from + pair.find(&text[from..])?;
                Some(at..run_end(text, at, |c| c == ' '))
            })?,
            Self::SqueezeWhiteSpace { content } => replace_all(start, content, out, |from| {
                let at = run_end(text, from, |c| !c.is_whitespace());
                (at < end).then(|| at..run_end(text, at, char::is_whitespace))
            })?,
            Self::Strip { left, right } => {
                let left = *left && !place.continues;
                let from = run_end(text, start, |c| left && c.is_whitespace());
                let to =
                    from + run_start(&text[from..], end - from, |c| *right && c.is_whitespace());
                for blank in [start..from, to..end].into_iter().filter(|span| !span.is_empty()) {
                    out.replace(blank, b"", start);
                }
            }
            Self::Prepend { content, when } => {
                let missing = || !text[start..].starts_with(content.as_bytes());
                let wanted = match when {
                    _ if place.continues => false,
                    Prefix::Always => true,
                    Prefix::IfMissing => missing(),
                    Prefix::IfMissingAtStart => missing() && (place.opens_input)(),
                };
                if wanted {
                    out.replace(start..start, content.as_bytes(), start);
                }
            }
        }
        Ok(())
    }
}

/// A replacement takes the offsets of the last character that it replaces.
fn replace_all(
    mut from: usize,
    content: &str,
    out: &mut Rewriter,
    find: impl Fn(usize) -> Option<Range<usize>>,
) -> Result<()> {
    while let Some(span) = find(from) {
        from = span.end;
        out.replace(span, content.as_bytes(), char_start(out.source, from - 1));
        out.check_size()?;
    }
    Ok(())
}
