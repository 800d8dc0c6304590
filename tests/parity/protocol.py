"""What the three programs are asked, and how they answer.

A request is a line: a command, then its fields in hexadecimal, each after one space. So is an
answer, which starts with `ok`, or with `error` and has the error's kind and message as its fields.
Numbers are decimal text, and a list of them is one field.

    load PATH, parse JSON   take a tokenizer                        the vocabulary's size
    format KIND PATH [PATTERN TOKEN ID]   take a sentencepiece, tiktoken, tekken or gguf file
    compile WHAT PATH       save the `tokenizer` or `model` compiled
    reset                   go on with a copy of that tokenizer
    add TOKEN FLAGS         flags are 0 or 1 for each of ADD_FLAGS  the vocabulary's size
    lengths MAX STRIDE PAD  store truncation and padding
    ids SPECIALS TEXT       the cheapest call                       the ids
    batch TEXT...           the bulk call                           the ids of each
    encode SPECIALS TEXT [PAIR]                                     ids, type ids and both masks
    tokens, offsets, overflow   of that encoding                    offsets count code points
    use ID...               in place of that encoding's ids
    decode SKIP             of those ids                            the text
    stream SKIP STOP...     of those ids                            its pieces, and what stopped it
    truncate MAX KEEP TEXT                                          the text that is kept
    chunk MAX OVERLAP TEXT...                                       of each: text, start, end, count
    train MODEL SIZE CORPUS PATH UNTRAINED                          the file saved at PATH
    folder PATH             take a model's folder, or its one file  EOS and BOS ids, its limit
    reply ID...             decode as its config says               the text
    chat TOOL MESSAGE...    each as JSON; TOOL may be empty         the text, its ids, and unguarded
    mask MESSAGE...                                                 the ids, the assistant's mask

Python and Swift put an untrained tokenizer together from their own components. C has none, and
reads UNTRAINED.
"""

from collections.abc import Iterable

ADD_FLAGS = ("special", "normalized", "single_word", "lstrip", "rstrip")


def pack(word: str, fields: Iterable[object]) -> str:
    return " ".join([word, *(str(field).encode().hex() for field in fields)])


def unpack(line: str) -> tuple[str, list[str]]:
    word, *fields = line.split(" ")
    return word, [bytes.fromhex(field).decode(errors="backslashreplace") for field in fields]
