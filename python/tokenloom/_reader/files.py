"""Which files make a corpus, in what order, and what each one's name says that it holds."""

from __future__ import annotations

import contextlib
import errno
import fnmatch
import functools
import glob
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn, TypeAlias

from .. import errors
from .._checks import arguments
from .._checks.arguments import StrPath
from .._checks.wording import option

Inputs: TypeAlias = "StrPath | Iterable[StrPath]"

STANDARD_INPUT = Path("-")
INPUT_FORMATS = ("text", "jsonl", "json", "csv", "tsv", "parquet", "arrow")
_FORMATS = {f".{name}": name for name in INPUT_FORMATS[1:]} | {
    ".ndjson": "jsonl",
    ".arrows": "arrow",
    ".feather": "arrow",
    ".ipc": "arrow",
}
_COMPRESSED = (".gz", ".zst", ".zstd", ".xz", ".bz2")

MANIFEST, JOURNAL = "manifest.json", "manifest.journal"
#: Matches the name of any format's shard file, finished or not.
SHARD_NAME = re.compile(
    r"((shard|validation)-\d{6,}\.(bin|idx|parquet)|ends-of-(shard|validation)-\d{6,}\.u64)"
    r"(\.partial)?"
)
#: Matches the names under which a pack holds its tokenizer.
EXTRA_NAME = re.compile(r"tokenizer(_config)?(-[0-9a-f]{16})?\.json")
CARD, CARD_START = "README.md", "---\n# Written by tokenloom pack.\n"
_MANIFEST_START = re.compile(rb'\s*\{\s*"format":\s*"tokenloom-pack"')
_TOKENIZER_START = re.compile(rb'\s*\{\s*"version":\s*"1\.0",\s*"truncation"')
#: What a model's folder has beside its tokenizer.json.
_MODEL_EXTRA = re.compile(
    r"(tokenizer_config|special_tokens_map|added_tokens|vocab|(generation_)?config)\.json"
    r"|(vocab|merges)\.txt|.*\.(jinja|model)"
)
_SPARK_MARKER = re.compile(
    r"_(temporary|SUCCESS|(started|committed)_\d+|delta_log|(spark_|common_)?metadata)"
)
#: What `datasets` keeps beside the rows that it saves: notes, and the results of `map`.
_DATASETS_EXTRA = re.compile(r"(dataset_info|state)\.json|cache-\w+\.arrow")


def is_named_compressed(path: Path) -> bool:
    return path.name.lower().endswith(_COMPRESSED, 1)


def _inner_suffix(path: Path) -> str:
    return (path.with_suffix("") if is_named_compressed(path) else path).suffix.lower()


def format_of(path: Path) -> str:
    return _FORMATS.get(_inner_suffix(path), "text")


def absolute(path: Path) -> Path:
    return path if path == STANDARD_INPUT else Path(os.path.abspath(path))


def is_job_file(name: str) -> bool:
    """Whether a packing job might write a file of this name."""
    name = name.removesuffix(".partial")
    return name in (MANIFEST, JOURNAL) or any(it.fullmatch(name) for it in (SHARD_NAME, EXTRA_NAME))


def find_files(inputs: Inputs, input_format: str | None = None) -> list[Path]:
    """The files of a corpus, in the order in which they are read.

    Each input is a file, a folder or a glob (`**` matches any depth). Inputs keep their order, and
    the files of one are sorted by path. "-" is standard input.

    A folder gives all that is under it, but for names that start with `.` or `_`, what `pack`
    wrote, and saved tokenizers. If it has files of records, it gives only those and `.txt` files,
    so that a data set's README is not taken for a document. With `input_format="text"` it gives the
    others too.

    A file that a folder or a glob leads to again is read once. One that is itself named twice is
    read twice. Both get a warning.

    A glob's wildcards stay out of folders that start with `.` or `_` too. The notes and caches in a
    folder that `datasets` saved are left out.
    """
    return find_files_except(inputs, input_format, lambda _: False)


def find_files_except(
    inputs: Inputs, input_format: str | None, unwanted: Callable[[Path], bool]
) -> list[Path]:
    """As `find_files`, with folders and globs passing over what is `unwanted`."""
    if isinstance(inputs, str | os.PathLike):
        inputs = [inputs]
    given = arguments.items(inputs, "inputs", "a path, or a list of paths")
    if not given:
        raise errors.OptionError("inputs is empty: name a file, a folder or a glob")
    files: list[tuple[Path, bool]] = []
    fruitless = None
    for name in _without_markers([os.fsdecode(arguments.path(it, "an input")) for it in given]):
        if (
            name == "-"
            or os.path.isfile(name)
            or (os.path.exists(name) and not os.path.isdir(name))
        ):
            files.append((Path(name), True))
        elif found := _matches(name, input_format, unwanted):
            files += ((path, False) for path in found)
        elif holds_a_pack(Path(name)) or _is_tokenizer(Path(name, "tokenizer.json")):
            fruitless = name  # The shell's `corpus/*` names an output folder too.
        else:
            raise _no_files(name)
    if fruitless and not files:
        raise _no_files(fruitless)
    return _without_repeats(files)


def _without_markers(names: list[str]) -> list[str]:
    """The shell's `corpus/*` names what Spark left there too, beside the data."""
    markers = {name for name in names if _SPARK_MARKER.fullmatch(Path(name).name)}
    has_data = {Path(name).parent for name in names if name not in markers}
    markers = {name for name in markers if Path(name).parent in has_data}
    if folders := sorted(filter(os.path.isdir, markers)):
        errors.warn(
            f"passing over {_some(folders)}: it is Spark's own. To read it, name the files in it"
        )
    return [name for name in names if name not in markers]


def _no_files(name: str) -> errors.MissingFileError:
    is_plain = not os.path.exists(name) and glob.escape(name) == name
    reason = os.strerror(errno.ENOENT) if is_plain else "No files were found in"
    return errors.MissingFileError(errno.ENOENT, reason, name)


def _matches(name: str, input_format: str | None, unwanted: Callable[[Path], bool]) -> list[Path]:
    is_pack = functools.cache(holds_a_pack)

    def is_wanted(path: Path) -> bool:
        is_output = (is_job_file(path.name) or _is_card(path)) and is_pack(path.parent)
        return not (is_output or _is_datasets_extra(path) or unwanted(path))

    found: set[Path] = set()
    walks = []
    for path in [Path(name)] if os.path.isdir(name) else _glob(name):
        if path.is_dir():
            walks.append(_without_private([*filter(is_wanted, _walk(path))]))
        elif is_wanted(path):
            found.add(path)
    saved = _saved_tokenizers(found.union(*walks))
    for walk in walks:
        files = [file for file in walk if file not in saved]
        found.update(files if input_format == "text" else _corpus_files(files))
    return sorted(found - saved)


def _glob(pattern: str) -> Iterator[Path]:
    """A wildcard leads into no `_temporary`, and to no `_SUCCESS`, unless it starts with `_`."""
    spelled = [part for part in Path(pattern).parts if part.startswith("_")]
    for path in map(Path, glob.iglob(pattern, recursive=True)):
        parts = path.parent.parts if path.suffix else path.parts
        private = (part for part in parts if part.startswith("_"))
        if all(any(fnmatch.fnmatch(part, each) for each in spelled) for part in private):
            yield path


def _walk(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> NoReturn:
        raise errors.file_error(error)

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:  # Links can lead in a circle.
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "_")))
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def holds_a_pack(folder: Path) -> bool:
    """Whether a packing job has written here, finished or not."""
    if any(os.path.exists(folder / name) for name in (JOURNAL, f"{JOURNAL}.partial")):
        return True
    return bool(_MANIFEST_START.match(_head(folder / MANIFEST)))


def _head(path: Path) -> bytes:
    """The first bytes of a regular file, or none."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(100)
    return b""


def _is_card(path: Path) -> bool:
    """Whether this is a README that a packing job wrote."""
    is_named = path.name.removesuffix(".partial") == CARD
    return is_named and _head(path).startswith(CARD_START.encode())


def _is_tokenizer(path: Path) -> bool:
    is_json = path.suffix == ".json"
    return bool(_TOKENIZER_START.match(_head(path))) if is_json else path.suffix == ".loom"


def _saved_tokenizers(files: set[Path]) -> set[Path]:
    """Their files, with a warning. One that was trained on a folder is often saved in it."""
    saved = {*filter(_is_tokenizer, files)}
    folders = {file.parent for file in saved if file.name == "tokenizer.json"}
    folders |= {folder / "additional_chat_templates" for folder in folders}
    saved |= {it for it in files if it.parent in folders and _MODEL_EXTRA.fullmatch(it.name)}
    if saved:
        errors.warn(
            f"passing over {_some(sorted(saved))}: a saved tokenizer is no part of a corpus. To "
            "read such a file, name it"
        )
    return saved


def _is_datasets_extra(path: Path) -> bool:
    if _DATASETS_EXTRA.fullmatch(path.name):
        return path.with_name("dataset_info.json").exists()
    return path.name == "dataset_dict.json"


def _without_private(files: list[Path]) -> list[Path]:
    """Spark's markers, such as `_SUCCESS`, go without a word. An `__init__.py` might be missed."""
    if missed := [file for file in files if file.name.startswith("_") and file.suffix]:
        errors.warn(
            f"passing over {_some(sorted(missed))}: in a folder, names that start with _ do not "
            "count. To read such a file, name it"
        )
    return [file for file in files if not file.name.startswith("_")]


def _corpus_files(files: list[Path]) -> list[Path]:
    if all(format_of(file) == "text" for file in files):
        return files
    kept = [file for file in files if _inner_suffix(file) in (*_FORMATS, ".txt")]
    if others := sorted(set(files).difference(kept)):
        errors.warn(
            f"passing over {_some(others)}: beside files of records, a folder's text files "
            "count only if they end in .txt. To read every file as text, pass "
            + option("input_format", "text")
        )
    return kept


def _without_repeats(files: list[tuple[Path, bool]]) -> list[Path]:
    """`files` has each path, and whether it was named itself rather than found."""
    first: dict[object, tuple[Path, bool]] = {}
    kept, dropped, repeated = [], [], []
    for entry in files:
        path, is_named = entry
        original = first.setdefault(_identity(path), entry)
        if original is entry:
            kept.append(path)
            continue
        shown = str(path) if path == original[0] else f"{path} (the same file as {original[0]})"
        if is_named and original[1]:
            kept.append(path)
            repeated.append(shown)
        else:
            dropped.append(shown)
    if dropped:
        errors.warn(f"the corpus has {_some(dropped)} twice; reading it once")
    if repeated:
        errors.warn(f"the corpus names {_some(repeated)} twice; reading it twice")
    return kept


def _identity(path: Path) -> object:
    """What is equal for all the names of one regular file."""
    with contextlib.suppress(OSError):
        if (name := str(path)) != "-" and stat.S_ISREG((status := os.stat(name)).st_mode):
            # Some mounts have no inode numbers.
            return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
    return object()


def _some(files: Sequence[object]) -> str:
    return f"{files[0]} and {len(files) - 1} more" if len(files) > 1 else str(files[0])
