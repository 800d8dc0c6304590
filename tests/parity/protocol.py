"""What the three programs are asked, and how they answer.

A request is a line: a command, then its fields in hexadecimal, each after one space. So is an
answer, which starts with `ok`, or with `error` and has the error's kind and message as its fields.
Numbers are decimal text, and a list of them is one field.

    load PATH, parse JSON   take a tokenizer                        the vocabulary's size
    reset                   go on with a copy of that tokenizer
    add TOKEN FLAGS         flags are 0 or 1 for each of ADD_FLAGS  the vocabulary's size
    lengths MAX STRIDE PAD  store truncation and padding
    ids SPECIALS TEXT       the cheapest call                       the ids
    batch TEXT...           the bulk call                           the ids of each
    encode SPECIALS TEXT [PAIR]                                     ids, type ids and both masks
    tokens, offsets, overflow   of that encoding                    offsets count code points
    use ID...               in place of that encoding's ids
    decode SKIP, stream SKIP    of those ids                        the text, or its pieces
    train MODEL SIZE CORPUS PATH UNTRAINED                          the file saved at PATH
    folder PATH             take a model's folder                   its `eos_token`
    chat TOOL MESSAGE...    each as JSON; TOOL may be empty         the text, and its ids

Python and Swift put an untrained tokenizer together from their own components. C has none, and
reads UNTRAINED. It has no `folder` or `chat` either.
"""

from collections.abc import Iterable

ADD_FLAGS = ("special", "normalized", "single_word", "lstrip", "rstrip")
NOT_IN_C = ("folder", "chat")


def pack(word: str, fields: Iterable[object]) -> str:
    return " ".join([word, *(str(field).encode().hex() for field in fields)])


def unpack(line: str) -> tuple[str, list[str]]:
    word, *fields = line.split(" ")
    return word, [bytes.fromhex(field).decode(errors="backslashreplace") for field in fields]
