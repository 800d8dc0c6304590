//! Single normalizers, pre-tokenizers, post-processors and decoders, for use outside a tokenizer.
//!
//! Each object is immutable, and is made from its JSON in `tokenizer.json`'s schema. Lists cross as
//! JSON too, which is far quicker than uniffi's element by element.

use std::sync::OnceLock;

use serde::Serialize;
use tokenloom_engine::encode::OffsetUnit;
use tokenloom_engine::files::{self, Checked, Component};
use tokenloom_engine::stages::compat;
use tokenloom_engine::text::byte_alphabet;
use tokenloom_engine::{Encoding, decode_tokens, post_process, spec};

use crate::{Error, Result, Status};

pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::new(Status::Internal, error.to_string()))
}

/// The value in `cell`, made on first use.
pub(crate) fn compiled<T>(
    cell: &OnceLock<T>,
    compile: impl FnOnce() -> tokenloom_engine::Result<T>,
) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = compile()?;
    Ok(cell.get_or_init(|| value))
}

macro_rules! component {
    ($(#[$doc:meta])* $name:ident $(, $compiled:ty)?) => {
        $(#[$doc])*
        #[derive(uniffi::Object)]
        pub struct $name {
            pub(crate) spec: Checked<spec::$name>,
            $(compiled: OnceLock<$compiled>,)?
        }

        #[uniffi::export]
        impl $name {
            /// Reads and checks a component.
            #[uniffi::constructor]
            pub fn new(json: &str) -> Result<Self> {
                let spec = Checked::from_json(json)?;
                Ok(Self { spec, $(compiled: OnceLock::<$compiled>::new(),)? })
            }

            /// The component as a file holds it.
            pub fn json(&self) -> String {
                self.spec.to_json()
            }

            /// Where the object is, for Python's built-in functions. It holds no reference.
            pub fn address(&self) -> u64 {
                std::ptr::from_ref(self).expose_provenance() as u64
            }

            /// Its `type` in a file.
            pub fn name(&self) -> String {
                let fields = serde_json::to_value(&*self.spec).unwrap_or_default();
                fields["type"].as_str().unwrap_or_default().to_owned()
            }
        }
    };
}

component!(
    /// Rewrites text before it is split.
    Normalizer,
    compat::Normalizer
);
component!(
    /// Splits text into words.
    PreTokenizer,
    compat::PreTokenizer
);
component!(
    /// Adds special tokens.
    PostProcessor
);
component!(
    /// Turns tokens into text.
    Decoder
);

#[uniffi::export]
impl Normalizer {
    /// The normalized text.
    pub fn normalize(&self, text: &str) -> Result<String> {
        Ok(compiled(&self.compiled, || compat::Normalizer::new(&self.spec))?.normalize(text)?)
    }
}

#[uniffi::export]
impl PreTokenizer {
    /// A JSON list of `[word, [start, end]]`, in characters.
    pub fn split(&self, text: &str) -> Result<String> {
        to_json(&self.words(text)?)
    }
}

impl PreTokenizer {
    pub(crate) fn words(&self, text: &str) -> Result<Vec<(String, [u32; 2])>> {
        let splitter = compiled(&self.compiled, || compat::PreTokenizer::new(&self.spec))?;
        Ok(splitter.split(text, OffsetUnit::Chars)?)
    }
}

#[uniffi::export]
impl PostProcessor {
    /// How many tokens it adds to one text, or to a pair.
    pub fn num_special_tokens(&self, is_pair: bool) -> u64 {
        self.spec.num_special_tokens(is_pair) as u64
    }

    /// Joins encodings and adds the special tokens. Encodings cross as their JSON.
    pub fn process(&self, first: &str, second: Option<String>, specials: bool) -> Result<String> {
        let second = second.as_deref().map(Encoding::from_json).transpose()?;
        Ok(post_process(&self.spec, Encoding::from_json(first)?, second, specials)?.to_json()?)
    }
}

#[uniffi::export]
impl Decoder {
    /// The text for a JSON list of tokens.
    pub fn decode(&self, tokens: &str) -> Result<String> {
        Ok(decode_tokens(&self.spec, &files::parse_json::<Vec<String>>(tokens)?)?)
    }
}

/// Fails unless `pattern` is a valid regular expression.
#[uniffi::export]
pub fn check_regex(pattern: String) -> Result<()> {
    compat::Regex::new(&spec::Pattern::Regex(pattern))?;
    Ok(())
}

/// The 256 characters of the byte-level spelling, in the order of their bytes.
#[uniffi::export]
pub fn byte_alphabet() -> String {
    (0..=u8::MAX).map(byte_alphabet::char_of).collect()
}
