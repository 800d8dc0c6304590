"""Turns a corpus into shards of ids.

files ▶ chunks ▶ encode (workers) ▶ cut into shards (here) ▶ write (workers) ▶ record (here)
"""

import contextlib
import hashlib
import json
import numbers
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .. import errors
from .._checks import arguments
from .._checks.arguments import StrPath
from .._checks.wording import either, option
from .._native import VERSION, lib
from .._native.buffers import read_bytes
from .._pretrained.auto import AutoTokenizer
from .._reader.documents import file_errors
from .._reader.files import MANIFEST, Inputs, absolute, find_files_except, is_job_file
from .._reader.records import BadRecord, Reading
from .._tokenizer.settings import assigned_settings
from .._tokenizer.tokenizer import Tokenizer
from ..implementations import BaseTokenizer
from . import _chunk_encoder
from ._chat_encoder import ChatEncoder, ChatReading
from ._chunk_encoder import ChunkEncoder
from ._dealing import Deal
from ._dealt_run import DealtRun, DealtSurvey
from ._ends import Marks
from ._extras import Extras
from ._formats import FORMATS, INT32_MAX
from ._job import Job, Stamp
from ._ledger import Ledger
from ._rows import RowShape
from ._run import PackProgress, Run
from ._shards import TRAIN, Layout, Shard
from ._survey import Survey
from ._workers import Threads, Workers

__all__ = ["PackProgress", "PackResult", "Shard", "pack"]

#: A text file this large is more likely to hold a document on each line than to be one.
_LARGE_DOCUMENT = 64 << 20
_LONGEST_ROW = 1 << 24


@dataclass(frozen=True)
class PackResult:
    """A finished job. `resumed_shards` counts the shards that were kept from an earlier run.

    `shards` are those for training. Any that are set aside are in `validation`, and in no total.
    `too_long` lists the conversations that were left out for having more tokens than a row.
    """

    __module__ = "tokenloom.corpus"

    manifest: Path
    shards: list[Shard]
    dtype: str
    skipped: list[BadRecord]
    resumed_shards: int
    too_long: Sequence[BadRecord] = ()
    validation: Sequence[Shard] = ()

    @property
    def documents(self) -> int:
        """The number of documents, or of conversations, in `shards`."""
        return sum(shard.documents for shard in self.shards)

    @property
    def tokens(self) -> int:
        """The number of tokens in `shards`, with `bos` and `eos`, and without padding."""
        return sum(shard.tokens for shard in self.shards)

    @property
    def rows(self) -> int | None:
        """The number of rows in `shards`, if the job had a `sequence_length`."""
        return sum(shard.rows or 0 for shard in self.shards) or None

    def to_dict(self) -> dict[str, Any]:
        """The same facts, ready for `json.dumps`."""
        return {
            "manifest": str(self.manifest),
            "dtype": self.dtype,
            "documents": self.documents,
            "tokens": self.tokens,
            "rows": self.rows,
            "shards": [shard._record() for shard in self.shards],
            "validation": [shard._record() for shard in self.validation],
            "resumed_shards": self.resumed_shards,
            "skipped": [record._asdict() for record in self.skipped],
            "too_long": [record._asdict() for record in self.too_long],
        }

    def __repr__(self) -> str:
        return (
            f"PackResult(documents={self.documents}, tokens={self.tokens}, dtype={self.dtype!r}, "
            f"shards={len(self.shards)}, skipped={len(self.skipped)})"
        )


def pack(
    tokenizer: Tokenizer | BaseTokenizer,
    inputs: Inputs,
    output: StrPath,
    *,
    format: str | None = None,
    chat: bool = False,
    chat_template: str | None = None,
    sequence_length: int | None = None,
    shuffle: bool = False,
    seed: int = 0,
    validation: float = 0.0,
    field: str = "text",
    input_format: str | None = None,
    split: str = "file",
    encoding: str = "utf-8",
    bos: str | int | None = None,
    eos: str | int | None = None,
    shard_tokens: int = 100_000_000,
    allow_special: bool = False,
    skip_bad: bool = False,
    overwrite: bool = False,
    tokenizer_name: str | None = None,
    ray: bool | str = False,
    progress: Callable[[PackProgress], None] | None = None,
) -> PackResult:
    """Encode a corpus into shards of ids, with a manifest of them and a copy of the tokenizer.

    The same call again keeps every shard that is still right, and writes the others. The
    tokenizer's post-processor, padding and truncation are not used.

    Args:
        inputs: Files, folders or globs. `read_documents` describes them, and the four options
            from `field` to `encoding`.
        output: The folder for the shards. Other files in it are never touched.
        format: "raw" (the default), "llmc", "megatron" or "parquet" (the only one for `chat`).
        chat: Take each record as a conversation, and write its `input_ids` and `labels`.
        chat_template: The name of one of the model's templates, or the Jinja of another.
        sequence_length: Write rows of this many tokens. Documents are joined and cut.
            Conversations stay whole, and one that is longer is listed in `too_long`.
        shuffle: Put the documents of all inputs in a random order, and not in the corpus's.
        seed: Decides that order, and which documents are set aside.
        validation: About this share of the documents, from 0 to 1, goes to shards of its own.
        bos: A token, or its id, to put before each document.
        eos: One to put after each.
        shard_tokens: The most tokens in a shard. A document that stays whole, and is longer,
            gets one to itself.
        allow_special: Whether a special token's text in a document becomes that token.
        skip_bad: List the records that hold no document, rather than stop at the first.
        overwrite: Replace another job's shards in `output`, once this job's are all written.
        tokenizer_name: What the manifest calls the tokenizer. By default, the name or path
            that it was loaded by.
        ray: A cluster's address; or True for the Ray that is connected, or that `RAY_ADDRESS`
            names, or else one that starts on this machine.
        progress: Is called after every few megabytes.
    """
    tokenizer = _with_settings(_chunk_encoder.unwrap(tokenizer))
    chat = arguments.flag(chat, "chat")
    reading = (ChatReading if chat else Reading)(field, input_format, split, encoding)
    if format is None:
        format = "parquet" if chat else "raw"
    options: dict[str, Any] = asdict(reading) | {
        "format": arguments.choice(format, "format", FORMATS),
        "bos": _chunk_encoder.id_of(tokenizer, bos, "bos"),
        "eos": _chunk_encoder.id_of(tokenizer, eos, "eos"),
        "shard_tokens": _shard_size(shard_tokens, format),
        "allow_special": arguments.flag(allow_special, "allow_special"),
        "skip_bad": arguments.flag(skip_bad, "skip_bad"),
    }
    options |= _chat_options(options, chat, chat_template)
    if deal := _deal(shuffle, seed, validation):
        options |= deal._asdict()
    if tokenizer_name is None:
        tokenizer_name = tokenizer._name
    else:
        arguments.text(tokenizer_name, "tokenizer_name")
    shape = None
    if sequence_length is not None:
        pad = _chunk_encoder.padding_id(tokenizer, options["eos"])
        shape = RowShape(_row_length(sequence_length), pad)
        options |= {"sequence_length": shape.length, "pad": pad}
    overwrite = arguments.flag(overwrite, "overwrite")
    if getattr(tokenizer.model, "dropout", None) or getattr(tokenizer.model, "alpha", None):
        raise errors.OptionError("a job must be repeatable: unset the model's dropout or alpha")
    folder = Path(os.path.abspath(os.fsdecode(arguments.path(output, "output"))))
    files = _input_files(inputs, input_format, folder)
    dtype = FORMATS[format].dtype_for(tokenizer._native.highest_id())
    encoder: ChatEncoder | ChunkEncoder
    if chat:
        encoder = ChatEncoder.of(tokenizer, chat_template, reading, allow_special, shape)
    else:
        ends = options["bos"], options["eos"]
        encoder = ChunkEncoder(_chunk_encoder.for_documents(tokenizer, *ends, allow_special), dtype)
    stamps = [*map(Stamp.of, files)]
    fingerprint, extras = _saved(tokenizer, chat, chat_template)
    job = Job(VERSION, {"name": tokenizer_name} | fingerprint, options, stamps)
    _warn_of_large_documents(stamps, reading)

    with file_errors(folder), _workers(ray) as workers:
        survey = (DealtSurvey if deal else Survey)(job, reading, workers, encoder if chat else None)
        ledger = Ledger(folder, survey, overwrite, extras)
        with ledger.opened():
            if not ledger.is_finished:
                marks = Marks(options["bos"], options["eos"])
                layout = Layout(ledger.workplace, format, encoder.dtype, chat, shape, marks)
                work = ledger, encoder, layout, progress or (lambda _: None)
                (DealtRun(*work, deal) if deal else Run(*work)).finish()
    return _result(ledger, encoder.dtype)


def _with_settings(tokenizer: Tokenizer) -> Tokenizer:
    """Those that were assigned to a plain tokenizer count, as they do when it is saved."""
    if isinstance(tokenizer, AutoTokenizer) or not assigned_settings(tokenizer):
        return tokenizer
    return AutoTokenizer.from_tokenizer(tokenizer)._named(tokenizer._name)


def _result(ledger: Ledger, dtype: str) -> PackResult:
    """Also warns of what the user would not expect in it."""
    shards = [entry.shard for entry in ledger.entries if entry.shard.split == TRAIN]
    aside = [entry.shard for entry in ledger.entries[len(shards) :]]
    skipped = [record for entry in ledger.entries for record in entry.cut.skipped]
    too_long = [record for entry in ledger.entries for record in entry.cut.too_long]
    manifest = ledger.folder / MANIFEST
    if too_long:
        _warn_of_long_conversations(too_long, manifest)
    if ledger.job.options.get("validation") and not aside:
        errors.warn(f"no document fell to {option('validation')}: give it a larger share")
    return PackResult(manifest, shards, dtype, skipped, ledger.resumed, too_long, aside)


def _deal(shuffle: object, seed: object, validation: object) -> Deal | None:
    """None if every document stays where it is."""
    if not isinstance(validation, numbers.Real) or isinstance(validation, bool):
        raise arguments.wrong_type(validation, "validation", "a share, such as 0.01")
    deal = Deal(
        arguments.flag(shuffle, "shuffle"), arguments.integer(seed, "seed"), float(validation)
    )
    if not 0 <= deal.validation < 1:
        raise errors.OptionError(
            f"{option('validation')} must be a share below 1, such as 0.01, not {validation}"
        )
    if deal.shuffle or deal.validation:
        return deal
    if deal.seed:
        errors.warn(f"{option('seed')} does nothing without {option('shuffle')}")
    return None


def _chat_options(options: dict[str, Any], chat: bool, template: str | None) -> dict[str, Any]:
    """What a job for conversations records beside `options`, which must suit it."""
    if not chat:
        if template is not None:
            raise errors.OptionError(f"{option('chat_template')} needs {option('chat')}")
        return {}
    if options["format"] != "parquet":
        raise errors.OptionError(
            f"{option('chat')} writes labels, which only {option('format', 'parquet')} can hold"
        )
    for name in ("bos", "eos"):
        if options[name] is not None:
            raise errors.OptionError(
                f"{option('chat')} takes no {option(name)}: the chat template writes those tokens"
            )
    given = None if template is None else arguments.text(template, "chat_template").encode()
    return {"chat": True, "chat_template_sha256": given and hashlib.sha256(given).hexdigest()}


def _row_length(tokens: object) -> int:
    length = arguments.integer(tokens, "sequence_length")
    if not 1 <= length <= _LONGEST_ROW:
        name = option("sequence_length")
        raise errors.OptionError(f"{name} must be from 1 to {_LONGEST_ROW}, not {length}")
    return length


def _shard_size(tokens: object, format: str) -> int:
    size = arguments.integer(tokens, "shard_tokens")
    if size < 1:
        raise errors.OptionError(f"{option('shard_tokens')} must be at least 1, not {size}")
    if format == "llmc" and size > INT32_MAX:
        raise errors.OptionError(f"an llmc shard holds at most {INT32_MAX} tokens, not {size}")
    return min(size, 1 << 62)


def _input_files(inputs: Inputs, input_format: str | None, folder: Path) -> list[Path]:
    """The corpus. The output folder may lie inside it, and must not feed the job's next run."""

    def is_output(path: Path) -> bool:
        return is_job_file(path.name) and path.parent.resolve() == folder.resolve()

    files = find_files_except(inputs, input_format, is_output)
    for path in filter(is_output, files):
        raise errors.OptionError(f"{path} is both an input and an output: choose another folder")
    return [*map(absolute, files)]


def _saved(tokenizer: Tokenizer, chat: bool, template: str | None) -> tuple[dict[str, Any], Extras]:
    """The checksums of what decides the ids, and the folder's copy of the tokenizer."""
    # These are the bytes of `to_str()`, without the time that a str of megabytes takes.
    saved = read_bytes(lib.tl_tokenizer_to_json, tokenizer._handle, False)
    config = tokenizer._native_config()
    settings = config.to_json().encode()
    parts = {"sha256": saved, "config_sha256": settings} if chat else {"sha256": saved}
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in parts.items()}
    if template not in (None, *(named.name for named in config.fields().chat_templates)):
        settings = json.dumps(json.loads(settings) | {"chat_template": template}).encode()
    return sums, Extras(saved, settings if chat or isinstance(tokenizer, AutoTokenizer) else None)


def _warn_of_long_conversations(too_long: list[BadRecord], manifest: Path) -> None:
    count = f"{len(too_long):,} conversations are" if too_long[1:] else "1 conversation is"
    errors.warn(f"{count} too long, and left out; {manifest} lists each. {too_long[0]}")


def _warn_of_large_documents(inputs: list[Stamp], reading: Reading) -> None:
    for path in (Path(input.path) for input in inputs if input.bytes > _LARGE_DOCUMENT):
        if reading.is_one_document(path):
            errors.warn(
                f"{path} is taken as one document, and held in memory whole; "
                f"if each line is a document, {either('split it by line', 'pass --lines')}"
            )
            return


def _workers(ray: bool | str) -> contextlib.AbstractContextManager[Workers]:
    if not isinstance(ray, str) and not arguments.flag(ray, "ray"):
        return contextlib.nullcontext(Threads())
    from ._cluster import connected

    return connected(ray if isinstance(ray, str) else None)
