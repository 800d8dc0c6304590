"""The two ways into another package: waiting for its import, and wrapping one of its methods."""

from __future__ import annotations

import functools
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeAlias

Method: TypeAlias = Callable[..., Any]


def wrap(owner: type, name: str, around: Callable[[Method], Method]) -> None:
    """Replace a method with `around(method)`, under the same name and signature."""
    method = getattr(owner, name)
    kind: Any = type(vars(owner).get(name))
    if kind is classmethod:
        method = method.__func__
    wrapper = functools.wraps(method)(around(method))
    setattr(owner, name, kind(wrapper) if kind in (classmethod, staticmethod) else wrapper)


def after_import(name: str, action: Callable[[ModuleType], None]) -> None:
    """Call `action` with a module: now, or as soon as the program imports it.

    Importing it here would cost seconds, and would fix its settings before the program has had
    the chance to put them in the environment.
    """
    if module := sys.modules.get(name):
        action(module)
    else:
        sys.meta_path.insert(0, _Watcher(name, action))


class _Watcher:
    """Finds one module as the other finders do, and acts once its code has run."""

    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self._name, self._action, self._is_asking = name, action, False

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != self._name or self._is_asking:
            return None
        self._is_asking = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_asking = False
        if spec is not None and spec.loader is not None:
            loader: Any = spec.loader
            loader.exec_module = functools.partial(self._run, loader.exec_module)
        return spec

    def _run(self, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        execute(module)
        # One loader may serve a whole archive.
        if module.__name__ == self._name and self in sys.meta_path:
            sys.meta_path.remove(self)
            self._action(module)
