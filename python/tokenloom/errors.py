"""Errors and warnings.

Every error derives from `TokenloomError` and, where one fits, from the built-in error that Python
code would catch for that cause.
"""

from __future__ import annotations

import os
import sys
import warnings
from types import FrameType

__all__ = [
    "ArgumentTypeError",
    "ClusterError",
    "CorpusError",
    "CorpusTextError",
    "EncodeError",
    "ExistingFileError",
    "FileError",
    "FilePermissionError",
    "FormatError",
    "HubAccessError",
    "HubConnectionError",
    "HubError",
    "HubNotFoundError",
    "IdOverflowError",
    "InternalError",
    "IsAFolderError",
    "LimitError",
    "MissingDependencyError",
    "MissingFileError",
    "NotAFolderError",
    "OmittedFeatureError",
    "OptionError",
    "OutOfMemoryError",
    "TemplateError",
    "TextError",
    "TokenloomError",
    "TokenloomWarning",
    "TrainingError",
    "UnknownIdError",
    "UnknownIdWarning",
    "UnknownKeyError",
    "UnknownSettingError",
    "UnsupportedTokenizerError",
]


class TokenloomError(Exception):
    """The base of every error that this package raises."""


class ArgumentTypeError(TokenloomError, TypeError):
    """An argument, or an item in it, has the wrong type."""


class OptionError(TokenloomError, ValueError):
    """An argument or option has a value that cannot be used."""


class UnknownSettingError(ArgumentTypeError, OptionError):
    """A keyword is none of a model's settings."""


class FormatError(TokenloomError, ValueError):
    """A file, JSON text or component does not describe a working tokenizer."""


class TextError(TokenloomError, ValueError):
    """Input is not valid text: bytes that are not UTF-8, or a lone surrogate."""


class EncodeError(TokenloomError, ValueError):
    """Valid text cannot be encoded, as when the unknown token is needed and missing."""


class UnknownIdError(TokenloomError, ValueError):
    """An id is outside the vocabulary."""


class UnknownKeyError(UnknownIdError, KeyError):
    """A `TiktokenEncoding` has no such token or id. tiktoken's users catch `KeyError`."""

    __str__ = UnknownIdError.__str__


class IdOverflowError(UnknownKeyError, OverflowError):
    """A `TiktokenEncoding` was given an id that is negative, or has more than 32 bits."""


class LimitError(TokenloomError, ValueError):
    """An input is past one of the stated limits."""


class OutOfMemoryError(TokenloomError, MemoryError):
    """The system has no memory for this input. The tokenizer still works."""


class TrainingError(TokenloomError, ValueError):
    """A corpus and a trainer's options cannot give a model."""


class CorpusError(TokenloomError, ValueError):
    """A corpus has a record that holds no document, or a file that is damaged."""


class CorpusTextError(CorpusError, TextError):
    """A record of a corpus is not in the encoding that it is read in."""


class ClusterError(TokenloomError, RuntimeError):
    """A Ray cluster cannot be reached, or lost a task more often than it retries."""


class UnsupportedTokenizerError(TokenloomError, ValueError):
    """Strict mode does not know the tokenizer's class."""


class TemplateError(TokenloomError, ValueError):
    """A chat template is missing, malformed, or rejects the conversation."""


class OmittedFeatureError(TokenloomError, NotImplementedError):
    """A feature of `tokenizers` that is left out on purpose."""


class MissingDependencyError(TokenloomError, ImportError):
    """An optional package is needed and not installed."""


class InternalError(TokenloomError, RuntimeError):
    """A bug in Tokenloom."""


class FileError(TokenloomError, OSError):
    """A file could not be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or its folder does not exist."""


class FilePermissionError(FileError, PermissionError):
    """The system does not allow a file to be read or written."""


class ExistingFileError(FileError, FileExistsError):
    """A file is in the way."""


class IsAFolderError(FileError, IsADirectoryError):
    """A path names a folder where a file is needed."""


class NotAFolderError(FileError, NotADirectoryError):
    """A path names a file where a folder is needed."""


class HubError(TokenloomError, OSError):
    """A file could not be fetched from the Hugging Face Hub."""


class HubNotFoundError(HubError, FileNotFoundError):
    """The Hub has no such repository, revision or file."""


class HubAccessError(HubError, PermissionError):
    """The repository needs a token, or refuses the one given."""


class HubConnectionError(HubError, ConnectionError):
    """The Hub cannot be reached, or is switched off, and the file is not in the cache."""


class TokenloomWarning(UserWarning):
    """The base of every warning that this package gives."""


class UnknownIdWarning(TokenloomWarning):
    """Decoding skipped an id that is outside the vocabulary."""


def file_error(error: OSError) -> FileError:
    """The same failure as one of ours, still an instance of its built-in class."""
    kinds = (
        MissingFileError,
        ExistingFileError,
        FilePermissionError,
        IsAFolderError,
        NotAFolderError,
    )
    kind = next((kind for kind in kinds if isinstance(error, kind.__bases__[1])), FileError)
    if error.errno is None:
        return kind(*error.args)
    return kind(error.errno, error.strerror, error.filename)


def warn(message: str, category: type[Warning] = TokenloomWarning) -> None:
    """Give a warning that points at the first caller outside this package."""
    package = os.path.dirname(__file__) + os.sep
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
