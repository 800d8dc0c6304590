"""Runs one job in this process. `runner` starts it, and reads the last line that it prints."""

import dataclasses
import importlib
import json
import os
import sys

from .rows import THREADS

# Not every peer has a setting for its threads.
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
module, function, peer, arguments = json.loads(sys.argv[1])
measurement = getattr(importlib.import_module(module), function)(peer, **arguments)
print("\n" + json.dumps(dataclasses.asdict(measurement)), flush=True)
# Taking a large tokenizer apart can last longer than the job did.
os._exit(0)
