"""OpenAI's encodings: where their files are. The engine knows their patterns and special tokens."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._native import objects
from . import _rank_file, load
from .core import Encoding

ENDOFTEXT = "<|endoftext|>"
ENDOFPROMPT = "<|endofprompt|>"
FIM_PREFIX = "<|fim_prefix|>"
FIM_MIDDLE = "<|fim_middle|>"
FIM_SUFFIX = "<|fim_suffix|>"

_HOST = "https://openaipublic.blob.core.windows.net"
_SHA256 = {
    "vocab.bpe": "1ce1664773c50f3e0cc8842619a93edc4624525b728b188a9e0be33b7726adc5",
    "encoder.json": "196139668be63f3b5d6574427317ae82f612a97c5d1cdaf36ed2256dbf636783",
    "r50k_base": "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930",
    "p50k_base": "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069",
    "cl100k_base": "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
    "o200k_base": "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
}


class _Published:
    """Calling one gives the arguments of its `Encoding`, as a plugin's constructor does."""

    def __init__(self, name: str, ranks_of: str | None = None) -> None:
        self._name, self._file = name, ranks_of or name

    def _contents(self) -> bytes:
        if self._file != "gpt2":
            url = f"{_HOST}/encodings/{self._file}.tiktoken"
            return load.read_file_cached(url, _SHA256[self._file])
        folder = f"{_HOST}/gpt-2/encodings/main"
        ranks = load.data_gym_to_mergeable_bpe_ranks(
            f"{folder}/vocab.bpe",
            f"{folder}/encoder.json",
            _SHA256["vocab.bpe"],
            _SHA256["encoder.json"],
        )
        return _rank_file.write(ranks)

    def _rules(self) -> dict[str, Any]:
        rules = objects.encoding_rules(self._name)
        assert rules is not None, "the engine knows each of these names"
        specials = {it.token: it.id for it in rules.special_tokens}
        return {"name": self._name, "pat_str": rules.pattern, "special_tokens": specials}

    def __call__(self) -> dict[str, Any]:
        return self._rules() | {"mergeable_ranks": _rank_file.read(self._contents(), self._file)}

    def encoding(self) -> Encoding:
        """As `Encoding(**self())`, without the time that a dict of the ranks takes."""
        return Encoding._of_rank_file(self._contents(), **self._rules())


gpt2 = _Published("gpt2")
r50k_base = _Published("r50k_base")
p50k_base = _Published("p50k_base")
p50k_edit = _Published("p50k_edit", ranks_of="p50k_base")
cl100k_base = _Published("cl100k_base")
o200k_base = _Published("o200k_base")
o200k_harmony = _Published("o200k_harmony", ranks_of="o200k_base")

r50k_pat_str: str = r50k_base._rules()["pat_str"]

ENCODING_CONSTRUCTORS: dict[str, Callable[[], dict[str, Any]]] = {
    it._name: it
    for it in (gpt2, r50k_base, p50k_base, p50k_edit, cl100k_base, o200k_base, o200k_harmony)
}
