"""What a Tokenizer holds: the engine's object, its components, and answers kept from it.

The engine has the only true state. Each edit replaces the dictionary of kept answers rather
than clearing it, so an answer that was read just before an edit lands in a discarded one. It does
so as it begins, and new answers wait for its end, so none is older than what encoding shows.
"""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterator
from typing import Any, Generic, Protocol, TypeVar, overload

from .. import errors
from .._components.component import Component, ask_once
from .._components.lock import EDITING
from .._native import builtins, failure, ffi, objects
from ..decoders import Decoder
from ..models import Model
from ..normalizers import Normalizer
from ..pre_tokenizers import PreTokenizer
from ..processors import PostProcessor

C = TypeVar("C", bound=Component)
T = TypeVar("T")
_LENGTHS = ("truncation", "padding")


class _Owner(Protocol):
    _state: State


class Stage(Generic[C]):
    """A component as an attribute. The same object comes back each time, and stays attached."""

    def __init__(self, family: type[C], part: Any, doc: str) -> None:
        self.family, self.part, self.__doc__ = family, part, doc
        self.setter: Callable[[int, int | None], None] = getattr(
            builtins, f"set_{part.name.lower()}"
        )

    @overload
    def __get__(self, owner: None, kind: type) -> Stage[C]: ...
    @overload
    def __get__(self, owner: _Owner, kind: type) -> C | None: ...
    def __get__(self, owner: _Owner | None, kind: type) -> Any:
        if owner is None:
            return self
        state = owner._state
        with EDITING:
            if self not in state.stages:
                text = state.native.part(self.part)
                state.hold(self, None if text is None else self.family._from_json(text), text)
            return state.stages[self][0]

    def __set__(self, owner: _Owner, value: C | None) -> None:
        owner._state.set_stage(self, None if value is None else self.family._adopt(value))


NORMALIZER = Stage(Normalizer, objects.Part.NORMALIZER, "Rewrites the text first, if set.")
PRE_TOKENIZER = Stage(PreTokenizer, objects.Part.PRE_TOKENIZER, "Splits it into words, if set.")
POST_PROCESSOR = Stage(
    PostProcessor, objects.Part.POST_PROCESSOR, "Adds the special tokens, if set."
)
DECODER = Stage(
    Decoder,
    objects.Part.DECODER,
    "Turns tokens into text. Until one is set, it follows the pre-tokenizer and the model.",
)


class State:
    """The engine's tokenizer, and the Python objects that must stay in step with it."""

    __slots__ = ("__weakref__", "address", "facts", "model", "native", "stages")

    def __init__(self, native: Any, address: int) -> None:
        self.native, self.address = native, address
        self.model: Model | None = None
        #: The components that were set or read, with the JSON of each that was only read.
        self.stages: dict[Stage[Any], tuple[Component | None, str | None]] = {}
        self.facts: dict[object, Any] = {}

    def fact(self, key: object, ask: Callable[[], T]) -> T:
        """The answer of `ask`, which is kept until the next edit."""
        facts = self.facts
        if key not in facts:
            with EDITING:
                facts[key] = ask()
        answer: T = facts[key]
        return answer

    def stored(self, name: str, convert: Callable[[Any], dict[str, Any]]) -> Any:
        """The padding or the truncation, or None."""
        with EDITING:
            text = self.native.part(objects.Part[name.upper()])
        return None if text is None else convert(json.loads(text))

    @contextlib.contextmanager
    def editing(self) -> Iterator[None]:
        """Every edit is made inside this."""
        with EDITING:
            self.facts = {}
            try:
                yield
            finally:
                self.facts = {}

    def store(self, setter: Callable[[Any, Any], int], handle: Any, struct: Any) -> None:
        """Set the padding or the truncation, through the C ABI."""
        with self.editing():
            if setter(handle, struct):
                raise failure()

    def unset(self, name: str, setter: Callable[[Any, Any], int], handle: Any) -> None:
        """Remove the padding or the truncation. Programs do so before every call, at no cost."""
        if self.facts.get(name, True):
            with EDITING:
                known = {key: self.facts[key] for key in _LENGTHS if key in self.facts}
                self.store(setter, handle, ffi.NULL)
                self.facts.update(known | {name: None})

    def get_model(self) -> Model:
        with EDITING:
            return self.model or self.hold_model(Model._from_handle(self.native.model()))

    def hold_model(self, model: Model) -> Model:
        self.model = model
        model._watch(self._component_changed)
        return model

    def set_model(self, model: Model) -> None:
        with self.editing():
            self.native.set_model(model._handle)
            self.hold_model(model)
            self._drop_inferred_decoder()

    def hold(self, stage: Stage[C], component: C | None, text: str | None) -> None:
        self.stages[stage] = (component, text)
        if component is not None:
            component._watch(self._component_changed)

    def set_stage(self, stage: Stage[C], component: C | None) -> None:
        # Nothing is read in the midst of this edit, so it can do without the cost of `editing`.
        with EDITING:
            self.facts = {}
            if component is None:
                stage.setter(self.address, None)
                # With no decoder set, one may be inferred: the next read finds out.
                self.stages.pop(stage, None)
            else:
                handle = component._handle  # Kept alive for the call.
                stage.setter(self.address, ask_once(handle, "address"))
                self.hold(stage, component, None)
            self._drop_inferred_decoder()

    def set_default_decoder(self, decoder: Decoder) -> None:
        """Set a decoder that gives way when the pipeline calls for another."""
        with self.editing():
            self.native.set_preset_decoder(decoder._json())
            self._drop_if_outdated(DECODER)

    def refresh_stages(self) -> None:
        """Drop whatever an edit of the engine's tokenizer outdated, and give its warnings."""
        for stage in list(self.stages):
            self._drop_if_outdated(stage)
        self.warn()

    def refresh_model(self) -> None:
        """Make the model's object follow the engine's, as after training."""
        if self.model is not None:
            handle = self.native.model()
            if handle.name() == self.model._handle.name():
                self.model._attach(handle)
            else:
                self.model = None

    def warn(self) -> None:
        for message in self.native.take_warnings():
            errors.warn(message)

    def _drop_if_outdated(self, stage: Stage[Any]) -> None:
        if stage in self.stages:
            component, text = self.stages[stage]
            if self.native.part(stage.part) != (
                text if component is None else text or component._json()
            ):
                self.stages.pop(stage, None)

    def _drop_inferred_decoder(self) -> None:
        """Of all the stages, only a decoder that was not set can follow an edit of another."""
        if (held := self.stages.get(DECODER)) and (held[0] is None or held[1] is not None):
            self._drop_if_outdated(DECODER)

    def _component_changed(self, component: Component) -> None:
        # A component that was replaced still calls, and matches nothing here.
        if component is self.model:
            self.set_model(self.model)
        for stage, (held, _) in list(self.stages.items()):
            if held is component:
                self.set_stage(stage, component)
