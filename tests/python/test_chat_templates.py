"""Real chat templates render as they do in transformers."""

import json
import re

import pytest

import data
import tiny
from conversations import CALLING, CONVERSATIONS, RESULT, SEARCH, say, text
from tokenloom import AutoTokenizer, LimitError, TemplateError

TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
#: One template renders nothing without these.
VARIABLES = {"functions": "[]", "datetime": "noon"}
TAG = re.compile(r"<[|｜][\w▁]+[|｜]?>|<\w+\|>|</?[\w:]{2,}>|\[/?[A-Z_]+\]")
PROSE = {"content", "text", "description", "query", "reasoning", "title"}
FOLDER = data.ROOT.parent / "shared/chat-templates"
TEMPLATES = sorted(str(path.relative_to(FOLDER)) for path in FOLDER.glob("*/*.jinja"))


@pytest.fixture(scope="module")
def pair(transformers, tmp_path_factory):
    """One small tokenizer, as ours and as theirs."""
    folder = tmp_path_factory.mktemp("bytes")
    tiny.byte_level().save_pretrained(folder)
    theirs = transformers.AutoTokenizer.from_pretrained(folder, **TOKENS)
    return AutoTokenizer.from_pretrained(folder, **TOKENS), theirs


def render(tokenizer, failure, template, messages, **options):
    """The text, or None if the template refuses the conversation."""
    try:
        return tokenizer.apply_chat_template(
            messages, chat_template=template, tokenize=False, **options
        )
    except failure:
        return None


@pytest.mark.parametrize("name", TEMPLATES or ["absent"])
def test_a_real_template_renders_each_conversation_as_transformers_does(name, pair):
    ours, theirs = pair
    template = data.shared(f"chat-templates/{name}").read_text(encoding="utf-8")
    # The clock may turn between the two renderings.
    clock = "{% macro strftime_now(format) %}{{ format }}{% endmacro %}"
    shared = json.loads(data.shared("chat-templates/conversations.json").read_bytes())
    compared = 0
    for title, chat in (shared | CONVERSATIONS).items():
        chat = VARIABLES | chat
        expected = render(theirs, Exception, clock + template, **chat)
        assert render(ours, (TemplateError, LimitError), clock + template, **chat) == expected, (
            title
        )
        compared += expected is not None
    assert compared >= 3


def with_typed(value, typed, key=None):
    """`value` with `typed` after each piece of prose in it."""
    if isinstance(value, list):
        return [with_typed(item, typed, key) for item in value]
    if isinstance(value, dict):
        return {key: with_typed(item, typed, key) for key, item in value.items()}
    return value + typed if key in PROSE and value and isinstance(value, str) else value


@pytest.mark.parametrize("name", TEMPLATES or ["absent"])
def test_nothing_typed_changes_the_control_tokens_of_a_real_template(name):
    tokenizer = AutoTokenizer.from_str(tiny.byte_level().to_str())
    template = data.shared(f"chat-templates/{name}").read_text(encoding="utf-8")
    # Templates cut messages at their think tags, on purpose.
    tags = sorted({*TOKENS.values(), *(tag for tag in TAG.findall(template) if "think" not in tag)})
    tokenizer.add_special_tokens(tags)
    options = {"chat_template": template, **TOKENS, **VARIABLES}
    compared = 0
    for title in ["odd text", "parts", "tools", "two calls", "documents", "thinking on", "long"]:
        chat = CONVERSATIONS[title] | options
        try:
            trusted = tokenizer.apply_chat_template(**chat, sanitize_control_tokens=False)
        except TemplateError:
            continue
        ids = tokenizer.apply_chat_template(**with_typed(chat, "".join(tags)))
        assert [id for id in ids if id > 255] == [id for id in trusted if id > 255], title
        compared += 1
    assert compared >= 1


@pytest.mark.parametrize("name", TEMPLATES or ["absent"])
def test_the_limits_leave_a_real_template_room_for_a_long_conversation(name, pair):
    template = data.shared(f"chat-templates/{name}").read_text(encoding="utf-8")
    question, answer = "Why? " * 40, say("assistant", "So. " * 40)
    rounds = [
        ([say("user", question)], None),
        ([say("user", question), answer], None),
        ([say("user", [text(question)]), say("assistant", [text("So.")])], None),
        ([say("user", question), CALLING, RESULT, answer], [SEARCH]),
    ]
    texts = [
        render(pair[0], TemplateError, template, turns * 150, tools=tools, **VARIABLES)
        for turns, tools in rounds
    ]
    assert max(rendered.count(question.strip()) for rendered in texts if rendered) == 150
