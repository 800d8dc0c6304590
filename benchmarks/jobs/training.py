"""Learning 30,000 tokens from a text file."""

import importlib
import io
import json
from collections.abc import Iterator

from ..adapters import ADAPTERS
from ..data import CORPORA, FOLDER, documents
from ..environments import OURS, REFERENCE
from ..measure import digest, timed
from ..rows import MB, THREADS, Measurement, Row, Run, Target

VOCAB_SIZE = 30_000
#: The peers take minutes to train Unigram on a whole corpus.
UNIGRAM_PREFIX = 5 * MB
LONG_LINE = 5 * MB
AS_FEW_TOKENS = Target(0.99, REFERENCE, "tokens")
TRAINERS = {"BPE": "BpeTrainer", "WordPiece": "WordPieceTrainer", "Unigram": "UnigramTrainer"}


def text_file(corpus: str, size: int, one_line: bool = False) -> str:
    path = FOLDER / "training" / f"{corpus}-{size}{'-line' * one_line}.txt"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        partial = path.with_suffix(".partial")
        with partial.open("wb") as file:
            for text in documents(corpus, size):
                file.write((text.replace("\n", " ") if one_line else text).encode())
        partial.rename(path)
    return str(path)


def train(
    peer: str, model: str, split: str, corpus: str, size: int, one_line: bool = False
) -> Measurement:
    library = importlib.import_module(ADAPTERS[peer].module)
    file, splitters = text_file(corpus, size, one_line), library.pre_tokenizers
    tokenizer = library.Tokenizer(getattr(library.models, model)())
    options = {"vocab_size": VOCAB_SIZE, "show_progress": False}
    if split == "ByteLevel":
        tokenizer.pre_tokenizer = splitters.ByteLevel(add_prefix_space=False)
        options["initial_alphabet"] = []  # As gigabpe has it: only the bytes of the corpus.
    else:
        tokenizer.pre_tokenizer = getattr(splitters, split)()
    if model == "WordPiece":
        options["special_tokens"] = ["[UNK]"]
    trainer = getattr(library.trainers, TRAINERS[model])(**options)
    with timed() as measurement:
        tokenizer.train([file], trainer)
    if model != "BPE":
        # The reference learns something else on every run, so the vocabularies are compared by
        # their size, and by the tokens that they need for the first of the lines that they saw.
        with open(file, encoding="utf-8") as lines:
            sample = tokenizer.encode_batch_fast(lines.read(min(size, MB)).split("\n"))
        measurement.tokens = sum(map(len, sample))
        measurement.digests = {"size": tokenizer.get_vocab_size()}
    elif not one_line:  # One line has other words than many, and no peer to compare with.
        merges = json.loads(tokenizer.to_str())["model"]["merges"]
        measurement.digests = {f"merges of {size} bytes": digest(merges)}
    return measurement


def train_gigabpe(peer: str, corpus: str, size: int) -> Measurement:
    library, file = importlib.import_module(peer), text_file(corpus, size)
    with timed() as measurement:
        _, merges = library.train_bpe([file], VOCAB_SIZE, pretokenizer="bytelevel", threads=THREADS)
    measurement.digests = {f"merges of {size} bytes": digest(merges)}
    return measurement


def train_sentencepiece(peer: str, corpus: str, size: int) -> Measurement:
    """Unigram, with its own normalization and splitting."""
    library, file = importlib.import_module(peer), text_file(corpus, size)
    with timed() as measurement:
        library.SentencePieceTrainer.train(
            input=file,
            model_writer=io.BytesIO(),
            vocab_size=VOCAB_SIZE,
            hard_vocab_limit=False,
            num_threads=THREADS,
            max_sentence_length=30_000,
            minloglevel=2,
        )
    return measurement


def rows(limit: int) -> Iterator[Row]:
    byte_level = {"model": "BPE", "split": "ByteLevel", "size": limit}
    for corpus in CORPORA:
        runs = [
            Run(train, OURS, corpus=corpus, **byte_level),
            Run(train_gigabpe, "gigabpe", corpus=corpus, size=limit),
        ]
        targets = [Target(1.25, "gigabpe"), Target(1, "gigabpe", "peak")]
        if corpus == "english":
            runs.append(Run(train, REFERENCE, once=True, corpus=corpus, **byte_level))
            targets.append(Target(3, REFERENCE))
        yield Row(f"training/BPE-ByteLevel/{corpus}", "s", runs, targets)

    for model, split in (("BPE", "Whitespace"), ("BPE", "Metaspace"), ("WordPiece", "Whitespace")):
        job = {"model": model, "split": split, "corpus": "english", "size": limit}
        runs = [Run(train, peer, once=peer != OURS, **job) for peer in (OURS, REFERENCE)]
        targets = [Target(8, REFERENCE), *([AS_FEW_TOKENS] if model != "BPE" else [])]
        yield Row(f"training/{model}-{split}/english", "s", runs, targets)

    job = {"corpus": "english", "size": min(limit, UNIGRAM_PREFIX)}
    unigram = {"model": "Unigram", "split": "Metaspace", **job}
    runs = [Run(train, peer, once=peer != OURS, **unigram) for peer in (OURS, REFERENCE)]
    runs.append(Run(train_sentencepiece, "sentencepiece", once=True, **job))
    targets = [Target(1, REFERENCE), AS_FEW_TOKENS]
    yield Row("training/Unigram-Metaspace/english", "s", runs, targets)

    # Memory follows the distinct words, of which new text keeps bringing more.
    job = byte_level | {"corpus": "english", "size": min(limit, 90 * MB)}
    tenth = job | {"size": job["size"] // 10}
    runs = [Run(train, OURS, **job), Run(train, OURS, label="a tenth", **tenth)]
    targets = [Target(1 / 11, "a tenth"), Target(1 / 1.2, "a tenth", "peak")]
    yield Row("training/ten-times-the-text/english", "s", runs, targets)

    job = byte_level | {"corpus": "english", "size": min(limit, LONG_LINE)}
    runs = [Run(train, OURS, one_line=True, **job), Run(train, OURS, label="in lines", **job)]
    yield Row("training/one-line/english", "s", runs, [Target(1 / 1.2, "in lines", "peak")])
