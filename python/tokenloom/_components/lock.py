"""The lock that makes an edit one step, though it changes both the engine and what Python keeps.

There is one for the process, because tokenizers share components, and editing one of those edits
them all. Encoding takes it only to look something up for the first time after an edit.
"""

import os
import threading

EDITING = threading.RLock()

if hasattr(os, "register_at_fork"):
    # A child would inherit half an edit, and a lock that no thread of its own can release.
    os.register_at_fork(
        before=EDITING.acquire, after_in_parent=EDITING.release, after_in_child=EDITING.release
    )
