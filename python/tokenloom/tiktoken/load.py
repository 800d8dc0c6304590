"""Reads and writes rank files, through the cache that tiktoken keeps its downloads in."""

from __future__ import annotations

import contextlib
import json
import os
from typing import IO, cast

from .. import errors
from .._checks.arguments import StrPath
from . import _alphabet, _rank_file

#: How long a server may be silent.
_TIMEOUT_SECONDS = 60


def read_file(blobpath: StrPath) -> bytes:
    """The contents of a file, of an HTTP address or, with `blobfile`, of a cloud address."""
    address = os.fspath(blobpath)
    if address.startswith(("http://", "https://")):
        return _download(address)
    with _open(address, "rb") as file:
        return bytes(file.read())


def _open(address: str, mode: str) -> IO[bytes]:
    if "://" in address:
        try:
            import blobfile
        except ImportError as error:
            message = f"{address} needs blobfile: pip install blobfile"
            raise errors.MissingDependencyError(message) from error
        return cast("IO[bytes]", blobfile.BlobFile(address, mode))
    try:
        return open(address, mode)
    except OSError as error:
        raise errors.file_error(error) from None


def _download(url: str) -> bytes:
    import http.client
    import ssl
    import urllib.request

    # tiktoken downloads with `requests`, so this is where its users name their certificates.
    trusted = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    try:
        context = ssl.create_default_context(cafile=trusted or None)
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS, context=context) as response:
            return bytes(response.read())
    except (OSError, http.client.HTTPException) as error:
        copy = _cache_path(url)
        advice = f". To work offline, save that file as {copy}" if copy else ""
        raise errors.FileError(f"cannot download {url}: {error}{advice}") from error


def check_hash(data: bytes, expected_hash: str) -> bool:
    """Whether `data` has this SHA-256, in hexadecimal."""
    import hashlib

    return hashlib.sha256(data).hexdigest() == expected_hash


def _chosen_cache() -> str | None:
    return os.environ.get("TIKTOKEN_CACHE_DIR", os.environ.get("DATA_GYM_CACHE_DIR"))


def _cache_path(address: str) -> str | None:
    """Where the copy of an address is kept. An empty name for the folder switches the cache off."""
    import hashlib
    import tempfile

    if (folder := _chosen_cache()) is None:
        folder = os.path.join(tempfile.gettempdir(), "data-gym-cache")
    name = hashlib.sha1(os.fsencode(address), usedforsecurity=False).hexdigest()
    return os.path.join(folder, name) if folder else None


def read_file_cached(blobpath: StrPath, expected_hash: str | None = None) -> bytes:
    """As `read_file`, from the cache if that has a copy with the expected SHA-256.

    A file on disk is not copied, so that a change to it shows.
    """
    address = os.fspath(blobpath)

    def is_intact(contents: bytes) -> bool:
        return not expected_hash or check_hash(contents, expected_hash)

    copy = None if os.path.exists(address) else _cache_path(address)
    if copy and os.path.exists(copy) and is_intact(contents := read_file(copy)):
        return contents
    if not is_intact(contents := read_file(address)):
        raise errors.FormatError(
            f"Hash mismatch for {address}: its SHA-256 is not {expected_hash}. "
            "It is damaged, or is another file"
        )
    try:
        if copy:
            _store(copy, contents)
    except OSError as error:
        # The usual folder may belong to another user of the machine.
        if _chosen_cache():
            raise errors.file_error(error) from None
    return contents


def _store(path: str, contents: bytes) -> None:
    """Other processes see the whole file or none of it."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    partial = f"{path}.{os.urandom(8).hex()}.tmp"
    try:
        with open(partial, "xb") as file:
            file.write(contents)
        os.replace(partial, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(partial)


def load_tiktoken_bpe(
    tiktoken_bpe_file: StrPath, expected_hash: str | None = None
) -> dict[bytes, int]:
    """The rank of each token in a rank file."""
    contents = read_file_cached(tiktoken_bpe_file, expected_hash)
    return _rank_file.read(contents, os.fspath(tiktoken_bpe_file))


def dump_tiktoken_bpe(bpe_ranks: dict[bytes, int], tiktoken_bpe_file: StrPath) -> None:
    """Write a rank file."""
    contents = _rank_file.write(dict(sorted(bpe_ranks.items(), key=lambda item: item[1])))
    with _open(os.fspath(tiktoken_bpe_file), "wb") as file:
        file.write(contents)


def data_gym_to_mergeable_bpe_ranks(
    vocab_bpe_file: StrPath,
    encoder_json_file: StrPath,
    vocab_bpe_hash: str | None = None,
    encoder_json_hash: str | None = None,
    clobber_one_byte_tokens: bool = False,
) -> dict[bytes, int]:
    """The ranks of a vocabulary in GPT-2's two files, whose ids must follow its merges.

    With `clobber_one_byte_tokens`, the single bytes may have their ids in any order.
    """
    merges = read_file_cached(vocab_bpe_file, vocab_bpe_hash).decode().splitlines()[1:]
    ids = json.loads(read_file_cached(encoder_json_file, encoder_json_hash))
    characters = _alphabet.characters()
    tokens = [*characters.values(), *("".join(pair) for pair in map(str.split, merges) if pair)]
    ranks = {token: rank for rank, token in enumerate(tokens)}
    if clobber_one_byte_tokens:
        ranks |= {token: id for token, id in ids.items() if len(token) == 1}
    if ranks != {it: ids[it] for it in ids.keys() - {"<|endoftext|>", "<|startoftext|>"}}:
        raise AssertionError(f"{encoder_json_file} is not in the order of {vocab_bpe_file}")
    bytes_of = {ord(character): byte for byte, character in characters.items()}
    return {token.translate(bytes_of).encode("latin-1"): rank for token, rank in ranks.items()}
