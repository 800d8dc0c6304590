"""SentencePiece's `.model` files, beside its own library."""

import copy
import functools
import json
import pickle
import random

import pytest
import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto

import data
from formats import LLAMA, RECIPES, assert_same_ids, is_fast, texts, train_pieces
from tokenloom import (
    AutoTokenizer,
    FormatError,
    LimitError,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    trainers,
)

KINDS = ["unigram", "bpe", "word", "char"]
Type = ModelProto.SentencePiece
FRAGMENTS = [
    *[" ", " ", " ", "  ", " " * 70, "\n", "\t", "\r\n", "\x85", "\xa0", "\u3000", "▁", "▁▁"],
    *["\x00", "\x01", "\x7f", "\u200b", "\ufeff", "\ufffd", "\u0301", "\u0323\u0302", "¨"],
    *["ｶﾞ", "\u1112\u1161\u11ab", "Ａ", "ﬁ", "ﷺ", "é", "İ", "雨", "山水", "😁", "привет", "⁇"],
    *["<s>", "</s>", "<unk>", "<pad>", "<0x41>", "<sep>", "<ctl>", "[CLS]", "a b", "§"],
    *["the", "def", "self", "return", "The", "a", "b", "e", "in", "000", "1", "-", "----", "...."],
]
RULES = "61 62\t58\n61 62 63\t20 20 59 20\n65\t65 65\n20 74\t54\n69 6E\t\n96E8 20\t2581\n"
OPTIONS = {
    "normalization_rule_name": ["nmt_nfkc", "nmt_nfkc_cf", "nfkc", "identity", "identity"],
    "user_defined_symbols": [[], [], ["<sep>", "def", "\n", "[CLS]"], ["▁▁", "a b", "ﬁ", "e▁"]],
    "control_symbols": [[], ["<ctl>", "§"]],
    "unk_surface": [" ⁇ ", "", "▁?"],
} | dict.fromkeys(
    [
        "add_dummy_prefix",
        "remove_extra_whitespaces",
        "treat_whitespace_as_suffix",
        "byte_fallback",
        "split_by_whitespace",
        "allow_whitespace_only_pieces",
    ],
    (False, True),
)


@functools.cache
def odd_texts():
    rng = random.Random(0)
    sizes = [rng.choice([1, 2, 3, 5, 10, 60]) for _ in range(400 * data.EFFORT)]
    return ["", *FRAGMENTS, *("".join(rng.choices(FRAGMENTS, k=size)) for size in sizes)]


@functools.cache
def real(name):
    path = next(data.tokenizer_folder(name).glob("*.model"))
    return Tokenizer.from_sentencepiece(path), sentencepiece.SentencePieceProcessor(str(path))


def trained(tmp_path, edit=None, **options):
    path, _ = train_pieces(tmp_path / "m.model", **options)
    if edit:
        model = ModelProto.FromString(path.read_bytes())
        edit(model)
        path.write_bytes(model.SerializeToString())
    return Tokenizer.from_sentencepiece(path), sentencepiece.SentencePieceProcessor(str(path))


def assert_encodes_alike(ours, theirs, samples):
    expected = theirs.encode(samples)
    for text, ids in zip(samples, expected, strict=True):
        assert ours.encode_ids(text) == ids, text[:200]
    assert ours.encode_flat(samples).ids.tolist() == [id for ids in expected for id in ids]


def assert_decodes_alike(ours, theirs):
    rng, ids = random.Random(0), range(theirs.vocab_size())
    reserved = [id for id in ids[:300] if theirs.is_control(id) or theirs.is_unknown(id)]
    odd = reserved + theirs.piece_to_id(["▁", "▁▁", "<0xE2>", "<0x96>", "<0x81>", "<0x20>"])
    lists = [rng.choices(rng.choice([odd, ids]), k=rng.randrange(7)) for _ in range(300)]
    # The first lists are decoded step by step, and those after the first stream from a table.
    lists += theirs.encode(odd_texts()[::3])
    for ids in lists:
        assert ours.decode(ids) == theirs.decode(ids), ids
    for ids in lists:
        stream = ours.decode_stream()
        streamed = "".join(stream.step(id) or "" for id in ids) + (stream.finish() or "")
        assert streamed == ours.decode(ids) == theirs.decode(ids), ids


def on_the_general_path(tokenizer):
    general = copy.deepcopy(tokenizer)
    nothing = normalizers.Replace(Regex("(?!)"), "")
    general.normalizer = normalizers.Sequence([general.normalizer, nothing])
    assert not is_fast(general)
    return general


def assert_alike(ours, theirs):
    assert is_fast(ours)
    assert_encodes_alike(ours, theirs, odd_texts() + texts()[::7])
    assert_decodes_alike(ours, theirs)
    general = on_the_general_path(Tokenizer.from_str(ours.to_str()))
    for text in odd_texts():
        assert ours.normalizer.normalize_str(text) == theirs.normalize(text)
        fast, plain = ours.encode(text), general.encode(text)
        assert fast.ids == plain.ids == theirs.encode(text), text
        assert fast.offsets == plain.offsets, text
        assert all(0 <= start < end <= len(text) for start, end in fast.offsets), text


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_usual_model(recipe, tmp_path, reference):
    ours, theirs = trained(tmp_path, **RECIPES[recipe])
    assert_alike(ours, theirs)
    saved = reference.Tokenizer.from_str(ours.to_str())
    lines = data.stdlib_text(10_000).splitlines()
    same = sum(saved.encode(line).ids == theirs.encode(line) for line in lines)
    assert same > 0.9 * len(lines)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(6 * data.EFFORT))
def test_any_options(kind, seed, tmp_path, reference):
    rng = random.Random(f"{kind}{seed}")
    options = {name: rng.choice(values) for name, values in OPTIONS.items()}
    if rng.random() < 0.3:
        (tmp_path / "rules.tsv").write_text(RULES)
        del options["normalization_rule_name"]
        options[rng.choice(["normalization_rule_tsv", "denormalization_rule_tsv"])] = (
            tmp_path / "rules.tsv"
        )

    def edit(model):
        model.normalizer_spec.escape_whitespaces = rng.random() < 0.85
        for piece in model.pieces if seed % 2 else []:
            if piece.type == Type.NORMAL and rng.random() < 0.1:
                piece.type = rng.choice([Type.UNUSED, Type.UNUSED, Type.CONTROL])
            piece.score = round(piece.score / 2)

    ours, theirs = trained(tmp_path, edit, model_type=kind, **options)
    assert_alike(ours, theirs)
    assert reference.Tokenizer.from_str(ours.to_str()).get_vocab() == ours.get_vocab()


@pytest.mark.parametrize("name", ["t5-small", "xlm-roberta-base"])
def test_a_real_model(name):
    ours, theirs = real(name)
    assert_alike(ours, theirs)
    assert_encodes_alike(ours, theirs, texts())


@pytest.mark.parametrize("name", ["t5-small", "xlm-roberta-base"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_sums_run_through_a_long_text(name, side):
    ours, theirs = real(name)
    text = " 0000 ------- ".join(texts()) * 2
    ids = theirs.encode(text)
    assert sum(theirs.get_score(ids)) < -300_000
    assert ours.encode_ids(text) == ours.encode(text).ids == ids
    cut = copy.copy(ours)
    cut.enable_truncation(2000, direction=side)
    assert cut.encode_ids(text) == (ids[:2000] if side == "right" else ids[-2000:])


@pytest.mark.parametrize("options", [LLAMA, LLAMA | {"normalization_rule_name": "nmt_nfkc"}])
def test_a_long_text_is_taken_in_parts_that_do_not_show(options, tmp_path):
    ours, theirs = trained(tmp_path, **options | {"remove_extra_whitespaces": True})
    assert_encodes_alike(ours, theirs, [" ".join(texts() + odd_texts()) * 2])


def test_bpe_makes_a_piece_whose_characters_are_none(tmp_path):
    def extend(model):
        for piece in ["山水", "山水雨", "\0"]:
            model.pieces.add(piece=piece)

    assert_alike(*trained(tmp_path, extend, **LLAMA))


@pytest.mark.parametrize("squeezes", [False, True])
def test_a_denormalizer(squeezes, tmp_path):
    def edit(model):
        model.denormalizer_spec.remove_extra_whitespaces = squeezes

    (tmp_path / "rules.tsv").write_text(RULES)
    ours, theirs = trained(tmp_path, edit, denormalization_rule_tsv=tmp_path / "rules.tsv")
    assert_decodes_alike(ours, theirs)
    assert ours.decode_stream().step(ours.encode_ids("self ab")) == (None if squeezes else "seelf ")


def test_offsets_and_words_point_into_the_text():
    encoding = real("t5-small")[0].encode("  Ｈello \n ﬁne 山水 ")
    assert encoding.tokens == ["▁Hello", "▁fine", "▁", "山水"]
    assert encoding.offsets == [(2, 7), (7, 13), (13, 14), (14, 16)]
    assert encoding.word_ids == [0, 1, 2, 2]


def test_a_run_of_unknown_words_is_one_token(tmp_path):
    ours, theirs = trained(tmp_path, model_type="word")
    text = "the" + " 雨" * 5000 + " the"
    encoding = ours.encode(text)
    assert encoding.ids == theirs.encode(text)
    assert encoding.offsets == [(0, 3), (3, 10_003), (10_003, 10_007)]


def test_a_control_piece_is_text_until_it_is_added():
    ours, theirs = real("t5-small")
    ours = copy.copy(ours)
    ours.add_special_tokens(["<mask>"])
    ours.add_tokens(["Tokenloom"])
    assert ours.encode_ids("a </s> b") == theirs.encode("a </s> b")
    assert ours.decode([3, 9, 1], skip_special_tokens=False) == "a</s>"
    assert ours.encode("<mask>(Tokenloom)").tokens == ["<mask>", "▁(", "Tokenloom", ")"]
    ours.add_special_tokens(["</s>"])
    assert ours.encode_ids("a </s> b") == [*theirs.encode("a"), 1, *theirs.encode("b")]
    assert ours.encode_ids("a </s> b", encode_special_tokens=True) == theirs.encode("a </s> b")


def saved_and_loaded(tokenizer, folder):
    tokenizer.save(folder / "tokenizer.json")
    return Tokenizer.from_file(folder / "tokenizer.json")


def through_a_folder(tokenizer, folder):
    tokenizer.save(folder / "tokenizer.json")
    AutoTokenizer.from_pretrained(folder).save_pretrained(folder / "again")
    return AutoTokenizer.from_pretrained(folder / "again")


def part_by_part(tokenizer, _):
    parts = [tokenizer.model, tokenizer.normalizer, tokenizer.decoder]
    model, normalizer, decoder = pickle.loads(pickle.dumps(parts))
    again = Tokenizer(model)
    again.normalizer = normalizers.Sequence([normalizer])
    again.decoder = decoders.Sequence([decoder])
    return Tokenizer.from_str(again.to_str())


def split_otherwise(tokenizer, _):
    tokenizer.pre_tokenizer = pre_tokenizers.Split("▁", "merged_with_next")
    return tokenizer


@pytest.mark.parametrize("kind", KINDS)
def test_it_stays_the_same_in_any_copy(kind, tmp_path):
    ours, theirs = trained(tmp_path, model_type=kind, user_defined_symbols=["<sep>", "\n"])
    for make in [
        lambda tokenizer, _: copy.deepcopy(tokenizer),
        lambda tokenizer, _: pickle.loads(pickle.dumps(tokenizer)),
        saved_and_loaded,
        through_a_folder,
        part_by_part,
        split_otherwise,
    ]:
        again = make(copy.copy(ours), tmp_path)
        assert_encodes_alike(again, theirs, odd_texts())
        for ids in theirs.encode(odd_texts()[::5]):
            assert again.decode(ids) == theirs.decode(ids)


@pytest.mark.parametrize("options", [{}, LLAMA])
@pytest.mark.parametrize("wanted", [False, True])
def test_a_config_sets_the_prefix_of_a_saved_model(options, wanted, tmp_path):
    def edit(model):
        model.normalizer_spec.add_dummy_prefix = wanted

    source, _ = trained(tmp_path, **options, add_dummy_prefix=not wanted)
    source.save(tmp_path / "tokenizer.json")
    ours = AutoTokenizer.from_pretrained(tmp_path, add_prefix_space=wanted)
    _, theirs = trained(tmp_path, edit, **options, add_dummy_prefix=not wanted)
    assert_encodes_alike(ours, theirs, odd_texts())
    assert_decodes_alike(ours, theirs)


def test_the_saved_form_of_a_normalizer_and_a_decoder_is_fixed():
    """A file whose steps are not these counts as edited, so they can never change."""

    def replace(kind, pattern, content):
        return {"type": "Replace", "pattern": {kind: pattern}, "content": content}

    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer, tokenizer.decoder = normalizers.SentencePiece(), decoders.SentencePiece()
    file = json.loads(tokenizer.to_str())
    assert file["normalizer"]["normalizers"] == [
        replace("Regex", " {2,}", " "),
        replace("Regex", r"\A | \z", ""),
        {"type": "Prepend", "prepend": " "},
        replace("String", " ", "▁"),
    ]
    assert file["decoder"]["decoders"] == [
        replace("String", "▁", " "),
        replace("String", "<unk>", " ⁇ "),
        {"type": "Fuse"},
        {"type": "Strip", "content": " ", "start": 1, "stop": 0},
    ]
    again = Tokenizer.from_str(json.dumps(file))
    assert isinstance(again.normalizer, normalizers.SentencePiece)
    assert isinstance(again.decoder, decoders.SentencePiece)


def test_a_saved_file_that_was_edited_means_what_the_reference_reads(tmp_path, reference):
    file = json.loads(trained(tmp_path)[0].to_str())
    file["model"]["vocab"].insert(1, ["雨", -1.0])
    file["normalizer"]["normalizers"].append({"type": "Lowercase"})
    file["decoder"]["decoders"].pop()
    ours, theirs = (it.from_str(json.dumps(file)) for it in (Tokenizer, reference.Tokenizer))
    ids = theirs.encode("The 雨 ｶﾞ").ids
    assert ours.encode_ids("The 雨 ｶﾞ") == ids
    assert ours.decode(ids) == theirs.decode(ids)


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
def test_sampled_tokens_spell_the_same_text(kind, tmp_path):
    ours, _ = trained(tmp_path, model_type=kind, byte_fallback=True, user_defined_symbols=["def"])
    setattr(ours.model, "alpha" if kind == "unigram" else "dropout", 0.3)
    text = "def define(self): return 雨 </s>"
    drawn = {tuple(ours.encode_ids(text)) for _ in range(50)}
    assert len(drawn) > 1
    assert {ours.decode(ids) for ids in drawn} == {text}


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
def test_training_again_keeps_the_control_tokens_and_forgets_the_old_ids(kind, tmp_path):
    ours, _ = trained(tmp_path, model_type=kind)
    trainer = (trainers.UnigramTrainer if kind == "unigram" else trainers.BpeTrainer)(
        vocab_size=300
    )
    ours.train_from_iterator(data.stdlib_text(10_000).splitlines(), trainer)
    assert "sentencepiece" not in json.loads(ours.to_str())["model"]
    assert ours.token_to_id("</s>") is not None
    assert ours.decode(ours.encode_ids("return  self")) == "return self"


def test_a_folder_with_only_a_llama_model(tmp_path):
    _, theirs = train_pieces(tmp_path / "tokenizer.model", **LLAMA)
    config = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    ours = AutoTokenizer.from_pretrained(tmp_path)
    assert_same_ids(ours, functools.partial(theirs.encode, add_bos=True), add_special_tokens=True)
    assert is_fast(ours)


@pytest.mark.parametrize("options", [{"model_type": "word"}, {"treat_whitespace_as_suffix": True}])
def test_a_folder_with_only_an_unusual_model(options, tmp_path):
    _, theirs = train_pieces(tmp_path / "tokenizer.model", **options)
    ours = AutoTokenizer.from_pretrained(tmp_path)
    assert ours.encode_ids("return self</s>") == [*theirs.encode("return self"), theirs.eos_id()]


def test_a_model_that_is_cut_or_damaged_is_refused(tmp_path):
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


def test_a_damaged_character_map_still_gives_text_that_every_path_agrees_on():
    rng, ours = random.Random(0), copy.copy(real("t5-small")[0])
    charsmap = bytearray(ours.normalizer.precompiled_charsmap)
    size = int.from_bytes(charsmap[:4], "little")
    for at in rng.sample(range(8, size), size // 20):
        charsmap[at] = rng.randrange(256)
    ours.normalizer = normalizers.SentencePiece(charsmap)
    general = on_the_general_path(ours)
    for text in odd_texts():
        assert ours.encode_ids(text) == general.encode_ids(text)
