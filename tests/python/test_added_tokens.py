"""Added tokens on which the reference panics, gives an id twice, or has a quirk."""

import data
import tiny
import tokenloom
from tokenloom import AddedToken, Tokenizer, models, normalizers


def test_a_token_added_to_a_vocabulary_with_holes_gets_a_new_id():
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "b": 2}, unk_token="a"))
    tokenizer.add_tokens(["new"])
    for each in (tokenizer, Tokenizer.from_str(tokenizer.to_str())):
        assert each.encode("bnew").ids == [2, 3]


def test_a_token_saved_above_a_hole_keeps_its_id(reference):
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "b": 5}, unk_token="a"))
    tokenizer.add_tokens(["new"])
    assert Tokenizer.from_str(tokenizer.to_str()).token_to_id("new") == 6
    assert reference.Tokenizer.from_str(tokenizer.to_str()).token_to_id("new") == 2


def test_a_token_that_normalizes_to_nothing_never_matches():
    tokenizer = tiny.bert()
    tokenizer.normalizer = normalizers.BertNormalizer()
    assert tokenizer.add_tokens(["\u200b"]) == 1
    assert tokenizer.encode("the\u200b cat").tokens == ["[CLS]", "the", "cat", "[SEP]"]


def test_matching_resumes_after_the_space_that_a_token_stripped():
    tokenizer = tiny.bert()
    tokenizer.add_tokens([AddedToken("<a>", rstrip=True), AddedToken("\n", lstrip=True)])
    encoding = tokenizer.encode("<a> \n cat \n", add_special_tokens=False)
    assert encoding.ids == [tokenizer.token_to_id(token) for token in ("<a>", "cat", "\n")]
    assert encoding.offsets == [(0, 6), (6, 9), (9, 11)]


def test_a_token_that_was_once_special_stays_text_as_in_the_reference(reference):
    def ids(library):
        tokenizer = library.Tokenizer.from_str(tiny.bert().to_str())
        tokenizer.add_special_tokens(["<a>"])
        tokenizer.add_tokens([library.AddedToken("<a>", lstrip=True)])
        tokenizer.encode_special_tokens = True
        return tokenizer.encode("the <a>").ids, tokenizer.token_to_id("<a>")

    found, added = ids(tokenloom)
    assert (found, added) == ids(reference)
    assert added not in found


def test_a_long_text_is_not_cut_where_a_single_word_token_looks_back():
    tokenizer = Tokenizer.from_file(data.tokenizer_file("gpt2"))
    tokenizer.add_tokens([AddedToken(" cat", single_word=True)])
    text = "z" * 65536 + " cat " + "z" * 40000
    assert tokenizer.encode_flat([text]).ids.tolist() == tokenizer.encode(text).ids
    assert tokenizer.token_to_id(" cat") not in tokenizer.encode_ids(text)
