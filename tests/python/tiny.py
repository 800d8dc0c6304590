"""A BERT-style tokenizer that is small enough to check by eye, and needs no test data."""

from tokenloom import Tokenizer, models, normalizers, pre_tokenizers, processors

TOKENS = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "the", "cat", "sat", "on", "mat", "##s", ".", "é"]
UNK, CLS, SEP, PAD, THE, CAT, SAT, ON, MAT, S, DOT, E = range(len(TOKENS))


def bert() -> Tokenizer:
    vocab = {token: id for id, token in enumerate(TOKENS)}
    tokenizer = Tokenizer(models.WordPiece(vocab, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", SEP), ("[CLS]", CLS))
    tokenizer.add_special_tokens(TOKENS[:4])
    return tokenizer


def byte_level() -> Tokenizer:
    """One token for each byte, and no merges."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({token: id for id, token in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return tokenizer
