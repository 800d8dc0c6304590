"""Trains the same pipeline with either library, for the tests of training."""

import json
import random

import pytest

import tokenloom

MODELS = ["BPE", "WordPiece", "WordLevel", "Unigram"]

on_any_build = pytest.mark.filterwarnings("ignore:this is a debug build")


def tokenizer(model="BPE", split="Whitespace", library=tokenloom, **settings):
    """`split` names a pre-tokenizer, or several with "+" between them."""
    if model in ("WordPiece", "WordLevel"):
        settings = {"unk_token": "[UNK]"} | settings
    made = library.Tokenizer(getattr(library.models, model)(**settings))
    steps = [getattr(library.pre_tokenizers, name)() for name in split.split("+") if name]
    if steps:
        made.pre_tokenizer = library.pre_tokenizers.Sequence(steps) if steps[1:] else steps[0]
    return made


def trainer(model="BPE", library=tokenloom, **options):
    if model != "BPE":
        options = {"special_tokens": ["[UNK]"]} | options
    if model == "Unigram":
        options = {"unk_token": "[UNK]"} | options
    kind = getattr(library.trainers, model.replace("BPE", "Bpe") + "Trainer")
    return kind(**{"show_progress": False} | options)


def on(texts, model="BPE", split="Whitespace", library=tokenloom, **options):
    made = tokenizer(model, split, library)
    made.train_from_iterator(texts, trainer(model, library, **options))
    return made


def model_of(made):
    return json.loads(made.to_str())["model"]


def full_of_ties(seed, alphabet="ab c\né雨'1"):
    """A few short texts in a few letters, where most pairs are as common as some other."""
    rng = random.Random(seed)
    letters = rng.sample(alphabet, rng.randint(2, len(alphabet)))
    return ["a"] + ["".join(rng.choices(letters, k=rng.randint(0, 40))) for _ in range(30)]
