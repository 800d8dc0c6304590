"""Requests to the Hugging Face Hub, through `huggingface_hub`, with its failures as our errors.

Only the Hub's own "not found" says that a file is absent. Anything else that goes wrong is raised.
"""

from __future__ import annotations

import posixpath
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import huggingface_hub
from huggingface_hub import constants
from huggingface_hub import errors as hub

from .._checks.wording import either
from ..errors import (
    HubAccessError,
    HubConnectionError,
    HubError,
    HubNotFoundError,
    TokenloomError,
    file_error,
)

T = TypeVar("T")

#: The statuses of a failure that may pass.
_PASSING = (408, 429, 500, 502, 503, 504)
#: The statuses with which a Hub says that it has no such folder, or never lists any.
_UNLISTED = (400, 404, 405, 501)
_REFUSING = (401, 403)
_RETRIES = 2
#: The Hub counts requests in windows of this many seconds, so it asks for no longer a wait.
_LONGEST_WAIT = 300


@dataclass(frozen=True)
class Remote:
    """A repository on the Hub."""

    name: str
    token: str | bool | None

    def resolve(self, revision: str, files: list[str], deadline: float | None) -> str | None:
        """The commit that a revision stands for, or None if the Hub knows none of the files.

        With a `deadline` in seconds, the Hub has that long and one try.
        """

        def ask() -> str | None:
            # Some mirrors name the commit only with a file that they have.
            return next(filter(None, (self._commit_of(file, revision) for file in files)), None)

        timeout = constants.HF_HUB_ETAG_TIMEOUT
        try:
            if deadline is None:
                return _retried(ask)
            return _within(min(deadline, timeout), ask)
        except Exception as error:  # The client lets its HTTP library's own errors through.
            raise self._explain(error, files[0], revision) from error

    def templates(self, folder: str, commit: str) -> list[str] | None:
        """The names of the templates in a folder, or None if the Hub refuses this user the list."""

        def ask() -> list[str]:
            api = huggingface_hub.HfApi(token=self.token)
            entries = api.list_repo_tree(self.name, folder.rstrip("/"), revision=commit)
            return [entry.path for entry in entries]

        try:
            return template_names(
                _retried(lambda: _within(constants.HF_HUB_ETAG_TIMEOUT, ask)), folder
            )
        except Exception as error:
            if (status := _status(error)) in _UNLISTED:
                return []
            if status in _REFUSING:
                return None
            raise self._explain(error, f"the list of {folder}", commit) from error

    def download(self, file: str, commit: str, cache: Path) -> bool:
        """Put a file in the cache. False if the commit has no such file."""
        try:
            huggingface_hub.hf_hub_download(
                self.name, file, revision=commit, token=self.token, cache_dir=cache
            )
        except Exception as error:
            # The client raises this class for a Hub that is out of reach, too.
            if isinstance(error, hub.EntryNotFoundError) and _status(error) == 404:
                return False
            raise self._explain(error, file, commit) from error
        return True

    def _commit_of(self, file: str, revision: str) -> str | None:
        url = huggingface_hub.hf_hub_url(self.name, file, revision=revision)
        timeout = constants.HF_HUB_ETAG_TIMEOUT
        try:
            commit = huggingface_hub.get_hf_file_metadata(
                url, token=self.token, timeout=timeout
            ).commit_hash
        except (hub.RepositoryNotFoundError, hub.RevisionNotFoundError):
            raise
        except hub.HfHubHTTPError as error:
            if _status(error) != 404:
                raise
            if (commit := error.response.headers.get("X-Repo-Commit")) is None:
                return None
        # It becomes a folder's name.
        if commit is None or not commit.isalnum():
            raise hub.FileMetadataError(
                "the answer names no commit, as from a network that wants a login"
            )
        return commit

    def _explain(self, error: Exception, subject: str, revision: str) -> TokenloomError:
        name, status, what = self.name, _status(error), f"{subject} of {self.name!r}"
        log_in = either("pass token= or set HF_TOKEN", "set HF_TOKEN")
        if isinstance(error, hub.LocalTokenNotFoundError):
            return HubAccessError("token=True needs a token: set HF_TOKEN, or run `hf auth login`")
        if isinstance(error, hub.GatedRepoError):
            return HubAccessError(f"{name!r} is gated: accept its terms on the Hub, then {log_in}")
        if isinstance(error, hub.RepositoryNotFoundError):
            return HubNotFoundError(
                f"the Hub has no repository {name!r}; if it is private, {log_in}"
            )
        if isinstance(error, hub.RevisionNotFoundError):
            return HubNotFoundError(f"{name!r} has no revision {revision!r}")
        if status in _REFUSING:
            return HubAccessError(
                f"the Hub refused {what} (HTTP {status}): check the name, or {log_in}"
            )
        if status is not None:
            return HubError(f"the Hub answered HTTP {status} for {what}: try again later")
        if isinstance(error, OSError) and error.filename:
            return file_error(error)
        return HubConnectionError(f"{what} could not be downloaded: {error.__cause__ or error}")


def template_names(paths: list[str], folder: str) -> list[str]:
    """The names of those paths that are templates, directly in the folder."""
    inside = (path for path in paths if posixpath.dirname(path) == folder.rstrip("/"))
    names = map(posixpath.basename, inside)
    return [name for name in names if name.lower().endswith(".jinja") and name[0] != "."]


def _within(seconds: float, request: Callable[[], T]) -> T:
    """The client has no timeout for a listing, and none that covers looking up a host's name."""
    outcome: Future[T] = Future()
    ended = threading.Event()

    def run() -> None:
        try:
            outcome.set_result(request())
        except Exception as error:
            outcome.set_exception(error)
        ended.set()

    threading.Thread(target=run, name="tokenloom-hub", daemon=True).start()
    if not ended.wait(min(seconds, threading.TIMEOUT_MAX)):
        raise TimeoutError(f"nothing came for {seconds} seconds")
    return outcome.result()


def _retried(request: Callable[[], T]) -> T:
    """The client tries a download again, but neither a listing nor a question about a file."""
    for attempt in range(_RETRIES):
        try:
            return request()
        except Exception as error:
            wait = _wait_asked_for(_response(error))
            if _status(error) not in (None, *_PASSING) or wait > _LONGEST_WAIT:
                raise
        time.sleep(wait + 0.25 * 2**attempt)
    return request()


def _wait_asked_for(response: Any) -> int:
    """In seconds. Every answer has `RateLimit`, which counts only once no request remains."""
    headers = {} if response is None else response.headers
    reset = re.search(r";\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)", headers.get("RateLimit", ""))
    wait = reset[1] if reset else headers.get("Retry-After", "")
    return int(wait) if wait.isdecimal() else 0


def _response(error: BaseException | None) -> Any:
    """The answer behind an error, if the server gave one."""
    while error is not None:
        if (response := getattr(error, "response", None)) is not None:
            return response
        error = error.__cause__
    return None


def _status(error: BaseException) -> int | None:
    response = _response(error)
    return None if response is None else int(response.status_code)
