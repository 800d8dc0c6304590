"""Ways to stop a packing job."""

import itertools
import os
import signal
import sys


def stop_at(shard, how):
    def progress(now):
        if now.shards >= shard:
            how()

    return progress


def interrupt():
    raise KeyboardInterrupt


def exit_code_of(work):
    """Run `work` in a child process, which it may kill."""
    if (child := os.fork()) == 0:
        sys.dont_write_bytecode = True  # Under a limit on files' size, it would be cut short.
        try:
            work()
            os._exit(0)
        except OSError as error:
            os._exit(error.errno)
        finally:
            os._exit(99)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def is_killed_at(step, work):
    """Run `work` in a child that gets `kill -9` before that step on disk, if it takes so many."""
    steps = itertools.count()

    def fatal(function):
        def call(*arguments, **options):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*arguments, **options)

        return call

    def doomed():
        for name in ("fsync", "rename", "replace", "unlink", "rmdir"):
            setattr(os, name, fatal(getattr(os, name)))
        work()

    code = exit_code_of(doomed)
    assert code in (0, -signal.SIGKILL)
    return code != 0
