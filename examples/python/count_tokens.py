"""A tiktoken program, with only its import changed.

Usage: python count_tokens.py TEXT
"""

import sys

import tokenloom.tiktoken as tiktoken

text = " ".join(sys.argv[1:]) or "How many tokens is this?"
base = tiktoken.encoding_for_model("gpt-4")
ids = base.encode(text)
print(f"{len(ids)} tokens: {ids}")

chat = tiktoken.Encoding(
    "cl100k_chat",
    pat_str=base._pat_str,
    mergeable_ranks=base._mergeable_ranks,
    special_tokens={**base._special_tokens, "<|im_start|>": 100264, "<|im_end|>": 100265},
)
start, end = map(chat.encode_single_token, ["<|im_start|>", "<|im_end|>"])
print("as a message:", [start, *chat.encode_ordinary(text), end])
