"""The tokenizer of SGLang with its plugin on: python sglang_tokenizer.py MODEL"""

import os
import sys

from sglang.srt.hf_transformers.tokenizer import get_tokenizer
from sglang.srt.plugins import load_plugins

os.environ["SGLANG_PLUGINS"] = "tokenloom"
load_plugins()  # The server does this as it starts.
tokenizer = get_tokenizer(sys.argv[1])

print("backend:", type(tokenizer.backend_tokenizer).__module__)
print("text:", tokenizer.decode(tokenizer.encode("Hello, naïve 雨!"), skip_special_tokens=True))
