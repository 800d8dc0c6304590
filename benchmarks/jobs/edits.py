"""An edit to a tokenizer that is in use, together with the first encoding after it."""

import importlib
from collections.abc import Callable, Iterator
from typing import Any

from ..adapters import ADAPTERS
from ..data import tokenizer_file
from ..environments import OURS, REFERENCE
from ..measure import digest, timed
from ..rows import Measurement, Row, Run, Target

SENTENCE = "The Quick brown fox jumps over <new-7> lazy dogs, 1234 times a day."
EDITS = 50
#: The attributes that are set, in turn to what they were and to something else.
STAGES = ("normalizer", "pre_tokenizer", "post_processor", "decoder")


def other_stage(module: str, stage: str, own: Any) -> Any:
    family = importlib.import_module(f"{module}.{stage.removeprefix('post_')}s")
    if stage == "normalizer":
        return family.Sequence([family.NFC(), family.Lowercase()])
    if stage == "pre_tokenizer":
        is_byte_level = type(own).__name__ == "ByteLevel"
        return family.ByteLevel(add_prefix_space=True) if is_byte_level else family.Whitespace()
    if stage == "post_processor":
        return family.TemplateProcessing("x $A", special_tokens=[("x", 1)])
    return family.Fuse()


def editor(module: str, tokenizer: Any, edit: str) -> Callable[[int], object]:
    """Makes the edit with that number. Each one changes the tokenizer."""
    if edit == "add_tokens":
        return lambda number: tokenizer.add_tokens([f"<new-{number}>"])
    if edit == "enable_truncation":
        return lambda number: tokenizer.enable_truncation(8 + number)
    if edit == "enable_padding":
        return lambda number: tokenizer.enable_padding(length=8 + number)
    own = getattr(tokenizer, edit)
    choices = [other_stage(module, edit, own), own]
    return lambda number: setattr(tokenizer, edit, choices[number % 2])


def edit_and_encode(peer: str, tokenizer: str, edit: str) -> Measurement:
    adapter = ADAPTERS[peer](tokenizer_file(tokenizer))
    change, encode = editor(adapter.module, adapter.tokenizer, edit), adapter.tokenizer.encode
    ids = [encode(SENTENCE).ids]
    with timed(EDITS, touch=False) as measurement:
        for number in range(EDITS):
            change(number)
            ids.append(encode(SENTENCE).ids)
    measurement.digests = {"ids": digest(ids)}
    return measurement


def rows(_limit: int) -> Iterator[Row]:
    every = ("add_tokens", *STAGES, "enable_truncation", "enable_padding")
    # Gemma has thousands of added tokens. Another pre-tokenizer would not suit its model.
    cases = {"gpt2": every, "bert-base-uncased": every, "gemma-3": ("add_tokens", "post_processor")}
    for tokenizer, edits in cases.items():
        for edit in edits:
            runs = [
                Run(edit_and_encode, p, tokenizer=tokenizer, edit=edit) for p in (OURS, REFERENCE)
            ]
            yield Row(f"edits/{edit}/{tokenizer}", "µs", runs, [Target(1, REFERENCE)])
