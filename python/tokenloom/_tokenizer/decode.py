"""From ids to text through the C ABI, at once or in a stream."""

from __future__ import annotations

import array
from collections.abc import Callable, Iterable, Set
from itertools import accumulate
from typing import Any, Literal, TypeAlias

from .._checks.arguments import choice, flag, integer, items, utf8
from .._native import check, ffi, lib
from .._native.buffers import read_bytes, read_object, read_strings
from .._native.builtins import address, pack_ids, step
from ..errors import UnknownIdError, UnknownIdWarning, warn

Unknown: TypeAlias = Literal["warn", "skip", "error"]

WARN = lib.TL_DECODE_WARN
WARN_AND_KEEP = WARN | lib.TL_DECODE_KEEP_SPECIAL_TOKENS
_UNKNOWN = {"warn": 0, "skip": lib.TL_DECODE_IGNORE_UNKNOWN, "error": lib.TL_DECODE_REJECT_UNKNOWN}
_INT64 = range(-(2**63), 2**63)


def flags_of(skip_special_tokens: object, unknown: object) -> int:
    skip = flag(skip_special_tokens, "skip_special_tokens")
    keep = 0 if skip else lib.TL_DECODE_KEEP_SPECIAL_TOKENS
    return int(WARN | keep | _UNKNOWN[choice(unknown, "unknown", _UNKNOWN)])


def _to_bytes(ids: Any, flags: int, name: str) -> bytes:
    """Ids as the memory of an `int64_t` array, without those that do not fit in one."""
    is_array = type(ids).__name__ == "ndarray" and ids.ndim == 1 and ids.dtype.kind in "iu"
    if is_array and (ids.dtype.name != "uint64" or int(ids.max(initial=0)) in _INT64):
        return bytes(ids.astype("int64", copy=False).tobytes())
    ids = items(ids, name, "a list of ints")
    if (packed := pack_ids(ids)) is not None:
        return packed
    numbers = [integer(id, f"item {index} of {name}") for index, id in enumerate(ids)]
    if too_large := [id for id in numbers if id not in _INT64]:
        _report_unknown(too_large[0], flags)
    return array.array("q", (id for id in numbers if id in _INT64)).tobytes()


def _report_unknown(id: int, flags: int) -> None:
    """Do as the engine would, for an id that cannot be handed to it."""
    if flags & lib.TL_DECODE_REJECT_UNKNOWN:
        raise UnknownIdError(f"id {id} is not in the vocabulary")
    if not flags & lib.TL_DECODE_IGNORE_UNKNOWN:
        warn(f"id {id} is not in the vocabulary and skipped", UnknownIdWarning)


def _pack(ids: Any, flags: int, name: str = "ids") -> Any:
    return ffi.from_buffer("int64_t[]", _to_bytes(ids, flags, name))


def _is_single(id: object) -> bool:
    return not isinstance(id, Iterable) or getattr(id, "ndim", None) == 0


class TextStream:
    """Decodes ids as they arrive. The pieces and `finish()` join to what `decode` gives.

    With stop strings, they join to the text before the first of those.
    """

    __slots__ = ("_address", "_flags", "_handle", "_stops")

    def __init__(self, handle: Any) -> None:
        self._handle, self._address, self._flags = handle, address(handle), WARN
        self._stops: tuple[str, ...] = ()

    @classmethod
    def _open(
        cls, flags: int, stops: tuple[str, ...], function: Callable[..., int], *arguments: object
    ) -> TextStream:
        """Call a C function that makes a `tl_stream` with these flags and stop strings."""
        stream = cls(read_object("stream", function, *arguments))
        stream._flags, stream._stops = flags, stops
        return stream

    def step(self, id: int | Iterable[int]) -> str | None:
        """Feed one id, or several. Returns the new text, or None while there is none."""
        if type(id) is not int or (text := step(self._address, id)) is None:
            ids = _pack([id] if _is_single(id) else id, self._flags, "id")
            text = read_bytes(lib.tl_stream_feed, self._handle, ids, len(ids)).decode()
        return text or None

    def finish(self) -> str:
        """The text that was held back, such as half a character. The stream then starts afresh."""
        return read_bytes(lib.tl_stream_finish, self._handle).decode()

    @property
    def stopped(self) -> str | None:
        """The stop string that ended the text, or None. Until `finish()`, more ids are ignored."""
        index = ffi.new("uint32_t *")
        check(lib.tl_stream_stopped(self._handle, index))
        return None if index[0] == lib.TL_NONE else self._stops[index[0]]

    def __copy__(self) -> TextStream:
        return self._open(self._flags, self._stops, lib.tl_stream_clone, self._handle)

    def __deepcopy__(self, memo: object) -> TextStream:
        return self.__copy__()


def to_text(handle: Any, ids: Iterable[int], flags: int) -> str:
    packed = _pack(ids, flags)
    return read_bytes(lib.tl_decode_i64, handle, packed, len(packed), flags).decode()


def to_texts(handle: Any, sequences: Iterable[Iterable[int]], flags: int) -> list[str]:
    listed = enumerate(items(sequences, "sequences", "a list of lists of ints"))
    rows = [pack_ids(row) or _to_bytes(row, flags, f"sequence {at}") for at, row in listed]
    ids = ffi.from_buffer("int64_t[]", b"".join(rows))
    bounds = [size // 8 for size in accumulate(map(len, rows), initial=0)]
    arguments = (handle, ids, len(ids), bounds, len(rows), flags)
    return read_strings(lib.tl_decode_batch, *arguments)


def _stop_strings(stop: str | Iterable[str] | None) -> tuple[str, ...]:
    if stop is None:
        return ()
    if isinstance(stop, str):
        return (stop,)
    # Their order decides nothing, so a set will do.
    return tuple(stop if isinstance(stop, Set) else items(stop, "stop", "a str or a list of them"))


def open_stream(
    handle: Any, ids: Iterable[int] | None, flags: int, stop: str | Iterable[str] | None
) -> TextStream:
    stops = _stop_strings(stop)
    encoded = [ffi.from_buffer(utf8(each, "a stop string")) for each in stops]
    arguments = (handle, flags, [(each, len(each)) for each in encoded], len(stops))
    stream = TextStream._open(flags, stops, lib.tl_stream_new_with_stops, *arguments)
    if ids is not None:
        prompt = _pack(ids, flags)
        check(lib.tl_stream_prime(stream._handle, prompt, len(prompt)))
    return stream
