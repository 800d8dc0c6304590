"""Left out: the notebook visualizer of `tokenizers`."""

from typing import NoReturn

from ._omitted import omitted


def __getattr__(name: str) -> NoReturn:
    if name in ("Annotation", "EncodingVisualizer"):
        raise omitted(f"tools.{name}", "An Encoding's offsets give each token's place in the text")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
