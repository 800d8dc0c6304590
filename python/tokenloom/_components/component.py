"""What every model, normalizer, pre-tokenizer, post-processor and decoder shares.

A component is an immutable engine object, and a list of `Option`s that name its fields in
`tokenizer.json`. Setting an option builds a new engine object, which checks the value, and tells
the tokenizers and sequences that hold the component. A refused edit changes nothing.
"""

from __future__ import annotations

import contextlib
import json
import operator
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, overload

from .. import errors
from .._checks import arguments as _arguments
from .._checks.omitted import omitted
from . import printing
from .lock import EDITING

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")
C = TypeVar("C", bound="Component")
#: Takes a value and the argument's name. Returns the value for `tokenizer.json`, or raises.
Check = Callable[[Any, str], T]


def ask_once(handle: Any, method: str) -> Any:
    """What a method of an engine object returns. The call is slow, and the object never changes."""
    try:
        return handle.answers[method]
    except (AttributeError, KeyError):
        answer = vars(handle).setdefault("answers", {})[method] = getattr(handle, method)()
        return answer


class Option(Generic[T]):
    """A constructor argument that can also be read and set as an attribute."""

    @overload
    def __init__(self, check: Check[T], doc: str, *, key: str = "") -> None: ...
    @overload
    def __init__(self, check: Check[Any], doc: str, *, show: Callable[[Any], T]) -> None: ...
    def __init__(
        self, check: Check[Any], doc: str, *, key: str = "", show: Callable[[Any], T] | None = None
    ) -> None:
        self.check, self.__doc__, self.key, self.show = check, doc, key, show

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.key = name, self.key or name

    @overload
    def __get__(self, component: None, owner: type) -> Self: ...
    @overload
    def __get__(self, component: Component, owner: type) -> T: ...
    def __get__(self, component: Component | None, owner: type) -> Any:
        if component is None:
            return self
        with EDITING:
            value = component._fields()[self.key]
        return self.show(value) if self.show else value

    def __set__(self, component: Component, value: Any) -> None:
        with EDITING:
            fields = component._fields() | {self.key: self.check(value, self.name)}
            component._replace(component._rebuilt(fields))


class Component:
    """The base of the five families. Each direct subclass is a family."""

    #: The engine's class for the family.
    _engine: ClassVar[Any]
    _family: ClassVar[type[Component]]
    #: The family's classes, by their `type` in a file.
    _classes: ClassVar[dict[str, type[Any]]]
    _type: ClassVar[str]

    _handle: Any
    _watchers: tuple[weakref.WeakMethod[Callable[[Any], None]], ...] = ()

    def __init_subclass__(cls) -> None:
        if Component in cls.__bases__:
            cls._family, cls._classes = cls, {}
        elif cls.__module__ == cls._family.__module__:
            cls._type = cls.__name__
            cls._classes[cls._type] = cls

    def __init__(self) -> None:
        self._build()

    def _build(self, **arguments: Any) -> None:
        self._handle = self._engine(json.dumps(self._checked(arguments)))

    def _checked(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The JSON for a constructor's arguments. Those that are no `Option` go in as given."""
        if not hasattr(self, "_type"):
            raise errors.ArgumentTypeError(
                f"{type(self).__name__} is a base class: use one of {', '.join(self._classes)}"
            )
        fields = {"type": self._type}
        for name, value in arguments.items():
            option = getattr(type(self), name, None)
            if isinstance(option, Option):
                name, value = option.key, option.check(value, name)
            fields[name] = value
        return fields

    def _call(self, builtin: Callable[..., Any], *arguments: object) -> Any:
        """Call a built-in function on the engine's object."""
        handle = self._handle  # Keeps the object alive, should another thread replace it.
        return builtin(ask_once(handle, "address"), *arguments)

    def _json(self) -> str:
        return str(ask_once(self._handle, "json"))

    def _fields(self) -> dict[str, Any]:
        return dict(json.loads(self._json()))

    def _rebuilt(self, fields: dict[str, Any]) -> Any:
        return self._engine(json.dumps(fields))

    def _attach(self, handle: Any) -> None:
        self._handle = handle

    @classmethod
    def _from_handle(cls, handle: Any) -> Self:
        component: Self = object.__new__(cls._classes[handle.name()])
        component._attach(handle)
        return component

    @classmethod
    def _from_json(cls, text: str | bytes) -> Self:
        return cls._from_handle(cls._engine(text if isinstance(text, str) else text.decode()))

    @classmethod
    def _adopt(cls, value: object) -> Self:
        """`value` itself, or a copy of it if it comes from the `tokenizers` package."""
        if isinstance(value, cls):
            return value
        if not comes_from_tokenizers(value, cls.__name__):
            wanted = f"an instance of {cls.__module__.rpartition('.')[2]}.{cls.__name__}"
            raise _arguments.wrong_type(value, "the component", wanted)
        try:
            state = operator.methodcaller("__getstate__")(value)
        except Exception as error:  # Only custom components fail here, and with no finer type.
            raise omitted("a component written in Python") from error
        return cls._from_json(state)

    def _watch(self, method: Callable[[Any], None]) -> None:
        """Call `method(self)` after each edit, for as long as the method's owner lives."""
        with EDITING:
            self._unwatch(method)
            self._watchers += (weakref.WeakMethod(method),)

    def _unwatch(self, method: Callable[[Any], None]) -> None:
        self._watchers = tuple(held for held in self._watchers if held() not in (None, method))

    def _notify(self) -> None:
        for held in self._watchers:
            if method := held():
                method(self)

    def _replace(self, handle: Any) -> None:
        previous, self._handle = self._handle, handle
        try:
            self._notify()
        except BaseException:
            self._handle = previous
            with contextlib.suppress(errors.TokenloomError):
                self._notify()
            raise

    def __getstate__(self) -> bytes:
        """The component as `tokenizer.json` has it, in UTF-8."""
        return self._json().encode()

    def __setstate__(self, state: bytes) -> None:
        with EDITING:
            self._attach(self._engine(state.decode()))
            self._notify()

    def __repr__(self) -> str:
        return printing.describe(self._type, json.loads(self._json()), brief=False)

    def __str__(self) -> str:
        return printing.describe(self._type, json.loads(self._json()), brief=True)


class Steps(Generic[C]):
    """Makes a family's `Sequence`: a list of components, each of which stays editable."""

    #: The list's name in a file.
    _key: ClassVar[str]
    _steps: list[C]

    if TYPE_CHECKING:
        _engine: ClassVar[Any]
        _family: ClassVar[type[Component]]
        _handle: Any

        def _replace(self, handle: Any) -> None: ...

    def _gather(self, steps: Iterable[object]) -> None:
        """A sequence among the steps gives its own steps."""
        if not isinstance(steps, Iterable):
            raise _arguments.wrong_type(steps, self._key, "a list")
        adopted: list[Any] = [self._family._adopt(step) for step in steps]
        opened = [step if isinstance(step, Steps) else [step] for step in adopted]
        with EDITING:
            self._hold([step for group in opened for step in group])
            self._handle = self._joined(self._steps)

    def _attach(self, handle: Any) -> None:
        self._handle = handle
        steps = json.loads(handle.json())[self._key]
        self._hold([self._family._from_json(json.dumps(step)) for step in steps])

    def _hold(self, steps: list[Any]) -> None:
        self._steps = steps
        for step in steps:
            step._watch(self._step_changed)

    def _joined(self, steps: list[C]) -> Any:
        fields = [step._fields() for step in steps]
        return self._engine(json.dumps({"type": "Sequence", self._key: fields}))

    def _step_changed(self, _step: C) -> None:
        self._replace(self._joined(self._steps))

    def _place(self, index: int) -> int:
        if not hasattr(index, "__index__"):
            raise _arguments.wrong_type(index, "an index", "an int")
        if not -len(self) <= index < len(self):
            raise IndexError(f"no step {index} in a sequence of {len(self)}")
        return index

    def __len__(self) -> int:
        return len(self._steps)

    def __iter__(self) -> Iterator[C]:
        return iter(self._steps)

    def __getitem__(self, index: int) -> C:
        return self._steps[self._place(index)]

    def __setitem__(self, index: int, step: C) -> None:
        with EDITING:
            steps: list[Any] = list(self._steps)
            steps[self._place(index)] = self._family._adopt(step)
            self._replace(self._joined(steps))
            self._hold(steps)

    def __delitem__(self, index: int) -> None:
        with EDITING:
            steps = list(self._steps)
            del steps[self._place(index)]
            self._replace(self._joined(steps))
            self._hold(steps)


def comes_from_tokenizers(value: object, class_name: str) -> bool:
    """Whether `value` is an instance of that package's class, found without importing it."""
    return any(
        base.__name__ == class_name and base.__module__.partition(".")[0] == "tokenizers"
        for base in type(value).__mro__
    )
