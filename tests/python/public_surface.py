"""Lists what users may rely on, one declaration to a line, for each language.

Usage: python public_surface.py, or `make surface`, records the lists in tests/surface.
"""

import collections
import enum
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import click

import tokenloom

ROOT = Path(__file__).resolve().parents[2]
RECORDS = ROOT / "tests/surface"
PROTOCOLS = {"__add__", "__call__", "__getitem__", "__init__", "__iter__", "__len__", "__setitem__"}
#: Programs get these from a call, or use a subclass, so their constructors are private.
NOT_CONSTRUCTED = {"Decoder", "Model", "Normalizer", "PostProcessor", "PreTokenizer", "Trainer"}
NOT_CONSTRUCTED |= {"FlatEncoding", "TextStream", "TiktokenEncoding", "WordCounts"}
NOT_CONSTRUCTED |= {"PackProgress", "PackResult", "Shard"}


def _is_ours(value):
    return str(getattr(value, "__module__", "")).partition(".")[0] == "tokenloom"


def _signature(function):
    """Without annotations, which Python versions print differently."""

    def bare(parameter):
        is_sentinel = " at 0x" in repr(parameter.default)
        default = ... if is_sentinel else parameter.default
        return parameter.replace(annotation=parameter.empty, default=default)

    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([*map(bare, parameters)]))


def _attributes(kind):
    """Those that instances get: the annotated ones, and those that the docstring lists."""
    listed = (inspect.cleandoc(kind.__doc__ or "")).partition("Attributes:")[2]
    names = {*inspect.get_annotations(kind), *re.findall(r"^    (\w+):", listed, re.MULTILINE)}
    return [name for name in names if not name.startswith("_") and name not in vars(kind)]


def _members(name, kind, bases):
    """Those that it has of its own, or from a base that is not public."""
    if issubclass(kind, enum.Enum):
        yield from (f"{name}.{member.name} = {member.value!r}" for member in kind)
        return
    inherited = {ancestor for base in bases for ancestor in base.__mro__}
    sources = [base for base in kind.__mro__ if _is_ours(base) and base not in inherited]
    yield from (f"{name}.{key}" for source in sources for key in _attributes(source))
    for key, value in collections.ChainMap(*map(vars, sources)).items():
        if key == "__init__" and kind.__name__ in NOT_CONSTRUCTED:
            continue
        if key.startswith("_") and key not in PROTOCOLS:
            continue
        if isinstance(value, (classmethod, staticmethod)) or inspect.isfunction(value):
            yield f"{name}.{key}{_signature(getattr(kind, key))}"
        else:
            is_settable = isinstance(value, property) and value.fset
            yield f"{name}.{key}{' (settable)' if is_settable else ''}"


def _exports(module):
    """A package offers what it gathers, and any other module what it defines."""
    if hasattr(module, "__all__"):
        return {name: getattr(module, name) for name in module.__all__}
    names = [*dir(module), *vars(module).get("_LATE", ())]
    public = {name: getattr(module, name) for name in names if not name.startswith("_")}
    if hasattr(module, "__path__"):
        return {name: value for name, value in public.items() if not inspect.ismodule(value)}
    return {k: v for k, v in public.items() if getattr(v, "__module__", "") == module.__name__}


def python():
    found = (module.name for module in pkgutil.iter_modules(tokenloom.__path__))
    names = [f"tokenloom.{name}" for name in found if not name.startswith("_")]
    classes = {}
    for module in map(importlib.import_module, [*names, "tokenloom"]):
        for key, value in sorted(_exports(module).items()):
            name = f"{module.__name__}.{key}"
            if not (isinstance(value, type) and _is_ours(value)):
                yield name + (_signature(value) if inspect.isfunction(value) else "")
            elif classes.setdefault(value, name) != name:
                yield f"{name} = {classes[value]}"
    for kind, name in classes.items():
        bases = [b for b in kind.__mro__[1:-1] if b in classes or b.__module__ == "builtins"]
        yield f"{name}: class({', '.join(base.__name__ for base in bases)})"
        yield from _members(name, kind, bases)


def c():
    header = (ROOT / "bindings/c/tokenloom.h").read_text(encoding="utf-8")
    header = re.sub(r"/\*.*?\*/|//[^\n]*", "", header, flags=re.DOTALL)
    yield from re.findall(r"^#define TL_.*", header, re.MULTILINE)
    code = re.sub(r'^(#|extern "C"|} *$).*', "", header, flags=re.MULTILINE)
    for declaration in re.findall(r"[^;{]+(?:{[^}]*}[^;]*)?;", code):
        yield " ".join(declaration.split())


def swift():
    """Read from the source, so that it needs no compiler. Indentation gives the nesting."""
    scope = r"(?:(?:public|final|indirect) )*(?:class|struct|enum|protocol|extension) ([\w.]+)"
    for file in (ROOT / "bindings/swift/Sources/Tokenizers").rglob("*.swift"):
        text = re.sub(r"^ *//.*", "", file.read_text(encoding="utf-8"), flags=re.MULTILINE)
        scopes = {}
        for line in re.finditer(r"^( *)(?:@\w+ )*(?=\w)", text, re.MULTILINE):
            depth, rest = len(line[1]), text[line.end() :]
            scopes = {at: outer for at, outer in scopes.items() if at < depth}
            parent = scopes.get(depth - 4, ("", ""))[1]
            is_implied = re.match(r"public (indirect )?enum", parent) and rest.startswith("case ")
            is_required = parent.startswith("public protocol") and re.match("var|func|init", rest)
            declaration = _swift_declaration(rest)
            if rest.startswith("public ") or is_implied or is_required:
                yield ".".join(name for name, _ in scopes.values()) + f": {declaration}"
            if opened := re.match(scope, rest):
                scopes[depth] = (opened[1], declaration)


def _swift_declaration(source):
    """Up to its body or the end of its line, outside any brackets."""
    depth = 0
    for at, character in enumerate(source):
        depth += (character in "([") - (character in ")]")
        if depth <= 0 and character in "{\n":
            return re.sub(r"(?<=\() | (?=\))", "", " ".join(source[:at].split()))
    return source


def command_line():
    group = importlib.import_module("tokenloom._cli").tokenloom
    context = click.Context(group)
    commands = {name: group.get_command(context, name) for name in group.list_commands(context)}
    for name, command in {"": group, **commands}.items():
        for parameter in command.params:
            facts = parameter.to_info_dict()
            words = ["tokenloom", name, "/".join(facts["opts"] + facts["secondary_opts"])]
            words += ["|".join(map(str, facts["type"].get("choices", [facts["type"]["name"]])))]
            words += ["..." if facts["multiple"] or facts["nargs"] < 0 else ""]
            words += ["required" if facts["required"] else ""]
            if type(facts["default"]) in (int, float, str):
                words += [f"default={facts['default']!r}"]
            yield " ".join(filter(None, words))


SURFACES = {surface.__name__: surface for surface in (python, c, swift, command_line)}


def lines(name):
    return sorted(set(SURFACES[name]()))


if __name__ == "__main__":
    RECORDS.mkdir(exist_ok=True)
    for name in SURFACES:
        (RECORDS / f"{name}.txt").write_text("\n".join(lines(name)) + "\n", encoding="utf-8")
