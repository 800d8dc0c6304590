"""Random text that is dense in the places where tokenizers go wrong."""

import random

WORDS = "the The THE hello world in ing a I unaffable camelCase HTTPServer snake_case x86 e.g."
FRAGMENTS = (
    WORDS.split(),
    [" ", " ", " ", "  ", "    ", "\n", "\n\n", "\r\n", "\r", "\t", " \n ", "\x0b", "\x0c"],
    ["\x85", "\xa0", "\u1680", "\u2003", "\u2028", "\u202f", "\u3000", "\x1c", "\u180e"],
    ["'s", "'t", "'re", "'VE", "'m", "'Ll", "'d", "'", "’s", "'ſ", "''"],
    ["0", "12", "345", "6789", "3.14", "١٢٣٤", "²", "½", "Ⅷ", "１２"],
    [*'.,!?-_/\\#$%^`~()[]<>"', "...", "##", "//\n", "—", "。", "«", "€", "<0x41>"],
    ["\0", "\x01", "\x7f", "\xad", "\u200b", "\u200d", "\ufeff", "\ufffd", "\ue000", "\U0010ffff"],
    ["é", "e\u0301", "\u0301", "a\u0323\u0307", "a\u0307\u0323", "\u212b", "\u037e", "ǅ", "ʰ"],
    ["İ", "ß", "ẞ", "ΟΔΟΣ", "ﬁ", "ﷺ", "㍿", "ｶﾞ", "Ａ", "™", "…", "¨"],
    [
        "雨",
        "中文",
        "𠀀",
        "ひらがな",
        "カー",
        "한글",
        "\u1112\u1161\u11ab",
        "ไทย",
        "हिन्दी",
        "رَّ",
        "Привет",
    ],
    ["😁", "👩\u200d👩\u200d👧", "🇫🇷", "❤\ufe0f", "▁", "▁▁", "Ġ", "Ċ"],
)


def code_point(rng: random.Random) -> str:
    value = rng.randrange(rng.choice([0x80, 0x800, 0x3400, 0x20000, 0x110000]))
    return "?" if 0xD800 <= value < 0xE000 else chr(value)


def text(rng: random.Random, extra: list[str] | None = None) -> str:
    """Up to a few SIMD blocks, from a few kinds of fragment and those of `extra`."""
    kinds = [FRAGMENTS[0], FRAGMENTS[1], *rng.sample(FRAGMENTS, rng.randint(1, 4))]
    kinds += [extra] if extra else []
    parts = (
        code_point(rng) if rng.random() < 0.05 else rng.choice(rng.choice(kinds))
        for _ in range(rng.choice([0, 1, 2, 3, 5, 8, 20, 70]))
    )
    return "".join(part * rng.choice([1] * 30 + [2, 3, 17]) for part in parts)
