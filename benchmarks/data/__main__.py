"""Download real tokenizers, take others from Python packages, or build the corpora.

All go into $TOKENLOOM_TEST_DATA, by default ~/.cache/tokenloom-test-data, and what is there already
is kept. The tokenizers need npm; the corpora need Debian 12 with current package lists
(`apt-get update`), and two minutes.
"""

import argparse

from . import FOLDER, corpora, downloads, packages

STEPS = {
    "tokenizers": downloads.fetch_missing,
    "packages": packages.fetch_missing,
    "corpora": corpora.build_missing,
}

parser = argparse.ArgumentParser("python -m benchmarks.data", description=__doc__)
parser.add_argument("what", nargs="+", choices=STEPS)
for what in parser.parse_args().what:
    STEPS[what]()
    print(FOLDER / what)
