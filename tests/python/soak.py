"""Makes mixed calls from several threads for a while, and fails unless memory stays flat.

Floods of words that never repeat soon fill every word cache, so any growth after that is a leak.
A small one could hide among the full caches, so with glibc, what is allocated must also fall back
once they are freed. Each result is checked too.

Usage: python soak.py [MINUTES], or `make soak`
"""

import contextlib
import copy
import ctypes
import gc
import pickle
import platform
import random
import statistics
import string
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

import tiny
import tokenloom
from tokenloom import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers

THREADS, SAMPLES = 4, 30
#: Caches fill during the first third. After it, the allocator's noise stays below this.
ALLOWED_GROWTH = 1.05
#: A first round makes NumPy and the tables that last as long as the process. Beyond those, so many
#: megabytes may stay allocated.
FIRST_ROUND_SECONDS, ALLOWED_REST = 15, 2
GENERAL = pre_tokenizers.Sequence(
    [pre_tokenizers.Split(Regex(r"\w{1,20}"), "isolated"), pre_tokenizers.UnicodeScripts()]
)
ALPHABETS = ("etaoinshrdlu", "etaoin_.(){}09", "éèàüßøabc", "абвгдежз", "雨の日本語한글", "😁🌧a")
#: Turns random bytes into words of about eight letters.
FLOOD_LETTERS = (string.ascii_lowercase * 9)[:224].ljust(256).encode()


def make_text(rng, words):
    letters = rng.choice(ALPHABETS)
    return " ".join("".join(rng.choices(letters, k=rng.randint(1, 12))) for _ in range(words))


def train(rng, kind):
    model, splitter, trainer = {
        "bytes": (models.BPE(), pre_tokenizers.ByteLevel(False), trainers.BpeTrainer),
        "general": (models.BPE(), GENERAL, trainers.BpeTrainer),
        "wordpiece": (models.WordPiece(), pre_tokenizers.Whitespace(), trainers.WordPieceTrainer),
        "unigram": (models.Unigram(), pre_tokenizers.Metaspace(), trainers.UnigramTrainer),
    }[kind]
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = splitter
    options = {"vocab_size": 400, "special_tokens": ["[UNK]", "[PAD]"], "show_progress": False}
    options |= {"unk_token": "[UNK]"} if kind == "unigram" else {}
    tokenizer.train_from_iterator([make_text(rng, 20) for _ in range(40)], trainer(**options))
    return tokenizer


def encode_one(rng, tokenizer):
    text = make_text(rng, rng.choice([3, 50, 1000]))
    encoding = tokenizer.encode(text)
    assert encoding.ids == tokenizer.encode_ids(text)
    assert len(encoding.tokens) == len(encoding.offsets) == tokenizer.count(text)
    encoding.truncate(8, stride=2)
    encoding.pad(12)
    assert len(pickle.loads(pickle.dumps(encoding)).overflowing) == len(encoding.overflowing)


def encode_many(rng, tokenizer):
    texts = [make_text(rng, 60) for _ in range(rng.choice([2, 200]))]
    flat = tokenizer.encode_flat(texts, offsets=rng.random() < 0.5)
    assert [ids.tolist() for ids in flat] == [each.ids for each in tokenizer.encode_batch(texts)]
    assert tokenizer.encode_arrays(texts, texts, max_length=32).input_ids.shape == (len(texts), 32)


def flood(rng, tokenizer):
    texts = [rng.randbytes(20_000).translate(FLOOD_LETTERS).decode() for _ in range(25)]
    assert tokenizer.encode_flat(texts)[-1].tolist() == tokenizer.encode_ids(texts[-1])


def decode(rng, tokenizer):
    ids = rng.choices(range(tokenizer.get_vocab_size() + 5), k=200)
    stream = tokenizer.decode_stream()
    text = "".join(stream.step(id) or "" for id in ids) + stream.finish()
    assert [text] == [tokenizer.decode(ids)] == tokenizer.decode_batch([ids])


def edit(rng, tokenizer):
    twin, word = copy.deepcopy(tokenizer), f"<{rng.random()}>"
    twin.normalizer = normalizers.NFC()
    twin.add_tokens([word])
    assert twin.encode_ids(word, add_special_tokens=False) == [twin.token_to_id(word)]


def reload(rng, tokenizer):
    with tempfile.TemporaryDirectory() as folder:
        tokenizer.save(path := Path(folder, "tokenizer.json"))
        assert Tokenizer.from_file(path).get_vocab() == tokenizer.get_vocab()


def fail(rng, tokenizer):
    for call, argument in ((tokenizer.encode_flat, ["a", "\ud800"]), (Tokenizer.from_str, "{")):
        with contextlib.suppress(tokenloom.TokenloomError):
            call(argument)
            raise AssertionError(f"{argument!r} was accepted")


def retrain(rng, tokenizer):
    assert train(rng, "bytes").get_vocab_size() == 400


CALLS = {
    encode_one: 40,
    encode_many: 10,
    flood: 10,
    decode: 20,
    edit: 4,
    reload: 2,
    fail: 4,
    retrain: 1,
}


def work(seed, tokenizers, deadline):
    rng, count = random.Random(seed), 0
    while time.monotonic() < deadline:
        (call,) = rng.choices([*CALLS], CALLS.values())
        call(rng, rng.choice(tokenizers))
        count += 1
    return count


class Mallinfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def allocated():
    """The megabytes that malloc has handed out. Its resident size also has much that is free."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Mallinfo
    _, _, _, _, mapped, _, _, in_heaps, _, _ = mallinfo().counts
    return (mapped + in_heaps) / 1e6


def soak(seconds):
    """The resident megabytes at even intervals."""
    rng, sizes = random.Random(0), []
    tokenizers = [train(rng, kind) for kind in ("bytes", "general", "wordpiece", "unigram")]
    tokenizers.append(tiny.bert())
    deadline = time.monotonic() + seconds
    with ThreadPoolExecutor(THREADS) as pool:
        workers = [pool.submit(work, seed, tokenizers, deadline) for seed in range(THREADS)]
        while len(sizes) < SAMPLES and not any(w.done() and w.exception() for w in workers):
            time.sleep(seconds / SAMPLES)
            sizes.append(psutil.Process().memory_info().rss / 1e6)
            print(f"{sizes[-1]:.0f}", end=" ", flush=True)
    print(f"MB, over {sum(worker.result() for worker in workers):,} rounds of calls")
    return sizes


if __name__ == "__main__":
    warnings.simplefilter("ignore", tokenloom.TokenloomWarning)
    has_glibc = platform.libc_ver()[0] == "glibc"
    soak(FIRST_ROUND_SECONDS)
    gc.collect()
    before = allocated() if has_glibc else 0
    sizes = soak(60 * float(sys.argv[1] if sys.argv[1:] else 10))
    gc.collect()
    third, rest = SAMPLES // 3, allocated() - before if has_glibc else 0
    middle, last = statistics.median(sizes[third:-third]), statistics.median(sizes[-third:])
    print(f"The middle third took {middle:.0f} MB, and the last third {last:.0f} MB.")
    if has_glibc:
        print(f"Without the tokenizers, {rest:.1f} MB more is allocated than before.")
    sys.exit("Memory grows." if last > ALLOWED_GROWTH * middle or rest > ALLOWED_REST else 0)
