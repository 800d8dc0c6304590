"""Python's side of test_hub_scenarios.py: a request on each line, and an answer for each."""

import importlib
import json
import os
import sys
import time
import warnings

from huggingface_hub import constants, snapshot_download

import tokenloom
from tokenloom import errors

KINDS = {
    errors.HubNotFoundError: "not found",
    errors.HubAccessError: "denied",
    errors.HubError: "unavailable",
    errors.OptionError: "option",
    errors.TokenloomError: "other",
}


def load(name, plain=False, **options):
    kind = tokenloom.Tokenizer if plain else tokenloom.AutoTokenizer
    tokenizer = kind.from_pretrained(name, **options)
    words = [str(tokenizer.encode("cat <new> <end>", add_special_tokens=False).ids)]
    if not plain and tokenizer.chat_template:
        chat = [{"role": "user", "content": "Hi"}]
        for choice in ({}, {"tools": [{"name": "f"}]}, {"chat_template": "rag"}):
            try:
                words.append(tokenizer.apply_chat_template(chat, tokenize=False, **choice))
            except errors.TemplateError:
                words.append("-")
    return " ".join(words)


def answer(request, sleep=time.sleep):
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["env"])
    importlib.reload(constants)  # It reads the variables as it is imported.
    time.sleep = sleep if request["waits"] else lambda seconds: None
    if "download" in request:
        return snapshot_download(request["load"]["name"], allow_patterns=request["download"])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", errors.TokenloomWarning)
        try:
            return {"gives": load(**request["load"]), "warns": bool(caught)}
        except errors.TokenloomError as error:
            kind = next(kind for type, kind in KINDS.items() if isinstance(error, type))
            return {"fails": kind, "says": str(error)}


for line in sys.stdin:
    print(json.dumps(answer(json.loads(line))), flush=True)
