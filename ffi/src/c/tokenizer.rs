//! Loading, saving and editing a tokenizer, and its vocabulary.

use std::ffi::c_char;
use std::sync::Arc;

use tokenloom_engine::{self as engine, spec::AddedToken};

use super::arguments::{self, Str, check_flags, object, object_mut, output, slice, text};
use super::buffers::{Ids, TL_NONE, Text, Texts};
use super::guard;
use super::settings::{self, Padding, Truncation};
use crate::{Result, Status, Tokenizer};

/// A control token: decoding may skip it, and encoding may treat it as text.
pub const TL_TOKEN_SPECIAL: u32 = 1;
/// Matches in normalized text, rather than in the input. This is usual for other tokens.
pub const TL_TOKEN_NORMALIZED: u32 = 2;
/// Matches only between characters that are not part of a word.
pub const TL_TOKEN_SINGLE_WORD: u32 = 4;
/// Takes in the white space to its left.
pub const TL_TOKEN_LSTRIP: u32 = 8;
/// Takes in the white space to its right.
pub const TL_TOKEN_RSTRIP: u32 = 16;

/// Stores a new tokenizer in `out`, or null after a failure.
pub(super) unsafe fn give(
    out: *mut *mut Tokenizer,
    make: impl FnOnce() -> Result<Arc<Tokenizer>>,
) -> Status {
    guard(|| {
        // SAFETY: the caller's contract.
        let out = unsafe { output(out, "out") }?.write(std::ptr::null_mut());
        *out = Arc::into_raw(make()?).cast_mut();
        Ok(())
    })
}

/// Loads a `tokenizer.json` or a compiled file. The caller frees `*out`, which is null after a
/// failure. Fails with `TL_STATUS_IO`, `TL_STATUS_FORMAT` or `TL_STATUS_LIMIT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_tokenizer_from_file(
    path: *const c_char,
    out: *mut *mut Tokenizer,
) -> Status {
    // SAFETY: the shared contract.
    unsafe { give(out, || Tokenizer::from_file(arguments::path(path)?)) }
}

/// Loads the contents of a `tokenizer.json`. The caller frees `*out`, which is null after a
/// failure. Fails with `TL_STATUS_FORMAT` or `TL_STATUS_LIMIT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_tokenizer_from_json(
    json: *const c_char,
    len: usize,
    out: *mut *mut Tokenizer,
) -> Status {
    // SAFETY: the shared contract.
    unsafe { give(out, || Tokenizer::from_json(slice(json.cast(), len, "json")?)) }
}

/// Loads a SentencePiece model, whatever its name. It adds no BOS or EOS token.
/// Otherwise as `tl_tokenizer_from_file`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_tokenizer_from_sentencepiece(
    path: *const c_char,
    out: *mut *mut Tokenizer,
) -> Status {
    // SAFETY: the shared contract.
    unsafe { give(out, || Tokenizer::from_sentencepiece(arguments::path(path)?)) }
}

/// What a tiktoken rank file leaves unsaid. Null stands for all zeros.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TiktokenOptions {
    /// `sizeof(tl_tiktoken_options)`.
    size: usize,
    /// The regular expression that splits text, or the name of a known encoding, which brings its
    /// special tokens. If it is empty, the file's contents or name tell the encoding.
    pattern: Str,
    /// If not empty, a JSON object that maps special tokens to their ids.
    special_tokens: Str,
}

/// Loads a tiktoken rank file. Fails with `TL_STATUS_OPTION` if it needs a pattern and has none.
/// Otherwise as `tl_tokenizer_from_file`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_tokenizer_from_tiktoken(
    path: *const c_char,
    options: *const TiktokenOptions,
    out: *mut *mut Tokenizer,
) -> Status {
    // SAFETY: the shared contract.
    unsafe {
        give(out, || {
            let TiktokenOptions { pattern, special_tokens, .. } = arguments::options(options)?;
            let pattern = pattern.optional("pattern")?.map(str::to_owned);
            let special_tokens = special_tokens.optional("special_tokens")?.unwrap_or("{}");
            Tokenizer::from_tiktoken(arguments::path(path)?, pattern, special_tokens)
        })
    }
}

/// Makes a cheap copy, which is edited on its own. The caller frees `*out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_tokenizer_clone(
    tokenizer: *const Tokenizer,
    out: *mut *mut Tokenizer,
) -> Status {
    // SAFETY: the shared contract.
    unsafe { give(out, || Ok(object(tokenizer, "tokenizer")?.duplicate())) }
}

/// Releases a tokenizer, once no other thread uses this pointer. What it made stays valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_tokenizer_free(tokenizer: *mut Tokenizer) {
    if !tokenizer.is_null() {
        // SAFETY: every pointer that C holds came from `Arc::into_raw`.
        drop(unsafe { Arc::from_raw(tokenizer) });
    }
}

/// Writes a `tokenizer.json`. Fails with `TL_STATUS_IO`, and then leaves an old file as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_tokenizer_save(
    tokenizer: *const Tokenizer,
    path: *const c_char,
    pretty: bool,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe { object(tokenizer, "tokenizer")?.save(arguments::path(path)?, pretty) })
}

/// Writes the compiled form, which loads in a few milliseconds. Fails as `tl_tokenizer_save` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_tokenizer_save_compiled(
    tokenizer: *const Tokenizer,
    path: *const c_char,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe { object(tokenizer, "tokenizer")?.save_compiled(arguments::path(path)?, None) })
}

/// Puts the contents of a `tokenizer.json` in the caller's buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_tokenizer_to_json(
    tokenizer: *const Tokenizer,
    pretty: bool,
    out: *mut Text,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        object_mut(out, "out")?.set(object(tokenizer, "tokenizer")?.to_json(pretty))
    })
}

/// Puts in the caller's buffer the warnings that loading and editing gave since the last call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_tokenizer_take_warnings(
    tokenizer: *mut Tokenizer,
    out: *mut Texts,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        object_mut(out, "out")?.set(object(tokenizer, "tokenizer")?.take_warnings()?)
    })
}

/// Stores the truncation for later calls on every thread, or removes it if null.
/// Fails with `TL_STATUS_OPTION` if it leaves no room for text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_tokenizer_set_truncation(
    tokenizer: *mut Tokenizer,
    truncation: *const Truncation,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let truncation = settings::truncation(truncation)?;
        object(tokenizer, "tokenizer")?.edit(|editable| editable.set_truncation(truncation))
    })
}

/// Stores the padding for later calls on every thread, or removes it if null.
/// Fails with `TL_STATUS_LIMIT` if it is too long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_tokenizer_set_padding(
    tokenizer: *mut Tokenizer,
    padding: *const Padding,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let padding = settings::padding(padding)?;
        object(tokenizer, "tokenizer")?.edit(|editable| editable.set_padding(padding))
    })
}

/// Adds `count` tokens that are matched in the text itself. `flags` is `TL_TOKEN_` constants joined
/// with `|`. Fails with `TL_STATUS_TEXT` or `TL_STATUS_LIMIT`, and then adds none of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_tokenizer_add_tokens(
    tokenizer: *mut Tokenizer,
    tokens: *const Str,
    count: usize,
    flags: u32,
) -> Status {
    let has = |flag| flags & flag != 0;
    let token = |content: &str| AddedToken {
        content: content.to_owned(),
        single_word: has(TL_TOKEN_SINGLE_WORD),
        lstrip: has(TL_TOKEN_LSTRIP),
        rstrip: has(TL_TOKEN_RSTRIP),
        normalized: has(TL_TOKEN_NORMALIZED),
        special: has(TL_TOKEN_SPECIAL),
    };
    // SAFETY: the shared contract.
    guard(|| unsafe {
        check_flags(flags, TL_TOKEN_RSTRIP)?;
        let given = slice(tokens, count, "tokens")?.iter().enumerate();
        let texts = given.map(|(index, it)| text(it.data, it.len, format_args!("token {index}")));
        let tokens: Vec<_> = texts.map(|text| text.map(token)).collect::<Result<_>>()?;
        object(tokenizer, "tokenizer")?.edit(|editable| editable.add_tokens(tokens)).map(drop)
    })
}

/// Stores the number of tokens in `*out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_vocab_size(
    tokenizer: *const Tokenizer,
    with_added_tokens: bool,
    out: *mut usize,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let size = object(tokenizer, "tokenizer")?.read(|t| t.vocab_size(with_added_tokens));
        output(out, "out")?.write(size);
        Ok(())
    })
}

/// Puts every token, and the id of each, in the caller's two buffers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_vocab(
    tokenizer: *const Tokenizer,
    with_added_tokens: bool,
    tokens: *mut Texts,
    ids: *mut Ids,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let (tokens, ids) = (object_mut(tokens, "tokens")?, object_mut(ids, "ids")?);
        object(tokenizer, "tokenizer")?.read(|editable| {
            let entries: (Vec<&str>, Vec<u32>) = editable.vocab(with_added_tokens).unzip();
            tokens.set(entries.0).and(ids.set(entries.1))
        })
    })
}

/// Stores a token's id in `*out`, or `TL_NONE` if it is not in the vocabulary.
/// Fails with `TL_STATUS_TEXT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_token_to_id(
    tokenizer: *const Tokenizer,
    token: *const c_char,
    len: usize,
    out: *mut u32,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let token = text(token, len, "the token")?;
        let id = object(tokenizer, "tokenizer")?.read(|editable| editable.token_to_id(token));
        output(out, "out")?.write(id.unwrap_or(TL_NONE));
        Ok(())
    })
}

/// Puts a token, as the vocabulary spells it, in the caller's buffer.
/// Fails with `TL_STATUS_UNKNOWN_ID`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_id_to_token(
    tokenizer: *const Tokenizer,
    id: u32,
    out: *mut Text,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let out = object_mut(out, "out")?;
        object(tokenizer, "tokenizer")?.read(|editable| {
            out.set(&*editable.id_to_token(id).ok_or(engine::Error::UnknownId(id.into()))?)
        })
    })
}

/// Puts the bytes that a token stands for in the caller's buffer. They may be part of a
/// character, and so not UTF-8. Fails with `TL_STATUS_UNKNOWN_ID`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_token_bytes(
    tokenizer: *const Tokenizer,
    id: i64,
    out: *mut Text,
) -> Status {
    // SAFETY: the shared contract.
    guard(|| unsafe {
        let bytes = object(tokenizer, "tokenizer")?.with_pipeline(|p| Ok(p.token_bytes(id)?))?;
        object_mut(out, "out")?.set(bytes)
    })
}
