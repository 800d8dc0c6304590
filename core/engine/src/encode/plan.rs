//! Recognizes, from what a spec contains, whether the fast stages can do what it says.

use crate::Result;
use crate::spec::{
    ByteLevel, Metaspace, Model, Normalizer, PIECE_SPACE, Pattern, PreTokenizer, PrependScheme,
    Spec, SplitBehavior,
};
use crate::stages::model::{Spelling, has_affixes};
use crate::stages::normalize::{Prefix, Step};
use crate::stages::split::class::{Classes, WORD};
use crate::stages::split::{Passes, Splitter};

/// Each fast step keeps a table and a copy of the text, which the general path does not.
const MOST_STEPS: usize = 64;

/// The fast stages that stand for a normalizer and a pre-tokenizer.
pub struct Plan {
    /// The normalizer's steps, and then those that rewrite text for the pre-tokenizer.
    pub steps: Vec<Step>,
    /// How many of the steps are the normalizer's. Normalized added tokens match after them.
    pub normalizing: usize,
    /// Whether the normalizer's spaces already stand for a marker.
    pub spaces_are_markers: bool,
    pub splitter: Splitter,
    pub spelling: Spelling,
}

impl Plan {
    /// `None` if the spec needs the general path.
    pub fn new(spec: &Spec) -> Result<Option<Self>> {
        let escape = Normalizer::Replace {
            pattern: Pattern::String(" ".to_owned()),
            content: PIECE_SPACE.to_string(),
        };
        let (mut normalizers, mut is_escaped) = (Vec::new(), false);
        for step in spec.normalizer.iter().flat_map(Normalizer::steps) {
            is_escaped = matches!(step, Normalizer::SentencePiece(own) if own.escape_whitespaces);
            normalizers.push(step);
            normalizers.extend(is_escaped.then_some(&escape));
        }
        let mut splits: Vec<_> = spec.pre_tokenizer.iter().flat_map(PreTokenizer::steps).collect();
        if let Some(rules) = spec.model.sentencepiece() {
            let needless = rules.user_defined_split(spec.model.vocab());
            splits.pop_if(|last| Some(*last) == needless.as_ref());
        }
        if normalizers.len() > MOST_STEPS {
            return Ok(None);
        }

        // SentencePiece's BPE: spaces become markers, and then nothing splits the text. Its other
        // models may split it at those markers.
        let at_markers = PreTokenizer::Metaspace(Metaspace {
            replacement: PIECE_SPACE,
            prepend_scheme: PrependScheme::Never,
            split: true,
        });
        let splits_at_markers = is_escaped && splits == [&at_markers];
        let marker = normalizers.last().and_then(|last| space_marker(last));
        let marker = marker.filter(|_| {
            splits_at_markers || splits.iter().all(|split| only_splits_at_spaces(split))
        });
        normalizers.truncate(normalizers.len() - usize::from(marker.is_some()));
        let steps = normalizers.into_iter().map(Step::new).collect::<Result<Option<Vec<_>>>>()?;
        let Some(mut steps) = steps else { return Ok(None) };

        let (splitter, spelling, normalizing) = if let Some(marker) = marker {
            if let Some(Step::Prepend { content, .. }) = steps.last_mut() {
                // Spares the next step a copy of every text.
                *content = content.replace(marker, " ");
            }
            steps.push(markers_to_spaces(marker));
            let splitter = if splits_at_markers { Splitter::Metaspace } else { Splitter::Whole };
            (splitter, Spelling::Spaces(marker), steps.len())
        } else {
            let normalizing = steps.len();
            let recognized = recognize(&splits, &mut steps).map(Ok);
            let Some((splitter, spelling)) =
                recognized.or_else(|| in_passes(&splits).transpose()).transpose()?
            else {
                return Ok(None);
            };
            (splitter, spelling, normalizing)
        };
        let plan =
            Self { steps, normalizing, spaces_are_markers: marker.is_some(), splitter, spelling };
        Ok(Some(plan))
    }

    /// Whether `model` gives the reference's offsets and token texts from words in this spelling.
    pub fn suits(&self, model: &Model) -> bool {
        match (model, self.spelling) {
            // The bytes of an affix would run past the word's end.
            (Model::Bpe(bpe), _) => !(bpe.byte_fallback && has_affixes(bpe)),
            // The marker would be part of an unknown token's text.
            (Model::Unigram(unigram), Spelling::Prefixed(marker)) => {
                unigram.vocab.id(&marker.to_string()).is_some()
            }
            _ => true,
        }
    }

    /// The one character that the steps make of `c`, if nothing around it can change that.
    pub fn settle(&self, c: char) -> Option<char> {
        self.steps.iter().try_fold(c, |c, step| step.settle(c))
    }

    /// Whether it splits by a grammar's masks, rather than step by step.
    pub fn has_grammar(&self) -> bool {
        !matches!(self.splitter, Splitter::Passes(_))
    }

    /// Whether ids depend on where normalized text came from.
    pub fn needs_origins(&self) -> bool {
        let asks =
            |step: &Step| matches!(step, Step::Prepend { when: Prefix::IfMissingAtStart, .. });
        self.normalizing > 0 && self.steps.iter().any(asks)
    }
}

/// The character that `step` turns each space into.
fn space_marker(step: &Normalizer) -> Option<char> {
    let Normalizer::Replace { pattern: Pattern::String(from), content } = step else { return None };
    content.parse().ok().filter(|&marker| from == " " && is_marker(marker))
}

fn is_marker(c: char) -> bool {
    !c.is_whitespace() && !Classes::get().is(c, WORD)
}

fn only_splits_at_spaces(step: &PreTokenizer) -> bool {
    matches!(step, PreTokenizer::Split { pattern: Pattern::String(at), invert: false, .. } if at == " ")
}

/// The reference writes markers for spaces. Doing the reverse comes to the same, and is rare.
fn markers_to_spaces(marker: char) -> Step {
    Step::replace(&marker.to_string(), " ")
}

fn space_prefix(when: Prefix) -> Step {
    Step::Prepend { content: " ".to_owned(), when }
}

/// The splitter and spelling for a pre-tokenizer's steps. Any rewriting is added to `steps`.
fn recognize(splits: &[&PreTokenizer], steps: &mut Vec<Step>) -> Option<(Splitter, Spelling)> {
    use PreTokenizer as P;
    Some(match splits {
        [P::ByteLevel(ByteLevel { add_prefix_space, use_regex, .. })] => {
            steps.extend(add_prefix_space.then(|| space_prefix(Prefix::IfMissing)));
            let splitter =
                if *use_regex { Splitter::Gpt2 { lone_digits: false } } else { Splitter::Whole };
            (splitter, Spelling::Bytes)
        }
        [before @ .., P::ByteLevel(ByteLevel { add_prefix_space: false, use_regex, .. })] => {
            let splitter = match (before, use_regex) {
                ([P::Digits { individual_digits: true }], true) => {
                    Splitter::Gpt2 { lone_digits: true }
                }
                (_, true) => return None,
                (_, false) => only_splitting(before)?,
            };
            (splitter, Spelling::Bytes)
        }
        &[&P::Metaspace(Metaspace { replacement, prepend_scheme, split })]
            if is_marker(replacement) =>
        {
            steps.push(markers_to_spaces(replacement));
            steps.extend(match prepend_scheme {
                PrependScheme::Always => Some(space_prefix(Prefix::IfMissing)),
                PrependScheme::First => Some(space_prefix(Prefix::IfMissingAtStart)),
                PrependScheme::Never => None,
            });
            (
                if split { Splitter::Metaspace } else { Splitter::Whole },
                Spelling::Spaces(replacement),
            )
        }
        &[P::WhitespaceSplit, &P::Metaspace(Metaspace { replacement, prepend_scheme, split })]
            if is_marker(replacement) && prepend_scheme == PrependScheme::Always =>
        {
            (
                Splitter::WhitespaceSplit(split.then_some(replacement)),
                Spelling::Prefixed(replacement),
            )
        }
        _ => (only_splitting(splits)?, Spelling::Plain),
    })
}

/// The same for any steps that only split, with the byte alphabet after them or not.
fn in_passes(splits: &[&PreTokenizer]) -> Result<Option<(Splitter, Spelling)>> {
    let (splits, then_gpt2, spelling) = match splits {
        [before @ .., PreTokenizer::ByteLevel(last)] if !last.add_prefix_space => {
            (before, last.use_regex, Spelling::Bytes)
        }
        _ => (splits, false, Spelling::Plain),
    };
    Ok(Passes::new(splits, then_gpt2)?.map(|passes| (Splitter::Passes(passes), spelling)))
}

/// The grammar for steps that rewrite nothing.
fn only_splitting(splits: &[&PreTokenizer]) -> Option<Splitter> {
    match splits {
        [] => Some(Splitter::Whole),
        [PreTokenizer::Whitespace] => Some(Splitter::Whitespace),
        [PreTokenizer::WhitespaceSplit] => Some(Splitter::WhitespaceSplit(None)),
        [PreTokenizer::Bert] => Some(Splitter::Bert),
        _ => {
            let patterns = splits.iter().map(|split| match split {
                PreTokenizer::Split { pattern: Pattern::Regex(pattern), behavior, invert } => {
                    // A lone pattern matches every character, so dropping the rest drops nothing.
                    let keeps_matches =
                        *behavior == SplitBehavior::Removed && *invert && splits.len() == 1;
                    (*behavior == SplitBehavior::Isolated || keeps_matches)
                        .then_some(pattern.as_str())
                }
                _ => None,
            });
            Splitter::for_patterns(&patterns.collect::<Option<Vec<_>>>()?)
        }
    }
}
