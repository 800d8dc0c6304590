"""Left out: the notebook visualizer of `tokenizers`."""

from typing import NoReturn

from ._checks.omitted import omitted


def __getattr__(name: str) -> NoReturn:
    if name in ("Annotation", "EncodingVisualizer"):
        raise omitted(f"tools.{name}", "A notebook draws an Encoding, and so does `tokenloom show`")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
