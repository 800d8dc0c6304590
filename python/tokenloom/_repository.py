"""Downloads the files of a repository that make up its tokenizer. The library says which."""

from __future__ import annotations

import contextlib
import posixpath
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from . import _hub
from ._arguments import StrPath
from ._native import objects
from .errors import HubError, HubNotFoundError


@dataclass
class Repository:
    """One revision of a repository on the Hugging Face Hub, or a folder inside it."""

    name: str
    revision: str | None
    token: str | bool | None
    subfolder: str
    local_files_only: bool
    cache_dir: StrPath | None

    def download(self) -> str:
        """The folder in the cache that has the files."""
        tried: list[str] = []
        found: dict[str, Path] = {}
        with ThreadPoolExecutor() as pool:
            while names := objects.files_to_download(tried, [*found]):
                # One file goes first, so that a wrong name or token is refused only once.
                names = names if tried else names[:1]
                tried += names
                files = [file for name in names for file in self._expand(name)]
                paths = zip(files, pool.map(self._fetch, files), strict=True)
                found |= {file: path for file, path in paths if path}
        folders = {path.parents[file.count("/")] for file, path in found.items()}
        if len(folders) > 1:
            raise HubError(f"{self.name!r} changed while it was being downloaded: try again")
        if not folders:
            self._explain_absence(tried)
        return str(folders.pop())

    def _fetch(self, file: str, required: bool = False) -> Path | None:
        download = _hub.download if required else _hub.download_optional
        path = posixpath.join(self.subfolder, file)
        options = {"local_files_only": self.local_files_only, "cache_dir": self.cache_dir}
        return download(self.name, path, self.revision, self.token, **options)

    def _expand(self, name: str) -> list[str]:
        """A file's name, or the names of the templates in a folder."""
        from huggingface_hub import constants, list_repo_tree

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

    def _explain_absence(self, tried: list[str]) -> NoReturn:
        """No file was found, because the Hub has none or because it is out of reach."""
        with contextlib.suppress(HubNotFoundError):
            self._fetch(tried[0], required=True)
        where = posixpath.join(self.name, self.subfolder).rstrip("/")
        raise HubNotFoundError(f"{where!r} has no tokenizer: looked for {', '.join(tried)}")
