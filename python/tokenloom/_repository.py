"""Downloads the files of a repository that make up its tokenizer. The library says which."""

from __future__ import annotations

import contextlib
import posixpath
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import constants, list_repo_tree, try_to_load_from_cache

from . import _hub, errors
from ._native import objects
from .errors import HubConnectionError, HubError, HubNotFoundError


@dataclass
class Repository:
    """One revision of a repository on the Hugging Face Hub, or a folder inside it."""

    name: str
    revision: str | None
    token: str | bool | None
    subfolder: str
    local_files_only: bool
    cache_dir: str | None

    def download(self) -> Path:
        """The folder in the cache that has the files."""
        # One file goes first: a wrong name is then refused once, and the commit becomes known.
        tried: list[str] = objects.files_to_download([], [])[:1]
        first = self._fetch(tried[0])
        found = {tried[0]: first} if first else {}
        commit = first and first.parents[len(Path(self.subfolder).parts)].name
        with ThreadPoolExecutor() as pool:
            while names := objects.files_to_download(tried, [*found]):
                tried += names
                files = [file for name in names for file in self._expand(name)]
                paths = pool.map(self._fetch, files, [commit] * len(files))
                found |= {file: path for file, path in zip(files, paths, strict=True) if path}
        if not first:
            self._check_absence(tried[0], may_go_on=bool(found))
        folders = {path.parents[file.count("/")] for file, path in found.items()}
        if not folders:
            where = posixpath.join(self.name, self.subfolder).rstrip("/")
            raise HubNotFoundError(f"{where!r} has no tokenizer: looked for {', '.join(tried)}")
        if len(folders) > 1:
            raise HubError(f"{self.name!r} changed while it was being downloaded: try again")
        return folders.pop()

    def _fetch(self, file: str, commit: str | None = None, required: bool = False) -> Path | None:
        path = posixpath.join(self.subfolder, file)
        # A commit never changes, so what the cache knows of it needs no request.
        if known := commit and try_to_load_from_cache(self.name, path, self.cache_dir, commit):
            return Path(known) if isinstance(known, str) else None
        download = _hub.download if required else _hub.download_optional
        options = {"local_files_only": self.local_files_only, "cache_dir": self.cache_dir}
        return download(self.name, path, self.revision, self.token, **options)

    def _expand(self, name: str) -> list[str]:
        """A file's name, or the names of the templates in a folder."""
        if not name.endswith("/"):
            return [name]
        if self.local_files_only or constants.HF_HUB_OFFLINE:
            return []
        folder = posixpath.join(self.subfolder, name).rstrip("/")
        try:
            entries = [*list_repo_tree(self.name, folder, revision=self.revision, token=self.token)]
        except Exception:  # Few repositories have the folder, and many mirrors cannot list one.
            return []
        return [name + posixpath.basename(e.path) for e in entries if e.path.endswith(".jinja")]

    def _check_absence(self, file: str, may_go_on: bool) -> None:
        """A file that did not come may exist all the same, on a Hub that is out of reach."""
        try:
            with contextlib.suppress(HubNotFoundError):
                self._fetch(file, required=True)
        except HubConnectionError as error:
            if not may_go_on:
                raise
            errors.warn(f"the tokenizer is loaded without its config: {error}")
