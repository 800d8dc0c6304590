"""Fails unless the engine's imports point one way. `make lint` runs it.

Rust has no such lint, so this reads every path that starts with `crate`, `super` or `self`. Tests
are exempt, since they build whole tokenizers to try one stage.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ModulePath = tuple[str, ...]

# For each folder, its modules in rows. A module may name only those in the rows after its own.
ROWS: dict[ModulePath, list[str]] = {
    (): [
        "tokenizer",
        "fit",
        "decode train",
        "encode",
        "cache files",
        "stages",
        "spec",
        "text",
        "tables",
        "machine",
        "limits",
        "error",
    ],
    ("train",): [
        "training",
        "doubts learn origins word_pattern",
        "bpe unigram",
        "alphabet",
        "learner",
        "apply count options",
        "scripts watch",
    ],
}

COMMENT_OR_LITERAL = r"""//[^\n]*|/\*.*?\*/|b?r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'"""
TEST_ATTRIBUTE = ["#", "[", "cfg", "(", "test", ")", "]"]


def words(file: Path) -> list[str]:
    """The names and punctuation of a file."""
    code = re.sub(COMMENT_OR_LITERAL, " ", file.read_text(encoding="utf-8"), flags=re.DOTALL)
    # `pub(crate)` and `pub(in crate::train)` import nothing.
    return re.findall(r"\w+|::|\S", re.sub(r"\bpub\([\w :]+\)", "pub", code))


def read_tree(code: list[str], at: int) -> tuple[list[ModulePath], int]:
    """The paths that the `a::{b, c::d}` at `at` stands for, and where it ends."""
    if code[at] == "{":
        paths, at = [], at + 1
        while code[at] != "}":
            more, at = read_tree(code, at)
            paths += more
            at += 2 * (code[at] == "as")
            at += code[at] == ","
        return paths, at + 1
    if code[at + 1] != "::":
        return [(code[at],)], at + 1
    rests, end = read_tree(code, at + 2)
    return [(code[at], *rest) for rest in rests], end


def resolve(path: ModulePath, module: ModulePath) -> ModulePath:
    """`path`, as written in `module`, from the crate's root."""
    for name in path:
        module = {"crate": (), "self": module, "super": module[:-1]}.get(name, (*module, name))
    return module


def named_paths(file: Path, module: ModulePath) -> Iterator[ModulePath]:
    """All that the code of `file` names, outside its tests."""
    code, at = words(file), 0
    blocks = [(module, False)]  # The module of each open brace, and whether it is for tests.
    is_marked = False
    while at < len(code):
        word, (inside, is_test) = code[at], blocks[-1]
        is_marked |= code[at : at + len(TEST_ATTRIBUTE)] == TEST_ATTRIBUTE
        if word in ("crate", "super", "self") and code[at + 1] in ("::", "as"):
            paths, at = read_tree(code, at)
            if not (is_test or is_marked):
                yield from (resolve(path, inside) for path in paths)
            continue
        if word == "{":
            name = (code[at - 1],) if code[at - 2] == "mod" else ()
            blocks.append((inside + name, is_test or is_marked))
        elif word == "}":
            blocks.pop()
        is_marked &= word not in "{;"
        at += 1


def reexports(file: Path) -> dict[str, str]:
    """For each name that a folder's own file hands on, the module that it comes from."""
    code = words(file)
    trees = (read_tree(code, at + 1)[0] for at, word in enumerate(code) if word == "use")
    return {path[-1]: path[0] for tree in trees for path in tree}


def faults(source: Path) -> Iterator[str]:
    """Each import under `source` that points up or sideways."""
    for folder, rows in ROWS.items():
        row_of = {name: index for index, row in enumerate(rows) for name in row.split()}
        own_file = source.joinpath(*folder, "mod.rs" if folder else "lib.rs")
        homes, depth = reexports(own_file), len(folder)
        for file in sorted(own_file.parent.rglob("*.rs")):
            if file == own_file or re.fullmatch(r"tests|sample_\w+", file.stem):
                continue
            parts = file.relative_to(source).with_suffix("").parts
            module, user = parts[:-1] if file.stem == "mod" else parts, parts[depth]
            if user not in row_of:
                yield f"{file}: give `{user}` a row in {Path(__file__).name}"
                continue
            for path in dict.fromkeys(named_paths(file, module)):
                # The folder itself, under another name, would reach everything, as `*` does.
                name = (*path, "*")[depth] if path[:depth] == folder else user
                used = name if name in row_of else homes.get(name, name)
                if used != user and row_of.get(used, -1) <= row_of[user]:
                    named = "::".join(("crate", *path))
                    yield f"{file}: `{user}` may not use `{used}`, and names `{named}`"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).parent / "src")) or None)
