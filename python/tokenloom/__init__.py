"""Fast, exact tokenizers. Code written for `tokenizers` 0.23 runs after changing the import.

>>> Tokenizer.from_pretrained("bert-base-cased").encode("Hey there!").tokens
['[CLS]', 'Hey', 'there', '!', '[SEP]']
"""

from . import decoders as decoders
from . import implementations as implementations
from . import models as models
from . import normalizers as normalizers
from . import pre_tokenizers as pre_tokenizers
from . import processors as processors
from . import trainers as trainers
from ._added_token import AddedToken as AddedToken
from ._arrays import Arrays as Arrays
from ._arrays import FlatEncoding as FlatEncoding
from ._decoder import TextStream as TextStream
from ._encoding import Encoding as Encoding
from ._explanation import Explanation as Explanation
from ._native import ffi as _ffi
from ._native import lib as _lib
from ._options import Regex as Regex
from ._threads import get_threads as get_threads
from ._threads import set_threads as set_threads
from ._tokenizer import Tokenizer as Tokenizer
from .errors import *  # noqa: F403
from .implementations import BertWordPieceTokenizer as BertWordPieceTokenizer
from .implementations import ByteLevelBPETokenizer as ByteLevelBPETokenizer
from .implementations import CharBPETokenizer as CharBPETokenizer
from .implementations import SentencePieceBPETokenizer as SentencePieceBPETokenizer
from .implementations import SentencePieceUnigramTokenizer as SentencePieceUnigramTokenizer
from .models import BPE as BPE
from .pre_tokenizers import Whitespace as Whitespace
from .trainers import BpeTrainer as BpeTrainer
from .trainers import WordCounts as WordCounts

BPETrainer = BpeTrainer

__version__: str = _ffi.string(_lib.tl_version()).decode()
