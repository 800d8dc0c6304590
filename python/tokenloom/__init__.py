"""Fast, exact tokenizers. Code written for `tokenizers` 0.23 runs after changing the import.

>>> Tokenizer.from_pretrained("bert-base-cased").encode("Hey there!").tokens
['[CLS]', 'Hey', 'there', '!', '[SEP]']
"""

import importlib as _importlib
import typing as _typing

from . import _old_pickles
from . import decoders as decoders
from . import implementations as implementations
from . import models as models
from . import normalizers as normalizers
from . import pre_tokenizers as pre_tokenizers
from . import processors as processors
from . import trainers as trainers
from ._checks.omitted import NormalizedString as NormalizedString
from ._checks.omitted import PreTokenizedString as PreTokenizedString
from ._components.added_token import AddedToken as AddedToken
from ._components.values import Regex as Regex
from ._components.values import SplitDelimiterBehavior as SplitDelimiterBehavior
from ._native import VERSION as _VERSION
from ._native.threads import get_threads as get_threads
from ._native.threads import set_threads as set_threads
from ._pretrained.auto import AutoTokenizer as AutoTokenizer
from ._pretrained.batch_encoding import BatchEncoding as BatchEncoding
from ._results.arrays import Arrays as Arrays
from ._results.arrays import FlatEncoding as FlatEncoding
from ._results.chunk import Chunk as Chunk
from ._results.encoding import Encoding as Encoding
from ._results.explanation import Explanation as Explanation
from ._tokenizer.decode import TextStream as TextStream
from ._tokenizer.input_types import EncodeInput as EncodeInput
from ._tokenizer.input_types import InputSequence as InputSequence
from ._tokenizer.input_types import OffsetReferential as OffsetReferential
from ._tokenizer.input_types import Offsets as Offsets
from ._tokenizer.input_types import OffsetType as OffsetType
from ._tokenizer.input_types import PreTokenizedEncodeInput as PreTokenizedEncodeInput
from ._tokenizer.input_types import PreTokenizedInputSequence as PreTokenizedInputSequence
from ._tokenizer.input_types import TextEncodeInput as TextEncodeInput
from ._tokenizer.input_types import TextInputSequence as TextInputSequence
from ._tokenizer.recipes import recipe as recipe
from ._tokenizer.tiktoken_encoding import TiktokenEncoding as TiktokenEncoding
from ._tokenizer.tokenizer import Tokenizer as Tokenizer
from .errors import *  # noqa: F403
from .implementations import BertWordPieceTokenizer as BertWordPieceTokenizer
from .implementations import ByteLevelBPETokenizer as ByteLevelBPETokenizer
from .implementations import CharBPETokenizer as CharBPETokenizer
from .implementations import SentencePieceBPETokenizer as SentencePieceBPETokenizer
from .implementations import SentencePieceUnigramTokenizer as SentencePieceUnigramTokenizer
from .models import BPE as BPE
from .models import Token as Token
from .pre_tokenizers import Whitespace as Whitespace
from .trainers import BpeTrainer as BpeTrainer
from .trainers import WordCounts as WordCounts

BPETrainer = BpeTrainer

# A pickle names its class's module, so that must be one that is here to stay.
for _class in (*globals().values(), Explanation.Stage):
    if isinstance(_class, type) and _class.__module__.startswith("tokenloom._"):
        _class.__module__ = __name__
_old_pickles.install()

__version__ = _VERSION

#: The functions that are imported on first use, and where from.
_LATE = {
    "accelerate": "._integrations.transformers",
    "pack": ".corpus",
    "patch_transformers": "._integrations.transformers",
    "unpatch_transformers": "._integrations.transformers",
}

if _typing.TYPE_CHECKING:
    from . import corpus as corpus
    from . import ray as ray
    from . import tiktoken as tiktoken
    from ._integrations.transformers import accelerate as accelerate
    from ._integrations.transformers import patch_transformers as patch_transformers
    from ._integrations.transformers import unpatch_transformers as unpatch_transformers
    from .corpus import pack as pack
else:

    def __getattr__(name: str) -> object:
        """Corpus jobs and integrations are imported on first use, which spares others the time."""
        if name in ("corpus", "ray", "tiktoken"):
            return _importlib.import_module(f".{name}", __name__)
        if name in _LATE:
            return getattr(_importlib.import_module(_LATE[name], __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
