"""The Tokenizer: making, loading, saving and copying one. Its bases have the other methods."""

from __future__ import annotations

import copy
import copyreg
import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import _arguments, _repr, errors
from ._arguments import StrPath
from ._config import assigned_settings, settings_json
from ._decoder import Decoder
from ._editing import EDITING
from ._encoder import Encoder
from ._explanation import Explanation, Stage
from ._native import objects
from ._tiktoken import TiktokenEncoding
from ._training import Trainable
from .models import Model

if TYPE_CHECKING:
    from typing_extensions import Self


class Tokenizer(Encoder, Decoder, Trainable):
    """Turns text into tokens, and tokens back into text.

    Text passes through the added tokens, the `normalizer`, the `pre_tokenizer` and the `model`.
    It is then truncated, given its special tokens by the `post_processor`, and padded.

    Threads may share a tokenizer, even while one of them edits it.

    Args:
        model: A `models.BPE`, `WordPiece`, `Unigram` or `WordLevel`, trained or not.
    """

    def __init__(self, model: Model) -> None:
        model = Model._adopt(model)
        self._bind(objects.Tokenizer(model._handle))
        self._model = model
        model._watch(self._component_changed)
        self._warn()

    @classmethod
    def _from_native(cls, native: Any) -> Self:
        tokenizer = cls.__new__(cls)
        tokenizer._bind(native)
        tokenizer._warn()
        return tokenizer

    @classmethod
    def from_file(cls, path: StrPath) -> Self:
        """Load a `tokenizer.json`."""
        return cls._from_native(objects.Tokenizer.from_file(_arguments.path(path)))

    @classmethod
    def from_str(cls, json: str) -> Self:
        """Load the text of a `tokenizer.json`."""
        return cls._from_native(objects.Tokenizer.from_json(_arguments.utf8(json, "json")))

    @classmethod
    def from_buffer(cls, buffer: bytes | bytearray | memoryview) -> Self:
        """Load the bytes of a `tokenizer.json`."""
        if not isinstance(buffer, (bytes, bytearray, memoryview)):
            raise _arguments.wrong_type(buffer, "buffer", "bytes")
        return cls._from_native(objects.Tokenizer.from_json(bytes(buffer)))

    @classmethod
    def from_pretrained(
        cls, identifier: StrPath, revision: str | None = "main", token: str | bool | None = None
    ) -> Self:
        """Load the `tokenizer.json` of a model on the Hugging Face Hub, or in a folder.

        Downloads use the cache of `huggingface_hub` and its settings, such as `HF_HUB_OFFLINE`.
        `AutoTokenizer` also reads a model's special tokens and chat template.

        Args:
            identifier: The repository's name, such as "bert-base-cased", or a folder.
            revision: A branch, tag or commit.
            token: An access token. By default, the one that `huggingface_hub` is logged in with.
        """
        name = os.fsdecode(_arguments.path(identifier, "identifier"))
        local = os.path.join(name, "tokenizer.json")
        if os.path.isfile(local) or os.path.isabs(name) or not isinstance(identifier, str):
            return cls.from_file(local)
        from ._repository import Repository

        return cls.from_file(Repository(name, revision, token).file("tokenizer.json"))

    @classmethod
    def from_sentencepiece(cls, path: StrPath) -> Self:
        """Load a SentencePiece `.model` file. As in SentencePiece, no BOS or EOS token is added."""
        return cls._from_native(objects.Tokenizer.from_sentencepiece(_arguments.path(path)))

    @classmethod
    def from_tiktoken(
        cls,
        path: StrPath,
        pattern: str | None = None,
        special_tokens: Mapping[str, int] | None = None,
    ) -> Self:
        """Load a tiktoken rank file.

        Args:
            path: The file, which has a token in base64 and its rank on each line.
            pattern: The regular expression that splits text, as tiktoken takes it, or the name of
                a known encoding, such as "o200k_harmony", which brings its special tokens. By
                default, the encoding that has the file's contents or its name.
            special_tokens: The id of each special token. They go over a known encoding's.
        """
        if not isinstance(special_tokens, Mapping | None):
            raise _arguments.wrong_type(special_tokens, "special_tokens", "a dict of ids")
        ids = {
            _arguments.text(token, "a special token"): _arguments.natural(id, f"the id of {token}")
            for token, id in (special_tokens or {}).items()
        }
        pattern = None if pattern is None else _arguments.text(pattern, "pattern")
        native = objects.Tokenizer.from_tiktoken(_arguments.path(path), pattern, json.dumps(ids))
        return cls._from_native(native)

    @classmethod
    def from_tekken(cls, path: StrPath) -> Self:
        """Load Mistral's `tekken.json`. The BOS token goes before each sequence."""
        return cls._from_loaded(objects.load_tekken(_arguments.path(path)))

    @classmethod
    def from_gguf(cls, path: StrPath) -> Self:
        """Load the tokenizer in a GGUF file, without reading its weights.

        `AutoTokenizer.from_gguf` also gives its named special tokens and its chat templates.
        """
        return cls._from_loaded(objects.load_gguf(_arguments.path(path)))

    @classmethod
    def _from_loaded(cls, loaded: Any) -> Self:
        for message in loaded.warnings:
            errors.warn(message)
        return cls._from_native(loaded.tokenizer)

    def _native_config(self) -> Any:
        stored = {"padding_side": self.padding, "truncation_side": self.truncation}
        sides = {key: setting["direction"] for key, setting in stored.items() if setting}
        return objects.Config.from_json(json.dumps(sides))

    def save_pretrained(self, folder: StrPath) -> list[str]:
        """Write a folder that `AutoTokenizer` and transformers load. Returns its files' paths.

        Attributes that are named as settings, such as `eos_token` and `chat_template`, go into its
        config. It takes the place of an earlier save; if that fails, the folder is left as it was.
        """
        twin = copy.copy(self)
        config = twin._native_config().edit(twin._native, settings_json(assigned_settings(twin)))
        return [*map(os.fsdecode, config.save(twin._native, _arguments.path(folder, "folder")))]

    def as_tiktoken(self, name: str = "tokenloom") -> TiktokenEncoding:
        """The tokenizer as it is now, with the methods of a `tiktoken.Encoding`."""
        tokenizer = Tokenizer._from_native(self._native.duplicate())
        return TiktokenEncoding(tokenizer, name, getattr(self, "eos_token", None))

    def to_str(self, pretty: bool = False) -> str:
        """The text of a `tokenizer.json`."""
        return str(self._native.to_json(_arguments.flag(pretty, "pretty")))

    def save(self, path: StrPath, pretty: bool = True) -> None:
        """Write a `tokenizer.json`. If that fails, a file that was there is left as it was."""
        self._native.save(_arguments.path(path), _arguments.flag(pretty, "pretty"))

    def explain(self) -> Explanation:
        """Each stage, whether it runs on the fast or the general path, and the SIMD level."""
        stages = [Stage(stage.name, stage.detail, stage.fast) for stage in self._native.explain()]
        return Explanation._of(stages, objects.simd_level())

    def __repr__(self) -> str:
        return _repr.describe("Tokenizer", json.loads(self.to_str()), brief=False)

    def __str__(self) -> str:
        return _repr.describe("Tokenizer", json.loads(self.to_str()), brief=True)

    def __getstate__(self) -> bytes:
        return str(self._native.to_state()).encode()

    def __setstate__(self, state: bytes | tuple[bytes, dict[str, Any]]) -> None:
        text, attributes = state if isinstance(state, tuple) else (state, {})
        self._bind(objects.Tokenizer.from_state(text.decode()))
        self._native.take_warnings()  # The original gave them.
        vars(self).update(attributes)

    def __reduce__(self) -> tuple[Any, ...]:
        blank, twin = vars(copyreg)["__newobj__"], copy.copy(self)
        return blank, (type(self),), (twin.__getstate__(), vars(twin))

    def __copy__(self) -> Self:
        with EDITING:
            twin = self._from_native(self._native.duplicate())
            vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(vars(twin), memo))
        return twin
