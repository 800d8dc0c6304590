"""Models' folders and chats through the C ABI. `make parity` compares them with Python's."""

import json
import os

import pytest

import data
import tiny
from tiny import CAT, CLS, PAD, SEP, THE
from tokenloom import AutoTokenizer, errors
from tokenloom._native import buffers, ffi, lib

TEMPLATE = "{% for m in messages %}{{ m.content }}{{ eos_token }}{% endfor %}{{ last }}"
CONFIG = {"bos_token": "[CLS]", "eos_token": "[SEP]", "additional_special_tokens": ["[PAD]"]}
CONFIG |= {"model_max_length": 64, "truncation_side": "left", "chat_template": TEMPLATE}
MESSAGES = '[{"role": "user", "content": "the cat"}]'


def filled(kind, **fields):
    """A struct of options, and the texts that it borrows."""
    texts = {k: ffi.from_buffer(v.encode()) for k, v in fields.items() if isinstance(v, str)}
    fields |= {name: (text, len(text)) for name, text in texts.items()}
    return ffi.new(f"{kind} *", {"size": ffi.sizeof(kind), **fields}), texts


def load(path, **fields):
    options, _texts = filled("tl_load_options", **fields)
    return buffers.read_object("pretrained", lib.tl_pretrained_load, os.fsencode(path), options)


def number(call, *arguments):
    out = ffi.new("uint32_t *")
    assert call(*arguments, out) == lib.TL_STATUS_OK
    return out[0]


def encode(model, **fields):
    chat, _texts = filled("tl_chat", **{"messages": MESSAGES, **fields})
    return buffers.read_ids(lib.tl_chat_encode, model, chat)


@pytest.fixture
def folder(tmp_path):
    tiny.bert().save(tmp_path / "tokenizer.json")
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(CONFIG))
    return tmp_path


def test_special_tokens_and_settings(folder):
    model = load(folder)
    names = (b"bos_token", b"eos_token", b"pad_token")
    assert [number(lib.tl_pretrained_special_id, model, n) for n in names] == [
        CLS,
        SEP,
        lib.TL_NONE,
    ]
    misspelt = lib.tl_pretrained_special_id(model, b"eos", ffi.new("uint32_t *"))
    assert misspelt == lib.TL_STATUS_ARGUMENT
    ids = buffers.new_buffer("ids")
    listed = buffers.read_strings(lambda out: lib.tl_pretrained_special_tokens(model, out, ids))
    assert (listed, ffi.unpack(ids.data, ids.len)) == (
        ["bos_token", "eos_token", ""],
        [CLS, SEP, PAD],
    )
    settings = [number(lib.tl_pretrained_setting, model, setting) for setting in range(6)]
    assert settings == [64, lib.TL_RIGHT, lib.TL_LEFT, 1, 1, 1]
    assert json.loads(buffers.read_bytes(lib.tl_pretrained_config, model))["eos_token"] == "[SEP]"


@pytest.mark.parametrize("name", ["", "tokenizer.json"])
def test_settings_override_a_folder_or_complete_a_file(folder, name):
    model = load(
        folder / name, settings='{"eos_token": "[PAD]", "chat_template": "{{ eos_token }}"}'
    )
    assert encode(model) == [PAD]
    assert lib.tl_pretrained_save(model, os.fsencode(folder / "saved")) == lib.TL_STATUS_OK
    assert AutoTokenizer.from_pretrained(folder / "saved").eos_token_id == PAD


def test_an_unknown_class_needs_a_flag_and_warns(folder):
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "Odd"}')
    with pytest.raises(errors.UnsupportedTokenizerError, match="TL_LOAD_ANY_CLASS"):
        load(folder)
    model = load(folder, flags=lib.TL_LOAD_ANY_CLASS)
    (warning,) = buffers.read_strings(lib.tl_pretrained_warnings, model)
    assert "Odd" in warning


def test_a_typed_control_token_stays_text_unless_it_is_trusted(folder):
    model, messages = load(folder), MESSAGES.replace("the cat", "[SEP]")
    assert encode(model, messages=messages).count(SEP) == 1
    assert encode(model, context='{"last": "[SEP]"}').count(SEP) == 1
    assert encode(model, messages=messages, flags=lib.TL_CHAT_TRUST_CONTROL_TOKENS) == [SEP, SEP]


@pytest.mark.parametrize(
    ("fields", "ids"),
    [
        (
            {"messages": f"\ufeff {MESSAGES}\r\n", "tools": "null", "context": "null"},
            [THE, CAT, SEP],
        ),
        ({"context": '{"last": "the"}'}, [THE, CAT, SEP, THE]),
        ({"max_length": 2}, [CAT, SEP]),
        ({"flags": lib.TL_CHAT_CONTINUE_FINAL_MESSAGE}, [THE, CAT]),
        ({"chat_template": "{{ documents[0].text }}", "documents": '[{"text": "cat"}]'}, [CAT]),
    ],
)
def test_the_parts_of_a_chat(folder, fields, ids):
    assert encode(load(folder), **fields) == ids


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"messages": ""}, "empty"),
        ({"messages": "{}"}, "messages must be a list"),
        ({"messages": MESSAGES + ', "context": {"eos_token": "cat"}'}, "`messages` is not JSON"),
        ({"tools": "["}, "`tools` is not JSON"),
        ({"context": "[]"}, "context must be a JSON object"),
    ],
)
def test_a_malformed_chat_is_refused(folder, fields, cause):
    with pytest.raises(errors.OptionError, match=cause):
        encode(load(folder), **fields)


def test_a_mask_with_no_assistant_comes_with_a_warning(folder):
    (chat, _texts), ids, mask = (
        filled("tl_chat", messages=MESSAGES),
        *map(buffers.new_buffer, ["ids"] * 2),
    )
    assert lib.tl_chat_encode_with_mask(load(folder), chat, ids, mask) == lib.TL_STATUS_WARNING
    assert (ffi.unpack(mask.data, mask.len), lib.tl_warning_code(0)) == (
        [0] * 3,
        lib.TL_STATUS_TEMPLATE,
    )


def test_whisper_decodes_without_its_timestamps():
    model, ids = load(data.tokenizer_folder("whisper-tiny")), [50361, 2421, 50258, 50364, 2425]
    texts = [
        buffers.read_bytes(lib.tl_pretrained_decode, model, ids, len(ids), flags)
        for flags in (0, lib.TL_DECODE_KEEP_SPECIAL_TOKENS)
    ]
    assert texts == [b" Hello", b"<|startofprev|> Hi<|startoftranscript|> Hello"]
