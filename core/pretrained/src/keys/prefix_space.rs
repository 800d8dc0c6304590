//! Where text is spelled as if after a space: `add_prefix_space` and `legacy`.

use tokenloom_engine::Tokenizer;
use tokenloom_engine::spec::{
    ByteLevel, Decoder, Metaspace, Normalizer, Pattern, PostProcessor, PreTokenizer, PrependScheme,
    SplitBehavior,
};

use super::{edit_normalizer, edit_post_processor, normalizer_steps, pre_tokenizer_steps};
use crate::Result;
use crate::formats::in_sequence;

const MARK: char = '▁';

/// Chooses whether the first word gets a space, and says whether it could. With `each_piece`, the
/// choice is for every piece that earlier steps have cut.
pub fn set(tokenizer: &mut Tokenizer, wanted: bool, each_piece: bool) -> Result<bool> {
    use PreTokenizer::{Bert, Whitespace, WhitespaceSplit};
    if normalizer_steps(tokenizer).iter().any(|it| matches!(it, Normalizer::SentencePiece(_))) {
        return set_dummy_prefix(tokenizer, wanted).map(|()| true);
    }
    let mut steps = pre_tokenizer_steps(tokenizer);
    let deciding = steps
        .iter()
        .position(|step| matches!(step, PreTokenizer::ByteLevel(_) | PreTokenizer::Metaspace(_)));
    let drops_spaces = matches!(steps.first(), Some(Bert | Whitespace | WhitespaceSplit));
    let is_first = deciding == Some(0);
    match deciding.map(|at| &mut steps[at]) {
        Some(PreTokenizer::ByteLevel(options)) => {
            let before = (options.add_prefix_space, normalizer_steps(tokenizer));
            let by_normalizer = wanted && !(is_first || each_piece || options.add_prefix_space);
            options.add_prefix_space = wanted && !by_normalizer;
            edit_normalizer(tokenizer, |steps| space_once(steps, by_normalizer))?;
            let is_changed = before != (options.add_prefix_space, normalizer_steps(tokenizer));
            tell_trimming(tokenizer, wanted, is_changed)?;
        }
        Some(PreTokenizer::Metaspace(Metaspace { prepend_scheme: scheme, .. })) => {
            if wanted == (*scheme != PrependScheme::Never) {
                return Ok(true);
            }
            *scheme = match (wanted, drops_spaces) {
                (false, _) => PrependScheme::Never,
                (true, false) => PrependScheme::First,
                (true, true) => PrependScheme::Always,
            };
            if !wanted && !each_piece && steps[0] == WhitespaceSplit {
                // Without their prefixes, nothing would be left to part the words.
                steps.remove(0);
                edit_normalizer(tokenizer, |steps| {
                    steps.push(Normalizer::Strip { strip_left: true, strip_right: true });
                    steps.push(replace_regex(r"\s+", " "));
                })?;
            }
            tell_decoder(tokenizer, wanted)?;
        }
        None if each_piece && !wanted && normalizer_steps(tokenizer).contains(&mark_spaces()) => {
            set_in_normalizer(tokenizer, wanted)?;
            let (pattern, behavior) = (Pattern::String(MARK.into()), SplitBehavior::Removed);
            steps.push(PreTokenizer::Split { pattern, behavior, invert: false });
        }
        _ => return Ok(set_in_normalizer(tokenizer, wanted)? || drops_spaces),
    }
    if steps != pre_tokenizer_steps(tokenizer) {
        tokenizer.set_pre_tokenizer(in_sequence(steps))?;
    }
    Ok(true)
}

/// Chooses whether a prefix comes again after each special token.
pub fn set_after_special_tokens(tokenizer: &mut Tokenizer, wanted: bool) -> Result<()> {
    let prepend_scheme = if wanted { PrependScheme::Always } else { PrependScheme::First };
    let mut steps = pre_tokenizer_steps(tokenizer);
    match steps.first_mut() {
        Some(PreTokenizer::Metaspace(options)) => {
            if [PrependScheme::Never, prepend_scheme].contains(&options.prepend_scheme) {
                return Ok(());
            }
            options.prepend_scheme = prepend_scheme;
        }
        // A normalizer cannot tell the start of the text from the end of a special token.
        _ if !wanted && normalizer_steps(tokenizer).contains(&prepend(MARK)) => {
            edit_normalizer(tokenizer, |steps| {
                steps.retain(|step| *step != prepend(MARK) && *step != mark_spaces());
            })?;
            let options = Metaspace { replacement: MARK, prepend_scheme, split: false };
            steps.insert(0, PreTokenizer::Metaspace(options));
        }
        _ => return Ok(()),
    }
    Ok(tokenizer.set_pre_tokenizer(in_sequence(steps))?)
}

fn prepend(space: char) -> Normalizer {
    Normalizer::Prepend { prepend: space.into() }
}

fn mark_spaces() -> Normalizer {
    Normalizer::Replace { pattern: Pattern::String(" ".to_owned()), content: MARK.into() }
}

fn replace_regex(pattern: &str, content: &str) -> Normalizer {
    Normalizer::Replace { pattern: Pattern::Regex(pattern.to_owned()), content: content.to_owned() }
}

/// Adds or removes the steps that put a space before a text that has none. `ByteLevel` cannot do
/// that after another step, where it would put one before each piece.
fn space_once(steps: &mut Vec<Normalizer>, wanted: bool) {
    let pair = [prepend(' '), replace_regex(r"\A  ", " ")];
    if steps.ends_with(&pair) {
        steps.truncate(steps.len() - pair.len());
    }
    if wanted {
        steps.extend(pair);
    }
}

/// For SentencePiece's own normalizer and decoder.
fn set_dummy_prefix(tokenizer: &mut Tokenizer, wanted: bool) -> Result<()> {
    edit_normalizer(tokenizer, |steps| {
        for step in steps {
            if let Normalizer::SentencePiece(own) = step {
                own.add_dummy_prefix = wanted;
            }
        }
    })?;
    if let Some(Decoder::SentencePiece(mut own)) = tokenizer.spec().decoder.clone() {
        own.add_dummy_prefix = wanted;
        tokenizer.set_decoder(Some(Decoder::SentencePiece(own)))?;
    }
    Ok(())
}

/// For pipelines like Llama 2's, whose normalizer marks the spaces.
fn set_in_normalizer(tokenizer: &mut Tokenizer, wanted: bool) -> Result<bool> {
    let steps = normalizer_steps(tokenizer);
    let is_prefix = |step: &Normalizer| [prepend(MARK), prepend(' ')].contains(step);
    if steps.iter().any(is_prefix) == wanted {
        return Ok(true);
    }
    match steps.iter().position(|step| *step == mark_spaces()) {
        _ if !wanted => edit_normalizer(tokenizer, |steps| steps.retain(|step| !is_prefix(step)))?,
        Some(at) => edit_normalizer(tokenizer, |steps| steps.insert(at, prepend(MARK)))?,
        None => return Ok(false),
    }
    tell_decoder(tokenizer, wanted).map(|()| true)
}

/// A post-processor that trims offsets must know that the first space is not in the text. Files
/// often have it wrong, and transformers mends only RoBERTa's.
fn tell_trimming(tokenizer: &mut Tokenizer, wanted: bool, is_changed: bool) -> Result<()> {
    edit_post_processor(tokenizer, |step| match step {
        PostProcessor::Roberta { add_prefix_space, .. } => *add_prefix_space = wanted,
        PostProcessor::ByteLevel(ByteLevel { add_prefix_space, .. }) if is_changed => {
            *add_prefix_space = wanted;
        }
        _ => {}
    })
}

/// A decoder takes off the first space only if encoding put it there. An inferred one follows.
fn tell_decoder(tokenizer: &mut Tokenizer, wanted: bool) -> Result<()> {
    const STRIP: Decoder = Decoder::Strip { content: ' ', start: 1, stop: 0 };
    let Some(decoder) = &tokenizer.spec().decoder else { return Ok(()) };
    let mut decoders: Vec<_> =
        decoder.steps().into_iter().filter(|step| **step != STRIP).cloned().collect();
    match decoders.iter_mut().find(|step| matches!(step, Decoder::Metaspace(_))) {
        Some(Decoder::Metaspace(Metaspace { prepend_scheme, .. })) => {
            *prepend_scheme = if wanted { PrependScheme::Always } else { PrependScheme::Never };
        }
        _ if wanted => {
            if !decoders.contains(&Decoder::Fuse) {
                decoders.push(Decoder::Fuse);
            }
            decoders.push(STRIP);
        }
        _ => {}
    }
    Ok(tokenizer.set_decoder(match decoders.len() {
        1 => decoders.pop(),
        _ => Some(Decoder::Sequence { decoders }),
    })?)
}
