"""Every public name of the reference is here, or in the short list of omissions."""

import enum
import importlib
import inspect
import re
import types

import pytest

import tokenloom
from tokenloom import OmittedFeatureError, decoders, normalizers, pre_tokenizers

MODULES = [
    "models",
    "normalizers",
    "pre_tokenizers",
    "processors",
    "decoders",
    "trainers",
    "implementations",
]
OMITTED_CLASSES = {"NormalizedString", "PreTokenizedString", "ParityBpeTrainer"}
#: Where the reference's help gives a name that its code does not take.
MISNAMED = {("token_to_id", "tokens")}


def public_names(module):
    """Without its submodules, and what it imports from the standard library."""
    return [
        name
        for name, value in vars(module).items()
        if not name.startswith("_")
        and not isinstance(value, types.ModuleType)
        and name not in {"Enum", "List", "Tuple", "Union"}
    ]


def parameters(function):
    """The names of the arguments. Some of the reference's signatures are not valid Python."""
    try:
        names = list(inspect.signature(function).parameters)
    except ValueError:
        names = re.findall(r"[(,]\s*(\w+)", function.__text_signature__ or "")
    return [name for name in names if name not in ("self", "args", "kwargs")]


def missing_arguments(name, ours, theirs):
    wanted = [argument for argument in parameters(theirs) if (name, argument) not in MISNAMED]
    signature = inspect.signature(ours).parameters.values()
    named = [p.name for p in signature if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    named = [argument for argument in named if argument != "self"]
    if named and all(p.kind == p.KEYWORD_ONLY for p in signature if p.name in named):
        return [f"{name}({argument}=)" for argument in wanted if argument not in named]
    if any(p.kind == p.VAR_POSITIONAL for p in signature):
        wanted = wanted[: len(named)]
    return [] if named[: len(wanted)] == wanted else [f"{name}{wanted} is {named}"]


def gaps(ours, theirs):
    if issubclass(theirs, enum.Enum):
        return [member for member in theirs if ours[member.name].value != member.value]
    found = missing_arguments("__init__", ours, theirs)
    for name in (name for name in dir(theirs) if not name.startswith("_")):
        if not hasattr(ours, name):
            found.append(name)
        elif callable(getattr(theirs, name)):
            found += missing_arguments(name, getattr(ours, name), getattr(theirs, name))
    return found


@pytest.mark.parametrize("suffix", ["", *(f".{module}" for module in MODULES)])
def test_every_class_method_property_and_argument(reference, suffix):
    ours, theirs = (importlib.import_module(name + suffix) for name in ("tokenloom", "tokenizers"))
    names = public_names(theirs)
    assert [name for name in names if not hasattr(ours, name)] == []
    classes = [
        name
        for name in names
        if getattr(getattr(theirs, name), "__module__", "").startswith("tokenizers")
        and inspect.isclass(getattr(theirs, name))
        and name not in OMITTED_CLASSES
    ]
    assert classes
    found = {name: gaps(getattr(ours, name), getattr(theirs, name)) for name in classes}
    assert {name: lacks for name, lacks in found.items() if lacks} == {}
    assert [name for name in classes if not getattr(ours, name).__doc__] == []


def test_short_names_at_the_top_level():
    assert tokenloom.BPE is tokenloom.models.BPE
    assert tokenloom.BPETrainer is tokenloom.trainers.BpeTrainer
    assert tokenloom.Whitespace is pre_tokenizers.Whitespace


@pytest.mark.parametrize(
    "use",
    [
        lambda: normalizers.Normalizer.custom(object()),
        lambda: pre_tokenizers.PreTokenizer.custom(object()),
        lambda: decoders.Decoder.custom(object()),
        lambda: normalizers.NFC().normalize(None),
        lambda: pre_tokenizers.Whitespace().pre_tokenize(None),
        lambda: tokenloom.NormalizedString("text"),
        lambda: tokenloom.PreTokenizedString("text"),
        lambda: tokenloom.trainers.ParityBpeTrainer(),
        lambda: importlib.import_module("tokenloom.tools").EncodingVisualizer,
    ],
)
def test_an_omission_says_so(use):
    with pytest.raises(OmittedFeatureError, match=r"leaves out|left out"):
        use()
