"""transformers' own calls, with the patch and without. No input is given twice."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..data import tokenizer_folder
from ..environments import OURS
from ..measure import digests, timed
from ..rows import MB, Measurement, Row, Run, Target
from .calls import snippets

UNPATCHED = "transformers"
BATCH, PASSAGE, SENTENCE = 1000, 1000, 60
#: About 30,000 tokens of English, in turns of `PASSAGE` characters.
TURNS = 124


def load(peer: str, tokenizer: str) -> Any:
    from transformers import AutoTokenizer

    if peer == OURS:
        import tokenloom

        tokenloom.patch_transformers()
    loaded = AutoTokenizer.from_pretrained(tokenizer_folder(tokenizer))
    loaded.pad_token = loaded.pad_token or loaded.eos_token
    return loaded


def groups(items: list[Any], size: int) -> list[list[Any]]:
    whole = [items[start : start + size] for start in range(0, len(items) - size + 1, size)]
    return whole or [items]


def time_each(call: Callable[[Any], Any], inputs: Sequence[Any]) -> Measurement:
    """The first input warms up, unless it is the only one."""
    call(inputs[0])
    rest = inputs[1:] or inputs
    with timed(len(rest)) as measurement:
        for input in rest:
            call(input)

    def output(index: int) -> object:
        result = call(inputs[index])
        return getattr(result, "data", result)

    measurement.digests = digests("output", len(inputs), output)
    return measurement


def arrays(peer: str, tokenizer: str, size: int) -> Measurement:
    call, options = load(peer, tokenizer), {"padding": True, "truncation": True}
    batches = groups(snippets(PASSAGE, size), BATCH)
    return time_each(lambda texts: call(texts, **options, return_tensors="np"), batches)


def lists(peer: str, tokenizer: str, size: int) -> Measurement:
    return time_each(load(peer, tokenizer), groups(snippets(PASSAGE, size), BATCH))


def sentence(peer: str, tokenizer: str, size: int) -> Measurement:
    return time_each(load(peer, tokenizer), snippets(SENTENCE, size // 4))


def batch_decode(peer: str, tokenizer: str, size: int) -> Measurement:
    loaded = load(peer, tokenizer)
    rows = loaded(snippets(PASSAGE, size))["input_ids"]
    return time_each(loaded.batch_decode, groups(rows, BATCH))


def chat(peer: str, tokenizer: str, size: int) -> Measurement:
    turns = [
        {"role": "assistant" if index % 2 else "user", "content": text}
        for index, text in enumerate(snippets(PASSAGE, size))
    ]
    return time_each(load(peer, tokenizer).apply_chat_template, groups(turns, TURNS))


ENCODERS = ("bert-base-uncased", "gpt2", "qwen3")
#: Each job, with its row's unit, its target and its tokenizers.
JOBS = (
    (arrays, "ms", 30, ENCODERS),
    (lists, "ms", 20, ENCODERS),
    (sentence, "µs", 4, ENCODERS),
    (batch_decode, "ms", 4, ENCODERS),
    (chat, "ms", 15, ("llama-3.1", "qwen3")),
)


def rows(limit: int) -> Iterator[Row]:
    size = min(limit, 6 * MB)
    for job, unit, ratio, tokenizers in JOBS:
        for name in tokenizers:
            runs = [Run(job, peer, tokenizer=name, size=size) for peer in (OURS, UNPATCHED)]
            yield Row(f"patched/{job.__name__}/{name}", unit, runs, [Target(ratio, UNPATCHED)])
