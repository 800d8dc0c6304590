"""Components on their own, and attached to a tokenizer."""

import copy
import gc
import json
import pickle
import weakref

import pytest

import data
import tokenloom
from tokenloom import (
    AddedToken,
    ArgumentTypeError,
    FormatError,
    OmittedFeatureError,
    OptionError,
    Regex,
    TextError,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
)

TEXT = "  Héllo,  wor_ld! ΟΔΟΣ ﬁ 雨123\tx"
TOKENS = ["▁he", "##llo", "Ġa", "a", "a", "b</w>", "|", "<pad>", "<0x41>", " c ", "."]
VOCAB = {"<unk>": 0, "a": 1, "b": 2, "ab": 3, "##b": 4, "é": 5}

#: Each is evaluated in both libraries.
RECIPES = [
    *(
        f"normalizers.{name}()"
        for name in ["NFC", "NFD", "NFKC", "NFKD", "Nmt", "Lowercase", "ByteLevel"]
    ),
    "normalizers.BertNormalizer()",
    "normalizers.BertNormalizer(False, False, True, False)",
    "normalizers.Prepend('▁')",
    "normalizers.Replace(Regex(r'\\s+'), '_')",
    "normalizers.Strip(right=False)",
    "normalizers.Sequence([normalizers.Sequence([normalizers.NFD()]), normalizers.StripAccents()])",
    *(
        f"pre_tokenizers.{name}()"
        for name in [
            "BertPreTokenizer",
            "ByteLevel",
            "Digits",
            "FixedLength",
            "Metaspace",
            "Punctuation",
        ]
    ),
    *(f"pre_tokenizers.{name}()" for name in ("UnicodeScripts", "Whitespace", "WhitespaceSplit")),
    "pre_tokenizers.ByteLevel(add_prefix_space=False, trim_offsets=False, use_regex=False)",
    "pre_tokenizers.CharDelimiterSplit('l')",
    "pre_tokenizers.Metaspace('_', 'never', False)",
    "pre_tokenizers.Split('l', 'merged_with_next')",
    "pre_tokenizers.Split(Regex('[a-z]'), 'removed', invert=True)",
    "pre_tokenizers.Sequence([pre_tokenizers.Whitespace(), pre_tokenizers.Digits(True)])",
    "processors.BertProcessing(('b', 2), ('a', 1))",
    "processors.RobertaProcessing(('b', 2), ('a', 1), trim_offsets=False)",
    "processors.ByteLevel(trim_offsets=False)",
    "processors.TemplateProcessing()",
    "processors.TemplateProcessing('a $1 b:2', ['$B', 'b', '$a:1'], [('a', 1), (2, 'b')])",
    "processors.TemplateProcessing('x $', None, [dict(id='x', ids=[1, 2], tokens=['a', 'b'])])",
    "processors.Sequence([processors.ByteLevel(), processors.BertProcessing(('b', 2), ('a', 1))])",
    *(
        f"decoders.{name}()"
        for name in [
            "BPEDecoder",
            "ByteFallback",
            "ByteLevel",
            "CTC",
            "Fuse",
            "Metaspace",
            "WordPiece",
        ]
    ),
    "decoders.Replace('▁', ' ')",
    "decoders.Strip(' ', 1, 1)",
    "decoders.Sequence([decoders.ByteFallback(), decoders.Fuse()])",
    "models.BPE()",
    "models.BPE(VOCAB, [('a', 'b')], unk_token='<unk>', fuse_unk=True)",
    "models.WordPiece(VOCAB, unk_token='<unk>', max_input_chars_per_word=9)",
    "models.WordLevel(VOCAB)",
    "models.Unigram()",
    "models.Unigram([('<unk>', 0.0), ('a', -1.5), ('b', -1.0), ('ab', -2.25)], 0)",
]


def build(recipe, library):
    return eval(recipe, {**vars(library), "VOCAB": VOCAB})


def behaviour(recipe, component, library):
    """What the component does, as plain data."""
    match recipe.partition(".")[0]:
        case "normalizers":
            return component.normalize_str(TEXT)
        case "pre_tokenizers":
            return component.pre_tokenize_str(TEXT)
        case "decoders":
            return component.decode(TOKENS)
        case "models":
            tokens = [t.as_tuple() for word in ("abb", "éab?") for t in component.tokenize(word)]
            return tokens, component.token_to_id("ab"), component.id_to_token(2)
    encode = library.Tokenizer(library.models.BPE(VOCAB, [])).encode
    results = [component.process(encode("ab")), component.process(encode("a"), encode("bé"))]
    counts = [component.num_special_tokens_to_add(is_pair) for is_pair in (False, True)]
    return counts, [(e.ids, e.tokens, e.type_ids, e.offsets, e.sequence_ids) for e in results]


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_component_matches_the_reference(reference, recipe):
    ours, theirs = build(recipe, tokenloom), build(recipe, reference)
    assert json.loads(ours.__getstate__()) == json.loads(theirs.__getstate__())
    assert (repr(ours), str(ours)) == (repr(theirs), str(theirs))
    assert behaviour(recipe, ours, tokenloom) == behaviour(recipe, theirs, reference)
    for name in set(vars(type(theirs))) - {"pattern", "single"}:
        if not name.startswith("_") and not callable(getattr(type(theirs), name)):
            assert getattr(ours, name) == getattr(theirs, name)
            setattr(ours, name, getattr(ours, name))
    assert repr(ours) == repr(theirs)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_component_survives_pickling_and_copying(recipe):
    component = build(recipe, tokenloom)
    for twin in (pickle.loads(pickle.dumps(component)), copy.deepcopy(component)):
        assert type(twin) is type(component)
        assert behaviour(recipe, twin, tokenloom) == behaviour(recipe, component, tokenloom)


@pytest.fixture
def tokenizer():
    return Tokenizer(models.BPE(VOCAB, [("a", "b")]))


def test_an_edit_reaches_every_tokenizer_that_holds_the_component(tokenizer):
    other, prepend = Tokenizer(tokenizer.model), normalizers.Prepend("a")
    tokenizer.normalizer, other.normalizer = prepend, normalizers.Sequence([prepend])
    assert tokenizer.encode("b?").tokens == other.encode("b?").tokens == ["ab"]
    prepend.prepend = "é"
    tokenizer.model.unk_token = "<unk>"
    assert tokenizer.encode("b?").tokens == other.encode("b?").tokens == ["é", "b", "<unk>"]


def test_an_edit_reaches_into_a_loaded_sequence(tokenizer):
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Prepend("a")])
    loaded = Tokenizer.from_str(tokenizer.to_str())
    loaded.normalizer[-1].prepend = "b"
    assert loaded.encode("aA").tokens == ["b", "a"]
    loaded.normalizer[0] = normalizers.Lowercase()
    assert loaded.encode("aA").tokens == ["b", "a", "a"]
    del loaded.normalizer[1]
    assert (loaded.encode("aA").tokens, len(loaded.normalizer)) == (["a", "a"], 1)
    assert tokenizer.encode("b").tokens == ["ab"]
    with pytest.raises(IndexError):
        loaded.normalizer[1]


def test_a_replaced_component_no_longer_counts(tokenizer):
    tokenizer.normalizer = old = normalizers.Prepend("a")
    tokenizer.normalizer = None
    old.prepend = "é"
    assert tokenizer.encode("b").tokens == ["b"]


def test_a_component_keeps_no_tokenizer_alive():
    model = models.BPE()
    held = weakref.ref(Tokenizer(model))
    gc.collect()
    model.fuse_unk = True
    assert held() is None


def test_a_refused_edit_changes_nothing(tokenizer):
    tokenizer.post_processor = processors.TemplateProcessing("a $A", special_tokens=[("a", 1)])
    with pytest.raises(FormatError, match="missing"):
        tokenizer.post_processor.single = "missing $A"
    assert tokenizer.post_processor.single == "a:0 $A:0"
    assert tokenizer.encode("b").ids == [1, 2]


def test_the_references_own_objects_are_accepted(reference, tokenizer):
    tokenizer.model = reference.models.WordLevel(VOCAB)
    tokenizer.normalizer = normalizers.Sequence([reference.normalizers.Lowercase()])
    tokenizer.pre_tokenizer = reference.pre_tokenizers.Whitespace()
    tokenizer.post_processor = reference.processors.BertProcessing(("b", 2), ("a", 1))
    tokenizer.decoder = reference.decoders.Fuse()
    tokenizer.add_tokens([reference.AddedToken("<X>", lstrip=True, normalized=False)])
    assert tokenizer.decode(tokenizer.encode("AB <X>").ids) == "aab<X>b"
    assert tokenizer.get_added_tokens_decoder()[6].lstrip
    with pytest.raises(OmittedFeatureError, match="written in Python"):
        tokenizer.normalizer = reference.normalizers.Normalizer.custom(object())


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: normalizers.Strip(left="no"), ArgumentTypeError, "left must be True or False"),
        (lambda: normalizers.Prepend("\ud800"), TextError, "surrogate"),
        (lambda: normalizers.Precompiled(b"\0\4\0\0"), FormatError, "charsmap|character map"),
        (lambda: normalizers.Sequence([normalizers.NFC]), ArgumentTypeError, "the class NFC"),
        (lambda: normalizers.Sequence([decoders.Fuse()]), ArgumentTypeError, "Normalizer"),
        (lambda: normalizers.Normalizer(), ArgumentTypeError, "base class"),
        (lambda: Regex("(a"), FormatError, r"\(a"),
        (lambda: pre_tokenizers.Split(" ", "gone"), OptionError, "merged_with_next.*gone"),
        (lambda: pre_tokenizers.Split(3, "removed"), ArgumentTypeError, "Regex"),
        (lambda: pre_tokenizers.Metaspace("ab"), OptionError, "length 1"),
        (lambda: pre_tokenizers.FixedLength(0).pre_tokenize_str("a"), ValueError, "length"),
        (lambda: processors.BertProcessing("a", "b"), ArgumentTypeError, "sep"),
        (lambda: processors.TemplateProcessing("$C"), FormatError, r"\$C"),
        (lambda: processors.TemplateProcessing(pair="$A"), OptionError, "both"),
        (lambda: processors.TemplateProcessing(special_tokens=1), ArgumentTypeError, "a list"),
        (lambda: decoders.DecodeStream(1), ArgumentTypeError, "ids must be a list"),
        (lambda: decoders.Fuse().decode("ab"), ArgumentTypeError, "list of str"),
        (lambda: models.BPE(VOCAB), OptionError, "both"),
        (lambda: models.BPE(VOCAB, [("a", "é")]), FormatError, "aé"),
        (lambda: models.BPE(VOCAB, ["a b"]), ArgumentTypeError, r"merges\[0\]"),
        (lambda: models.BPE(VOCAB, [("a", b"b")]), ArgumentTypeError, r"merges\[0\]"),
        (lambda: models.BPE(dropout=1.5), OptionError, "between 0 and 1"),
        (lambda: models.WordLevel({1: 1}), ArgumentTypeError, "token"),
        (lambda: models.WordPiece("no-such-vocab.txt"), FileNotFoundError, "no-such-vocab"),
        (lambda: models.Unigram([("a", 0.0)], 5), FormatError, "5"),
        (lambda: AddedToken(5), ArgumentTypeError, "content"),
    ],
)
def test_bad_arguments_are_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_an_unknown_option_is_named_and_saved_state_is_accepted():
    tokenizer = tokenloom.Tokenizer(models.BPE())
    for call, misspelt, meant in [
        (models.BPE, "unk_tokn", "unk_token"),
        (models.WordPiece, "unktoken", "unk_token"),
        (pre_tokenizers.ByteLevel, "add_prefix_spaces", "add_prefix_space"),
        (tokenloom.AddedToken, "l_strip", "lstrip"),
        (tokenloom.BPETrainer, "vocabsize", "vocab_size"),
        (tokenloom.trainers.UnigramTrainer, "special_token", "special_tokens"),
        (tokenizer.enable_padding, "padid", "pad_id"),
        (lambda **given: tokenizer.enable_truncation(8, **given), "strid", "stride"),
        (lambda **given: tokenizer.encode("").pad(8, **given), "padid", "pad_id"),
    ]:
        with pytest.raises(TypeError, match=f"'{misspelt}'; did you mean '{meant}'"):
            call(**{misspelt: 1})
    state = json.loads(pre_tokenizers.ByteLevel(use_regex=False).__getstate__())
    assert not pre_tokenizers.ByteLevel(**state).use_regex


def test_unigram_scores_keep_every_bit():
    scores = [-1 / n for n in range(3, 300)]
    model = models.Unigram([(str(score), score) for score in scores])
    assert [score for _, score in json.loads(model.__getstate__())["vocab"]] == scores


@pytest.mark.parametrize(
    "recipe", [recipe for recipe in RECIPES if recipe.startswith("models.") and "()" not in recipe]
)
def test_a_models_own_files(reference, recipe, tmp_path):
    model = build(recipe, tokenloom)
    files = model.save(tmp_path, "ours")
    expected = build(recipe, reference).save(str(tmp_path), "theirs")
    assert files == [path.replace("theirs-", "ours-") for path in expected]
    if not isinstance(model, models.Unigram):
        assert model.read_file(*files) == model.read_file(*expected)
        assert model.from_file(*files).token_to_id("é") == 5


def test_real_vocabulary_files(reference):
    gpt2, bert = data.tokenizer_folder("gpt2"), data.tokenizer_folder("bert-base-cased")
    files = str(gpt2 / "vocab.json"), str(gpt2 / "merges.txt")
    assert models.BPE.read_file(*files) == reference.models.BPE.read_file(*files)
    file = str(bert / "vocab.txt")
    assert models.WordPiece.read_file(file) == reference.models.WordPiece.read_file(file)


def test_the_byte_alphabet(reference):
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    assert sorted(alphabet) == sorted(reference.pre_tokenizers.ByteLevel.alphabet())
    assert alphabet[ord(" ")] == "Ġ"


@pytest.mark.parametrize("options", [{}, {"special": True}, {"normalized": False, "rstrip": True}])
def test_added_tokens_match_the_reference(reference, options):
    ours, theirs = AddedToken("<é>", **options), reference.AddedToken("<é>", **options)
    assert (repr(ours), str(ours)) == (repr(theirs), str(theirs))
    assert ours == theirs
    assert {ours} == {pickle.loads(pickle.dumps(ours))} != {AddedToken("<é>", lstrip=True)}
    ours.special = theirs.special = True
    assert ours.__getstate__() == theirs.__getstate__()


def test_a_decode_stream_gives_new_text_and_can_be_forked():
    vocab = {character: id for id, character in enumerate(pre_tokenizers.ByteLevel.alphabet())}
    tokenizer = Tokenizer(models.BPE(vocab, []))
    tokenizer.decoder = decoders.ByteLevel()
    stream = decoders.DecodeStream(ids=list(b"prompt"))
    assert [stream.step(tokenizer, id) for id in (list(b" a"), 0xC3)] == [" a", None]
    fork = copy.copy(stream)
    assert (stream.step(tokenizer, 0xA9), fork.finish()) == ("é", "\ufffd")
