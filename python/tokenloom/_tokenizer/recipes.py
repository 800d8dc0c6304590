"""The pipelines that a new tokenizer starts from, each with the trainer that suits it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from .. import decoders, errors, models, normalizers, pre_tokenizers, processors, trainers
from .._checks import arguments, wording
from .._components import values
from .._components.added_token import AddedToken
from .._native import objects
from .tokenizer import Tokenizer


class Preset(NamedTuple):
    """An untrained tokenizer, its special tokens, and where they go around one text and a pair."""

    build: Callable[[], Tokenizer]
    special_tokens: tuple[str, ...]
    template: tuple[str, str] | None = None


def _gpt() -> Tokenizer:
    return Tokenizer(models.BPE())


def _bert() -> Tokenizer:
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


def _llama() -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    # Metaspace adds no space to a text that starts with one, so decoding would take that one away.
    tokenizer.normalizer = normalizers.Prepend("▁")
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never")
    tokenizer.decoder = decoders.Sequence(
        [
            decoders.Replace("▁", " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", left=1),
        ]
    )
    return tokenizer


def _unigram() -> Tokenizer:
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    return tokenizer


PRESETS = {
    "gpt": Preset(_gpt, ("<|endoftext|>",)),
    "bert": Preset(
        _bert,
        ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"),
        ("[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1"),
    ),
    "llama": Preset(_llama, ("<unk>", "<s>", "</s>"), ("<s> $A", "<s> $A <s>:1 $B:1")),
    "unigram": Preset(_unigram, ("<pad>", "</s>", "<unk>"), ("$A </s>", "$A </s> $B </s>")),
}


def recipe(
    preset: str = "gpt",
    *,
    vocab_size: int | None = None,
    pattern: str | values.Regex | None = None,
    digits: int | None = None,
    lowercase: bool = False,
    special_tokens: Iterable[str | AddedToken] = (),
    reserved_tokens: int | None = None,
) -> tuple[Tokenizer, trainers.Trainer]:
    """An untrained tokenizer and its trainer, set up as `tokenloom train` sets them up.

    Args:
        preset: "gpt" is BPE over bytes, which suits every script and gives any text back. The
            others are "bert" (WordPiece), "llama" (BPE with byte fallback) and "unigram".
        vocab_size: The most tokens to have, all kinds included. By default, the trainer's.
        pattern: How "gpt" splits text into words: a regular expression, or one of "o200k" (the
            default), "gpt2", "llama3", "qwen", "qwen3.5" and "tekken".
        digits: The most digits in a token, in place of the named pattern's own number.
        lowercase: Lower the case of all text first.
        special_tokens: They follow the preset's own, such as `<|endoftext|>`.
        reserved_tokens: How many spare special tokens follow those, to be renamed later.
    """
    style = PRESETS[arguments.choice(preset, "preset", PRESETS)]
    tokenizer = style.build()
    if preset == "gpt":
        _split_into_bytes(tokenizer, pattern, digits)
    elif pattern is not None or digits is not None:
        name = wording.option("digits" if pattern is None else "pattern")
        raise errors.OptionError(f"{name} applies only to the gpt preset, not to {preset}")
    if arguments.flag(lowercase, "lowercase"):
        steps = [normalizers.Lowercase(), tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([step for step in steps if step is not None])
    if style.template:
        numbered = [(token, id) for id, token in enumerate(style.special_tokens)]
        tokenizer.post_processor = processors.TemplateProcessing(
            *style.template, special_tokens=[it for it in numbered if it[0] in style.template[1]]
        )

    trainer = tokenizer.model.get_trainer()
    if isinstance(trainer, trainers.UnigramTrainer):
        trainer.unk_token = "<unk>"
    given = arguments.items(special_tokens, "special_tokens", "a list of str or AddedToken")
    trainer.special_tokens = [*{str(it): it for it in [*style.special_tokens, *given]}.values()]
    trainer.reserved_tokens = reserved_tokens
    if vocab_size is not None:
        trainer.vocab_size = vocab_size
    return tokenizer, trainer


def _split_into_bytes(tokenizer: Tokenizer, pattern: object, digits: object) -> None:
    source = None if pattern is None else values.pattern(pattern, "pattern").popitem()[1]
    most = None if digits is None else arguments.natural(digits, "digits")
    tokenizer._native.set_part(objects.Part.PRE_TOKENIZER, objects.byte_level_words(source, most))
