"""`tokenloom train`: patterns, weights, a model's folder, and the report on an extension."""

import json
import shlex
from pathlib import Path

import pytest

import data
from command_line import error, output, run
from tokenloom import AutoTokenizer, Tokenizer, recipe

TEMPLATE = "{% for m in messages %}<|turn|>{{ m.content }}{{ eos_token }}{% endfor %}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    Path("data/en.txt").write_text(data.stdlib_text(5000), "utf-8")
    Path("data/hi.txt").write_text("नमस्ते दुनिया kubernetes 123456\n", "utf-8")
    Path("chat.jinja").write_text(TEMPLATE, "utf-8-sig")


def command(line):
    result = run(*shlex.split(line))
    assert result.status == 0, result.err
    return result


def test_it_trains_as_the_recipe_does():
    tokenizer, trainer = recipe(vocab_size=330, pattern="qwen3.5", digits=3, reserved_tokens=2)
    tokenizer.train({"data": 1, "data/hi.txt": 40.5}, trainer)
    options = "--vocab-size 330 --pattern qwen3.5 --digits 3 --reserved-tokens 2 -o -"
    for corpus in ("data", "data/en.txt"):
        printed = command(f"train {corpus} --weight data/hi.txt=40.5 {options}").out
        assert Tokenizer.from_str(printed).to_str() == tokenizer.to_str()
    assert tokenizer.count("नमस्ते") == 1


def test_a_model_s_folder_and_a_reserved_token_s_new_name():
    options = "--eos-token </s> --chat-template chat.jinja --reserved-tokens 2"
    assert command(f"train data --vocab-size 300 {options} -o model").err.count("<|turn|>") == 1
    command("convert model --rename <|reserved_0|>=<|turn|> -o renamed")
    auto = AutoTokenizer.from_pretrained("renamed")
    assert auto.get_vocab_size() == 300
    assert auto.apply_chat_template([{"role": "user", "content": ""}]) == [2, 1]


def test_an_extension_says_how_other_text_changes():
    command("train data/en.txt --vocab-size 300 -o base.json")
    Path("other.txt").write_text("on kubernetes\n\t\n")
    extend = "train data/hi.txt -t base.json --extend --vocab-size 400 -o new.json"
    assert (
        "other.txt: the ids of 1 of 2 documents" in command(f"{extend} --other-text other.txt").err
    )
    result = command(f"{extend} --script Devanagari --origins origins.json --json").json()
    (english,) = result["other_text"]
    assert english["changed_documents"] == 0 < english["documents"]
    origins = Tokenizer.from_file("new.json").origins(Tokenizer.from_file("base.json"))
    assert json.loads(Path("origins.json").read_text()) == json.loads(json.dumps(origins))


def test_bad_other_text_does_not_cost_the_training():
    output("train", "data/en.txt", "--vocab-size", "300", "-o", "base.json")
    Path("bad.jsonl").write_text("{")
    extend = "train data -t base.json --extend --vocab-size 310 --other-text bad.jsonl -o new.json"
    assert run(*extend.split()).status == 1
    assert Tokenizer.from_file("new.json").get_vocab_size() == 310


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--pattern lama3", "--pattern is"),
        ("--preset bert --digits 1", "--digits applies only"),
        ("-t gpt2 --pattern qwen", "--pattern does not apply"),
        ("--weight data", "FILES=NUMBER"),
        ("--weight data=-1", "FILES=NUMBER"),
        ("--weight none.txt=2", "none.txt"),
        ("--script Latin", "needs --extend"),
        ("--eos-token x -o t.json", "name a folder"),
        ("--chat-template bad.jinja -o model", "chat template, line 1"),
    ],
)
def test_errors(options, message):
    Path("bad.jinja").write_text("{% if %}")
    assert message in error("train", "data", *options.split())
