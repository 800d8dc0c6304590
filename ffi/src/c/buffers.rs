//! Results whose size the caller cannot know ahead. Each is a `Vec` taken apart, so that C reads
//! it in place and a later call reuses its memory.

use std::ffi::c_char;
use std::mem::{ManuallyDrop, replace, take};
use std::ptr::null_mut;

use tokenloom_engine::machine::allocation;

use super::encoding::Encoding;
use super::fit::Passage;
use crate::{Error, Result, Status};

/// Stands where there is no number, as for the word of a special token.
pub const TL_NONE: u32 = 0xFFFF_FFFF;

/// A buffer of ids or other numbers. Its fields are for reading only.
#[repr(C)]
pub struct Ids {
    data: *mut u32,
    len: usize,
    capacity: usize,
}

/// A buffer of `len` bytes, followed by a NUL. Its fields are for reading only.
#[repr(C)]
pub struct Text {
    data: *mut c_char,
    len: usize,
    capacity: usize,
}

/// A buffer of `ends.len` strings, laid end to end in `text`, each followed by a NUL.
#[repr(C)]
pub struct Texts {
    text: Text,
    /// The position of each string's NUL. A string starts just after the one before.
    ends: Ids,
}

/// A buffer that owns `len` encodings. To keep one, copy its pointer and store null in its place.
#[repr(C)]
pub struct Encodings {
    data: *mut *mut Encoding,
    len: usize,
    capacity: usize,
}

/// A buffer of passages. Its fields are for reading only.
#[repr(C)]
pub struct Passages {
    data: *mut Passage,
    len: usize,
    capacity: usize,
}

/// Gives a buffer `take`, which leaves it empty, and `put`, which fills an empty one.
macro_rules! holds_a_vec {
    ($buffer:ty, $item:ty) => {
        impl $buffer {
            #[inline]
            fn take(&mut self) -> Vec<$item> {
                let data = replace(&mut self.data, null_mut());
                let (len, capacity) = (take(&mut self.len), take(&mut self.capacity));
                if data.is_null() {
                    return Vec::new();
                }
                // SAFETY: callers start a buffer as zeros, and after that only `put` fills it.
                unsafe { Vec::from_raw_parts(data.cast(), len, capacity) }
            }

            #[inline]
            fn put(&mut self, items: Vec<$item>) {
                let mut items = ManuallyDrop::new(items);
                (self.len, self.capacity) = (items.len(), items.capacity());
                self.data = items.as_mut_ptr().cast();
            }
        }
    };
}

holds_a_vec!(Ids, u32);
holds_a_vec!(Text, u8);
holds_a_vec!(Passages, Passage);
holds_a_vec!(Encodings, Option<Box<Encoding>>);

impl Ids {
    /// Replaces the contents with what `write` appends. After a failure there are none.
    #[inline]
    pub(super) fn write(&mut self, write: impl FnOnce(&mut Vec<u32>) -> Result<()>) -> Result<()> {
        let mut ids = self.take();
        ids.clear();
        write(&mut ids)?;
        self.put(ids);
        Ok(())
    }

    pub(super) fn set(&mut self, items: impl IntoIterator<Item = u32>) -> Result<()> {
        self.write(|ids| {
            let items = items.into_iter();
            allocation::reserve(ids, items.size_hint().0)?;
            ids.extend(items);
            Ok(())
        })
    }
}

impl Text {
    #[inline]
    pub(super) fn set(&mut self, text: impl AsRef<[u8]>) -> Result<()> {
        let (mut bytes, text) = (self.take(), text.as_ref());
        bytes.clear();
        allocation::reserve(&mut bytes, text.len() + 1)?;
        bytes.extend_from_slice(text);
        bytes.push(0);
        self.put(bytes);
        self.len -= 1;
        Ok(())
    }
}

impl Texts {
    pub(super) fn set(&mut self, items: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
        let mut bytes = self.text.take();
        bytes.clear();
        self.ends.write(|ends| {
            for item in items {
                allocation::reserve(&mut bytes, item.as_ref().len() + 1)?;
                allocation::reserve(ends, 1)?;
                bytes.extend_from_slice(item.as_ref().as_bytes());
                ends.push(bytes.len().try_into().map_err(|_| {
                    Error::new(Status::Limit, "one call gives at most 4 GiB of text: ask for less")
                })?);
                bytes.push(0);
            }
            Ok(())
        })?;
        self.text.put(bytes);
        self.text.len = self.text.len.saturating_sub(1);
        Ok(())
    }
}

impl Passages {
    pub(super) fn set(&mut self, items: impl ExactSizeIterator<Item = Passage>) -> Result<()> {
        let mut passages = self.take();
        passages.clear();
        allocation::reserve(&mut passages, items.len())?;
        passages.extend(items);
        self.put(passages);
        Ok(())
    }
}

impl Encodings {
    pub(super) fn set(&mut self, items: Vec<tokenloom_engine::Encoding>) -> Result<()> {
        self.take();
        allocation::check(2 * size_of_val(&*items))?;
        self.put(items.into_iter().map(|item| Some(Box::new(Encoding(item)))).collect());
        Ok(())
    }
}

/// Frees a buffer's memory, and leaves it as zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_ids_free(ids: *mut Ids) {
    // SAFETY: the shared contract.
    unsafe { ids.as_mut() }.map(Ids::take);
}

/// Frees a buffer's memory, and leaves it as zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_text_free(text: *mut Text) {
    // SAFETY: the shared contract.
    unsafe { text.as_mut() }.map(Text::take);
}

/// Frees a buffer's memory, and leaves it as zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_texts_free(texts: *mut Texts) {
    // SAFETY: the shared contract.
    unsafe { texts.as_mut() }.map(|texts| (texts.text.take(), texts.ends.take()));
}

/// Frees a buffer's memory, and leaves it as zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_passages_free(passages: *mut Passages) {
    // SAFETY: the shared contract.
    unsafe { passages.as_mut() }.map(Passages::take);
}

/// Frees a buffer's memory and the encodings still in it, and leaves it as zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_encodings_free(encodings: *mut Encodings) {
    // SAFETY: the shared contract.
    unsafe { encodings.as_mut() }.map(Encodings::take);
}
