"""Runs `ray_cases.py` in a network namespace that has only loopback.

Ray looks for a route to a public DNS server as it starts, so it never starts anywhere else.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile

import pytest

import data

ISOLATED = ["unshare", "--net", "--map-root-user"]


def test_on_real_ray():
    data.need(importlib.util.find_spec("ray"), "Ray is not installed")
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("this machine cannot make a network namespace")
    cases = data.ROOT / "tests/python/ray_cases.py"
    # The paths of Ray's sockets must be short, which pytest's folders are not.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        variables = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_TMPDIR": folder}
        # Ray gives up on its workers too soon for a busy machine.
        variables |= {"RAY_worker_register_timeout_seconds": "200"}
        # Ray keeps a cluster's token in the home folder.
        variables |= {"HOME": folder, "PYTHONUNBUFFERED": "1"}
        paths = [cases.parent, data.ROOT, *filter(None, [os.environ.get("PYTHONPATH")])]
        variables["PYTHONPATH"] = os.pathsep.join(map(str, paths))
        # Without bytecode, each of Ray's many processes would take seconds to compile it afresh.
        variables |= {"PYTHONDONTWRITEBYTECODE": ""}
        options = ["--quiet", "--exitfirst", "--tb=short", "--basetemp", f"{folder}/t"]
        run = subprocess.run(
            [*ISOLATED, sys.executable, "-m", "pytest", *options, cases],
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=600,
        )
    assert run.returncode == 0, run.stdout + run.stderr
