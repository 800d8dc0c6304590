//! A model's tokenizer with its config: loading it, and reading its special tokens and limits.

use std::ffi::c_char;
use std::path::PathBuf;
use std::sync::Arc;

use super::arguments::{
    self, Str, check_flags, create, destroy, misuse, object, object_mut, output, slice,
};
use super::buffers::{Ids, TL_NONE, Text, Texts};
use super::decode::{self, decode_into};
use super::guard;
use super::settings::{TL_LEFT, TL_RIGHT};
use super::tokenizer::give;
use crate::objects::formats::load_file;
use crate::objects::pretrained::{
    Config, ConfigFields, PackedIds, clean_up_spaces, load_pretrained,
};
use crate::{Result, Status, Tokenizer};

/// Loads a tokenizer whose class is not known from its files alone, with a warning. Whatever that
/// class does in code is left out.
pub const TL_LOAD_ANY_CLASS: u32 = 1;

/// The most tokens that the model takes, or `TL_NONE` if it states no limit.
pub const TL_SETTING_MAX_LENGTH: u32 = 0;
/// Where padding goes: `TL_RIGHT` or `TL_LEFT`.
pub const TL_SETTING_PADDING_SIDE: u32 = 1;
/// Where truncation cuts: `TL_RIGHT` or `TL_LEFT`.
pub const TL_SETTING_TRUNCATION_SIDE: u32 = 2;
/// One if encoding puts the BOS token before a text, or else zero.
pub const TL_SETTING_ADDS_BOS: u32 = 3;
/// One if encoding puts the EOS token after a text, or else zero.
pub const TL_SETTING_ADDS_EOS: u32 = 4;
/// One if the model has a chat template, or else zero.
pub const TL_SETTING_HAS_CHAT_TEMPLATE: u32 = 5;

/// How a model's tokenizer is loaded. Null stands for all zeros.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct LoadOptions {
    /// `sizeof(tl_load_options)`.
    size: usize,
    /// `TL_LOAD_` constants, joined with `|`.
    flags: u32,
    /// If not empty, a JSON object whose keys override those of `tokenizer_config.json`.
    settings: Str,
}

/// A model's tokenizer, with its special tokens, limits and chat templates.
pub struct Pretrained {
    pub(super) tokenizer: Arc<Tokenizer>,
    pub(super) config: Arc<Config>,
    fields: ConfigFields,
    warnings: Vec<String>,
}

impl Pretrained {
    fn load(path: PathBuf, strict: bool, settings: &str) -> Result<Self> {
        let mut loaded = if path.is_dir() {
            load_pretrained(path, strict, settings)?
        } else {
            let mut loaded = load_file(path)?;
            loaded.config = loaded.config.edit(&loaded.tokenizer, settings)?.into();
            loaded
        };
        loaded.warnings.extend(loaded.tokenizer.take_warnings()?);
        let (tokenizer, config, warnings) = (loaded.tokenizer, loaded.config, loaded.warnings);
        Ok(Self { tokenizer, fields: config.fields(), config, warnings })
    }

    fn id(&self, token: &str) -> u32 {
        self.tokenizer.read(|tokenizer| tokenizer.token_to_id(token)).unwrap_or(TL_NONE)
    }

    fn setting(&self, setting: u32) -> Result<u32> {
        let side = |is_left| if is_left { TL_LEFT } else { TL_RIGHT };
        Ok(match setting {
            TL_SETTING_MAX_LENGTH => self.fields.model_max_length.unwrap_or(TL_NONE),
            TL_SETTING_PADDING_SIDE => side(self.fields.pads_left),
            TL_SETTING_TRUNCATION_SIDE => side(self.fields.truncates_left),
            TL_SETTING_ADDS_BOS => self.config.adds_ends(&self.tokenizer)[0].into(),
            TL_SETTING_ADDS_EOS => self.config.adds_ends(&self.tokenizer)[1].into(),
            TL_SETTING_HAS_CHAT_TEMPLATE => (!self.fields.chat_templates.is_empty()).into(),
            _ => return Err(misuse("setting", "must be a TL_SETTING_ constant")),
        })
    }
}

/// Loads a model's folder, or one file of any format: GGUF, `tekken.json`, SentencePiece, tiktoken,
/// `tokenizer.json` or the compiled form. Of these, GGUF, Tekken and compiled files have a config.
///
/// The caller frees `*out`, which is null after a failure. Fails with `TL_STATUS_IO`,
/// `TL_STATUS_FORMAT`, `TL_STATUS_LIMIT`, `TL_STATUS_OPTION` or `TL_STATUS_UNSUPPORTED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_pretrained_load(
    path: *const c_char,
    options: *const LoadOptions,
    out: *mut *mut Pretrained,
) -> Status {
    // SAFETY: the shared contract.
    unsafe {
        create(out, || {
            let LoadOptions { flags, settings, .. } = arguments::options(options)?;
            let strict = check_flags(flags, TL_LOAD_ANY_CLASS)? & TL_LOAD_ANY_CLASS == 0;
            let settings = settings.optional("settings")?.unwrap_or("{}");
            Pretrained::load(arguments::path(path)?, strict, settings)
        })
    }
}

/// Puts in the caller's buffer the warnings that loading gave.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_pretrained_warnings(
    pretrained: *const Pretrained,
    out: *mut Texts,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe { object_mut(out, "out")?.set(&object(pretrained, "pretrained")?.warnings) })
}

/// Gives the model's tokenizer, for every call that takes one. It is not a copy, so an edit also
/// applies to the model's chats. The caller frees `*out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_pretrained_tokenizer(
    pretrained: *const Pretrained,
    out: *mut *mut Tokenizer,
) -> Status {
    // SAFETY: the shared contract.
    unsafe { give(out, || Ok(Arc::clone(&object(pretrained, "pretrained")?.tokenizer))) }
}

/// Stores in `*out` the id of a special token, or `TL_NONE` if the model has none by that `name`.
/// A name ends with NUL, and is spelled as in a config: "eos_token", "pad_token", "image_token".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_pretrained_special_id(
    pretrained: *const Pretrained,
    name: *const c_char,
    out: *mut u32,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let (pretrained, name) = (object(pretrained, "pretrained")?, arguments::name(name)?);
        let id = match pretrained.fields.named_tokens.iter().find(|named| named.name == name) {
            Some(named) => pretrained.id(&named.token),
            None if name.ends_with("_token") => TL_NONE,
            None => return Err(misuse("name", "must end in _token, as \"eos_token\" does")),
        };
        output(out, "out")?.write(id);
        Ok(())
    })
}

/// Puts the name and the id of each of the config's special tokens in the caller's two buffers.
/// Those with no name come last, and get an empty one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_pretrained_special_tokens(
    pretrained: *const Pretrained,
    names: *mut Texts,
    ids: *mut Ids,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let (names, ids) = (object_mut(names, "names")?, object_mut(ids, "ids")?);
        let pretrained = object(pretrained, "pretrained")?;
        let named = pretrained.fields.named_tokens.iter().map(|it| (it.name.as_str(), &it.token));
        let all = named.chain(pretrained.fields.extra_tokens.iter().map(|token| ("", token)));
        names.set(all.clone().map(|(name, _)| name))?;
        ids.set(all.map(|(_, token)| pretrained.id(token)))
    })
}

/// Stores in `*out` the value of a `TL_SETTING_` constant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_pretrained_setting(
    pretrained: *const Pretrained,
    setting: u32,
    out: *mut u32,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        output(out, "out")?.write(object(pretrained, "pretrained")?.setting(setting)?);
        Ok(())
    })
}

/// Puts the whole config in the caller's buffer, as JSON with the keys of `tokenizer_config.json`.
/// Its `chat_template` is an object that maps names to templates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_pretrained_config(
    pretrained: *const Pretrained,
    out: *mut Text,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        object_mut(out, "out")?.set(object(pretrained, "pretrained")?.config.to_json())
    })
}

/// As `tl_decode`, and then closes the gaps before punctuation if the config asks for that. Of a
/// speech model's ids, it drops repeated frames and padding, or Whisper's timestamps. Whisper's
/// prompt goes where special tokens do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_pretrained_decode(
    pretrained: *const Pretrained,
    ids: *const u32,
    len: usize,
    flags: u32,
    out: *mut Text,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let (pretrained, out) = (object(pretrained, "pretrained")?, object_mut(out, "out")?);
        let mut ids = Vec::from_iter(slice(ids, len, "ids")?.iter().map(|&id| i64::from(id)));
        if pretrained.fields.is_speech {
            let skip_special = decode::options(flags)?.skip_special_tokens;
            ids = pretrained.config.spoken(&pretrained.tokenizer, PackedIds(ids), skip_special).0;
        }
        decode_into(&pretrained.tokenizer, &ids, flags, |text| {
            out.set(if pretrained.fields.clean_up_spaces { clean_up_spaces(&text) } else { text })
        })
    })
}

/// Writes a folder that transformers also loads. Fails with `TL_STATUS_IO`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_pretrained_save(
    pretrained: *const Pretrained,
    path: *const c_char,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let Pretrained { tokenizer, config, .. } = object(pretrained, "pretrained")?;
        config.save(tokenizer, arguments::path(path)?).map(drop)
    })
}

/// Writes the compiled form, with the config and chat templates. Fails as `tl_tokenizer_save` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_pretrained_save_compiled(
    pretrained: *const Pretrained,
    path: *const c_char,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let Pretrained { tokenizer, config, .. } = object(pretrained, "pretrained")?;
        tokenizer.save_compiled(arguments::path(path)?, Some(Arc::clone(config)))
    })
}

/// Releases a model, once no other thread uses it. A tokenizer that it gave stays valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_pretrained_free(pretrained: *mut Pretrained) {
    // SAFETY: the shared contract.
    unsafe { destroy(pretrained) }
}
