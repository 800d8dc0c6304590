"""What a pack holds beside its shards: a copy of its tokenizer, and a card for `datasets`.

The folder may have a file of the user's under the usual name. The pack's then gets another, and
the manifest says which. A file is the pack's only as long as it has the recorded checksum.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .._reader.files import CARD, CARD_START, EXTRA_NAME
from ._shards import Shard, checksum, partial

#: `datasets` reads this as it does the head of a card.
_HIDDEN_CARD = ".huggingface.yaml"
_CARD_TEXT = "Token ids for training. `manifest.json` says how they were made."


class Extra(NamedTuple):
    """One such file, as a manifest records it."""

    name: str
    sha256: str

    @classmethod
    def from_record(cls, record: dict[str, str]) -> Extra:
        # A job deletes what its records name, so a record must not be able to name anything else.
        if not (record["name"] in (CARD, _HIDDEN_CARD) or EXTRA_NAME.fullmatch(record["name"])):
            raise ValueError(f"{record['name']} is no file of a pack")
        return cls(record["name"], record["sha256"])

    def is_in(self, folder: Path) -> bool:
        return (folder / self.name).is_file() and checksum(folder / self.name) == self.sha256


@dataclass(frozen=True)
class Extras:
    """The text of a job's `tokenizer.json`, and of its `tokenizer_config.json` if it has one."""

    tokenizer: bytes
    config: bytes | None

    def files(
        self, shards: list[Shard], folder: Path, earlier: Iterable[Extra]
    ) -> dict[str, tuple[Extra, bytes]]:
        """Each file by its role, under a name that is free in `folder` once the `earlier` go."""
        ours = {extra.name for extra in earlier if extra.is_in(folder)}

        def is_free(name: str) -> bool:
            return name in ours or not os.path.lexists(folder / name)

        files = {}
        copies = {"tokenizer": self.tokenizer, "tokenizer_config": self.config}
        # The two are loaded together, so neither may pair up with a file of the user's.
        has_room = all(is_free(f"{role}.json") for role in copies)
        for role, content in copies.items():
            if content is not None:
                digest = _digest(content)
                name = f"{role}.json" if has_room else f"{role}-{digest[:16]}.json"
                files[role] = Extra(name, digest), content
        if shards[0].files[0].suffix == ".parquet":
            head = _card_head(shards)
            cards = {CARD: f"{head}---\n\n{_CARD_TEXT}\n".encode(), _HIDDEN_CARD: head.encode()}
            if card := next(filter(is_free, cards), None):
                files["card"] = Extra(card, _digest(cards[card])), cards[card]
        return files


def _card_head(shards: list[Shard]) -> str:
    """Names the shards of each split. Left to guess, `datasets` would load the files of JSON."""
    stems = {shard.split: shard.files[0].name.partition("-")[0] for shard in shards}
    splits = (f"  - split: {split}\n    path: {stem}-*.parquet\n" for split, stem in stems.items())
    return f"{CARD_START}configs:\n- config_name: default\n  data_files:\n{''.join(splits)}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write(path: Path, content: bytes) -> None:
    with partial(path).open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial(path).replace(path)


def delete(folder: Path, extras: Iterable[Extra]) -> None:
    """Those that the user has changed since are the user's, and stay."""
    for extra in extras:
        if extra.is_in(folder):
            (folder / extra.name).unlink()
