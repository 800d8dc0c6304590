"""The library's failures as our errors, chosen by their code."""

from __future__ import annotations

import os
from typing import Any

from .. import errors
from .._checks import wording

_KINDS: dict[str, type[errors.TokenloomError]] = {
    "IO": errors.FileError,
    "FORMAT": errors.FormatError,
    "OPTION": errors.OptionError,
    "TEXT": errors.TextError,
    "ENCODE": errors.EncodeError,
    "UNKNOWN_ID": errors.UnknownIdError,
    "LIMIT": errors.LimitError,
    "MEMORY": errors.OutOfMemoryError,
    "TRAINING": errors.TrainingError,
    "UNSUPPORTED": errors.UnsupportedTokenizerError,
    "TEMPLATE": errors.TemplateError,
    "ARGUMENT": errors.ArgumentTypeError,
}


def of_status(status: Any, message: str, os_code: int, path: bytes | None) -> errors.TokenloomError:
    if not os_code:
        return _KINDS.get(status.name, errors.InternalError)(message)
    # The fourth argument is the code again, from which Windows works out an errno.
    reason, name = (os.strerror(os_code), os.fsdecode(path)) if path else (message, None)
    return errors.file_error(OSError(os_code, reason, name, os_code))


def of_record(error: Any) -> errors.TokenloomError:
    """The generated bindings raise this, and the next, in place of uniffi's own errors."""
    fault = error.option
    message = f"{wording.option(fault.name)} {fault.reason}" if fault else error.message
    return of_status(error.status, message, error.os_code, error.path)


def of_panic(message: str) -> errors.TokenloomError:
    return errors.InternalError(f"a bug in Tokenloom: {message}")
