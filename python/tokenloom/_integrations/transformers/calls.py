"""Takes over transformers' busiest methods, whose Python costs more than Tokenloom's work.

Each wrapper serves only what it is sure of: a tokenizer with a `Backend`, whose class overrides
none of the methods that would be skipped, and the usual arguments. All else, and all that fails,
goes to transformers' own method, which gives the same result more slowly, or its own error.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from transformers.tokenization_utils_base import PreTrainedTokenizerBase, TruncationStrategy
from transformers.utils import PaddingStrategy, to_py_obj

from ...errors import TokenloomError
from ..hooks import Method, wrap
from . import results
from .backend import LOCK, Backend
from .results import Job
from .twin import Settings

#: The options of `_encode_plus` that are served at any value, and those served only when off.
_SERVED = frozenset(
    {
        "add_special_tokens",
        "max_length",
        "pad_to_multiple_of",
        "padding_side",
        "padding_strategy",
        "return_attention_mask",
        "return_length",
        "return_special_tokens_mask",
        "return_tensors",
        "return_token_type_ids",
        "split_special_tokens",
        "truncation_strategy",
        "verbose",
    }
)
_SERVED_IF_OFF: dict[str, object] = {
    "is_split_into_words": False,
    "return_offsets_mapping": False,
    "return_overflowing_tokens": False,
    "stride": 0,
}
#: The options of decoding that are served. No tokenizer with a backend reads the last.
_TIDY = "clean_up_tokenization_spaces"
_DECODE_OPTIONS = frozenset({"skip_special_tokens", _TIDY, "spaces_between_special_tokens"})
#: The methods that are skipped: by `_serve`, by a bare call with one text, and by decoding.
_ENCODING = ("_convert_encoding", "_eventual_warn_about_too_long_sequence")
_CALLING = [
    *_ENCODING,
    "_encode_plus",
    "_get_padding_truncation_strategies",
    "_switch_to_input_mode",
    "set_truncation_and_padding",
]
_DECODING = ("decode", "_decode")

#: What a call with one text may ask for, and still skip all of transformers' own code.
_BARE_OPTIONS = frozenset({"add_special_tokens", "max_length", "return_tensors", "truncation"})
_TENSORS = (None, "np", "pt")
_TRUNCATION = ("max_length", "stride", "strategy", "direction")

_NO_SETTINGS = Settings()
_ABSENT = object()
#: What those methods are until a subclass or a program replaces one.
_USUAL: dict[str, object] = {}
#: The methods of a backend that are skipped with them.
_BACKEND_METHODS = ("encode", "encode_batch", "encode_batch_fast", "decode", "decode_batch")


def install(fast: type) -> None:
    results.install()
    wrap(PreTrainedTokenizerBase, "__call__", _call)
    wrap(PreTrainedTokenizerBase, "encode", _encode)
    wrap(PreTrainedTokenizerBase, "decode", _decode)
    wrap(PreTrainedTokenizerBase, "batch_decode", _batch_decode)
    wrap(fast, "set_truncation_and_padding", _set_truncation_and_padding)
    if "_batch_encode_plus" in vars(fast):
        _CALLING.extend(["_batch_encode_plus", "_call_one", "encode_plus"])
        wrap(fast, "_batch_encode_plus", _batch_encode_plus_4)
        wrap(fast, "_encode_plus", _encode_plus_4)
    else:
        _SERVED_IF_OFF["sanitize_control_tokens"] = False
        wrap(fast, "_encode_plus", _encode_plus_5)
    for name in (*_CALLING, *_DECODING):
        _USUAL.setdefault(name, getattr(fast, name, None))


def _backend(tokenizer: Any, skipped: Sequence[str] = ()) -> Backend | None:
    """The tokenizer's backend, if that is ours and these methods are transformers' own."""
    backend, kind = (attributes := tokenizer.__dict__).get("_tokenizer"), type(tokenizer)
    if type(backend) is not Backend:
        return None
    # A program may replace a method on either object too, as CLIP's tokenizer does with `decode`.
    for name in skipped:
        if name in attributes or getattr(kind, name, None) is not _USUAL[name]:
            return None
    return backend if not skipped or vars(backend).keys().isdisjoint(_BACKEND_METHODS) else None


def _set_truncation_and_padding(theirs: Method) -> Method:
    """Keeps the settings for this thread, so that another cannot change them before their use."""

    def method(tokenizer: Any, /, *arguments: Any, **options: Any) -> None:
        if (backend := _backend(tokenizer)) is None:
            theirs(tokenizer, *arguments, **options)
            return
        with LOCK:
            theirs(tokenizer, *arguments, **options)
            backend._call.settings = backend._settings

    return method


def _call(theirs: Method) -> Method:
    def method(tokenizer: Any, /, *arguments: Any, **options: Any) -> Any:
        tensors = options.get("return_tensors")
        job = _bare_job(tokenizer, arguments, options) if tensors in _TENSORS else None
        names = tokenizer.model_input_names if job else ()
        if job and (columns := _bare_columns(tokenizer, job, "token_type_ids" in names, options)):
            if "attention_mask" in names:
                columns["attention_mask"] = [1] * len(columns["input_ids"])
            if tensors is None:
                return job.result(columns)
            if columns["input_ids"]:
                result = job.result(results.one_row_arrays(columns))
                return result if tensors == "np" else result.convert_to_tensors(tensors)
        return theirs(tokenizer, *arguments, **options)

    return method


def _encode(theirs: Method) -> Method:
    def method(tokenizer: Any, /, *arguments: Any, **options: Any) -> Any:
        job = None if "return_tensors" in options else _bare_job(tokenizer, arguments, options)
        if job and (columns := _bare_columns(tokenizer, job, False, options)):
            return columns["input_ids"]
        return theirs(tokenizer, *arguments, **options)

    return method


def _bare_job(tokenizer: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Job | None:
    """For one text with the commonest options, when the backend has their settings already."""
    if len(arguments) != 1 or type(arguments[0]) is not str:
        return None
    specials, settings = True, _NO_SETTINGS
    if options:
        specials = options.get("add_special_tokens", True)
        if type(specials) is not bool or not _BARE_OPTIONS.issuperset(options):
            return None
        if "truncation" in options or "max_length" in options:
            length = options.get("max_length", tokenizer.model_max_length)
            if options.get("truncation") is not True or type(length) is not int:
                return None
            cut = (length, 0, "longest_first", tokenizer.truncation_side)
            settings = Settings((*zip(_TRUNCATION, cut, strict=True),))
    backend = _backend(tokenizer, _CALLING)
    if backend is None or backend._settings != settings:
        return None
    twin = backend._current_twin()
    if twin is None or twin.is_random or tokenizer.split_special_tokens is not False:
        return None
    ours = twin.tokenizer if settings is _NO_SETTINGS else twin.configured(settings)
    return Job(ours, [*arguments], specials, False)


def _bare_columns(
    tokenizer: Any, job: Job, with_type_ids: bool, options: dict[str, Any]
) -> dict[str, Any] | None:
    ours, texts, specials, _ = job
    try:
        if with_type_ids:
            encoding = ours.encode(texts[0], None, False, specials)
            columns = {"input_ids": (ids := encoding.ids), "token_type_ids": encoding.type_ids}
        else:
            columns = {"input_ids": (ids := ours.encode_ids(texts[0], specials))}
    except TokenloomError:
        return None
    if len(ids) > tokenizer.model_max_length and "truncation" not in options:
        tokenizer._eventual_warn_about_too_long_sequence(ids, None, True)
    return columns


def _encode_plus_5(theirs: Method) -> Method:
    """transformers 5 has one method for a text and for a batch."""

    def method(tokenizer: Any, text: Any, text_pair: Any = None, *more: Any, **options: Any) -> Any:
        if not more and (inputs := _inputs(text, text_pair)):
            as_text = options.get("split_special_tokens")
            as_text = tokenizer.split_special_tokens if as_text is None else as_text
            if (result := _serve(tokenizer, inputs, as_text, options)) is not None:
                return _unbatch(result, options) if type(text) is str else result
        return theirs(tokenizer, text, text_pair, *more, **options)

    return method


def _batch_encode_plus_4(theirs: Method) -> Method:
    def method(tokenizer: Any, batch_text_or_text_pairs: Any, *more: Any, **options: Any) -> Any:
        batch = batch_text_or_text_pairs
        if not more and type(batch) in (list, tuple) and (inputs := _texts_or_pairs(batch)):
            as_text = options.get("split_special_tokens", False)
            if (result := _serve(tokenizer, inputs, as_text, options)) is not None:
                return result
        return theirs(tokenizer, batch, *more, **options)

    return method


def _encode_plus_4(theirs: Method) -> Method:
    """Theirs would ask for the encodings, only to hand them on."""

    def method(tokenizer: Any, text: Any, text_pair: Any = None, *more: Any, **options: Any) -> Any:
        if more or type(text) is not str or not (_backend(tokenizer) and _are_served(options)):
            return theirs(tokenizer, text, text_pair, *more, **options)
        inputs = [(text, text_pair)] if text_pair else [text]
        return _unbatch(tokenizer._batch_encode_plus(inputs, **options), options)

    return method


def _inputs(text: Any, pair: Any) -> list[Any] | None:
    """The batch that a call's two arguments make, if they are plain."""
    if type(text) is str:
        if pair is None or type(pair) is str:
            return [(text, pair)] if pair else [text]
    elif type(text) in (list, tuple):
        if pair is None:
            return _texts_or_pairs(text)
        if type(pair) in (list, tuple) and len(pair) == len(text):
            return _texts_or_pairs([*zip(text, pair, strict=True)])
    return None


def _texts_or_pairs(batch: Any) -> list[Any] | None:
    """A copy that the program cannot change before the encodings are asked for."""
    kinds = {*map(type, batch)}
    if kinds == {str}:
        return [*batch]
    if kinds <= {list, tuple} and {type(text) for pair in batch for text in pair} == {str}:
        return [*map(tuple, batch)]
    return None


def _are_served(options: dict[str, Any]) -> bool:
    for name in options.keys() - _SERVED:
        if options[name] is not _SERVED_IF_OFF.get(name, _ABSENT):
            return False
    return True


def _serve(tokenizer: Any, inputs: list[Any], as_text: object, options: dict[str, Any]) -> Any:
    """The `BatchEncoding` of a batch, or None if it is for transformers to make."""
    backend, option = _backend(tokenizer, _ENCODING), options.get
    specials, tensors = option("add_special_tokens", True), option("return_tensors")
    if not (backend and _are_served(options) and type(specials) is type(as_text) is bool):
        return None
    if (twin := backend._current_twin()) is None or twin.is_random:
        return None
    tokenizer.set_truncation_and_padding(
        padding_strategy=option("padding_strategy", PaddingStrategy.DO_NOT_PAD),
        truncation_strategy=option("truncation_strategy", TruncationStrategy.DO_NOT_TRUNCATE),
        max_length=option("max_length"),
        stride=0,
        pad_to_multiple_of=option("pad_to_multiple_of"),
        padding_side=option("padding_side"),
    )
    if backend.encode_special_tokens != as_text:
        backend.encode_special_tokens = as_text is True
    settings, names = backend._take_settings(), _columns(tokenizer, options)
    try:
        job = Job(twin.configured(settings), inputs, specials, bool(settings.padding))
        arrays = job.arrays(names) if tensors in ("np", "pt") else None
        columns = arrays or job.lists(names)
    except TokenloomError:
        return None
    if option("max_length") is None:
        rows = columns["input_ids"]
        longest = rows.shape[1] if arrays else max(map(len, rows))
        for ids in rows if longest > tokenizer.model_max_length else ():
            tokenizer._eventual_warn_about_too_long_sequence(ids, None, option("verbose", True))
    result = job.result(columns)
    is_done = tensors is None or (arrays and tensors == "np")
    return result if is_done else result.convert_to_tensors(tensors)


def _columns(tokenizer: Any, options: dict[str, Any]) -> list[str]:
    names = ["input_ids"]
    for name in ("token_type_ids", "attention_mask"):
        wanted = options.get(f"return_{name}")
        if name in tokenizer.model_input_names if wanted is None else wanted:
            names.append(name)
    if options.get("return_special_tokens_mask"):
        names.append("special_tokens_mask")
    if options.get("return_length"):
        names.append("length")
    return names


def _unbatch(result: Any, options: dict[str, Any]) -> Any:
    """One text's lists are not nested. Its length stays in a list, and tensors keep their axis."""
    if options.get("return_tensors") is None:
        columns = result.data.items()
        result.data = {name: rows[0] if type(rows[0]) is list else rows for name, rows in columns}
    return result


def _decode(theirs: Method) -> Method:
    def method(tokenizer: Any, token_ids: Any, *more: Any, **options: Any) -> Any:
        if backend := _backend(tokenizer, _DECODING[1:]):
            ids = token_ids if type(token_ids) is list else to_py_obj(token_ids)
            is_flat = type(ids) is list and ids and type(ids[0]) is int
            if is_flat and (texts := _texts(tokenizer, backend, [ids], more, options)):
                return texts[0]
        return theirs(tokenizer, token_ids, *more, **options)

    return method


def _batch_decode(theirs: Method) -> Method:
    def method(tokenizer: Any, sequences: Any, *more: Any, **options: Any) -> Any:
        if backend := _backend(tokenizer, _DECODING):
            rows = sequences
            if type(rows) is not list or {*map(type, rows)} != {list}:
                rows = to_py_obj(rows)
            if texts := _texts(tokenizer, backend, rows, more, options):
                return texts
        return theirs(tokenizer, sequences, *more, **options)

    return method


def _texts(
    tokenizer: Any, backend: Backend, rows: Any, more: tuple[Any, ...], options: dict[str, Any]
) -> list[str] | None:
    if more or options.keys() - _DECODE_OPTIONS:
        return None
    skip, tidy = options.get("skip_special_tokens", False), options.get(_TIDY)
    if tidy is None:
        tidy = tokenizer.clean_up_tokenization_spaces
    texts = backend._decode_rows(rows, skip)
    if not (texts and tidy):
        return texts
    if type(backend.model).__name__ == "BPE":  # Whether it is tidied depends on the version.
        return [tokenizer._decode(ids, skip, tidy) for ids in rows]
    return [*map(tokenizer.clean_up_tokenization, texts)]
