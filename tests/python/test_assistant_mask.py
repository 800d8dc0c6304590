"""The assistant's mask, for templates that do not mark it."""

import itertools
import random
import re

import pytest

import data
import tiny
from conversations import SEARCH, call, say, text
from test_chat_templates import TAG, TEMPLATES, TOKENS, VARIABLES
from tokenloom import AutoTokenizer, TemplateError, TokenloomWarning

MARK = re.compile(r"(\{%[-+]?)\s*(end)?generation\s*([-+]?%\})")
CHAT = [say("user", "U1"), say("assistant", "A1"), say("user", "U2"), say("assistant", "A2")]
CALL = say("assistant", "", tool_calls=[call("call00001", "search", {"query": "A0"})])
RESULT = say("tool", "U0", tool_call_id="call00001", name="search")
WITH_TOOL = [CHAT[0], CALL, RESULT, CHAT[1]]


def real(name):
    return data.shared(f"chat-templates/{name}").read_text(encoding="utf-8")


def unmarked(template):
    """The same template, white space included, without its `generation` blocks."""
    return MARK.sub(lambda mark: f"{mark[1]} {'endif' if mark[2] else 'if 1'} {mark[3]}", template)


def tokenizer_for(template):
    tokenizer = AutoTokenizer.from_str(tiny.byte_level().to_str())
    tokenizer.add_special_tokens(sorted({*TAG.findall(template), "<|user|>", "<|assistant|>"}))
    tokenizer.bos_token, tokenizer.eos_token = TOKENS.values()
    tokenizer.chat_template = template
    return tokenizer


def stretches(tokenizer, messages, **options):
    """The text of each run of tokens that are given, and of each that is generated."""
    found = tokenizer.apply_chat_template(
        messages, return_assistant_tokens_mask=True, **VARIABLES, **options
    )
    pairs = zip(found["assistant_masks"], found["input_ids"], strict=True)
    given, generated = runs = [], []
    for flag, run in itertools.groupby(pairs, lambda pair: pair[0]):
        runs[flag].append(tokenizer.decode([id for _, id in run], skip_special_tokens=False))
    return given, generated


def replies(template, messages, **options):
    return stretches(tokenizer_for(template), messages, **options)[1]


def in_parts(messages):
    return [each | {"content": [text(each["content"])]} for each in messages]


def taken(tokenizer, messages):
    """The conversation in a form of which the template shows every marked word, if there is one."""
    words = re.findall(r"[UA]\d+", str([each["content"] for each in messages]))
    for form, tools in itertools.product((messages, in_parts(messages)), (None, [SEARCH])):
        try:
            shown = tokenizer.apply_chat_template(form, tools, tokenize=False, **VARIABLES)
        except TemplateError:
            continue
        if all(word in shown for word in words):
            return {"messages": form, "tools": tools}, shown
    return None, None


@pytest.mark.parametrize("name", [name for name in TEMPLATES if "_training" in name] or ["absent"])
def test_without_its_marks_a_template_of_trl_gives_the_same_mask(name):
    marked, bare = (tokenizer_for(each) for each in (real(name), unmarked(real(name))))
    thought = [*CHAT[:3], say("assistant", "A2", reasoning_content="Hm.")]
    chats = [taken(marked, messages)[0] for messages in (CHAT, thought, WITH_TOOL)]
    # Two of them mark the header too, and all mark the line break that follows a turn.
    header = re.compile(r"^(<\|start\|>assistant|<｜Assistant｜>|<｜tool▁outputs▁end｜>)")
    assert chats[0]
    for chat in filter(None, chats):
        expected = [header.sub("", reply).strip() for reply in stretches(marked, **chat)[1]]
        assert [reply.strip() for reply in stretches(bare, **chat)[1]] == expected


def random_chat(rng, tags):
    """Each message has a word of its own, amid what could pass for a header or an ending."""
    numbers = itertools.count(10)

    def words(letter):
        noise = rng.choices([*tags, "assistant", "\n", " ", "é雨"], k=rng.randrange(4))
        return "{}{}{}{}{}".format(letter, next(numbers), "".join(noise), letter, next(numbers))

    messages = [say("system", words("U"))] * rng.randrange(2)
    for _ in range(rng.randint(1, 3)):
        messages.append(say("user", words("U")))
        if rng.random() < 0.3:
            messages += [CALL, RESULT | {"content": words("U")}]
        messages.append(say("assistant", words("A")))
    return messages


@pytest.mark.parametrize("name", TEMPLATES or ["absent"])
def test_a_real_template_masks_all_that_the_assistant_says_and_nothing_of_the_others(name):
    tokenizer, rng = tokenizer_for(unmarked(real(name))), random.Random(name)
    # Templates cut a message at the tags around reasoning, or refuse it.
    tags = sorted(tag for tag in set(TAG.findall(real(name))) if re.search("start|end|eot", tag))
    chats = [CHAT[:2], WITH_TOOL[:2], *(random_chat(rng, tags) for _ in range(6 * data.EFFORT))]
    chats = [pair for pair in (taken(tokenizer, messages) for messages in chats) if pair[0]]
    # This one assigns to the fields of a message, which Jinja refuses too.
    assert chats or "MiroThinker" in name
    for chat, shown in chats:
        _, generated = stretches(tokenizer, **chat)
        assert re.findall(r"[UA]\d+", "|".join(generated)) == re.findall(r"A\d+", shown)
        assert len(generated) <= sum(each["role"] == "assistant" for each in chat["messages"])
        for reply in generated:
            lead = re.split(r"A\d", reply)[0]
            assert not re.search("assistant|chatbot|model", lead, re.IGNORECASE) or "A0" in reply


@pytest.mark.parametrize(
    ("name", "messages", "expected"),
    [
        ("Qwen-Qwen3-0.6B", CHAT, ["A1<|im_end|>", "<think>\n\n</think>\n\nA2<|im_end|>"]),
        ("GLM-4.7-Flash", CHAT, ["</think>A1<|user|>", "</think>A2"]),
        ("Apertus-8B-Instruct", CHAT, ["A1<|assistant_end|>", "A2"]),
        ("microsoft-Phi-3.5-mini-instruct", CHAT, ["A1<|end|>", "A2<|end|>\n</s>"]),
        ("fireworks-ai-llama-3-firefunction-v2", CHAT, ["A1<|eot_id|>", "A2<|eot_id|>"]),
        ("llama-cpp-rwkv-world", CHAT, [" A1\n\n", " A2\n\n"]),
        ("moonshotai-Kimi-K2", [CHAT[0], CHAT[1] | {"name": "Bo"}], ["A1<|im_end|>"]),
        (
            "Qwen-Qwen2.5-7B-Instruct",
            [CHAT[0], say("assistant", ""), CHAT[1]],
            ["<|im_end|>", "A1<|im_end|>"],
        ),
        (
            "google-gemma-4-31B-it",
            WITH_TOOL,
            ['<|tool_call>call:search{query:<|"|>A0<|"|>}<tool_call|>', "A1<turn|>"],
        ),
        (
            "mistralai-Ministral-3-14B-Reasoning-2512",
            WITH_TOOL,
            ['[TOOL_CALLS]search[ARGS]{"query": "A0"}</s>', "A1</s>"],
        ),
        (
            "openai-gpt-oss-120b",
            WITH_TOOL,
            [
                ' to=functions.search<|channel|>commentary json<|message|>{"query": "A0"}<|call|>',
                "<|channel|>final<|message|>A1<|return|>",
            ],
        ),
    ],
)
def test_the_replies_of_an_unusual_template(name, messages, expected):
    assert replies(real(f"ik_llama.cpp/{name}.jinja"), messages) == expected


def test_a_template_that_has_no_loop_over_messages_and_drops_earlier_reasoning():
    thoughts = [each | {"reasoning_content": "Hm."} for each in CHAT]
    found = replies(real("ik_llama.cpp/Reka-Edge.jinja"), thoughts, enable_thinking=True)
    assert found == ["A1\n\n<sep>", "<think>\nHm.\n</think>\n\nA2\n\n<sep>"]


TURN = "'<|' + m.role + '|>' + m.content + '</s>\n'"
PROMPT = "{% if add_generation_prompt %}<|assistant|>{% endif %}"
LOOP = "{% for m in messages %}{{ " + TURN + " }}{% endfor %}"


@pytest.mark.parametrize(
    "template",
    [
        LOOP + PROMPT,
        LOOP,
        LOOP.replace("{% endfor", "{% if loop.last %}" + PROMPT + "{% endif %}{% endfor"),
        "{% macro all() %}" + LOOP + "{% endmacro %}{{ all() | trim }}" + PROMPT,
        "{% for i in range(messages | length) %}{% set m = messages[i] %}{{ "
        + (TURN + " }}{% endfor %}" + PROMPT),
        "{% set ns = namespace(text='') %}{% for m in messages %}{% set ns.text = ns.text + "
        + (TURN + " %}{% endfor %}{{ ns.text }}" + PROMPT),
        LOOP.replace("messages", "messages[:-1]") + "{% set m = messages[-1] %}{{ " + TURN + " }}",
        "{% for m in messages %}{% if m.role == 'user' %}[INST]{{ m.content }}[/INST]"
        "{% else %}{{ m.content + eos_token }}{% endif %}{% endfor %}",
        "{% for m in messages %}{% if m.role == 'assistant' %}Q: {{ loop.previtem.content }}\n"
        "A:{{ m.content }}</s>{% endif %}{% endfor %}",
        "{% for m in messages if m.role == 'user' %}Q: {{ m.content }}\n{% if messages[2 * "
        "loop.index - 1] %}A:{{ messages[2 * loop.index - 1].content }}</s>{% endif %}{% endfor %}",
        "Q:{% for m in messages %}{{ m.content }}{{ '\nA:' if m.role == 'user' else '</s>Q:' }}"
        "{% endfor %}",
        "{% for m in messages %}{{ m.content }}{{ eos_token }}{% endfor %}",
    ],
)
@pytest.mark.parametrize("add_generation_prompt", [False, True])
def test_the_way_that_a_template_is_written_does_not_matter(template, add_generation_prompt):
    found = replies(template, CHAT, add_generation_prompt=add_generation_prompt)
    assert found == ["A1</s>", "A2</s>"]


def test_a_message_that_is_to_be_continued_has_no_ending():
    assert replies(LOOP + PROMPT, CHAT, continue_final_message=True) == ["A1</s>", "A2"]


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        (LOOP + "{% if tools %}{% generation %}.{% endgeneration %}{% endif %}", "hold nothing of"),
        ("{{ 1 }}", "does not write what the assistant says"),
        (LOOP.replace("messages", "messages if m.role == 'user'"), "does not write what"),
        ("{{ messages | map(attribute='content') | reverse | join }}", "which tokens are the"),
        ("{{ messages | length }}{{ messages | map(attribute='content') | join }}", "which tokens"),
    ],
)
def test_a_template_that_leaves_the_mask_in_doubt_is_an_error(template, cause):
    with pytest.raises(TemplateError, match=cause):
        replies(template, CHAT)


def test_a_conversation_without_the_assistant():
    with pytest.warns(TokenloomWarning, match='no message has the role "assistant"'):
        assert replies(LOOP, CHAT[:1]) == []
    with pytest.raises(TemplateError, match='if "gpt" is that role, rename it'):
        replies(LOOP, [CHAT[0], say("gpt", "A1")])


@pytest.mark.parametrize("name", ["SmolLM2-135M-Instruct", "mistral-7b", "gpt2", "roberta-base"])
def test_tokens_of_white_space_inside_a_reply_are_the_assistants(name):
    tokenizer = AutoTokenizer.from_pretrained(data.tokenizer_folder(name))
    template = LOOP.replace("'</s>\n'", "eos_token + '\n'").replace("|>'", "|>\n'")
    messages = [CHAT[0], say("assistant", "Ça,    雨 \n 😁  "), CHAT[2]]
    _, [reply] = stretches(tokenizer, messages, chat_template=template)
    assert reply == messages[1]["content"] + tokenizer.eos_token


def test_a_template_that_writes_none_of_the_replies_words_is_an_error():
    tokenizer = tokenizer_for(unmarked(real("trl/qwen3.jinja")))
    with pytest.raises(TemplateError, match="writes nothing for the assistant's"):
        stretches(tokenizer, [CHAT[0], say("assistant", [text("A1")])])
