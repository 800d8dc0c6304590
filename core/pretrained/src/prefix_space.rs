//! The `add_prefix_space` setting: whether the first word of a text is spelled as if after a space.

use tokenloom_engine::Tokenizer;
use tokenloom_engine::spec::{
    ByteLevel, Metaspace, Normalizer, PostProcessor, PreTokenizer, PrependScheme,
};

use crate::formats::in_sequence;
use crate::{Error, Result};

/// Edits whichever stage decides it.
pub fn set(tokenizer: &mut Tokenizer, wanted: bool) -> Result<()> {
    use PreTokenizer::{Bert, Whitespace, WhitespaceSplit};
    let spec = tokenizer.spec();
    let mut normalizers = spec.normalizer.iter().flat_map(Normalizer::steps);
    let prepends = normalizers.any(|step| matches!(step, Normalizer::Prepend { .. }));
    let mut steps: Vec<_> =
        spec.pre_tokenizer.iter().flat_map(PreTokenizer::steps).cloned().collect();
    let drops_spaces = matches!(steps.first(), Some(Bert | Whitespace | WhitespaceSplit));
    let is_alone = steps.len() == 1;
    let step = steps
        .iter_mut()
        .find(|step| matches!(step, PreTokenizer::ByteLevel(_) | PreTokenizer::Metaspace(_)));
    match step {
        // After another step, it would put a space before each piece.
        Some(PreTokenizer::ByteLevel(options)) if is_alone || !wanted => {
            options.add_prefix_space = wanted;
            let processor = spec.post_processor.clone().map(|old| told(old, wanted));
            tokenizer.set_post_processor(processor)?;
        }
        Some(PreTokenizer::Metaspace(Metaspace { prepend_scheme, .. })) => {
            match (wanted, *prepend_scheme) {
                (false, _) => *prepend_scheme = PrependScheme::Never,
                (true, PrependScheme::Never) => *prepend_scheme = PrependScheme::First,
                (true, _) => {}
            }
        }
        // It is so already, or a space would make no difference.
        None if wanted == prepends || drops_spaces => return Ok(()),
        _ => {
            return Err(Error::option(
                "add_prefix_space needs a ByteLevel pre-tokenizer on its own, or a Metaspace one: \
                 for this tokenizer, edit the normalizer or the text",
            ));
        }
    }
    Ok(tokenizer.set_pre_tokenizer(in_sequence(steps))?)
}

/// A post-processor that trims offsets must know that the first space is not in the text.
fn told(mut processor: PostProcessor, wanted: bool) -> PostProcessor {
    match &mut processor {
        PostProcessor::Roberta { add_prefix_space, .. }
        | PostProcessor::ByteLevel(ByteLevel { add_prefix_space, .. }) => {
            *add_prefix_space = wanted
        }
        PostProcessor::Sequence { processors } => {
            *processors = processors.drain(..).map(|step| told(step, wanted)).collect();
        }
        PostProcessor::Bert { .. } | PostProcessor::Template(_) => {}
    }
    processor
}
