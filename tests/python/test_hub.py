"""`Tokenizer.from_pretrained` against a small Hub on loopback."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import tiny

#: Loads each case, and prints the vocabulary's size or the error. The client's retries do not wait.
CLIENT = """
import json, sys, time, tokenloom
time.sleep = lambda seconds: None
for case in json.loads(sys.argv[1]):
    try:
        print(tokenloom.Tokenizer.from_pretrained(*case).get_vocab_size())
    except tokenloom.TokenloomError as error:
        print(type(error).__name__, str(error).replace("\\n", " "))
"""
FAILURES = {
    "missing": (401, "RepoNotFound"),
    "gated": (403, "GatedRepo"),
    "bare": (404, "EntryNotFound"),
    "busy": (429, ""),
    "broken": (500, ""),
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        _, _, name, _, revision, *_ = [*self.path.split("/"), "", "", ""]
        if name == "private" and self.headers["Authorization"] != "Bearer secret":
            name = "missing"
        if name not in FAILURES and revision not in ("main", "bytes"):
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        if name in FAILURES:
            status, code = FAILURES[name]
            return self.answer(status, {"X-Error-Code": code})
        body = (tiny.byte_level() if revision == "bytes" else tiny.bert()).to_str().encode()
        body = b"<!DOCTYPE html><p>Log in" if name == "page" else body
        digest = hashlib.sha1(body).hexdigest()
        headers = {"X-Repo-Commit": digest, "ETag": f'"{digest}"', "Content-Length": len(body)}
        self.answer(200, headers, b"" if name == "cut" else body)

    do_HEAD = do_GET

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": 0} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def port():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def load(port, home, *cases, **variables):
    """Runs the cases in a process that knows only this Hub and this cache."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(home)}
    environment |= {"HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1", **variables}
    command = [sys.executable, "-c", CLIENT, json.dumps(cases)]
    return subprocess.check_output(command, env=environment, text=True, timeout=120).splitlines()


def test_revisions_and_tokens_are_sent_and_the_cache_serves_offline(port, tmp_path):
    cases = [["a/model"], ["a/model", "bytes"], ["a/private", "main", "secret"]]
    assert load(port, tmp_path, *cases) == ["12", "256", "12"]
    assert load(port, tmp_path, ["a/model", "bytes"], ["a/other"], HF_HUB_OFFLINE="1") == [
        "256",
        "HubConnectionError tokenizer.json of 'a/other' is not in the cache, "
        "and HF_HUB_OFFLINE is set",
    ]


def test_each_failure_has_its_type_and_names_its_cause(port, tmp_path):
    expected = {
        ("a/missing",): "HubNotFoundError the Hub has no repository 'a/missing'",
        ("a/private", "main", "wrong"): "HubNotFoundError the Hub has no repository 'a/private'",
        ("a/gated",): "HubAccessError 'a/gated' is gated",
        ("a/bare",): "HubNotFoundError the Hub has no tokenizer.json of 'a/bare'",
        ("a/model", "v9"): "HubNotFoundError 'a/model' has no revision 'v9'",
        ("a/busy",): "HubError the Hub answered HTTP 429",
        ("a/broken",): "HubError the Hub answered HTTP 500",
        ("a/cut",): "HubConnectionError tokenizer.json of 'a/cut' is not in the cache",
        ("a/page",): "FormatError",
        ("not a name",): "HubNotFoundError 'not a name' is not a repository's name",
    }
    starts = list(expected.values())
    lines = load(port, tmp_path, *expected)
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts


def test_a_hub_that_cannot_be_reached_is_a_connection_error(tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))  # Ours, and not listening.
        (line,) = load(silent.getsockname()[1], tmp_path, ["a/model"])
    assert line.startswith("HubConnectionError tokenizer.json of 'a/model' is not in the cache")
