"""vLLM's plugin. It adds `--tokenizer-mode tokenloom`, and changes nothing for any other mode."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any

from .hooks import after_import
from .transformers import patch_transformers

MODE = "tokenloom"


def register() -> None:
    """What vLLM calls as each of its processes starts."""
    after_import("vllm.tokenizers.registry", _add_tokenizer)
    after_import("vllm.renderers.registry", _add_renderer)


def _add_tokenizer(registry: ModuleType) -> None:
    registry.TokenizerRegistry.register(MODE, __name__, Loader.__name__)


def _add_renderer(registry: ModuleType) -> None:
    """vLLM looks up the renderer of prompts and chats under the tokenizer's mode."""
    renderers = registry.RENDERER_REGISTRY
    renderers.register(MODE, *renderers.renderers["hf"])


class Loader:
    """Loads what the mode "hf" loads, under the patch."""

    @classmethod
    def from_pretrained(cls, *arguments: Any, **options: Any) -> Any:
        # `accelerate` would miss the copies that vLLM makes for its threads and processors.
        patch_transformers()
        registry = importlib.import_module("vllm.tokenizers.registry")
        return registry.get_tokenizer(*arguments, tokenizer_mode="hf", **options)
