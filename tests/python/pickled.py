"""One object of every class that can be pickled, and what each must still do once it is read."""

import enum
import errno
import inspect
import os
import pathlib
import tempfile

import numpy

import tokenloom
import tokenloom.corpus
import tokenloom.ray
from tokenloom import decoders, errors, models, normalizers, pre_tokenizers, processors, trainers

TEXT = "low lower lowest <end>"
FAMILIES = (models, normalizers, pre_tokenizers, processors, decoders, trainers)
VOCAB = {"[UNK]": 0, "l": 1, "o": 2, "lo": 3}
ARGUMENTS = {
    "models.BPE": (VOCAB, [("l", "o")]),
    "models.Token": (3, "lo", (0, 2)),
    "models.Unigram": ([("[UNK]", 0.0), ("lo", -1.0)], 0),
    "models.WordLevel": (VOCAB,),
    "models.WordPiece": (VOCAB,),
    "normalizers.Precompiled": (b"\x04\0\0\0\0\0\0\0",),
    "normalizers.Prepend": ("_",),
    "normalizers.Replace": ("l", "L"),
    "normalizers.Sequence": ([normalizers.NFC()],),
    "pre_tokenizers.CharDelimiterSplit": ("o",),
    "pre_tokenizers.Sequence": ([pre_tokenizers.Digits()],),
    "pre_tokenizers.Split": (tokenloom.Regex("o+"), "isolated"),
    "processors.BertProcessing": (("[SEP]", 1), ("[CLS]", 2)),
    "processors.RobertaProcessing": (("</s>", 1), ("<s>", 2)),
    "processors.Sequence": ([processors.ByteLevel()],),
    "processors.TemplateProcessing": ("$A <end>", None, [("<end>", 0)]),
    "decoders.DecodeStream": ([15],),
    "decoders.Replace": ("l", "L"),
    "decoders.Sequence": ([decoders.Fuse()],),
}
#: The bases of the families, a feature that is left out, and a stage that only a file can make.
NEVER_MADE = {"Model", "Normalizer", "PreTokenizer", "PostProcessor", "Decoder", "Trainer"}
NEVER_MADE |= {"ParityBpeTrainer", "SentencePiece"}


def classes_of(module):
    found = inspect.getmembers(module, inspect.isclass)
    return {n: kind for n, kind in found if kind.__module__ == module.__name__ and n[0] != "_"}


def components():
    for family in FAMILIES:
        for name, kind in classes_of(family).items():
            key = f"{family.__name__.removeprefix('tokenloom.')}.{name}"
            if name not in NEVER_MADE:
                yield key, kind(*ARGUMENTS.get(key, ()))


def failures(tokenizer):
    for name, kind in classes_of(errors).items():
        yield f"errors.{name}", kind("a message")
    for code in (errno.EACCES, errno.EEXIST, errno.EISDIR, errno.ENOTDIR):
        yield errno.errorcode[code], errors.file_error(OSError(code, "a reason", "a file"))
    try:
        tokenizer.as_tiktoken().decode_single_token_bytes(1000)
    except KeyError as error:
        yield "tiktoken's KeyError", error


def presets():
    for name in dir(tokenloom.implementations):
        if name.endswith("Tokenizer") and name != "BaseTokenizer":
            preset = getattr(tokenloom, name)()
            preset.train_from_iterator([TEXT], show_progress=False)
            yield name, preset


def packing(tokenizer):
    before, seen = os.getcwd(), []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            pathlib.Path("a.jsonl").write_text('{"text": "low"}\n{"other": 1}\n')
            options = {"eos": "<end>", "progress": seen.append, "skip_bad": True}
            result = tokenloom.pack(tokenizer, "a.jsonl", "out", **options)
        finally:
            os.chdir(before)
    shard = type(result.shards[0])((pathlib.Path("out/shard-000000.bin"),), ("00",), 1, 2)
    bad = result.skipped[0]._replace(path="a.jsonl")
    yield "PackResult", type(result)(pathlib.Path("out/manifest.json"), [shard], "uint16", [bad], 0)
    yield from {"Shard": shard, "BadRecord": bad, "PackProgress": seen[-1]}.items()


def samples(stored):
    """The objects by name, made from the tokenizer and the counts in the folder `stored`."""
    tokenizer = tokenloom.Tokenizer.from_file(stored / "tokenizer.json")
    settings = {"eos_token": "<end>", "chat_template": "{{ messages[0].content }}"}
    auto = tokenloom.AutoTokenizer.from_pretrained(stored, model_max_length=9, **settings)
    made = [
        tokenizer,
        auto,
        tokenizer.as_tiktoken(),
        tokenizer.encode(TEXT),
        tokenizer.encode_flat([TEXT, "low"], offsets=True),
        tokenizer.encode_arrays([TEXT]),
        tokenizer.explain(),
        tokenizer.explain().stages[0],
        tokenloom.AddedToken("<end>", lstrip=True),
        tokenloom.Regex("o+"),
        tokenloom.WordCounts.load(stored / "counts.jsonl"),
        tokenloom.OffsetReferential.NORMALIZED,
        tokenloom.OffsetType.BYTE,
        tokenloom.SplitDelimiterBehavior.ISOLATED,
        tokenloom.implementations.BaseTokenizer(tokenizer),
        tokenloom.ray.Encode(tokenizer, eos="<end>"),
    ]
    named = [*components(), *failures(tokenizer), *presets(), *packing(tokenizer)]
    return {type(each).__name__: each for each in made} | dict(named)


def behaviour(sample, tokenizer):
    """What a program can see of an object, in a form that compares."""
    match sample:
        case tokenloom.AutoTokenizer():
            chat = sample.apply_chat_template([{"role": "user", "content": TEXT}])
            return chat, sample.eos_token_id, sample.model_max_length
        case tokenloom.Tokenizer() | tokenloom.implementations.BaseTokenizer():
            return sample.decode(ids := sample.encode(TEXT).ids), ids
        case tokenloom.TiktokenEncoding():
            ids = sample.encode(TEXT, allowed_special="all")
            return sample.decode(ids), ids, sample.n_vocab, sample.special_tokens_set
        case tokenloom.Encoding():
            return sample.ids, sample.tokens, sample.offsets
        case tokenloom.FlatEncoding():
            return [row.tolist() for row in sample], sample.offsets.tolist()
        case tokenloom.Arrays():
            return {key: numpy.asarray(rows).tolist() for key, rows in sample.items()}
        case tokenloom.Explanation():  # What it says depends on the processor.
            return all(stage.detail in sample for stage in sample.stages), sample.simd in sample
        case tokenloom.ray.Encode():
            return sample({"text": [TEXT]}).to_pydict()
        case decoders.DecodeStream():
            return sample.step(tokenizer, 18)
        case tuple(name=name):
            return name, sample._fields
        case BaseException():
            return str(sample), sample.args
        case enum.Enum() | tokenloom.WordCounts():
            return sample
    return repr(sample)
