//! Builds the tokenizer of a folder whose vocabulary is a tiktoken rank file.

use std::path::Path;

use foldhash::HashMap;
use tokenloom_engine::spec::{Normalizer, Spec};

use crate::formats::encodings::{self, RESERVED};
use crate::formats::tiktoken::{self, Ranks};
use crate::registry::Class;
use crate::{Error, Result, Settings};

/// For these classes, transformers splits with Llama 3's pattern whatever the ranks are.
const GENERIC_CLASSES: [&str; 3] = ["PreTrainedTokenizer", "TokenizersBackend", "LlamaTokenizer"];

/// The ids after the ranks among which a config's gaps are filled. Real models have up to 2,048.
const MAX_RESERVED: u32 = 1 << 16;

/// The pipeline, with each token at the id that the config lists. `class` takes the encoding's
/// defaults, and one that was made for another kind of vocabulary gives way.
pub fn read(path: &Path, class: &mut Class, own: &Settings) -> Result<Spec> {
    let Ranks { vocab, encoding } = Ranks::read(path)?;
    let of_class = class.recipe.encoding.as_deref().and_then(encodings::named);
    let name = own.get::<String>("tokenizer_class")?.unwrap_or_default();
    let is_generic = GENERIC_CLASSES.contains(&name.trim_end_matches("Fast"));
    let encoding = of_class.or(encoding).or(is_generic.then_some(&encodings::GENERIC));
    let encoding = encoding.ok_or_else(|| {
        let message = "this rank file is not a known one, and only the model's own code says how \
            it splits text: load the file with that pattern (from_tiktoken, or `tokenloom convert \
            --pattern`), and save it in the folder as tokenizer.json";
        Error::Unsupported(message.to_owned()).at(path.display())
    })?;

    let numbered = own.numbered_tokens()?.unwrap_or_default();
    let first = vocab.highest_id().map_or(0, |id| id.saturating_add(1));
    let mut listed: Vec<_> = numbered.iter().map(|(id, it)| (it.content.clone(), *id)).collect();
    listed.retain(|(token, id)| *id >= first && !token.is_empty() && vocab.id(token).is_none());
    let end = listed.iter().map(|&(_, id)| id).max().unwrap_or(first);
    let gaps =
        (first..end).take(MAX_RESERVED as usize).map(|id| (encodings::number(RESERVED, id), id));
    let specials = encodings::overlaid(encoding.special_tokens(&vocab), listed);
    let specials = encodings::overlaid(gaps.collect(), specials);

    // The config says which of its tokens are special, and how they match.
    let flagged: HashMap<_, _> = numbered.iter().map(|(_, it)| (&it.content, it)).collect();
    let mut spec = tiktoken::spec(vocab, encoding.pattern, &specials)
        .map_err(|error| error.at(path.display()))?;
    let all = std::mem::take(&mut spec.added_tokens);
    for (_, token) in all.iter() {
        let token = flagged.get(&token.content).copied().unwrap_or(token);
        spec.added_tokens.add(token.clone(), spec.model.vocab());
    }
    spec.normalizer = encoding.nfc.then_some(Normalizer::Nfc);

    if of_class.is_none() {
        *class = Class::default();
    }
    let mut defaults = Settings::from_json(encoding.defaults)?;
    defaults.overlay(std::mem::take(&mut class.defaults));
    class.defaults = defaults;
    Ok(spec)
}
