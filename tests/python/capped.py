"""Loads tokenizer files and uses them under a memory cap and on a small stack.

That takes a process of their own. Without the cap, a file that asked for too much would only make
the tests slow.
"""

import json
import resource
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

CAP = 2 * 10**9
#: What a thread has on macOS and iOS.
STACK = 512 * 1024
TIME_LIMIT = 120


def outcomes(jobs):
    """For each (path, text): the `ids` and `warnings`, or the `error`'s classes and `message`."""
    request = json.dumps([(str(path), text) for path, text in jobs])
    answer = subprocess.check_output(
        [sys.executable, __file__], input=request, text=True, timeout=TIME_LIMIT
    )
    return json.loads(answer)


def use(path, text):
    import tokenloom

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            tokenizer = tokenloom.Tokenizer.from_file(path)
            ids = tokenizer.encode(text).ids
            messages = [str(warning.message) for warning in caught]
            tokenizer.decode(ids)
        except tokenloom.TokenloomError as error:
            return {"error": [kind.__name__ for kind in type(error).__mro__], "message": str(error)}
    return {"ids": ids, "warnings": messages}


if __name__ == "__main__":
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    threading.stack_size(STACK)
    with ThreadPoolExecutor(1) as thread:
        json.dump([thread.submit(use, *job).result() for job in json.load(sys.stdin)], sys.stdout)
