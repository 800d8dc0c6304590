"""The Tokenizer. Its methods are the API, and the modules beside this one do their work.

The short calls try a built-in function first, and check an argument only once that has declined.
"""

from __future__ import annotations

import copy
import copyreg
import json
import os
from collections.abc import Coroutine, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .. import errors
from .._checks import arguments
from .._checks.arguments import StrPath, flag, refuse_unknown
from .._components import printing
from .._components.added_token import AddedToken
from .._components.lock import EDITING
from .._native import builtins, ffi, lib, objects, structs
from .._native.batch import text_slabs
from .._results.arrays import Arrays, Extras, FlatEncoding, run_flat
from .._results.chunk import Chunk
from .._results.encoding import Encoding, adopt
from .._results.explanation import Explanation
from .._results.word_counts import WordCounts
from ..models import Model
from ..trainers import Trainer
from . import fit, vocabulary
from .background import in_background
from .call_options import (
    Options,
    Padding,
    Truncation,
    padding_changes,
    resolver,
    truncation_changes,
)
from .decode import (
    WARN,
    WARN_AND_KEEP,
    TextStream,
    Unknown,
    flags_of,
    open_stream,
    to_text,
    to_texts,
)
from .encode import layout_of, post_process, to_arrays, to_count, to_encoding, to_encodings, to_ids
from .input_types import EncodeInput, InputSequence
from .settings import assigned_settings, renamed_settings, settings_json
from .state import DECODER, NORMALIZER, POST_PROCESSOR, PRE_TOKENIZER, State
from .tiktoken_encoding import TiktokenEncoding
from .train import Files, OnBad, Run, Scripts, Texts

if TYPE_CHECKING:
    from typing_extensions import Self

_OFFSETS = lib.TL_ENCODE_CHAR_OFFSETS
_BARE = lib.TL_ENCODE_NO_SPECIAL_TOKENS


class Tokenizer:
    """Turns text into tokens, and tokens back into text.

    Text passes through the added tokens, the `normalizer`, the `pre_tokenizer` and the `model`.
    It is then truncated, given its special tokens by the `post_processor`, and padded.

    Threads may share a tokenizer, even while one of them edits it.

    Args:
        model: A `models.BPE`, `WordPiece`, `Unigram` or `WordLevel`, trained or not.
    """

    # Its own fields are slots, which leaves `__dict__` to users.
    __slots__ = ("__dict__", "__weakref__", "_address", "_handle", "_name", "_native", "_state")

    def __init__(self, model: Model) -> None:
        model = Model._adopt(model)
        self._bind(objects.Tokenizer(model._handle))
        self._state.hold_model(model)
        self._state.warn()

    def _bind(self, native: Any) -> None:
        """Hold uniffi's object, the C ABI's pointer to it, and that pointer as a number."""
        self._name: str | None = None
        self._address: int = native.share()
        self._native, self._state = native, State(native, self._address)
        self._handle = ffi.gc(ffi.cast("tl_tokenizer *", self._address), lib.tl_tokenizer_free)

    def _named(self, name: StrPath | None) -> Self:
        """Note what it was loaded as, which a packed corpus records."""
        self._name = None if name is None else os.fsencode(name).decode(errors="replace")
        return self

    # Loading and saving

    @classmethod
    def from_file(cls, path: StrPath) -> Self:
        """Load a `tokenizer.json`, or a file that `save_compiled` wrote."""
        return cls._from_loaded(objects.load_pipeline(arguments.path(path)))._named(path)

    @classmethod
    def from_str(cls, json: str) -> Self:
        """Load the text of a `tokenizer.json`."""
        return cls._from_native(objects.Tokenizer.from_json(arguments.utf8(json, "json")))

    @classmethod
    def from_buffer(cls, buffer: bytes | bytearray | memoryview) -> Self:
        """Load the bytes of a `tokenizer.json`, or of a compiled file."""
        if not isinstance(buffer, (bytes, bytearray, memoryview)):
            raise arguments.wrong_type(buffer, "buffer", "bytes")
        return cls._from_native(objects.Tokenizer.from_json(bytes(buffer)))

    @classmethod
    def from_pretrained(
        cls, identifier: StrPath, revision: str | None = "main", token: str | bool | None = None
    ) -> Self:
        """Load the `tokenizer.json` of a model on the Hugging Face Hub, or in a folder.

        Downloads use the cache of `huggingface_hub` and its settings, such as `HF_HUB_OFFLINE`.
        `AutoTokenizer` also reads a model's special tokens and chat template.

        Args:
            identifier: The repository's name, such as "bert-base-cased", a folder, or a `.loom`.
            revision: A branch, tag or commit.
            token: An access token. By default, the one that `huggingface_hub` is logged in with.
        """
        name = os.fsdecode(arguments.path(identifier, "identifier"))
        is_compiled = name.endswith(".loom") and os.path.isfile(name)
        local = name if is_compiled else os.path.join(name, "tokenizer.json")
        if os.path.isfile(local) or os.path.isabs(name) or not isinstance(identifier, str):
            return cls.from_file(local)._named(name)
        from .._hub.repository import Repository

        return cls.from_file(Repository(name, revision, token).file("tokenizer.json"))._named(name)

    @classmethod
    def from_sentencepiece(cls, path: StrPath) -> Self:
        """Load a SentencePiece `.model` file. As in SentencePiece, no BOS or EOS token is added."""
        return cls._from_native(objects.Tokenizer.from_sentencepiece(arguments.path(path)))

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
        ids = {} if special_tokens is None else arguments.token_ids(special_tokens)
        pattern = None if pattern is None else arguments.text(pattern, "pattern")
        native = objects.Tokenizer.from_tiktoken(arguments.path(path), pattern, json.dumps(ids))
        return cls._from_native(native)

    @classmethod
    def from_tekken(cls, path: StrPath) -> Self:
        """Load Mistral's `tekken.json`. The BOS token goes before each sequence."""
        return cls._from_loaded(objects.load_tekken(arguments.path(path)))

    @classmethod
    def from_gguf(cls, path: StrPath) -> Self:
        """Load the tokenizer in a GGUF file, without reading its weights.

        `AutoTokenizer.from_gguf` also gives its named special tokens and its chat templates.

        It reads the kinds `gpt2`, `llama`, `gemma4`, `t5`, `bert`, `rwkv` and `whitespace`.
        """
        return cls._from_loaded(objects.load_gguf(arguments.path(path)))

    @classmethod
    def _from_native(cls, native: Any) -> Self:
        tokenizer = cls.__new__(cls)
        tokenizer._bind(native)
        tokenizer._state.warn()
        return tokenizer

    @classmethod
    def _from_loaded(cls, loaded: Any) -> Self:
        for message in loaded.warnings:
            errors.warn(message)
        return cls._from_native(loaded.tokenizer)

    def to_str(self, pretty: bool = False) -> str:
        """The text of a `tokenizer.json`."""
        return str(self._native.to_json(arguments.flag(pretty, "pretty")))

    def save(self, path: StrPath, pretty: bool = True) -> None:
        """Write a `tokenizer.json`. If that fails, a file that was there is left as it was."""
        self._native.save(arguments.path(path), arguments.flag(pretty, "pretty"))

    def save_compiled(self, path: StrPath) -> None:
        """Write the compiled form, such as `gemma.loom`, which `from_file` loads in a moment.

        It also holds the config and chat templates that `save_pretrained` would write, for
        `AutoTokenizer` to load. If writing fails, a file that was there is left as it was.
        """
        native, config = self._with_assigned_settings()
        native.save_compiled(arguments.path(path), config)

    def save_pretrained(self, folder: StrPath) -> list[str]:
        """Write a folder that `AutoTokenizer` and transformers load. Returns its files' paths.

        Attributes that are named as settings, such as `eos_token` and `chat_template`, go into its
        config. It takes the place of an earlier save; if that fails, the folder is left as it was.

        Those attributes take effect only in the saved tokenizer. One with a name of your own, such
        as `image_token`, is saved if its value is an added token. A link in the folder is replaced
        rather than followed.
        """
        native, config = self._with_assigned_settings()
        return [*map(os.fsdecode, config.save(native, arguments.path(folder, "folder")))]

    def _with_assigned_settings(self) -> tuple[Any, Any]:
        """The library's tokenizer and config, as they are to be saved."""
        twin = copy.copy(self)
        settings = settings_json(assigned_settings(twin))
        return twin._native, twin._native_config().assign(twin._native, settings)

    def _native_config(self) -> Any:
        stored = {"padding_side": self.padding, "truncation_side": self.truncation}
        sides = {key: setting["direction"] for key, setting in stored.items() if setting}
        return objects.Config.from_json(json.dumps(sides))

    def as_tiktoken(self, name: str = "tokenloom") -> TiktokenEncoding:
        """The tokenizer as it is now, with the methods of a `tiktoken.Encoding`."""
        tokenizer = Tokenizer._from_native(self._native.duplicate())
        return TiktokenEncoding(tokenizer, name, getattr(self, "eos_token", None))

    # Encoding

    def encode(
        self,
        sequence: InputSequence,
        pair: InputSequence | None = None,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        *,
        padding: Padding = None,
        truncation: Truncation = None,
        encode_special_tokens: bool | None = None,
    ) -> Encoding:
        """Encode one text, or a pair.

        The last three options hold for this call alone. None uses the tokenizer's own setting.

        Args:
            sequence: The text, or its words if `is_pretokenized`.
            pair: A second one.
            is_pretokenized: Whether the input is split into words already.
            add_special_tokens: Whether the post-processor adds its tokens, such as `[CLS]`.
            padding: False for none; True or "longest" for the longest in the batch; a length;
                "max_length" for the truncation's; or a dict of `enable_padding`'s arguments.
            truncation: False for none; a length; a strategy; True for the tokenizer's own length;
                or a dict of `enable_truncation`'s arguments.
            encode_special_tokens: Whether special tokens in the input are ordinary text.
        """
        is_plain = padding is truncation is encode_special_tokens is None
        if is_plain and is_pretokenized is False and type(add_special_tokens) is bool:
            flags = _OFFSETS if add_special_tokens else _OFFSETS | _BARE
            if capsule := builtins.encode(self._address, sequence, pair, flags):
                return adopt(capsule, sequence if pair is None else (sequence, pair))
        choices = (add_special_tokens, padding, truncation, encode_special_tokens)
        options = self._options("Encodings", _OFFSETS, *choices)
        return to_encoding(self._handle, options, sequence, pair, is_pretokenized)

    def encode_ids(
        self,
        text: str,
        add_special_tokens: bool = True,
        padding: Padding = None,
        truncation: Truncation = None,
        encode_special_tokens: bool | None = None,
    ) -> list[int]:
        """The ids of one text. This is the cheapest single call.

        It cuts and pads only if the program asks, here or with `enable_truncation` and
        `enable_padding`. Unlike `encode`, it ignores what the tokenizer's file stored.
        """
        is_plain = padding is truncation is encode_special_tokens is None
        if is_plain and type(add_special_tokens) is bool:
            ids = builtins.encode_ids(self._address, text, 0 if add_special_tokens else _BARE)
            if ids is not None:
                return ids
        choices = (add_special_tokens, padding, truncation, encode_special_tokens)
        return to_ids(self._handle, self._options("Ids", 0, *choices), text)

    def count(
        self, text: str, add_special_tokens: bool = True, encode_special_tokens: bool | None = None
    ) -> int:
        """The number of tokens in `text`, with no truncation or padding."""
        flags = structs.call_flags(add_special_tokens, encode_special_tokens)
        return to_count(self._handle, structs.flags_struct(flags), text)

    def encode_batch(
        self,
        input: Iterable[EncodeInput],
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        *,
        padding: Padding = None,
        truncation: Truncation = None,
        encode_special_tokens: bool | None = None,
    ) -> list[Encoding]:
        """Encode many texts or pairs, in parallel. The options are those of `encode`."""
        choices = (add_special_tokens, padding, truncation, encode_special_tokens)
        return self._encode_batch(input, is_pretokenized, _OFFSETS, choices)

    def encode_batch_fast(
        self,
        input: Iterable[EncodeInput],
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        *,
        padding: Padding = None,
        truncation: Truncation = None,
        encode_special_tokens: bool | None = None,
    ) -> list[Encoding]:
        """As `encode_batch`, with no offsets worked out. `encode_flat` is faster still."""
        choices = (add_special_tokens, padding, truncation, encode_special_tokens)
        return self._encode_batch(input, is_pretokenized, 0, choices)

    def _encode_batch(
        self, inputs: Any, pre_split: bool, flags: int, choices: tuple[Any, ...]
    ) -> list[Encoding]:
        layout = layout_of(pre_split)
        specials, padding, truncation, as_text = choices
        if padding is truncation is as_text is None and type(specials) is bool:
            flags |= 0 if specials else _BARE
            if (
                capsules := builtins.encode_batch(self._address, inputs, layout, flags)
            ) is not None:
                return [*map(adopt, capsules, inputs)]
        return to_encodings(
            self._handle, self._options("Encodings", flags, *choices), inputs, layout
        )

    def encode_flat(
        self,
        texts: Iterable[str],
        add_special_tokens: bool = True,
        offsets: bool = False,
        *,
        padding: Padding = None,
        truncation: Truncation = None,
        encode_special_tokens: bool | None = None,
    ) -> FlatEncoding:
        """Encode many texts into flat NumPy arrays. This is the fastest way to encode in bulk.

        Args:
            texts: Strings, or an Arrow array of them, which is read where it lies.
            offsets: Whether to work out each token's place in its text.

        The other options are those of `encode`. It cuts and pads as `encode_ids` does.
        """
        choices = (add_special_tokens, padding, truncation, encode_special_tokens)
        options, whole = self._options("Ids", _OFFSETS if flag(offsets, "offsets") else 0, *choices)
        return run_flat(self._handle, options, text_slabs(texts, whole), offsets)

    def encode_arrays(
        self,
        texts: Iterable[EncodeInput],
        pairs: Iterable[InputSequence] | None = None,
        max_length: int | None = None,
        *,
        add_special_tokens: bool = True,
        is_pretokenized: bool = False,
        padding: Padding = None,
        truncation: Truncation = None,
        encode_special_tokens: bool | None = None,
        windows: bool = False,
        word_ids: bool = False,
        offsets: bool = False,
    ) -> Arrays:
        """Encode a batch into `input_ids`, `attention_mask` and `token_type_ids`: 2-D, `int64`.

        Rows are padded as the tokenizer is set to, or else to the longest of them, which needs a
        pad token. Without `windows`, there is one row for each text, and a `stride` is an error.

        Args:
            texts: One text for each row.
            pairs: A second text for each row.
            max_length: Truncate to this. With `padding="max_length"`, every row is this long.
            windows: Follow each row with what truncation cut off, in rows that overlap by the
                `stride` of `truncation`. The result's `examples` has each row's text.
            word_ids: Also give each token's word, as the result's `word_ids`.
            offsets: Also give each token's characters, as the result's `offsets`.

        The other options are those of `encode`.
        """
        choices = (add_special_tokens, padding, truncation, encode_special_tokens)
        width = None if max_length is None else arguments.natural(max_length, "max_length", 64)
        extras = Extras(*map(arguments.flag, (windows, word_ids, offsets), Extras._fields))
        options = self._options("Windows" if windows else "Arrays", extras.flags, *choices, width)
        return to_arrays(self._handle, options, texts, pairs, layout_of(is_pretokenized), extras)

    def post_process(
        self, encoding: Encoding, pair: Encoding | None = None, add_special_tokens: bool = True
    ) -> Encoding:
        """Truncate an encoding or a pair, add the special tokens, and pad, as `encode` does."""
        options = structs.flags_struct(_OFFSETS | structs.call_flags(add_special_tokens, None))
        return post_process(self._handle, options, encoding, pair)

    def async_encode(
        self,
        sequence: InputSequence,
        pair: InputSequence | None = None,
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        **options: Any,
    ) -> Coroutine[Any, Any, Encoding]:
        """`encode` on another thread, which leaves the event loop free.

        Every `async_` method takes its arguments and the tokenizer as they are at the call.
        """
        given = (sequence, pair, is_pretokenized, add_special_tokens)
        return in_background(copy.copy(self).encode, *given, **options)

    def async_encode_batch(
        self,
        input: Iterable[EncodeInput],
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        **options: Any,
    ) -> Coroutine[Any, Any, list[Encoding]]:
        """`encode_batch` on another thread, which leaves the event loop free."""
        given = (input, is_pretokenized, add_special_tokens)
        return in_background(copy.copy(self).encode_batch, *given, **options)

    def async_encode_batch_fast(
        self,
        input: Iterable[EncodeInput],
        is_pretokenized: bool = False,
        add_special_tokens: bool = True,
        **options: Any,
    ) -> Coroutine[Any, Any, list[Encoding]]:
        """`encode_batch_fast` on another thread, which leaves the event loop free."""
        given = (input, is_pretokenized, add_special_tokens)
        return in_background(copy.copy(self).encode_batch_fast, *given, **options)

    # Fitting text to a budget

    def truncate(
        self,
        text: str,
        max_tokens: int,
        keep: fit.Keep = "start",
        *,
        add_special_tokens: bool = True,
        encode_special_tokens: bool | None = None,
    ) -> str:
        """As much of the start of `text` as fits, as it was written. No grapheme is split.

        Args:
            text: Only as much of it is read as the budget calls for.
            max_tokens: The most that `count` may say of the result, given the last two options.
            keep: "start" or "end".
        """
        options = fit.options_of(add_special_tokens, encode_special_tokens)
        return fit.truncate(self._handle, options, text, max_tokens, keep)

    def chunk(
        self,
        text: str,
        max_tokens: int,
        overlap: int = 0,
        *,
        add_special_tokens: bool = True,
        encode_special_tokens: bool | None = None,
    ) -> list[Chunk]:
        """Divide `text` at the best boundaries that fit: paragraphs, lines, sentences or words.

        Args:
            text: Only the white space between its chunks is left out.
            max_tokens: The most that `count` may say of a chunk, given the last two options.
            overlap: The most tokens that a chunk repeats from the end of the one before.
        """
        options = fit.options_of(add_special_tokens, encode_special_tokens)
        return fit.chunk(self._handle, options, text, max_tokens, overlap)

    def chunk_batch(
        self,
        texts: Iterable[str],
        max_tokens: int,
        overlap: int = 0,
        *,
        add_special_tokens: bool = True,
        encode_special_tokens: bool | None = None,
    ) -> list[list[Chunk]]:
        """The chunks of each of many texts, found in parallel. The options are those of `chunk`."""
        options = fit.options_of(add_special_tokens, encode_special_tokens)
        return fit.chunk_batch(self._handle, options, texts, max_tokens, overlap)

    # Decoding

    def decode(
        self, ids: Iterable[int], skip_special_tokens: bool = True, unknown: Unknown = "warn"
    ) -> str:
        """Turn ids back into text.

        Args:
            ids: A list or array of them.
            skip_special_tokens: Leave special tokens out.
            unknown: For an id outside the vocabulary: "warn" and skip it, "skip", or "error".
        """
        if type(skip_special_tokens) is bool and unknown == "warn":
            flags = WARN if skip_special_tokens else WARN_AND_KEEP
        else:
            flags = flags_of(skip_special_tokens, unknown)
        text = builtins.decode(self._address, ids, flags)
        return to_text(self._handle, ids, flags) if text is None else text

    def decode_batch(
        self,
        sequences: Iterable[Iterable[int]],
        skip_special_tokens: bool = True,
        unknown: Unknown = "warn",
    ) -> list[str]:
        """Decode many lists of ids, or the rows of an array, in parallel."""
        flags = flags_of(skip_special_tokens, unknown)
        texts = builtins.decode_batch(self._address, sequences, flags)
        return to_texts(self._handle, sequences, flags) if texts is None else texts

    def async_decode_batch(
        self,
        sequences: Iterable[Iterable[int]],
        skip_special_tokens: bool = True,
        unknown: Unknown = "warn",
    ) -> Coroutine[Any, Any, list[str]]:
        """`decode_batch` on another thread, which leaves the event loop free."""
        return in_background(copy.copy(self).decode_batch, sequences, skip_special_tokens, unknown)

    def decode_stream(
        self,
        ids: Iterable[int] | None = None,
        skip_special_tokens: bool = True,
        unknown: Unknown = "warn",
        *,
        stop: str | Iterable[str] | None = None,
    ) -> TextStream:
        """Start decoding ids one at a time, as a model generates them.

        Args:
            ids: The prompt. It gives context, and its own text is neither returned nor searched.
            stop: The text ends before the first of these strings, and no part of that one is
                returned. The stream's `stopped` then names it.

        The other options are those of `decode`.
        """
        return open_stream(self._handle, ids, flags_of(skip_special_tokens, unknown), stop)

    # The vocabulary

    def get_vocab(self, with_added_tokens: bool = True) -> dict[str, int]:
        """A new dictionary from each token to its id."""
        return vocabulary.ids_by_token(self._handle, with_added_tokens)

    def get_vocab_size(self, with_added_tokens: bool = True) -> int:
        """The number of tokens."""
        key = "size" if with_added_tokens else "model_size"
        if key not in (facts := self._state.facts):
            facts[key] = vocabulary.size(self._handle, bool(with_added_tokens))
        size: int = facts[key]
        return size

    def token_to_id(self, token: str) -> int | None:
        """The id of a token, spelled as in the vocabulary, or None if there is no such token."""
        if (id := builtins.token_to_id(self._address, token)) is None:
            arguments.text(token, "token")
        return id

    def id_to_token(self, id: int) -> str | None:
        """The token with this id, as the vocabulary spells it, or None if there is no such id.

        Byte-level vocabularies spell a space as `Ġ`; `token_bytes` and `decode` give the real text.
        """
        if (token := builtins.id_to_token(self._address, id)) is None:
            arguments.integer(id, "id")
        return token

    def token_bytes(self, id: int) -> bytes:
        """The bytes that a token stands for, which may be only part of a character.

        Raises `UnknownIdError` if there is no such id.
        """
        return vocabulary.token_bytes(self._handle, id)

    def get_added_tokens_decoder(self) -> dict[int, AddedToken]:
        """The added tokens, by id."""
        tokens = self._state.fact("added", lambda: json.loads(self._native.added_tokens()))
        return {id: AddedToken._from_checked(fields) for id, fields in tokens}

    def add_tokens(self, tokens: Iterable[str | AddedToken]) -> int:
        """Add tokens that are matched in the text ahead of the model. Returns how many were new."""
        return vocabulary.add(self._state, tokens, special=False)

    def add_special_tokens(self, tokens: Iterable[str | AddedToken]) -> int:
        """As `add_tokens`, for control tokens, which `decode` leaves out by default."""
        return vocabulary.add(self._state, tokens, special=True)

    def rename_tokens(self, names: Mapping[str, str]) -> None:
        """Give added tokens new names, such as `{"<|reserved_0|>": "<|tool|>"}`. Every id stays.

        The post-processor, the padding and settings such as `eos_token` follow.
        """
        vocabulary.rename(self._state, names := vocabulary.renaming(names))
        vars(self).update(renamed_settings(self, names))

    def origins(self, base: Tokenizer) -> dict[int, list[int]]:
        """The id of each token that `base` lacks, with the ids that spell that token in `base`.

        Start a new token's embedding at the mean of theirs. A token may be part of a character.
        """
        return vocabulary.origins(self._native, base)

    def num_special_tokens_to_add(self, is_pair: bool) -> int:
        """How many tokens the post-processor adds to one text, or to a pair."""
        key = "pair_specials" if is_pair else "single_specials"
        if key not in (facts := self._state.facts):
            with EDITING:
                facts[key] = self._native.num_special_tokens_to_add(bool(is_pair))
        count: int = facts[key]
        return count

    # Training. After an error or Ctrl-C, the tokenizer is as it was.

    def train(
        self,
        files: Files,
        trainer: Trainer | None = None,
        *,
        extend: bool = False,
        scripts: Scripts = None,
        field: str = "text",
        input_format: str | None = None,
        encoding: str = "utf-8",
        on_bad: OnBad = None,
    ) -> None:
        """Learn the model from files. A text is a record, or a text file's line with its ending.

        Args:
            files: Files, folders or globs. `corpus.read_documents` describes them, and the four
                options from `field` to `on_bad`. A dict gives each a weight: 3 is as three copies.
            trainer: The options, in the class for this model. By default, that class's defaults.
            extend: Keep a BPE model's ids and merges, and learn more up to `vocab_size`.
            scripts: With `extend`, learn only tokens that have a letter of these Unicode scripts,
                such as `["Cyrillic"]`. Text in other scripts then keeps its ids.
        """
        with Run(self._state, trainer, extend, scripts) as run:
            run.add_files(files, field, input_format, encoding, on_bad)
            run.train()

    def train_from_iterator(
        self,
        iterator: Texts,
        trainer: Trainer | None = None,
        length: int | None = None,
        *,
        extend: bool = False,
        scripts: Scripts = None,
    ) -> None:
        """Learn the model from texts, which are read once and not kept.

        Args:
            iterator: Strings or batches of them: a list, a generator, a column, Arrow arrays.
            trainer: As for `train`.
            length: The number of texts, for the progress bar.
            extend: As for `train`.
            scripts: As for `train`.
        """
        with Run(self._state, trainer, extend, scripts) as run:
            run.add_texts(iterator, length)
            run.train()

    def train_from_counts(
        self,
        counts: WordCounts,
        trainer: Trainer | None = None,
        *,
        extend: bool = False,
        scripts: Scripts = None,
    ) -> None:
        """Learn the model that `train` would, from what `count_words` gave for the same corpus."""
        with Run(self._state, trainer, extend, scripts) as run:
            run.add_counts(counts)
            run.train()

    def count_words(
        self,
        files: Files,
        trainer: Trainer | None = None,
        *,
        field: str = "text",
        input_format: str | None = None,
        encoding: str = "utf-8",
        on_bad: OnBad = None,
    ) -> WordCounts:
        """Do the first half of `train`: read the files, and count their words.

        Of `trainer`, only the special tokens (which are cut out) and the progress options matter.
        """
        with Run(self._state, trainer) as run:
            run.add_files(files, field, input_format, encoding, on_bad)
            return run.counts()

    def count_words_from_iterator(
        self, iterator: Texts, trainer: Trainer | None = None, length: int | None = None
    ) -> WordCounts:
        """As `count_words`, for the texts that `train_from_iterator` takes."""
        with Run(self._state, trainer) as run:
            run.add_texts(iterator, length)
            return run.counts()

    # The pipeline

    normalizer = NORMALIZER
    pre_tokenizer = PRE_TOKENIZER
    post_processor = POST_PROCESSOR
    decoder = DECODER

    @property
    def model(self) -> Model:
        """Turns each word into tokens."""
        return self._state.model or self._state.get_model()

    @model.setter
    def model(self, model: Model) -> None:
        self._state.set_model(Model._adopt(model))

    @property
    def encode_special_tokens(self) -> bool:
        """Whether special tokens in the input are encoded as ordinary text."""
        try:
            as_text: bool = self._state.facts["as_text"]
        except KeyError:
            as_text = self._state.fact("as_text", self._native.encode_special_tokens)
        return as_text

    @encode_special_tokens.setter
    def encode_special_tokens(self, as_text: bool) -> None:
        with self._state.editing():
            self._native.set_encode_special_tokens(flag(as_text, "encode_special_tokens"))

    def explain(self) -> Explanation:
        """Each stage, whether it runs on the fast or the general path, and the SIMD level."""
        stages = [Explanation.Stage(it.name, it.detail, it.fast) for it in self._native.explain()]
        return Explanation._of(stages, objects.simd_level())

    # Truncation and padding

    @property
    def truncation(self) -> dict[str, Any] | None:
        """The arguments of `enable_truncation` that are in effect, or None."""
        if "truncation" not in (facts := self._state.facts):
            facts["truncation"] = self._state.stored("truncation", structs.truncation_from_json)
        stored = facts["truncation"]
        return dict(stored) if stored else None

    def enable_truncation(
        self,
        max_length: int,
        stride: int = 0,
        strategy: str = "longest_first",
        direction: str = "right",
        **unknown: object,
    ) -> None:
        """Cut every later encoding. What is cut off goes to `Encoding.overflowing`.

        Args:
            max_length: The most tokens to keep, special ones included.
            stride: How many tokens each overflow window repeats from the one before.
            strategy: Which of a pair to cut: "longest_first", "only_first" or "only_second".
            direction: The end to cut: "right" or "left".
        """
        refuse_unknown(self.enable_truncation, unknown)
        setting = structs.truncation_struct(max_length, stride, strategy, direction)
        self._state.store(lib.tl_tokenizer_set_truncation, self._handle, setting)

    def no_truncation(self) -> None:
        """Stop truncating."""
        self._state.unset("truncation", lib.tl_tokenizer_set_truncation, self._handle)

    @property
    def padding(self) -> dict[str, Any] | None:
        """The arguments of `enable_padding` that are in effect, or None."""
        if "padding" not in (facts := self._state.facts):
            facts["padding"] = self._state.stored("padding", structs.padding_from_json)
        stored = facts["padding"]
        return dict(stored) if stored else None

    def enable_padding(
        self,
        direction: str = "right",
        pad_id: int = 0,
        pad_type_id: int = 0,
        pad_token: str = "[PAD]",
        length: int | None = None,
        pad_to_multiple_of: int | None = None,
        **unknown: Any,
    ) -> None:
        """Pad every later encoding. Threads that need different padding pass `padding=` instead.

        Args:
            direction: The end to pad: "right" or "left".
            pad_id: The id to fill with.
            pad_type_id: Its type id.
            pad_token: Its text.
            length: The length to reach. By default, that of the longest in each batch.
            pad_to_multiple_of: Round the length up to a multiple of this.
        """
        length = unknown.pop("max_length", length)  # Its old name, which `tokenizers` takes.
        refuse_unknown(self.enable_padding, unknown)
        setting = structs.padding_struct(
            direction, pad_id, pad_type_id, pad_token, length, pad_to_multiple_of
        )
        self._state.store(lib.tl_tokenizer_set_padding, self._handle, setting)

    def no_padding(self) -> None:
        """Stop padding."""
        self._state.unset("padding", lib.tl_tokenizer_set_padding, self._handle)

    def _config_defaults(self) -> dict[str, Any]:
        """What a call's `padding=` and `truncation=` fall back on, if nothing is stored."""
        return {}

    def _options(
        self,
        output: str,
        flags: int,
        specials: bool,
        padding: Padding,
        truncation: Truncation,
        as_text: object,
        max_length: int | None = None,
    ) -> Options:
        if (resolve := self._state.facts.get("options")) is None:
            resolve = self._state.fact(
                "options", lambda: resolver(self._native, self._config_defaults())
            )
        flags |= structs.call_flags(specials, as_text)
        fill = None if padding is None else padding_changes(padding)
        cut = None if truncation is None else truncation_changes(truncation)
        options: Options = resolve(output, flags, fill, cut, max_length)
        return options

    # Showing, copying and pickling

    def __repr__(self) -> str:
        return printing.describe("Tokenizer", json.loads(self.to_str()), brief=False)

    def __str__(self) -> str:
        return printing.describe("Tokenizer", json.loads(self.to_str()), brief=True)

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
            twin = self._from_native(self._native.duplicate())._named(self._name)
            vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(vars(twin), memo))
        return twin
