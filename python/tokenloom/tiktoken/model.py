"""Which encoding each of OpenAI's models uses."""

from __future__ import annotations

from ..errors import UnknownKeyError
from .core import Encoding
from .registry import get_encoding


def _by_name(**names: str) -> dict[str, str]:
    return {name: encoding for encoding, listed in names.items() for name in listed.split()}


#: Programs add their own models to either of these.
MODEL_TO_ENCODING = _by_name(
    o200k_base="gpt-4.1 gpt-4o gpt-5 o1 o3 o4-mini",
    cl100k_base="""
        babbage-002 davinci-002 gpt-3.5 gpt-3.5-turbo gpt-35-turbo gpt-4
        text-embedding-3-large text-embedding-3-small text-embedding-ada-002
    """,
    p50k_base="""
        code-cushman-001 code-cushman-002 code-davinci-001 code-davinci-002
        cushman-codex davinci-codex text-davinci-002 text-davinci-003
    """,
    p50k_edit="code-davinci-edit-001 text-davinci-edit-001",
    r50k_base="""
        ada babbage curie davinci code-search-ada-code-001 code-search-babbage-code-001
        text-ada-001 text-babbage-001 text-curie-001 text-davinci-001
        text-search-ada-doc-001 text-search-babbage-doc-001
        text-search-curie-doc-001 text-search-davinci-doc-001
        text-similarity-ada-001 text-similarity-babbage-001
        text-similarity-curie-001 text-similarity-davinci-001
    """,
    gpt2="gpt-2 gpt2",
)
#: For dated and fine-tuned models. The first that fits counts: `ft:gpt-4o` before `ft:gpt-4`.
MODEL_PREFIX_TO_ENCODING = _by_name(
    o200k_harmony="gpt-oss-",
    o200k_base="chatgpt-4o- ft:gpt-4o gpt-4.1- gpt-4.5- gpt-4o- gpt-5 o1- o3- o4-mini-",
    cl100k_base="""
        ft:babbage-002 ft:davinci-002 ft:gpt-3.5-turbo ft:gpt-4 gpt-3.5-turbo- gpt-35-turbo- gpt-4-
    """,
)


def encoding_name_for_model(model_name: str) -> str:
    """The name of a model's encoding. Raises `KeyError` if the model is not known."""
    if model_name in MODEL_TO_ENCODING:
        return MODEL_TO_ENCODING[model_name]
    for prefix, name in MODEL_PREFIX_TO_ENCODING.items():
        if model_name.startswith(prefix):
            return name
    raise UnknownKeyError(
        f"Could not automatically map {model_name} to an encoding: name one with get_encoding"
    )


def encoding_for_model(model_name: str) -> Encoding:
    """A model's encoding. Raises `KeyError` if the model is not known."""
    return get_encoding(encoding_name_for_model(model_name))
