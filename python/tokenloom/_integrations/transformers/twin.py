"""A Tokenloom tokenizer that encodes and decodes as a `tokenizers.Tokenizer`, the original, does.

A twin never changes, so a call in flight, or a result whose offsets are yet to be asked for, keeps
the pipeline that it began with. An edit of the original leads to a new twin.
"""

from __future__ import annotations

import copy
import hashlib
import inspect
import json
import warnings
import weakref
from collections.abc import Collection
from typing import Any, NamedTuple

from ... import models
from ..._tokenizer.tokenizer import Tokenizer
from ...errors import TokenloomWarning, UnsupportedTokenizerError

STAGES = ("normalizer", "pre_tokenizer", "post_processor", "decoder")
ADDED_TOKENS, MODEL_OPTIONS = "added tokens", "model options"

_MOST_SETTINGS = 64
#: Copies of a tokenizer, such as a server has for its threads, share one model and its caches.
_LOADED: weakref.WeakValueDictionary[object, Tokenizer] = weakref.WeakValueDictionary()


class Settings(NamedTuple):
    """What transformers sets on its backend before each call. The first two are a dict's items."""

    truncation: tuple[tuple[str, Any], ...] = ()
    padding: tuple[tuple[str, Any], ...] = ()
    specials_as_text: bool = False

    @classmethod
    def of(cls, tokenizer: Any) -> Settings:
        truncation, padding = tokenizer.truncation or {}, tokenizer.padding or {}
        return cls((*truncation.items(),), (*padding.items(),), tokenizer.encode_special_tokens)

    def apply(self, tokenizer: Any) -> None:
        """Set them on a tokenizer of either library."""
        tokenizer.no_truncation()
        tokenizer.no_padding()
        if self.truncation:
            tokenizer.enable_truncation(**dict(self.truncation))
        if self.padding:
            tokenizer.enable_padding(**dict(self.padding))
        tokenizer.encode_special_tokens = self.specials_as_text


class Twin:
    """Raises `UnsupportedTokenizerError`, or what loading raises, if it would not be the same.

    Attributes:
        tokenizer: Has no truncation or padding.
        is_random: Whether the model samples, so that a text has no one encoding.
        respelled: The added tokens that the original decodes to other text. How `tokenizers`
            spells a normalized one depends on its version, and on the order of past edits.
    """

    def __init__(self, original: Any) -> None:
        self._stages = {stage: _state(original, stage) for stage in STAGES}
        self._model_options = _model_options(original)
        self.is_random = any(map(self._model_options.get, ("dropout", "alpha")))
        self.respelled: frozenset[int] = frozenset()
        self._configured: dict[Settings, Tokenizer] = {}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TokenloomWarning)
            self._loaded = _load(original, self._model_options)
            self.tokenizer = copy.copy(self._loaded)
            self._added = _added_tokens(original)
            self._reconcile(original, self._added)

    @property
    def has_decoder(self) -> bool:
        """Without one the original joins tokens with spaces, where Tokenloom would infer one."""
        return self._stages["decoder"] is not None

    def configured(self, settings: Settings) -> Tokenizer:
        """The tokenizer with these settings. That is quicker to call than one with options."""
        if (tokenizer := self._configured.get(settings)) is None:
            settings.apply(tokenizer := copy.copy(self.tokenizer))
            if len(self._configured) >= _MOST_SETTINGS:
                self._configured.clear()
            self._configured[settings] = tokenizer
        return tokenizer

    def following(self, original: Any, parts: Collection[str]) -> Twin:
        """The twin of the original as it is now, given the parts that may have changed."""
        if MODEL_OPTIONS in parts and _model_options(original) != self._model_options:
            return Twin(original)
        stages = self._stages | {part: _state(original, part) for part in STAGES if part in parts}
        added = _added_tokens(original) if ADDED_TOKENS in parts else self._added
        if stages == self._stages and added == self._added:
            return self
        twin = copy.copy(self)
        twin._stages, twin._added, twin._configured = stages, added, {}
        twin.tokenizer = copy.copy(self.tokenizer)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TokenloomWarning)
            for stage in STAGES:
                if stages[stage] != self._stages[stage]:
                    setattr(twin.tokenizer, stage, getattr(original, stage))
            new = {id: token for id, token in added.items() if self._added.get(id) != token}
            if new:
                twin.tokenizer.add_tokens([new[id] for id in sorted(new)])
            is_renormalized = stages["normalizer"] != self._stages["normalizer"]
            twin._reconcile(original, added if is_renormalized else new)
        return twin

    def _reconcile(self, original: Any, added: dict[int, Any]) -> None:
        """Check these added tokens for what the original remembers and its JSON does not tell."""
        ours = self.tokenizer
        for id, token in added.items():
            if not token.special and not original.decode([id]) and original.decode([id], False):
                # It was once added as a special token, and stays one.
                ours.add_special_tokens([token.content])
                ours.add_tokens([token])
        for id, token in added.items():
            if ours.token_to_id(token.content) != id or not self._finds_alike(original, id, token):
                raise UnsupportedTokenizerError(
                    f"its added token {token.content!r} would not be the same in a saved copy"
                )
        differing = {id for id in added if ours.id_to_token(id) != original.id_to_token(id)}
        self.respelled = self.respelled.difference(added) | differing
        # Compile once for all the configured copies, and use up the warning of an unfit decoder.
        ours.decode_batch([[0]], unknown="skip")

    def _finds_alike(self, original: Any, id: int, token: Any) -> bool:
        """The original may still look for a token as an earlier normalizer spelled it."""
        # One that was ever special decodes to nothing, and counts as special still.
        if not token.normalized or (original.encode_special_tokens and not original.decode([id])):
            return True
        theirs = original.encode(token.content, add_special_tokens=False).ids
        return (id in theirs) == (id in self.tokenizer.encode_ids(token.content, False))


def _load(original: Any, options: dict[str, Any]) -> Tokenizer:
    text = original.to_str()
    # What comes before the added tokens is the last call's truncation and padding.
    text = '{"version":"1.0",' + text[text.index('"added_tokens":') :]
    key = (hashlib.blake2b(text.encode()).digest(), *options.values())
    if (tokenizer := _LOADED.get(key)) is None:
        tokenizer = Tokenizer.from_str(text)
        if isinstance(tokenizer.model, models.Unigram):
            # Python reads the scores back to the last bit, which decides ties.
            model = json.loads(text)["model"]
            pieces = [*map(tuple, model["vocab"])]
            fields = (pieces, model["unk_id"], model["byte_fallback"])
            tokenizer.model = models.Unigram(*fields, **options)
        _LOADED[key] = tokenizer
    if tokenizer.get_vocab_size(False) != original.get_vocab_size(False):
        raise UnsupportedTokenizerError("some of its tokens share an id")
    return tokenizer


def _state(original: Any, stage: str) -> bytes | None:
    if (component := getattr(original, stage)) is None:
        return None
    try:
        return bytes(component.__getstate__())
    except Exception as error:  # Only custom components fail here, and with no finer type.
        raise UnsupportedTokenizerError(f"its {stage} is written in Python") from error


def _model_options(original: Any) -> dict[str, Any]:
    model = original.model
    options = inspect.getmembers(type(model), inspect.isgetsetdescriptor)
    return {name: getattr(model, name) for name, _ in options if not name.startswith("_")}


def _added_tokens(original: Any) -> dict[int, Any]:
    return dict(original.get_added_tokens_decoder())
