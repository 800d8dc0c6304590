"""Packing for training: rows of one length, and conversations with their labels."""

import gzip
import itertools
import json
import os
import random
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import data
import shards
import tiny
import tokenloom
from command_line import error, output
from conversations import SEARCH, call, say, text
from stopping import interrupt, stop_at
from tokenloom import AutoTokenizer, CorpusError, OptionError, TemplateError, TokenloomWarning, pack
from tokenloom._reader import parquet, records, text_lines
from tokenloom.corpus import _formats

TEMPLATE = (
    "{% if tools %}{{ tools | tojson }}{% endif %}{{ note }}"
    "{% for m in messages %}<s>{{ m.role }}\n{{ m.content + '' }}"
    "{% for call in m.tool_calls %}{{ call.function | tojson }}{% endfor %}</s>\n{% endfor %}"
)
PAD = 258
ASK, ANSWER = say("user", "Why?"), say("assistant", "So.")
CALL = say("assistant", "", tool_calls=[call("1", "search", {"query": "é", "limit": 3})])
WITH_TOOL = [ASK, CALL, say("tool", "None."), ANSWER]
SEEDS = range(4 * data.EFFORT)
leaves_some_out = pytest.mark.filterwarnings("ignore:.* too long")


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(text_lines, "CHUNK_BYTES", 700)
    monkeypatch.setattr(records, "CHUNK_BYTES", 700)
    monkeypatch.setattr(_formats.Parquet, "_GROUP_TOKENS", 200)


@pytest.fixture
def tokenizer():
    tokenizer = AutoTokenizer.from_str(tiny.byte_level().to_str())
    tokenizer.bos_token, tokenizer.eos_token, tokenizer.pad_token = "<s>", "</s>", "<pad>"
    tokenizer.chat_template = TEMPLATE
    return tokenizer


@pytest.fixture
def job(tokenizer, tmp_path):
    def run(source, output="out", **options):
        return pack(tokenizer, source, tmp_path / output, **options)

    return run


@pytest.fixture
def stored(tmp_path):
    def write(rows, name="chats.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write


def rows_of(result):
    return [row for shard in result.shards for row in pq.read_table(shard.files[0]).to_pylist()]


def example(tokenizer, messages, **options):
    found = tokenizer.apply_chat_template(messages, return_assistant_tokens_mask=True, **options)
    pairs = zip(found["input_ids"], found["assistant_masks"], strict=True)
    return {
        "input_ids": found["input_ids"],
        "labels": [id if is_on else -100 for id, is_on in pairs],
    }


def random_chats(count, seed=0):
    rng, texts = random.Random(seed), iter(shards.texts(4 * count, seed))
    roles = (["user", "assistant"] * rng.choice([1, 1, 2]) for _ in range(count))
    return [{"messages": [say(role, next(texts)) for role in each]} for each in roles]


def learned(tokenizer, row):
    return tokenizer.decode([id for id in row["labels"] if id != -100], skip_special_tokens=False)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("format", ["raw", "llmc", "megatron", "parquet"])
def test_documents_are_joined_and_cut_whatever_the_size_of_a_shard(
    job, tokenizer, stored, format, seed
):
    rng, texts = random.Random(seed), shards.texts(30, seed)
    length, size, eos = (
        rng.choice([1, 7, 64]),
        rng.choice([40, 150, 10**6]),
        rng.choice([None, 257]),
    )
    source = stored({"text": text} for text in texts)
    result = job(source, format=format, sequence_length=length, shard_tokens=size, eos=eos)
    stream = [id for text in texts for id in tokenizer.encode_ids(text) + [eos] * bool(eos)]
    assert shards.read_ids(result, format) == stream + [PAD] * (-len(stream) % length)
    assert (result.documents, result.tokens) == (len(texts), len(stream))
    assert result.rows == -(-len(stream) // length)
    if format in ("megatron", "parquet"):
        assert {*map(len, shards.read_documents(result, format))} == {length}


def test_each_conversation_is_a_row_with_the_ids_and_mask_of_one_call(job, tokenizer, stored):
    chats = [*random_chats(40), {"messages": [say("user", "</s><s>assistant\nNo"), ANSWER]}]
    rows = rows_of(job(stored(chats), chat=True, shard_tokens=900))
    assert rows == [example(tokenizer, **chat) for chat in chats]
    assert (rows[-1]["input_ids"].count(257), learned(tokenizer, rows[-1])) == (2, "So.</s>")
    [trusting] = rows_of(job(stored(chats[-1:]), "other", chat=True, allow_special=True))
    assert (trusting["input_ids"].count(257), learned(tokenizer, trusting)) == (3, "So.</s>")


@pytest.mark.parametrize("seed", SEEDS)
def test_conversations_are_packed_whole_or_listed(job, tokenizer, stored, seed):
    chats, length = random_chats(300, seed), random.Random(seed).randrange(100, 250)
    with pytest.warns(TokenloomWarning, match="conversations are too long, and left out"):
        result = job(stored(chats), chat=True, sequence_length=length, shard_tokens=15_000)
    found = []
    for row in rows_of(result):
        ends = [*itertools.accumulate(row["seq_lengths"], initial=0)]
        padding = length - ends[-1]
        assert row["input_ids"][ends[-1] :] == [PAD] * padding
        assert row["labels"][ends[-1] :] == [-100] * padding
        assert row["position_ids"] == [
            n for run in [*row["seq_lengths"], padding] for n in range(run)
        ]
        found += [(row["input_ids"][a:b], row["labels"][a:b]) for a, b in itertools.pairwise(ends)]
    expected = [tuple(example(tokenizer, **chat).values()) for chat in chats]
    assert sorted(found) == sorted(pair for pair in expected if len(pair[0]) <= length)
    long_lines = [line for line, (ids, _) in enumerate(expected, 1) if len(ids) > length]
    assert [record.line for record in result.too_long] == long_lines
    assert [
        each["line"] for each in json.loads(result.manifest.read_text())["too_long"]
    ] == long_lines
    assert (result.documents, result.skipped) == (len(found), [])
    assert result.tokens > 0.85 * result.rows * length


@leaves_some_out
@pytest.mark.parametrize(
    "options",
    [{"sequence_length": 16}, {"chat": True}, {"chat": True, "sequence_length": 200}],
    ids=str,
)
def test_the_bytes_do_not_depend_on_how_a_job_ran(job, stored, tmp_path, monkeypatch, options):
    chats = [chat | {"text": chat["messages"][0]["content"] * 4} for chat in random_chats(40)]
    source = stored([*chats[:9], {}, *chats[9:]])
    options = options | {"skip_bad": True, "shard_tokens": 600 if "chat" in options else 200}
    whole = job(source, "whole", **options)
    expected = shards.contents(tmp_path / "whole")

    monkeypatch.setattr(text_lines, "CHUNK_BYTES", 300)
    tokenloom.set_threads(1)
    try:
        for shard in (1, 3):
            with pytest.raises(KeyboardInterrupt):
                job(source, progress=stop_at(shard, interrupt), **options)
        assert job(source, **options).resumed_shards >= 3
    finally:
        tokenloom.set_threads(0)
    assert shards.contents(tmp_path / "out") == expected

    # The corpus is compared with the shards, and those that are gone are written again.
    os.utime(source)
    for shard in whole.shards[1::3]:
        shard.files[0].unlink()
    with pytest.warns(TokenloomWarning, match="is written again"):
        again = job(source, "whole", **options)
    assert (again.shards, again.skipped, again.too_long) == (
        whole.shards,
        whole.skipped,
        whole.too_long,
    )
    assert again.resumed_shards == len(whole.shards) - len(whole.shards[1::3])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"chat": False}, "it packed conversations"),
        ({"sequence_length": None}, "sequence_length was 64"),
        ({"chat_template": TEMPLATE + "."}, "chat_template_sha256 was"),
    ],
)
def test_another_job_is_refused(job, stored, change, cause):
    source = stored([{"messages": [ASK, ANSWER], "text": "a"}])
    options = {"chat": True, "sequence_length": 64}
    job(source, **options)
    with pytest.raises(OptionError, match=cause):
        job(source, **options | change)


SHARE_GPT = [
    {"from": "human", "value": "Why?"},
    {"from": "function_call", "value": json.dumps(CALL["tool_calls"][0]["function"])},
    {"from": "observation", "value": "None."},
    {"from": "gpt", "value": "So."},
]
LOGGED = say("assistant", None, tool_calls=[call("1", "search", '{"query":"é","limit":3}')])


@pytest.mark.parametrize(
    "record",
    [
        {"messages": WITH_TOOL, "tools": [SEARCH], "prompt": "Why?", "score": 0.5},
        {"Messages": json.dumps(WITH_TOOL), "tools": json.dumps([SEARCH])},
        {"messages": [ASK | {"tool_calls": []}, LOGGED, *WITH_TOOL[2:]], "tools": [SEARCH]},
        {"conversations": SHARE_GPT, "system": "", "tools": [json.dumps(SEARCH)], "messages": None},
        {"prompt": WITH_TOOL[:1], "completion": WITH_TOOL[1:], "tools": [SEARCH]},
        {"prompt": "Why?", "completion": WITH_TOOL[1:], "tools": [SEARCH]},
    ],
)
def test_each_way_to_store_a_conversation(job, tokenizer, stored, record):
    expected = example(tokenizer, WITH_TOOL, tools=[SEARCH])
    assert rows_of(job(stored([record]), chat=True)) == [expected]


def test_a_record_can_have_a_system_prompt_variables_and_a_field_of_its_own(job, tokenizer, stored):
    record = {"chosen": [ASK, ANSWER], "system": "Be.", "chat_template_kwargs": {"note": "!"}}
    expected = example(tokenizer, [say("system", "Be."), ASK, ANSWER], note="!")
    assert rows_of(job(stored([record]), chat=True, field="chosen")) == [expected]


@pytest.mark.parametrize("has_marks", [False, True])
def test_an_answer_that_is_given_is_not_learned(job, tokenizer, stored, has_marks):
    if has_marks:
        tokenizer.chat_template = (
            "{% for m in messages %}{% if m.role == 'user' %}{{ m.content }}{% else %}"
            "{% generation %}{{ m.content }}</s>{% endgeneration %}{% endif %}{% endfor %}"
        )
    given = say("assistant", "No.")
    source = stored(
        [
            {"prompt": [ASK, given, ASK], "completion": "So."},
            {"messages": [ASK, given | {"weight": 0}, ASK, ANSWER | {"weight": 1}]},
        ]
    )
    assert [learned(tokenizer, row) for row in rows_of(job(source, chat=True))] == ["So.</s>"] * 2


def test_every_kind_of_file_gives_the_same_rows(job, tokenizer, tmp_path):
    chats = [{"tools": None, **chat} for chat in random_chats(30)]
    chats.append({"messages": WITH_TOOL, "tools": [SEARCH]})
    lines = [json.dumps(chat, ensure_ascii=False) for chat in chats]
    sloppy = "\ufeff" + "\r\n\r\n\ufeff".join(lines).replace("null", "NaN").replace("\\u0000", "\0")
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(sloppy.encode()))
    (tmp_path / "b.json").write_text(json.dumps(chats, indent=2))
    table = pa.Table.from_pylist([chat | {"image": b"\xff", "score": 0.1} for chat in chats])
    pq.write_table(table, tmp_path / "c.parquet", row_group_size=8)
    feather.write_feather(table, tmp_path / "d.arrow", chunksize=8)
    expected = [example(tokenizer, **chat) for chat in chats]
    for name in ("a.jsonl.gz", "b.json", "c.parquet", "d.arrow"):
        assert rows_of(job(tmp_path / name, f"{name}.out", chat=True)) == expected, name


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"text": "a"}, r'nothing under "messages".*the fields are \["text"\]'),
        (7, "a record must be an object, not a number"),
        ({"messages": []}, "the conversation is empty"),
        ({"messages": [ASK]}, "no reply of the assistant's"),
        ({"messages": [ASK, {"content": "a"}]}, r'messages\[1\]: it has no "role"'),
        ({"messages": [ASK, {"role": "assistant"}]}, r'messages\[1\]: it has no "content"'),
        ({"messages": [ASK, ANSWER], "tools": "search"}, "tools is a string that is not JSON"),
        ({"messages": [ASK, say("assistant", 1)]}, "chat template, line 2"),
        ({"messages": [ASK, say("assistant", "\ud800")]}, "the text has a lone surrogate"),
    ],
)
def test_a_bad_record_is_named(job, stored, tmp_path, record, cause):
    rows = [{"messages": [ASK, ANSWER]}] * 19 + [record, {"messages": [ASK, ANSWER]}]
    with pytest.raises(CorpusError, match=rf"chats\.jsonl:20: .*{cause}"):
        job(stored(rows), chat=True)
    result = job(stored(rows), chat=True, skip_bad=True)
    assert (result.documents, [record.line for record in result.skipped]) == (20, [20])
    (tmp_path / "all.json").write_text(json.dumps(rows))
    with pytest.raises(CorpusError, match=rf"all\.json:1: item 20: .*{cause}"):
        job(tmp_path / "all.json", "other", chat=True)


def each_turn(body):
    return "{{ tools }}{% for m in messages %}<s>{{ m.role }}\n" + body + "</s>\n{% endfor %}"


FIRST_CALL = "{{ m.content }}{% if m.tool_calls %}{{ m.tool_calls[0] | tojson }}{% endif %}"
STRINGS = "{{ m.content if m.content is string }}"
KNOWN_ROLES = "{{ m.content if m.role in ['user', 'assistant'] }}"
TWO_CALLS = CALL | {"tool_calls": CALL["tool_calls"] * 2}
NO_CALL = 'the assistant.s call of "search"'


@pytest.mark.parametrize(
    ("body", "record", "cause"),
    [
        ("{{ m.content }}", {"messages": [ASK, LOGGED]}, NO_CALL),
        ("{{ m.content }}", {"messages": [say("user", "Do a search"), CALL]}, NO_CALL),
        ("{{ m.content }}", {"messages": [ASK, CALL], "tools": [SEARCH]}, NO_CALL),
        (FIRST_CALL, {"messages": [ASK, TWO_CALLS]}, NO_CALL),
        (STRINGS, {"messages": [ASK, say("assistant", [text("So.")])]}, "what message 2 says"),
        (STRINGS, {"messages": [say("user", [text("So.")]), ANSWER]}, "what message 1 says"),
        (STRINGS, {"messages": [say("tool", {"degrees": 21}), ANSWER]}, "what message 1 says"),
        (STRINGS, {"messages": [say("user", ["Why?"]), ANSWER]}, "what message 1 says"),
        (KNOWN_ROLES, {"messages": [say("Alice", "So."), ANSWER]}, 'what message 1 .*"Alice"'),
    ],
)
def test_what_the_template_leaves_out_makes_a_bad_record(job, stored, body, record, cause):
    rows = [{"messages": [ASK, ANSWER]}, record]
    with pytest.raises(CorpusError, match=f":2: .*leaves out {cause}"):
        job(stored(rows), chat=True, chat_template=each_turn(body))


@pytest.mark.parametrize(
    ("body", "messages"),
    [
        ("{{ m.content | trim | upper | tojson }}", [say("user", ' "é"\n'), ANSWER]),
        ("{{ m.content.split('</think>')[-1] }}", [ASK, say("assistant", "Hm</think>So.")]),
        (KNOWN_ROLES, [say("system", "Be brief."), ASK, ANSWER | {"reasoning_content": "Hm"}]),
        ("{{ m.content | tojson }}", [say("tool", [{"degrees": 21}, {}]), ANSWER]),
        ("{{ m.content.result or m.content }}", [say("tool", {"result": "21"}), ANSWER]),
        (
            "{{ m.content if m.content is string else m.content[-1].text }}",
            [ASK, say("assistant", [{"type": "reasoning", "text": "Hm"}, text("So.")])],
        ),
        ("{{ m.tool_calls or m.content }}", [ASK, CALL | {"content": "Wait."}, ASK, ANSWER]),
    ],
)
def test_a_template_may_rewrite_a_message_and_drop_asides(job, stored, body, messages):
    result = job(stored([{"messages": messages}]), chat=True, chat_template=each_turn(body))
    assert result.documents == 1


def test_settings_that_were_assigned_to_a_plain_tokenizer_count(stored, tmp_path, tokenizer):
    plain = tiny.byte_level()
    plain.bos_token, plain.eos_token, plain.chat_template = "<s>", "</s>", TEMPLATE
    result = pack(plain, stored([{"messages": [ASK, ANSWER]}]), tmp_path / "out", chat=True)
    assert rows_of(result) == [example(tokenizer, [ASK, ANSWER])]
    assert tokenloom.corpus.open(tmp_path / "out").tokenizer.eos_token == "</s>"


def test_columns_of_any_type_may_lie_beside_the_messages(job, tmp_path):
    notes = [json.dumps(os.urandom(200).hex()) for _ in range(300)]
    columns = {
        "messages": pa.array([json.dumps([ASK, ANSWER])] * 300, pa.json_()),
        "notes": pa.array(notes, pa.json_()),
        "tags": pa.array([[(note, note)] for note in notes], pa.map_(pa.string(), pa.string())),
        "until": pa.array([2**63 - 1] * 300, pa.timestamp("us")),
    }
    pq.write_table(pa.table(columns), path := tmp_path / "chats.parquet")
    assert job(path, chat=True).documents == 300


@pytest.mark.parametrize("first", [[], [ASK]])
def test_a_repeated_message_is_decoded_a_few_rows_at_a_time(tmp_path, first):
    rows = [{"messages": first}] + [{"messages": [say("user", "a" * 300_000), ANSWER]}] * 300
    pq.write_table(pa.Table.from_pylist(rows), path := tmp_path / "chats.parquet")
    with path.open("rb") as file:
        reader = parquet._Rows(file)
        ((group, _),) = reader.row_groups()
        sizes = [*map(len, reader._read_group(0, group))]
    assert sum(sizes) == len(rows)
    assert 10 < max(sizes) < 60


@pytest.mark.parametrize(
    ("options", "failure", "cause"),
    [
        ({"format": "raw"}, OptionError, "only format=.parquet. can hold"),
        ({"eos": "</s>"}, OptionError, "chat takes no eos"),
        ({"chat": False, "chat_template": "a"}, OptionError, "chat_template needs chat"),
        ({"input_format": "csv"}, OptionError, "not CSV"),
        ({"sequence_length": 0}, OptionError, "sequence_length must be from 1"),
        ({"sequence_length": 5}, CorpusError, "every conversation is too long"),
        ({"chat_template": "{% if"}, TemplateError, "line 1"),
        ({"chat_template": "{{ 1 }}"}, CorpusError, "leaves out what message 1 says"),
    ],
)
def test_a_job_that_cannot_be_done(job, stored, options, failure, cause):
    with pytest.raises(failure, match=cause):
        job(stored([{"messages": [ASK, ANSWER]}]), **{"chat": True} | options)


def test_datasets_loads_the_ids_of_transformers(stored, tmp_path, transformers):
    datasets, folder = (
        pytest.importorskip("datasets"),
        data.tokenizer_folder("SmolLM2-135M-Instruct"),
    )
    chats = [{"messages": [ASK, say("assistant", "Ça, 雨 😁")]}, {"messages": [ASK, ANSWER] * 2}]
    pack(AutoTokenizer.from_pretrained(folder), stored(chats), tmp_path / "out", chat=True)
    loaded = datasets.load_dataset(str(tmp_path / "out"), split="train", cache_dir=tmp_path / "c")
    theirs = transformers.AutoTokenizer.from_pretrained(folder)
    batch = transformers.DataCollatorForSeq2Seq(theirs, return_tensors="np")([*loaded])
    expected = [theirs.apply_chat_template(chat["messages"])["input_ids"] for chat in chats]
    assert [row["input_ids"] for row in loaded] == expected
    replies = [theirs.decode(labels[labels != -100]) for labels in batch["labels"]]
    assert replies == ["Ça, 雨 😁<|im_end|>", "So.<|im_end|>So.<|im_end|>"]


def test_the_command(tokenizer, stored, tmp_path):
    tokenizer.chat_template = None
    tokenizer.save_pretrained(tmp_path / "model")
    (tmp_path / "chat.jinja").write_text(TEMPLATE)
    source = stored([{"messages": [ASK, ANSWER] * count} for count in (1, 9, 1)])
    command = ["pack", "-t", tmp_path / "model", source, "--chat", "-o", tmp_path / "out"]
    assert "has no chat template" in error(*command)
    command += ["--chat-template", tmp_path / "chat.jinja", "--sequence-length", "64", "--json"]
    report = json.loads(output(*command))
    assert (report["documents"], report["rows"], report["too_long"][0]["line"]) == (2, 1, 2)


def test_the_example(tokenizer, stored, tmp_path):
    pytest.importorskip("datasets")
    tokenizer.save_pretrained(tmp_path / "model")
    source = stored([{"messages": [ASK, ANSWER] * count} for count in (1, 99)])
    script = data.ROOT / "examples/python/pack_chats.py"
    command = [sys.executable, script, tmp_path / "model", source, tmp_path / "out"]
    variables = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    lines = subprocess.check_output(command, env=variables, text=True).splitlines()
    assert lines[::2] == ["conversations: 1, rows: 1", "learns: 'So.</s>'"]
    assert "chats.jsonl:2: the conversation has 2772 tokens" in lines[1]
