//! How a template frames a reply, as learned from rendering a few made-up conversations.
//!
//! The header is what a reply's turn shares with the generation prompt: the model is given that, and
//! writes the rest. Reasoning is the model's from its opening tag on, even if the prompt has the tag.

use std::cell::RefCell;
use std::rc::Rc;

use super::turns::Method;
use super::{after_last, first, is_prompt, is_said, shared_start, undecidable};
use crate::Result;
use crate::chat::data::{Data, Fields};
use crate::chat::{ChatFormat, Conversation};

/// How many framings a thread keeps.
const KEPT: usize = 8;
/// Bounds a search that is quadratic in the length of a header.
const MAX_HEADER_BYTES: usize = 1024;

const TOOLS: &str = r#"[{"type": "function", "function": {"name": "add", "description": "Adds.",
    "parameters": {"type": "object", "required": ["a"],
        "properties": {"a": {"type": "integer", "description": "A number."}}}}}]"#;
const DOCUMENTS: &str = r#"[{"title": "Sums", "text": "Sums add up."}]"#;

pub struct Framing {
    pub method: Method,
    after_user: Sample,
    header_after_tool: String,
}

/// What surrounds the reply in one made-up conversation.
#[derive(Default)]
struct Sample {
    header: String,
    /// The generation prompt, from where the header starts.
    prompt: String,
    ending: String,
}

/// All that a framing depends on. What the conversation at hand says is not part of it.
struct Key {
    source: String,
    tokens: indexmap::IndexMap<String, String>,
    context: Fields,
    has_tools_and_documents: (bool, bool),
}

impl Framing {
    /// The framing for conversations like this one.
    pub fn of(format: &ChatFormat, like: &Conversation) -> Result<Rc<Self>> {
        thread_local!(static RECENT: RefCell<Vec<(Key, Rc<Framing>)>> = RefCell::default());
        let (tokens, has) = (&format.config.named_tokens, (like.has_tools(), like.has_documents()));
        RECENT.with_borrow_mut(|recent| {
            let is_same = |key: &Key| {
                (key.has_tools_and_documents, &key.context) == (has, &like.context)
                    && key.source == format.source
                    && key.tokens.iter().eq(tokens)
            };
            if let Some((_, framing)) = recent.iter().find(|(key, _)| is_same(key)) {
                return Ok(Rc::clone(framing));
            }
            let framing = Rc::new(Probe { format, like }.framing()?);
            let key = Key {
                source: format.source.to_owned(),
                tokens: tokens.clone(),
                context: like.context.clone(),
                has_tools_and_documents: has,
            };
            recent.insert(0, (key, Rc::clone(&framing)));
            recent.truncate(KEPT);
            Ok(framing)
        })
    }

    /// How much of `lead`, which a turn has before the reply's first word, is its header. If
    /// `is_rest`, the header may have begun before that, as around the speaker's name.
    pub fn header_length(&self, lead: &str, is_rest: bool) -> usize {
        let header = &self.after_user.header;
        let usual = match lead.find(header) {
            Some(at) => at + header.len(),
            None if is_rest => {
                let mut endings = header.char_indices().map(|(at, _)| &header[at..]);
                endings.find(|ending| lead.starts_with(ending)).map_or(0, str::len)
            }
            None => shared_start(lead, header),
        };
        usual.max(shared_start(lead, &self.header_after_tool))
    }

    /// The usual header, unless a reply's own turn has none.
    pub fn header(&self) -> Option<&str> {
        Some(self.after_user.header.trim()).filter(|header| !header.is_empty())
    }

    /// What ends a reply, unless its own turn has nothing to.
    pub fn ending(&self) -> Option<&str> {
        Some(self.after_user.ending.trim()).filter(|ending| !ending.is_empty())
    }

    /// Some templates write the generation prompt as part of the last message's turn.
    pub fn without_generation_prompt<'t>(&self, ending: &'t str) -> &'t str {
        match self.after_user.prompt.trim() {
            "" => ending,
            prompt => ending.trim_end().strip_suffix(prompt).unwrap_or(ending),
        }
    }
}

/// Renders made-up conversations with the variables of a real one.
struct Probe<'a> {
    format: &'a ChatFormat<'a>,
    like: &'a Conversation,
}

impl Probe<'_> {
    /// Templates differ in what they take, so this tries several shapes of conversation.
    fn framing(&self) -> Result<Framing> {
        let shapes = [(false, false), (false, true), (true, false), (true, true)];
        let mut attempts = [Method::Loop, Method::Growth].into_iter().flat_map(|method| {
            shapes.map(|(has_system, in_parts)| move || self.attempt(method, has_system, in_parts))
        });
        let plainest = attempts.next().map_or_else(|| Err(unseen()), |attempt| attempt());
        plainest.or_else(|error| attempts.find_map(|attempt| attempt().ok()).ok_or(error))
    }

    fn attempt(&self, method: Method, has_system: bool, in_parts: bool) -> Result<Framing> {
        let say = |role, text| message(role, text, in_parts);
        let system = has_system.then(|| say("system", "Be exact."));
        let asked: Vec<Data> = system.into_iter().chain([say("user", "One and one?")]).collect();
        let answered = [say("assistant", "It makes two"), say("user", "And one more?")];
        let arguments = [Data::map([("a", Data::Int(1))]), r#"{"a": 1}"#.into()];
        let tool_uses = arguments.map(|arguments| tool_use(arguments, in_parts));

        let after_user = self.sample(method, &asked, &answered).or_else(|error| {
            let other_replies = [&answered[..1], &tool_uses[0][..1]];
            other_replies
                .iter()
                .find_map(|reply| self.sample(method, &asked, reply).ok())
                .ok_or(error)
        })?;
        let after_tool = tool_uses.iter().find_map(|tool_use| {
            self.sample(method, &[&asked[..], tool_use].concat(), &answered[..1]).ok()
        });
        Ok(Framing { method, after_user, header_after_tool: after_tool.unwrap_or_default().header })
    }

    /// `answered` starts with the reply to `asked`, and has no other.
    fn sample(&self, method: Method, asked: &[Data], answered: &[Data]) -> Result<Sample> {
        let refused = |error| undecidable(format_args!("it fails on a plain exchange ({error})"));
        let conversation = self.conversation([asked, answered].concat())?;
        let text = &self.format.render_all(&conversation, false).map_err(refused)?;
        let turn = method.turns(self.format, &conversation, text)?.pop().ok_or_else(unseen)?;
        let said = first(text, turn.clone(), is_said);
        if said == turn.end {
            return Err(unseen());
        }
        let ending = text[after_last(text, turn.clone(), is_said)..turn.end].to_owned();

        // Both texts are compared from where the last message before the reply ends.
        let gap = after_last(text, 0..said, is_prompt);
        let start = turn.start.max(gap);
        let prompted = self.format.render(&conversation, asked.len(), true, conversation.budget());
        let prompt = prompted
            .as_ref()
            .map_or("", |prompted| &prompted[after_last(prompted, 0..prompted.len(), is_prompt)..]);
        let lead = &text[start..said];
        let own_prompt = prompt.strip_prefix(&text[gap..start]).unwrap_or_default();
        // Command R+ writes a whole turn of instructions before the header in its prompt.
        let mut starts =
            (0..=lead.len().min(MAX_HEADER_BYTES)).rev().filter_map(|at| lead.get(..at));
        let at_end = starts.find(|start| own_prompt.ends_with(start)).unwrap_or_default();
        let shared = &lead[..shared_start(lead, own_prompt).max(at_end.len())];
        // Without a generation prompt to go by, the header is all that precedes the words.
        let header = if shared.trim().is_empty() { lead.trim_end_matches(' ') } else { shared };
        let header = &header[..header.len().min(reasoning_start(lead))];
        Ok(Sample { header: header.to_owned(), prompt: own_prompt.to_owned(), ending })
    }

    fn conversation(&self, messages: Vec<Data>) -> Result<Conversation> {
        let made_up = |is_needed, json| if is_needed { Data::parse(json) } else { Ok(Data::Null) };
        Conversation::new(
            Conversation::messages(Data::List(messages))?,
            made_up(self.like.has_tools(), TOOLS)?,
            made_up(self.like.has_documents(), DOCUMENTS)?,
            Data::Map(self.like.context.clone()),
            0,
        )
    }
}

fn unseen() -> crate::Error {
    undecidable("it does not write what the assistant says")
}

/// Where `lead` has a tag that it also closes, as in `<think></think>`; or else its end.
fn reasoning_start(lead: &str) -> usize {
    let opening = |(at, _): (usize, &str)| {
        let name = &lead[at + 2..][..lead[at + 2..].find('>')?];
        lead[..at].find(&format!("<{name}>"))
    };
    lead.match_indices("</").take(8).find_map(opening).unwrap_or(lead.len())
}

fn content(text: &str, in_parts: bool) -> Data {
    match in_parts {
        true => Data::List(vec![Data::map([("type", "text".into()), ("text", text.into())])]),
        false => text.into(),
    }
}

fn message(role: &str, text: &str, in_parts: bool) -> Data {
    Data::map([("role", role.into()), ("content", content(text, in_parts))])
}

/// A call, and its result. Mistral's templates insist on an id of nine characters.
fn tool_use(arguments: Data, in_parts: bool) -> [Data; 2] {
    let (id, name) = (Data::from("call00001"), Data::from("add"));
    let function = Data::map([("name", name.clone()), ("arguments", arguments)]);
    let call = Data::map([("id", id.clone()), ("type", "function".into()), ("function", function)]);
    [
        Data::map([
            ("role", "assistant".into()),
            ("content", content("", in_parts)),
            ("tool_calls", Data::List(vec![call])),
        ]),
        Data::map([
            ("role", "tool".into()),
            ("tool_call_id", id),
            ("name", name),
            ("content", content("The sum is two", in_parts)),
        ]),
    ]
}
