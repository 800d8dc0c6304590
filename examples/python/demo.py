"""Train a byte-level tokenizer, save it, load it again, then encode and decode with it."""

import argparse
import sysconfig
import tempfile
import time
from pathlib import Path

import tokenloom
from tokenloom import BPE, BPETrainer, Tokenizer, corpus, pre_tokenizers

SENTENCE = "Hello, y'all! How are you 😁 ?"
#: The speed is measured on about this many characters, so a large corpus need not fit in memory.
SAMPLE = 100_000_000


def python_library() -> list[Path]:
    """Some megabytes of English and code that every Python has."""
    library = Path(sysconfig.get_path("stdlib"))
    folders = (".", "asyncio", "email", "http", "logging", "pydoc_data", "unittest")
    return sorted(file for folder in folders for file in (library / folder).glob("*.py"))


def sample(files: list[Path]) -> list[str]:
    texts, left = [], SAMPLE
    for lines in corpus.read_documents(files, input_format="text", split="line"):
        texts.append("".join(lines))
        if (left := left - len(texts[-1])) <= 0:
            break
    return texts


def demo(files: list[Path], vocab_size: int) -> None:
    tokenizer = Tokenizer(BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    start = time.perf_counter()
    tokenizer.train(files, BPETrainer(vocab_size=vocab_size, special_tokens=["<|endoftext|>"]))
    seconds = time.perf_counter() - start
    print(f"Learned {tokenizer.get_vocab_size():,} tokens in {seconds:.2f} s.")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tokenizer.json")
        tokenizer.save(path)
        tokenizer = Tokenizer.from_file(path)
        print(f"Saved and reloaded {path.name}, of {path.stat().st_size:,} bytes.")

    encoding = tokenizer.encode(SENTENCE)
    print("\ntext:   ", SENTENCE)
    print("tokens: ", encoding.tokens, "(Ġ spells a space)")
    print("ids:    ", encoding.ids)
    print("decoded:", tokenizer.decode(encoding.ids))

    texts = sample(files)
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    tokenizer.encode_flat([SENTENCE])  # The first call imports NumPy.
    start = time.perf_counter()
    flat = tokenizer.encode_flat(texts)
    seconds = time.perf_counter() - start
    print(
        f"\nEncoded {megabytes:.1f} MB into {len(flat.ids):,} tokens at "
        f"{megabytes / seconds:,.0f} MB/s, on {tokenloom.get_threads()} threads:\n"
    )
    print(tokenizer.explain())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="text files (default: Python's own)")
    parser.add_argument("--vocab-size", type=int, default=30_000)
    arguments = parser.parse_args()
    try:
        demo(arguments.files or python_library(), arguments.vocab_size)
    except tokenloom.TokenloomError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
