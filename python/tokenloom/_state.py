"""What a Tokenizer holds: the engine's object, its components, and answers kept from it.

The engine has the only true state. Each edit replaces the dictionary of kept answers rather
than clearing it, so an answer that was read just before an edit lands in a discarded one. It does
so as it begins, and new answers wait for its end, so none is older than what encoding shows.
"""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar, overload

from . import _settings, errors
from ._arguments import flag
from ._component import Component
from ._editing import EDITING
from ._native import failure, ffi, lib, objects
from ._options import refuse_unknown
from .decoders import Decoder
from .models import Model
from .normalizers import Normalizer
from .pre_tokenizers import PreTokenizer
from .processors import PostProcessor

C = TypeVar("C", bound=Component)
T = TypeVar("T")


class Stage(Generic[C]):
    """A component as an attribute. The same object comes back each time, and stays attached."""

    def __init__(self, family: type[C], part: Any, doc: str) -> None:
        self.family, self.part, self.__doc__ = family, part, doc

    @overload
    def __get__(self, owner: None, kind: type) -> Stage[C]: ...
    @overload
    def __get__(self, owner: State, kind: type) -> C | None: ...
    def __get__(self, owner: State | None, kind: type) -> Any:
        if owner is None:
            return self
        with EDITING:
            if self not in owner._stages:
                text = owner._native.part(self.part)
                self._hold(owner, None if text is None else self.family._from_json(text), text)
            return owner._stages[self][0]

    def __set__(self, owner: State, value: C | None) -> None:
        component = None if value is None else self.family._adopt(value)
        with owner._editing():
            owner._native.set_part(self.part, None if component is None else component._json())
            # With no decoder set, one may be inferred: the next read finds out.
            if component is None:
                owner._stages.pop(self, None)
            else:
                self._hold(owner, component, owner._native.part(self.part))
            owner._component_replaced()

    def drop_if_outdated(self, owner: State) -> None:
        """Let go of the component if the engine has another by now."""
        if (held := owner._stages.get(self)) and owner._native.part(self.part) != held[1]:
            owner._stages.pop(self, None)

    def _hold(self, owner: State, component: C | None, text: str | None) -> None:
        owner._stages[self] = (component, text)
        if component is not None:
            component._watch(owner._component_changed)


class State:
    """The base of `Tokenizer`. Its own fields are slots, which leaves `__dict__` to users."""

    __slots__ = ("_address", "_facts", "_handle", "_model", "_native", "_stages")

    #: The uniffi object, the C ABI's pointer to the same tokenizer, and that pointer as a number.
    _native: Any
    _handle: Any
    _address: int
    _model: Model | None
    #: The components that were set or read, each with what the engine held for it then.
    _stages: dict[Stage[Any], tuple[Component | None, str | None]]
    _facts: dict[object, Any]

    def _bind(self, native: Any) -> None:
        self._address = native.share()
        pointer = ffi.cast("tl_tokenizer *", self._address)
        self._native, self._handle = native, ffi.gc(pointer, lib.tl_tokenizer_free)
        self._model, self._stages, self._facts = None, {}, {}

    @contextlib.contextmanager
    def _editing(self) -> Iterator[None]:
        """Every edit is made inside this."""
        with EDITING:
            self._facts = {}
            try:
                yield
            finally:
                self._facts = {}

    def _edited(self) -> None:
        """Drop whatever an edit of the engine's tokenizer outdated, and give its warnings."""
        for stage in list(self._stages):
            stage.drop_if_outdated(self)
        self._warn()

    def _component_replaced(self) -> None:
        """As `_edited`, in less time: of the other stages, only the decoder can follow."""
        State.decoder.drop_if_outdated(self)

    def _refresh(self) -> None:
        """As `_edited`, when the model may have changed too. Its object follows, as in training."""
        if self._model is not None:
            handle = self._native.model()
            if handle.name() == self._model._handle.name():
                self._model._attach(handle)
            else:
                self._model = None
        self._edited()

    def _warn(self) -> None:
        for message in self._native.take_warnings():
            errors.warn(message)

    def _component_changed(self, component: Component) -> None:
        # A component that was replaced still calls, and matches nothing here.
        if component is self._model:
            self.model = self._model
        for stage, (held, _) in list(self._stages.items()):
            if held is component:
                stage.__set__(self, component)

    def _fact(self, key: object, ask: Callable[[], T]) -> T:
        facts = self._facts
        if key not in facts:
            with EDITING:
                facts[key] = ask()
        answer: T = facts[key]
        return answer

    @property
    def model(self) -> Model:
        """Turns each word into tokens."""
        with EDITING:
            if (model := self._model) is None:
                model = self._model = Model._from_handle(self._native.model())
                model._watch(self._component_changed)
            return model

    @model.setter
    def model(self, model: Model) -> None:
        model = Model._adopt(model)
        with self._editing():
            self._native.set_model(model._handle)
            self._model = model
            model._watch(self._component_changed)
            self._component_replaced()

    normalizer = Stage(Normalizer, objects.Part.NORMALIZER, "Rewrites the text first, if set.")
    pre_tokenizer = Stage(PreTokenizer, objects.Part.PRE_TOKENIZER, "Splits it into words, if set.")
    post_processor = Stage(
        PostProcessor, objects.Part.POST_PROCESSOR, "Adds the special tokens, if set."
    )
    decoder = Stage(
        Decoder,
        objects.Part.DECODER,
        "Turns tokens into text. Until one is set, it follows the pre-tokenizer and the model.",
    )

    def _set_default_decoder(self, decoder: Decoder) -> None:
        """Set a decoder that gives way when the pipeline calls for another."""
        with self._editing():
            self._native.set_preset_decoder(decoder._json())
            self._component_replaced()

    @property
    def encode_special_tokens(self) -> bool:
        """Whether special tokens in the input are encoded as ordinary text."""
        try:
            as_text: bool = self._facts["as_text"]
        except KeyError:
            as_text = self._fact("as_text", self._native.encode_special_tokens)
        return as_text

    @encode_special_tokens.setter
    def encode_special_tokens(self, as_text: bool) -> None:
        with self._editing():
            self._native.set_encode_special_tokens(flag(as_text, "encode_special_tokens"))

    def _setting(self, name: str, convert: Callable[[Any], dict[str, Any]]) -> Any:
        with EDITING:
            text = self._native.part(objects.Part[name.upper()])
        return None if text is None else convert(json.loads(text))

    @property
    def truncation(self) -> dict[str, Any] | None:
        """The arguments of `enable_truncation` that are in effect, or None."""
        if "truncation" not in (facts := self._facts):
            facts["truncation"] = self._setting("truncation", _settings.truncation_from_json)
        stored = facts["truncation"]
        return dict(stored) if stored else None

    @property
    def padding(self) -> dict[str, Any] | None:
        """The arguments of `enable_padding` that are in effect, or None."""
        if "padding" not in (facts := self._facts):
            facts["padding"] = self._setting("padding", _settings.padding_from_json)
        stored = facts["padding"]
        return dict(stored) if stored else None

    def _default_truncation(self) -> dict[str, Any]:
        """What a call's `truncation=` starts from."""
        return self.truncation or {}

    def _default_padding(self) -> dict[str, Any]:
        """What a call's `padding=` starts from."""
        return self.padding or {}

    def _store(self, setter: Callable[[Any, Any], int], setting: Any) -> None:
        with self._editing():
            if setter(self._handle, setting):
                raise failure()

    def enable_truncation(
        self,
        max_length: int,
        stride: int = 0,
        strategy: str = "longest_first",
        direction: str = "right",
        **unknown: object,
    ) -> None:
        """Cut every later encoding. What is cut off goes to `Encoding.overflowing`.

        Args:
            max_length: The most tokens to keep, special ones included.
            stride: How many tokens each overflow window repeats from the one before.
            strategy: Which of a pair to cut: "longest_first", "only_first" or "only_second".
            direction: The end to cut: "right" or "left".
        """
        refuse_unknown(self.enable_truncation, unknown)
        setting = _settings.truncation_struct(max_length, stride, strategy, direction)
        self._store(lib.tl_tokenizer_set_truncation, setting)

    def no_truncation(self) -> None:
        """Stop truncating."""
        if self.truncation:
            self._store(lib.tl_tokenizer_set_truncation, ffi.NULL)

    def enable_padding(
        self,
        direction: str = "right",
        pad_id: int = 0,
        pad_type_id: int = 0,
        pad_token: str = "[PAD]",
        length: int | None = None,
        pad_to_multiple_of: int | None = None,
        **unknown: Any,
    ) -> None:
        """Pad every later encoding. Threads that need different padding pass `padding=` instead.

        Args:
            direction: The end to pad: "right" or "left".
            pad_id: The id to fill with.
            pad_type_id: Its type id.
            pad_token: Its text.
            length: The length to reach. By default, that of the longest in each batch.
            pad_to_multiple_of: Round the length up to a multiple of this.
        """
        length = unknown.pop("max_length", length)  # Its old name, which `tokenizers` takes.
        refuse_unknown(self.enable_padding, unknown)
        setting = _settings.padding_struct(
            direction, pad_id, pad_type_id, pad_token, length, pad_to_multiple_of
        )
        self._store(lib.tl_tokenizer_set_padding, setting)

    def no_padding(self) -> None:
        """Stop padding."""
        if self.padding:
            self._store(lib.tl_tokenizer_set_padding, ffi.NULL)
