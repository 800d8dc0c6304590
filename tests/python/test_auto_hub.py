"""`AutoTokenizer.from_pretrained` against a small Hub on loopback."""

import json
import subprocess
import sys

import pytest

import tiny
from hub_server import Hub, client_variables

#: Loads each case, and prints what it has or the error. The client's retries do not wait.
CLIENT = """
import json, sys, time, tokenloom
time.sleep = lambda seconds: None
for name, options in json.loads(sys.argv[1]):
    try:
        loaded = tokenloom.AutoTokenizer.from_pretrained(name, **options)
        print(loaded.get_vocab_size(), loaded.chat_template)
    except tokenloom.TokenloomError as error:
        print(type(error).__name__, error)
"""


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    root = tmp_path_factory.mktemp("hub")
    tiny.bert().save_pretrained(root / "main")
    tiny.byte_level().save_pretrained(root / "main/text")
    (root / "old").mkdir()
    (root / "main/additional_chat_templates").mkdir()
    for name, contents in {
        "main/chat_template.jinja": "a",
        "main/additional_chat_templates/rag.jinja": "b",
        "main/model.safetensors": "weights",
        "main/own.py": "code",
        "main/vocab.txt": "not needed",
        "old/vocab.txt": "[UNK]\n[CLS]\n[SEP]\n",
    }.items():
        (root / name).write_text(contents)
    with Hub(lambda _, revision: root / revision) as server:
        yield server


def load(hub, home, *cases, **variables):
    command = [sys.executable, "-c", CLIENT, json.dumps(cases)]
    environment = client_variables(hub.endpoint, home) | variables
    return subprocess.check_output(command, env=environment, text=True, timeout=120).splitlines()


def test_only_the_tokenizers_files_are_downloaded_and_they_serve_offline(hub, tmp_path):
    cases = [
        ("a/model", {}),
        ("a/private", {"token": "secret", "subfolder": "text"}),
        ("a/older", {"revision": "old"}),
    ]
    expected = ["12 {'default': 'a', 'rag': 'b'}", "256 None", "3 None"]
    assert load(hub, tmp_path, *cases) == expected
    fetched = {path.name for path in tmp_path.glob("hub/models--a--model/snapshots/*/*.*")}
    assert fetched == {"tokenizer.json", "tokenizer_config.json", "chat_template.jinja"}
    *cached, absent = load(hub, tmp_path, *cases, ("a/other", {}), HF_HUB_OFFLINE="1")
    assert cached == expected
    assert absent.startswith("HubConnectionError")


def test_each_failure_has_its_type_and_names_its_cause(hub, tmp_path):
    expected = [
        ("a/missing", {}, "HubNotFoundError the Hub has no repository 'a/missing'"),
        ("a/gated", {}, "HubAccessError 'a/gated' is gated"),
        ("a/bare", {}, "HubNotFoundError 'a/bare' has no tokenizer: looked for tokenizer_config"),
        ("a/model", {"revision": "v9"}, "HubNotFoundError 'a/model' has no revision 'v9'"),
        ("a/model", {"local_files_only": True}, "HubConnectionError"),
        ("a/broken", {}, "HubError the Hub answered HTTP 500"),
        ("a/cut", {}, "HubConnectionError"),
        ("a/page", {}, "HubConnectionError"),
        ("a/model", {"token": True}, "HubAccessError token=True needs a token"),
    ]
    lines = load(hub, tmp_path, *(case[:2] for case in expected))
    starts = [start for *_, start in expected]
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts
