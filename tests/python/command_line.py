"""Ways to run the command line: in this process, as a child, and on a terminal."""

import contextlib
import io
import json
import os
import pty
import subprocess
import sys
import tempfile
import warnings
from typing import NamedTuple
from unittest import mock

from tokenloom._cli import main

PROGRAM = [sys.executable, "-m", "tokenloom"]


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def run(*arguments, stdin: str | bytes = "") -> Result:
    """In this process, which saves starting Python."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with tempfile.TemporaryFile("w+") as source, warnings.catch_warnings():
        warnings.simplefilter("always")
        source.buffer.write(stdin.encode() if isinstance(stdin, str) else stdin)
        source.seek(0)
        argv = ["tokenloom", *map(str, arguments)]
        with mock.patch.multiple(sys, argv=argv, stdin=source, stdout=out, stderr=err):
            try:
                main()
            except SystemExit as exit:
                status = exit.code
    return Result(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def output(*arguments, stdin: str | bytes = "") -> str:
    """What a command that succeeds prints."""
    result = run(*arguments, stdin=stdin)
    assert result.status == 0, result.err
    return result.out


def error(*arguments, stdin: str | bytes = "") -> str:
    """The one line of a command that fails."""
    result = run(*arguments, stdin=stdin)
    assert result.status in (1, 2)
    (line,) = (line for line in result.err.splitlines() if "a debug build" not in line)
    assert line.startswith("error: ")
    return line


def on_terminal(*arguments, typed: str = "", **variables: str) -> str:
    """All that a child sends to its terminal."""
    ours, theirs = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if "COLOR" not in k}
    environment |= {"TERM": "xterm-256color", "COLUMNS": "100", **variables}
    command = [*PROGRAM, *map(str, arguments)]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        os.write(ours, typed.encode())
        shown = b""
        with contextlib.suppress(OSError):  # How Linux says that the other side has closed.
            while block := os.read(ours, 1 << 16):
                shown += block
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")
