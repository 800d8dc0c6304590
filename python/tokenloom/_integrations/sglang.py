"""SGLang's plugin. It patches transformers if `SGLANG_PLUGINS` names it."""

import os

from .transformers import patch_transformers


def register() -> None:
    """What SGLang calls as each of its processes starts, by default for every installed plugin."""
    if "tokenloom" in map(str.strip, os.environ.get("SGLANG_PLUGINS", "").split(",")):
        patch_transformers()
