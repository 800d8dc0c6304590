//! The decoder that undoes a pipeline, and noticing one that cannot.
//!
//! An inferred decoder is saved with the tokenizer, so it uses only steps that the reference has.

use crate::files::type_name;
use crate::spec::{
    ByteLevel, Decoder, Metaspace, Model, Normalizer, PIECE_SPACE, Pattern, PreTokenizer,
    PrependScheme, Spec, SplitBehavior,
};

/// The marks that a pipeline leaves on its tokens.
#[derive(Default)]
struct Marks {
    byte_level: bool,
    /// The Metaspace pre-tokenizer's options.
    metaspace: Option<Metaspace>,
    /// The character for a space, and whether one is put in front of the text.
    space: Option<(char, bool)>,
    /// Whether the spaces between words are lost.
    drops_spaces: bool,
    /// The decoder for a subword prefix or an end-of-word suffix.
    affix: Option<Decoder>,
    byte_fallback: bool,
}

impl Marks {
    fn of(spec: &Spec) -> Self {
        let mut marks = Self::default();
        let normalizers: Vec<_> = spec.normalizer.iter().flat_map(Normalizer::steps).collect();
        let prepend = |step: &&Normalizer| matches!(step, Normalizer::Prepend { prepend } if prepend == "▁" || prepend == " ");
        for step in &normalizers {
            match step {
                Normalizer::ByteLevel => marks.byte_level = true,
                Normalizer::Replace { content, .. } if content == "▁" => {
                    marks.space = Some(('▁', normalizers.iter().any(prepend)));
                }
                Normalizer::SentencePiece(own) if own.escape_whitespaces => {
                    let prepended = own.add_dummy_prefix && !own.treat_whitespace_as_suffix;
                    marks.space = Some((PIECE_SPACE, prepended));
                }
                _ => {}
            }
        }
        for step in spec.pre_tokenizer.iter().flat_map(PreTokenizer::steps) {
            match *step {
                PreTokenizer::ByteLevel(options) => {
                    marks.byte_level = true;
                    marks.drops_spaces &= !options.add_prefix_space;
                }
                // It only splits at the marks that SentencePiece's normalizer has made.
                PreTokenizer::Metaspace(Metaspace {
                    prepend_scheme: PrependScheme::Never, ..
                }) if normalizers.iter().any(|it| matches!(it, Normalizer::SentencePiece(_))) => {}
                PreTokenizer::Metaspace(options) => {
                    marks.metaspace = Some(options);
                    let prepended = options.prepend_scheme != PrependScheme::Never;
                    marks.space = Some((options.replacement, prepended));
                    marks.drops_spaces &= options.prepend_scheme != PrependScheme::Always;
                }
                PreTokenizer::Bert
                | PreTokenizer::CharDelimiterSplit { delimiter: ' ' }
                | PreTokenizer::Split { behavior: SplitBehavior::Removed, .. }
                | PreTokenizer::Whitespace
                | PreTokenizer::WhitespaceSplit => {
                    marks.drops_spaces |= !marks.byte_level && marks.space.is_none();
                }
                _ => {}
            }
        }
        let word_piece = |prefix: &str| Decoder::WordPiece { prefix: prefix.into(), cleanup: true };
        match &*spec.model {
            Model::Bpe(model) => {
                let suffix = model.end_of_word_suffix.clone().filter(|suffix| !suffix.is_empty());
                let prefix = model.continuing_subword_prefix.as_deref().filter(|p| !p.is_empty());
                marks.affix = match (suffix, prefix) {
                    (Some(suffix), None) => Some(Decoder::Bpe { suffix }),
                    (Some(suffix), Some(prefix)) => {
                        sequence(vec![replace(&suffix, ""), word_piece(prefix)])
                    }
                    (None, prefix) => prefix.map(word_piece),
                };
                marks.byte_fallback = model.byte_fallback;
            }
            Model::WordPiece(model) => {
                marks.affix = Some(word_piece(&model.continuing_subword_prefix))
            }
            Model::Unigram(model) => marks.byte_fallback = model.byte_fallback,
            Model::WordLevel(_) => {}
        }
        marks
    }
}

/// The decoder for a spec that has none, if its tokens bear any marks.
pub(crate) fn infer(spec: &Spec) -> Option<Decoder> {
    let Marks { byte_level, metaspace, space, drops_spaces, affix, byte_fallback } =
        Marks::of(spec);
    let plain = affix.is_none() && !byte_level && !byte_fallback;
    if let Some(options) = metaspace.filter(|_| plain) {
        return Some(Decoder::Metaspace(options));
    }
    let mut steps = Vec::new();
    let unmark = space.map(|(mark, _)| replace(&mark.to_string(), " "));
    // A mark can be replaced token by token, unless it may be spelled in pieces.
    let unmark_first = affix.is_none() && !byte_level;
    steps.extend(unmark.clone().filter(|_| unmark_first));
    steps.extend(byte_fallback.then_some(Decoder::ByteFallback));
    if let Some(affix) = affix {
        steps.extend(affix.steps().into_iter().cloned());
        // That put spaces between words. They stay only in place of ones that were dropped.
        if byte_level || space.is_some() && !drops_spaces {
            steps.push(replace(" ", if drops_spaces { "Ġ" } else { "" }));
        }
    } else if byte_fallback && drops_spaces && !byte_level {
        // No token starts with a space here, so each is taken for a word.
        steps.push(Decoder::WordPiece { prefix: " ".into(), cleanup: false });
    }
    if byte_level {
        let options = ByteLevel { add_prefix_space: true, trim_offsets: true, use_regex: true };
        steps.push(Decoder::ByteLevel(options));
    } else if byte_fallback || space.is_some() {
        steps.push(Decoder::Fuse);
    }
    steps.extend(unmark.filter(|_| !unmark_first));
    if let Some((_, true)) = space {
        steps.push(Decoder::Strip { content: ' ', start: 1, stop: 0 });
    }
    sequence(steps)
}

/// Why the decoder that was set cannot undo the pre-tokenizer, with the fix.
pub(super) fn mismatch(spec: &Spec) -> Option<String> {
    let (decoder, pre_tokenizer) = (spec.decoder.as_ref()?, spec.pre_tokenizer.as_ref()?);
    let (marks, steps) = (Marks::of(spec), decoder.steps());
    let reads_bytes = steps.iter().any(|step| matches!(step, Decoder::ByteLevel(_)));
    let unmarks = |mark: char| {
        steps.iter().any(|step| match step {
            Decoder::Metaspace(options) => options.replacement == mark,
            Decoder::SentencePiece(_) => mark == PIECE_SPACE,
            Decoder::Replace { pattern: Pattern::String(text), .. } => text.contains(mark),
            Decoder::Replace { pattern: Pattern::Regex(_), .. } => true,
            _ => false,
        })
    };
    let mark = marks.metaspace.map(|options| options.replacement).filter(|&mark| mark != ' ');
    let (culprit, fix) = if marks.byte_level && !reads_bytes {
        ("ByteLevel".to_owned(), "set decoders.ByteLevel(), or set the decoder to None")
    } else if mark.is_some_and(|mark| !unmarks(mark)) {
        (
            "Metaspace".to_owned(),
            "set a decoders.Metaspace that matches, or set the decoder to None",
        )
    } else if reads_bytes && !marks.byte_level {
        (type_name(pre_tokenizer), "set the decoder to None")
    } else {
        return None;
    };
    Some(format!(
        "the {} decoder cannot undo the {culprit} pre-tokenizer, so decoded text will be garbled; \
         {fix} to have it follow the pipeline",
        type_name(decoder)
    ))
}

fn replace(text: &str, with: &str) -> Decoder {
    Decoder::Replace { pattern: Pattern::String(text.to_owned()), content: with.to_owned() }
}

fn sequence(mut decoders: Vec<Decoder>) -> Option<Decoder> {
    if decoders.len() > 1 { Some(Decoder::Sequence { decoders }) } else { decoders.pop() }
}
