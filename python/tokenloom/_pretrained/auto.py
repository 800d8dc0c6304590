"""AutoTokenizer: a model's tokenizer by name, with its special tokens and its chat format."""

from __future__ import annotations

import copy
import json
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .._checks import arguments
from .._checks.arguments import StrPath, first_also_named, flag, text
from .._components.lock import EDITING
from .._native import objects
from .._native.tokenizers import native_tokenizer
from .._tokenizer.decode import Unknown
from .._tokenizer.settings import assigned_settings, settings_json, token_with_id
from .._tokenizer.tokenizer import Tokenizer
from ..errors import ArgumentTypeError, OptionError, warn
from . import call, chat, padding, tokens
from .config import Config, Setting

if TYPE_CHECKING:
    from typing_extensions import Self


class AutoTokenizer(Tokenizer):
    """A `Tokenizer` that also knows its model's config. Make one with `from_pretrained`.

    Each special token is an attribute with its id beside it, such as `eos_token` and
    `eos_token_id`; both are None if the model has no such token. They can be assigned, as can the
    other settings. A call's `padding=True` and `truncation=True` follow them.

    A model's own tokens, such as `image_token`, work alike. A special token that the vocabulary
    lacks is added, and assigning an ordinary one, such as "!", only gives it the name.

    Where a class puts tokens around a sequence, as BERT's does, it takes the ones
    that the config or the arguments name.
    """

    _config = Config()

    bos_token = Setting[str | None]("Begins a sequence.")
    eos_token = Setting[str | None]("Ends a sequence.")
    unk_token = Setting[str | None]("Stands for text that the vocabulary cannot spell.")
    sep_token = Setting[str | None]("Separates the two texts of a pair.")
    pad_token = Setting[str | None]("Fills up the short rows of a batch.")
    cls_token = Setting[str | None]("Stands for the whole input, to a classifier.")
    mask_token = Setting[str | None]("Hides a token that the model is to predict.")
    additional_special_tokens = Setting[list[str]]("The special tokens that have no name.")
    model_max_length = Setting[int | None]("The most tokens that the model takes, or None.")
    padding_side = Setting[str]('Where padding goes: "right" or "left".')
    truncation_side = Setting[str]('Where truncation cuts: "right" or "left".')
    clean_up_tokenization_spaces = Setting[bool](
        "Whether `decode` closes the gaps before punctuation. A stream never does, and BPE does "
        "only if the config has transformers' key for forcing it."
    )
    chat_template = Setting[str | dict[str, str] | None]("The template, or several by name.")
    model_input_names = Setting[list[str]]("The keys that a call gives, unless it asks for others.")
    src_lang = Setting[str | None]("The language of the texts that a translation model reads.")
    tgt_lang = Setting[str | None]("The language of those that it is to write.")
    legacy_behaviour = Setting[bool | None]("Whether NLLB's language token comes last, not first.")

    # The calls of transformers' tokenizers, for programs that were written against those.
    __call__ = call.call
    pad = padding.pad
    tokenize = tokens.tokenize
    batch_decode = tokens.batch_decode
    convert_tokens_to_ids = tokens.convert_tokens_to_ids
    convert_ids_to_tokens = tokens.convert_ids_to_tokens
    convert_tokens_to_string = tokens.convert_tokens_to_string
    get_special_tokens_mask = tokens.get_special_tokens_mask
    get_added_vocab = tokens.get_added_vocab
    add_tokens = first_also_named("new_tokens")(tokens.add_tokens)
    add_special_tokens = first_also_named("special_tokens_dict")(tokens.add_special_tokens)
    save_pretrained = first_also_named("save_directory")(Tokenizer.save_pretrained)
    vocab = property(Tokenizer.get_vocab)
    added_tokens_encoder = property(tokens.get_added_vocab)
    added_tokens_decoder = property(Tokenizer.get_added_tokens_decoder)
    is_fast, pad_token_type_id = True, 0

    @classmethod
    @first_also_named("pretrained_model_name_or_path")
    def from_pretrained(  # type: ignore[override]
        cls,
        name_or_folder: StrPath,
        strict: bool = True,
        revision: str | None = None,
        token: str | bool | None = None,
        *,
        subfolder: str | None = None,
        local_files_only: bool = False,
        cache_dir: StrPath | None = None,
        **settings: Any,
    ) -> Self:
        """Load a model's tokenizer. Only its own files are downloaded, and no code is run.

        The pipeline comes from `tokenizer.json`. Without that file, the class builds it around one
        of these vocabularies:

        - `vocab.json` with `merges.txt`, `tekken.json`, or `vocab.txt`.
        - A SentencePiece model named `tokenizer.model`, `spiece.model`, `spm.model`,
          `sentencepiece.model` or `sentencepiece.bpe.model`.
        - A rank file named `tokenizer.model`, `tiktoken.model` or `qwen.tiktoken`, or the only
          `*.tiktoken` of a folder on disk. Its pattern comes from the class (Qwen, Kimi, GLM-4), or
          else from a known encoding. Failing both, Llama's class or the generic one means Llama 3's
          pattern, and any other raises `UnsupportedTokenizerError`.

        `tokenizer_config.json` gives the rest, with help from these files:

        - `config.json` gives the class, if the tokenizer's config names none.
        - `special_tokens_map.json` and `added_tokens.json` count if the config has no
          `added_tokens_decoder`.
        - `chat_template.jinja` and `additional_chat_templates/*.jinja` replace the config's
          templates, and `chat_template.json` counts if there is no other. If the Hub refuses to
          list its files, `tool_use` is the only additional template that is found.

        These keys edit the pipeline. As arguments they count for any tokenizer, and in a config
        only for the classes named. A default that lives only in a class's code changes nothing in a
        `tokenizer.json`.

        - `do_lower_case`, `strip_accents` and `tokenize_chinese_chars` set BERT's normalizer (BERT,
          DistilBERT, MPNet, and an unknown class that has that normalizer).
        - `add_prefix_space` spells the first word as if after a space, or every word for Qwen,
          Cohere and XLM-RoBERTa (every byte-level or SentencePiece class but Gemma, and any file
          whose only pre-tokenizer is `ByteLevel`).
        - `legacy` puts that space after each special token too (Llama, and any SentencePiece model
          without a `tokenizer.json`).
        - `add_bos_token` and `add_eos_token` put that token before or after each sequence (Llama,
          CodeLlama, Gemma, Cohere, GPT-NeoX, and wherever nothing else says what goes there). A
          byte-level tokenizer that names Llama's class, as DeepSeek's does, is not of that class.
        - `trim_offsets` leaves a token's space out of its offsets (RoBERTa, BART).
        - `extra_ids` adds that many tokens, from `<extra_id_0>` on (T5).
        - `language`, `task` and `predict_timestamps` choose a transcript's first tokens (Whisper).
        - `fix_mistral_regex` splits text with Tekken's pattern, which some of Mistral's files lack
          (a model that `config.json` names as Mistral's).
        - `split_special_tokens` sets `encode_special_tokens` (every class).

        Args:
            name_or_folder: A repository on the Hugging Face Hub, a folder, a GGUF or `.loom` file.
            strict: Raise `UnsupportedTokenizerError` for a class that is not known. If False,
                warn, and load the tokenizer as its files describe it.
            revision: A branch, tag or commit.
            token: An access token. By default, the one that `huggingface_hub` is logged in with.
            subfolder: Where the files are, inside the repository or folder.
            local_files_only: Use only what has been downloaded before.
            cache_dir: Where downloads are kept. By default, the cache of `huggingface_hub`.
            **settings: What to use in place of the config's, such as `pad_token`, `padding_side`,
                `add_bos_token`, `add_prefix_space`, `do_lower_case` or `language`.
        """
        name = os.fsdecode(arguments.path(name_or_folder, "name_or_folder"))
        subfolder = "" if subfolder is None else text(subfolder, "subfolder")
        strict, overrides = flag(strict, "strict"), settings_json(settings)
        path: StrPath
        if os.path.exists(name) or _is_path(name) or not isinstance(name_or_folder, str):
            path = os.path.join(name, subfolder) if subfolder else name
        else:
            from .._hub.repository import Repository

            offline = flag(local_files_only, "local_files_only")
            cache = (
                None if cache_dir is None else os.fsdecode(arguments.path(cache_dir, "cache_dir"))
            )
            path = Repository(name, revision, token, subfolder, offline, cache).download()
        loaded = objects.load_pretrained(arguments.path(path), strict, overrides)
        return cls._from_loaded(loaded)._named(name)

    @classmethod
    def from_tokenizer(cls, tokenizer: Tokenizer, **settings: Any) -> Self:
        """A copy of a tokenizer, such as one just trained, with a model's settings.

        A chat template is tried on a short conversation. One that cannot run raises
        `TemplateError`, and one that writes tokens which the tokenizer lacks gets a warning.

        Args:
            tokenizer: It is left as it is. The settings that it has already are kept.
            **settings: As for `from_pretrained`, such as `eos_token` and `chat_template`. A
                special token that the vocabulary lacks is added.
        """
        auto = cls._from_native(native_tokenizer(tokenizer, "tokenizer").duplicate())
        source = copy.copy(getattr(tokenizer, "_tokenizer", tokenizer))
        vars(source).update(vars(tokenizer))  # A preset holds the settings that it was assigned.
        kept = {key: it for key, it in assigned_settings(source).items() if key not in settings}
        config = source._native_config().assign(auto._native, settings_json(kept))
        auto._config = Config(config.edit(auto._native, settings_json(settings)))
        for message in auto._config.native.check_chat_templates(auto._native):
            warn(message)
        return auto

    @classmethod
    def _from_loaded(cls, loaded: Any) -> Self:
        tokenizer = super()._from_loaded(loaded)
        tokenizer._config = Config(loaded.config)
        return tokenizer

    @staticmethod
    def register(class_name: str, like: str | None = None, **defaults: Any) -> None:
        """Make a tokenizer class known to strict mode, in this process.

        Args:
            class_name: As a config spells it, with or without "Fast".
            like: A known class that it behaves like, such as "BertTokenizer".
            **defaults: Settings for a config that omits them, such as `eos_token="</s>"`.
        """
        like = None if like is None else text(like, "like")
        objects.register_class(text(class_name, "class_name"), like, settings_json(defaults))

    def _configure(self, name: str, value: object) -> None:
        self._apply(settings_json({name: value}))

    def _apply(self, changes: str) -> None:
        with self._state.editing():
            self._config = Config(self._config.native.assign(self._native, changes))
            self._state.refresh_stages()

    def rename_tokens(self, names: Mapping[str, str]) -> None:
        """As `Tokenizer.rename_tokens`. A chat template that spells an old name gets a warning."""
        with EDITING:
            super().rename_tokens(names)
            self._config = Config(self._config.native.renamed(json.dumps(dict(names))))
        templates = [template.source for template in self._config.native.fields().chat_templates]
        for old in names:
            if self.token_to_id(old) is None and any(old in source for source in templates):
                warn(f"the chat template still writes {old}: change it to {names[old]}")

    def _native_config(self) -> Any:
        return self._config.native

    def __getattr__(self, name: str) -> Any:
        """The ids of the special tokens, and the tokens of a model's own, such as `image_token`."""
        if name in (settings := self._config.settings):
            return copy.copy(settings[name])
        if name.endswith("_token_id"):
            token = getattr(self, name.removesuffix("_id"))
            return None if token is None else self.token_to_id(token)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or hasattr(type(self), name):
            super().__setattr__(name, value)
        elif name.endswith("_token_id") and hasattr(self, name):
            self._configure(name.removesuffix("_id"), token_with_id(self, name, value))
        elif (kind := self._native.setting_kind(name)) == objects.SettingKind.PIPELINE:
            raise OptionError(f"{name} cannot be assigned: give it to from_pretrained")
        elif kind == objects.SettingKind.HELD or name in self._config.tokens:
            self._configure(name, value)
        else:
            super().__setattr__(name, value)

    def _adds_ends(self) -> list[bool]:
        with EDITING:
            return [*self._config.native.adds_ends(self._native)]

    @property
    def add_bos_token(self) -> bool:
        """Whether the BOS token is put before each sequence."""
        return self._adds_ends()[0]

    @add_bos_token.setter
    def add_bos_token(self, wanted: bool) -> None:
        self._configure("add_bos_token", flag(wanted, "add_bos_token"))

    @property
    def add_eos_token(self) -> bool:
        """Whether the EOS token is put after each sequence."""
        return self._adds_ends()[1]

    @add_eos_token.setter
    def add_eos_token(self, wanted: bool) -> None:
        self._configure("add_eos_token", flag(wanted, "add_eos_token"))

    @property
    def tokenizer_class(self) -> str | None:
        """The tokenizer's class in transformers, if the model names or implies one."""
        return self._config.class_name

    @property
    def name_or_path(self) -> str:
        """What it was loaded by, or "" if that was no name or path."""
        return self._name or ""

    @name_or_path.setter
    def name_or_path(self, name: StrPath) -> None:
        self._named(name)

    @property
    def special_tokens_map(self) -> dict[str, str]:
        """The special tokens that have a name, by that name."""
        return dict(self._config.tokens)

    @property
    def all_special_tokens(self) -> list[str]:
        """The special tokens that the config lists, each once."""
        return [*dict.fromkeys([*self._config.tokens.values(), *self.additional_special_tokens])]

    @property
    def all_special_ids(self) -> list[int]:
        """Their ids."""
        return [id for id in map(self.token_to_id, self.all_special_tokens) if id is not None]

    @property
    def vocab_size(self) -> int:
        """The number of the model's own tokens. `len(tokenizer)` counts added ones too."""
        return self.get_vocab_size(with_added_tokens=False)

    def __len__(self) -> int:
        return self.get_vocab_size()

    def num_special_tokens_to_add(self, is_pair: bool = False, *, pair: bool = False) -> int:
        """As `Tokenizer`'s. `pair` is transformers' name for the argument."""
        return super().num_special_tokens_to_add(is_pair or pair)

    def _config_defaults(self) -> dict[str, Any]:
        return {
            "max_length": self.model_max_length,
            "truncation_side": self.truncation_side.title(),
            "padding_side": self.padding_side.title(),
            "pad_token": self.pad_token,
        }

    @first_also_named("token_ids")
    def decode(
        self,
        ids: Iterable[int] | int,
        skip_special_tokens: bool = True,
        unknown: Unknown = "warn",
        *,
        clean_up_tokenization_spaces: bool | None = None,
        decode_with_timestamps: bool = False,
    ) -> str:
        """As `Tokenizer.decode`. Spaces are then cleaned up if the config or the call says so.

        Whisper's prompt is skipped with the special tokens. Its timestamps are left out unless
        `decode_with_timestamps` is set, and then count from the start of the recording.
        """
        row: Any = [ids] if tokens.is_one(ids) else ids
        if flag(decode_with_timestamps, "decode_with_timestamps"):
            clean_up = clean_up_tokenization_spaces
            return tokens.timed_text(self, row, skip_special_tokens, unknown, clean_up)
        if self._config.is_speech:
            row = tokens.spoken(self, row, skip_special_tokens)
        text = super().decode(row, skip_special_tokens, unknown)
        is_cleaned = tokens.cleans_up(self, clean_up_tokenization_spaces)
        return str(objects.clean_up_spaces(text)) if is_cleaned else text

    def decode_batch(
        self,
        sequences: Iterable[Iterable[int]],
        skip_special_tokens: bool = True,
        unknown: Unknown = "warn",
    ) -> list[str]:
        """`decode` for many lists of ids."""
        return tokens.texts_of(self, sequences, skip_special_tokens, unknown, None)

    def apply_chat_template(
        self,
        messages: Iterable[Any] | None = None,
        tools: Iterable[Any] | None = None,
        add_generation_prompt: bool = False,
        tokenize: bool = True,
        chat_template: str | None = None,
        *,
        conversation: Iterable[Any] | None = None,
        documents: Iterable[Mapping[str, Any]] | None = None,
        continue_final_message: bool | str = False,
        sanitize_control_tokens: bool = True,
        padding: bool | str = False,
        truncation: bool | str = False,
        max_length: int | None = None,
        return_dict: bool = False,
        return_tensors: str | None = None,
        return_assistant_tokens_mask: bool = False,
        tokenizer_kwargs: Mapping[str, Any] | None = None,
        **context: Any,
    ) -> Any:
        """Lay a conversation out as the model was trained to see it, and give its ids or its text.

        With `tools`, the default template is the one named `tool_use`, if the model has one.

        Args:
            messages: Dicts with a `role` and `content`, or a list of such conversations.
            tools: The tools that the model may call, as JSON schemas, or as functions with type
                hints and a docstring in Google's style.
            add_generation_prompt: End with what opens the assistant's turn.
            tokenize: If False, give the text. Encoding that later cannot tell the template's
                control tokens from typed ones, and may add a second BOS token.
            chat_template: The name of one of the model's templates, or the Jinja of another.
            conversation: transformers' name for `messages`.
            documents: Sources for the model to answer from, if its template takes them.
            continue_final_message: Leave the last message open. A string names the field to
                continue, if that is not "content".
            sanitize_control_tokens: Encode a control token inside the conversation as ordinary
                text. If False it is that token, as in transformers, and can end a turn.
            padding: True or "longest" for the longest conversation, or "max_length".
            truncation: Cut to `max_length`, from the config's `truncation_side`.
            max_length: By default, `model_max_length`.
            return_dict: Give a dict of `input_ids`, `attention_mask`, and `token_type_ids` if
                the model takes those.
            return_tensors: "np" for 2-D NumPy arrays, or "pt" for PyTorch tensors.
            return_assistant_tokens_mask: Give such a dict with `assistant_masks` too: 1 for the
                tokens that the assistant would generate.
            tokenizer_kwargs: Any of a call's `padding_side`, `pad_to_multiple_of`,
                `return_attention_mask` and `return_token_type_ids`.
            **context: Further variables for the template, such as `enable_thinking`.
        """
        if messages is not None and conversation is not None:
            raise ArgumentTypeError("messages and conversation are one argument: give only one")
        given = conversation if messages is None else messages
        is_batch, chats = chat.conversations(given, tools, documents, context)
        options = chat.options(chat_template, add_generation_prompt, continue_final_message)
        with_masks = flag(return_assistant_tokens_mask, "return_assistant_tokens_mask")
        if not flag(tokenize, "tokenize"):
            if with_masks:
                raise OptionError("return_assistant_tokens_mask needs tokenize=True")
            config = self._config.native
            texts = [config.render_chat(each, options) for each in chats]
            return texts if is_batch else texts[0]
        shape = chat.Shape(self, padding, truncation, max_length, tokenizer_kwargs or {})
        columns = chat.encode(self, chats, options, sanitize_control_tokens, with_masks, shape)
        result = chat.as_result(columns, is_batch, return_tensors)
        return result if flag(return_dict, "return_dict") or with_masks else result["input_ids"]

    def __reduce__(self) -> tuple[Any, ...]:
        *maker, (state, attributes) = super().__reduce__()
        # The config goes as JSON, since its class is private. Another thread may have replaced
        # `self._config` since `state` was taken.
        config = attributes.get("_config", AutoTokenizer._config)
        return *maker, (state, attributes | {"_config": config.__getstate__()})

    def __setstate__(self, state: bytes | tuple[bytes, dict[str, Any]]) -> None:
        super().__setstate__(state)
        if isinstance(stored := vars(self).get("_config"), str):
            self._config = Config(objects.Config.from_json(stored))

    def __repr__(self) -> str:
        facts = {
            "tokenizer_class": self.tokenizer_class,
            "vocab_size": self.get_vocab_size(),
            "model_max_length": self.model_max_length,
            **self._config.tokens,
        }
        listed = (f"{name}={fact!r}" for name, fact in facts.items() if fact)
        return f"{type(self).__name__}({', '.join(listed)})"

    __str__ = __repr__


def _is_path(name: str) -> bool:
    """Whether no repository could have this name."""
    suffixes = (".gguf", ".json", ".loom")
    return os.path.isabs(name) or name.startswith((".", "~")) or name.endswith(suffixes)
