"""Runs the Python samples of one Markdown page, in order and in one namespace.

A `pycon` block is a doctest, and a `python` block is a script. A block is only compiled if the line
above it is `<!-- not run: reason -->`. This needs nothing but the standard library and the package.

Usage: python samples.py PAGE
"""

import doctest
import re
import sys
import textwrap
from pathlib import Path

BLOCK = re.compile(
    r"(?P<excuse><!-- not run: [^\n]+ -->\s*)?^ *```(?P<kind>python|pycon)\n(?P<code>.*?)^ *```",
    re.MULTILINE | re.DOTALL,
)


def run(page: Path) -> int:
    """The number of doctest examples that failed. A script that fails raises."""
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for block in BLOCK.finditer(text):
        code, line = textwrap.dedent(block["code"]), text.count("\n", 0, block.start("code"))
        if block["kind"] == "python" and not code.startswith(">>>"):
            script = compile("\n" * line + code, page, "exec")
            if not block["excuse"]:
                exec(script, names)
        elif not block["excuse"]:
            session = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), line)
            runner.run(session, clear_globs=False)
            names = session.globs
    return runner.failures


if __name__ == "__main__":
    sys.exit(run(Path(sys.argv[1]).resolve()) > 0)
