//! The special tokens that go around a sequence: a class's usual ones, and BOS and EOS on request.

use tokenloom_engine::Tokenizer;
use tokenloom_engine::spec::{
    ByteLevel, PostProcessor, Slot, SpecialToken, Template, TemplateItem,
};

use crate::{Config, Error, Result, Settings};

/// Sets the templates for one sequence and for a pair, after any step that only trims offsets. In
/// `frame`, a name such as `cls_token` stands for that token of the config.
pub fn set(tokenizer: &mut Tokenizer, config: &Config, frame: [&str; 2]) -> Result<()> {
    let piece = |word: &str| {
        let mut piece = word.parse()?;
        if let TemplateItem::SpecialToken { id, .. } = &mut piece
            && let Some(token) = config.named_tokens.get(id)
        {
            id.clone_from(token);
        }
        Ok(piece)
    };
    let [single, pair] = frame.map(|words| words.split(' ').map(piece).collect::<Result<Vec<_>>>());
    install(tokenizer, single?, pair?)
}

/// Where the tokenizer has a class's `frame` with other tokens than `written` names, those win.
pub fn follow(
    tokenizer: &mut Tokenizer,
    config: &Config,
    written: &Settings,
    frame: [&str; 2],
) -> Result<()> {
    let (written, [before, after]) = (written.named_tokens()?, current(tokenizer));
    let stored = before.into_iter().chain(["$A".to_owned()]).chain(after);
    let (names, stored): (Vec<_>, Vec<_>) = (frame[0].split(' ').collect(), stored.collect());
    let (mut config, mut is_changed) = (config.clone(), false);
    for (&name, stored) in names.iter().zip(&stored) {
        if name.ends_with("_token") && stored != "$A" {
            let token = written.get(name).map_or(stored, |token| &token.content);
            is_changed |= token != stored;
            config.named_tokens.insert(name.to_owned(), token.clone());
        } else if name != stored {
            return Ok(());
        }
    }
    if is_changed && names.len() == stored.len() { set(tokenizer, &config, frame) } else { Ok(()) }
}

/// Puts tokens before the first sequence and after the last, and none between those of a pair.
pub fn set_around_all(
    tokenizer: &mut Tokenizer,
    before: Vec<String>,
    after: Vec<String>,
) -> Result<()> {
    let sequence = |id, type_id| TemplateItem::Sequence { id, type_id };
    let first = || specials(&before, 0).chain([sequence(Slot::A, 0)]);
    install(
        tokenizer,
        first().chain(specials(&after, 0)).collect(),
        first().chain([sequence(Slot::B, 1)]).chain(specials(&after, 1)).collect(),
    )
}

fn specials(tokens: &[String], type_id: u32) -> impl Iterator<Item = TemplateItem> {
    tokens.iter().map(move |token| TemplateItem::SpecialToken { id: token.clone(), type_id })
}

/// Puts the BOS token before each sequence and the EOS token after it, or takes them away. `None`
/// leaves that side as it is.
pub fn set_ends(
    tokenizer: &mut Tokenizer,
    config: &Config,
    bos: Option<bool>,
    eos: Option<bool>,
) -> Result<()> {
    let old = current(tokenizer);
    let mut sides = old.clone();
    for (side, name, wanted) in [(0, "bos_token", bos), (1, "eos_token", eos)] {
        let (tokens, token) = (&mut sides[side], config.named_tokens.get(name));
        // A lone token that has no other role is a former BOS or EOS token, and gives way.
        let has_role = |token| {
            ["cls_token", "sep_token"]
                .iter()
                .any(|name| config.named_tokens.get(*name) == Some(token))
        };
        if wanted.and(token).is_some() && matches!(&tokens[..], [only] if !has_role(only)) {
            tokens.clear();
        }
        match (wanted, token) {
            (Some(true), None) => {
                return Err(Error::option(format!("add_{name} is set, but there is no {name}")));
            }
            (Some(true), Some(token)) if !tokens.contains(token) => {
                tokens.insert(if side == 0 { 0 } else { tokens.len() }, token.clone());
            }
            (Some(false), Some(token)) => tokens.retain(|other| other != token),
            _ => {}
        }
    }
    if sides == old {
        return Ok(());
    }
    let framed = |id, type_id| {
        let [before, after] = sides.each_ref().map(|tokens| specials(tokens, type_id));
        before.chain([TemplateItem::Sequence { id, type_id }]).chain(after)
    };
    install(
        tokenizer,
        framed(Slot::A, 0).collect(),
        framed(Slot::A, 0).chain(framed(Slot::B, 1)).collect(),
    )
}

/// The tokens that now go before and after one sequence.
pub fn current(tokenizer: &Tokenizer) -> [Vec<String>; 2] {
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for step in tokenizer.spec().post_processor.iter().flat_map(PostProcessor::steps) {
        match step {
            PostProcessor::Bert { cls, sep } | PostProcessor::Roberta { cls, sep, .. } => {
                before.insert(0, cls.0.clone());
                after.push(sep.0.clone());
            }
            PostProcessor::Template(template) => {
                let is_sequence =
                    |piece: &TemplateItem| matches!(piece, TemplateItem::Sequence { .. });
                let mut sides = template.single.splitn(2, is_sequence).map(|pieces| {
                    let special = |piece: &TemplateItem| match piece {
                        TemplateItem::SpecialToken { id, .. } => template.special_tokens.get(id),
                        TemplateItem::Sequence { .. } => None,
                    };
                    pieces.iter().filter_map(special).flat_map(|special| special.tokens.clone())
                });
                before.splice(..0, sides.next().into_iter().flatten());
                after.extend(sides.flatten());
            }
            PostProcessor::ByteLevel(_) | PostProcessor::Sequence { .. } => {}
        }
    }
    [before, after]
}

fn install(
    tokenizer: &mut Tokenizer,
    single: Vec<TemplateItem>,
    pair: Vec<TemplateItem>,
) -> Result<()> {
    let mut template = Template { single, pair, ..Template::default() };
    for piece in template.single.iter().chain(&template.pair) {
        if let TemplateItem::SpecialToken { id: token, .. } = piece {
            let missing =
                || Error::format(format!("the vocabulary lacks the special token {token:?}"));
            let ids = vec![tokenizer.token_to_id(token).ok_or_else(missing)?];
            let special = SpecialToken { id: token.clone(), ids, tokens: vec![token.clone()] };
            template.special_tokens.insert(token.clone(), special);
        }
    }
    let trimming = |step: &PostProcessor| match *step {
        PostProcessor::ByteLevel(options) => Some(options),
        PostProcessor::Roberta { trim_offsets, add_prefix_space, .. } => {
            Some(ByteLevel { add_prefix_space, trim_offsets, use_regex: true })
        }
        _ => None,
    };
    let trimming =
        tokenizer.spec().post_processor.iter().flat_map(PostProcessor::steps).find_map(trimming);
    let template = PostProcessor::Template(template);
    let processor = match trimming.filter(|options| options.trim_offsets) {
        Some(options) => PostProcessor::Sequence {
            processors: vec![PostProcessor::ByteLevel(options), template],
        },
        None => template,
    };
    Ok(tokenizer.set_post_processor(Some(processor))?)
}
