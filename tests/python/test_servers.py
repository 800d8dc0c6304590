"""The plugins of vLLM and SGLang, and the libraries that hold a server's output to a grammar."""

import importlib.util
import json
import os
import subprocess
import sys

import pytest

import data
import tokenloom

#: As much of vLLM as its plugin touches.
VLLM = {
    "__init__.py": "",
    "tokenizers/registry.py": """
from pkgutil import resolve_name
from transformers import AutoTokenizer

class TokenizerRegistry:
    tokenizers = {}

    def register(mode, module, name):
        TokenizerRegistry.tokenizers[mode] = (module, name)

def get_tokenizer(name, tokenizer_mode):
    if tokenizer_mode == "hf":
        return AutoTokenizer.from_pretrained(name)
    loader = resolve_name(":".join(TokenizerRegistry.tokenizers[tokenizer_mode]))
    return loader.from_pretrained(name)
""",
    "renderers/registry.py": """
class RENDERER_REGISTRY:
    renderers = {"hf": ("vllm.renderers.hf", "HfRenderer")}

    def register(mode, module, name):
        RENDERER_REGISTRY.renderers[mode] = (module, name)
""",
}
USE_VLLM = """
import sys
from tokenloom._integrations.vllm import register

register()
assert not {"vllm", "transformers"} & {*sys.modules}
from vllm.renderers.registry import RENDERER_REGISTRY
from vllm.tokenizers.registry import get_tokenizer

print(RENDERER_REGISTRY.renderers["tokenloom"][1])
for mode in ("hf", "tokenloom"):
    print(type(get_tokenizer(sys.argv[1], mode)("a")[0]).__module__.split(".")[0])
"""
USE_SGLANG = """
import sys
from tokenloom._integrations.sglang import register

register()
from transformers import AutoTokenizer

print(type(AutoTokenizer.from_pretrained(sys.argv[1])("a")[0]).__module__.split(".")[0])
"""


def python(*arguments, folder=None, **variables):
    command = [sys.executable, *arguments, data.tokenizer_folder("SmolLM2-135M-Instruct")]
    environment = os.environ | variables
    result = subprocess.run(command, capture_output=True, text=True, cwd=folder, env=environment)
    assert result.returncode == 0, result.stderr
    return result.stdout


def needs(package):
    reason = f"{package} needs PyTorch, which is too large to install for the tests"
    return pytest.mark.skipif(not importlib.util.find_spec(package), reason=reason)


def test_vllm_gains_a_mode_and_keeps_its_others(tmp_path):
    for name, source in VLLM.items():
        (path := tmp_path / "vllm" / name).parent.mkdir(parents=True)
        path.write_text(source)
    output = python("-c", USE_VLLM, folder=tmp_path)
    assert output.split() == ["HfRenderer", "tokenizers", "tokenloom"]


@pytest.mark.parametrize(
    ("plugins", "library"), [("", "tokenizers"), ("other, tokenloom", "tokenloom")]
)
def test_sglang_is_patched_only_if_asked(plugins, library):
    assert python("-c", USE_SGLANG, SGLANG_PLUGINS=plugins).split() == [library]


@pytest.mark.parametrize("server", [pytest.param(it, marks=needs(it)) for it in ("vllm", "sglang")])
def test_the_example_of_a_server(server):
    output = python(data.ROOT / f"examples/python/{server}_tokenizer.py")
    assert "backend: tokenloom" in output
    assert "text: Hello, naïve 雨!" in output


@pytest.fixture(scope="module")
def pair(transformers):
    """A tokenizer on Tokenloom, and the same on its own backend."""
    folder = data.tokenizer_folder("SmolLM2-135M-Instruct")
    ours, theirs = (transformers.AutoTokenizer.from_pretrained(folder) for _ in range(2))
    return tokenloom.accelerate(ours), theirs


def test_llguidance_allows_the_same_tokens(pair):
    import llguidance.hf

    def masks(tokenizer):
        grammar = llguidance.LLMatcher.grammar_from_json_schema({"type": "object"})
        matcher = llguidance.LLMatcher(llguidance.hf.from_tokenizer(tokenizer), grammar)
        for id in tokenizer.encode(json.dumps({"naïve": [1, "雨"]}, ensure_ascii=False)):
            yield matcher.compute_bitmask()
            assert matcher.consume_token(id)

    assert [*masks(pair[0])] == [*masks(pair[1])]


@needs("xgrammar")
def test_xgrammar_reads_the_same_vocabulary(pair):
    import xgrammar

    ours, theirs = map(xgrammar.TokenizerInfo.from_huggingface, pair)
    assert ours.decoded_vocab == theirs.decoded_vocab
    assert ours.dump_metadata() == theirs.dump_metadata()


REPLY = "Hello, naïve 雨 😁!<|im_end|><|im_start|> more"


@needs("vllm")
@pytest.mark.parametrize("skip", [False, True])
def test_the_detokenizer_of_vllm(pair, skip):
    from vllm.sampling_params import SamplingParams
    from vllm.v1.engine import EngineCoreRequest
    from vllm.v1.engine.detokenizer import FastIncrementalDetokenizer

    def pieces(tokenizer):
        options = SamplingParams(skip_special_tokens=skip, spaces_between_special_tokens=False)
        prompt = tokenizer.encode("A prompt that is long enough to be cut short. 雨")
        request = EngineCoreRequest("a", prompt, None, options, None, 0.0, None, None, None)
        detokenizer = FastIncrementalDetokenizer(tokenizer, request)
        return [*map(detokenizer.decode_next, tokenizer.encode(REPLY))]

    ours, theirs = map(pieces, pair)
    assert ours == theirs
    assert "".join(ours) == ("Hello, naïve 雨 😁! more" if skip else REPLY)


@needs("sglang")
def test_the_detokenizer_of_sglang(pair):
    from sglang.srt.managers.detokenizer_manager import DetokenizerManager

    def texts(tokenizer):
        manager = object.__new__(DetokenizerManager)  # Its constructor opens sockets.
        manager.tokenizer, ids = tokenizer, tokenizer.encode(REPLY)
        rows = [ids[:end] for end in range(len(ids) + 1)]
        skips = [len(row) % 2 != len(ids) % 2 for row in rows]
        return manager._grouped_batch_decode(rows, skips, [True] * len(rows))

    ours, theirs = map(texts, pair)
    assert ours == theirs
    assert ours[-1] == REPLY
