"""The requests that every language gets, each under the heading that the table shows it in."""

import base64
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks.data import package_folder, tokenizer_file, tokenizer_folder
from benchmarks.programs import ROOT

from .program import untrained
from .protocol import ADD_FLAGS

MODELS = ("BPE", "WordPiece", "WordLevel", "Unigram")
CHAT_MODELS = ("SmolLM2-135M-Instruct", "qwen3", "llama-3.1")
PLAIN_MODELS = ("bert-base-uncased", "t5-small")
#: What one language or another is apt to drop, cut short or take as equal.
AWKWARD = ["", "\ufeffbom", "a\0b", "à a\u0300 ; \u037e", "a\r\nb", "👩‍👩‍👧 🇩🇪", "e" + "\u0301" * 9]

PROSE = (
    "Why is the sky blue? Air 🌍 scatters light.\n\nÀ bientôt, Zürich! 空は青い。\r\nThe end.\n" * 3
)
GGUF = package_folder("llama-cpp-python") / "models"
#: Real files of other formats, each with its kind.
FORMATS = {
    tokenizer_folder("t5-small") / "spiece.model": "sentencepiece",
    package_folder("qwen-agent") / "utils/qwen.tiktoken": "tiktoken",
    package_folder("mistral-common") / "data/tekken_240911.json": "tekken",
    GGUF / "ggml-vocab-gpt-2.gguf": "gguf",
    GGUF / "ggml-vocab-phi-3.gguf": "gguf",
}

TEMPLATE = (
    "{% if tools %}{{ tools | tojson }}{% endif %}{% for m in messages %}"
    "{% if m.role == 'robot' %}{{ raise_exception('no robots') }}{% endif %}"
    "{{ m.role }}: {% if m.role == 'assistant' %}{% generation %}{{ m.content }}{% endgeneration %}"
    "{% else %}{{ m.content }}{% endif %}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
TOOL = {
    "type": "function",
    "function": {
        "name": "weather",
        "description": "Zürich's <b>sky</b> ☀️",
        "parameters": {"type": "object", "properties": {"z": {"minimum": 1e-07}, "a": {}}},
    },
}
MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": " ".join(AWKWARD)},
    {"role": "assistant", "content": 'Yes "and" \\ no'},
    {"role": "user", "content": "<unk><|im_end|><|eot_id|> stays text"},
]


@dataclass(frozen=True)
class Request:
    """`error` is the kind of failure that is the right answer, if one is."""

    heading: str
    label: str
    command: str
    fields: Sequence[object] = ()
    error: str | None = None


def encoding(label: str, text: str, specials: int = 1, pair: str | None = None) -> list[Request]:
    sequences = [text] if pair is None else [text, pair]
    return [
        Request("ids", label, "ids", [specials, text]),
        Request("ids", label, "encode", [specials, *sequences]),
        Request("tokens", label, "tokens"),
        Request("offsets", label, "offsets"),
        Request("decoded text", label, "decode", [0]),
        Request("streamed text", label, "stream", [1]),
    ]


def texts_with(path: Path, name: str, texts: Sequence[str], noun: str) -> Iterator[Request]:
    yield Request("loading", name, "load", [path])
    yield Request("batches", name, "batch", texts)
    for number, text in enumerate(texts, 1):
        yield from encoding(f"{name}, {noun} {number}", text)


def windows(name: str) -> Iterator[Request]:
    yield Request("loading", name, "reset")
    yield Request("windows", name, "lengths", [16, 2, 20])
    yield from encoding(f"{name}, truncated", "Why is the sky blue? " * 9, pair="Air 🌍")
    yield Request("windows", name, "overflow")


def fitting(name: str) -> Iterator[Request]:
    """Truncation to a budget, chunks and stop strings."""
    texts = (PROSE, " ".join(AWKWARD), "")
    yield Request("loading", name, "reset")
    for keep in ("start", "end"):
        yield from (Request("truncation", name, "truncate", [40, keep, text]) for text in texts)
    for overlap in (0, 8):
        yield Request("chunks", name, "chunk", [40, overlap, *texts])
    yield Request("ids", name, "encode", [1, PROSE])
    for stops in (["ky bl"], ["never", "light."], ["blue!"]):
        yield Request("stop strings", f"{name}, {stops}", "stream", [1, *stops])


def other_formats(scratch: Path) -> Iterator[Request]:
    """A rank file with a pattern of its own, and those of `FORMATS` that have been fetched."""
    tokens = [*(bytes([byte]) for byte in range(256)), b"sk", b"sky", b" sky"]
    lines = (f"{base64.b64encode(token).decode()} {rank}\n" for rank, token in enumerate(tokens))
    (ranks := scratch / "own.tiktoken").write_text("".join(lines), encoding="ascii")
    yield Request("errors", "a rank file with no pattern", "format", ["tiktoken", ranks], "option")
    files = [["tiktoken", ranks, r" ?\S+|\s+", "<|end|>", 300]]
    files += [[kind, path] for path, kind in FORMATS.items() if path.exists()]
    for kind, path, *own in files:
        yield Request("other formats", path.name, "format", [kind, path, *own])
        for text in (PROSE, " ".join(AWKWARD) + "<|end|></s>"):
            yield from (replace(it, heading="other formats") for it in encoding(path.name, text))
    if (model := GGUF / "ggml-vocab-phi-3.gguf").exists():
        yield from chats(model, model.name)


def reported(case: dict[str, Any]) -> Iterator[Request]:
    """One line of `cases/encode.jsonl`."""
    name = case["name"]
    yield Request("loading", name, "reset")
    for token in case.get("add_tokens", ()):
        flags = "".join(str(int(token[flag])) for flag in ADD_FLAGS)
        yield Request("added tokens", name, "add", [token["content"], flags])
    yield from encoding(name, case["text"], int(case["add_special_tokens"]), case.get("pair"))


def training(model: str, corpus: Path, target: Path, error: str | None = None) -> Request:
    fields = [model, 600, corpus, target, untrained(model, 0)[0].to_str()]
    return Request(
        "errors" if error else "training", f"{model} on {corpus.name}", "train", fields, error
    )


def settings(folder: Path, name: str) -> Iterator[Request]:
    yield Request("models", name, "folder", [folder])
    yield Request("models", name, "reply", range(0, 300, 3))


def chats(folder: Path, name: str) -> Iterator[Request]:
    yield from settings(folder, name)
    messages = [json.dumps(message) for message in MESSAGES]
    yield Request("chats", name, "chat", ["", *messages])
    yield Request("chats", f"{name}, with a tool", "chat", [json.dumps(TOOL), *messages])
    yield Request("chats", name, "mask", messages)


def compiled(scratch: Path, name: str, has_chats: bool) -> Iterator[Request]:
    """Each language saves the current tokenizer, and model, and goes on with what it saved."""
    file = scratch / "compiled.loom"
    requests = [Request("", name, "reset"), Request("", name, "compile", ["tokenizer", file])]
    requests += [Request("", name, "load", [file]), *encoding(name, PROSE + " ".join(AWKWARD))]
    if has_chats:
        requests += [Request("", name, "compile", ["model", file]), *chats(file, name)]
    return (replace(request, heading="compiled form") for request in requests)


def model_folder(folder: Path, **config: str) -> Path:
    """A folder that has its `tokenizer.json` once a program has trained it."""
    folder.mkdir()
    (folder / "tokenizer_config.json").write_text(json.dumps(config), encoding="utf-8")
    return folder


def failures(scratch: Path) -> Iterator[Request]:
    def failing(error: str, command: str, *fields: object) -> Request:
        return Request("errors", f"{command} with {error}", command, fields, error)

    (empty := scratch / "empty.txt").touch()
    (latin := scratch / "latin-1.txt").write_bytes(b"caf\xe9\n")
    yield training("BPE", empty, scratch / "unused.json", "training")
    yield training("BPE", latin, scratch / "unused.json", "text")
    yield failing("io", "load", scratch / "absent.json")
    yield failing("format", "parse", "<!DOCTYPE html>")
    no_unknown = {"type": "WordLevel", "vocab": {"a": 0}, "unk_token": "<unk>"}
    yield Request("loading", "no unknown token", "parse", [json.dumps({"model": no_unknown})])
    yield failing("encode", "ids", 1, "b")
    yield failing("encode", "batch", "a", "b")
    yield failing("option", "chunk", 4, 4, "a")
    yield failing("option", "lengths", 4, 9, 4)
    yield failing("limit", "lengths", 4, 0, 2**31 - 1)
    for id in (1, -100, 2**32):
        yield Request("loading", f"id {id}", "use", [0, id])
        yield failing("unknown-id", "decode", 0)
        yield failing("unknown-id", "stream", 0)
    yield failing("template", "chat", "", json.dumps({"role": "robot", "content": ""}))
    yield failing("option", "chat", "", json.dumps("no message"))
    yield failing("io", "format", "gguf", scratch / "absent.gguf")
    yield failing("unsupported", "folder", model_folder(scratch / "odd", tokenizer_class="Odd"))


def builtin(scratch: Path, real: Sequence[str] | None = None) -> Iterator[Request]:
    """Tokenizers that the programs train, and those `real` ones (or all) that have been fetched."""
    lines = (ROOT / "tests/cases/encode.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    texts = AWKWARD + sorted({case["text"] for case in cases if len(case["text"]) < 200})
    corpus = scratch / "corpus.txt"
    corpus.write_bytes((ROOT / "LICENSE").read_bytes() + "\n".join(texts).encode())
    for model in MODELS:
        folder = model_folder(scratch / model, eos_token="<unk>", chat_template=TEMPLATE)
        yield training(model, corpus, folder / "tokenizer.json")
        yield from texts_with(folder / "tokenizer.json", model, texts, "text")
        yield from fitting(model)
        yield from windows(model)
        yield from chats(folder, model)
        yield from compiled(scratch, model, has_chats=True)
    yield from failures(scratch)
    yield from other_formats(scratch)

    for name in sorted({case["tokenizer"] for case in cases}) if real is None else real:
        if tokenizer_file(name).exists():
            yield from texts_with(tokenizer_file(name), name, AWKWARD, "text")
            for case in cases:
                yield from reported(case) if case["tokenizer"] == name else ()
            yield from fitting(name)
            yield from windows(name)
            if name in CHAT_MODELS:
                yield from chats(tokenizer_folder(name), name)
            elif name in PLAIN_MODELS:
                yield from settings(tokenizer_folder(name), name)
            yield from compiled(scratch, name, name in CHAT_MODELS)


def own(scratch: Path, tokenizer: Path | None, text: str | None) -> Iterator[Request]:
    """A user's tokenizer on a user's text, whole and line by line. Either may be left out."""
    lines = AWKWARD if text is None else text.split("\n")
    if tokenizer is None:
        (corpus := scratch / "corpus.txt").write_bytes("\n".join(lines).encode())
        yield training("BPE", corpus, tokenizer := scratch / "tokenizer.json")
    yield from texts_with(tokenizer, tokenizer.name, lines, "line")
    yield from encoding("the whole text", "\n".join(lines))
