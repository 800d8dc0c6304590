"""Turns the patch on as Python starts: in the program of `tokenloom run`, and in its workers."""

import importlib.util
import os
import sys


def _start() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    try:
        # The program may start the Python of another environment.
        if importlib.util.find_spec("tokenloom") and importlib.util.find_spec("transformers"):
            importlib.import_module("tokenloom").patch_transformers()
    finally:
        # This module hides any other of its name. Python expects the ImportError if there is none.
        del sys.modules[__name__]
        importlib.import_module(__name__)


_start()
