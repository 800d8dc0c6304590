"""Python's side of `make parity`. `protocol` describes the requests and the answers."""

import copy
import functools
import json
import sys
import warnings
from collections.abc import Iterable
from itertools import chain, pairwise
from pathlib import Path

import tokenloom
from tokenloom import AddedToken, Tokenizer, errors, models, normalizers, pre_tokenizers, trainers

from .protocol import ADD_FLAGS, pack, unpack

#: Stands for a number that is absent, as in C.
NONE = 0xFFFF_FFFF
KINDS = {
    errors.FileError: "io",
    errors.FormatError: "format",
    errors.OptionError: "option",
    errors.TextError: "text",
    errors.EncodeError: "encode",
    errors.UnknownIdError: "unknown-id",
    errors.LimitError: "limit",
    errors.TrainingError: "training",
    errors.UnsupportedTokenizerError: "unsupported",
    errors.TemplateError: "template",
}


def spaced(numbers: Iterable[int]) -> str:
    return " ".join(map(str, numbers))


def untrained(model: str, size: int) -> tuple[Tokenizer, trainers.Trainer]:
    options = {"vocab_size": size, "special_tokens": ["<unk>"], "show_progress": False}
    if model == "BPE":
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        return tokenizer, trainers.BpeTrainer(**options)
    if model == "WordPiece":
        tokenizer = Tokenizer(models.WordPiece(unk_token="<unk>"))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        return tokenizer, trainers.WordPieceTrainer(**options)
    if model == "WordLevel":
        tokenizer = Tokenizer(models.WordLevel())
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        return tokenizer, trainers.WordLevelTrainer(**options)
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return tokenizer, trainers.UnigramTrainer(**options, unk_token="<unk>")


class Session:
    """One method for each command."""

    def __init__(self) -> None:
        # What a command finds if the one before it has failed.
        self.loaded = self.tokenizer = Tokenizer(models.BPE())
        self.encode("0", "")

    def load(self, path: str) -> list[object]:
        self.loaded = self.tokenizer = Tokenizer.from_file(path)
        return [self.tokenizer.get_vocab_size()]

    def parse(self, text: str) -> list[object]:
        self.loaded = self.tokenizer = Tokenizer.from_str(text)
        return [self.tokenizer.get_vocab_size()]

    def format(self, kind: str, path: str, *own: str) -> list[object]:
        options = {"pattern": own[0], "special_tokens": {own[1]: int(own[2])}} if own else {}
        self.loaded = self.tokenizer = getattr(Tokenizer, f"from_{kind}")(path, **options)
        return [self.tokenizer.get_vocab_size()]

    def compile(self, what: str, path: str) -> None:
        Path(path).unlink(missing_ok=True)
        (self.pretrained if what == "model" else self.tokenizer).save_compiled(path)

    def reset(self) -> None:
        self.tokenizer = copy.copy(self.loaded)

    def add(self, content: str, flags: str) -> list[object]:
        options = {name: flag == "1" for name, flag in zip(ADD_FLAGS, flags, strict=True)}
        self.tokenizer.add_tokens([AddedToken(content, **options)])
        return [self.tokenizer.get_vocab_size()]

    def lengths(self, max_length: str, stride: str, padded: str) -> None:
        self.tokenizer.enable_truncation(int(max_length), stride=int(stride))
        self.tokenizer.enable_padding(length=int(padded))

    def ids(self, specials: str, text: str) -> list[str]:
        return [spaced(self.tokenizer.encode_ids(text, add_special_tokens=specials == "1"))]

    def batch(self, *texts: str) -> list[str]:
        flat = self.tokenizer.encode_flat(list(texts))
        return [spaced(flat.ids[start:end].tolist()) for start, end in pairwise(flat.bounds)]

    def encode(self, specials: str, text: str, pair: str | None = None) -> Iterable[str]:
        self.encoding = made = self.tokenizer.encode(text, pair, add_special_tokens=specials == "1")
        self.current = made.ids
        return map(spaced, [made.ids, made.type_ids, made.attention_mask, made.special_tokens_mask])

    def tokens(self) -> list[str]:
        return self.encoding.tokens

    def offsets(self) -> list[str]:
        return [spaced(chain(*self.encoding.offsets))]

    def overflow(self) -> list[str]:
        return [spaced(window.ids) for window in self.encoding.overflowing]

    def use(self, *ids: str) -> None:
        self.current = list(map(int, ids))

    def decode(self, skip: str) -> list[str]:
        return [self.tokenizer.decode(self.current, skip == "1", unknown="error")]

    def stream(self, skip: str, *stop: str) -> list[str]:
        options = {"skip_special_tokens": skip == "1", "unknown": "error", "stop": list(stop)}
        stream = self.tokenizer.decode_stream(**options)
        pieces = [stream.step(id) or "" for id in self.current]
        return [*pieces, stream.finish(), stream.stopped or ""]

    def truncate(self, max_tokens: str, keep: str, text: str) -> list[str]:
        return [self.tokenizer.truncate(text, int(max_tokens), keep=keep)]

    def chunk(self, max_tokens: str, overlap: str, *texts: str) -> Iterable[str]:
        for chunks in self.tokenizer.chunk_batch(texts, int(max_tokens), overlap=int(overlap)):
            for chunk in chunks:
                yield from (chunk.text, spaced([chunk.start, chunk.end, chunk.token_count]))

    def train(self, model: str, size: str, corpus: str, path: str, _untrained: str) -> list[str]:
        tokenizer, trainer = untrained(model, int(size))
        tokenizer.train([corpus], trainer)
        tokenizer.save(path)
        return [Path(path).read_bytes().decode()]

    def folder(self, path: str) -> list[str]:
        self.pretrained = model = tokenloom.AutoTokenizer.from_pretrained(path)
        numbers = [model.eos_token_id, model.bos_token_id, model.model_max_length]
        return [spaced(NONE if number is None else min(number, NONE) for number in numbers)]

    def reply(self, *ids: str) -> list[str]:
        return [self.pretrained.decode(list(map(int, ids)), skip_special_tokens=False)]

    def chat(self, tool: str, *messages: str) -> list[str]:
        chat = [json.loads(message) for message in messages], [json.loads(tool)] if tool else None
        apply = functools.partial(self.pretrained.apply_chat_template, *chat, True)
        return [
            apply(tokenize=False),
            spaced(apply()),
            spaced(apply(sanitize_control_tokens=False)),
        ]

    def mask(self, *messages: str) -> list[str]:
        chat = [json.loads(message) for message in messages]
        options = {"return_dict": True, "return_assistant_tokens_mask": True}
        columns = self.pretrained.apply_chat_template(chat, **options)
        return [spaced(columns["input_ids"]), spaced(columns["assistant_masks"])]


def main() -> None:
    warnings.simplefilter("ignore", errors.TokenloomWarning)
    session = Session()
    for line in sys.stdin:
        command, fields = unpack(line.rstrip("\n"))
        try:
            print(pack("ok", getattr(session, command)(*fields) or []))
        except errors.TokenloomError as error:
            kind = next((kind for type, kind in KINDS.items() if isinstance(error, type)), "other")
            print(pack("error", [kind, error]))


if __name__ == "__main__":
    main()
