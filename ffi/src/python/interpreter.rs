//! The part of CPython's stable ABI that we use, as it has been since Python 3.10.

use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};
use std::mem::transmute;
use std::sync::OnceLock;

/// A `PyObject *`.
pub type Raw = *mut c_void;

/// Gives the address of one of the interpreter's symbols, or null.
pub type Find = unsafe extern "C" fn(name: *const c_char) -> *mut c_void;

/// A `PyMethodDef`.
#[repr(C)]
pub struct Method {
    pub name: *const c_char,
    pub call: unsafe extern "C" fn(Raw, *const Raw, isize) -> Raw,
    pub flags: c_int,
    pub doc: *const c_char,
}

// SAFETY: it points only to constants.
unsafe impl Sync for Method {}

/// Where objects keep their contents, in bytes from their start. The stable ABI does not say, so
/// Python tries these on samples first, and gives zeros for those that do not hold.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Layout {
    /// In a `str`, the byte whose bits 2 to 4 are the width, bit 5 "compact" and bit 6 "ASCII".
    pub state: usize,
    /// The code points of a compact string that is not ASCII.
    pub data: usize,
    /// The [`Head::size`] of an `int` with one digit. Unless it is zero, [`Head`] describes such
    /// an `int`, and a `list`.
    pub one_digit: usize,
    /// The bit of a reference count that makes an object immortal, in versions that have one.
    pub immortal: usize,
}

/// How a `list` or an `int` starts. The content is where the items are, or the first digit.
#[repr(C)]
pub struct Head<T> {
    pub references: usize,
    pub kind: Raw,
    pub size: usize,
    pub content: T,
}

macro_rules! interpreter {
    ($($name:ident: fn($($argument:ty),*) $(-> $result:ty)?;)*) => {
        /// The running interpreter.
        #[allow(non_snake_case)]
        pub struct Interpreter {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            /// Python code may end a daemon thread at exit, which unwinds its stack.
            pub PyObject_CallFunctionObjArgs: unsafe extern "C-unwind" fn(Raw, ...) -> Raw,
            pub none: Raw,
            pub int: Raw,
            pub list: Raw,
            pub layout: Layout,
        }

        impl Interpreter {
            #[allow(clippy::missing_transmute_annotations)]
            unsafe fn look_up(find: Find, layout: Layout) -> Option<Self> {
                // SAFETY: `find` gives these functions, whose signatures never change.
                unsafe {
                    let find = |name: &str| {
                        let name = CStr::from_bytes_with_nul(name.as_bytes()).ok()?;
                        Some(find(name.as_ptr())).filter(|address| !address.is_null())
                    };
                    let call = find("PyObject_CallFunctionObjArgs\0")?;
                    Some(Self {
                        $($name: transmute(find(concat!(stringify!($name), "\0"))?),)*
                        PyObject_CallFunctionObjArgs: transmute(call),
                        none: find("_Py_NoneStruct\0")?,
                        int: find("PyLong_Type\0")?,
                        list: find("PyList_Type\0")?,
                        layout,
                    })
                }
            }
        }
    };
}

interpreter! {
    Py_IncRef: fn(Raw);
    Py_DecRef: fn(Raw);
    PyErr_Clear: fn();
    PyErr_Occurred: fn() -> Raw;
    PyBytes_FromStringAndSize: fn(*const u8, isize) -> Raw;
    PyCapsule_GetPointer: fn(Raw, *const c_char) -> *mut c_void;
    PyCapsule_New: fn(*mut c_void, *const c_char, unsafe extern "C" fn(Raw)) -> Raw;
    PyCFunction_NewEx: fn(*const Method, Raw, Raw) -> Raw;
    PyList_New: fn(isize) -> Raw;
    PyList_SetItem: fn(Raw, isize, Raw) -> c_int;
    PyLong_AsLongLong: fn(Raw) -> i64;
    PyLong_AsLongLongAndOverflow: fn(Raw, *mut c_int) -> i64;
    PyLong_AsVoidPtr: fn(Raw) -> *mut c_void;
    PyLong_FromSize_t: fn(usize) -> Raw;
    PyObject_Type: fn(Raw) -> Raw;
    PySequence_GetItem: fn(Raw, isize) -> Raw;
    PySequence_Size: fn(Raw) -> isize;
    PyTuple_New: fn(isize) -> Raw;
    PyTuple_SetItem: fn(Raw, isize, Raw) -> c_int;
    PyType_GetFlags: fn(Raw) -> c_ulong;
    PyUnicode_AsUTF8AndSize: fn(Raw, *mut isize) -> *const u8;
    PyUnicode_FromStringAndSize: fn(*const u8, isize) -> Raw;
    PyUnicode_GetLength: fn(Raw) -> isize;
}

// SAFETY: `None` and the types are static objects, which every thread may use.
unsafe impl Send for Interpreter {}
// SAFETY: as above.
unsafe impl Sync for Interpreter {}

static BOUND: OnceLock<Interpreter> = OnceLock::new();

impl Interpreter {
    /// Fills the table, unless a symbol is missing.
    pub unsafe fn bind(find: Find, layout: Layout) -> Option<&'static Self> {
        // SAFETY: the caller's contract.
        let found = unsafe { Self::look_up(find, layout) }?;
        Some(BOUND.get_or_init(|| found))
    }

    #[inline]
    pub fn get() -> Option<&'static Self> {
        BOUND.get()
    }
}
