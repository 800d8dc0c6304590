"""`patch_transformers` and `accelerate`: every result is that of transformers without them."""

import contextlib
import copy
import functools
import importlib
import itertools
import pickle
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import data
import tokenloom
import tours
from tours import PAIRS, TEXTS, assert_same, outcome

pytestmark = pytest.mark.filterwarnings("error::tokenloom.TokenloomWarning")

SPECIALS = ["<pad>", "<s>", "</s>", "<unk>", "<mask>", "[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"]


@pytest.fixture(autouse=True)
def one_thread_for_the_reference(monkeypatch):
    """With more, which of a batch's errors it raises is a matter of chance."""
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")


@contextlib.contextmanager
def patched():
    tokenloom.patch_transformers()
    try:
        yield
    finally:
        tokenloom.unpatch_transformers()


def is_ours(tokenizer):
    """Whether Tokenloom does the encoding, whatever the backend's type."""
    return isinstance(tokenizer.backend_tokenizer.encode("a"), tokenloom.Encoding)


def both(load):
    """A tokenizer that was loaded under the patch, and one that was not."""
    with patched():
        ours = load()
    return ours, load()


@pytest.fixture(scope="module")
def folders(reference, tmp_path_factory):
    """A small tokenizer's folder for each kind of model."""
    corpus, made = [*TEXTS, *PAIRS, data.stdlib_text(5000)], {}
    alphabet = reference.pre_tokenizers.ByteLevel.alphabet()
    recipes = {
        "BPE": ("ByteLevel", {}, {"initial_alphabet": [*alphabet, "▁"]}),
        "Unigram": ("Metaspace", {}, {"unk_token": "<unk>"}),
        "WordPiece": ("WordPiece", {"unk_token": "[UNK]"}, {}),
        "BPE for CLIP": ("ByteLevel", {}, {"end_of_word_suffix": "</w>"}),
    }
    for name, (spelling, model_options, options) in recipes.items():
        kind = name.split()[0]
        backend = reference.Tokenizer(getattr(reference.models, kind)(**model_options))
        splitter = getattr(reference.pre_tokenizers, spelling, reference.pre_tokenizers.Whitespace)
        backend.pre_tokenizer, backend.decoder = splitter(), getattr(reference.decoders, spelling)()
        trainer = getattr(reference.trainers, f"{kind.replace('BPE', 'Bpe')}Trainer")
        options |= {"vocab_size": 400, "special_tokens": SPECIALS, "show_progress": False}
        backend.train_from_iterator(corpus, trainer(**options))
        backend.post_processor = reference.processors.BertProcessing(("</s>", 2), ("<s>", 1))
        if kind == "WordPiece":
            backend.normalizer = reference.normalizers.BertNormalizer()
        if name == "BPE for CLIP":
            backend.pre_tokenizer = reference.pre_tokenizers.Sequence([splitter()])
        made[name] = tmp_path_factory.mktemp(kind)
        backend.save(str(made[name] / "tokenizer.json"))
    return made


@pytest.fixture
def load(transformers, folders):
    def load(kind="BPE", **options):
        options = {"pad_token": "<pad>", "eos_token": "</s>", "model_max_length": 20} | options
        return transformers.PreTrainedTokenizerFast.from_pretrained(folders[kind], **options)

    return load


def classes_with_a_backend(transformers):
    found = set()
    for path in Path(transformers.__file__).parent.glob("models/*/tokenization_*.py"):
        with contextlib.suppress(ImportError, NameError):  # It runs on some other library.
            module = importlib.import_module(f"transformers.models.{path.parent.name}.{path.stem}")
            found |= {kind for kind in vars(module).values() if isinstance(kind, type)}
    found = [kind for kind in found if issubclass(kind, transformers.PreTrainedTokenizerFast)]
    return sorted(found, key=lambda kind: (kind.__name__, kind.__module__))


#: What some classes cannot be made without.
NEEDS = {"MarkupLMTokenizer": {"tags_dict": {"html": 0}}, "CLIPTokenizer": {"unk_token": "<unk>"}}


def loader(kind, folders):
    """Loads the class from the folder of its kind of model, or from the first that it takes."""
    options, faults = NEEDS.get(kind.__name__.removesuffix("Fast"), {}), []
    model = getattr(kind, "model", None)
    for folder in [folders[model.__name__]] if model else folders.values():
        try:
            kind.from_pretrained(folder, **options)
        except (TypeError, ValueError) as error:
            faults.append(error)
        else:
            return functools.partial(kind.from_pretrained, folder, **options)
    raise AssertionError(faults)


def test_every_class(transformers, folders, tmp_path, monkeypatch, subtests):
    classes, left_alone = classes_with_a_backend(transformers), []
    # RoFormer splits words in Python, with this library.
    monkeypatch.setitem(sys.modules, "rjieba", type(sys)("rjieba"))
    assert len(classes) > 50
    for kind in classes:
        with subtests.test(kind.__name__):
            with warnings.catch_warnings(record=True) as said:
                warnings.simplefilter("always")
                ours, theirs = both(loader(kind, folders))
            assert type(ours) is kind
            if [w for w in said if w.category is tokenloom.TokenloomWarning]:
                assert type(ours.backend_tokenizer) is type(theirs.backend_tokenizer)
                left_alone.append(kind.__name__.removesuffix("Fast"))
                continue
            assert_same(tours.short(ours, tmp_path), tours.short(theirs, tmp_path))
            assert is_ours(ours)
    assert left_alone == ["RoFormerTokenizer"]


@pytest.mark.parametrize("kind", ["BPE", "Unigram", "WordPiece"])
def test_every_call(load, kind):
    names = ["input_ids", "attention_mask", "token_type_ids"][: 2 + (kind == "WordPiece")]
    ours, theirs = both(lambda: load(kind, model_input_names=names))
    assert_same(tours.every_call(ours), tours.every_call(theirs))
    assert_same(tours.copies(ours), tours.copies(theirs))
    assert is_ours(ours) and is_ours(copy.deepcopy(ours)) and not is_ours(theirs)


@pytest.mark.parametrize("names", [["input_ids"], ["input_ids", "token_type_ids"]])
def test_one_text_after_another_with_the_same_options(load, names):
    """From the second on, such a call skips the code that sets the backend up."""

    def tour(tokenizer):
        cuts = [{}, {"truncation": True}, {"truncation": True, "max_length": 6}, {"max_length": 6}]
        rest = [{}, {"return_tensors": "np"}, {"return_tensors": "np", "add_special_tokens": False}]
        for side, cut, more, text in itertools.product(("right", "left"), cuts, rest, ["", *TEXTS]):
            tokenizer.truncation_side = side
            for call in (tokenizer, tokenizer.encode):
                yield (side, cut, more, text), outcome(call, text, **cut, **more)
            yield "stored", tokenizer.backend_tokenizer.truncation

    ours, theirs = both(lambda: load(model_input_names=[*names, "attention_mask"]))
    assert_same(tour(ours), tour(theirs))


def test_type_ids_that_are_not_zero(load, reference):
    ours, theirs = both(load)
    for tokenizer in (ours, theirs):
        tokenizer.backend_tokenizer.post_processor = reference.processors.TemplateProcessing("$A:1")
    for texts in (TEXTS, ["", *TEXTS]):
        results = [outcome(it, texts, return_token_type_ids=True) for it in (ours, theirs)]
        assert results[0] == results[1]


@pytest.mark.parametrize(
    "name", ["all-MiniLM-L6-v2", "roberta-base", "t5-small", "mistral-7b", "whisper-tiny"]
)
def test_a_published_tokenizer(transformers, tmp_path, name):
    folder, texts = data.tokenizer_folder(name), data.documents("multilingual", 20_000)
    ours, theirs = both(lambda: transformers.AutoTokenizer.from_pretrained(folder))
    assert outcome(ours, texts) == outcome(theirs, texts)
    assert_same(tours.short(ours, tmp_path), tours.short(theirs, tmp_path))
    assert is_ours(ours)


def test_the_patch_holds_for_loads_while_it_is_on(load, transformers, reference):
    before = load()
    with patched():
        tokenloom.patch_transformers()
        during = load()
        made = transformers.PreTrainedTokenizerFast(tokenizer_object=before.backend_tokenizer)
    assert [*map(is_ours, (before, during, made, load()))] == [False, True, True, False]
    assert type(load().backend_tokenizer) is reference.Tokenizer
    assert tokenloom.accelerate(before) is before and is_ours(before)
    assert tokenloom.accelerate(during).backend_tokenizer is during.backend_tokenizer


def test_accelerate_refuses_what_is_no_tokenizer():
    with pytest.raises(TypeError, match="not str"):
        tokenloom.accelerate("gpt2")


def test_a_tokenizer_in_python_says_so_once(transformers):
    with pytest.warns(tokenloom.TokenloomWarning, match="CanineTokenizer stays on its own backend"):
        tokenizer = tokenloom.accelerate(transformers.CanineTokenizer())
    assert tokenloom.accelerate(tokenizer)("a", add_special_tokens=False).input_ids == [97]


def test_a_component_in_python_may_come_later(load, reference):
    class Upper:
        def normalize(self, text):
            text.uppercase()

    ours, theirs = both(load)
    for tokenizer in (ours, theirs):
        tokenizer.backend_tokenizer.normalizer = reference.normalizers.Normalizer.custom(Upper())
    with pytest.warns(tokenloom.TokenloomWarning, match="its normalizer is written in Python"):
        ours("a")
    assert outcome(ours, TEXTS, padding=True) == outcome(theirs, TEXTS, padding=True)


def edits(tokenizer, reference):
    backend, steps = tokenizer.backend_tokenizer, reference.normalizers
    yield
    backend.pre_tokenizer.add_prefix_space = False
    yield
    backend.normalizer = steps.Sequence([strip := steps.Strip(), steps.NFD()])
    yield
    strip.left = False
    yield
    backend.normalizer[1] = steps.Lowercase()
    yield
    tokenizer.add_tokens(["The", "Naïve"])
    yield
    backend.normalizer = steps.NFD()
    tokenizer.add_tokens(["Cats"])
    yield
    tokenizer.add_special_tokens({"additional_special_tokens": ["mat"]})
    tokenizer.add_tokens([reference.AddedToken("mat", lstrip=True, normalized=False)])
    yield
    backend.post_processor = reference.processors.TemplateProcessing("$0 <s>:1", None, [("<s>", 1)])
    yield
    backend.decoder = reference.decoders.Metaspace()
    yield
    backend.decoder = None
    yield
    backend.model.continuing_subword_prefix = ""
    yield
    backend.model = reference.models.WordLevel(backend.get_vocab(), "<unk>")
    yield


def test_edits_of_the_backend_are_followed(load, reference):
    def tour(tokenizer):
        for step, _ in enumerate(edits(tokenizer, reference)):
            yield step, outcome(tokenizer, TEXTS, return_token_type_ids=True)
            yield from tours.decoding(tokenizer, tokenizer.encode("The cats sat on the mat"))
            yield step, tokenizer.backend_tokenizer.to_str()

    ours, theirs = both(load)
    assert_same(tour(ours), tour(theirs))
    assert is_ours(ours)


def test_added_tokens_that_missed_an_edit_of_the_normalizer(load, reference):
    ours, theirs = both(load)
    for tokenizer in (ours, theirs):
        tokenizer.backend_tokenizer.normalizer = reference.normalizers.BertNormalizer()
        tokenizer.add_tokens(["The"])
        tokenizer.backend_tokenizer.normalizer.lowercase = False
    with pytest.warns(tokenloom.TokenloomWarning, match="its added token 'The'"):
        ours("a")
    assert outcome(ours, TEXTS) == outcome(theirs, TEXTS)


def test_a_result_keeps_the_tokenizer_and_the_texts_of_its_call(load):
    ours, theirs = both(load)
    texts = [*TEXTS]
    result, expected = ours(texts, padding=True), outcome(theirs, texts, padding=True)
    texts.reverse()
    ours.add_tokens(["cats sat"])
    ours(texts, truncation=True, max_length=4)
    assert tours.plain(result) == expected


def test_a_sampled_result_agrees_with_its_encodings(load):
    tokenizer = tokenloom.accelerate(load())
    tokenizer.backend_tokenizer.model.dropout = 0.5
    results = [tokenizer(TEXTS[0] * 5) for _ in range(5)]
    assert all(result.input_ids == result[0].ids for result in results)
    assert len({(*result.input_ids,) for result in results}) > 1


def test_scores_keep_their_last_bit(reference):
    """The reference reads the second score back from JSON as the first, which makes a tie."""
    pieces = [("a", -9.04511260986328), ("ab", -9.045112609863281), ("b", 0.0), ("?", 0.0)]
    backend = reference.Tokenizer(reference.models.Unigram(pieces, 3))
    assert tokenloom.accelerate(backend).encode("ab").ids == backend.encode("ab").ids == [0, 2]
    assert copy.copy(backend).encode("ab").ids == [1]


def test_a_long_text_is_warned_of(load):
    ours = tokenloom.accelerate(load())
    for call in (lambda text: ours(text), ours.encode, lambda text: ours(["a", text])):
        ours.deprecation_warnings.clear()
        call("a")
        assert not ours.deprecation_warnings
        call("a " * 30)
        assert ours.deprecation_warnings


def test_the_faults_of_the_reference_are_not_copied(load):
    ours, theirs = both(lambda: load("Unigram"))
    assert 2 in theirs.encode("</s>", add_special_tokens=False, split_special_tokens=True)
    assert 2 not in ours.encode("</s>", add_special_tokens=False, split_special_tokens=True)
    with pytest.raises(ValueError, match="stride"):
        ours(TEXTS[0], TEXTS[0], truncation=True, max_length=9, stride=5)
    ours, theirs = both(load)
    ours.add_tokens(["Zürich"]), theirs.add_tokens(["Zürich"])
    assert (ours.decode(len(ours) - 1), theirs.decode(len(ours) - 1)) == ("Zürich", "Z\ufffdrich")


def test_training_a_new_tokenizer(load, tmp_path):
    ours, theirs = (
        tokenizer.train_new_from_iterator([PAIRS, TEXTS], 300, show_progress=False)
        for tokenizer in both(load)
    )
    assert_same(tours.short(ours, tmp_path), tours.short(theirs, tmp_path))
    assert is_ours(ours) and not is_ours(theirs)


def test_training_the_backend(load, reference):
    ours, theirs = both(load)
    for tokenizer in (ours, theirs):
        trainer = reference.trainers.BpeTrainer(special_tokens=SPECIALS, show_progress=False)
        tokenizer.backend_tokenizer.train_from_iterator(TEXTS, trainer)
    assert outcome(ours, TEXTS) == outcome(theirs, TEXTS) != outcome(load(), TEXTS)


def test_collators(load, transformers):
    def tour(tokenizer):
        rows = [tokenizer(text, return_special_tokens_mask=True) for text in TEXTS]
        options = {"tokenizer": tokenizer, "return_tensors": "np"}
        yield "pad", outcome(transformers.DataCollatorWithPadding(**options), rows)
        yield "mask", outcome(transformers.DataCollatorForLanguageModeling(**options, seed=1), rows)
        rows = [tokenizer(text, text_target=text[:5]) for text in TEXTS]
        yield "labels", outcome(transformers.DataCollatorForSeq2Seq(**options), rows)

    ours, theirs = both(lambda: load(mask_token="<mask>"))
    assert_same(tour(ours), tour(theirs))


def test_datasets_map_in_two_processes_with_a_stable_fingerprint(load):
    import datasets

    def run(tokenizer):
        def encode(rows):
            result = tokenizer(rows["text"], truncation=True, max_length=8)
            return {**result, "by": [type(result[0]).__module__] * len(rows["text"])}

        return datasets.Dataset.from_dict({"text": TEXTS}).map(encode, batched=True, num_proc=2)

    ours, theirs = both(load)
    first = run(ours)
    assert first["input_ids"][:] == run(theirs)["input_ids"][:]
    assert all(module.startswith("tokenloom") for module in first["by"])
    ours(TEXTS, padding=True)
    again = tokenloom.accelerate(load())
    assert first._fingerprint == run(ours)._fingerprint == run(again)._fingerprint
    again.add_tokens(["cats sat"])
    assert run(again)._fingerprint != first._fingerprint


def test_a_pickle_names_only_what_is_public(load):
    ours = tokenloom.accelerate(load())
    assert b"_integrations" not in pickle.dumps([ours, ours(TEXTS)])


def test_threads_each_get_the_settings_of_their_own_call(load):
    ours, theirs = both(load)
    calls = [*tours.OPTIONS, {"split_special_tokens": True}]
    expected = [outcome(theirs, [*TEXTS, "<s>"], **options) for options in calls]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            got = [*pool.map(lambda it: outcome(ours, [*TEXTS, "<s>"], **it), calls * 20)]
    finally:
        sys.setswitchinterval(interval)
    assert got == expected * 20


def test_a_stream_of_the_reference_takes_our_backend(load, reference):
    def pieces(tokenizer):
        stream = reference.decoders.DecodeStream(skip_special_tokens=True)
        return [stream.step(tokenizer._tokenizer, id) for id in tokenizer.encode(TEXTS[3])]

    ours, theirs = both(load)
    assert pieces(ours) == pieces(theirs)
    assert "".join(filter(None, pieces(ours))).strip() == TEXTS[3]


def test_methods_that_a_subclass_overrides_are_still_called(transformers, folders):
    class Shouting(transformers.PreTrainedTokenizerFast):
        def _encode_plus(self, text, *arguments, **options):
            return super()._encode_plus(text.upper(), *arguments, **options)

        def _decode(self, token_ids, **options):
            return super()._decode(token_ids, **options) + "!"

    ours = tokenloom.accelerate(Shouting.from_pretrained(folders["BPE"]))
    assert ours.batch_decode([ours("a").input_ids])[0].replace(" ", "") == "<s>A</s>!"


def test_methods_that_a_program_replaces_later_are_called(transformers, folders, monkeypatch):
    kind = transformers.PreTrainedTokenizerFast
    ours = tokenloom.accelerate(kind.from_pretrained(folders["BPE"]))
    ids, usual = ours("A").input_ids, kind._encode_plus
    assert "A" in ours.decode(ids)
    with monkeypatch.context() as patch:
        patch.setattr(kind, "_decode", lambda *_, **__: "mine")
        patch.setattr(kind, "_encode_plus", lambda it, text, **more: usual(it, "A", **more))
        assert (ours.decode(ids), ours("b").input_ids) == ("mine", ids)
    encode = ours.backend_tokenizer.encode_batch
    ours.backend_tokenizer.encode_batch = lambda _, **options: encode(["A"], **options)
    assert ours("b").input_ids == ids


def test_a_special_token_may_be_added_again_after_it_was_kept_as_text(transformers):
    ours = tokenloom.accelerate(
        transformers.AutoTokenizer.from_pretrained(data.tokenizer_folder("gpt2"))
    )
    ours("a", split_special_tokens=True)
    ours.add_tokens(["<|endoftext|>"])
    assert is_ours(ours)


def test_tokenizers_own_calls_take_the_encodings(transformers, reference):
    def results(tokenizer):
        first, second = tokenizer(["Hey there!", "Hi"], add_special_tokens=False).encodings
        backend = tokenizer.backend_tokenizer
        made = [
            reference.Encoding.merge([first, second]),
            reference.Encoding.merge(encodings=(first, second), growing_offsets=False),
            backend.post_processor.process(first, pair=second),
            backend.post_process(first, second),
        ]
        return [(each.ids, each.type_ids, each.offsets, each.word_ids) for each in made]

    folder = data.tokenizer_folder("bert-base-cased")
    ours, theirs = both(lambda: transformers.AutoTokenizer.from_pretrained(folder))
    assert is_ours(ours)
    assert results(ours) == results(theirs)
