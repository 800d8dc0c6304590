"""Gets the files of a repository that make up its tokenizer, all from one commit.

The cache serves by itself only if each essential file is there or is known not to exist: a folder
that merely lacks one would give other ids. tests/cases/hub.json holds Swift to the same rules.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from huggingface_hub import constants
from huggingface_hub.errors import HFValidationError, RevisionNotFoundError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from .. import errors
from .._checks.arguments import text
from .._native import objects
from ..errors import HubConnectionError, HubError, HubNotFoundError, OptionError
from .cache import RepositoryCache, Snapshot, State
from .remote import Remote

#: The names to get next, given those that were tried and those that were found. A name that ends
#: in `/` is a folder of chat templates.
Plan = Callable[[list[str], list[str]], list[str]]

#: The seconds that the Hub has to name a newer commit, when the cache could serve without it.
_PATIENCE = 3


class Repository:
    """One revision of a repository on the Hugging Face Hub, or a folder inside it."""

    def __init__(
        self,
        name: str,
        revision: str | None,
        token: str | bool | None,
        subfolder: str = "",
        local_files_only: bool = False,
        cache_dir: str | None = None,
    ) -> None:
        # `huggingface_hub.resolve_revision` gives a branch's name that carries its commit.
        revision = getattr(revision, "resolved", revision)
        self._name = text(name, "the repository's name")
        self._revision = "main" if revision is None else text(revision, "revision")
        if token is not None and not isinstance(token, bool):
            text(token, "token")
        # All three become paths in the cache.
        try:
            validate_repo_id(name)
        except HFValidationError as error:
            message = f"{name!r} is not a repository's name, as in 'owner/model'"
            raise HubNotFoundError(message) from error
        if any(part[:1] in ("", ".") for part in re.split(r"[/\\]", self._revision)):
            raise HubNotFoundError(f"{revision!r} is not a branch, a tag or a commit")
        inside = PurePosixPath(subfolder)
        if inside.is_absolute() or ".." in inside.parts:
            raise OptionError(f"subfolder {subfolder!r} is not a folder inside a repository")

        self._subfolder = "/".join(inside.parts)
        self._is_pinned = re.fullmatch("[0-9a-f]{40}", self._revision) is not None
        self._local_files_only = local_files_only
        self._directory = Path(cache_dir or constants.HF_HUB_CACHE).expanduser().resolve()
        self._cache = RepositoryCache(name, self._directory)
        self._remote = Remote(name, token)

    def file(self, name: str) -> Path:
        """Where one file is in the cache."""
        return self.download(lambda tried, _: [] if tried else [name]) / name

    def download(self, plan: Plan = objects.files_to_download) -> Path:
        """The folder in the cache that has those of the plan's files that exist."""
        commit = self._revision if self._is_pinned else self._cache.commit_of(self._revision)
        cached = self._cache.at(commit) if commit else None
        states = self._survey(plan, cached) if cached else {}
        if self._local_files_only or constants.HF_HUB_OFFLINE:
            return self._offline(plan, cached, states)
        unknown = _paths(states, State.UNKNOWN)
        # transformers records the absences that matter most, and no others.
        can_serve = {*states.values()} - {State.ABSENT, State.UNKNOWN} == {State.PRESENT} and (
            {*map(self._path, objects.essential_files())}.isdisjoint(unknown)
        )
        spare = cached.folder / self._subfolder if cached and can_serve else None
        if spare and self._is_pinned and not unknown:
            return spare
        try:
            snapshot = self._latest(plan, deadline=_PATIENCE if spare else None)
            has_files = self._fill(plan, snapshot)
        except HubError as error:
            if not spare or isinstance(error.__cause__, RevisionNotFoundError):
                raise
            doubt = f", which may lack {', '.join(unknown)}" if unknown else ""
            errors.warn(f"{error}; the cached files are used{doubt}")
            return spare
        if not has_files:
            raise self._not_found(plan)
        # Only now, so that a download that fails leaves the commit before it in use.
        self._cache.point(self._revision, snapshot.commit)
        return snapshot.folder / self._subfolder

    def _offline(self, plan: Plan, cached: Snapshot | None, states: dict[str, State]) -> Path:
        """Other tools do not record every absence, so what they left is taken as it is, with a
        warning, unless the first file is in doubt."""
        first = self._path(plan([], [])[0])
        lacking = _paths(states, State.LISTED, State.ASKED)
        unknown = _paths(states, State.UNKNOWN)
        if not cached or first in unknown or lacking:
            switch = "local_files_only" if self._local_files_only else "HF_HUB_OFFLINE"
            what = f"{(lacking or [first])[0]} of {self._name!r}"
            raise HubConnectionError(f"{what} is not in the cache, and {switch} is set")
        if State.PRESENT not in states.values():
            raise self._not_found(plan)
        if unknown:
            errors.warn(
                f"{self._name!r} is loaded without {', '.join(unknown)}: the cache does not say "
                "whether they exist. Load it once with the Hub in reach"
            )
        return cached.folder / self._subfolder

    def _survey(self, plan: Plan, snapshot: Snapshot) -> dict[str, State]:
        """What the cache knows of each of the plan's paths."""
        states: dict[str, State] = {}

        def look_up(paths: list[str]) -> list[str]:
            files = _expanded(paths, snapshot.templates)
            states.update((file, snapshot.state(file)) for file in files)
            return [file for file in files if states[file] is State.PRESENT]

        self._follow(plan, look_up)
        return states

    def _latest(self, plan: Plan, deadline: float | None) -> Snapshot:
        """The commit that the Hub has for the revision."""
        commit = self._remote.resolve(self._revision, self._files(plan), deadline)
        if commit is None:
            raise self._not_found(plan)
        return self._cache.at(self._revision if self._is_pinned else commit)

    def _fill(self, plan: Plan, snapshot: Snapshot) -> bool:
        """Download what the cache lacks of the commit. False if it has none of the plan's files."""
        absent: list[str] = []

        def list_templates(folder: str) -> list[str]:
            if (names := snapshot.templates(folder)) is None or snapshot.was_refused(folder):
                names = self._remote.templates(folder, snapshot.commit)
                snapshot.record_templates(folder, names)
            return names or []

        def fetch(file: str) -> bool:
            if (state := snapshot.state(file)) in (State.PRESENT, State.ABSENT):
                return state is State.PRESENT
            exists = self._remote.download(file, snapshot.commit, self._directory)
            if (exists or state is State.LISTED) and snapshot.state(file) is not State.PRESENT:
                what = f"{file} of {self._name!r} at commit {snapshot.commit}"
                raise HubError(f"the Hub has {what}, and did not send it")
            if not exists:
                absent.append(file)
            return exists

        def fetch_all(paths: list[str]) -> list[str]:
            for path in paths:
                if snapshot.state(path) is State.UNKNOWN:
                    snapshot.record_asked(path)
            files = _expanded(paths, list_templates)
            with ThreadPoolExecutor() as pool:
                exist = pool.map(fetch, files)
                return [file for file, exists in zip(files, exist, strict=True) if exists]

        if not self._follow(plan, fetch_all):
            return False
        # The client records an absence only if the answer names its commit, as a mirror's may not.
        for file in absent:
            snapshot.record_absent(file)
        return True

    def _follow(self, plan: Plan, find: Callable[[list[str]], list[str]]) -> list[str]:
        """Give `find` each round of the plan's paths, and return the names that it found."""
        tried: list[str] = []
        found: list[str] = []
        while names := plan(tried, found):
            tried += names
            paths = find([self._path(name) for name in names])
            found += [path.removeprefix(self._path("")) for path in paths]
        return found

    def _files(self, plan: Plan) -> list[str]:
        """Every path that the plan tries while it finds nothing."""
        files: list[str] = []

        def find_none(paths: list[str]) -> list[str]:
            files.extend(path for path in paths if not path.endswith("/"))
            return []

        self._follow(plan, find_none)
        return files

    def _path(self, name: str) -> str:
        return posixpath.join(self._subfolder, name)

    def _not_found(self, plan: Plan) -> HubNotFoundError:
        files = self._files(plan)
        if len(files) == 1:
            what = f"{files[0]} of {self._name!r}"
            return HubNotFoundError(f"the Hub has no {what} at revision {self._revision!r}")
        return HubNotFoundError(f"{self._name!r} has no tokenizer: looked for {', '.join(files)}")


def _paths(states: dict[str, State], *wanted: State) -> list[str]:
    return [path for path, state in states.items() if state in wanted]


def _expanded(paths: list[str], templates: Callable[[str], list[str] | None]) -> list[str]:
    """The paths, with each folder whose templates are known replaced by them."""
    files: list[str] = []
    for path in paths:
        names = templates(path) if path.endswith("/") else None
        files += [path] if names is None else [path + name for name in names]
    return list(dict.fromkeys(files))
