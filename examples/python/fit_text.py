"""Fit a document to a model: its start for a prompt, its chunks, and a reply that stops."""

import argparse
from pathlib import Path

from tokenloom import Tokenizer, TokenloomError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("document", type=Path, help="a text file in UTF-8")
    parser.add_argument("--tokenizer", default="openai-community/gpt2", help="a Hub name or folder")
    parser.add_argument("--max-tokens", type=int, default=128)
    arguments = parser.parse_args()
    try:
        text = arguments.document.read_text(encoding="utf-8-sig")
        tokenizer = Tokenizer.from_pretrained(arguments.tokenizer)
        start = tokenizer.truncate(text, arguments.max_tokens)
        chunks = tokenizer.chunk(text, arguments.max_tokens, overlap=arguments.max_tokens // 8)
    except (OSError, UnicodeError, TokenloomError) as error:
        parser.exit(1, f"{error}\n")

    print(f"The first {len(start):,} of {len(text):,} characters fit.")
    for chunk in chunks:
        print(f"{chunk.start}-{chunk.end}, {chunk.token_count} tokens: {chunk.text[:40]!r}")

    # These ids stand in for a model that goes on to write the user's next turn.
    generated = tokenizer.encode_ids("It is about cats.\nUser: Thanks!", add_special_tokens=False)
    stream, reply = tokenizer.decode_stream(stop=["\nUser:"]), ""
    for id in generated:
        reply += stream.step(id) or ""
        if stream.stopped:
            break
    reply += stream.finish()
    print(f"The reply {reply!r} stopped at {stream.stopped!r}.")


if __name__ == "__main__":
    main()
