"""The C ABI's own promises, which the Python classes never put to the test."""

import os
import subprocess

import pytest

import data
import tiny
from tiny import CAT, CLS, SEP, THE
from tokenloom._native import buffers, ffi, lib


def message() -> str:
    return ffi.string(lib.tl_error_message()).decode()


@pytest.fixture
def tokenizer(tmp_path):
    tiny.bert().save(path := tmp_path / "tokenizer.json")
    return buffers.read_object("tokenizer", lib.tl_tokenizer_from_file, os.fsencode(path))


@pytest.mark.parametrize(("language", "standard"), [("c", "c99"), ("c++", "c++11")])
def test_the_header_compiles_without_warnings(language, standard):
    header = data.ROOT / "bindings/c/tokenloom.h"
    flags = [f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"]
    result = subprocess.run(["cc", *flags, "-x", language, header], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("name", [name for name in dir(lib) if name.startswith("tl_")])
def test_every_function_survives_null_pointers(name):
    function = getattr(lib, name)
    signature = ffi.typeof(function)
    pointers = [kind.kind == "pointer" for kind in signature.args]
    result = function(*(ffi.NULL if is_pointer else 1 for is_pointer in pointers))
    if signature.result.kind == "enum" and any(pointers):
        assert (result, lib.tl_error_code()) == (lib.TL_STATUS_ARGUMENT,) * 2
        assert "is null" in message()


def test_text_is_validated_and_may_hold_nul(tokenizer):
    assert buffers.read_ids(lib.tl_encode_ids, tokenizer, ffi.NULL, 0, ffi.NULL) == [CLS, SEP]
    ids = buffers.read_ids(lib.tl_encode_ids, tokenizer, b"the \0 cat", 9, ffi.NULL)
    assert ids == [CLS, THE, tiny.UNK, CAT, SEP]
    out = ffi.new("tl_encoding **", ffi.cast("tl_encoding *", 8))
    assert lib.tl_encode(tokenizer, b"ab\xc3", 3, ffi.NULL, out) == lib.TL_STATUS_TEXT
    assert (message(), out[0]) == ("the text is not UTF-8: byte 2 is 0xc3", ffi.NULL)


def test_a_batch_of_separate_strings_gives_offsets_in_bytes(tokenizer):
    texts = [ffi.from_buffer(text.encode()) for text in ("é cat", "the")]
    strings = ffi.new("tl_str[]", [(text, len(text)) for text in texts])
    batch = ffi.new("tl_batch *", (ffi.sizeof("tl_batch"), 2, strings))
    flags = lib.TL_ENCODE_BYTE_OFFSETS | lib.TL_ENCODE_NO_SPECIAL_TOKENS
    options = ffi.new("tl_encode_options *", (ffi.sizeof("tl_encode_options"), flags))
    flat = buffers.read_object("flat", lib.tl_flat_new, tokenizer, options)
    view = ffi.new("tl_flat_view *")
    assert (lib.tl_flat_add(flat, batch), lib.tl_flat_read(flat, view)) == (0, 0)
    assert ffi.unpack(view.bounds, view.count + 1) == [0, 2, 3]
    assert ffi.unpack(view.offsets, 6) == [0, 2, 3, 6, 0, 3]
    assert buffers.read_bytes(lib.tl_decode, tokenizer, view.ids, 2, 0) == "é cat".encode()


@pytest.mark.parametrize("bounds", [[0, 4], [2, 1]])
def test_bounds_outside_the_data_are_refused(tokenizer, bounds):
    text, bounds = ffi.from_buffer(b"cat"), ffi.new("uint64_t[]", bounds)
    batch = ffi.new("tl_batch *", (ffi.sizeof("tl_batch"), 1, ffi.NULL, text, 3, bounds))
    status = lib.tl_encode_batch(tokenizer, batch, ffi.NULL, ffi.new("tl_encodings *"))
    assert (status, "`bounds`" in message()) == (lib.TL_STATUS_ARGUMENT, True)


@pytest.mark.parametrize("fields", [(0, 0), (ffi.sizeof("tl_encode_options"), 1 << 20)])
def test_options_without_a_size_or_with_unknown_flags_are_refused(tokenizer, fields):
    options = ffi.new("tl_encode_options *", fields)
    assert lib.tl_count(tokenizer, b"a", 1, options, ffi.new("size_t *")) == lib.TL_STATUS_ARGUMENT


def test_warnings_come_only_when_asked_for(tokenizer):
    out = buffers.new_buffer("text")
    assert lib.tl_decode(tokenizer, [CAT, 99], 2, 0, out) == lib.TL_STATUS_OK
    assert lib.tl_decode(tokenizer, [CAT, 99], 2, lib.TL_DECODE_WARN, out) == lib.TL_STATUS_WARNING
    assert (ffi.string(out.data), "99" in message()) == (b"cat", True)
