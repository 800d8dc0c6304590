"""The token viewer: in a terminal, in a notebook, and as a page in a real browser."""

import os
import pickle
import re
import resource
import shutil
import tracemalloc

import pytest

import data
import tiny
from command_line import error, on_terminal, output, run
from stopping import exit_code_of
from tokenloom import Encoding, Tokenizer
from tokenloom._view.pieces import pieces_of

HOSTILE = "<script>document.title = 'ran'</script><img src=x onerror=alert(1)>\"'&amp;{0}"
WORLD = "Hello,  world!\n\t雨にも負けず 👨‍👩‍👧 🇯🇵🇫🇷 👍🏽\r\nمرحبا بالعالم\nनमस्ते e\u0301 ▁Ġ "
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.bert().save("bert.json")
    tiny.byte_level().save("bytes.json")
    return tmp_path


@pytest.mark.parametrize(
    "name", ["gpt2", "roberta-base", "bert-base-uncased", "t5-small", "mistral-7b"]
)
def test_pieces_hold_all_of_the_text_and_every_token(name):
    tokenizer = Tokenizer.from_file(data.tokenizer_file(name))
    for text in [WORLD, *data.documents("multilingual", 20_000)]:
        encoding = tokenizer.encode(text)
        pieces = pieces_of(encoding, [text])
        assert "".join(piece.text for piece in pieces if piece.kind != "label") == text
        assert [token.id for piece in pieces for token in piece.tokens] == encoding.ids


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("gpt2", "1│ │ a│ 雨₃"),
        ("roberta-base", "<s>│1│ │ a│ 雨₃│</s>"),
        ("mistral-7b", "<s>│▁│1│ │ a│ │雨"),
        ("t5-small", "1│  │a│ │雨⁇│</s>"),
    ],
)
def test_spaces_go_to_the_tokens_that_spell_them(name, shown):
    assert output("show", "-t", data.tokenizer_file(name), "--text", "1  a 雨") == shown + "\n"


def test_a_character_is_never_divided():
    text = "aé👨‍👩‍👧🇯🇵🇫🇷👍🏽e\u0301"
    assert (
        output("show", "-t", "bytes.json", stdin=text) == "a│é₂│👨‍👩‍👧₁₈│🇯🇵₈│🇫🇷₈│👍🏽₈│e\u0301₃\n"
    )


def test_show_without_colours():
    command = ("show", "-t", "bert.json", "--text", "The cats\n雨")
    assert output(*command) == "[CLS]│The│ cat│s│↵\n雨⁇│[SEP]\n"
    assert output(*command, "--ids", "--no-special") == "The₄│ cat₅│s₉│↵\n雨₀\n"
    assert "│" in on_terminal(*command, NO_COLOR="1")
    assert "48;5;" in output(*command, "--color", "always")


def test_a_long_text_is_cut_with_a_warning():
    _, out, err = run("show", "-t", "bytes.json", "--max-tokens", "2", stdin="abc" + "d" * 50)
    assert out == "a│b│c" + "d" * 39 + "…\n"
    assert "2 of the 53 tokens" in err


def test_a_terminal_gets_colours_and_no_other_escape_sequence():
    shown = on_terminal("show", "-t", "bytes.json", "--text", "ab\x1b[2J\x9b\x07\r\u202e")
    backgrounds = re.findall(r"48;5;(\d+)m", shown)
    assert backgrounds[0] != backgrounds[1]
    plain = re.sub(r"\x1b\[[\d;]*m", "", shown)
    assert plain == "ab␛[2J⟨U+009B⟩₂␇␍⟨U+202E⟩₃\n13 tokens, 10 characters\n"


def test_html_does_not_replace_a_text_that_follows_it(folder):
    (folder / "notes.txt").write_text("mine")
    assert "put it first" in error("show", "-t", "bert.json", "--html", "notes.txt")
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_page_is_replaced_only_by_a_whole_one(folder):
    (page := folder / "page.html").write_text("old")
    (folder / "a.jsonl").write_text('{"text": "cat"}\n{"txt": "sat"}\n')
    command = ("show", "-t", "bert.json", "a.jsonl", "--html", page)
    for mistake in ([], ["--field", "body"], ["--field", "body", "--skip-bad"]):
        assert run(*command, *mistake).status == 1

    def on_a_full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        assert "too large" in run(*command, "--skip-bad").err

    assert exit_code_of(on_a_full_disk) == 0
    assert page.read_text() == "old"
    assert sorted(os.listdir()) == ["a.jsonl", "bert.json", "bytes.json", "page.html"]


def shown_in_notebook(encoding):
    return "|".join(re.findall(r">([^<>]*)</span>", encoding._repr_html_()))


def test_an_encoding_shows_its_text_in_a_notebook():
    tokenizer = tiny.bert()
    assert shown_in_notebook(tokenizer.encode("The Cats")) == "[CLS]|The| |Cat|s|[SEP]"
    pair = "[CLS]|The|[SEP]|&lt;|[SEP]"
    assert shown_in_notebook(tokenizer.encode("The", "<")) == pair
    assert shown_in_notebook(tokenizer.encode_batch(["cat", ("The", "<")])[1]) == pair
    words = tokenizer.encode(["The", "Cats"], is_pretokenized=True)
    assert shown_in_notebook(words) == "[CLS]|The| |Cat|s|[SEP]"
    padded = tokenizer.encode("The Cat Sat", truncation=3, padding=4)
    assert shown_in_notebook(padded) == "[CLS]|The| Cat Sat|[SEP]|[PAD]"


def test_an_encoding_without_text_or_offsets_shows_its_tokens():
    encoding = tiny.bert().encode("Cats")
    (fast,) = tiny.bert().encode_batch_fast(["Cats"])
    for bare in (pickle.loads(pickle.dumps(encoding)), Encoding.merge([encoding]), fast):
        assert shown_in_notebook(bare) == "[CLS]|cat|##s|[SEP]"
    assert shown_in_notebook(Encoding()) == ""


def test_a_notebook_gets_only_the_start_of_a_long_encoding():
    encoding = tiny.bert().encode("The", "Cat " * 200_000)
    tracemalloc.start()
    page = encoding._repr_html_()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (page.count("data-tip="), page.count(">Cat<")) == (5000, 4997)
    assert "200,004 tokens" in page
    assert peak < 15e6


def test_the_page_in_a_browser(folder):
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    data.need(chromium, "Chromium is not installed")
    from playwright.sync_api import sync_playwright

    tokenizer = tiny.byte_level()
    tokenizer.add_tokens([HOSTILE])
    tokenizer.save(name := "<img src=x>.json")
    (folder / "<i>.txt").write_bytes(f"{HOSTILE}\n雨😁\nمرحبا\n".encode())
    output("show", "-t", name, "<i>.txt", "--html", "page.html")

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        # The escaping must hold by itself, as it has to in a notebook.
        page = browser.new_page(bypass_csp=True, viewport={"width": 600, "height": 500})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((folder / "page.html").as_uri())
        assert requests == [(folder / "page.html").as_uri()]
        assert page.title() == name
        assert page.locator("script, img, i").count() == 0
        assert page.inner_text(".tl-text") == f"{HOSTILE}↵\n雨😁↵\nمرحبا↵\n"

        rain = page.get_by_text("雨")
        tip = "element => getComputedStyle(element, '::after').content"
        assert rain.evaluate(tip) == "none"
        rain.hover()
        at = len(HOSTILE) + 1
        for id in tokenizer.encode_ids("雨"):
            assert f"id {id} · offsets {at}–{at + 1}" in rain.evaluate(tip)

        first, last = (page.get_by_text(letter).bounding_box() for letter in "ما")
        assert first["x"] > last["x"] > 300, "Arabic runs from the right"
