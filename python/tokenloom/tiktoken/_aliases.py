"""Answers to tiktoken's own module names, for code whose imports the user cannot change."""

from __future__ import annotations

import contextlib
import importlib.machinery
import importlib.util
import sys
from collections.abc import Iterator
from types import ModuleType

#: The namespace package whose modules are plugins, and the one that tiktoken itself puts there.
PLUGINS = "tiktoken_ext"
PUBLIC_PLUGIN = f"{PLUGINS}.openai_public"


def _modules() -> dict[str, ModuleType]:
    package = sys.modules[__name__.rpartition(".")[0]]
    parts = {f"tiktoken.{it}": getattr(package, it) for it in ("core", "load", "model", "registry")}
    return {"tiktoken": package, **parts, PUBLIC_PLUGIN: package.openai_public}


def install() -> None:
    """Make every later `import tiktoken` in this process give Tokenloom's stand-in."""
    sys.modules.update(_modules())
    if find(PLUGINS) is None:
        empty = importlib.machinery.ModuleSpec(PLUGINS, None, is_package=True)
        sys.modules[PLUGINS] = importlib.util.module_from_spec(empty)
    vars(sys.modules[PLUGINS])["openai_public"] = sys.modules[PUBLIC_PLUGIN]


def find(name: str) -> ModuleType | None:
    """The module, if it is installed."""
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


@contextlib.contextmanager
def for_plugins() -> Iterator[None]:
    """A plugin imports `tiktoken.load`. Where tiktoken is absent, it gets ours meanwhile."""
    if find("tiktoken"):
        yield
        return
    before = {name: sys.modules[name] for name in _modules() if name in sys.modules}
    install()
    try:
        yield
    finally:
        for name in _modules():
            del sys.modules[name]
        sys.modules.update(before)
