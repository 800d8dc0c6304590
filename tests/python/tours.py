"""Tours of a tokenizer of transformers: all that a program would see, to compare two of them."""

import copy
import itertools
import pickle
from pathlib import Path

import numpy as np

TEXTS = ["The cats sat on the mat, naïvely.", " é 雨  mat\n", "", "It isn't the dog 's 😁 !"]
PAIRS = ["the cat", "", "mat", "on the mat sat the cats"]
CHAT = [{"role": "user", "content": TEXTS[0]}, {"role": "assistant", "content": TEXTS[3]}]
TEMPLATE = (
    "{% for turn in messages %}{{ turn.role }}: {% generation %}{{ turn.content }}"
    "{% endgeneration %}{{ eos_token }}\n{% endfor %}"
)
FIELDS = ("ids", "tokens", "offsets", "word_ids", "sequence_ids", "type_ids", "attention_mask")

INPUTS = [
    (TEXTS[0],),
    ("",),
    (TEXTS[0], PAIRS[0]),
    (TEXTS[1], ""),
    (TEXTS,),
    ((*TEXTS,), PAIRS),
    ([*zip(TEXTS, PAIRS, strict=True)],),
    ([TEXTS[0], (TEXTS[1], PAIRS[0])],),
    ([""],),
    (["", TEXTS[0] * 70, TEXTS[3]],),
]
OPTIONS = [
    {},
    {"add_special_tokens": False},
    {"add_special_tokens": False, "return_tensors": "np"},
    {"padding": True, "truncation": True, "return_tensors": "np"},
    {"padding": "max_length", "max_length": 16, "truncation": True, "return_length": True},
    {"padding": True, "pad_to_multiple_of": 8, "padding_side": "left", "return_tensors": "np"},
    {"padding": True, "return_special_tokens_mask": True, "return_tensors": "np"},
    {"truncation": "only_second", "max_length": 12, "return_token_type_ids": True},
    {"truncation": True, "max_length": 1, "return_attention_mask": False},
    {"max_length": 10, "truncation": True, "stride": 1, "return_overflowing_tokens": True},
    {"padding": "max_length", "max_length": 16, "return_tensors": "np"},
    {"return_offsets_mapping": True},
    {"return_tensors": "np"},
]
#: Arguments that are wrong, or nearly so.
BAD_CALLS = [
    ((None,), {}),
    ((5,), {}),
    (([],), {}),
    ((["a", None],), {}),
    ((["a", {"b", "c"}],), {}),
    (([("a", "b", "c")],), {}),
    (("\ud800",), {}),
    ((["a", "\ud800"],), {"padding": True, "return_tensors": "np"}),
    ((TEXTS, PAIRS[:1]), {}),
    ((TEXTS, "a"), {}),
    (("a", ["b"]), {}),
    ((np.array(TEXTS),), {}),
    (("a",), {"is_split_into_words": True}),
    (("a",), {"add_special_tokens": None}),
    (("a",), {"add_special_tokens": 1}),
    (("a",), {"truncation": True, "max_length": -1}),
    (("a",), {"truncation": True, "max_length": 4, "stride": 9}),
    (("a",), {"padding": True, "padding_side": "middle"}),
    (("a",), {"return_tensors": "abacus"}),
    (("a",), {"no_such_option": 1}),
]
BAD_IDS = [[-100], [2**32], [2**31, 5], [1.5], ["a"], [None], [True], [], 5, None, {5}, [[5], 6]]


def plain(value):
    """The value as data that can be compared, with the types that a program could depend on."""
    if hasattr(value, "encodings"):
        encodings = plain(value.encodings)
        return type(value), [*plain(value.data).items()], value.n_sequences, encodings
    if hasattr(value, "overflowing"):
        return [getattr(value, field) for field in FIELDS], plain(value.overflowing)
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.flags.writeable, plain(value.tolist())
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(plain, value))
    return value


def outcome(call, *arguments, **options):
    """What a call returns or raises."""
    try:
        return plain(call(*arguments, **options))
    except Exception as error:
        return type(error), str(error)


def saved(tokenizer, folder):
    return {
        Path(path).name: Path(path).read_bytes()
        for path in tokenizer.save_pretrained(folder)
        if Path(path).is_file()
    }


def decoding(tokenizer, ids):
    for skip, tidy in itertools.product((False, True), (None, True)):
        options = {"skip_special_tokens": skip, "clean_up_tokenization_spaces": tidy}
        yield f"decode {options}", outcome(tokenizer.decode, ids, **options)
        yield f"batch_decode {options}", outcome(tokenizer.batch_decode, [ids, []], **options)
    for shape in ((*ids,), np.array(ids), np.array([ids, ids]), [np.array(ids)], [ids], ids):
        yield f"decode {shape!r}", outcome(tokenizer.decode, shape)
        yield f"batch_decode {shape!r}", outcome(tokenizer.batch_decode, shape)


def short(tokenizer, folder):
    """Each kind of call once. Yields each step's name and outcome."""
    for inputs, options in zip(itertools.cycle(INPUTS), OPTIONS):
        yield f"call {inputs} {options}", outcome(tokenizer, *inputs, **options)
    yield "batch", outcome(tokenizer, TEXTS, padding=True, truncation=True, return_tensors="np")
    words = [text.split() for text in PAIRS[2:]]
    yield "words", outcome(tokenizer, words, is_split_into_words=True)
    yield "boxes", outcome(tokenizer, words[0], boxes=[[1, 2, 3, 4]], word_labels=[1])
    yield "target", outcome(tokenizer, TEXTS[0], text_target=PAIRS[0])
    yield "tokenize", outcome(tokenizer.tokenize, TEXTS[0])
    yield "add_tokens", outcome(tokenizer.add_tokens, ["<New>", "at"])
    yield "encode", outcome(tokenizer.encode, "the <New> cats")
    yield from decoding(tokenizer, tokenizer.backend_tokenizer.encode("the <New> cat's .").ids)
    for options in ({}, {"return_dict": True, "return_assistant_tokens_mask": True}):
        chat = tokenizer.apply_chat_template
        yield f"chat {options}", outcome(chat, CHAT, chat_template=TEMPLATE, **options)
    yield "vocabulary", (len(tokenizer), tokenizer.vocab_size, tokenizer.get_added_vocab())
    yield "saved", outcome(saved, tokenizer, folder)


def copies(tokenizer):
    for make in (copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))):
        yield "copy", outcome(make(tokenizer), TEXTS)
        yield "copy of a result", outcome(lambda: make(tokenizer(TEXTS)).encodings)  # noqa: B023


def every_call(tokenizer):
    """Each input with each set of options, and then the calls that fail."""
    for side, options, inputs in itertools.product(("left", "right"), OPTIONS, INPUTS):
        tokenizer.truncation_side = side
        yield f"call {inputs} {options} {side}", outcome(tokenizer, *inputs, **options)
        yield f"encode {inputs} {options}", outcome(tokenizer.encode, *inputs, **options)
        yield "left behind", (tokenizer._tokenizer.truncation, tokenizer._tokenizer.padding)
    for arguments, options in BAD_CALLS:
        yield f"call {arguments!r} {options}", outcome(tokenizer, *arguments, **options)
    for ids in BAD_IDS:
        yield f"decode {ids}", outcome(tokenizer.decode, ids)
        yield f"batch_decode {ids}", outcome(tokenizer.batch_decode, [[5], ids])
    result = tokenizer(TEXTS[0])
    for index in (-1, 0, 2, 99, 2**64, None):
        for look_up in (result.token_to_chars, result.char_to_token, result[0].word_to_tokens):
            yield f"{look_up.__name__} {index}", outcome(look_up, index)
    yield "one encoding", outcome(type(result), result.data, result[0])


def assert_same(ours, theirs):
    """Compares two tours, step by step."""
    for (step, got), (_, expected) in zip(ours, theirs, strict=True):
        assert got == expected, f"{step}: {got}, not {expected}"
