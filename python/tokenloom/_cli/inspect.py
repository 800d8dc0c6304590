"""`tokenloom inspect`: what a tokenizer is made of, and how well it suits a text."""

from __future__ import annotations

import warnings
from typing import Any

import click
from rich.text import Text

from .. import models
from .._tokenizer.tokenizer import Tokenizer
from .._view.printable import printable
from . import loading, options, output
from .inputs import Inputs
from .output import quantity
from .sample import Sample
from .screen import Screen

_ROLES = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
#: Without --all, this many added tokens are listed.
_LISTED = 12


@click.command()
@options.tokenizer
@click.option("--all", "list_all", is_flag=True, help="List every added token.")
@options.as_json
@options.inputs()
def inspect(source: str, inputs: Inputs, list_all: bool, as_json: bool) -> None:
    """Describe a tokenizer, and how it suits a text.

    Lists its stages, vocabulary and special tokens. With a sample of text, also measures bytes
    per token, the share of unknown tokens, and whether decoding gives the text back.

    \b
    Examples:
      tokenloom inspect -t bert-base-cased
      tokenloom inspect -t tokenizer.json sample.txt
    """
    tokenizer = loading.load_as_saved(source)
    stored = {"truncation": tokenizer.truncation, "padding": tokenizer.padding}
    loading.keep_whole(tokenizer)
    report: dict[str, Any] = {"tokenizer": source, **_describe(tokenizer), **stored, "sample": None}
    if inputs.is_given:
        sample = Sample(tokenizer)
        for batch in inputs.batches("Measuring"):
            sample.add(batch)
        if sample.bytes or inputs.names or inputs.texts:
            report["sample"] = sample.to_dict()
    if as_json:
        output.print_json(report)
        return
    screen = Screen()
    _print_tokenizer(screen, report)
    if report["added_tokens"]:
        _print_added_tokens(screen, report["added_tokens"], list_all)
    if report["sample"]:
        _print_sample(screen, report["sample"])
    for problem in report["problems"]:
        screen.print(Text.assemble("\n", ("Problem: ", "bold red"), printable(problem)))


def _describe(tokenizer: Tokenizer) -> dict[str, Any]:
    explanation = tokenizer.explain()
    roles = {role: getattr(tokenizer, f"{role}_token_id", None) for role in _ROLES}
    if roles["unk"] is None:
        roles["unk"] = loading.unknown_id(tokenizer)
    added = [
        {
            "id": id,
            "content": token.content,
            "special": token.special,
            "roles": [role for role in _ROLES if roles[role] == id],
        }
        for id, token in sorted(tokenizer.get_added_tokens_decoder().items())
    ]
    # The engine tells of a decoder that does not fit when it first decodes.
    with warnings.catch_warnings(record=True) as problems:
        warnings.simplefilter("always")
        tokenizer.decode([])
    return {
        "model": type(tokenizer.model).__name__,
        "class": getattr(tokenizer, "tokenizer_class", None),
        "vocab_size": tokenizer.get_vocab_size(),
        "highest_id": tokenizer._native.highest_id() if tokenizer.get_vocab_size() else None,
        "stages": [stage._asdict() for stage in explanation.stages],
        "simd": explanation.simd,
        "template": _template(tokenizer),
        "has_chat_template": bool(getattr(tokenizer, "chat_template", None)),
        "added_tokens": added,
        "problems": [str(problem.message) for problem in problems],
    }


def _template(tokenizer: Tokenizer) -> list[str | None]:
    """The tokens that go around a text, with None in the text's place."""
    # Not every vocabulary has a token for any one text, so a stand-in supplies it.
    stand_in = Tokenizer(models.WordLevel({"text": 0}, "text"))
    encoding = tokenizer.post_process(stand_in.encode("text"))
    marked = zip(encoding.tokens, encoding.special_tokens_mask, strict=True)
    return [token if is_added else None for token, is_added in marked]


def _print_tokenizer(screen: Screen, report: dict[str, Any]) -> None:
    vocabulary, template = quantity(report["vocab_size"], "token"), report["template"]
    if report["vocab_size"] and report["highest_id"] != report["vocab_size"] - 1:
        vocabulary += f", with ids up to {report['highest_id']:,}"
    truncation, padding = report["truncation"], report["padding"]
    screen.heading(report["tokenizer"], is_first=True)
    screen.facts(
        {
            "model": report["model"],
            "vocabulary": vocabulary,
            "class": report["class"],
            "a text becomes": " ".join(t or "…" for t in template) if any(template) else None,
            "truncation": truncation and f"to {quantity(truncation['max_length'], 'token')}",
            "padding": padding and f"to {padding['length'] or 'the longest of a batch'}",
            "chat template": "yes" if report["has_chat_template"] else None,
        }
    )
    paths = {True: Text("fast", "green"), False: Text("general", "yellow")}
    screen.heading("Stages")
    screen.table(
        ("", "", ""), [(s["name"], paths[s["fast"]], s["detail"]) for s in report["stages"]]
    )


def _print_added_tokens(screen: Screen, tokens: list[dict[str, Any]], list_all: bool) -> None:
    # Those with a role matter most, and some models list them after hundreds of reserved ones.
    ranked = sorted(tokens, key=lambda token: (not token["roles"], not token["special"]))
    chosen = sorted(ranked[: None if list_all else _LISTED], key=lambda token: token["id"])
    rows = []
    for token in chosen:
        roles = ", ".join(token["roles"] + ["not special"] * (not token["special"]))
        rows.append((str(token["id"]), token["content"].replace(" ", "␠"), Text(roles, "dim")))
    are_all_special = all(token["special"] for token in tokens)
    screen.heading("Special tokens" if are_all_special else "Special and added tokens")
    screen.table((">", "", ""), rows)
    if len(chosen) < len(tokens):
        screen.print(f"  and {len(tokens) - len(chosen):,} more: --all lists them", style="dim")


def _print_sample(screen: Screen, sample: dict[str, Any]) -> None:
    documents = quantity(sample["documents"], "document")
    rows: dict[str, str | Text | None] = {
        "size": f"{quantity(sample['bytes'], 'byte')} in {documents}",
        "tokens": f"{sample['tokens']:,}",
        "bytes per token": f"{sample['bytes_per_token']:.2f}" if sample["tokens"] else None,
        "unknown": Text("none", "green"),
        "decoding": Text("gives the text back exactly", "green"),
    }
    if unknown := sample["unknown_tokens"]:
        share = f"{100 * sample['unknown_rate']:.3g}% ({quantity(unknown, 'token')})"
        rows["unknown"] = Text(share, "yellow")
    if change := sample["first_change"]:
        some = f"{sample['changed_documents']:,} of {documents}"
        rows["decoding"] = Text(
            f"changes {some if sample['documents'] > 1 else 'the text'}", "yellow"
        )
        rows["first change"] = ", ".join(
            filter(None, [change["place"], f"offset {change['offset']}"])
        )
        rows["text"], rows["decoded"] = f"“{change['text']}”", f"“{change['decoded']}”"
    screen.heading("Sample")
    screen.facts(rows)
