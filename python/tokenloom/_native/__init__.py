"""The library's two doors: `objects` from uniffi, and the C ABI as `lib` through cffi.

Both open the same file, so they share one engine. Both report failures as our own errors.
"""

from __future__ import annotations

import ctypes
import os
import sys
from typing import Any

from .. import errors
from .._checks import wording

try:
    from .. import _generated
    from .._generated import abi, objects
except ImportError as error:
    if error.name == "_cffi_backend":
        raise
    raise ImportError("Tokenloom's library is not built: run `make release`") from error

__all__ = ["LIBRARY", "check", "failure", "ffi", "lib", "objects"]

LIBRARY = os.path.join(os.path.dirname(_generated.__file__), _generated.LIBRARY)
ffi: Any = abi.ffi
lib: Any = ffi.dlopen(LIBRARY)

_KINDS: dict[int, type[errors.TokenloomError]] = {
    lib.TL_STATUS_IO: errors.FileError,
    lib.TL_STATUS_FORMAT: errors.FormatError,
    lib.TL_STATUS_OPTION: errors.OptionError,
    lib.TL_STATUS_TEXT: errors.TextError,
    lib.TL_STATUS_ENCODE: errors.EncodeError,
    lib.TL_STATUS_UNKNOWN_ID: errors.UnknownIdError,
    lib.TL_STATUS_LIMIT: errors.LimitError,
    lib.TL_STATUS_MEMORY: errors.OutOfMemoryError,
    lib.TL_STATUS_TRAINING: errors.TrainingError,
    lib.TL_STATUS_UNSUPPORTED: errors.UnsupportedTokenizerError,
    lib.TL_STATUS_TEMPLATE: errors.TemplateError,
    lib.TL_STATUS_ARGUMENT: errors.ArgumentTypeError,
}


def _error(status: int, message: str, os_code: int, path: bytes | None) -> errors.TokenloomError:
    if not os_code:
        return _KINDS.get(status, errors.InternalError)(message)
    # The fourth argument is the code again, from which Windows works out an errno.
    reason, name = (os.strerror(os_code), os.fsdecode(path)) if path else (message, None)
    return errors.file_error(OSError(os_code, reason, name, os_code))


def failure() -> errors.TokenloomError:
    """The error behind the C call that just failed on this thread."""
    message = ffi.string(lib.tl_error_message()).decode()
    return _error(lib.tl_error_code(), message, lib.tl_error_os_code(), None)


def check(status: int) -> None:
    """Raise a C call's failure, or give its warnings."""
    if status == lib.TL_STATUS_WARNING:
        for index, line in enumerate(ffi.string(lib.tl_error_message()).decode().split("\n")):
            if lib.tl_warning_code(index) == lib.TL_STATUS_UNKNOWN_ID:
                choices = wording.either('unknown="skip" or "error"', "--unknown skip or error")
                errors.warn(f"{line}; choose with {choices}", errors.UnknownIdWarning)
            else:
                errors.warn(line)
    elif status:
        raise failure()


def _adapt(generated: Any) -> None:
    """Replace some of uniffi's helpers, here rather than around each of its calls."""
    check_status = generated._uniffi_check_call_status

    def raise_our_errors(converter: object, status: Any) -> None:
        if not status.code:
            return
        try:
            check_status(converter, status)
        except generated.Error as error:
            message = error.message
            if error.option:
                message = wording.option(error.option) + message[len(error.option) :]
            raise _error(error.status.value, message, error.os_code, error.path) from None
        except generated.InternalError as error:
            raise errors.InternalError(f"a bug in Tokenloom: {error}") from None

    def write_at_once(builder: Any, value: bytes) -> None:
        # The original copies one byte at a time, which takes seconds for a large tokenizer.json.
        with builder._reserve(len(value)):
            start = ctypes.c_void_p.from_buffer(builder.rbuf.data).value or 0
            ctypes.memmove(start + builder.rbuf.len, bytes(value), len(value))

    def unless_exiting(free: Any) -> Any:
        # By then the module's globals may be gone, and each object would print a traceback.
        return lambda self, is_exiting=sys.is_finalizing: is_exiting() or free(self)

    for kind in vars(generated).values():
        if isinstance(kind, type) and "__del__" in vars(kind):
            kind.__del__ = unless_exiting(vars(kind)["__del__"])  # type: ignore[attr-defined]
    generated._uniffi_check_call_status = raise_our_errors
    generated._UniffiRustBufferBuilder.write = write_at_once


_adapt(objects)
objects.silence_panics()
