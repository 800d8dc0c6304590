//! Reads the tokenizer's keys from the head of a GGUF file, and stops before its tensors.
//!
//! Nothing is allocated on the word of a length in the file: memory grows only as bytes are read.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use tokenloom_engine::limits::MAX_FILE_BYTES;
use tokenloom_engine::{Error as EngineError, files};

use crate::{Error, Result};

pub const MAGIC: &[u8] = b"GGUF";
const PREFIX: &str = "tokenizer.";
/// The other keys that bear on tokenizing.
const MODEL_KEYS: [&[u8]; 2] = [b"general.name", b"general.architecture"];
/// The format's number for the type of a string.
const TEXT: u64 = 8;
/// Real files do not nest arrays at all.
const MAX_ARRAY_DEPTH: usize = 8;
/// Three times Gemma 3's tokens, scores, types and merges together.
const MAX_ITEMS: u64 = 1 << 22;

/// A value of any of the format's types.
#[derive(Clone, Debug)]
pub enum Value {
    /// An integer of any width, or a boolean.
    Integer(i64),
    Float(f32),
    /// Usually UTF-8.
    Text(Vec<u8>),
    /// An array of strings, of which a file has up to a million.
    Texts(Box<Texts>),
    Array(Vec<Value>),
}

/// Strings laid end to end.
#[derive(Clone, Debug, Default)]
pub struct Texts {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl Texts {
    /// The strings, if each is UTF-8.
    fn all(&self) -> Option<Vec<&str>> {
        let (text, mut start) = (simdutf8::basic::from_utf8(&self.bytes).ok()?, 0);
        let mut all = Vec::with_capacity(self.ends.len());
        for &end in &self.ends {
            all.push(text.get(std::mem::replace(&mut start, end as usize)..end as usize)?);
        }
        Some(all)
    }
}

impl Value {
    pub fn integer(&self) -> Option<i64> {
        if let Self::Integer(integer) = self { Some(*integer) } else { None }
    }

    pub fn float(&self) -> Option<f32> {
        if let Self::Float(float) = self { Some(*float) } else { self.integer().map(|n| n as f32) }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(bytes) = self { str::from_utf8(bytes).ok() } else { None }
    }
}

/// The keys that start with `tokenizer.`, without that prefix, and those that name the model.
pub struct Metadata(BTreeMap<String, Value>);

impl Metadata {
    pub fn read(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(EngineError::io(path))?;
        let input = BufReader::with_capacity(1 << 16, file).take(MAX_FILE_BYTES as u64);
        let mut reader = Reader { input, big_endian: false, items_left: MAX_ITEMS };
        reader.metadata().map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                Error::format("this GGUF file is cut short or damaged; download it again")
            }
            io::ErrorKind::InvalidData => Error::format(error.to_string()),
            _ => EngineError::io(path)(error).into(),
        })
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The value of `key`, which `as_type` must accept.
    pub fn get<'a, T>(
        &'a self,
        key: &str,
        as_type: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let prefix = if MODEL_KEYS.contains(&key.as_bytes()) { "" } else { PREFIX };
        let wrong = || Error::format(format!("{prefix}{key} has the wrong type, or is not UTF-8"));
        self.0.get(key).map(|value| as_type(value).ok_or_else(wrong)).transpose()
    }

    /// The items of `key`, each of which `as_type` must accept.
    pub fn list<'a, T>(
        &'a self,
        key: &str,
        as_type: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<Option<Vec<T>>> {
        self.get(key, |value| match value {
            Value::Array(items) => items.iter().map(&as_type).collect(),
            Value::Texts(texts) if texts.ends.is_empty() => Some(Vec::new()),
            _ => None,
        })
    }

    /// The strings of `key`.
    pub fn texts(&self, key: &str) -> Result<Option<Vec<&str>>> {
        self.get(key, |value| match value {
            Value::Texts(texts) => texts.all(),
            Value::Array(items) if items.is_empty() => Some(Vec::new()),
            _ => None,
        })
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.get(key, |value| Some(value.integer()? != 0))
    }
}

struct Reader {
    input: io::Take<BufReader<File>>,
    big_endian: bool,
    items_left: u64,
}

fn invalid(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}

impl Reader {
    fn metadata(&mut self) -> io::Result<Metadata> {
        let mut start = Vec::new();
        self.input.by_ref().take(MAGIC.len() as u64).read_to_end(&mut start)?;
        if !MAGIC.starts_with(&start) {
            self.input.by_ref().take(64).read_to_end(&mut start)?;
            files::reject_impostor(&start).map_err(|error| invalid(error.to_string()))?;
            return Err(invalid(format!(
                "this is not a GGUF file (it begins `{}`)",
                start.escape_ascii()
            )));
        }
        let version = self.unsigned(4)? as u32;
        self.big_endian = version & 0xFFFF == 0;
        let version = if self.big_endian { version.swap_bytes() } else { version };
        if !matches!(version, 2 | 3) {
            return Err(invalid(format!(
                "this is GGUF version {version}, and only 2 and 3 can be read"
            )));
        }
        let _tensors = self.unsigned(8)?;
        let mut values = BTreeMap::new();
        for _ in 0..self.count()? {
            let key = self.text()?;
            let kind = self.unsigned(4)?;
            let value = self.value(kind, 0)?;
            let of_model = MODEL_KEYS.into_iter().find(|known| *known == key);
            if let Some(key) = key.strip_prefix(PREFIX.as_bytes()).or(of_model) {
                values.insert(String::from_utf8_lossy(key).into_owned(), value);
            }
        }
        Ok(Metadata(values))
    }

    /// Inlined, so that each width is a load and no call.
    #[inline(always)]
    fn unsigned(&mut self, width: usize) -> io::Result<u64> {
        let mut bytes = [0; 8];
        if let Some(buffered) = self.input.fill_buf()?.get(..width) {
            bytes[..width].copy_from_slice(buffered);
            self.input.consume(width);
        } else {
            self.input.read_exact(&mut bytes[..width])?;
        }
        if self.big_endian {
            bytes[..width].reverse();
        }
        Ok(u64::from_le_bytes(bytes))
    }

    #[inline(always)]
    fn signed(&mut self, width: usize) -> io::Result<i64> {
        let spare = 64 - 8 * width;
        Ok((self.unsigned(width)? << spare).cast_signed() >> spare)
    }

    fn count(&mut self) -> io::Result<u64> {
        let count = self.unsigned(8)?;
        self.items_left = self.items_left.checked_sub(count).ok_or_else(|| {
            invalid(format!(
                "this GGUF file is damaged: it lists {count} values, past the limit of {MAX_ITEMS}"
            ))
        })?;
        Ok(count)
    }

    fn text(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.append_text(&mut bytes).map(|()| bytes)
    }

    #[inline]
    fn append_text(&mut self, bytes: &mut Vec<u8>) -> io::Result<()> {
        let length = self.unsigned(8)?;
        if length > self.input.limit() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if let Some(text) = self.input.get_ref().buffer().get(..length as usize) {
            bytes.extend_from_slice(text);
            self.input.consume(length as usize);
        } else if self.input.by_ref().take(length).read_to_end(bytes)? as u64 != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(())
    }

    fn array(&mut self, depth: usize) -> io::Result<Value> {
        let (kind, count) = (self.unsigned(4)?, self.count()?);
        if kind != TEXT {
            let items = (0..count).map(|_| self.value(kind, depth + 1));
            return items.collect::<io::Result<_>>().map(Value::Array);
        }
        let mut texts = Texts::default();
        for _ in 0..count {
            self.append_text(&mut texts.bytes)?;
            texts.ends.push(texts.bytes.len() as u32);
        }
        Ok(Value::Texts(texts.into()))
    }

    fn value(&mut self, kind: u64, depth: usize) -> io::Result<Value> {
        Ok(match kind {
            0 | 7 => Value::Integer(self.unsigned(1)?.cast_signed()),
            1 => Value::Integer(self.signed(1)?),
            2 => Value::Integer(self.unsigned(2)?.cast_signed()),
            3 => Value::Integer(self.signed(2)?),
            4 => Value::Integer(self.unsigned(4)?.cast_signed()),
            5 => Value::Integer(self.signed(4)?),
            10 | 11 => Value::Integer(self.signed(8)?),
            6 => Value::Float(f32::from_bits(self.unsigned(4)? as u32)),
            12 => Value::Float(f64::from_bits(self.unsigned(8)?) as f32),
            TEXT => Value::Text(self.text()?),
            9 if depth < MAX_ARRAY_DEPTH => self.array(depth)?,
            _ => {
                return Err(invalid(format!(
                    "this GGUF file is damaged: it has a value of type {kind}"
                )));
            }
        })
    }
}
