"""The sessions in docs/cli.md print what they are shown to."""

import re
import shlex
from pathlib import Path

import pytest

import data
from command_line import output

SESSIONS = re.findall(r"```console\n(.*?)```", (data.ROOT / "docs/cli.md").read_text("utf-8"), re.S)


@pytest.mark.parametrize("session", SESSIONS, ids=lambda session: session.split()[2])
def test_a_session(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in set(re.findall(r"-t (\S+)", session)):
        Path(name).symlink_to(data.tokenizer_folder(name))
    for step in re.split(r"^\$ ", session, flags=re.M)[1:]:
        command, _, expected = step.partition("\n")
        match shlex.split(command):
            case ["echo", text, ">", name]:
                Path(name).write_text(text + "\n")
            case [_, *arguments]:
                assert output(*arguments) == expected
