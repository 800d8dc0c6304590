"""The library's two doors: `objects` from uniffi, and the C ABI as `lib` through cffi.

Both open the same file, so they share one engine. Both report failures as our own errors.
"""

from __future__ import annotations

import os
from typing import Any

from .. import errors
from .._checks import wording
from . import failures

try:
    from . import _generated
    from ._generated import abi, objects
except ImportError as error:
    if error.name == "_cffi_backend":
        raise
    raise ImportError("Tokenloom's library is not built: run `make release`") from error

__all__ = ["LIBRARY", "VERSION", "check", "failure", "ffi", "lib", "objects"]

LIBRARY = os.path.join(os.path.dirname(_generated.__file__), _generated.LIBRARY)
ffi: Any = abi.ffi
lib: Any = ffi.dlopen(LIBRARY)
VERSION: str = ffi.string(lib.tl_version()).decode()
objects.silence_panics()


def failure() -> errors.TokenloomError:
    """The error behind the C call that just failed on this thread."""
    message = ffi.string(lib.tl_error_message()).decode()
    return failures.of_status(
        objects.Status(lib.tl_error_code()), message, lib.tl_error_os_code(), None
    )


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
