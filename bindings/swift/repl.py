"""Open Swift's REPL with the module imported, for `make swift-repl`. SWIFT names the compiler.

The REPL has no option to import a module, so the line is typed in ahead of the user's.
"""

import fcntl
import os
import pty
import shlex
import subprocess
import sys
import termios
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
SWIFT = shlex.split(os.environ.get("SWIFT") or "swift")
IMPORT = b"import Tokenizers\n"


def in_terminal(command: list[str]) -> int:
    """Run `command` in a terminal of its own, so that its prompt and line editing still work."""
    waiting = True

    def read(terminal: int) -> bytes:
        nonlocal waiting
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(8)))
        output = os.read(terminal, 4096)
        if waiting and b"1>" in output:
            waiting = False
            os.write(terminal, IMPORT)
        return output

    return os.waitstatus_to_exitcode(pty.spawn(command, read))


def main() -> int:
    # This builds the library that the REPL loads. Its own REPL cannot find the C module.
    build = [*SWIFT, "run", "--package-path", str(PACKAGE), "--repl"]
    if status := subprocess.call(build, stdin=subprocess.DEVNULL):
        return status
    built = PACKAGE / ".build/debug"
    paths = [f"-I{built}/Modules", f"-I{PACKAGE}/Sources/CTokenloom", f"-L{built}"]
    command = [*SWIFT, "repl", *paths, f"-l{PACKAGE.name}__REPL"]
    if sys.stdin.isatty():
        return in_terminal(command)
    return subprocess.run(command, input=IMPORT + sys.stdin.buffer.read(), check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
