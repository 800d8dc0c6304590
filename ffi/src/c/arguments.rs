//! From C's pointers to checked references. Each function is safe to call with null; any other
//! pointer must be valid for as long as the result is used.

use std::ffi::{CStr, c_char};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::path::PathBuf;

use super::strings::validate;
use crate::{Error, Result, Status};

/// Borrowed UTF-8 text, which need not end with NUL.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Str {
    /// The first byte.
    pub data: *const c_char,
    /// The number of bytes.
    pub len: usize,
}

impl Str {
    /// Validated text, where an empty one stands for none.
    pub(super) unsafe fn optional<'a>(self, name: &str) -> Result<Option<&'a str>> {
        // SAFETY: the caller's contract.
        Ok(Some(unsafe { text(self.data, self.len, name) }?).filter(|text| !text.is_empty()))
    }
}

/// The error for an argument that breaks the interface's rules.
#[cold]
pub fn misuse(name: impl Display, fault: impl Display) -> Error {
    Error::new(Status::Argument, format!("`{name}` {fault}"))
}

#[inline]
fn check<T>(pointer: *const T, name: impl Display) -> Result<()> {
    match (pointer.is_null(), pointer.is_aligned()) {
        (false, true) => Ok(()),
        (true, _) => Err(misuse(name, "is null")),
        (_, false) => Err(misuse(name, "is misaligned")),
    }
}

/// An object to read.
#[inline]
pub unsafe fn object<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    check(pointer, name)?;
    // SAFETY: it is not null, so the caller vouches for it.
    Ok(unsafe { &*pointer })
}

/// An object to change.
#[inline]
pub unsafe fn object_mut<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut T> {
    check(pointer, name)?;
    // SAFETY: it is not null, so the caller vouches for it.
    Ok(unsafe { &mut *pointer })
}

/// A place for a result, which may hold anything now.
#[inline]
pub unsafe fn output<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut MaybeUninit<T>> {
    // SAFETY: the caller's contract, and the two types have one layout.
    unsafe { object_mut(pointer.cast(), name) }
}

/// An array, which may be null if it is empty.
#[inline]
pub unsafe fn slice<'a, T>(data: *const T, len: usize, name: impl Display) -> Result<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    check(data, &name)?;
    if len > isize::MAX as usize / size_of::<T>() {
        return Err(misuse(name, format_args!("cannot have {len} items")));
    }
    // SAFETY: it is not null, so the caller vouches for it and its length.
    Ok(unsafe { std::slice::from_raw_parts(data, len) })
}

/// Validated text.
#[inline]
pub unsafe fn text<'a>(data: *const c_char, len: usize, name: impl Display) -> Result<&'a str> {
    // SAFETY: the caller's contract.
    let bytes = unsafe { slice(data.cast::<u8>(), len, &name) }?;
    validate(bytes).map_err(|fault| Error::new(Status::Text, format!("{name} {fault}")))
}

/// A path that ends with NUL.
pub unsafe fn path(path: *const c_char) -> Result<PathBuf> {
    check(path, "path")?;
    // SAFETY: it is not null, so the caller vouches for it.
    Ok(crate::path_from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes()))
}

/// A name that ends with NUL.
pub unsafe fn name<'a>(name: *const c_char) -> Result<&'a str> {
    check(name, "name")?;
    // SAFETY: it is not null, so the caller vouches for it.
    unsafe { text(name, CStr::from_ptr(name).count_bytes(), "the name") }
}

/// A struct that may grow: its first field is its size as the caller compiled it.
///
/// Fields that the caller lacks are zero, and so is everything if `pointer` is null. Zero must
/// therefore be valid for every field of `T`.
#[inline]
pub unsafe fn options<T: Copy>(pointer: *const T) -> Result<T> {
    let mut value = MaybeUninit::<T>::zeroed();
    if !pointer.is_null() {
        // SAFETY: the struct starts with its size, and that many bytes are the caller's.
        unsafe {
            let size = *object(pointer.cast::<usize>(), "options")?;
            if size < size_of::<usize>() || size % align_of::<T>() != 0 {
                return Err(misuse("size", "must be set to the struct's sizeof"));
            }
            let (from, known) = (pointer.cast::<u8>(), size.min(size_of::<T>()));
            if slice(from.add(known), size - known, "size")?.iter().any(|&byte| byte != 0) {
                return Err(misuse("options", "sets a field that needs a later library"));
            }
            from.copy_to_nonoverlapping(value.as_mut_ptr().cast(), known);
        }
    }
    // SAFETY: each field is the caller's or zero.
    Ok(unsafe { value.assume_init() })
}

/// `flags`, unless it has a bit above the `highest` that this version knows.
#[inline]
pub fn check_flags(flags: u32, highest: u32) -> Result<u32> {
    (flags < highest << 1).then_some(flags).ok_or_else(|| misuse("flags", "has an unknown bit"))
}

/// The whole body of a constructor: stores a new object in `out`, or null after a failure.
#[inline]
pub unsafe fn create<T>(out: *mut *mut T, make: impl FnOnce() -> Result<T>) -> Status {
    super::guard(|| {
        // SAFETY: the caller's contract.
        let out = unsafe { output(out, "out") }?.write(std::ptr::null_mut());
        *out = Box::into_raw(Box::new(make()?));
        Ok(())
    })
}

/// Frees what [`create`] made.
#[inline]
pub unsafe fn destroy<T>(object: *mut T) {
    if !object.is_null() {
        // SAFETY: it is not null, so the caller vouches that `create` made it.
        drop(unsafe { Box::from_raw(object) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(words: &[usize]) -> Result<[usize; 3]> {
        // SAFETY: each test's first word is no more than the array's size.
        unsafe { options(words.as_ptr().cast()) }
    }

    #[test]
    fn options_of_older_and_newer_callers_are_read() {
        const WORD: usize = size_of::<usize>();
        assert_eq!(read(&[2 * WORD, 7, 9]).unwrap()[1..], [7, 0]);
        assert_eq!(read(&[4 * WORD, 7, 9, 0]).unwrap()[1..], [7, 9]);
        assert!(read(&[4 * WORD, 7, 9, 1]).is_err());
        assert!(read(&[0, 7, 9]).is_err());
    }
}
