"""One adapter for each library, which makes its fastest public call for each job.

Only `padder` adds special tokens. `batch` leaves its result in the library's own container, and
`row` takes one text's ids out of that, after the clock has stopped.
"""

import importlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .environments import NEXT, OURS, REFERENCE
from .rows import THREADS

FIELDS = ("ids", "type_ids", "attention_mask")
Pairs = list[tuple[str, str]]


class Adapter:
    """Holds a loaded tokenizer. The defaults are the calls that most libraries share."""

    module: str

    def __init__(self, path: Path) -> None:
        self.library = importlib.import_module(self.module)
        self.tokenizer = self.load(path)

    def load(self, path: Path) -> Any:
        return self.library.Tokenizer.from_file(str(path))

    def batch(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_batch(texts, add_special_tokens=False)

    def row(self, batch: Any, index: int) -> Sequence[int]:
        return batch[index].ids

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def decode(self, ids: list[int]) -> str:
        return self.tokenizer.decode(ids, skip_special_tokens=False)


class Tokenloom(Adapter):
    module = "tokenloom"

    def batch(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_flat(texts, add_special_tokens=False)

    def row(self, batch: Any, index: int) -> Sequence[int]:
        return batch.ids[batch.bounds[index] : batch.bounds[index + 1]]

    def batch_with_offsets(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_flat(texts, add_special_tokens=False, offsets=True)

    def offsets(self, batch: Any, index: int) -> Sequence[Sequence[int]]:
        return batch.offsets[batch.bounds[index] : batch.bounds[index + 1]]

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode_ids(text, add_special_tokens=False)

    def padder(self, length: int) -> Callable[[Pairs], list[Any]]:
        def pad(pairs: Pairs) -> list[Any]:
            arrays = self.tokenizer.encode_arrays(*zip(*pairs, strict=True), max_length=length)
            return [arrays["input_ids"], arrays["token_type_ids"], arrays["attention_mask"]]

        return pad


class Reference(Adapter):
    module = "tokenizers"

    def batch(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)

    batch_with_offsets = Adapter.batch

    def offsets(self, batch: Any, index: int) -> Sequence[Sequence[int]]:
        return batch[index].offsets

    def padder(self, length: int) -> Callable[[Pairs], list[Any]]:
        import numpy as np

        def pad(pairs: Pairs) -> list[Any]:
            rows = self.tokenizer.encode_batch_fast(pairs)
            return [np.array([getattr(row, name) for row in rows], np.int64) for name in FIELDS]

        self.tokenizer.enable_padding()
        self.tokenizer.enable_truncation(length)
        return pad


class Next(Adapter):
    module = "tokenizers"

    def load(self, path: Path) -> Any:
        self.library.set_max_threads(THREADS)
        return super().load(path).compile()

    def padder(self, length: int) -> Callable[[Pairs], list[Any]]:
        import numpy as np

        options = {"padding": self.library.Padding(), "truncation": self.library.Truncation(length)}
        names = [f"{name}_dlpack" for name in FIELDS]

        def pad(pairs: Pairs) -> list[Any]:
            rows = self.tokenizer.encode_batch(pairs, **options)
            return [np.array([np.from_dlpack(getattr(r, name)) for r in rows]) for name in names]

        return pad


class Gigatoken(Adapter):
    module = "gigatoken"

    def load(self, path: Path) -> Any:
        return self.library.Tokenizer.from_json(path.read_bytes()).backend

    def batch(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_batch(texts, parallel=True)

    def row(self, batch: Any, index: int) -> Sequence[int]:
        return batch[index].tolist()

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text).tolist()

    def decode(self, ids: list[int]) -> str:
        return self.tokenizer.decode(ids).decode(errors="replace")


class Nanotoken(Adapter):
    """WordPiece only."""

    module = "nanotoken"
    row = Gigatoken.row

    def load(self, path: Path) -> Any:
        return self.library.Tokenizer(str(path))


class Fastokens(Adapter):
    module = "fastokens"

    def batch(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_batch_flat(texts)

    def row(self, batch: Any, index: int) -> Sequence[int]:
        ids, bounds = memoryview(batch[0]).cast("I"), memoryview(batch[1]).cast("Q")
        return ids[bounds[index] : bounds[index + 1]]

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text).ids

    def decode(self, ids: list[int]) -> str:
        return self.tokenizer.decode(ids)


class Snaptokens(Fastokens):
    module = "snaptokens"


class Tokie(Adapter):
    module = "tokie"
    decode = Fastokens.decode

    def load(self, path: Path) -> Any:
        return self.library.Tokenizer.from_json(str(path))

    def batch(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_batch_flat(texts, add_special_tokens=False)

    def row(self, batch: Any, index: int) -> Sequence[int]:
        ids, lengths = batch
        return ids[lengths[:index].sum() :][: lengths[index]]


class Kitoken(Adapter):
    module = "kitoken"

    def load(self, path: Path) -> Any:
        return self.library.Kitoken.from_tokenizers_file(str(path))

    def batch(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_all(texts, True)

    def row(self, batch: Any, index: int) -> Sequence[int]:
        return batch[index]

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, True)

    def decode(self, ids: list[int]) -> str:
        return self.tokenizer.decode(ids, True).decode(errors="replace")


class Tiktoken(Adapter):
    """GPT-2 only. It cannot read tokenizer.json, so the ranks are converted here."""

    module = "tiktoken"
    row, decode = Kitoken.row, Fastokens.decode

    def load(self, path: Path) -> Any:
        from tiktoken_ext.openai_public import r50k_pat_str

        printable = {*range(33, 127), *range(161, 173), *range(174, 256)}
        moved = dict(enumerate((byte for byte in range(256) if byte not in printable), start=256))
        vocab = json.loads(path.read_bytes())["model"]["vocab"]
        ranks = {token.translate(moved).encode("latin-1"): id for token, id in vocab.items()}
        return self.library.Encoding(
            "gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={}
        )

    def batch(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_ordinary_batch(texts, num_threads=THREADS)

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode_ordinary(text)


class SentencePiece(Adapter):
    """Reads the .model file beside tokenizer.json."""

    module = "sentencepiece"

    def load(self, path: Path) -> Any:
        self.shifted = "xlm-roberta" in path.parent.name
        model = next(path.parent.glob("*.model"))
        return self.library.SentencePieceProcessor(model_file=str(model))

    def batch(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_as_numpy(texts, num_threads=THREADS)

    def row(self, batch: Any, index: int) -> Sequence[int]:
        # XLM-R numbers every piece one higher, and the unknown piece 3.
        ids = batch[index].tolist()
        return [id + 1 if id else 3 for id in ids] if self.shifted else ids


PEERS = (Fastokens, Gigatoken, Kitoken, Nanotoken, SentencePiece, Snaptokens, Tiktoken, Tokie)
ADAPTERS: dict[str, type[Adapter]] = {
    OURS: Tokenloom,
    REFERENCE: Reference,
    NEXT: Next,
    **{adapter.module: adapter for adapter in PEERS},
}


def ready(peer: str, path: Path) -> Any:
    """An adapter whose lazy imports, tables and threads exist, and whose caches are still cold."""
    adapter = ADAPTERS[peer](path)
    adapter.row(adapter.batch(["ready", "steady"]), 0)
    return adapter
