"""`Tokenizer.from_pretrained` against a small Hub on loopback: what only Python has.

The rules that Swift shares are in test_hub_scenarios.py.
"""

import json
import socket
import subprocess
import sys

import pytest

import tiny
from hub_server import Hub, client_variables

#: Loads each case, and prints the vocabulary's size or the error. The client's retries do not wait,
#: and it soon gives up on a server that is known to stall.
CLIENT = """
import json, os, sys, time, tokenloom
from huggingface_hub import constants
time.sleep = lambda seconds: None
for case in json.loads(sys.argv[1]):
    constants.HF_HUB_DOWNLOAD_TIMEOUT = 0.1 if case[0] == os.environ.get("STALLS") else 60
    try:
        print(tokenloom.Tokenizer.from_pretrained(*case).get_vocab_size())
    except tokenloom.TokenloomError as error:
        print(type(error).__name__, str(error).replace("\\n", " "))
"""


@pytest.fixture
def hub(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hub")
    for revision, tokenizer in (("main", tiny.bert()), ("bytes", tiny.byte_level())):
        (folder / revision).mkdir()
        tokenizer.save(folder / revision / "tokenizer.json")
    with Hub(lambda name, revision: folder / revision) as server:
        yield server


def load(endpoint, home, *cases, **variables):
    """Runs the cases in a process that knows only this Hub and this cache."""
    environment = client_variables(endpoint, home) | variables
    command = [sys.executable, "-c", CLIENT, json.dumps(cases)]
    return subprocess.check_output(command, env=environment, text=True, timeout=120).splitlines()


def test_revisions_and_tokens_are_sent_and_the_cache_serves_offline(hub, tmp_path):
    cases = [["a/model"], ["a/model", "bytes"], ["a/private", "main", "secret"]]
    assert load(hub.endpoint, tmp_path, *cases) == ["12", "256", "12"]
    assert load(hub.endpoint, tmp_path, ["a/model", "bytes"], ["a/other"], HF_HUB_OFFLINE="1") == [
        "256",
        "HubConnectionError tokenizer.json of 'a/other' is not in the cache, "
        "and HF_HUB_OFFLINE is set",
    ]


def test_each_failure_has_its_type_and_names_its_cause(hub, tmp_path):
    expected = {
        ("a/missing",): "HubNotFoundError the Hub has no repository 'a/missing'",
        ("a/private", "main", "wrong"): "HubNotFoundError the Hub has no repository 'a/private'",
        ("a/gated",): "HubAccessError 'a/gated' is gated",
        ("a/bare",): "HubNotFoundError the Hub has no tokenizer.json of 'a/bare'",
        ("a/model", "v9"): "HubNotFoundError 'a/model' has no revision 'v9'",
        ("a/busy",): "HubError the Hub answered HTTP 429",
        ("a/broken",): "HubError the Hub answered HTTP 500",
        ("a/cut",): "HubConnectionError tokenizer.json of 'a/cut' could not be downloaded",
        ("a/stall",): "HubConnectionError tokenizer.json of 'a/stall' could not be downloaded",
        ("a/page",): "HubConnectionError tokenizer.json of 'a/page' could not be downloaded",
        ("not a name",): "HubNotFoundError 'not a name' is not a repository's name",
    }
    starts = list(expected.values())
    lines = load(hub.endpoint, tmp_path, *expected, STALLS="a/stall")
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts
    # Nothing of a download that failed is taken for the file later.
    hub.behaviour = "healthy"
    assert load(hub.endpoint, tmp_path, ["a/cut"], ["a/stall"]) == ["12", "12"]


def test_a_hub_that_cannot_be_reached_is_a_connection_error(tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))  # Ours, and not listening.
        (line,) = load(f"http://127.0.0.1:{silent.getsockname()[1]}", tmp_path, ["a/model"])
    assert line.startswith("HubConnectionError tokenizer.json of 'a/model' could not be downloaded")
