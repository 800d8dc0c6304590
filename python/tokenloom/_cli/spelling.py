"""The text that the commands show for ids."""

from __future__ import annotations

from collections.abc import Iterable

from .._pretrained.auto import AutoTokenizer
from .._tokenizer.decode import Unknown
from .._tokenizer.tokenizer import Tokenizer


def spelled(
    tokenizer: Tokenizer, ids: Iterable[int], keep_special: bool, unknown: Unknown = "warn"
) -> str:
    """With `keep_special`, no id is left out, as a speech model's `decode` would do."""
    if keep_special and isinstance(tokenizer, AutoTokenizer) and tokenizer._config.is_speech:
        return Tokenizer.decode(tokenizer, ids, False, unknown)
    return tokenizer.decode(ids, not keep_special, unknown)
