"""The Tokenizer's methods from text to tokens.

The common calls try a built-in function first, and check an argument only once that has declined.
"""

from __future__ import annotations

import copy
import json
from collections.abc import Coroutine, Iterable, Mapping
from typing import Any

from . import _batch, _settings
from ._aliases import EncodeInput, InputSequence
from ._arguments import flag, items, utf8
from ._arrays import Arrays, FlatEncoding, run_arrays, run_flat
from ._background import in_background
from ._buffers import read_ids
from ._builtins import encode, encode_batch, encode_ids
from ._encoding import Encoding, adopt, handle_of, read_capsules, read_encoding
from ._native import check, ffi, lib
from ._settings import Padding, Truncation
from ._threads import interruptibly
from ._vocabulary import Vocabulary
from .errors import OptionError

_OFFSETS = lib.TL_ENCODE_CHAR_OFFSETS
_BARE = lib.TL_ENCODE_NO_SPECIAL_TOKENS


class Encoder(Vocabulary):
    __slots__ = ()

    def _options(
        self, flags: int, specials: bool, padding: Padding, truncation: Truncation, as_text: object
    ) -> Any:
        flags |= _settings.call_flags(specials, as_text)
        if padding is False:
            flags, padding = flags | lib.TL_ENCODE_NO_PADDING, None
        if truncation is False:
            flags |= lib.TL_ENCODE_NO_TRUNCATION
        cut = None if truncation is None or truncation is False else self._cut(truncation)
        if cut is None and padding is None:
            return _settings.flags_struct(flags)
        structs = {"truncation": _settings.truncation_struct(**cut)} if cut else {}
        if padding is not None:
            max_length = (cut or self._default_truncation()).get("max_length")
            structs["padding"] = _settings.padding_struct(**self._fill(padding, max_length))
        return _settings.options_struct(flags, **structs)

    def _options_for_ids(
        self, flags: int, specials: bool, padding: Padding, truncation: Truncation, as_text: object
    ) -> Any:
        """As `_options`, but the call's choices take no stride, and no length from the file."""
        if isinstance(padding, Mapping) and not self._pads_ids():
            padding = {"length": None, **padding}
        if truncation is not None and truncation is not False:
            truncation = {"stride": 0} | _settings.truncation_changes(truncation)
        return self._options(flags, specials, padding, truncation, as_text)

    def _pads_ids(self) -> bool:
        return bool(self._fact("pads_ids", self._native.pads_ids))

    def _cut(self, truncation: Truncation) -> dict[str, Any]:
        cut = self._default_truncation() | _settings.truncation_changes(truncation)
        if "max_length" not in cut:
            raise OptionError("this tokenizer has no length to truncate to: give one, such as 512")
        return cut

    def _fill(self, padding: Padding, max_length: int | None) -> dict[str, Any]:
        changes = _settings.padding_changes(padding, max_length)
        if "pad_token" in changes and "pad_id" not in changes:
            changes["pad_id"] = self.token_to_id(token := changes["pad_token"])
            if changes["pad_id"] is None:
                raise OptionError(f"the pad token {token!r} is not in the vocabulary: give pad_id")
        elif "pad_id" in changes and (token := self.id_to_token(changes["pad_id"])) is not None:
            changes.setdefault("pad_token", token)
        fill = self._default_padding() | changes
        return fill if "pad_id" in fill else self._padding_of_vocabulary() | fill

    def _padding_of_vocabulary(self) -> dict[str, Any]:
        """Raises `OptionError` if the vocabulary has no pad token."""

        def ask() -> dict[str, Any]:
            return _settings.padding_from_json(json.loads(self._native.default_padding()))

        return self._fact("padding_of_vocabulary", ask)

    def _has_pad_token(self) -> bool:
        try:
            return bool(self._fill(True, None))
        except OptionError:
            return False

    def _pads_to_longest(self, options: Any) -> bool:
        """If so, the texts of a batch depend on each other, and it cannot cross in slabs."""
        if options.padding:
            return bool(options.padding.length == lib.TL_NONE)
        stored = None if options.flags & lib.TL_ENCODE_NO_PADDING else self.padding
        return stored is not None and stored["length"] is None

    def encode(
        self,
        sequence: InputSequence,
        pair: InputSequence | None = None,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        *,
        padding: Padding = None,
        truncation: Truncation = None,
        encode_special_tokens: bool | None = None,
    ) -> Encoding:
        """Encode one text, or a pair.

        The last three options hold for this call alone. None uses the tokenizer's own setting.

        Args:
            sequence: The text, or its words if `is_pretokenized`.
            pair: A second one.
            is_pretokenized: Whether the input is split into words already.
            add_special_tokens: Whether the post-processor adds its tokens, such as `[CLS]`.
            padding: False for none; True or "longest" for the longest in the batch; a length;
                "max_length" for the truncation's; or a dict of `enable_padding`'s arguments.
            truncation: False for none; a length; a strategy; True for the tokenizer's own length;
                or a dict of `enable_truncation`'s arguments.
            encode_special_tokens: Whether special tokens in the input are ordinary text.
        """
        source = sequence if pair is None else (sequence, pair)
        is_plain = padding is truncation is encode_special_tokens is None
        if is_plain and is_pretokenized is False and type(add_special_tokens) is bool:
            flags = _OFFSETS if add_special_tokens else _OFFSETS | _BARE
            if capsule := encode(self._address, sequence, pair, flags):
                return adopt(capsule, source)
        choices = (add_special_tokens, padding, truncation, encode_special_tokens)
        if pair is None and is_pretokenized is False:
            data = _batch.sequence_text(sequence, "sequence")
            options = self._options(_OFFSETS, *choices)
            encoding = read_encoding(lib.tl_encode, self._handle, data, len(data), options)
            encoding._source = source
            return encoding
        sequences = (sequence,) if pair is None else (sequence, pair)
        input = _batch.join(sequences, flag(is_pretokenized, "is_pretokenized"))
        return self._encode_batch([input], is_pretokenized, _OFFSETS, choices)[0]

    def encode_ids(
        self,
        text: str,
        add_special_tokens: bool = True,
        padding: Padding = None,
        truncation: Truncation = None,
        encode_special_tokens: bool | None = None,
    ) -> list[int]:
        """The ids of one text. This is the cheapest single call.

        It cuts and pads only if the program asks, here or with `enable_truncation` and
        `enable_padding`. Unlike `encode`, it ignores what the tokenizer's file stored.
        """
        is_plain = padding is truncation is encode_special_tokens is None
        if is_plain and type(add_special_tokens) is bool:
            ids = encode_ids(self._address, text, 0 if add_special_tokens else _BARE)
            if ids is not None:
                return ids
        options = self._options_for_ids(
            0, add_special_tokens, padding, truncation, encode_special_tokens
        )
        data = utf8(text, "text")
        return read_ids(lib.tl_encode_ids, self._handle, data, len(data), options)

    def count(
        self, text: str, add_special_tokens: bool = True, encode_special_tokens: bool | None = None
    ) -> int:
        """The number of tokens in `text`, with no truncation or padding."""
        options = _settings.flags_struct(
            _settings.call_flags(add_special_tokens, encode_special_tokens)
        )
        data, out = utf8(text, "text"), ffi.new("size_t *")
        check(lib.tl_count(self._handle, data, len(data), options, out))
        count: int = out[0]
        return count

    def _encode_batch(
        self, inputs: Any, pre_split: bool, flags: int, choices: tuple[Any, ...]
    ) -> list[Encoding]:
        layout = _batch.WORDS if flag(pre_split, "is_pretokenized") else _batch.PAIRS
        specials, padding, truncation, as_text = choices
        if padding is truncation is as_text is None and type(specials) is bool:
            flags |= 0 if specials else _BARE
            if (capsules := encode_batch(self._address, inputs, layout, flags)) is not None:
                return [*map(adopt, capsules, inputs)]
        options = self._options(flags, *choices)
        inputs = items(inputs, "input", "a list of texts or pairs")
        capsules = []
        for batch, is_long in _batch.slabs(inputs, layout, self._pads_to_longest(options)):
            arguments = (lib.tl_encode_batch, self._handle, batch, options)
            capsules += interruptibly(is_long, read_capsules, *arguments)
        return [*map(adopt, capsules, inputs)]

    def encode_batch(
        self,
        input: Iterable[EncodeInput],
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        *,
        padding: Padding = None,
        truncation: Truncation = None,
        encode_special_tokens: bool | None = None,
    ) -> list[Encoding]:
        """Encode many texts or pairs, in parallel. The options are those of `encode`."""
        choices = (add_special_tokens, padding, truncation, encode_special_tokens)
        return self._encode_batch(input, is_pretokenized, _OFFSETS, choices)

    def encode_batch_fast(
        self,
        input: Iterable[EncodeInput],
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        *,
        padding: Padding = None,
        truncation: Truncation = None,
        encode_special_tokens: bool | None = None,
    ) -> list[Encoding]:
        """As `encode_batch`, with no offsets worked out. `encode_flat` is faster still."""
        choices = (add_special_tokens, padding, truncation, encode_special_tokens)
        return self._encode_batch(input, is_pretokenized, 0, choices)

    def encode_flat(
        self,
        texts: Iterable[str],
        add_special_tokens: bool = True,
        offsets: bool = False,
        *,
        padding: Padding = None,
        truncation: Truncation = None,
        encode_special_tokens: bool | None = None,
    ) -> FlatEncoding:
        """Encode many texts into flat NumPy arrays. This is the fastest way to encode in bulk.

        Args:
            texts: Strings, or an Arrow array of them, which is read where it lies.
            offsets: Whether to work out each token's place in its text.

        The other options are those of `encode`. It cuts and pads as `encode_ids` does.
        """
        flags = _OFFSETS if flag(offsets, "offsets") else 0
        options = self._options_for_ids(
            flags, add_special_tokens, padding, truncation, encode_special_tokens
        )
        whole = self._pads_to_longest(options) and (bool(options.padding) or self._pads_ids())
        return run_flat(self._handle, options, _batch.text_slabs(texts, whole), offsets)

    def encode_arrays(
        self,
        texts: Iterable[EncodeInput],
        pairs: Iterable[InputSequence] | None = None,
        max_length: int | None = None,
        *,
        add_special_tokens: bool = True,
        is_pretokenized: bool = False,
        padding: Padding = None,
        truncation: Truncation = None,
        encode_special_tokens: bool | None = None,
    ) -> Arrays:
        """Encode a batch into `input_ids`, `attention_mask` and `token_type_ids`: 2-D, `int64`.

        Rows are padded as the tokenizer is set to, or else to the longest of them, which needs a
        pad token. There is one row for each text, so a `stride` is an error.

        Args:
            texts: One text for each row.
            pairs: A second text for each row.
            max_length: Truncate to this. With `padding="max_length"`, every row is this long.

        The other options are those of `encode`.
        """
        stored = self.padding
        if max_length is not None:
            if truncation is False:
                raise OptionError("max_length asks for truncation, but truncation is False")
            changes = {} if truncation is None else _settings.truncation_changes(truncation)
            truncation = changes | {"max_length": max_length}
            if padding is None and stored and (stored["length"] or 0) > max_length:
                padding = max_length
        if truncation is not None and truncation is not False:
            stride = self._fact("stride_for_arrays", self._native.stride_for_arrays)
            truncation = {"stride": stride} | _settings.truncation_changes(truncation)
        if padding is None and stored is None and self._has_pad_token():
            padding = True
        options = self._options(0, add_special_tokens, padding, truncation, encode_special_tokens)
        pre_split = flag(is_pretokenized, "is_pretokenized")
        inputs = items(texts, "texts", "a list of str")
        if pairs is not None:
            if len(seconds := items(pairs, "pairs", "a list of str")) != len(inputs):
                raise OptionError(f"there are {len(inputs)} texts, but {len(seconds)} pairs")
            inputs = [*zip(inputs, seconds, strict=True)]
            if pre_split:  # Two strings would otherwise pass for two words.
                inputs = [_batch.join(two, True, f" of item {at}") for at, two in enumerate(inputs)]
        layout = _batch.WORDS if pre_split else _batch.PAIRS
        batch, is_long = next(_batch.slabs(inputs, layout, whole=True))
        return interruptibly(is_long, run_arrays, self._handle, options, batch)

    def post_process(
        self, encoding: Encoding, pair: Encoding | None = None, add_special_tokens: bool = True
    ) -> Encoding:
        """Truncate an encoding or a pair, add the special tokens, and pad, as `encode` does."""
        first = handle_of(encoding, "encoding")
        second = ffi.NULL if pair is None else handle_of(pair, "pair")
        options = self._options(_OFFSETS, add_special_tokens, None, None, None)
        return read_encoding(lib.tl_post_process, self._handle, first, second, options)

    def async_encode(
        self,
        sequence: InputSequence,
        pair: InputSequence | None = None,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        **options: Any,
    ) -> Coroutine[Any, Any, Encoding]:
        """`encode` on another thread, which leaves the event loop free.

        Every `async_` method takes its arguments and the tokenizer as they are at the call.
        """
        arguments = (sequence, pair, is_pretokenized, add_special_tokens)
        return in_background(copy.copy(self).encode, *arguments, **options)

    def async_encode_batch(
        self,
        input: Iterable[EncodeInput],
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        **options: Any,
    ) -> Coroutine[Any, Any, list[Encoding]]:
        """`encode_batch` on another thread, which leaves the event loop free."""
        arguments = (input, is_pretokenized, add_special_tokens)
        return in_background(copy.copy(self).encode_batch, *arguments, **options)

    def async_encode_batch_fast(
        self,
        input: Iterable[EncodeInput],
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        **options: Any,
    ) -> Coroutine[Any, Any, list[Encoding]]:
        """`encode_batch_fast` on another thread, which leaves the event loop free."""
        arguments = (input, is_pretokenized, add_special_tokens)
        return in_background(copy.copy(self).encode_batch_fast, *arguments, **options)
