"""Puts the optimized library into the wheel, which then serves every Python on one platform."""

import os
import platform
import runpy
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def platform_tag() -> str:
    if sys.platform == "darwin":
        # Python may be built for two architectures, but the library is built for one.
        oldest = os.environ.get("MACOSX_DEPLOYMENT_TARGET", "11").partition(".")[0]
        return f"macosx_{max(int(oldest), 11)}_0_{platform.machine()}"
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")


class WheelHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # The Makefile installs the checkout first, and then chooses the profile itself.
        if version == "editable" and os.environ.get("TOKENLOOM_SKIP_COMPILE"):
            return
        runpy.run_path(str(Path(__file__).with_name("build.py")))["build"]("release")
        build_data.update(pure_python=False, tag=f"py3-none-{platform_tag()}")
