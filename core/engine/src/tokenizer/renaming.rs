//! Giving added tokens other names under the same ids, as when a reserved token is put to use.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Tokenizer;
use crate::spec::{
    AddedToken, AddedTokens, Model, PostProcessor, Spec, TemplateItem, WordLevel, WordPiece,
};
use crate::{Error, Result};

/// Each old name, with the new one.
type Names = BTreeMap<String, String>;

impl Tokenizer {
    /// Renames added tokens, wherever the tokenizer names them. Every id stays.
    pub fn rename_tokens(&mut self, names: &Names) -> Result<()> {
        check(&self.spec, names)?;
        let mut spec = Spec::clone(&self.spec);
        rename_in_model(Arc::make_mut(&mut spec.model), names);
        spec.added_tokens = AddedTokens::default();
        for (id, token) in self.spec.added_tokens.iter() {
            let content = names.get(&token.content).unwrap_or(&token.content).clone();
            let token = AddedToken { content, ..token.clone() };
            spec.added_tokens.insert(id, token, spec.model.vocab());
        }
        if let Some(processor) = &mut spec.post_processor {
            rename_in_processor(processor, names);
        }
        if let Some(padding) = &mut spec.padding {
            rename(&mut padding.pad_token, names);
        }
        self.set_spec(spec)
    }
}

fn check(spec: &Spec, names: &Names) -> Result<()> {
    let mut taken = foldhash::HashSet::default();
    for (old, new) in names {
        let fault = if spec.added_tokens.id(old).is_none() {
            "it is not one of the added tokens"
        } else if new.is_empty() {
            "a token cannot be empty"
        } else if (spec.id(new).is_some() && !names.contains_key(new)) || !taken.insert(new) {
            "another token has that name"
        } else if is_merged(&spec.model, old) {
            "the model's merges spell it"
        } else {
            continue;
        };
        return Err(Error::Option(format!("{old:?} cannot be renamed to {new:?}: {fault}")));
    }
    Ok(())
}

fn is_merged(model: &Model, token: &str) -> bool {
    let (Model::Bpe(bpe), Some(position)) = (model, model.vocab().position(token)) else {
        return false;
    };
    bpe.merges.iter().any(|merge| [merge.left, merge.right, merge.result].contains(&position))
}

fn rename(token: &mut String, names: &Names) {
    if let Some(new) = names.get(token) {
        token.clone_from(new);
    }
}

/// Entries keep their positions, by which merges and scores name them.
fn rename_in_model(model: &mut Model, names: &Names) {
    let (vocab, unknown) = match model {
        Model::Bpe(model) => (&mut model.vocab, model.unk_token.as_mut()),
        Model::Unigram(model) => (&mut model.vocab, None),
        Model::WordPiece(WordPiece { vocab, unk_token, .. })
        | Model::WordLevel(WordLevel { vocab, unk_token, .. }) => (vocab, Some(unk_token)),
    };
    let entries = vocab.iter().map(|(token, id)| (names.get(token).map_or(token, |new| new), id));
    *vocab = Arc::new(entries.collect());
    if let Some(unknown) = unknown {
        rename(unknown, names);
    }
}

fn rename_in_processor(processor: &mut PostProcessor, names: &Names) {
    match processor {
        PostProcessor::Bert { sep, cls } | PostProcessor::Roberta { sep, cls, .. } => {
            [sep, cls].into_iter().for_each(|(token, _)| rename(token, names));
        }
        PostProcessor::ByteLevel(_) => {}
        PostProcessor::Sequence { processors } => {
            processors.iter_mut().for_each(|step| rename_in_processor(step, names));
        }
        PostProcessor::Template(template) => {
            for item in template.single.iter_mut().chain(&mut template.pair) {
                if let TemplateItem::SpecialToken { id, .. } = item {
                    rename(id, names);
                }
            }
            for (mut name, mut special) in std::mem::take(&mut template.special_tokens) {
                let spellings = special.tokens.iter_mut().chain([&mut special.id, &mut name]);
                spellings.for_each(|token| rename(token, names));
                template.special_tokens.insert(name, special);
            }
        }
    }
}
