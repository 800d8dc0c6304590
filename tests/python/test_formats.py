"""SentencePiece, tiktoken and GGUF files, each beside its maker's library."""

import base64
import functools
import io
import json
import unicodedata

import gguf
import numpy
import pytest
import sentencepiece
import tiktoken
from tiktoken_ext.openai_public import r50k_pat_str

import data
from tokenloom import (
    AutoTokenizer,
    FormatError,
    LimitError,
    OptionError,
    Tokenizer,
    TokenloomWarning,
    UnsupportedTokenizerError,
)

EDGES = [
    "",
    " ",
    "  two  spaces  ",
    "\ttab\nline\r\n \n  ",
    "ﬁ ① Ｗ é ™",
    "雨 😁 \x00\u200b",
    "1234567",
]
EDGES += ["I'M it's", "a<sep>b <sep> <sep><sep>", "<0x41>", " " * 70 + "x", "end \n  "]
SIZE = 30_000 * data.EFFORT
CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
OLD_R50K = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
OLD_CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*"
    r"|\s*[\r\n]|\s+(?!\S)|\s+"
)
SPECIALS = {"<|endoftext|>": 200_000, "<|fim|>": 200_005}


@functools.cache
def texts():
    documents = [text for corpus in data.CORPORA for text in data.documents(corpus, SIZE)]
    return [*EDGES, *documents, *(line for text in documents[::4] for line in text.splitlines())]


def assert_same_ids(tokenizer, encode, add_special_tokens=False):
    for text in texts():
        ids = tokenizer.encode_ids(text, add_special_tokens, encode_special_tokens=True)
        assert ids == encode(text), text[:200]


def assert_same_pieces(tokenizer, theirs, add_special_tokens=False, **options):
    """SentencePiece's 32-bit sums break a tie between two segmentations by their rounding."""
    different = 0
    for text, expected in zip(texts(), theirs.encode(texts(), **options), strict=True):
        ids = tokenizer.encode_ids(text, add_special_tokens, encode_special_tokens=True)
        if ids != expected:
            different += 1
            spellings = {"".join(theirs.id_to_piece(each)) for each in (ids, expected)}
            loss = sum(theirs.get_score(expected)) - sum(theirs.get_score(ids))
            assert len(spellings) == 1 and -0.05 < loss < 1e-4, text[:200]
    assert different < len(texts()) / 20


def is_fast(tokenizer):
    return all(stage.fast for stage in tokenizer.explain().stages)


def train_pieces(path, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(data.stdlib_text(40_000).splitlines()),
        model_writer=model,
        **{"vocab_size": 700, "hard_vocab_limit": False, "minloglevel": 2, "num_threads": 1}
        | options,
    )
    path.write_bytes(model.getvalue())
    return path, sentencepiece.SentencePieceProcessor(model_file=str(path))


LLAMA = {
    "model_type": "bpe",
    "byte_fallback": True,
    "normalization_rule_name": "identity",
    "remove_extra_whitespaces": False,
    "allow_whitespace_only_pieces": True,
}
RECIPES = {
    "unigram": {},
    "unigram with bytes": {"byte_fallback": True},
    "unigram with own pieces": {"user_defined_symbols": ["<sep>", "def"]},
    "unigram, verbatim": LLAMA | {"model_type": "unigram"},
    "unigram, no prefix": {"add_dummy_prefix": False},
    "unigram, only squeezed": {"normalization_rule_name": "identity"},
    "bpe": {"model_type": "bpe"},
    "bpe with own pieces": {"model_type": "bpe", "user_defined_symbols": ["<sep>", "def"]},
    "bpe across spaces": {"model_type": "bpe", "split_by_whitespace": False},
    "llama": LLAMA,
    "gemma": LLAMA | {"add_dummy_prefix": False, "user_defined_symbols": ["<sep>", "\n", "▁▁"]},
    "characters": {"model_type": "char"},
}


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_trained_sentencepiece_model(recipe, tmp_path):
    path, theirs = train_pieces(tmp_path / "m.model", **RECIPES[recipe])
    ours = Tokenizer.from_sentencepiece(path)
    if recipe.startswith("unigram"):
        assert_same_pieces(ours, theirs)
    else:
        assert_same_ids(ours, theirs.encode)
    assert_same_ids(Tokenizer.from_str(ours.to_str()), ours.encode_ids)
    assert is_fast(ours) == (recipe not in ("unigram, only squeezed", "bpe with own pieces"))
    for ids in theirs.encode(texts()):
        assert theirs.unk_id() in ids or ours.decode(ids) == theirs.decode(ids)


@pytest.mark.parametrize("name", ["t5-small", "xlm-roberta-base"])
def test_a_real_sentencepiece_model(name):
    path = next(data.tokenizer_folder(name).glob("*.model"))
    ours = Tokenizer.from_sentencepiece(path)
    assert_same_pieces(ours, sentencepiece.SentencePieceProcessor(model_file=str(path)))
    assert is_fast(ours)


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
@pytest.mark.parametrize("prefix", [True, False])
def test_a_user_defined_piece_is_not_normalized(kind, prefix, tmp_path):
    options = {"normalization_rule_name": "nmt_nfkc_cf", "user_defined_symbols": ["\n", "[CLS]"]}
    path, theirs = train_pieces(tmp_path / "m", model_type=kind, add_dummy_prefix=prefix, **options)
    ours = Tokenizer.from_sentencepiece(path)
    for text in ["\n", "[CLS] A\nB [CLS][cls]", " a  \n\n \tb\n "]:
        assert ours.encode_ids(text) == theirs.encode(text)


def test_a_character_map_differs_from_sentencepieces_as_the_references_does(reference):
    path = data.tokenizer_folder("xlm-roberta-base") / "sentencepiece.bpe.model"
    ours = Tokenizer.from_sentencepiece(path)
    saved = reference.Tokenizer.from_str(ours.to_str())
    theirs = sentencepiece.SentencePieceProcessor(model_file=str(path))
    for text in ["\uff76\uff9e", "\u1112\u1161\u11ab", "Vie\u0323\u0302t", "\uff21\u0301"]:
        assert ours.encode_ids(text) == saved.encode(text).ids != theirs.encode(text)
        assert ours.encode_ids(unicodedata.normalize("NFKC", text)) == theirs.encode(text)
    assert ours.encode_ids("the\x85") == theirs.encode("the") != theirs.encode("the\x85")


def test_a_folder_with_only_a_llama_model(tmp_path):
    _, theirs = train_pieces(tmp_path / "tokenizer.model", **LLAMA)
    config = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    ours = AutoTokenizer.from_pretrained(tmp_path)
    assert_same_ids(ours, functools.partial(theirs.encode, add_bos=True), add_special_tokens=True)
    assert is_fast(ours)


def test_a_sentencepiece_model_that_is_cut_or_of_another_kind_is_refused(tmp_path):
    path, _ = train_pieces(tmp_path / "m.model", **LLAMA)
    whole = path.read_bytes()
    for length in range(1, len(whole), 97):
        path.write_bytes(whole[:length])
        with pytest.raises(FormatError, match=r"m\.model: .*cut short"):
            Tokenizer.from_sentencepiece(path)
    path.write_bytes(whole + b"\n\0")
    with pytest.raises(FormatError, match=r"piece \d+ is empty"):
        Tokenizer.from_sentencepiece(path)
    path.write_bytes(whole + b"\n\0" * 2**24)
    with pytest.raises(LimitError, match="past the limit"):
        Tokenizer.from_sentencepiece(path)
    with pytest.raises(UnsupportedTokenizerError, match="whole words"):
        Tokenizer.from_sentencepiece(train_pieces(path, model_type="word")[0])


@functools.cache
def ranks(name):
    source = Tokenizer.from_file(data.tokenizer_file(name))
    added = source.get_added_tokens_decoder()
    return {source.token_bytes(id): id for id in range(source.get_vocab_size()) if id not in added}


def write_ranks(path, name):
    lines = (f"{base64.b64encode(token).decode()} {id}\n" for token, id in ranks(name).items())
    path.write_text("".join(lines))
    return path


def encoding(name, pattern):
    return tiktoken.Encoding(
        "e", pat_str=pattern, mergeable_ranks=ranks(name), special_tokens=SPECIALS
    )


@pytest.mark.parametrize(
    ("name", "pattern", "fast"),
    [
        ("gpt2", r50k_pat_str, True),
        ("gpt2", OLD_R50K, True),
        ("llama-3.1", CL100K, True),
        ("gpt2", OLD_CL100K, True),
        ("gpt2", r"\pL{1,4}+|\d{2}|\s+$|(?s:.)", False),
        ("gpt2", r" ?\w+", False),
    ],
)
def test_a_rank_file(name, pattern, fast, tmp_path):
    path = write_ranks(tmp_path / "ranks", name)
    ours = Tokenizer.from_tiktoken(path, pattern=pattern, special_tokens=SPECIALS)
    assert_same_ids(ours, encoding(name, pattern).encode_ordinary)
    assert Tokenizer.from_str(ours.to_str()).encode_ids("<|fim|>") == [200_005]
    assert is_fast(ours) == fast


def test_a_rank_file_is_known_by_its_name_and_checked(tmp_path):
    path = write_ranks(tmp_path / "r50k_base.tiktoken", "gpt2")
    assert Tokenizer.from_tiktoken(path).encode_ids("Hello world") == [15496, 995]
    with pytest.raises(OptionError, match="does not say how text is split"):
        Tokenizer.from_tiktoken(path, pattern="r51k")
    with pytest.raises(OptionError, match="repeats a token or an id"):
        Tokenizer.from_tiktoken(path, special_tokens={"<a>": 5})
    for contents, message in [
        ("IQ== 0\n", "0x00 has no token"),
        ("IQ== 0\nIg", "line 2"),
        ("", "empty"),
    ]:
        path.write_text(contents)
        with pytest.raises(FormatError, match=message):
            Tokenizer.from_tiktoken(path)


@pytest.fixture(scope="module")
def encodings(tmp_path_factory):
    path = write_ranks(tmp_path_factory.mktemp("ranks") / "gpt2", "gpt2")
    ours = Tokenizer.from_tiktoken(path, special_tokens=SPECIALS)
    ours.enable_truncation(2)
    return ours.as_tiktoken(), encoding("gpt2", r50k_pat_str)


MIXED = "雨 a <|endoftext|> b<|fim|>\ud83d\ude01\ud800"
IDS = [37239, 101, 200_000, 257, 37239]


@pytest.mark.parametrize(
    "call",
    [
        lambda e: (e.n_vocab, e.max_token_value, e.eot_token, e.special_tokens_set),
        lambda e: e.encode_ordinary(MIXED),
        lambda e: e.encode(MIXED),
        lambda e: e.encode(MIXED, allowed_special="all"),
        lambda e: e.encode(MIXED, allowed_special={"<|fim|>"}),
        lambda e: e.encode(MIXED, allowed_special={"<|fim|>", "b"}, disallowed_special=()),
        lambda e: e.encode(MIXED, disallowed_special=()),
        lambda e: e.encode(MIXED, disallowed_special=None),
        lambda e: e.encode("a b", disallowed_special={"b"}),
        lambda e: e.encode_to_numpy("a<|fim|>", allowed_special="all").tolist(),
        lambda e: e.encode_ordinary_batch([MIXED, "", "b"], num_threads=2),
        lambda e: e.encode_batch(["a", MIXED]),
        lambda e: e.encode_batch([]),
        lambda e: e.encode_batch(["a", MIXED], allowed_special="all"),
        lambda e: e.encode_batch([MIXED], allowed_special={"<|fim|>"}, disallowed_special=()),
        lambda e: [e.encode_single_token(token) for token in (" a", b"\xff", "<|fim|>")],
        lambda e: e.encode_single_token("no such token"),
        lambda e: (e.decode(IDS), e.decode(IDS, errors="ignore"), e.decode_batch([IDS, []])),
        lambda e: e.decode(IDS, errors="strict"),
        lambda e: e.decode([60_000]),
        lambda e: (
            e.decode_bytes(IDS),
            e.decode_bytes_batch([IDS[:4]]),
            e.decode_tokens_bytes(IDS),
        ),
        lambda e: e.decode_single_token_bytes(60_000),
        lambda e: e.decode_with_offsets(IDS[:4]),
        lambda e: (e.is_special_token(200_000), e.is_special_token(1), e.token_byte_values()),
    ],
)
def test_as_tiktoken_stands_in_for_an_encoding(encodings, call):
    ours, theirs = encodings
    try:
        expected = call(theirs)
    except (KeyError, ValueError) as error:
        with pytest.raises(type(error)):
            call(ours)
    else:
        assert call(ours) == expected


def test_as_tiktoken_reads_an_iterator_of_ids_once(encodings):
    ours, theirs = encodings
    assert ours.decode_bytes(iter(IDS)) == theirs.decode_bytes(IDS)


def write_gguf(path, model, tokens, *, order=gguf.GGUFEndian.LITTLE, **fields):
    """`fields` are the writer's `add_` methods, each with its argument."""
    writer = gguf.GGUFWriter(path, "llama", endianess=order)
    for name, value in {"tokenizer_model": model, "token_list": tokens, **fields}.items():
        getattr(writer, f"add_{name}")(value)
    writer.add_tensor("weights", numpy.zeros(4096, numpy.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def pieces_as_gguf(path, model, pieces, **fields):
    ids = range(pieces.vocab_size())
    kinds = {2: pieces.is_unknown, 3: pieces.is_control, 6: pieces.is_byte, 1: lambda _: True}
    types = [next(code for code, test in kinds.items() if test(id)) for id in ids]
    scores, tokens = [*map(pieces.get_score, ids)], [*map(pieces.id_to_piece, ids)]
    return write_gguf(path, model, tokens, token_scores=scores, token_types=types, **fields)


@pytest.mark.parametrize("order", gguf.GGUFEndian)
def test_a_gguf_file_of_llama_pieces_with_its_chat_templates(order, tmp_path):
    _, theirs = train_pieces(tmp_path / "m.model", **LLAMA)
    templates = [{"name": "default", "template": "{{ eos_token }}"}, {"name": "b", "template": "c"}]
    path = pieces_as_gguf(
        tmp_path / "m.gguf", "llama", theirs, order=order, chat_template=templates
    )
    path.write_bytes(path.read_bytes()[:-16384])  # The weights are not needed.
    assert_same_ids(Tokenizer.from_gguf(path), functools.partial(theirs.encode, add_bos=True), True)
    loaded = AutoTokenizer.from_pretrained(path)
    assert loaded.chat_template == {"default": "{{ eos_token }}", "b": "c"}
    assert loaded.apply_chat_template([{}]) == [theirs.eos_id()]
    assert is_fast(loaded)


def test_a_gguf_file_of_t5_pieces(tmp_path):
    folder = data.tokenizer_folder("t5-small")
    theirs = sentencepiece.SentencePieceProcessor(model_file=str(folder / "spiece.model"))
    normalizer = json.loads((folder / "tokenizer.json").read_bytes())["normalizer"]
    fields = {
        "precompiled_charsmap": base64.b64decode(normalizer["precompiled_charsmap"]),
        "remove_extra_whitespaces": True,
    }
    ours = Tokenizer.from_gguf(pieces_as_gguf(tmp_path / "m.gguf", "t5", theirs, **fields))
    assert_same_pieces(ours, theirs, True, add_eos=True)
    assert is_fast(ours)


BYTE_LEVEL = {"SmolLM2-135M-Instruct": "smollm", "gpt2": "gpt-2"}
if data.EFFORT > 1:
    BYTE_LEVEL |= {"deepseek-v3": "deepseek-v3", "gpt-oss": "gpt-4o"}
    BYTE_LEVEL |= {"llama-3.1": "llama-bpe", "qwen3": "qwen2"}


def tokens_and_types(source):
    added = source.get_added_tokens_decoder()
    ids = range(source.get_vocab_size())
    types = [1 if id not in added else 3 if added[id].special else 4 for id in ids]
    return [*map(source.id_to_token, ids)], types


@pytest.mark.parametrize("name", BYTE_LEVEL)
def test_a_gguf_file_of_byte_level_bpe(name, tmp_path):
    source = Tokenizer.from_file(data.tokenizer_file(name))
    tokens, types = tokens_and_types(source)
    merges = [" ".join(pair) for pair in json.loads(source.to_str())["model"]["merges"]]
    fields = {"token_types": types, "token_merges": merges, "tokenizer_pre": BYTE_LEVEL[name]}
    ours = Tokenizer.from_gguf(write_gguf(tmp_path / "m.gguf", "gpt2", tokens, **fields))
    assert_same_ids(ours, lambda text: source.encode_ids(text, False, encode_special_tokens=True))
    assert ours.get_added_tokens_decoder().keys() == source.get_added_tokens_decoder().keys()
    assert is_fast(ours)


def test_a_gguf_file_of_gemma_4s_kind_follows_its_merges(tmp_path):
    model, _ = train_pieces(tmp_path / "m.model", **RECIPES["gemma"])
    source = Tokenizer.from_sentencepiece(model)
    tokens, types = tokens_and_types(source)
    types = [6 if token[:3] == "<0x" else kind for token, kind in zip(tokens, types, strict=True)]
    merges = [" ".join(pair) for pair in json.loads(source.to_str())["model"]["merges"]]
    fields = {"token_types": types, "token_merges": merges, "bos_token_id": 1}
    ours = Tokenizer.from_gguf(write_gguf(tmp_path / "m.gguf", "gemma4", tokens, **fields))
    encode = functools.partial(source.encode_ids, encode_special_tokens=True)
    assert_same_ids(ours, lambda text: [1, *encode(text)], True)
    assert is_fast(ours)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("olmo", "I|'|M| 1234| naïve|,| iPhone|+=|1"),
        ("command-r", "I|'|M| |1|2|3|4| naïve|,| iPhone|+=|1"),
        ("falcon", "I|'|M| |123|4| nai|\u0308|ve|,| iPhone|+=|1"),
        ("dbrx", "I|'M| |123|4| nai|\u0308ve|,| iPhone|+=|1"),
        ("hunyuan", "I|'M| |1|2|3|4| nai|\u0308ve|,| iPhone|+=|1"),
        ("qwen35", "I|'M| |1|2|3|4| naïve|,| iPhone|+=|1"),
        ("minimax-m2", "I'M| |123|4| nai\u0308ve|,| i|Phone|+=|1"),
        ("tekken", "I|'M| |1|2|3|4| nai\u0308ve|,| i|Phone|+=|1"),
        ("bloom", "I'M| 1234| nai\u0308ve|,| iPhone+=1"),
    ],
)
def test_a_gguf_file_names_its_way_of_splitting(name, words, tmp_path):
    fields = {"tokenizer_pre": name, "token_merges": ["a b"]}
    ours = Tokenizer.from_gguf(write_gguf(tmp_path / "m.gguf", "gpt2", ["a", "b", "ab"], **fields))
    text = "I'M 1234 nai\u0308ve, iPhone+=1"
    text = ours.normalizer.normalize_str(text) if ours.normalizer else text
    spans = [span for _, span in ours.pre_tokenizer.pre_tokenize_str(text)]
    assert "|".join(text[start:end] for start, end in spans) == words


def test_a_gguf_file_of_word_pieces(tmp_path):
    source = Tokenizer.from_file(data.tokenizer_file("bert-base-uncased"))
    tokens, types = tokens_and_types(source)
    tokens = [t if t[0] + t[-1] == "[]" else t[2:] if t[:2] == "##" else f"▁{t}" for t in tokens]
    ours = Tokenizer.from_gguf(write_gguf(tmp_path / "m.gguf", "bert", tokens, token_types=types))
    assert_same_ids(ours, functools.partial(source.encode_ids, encode_special_tokens=True), True)


def test_a_gguf_file_that_is_cut_or_not_understood_says_so(tmp_path):
    path, small = tmp_path / "m.gguf", {"tokens": ["a", "b", "ab"], "token_merges": ["a b"]}
    small |= {"bos_token_id": 0}  # Some files name a character, for want of a BOS token.
    with pytest.warns(TokenloomWarning, match="does not say how text is split"):
        assert Tokenizer.from_gguf(write_gguf(path, "gpt2", **small)).encode_ids("aba") == [2, 0]
    whole = path.read_bytes()
    for length in range(whole.index(b"a b") + 3):
        path.write_bytes(whole[:length])
        with pytest.raises(FormatError, match=r"m\.gguf: .*cut short"):
            Tokenizer.from_gguf(path)
    with pytest.raises(UnsupportedTokenizerError, match="new-way"):
        Tokenizer.from_gguf(write_gguf(path, "gpt2", tokenizer_pre="new-way", **small))
    with pytest.raises(UnsupportedTokenizerError, match="rwkv"):
        Tokenizer.from_gguf(write_gguf(path, "rwkv", **small))
    with pytest.raises(FormatError, match="not a GGUF file"):
        Tokenizer.from_gguf(__file__)
