"""From a corpus to a model's tokenizer: recipes, weights, reserved tokens, warnings, settings."""

import pickle
import warnings
from collections import Counter

import pytest

import data
import tiny
import trained
from tokenloom import (
    AutoTokenizer,
    Regex,
    Tokenizer,
    WordCounts,
    decoders,
    errors,
    normalizers,
    pre_tokenizers,
    recipe,
    trainers,
)

pytestmark = trained.on_any_build

TEXTS = ["the rain in spain stays 2024", "नमस्ते दुनिया", "สวัสดีครับ it's 1234567"] * 3
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def made(preset="gpt", **options):
    tokenizer, trainer = recipe(preset, **options)
    tokenizer.train_from_iterator(TEXTS, trainer)
    return tokenizer


def words(text, **options):
    spans = recipe(**options)[0].pre_tokenizer.pre_tokenize_str(text)
    return [text[start:end] for _, (start, end) in spans]


def warnings_of(action):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        action()
    return [str(it.message) for it in caught if "debug build" not in str(it.message)]


class TestPatterns:
    @pytest.mark.parametrize("word", ["नमस्ते", "สวัสดี", "தமிழ்", "مَرْحَبًا", "cafe\u0301"])
    def test_the_default_keeps_marks_in_their_word(self, word):
        assert words(word) == [word]
        assert len(words(word, pattern="gpt2")) > 1

    @pytest.mark.parametrize("digits", [None, 1, 2, 3])
    @pytest.mark.parametrize("name", [None, "gpt2", "Llama-3", "qwen", "qwen3.5", "tekken"])
    def test_each_is_fast_and_gives_the_reference_s_ids(self, reference, name, digits):
        ours, text = made(pattern=name, digits=digits), " ".join(TEXTS) + "\r\n  HeLLo'S 😁"
        assert ours.explain().fast
        assert ours.encode_ids(text) == reference.Tokenizer.from_str(ours.to_str()).encode(text).ids
        assert ours.decode(ours.encode_ids(text)) == text
        if digits:
            assert words("1234567", pattern=name, digits=digits)[0] == "1234567"[:digits]

    def test_the_default_has_a_grammar_of_its_own(self):
        assert "o200k pattern" in str(made().explain())

    def test_gpt2_s_is_the_plain_byte_level(self):
        plain = trained.tokenizer(split="")
        plain.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        plain.train_from_iterator(TEXTS, trained.trainer(special_tokens=["<|endoftext|>"]))
        assert made(pattern="gpt2").to_str() == plain.to_str()

    def test_your_own(self):
        assert words("a b,c", pattern=r"\S+") == words("a b,c", pattern=Regex(r"\S+"))
        assert words("a b,c", pattern=r"\S+") == ["a", " ", "b,c"]

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"pattern": "lama3"}, "llama3, qwen"),
            ({"pattern": r"\S+", "digits": 1}, "named pattern"),
            ({"pattern": "(a"}, r"\(a"),
            ({"digits": 0}, "from 1"),
            ({"preset": "bert", "digits": 1}, "only to the gpt preset"),
        ],
    )
    def test_errors(self, options, message):
        with pytest.raises(ValueError, match=message):
            recipe(**options)


class TestWeights:
    @pytest.mark.parametrize("order", [1, -1])
    def test_a_file_wins_over_a_folder_that_holds_nothing_else(self, tmp_path, order):
        (file := tmp_path / "a.txt").write_text("the cat")
        weights = dict([(file, 5), (tmp_path, 1)][::order])
        assert tiny.byte_level().count_words(weights) == tiny.byte_level().count_words({file: 5})

    def test_a_weight_is_as_good_as_repeating_the_file(self, tmp_path):
        (tmp_path / "en.txt").write_text(english := data.stdlib_text(3000) + "\n", "utf-8")
        (tmp_path / "hi.txt").write_text(hindi := "नमस्ते दुनिया\n", "utf-8")
        (tmp_path / "left out.txt").write_text("zzzz " * 99)
        weighted, trainer = recipe(vocab_size=300)
        weights = {tmp_path / "hi.txt": 50, tmp_path: 1, tmp_path / "left out.txt": 0}
        weighted.train(weights, trainer)
        repeated, _ = recipe()
        repeated.train_from_iterator((english + 50 * hindi).splitlines(True), trainer)
        assert weighted.to_str() == repeated.to_str()
        assert weighted.count("नमस्ते") == 1

    @pytest.mark.parametrize("weight", [0, 0.1, 0.5, 1, 1.5, 3])
    def test_scaling_keeps_the_total_of_rare_words(self, weight):
        counts = WordCounts({"common": 1000} | {f"w{n}": 1 for n in range(100)})
        assert (counts * weight).total() == round(1100 * weight)
        assert (weight * counts)["common"] == 1000 * weight
        assert counts.total() == 1100

    @pytest.mark.parametrize("weight", [-1, float("nan"), float("inf"), 1e30])
    def test_a_bad_weight(self, weight):
        with pytest.raises(ValueError, match=r"weight must|do not fit"):
            WordCounts({"a": 1}) * weight

    def test_a_frequency_list_is_split_and_spelled_by_the_tokenizer(self):
        tokenizer, _ = recipe()
        table = Counter({" the": 13, "naïve, the": 6, "never": 0})
        assert WordCounts(table, tokenizer) == tokenizer.count_words_from_iterator(table.elements())

    def test_spelled_words_fit_any_stages_that_can_make_them(self):
        tokenizer, trainer = recipe()
        counted = tokenizer.count_words_from_iterator(TEXTS)
        given = pickle.loads(pickle.dumps(WordCounts(dict(counted.items()))))
        assert given + counted == counted + given == counted * 2
        tokenizer.train_from_counts(given, trainer)
        assert tokenizer.to_str() == made().to_str()
        with pytest.raises(errors.TrainingError, match="not spelled in bytes"):
            tokenizer.train_from_counts(WordCounts({"привіт": 1}))
        with pytest.raises(errors.TrainingError, match="not spelled in bytes"):
            counted += WordCounts({"café": 1})


class TestReservedTokens:
    @pytest.mark.parametrize("preset", ["gpt", "bert", "llama", "unigram"])
    def test_renaming_keeps_every_id(self, reference, preset):
        tokenizer = made(preset, special_tokens=["<own>"], reserved_tokens=3)
        before, id = tokenizer.get_vocab(), tokenizer.token_to_id("<own>") + 2
        tokenizer.rename_tokens({"<|reserved_1|>": "<|tool|>"})
        assert before.pop("<|reserved_1|>") == id
        assert tokenizer.get_vocab() == before | {"<|tool|>": id}
        for each in (tokenizer, reference.Tokenizer.from_str(tokenizer.to_str())):
            assert each.encode("<|tool|>", add_special_tokens=False).ids == [id]
            assert each.decode([id], skip_special_tokens=False) == "<|tool|>"

    def test_they_count_towards_the_size_and_survive_pickling(self):
        tokenizer, trainer = recipe(vocab_size=280, reserved_tokens=10)
        for _ in range(2):
            tokenizer.train_from_iterator(TEXTS, pickle.loads(pickle.dumps(trainer)))
        assert (tokenizer.get_vocab_size(), len(tokenizer.get_added_tokens_decoder())) == (280, 11)

    def test_all_that_names_a_token_follows_it(self):
        auto = AutoTokenizer.from_tokenizer(made("bert"), cls_token="[CLS]", pad_token="[PAD]")
        auto.enable_padding(length=4)
        auto.rename_tokens({"[CLS]": "<s>", "[UNK]": "<unk>", "[PAD]": "<pad>"})
        assert auto.encode("雨").tokens == ["<s>", "<unk>", "[SEP]", "<pad>"]
        assert (auto.cls_token, auto.pad_token_id, auto.model.unk_token) == ("<s>", 0, "<unk>")

    def test_a_template_with_the_old_name_gets_a_warning(self):
        plain = made(special_tokens=["<|im_start|>", "<|im_end|>"])
        auto = AutoTokenizer.from_tokenizer(plain, chat_template=CHATML)
        with pytest.warns(errors.TokenloomWarning, match=r"still writes <\|im_end"):
            auto.rename_tokens({"<|im_end|>": "<end>"})

    def test_an_assigned_setting_follows_too(self):
        tokenizer = made()
        tokenizer.eos_token = "<|endoftext|>"
        tokenizer.rename_tokens({"<|endoftext|>": "</s>"})
        assert AutoTokenizer.from_tokenizer(tokenizer).eos_token_id == 0

    def test_an_extension_reserves_more(self):
        size = (tokenizer := made(reserved_tokens=2)).get_vocab_size()
        more = trained.trainer(vocab_size=size + 2, reserved_tokens=2)
        tokenizer.train_from_iterator(TEXTS, more, extend=True)
        assert tokenizer.token_to_id("<|reserved_3|>") == size + 1

    def test_a_published_model_s(self):
        llama = Tokenizer.from_file(data.tokenizer_file("llama-3.1"))
        llama.rename_tokens({"<|reserved_special_token_0|>": "<think>"})
        assert Tokenizer.from_str(llama.to_str()).token_to_id("<think>") == 128002

    @pytest.mark.parametrize(
        ("names", "message"),
        [
            ({"a": "<b>"}, "not one of the added"),
            ({"<|reserved_0|>": "a"}, "another token"),
            ({"<|reserved_0|>": "<x>", "<|reserved_1|>": "<x>"}, "another token"),
            ({"<|reserved_0|>": ""}, "empty"),
        ],
    )
    def test_a_bad_name_changes_nothing(self, names, message):
        before = (tokenizer := made(reserved_tokens=2)).to_str()
        with pytest.raises(errors.OptionError, match=message):
            tokenizer.rename_tokens(names)
        assert tokenizer.to_str() == before


class TestWarnings:
    BYTES = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)

    def train(self, steps, trainer=None, **stages):
        tokenizer = trained.tokenizer(split="")
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
        for name, stage in stages.items():
            setattr(tokenizer, name, stage)
        return warnings_of(lambda: tokenizer.train_from_iterator(TEXTS, trainer))

    @pytest.mark.parametrize(
        ("steps", "stages", "remedy"),
        [
            ([pre_tokenizers.Whitespace(), BYTES], {}, "drops what it splits at"),
            ([pre_tokenizers.ByteLevel()], {}, "add_prefix_space=False"),
            ([pre_tokenizers.Split(Regex(r"\p{L}+|\s"), "removed", True), BYTES], {}, "pattern"),
            ([BYTES], {"decoder": decoders.WordPiece()}, "decoder"),
            ([pre_tokenizers.Metaspace()], {"decoder": decoders.Fuse()}, "decoder"),
        ],
    )
    def test_text_that_does_not_come_back(self, steps, stages, remedy):
        (message,) = self.train(steps, **stages)
        assert "does not give its text back" in message
        assert remedy in message

    @pytest.mark.parametrize("lowercase", [False, True])
    @pytest.mark.parametrize("preset", ["gpt", "bert", "llama", "unigram"])
    def test_no_preset_gets_one(self, preset, lowercase):
        assert warnings_of(lambda: made(preset, lowercase=lowercase)) == []

    @pytest.mark.parametrize("split", ["Whitespace", "BertPreTokenizer", "Metaspace"])
    @pytest.mark.parametrize("model", trained.MODELS)
    def test_words_must_come_back_whole(self, model, split):
        is_lost = model in ("BPE", "Unigram") and split != "Metaspace"
        found = warnings_of(lambda: trained.on(TEXTS, model, split))
        assert ["drops what it splits at" in message for message in found] == [True] * is_lost

    def test_a_suffix_keeps_them_whole(self):
        assert warnings_of(lambda: trained.on(TEXTS, end_of_word_suffix="</w>")) == []

    def test_nor_does_a_normalizer(self):
        assert self.train([self.BYTES], normalizer=normalizers.BertNormalizer()) == []

    @pytest.mark.parametrize("pattern", [r"\s+", r" ?\p{L}+", "[0-9]", "[.,!?]", "(?i)a"])
    def test_a_string_that_was_meant_as_a_regex(self, pattern):
        (message,) = self.train([pre_tokenizers.Split(pattern, "isolated"), self.BYTES])
        assert "Regex(" in message
        assert self.train([pre_tokenizers.Split(Regex(pattern), "isolated"), self.BYTES]) == []

    @pytest.mark.parametrize("text", [" ", "|", ".", "[SEP]", "\\", "+", "<|x|>", "\n"])
    def test_a_string_that_was_not(self, text):
        assert self.train([pre_tokenizers.Split(text, "isolated"), self.BYTES]) == []

    def test_a_vocabulary_that_falls_short_of_the_size_asked(self):
        (message,) = self.train([self.BYTES], trainers.BpeTrainer(vocab_size=30_000))
        assert "of the 30,000 tokens asked for" in message
        assert self.train([self.BYTES], trainers.BpeTrainer(vocab_size=260)) == []


class TestFromTokenizer:
    def test_it_saves_a_folder_that_transformers_reads_alike(self, tmp_path, transformers):
        plain = made(special_tokens=["<|im_start|>", "<|im_end|>"])
        settings = {"eos_token": "<|im_end|>", "pad_token": "<pad>", "chat_template": CHATML}
        assert warnings_of(lambda: AutoTokenizer.from_tokenizer(plain, **settings)) == []
        (auto := AutoTokenizer.from_tokenizer(plain, **settings)).save_pretrained(tmp_path)
        assert (auto.eos_token_id, auto.pad_token_id) == (2, plain.get_vocab_size())
        chat = [{"role": "user", "content": "नमस्ते"}]
        theirs = transformers.AutoTokenizer.from_pretrained(tmp_path)
        assert auto.apply_chat_template(chat) == theirs.apply_chat_template(chat, return_dict=False)
        assert AutoTokenizer.from_tokenizer(auto, bos_token="<s>").chat_template == CHATML

    @pytest.mark.parametrize("template", ["{% for m in messages %}", "{{ messages[0].a.b }}"])
    def test_a_template_that_cannot_run(self, template):
        with pytest.raises(errors.TemplateError, match="line 1"):
            AutoTokenizer.from_tokenizer(made(), chat_template=template)

    @pytest.mark.parametrize(
        ("template", "message"),
        [
            (CHATML, r"<\|im_end\|>, <\|im_start\|>, which will be encoded as ordinary text"),
            ("{{ bos_token }}{{ messages[0].content }}", "bos_token, which is not set"),
            ("{{ messages[0].contnet }}", "leaves out"),
        ],
    )
    def test_a_template_that_does_not_suit_the_tokenizer(self, template, message):
        with pytest.warns(errors.TokenloomWarning, match=message):
            AutoTokenizer.from_tokenizer(made(), chat_template=template)

    def test_an_unset_token_that_stops_the_template_is_named(self):
        with pytest.raises(errors.TemplateError, match="bos_token, which is not set"):
            AutoTokenizer.from_tokenizer(made(), chat_template="{{ bos_token + 'a' }}")

    @pytest.mark.parametrize(
        "template",
        [
            "{% for tool in tools %}{% endfor %}{{ messages[0].content }}",
            "{% for part in messages[0].content %}{{ part.text }}{% endfor %}",
            "{{ raise_exception('no') if messages[0].role != 'system' }}{{ messages[1].content }}",
        ],
    )
    def test_a_template_that_takes_only_some_conversations(self, template):
        assert (
            warnings_of(lambda: AutoTokenizer.from_tokenizer(made(), chat_template=template)) == []
        )

    def test_a_template_that_is_not_jinja_is_never_saved(self, tmp_path):
        tokenizer = made()
        tokenizer.chat_template = "{% if %}"
        with pytest.raises(errors.TemplateError):
            tokenizer.save_pretrained(tmp_path / "model")
        assert not (tmp_path / "model").exists()
