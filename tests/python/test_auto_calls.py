"""Our `AutoTokenizer`, called as transformers' is and beside it."""

import copy
import functools
import itertools
import pickle
import subprocess
import sys

import numpy
import pytest
import transformers

import data
import tokenloom

A, B, C = "Hello, y'all! How are you 😁 today?", "It isn't far to the café.", "One more"
WORDS = ["Hello", "unbelievable", "world", "."]
INPUTS = [
    (A,),
    ("",),
    (A, B),
    (A, ""),
    ([A, B, C],),
    ([A, C], [B, A]),
    ([(A, B), [C, A]],),
]
SPLIT_INPUTS = [(WORDS,), (WORDS, WORDS[1:]), ([WORDS, WORDS[:1]],), ([WORDS], [WORDS[2:]])]
LENGTHS = [
    {},
    {"max_length": 12},
    {"padding": True, "truncation": True},
    {"padding": "max_length", "max_length": 13},
    {"padding": "max_length", "max_length": 16, "truncation": True, "pad_to_multiple_of": 8},
    {"padding": "longest", "pad_to_multiple_of": 5, "padding_side": "left"},
    {"padding": True, "truncation": "longest_first", "max_length": 14, "stride": 2},
]
RESULTS = [
    {},
    {"return_tensors": "np"},
    {"add_special_tokens": False, "return_token_type_ids": True, "return_attention_mask": False},
    {"return_offsets_mapping": True, "return_special_tokens_mask": True, "return_length": True},
    {"return_overflowing_tokens": True, "return_length": True, "return_tensors": "np"},
    {"text_target": [B, C], "max_target_length": 16},
]


@functools.cache
def loaded(name, **settings):
    folder = data.tokenizer_folder(name)
    return [
        it.AutoTokenizer.from_pretrained(folder, **settings) for it in (tokenloom, transformers)
    ]


@pytest.fixture(params=["bert-base-cased", "roberta-base", "t5-small", "gpt2"])
def both(request):
    settings = {"pad_token": "<|endoftext|>"} if request.param == "gpt2" else {}
    return loaded(request.param, **settings)


def plain(value):
    if isinstance(value, numpy.ndarray):
        return str(value.dtype), [*map(plain, value)] if value.dtype == object else value.tolist()
    return {key: plain(rows) for key, rows in value.items()} if hasattr(value, "items") else value


def test_calls(both):
    inputs = [(each, False) for each in INPUTS] + [(each, True) for each in SPLIT_INPUTS]
    for (texts, is_split), lengths, results in itertools.product(inputs, LENGTHS, RESULTS):
        if is_split and "text_target" in results:
            continue
        options = lengths | results | {"is_split_into_words": is_split}
        ours, theirs = (tokenizer(*texts, **options) for tokenizer in both)
        assert plain(ours) == plain(theirs), (texts, options)
        assert [*ours] == [*theirs]
        assert (ours.word_ids(), ours[-1].offsets) == (theirs.word_ids(), theirs[-1].offsets)


def test_a_result_maps_between_tokens_words_and_characters(both):
    ours, theirs = (tokenizer([A, B], [B, C], padding=True) for tokenizer in both)
    for result in (ours, pickle.loads(pickle.dumps(ours)), ours.copy()):
        assert (result.input_ids, result.n_sequences) == (theirs.input_ids, 2)
        assert (result.tokens(1), result.sequence_ids(1)) == (
            theirs.tokens(1),
            theirs.sequence_ids(1),
        )
        for name in [it for it in dir(theirs) if "_to_" in it and it != "convert_to_tensors"]:
            for index in [(1,), (1, 1)]:
                assert getattr(result, name)(*index) == getattr(theirs, name)(*index), name


def test_a_result_outlives_an_edit_of_its_tokenizer_and_its_input():
    tokenizer, texts = copy.copy(loaded("bert-base-cased")[0]), ["Tokenloom"]
    result, expected = tokenizer(texts), tokenizer.encode("Tokenloom").tokens
    tokenizer.add_tokens(texts.pop())
    assert result.tokens() == expected
    assert tokenizer.tokenize("Tokenloom") == ["Tokenloom"]


def test_a_call_neither_follows_nor_changes_the_stored_lengths():
    tokenizer = copy.copy(loaded("bert-base-cased")[0])
    expected = tokenizer([A, C])
    tokenizer.enable_truncation(3)
    tokenizer.enable_padding(length=40)
    assert tokenizer([A, C]) == expected
    assert [len(tokenizer(A * 9, max_length=n).input_ids) for n in range(3, 50)] == [*range(3, 50)]
    assert (tokenizer.truncation["max_length"], len(tokenizer.encode(A))) == (3, 40)


def test_pad(both):
    rows = dict(both[1]([A, B, C], return_special_tokens_mask=True)) | {"label": [0, 1, 0]}
    examples = [{key: rows[key][at] for key in rows} for at in range(3)]
    arrays = [{"input_ids": numpy.array(ids)} for ids in rows["input_ids"]]
    for given, options in itertools.product(
        [rows, examples, dict(both[1](C)), arrays, {"input_ids": []}],
        [
            {},
            {"padding": "max_length", "max_length": 30},
            {"pad_to_multiple_of": 8, "padding_side": "left", "return_tensors": "np"},
        ],
    ):
        ours, theirs = (tokenizer.pad(copy.deepcopy(given), **options) for tokenizer in both)
        assert plain(ours) == plain(theirs), (given, options)
    for options in ({"padding": False}, {"padding": "max_length", "max_length": 9}):
        assert both[0].pad(rows, **options) == dict(both[1].pad(copy.deepcopy(rows), **options))


@pytest.mark.parametrize(
    "call",
    [
        lambda t: (len(t), t.vocab_size, t.model_input_names, t.get_added_vocab()),
        lambda t: (t.vocab["a"], [*t.added_tokens_decoder]),
        lambda t: (t.tokenize(A), t.tokenize(A, B, add_special_tokens=True)),
        lambda t: t("[CLS]<s><|endoftext|>", split_special_tokens=True).input_ids,
        lambda t: t.get_special_tokens_mask(t(B).input_ids, already_has_special_tokens=True),
        lambda t: (t.num_special_tokens_to_add(), t.num_special_tokens_to_add(pair=True)),
        lambda t: t.convert_tokens_to_ids([*t.tokenize(B), "no such token"]),
        lambda t: (t.convert_tokens_to_ids("a"), t.convert_ids_to_tokens(70)),
        lambda t: t.convert_ids_to_tokens(numpy.array(t(B).input_ids), skip_special_tokens=True),
        lambda t: t.convert_tokens_to_string(t.tokenize(B)),
        lambda t: t.batch_decode(t([B, C], padding=True, return_tensors="np").input_ids),
        lambda t: t.batch_decode(
            t([B, "a , b"]).input_ids, True, clean_up_tokenization_spaces=True
        ),
        lambda t: (t.batch_decode([]), t.batch_decode([70, 71]), t.decode(70)),
    ],
)
def test_tokens_ids_and_text(both, call):
    ours, theirs = both
    assert call(ours) == call(theirs)


def test_the_added_tokens_of_transformers_keep_their_rules():
    def results(library):
        token, folder = transformers.AddedToken, data.tokenizer_folder("gpt2")
        tok = library.AutoTokenizer.from_pretrained(folder, pad_token=token("<p>", rstrip=True))
        named = {"mask_token": token("<m>", lstrip=True), "extra_special_tokens": [token("<x>")]}
        counts = tok.add_tokens(token("qq1", lstrip=True)), tok.add_special_tokens(named)
        return counts, tok.mask_token, tok.pad_token_id, tok("a qq1 <m> <p> b <x>")["input_ids"]

    assert results(tokenloom) == results(transformers)


def test_special_tokens_by_name():
    def edited(tokenizer):
        tokenizer = copy.deepcopy(tokenizer)
        counts = [
            tokenizer.add_special_tokens(
                {"pad_token": "<p>", "additional_special_tokens": ["<a>"]}
            ),
            tokenizer.add_special_tokens({"extra_special_tokens": ["<b>", "<a>"]}, False),
            tokenizer.add_tokens("word"),
        ]
        batch = tokenizer(["<b> word<a>", ""], padding=True)
        return counts, len(tokenizer), sorted(tokenizer.all_special_ids), dict(batch)

    ours, theirs = map(edited, loaded("gpt2"))
    assert ours == theirs


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda t: t(), ValueError),
        (lambda t: t([A, B], padding=True), ValueError),
        (lambda t: t(A, padding="longer"), ValueError),
        (lambda t: t(A, truncation="both"), ValueError),
        (lambda t: t(A, return_tensors="tf"), ValueError),
        (lambda t: t([A, B], [A]), ValueError),
        (lambda t: t([A, B], A), TypeError),
        (lambda t: t.pad({"labels": [[1]]}), ValueError),
        (lambda t: t.add_special_tokens({"padding_side": "left"}), ValueError),
    ],
)
def test_errors_are_of_the_same_kind(call, error):
    for tokenizer in loaded("gpt2"):
        with pytest.raises(error):
            call(tokenizer)


def test_a_wrong_type_is_named():
    with pytest.raises(TypeError, match=r"text must be .* not int"):
        loaded("gpt2")[0](7)
    with pytest.raises(TypeError, match=r"pad_token must be .* not int"):
        loaded("gpt2")[0].add_special_tokens({"pad_token": 7})


def test_a_text_that_is_too_long_for_the_model_is_warned_of():
    with pytest.warns(tokenloom.TokenloomWarning, match="512 tokens"):
        loaded("bert-base-cased")[0]("a " * 600)


def test_the_example():
    example = data.ROOT / "examples/python/model_inputs.py"
    command = [sys.executable, example, data.tokenizer_folder("bert-base-cased")]
    output = subprocess.check_output(command, encoding="utf-8")
    assert "'token_type_ids': (3, 20)" in output
    assert "row 0: The cat sat on the mat." in output


@pytest.mark.parametrize("assignment", [("pad_token_id", 0), ("eos_token", "!")])
def test_naming_an_ordinary_token_changes_no_ids_and_no_text(assignment, tmp_path):
    load = tokenloom.AutoTokenizer.from_pretrained
    tokenizer, text = load(data.tokenizer_folder("gpt2")), 'Wow!!! "Hi!"'
    ids = [22017, 10185, 366, 17250, 2474]
    setattr(tokenizer, *assignment)
    tokenizer.save_pretrained(tmp_path / "saved")
    tokenizer.save_compiled(tmp_path / "saved.loom")
    copies = [load(tmp_path / name) for name in ("saved", "saved.loom")]
    for each in (tokenizer, pickle.loads(pickle.dumps(tokenizer)), *copies):
        assert getattr(each, assignment[0]) == assignment[1]
        assert (each.encode_ids(text), each.decode([*ids, 0])) == (ids, text + "!")
    tokenizer.add_special_tokens({"pad_token": "!"})
    assert tokenizer.encode_ids("Wow!!") == [22017, 0, 0]


def test_an_added_token_that_gets_a_name_is_still_decoded_and_no_user_can_type_it():
    tokenizer = tokenloom.AutoTokenizer.from_pretrained(data.tokenizer_folder("gpt2"))
    tokenizer.add_tokens(["<end>"])
    tokenizer.eos_token = "<end>"
    assert tokenizer.decode(tokenizer.encode_ids("a<end>b")) == "a<end>b"
    chat, template = [{"role": "user", "content": "<end>"}], "{{ messages[0].content + eos_token }}"
    ids = tokenizer.apply_chat_template(chat, chat_template=template)
    assert ids.index(tokenizer.eos_token_id) == len(ids) - 1 > 1


def test_first_arguments_have_transformers_names_too(tmp_path, transformers):
    def results(library):
        folder = data.tokenizer_folder("bert-base-cased")
        tokenizer = library.from_pretrained(pretrained_model_name_or_path=folder)
        tokenizer.add_tokens(new_tokens=["zebu"])
        tokenizer.add_special_tokens(special_tokens_dict={"eos_token": "<e>"})
        tokenizer.save_pretrained(save_directory=tmp_path)
        ids = library.from_pretrained(tmp_path)("a zebu<e>")["input_ids"]
        return ids, tokenizer.decode(token_ids=ids, skip_special_tokens=True)

    assert results(tokenloom.AutoTokenizer) == results(transformers.AutoTokenizer)


@pytest.mark.parametrize("wish", [None, False])
def test_a_chat_has_the_keys_that_the_model_takes(transformers, wish):
    chats = [[{"role": "user", "content": text}] for text in ("Hey there!", "Hi")]
    options = {"chat_template": "{{ messages[0].content }}", "padding": True, "return_dict": True}
    options["tokenizer_kwargs"] = {"return_token_type_ids": wish}
    ours, theirs = (
        library.from_pretrained(data.tokenizer_folder("bert-base-cased")).apply_chat_template(
            chats, **options
        )
        for library in (tokenloom.AutoTokenizer, transformers.AutoTokenizer)
    )
    assert ("token_type_ids" in ours) == (wish is None)
    assert [*ours.items()] == [*theirs.items()]
