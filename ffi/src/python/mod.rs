//! Built-in functions for CPython, which `tokenloom._native.builtins` installs.
//!
//! A call through cffi costs about as much as encoding a sentence, and turning a `str` or a `list`
//! into a C array in Python can cost more than encoding it. These functions do both natively. They
//! reach the interpreter's stable ABI through a table that is filled at run time, so the library
//! links to no Python, and one build serves every version, as well as C and Swift.
//!
//! They never release the interpreter's lock. So one that does real work takes only short input,
//! and returns `None` for any other, or for an argument that it cannot read. Python then goes
//! through the C ABI, which releases the lock and explains what is wrong.
#![allow(unsafe_code)]

mod batch;
mod calls;
mod components;
mod convert;
mod edits;
mod id_lists;
mod interpreter;
mod object;

use std::ffi::{CStr, c_int};
use std::ptr::{null, null_mut};

use interpreter::{Find, Interpreter, Layout, Method, Raw};
use object::{Object, Outcome, Owned, Python};

/// `METH_FASTCALL`: the arguments come as a C array.
const FAST_CALL: c_int = 0x80;

/// Wraps each `fn(Python, [Object; N]) -> Outcome` as a built-in function of the same name.
macro_rules! builtins {
    ($($module:ident::$name:ident),* $(,)?) => {
        [$({
            unsafe extern "C" fn call(report: Raw, arguments: *const Raw, count: isize) -> Raw {
                // SAFETY: the interpreter calls this, and `$name` trusts the package's arguments.
                unsafe { run(report, arguments, count, |py, given| $module::$name(py, given)) }
            }
            let name = CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes());
            let Ok(name) = name else { unreachable!() };
            Method { name: name.as_ptr(), call, flags: FAST_CALL, doc: null() }
        }),*]
    };
}

static BUILTINS: &[Method] = &builtins![
    calls::encode_ids,
    calls::encode,
    calls::encode_batch,
    calls::decode,
    calls::decode_batch,
    calls::step,
    calls::token_to_id,
    calls::id_to_token,
    edits::set_normalizer,
    edits::set_pre_tokenizer,
    edits::set_post_processor,
    edits::set_decoder,
    edits::add_tokens,
    components::normalize,
    components::pre_tokenize,
    components::tokenize,
    components::model_token_to_id,
    components::model_id_to_token,
    components::process,
    components::join_tokens,
    batch::describe_slab,
    convert::pack_ids,
    convert::list_ids,
    convert::list_strings,
    convert::adopt_encodings,
    convert::encoding_address,
    convert::encoding_length,
    convert::encoding_sequences,
    convert::encoding_overflowing,
    convert::encoding_field,
    convert::encoding_tokens,
    convert::encoding_find,
];

#[inline(always)]
unsafe fn run<const N: usize>(
    report: Raw,
    arguments: *const Raw,
    count: isize,
    function: impl FnOnce(Python, [Object; N]) -> Outcome,
) -> Raw {
    let Some(interpreter) = Interpreter::get().filter(|_| count == N as isize) else {
        return null_mut();
    };
    // SAFETY: the lock is held, and there are `N` arguments, which outlive the call.
    let (py, arguments) = unsafe { (Python::new(interpreter, report), *arguments.cast()) };
    function(py, arguments).map_or(null_mut(), Owned::into_raw)
}

/// Returns a list of the built-in functions. They call `report(status)` to raise or warn of what
/// `tl_error_message` says.
///
/// # Safety
/// The interpreter's lock must be held, and `find` and `layout` must describe that interpreter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenloom_python_builtins(
    find: Find,
    layout: &Layout,
    report: Raw,
) -> Raw {
    // SAFETY: the caller's contract.
    let py = unsafe { Interpreter::bind(find, *layout).map(|found| Python::new(found, report)) };
    let list = py.and_then(|py| py.list(BUILTINS.iter().map(|method| py.builtin(method))).ok());
    list.map_or(null_mut(), Owned::into_raw)
}
