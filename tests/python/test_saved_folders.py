"""`save_pretrained` and `train -o FOLDER`: a reload is what was saved."""

import pytest

import tiny
from command_line import run
from tokenloom import AutoTokenizer, FileError, OptionError, TokenloomWarning, implementations

pytestmark = pytest.mark.filterwarnings("error::tokenloom.TokenloomWarning")

LEFT_OVER = {
    "chat_template.jinja": "old",
    "additional_chat_templates/tool_use.jinja": "old",
    "additional_chat_templates/Rag.JINJA": "old",
    "chat_template.json": '{"chat_template": "old"}',
    "special_tokens_map.json": '{"eos_token": "<old>", "additional_special_tokens": ["<older>"]}',
    "added_tokens.json": '{"<added>": 12}',
    "tokenizer_config.json": '{"do_lower_case": false, "chat_template": "old"}',
    "vocab.txt": "[UNK]\nold\n",
}
UNRELATED = {
    "config.json": '{"model_type": "llama", "tokenizer_class": "OddTokenizer"}',
    "model.safetensors": "weights",
    "additional_chat_templates/notes.txt": "notes",
}


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("template", [None, "new", {"default": "new", "rag": "newer"}])
def test_a_save_takes_the_place_of_whatever_was_there(template, tmp_path, transformers):
    fill(tmp_path, LEFT_OVER | UNRELATED)
    tokenizer = tiny.bert()
    tokenizer.chat_template = template
    tokenizer.save_pretrained(tmp_path)
    ours = AutoTokenizer.from_pretrained(tmp_path)
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert ours.to_str() == tokenizer.to_str()
    for loaded in (ours, theirs):
        assert (loaded.chat_template, loaded.all_special_tokens) == (template, [])
        assert loaded.get_vocab() == tokenizer.get_vocab()
    assert {name: (tmp_path / name).read_text() for name in UNRELATED} == UNRELATED


def test_a_save_that_fails_changes_nothing(tmp_path):
    fill(tmp_path, LEFT_OVER)
    (tmp_path / "tokenizer.json").mkdir()
    before = contents(tmp_path)
    with pytest.raises(FileError, match=r"tokenizer\.json"):
        tiny.bert().save_pretrained(tmp_path)
    assert contents(tmp_path) == before


def test_a_save_over_links_leaves_the_cache_that_they_lead_to(tmp_path):
    (folder := tmp_path / "snapshot").mkdir()
    fill(tmp_path, {"blob": "shared"})
    for name in ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja"):
        (folder / name).symlink_to(tmp_path / "blob")
    tiny.bert().save_pretrained(folder)
    assert (tmp_path / "blob").read_text() == "shared"
    assert AutoTokenizer.from_pretrained(folder).chat_template is None


@pytest.mark.parametrize("wrap", [lambda plain: plain, implementations.BaseTokenizer])
def test_settings_that_were_assigned_to_a_plain_tokenizer_are_saved(wrap, tmp_path, transformers):
    tokenizer = wrap(tiny.bert())
    tokenizer.add_special_tokens(["<image>"])
    tokenizer.enable_truncation(9, direction="left")
    settings = {"chat_template": "{{ eos_token }}", "eos_token": "<end>", "pad_token_id": tiny.PAD}
    settings |= {"image_token": "<image>", "model_max_length": 7, "padding_side": "left"}
    others = {"language": "en", "name": object(), "last_token": 5, "fix_mistral_regex": False}
    for name, value in (settings | others).items():
        setattr(tokenizer, name, value)
    before = tokenizer.to_str()
    tokenizer.save_pretrained(tmp_path)
    assert tokenizer.to_str() == before
    for library in (AutoTokenizer, transformers.AutoTokenizer):
        loaded = library.from_pretrained(tmp_path)
        assert {name: getattr(loaded, name) for name in settings} == settings
        assert (loaded.eos_token_id, loaded.truncation_side) == (13, "left")


def test_a_setting_that_edits_the_pipeline_is_saved_too(tmp_path):
    tokenizer = tiny.byte_level()
    tokenizer.bos_token, tokenizer.add_bos_token, tokenizer.add_prefix_space = "<s>", True, True
    tokenizer.save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).encode("a").tokens == ["<s>", "Ġ", "a"]


def test_settings_that_an_auto_tokenizer_had_no_value_for_are_saved(tmp_path):
    tiny.bert().save_pretrained(tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    settings = {"chat_control_tokens": ["cat"], "model_input_names": ["x"], "audio_token": "[PAD]"}
    for name, value in settings.items():
        setattr(loaded, name, value)
    loaded.save_pretrained(tmp_path)
    for tokenizer in (loaded, AutoTokenizer.from_pretrained(tmp_path)):
        assert {name: getattr(tokenizer, name) for name in settings} == settings


def test_an_attribute_that_may_be_a_password_is_not_saved(tmp_path):
    tokenizer = tiny.bert()
    tokenizer.hf_token = tokenizer.github_token = "secret"
    with pytest.warns(TokenloomWarning, match="github_token is not saved"):
        tokenizer.save_pretrained(tmp_path)
    assert not any(b"secret" in text for text in contents(tmp_path).values())


@pytest.mark.parametrize(
    "settings",
    [{"padding_side": "top"}, {"eos_token_id": 99}, {"eos_token": "[SEP]", "eos_token_id": 0}],
)
def test_a_bad_setting_is_refused_before_anything_is_written(settings, tmp_path):
    vars(tokenizer := tiny.bert()).update(settings)
    with pytest.raises(OptionError, match=next(iter(settings))):
        tokenizer.save_pretrained(tmp_path)
    assert not contents(tmp_path)


@pytest.mark.parametrize(("extend", "output"), [(True, "new"), (True, "old"), (False, "new/")])
def test_training_from_a_model_writes_its_config_and_template(extend, output, tmp_path):
    base = tiny.byte_level()
    base.eos_token, base.add_eos_token, base.chat_template = "<end>", True, "{{ eos_token }}"
    base.save_pretrained(tmp_path / "base")
    (tmp_path / "old").mkdir()
    fill(tmp_path / "old", LEFT_OVER)
    (corpus := tmp_path / "corpus.txt").write_text("low lower lowest\n" * 9)
    options = ["-t", tmp_path / "base", "--vocab-size", 260, *["--extend"] * extend]
    written = run("train", corpus, *options, "-o", f"{tmp_path}/{output}", "--json").json()
    assert written["output"] == str(tmp_path / output / "tokenizer.json")
    trained = AutoTokenizer.from_pretrained(tmp_path / output)
    assert (trained.eos_token, trained.chat_template) == ("<end>", "{{ eos_token }}")
    assert trained.encode_ids("low") == [trained.token_to_id("low"), trained.eos_token_id]
