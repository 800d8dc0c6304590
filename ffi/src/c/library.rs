//! What belongs to no object: the last error, the version and the threads.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use tokenloom_engine::machine::pool;

use crate::error::catch_panic;
use crate::{Error, Result, Status};

struct Failure {
    status: Status,
    message: CString,
    os_code: i32,
}

thread_local! {
    static LAST: RefCell<Option<Failure>> = const { RefCell::new(None) };
    static WARNING_CODES: RefCell<Vec<Status>> = const { RefCell::new(Vec::new()) };
}

/// Runs the body of a C function: no panic leaves it, and a failure is kept for the thread.
#[inline]
pub fn guard(body: impl FnOnce() -> Result<()>) -> Status {
    catch_panic(body).map_or_else(remember, |()| Status::Ok)
}

#[cold]
fn remember(error: Error) -> Status {
    let Error::Failed { status, message, os_code, .. } = error;
    let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
    // This fails only while the thread ends, when nobody is left to read the message.
    let _ = LAST.try_with(|last| last.replace(Some(Failure { status, message, os_code })));
    status
}

/// The outcome of a call that succeeded with these warnings, each with its kind.
#[cold]
pub(super) fn warn(warnings: impl Iterator<Item = (Status, String)>) -> Error {
    let (codes, lines): (Vec<_>, Vec<_>) = warnings.unzip();
    let _ = WARNING_CODES.try_with(|last| last.replace(codes));
    Error::new(Status::Warning, lines.join("\n"))
}

fn last<T>(read: impl FnOnce(&Failure) -> T) -> Option<T> {
    LAST.try_with(|last| last.borrow().as_ref().map(read)).ok().flatten()
}

/// The status of the calling thread's last failure. Success does not reset it.
#[unsafe(no_mangle)]
pub extern "C" fn tl_error_code() -> Status {
    last(|failure| failure.status).unwrap_or(Status::Ok)
}

/// What the calling thread's last failure was, in UTF-8. Never null. The library owns the text,
/// which lasts until that thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn tl_error_message() -> *const c_char {
    last(|failure| failure.message.as_ptr()).unwrap_or(c"".as_ptr())
}

/// The system's error number (`errno`) behind the calling thread's last failure, or zero.
#[unsafe(no_mangle)]
pub extern "C" fn tl_error_os_code() -> i32 {
    last(|failure| failure.os_code).unwrap_or(0)
}

/// After `TL_STATUS_WARNING`, what a `line` of the message is about, counting from zero:
/// `TL_STATUS_UNKNOWN_ID` for ids that were skipped, `TL_STATUS_FORMAT` for a decoder that does
/// not suit the tokenizer, or `TL_STATUS_TEMPLATE` for a chat. Past the last line it is
/// `TL_STATUS_OK`.
#[unsafe(no_mangle)]
pub extern "C" fn tl_warning_code(line: usize) -> Status {
    let code = WARNING_CODES.try_with(|codes| codes.borrow().get(line).copied());
    code.ok().flatten().unwrap_or(Status::Ok)
}

/// The library's version, such as "0.1.0". The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn tl_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Sets the number of threads for later calls, in the whole process. Zero restores the default:
/// the variable `TOKENLOOM_THREADS`, or else one per core.
#[unsafe(no_mangle)]
pub extern "C" fn tl_set_threads(count: usize) {
    pool::set_threads(count);
}

/// The number of threads that a large call uses.
#[unsafe(no_mangle)]
pub extern "C" fn tl_threads() -> usize {
    pool::threads()
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_reason() {
        assert_eq!(guard(|| panic!("a\0b")), Status::Internal);
        assert_eq!(tl_error_code(), Status::Internal);
        // SAFETY: the message lasts until this thread's next failure.
        assert_eq!(unsafe { CStr::from_ptr(tl_error_message()) }, c"a bug in Tokenloom: a\\0b");
    }
}
