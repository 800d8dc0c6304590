"""The jobs, one module for each family.

A module has `rows(limit)`, where `limit` caps the bytes of any input, and the functions that its
runs name. Those run in the contender's own environment, so they import what they time themselves.
"""

from . import (
    bulk,
    calls,
    chats,
    chunking,
    classic,
    corpus,
    edits,
    gguf,
    languages,
    linear,
    patched,
    scaling,
    startup,
    training,
)

FAMILIES = (
    bulk,
    scaling,
    calls,
    patched,
    classic,
    languages,
    gguf,
    startup,
    edits,
    linear,
    training,
    corpus,
    chats,
    chunking,
)
