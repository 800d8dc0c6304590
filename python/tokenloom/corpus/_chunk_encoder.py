"""From chunks of a corpus to ids, as they go into shards."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import errors, processors
from .._checks import arguments
from .._checks.wording import option
from .._reader.records import Chunk, Parsed, Span
from .._tokenizer.tokenizer import Tokenizer
from ._checksums import checksums, end_to_end, joined
from ._shards import Documents

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Summary(NamedTuple):
    """All that a job's coordinator needs to know about an encoded chunk: everything but its ids."""

    span: Span
    offset: int
    extent: range
    lines: int
    faults: list[tuple[int, str]]
    lengths: NDArray[Any]
    checksums: NDArray[Any]
    #: The conversations that no row has room for, in the form of `faults`.
    too_long: Sequence[tuple[int, str]] = ()


def unwrap(tokenizer: Any) -> Tokenizer:
    """The tokenizer itself, or the one inside a preset."""
    inner = getattr(tokenizer, "_tokenizer", tokenizer)
    if not isinstance(inner, Tokenizer):
        raise arguments.wrong_type(tokenizer, "tokenizer", "a tokenloom.Tokenizer")
    return inner


def id_of(tokenizer: Tokenizer, token: str | int | None, name: str) -> int | None:
    """The id of a token that is given by its text or by its id."""
    if token is None:
        return None
    id = tokenizer.token_to_id(token) if isinstance(token, str) else arguments.natural(token, name)
    if id is None or tokenizer.id_to_token(id) is None:
        added = tokenizer.get_added_tokens_decoder().values()
        specials = ", ".join([repr(token.content) for token in added if token.special][:8])
        hint = f"; its special tokens include {specials}" if specials else ""
        raise errors.OptionError(f"{option(name)} {token!r} is not in the vocabulary{hint}")
    return id


def padding_id(tokenizer: Tokenizer, eos: int | None) -> int:
    """What fills up a row: the pad token, or else one that ends a text, or else a special one."""
    added = tokenizer.get_added_tokens_decoder()
    candidates = (
        getattr(tokenizer, "pad_token_id", None),
        eos,
        getattr(tokenizer, "eos_token_id", None),
        *sorted(id for id, token in added.items() if token.special),
    )
    return next((id for id in candidates if id is not None), 0)


def for_documents(
    tokenizer: Tokenizer, bos: int | None, eos: int | None, allow_special: bool
) -> Tokenizer:
    """A copy that neither cuts nor pads, and puts only `bos` and `eos` around a text."""
    twin = copy.copy(tokenizer)
    twin.no_padding()
    twin.no_truncation()
    twin.encode_special_tokens = not allow_special
    ends = {name: id for name, id in (("bos", bos), ("eos", eos)) if id is not None}
    template = [piece for piece in ("bos", "$A", "eos") if piece == "$A" or piece in ends]
    named = [{"id": k, "ids": [id], "tokens": [twin.id_to_token(id)]} for k, id in ends.items()]
    twin.post_processor = processors.TemplateProcessing(template, special_tokens=named)
    return twin


@dataclass(frozen=True)
class ChunkEncoder:
    """Parses and encodes chunks. Threads may share one."""

    #: From `for_documents`.
    tokenizer: Tokenizer
    dtype: str

    def __call__(self, chunk: Chunk) -> tuple[Summary, Documents]:
        if chunk.lines and chunk.lines.endswith(b"\n"):
            # Lines go to the engine as they are, and are parsed only to find the bad ones.
            with contextlib.suppress(errors.TextError):
                return self._encode(chunk, _as_they_lie(chunk.lines))
        return self._encode(chunk, chunk.parse())

    def _encode(self, chunk: Chunk, parsed: Parsed) -> tuple[Summary, Documents]:
        import numpy

        texts, lines, faults = end_to_end(parsed.texts), parsed.lines, parsed.faults
        try:
            flat = self.tokenizer.encode_flat(texts)
        except errors.EncodeError as error:
            raise errors.EncodeError(f"{chunk.span.path}: {error}") from None
        ids = flat.ids.astype(numpy.dtype(self.dtype).newbyteorder("<"), copy=False)
        lengths = numpy.diff(flat.bounds)
        sums = checksums(texts)
        summary = Summary(chunk.span, chunk.offset, chunk.extent, lines, faults, lengths, sums)
        return summary, Documents(ids, lengths, sums)


def _as_they_lie(lines: bytes) -> Parsed:
    """Lines that each end with a line feed."""
    import numpy

    ends = numpy.flatnonzero(numpy.frombuffer(lines, "uint8") == ord("\n")) + 1
    return Parsed(joined(lines, numpy.append(0, ends)), len(ends), [])
