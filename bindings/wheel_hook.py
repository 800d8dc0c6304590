"""Puts the optimized library into the wheel, which then serves every Python on one platform."""

import os
import runpy
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class WheelHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # The Makefile installs the checkout first, and then chooses the profile itself.
        if version == "editable" and os.environ.get("TOKENLOOM_SKIP_COMPILE"):
            return
        runpy.run_path(str(Path(__file__).with_name("build.py")))["build"]("release")
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
