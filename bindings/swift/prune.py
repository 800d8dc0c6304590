"""Cuts uniffi's Swift down to what a facade uses.

Swift never drops a public declaration, and each generated one holds a part of the library in an
app. This goes by names alone, so it may keep too much. If it kept too little, the package would
not compile.
"""

import re
from collections.abc import Iterator

COMMENT = re.compile(r"/\*\*.*?\*/|^[ \t]*//[^\n]*", re.DOTALL | re.MULTILINE)
#: Attributes for the documentation, and protocols that only mocks would adopt.
SURPLUS = re.compile(
    r"^#if swift.*\n *@_documentation.*\n#endif\n|^public protocol \w+Protocol:(?s:.*?)^}|"
    r"(?<=: )\w+Protocol, (?=@unchecked)",
    re.MULTILINE,
)
DECLARED = re.compile(
    r"(?:\w+ )*?(?:class|struct|enum|func|let|typealias|protocol|extension) (\w+)"
)
#: A method goes by its name, and an initializer by its first label.
MEMBER = re.compile(r"(?:open func |public static func |public convenience init(?=\())(\(?\w+)")
CALL = re.compile(r"(?<=\.)\w+|\(\w+(?=:)")


def words(code: str) -> set[str]:
    return set(re.findall(r"\w+", code))


def blocks(code: str) -> Iterator[str]:
    """Each declaration, with its body and any `#if` around it."""
    block, depth = "", 0
    for line in filter(str.strip, code.splitlines(keepends=True)):
        block += line
        depth += sum(map(line.count, "{(")) - sum(map(line.count, "})"))
        depth += line.startswith("#if") - line.startswith("#endif")
        if not depth:
            yield block
            block = ""


def with_members(block: str, called: set[str]) -> str:
    """A class with only the members that are `called`, or any other block as it is."""
    if not block.startswith("open class "):
        return block
    head, *body, end = block.splitlines(keepends=True)
    members = ((member, MEMBER.match(member)) for member in blocks("".join(body)))
    return "".join([head, *(text for text, name in members if not name or name[1] in called), end])


def prune(generated: str, facade: str) -> str:
    """The declarations of `generated` that `facade` names, and those that they name in turn."""
    facade = COMMENT.sub("", facade)
    used, called = words(facade), set(CALL.findall(facade))
    code = SURPLUS.sub("", COMMENT.sub("", generated))
    declarations = [with_members(block, called) for block in blocks(code)]
    names = [DECLARED.match(re.sub(r"\A#if.*\n", "", block)) for block in declarations]
    # An extension of one of Swift's own types, or an import, has no name here to go by.
    own = {name[1] for name in names if name and "extension " not in name[0]}
    kept: set[int] = set()
    while reached := {
        index
        for index, name in enumerate(names)
        if index not in kept and (not name or name[1] not in own or name[1] in used)
    }:
        kept |= reached
        used |= words("".join(declarations[index] for index in reached))
    return "".join(declarations[index] for index in sorted(kept))
