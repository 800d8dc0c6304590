"""What extending a tokenizer does to the text that it was not extended for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .._tokenizer.tokenizer import Tokenizer
from .inputs import Inputs
from .output import quantity


@dataclass
class Change:
    """How some documents are encoded before and after."""

    name: str
    documents: int = 0
    changed_documents: int = 0
    tokens_before: int = 0
    tokens_after: int = 0

    def __str__(self) -> str:
        return (
            f"{self.name}: the ids of {self.changed_documents:,} of "
            f"{quantity(self.documents, 'document')} change, and "
            f"{self.tokens_before:,} tokens become {self.tokens_after:,}"
        )


def changes(base: Tokenizer, extended: Tokenizer, other_text: Inputs | None) -> list[Change]:
    """The change to each file of `other_text`, or else to a sample of English."""
    return [_measure(base, extended, *source) for source in _sources(other_text)]


def _sources(other_text: Inputs | None) -> Iterator[tuple[str, Iterable[list[str]]]]:
    if other_text is None:
        # Prose with some code in it, which comes with every Python.
        from pydoc_data.topics import topics

        yield "English (Python's manual)", [[*topics.values()]]
        return
    for name, batches in other_text.each("Compare"):
        yield name, (batch.texts for batch in batches)


def _measure(
    base: Tokenizer, extended: Tokenizer, name: str, batches: Iterable[list[str]]
) -> Change:
    change = Change(name)
    for texts in batches:
        before, after = (
            each.encode_flat(texts, False, padding=False, truncation=False)
            for each in (base, extended)
        )
        change.documents += len(texts)
        change.changed_documents += sum(
            before[index].tobytes() != after[index].tobytes() for index in range(len(texts))
        )
        change.tokens_before += len(before.ids)
        change.tokens_after += len(after.ids)
    return change
