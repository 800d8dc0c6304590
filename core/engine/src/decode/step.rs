//! The steps of a decoder, and what each does to one whole token.

use crate::Result;
use crate::limits::Growth;
use crate::spec::{Decoder, Pattern, PieceDecoder, PrependScheme};
use crate::stages::compat;
use crate::stages::normalize::SentencePiece;
use crate::text::byte_alphabet;

/// What WordPiece's `cleanup` replaces, in this order.
const CLEANUP: [(&str, &str); 11] = [
    (" .", "."),
    (" ?", "?"),
    (" !", "!"),
    (" ,", ","),
    (" ' ", "'"),
    (" n't", "n't"),
    (" 'm", "'m"),
    (" do not", " don't"),
    (" 's", "'s"),
    (" 've", "'ve"),
    (" 're", "'re"),
];

/// The patterns that match one given character, with anchors and fixed look-behinds before it. Some
/// models strip their first space with one, and their streams should not wait for the end.
const LOOKS_ONLY_BACK: &str =
    r"\A(?:\^|\\A|\(\?<[=!](?:[^()\\{*+?]|\\[nrtsSwWdD])*\))*[^\\^$.|?*+()\[\]{}]\z";

/// A stream looks again at about a pattern's length of its text for each token. With a longer
/// pattern than this, it holds the text instead.
pub(super) const MOST_STREAMED: usize = 128;

/// One compiled step.
pub(super) enum Step {
    /// Spaces between tokens, which is what having no decoder means.
    Join,
    Bpe {
        suffix: String,
    },
    ByteFallback,
    ByteLevel,
    Ctc {
        pad: String,
        delimiter: String,
        cleanup: bool,
    },
    /// What SentencePiece does to the text that it has decoded.
    Denormalize(Box<SentencePiece>),
    Fuse,
    Metaspace {
        mark: char,
        prepended: bool,
    },
    ReplaceText {
        text: String,
        with: String,
    },
    ReplaceRegex {
        regex: compat::Regex,
        with: String,
        /// If the text before a character settles whether it matches, how many bytes of it do.
        context: Option<usize>,
    },
    /// The rest of SentencePiece's decoder. It joins the tokens.
    SentencePiece(Box<PieceDecoder>),
    Strip {
        content: char,
        start: usize,
        stop: usize,
    },
    WordPiece {
        prefix: String,
        cleanup: bool,
    },
}

impl Step {
    pub(super) fn compile(decoder: Option<&Decoder>) -> Result<Vec<Self>> {
        let mut steps = Vec::new();
        match decoder {
            Some(decoder) => Self::compile_into(decoder.clone(), &mut steps)?,
            None => steps.push(Self::Join),
        }
        compat::Regex::share_budget(steps.iter_mut().filter_map(|step| match step {
            Self::ReplaceRegex { regex, .. } => Some(regex),
            _ => None,
        }));
        Ok(steps)
    }

    fn compile_into(decoder: Decoder, steps: &mut Vec<Self>) -> Result<()> {
        let step = match decoder {
            Decoder::Sequence { decoders } => {
                return decoders.into_iter().try_for_each(|step| Self::compile_into(step, steps));
            }
            Decoder::Bpe { suffix } => Self::Bpe { suffix },
            Decoder::ByteFallback => Self::ByteFallback,
            Decoder::ByteLevel(_) => Self::ByteLevel,
            Decoder::Ctc { pad_token, word_delimiter_token, cleanup } => {
                Self::Ctc { pad: pad_token, delimiter: word_delimiter_token, cleanup }
            }
            Decoder::Fuse => Self::Fuse,
            Decoder::Metaspace(options) => Self::Metaspace {
                mark: options.replacement,
                prepended: options.prepend_scheme != PrependScheme::Never,
            },
            Decoder::Replace { pattern: Pattern::String(text), content } if !text.is_empty() => {
                Self::ReplaceText { text, with: content }
            }
            Decoder::Replace { pattern, content } => {
                let source = pattern.source();
                let shape = compat::Regex::new(&Pattern::Regex(LOOKS_ONLY_BACK.to_owned()))?;
                let looks_only_back =
                    source.len() <= MOST_STREAMED && shape.replace_all(source, "")? != source;
                let context = looks_only_back.then_some(4 * source.len());
                Self::ReplaceRegex { regex: compat::Regex::new(&pattern)?, with: content, context }
            }
            Decoder::SentencePiece(mut own) => {
                let denormalizer = own.denormalizer.take();
                steps.push(Self::SentencePiece(own));
                let Some(denormalizer) = denormalizer else { return Ok(()) };
                Self::Denormalize(SentencePiece::new(&denormalizer)?.into())
            }
            Decoder::Strip { content, start, stop } => Self::Strip { content, start, stop },
            Decoder::WordPiece { prefix, cleanup } => Self::WordPiece { prefix, cleanup },
        };
        steps.push(step);
        Ok(())
    }

    /// Fails if the step would make too much of `token`. Only `Replace` can do that at a stroke.
    #[inline]
    pub(super) fn check_growth(&self, token: &str, growth: Growth) -> Result<()> {
        let len = token.len();
        match self {
            Self::ReplaceText { text, with } => growth.check_if_near(len, with.len() + 1, || {
                let matches = token.matches(text).count();
                Ok(len + matches * with.len() - matches * text.len())
            }),
            Self::ReplaceRegex { regex, with, .. } => {
                growth.check_if_near(len, with.len() + 1, || regex.replaced_size(token, with.len()))
            }
            _ => Ok(()),
        }
    }

    /// Appends `token` as this step rewrites it, if more tokens follow. The steps that are not
    /// about a token's spelling leave it as it is.
    pub(super) fn rewrite(&self, token: &str, is_first: bool, out: &mut String) -> Result<()> {
        let start = out.len();
        match self {
            Self::Join => out.extend([if is_first { "" } else { " " }, token]),
            Self::Bpe { suffix } => replace(token, suffix, " ", out),
            Self::Ctc { pad, delimiter, cleanup } => {
                replace(token, pad, "", out);
                if *cleanup {
                    clean_up(out, start);
                    replace(&out.split_off(start), delimiter, " ", out);
                }
            }
            Self::Metaspace { mark, prepended } => {
                let with = if is_first && *prepended { "" } else { " " };
                replace(token, mark.encode_utf8(&mut [0; 4]), with, out);
            }
            Self::ReplaceText { text, with } => replace(token, text, with, out),
            Self::ReplaceRegex { regex, with, .. } => {
                out.push_str(&regex.replace_all(token, with)?)
            }
            Self::WordPiece { prefix, cleanup } => {
                match token.strip_prefix(prefix.as_str()) {
                    _ if is_first => out.push_str(token),
                    Some(rest) => out.push_str(rest),
                    None => out.extend([" ", token]),
                }
                if *cleanup {
                    clean_up(out, start);
                }
            }
            Self::Denormalize(rules) => {
                out.extend(rules.trace(token, false)?.iter().map(|it| it.0))
            }
            Self::ByteFallback
            | Self::ByteLevel
            | Self::Fuse
            | Self::SentencePiece(_)
            | Self::Strip { .. } => {
                out.push_str(token);
            }
        }
        Ok(())
    }
}

/// Appends `token` with each `text` replaced.
pub(super) fn replace(token: &str, text: &str, with: &str, out: &mut String) {
    // Tokens are short and most have no match, so even setting up a search is worth avoiding.
    let lacks = |first| !token.as_bytes().contains(&first);
    if token.len() < text.len() || text.bytes().next().is_some_and(lacks) {
        return out.push_str(token);
    }
    let mut parts = token.split(text);
    out.extend(parts.next());
    parts.for_each(|part| out.extend([with, part]));
}

fn clean_up(text: &mut String, start: usize) {
    let may_match = |pair: &[u8]| pair[0] == b' ' && b".?!,'nd".contains(&pair[1]);
    if text.as_bytes()[start..].windows(2).any(may_match) {
        for (dirty, clean) in CLEANUP {
            if text[start..].contains(dirty) {
                replace(&text.split_off(start), dirty, clean, text);
            }
        }
    }
}

/// The byte that a token such as `<0x0A>` stands for.
pub(super) fn fallback_byte(token: &str) -> Option<u8> {
    let digits = token.strip_prefix("<0x")?.strip_suffix('>').filter(|digits| digits.len() == 2)?;
    u8::from_str_radix(digits, 16).ok()
}

/// Appends the bytes that a byte-level token spells, or its own if it is not in that alphabet.
pub(super) fn unspell(token: &str, out: &mut Vec<u8>) {
    let start = out.len();
    if !token.chars().all(|c| byte_alphabet::byte_of(c).map(|byte| out.push(byte)).is_some()) {
        out.truncate(start);
        out.extend_from_slice(token.as_bytes());
    }
}
