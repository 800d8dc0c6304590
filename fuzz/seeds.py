"""Write small valid files for the fuzzers to start from, into fuzz/corpus/<target>."""

import base64
import io
import json
import random
import runpy
from pathlib import Path
from typing import Any

import gguf
import sentencepiece

from tokenloom import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
)

CORPUS = Path(__file__).resolve().parent / "corpus"
CASES = CORPUS.parents[1] / "tests/cases"
TEXT = ["hello world", "hello there, 雨", "the whole world"]


def folder(target: str) -> Path:
    (CORPUS / target).mkdir(parents=True, exist_ok=True)
    return CORPUS / target


def write_tokenizers(out: Path) -> None:
    """The damaged files and the pairs of versions, with few tokens so that edits hit the rest."""
    runpy.run_path(str(CASES / "make_damaged.py"))["write_cases"](out)
    files = [path for path in out.glob("*.json") if path.read_bytes().startswith(b'{\n "version"')]
    documents = [json.loads(path.read_bytes()) for path in files if path.stem != "truncated"]
    for path in (CASES / "version2").glob("*.json"):
        documents += json.loads(path.read_bytes()).values()
    for path in files:
        path.unlink()
    for index, document in enumerate(documents):
        if isinstance(vocab := document["model"]["vocab"], dict):
            kept = (token for token in vocab if len(token) > 1 or token in "abhelowrdĠ▁!")
            document["model"]["vocab"] = {token: vocab[token] for token in kept}
        text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
        (out / f"small-{index}").write_text(text, encoding="utf-8")


def stages() -> dict[str, tuple[Any, list[Any]]]:
    """For each stage, its `Sequence` and one of each of its steps."""
    n, p, d, marks = normalizers, pre_tokenizers, decoders, [("<s>", 9), ("</s>", 10)]
    forms = [n.NFC(), n.NFD(), n.NFKC(), n.NFKD(), n.Lowercase(), n.StripAccents(), n.Nmt()]
    edits = [n.Strip(), n.Prepend("▁"), n.Replace(" ", "▁"), n.Replace(Regex(" {2,}"), " ")]
    words = [
        p.BertPreTokenizer(),
        p.ByteLevel(),
        p.Metaspace(),
        p.Whitespace(),
        p.WhitespaceSplit(),
    ]
    splits = [p.Digits(), p.FixedLength(), p.Punctuation(), p.UnicodeScripts()]
    splits += [p.CharDelimiterSplit("e"), p.Split(Regex(r"\s+|(?i:'s)\p{N}{1,3}"), "isolated")]
    frames = [processors.BertProcessing(*marks), processors.RobertaProcessing(*marks)]
    frames += [processors.ByteLevel(), processors.TemplateProcessing("<s> $A", "$A $B:1", marks)]
    joins = [d.BPEDecoder(), d.ByteFallback(), d.ByteLevel(), d.CTC(), d.Fuse(), d.Metaspace()]
    return {
        "normalizer": (n.Sequence, [*forms, *edits, n.BertNormalizer(), n.ByteLevel()]),
        "pre_tokenizer": (p.Sequence, words + splits),
        "post_processor": (processors.Sequence, frames),
        "decoder": (d.Sequence, [*joins, d.Replace("▁", " "), d.Strip(" ", 1), d.WordPiece()]),
    }


def write_components(out: Path) -> None:
    """Random pipelines that have every kind of component between them."""
    tokens = ["<unk>", "h", "e", "▁", "Ġ", "he", "▁he", "##e", "<0x0A>"]
    vocab = {token: id for id, token in enumerate(tokens)}
    kinds = [
        models.BPE(vocab, [("h", "e"), ("▁", "he")], unk_token="<unk>", byte_fallback=True),
        models.WordPiece(vocab, unk_token="<unk>"),
        models.WordLevel(vocab, unk_token="<unk>"),
        models.Unigram([(token, -len(token) / 3) for token in tokens], 0),
    ]
    rng = random.Random(0)
    for index in range(60):
        tokenizer = Tokenizer(rng.choice(kinds))
        for stage, (sequence, steps) in stages().items():
            setattr(tokenizer, stage, sequence(rng.sample(steps, rng.randint(0, 2))))
        tokenizer.add_tokens([AddedToken("<s>", special=True), AddedToken("It", lstrip=True)])
        if index % 4 == 0:
            tokenizer.enable_truncation(12, stride=1)
        tokenizer.save(out / f"components-{index}", pretty=False)


def write_sentencepiece(out: Path) -> None:
    """Each has a character map that is small enough for edits to hit the rest."""
    (rules := CORPUS / "rules.tsv").write_text("9\t20\n65 301\tE9\nFB01\t66 69\n", encoding="ascii")
    for kind in ("unigram", "bpe", "char"):
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(TEXT),
            model_writer=(model := io.BytesIO()),
            model_type=kind,
            vocab_size=30,
            hard_vocab_limit=False,
            normalization_rule_tsv=str(rules),
            user_defined_symbols=["<x>"],
            minloglevel=2,
        )
        (out / kind).write_bytes(model.getvalue())


def write_gguf(out: Path) -> None:
    tokens = ["<unk>", "<s>", "</s>", "▁", "h", "e", "he", "▁he", "<0x0A>"]
    for model in ("llama", "t5", "bert", "gpt2"):
        more = sorted({*pre_tokenizers.ByteLevel.alphabet()} - {*tokens}) if model == "gpt2" else []
        writer = gguf.GGUFWriter(out / model, "llama")
        writer.add_tokenizer_model(model)
        writer.add_tokenizer_pre("llama-bpe")
        writer.add_token_list(tokens + more)
        writer.add_token_types([2, 3, 3, 1, 1, 1, 1, 4, 6] + [1] * len(more))
        writer.add_token_scores([-float(id) for id in range(len(tokens + more))])
        writer.add_token_merges(["h e"])
        writer.add_unk_token_id(0)
        writer.add_bos_token_id(1)
        writer.add_eos_token_id(2)
        writer.add_sep_token_id(2)
        writer.add_uint32("tokenizer.ggml.cls_token_id", 1)
        writer.add_add_bos_token(True)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.close()


def write_tiktoken(out: Path) -> None:
    tokens = [*(bytes([byte]) for byte in range(256)), b"he", b"ll", b"hell", b"hello"]
    ranks = "".join(f"{base64.b64encode(token).decode()} {id}\n" for id, token in enumerate(tokens))
    for index, pattern in enumerate(["cl100k_base", r"(?i:'s)|\pL++|\d{1,3}+|\s+$|[^\w]"]):
        (out / f"ranks-{index}").write_text(f"{pattern}\n{ranks}", encoding="ascii")


def write_compiled(out: Path) -> None:
    """From the seeds of two other targets."""
    loaded = [*map(Tokenizer.from_file, sorted(folder("tokenizer_json").glob("components-*")))]
    pieces = [folder("sentencepiece") / kind for kind in ("unigram", "bpe", "char")]
    for index, tokenizer in enumerate([*loaded, *map(Tokenizer.from_sentencepiece, pieces)]):
        tokenizer.save_compiled(out / f"compiled-{index}")


def write_texts(out: Path) -> None:
    """The first byte chooses a pipeline."""
    text = " It's the  1234 <s>X y <m> 中文\r\n\te\u0301 É😁▁ﬁ aaaaa/\n" * 2
    for choice in range(68):
        (out / f"text-{choice}").write_bytes(bytes([choice]) + text.encode())


write_tokenizers(folder("tokenizer_json"))
write_components(folder("tokenizer_json"))
write_sentencepiece(folder("sentencepiece"))
write_compiled(folder("compiled"))
write_gguf(folder("gguf"))
write_tiktoken(folder("tiktoken"))
write_texts(folder("fast_path"))
