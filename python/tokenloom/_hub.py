"""Files from the Hugging Face Hub, through `huggingface_hub` with its cache and offline mode."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ._arguments import text
from .errors import (
    HubAccessError,
    HubConnectionError,
    HubError,
    HubNotFoundError,
    TokenloomError,
    file_error,
)


def download(
    name: str,
    filename: str,
    revision: str | None = None,
    token: str | bool | None = None,
    **options: Any,
) -> Path:
    """The path of one of a repository's files, fetched unless the cache has it.

    `options` are those of `hf_hub_download`.
    """
    from huggingface_hub import hf_hub_download

    text(name, "the repository's name")
    if revision is not None:
        text(revision, "revision")
    if token is not None and not isinstance(token, bool):
        text(token, "token")
    try:
        return Path(hf_hub_download(name, filename, revision=revision, token=token, **options))
    except Exception as error:  # The client lets its HTTP library's own errors through.
        raise _explain(error, name, filename, revision or "main") from error


def download_optional(
    name: str,
    filename: str,
    revision: str | None = None,
    token: str | bool | None = None,
    **options: Any,
) -> Path | None:
    """As `download`, but None if the repository lacks the file, or is out of reach uncached."""
    from huggingface_hub.errors import EntryNotFoundError

    try:
        return download(name, filename, revision, token, **options)
    except HubError as error:
        # A server that answers with a failure may well have the file.
        cause = error.__cause__
        if isinstance(cause, EntryNotFoundError) and _status(cause) in (None, 404):
            return None
        raise


def _status(error: BaseException | None) -> int | None:
    """The HTTP status of the answer behind an error, if the server gave one."""
    while error is not None:
        if (response := getattr(error, "response", None)) is not None:
            return int(response.status_code)
        error = error.__cause__
    return None


def _explain(error: Exception, name: str, filename: str, revision: str) -> TokenloomError:
    from huggingface_hub import constants
    from huggingface_hub import errors as hub

    status, what = _status(error), f"{filename} of {name!r}"
    log_in = "pass token= or set HF_TOKEN"
    if isinstance(error, hub.HFValidationError):
        return HubNotFoundError(f"{name!r} is not a repository's name, as in 'owner/model'")
    if isinstance(error, hub.GatedRepoError):
        return HubAccessError(f"{name!r} is gated: accept its terms on the Hub, then {log_in}")
    if isinstance(error, hub.RepositoryNotFoundError):
        return HubNotFoundError(f"the Hub has no repository {name!r}; if it is private, {log_in}")
    if isinstance(error, hub.RevisionNotFoundError):
        return HubNotFoundError(f"{name!r} has no revision {revision!r}")
    if status == 404:
        return HubNotFoundError(f"the Hub has no {what} at revision {revision!r}")
    if status in (401, 403):
        return HubAccessError(
            f"the Hub refused {what} (HTTP {status}): check the name, or {log_in}"
        )
    if status is not None:
        return HubError(f"the Hub answered HTTP {status} for {what}: try again later")
    if constants.HF_HUB_OFFLINE:
        return HubConnectionError(f"{what} is not in the cache, and HF_HUB_OFFLINE is set")
    if isinstance(error, OSError) and error.filename:
        return file_error(error)
    cause = error.__cause__ or error
    return HubConnectionError(f"{what} is not in the cache, and its download failed: {cause}")
