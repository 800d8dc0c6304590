"""How two tokenizers differ in what they are made of, whatever the text."""

from __future__ import annotations

import difflib
import itertools
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from .._pretrained.config import Config
from .._tokenizer.tokenizer import Tokenizer
from .comparison import shared_start
from .output import json_text, quantity

_STAGES = ("normalizer", "pre_tokenizer", "model", "post_processor", "decoder")
#: What an `AutoTokenizer` has beside its special tokens and its template.
_SETTINGS = ("model_max_length", "padding_side", "truncation_side", "clean_up_tokenization_spaces")
#: The most examples of one kind of difference, and the most characters of a template's line.
_EXAMPLES, _LONGEST = 5, 100


class Mismatch(NamedTuple):
    """One thing that differs in a `part`, and what each tokenizer has there. None is nothing."""

    part: str
    what: str
    first: str | None
    second: str | None

    @property
    def is_of_config(self) -> bool:
        """If so, no text's ids would show it."""
        return self.part in ("special tokens", "settings", "chat template")


def mismatches(first: Tokenizer, second: Tokenizer) -> list[Mismatch]:
    """All that differs, in the order in which a text meets it."""
    a, b = (json.loads(each.to_str()) for each in (first, second))
    tables = [{key: each["model"].pop(key, []) for key in ("vocab", "merges")} for each in (a, b)]
    found = [
        *_of_entries("vocabulary", "id", *(each.get_vocab(False) for each in (first, second))),
        *_of_ranks(*tables),
        *_of_added_tokens(a["added_tokens"], b["added_tokens"]),
    ]
    for key in (*_STAGES, "truncation", "padding"):
        part = key.replace("_", "-")
        found += (Mismatch(part, *each) for each in _of_values(a.get(key), b.get(key)))
    for part, read in (("special tokens", _special_tokens), ("settings", _settings)):
        found += (Mismatch(part, *each) for each in _of_values(read(first), read(second)))
    return [*found, *_of_templates(_templates(first), _templates(second))]


def _of_entries(
    part: str, value: str, a: Mapping[Any, Any], b: Mapping[Any, Any]
) -> Iterator[Mismatch]:
    """The entries that only one has, and those to which the two give another `value`."""
    only = [
        sorted(own.keys() - other.keys(), key=own.__getitem__) for own, other in ((a, b), (b, a))
    ]
    if any(only):
        yield Mismatch(part, "only here", *(_some(keys, json_text) for keys in only))
    if moved := sorted((key for key in a.keys() & b.keys() if a[key] != b[key]), key=a.__getitem__):

        def listed(own: Mapping[Any, Any]) -> str | None:
            return _some(moved, lambda key: f"{json_text(key)} is {own[key]}")

        yield Mismatch(part, f"another {value}", listed(a), listed(b))


def _some(items: list[Any], spell: Callable[[Any], str]) -> str | None:
    if len(items) > _EXAMPLES:
        return f"{len(items):,}, such as {', '.join(map(spell, items[:_EXAMPLES]))}"
    return ", ".join(map(spell, items)) or None


def _of_ranks(a: dict[str, Any], b: dict[str, Any]) -> Iterator[Mismatch]:
    """What decides between tokens: the order of BPE's merges, or Unigram's scores."""
    if isinstance(a["vocab"], list) and isinstance(b["vocab"], list):
        first, second = dict(a["vocab"]), dict(b["vocab"])
        shared = [token for token in first if token in second]
        scores = ({token: own[token] for token in shared} for own in (first, second))
        yield from _of_entries("vocabulary", "score", *scores)
    ranks = (
        {
            merge if isinstance(merge, str) else " ".join(merge): rank
            for rank, merge in enumerate(table["merges"])
        }
        for table in (a, b)
    )
    yield from _of_entries("merges", "rank", *ranks)


def _of_added_tokens(a: list[dict[str, Any]], b: list[dict[str, Any]]) -> Iterator[Mismatch]:
    first, second = ({token["content"]: token for token in own} for own in (a, b))
    ids = ({content: own[content]["id"] for content in own} for own in (first, second))
    yield from _of_entries("added tokens", "id", *ids)
    shared = [content for content in first if content in second]
    for flag in ("special", "normalized", "single_word", "lstrip", "rstrip"):
        flags = ({key: json_text(own[key][flag]) for key in shared} for own in (first, second))
        yield from _of_entries("added tokens", f'"{flag}"', *flags)


def _of_values(a: Any, b: Any, path: str = "") -> Iterator[tuple[str, str | None, str | None]]:
    """The innermost places where two JSON values differ, with what each has there."""
    if a == b:
        return
    if isinstance(a, dict) and isinstance(b, dict) and a.get("type") == b.get("type"):
        for key in {**a, **b}:
            yield from _of_values(a.get(key), b.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        for index, pair in enumerate(zip(a, b, strict=True)):
            yield from _of_values(*pair, path=f"{path}[{index}]")
    else:
        yield path, _brief(a), _brief(b)


def _brief(value: Any) -> str | None:
    """A stage is shown by its type, since its options mean nothing beside another type's."""
    if isinstance(value, dict) and "type" in value:
        steps = next((each for each in value.values() if isinstance(each, list)), [])
        return _brief(steps) if value["type"] == "Sequence" else str(value["type"])
    if isinstance(value, list):
        return f"[{_some(value, lambda each: _brief(each) or 'null') or ''}]"
    if isinstance(value, str) and len(value) > 8 * _LONGEST:  # A compiled table of characters.
        return f"{value[:_LONGEST]}… ({quantity(len(value), 'character')})"
    return None if value is None else json_text(value)


def _special_tokens(tokenizer: Tokenizer) -> dict[str, Any]:
    others = sorted(getattr(tokenizer, "additional_special_tokens", [])) or None
    return {**getattr(tokenizer, "special_tokens_map", {}), "additional_special_tokens": others}


def _settings(tokenizer: Tokenizer) -> dict[str, Any]:
    """A tokenizer with no config has what an empty config gives."""
    settings = Config(tokenizer._native_config()).settings
    as_text = {"split_special_tokens": tokenizer.encode_special_tokens}
    return {name: settings[name] for name in _SETTINGS} | as_text


def _templates(tokenizer: Tokenizer) -> dict[str, str]:
    templates = getattr(tokenizer, "chat_template", None) or {}
    return {"default": templates} if isinstance(templates, str) else templates


def _of_templates(a: dict[str, str], b: dict[str, str]) -> Iterator[Mismatch]:
    for name in {**a, **b}:
        if name not in a or name not in b:
            sizes = (
                quantity(len(own[name]), "character") if name in own else None for own in (a, b)
            )
            yield Mismatch("chat template", name, *sizes)
            continue
        first, second = (own[name].splitlines(keepends=True) for own in (a, b))
        edits = difflib.SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
        for _, i, j, k, m in itertools.islice((e for e in edits if e[0] != "equal"), _EXAMPLES):
            sides = "".join(first[i:j]), "".join(second[k:m])
            yield Mismatch("chat template", f"{name}, line {i + 1}", *_from_difference(sides))


def _from_difference(texts: tuple[str, str]) -> Iterator[str | None]:
    """Each text from just before the two part, since a template may be one long line."""
    start = max(shared_start(*texts) - _LONGEST // 4, 0)
    for text in texts:
        rest = "…" * (len(text) > start + _LONGEST)
        yield "…" * (start > 0) + text[start : start + _LONGEST] + rest or None
