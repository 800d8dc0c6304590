//! Starting from an existing model, whose tokens keep their ids and whose merges keep their ranks.

use std::sync::Arc;

use foldhash::HashMap;

use super::Draft;
use super::cells::{Cells, GAP, Symbol, symbol_of};
use crate::machine::pool;
use crate::spec::{AddedTokens, Bpe, Model, Spec};
use crate::stages::model::WordModel;
use crate::train::learner::{Learner, Room};
use crate::train::watch::{Phase, Watch, lock};
use crate::train::{Trainer, WordCounts};
use crate::{Error, Result};

/// How often unused tokens give their places to others. Each round leaves a small share of them.
const MOST_ROUNDS: usize = 16;

/// Finds what stops `trainer` from extending the spec's model, before the corpus is read.
pub(in crate::train) fn check(spec: &Spec, trainer: &Trainer) -> Result<()> {
    let Model::Bpe(old) = &*spec.model else { return Ok(()) };
    let vocab = draft(old, &spec.added_tokens).vocab;
    let (known, size) = (vocab.len(), trainer.vocab_size);
    if size <= known {
        return Err(Error::Training(format!(
            "is {size}, and the tokenizer already has {known} tokens. It is the size \
             after extending: to learn 1000 more, make it {}",
            known + 1000,
        ))
        .of_option("vocab_size"));
    }
    if let Some(highest) = vocab.highest_id()
        && size - known > (u32::MAX - highest) as usize
    {
        let more = size - known;
        return Err(Error::Limit(format!("{more} more ids do not fit after id {highest}")));
    }
    let affixes = [
        (
            "continuing_subword_prefix",
            &trainer.continuing_subword_prefix,
            &old.continuing_subword_prefix,
        ),
        ("end_of_word_suffix", &trainer.end_of_word_suffix, &old.end_of_word_suffix),
    ];
    for (name, asked, own) in affixes {
        let own = own.as_deref().unwrap_or("");
        if let Some(asked) = asked.as_deref().filter(|&asked| asked != own) {
            return Err(Error::Option(format!(
                "{name} is {asked:?}, but the model to extend has {own:?}: leave the option out"
            )));
        }
    }
    Ok(())
}

/// The model as a draft. Added tokens join its vocabulary: a file would otherwise number them
/// from the end of it, and so they would move.
pub(super) fn draft(old: &Bpe, added: &AddedTokens) -> Draft {
    let own = old.vocab.iter().filter(|&(token, id)| old.vocab.id(token) == Some(id));
    let added_entries = added.iter().map(|(id, token)| (token.content.as_str(), id));
    let mut entries: Vec<_> = own.chain(added_entries).map(|(token, id)| (id, token)).collect();
    entries.sort_unstable();
    entries.dedup();
    let vocab: crate::spec::Vocab = entries.into_iter().map(|(id, token)| (token, id)).collect();

    let moved = |position| vocab.position(old.vocab.entry(position).0);
    let merges = old.merges.iter().filter_map(|it| Some([moved(it.left)?, moved(it.right)?]));
    let special = added.iter().filter(|(_, token)| token.special).map(|(_, token)| &token.content);
    Draft {
        merges: merges.collect(),
        prefix: old.continuing_subword_prefix.clone(),
        suffix: old.end_of_word_suffix.clone(),
        opaque: special.chain(&old.unk_token).filter_map(|token| vocab.position(token)).collect(),
        scripts: None,
        vocab,
    }
}

/// Fills the `room` with new tokens, each of which the words use or a merge needs.
pub(super) fn grow(
    draft: &mut Draft,
    old: &Bpe,
    counts: &WordCounts,
    room: &mut Room,
    learner: &Learner,
) -> Result<()> {
    let (first, first_merge, watch) = (draft.vocab.len(), draft.merges.len(), learner.watch);
    draft.merge(tokenize(draft, old, counts, watch)?, room, learner, watch)?;

    watch.begin(Phase::REPLACE, 0);
    let unseen = watch.unseen();
    for round in 0..=MOST_ROUNDS {
        let (mut cells, learned) = (tokenize(draft, old, counts, &unseen)?, draft.vocab.len());
        let positions = draft.prune(first, first_merge, cells.tokens_in_use());
        if draft.vocab.len() == learned || round == MOST_ROUNDS {
            break;
        }
        watch.advance(learned - draft.vocab.len());
        cells.move_tokens(&positions);
        draft.merge(cells, room, learner, &unseen)?;
    }
    watch.expect(0);
    Ok(())
}

/// The counted words, as the draft encodes them.
fn tokenize(draft: &Draft, old: &Bpe, counts: &WordCounts, watch: &Watch) -> Result<Cells> {
    // One unknown token stands in for a character's byte tokens: either way it is a gap.
    let stand_in = draft.opaque.iter().min().map(|&token| draft.token(token).to_owned());
    let unk_token = stand_in.filter(|_| old.byte_fallback || old.unk_token.is_some());
    let plain = Bpe { dropout: None, byte_fallback: false, unk_token, ..draft.model(old)? };
    let model = WordModel::compile(&Arc::new(Model::Bpe(plain)))?;

    let symbol = |token| if draft.opaque.contains(&token) { GAP } else { symbol_of(token) };
    let ids = draft.vocab.iter().map(|(_, id)| id);
    let symbols: HashMap<u32, Symbol> = ids.zip((0..).map(symbol)).collect();
    let lengths = draft.vocab.iter().map(|(token, _)| {
        let token = token.strip_prefix(draft.prefix()).unwrap_or(token);
        let token = token.strip_suffix(draft.suffix.as_deref().unwrap_or("")).unwrap_or(token);
        token.chars().count() as u32
    });
    let cells = std::sync::Mutex::new(Cells::new(counts, lengths)?);
    watch.share(&mut vec![(); pool::threads()], counts.by_shard(), |(), words| {
        let mut encoded = Vec::with_capacity(words.len());
        for (word, count) in words {
            watch.check()?;
            let word: Vec<_> = model.tokenize(word)?.iter().map(|(id, ..)| symbols[id]).collect();
            encoded.push((word, count));
        }
        watch.advance(encoded.len());
        let mut cells = lock(&cells);
        encoded.into_iter().for_each(|(word, count)| cells.push(count, word.into_iter()));
        Ok(())
    })?;
    Ok(cells.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner))
}
