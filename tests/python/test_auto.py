"""AutoTokenizer: real models beside transformers, strict mode, settings, saving and bad folders."""

import copy
import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest

import data
import tiny
from tokenloom import (
    AddedToken,
    AutoTokenizer,
    FormatError,
    HubError,
    LimitError,
    OptionError,
    TextError,
    Tokenizer,
    TokenloomWarning,
    UnsupportedTokenizerError,
    models,
    pre_tokenizers,
    processors,
)

pytestmark = pytest.mark.filterwarnings("error::tokenloom.TokenloomWarning")

TEXTS = [
    "Hello world",
    "It's naïve , isn't it ?\nÇa va: 雨 😁",
    "a <mask> [MASK] </s><|endoftext|>b",
]
MODELS = ["SmolLM2-135M-Instruct", "all-MiniLM-L6-v2", "bart-large-mnli", "bert-base-NER"]
MODELS += ["gpt2", "mistral-7b", "t5-small", "whisper-tiny"]
if data.EFFORT > 1:
    MODELS = [name for name in data.NAMES if not name.startswith("wav2vec2")]
KNOWN = """Bert DistilBert MPNet Roberta Bart XLMRoberta T5 GPT2 GPTNeoX CodeGen Falcon Cohere Llama
CodeLlama Gemma Qwen2 Whisper PreTrained""".split()  # noqa: SIM905


def write(folder, tokenizer=None, **config):
    (tokenizer or tiny.bert()).save(folder / "tokenizer.json")
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def facts(tokenizer):
    limit = tokenizer.model_max_length
    return {
        "named": dict(tokenizer.special_tokens_map),
        "special": sorted(tokenizer.all_special_ids),
        "limit": limit if limit and limit < 2**32 else None,
        "sides": (tokenizer.padding_side, tokenizer.truncation_side),
        "template": tokenizer.chat_template,
    }


@pytest.mark.parametrize("name", MODELS)
def test_a_real_model_has_the_config_and_ids_that_transformers_gives(name, transformers):
    folder = data.tokenizer_folder(name)
    ours = AutoTokenizer.from_pretrained(folder)
    theirs = transformers.AutoTokenizer.from_pretrained(folder)
    assert facts(ours) == facts(theirs)
    if name in ("mistral-7b", "deepseek-v3"):  # It rebuilds these pipelines from their class.
        theirs = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    for text in TEXTS:
        ids = theirs.encode(text)
        assert ours.encode_ids(text) == ids
        assert ours.decode(ids) == theirs.decode(ids, skip_special_tokens=True)
    assert ours.encode(*TEXTS[:2]).ids == theirs.encode(*TEXTS[:2])


@pytest.mark.parametrize(
    "name",
    ["bert-base-cased", "gpt2", "roberta-base", "t5-small", "whisper-tiny", "xlm-roberta-base"],
)
def test_a_bare_vocabulary_gives_what_its_tokenizer_json_gives(name, tmp_path):
    folder = data.tokenizer_folder(name)
    shutil.copytree(folder, tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer.json"))
    bare, whole = map(AutoTokenizer.from_pretrained, (tmp_path / "bare", folder))
    assert facts(bare) == facts(whole)
    assert bare.get_vocab_size() == whole.get_vocab_size()
    assert all(stage.fast for stage in bare.explain().stages)
    for inputs in [*zip(TEXTS), TEXTS[:2]]:
        ours, expected = bare.encode(*inputs), whole.encode(*inputs)
        assert (ours.ids, ours.type_ids) == (expected.ids, expected.type_ids)
        assert bare.decode(ours.ids) == whole.decode(ours.ids)


@pytest.mark.parametrize("order", [1, -1])
def test_bart_loads_whichever_way_its_separator_is_written(order, tmp_path):
    folder = shutil.copytree(data.tokenizer_folder("bart-large-mnli"), tmp_path / "bart")
    fields = json.loads((folder / "tokenizer.json").read_bytes())
    for key in ("sep", "cls"):
        fields["post_processor"][key] = fields["post_processor"][key][::order]
    (folder / "tokenizer.json").write_text(json.dumps(fields))
    assert AutoTokenizer.from_pretrained(folder).encode_ids("Hello world") == [0, 31414, 232, 2]


@pytest.mark.parametrize("suffix", ["Tokenizer", "TokenizerFast"])
def test_the_common_classes_are_known(suffix, tmp_path):
    for name in [*(family + suffix for family in KNOWN), "TokenizersBackend"]:
        loaded = AutoTokenizer.from_pretrained(write(tmp_path, tokenizer_class=name))
        assert (loaded.tokenizer_class, loaded.get_vocab_size()) == (name, len(tiny.TOKENS))


def of_unknown_class(folder, model):
    """A language's token goes first, and the model names no type."""
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.add_special_tokens(["</s>", "eng_Latn"])
    tokenizer.post_processor = processors.TemplateProcessing(
        single="eng_Latn $A </s>", special_tokens=[("</s>", 5), ("eng_Latn", 6)]
    )
    fields = json.loads(tokenizer.to_str())
    del fields["model"]["type"]
    write(folder, tokenizer_class="OtherTokenizer", eos_token="</s>")
    (folder / "tokenizer.json").write_text(json.dumps(fields))
    return folder


@pytest.mark.parametrize("kind", ["BPE", "Unigram"])
def test_an_unknown_class_is_refused_or_loaded_with_one_warning(kind, tmp_path):
    pieces = ["<unk>", "▁", "a", "b", "▁a"]
    if kind == "BPE":
        model = models.BPE({piece: id for id, piece in enumerate(pieces)}, [("▁", "a")])
    else:
        model = models.Unigram([(piece, -1.0) for piece in pieces], 0)
    folder = of_unknown_class(tmp_path, model)
    with pytest.raises(
        UnsupportedTokenizerError, match=r"Other.*strict=False.*AutoTokenizer\.register"
    ):
        AutoTokenizer.from_pretrained(folder)
    with pytest.warns(TokenloomWarning, match="OtherTokenizer") as warned:
        loaded = AutoTokenizer.from_pretrained(folder, strict=False)
    assert len(warned) == 1
    assert (type(loaded.model).__name__, loaded.encode_ids("ab")) == (kind, [6, 4, 3, 5])


def test_a_model_of_no_telling_shape_is_bpe_and_says_what_it_lacks(tmp_path):
    (tmp_path / "tokenizer.json").write_text('{"model": {"vocab": {"a": 0}}}')
    with pytest.raises(FormatError, match="merges is missing"):
        AutoTokenizer.from_pretrained(tmp_path, strict=False)


def test_nllb_itself():
    name = "Xenova/nllb-200-distilled-600M"
    try:
        loaded = AutoTokenizer.from_pretrained(name)
    except HubError as error:
        pytest.skip(f"the Hub does not give {name}: {error}")
    expected = [256047, 24185, 4077, 349, 1001, 22690, 83580, 349, 82801, 248130, 2]
    assert loaded.encode_ids("Why did the chicken cross the road?") == expected


def test_a_class_that_only_the_model_type_implies_is_checked_too(tmp_path):
    (write(tmp_path) / "config.json").write_text('{"model_type": "m2m_100"}')
    with pytest.raises(UnsupportedTokenizerError, match="M2M100Tokenizer"):
        AutoTokenizer.from_pretrained(tmp_path)


def test_classes_are_registered_from_many_threads_with_their_defaults(tmp_path):
    def register_and_load(number):
        name, folder = f"Own{number}Tokenizer", tmp_path / str(number)
        folder.mkdir()
        AutoTokenizer.register(name, like="BertTokenizer", eos_token="[SEP]")
        loaded = AutoTokenizer.from_pretrained(write(folder, tokenizer_class=f"{name}Fast"))
        return loaded.cls_token_id, loaded.eos_token_id

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(register_and_load, range(32))) == {(tiny.CLS, tiny.SEP)}
    with pytest.raises(UnsupportedTokenizerError, match="NoSuchTokenizer is not a known class"):
        AutoTokenizer.register("Mine", like="NoSuchTokenizer")


def test_special_tokens_are_read_in_every_spelling_and_marked_special(tmp_path):
    folder = write(
        tmp_path,
        bos_token="cat",
        eos_token={"__type": "AddedToken", "content": "<end>", "lstrip": True},
        pad_token=None,
        image_token="<image>",
        added_tokens_decoder={"12": {"content": "dog", "special": False}},
        model_max_length=1e30,
    )
    loaded = AutoTokenizer.from_pretrained(folder)
    assert (loaded.bos_token_id, loaded.eos_token_id, loaded.image_token_id) == (tiny.CAT, 13, 14)
    assert loaded.pad_token is loaded.pad_token_id is loaded.model_max_length is None
    assert loaded.get_added_tokens_decoder()[13].lstrip
    assert loaded.decode(loaded.encode_ids("the cat dog <end>")) == "the dog"
    assert not hasattr(loaded, "audio_token_id")


def test_the_older_files_of_added_tokens_are_read(tmp_path):
    (write(tmp_path) / "added_tokens.json").write_text('{"[E1]": 13, "Dog": 12}')
    (tmp_path / "special_tokens_map.json").write_text('{"additional_special_tokens": ["[E1]"]}')
    ids = AutoTokenizer.from_pretrained(tmp_path).encode_ids("DOG [E1] [e1]", False)
    assert ids == [12, 13, tiny.UNK, tiny.UNK, tiny.UNK]


@pytest.mark.parametrize(("listed", "expected"), [(["cat"], ["cat"]), ([], ["mat"])])
def test_the_configs_list_of_special_tokens_counts_unless_it_is_empty(listed, expected, tmp_path):
    write(tmp_path, additional_special_tokens=listed)
    (tmp_path / "special_tokens_map.json").write_text('{"additional_special_tokens": ["mat"]}')
    assert AutoTokenizer.from_pretrained(tmp_path).additional_special_tokens == expected


def test_a_byte_level_tokenizer_takes_no_defaults_from_llamas_class(tmp_path):
    for tokenizer, side in [(tiny.bert(), "left"), (tiny.byte_level(), "right")]:
        folder = write(tmp_path, tokenizer, tokenizer_class="LlamaTokenizerFast")
        assert AutoTokenizer.from_pretrained(folder).padding_side == side


def test_a_config_may_have_the_infinities_that_python_writes(tmp_path):
    template = '\\"Infinity" NaN\\'
    write(tmp_path, chat_template=template, model_max_length=float("inf"))
    (tmp_path / "config.json").write_text('{"range": [-Infinity, NaN], "model_type": "bert"}')
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    assert (loaded.chat_template, loaded.model_max_length) == (template, None)
    assert loaded.tokenizer_class == "BertTokenizer"


def test_an_access_token_is_never_taken_for_a_special_token(tmp_path):
    write(tmp_path, use_auth_token="secret")
    assert AutoTokenizer.from_pretrained(tmp_path).token_to_id("secret") is None
    with pytest.raises(TypeError, match="use_auth_token is not a setting"):
        AutoTokenizer.from_pretrained(tmp_path, use_auth_token="secret")


def test_stored_lengths_are_off_and_a_call_follows_the_config(tmp_path):
    stored = tiny.bert()
    stored.enable_padding(length=9)
    stored.enable_truncation(3)
    sides = {"padding_side": "left", "truncation_side": "left"}
    folder = write(tmp_path, stored, pad_token="[UNK]", model_max_length=4, **sides)
    loaded = AutoTokenizer.from_pretrained(folder)
    assert loaded.encode("the cat sat").tokens == ["[CLS]", "the", "cat", "sat", "[SEP]"]
    rows = loaded.encode_batch(["the cat sat", "mat"], padding=True, truncation=True)
    assert [row.tokens for row in rows] == [
        ["[CLS]", "cat", "sat", "[SEP]"],
        ["[UNK]", "[CLS]", "mat", "[SEP]"],
    ]


def test_add_bos_token_yields_to_the_file_in_a_config_and_wins_as_an_argument(tmp_path):
    folder = write(tmp_path, bos_token="[CLS]", add_bos_token=False)
    assert AutoTokenizer.from_pretrained(folder).encode_ids("") == [tiny.CLS, tiny.SEP]
    assert AutoTokenizer.from_pretrained(folder, add_bos_token=False).encode_ids("") == [tiny.SEP]
    folder = write(tmp_path, tiny.byte_level(), bos_token="<s>", add_bos_token=True)
    assert AutoTokenizer.from_pretrained(folder).encode("a").tokens == ["<s>", "a"]
    spaced = AutoTokenizer.from_pretrained(folder, add_bos_token=False, add_prefix_space=True)
    assert spaced.encode("a").tokens == ["Ġ", "a"]


def test_the_bos_and_eos_tokens_are_switched_on_and_off_by_assignment(tmp_path):
    loaded = AutoTokenizer.from_pretrained(write(tmp_path, tiny.byte_level(), eos_token="</s>"))
    loaded.add_eos_token = True
    assert (loaded.add_bos_token, loaded.add_eos_token) == (False, True)
    assert loaded.encode("a").tokens == ["a", "</s>"]
    with pytest.raises(OptionError, match="there is no bos_token"):
        loaded.add_bos_token = True
    with pytest.raises(OptionError, match="give it to from_pretrained"):
        loaded.add_prefix_space = True
    loaded.add_eos_token = False
    assert (loaded.add_eos_token, loaded.encode("a").tokens) == (False, ["a"])


@pytest.mark.parametrize("name", ["roberta-base", "bert-base-cased"])
def test_add_prefix_space_gives_the_ids_and_offsets_of_transformers(name, transformers):
    folder = data.tokenizer_folder(name)
    ours = AutoTokenizer.from_pretrained(folder, add_prefix_space=True).encode("a cat")
    theirs = transformers.AutoTokenizer.from_pretrained(folder, add_prefix_space=True)("a cat")
    assert (ours.ids, ours.offsets) == (theirs.input_ids, theirs.encodings[0].offsets)


def test_spaces_are_cleaned_up_but_never_for_bpe(tmp_path):
    for model, expected in [(models.WordLevel({"a": 0, ".": 1}), "a."), (None, "a .")]:
        tokenizer = Tokenizer(model or models.BPE({"a": 0, ".": 1}, []))
        folder = write(tmp_path, tokenizer, clean_up_tokenization_spaces=True)
        loaded = AutoTokenizer.from_pretrained(folder)
        assert [loaded.decode([0, 1]), *loaded.decode_batch([[0, 1]])] == [expected, expected]


def test_settings_are_assigned_and_survive_copies(tmp_path):
    loaded = AutoTokenizer.from_pretrained(write(tmp_path, eos_token="[SEP]"))
    before = copy.copy(loaded)
    loaded.pad_token_id = loaded.eos_token_id
    loaded.mask_token = AddedToken("<m>", lstrip=True)
    loaded.chat_template, loaded.padding_side, loaded.model_max_length = "{{ 1 }}", "left", 8
    assert (loaded.pad_token, loaded.mask_token_id, before.mask_token) == ("[SEP]", 12, None)
    for twin in (copy.deepcopy(loaded), pickle.loads(pickle.dumps(loaded))):
        assert facts(twin) == facts(loaded)
    assert repr(before) == "AutoTokenizer(vocab_size=12, eos_token='[SEP]')"
    with pytest.raises(OptionError, match='write "left" or "right"'):
        loaded.padding_side = "top"
    for given, taken in [(numpy.int64(5), 5), (float("inf"), None)]:
        loaded.model_max_length = given
        assert loaded.model_max_length == taken
    with pytest.raises(TextError, match="lone surrogate"):
        loaded.pad_token = "\ud800"
    with pytest.raises(TypeError, match="pading_side is not a setting"):
        AutoTokenizer.from_pretrained(tmp_path, pading_side="left")
    with pytest.raises(OptionError, match="never run"):
        AutoTokenizer.from_pretrained(tmp_path, trust_remote_code=True)


@pytest.mark.parametrize("name", ["SmolLM2-135M-Instruct", "bert-base-NER", "mistral-7b"])
def test_a_saved_folder_is_the_same_tokenizer_here_and_in_transformers(
    name, tmp_path, transformers
):
    original = AutoTokenizer.from_pretrained(data.tokenizer_folder(name), pad_token="<fill>")
    original.chat_template = {"default": "{{ bos_token }}", "tool_use": "{{ tools }}"}
    original.save_pretrained(tmp_path / "new")
    ours = AutoTokenizer.from_pretrained(tmp_path / "new")
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path / "new")
    assert facts(ours) == facts(theirs) == facts(original)
    for text in [*TEXTS, " 2025<fill>"]:
        assert ours.encode_ids(text) == theirs.encode(text) == original.encode_ids(text)


def test_a_templates_name_cannot_lead_out_of_the_saved_folder(tmp_path):
    loaded = AutoTokenizer.from_pretrained(write(tmp_path, chat_template={"../../out": "a"}))
    with pytest.raises(OptionError, match="cannot be saved as a file"):
        loaded.save_pretrained(tmp_path)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('{"eos_token": "</s>",', "cut short"),
        ("[]", "expected a map"),
        ('{"eos_token": 2}', "eos_token: expected a string"),
        ('{"model_max_length": "long"}', "model_max_length: invalid type"),
        ('{"added_tokens_decoder": {"x": {"content": "a"}}}', "added_tokens_decoder.x: not an id"),
        ('{"tokenizer_class": 5}', "tokenizer_class: invalid type"),
        ("version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
    ],
)
def test_a_broken_config_is_named_with_its_fault(config, message, tmp_path):
    (write(tmp_path) / "tokenizer_config.json").write_text(config)
    with pytest.raises(FormatError, match=f"tokenizer_config.json: .*{message}"):
        AutoTokenizer.from_pretrained(tmp_path)


@pytest.mark.parametrize(("count", "unit"), [(2**21, "values"), (2**25, "bytes")])
def test_a_huge_config_is_refused_before_it_is_parsed(count, unit, tmp_path):
    (write(tmp_path) / "tokenizer_config.json").write_bytes(b'{"a": [' + b"0," * count)
    with pytest.raises(
        LimitError, match=rf"tokenizer_config\.json: .* {unit} is .* past the limit"
    ):
        AutoTokenizer.from_pretrained(tmp_path)


def test_a_folder_without_a_tokenizer_says_what_was_looked_for(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"tokenizer\.json, .*spiece\.model, .*vocab\.txt"):
        AutoTokenizer.from_pretrained(tmp_path)
    (tmp_path / "vocab.json").write_text("{}")
    with pytest.raises(FileNotFoundError, match=r"vocab\.json is of no use without merges\.txt"):
        AutoTokenizer.from_pretrained(tmp_path)
    for name in ("vocab.json", "SPIECE.MODEL"):
        (tmp_path / name).touch()
        with pytest.raises(OptionError, match="give the model's folder"):
            AutoTokenizer.from_pretrained(tmp_path / name)
    with pytest.raises(FileNotFoundError, match="absent"):
        AutoTokenizer.from_pretrained(str(tmp_path / "absent"))


def test_a_chat_from_a_folder_runs_none_of_its_code_and_imports_nothing_heavy(tmp_path):
    (tmp_path / "own.py").write_text("raise SystemExit('this ran')")
    write(tmp_path, auto_map={"AutoTokenizer": ["own.Own", None]}, chat_template="{{ 'cat' }}")
    program = """
import sys, tokenloom
print(tokenloom.AutoTokenizer.from_pretrained(sys.argv[1]).apply_chat_template([{}]))
print({"numpy", "pyarrow", "huggingface_hub", "jinja2"} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True)
    assert printed.splitlines() == [f"[{tiny.CAT}]", "set()"]
