"""What the cache of `huggingface_hub` holds of a repository, and what it knows that it lacks.

In a repository's folder:

    refs/REVISION                    the commit that the revision last stood for
    snapshots/COMMIT/FILE            a file
    .no_exist/COMMIT/FILE            empty: the commit has no such file
    trees/COMMIT.json                every file that the commit has, as `hf download` records it
    .tokenloom/COMMIT/FILE.asked     empty: a download of the file was begun
    .tokenloom/COMMIT/FOLDER.json    the names of the templates in a folder, or "refused"

The last two are ours. The Swift package reads and writes the same records.
"""

from __future__ import annotations

import contextlib
import enum
import json
import posixpath
import uuid
from functools import cached_property
from pathlib import Path
from typing import Any

from .remote import template_names

_REFUSED = "refused"


class State(enum.Enum):
    """What the cache knows of a file."""

    PRESENT = enum.auto()
    #: The commit has no such file.
    ABSENT = enum.auto()
    #: The commit has it, and the cache does not.
    LISTED = enum.auto()
    #: Its download was begun, and nothing came of it.
    ASKED = enum.auto()
    UNKNOWN = enum.auto()


class RepositoryCache:
    """One repository's folder in the cache."""

    def __init__(self, name: str, directory: Path) -> None:
        self._root = directory / f"models--{name.replace('/', '--')}"

    def commit_of(self, revision: str) -> str | None:
        try:
            commit = (self._root / "refs" / revision).read_bytes().strip()
        except OSError:
            return None
        return commit.decode() if commit.isalnum() else None

    def point(self, revision: str, commit: str) -> None:
        if revision != commit and self.commit_of(revision) != commit:
            _record(self._root / "refs" / revision, commit)

    def at(self, commit: str) -> Snapshot:
        return Snapshot(self._root, commit)


class Snapshot:
    """One commit in the cache. Paths start at the repository's root, and a folder's ends in `/`."""

    def __init__(self, root: Path, commit: str) -> None:
        self.commit = commit
        self.folder = root / "snapshots" / commit
        self._absences = root / ".no_exist" / commit
        self._notes = root / ".tokenloom" / commit
        self._tree_file = root / "trees" / f"{commit}.json"

    def state(self, path: str) -> State:
        """Of a file, or of a folder whose templates are not known."""
        if (self.folder / path).is_file():
            return State.PRESENT
        if self._tree is not None:
            return State.LISTED if path in self._tree else State.ABSENT
        if (self._absences / path).is_file():
            return State.ABSENT
        folder, name = posixpath.split(path)
        if folder and name in (self.templates(folder) or []):
            return State.LISTED
        return State.ASKED if self._note(path, "asked").exists() else State.UNKNOWN

    def templates(self, folder: str) -> list[str] | None:
        """The names of the templates that the commit has in a folder, if they are known."""
        if self._tree is not None:
            return template_names(self._tree, folder)
        names = _read_json(self._note(folder, "json"))
        if names == _REFUSED:
            return []
        return names if isinstance(names, list) else None

    def was_refused(self, folder: str) -> bool:
        """Whether the folder counts as empty only until the Hub lets it be listed."""
        return self._tree is None and _read_json(self._note(folder, "json")) == _REFUSED

    def record_templates(self, folder: str, names: list[str] | None) -> None:
        _record(self._note(folder, "json"), json.dumps(_REFUSED if names is None else names))

    def record_asked(self, path: str) -> None:
        _record(self._note(path, "asked"))

    def record_absent(self, file: str) -> None:
        _record(self._absences / file)

    def _note(self, path: str, kind: str) -> Path:
        return self._notes / f"{path.rstrip('/')}.{kind}"

    @cached_property
    def _tree(self) -> list[str] | None:
        match _read_json(self._tree_file):
            case {"format_version": 1, "files": dict(files)}:
                return list(files)
        return None


def _read_json(path: Path) -> Any:
    """A damaged record is no record: the Hub is asked again."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def _record(path: Path, text: str = "") -> None:
    """Whole or not at all, since processes share the cache. A read-only cache does without."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"{path.name}.{uuid.uuid4().hex}.tmp")
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
