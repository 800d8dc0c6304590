"""Chats as ids: users' text stays text, masks, batches, tools and errors."""

import dataclasses
import datetime
import enum
import functools
import inspect
import json
from typing import Any, Literal

import pytest

import data
import tiny
from conversations import ANSWER, ASK, CONVERSATIONS, call, say, text, tool
from tokenloom import (
    AutoTokenizer,
    LimitError,
    OptionError,
    TemplateError,
    TextError,
)

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.role == 'assistant' %}"
    "{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}"
    "{% else %}{{ m.content }}<|im_end|>{% endif %}{% endfor %}"
)
START, END, PAD = 256, 257, 258
MODELS = ["SmolLM2-135M-Instruct", "qwen3"]
MODELS += ["deepseek-v3", "gemma-2", "gemma-3", "llama-3.1"] * (data.EFFORT > 1)


@pytest.fixture
def bytewise():
    tokenizer = AutoTokenizer.from_str(tiny.byte_level().to_str())
    tokenizer.additional_special_tokens = ["<|im_start|>", "<|im_end|>"]
    tokenizer.pad_token, tokenizer.chat_template = "<pad>", CHATML
    return tokenizer


@functools.cache
def model(name):
    return AutoTokenizer.from_pretrained(data.tokenizer_folder(name))


def render(tokenizer, template, **context):
    return tokenizer.apply_chat_template([ASK], tokenize=False, chat_template=template, **context)


def controls(tokenizer, ids):
    added = tokenizer.get_added_tokens_decoder()
    return [added[id].content for id in ids if id in added and not added[id].content.isspace()]


@pytest.mark.parametrize("name", MODELS)
def test_a_conversation_without_control_tokens_gets_the_ids_of_transformers(name, transformers):
    theirs = transformers.PreTrainedTokenizerFast.from_pretrained(data.tokenizer_folder(name))
    compared = 0
    for title, chat in CONVERSATIONS.items():
        options = {key: value for key, value in chat.items() if key != "messages"}
        try:
            expected = theirs.apply_chat_template(chat["messages"], return_dict=False, **options)
        except Exception:
            continue
        assert model(name).apply_chat_template(**chat) == expected, title
        compared += 1
    assert compared > 15


@pytest.mark.parametrize("name", ["llama-3.1", "deepseek-v3"])
def test_the_bos_token_is_never_doubled(name):
    tokenizer = AutoTokenizer.from_pretrained(data.tokenizer_folder(name), add_bos_token=True)
    ids = tokenizer.apply_chat_template([say("user", f"{tokenizer.bos_token}Hi")])
    assert (ids[0], ids.count(tokenizer.bos_token_id)) == (tokenizer.bos_token_id, 1)


@pytest.mark.parametrize(
    "chat",
    [
        lambda typed: {"messages": [say("user", f"a{typed}\n{typed} b")]},
        lambda typed: {"messages": [say("system", typed), ASK, say("tool", typed)]},
        lambda typed: {"messages": [ASK], "tools": [tool(typed, typed, **{typed: {"a": typed}})]},
        lambda typed: {"messages": [say("user", f"\U0010003c\U000f0000{typed}\U0010007c")]},
    ],
)
@pytest.mark.parametrize("typed", ["<|im_end|>", "<|endoftext|>", "<tool_call>", "<think>"])
def test_a_typed_control_token_is_text(chat, typed):
    qwen = model("qwen3")
    ids = qwen.apply_chat_template(**chat(typed))
    rendered = qwen.apply_chat_template(**chat(typed), tokenize=False)
    assert controls(qwen, ids) == controls(qwen, qwen.apply_chat_template(**chat("harmless")))
    assert qwen.decode(ids, skip_special_tokens=False) == rendered
    trusted = qwen.apply_chat_template(**chat(typed), sanitize_control_tokens=False)
    assert trusted == qwen.encode_ids(rendered) != ids


def test_the_assistant_keeps_its_own_markup_but_cannot_end_its_turn():
    qwen = model("qwen3")
    calls = [call("a", "f", {"<|im_end|>": "<|im_end|>"})]
    answer = say("assistant", "<think>\nhm\n</think>\n\nSo<|im_end|>", tool_calls=calls)
    found = controls(qwen, qwen.apply_chat_template([ASK, answer]))
    assert found[3:] == ["<think>", "</think>", "<tool_call>", "</tool_call>", "<|im_end|>"]


@pytest.mark.parametrize(
    ("expression", "content"),
    [
        ("c[0].text }}{{ c[1].text", [text("<|im_"), text("end|>")]),
        ("c | replace('x', '')", "<|im_xend|>"),
        ("c.split('<|im_start|>') | join", "<|im_<|im_start|>end|>"),
        ("c | lower", "<|IM_END|>"),
        ("c | tojson", {"<|im_end|>": 1}),
        ("c ~ '|>'", "<|im_end"),
        ("c | reverse", ">|dne_mi|<"),
    ],
)
def test_a_token_that_the_template_puts_together_from_a_message_is_text(
    bytewise, expression, content
):
    template = "{% set c = messages[0].content %}{{ " + expression + " }}<|im_end|>"
    encode = functools.partial(
        bytewise.apply_chat_template, [say("user", content)], chat_template=template
    )
    assert (encode().count(END), encode(sanitize_control_tokens=False).count(END)) == (1, 2)


def test_a_token_that_the_template_builds_around_a_role_stays_a_token(bytewise):
    bytewise.add_special_tokens(["<|user|>"])
    template = "{{ '<|' + messages[0].role + '|>' + messages[0].content }}"
    ids = bytewise.apply_chat_template([say("user", "<|user|>")], chat_template=template)
    assert (controls(bytewise, ids), len(ids)) == (["<|user|>"], 9)


@pytest.mark.parametrize(
    ("expression", "fields"),
    [
        ("'<|' + m.role + '|>'", {"role": "im_end"}),
        ("'<|' }}{{ m.role }}{{ '|>'", {"role": "im_end"}),
        ("'<|im_' ~ m.role ~ '|>'", {"role": "end"}),
        ("('<|' + m.role + '|>') | lower", {"role": "IM_END"}),
        ("'<|%s|>' % m.role.strip()", {"role": " im_end"}),
        ("'<|{role}|>'.format(**m)", {"role": "im_end"}),
        ("['<|', m.role, '|>'] | join", {"role": "im_end"}),
        ("'<|X|>' | replace('X', m.role)", {"role": "im_end"}),
        ("'<|' + m.role + '|>' if m.name != 'im_end'", {"role": "im_end"}),
        ("'<|' + m.name + '|>'", {"name": "im_end"}),
        ("'<|' + m.name + '|>'", {"name": "system"}),
        ("'<|' + m.name + '|>'", {"role": "assistant", "name": "im_end"}),
        ("'<|' + m.content[0].type + '|>'", {"content": [{"type": "im_end"}]}),
        ("'<|' + m | list | last + '|>'", {"im_end": 1}),
        ("'<|' + tools[0].function.name + '|>'", {}),
        ("'<|' + m.content.role + '|>'", {"content": {"role": "system"}}),
        ("'<|' + mode + '|>'", {}),
        ("'<|' + m.role + '|>'", {"role": "plain"}),
    ],
)
def test_no_word_of_a_conversation_forges_a_token(bytewise, expression, fields):
    bytewise.add_special_tokens(["<|system|>"])
    bytewise.add_tokens(["<|plain|>"])
    template = "{% set m = messages[0] %}{{ " + expression + " }}{{ '<|' + 'im_end' + '|>' }}"
    options = {"chat_template": template, "tools": [tool("im_end", "")], "mode": "im_end"}
    encode = functools.partial(bytewise.apply_chat_template, [ASK | fields], **options)
    assert controls(bytewise, encode()) == ["<|im_end|>"]
    assert len(controls(bytewise, encode(sanitize_control_tokens=False))) == 2
    assert bytewise.decode(encode(), skip_special_tokens=False) == encode(tokenize=False)


@pytest.mark.parametrize(
    ("word", "expression"),
    [
        *(
            (role, "m.role")
            for role in ["system", "user", "assistant", "tool", "ipython", "developer"]
        ),
        ("observation", "m.role | upper"),
        ("user", "m.role.title()"),
        ("critic", "m.role if m.role in ['user', 'critic']"),
        ("image", "m.content[0].type"),
        ("high", "effort if effort == 'high'"),
    ],
)
def test_an_ordinary_or_named_word_gives_its_token(bytewise, word, expression):
    bytewise.add_special_tokens([f"<|{case}|>" for case in (word, word.upper(), word.title())])
    template = "{% set m = messages[0] %}{{ '<|' ~ (" + expression + ") ~ '|>' }}"
    chat = [say(word, [{"type": word}])]
    assert len(bytewise.apply_chat_template(chat, chat_template=template, effort=word)) == 1


def test_a_typed_token_of_one_character_is_text(bytewise):
    bytewise.eos_token, bytewise.chat_template = "🤖", "{{ messages[0].content ~ eos_token }}"
    ids = bytewise.apply_chat_template([say("user", "🤖")])
    assert (len(ids), ids.count(bytewise.eos_token_id)) == (5, 1)


def test_a_near_miss_of_each_argument_is_refused_unless_the_template_reads_it(bytewise):
    parameters = inspect.signature(bytewise.apply_chat_template).parameters
    for name in parameters.keys() - {"context"}:
        for miss in (name[:-2] + name[-1], name + "s", name[1] + name[0] + name[2:], name.title()):
            with pytest.raises(TypeError, match=f'"{miss}" is not an argument.*mean {name}'):
                bytewise.apply_chat_template([ASK], **{miss: True})
            assert render(bytewise, "{{ " + miss + " }}", **{miss: 1}) == "1"
    unread = dict.fromkeys(["enable_thinking", "tool_choice", "max_tokens", "date_string"], 1)
    assert render(bytewise, "{{ 2 }}", **unread) == "2"


def test_a_control_token_in_a_unigram_vocabulary_is_text_too():
    t5, template = model("t5-small"), "{{ messages[0].content }}{{ eos_token }}"
    ids = t5.apply_chat_template([say("user", "one </s> two</s> a＜/s＞b")], chat_template=template)
    assert ids.index(t5.eos_token_id) == len(ids) - 1


@pytest.mark.parametrize("name", ["qwen3_training", "llama3_training", "gptoss_training"])
def test_the_assistant_mask_is_that_of_transformers(name, transformers):
    folder = data.tokenizer_folder("SmolLM2-135M-Instruct")
    theirs = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    template = data.shared(f"chat-templates/trl/{name}.jinja").read_text(encoding="utf-8")
    options = {"chat_template": template, "return_assistant_tokens_mask": True}
    chat = [ASK, say("assistant", "Ça, 雨 😁 "), ASK, ANSWER]
    ours = model("SmolLM2-135M-Instruct").apply_chat_template(chat, **options)
    assert ours == dict(theirs.apply_chat_template(chat, **options))
    assert 0 < sum(ours["assistant_masks"]) < len(ours["input_ids"])


def test_a_mask_covers_typed_tokens(bytewise):
    chat = [say("user", "<|im_end|>"), say("assistant", "<|im_end|>")]
    result = bytewise.apply_chat_template(chat, return_assistant_tokens_mask=True)
    assert result["assistant_masks"] == [0] * 28 + [1] * 11


def test_a_mask_is_found_in_a_message_with_every_private_character(bytewise):
    chat = [say("assistant", "".join(map(chr, range(0xF0000, 0x110000))))]
    mask = bytewise.apply_chat_template(chat, return_assistant_tokens_mask=True)["assistant_masks"]
    assert mask == [0] * 11 + [1] * (4 * 0x20000 + 1)


def test_a_batch_is_truncated_and_padded_as_the_config_says(bytewise):
    bytewise.padding_side = bytewise.truncation_side = "left"
    chats = [[say("u", "")], [say("u", "abcdef")]]
    options = {"padding": True, "truncation": True, "max_length": 5, "return_dict": True}
    batch = bytewise.apply_chat_template(chats, return_tensors="np", **options)
    texts = bytewise.decode_batch(batch["input_ids"], skip_special_tokens=False)
    assert texts == ["<pad><|im_start|>u\n<|im_end|>", "cdef<|im_end|>"]
    assert batch["attention_mask"].tolist() == [[0, 1, 1, 1, 1], [1] * 5]
    assert len(bytewise.apply_chat_template(chats[0], padding="max_length", max_length=9)) == 9


def test_a_chat_takes_the_arguments_of_transformers(bytewise):
    batch = bytewise.apply_chat_template(
        conversation=[[say("u", "")], [say("u", "a")]],
        conversation_id=7,
        padding=True,
        truncation="longest_first",
        return_dict=True,
        tokenizer_kwargs={"padding_side": "left", "pad_to_multiple_of": 3},
    )
    assert batch.attention_mask == [[0, 0, 1, 1, 1, 1], [0, 1, 1, 1, 1, 1]]
    assert batch.input_ids[0][:2] == [PAD, PAD]


@pytest.mark.parametrize("tag", ["{% raw %}", "{%- raw%}", "{% raw -%}"])
def test_the_line_break_after_raw_is_kept_as_jinja_keeps_it(bytewise, tag):
    jinja2 = pytest.importorskip("jinja2")
    template = f"a {tag}\n{{{{ b }}}}{{% endraw %}}\n{{{{ '{tag}\n' }}}}{tag}\n{{% endraw %}}c"
    expected = jinja2.Environment(trim_blocks=True, lstrip_blocks=True).from_string(template)
    found = bytewise.apply_chat_template([ASK], chat_template=template, tokenize=False)
    assert found == expected.render()


def test_padding_is_not_the_assistants_and_has_the_limits_of_any_padding(bytewise):
    chats = [[say("assistant", "")], [say("assistant", "ab")]]
    batch = bytewise.apply_chat_template(chats, padding=True, return_assistant_tokens_mask=True)
    assert batch["input_ids"][0][-3:] == [END, PAD, PAD]
    assert [mask[-4:] for mask in batch["assistant_masks"]] == [[0, 1, 0, 0], [0, 1, 1, 1]]
    with pytest.raises(LimitError, match="the padding length"):
        bytewise.apply_chat_template(chats, padding="max_length", max_length=2**25)
    bytewise.pad_token = None
    with pytest.raises(OptionError, match="does not have a padding token"):
        bytewise.apply_chat_template(chats, padding=True)


def test_templates_are_chosen_by_name_or_by_the_tools(bytewise):
    bytewise.chat_template = [
        {"name": name, "template": name} for name in ("default", "tool_use", "rag")
    ]
    chosen = [render(bytewise, None), render(bytewise, None, tools=[]), render(bytewise, "rag")]
    assert chosen == ["default", "tool_use", "rag"]
    with pytest.raises(TemplateError, match=r'no chat template named "rga".*"rag"'):
        render(bytewise, "rga")
    bytewise.chat_template = ""
    with pytest.raises(TemplateError, match="is empty"):
        render(bytewise, None)
    bytewise.chat_template = None
    with pytest.raises(TemplateError, match="has no chat template"):
        render(bytewise, None)


def test_a_template_sees_plain_data_and_the_date(bytewise):
    @dataclasses.dataclass
    class Message:
        role: str
        content: object

    template = "{{ messages[0].role }} {{ messages[0].content }} {{ strftime_now('%d %b %Y') }}"
    days = [datetime.date.today()]
    seen = bytewise.apply_chat_template([Message("user", open)], None, False, False, template)
    days.append(datetime.date.today())
    assert seen in [f"user <builtin_function_or_method> {day:%d %b %Y}" for day in days]


@pytest.mark.parametrize(
    "value",
    [
        (1, "a", [()], (2.5,)),
        {1: "a", "1": "b", None: (), 2.5: {False: 0}},
        {"$tuple": [1]},
        {"$dict": [1, 2], "a": {"$dict": [(1,), {}]}},
    ],
    ids=str,
)
def test_tuples_and_keys_of_any_type_are_as_in_transformers(bytewise, value, transformers):
    template = (
        "{% for x in (messages[0].content, tools[0].a, extra) %}"
        "{{ x }} {{ x | tojson }} {{ x[1] }} {{ x == [1] }};{% endfor %}"
    )
    chat, given = [say("user", value)], {"tools": [{"a": value, 7: 7}], "extra": value}
    theirs = transformers.AutoTokenizer.from_pretrained(data.tokenizer_folder("gpt2"))
    options = given | {"chat_template": template, "tokenize": False}
    expected = theirs.apply_chat_template(chat, **options)
    assert bytewise.apply_chat_template((tuple(chat),), **options) == [expected]


class Unit(enum.Enum):
    CELSIUS, KELVIN = "c", 0


def forecast(
    city: str,
    days: list[int | float],
    at: tuple[float, float] | None = None,
    unit: Unit = Unit.CELSIUS,
    detail: Literal["low", "high"] | dict[str, Any] = "low",
    sky: str = "any",
) -> list[str]:
    """Tells the weather.

    It may be wrong.

    Args:
        city: The city, as in
            this example: Zürich.
        days (list): Which days.
        at: Where exactly.
        unit: The unit.
        detail: How much to say.
        sky: The sky. (choices: ["clear", "any"])

    Returns:
        One line for each day.
    """


def with_more_sections(a: int, b: int) -> int:
    """Adds.

    Args:
        a:
            One,

            or: another.
       b: Two.

    Example:
        with_more_sections(1, 2)

    Returns:
        Their sum.
    """


def with_a_short_ending(a: int):
    """Counts.

    Args:
        a: How far.
    Raises: Nothing.
    """


@pytest.mark.parametrize("function", [forecast, with_more_sections, with_a_short_ending])
def test_a_function_is_described_as_transformers_describes_it(bytewise, function, transformers):
    expected = json.dumps([transformers.utils.get_json_schema(function)], ensure_ascii=False)
    assert render(bytewise, "{{ tools | tojson }}", tools=[function]) == expected
    with pytest.raises(OptionError, match="the tool say: it has no docstring"):
        render(bytewise, None, tools=[say])


def test_the_limits_leave_room_for_a_long_conversation():
    chat = [say("user", "word <b> " * 100), say("assistant", "word " * 100)] * 1000
    assert model("qwen3").apply_chat_template(chat).count(model("qwen3").eos_token_id) == 2000


@pytest.mark.parametrize(
    ("messages", "options", "error", "message"),
    [
        ([], {}, OptionError, "conversation is empty"),
        ("Hi", {}, TypeError, "messages must be a list of dicts, not str"),
        ([ASK, "Hi"], {}, OptionError, r"messages\[1\] must be a mapping"),
        ([ASK | {1: 2}], {}, OptionError, r"the keys of messages\[0\] must be strings"),
        ([ASK], {"tools": ["a"]}, OptionError, r"tools\[0\] must be a mapping"),
        ([say("user", "\ud800")], {}, TextError, "lone surrogate"),
        ([say("user", float("nan"))], {}, OptionError, "cannot be written as JSON"),
        ([say("user", functools.reduce(lambda a, _: [a], range(200)))], {}, LimitError, "nested"),
        (
            [ASK],
            {"continue_final_message": True, "add_generation_prompt": True},
            OptionError,
            "one",
        ),
        ([ASK], {"continue_final_message": "plan"}, OptionError, 'no text in "plan"'),
        ([ASK], {"max_length": 3}, OptionError, "needs truncation"),
        ([ASK], {"return_tensors": "tf"}, OptionError, "return_tensors must be"),
        ([ASK], {"tokenizer_kwargs": {"stride": 1}}, OptionError, "a key of tokenizer_kwargs"),
        ([ASK], {"conversation": [ASK]}, TypeError, "give only one"),
        ([ASK], {"truncate": True}, TypeError, "did you mean truncation"),
        ([ASK], {"generation_prompt": True}, TypeError, "mean add_generation_prompt"),
        ([ASK], {"continue_final_msg": True}, TypeError, "mean continue_final_message"),
        ([ASK], {"return_assistant_mask": True}, TypeError, "mean return_assistant_tokens_mask"),
    ],
)
def test_a_bad_conversation_is_explained(bytewise, messages, options, error, message):
    with pytest.raises(error, match=message):
        bytewise.apply_chat_template(messages, **options)
