"""Arrow arrays go into `encode_flat`, and come out of it, without a copy."""

import os
import subprocess
import sys

import pyarrow as pa
import pytest

import data
import shards
import tiny
from tokenloom import ArgumentTypeError, TextError
from tokenloom._native import batch as _batch
from tokenloom.ray import Encode

TEXTS = shards.texts(50)
ARRAYS = {
    "string": pa.array(TEXTS),
    "large": pa.array(TEXTS, pa.large_string()),
    "view": pa.array(TEXTS, pa.string_view()),
    "dictionary": pa.array(TEXTS).dictionary_encode(),
    "sliced": pa.array([None, "before", *TEXTS, "after"])[2:-1],
    "chunked": pa.chunked_array([TEXTS[:7], [], TEXTS[7:]], pa.string()),
}


@pytest.mark.parametrize("slab", [9, _batch.SLAB_CHARACTERS], ids=["many slabs", "one slab"])
@pytest.mark.parametrize("kind", ARRAYS)
def test_every_kind_of_string_array(kind, slab, monkeypatch):
    monkeypatch.setattr(_batch, "SLAB_CHARACTERS", slab)
    tokenizer = tiny.byte_level()
    flat, expected = (tokenizer.encode_flat(x, offsets=True) for x in (ARRAYS[kind], TEXTS))
    assert flat.to_arrow().to_pylist() == [*map(tokenizer.encode_ids, TEXTS)]
    assert flat.offsets.tolist() == expected.offsets.tolist()


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_neither_text_nor_ids_are_copied(kind):
    column = pa.chunked_array([["the cat " * 10_000] * 4] * 2, kind)
    usual = pa.default_memory_pool()
    pa.set_memory_pool(counted := pa.proxy_memory_pool(usual))
    try:
        flat = tiny.bert().encode_flat(column)
        ids = flat.to_arrow()
    finally:
        pa.set_memory_pool(usual)
    assert counted.max_memory() < 1000
    assert ids.values.buffers()[1].address == flat.ids.ctypes.data
    del flat
    assert ids[7].as_py()[:3] == [tiny.CLS, tiny.THE, tiny.CAT]


def test_a_bad_item_is_named():
    encode = tiny.bert().encode_flat
    with pytest.raises(ArgumentTypeError, match="item 2"):
        encode(pa.chunked_array([["a"], ["b", None]]))
    with pytest.raises(ArgumentTypeError, match=r"item 2 .*None"):
        encode(pa.DictionaryArray.from_arrays([0, 0, 1], ["a", None]))
    with pytest.raises(TextError, match="item 1"):
        encode(pa.array([b"a", b"\xff"]).view(pa.string()))
    with pytest.raises(ArgumentTypeError, match="int64"):
        encode(pa.array([1]))


def test_the_ray_data_callable_takes_each_kind_of_batch():
    table = pa.table({"text": ["the cat", "[SEP]"], "n": [1, 2]})
    columns = {name: table[name].to_numpy() for name in table.column_names}
    for batch in (table, table.to_pandas(), columns):
        assert Encode(tiny.bert(), eos="[SEP]")(batch).to_pydict() == table.to_pydict() | {
            "input_ids": [[tiny.THE, tiny.CAT, tiny.SEP], [tiny.UNK] * 3 + [tiny.SEP]]
        }


def test_the_datasets_example(tmp_path):
    tiny.bert().save(tmp_path / "tokenizer.json")
    (corpus := tmp_path / "corpus.jsonl").write_bytes(shards.json_lines(["The cats", "sat"]))
    command = [sys.executable, data.ROOT / "examples/python/map_dataset.py", tmp_path, corpus]
    variables = os.environ | {"HF_HOME": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
    output = subprocess.check_output(command, env=variables, text=True)
    assert f"first row: {[tiny.CLS, tiny.THE, tiny.CAT, tiny.S, tiny.SEP]}" in output
