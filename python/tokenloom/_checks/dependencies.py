"""Imports the packages that only some features need."""

import importlib
from typing import Any

from ..errors import MissingDependencyError


def require(module: str, purpose: str, extra: str) -> Any:
    """The module, or an error that names the extra which installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise MissingDependencyError(
            f"{purpose} needs {package}: pip install 'tokenloom[{extra}]'"
        ) from error
