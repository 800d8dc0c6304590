"""Python and Swift each run the scenarios of tests/cases/hub.json against a Hub on loopback.

A scenario starts with an empty cache, and with `main` at the commit "first". One whose name has a
key of `each` runs for every value. Each step loads a model, and encodes "cat <new> <end>" with it.

    Before     main, moves_to    where the branch is from now on, or after one more request
               download          patterns of the files that `hf download` gets
               remove            a pattern of files to delete from the repository's cache
               write, link       files to write, and a link to make to HF_HOME
    During     load              arguments: `plain` loads a `Tokenizer`, and "@NAME" is a commit
               env, faults       variables, and the faults of hub_server.py
               waits             the client may wait before it tries again
    After      gives             one of `answers`: the ids, then a chat as rendered by default, with
                                 tools, and by the template "rag" ("-" if there is none)
               fails, says       or the kind of error, and words in its message
               warns, requests, never_asks_for, sends (a token), cache (where it is)
"""

import contextlib
import itertools
import json
import subprocess
import sys
from pathlib import Path

import pytest

import data
from benchmarks import programs
from hub_server import Hub, client_variables, commit_of

TABLE = json.loads((data.CASES / "hub.json").read_text(encoding="utf-8"))
REPOSITORY = "models--a--model"


def scenarios():
    for name, steps in TABLE["scenarios"].items():
        keys = [key for key in TABLE["each"] if key in name]
        for values in itertools.product(*(TABLE["each"][key] for key in keys)):
            text = json.dumps([name, steps])
            for key, value in zip(keys, values, strict=True):
                text = text.replace(key, value)
            yield json.loads(text)


SCENARIOS = dict(scenarios())


@contextlib.contextmanager
def started(command, env=None):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, env=env, encoding="utf-8") as process:

        def ask(request):
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


@pytest.fixture(scope="module")
def hub():
    with Hub(None) as server:
        yield server


@pytest.fixture(scope="module")
def python(hub, tmp_path_factory):
    # Older releases of huggingface_hub keep the endpoint that they were imported with.
    env = client_variables(hub.endpoint, tmp_path_factory.mktemp("home"))
    with started([sys.executable, Path(__file__).with_name("hub_client.py")], env) as ask:
        yield ask


@pytest.fixture(scope="module")
def swift(tmp_path_factory):
    data.need_swift()
    with (
        data.swift_turn(tmp_path_factory.mktemp("compiler")),
        started(programs.swift("HubScenarios")) as ask,
    ):
        yield ask


@pytest.fixture(scope="module")
def commits(tmp_path_factory):
    root = tmp_path_factory.mktemp("commits")
    for commit, files in TABLE["commits"].items():
        for name, contents in files.items():
            (path := root / commit / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(contents if isinstance(contents, str) else json.dumps(contents))
    return root


class Stage:
    """A Hub with one repository, and a user's folder."""

    def __init__(self, hub, commits, folder, python):
        self.commits, self.folder, self.python = commits, folder, python
        self.hub, self.main, self.next = hub, "first", None
        hub.folder_of, hub.limited_until = self.folder_of, None

    def folder_of(self, _name, revision):
        if revision == "main":
            name, self.main, self.next = self.main, self.next or self.main, None
            return self.commits / name
        pinned = (folder for folder in self.commits.iterdir() if commit_of(folder) == revision)
        return next(pinned, self.commits / revision.removeprefix("refs/pr/"))

    def request(self, step):
        variables = client_variables(self.hub.endpoint, self.folder / "home")
        variables |= {"HOME": str(self.folder), "XDG_CACHE_HOME": None} | step.get("env", {})
        load = {"name": "a/model"} | step.get("load", {})
        if load.get("revision", "").startswith("@"):
            load["revision"] = commit_of(self.commits / load["revision"][1:])
        return {
            "folder": str(self.folder),
            "env": {name: value for name, value in variables.items() if value is not None},
            "load": load,
            "waits": step.get("waits", False),
        }

    def prepare(self, step):
        self.main, self.next = step.get("main", self.main), step.get("moves_to")
        if "download" in step:
            self.hub.faults = {}
            self.python(self.request({}) | {"download": step["download"]})
        if "remove" in step:
            first, *others = (self.folder / "home/hub" / REPOSITORY).glob(step["remove"])
            for file in (first, *others):
                file.unlink()
        for name, contents in step.get("write", {}).items():
            (self.folder / name).write_bytes(contents.encode())
        if "link" in step:
            (self.folder / "home").mkdir()
            (self.folder / step["link"]).symlink_to("home")
        self.hub.faults, self.hub.requests = step.get("faults", {}), []

    def run(self, step, client):
        self.prepare(step)
        answer, requests = client(self.request(step)), self.hub.requests
        if "fails" in step:
            assert answer.get("fails") == step["fails"], (step, answer)
            assert step.get("says", "") in answer["says"]
        else:
            expected = {"gives": TABLE["answers"][step["gives"]], "warns": step.get("warns", False)}
            assert answer == expected, step
        if "requests" in step:
            assert len(requests) == step["requests"], (step, requests)
        if "sends" in step:
            assert {request.token for request in requests} == {step["sends"]}, step
        if "cache" in step:
            assert (self.folder / step["cache"] / REPOSITORY / "refs/main").is_file(), step
        assert not {request.subject for request in requests} & {*step.get("never_asks_for", [])}


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize("language", ["python", "swift"])
def test_scenario(language, name, request, hub, commits, python, tmp_path):
    client, stage = request.getfixturevalue(language), Stage(hub, commits, tmp_path, python)
    for step in SCENARIOS[name]:
        stage.run(step, client)


def test_swift_and_python_share_a_cache(hub, python, swift, commits, tmp_path):
    for writer, reader, folder in ((python, swift, "one"), (swift, python, "other")):
        stage = Stage(hub, commits, tmp_path / folder, python)
        stage.folder.mkdir()
        for branch in ("second", "first"):
            stage.run({"main": branch, "faults": {"*": "mirror"}, "gives": branch}, writer)
            stage.run({"load": {"revision": f"@{branch}"}, "gives": branch, "requests": 0}, reader)
