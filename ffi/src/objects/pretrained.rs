//! Published tokenizers: loading a model's folder, its config, and its chats.
//!
//! Settings cross as the JSON that `tokenizer_config.json` has for them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use tokenloom_engine::files;
use tokenloom_engine::spec::{Direction, Padding, PaddingStrategy};
use tokenloom_pretrained::{
    self as pretrained, Chat, Conversation, SettingKind, Settings, folder, formats,
};

use crate::{Result, Tokenizer};

/// A tokenizer, and what its publisher says about using it.
#[derive(uniffi::Record)]
pub struct Pretrained {
    /// The pipeline.
    pub tokenizer: Arc<Tokenizer>,
    /// Its special tokens, chat templates and preferences.
    pub config: Arc<Config>,
    /// What the user should be told about the loading.
    pub warnings: Vec<String>,
}

impl From<pretrained::Pretrained> for Pretrained {
    fn from(
        pretrained::Pretrained { tokenizer, config, warnings }: pretrained::Pretrained,
    ) -> Self {
        Self { tokenizer: Tokenizer::wrap(tokenizer), config: Arc::new(Config(config)), warnings }
    }
}

/// The files of a repository to download next, given those that were `tried` and those that were
/// `found`. When there are none, the folder is ready. A name that ends in `/` is a folder of
/// `.jinja` files.
#[uniffi::export]
pub fn files_to_download(tried: Vec<String>, found: Vec<String>) -> Vec<String> {
    folder::files_to_download(&tried, &found)
}

/// The files that a folder cannot be trusted without, unless it is known that the model has none.
#[uniffi::export]
pub fn essential_files() -> Vec<String> {
    folder::ESSENTIAL_FILES.map(str::to_owned).to_vec()
}

/// Loads a model's folder or a GGUF file. `arguments` are settings that override the folder's.
#[uniffi::export]
pub fn load_pretrained(path: PathBuf, strict: bool, arguments: &str) -> Result<Pretrained> {
    let options = folder::LoadOptions { strict, arguments: Settings::from_json(arguments)? };
    Ok(folder::load(&path, &options)?.into())
}

/// Loads the tokenizer in a GGUF file, without reading its weights.
#[uniffi::export]
pub fn load_gguf(path: PathBuf) -> Result<Pretrained> {
    Ok(formats::read_gguf(&path)?.into())
}

/// Makes a class known to strict mode. It starts from the class that it is `like`, and `defaults`
/// are settings for the repositories that omit them.
#[uniffi::export]
pub fn register_class(name: &str, like: Option<String>, defaults: &str) -> Result<()> {
    Ok(pretrained::register(name, like.as_deref(), Settings::from_json(defaults)?)?)
}

/// Fails if a key of `settings` is not the name of a setting. Their values are not checked.
#[uniffi::export]
pub fn check_setting_names(settings: &str) -> Result<()> {
    Ok(Settings::from_json(settings)?.check_names()?)
}

/// What a setting is for.
#[uniffi::remote(Enum)]
pub enum SettingKind {
    /// Any config can hold it.
    Held,
    /// It edits the pipeline.
    Pipeline,
    /// It may name a token of a model's own.
    OwnToken,
}

/// Closes the gaps before punctuation and in contractions, for a config that asks for it.
#[uniffi::export]
pub fn clean_up_spaces(text: &str) -> String {
    pretrained::clean_up_spaces(text)
}

/// Fails unless there is memory for a conversation with so many bytes of JSON. Passing a string
/// that finds none would end the process.
#[uniffi::export]
pub fn check_chat_memory(size: u64) -> Result<()> {
    Ok(Conversation::check_memory(size as usize)?)
}

/// The length that `rows` rows are padded to: `length` or else the `longest` of them, rounded up.
#[uniffi::export]
pub fn padded_length(
    rows: u64,
    longest: u64,
    length: Option<u64>,
    multiple: Option<u32>,
) -> Result<u64> {
    let padding = Padding {
        strategy: length.map(|length| PaddingStrategy::Fixed(length as usize)).unwrap_or_default(),
        pad_to_multiple_of: multiple.map(|multiple| multiple as usize),
        ..Padding::default()
    };
    Ok(padding.length(rows as usize, longest as usize)? as u64)
}

#[uniffi::export]
impl Tokenizer {
    /// What `name` is to this tokenizer, if it is a setting.
    pub fn setting_kind(&self, name: &str) -> Option<SettingKind> {
        self.read(|tokenizer| SettingKind::of(name, tokenizer))
    }

    /// Loads a SentencePiece `.model` file.
    #[uniffi::constructor]
    pub fn from_sentencepiece(path: PathBuf) -> Result<Arc<Self>> {
        Ok(Self::wrap(formats::read_sentencepiece(&path)?))
    }

    /// Loads a tiktoken rank file. `special_tokens` is a JSON object that maps tokens to ids.
    #[uniffi::constructor]
    pub fn from_tiktoken(
        path: PathBuf,
        pattern: Option<String>,
        special_tokens: &str,
    ) -> Result<Arc<Self>> {
        let special_tokens: BTreeMap<String, u32> = files::parse_json(special_tokens)?;
        Ok(Self::wrap(formats::read_tiktoken(&path, pattern.as_deref(), &special_tokens)?))
    }
}

/// What a publisher says about using a tokenizer. It never changes; an edit gives a new one.
#[derive(uniffi::Object)]
pub struct Config(pretrained::Config);

/// The contents of a [`Config`].
#[derive(uniffi::Record)]
pub struct ConfigFields {
    /// The tokenizer's class in transformers.
    pub class_name: Option<String>,
    /// The special tokens that have a name.
    pub named_tokens: Vec<NamedToken>,
    /// The other special tokens.
    pub extra_tokens: Vec<String>,
    /// The most tokens that the model takes, if it has a limit.
    pub model_max_length: Option<u32>,
    /// Whether padding goes before the tokens.
    pub pads_left: bool,
    /// Whether truncation drops the first tokens.
    pub truncates_left: bool,
    /// Whether decoded text is to go through `clean_up_spaces`.
    pub clean_up_spaces: bool,
    /// Whether ids are to go through `spoken` before they are decoded.
    pub is_speech: bool,
    /// The chat templates. The usual one is named `default`.
    pub chat_templates: Vec<ChatTemplate>,
}

/// Some of a transcript, and the timestamp after it.
#[derive(uniffi::Record)]
pub struct Segment {
    /// The ids of its text.
    pub ids: PackedIds,
    /// Empty for the last segment.
    pub timestamp: String,
}

/// Ids that cross as the bytes of their `i64`s. Python takes microseconds for each item of a list.
pub struct PackedIds(pub Vec<i64>);

uniffi::custom_type!(PackedIds, Vec<u8>, {
    lower: |ids| ids.0.into_iter().flat_map(i64::to_ne_bytes).collect(),
    try_lift: |bytes| Ok(PackedIds(bytes.as_chunks().0.iter().map(|&id| i64::from_ne_bytes(id)).collect())),
});

/// A special token, and what it is for.
#[derive(uniffi::Record)]
pub struct NamedToken {
    /// Such as `eos_token`.
    pub name: String,
    /// Such as `</s>`.
    pub token: String,
}

/// One of a model's chat templates.
#[derive(uniffi::Record)]
pub struct ChatTemplate {
    /// Such as `tool_use`.
    pub name: String,
    /// Its Jinja.
    pub source: String,
}

/// How a conversation is rendered.
#[derive(uniffi::Record)]
pub struct ChatOptions {
    /// The name of one of the model's templates, or the source of another.
    pub template: Option<String>,
    /// Ends with what opens the assistant's turn.
    pub add_generation_prompt: bool,
    /// Ends right after this field of the last message, usually `content`.
    pub continue_field: Option<String>,
}

impl From<ChatOptions> for pretrained::ChatOptions {
    fn from(ChatOptions { template, add_generation_prompt, continue_field }: ChatOptions) -> Self {
        Self { template, add_generation_prompt, continue_field }
    }
}

/// How a rendered conversation is encoded.
#[derive(uniffi::Record)]
pub struct ChatEncodeOptions {
    /// Encodes a control token in a message as text.
    #[uniffi(default = true)]
    pub sanitize_control_tokens: bool,
    /// Keeps at most this many tokens, dropping from the config's truncation side.
    #[uniffi(default = None)]
    pub max_length: Option<u32>,
    /// Finds the tokens that the assistant generated.
    #[uniffi(default = false)]
    pub assistant_mask: bool,
}

impl From<ChatEncodeOptions> for pretrained::ChatEncodeOptions {
    fn from(options: ChatEncodeOptions) -> Self {
        Self {
            sanitize_control_tokens: options.sanitize_control_tokens,
            max_length: options.max_length.map(|length| length as usize),
            assistant_mask: options.assistant_mask,
        }
    }
}

/// An encoded conversation.
#[derive(uniffi::Record)]
pub struct EncodedChat {
    /// Each id as four bytes in the machine's order, since uniffi lifts a list item by item.
    pub ids: Vec<u8>,
    /// If it was asked for, a byte for each id: one where the assistant generated it.
    pub assistant_mask: Vec<u8>,
    /// What the user should be told.
    pub warnings: Vec<String>,
}

impl From<pretrained::EncodedChat> for EncodedChat {
    fn from(chat: pretrained::EncodedChat) -> Self {
        Self {
            ids: chat.ids.into_iter().flat_map(u32::to_ne_bytes).collect(),
            assistant_mask: chat.assistant_mask.into_iter().map(u8::from).collect(),
            warnings: chat.warnings,
        }
    }
}

#[uniffi::export]
impl Config {
    /// Reads the contents of a `tokenizer_config.json`, or what `to_json` gave.
    #[uniffi::constructor]
    pub fn from_json(json: &str) -> Result<Self> {
        Ok(Self(pretrained::Config::new(&Settings::from_json(json)?)?))
    }

    /// The config as the contents of a `tokenizer_config.json`.
    pub fn to_json(&self) -> String {
        self.0.to_json()
    }

    /// Its contents.
    pub fn fields(&self) -> ConfigFields {
        let config = self.0.clone();
        let (tokens, templates) = (config.named_tokens.into_iter(), config.chat_templates);
        let template = |(name, source)| ChatTemplate { name, source };
        ConfigFields {
            class_name: config.class,
            named_tokens: tokens.map(|(name, token)| NamedToken { name, token }).collect(),
            extra_tokens: config.extra_tokens,
            model_max_length: config.model_max_length,
            pads_left: config.padding_side == Direction::Left,
            truncates_left: config.truncation_side == Direction::Left,
            clean_up_spaces: config.clean_up_spaces,
            is_speech: self.0.is_speech(),
            chat_templates: templates.into_iter().map(template).collect(),
        }
    }

    /// The config with some settings changed. A special token that `tokenizer` lacks is added to it.
    pub fn edit(&self, tokenizer: &Tokenizer, changes: &str) -> Result<Self> {
        let changes = Settings::from_json(changes)?;
        Ok(Self(tokenizer.edit(|tokenizer| Ok(self.0.edited(tokenizer, &changes)))??))
    }

    /// The same for settings that a program assigns, which leave an ordinary token ordinary.
    pub fn assign(&self, tokenizer: &Tokenizer, changes: &str) -> Result<Self> {
        let changes = Settings::from_json(changes)?;
        Ok(Self(tokenizer.edit(|tokenizer| Ok(self.0.assigned(tokenizer, &changes)))??))
    }

    /// The config for a tokenizer after `rename_tokens` with the same `names`.
    pub fn renamed(&self, names: &str) -> Result<Self> {
        Ok(Self(self.0.renamed(&files::parse_json(names)?)))
    }

    /// Fails if a chat template cannot run. Returns warnings of what does not suit `tokenizer`.
    pub fn check_chat_templates(&self, tokenizer: &Tokenizer) -> Result<Vec<String>> {
        Ok(self.0.check_chat_templates(&tokenizer.read(|it| it.spec().clone()))?)
    }

    /// Whether `tokenizer` puts the BOS token before a sequence, and then whether it puts the EOS
    /// token after it.
    pub fn adds_ends(&self, tokenizer: &Tokenizer) -> Vec<bool> {
        tokenizer.read(|tokenizer| self.0.adds_ends(tokenizer)).into()
    }

    /// Has `tokenizer` put around a sequence what goes around a text that the model is to write.
    pub fn frame_targets(&self, tokenizer: &Tokenizer) -> Result<()> {
        Ok(tokenizer.edit(|tokenizer| Ok(self.0.frame_targets(tokenizer)))??)
    }

    /// Whether a wish for `clean_up_spaces` counts for `tokenizer`.
    pub fn may_clean_up(&self, tokenizer: &Tokenizer) -> bool {
        tokenizer.read(|tokenizer| self.0.may_clean_up(tokenizer))
    }

    /// Those of a speech model's ids that spell its text.
    pub fn spoken(&self, tokenizer: &Tokenizer, ids: PackedIds, skip_special: bool) -> PackedIds {
        PackedIds(tokenizer.read(|tokenizer| self.0.spoken(tokenizer, ids.0, skip_special)))
    }

    /// The same, divided at the timestamps.
    pub fn segments(
        &self,
        tokenizer: &Tokenizer,
        ids: PackedIds,
        skip_special: bool,
    ) -> Vec<Segment> {
        let all = tokenizer.read(|tokenizer| self.0.segments(tokenizer, ids.0, skip_special));
        all.into_iter()
            .map(|it| Segment { ids: PackedIds(it.ids), timestamp: it.timestamp })
            .collect()
    }

    /// Writes a folder that transformers also loads, and returns the paths of its files.
    pub fn save(&self, tokenizer: &Tokenizer, folder: PathBuf) -> Result<Vec<PathBuf>> {
        Ok(folder::save(&tokenizer.read(Clone::clone), &self.0, &folder)?)
    }

    /// The text of a conversation, which is a JSON object with `messages`, and any of `tools`,
    /// `documents` and `context` (an object of further variables).
    pub fn render_chat(&self, conversation: &str, options: ChatOptions) -> Result<String> {
        let (conversation, options) = (Conversation::from_json(conversation)?, options.into());
        Ok(Chat::render(&self.0, conversation, &options)?.into_text())
    }

    /// The ids of a conversation.
    pub fn encode_chat(
        &self,
        tokenizer: &Tokenizer,
        conversation: &str,
        options: ChatOptions,
        encoding: ChatEncodeOptions,
    ) -> Result<EncodedChat> {
        let (conversation, options) = (Conversation::from_json(conversation)?, options.into());
        let chat = Chat::render(&self.0, conversation, &options)?;
        tokenizer.with_pipeline(|pipeline| Ok(chat.encode(pipeline, encoding.into())?.into()))
    }
}
