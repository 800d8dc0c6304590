"""What a chat template can say: values as in Python, blocks, errors, and the limits on its work."""

import pytest

import tiny
from conversations import ASK, CONVERSATIONS
from tokenloom import AutoTokenizer, LimitError, TemplateError


def render(template, messages=(ASK,), **context):
    tokenizer = AutoTokenizer.from_str(tiny.byte_level().to_str())
    return tokenizer.apply_chat_template(
        [*messages], tokenize=False, chat_template=template, **context
    )


@pytest.mark.parametrize(
    "expression",
    [
        "x | tojson",
        "x | tojson(indent=2)",
        "x | tojson(ensure_ascii=true, sort_keys=true, separators=(',', ':'))",
        "x",
        "x | string ~ x.numbers",
        "x.query.split() ~ x.query.strip() ~ x.query.rsplit(' ', 2) ~ x.query | trim",
        "x.query | indent(3, first=true)",
        "x.query + ('<' | safe)",
        "x.numbers | join(', ')",
        "x.numbers | select | list | length + 0.5",
        "x.nothing | default('a', boolean=true) ~ x.absent | default(1)",
        "[x.nothing is iterable, x.query is sequence, x is sequence, x.absent is mapping]",
        "x.query.title() ~ 'tool_response 3rd'.title()",
        "x.query.splitlines() ~ x.query.splitlines(keepends=true)",
        "x.query.removeprefix('\x1c').replace(' ', '_', 2)[::-1]",
    ],
)
def test_values_behave_as_in_python(expression, transformers):
    from transformers.utils.chat_template_utils import render_jinja_template

    x = CONVERSATIONS["object result"]["messages"][-1]["content"]
    template = "{{ " + expression + " }}"
    (expected,), _ = render_jinja_template([[ASK]], chat_template=template, x=x)
    assert render(template, x=x) == expected


def test_a_block_assigns_to_and_from_outer_names():
    block = "{% set ns.a = 2 %}{%- set b = b + 1 -%} {{ b }}{{ c[1:] }}"
    outer = "{% set ns = namespace(a=1) %}{% set b = 5 %}{% set c = 'xy' %}"
    template = outer + "{% generation %}" + block + "{% endgeneration %} {{ ns.a }} {{ b }}"
    assert render(template) == "6y 2 5"


@pytest.mark.parametrize(
    "block",
    [
        "BODY",
        "{% with a = 1 %}BODY{% endwith %}",
        "{% set a %}BODY{% endset %}{{ a }}",
        "{% with %}{% filter trim %}BODY{% endfilter %}{% endwith %}",
    ],
)
def test_loops_break_and_continue(block):
    body = "{% if n == 1 %}{% continue %}{% elif n == 3 %}{% break %}{% endif %}{{ n }}"
    template = "{% for n in range(9) %}" + block.replace("BODY", body) + "{% endfor %}."
    assert render(template) == "02."


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("a\n\n{% if %}", "line 3: syntax error"),
        ("a\r\n{{ raise_exception('No ' ~ messages[0].role) }}", "line 2: No user"),
        ("{{ raise_exception('That is too large') }}", "line 1: That is too large"),
        ("\n{{ 1 | nothing }}", "line 2: unknown filter"),
        ("{{ absent.field }}", "line 1: undefined value"),
        ("{{ 'a' + 1 }}", "line 1: .*string and number"),
        ("{% include 'secret.txt' %}", "unknown statement include"),
        ("{% import 'secret.txt' as a %}", "unknown statement import"),
        ("{{ messages.__class__.__mro__ }}", "undefined value"),
        ("{% set ns = namespace() %}{% set ns.me = [ns] %}", "cannot hold a namespace"),
        ("{{ {} | chain({}) }}", "unknown filter"),
        ("{{ 'a' | map(*['map'] * 99999) }}", "too many arguments"),
    ],
)
def test_a_template_error_has_its_line(template, message):
    with pytest.raises(TemplateError, match=message):
        render(template)


def repeated(step, start):
    loop = "{% for _ in range(99999) %}{% set ns.x = " + step + " %}{% endfor %}"
    return "{% set ns = namespace(x=" + start + ") %}" + loop + "{{ ns.x }}"


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}",
        "{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}",
        "{% for a in range(99999) %}{{ 'a' * 999 }}{% endfor %}",
        "{{ 'a' * 10**12 }}",
        "{{ [1] * 10**12 }}",
        "{{ range(10**12) | list }}",
        "{{ 'a\nb' | indent(10**12) }}",
        "{{ [[1]] | tojson(indent=10**12) }}",
        "{{ '{:999999999999}'.format(1) }}",
        "{{ '%999999999999d' | format(1) }}",
        "{{ ('a' * 10**6).replace('a', 'a' * 10**6) }}",
        "{{ range(99999) | join('a' * 10**7) }}",
        "{{ [1] | batch(10**12, 0) | list }}",
        "{{ [1] | slice(10**12) | list }}",
        "{% set n = namespace() %}{% set a = [n] * 9999 %}{% set n.a = 'a' * 10**7 %}{{ a|upper }}",
        repeated("ns.x + ns.x", "'a'"),
        repeated("ns.x ~ ns.x", "'a'"),
        repeated("[ns.x]", "1"),
        repeated("[ns.x, ns.x]", "1"),
        repeated("ns.x | tojson", "'\"'"),
        "{{ 1" + " + 1" * 100_000 + " }}",
        "{{ " + "(" * 400 + "1" + ")" * 400 + " }}",
        "{% if 0 %}" + "{% elif 0 %}" * 50_000 + "{% endif %}",
        "{% if 1 %}" * 50_000,
        "{% macro a() %}" * 99 + "{% endmacro %}" * 99,
        "{% set a = 'a' * 10**7 %}{% for _ in range(99999) %}{{ a[-1] }}{% endfor %}",
        " " * 2**21,
    ],
    ids=lambda template: template[:60],
)
def test_a_runaway_template_is_stopped(template):
    with pytest.raises(LimitError, match="limit"):
        render(template)


@pytest.mark.parametrize(
    "template",
    [
        "{% set a %}{% for _ in range(99999) %}" + "a" * 99_999 + "{% endfor %}{% endset %}",
        repeated("ns.x ~ ns.x", "'a'"),
        repeated("ns.x + ns.x", "['a' * 999]"),
        "{{ ('a' * 10**6).replace('a', 'a' * 10**6) }}",
    ],
    ids=lambda template: template[:60],
)
def test_the_many_steps_of_a_long_conversation_buy_no_huge_value(template):
    with pytest.raises(LimitError, match=r"limit of \d+ bytes"):
        render(template, [ASK] * 5000)
