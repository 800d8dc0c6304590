//! Reading and making Python objects, with reference counts kept by ownership.
//!
//! Every `unsafe` block here calls the interpreter. What makes that sound is the same each time: a
//! [`Python`] proves that the lock is held, and an [`Object`] or [`Owned`] that the object lives.
#![allow(clippy::undocumented_unsafe_blocks)]

use std::ffi::{CStr, c_ulong};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use super::interpreter::{Interpreter, Method, Raw};
use crate::Status;
use crate::c::encoding::Encoding;
use crate::c::{self, Str};

/// `Py_TPFLAGS_LIST_SUBCLASS` and `Py_TPFLAGS_TUPLE_SUBCLASS`.
const LIST_OR_TUPLE: c_ulong = 1 << 25 | 1 << 26;
const ENCODING: &CStr = c"tl_encoding";

/// A Python exception is set.
pub struct Raised;

/// A new object, unless making it raised.
pub type Outcome = Result<Owned, Raised>;

/// A borrowed reference.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Object<'a>(pub(super) Raw, PhantomData<&'a ()>);

/// A strong reference.
pub struct Owned(Raw, &'static Interpreter);

impl Owned {
    #[inline]
    pub fn borrow(&self) -> Object<'_> {
        Object(self.0, PhantomData)
    }

    #[inline]
    pub fn into_raw(self) -> Raw {
        ManuallyDrop::new(self).0
    }
}

impl Drop for Owned {
    #[inline]
    fn drop(&mut self) {
        unsafe { (self.1.Py_DecRef)(self.0) }
    }
}

/// The interpreter, during a call that holds its lock.
#[derive(Clone, Copy)]
pub struct Python {
    pub(super) api: &'static Interpreter,
    report: Raw,
}

/// Reading. An object of another type gives `None`, and leaves no exception.
impl Python {
    pub unsafe fn new(api: &'static Interpreter, report: Raw) -> Self {
        Self { api, report }
    }

    #[cold]
    fn decline<T>(self) -> Option<T> {
        unsafe { (self.api.PyErr_Clear)() };
        None
    }

    pub fn is_none(self, object: Object) -> bool {
        object.0 == self.api.none
    }

    #[inline]
    pub fn to_i64(self, object: Object) -> Option<i64> {
        match unsafe { (self.api.PyLong_AsLongLong)(object.0) } {
            -1 if unsafe { !(self.api.PyErr_Occurred)().is_null() } => self.decline(),
            number => Some(number),
        }
    }

    #[inline]
    pub fn to_u32(self, object: Object) -> Option<u32> {
        self.to_i64(object)?.try_into().ok()
    }

    /// The address that an `int` holds.
    #[inline]
    pub fn to_pointer<T>(self, object: Object) -> Option<*mut T> {
        let pointer = unsafe { (self.api.PyLong_AsVoidPtr)(object.0) };
        if pointer.is_null() { self.decline() } else { Some(pointer.cast()) }
    }

    /// The number of code points in a `str`.
    #[inline]
    pub fn str_len(self, object: Object) -> Option<usize> {
        let len = unsafe { (self.api.PyUnicode_GetLength)(object.0) };
        usize::try_from(len).ok().or_else(|| self.decline())
    }

    /// A `str` as UTF-8. Unless it is ASCII, the string keeps that copy for as long as it lives.
    #[inline]
    pub fn to_str<'a>(self, object: Object<'a>) -> Option<&'a str> {
        let mut len = 0;
        let data = unsafe { (self.api.PyUnicode_AsUTF8AndSize)(object.0, &mut len) };
        if data.is_null() {
            return self.decline();
        }
        Some(unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(data, len as usize)) })
    }

    /// A `str` where it lies, and its `TL_FORM_`. Any thread may read it for as long as it lives.
    #[inline]
    pub fn to_stored(self, object: Object) -> Option<(Str, u8)> {
        let (len, layout, start) = (self.str_len(object)?, self.api.layout, object.0.cast::<u8>());
        // SAFETY: it is a `str`, and Python has tried the layout.
        let state = if layout.state == 0 { 0 } else { unsafe { *start.add(layout.state) } };
        // Three bits of width, then "compact", which must be set, and "ASCII", which must not.
        let form = match state >> 2 & 0b11_111 {
            0b01_001 => c::TL_FORM_LATIN1,
            0b01_010 => c::TL_FORM_UCS2,
            0b01_100 => c::TL_FORM_UCS4,
            _ => {
                let text = self.to_str(object)?;
                return Some((
                    Str { data: text.as_ptr().cast(), len: text.len() },
                    c::TL_FORM_VALID_UTF8,
                ));
            }
        };
        Some((Str { data: start.wrapping_add(layout.data).cast(), len }, form))
    }

    /// Whether it is a `list` or a `tuple`.
    #[inline]
    pub fn is_sequence(self, object: Object) -> bool {
        let kind = Owned(unsafe { (self.api.PyObject_Type)(object.0) }, self.api);
        unsafe { (self.api.PyType_GetFlags)(kind.0) & LIST_OR_TUPLE != 0 }
    }

    /// The items of a `list` or a `tuple`, from `start` on. One that has gone meanwhile is `None`.
    #[inline]
    pub fn items(
        self,
        sequence: Object,
        start: usize,
    ) -> Option<impl ExactSizeIterator<Item = Option<Owned>>> {
        let len =
            self.is_sequence(sequence).then(|| unsafe { (self.api.PySequence_Size)(sequence.0) });
        let len = usize::try_from(len?).ok().or_else(|| self.decline())?;
        Some((start..len).map(move |index| {
            let item = unsafe { (self.api.PySequence_GetItem)(sequence.0, index as isize) };
            self.own(item).ok().or_else(|| self.decline())
        }))
    }

    /// What [`encoding`](Self::encoding) wrapped.
    #[inline]
    pub fn to_encoding<'a>(self, capsule: Object<'a>) -> Result<&'a Encoding, Raised> {
        let pointer = unsafe { (self.api.PyCapsule_GetPointer)(capsule.0, ENCODING.as_ptr()) };
        unsafe { pointer.cast::<Encoding>().as_ref() }.ok_or(Raised)
    }
}

/// Making.
impl Python {
    #[inline]
    pub(super) fn own(self, new: Raw) -> Outcome {
        if new.is_null() { Err(Raised) } else { Ok(Owned(new, self.api)) }
    }

    #[inline]
    pub(super) fn share(self, borrowed: Raw) -> Outcome {
        unsafe { (self.api.Py_IncRef)(borrowed) };
        Ok(Owned(borrowed, self.api))
    }

    pub fn none(self) -> Outcome {
        self.share(self.api.none)
    }

    /// An `int` that nothing else refers to, unless the interpreter shares it.
    #[inline]
    pub fn new_int(self, number: usize) -> Outcome {
        self.own(unsafe { (self.api.PyLong_FromSize_t)(number) })
    }

    #[inline]
    pub fn optional_int(self, number: Option<u32>) -> Outcome {
        number.map_or_else(|| self.none(), |number| self.int(number as usize))
    }

    #[inline]
    pub fn str(self, text: &str) -> Outcome {
        let len = text.len() as isize;
        self.own(unsafe { (self.api.PyUnicode_FromStringAndSize)(text.as_ptr(), len) })
    }

    /// The memory of `items`, as `bytes`.
    pub fn bytes<T: Copy>(self, items: &[T]) -> Outcome {
        let len = size_of_val(items) as isize;
        self.own(unsafe { (self.api.PyBytes_FromStringAndSize)(items.as_ptr().cast(), len) })
    }

    #[inline]
    pub fn list(self, items: impl ExactSizeIterator<Item = Outcome>) -> Outcome {
        let list = self.own(unsafe { (self.api.PyList_New)(items.len() as isize) })?;
        for (item, index) in items.zip(0..) {
            unsafe { (self.api.PyList_SetItem)(list.0, index, item?.into_raw()) };
        }
        Ok(list)
    }

    #[inline]
    pub fn tuple<const N: usize>(self, items: [Owned; N]) -> Outcome {
        let tuple = self.own(unsafe { (self.api.PyTuple_New)(N as isize) })?;
        for (item, index) in items.into_iter().zip(0..) {
            unsafe { (self.api.PyTuple_SetItem)(tuple.0, index, item.into_raw()) };
        }
        Ok(tuple)
    }

    #[inline]
    pub fn span(self, [start, end]: [u32; 2]) -> Outcome {
        self.tuple([self.int(start as usize)?, self.int(end as usize)?])
    }

    /// A capsule that owns `encoding`.
    #[inline]
    pub fn encoding(self, encoding: Box<Encoding>) -> Outcome {
        unsafe extern "C" fn free(capsule: Raw) {
            if let Some(api) = Interpreter::get() {
                let pointer = unsafe { (api.PyCapsule_GetPointer)(capsule, ENCODING.as_ptr()) };
                drop(unsafe { Box::from_raw(pointer.cast::<Encoding>()) });
            }
        }
        let pointer = Box::into_raw(encoding);
        self.own(unsafe { (self.api.PyCapsule_New)(pointer.cast(), ENCODING.as_ptr(), free) })
            .inspect_err(|_| drop(unsafe { Box::from_raw(pointer) }))
    }

    pub fn encodings(self, encodings: Vec<tokenloom_engine::Encoding>) -> Outcome {
        self.list(encodings.into_iter().map(|each| self.encoding(Box::new(Encoding(each)))))
    }

    pub fn builtin(self, method: &'static Method) -> Outcome {
        self.own(unsafe { (self.api.PyCFunction_NewEx)(method, self.report, null_mut()) })
    }

    /// The result of `work`, which gives no warnings. A failure or a panic raises.
    #[inline]
    pub fn attempt<T>(self, work: impl FnOnce() -> crate::Result<T>) -> Result<T, Raised> {
        let mut result = None;
        self.guard(|| work().map(|value| result = Some(value)))?;
        result.ok_or(Raised)
    }

    /// Runs `work` as a C function's body is run. A failure raises, and a warning is given.
    #[inline]
    pub fn guard(self, work: impl FnOnce() -> crate::Result<()>) -> Result<(), Raised> {
        let status = c::guard(work);
        if status != Status::Ok {
            let (call, status) = (self.api.PyObject_CallFunctionObjArgs, self.int(status as _)?);
            self.own(unsafe { call(self.report, status.0, null_mut::<Raw>()) })?;
        }
        Ok(())
    }
}
