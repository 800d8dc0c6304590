"""The package's imports make no circle, and those inside functions each have a reason.

`make lint` holds the rows of folders. This looks at single modules.
"""

import ast
import graphlib
import importlib.util
import subprocess
import sys
from pathlib import Path

import grimp

import tokenloom

#: What is imported inside a function, and why it cannot be imported at the start.
LATE = {
    "_cli.screen": "rich is slow to import, and most runs draw no progress bar",
    "_hub.repository": "huggingface_hub takes longer to import than all of this package",
    "_integrations.transformers.backend": "it imports tokenizers, which the program may lack",
    "_integrations.transformers.calls": "it imports tokenizers, which the program may lack",
    "_pretrained.tool_schemas": "only a function that is given as a tool needs it",
    "_reader.documents": "only training from files needs the readers",
    "_reader.files": "only training from files needs the readers",
    "_reader.records": "only training from files needs the readers",
    "_view.notebook": "only a notebook draws an Encoding",
    "corpus._cluster": "it imports Ray, which is optional",
    "corpus._open": "a program that only reads a corpus opens no pack",
    "corpus._pack": "a program that only reads a corpus needs no packing",
    "ray": "of the commands, only `train --ray` needs it",
}


def late_imports(file, modules):
    package = ".".join(file.parent.relative_to(Path(tokenloom.__file__).parents[1]).parts)
    nodes = ast.walk(ast.parse(file.read_text(encoding="utf-8")))
    for function in (node for node in nodes if isinstance(node, ast.FunctionDef)):
        for node in ast.walk(function):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names = (f"{base}.{alias.name}" for alias in node.names)
                yield from (name if name in modules else base for name in names)


def graph():
    return grimp.build_graph("tokenloom", exclude_type_checking_imports=True, cache_dir=None)


def test_no_modules_import_each_other():
    imports = graph()
    needs = {name: imports.find_modules_directly_imported_by(name) for name in imports.modules}
    assert len([*graphlib.TopologicalSorter(needs).static_order()]) > 100


def test_every_late_import_is_listed():
    files, modules = Path(tokenloom.__file__).parent.rglob("*.py"), graph().modules
    found = {name for file in files for name in late_imports(file, modules)}
    assert {name.removeprefix("tokenloom.") for name in found} == set(LATE)


def test_importing_the_package_loads_none_of_them():
    command = [sys.executable, "-c", "import sys, tokenloom; print(*sys.modules)"]
    loaded = subprocess.check_output(command, text=True).split()
    assert "tokenloom._tokenizer.tokenizer" in loaded
    assert not {f"tokenloom.{name}" for name in LATE}.intersection(loaded)
