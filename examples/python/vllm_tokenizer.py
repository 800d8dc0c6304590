"""The tokenizer of `vllm serve MODEL --tokenizer-mode tokenloom`: python vllm_tokenizer.py MODEL"""

import sys

from vllm.plugins import load_general_plugins
from vllm.tokenizers import get_tokenizer

load_general_plugins()  # The server does this as it starts.
tokenizer = get_tokenizer(sys.argv[1], tokenizer_mode="tokenloom")

print("backend:", type(tokenizer.backend_tokenizer).__module__)
print("text:", tokenizer.decode(tokenizer.encode("Hello, naïve 雨!"), skip_special_tokens=True))
