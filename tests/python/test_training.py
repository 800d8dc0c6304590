"""What the four trainers learn: the reference's result, or as good a one, and always the same."""

import json
import pickle
import random

import pytest

import data
import tokenloom
import trained
from data import EFFORT
from tokenloom import AddedToken, Tokenizer, normalizers, pre_tokenizers, processors, trainers
from trained import MODELS, model_of

pytestmark = trained.on_any_build
SPLITS = ["Whitespace", "ByteLevel", "Metaspace"]
BYTES = pre_tokenizers.ByteLevel.alphabet()


def assert_same_ids(made, reference, texts):
    loaded = reference.Tokenizer.from_str(made.to_str())
    ids = [encoding.ids for encoding in loaded.encode_batch_fast(texts)]
    assert [made.encode_ids(text) for text in texts] == ids


def test_wikitext_gives_the_reference_s_file(reference, tmp_path):
    files = sorted(map(str, data.shared("text").glob("wikitext-2-*.txt")))
    specials = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"]
    ours, theirs = (
        trained.tokenizer(library=it, unk_token="[UNK]") for it in (tokenloom, reference)
    )
    ours.train(files, tokenloom.BPETrainer(special_tokens=specials))
    theirs.train(files, trained.trainer(library=reference, special_tokens=specials))
    ours.save(path := str(tmp_path / "tokenizer.json"))
    assert reference.Tokenizer.from_file(path).to_str() == theirs.to_str()


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("corpus", data.CORPORA)
def test_bpe_learns_the_reference_s_merges(reference, tmp_path, corpus, split):
    texts = data.documents(corpus, 100_000 * EFFORT)
    (path := tmp_path / "corpus.txt").write_bytes("".join(texts).encode())
    for options in ({}, {"min_frequency": 3, "max_token_length": 6}):
        options |= {"vocab_size": min(5000 * EFFORT, 30_000), "initial_alphabet": []}
        ours, theirs = (trained.tokenizer("BPE", split, it) for it in (tokenloom, reference))
        ours.train([path], trained.trainer(**options))
        theirs.train([str(path)], trained.trainer(library=reference, **options))
        assert model_of(ours) == model_of(theirs)
    assert_same_ids(ours, reference, texts[:3])


@pytest.mark.parametrize("split", [*SPLITS, ""])
def test_bpe_breaks_ties_as_the_reference_does(reference, split):
    for seed in range(40 * EFFORT):
        rng, texts = random.Random(seed), trained.full_of_ties(seed)
        options = {"vocab_size": rng.randint(20, 300), "min_frequency": rng.randint(0, 3)}
        options |= {"special_tokens": ["<s>"], "initial_alphabet": ["z"]}
        if seed % 2:
            options["max_token_length"] = rng.randint(0, 8)
        ours, theirs = (
            trained.on(texts, "BPE", split, it, **options) for it in (tokenloom, reference)
        )
        assert model_of(ours) == model_of(theirs), seed


@pytest.mark.parametrize(
    "split",
    [
        "BertPreTokenizer",
        "ByteLevel+Digits",
        "Digits+ByteLevel",
        "Metaspace+Digits",
        "Metaspace+Punctuation+UnicodeScripts",
        "Punctuation",
        "Whitespace+Digits",
        "Whitespace+Metaspace",
        "WhitespaceSplit+Metaspace",
        "WhitespaceSplit+Punctuation+ByteLevel",
    ],
)
def test_any_pipeline_counts_the_reference_s_words(reference, split):
    texts = [text for seed in range(20) for text in trained.full_of_ties(seed, "aB c\n▁É雨'1²,")]
    learned = []
    for library in (tokenloom, reference):
        made = trained.tokenizer("WordLevel", split, library)
        steps = [library.normalizers.NFKC(), library.normalizers.Lowercase()]
        made.normalizer = library.normalizers.Sequence(steps)
        made.add_tokens(["c1", library.AddedToken("Ba", normalized=False)])
        made.train_from_iterator(texts, trained.trainer("WordLevel", library))
        learned.append(model_of(made))
    assert learned[0] == learned[1]


@pytest.mark.parametrize("order", [slice(1), slice(None), slice(None, None, -1)])
def test_each_line_is_a_text_with_a_start_of_its_own(reference, tmp_path, order):
    text = "".join(random.Random(0).choices("ab12< \n", k=3000))
    (path := tmp_path / "corpus.txt").write_bytes(text.encode())
    learned = []
    for library in (tokenloom, reference):
        made, splitters = trained.tokenizer("WordLevel", "", library), library.pre_tokenizers
        steps = [splitters.Metaspace(prepend_scheme="first"), splitters.Digits()]
        made.pre_tokenizer = splitters.Sequence(steps[order])
        made.add_tokens([library.AddedToken("<", lstrip=True, rstrip=True)])
        made.train([str(path)], trained.trainer("WordLevel", library))
        learned.append(model_of(made))
    assert learned[0] == learned[1]


def test_word_level_keeps_the_reference_s_words(reference):
    texts, options = [data.stdlib_text(100_000)], {"vocab_size": 700, "min_frequency": 4}
    ours, theirs = (
        trained.on(texts, "WordLevel", library=it, **options) for it in (tokenloom, reference)
    )
    assert model_of(ours) == model_of(theirs)
    assert_same_ids(ours, reference, texts)


@pytest.mark.parametrize(
    ("model", "split"), [("WordPiece", "Whitespace"), ("Unigram", "Metaspace")]
)
@pytest.mark.parametrize("corpus", data.CORPORA)
def test_compression_is_within_a_percent_of_the_reference_s(reference, corpus, model, split):
    lines = "".join(data.documents(corpus, 100_000 * EFFORT)).splitlines()
    unseen, seen = lines[::4], [line for n, line in enumerate(lines) if n % 4]
    size = 2 * len(set("".join(seen))) + 1000
    ours, theirs = (
        trained.on(seen, model, split, it, vocab_size=size) for it in (tokenloom, reference)
    )
    tokens = [sum(map(len, made.encode_batch(unseen))) for made in (ours, theirs)]
    assert tokens[0] <= 1.01 * tokens[1]
    assert ours.get_vocab_size() == theirs.get_vocab_size()
    assert_same_ids(ours, reference, unseen)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        *((model, {}) for model in MODELS),
        ("BPE", {"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"}),
        ("BPE", {"limit_alphabet": 90}),
    ],
)
def test_one_file_at_any_thread_count_and_in_any_order(reference, model, options):
    lines = [*data.stdlib_text(300_000).splitlines(), *"αβγδεζηθικλμνξοπρστυφχψω"]
    files, before = set(), tokenloom.get_threads()
    try:
        for threads in (1, 2, 7):
            tokenloom.set_threads(threads)
            random.Random(threads).shuffle(lines)
            made = trained.on(lines, model, vocab_size=1000, **options)
            files.add(made.to_str())
    finally:
        tokenloom.set_threads(before)
    assert len(files) == 1
    assert_same_ids(made, reference, lines[:500])


def test_affixes_that_the_text_also_holds_give_a_working_file(reference):
    for seed in range(20 * EFFORT):
        texts = trained.full_of_ties(seed, "a#/ ")
        options = {"continuing_subword_prefix": "##", "end_of_word_suffix": "/"}
        assert_same_ids(trained.on(texts, split="WhitespaceSplit", **options), reference, texts)


def test_limit_alphabet_keeps_the_commonest_characters_and_of_ties_the_lowest():
    assert trained.on(["z z y x w"], limit_alphabet=2).get_vocab() == {"w": 0, "z": 1}


@pytest.mark.parametrize("model", ["BPE", "WordPiece", "Unigram"])
def test_a_byte_level_pipeline_gets_every_byte(model):
    made = trained.on(["ab ab"], model, "ByteLevel")
    assert set(BYTES) <= made.get_vocab().keys()
    assert 0 not in made.encode_ids("雨 🦊")
    assert "z" not in trained.on(["ab ab"], model, "ByteLevel", initial_alphabet=[]).get_vocab()


@pytest.mark.parametrize("model", ["BPE", "Unigram"])
def test_byte_fallback_gets_its_byte_tokens(reference, model):
    settings = {"unk_token": "[UNK]"} if model == "BPE" else {"vocab": [("[UNK]", 0)], "unk_id": 0}
    made = trained.tokenizer(model, "Metaspace", byte_fallback=True, **settings)
    made.train_from_iterator(["ab ab <0x41>"] * 9, trained.trainer(model, special_tokens=["[UNK]"]))
    assert [made.token_to_id(f"<0x{byte:02X}>") for byte in range(256)] == list(range(1, 257))
    assert made.encode("é").tokens[-2:] == ["<0xC3>", "<0xA9>"]
    assert made.decode(made.encode_ids("ab 雨 <0x41>")) == "ab 雨 <0x41>"
    assert_same_ids(made, reference, ["ab 雨"])


@pytest.mark.parametrize("model", MODELS)
def test_special_tokens_are_cut_out_of_the_corpus(model):
    specials = ["[UNK]", AddedToken("<|end|>", lstrip=True)]
    made = trained.on(["ab ab <|end|>ab"] * 9, model, "", special_tokens=specials)
    plain = trained.on(["ab ab", "ab"] * 9, model, "", special_tokens=specials)
    assert made.to_str() == plain.to_str()
    assert made.get_added_tokens_decoder()[1].special


def test_training_again_renumbers_every_mention_of_a_special_token(reference):
    made = trained.on(["the cat sat"], special_tokens=["<pad>", "<s>", "</s>"])
    made.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 1), ("</s>", 2)]
    )
    made.enable_padding(pad_id=0, pad_token="<pad>", length=4)
    made.train_from_iterator(["a dog"], trained.trainer(special_tokens=["</s>", "<pad>"]))
    encoding = made.encode("dog")
    assert encoding.tokens == ["<s>", "dog", "</s>", "<pad>"]
    assert encoding.ids == [made.get_vocab_size() - 1, made.token_to_id("dog"), 0, 1]
    assert sorted(made.get_vocab().values()) == list(range(made.get_vocab_size()))
    assert_same_ids(made, reference, ["a dog"])


def test_the_model_keeps_its_settings_and_its_python_object():
    made = trained.tokenizer(unk_token="?", fuse_unk=True)
    made.normalizer = normalizers.Lowercase()
    model = made.model
    made.train_from_iterator(["AB"], trainer := trained.trainer(special_tokens=["?"]))
    assert (model.token_to_id("ab"), model.fuse_unk, trainer.get_word_count()) == (3, True, 1)
    assert made.encode("AB xyz").tokens == ["ab", "?"]


def test_unigram_obeys_its_options():
    texts = data.stdlib_text(50_000).splitlines()
    made = trained.on(texts, "Unigram", vocab_size=400, max_piece_length=3, special_tokens=["<s>"])
    unknown, special, *pieces = (token for token, _ in model_of(made)["vocab"])
    assert (unknown, special, len(pieces), max(map(len, pieces))) == ("[UNK]", "<s>", 398, 3)
    assert trained.on(texts, "Unigram", seed_size=150).get_vocab_size() <= 151


def test_extending_keeps_every_id_and_compresses_new_text_better(reference):
    base = Tokenizer.from_file(data.tokenizer_file("gpt2"))
    base.add_tokens(["<tool>"])
    lines = "".join(data.documents("multilingual", 200_000)).splitlines()
    made = Tokenizer.from_str(base.to_str())
    made.train_from_iterator(lines[1::2], trained.trainer(vocab_size=53_000), extend=True)
    assert made.get_vocab_size() == 53_000
    assert base.get_vocab().items() <= made.get_vocab().items()
    assert model_of(made)["merges"][:50_000] == model_of(base)["merges"]
    unseen = "\n".join(lines[::2]) + "<tool>"
    assert made.count(unseen) < 0.8 * base.count(unseen)
    assert made.decode(made.encode_ids(unseen)) == unseen
    assert_same_ids(made, reference, [unseen])


def test_extending_a_byte_fallback_model_adds_the_new_characters(reference):
    made = trained.tokenizer(split="Metaspace", unk_token="<unk>", byte_fallback=True)
    made.train_from_iterator(["ab ab"], trained.trainer(special_tokens=["<unk>"]))
    before = made.get_vocab()
    made.train_from_iterator(["ab雨雪 ab雨雪"], trained.trainer(), extend=True)
    assert before.items() < made.get_vocab().items()
    assert made.encode("ab雨雪").tokens == ["▁ab雨雪"]
    assert_same_ids(made, reference, ["ab雨 é雪"])


@pytest.mark.parametrize("model", MODELS)
def test_a_trainer_survives_pickling_and_may_be_the_reference_s(reference, model):
    options = {"vocab_size": 40, "special_tokens": ["[UNK]", "<s>"]}
    ours, files = trained.trainer(model, **options), set()
    for trainer in (
        ours,
        pickle.loads(pickle.dumps(ours)),
        trained.trainer(model, reference, **options),
    ):
        made = trained.tokenizer(model)
        made.train_from_iterator(trained.full_of_ties(1), trainer)
        files.add(made.to_str())
    assert len(files) == 1


def test_an_empty_initial_alphabet_survives_pickling():
    trainer = pickle.loads(pickle.dumps(trainers.BpeTrainer(initial_alphabet=[])))
    made = trained.tokenizer(split="ByteLevel")
    made.train_from_iterator(["a"], trainer)
    assert json.loads(made.to_str())["model"]["vocab"] == {"a": 0, "Ġ": 1, "Ġa": 2}


@pytest.mark.parametrize("name", ["llama-3.1", "qwen3", "t5-small", "bert-base-cased"])
def test_a_loaded_tokenizers_added_tokens_count_towards_vocab_size(name):
    tokenizer = Tokenizer.from_file(data.tokenizer_file(name))
    tokenizer.add_tokens(["self"])  # This one is learned as well.
    added = {token.content for token in tokenizer.get_added_tokens_decoder().values()}
    trainer, lines = tokenizer.model.get_trainer(), data.stdlib_text(200_000).splitlines()
    trainer.vocab_size, trainer.special_tokens = 1000, ["[UNK]"]
    tokenizer.train_from_iterator(lines, trainer)
    vocab = tokenizer.get_vocab()
    assert added <= vocab.keys()
    assert sorted(vocab.values()) == [*range(len(vocab))]
    # Unigram chooses its pieces all at once, and so cannot know which of them are added ones too.
    assert len(vocab) in ((999, 1000) if name == "t5-small" else (1000,))
    trainer.vocab_size = len(added)
    with pytest.raises(tokenloom.TrainingError, match="special, added and byte tokens"):
        tokenizer.train_from_iterator(lines, trainer)
