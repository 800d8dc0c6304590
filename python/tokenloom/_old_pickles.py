"""Opens the pickles of 0.1.0, which name some classes by private paths that are gone."""

import functools
import operator
import sys
from types import ModuleType

#: For each module of that version, where its classes are now.
_MOVED = {
    "_aliases": {"OffsetReferential": "OffsetReferential", "OffsetType": "OffsetType"},
    "_auto": {"AutoTokenizer": "AutoTokenizer"},
    "_config": {"Config": "_pretrained.config.Config"},
    "_explanation": {"Explanation": "Explanation", "Stage": "Explanation.Stage"},
    "_options": {"SplitDelimiterBehavior": "SplitDelimiterBehavior"},
    "_tiktoken": {"TiktokenEncoding": "TiktokenEncoding", "_NoSuchToken": "UnknownKeyError"},
    "corpus._records": {"BadRecord": "corpus.BadRecord"},
    "errors": {
        "_FileExistsError": "ExistingFileError",
        "_FilePermissionError": "FilePermissionError",
        "_IsADirectoryError": "IsAFolderError",
        "_NotADirectoryError": "NotAFolderError",
    },
}


def _find(module: str, name: str) -> object:
    if name not in _MOVED[module]:
        raise AttributeError(f"module 'tokenloom.{module}' has no attribute {name!r}")
    return operator.attrgetter(_MOVED[module][name])(sys.modules["tokenloom"])


def install() -> None:
    """Put a stand-in where `pickle` will look for each module. Nothing is imported until then."""
    for old in _MOVED:
        module = sys.modules.setdefault(f"tokenloom.{old}", ModuleType(f"tokenloom.{old}"))
        vars(module)["__getattr__"] = functools.partial(_find, old)
