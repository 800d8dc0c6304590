"""A program written for tokenizers 0.23, run unchanged on both libraries."""

import importlib
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from ..adapters import ADAPTERS
from ..data import documents, tokenizer_file
from ..environments import OURS, REFERENCE
from ..measure import digest, timed
from ..rows import MB, Measurement, Row, Run, Target
from .calls import snippets

#: BERT's vocabulary behind stages that have no fast form.
GENERAL = "general-path"
#: The same, less the one step that needs that path: a pattern of the user's own is left.
OWN_PATTERN = "own-pattern"


class Program:
    """Each public method prepares its input, and returns the calls to time."""

    def __init__(self, library: ModuleType, name: str, size: int) -> None:
        self._library, is_made_up = library, name in (GENERAL, OWN_PATTERN)
        self._path = str(tokenizer_file("bert-base-cased" if is_made_up else name))
        self._tok = tok = library.Tokenizer.from_file(self._path)
        if is_made_up:
            normalizers, splitters = library.normalizers, library.pre_tokenizers
            tok.normalizer = normalizers.Sequence([normalizers.NFKD(), normalizers.Nmt()])
            words = splitters.Split(library.Regex(r"\p{L}{1,9}|\d\d?|\S"), "removed", invert=True)
            rest = [splitters.UnicodeScripts()] if name == GENERAL else []
            tok.pre_tokenizer = splitters.Sequence([words, *rest])
        tok.decode(tok.encode_batch(["ready", "steady"])[0].ids)
        self._documents, self._lines = documents("english", size), snippets(200, size // 2)

    def encode(self) -> Callable[[], Any]:
        return lambda: [self._tok.encode(text).ids for text in self._lines]

    def encode_batch(self) -> Callable[[], Any]:
        return lambda: [encoding.ids for encoding in self._tok.encode_batch(self._documents)]

    def every_field(self) -> Callable[[], Any]:
        fields = ("ids", "tokens", "offsets", "word_ids", "type_ids", "attention_mask")
        return lambda: [[getattr(e, f) for f in fields] for e in map(self._tok.encode, self._lines)]

    def pretokenized(self) -> Callable[[], Any]:
        words = [text.split() for text in self._lines]
        return lambda: [e.ids for e in self._tok.encode_batch(words, is_pretokenized=True)]

    def overflow(self) -> Callable[[], Any]:
        self._tok.enable_truncation(128, stride=32)
        batch = self._tok.encode_batch
        return lambda: [[w.ids for w in (e, *e.overflowing)] for e in batch(self._documents)]

    def decode(self) -> Callable[[], Any]:
        lists = self.encode()()
        return lambda: [self._tok.decode(ids) for ids in lists]

    def decode_batch(self) -> Callable[[], Any]:
        lists = self.encode_batch()()
        return lambda: self._tok.decode_batch(lists)

    def decode_stream(self) -> Callable[[], Any]:
        ids = [id for row in self.encode()() for id in row]
        step, tok = self._library.decoders.DecodeStream().step, self._tok
        return lambda: "".join([step(tok, id) or "" for id in ids])

    def look_up(self) -> Callable[[], Any]:
        tok, ids = self._tok, [id for row in self.encode()() for id in row]
        return lambda: [tok.token_to_id(tok.id_to_token(id)) for id in ids]

    def get_vocab(self) -> Callable[[], Any]:
        return self._tok.get_vocab

    def to_str(self) -> Callable[[], Any]:
        return self._tok.to_str

    def from_file(self) -> Callable[[], Any]:
        return lambda: self._library.Tokenizer.from_file(self._path).encode("word").ids


def call(peer: str, method: str, tokenizer: str, size: int) -> Measurement:
    program = Program(importlib.import_module(ADAPTERS[peer].module), tokenizer, size)
    calls = getattr(program, method)()
    with timed() as measurement:
        output = calls()
    measurement.digests = {method: digest(output)}
    return measurement


def rows(limit: int) -> Iterator[Row]:
    def row(method: str, tokenizer: str, ratio: float) -> Row:
        job = {"method": method, "tokenizer": tokenizer, "size": min(limit, MB)}
        runs = [Run(call, peer, **job) for peer in (OURS, REFERENCE)]
        return Row(f"classic/{method}/{tokenizer}", "ms", runs, [Target(ratio, REFERENCE)])

    headline = ("encode", "encode_batch")
    for method in headline:
        for tokenizer in ("gpt2", "mistral-7b", "bert-base-uncased", "t5-small"):
            yield row(method, tokenizer, 5)
    for method in (*headline, "every_field"):
        yield from (row(method, made_up, 1) for made_up in (OWN_PATTERN, GENERAL))
    for method in vars(Program):
        if not method.startswith("_") and method not in headline:
            yield row(method, "gpt2", 1)
