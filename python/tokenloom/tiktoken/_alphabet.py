"""The characters in which a byte-level vocabulary spells bytes."""

import functools

from ..pre_tokenizers import ByteLevel


@functools.cache
def characters() -> dict[int, str]:
    """Each byte's character, in the order of GPT-2's first 256 ids."""
    alphabet = sorted(ByteLevel.alphabet())
    # A byte that prints stands for itself, and the others take the remaining characters in turn.
    printing = [ord(character) for character in alphabet if ord(character) < 256]
    others = sorted({*range(256)}.difference(printing))
    return dict(zip(printing + others, alphabet, strict=True))


def spell(data: bytes) -> str:
    return data.decode("latin-1").translate(characters())
