"""Post-processors add special tokens around an encoded text or pair, and set type ids."""

from __future__ import annotations

from collections import abc
from typing import Any

from . import errors
from ._checks import arguments
from ._components.component import Component, Option, Steps
from ._components.shared_options import ByteLevelOptions
from ._native import builtins, objects
from ._results.encoding import Encoding, adopt, capsule_of

_SpecialToken = tuple[str, int] | tuple[int, str] | abc.Mapping[str, Any]


def _token_and_id(value: object, name: str) -> tuple[str, int]:
    match value:
        case (str() as token, id) | (id, str() as token):
            return arguments.text(token, name), arguments.natural(id, f"the id of {token!r}")
    raise errors.ArgumentTypeError(f"{name} must be a token with its id, not {value!r}")


def _as_pair(value: list[Any]) -> tuple[str, int]:
    return value[0], value[1]


def _special_token(value: object) -> dict[str, Any]:
    if not isinstance(value, abc.Mapping):
        token, id = _token_and_id(value, "a special token")
        return {"id": token, "ids": [id], "tokens": [token]}
    if missing := {"id", "ids", "tokens"} - value.keys():
        raise errors.OptionError(f"special token {value!r} lacks {', '.join(sorted(missing))}")
    ids = [arguments.natural(id, "an id") for id in value["ids"]]
    tokens = [arguments.text(token, "a token") for token in value["tokens"]]
    if len(ids) != len(tokens):
        raise errors.OptionError(f"special token {value!r} needs as many ids as tokens")
    return {"id": arguments.text(value["id"], "id"), "ids": ids, "tokens": tokens}


def _template(value: object, name: str) -> str | list[str]:
    if isinstance(value, list | tuple):
        return [arguments.text(piece, f"a piece of {name}") for piece in value]
    return arguments.text(value, name)


def _spelled(template: list[dict[str, Any]]) -> list[str]:
    return [
        f"{'$' if kind == 'Sequence' else ''}{piece['id']}:{piece['type_id']}"
        for entry in template
        for kind, piece in entry.items()
    ]


class PostProcessor(Component):
    """The base of all post-processors."""

    _engine = objects.PostProcessor

    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        """How many tokens this adds to one text, or to a pair."""
        return int(self._handle.num_special_tokens(arguments.flag(is_pair, "is_pair")))

    def process(
        self, encoding: Encoding, pair: Encoding | None = None, add_special_tokens: bool = True
    ) -> Encoding:
        """One new Encoding, made of those given and the special tokens."""
        first = capsule_of(encoding, "encoding")
        second = None if pair is None else capsule_of(pair, "pair")
        specials = arguments.flag(add_special_tokens, "add_special_tokens")
        return adopt(self._call(builtins.process, first, second, specials))


class _Separated:
    sep = Option(_token_and_id, "The token that ends each text, with its id.", show=_as_pair)
    cls = Option(_token_and_id, "The token that comes first, with its id.", show=_as_pair)


class BertProcessing(_Separated, PostProcessor):
    """`[CLS] A [SEP]`, and `[CLS] A [SEP] B [SEP]` with type id 1 from B on."""

    def __init__(self, sep: tuple[str, int], cls_token: tuple[str, int]) -> None:
        self._build(sep=sep, cls=cls_token)


class ByteLevel(ByteLevelOptions, PostProcessor):
    """Adds no token. It takes the spaces that byte-level tokens hold out of their offsets."""


class RobertaProcessing(_Separated, PostProcessor):
    """`<s> A </s>`, and `<s> A </s> </s> B </s>`, with offsets trimmed as by `ByteLevel`."""

    trim_offsets = Option(arguments.flag, "Leave a token's outer spaces out of its offsets.")
    add_prefix_space = Option(arguments.flag, "Whether the pre-tokenizer puts a space in front.")

    def __init__(
        self,
        sep: tuple[str, int],
        cls_token: tuple[str, int],
        trim_offsets: bool = True,
        add_prefix_space: bool = True,
    ) -> None:
        self._build(
            sep=sep, cls=cls_token, trim_offsets=trim_offsets, add_prefix_space=add_prefix_space
        )


class Sequence(Steps[PostProcessor], PostProcessor):
    """Runs post-processors in order. They can be read, replaced and deleted by index."""

    _key = "processors"

    def __init__(self, processors: abc.Iterable[PostProcessor]) -> None:
        self._gather(processors)


class TemplateProcessing(PostProcessor):
    """Lays out texts and special tokens by a template.

        TemplateProcessing(
            single="[CLS] $A [SEP]",
            pair="[CLS] $A [SEP] $B:1 [SEP]:1",
            special_tokens=[("[CLS]", 101), ("[SEP]", 102)],
        )

    `$A` and `$B` are the texts, and `:1` sets a piece's type id, which is otherwise 0. `$1` is
    short for `$A:1`. A template may also be a list of pieces, which can then hold spaces.

    Args:
        single: The template for one text.
        pair: The template for two.
        special_tokens: Each token that the templates name, with its id. A name can stand for
            several tokens: `{"id": name, "ids": [...], "tokens": [...]}`.
    """

    single = Option(_template, "The template for one text.", show=lambda t: " ".join(_spelled(t)))
    pair = Option(_template, "The template for two texts.", show=lambda t: " ".join(_spelled(t)))

    def __init__(
        self,
        single: str | abc.Sequence[str] | None = None,
        pair: str | abc.Sequence[str] | None = None,
        special_tokens: abc.Iterable[_SpecialToken] | None = None,
    ) -> None:
        given = [] if special_tokens is None else special_tokens
        tokens = map(_special_token, arguments.items(given, "special_tokens", "a list"))
        self._build(
            single="$A" if single is None else single,
            pair="$A $B:1" if pair is None else pair,
            special_tokens={token["id"]: token for token in tokens},
        )
        if not {"$A:", "$B:"} <= {piece[:3] for piece in _spelled(self._fields()["pair"])}:
            raise errors.OptionError(f"the template for a pair must use both $A and $B: {pair!r}")
