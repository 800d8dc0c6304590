"""Which files make a corpus, in what order, and what each one's name says that it holds."""

from __future__ import annotations

import errno
import glob
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NoReturn, TypeAlias

from .. import _arguments, errors
from .._arguments import StrPath

Inputs: TypeAlias = "StrPath | Iterable[StrPath]"

STANDARD_INPUT = Path("-")
INPUT_FORMATS = ("text", "jsonl", "parquet")
_FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".parquet": "parquet"}
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd"}


def compression_of(path: Path) -> str | None:
    return _COMPRESSIONS.get(path.suffix.lower())


def _inner_suffix(path: Path) -> str:
    return (path.with_suffix("") if compression_of(path) else path).suffix.lower()


def format_of(path: Path) -> str:
    return _FORMATS.get(_inner_suffix(path), "text")


def absolute(path: Path) -> Path:
    return path if path == STANDARD_INPUT else Path(os.path.abspath(path))


def find_files(inputs: Inputs, input_format: str | None = None) -> list[Path]:
    """The files of a corpus, in the order in which they are read.

    Each input is a file, a folder or a glob (`**` matches any depth). Inputs keep their order, and
    the files of one are sorted by path. A folder gives all that is under it, but for hidden files.
    If it has JSON Lines or Parquet, it gives only those and `.txt` files, so that a data set's
    README is not taken for a document. With `input_format="text"` it gives them all. "-" is
    standard input.
    """
    return find_files_except(inputs, input_format, lambda _: False)


def find_files_except(
    inputs: Inputs, input_format: str | None, unwanted: Callable[[Path], bool]
) -> list[Path]:
    """As `find_files`, with folders and globs passing over what is `unwanted`."""
    if isinstance(inputs, str | os.PathLike):
        inputs = [inputs]
    given = _arguments.items(inputs, "inputs", "a path, or a list of paths")
    if not given:
        raise errors.OptionError("inputs is empty: name a file, a folder or a glob")
    files = []
    for name in (os.fsdecode(_arguments.path(each, "an input")) for each in given):
        if name == "-" or (os.path.exists(name) and not os.path.isdir(name)):
            files.append(Path(name))
        elif found := _matches(name, input_format, unwanted):
            files += found
        else:
            is_plain = not os.path.exists(name) and glob.escape(name) == name
            reason = os.strerror(errno.ENOENT) if is_plain else "No files were found in"
            raise errors.MissingFileError(errno.ENOENT, reason, name)
    return files


def _matches(name: str, input_format: str | None, unwanted: Callable[[Path], bool]) -> list[Path]:
    found: set[Path] = set()
    for path in map(Path, [name] if os.path.isdir(name) else glob.iglob(name, recursive=True)):
        if path.is_dir():
            files = [file for file in _walk(path) if not unwanted(file)]
            found.update(files if input_format == "text" else _corpus_files(files))
        elif not unwanted(path):
            found.add(path)
    return sorted(found)


def _walk(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> NoReturn:
        raise errors.file_error(error)

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:  # Links can lead in a circle.
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def _corpus_files(files: list[Path]) -> list[Path]:
    if all(format_of(file) == "text" for file in files):
        return files
    kept = [file for file in files if _inner_suffix(file) in (*_FORMATS, ".txt")]
    if others := sorted(set(files).difference(kept)):
        more = f" and {len(others) - 1} more" if len(others) > 1 else ""
        errors.warn(
            f"passing over {others[0]}{more}: beside JSON Lines or Parquet, a folder's text files "
            'count only if they end in .txt. To read every file as text, pass input_format="text"'
        )
    return kept
