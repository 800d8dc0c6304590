//! Turns many stored conversations into examples for fine-tuning, on all threads.

use std::ops::Range;

use tokenloom_engine::encode::{Flat, OffsetUnit, Specials};
use tokenloom_engine::machine::pool;
use tokenloom_engine::{EncodeOptions, Pipeline};

use super::conversation::Conversation;
use super::data::Data;
use super::mask::Replies;
use super::omissions::{self, Omission};
use super::{Chat, ChatOptions, choose, control, record};
use crate::jinja::Template;
use crate::{Config, Error, Result};

/// The JSON in one task. Its texts are encoded together, while they are in the processor's cache.
const TASK_BYTES: usize = 32 << 10;
/// The size of a table that rules out most ids as those of added tokens.
const ADDED_ID_SLOTS: usize = 1 << 18;

/// The template has written every special token, so none is added.
const TEXT_ALONE: EncodeOptions = EncodeOptions {
    add_special_tokens: false,
    specials: Specials::Match,
    truncation: None,
    padding: None,
    offsets: Some(OffsetUnit::Bytes),
};

/// How stored conversations are read and encoded.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default)]
pub struct ExampleOptions {
    /// The name of one of the model's templates, or the source of another.
    pub template: Option<String>,
    /// The field that holds the messages, if it is none of the usual ones.
    pub field: Option<String>,
    /// Encodes a control token in a message as that token, and not as text.
    pub allow_control_tokens: bool,
}

/// The tokens of many conversations, end to end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Examples {
    /// The ids.
    pub ids: Vec<u32>,
    /// For each id, whether the assistant generated it.
    pub assistant_mask: Vec<bool>,
    /// For each record, how many ids it has. One that is blank or bad has none.
    pub lengths: Vec<u64>,
    /// The records that gave no example, other than blank ones, in order.
    pub bad: Vec<BadRecord>,
}

/// A record that gave no example.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct BadRecord {
    /// Its place among the records.
    pub index: usize,
    /// What is wrong with it.
    pub reason: String,
    /// Whether it is strict JSON, at least.
    pub is_json: bool,
}

impl Examples {
    /// Encodes `records`, each of which is the JSON of one conversation as data sets store it.
    /// It fails only for a fault of the tokenizer or its template, even if there is no record.
    pub fn encode(
        records: &[&[u8]],
        config: &Config,
        pipeline: &Pipeline,
        options: &ExampleOptions,
    ) -> Result<Self> {
        let rendering = ChatOptions { template: options.template.clone(), ..<_>::default() };
        Template::new(choose(config, &rendering, true)?)?;
        let added = &pipeline.spec().added_tokens;
        let mut added_ids = vec![false; ADDED_ID_SLOTS];
        added.iter().for_each(|(id, _)| added_ids[id as usize % ADDED_ID_SLOTS] = true);
        let encoder = Encoder { config, pipeline, options, rendering, added_ids };

        Conversation::check_memory(records.iter().map(|record| record.len()).max().unwrap_or(0))?;
        let task = |flat: &mut Flat, task| encoder.task(records, task, flat);
        let parts = pool::try_map(tasks(records), Flat::default, task)?;
        let tokens = parts.iter().map(|part| part.ids.len()).sum();
        let (ids, assistant_mask) = (Vec::with_capacity(tokens), Vec::with_capacity(tokens));
        let mut all = Self { ids, assistant_mask, ..Self::default() };
        for part in parts {
            all.ids.extend(part.ids);
            all.assistant_mask.extend(part.assistant_mask);
            all.lengths.extend(part.lengths);
            all.bad.extend(part.bad);
        }
        Ok(all)
    }
}

fn tasks(records: &[&[u8]]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let (start, mut bytes) = (end, 0);
        while end < records.len() && bytes < TASK_BYTES {
            (end, bytes) = (end + 1, bytes + records[end].len() + 1);
        }
        (start < end).then_some(start..end)
    })
}

struct Encoder<'a> {
    config: &'a Config,
    pipeline: &'a Pipeline,
    options: &'a ExampleOptions,
    rendering: ChatOptions,
    added_ids: Vec<bool>,
}

impl Encoder<'_> {
    fn task(&self, records: &[&[u8]], task: Range<usize>, flat: &mut Flat) -> Result<Examples> {
        let mut examples = Examples { lengths: vec![0; task.len()], ..Examples::default() };
        let mut chats = Vec::new();
        for index in task.clone().filter(|&index| !records[index].trim_ascii().is_empty()) {
            let json =
                str::from_utf8(records[index]).map_err(|error| Error::option(error.to_string()));
            let data = json.and_then(Data::parse);
            let is_json = data.is_ok();
            match data.and_then(|data| self.render(data, records[index].len())) {
                Ok(chat) => chats.push((index, chat)),
                Err(error) => {
                    examples.bad.push(BadRecord { index, reason: error.to_string(), is_json })
                }
            }
        }
        flat.ids.clear();
        flat.offsets.clear();
        flat.bounds.truncate(1);
        let texts: Vec<&str> = chats.iter().map(|(_, chat)| &*chat.text).collect();
        self.pipeline.encode_flat(&texts, &TEXT_ALONE, flat)?;
        examples.ids.reserve(flat.ids.len());
        examples.assistant_mask.reserve(flat.ids.len());

        for ((index, chat), bounds) in chats.iter().zip(flat.bounds.windows(2)) {
            let (tokens, before) = (bounds[0] as usize..bounds[1] as usize, examples.ids.len());
            let (ids, offsets) = (&flat.ids[tokens.clone()], &flat.offsets[tokens]);
            match self.append(chat, ids, offsets, &mut examples) {
                Ok(()) => {
                    examples.lengths[index - task.start] = (examples.ids.len() - before) as u64
                }
                Err(error) => {
                    let reason = error.to_string();
                    examples.bad.push(BadRecord { index: *index, reason, is_json: true });
                }
            }
        }
        examples.bad.sort_by_key(|record| record.index);
        Ok(examples)
    }

    fn render(&self, record: Data, size: usize) -> Result<Chat<'_>> {
        let conversation = record::read(record, self.options.field.as_deref(), size)?;
        if !conversation.has_reply() {
            return Err(Error::option("the conversation has no reply of the assistant's to learn"));
        }
        let chat = self.render_calls(conversation)?;
        let left_out = match omissions::find(&chat).first() {
            None => return Ok(chat),
            Some(Omission::Call(name)) => format!(
                "the assistant's call of {name:?}, so the model would not learn it: use a template \
                 that writes every tool call"
            ),
            Some(&(Omission::Reply(at) | Omission::Prompt(at))) => format!(
                "what message {} says: check that it takes the role {:?}, and content of that form",
                at + 1,
                chat.conversation.messages[at].role().unwrap_or_default()
            ),
        };
        Err(Error::option(format!("the chat template leaves out {left_out}")))
    }

    /// Renders tool calls in whichever form the template takes.
    fn render_calls(&self, conversation: Conversation) -> Result<Chat<'_>> {
        let render = |conversation| Chat::render(self.config, conversation, &self.rendering);
        let Some((plain, arguments)) = record::with_plain_calls(&conversation) else {
            return render(conversation);
        };
        // A template that takes the arguments as a string writes it as it is, and not in quotes.
        let shows = |chat: &Chat, json: &String| {
            chat.text.contains(json) && !chat.text.contains(&format!("\"{json}\""))
        };
        match render(conversation) {
            Ok(chat) if arguments.iter().all(|json| shows(&chat, json)) => Ok(chat),
            as_stored => render(plain).or_else(|error| as_stored.map_err(|_| error)),
        }
    }

    /// Adds a chat, whose text has these tokens when every added one is matched.
    fn append(
        &self,
        chat: &Chat,
        ids: &[u32],
        offsets: &[[u32; 2]],
        to: &mut Examples,
    ) -> Result<()> {
        let (replies, spec) = (Replies::of(chat)?, self.pipeline.spec());
        if replies.is_empty() {
            return Err(Error::Template("the chat template's generation blocks are empty".into()));
        }
        let mut add = |ids: &[u32], offsets: &[[u32; 2]]| {
            to.ids.extend_from_slice(ids);
            replies.mask(spec, ids, offsets, &mut to.assistant_mask);
        };
        let may_be_added = |(id, _): &control::Token| self.added_ids[*id as usize % ADDED_ID_SLOTS];
        let typed = match self.options.allow_control_tokens {
            true => Vec::new(),
            false => control::typed_tokens(
                chat,
                spec,
                control::tokens(ids, offsets).filter(may_be_added),
            ),
        };
        if typed.is_empty() {
            add(ids, offsets);
        } else {
            let encoding = self.pipeline.encode_with_typed(&chat.text, &typed)?;
            add(encoding.ids(), &encoding.offsets());
        }
        Ok(())
    }
}
