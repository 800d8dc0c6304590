"""What a chat template can say: values as in Python, blocks, errors, and the limits on its work."""

import datetime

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
        "'%s is %05.1f%%' % (x.flag, x.ratio) ~ '%(ratio)d %(nothing)r' % x ~ '%x' | format(255)",
        "'{} {:>6.2f} {a[0]} {b.flag!r}'.format(x.nothing, x.ratio, a=x.numbers, b=x)",
        "x.query.partition(' ') ~ x.query.rpartition('?') ~ '-7'.zfill(4) ~ 'a'.center(4, '*')",
        "x.query | wordcount ~ x.query | truncate(12) ~ x.query | truncate(9, true, '…', 0)",
        "x.query | title ~ x.query | capitalize ~ x.query | wordwrap(9) ~ x.query | urlencode",
        "[x.query.find('İ'), x.query.count(''), x.numbers.index(1), x.numbers.count(0)]",
        "[x.keys(), x.Nested.items(), x.get('absent'), dict(x.Nested, a=2), 1 in x.values()]",
        "x.Nested | dictsort ~ x.numbers | sort(reverse=true) ~ x.numbers | unique | list",
        "tools | selectattr('a', 'in', [1]) | map(attribute='b.0', default=2) | list",
        "[{'a': 'x'}, {'a': 'X'}, {'a': 'b'}] | groupby('a') | map(attribute='list') | list",
        "x.numbers | map('round', 2) | batch(3, 0) | map('sum') | list ~ 2048 | filesizeformat",
        "[7 // -2, -7 % 2, 7.5 // 2, 2 ** -1, 1 / 3, 3 is odd + 1, 1 < 2 < 2, '1f' | int(0, 16)]",
        r"'\a\v\U0001F601\/\q\101\x41' ~ strftime_now('%Z%z|%%')",
    ],
)
@pytest.mark.filterwarnings("ignore:.*invalid escape sequence")
def test_values_behave_as_in_python(expression, transformers):
    from transformers.utils.chat_template_utils import render_jinja_template

    x = CONVERSATIONS["object result"]["messages"][-1]["content"]
    template = "{{ " + expression + " }}"
    (expected,), _ = render_jinja_template([[ASK]], chat_template=template, x=x)
    assert render(template, x=x) == expected


@pytest.mark.parametrize(
    "template",
    [
        "{% macro m(a, b=a ~ c, c='c') %}{{ b }}{{ c }}{% endmacro %}{{ m('a') }}{{ m('a', c=1) }}",
        "{% macro m(a) %}{{ varargs }}{{ kwargs }}{% endmacro %}{{ m(1, 2, b=3) }}",
        "{% macro m() %}{{ caller(1) }}{% endmacro %}{% call(a) m() %}{{ a }}{% endcall %}",
        "{% for a in [1] %}{{ x }}{% endfor %}{% set x = 2 %}{{ x }}",
        "{% for a in [1] %}{% break %}{% else %}else{% endfor %}",
        "{% set ns = namespace(n=0) %}{% for a in 'abc' if ns.n < 2 %}"
        "{% set ns.n = ns.n + 1 %}{{ a }}{% endfor %}",
        "{% for a in 'aab' if a %}{{ [loop.cycle(1, 2), loop.changed(a), loop.previtem,"
        " loop.nextitem, loop.revindex, loop.length] }}{% endfor %}",
        "{% for a in [[[], []], []] recursive %}{{ loop.depth }}({{ loop(a) }}){% endfor %}",
        "{% set ns = namespace(a=namespace(b=1)) %}{% set ns.me = [ns] %}{{ ns.me[0].a.b }}",
        "{% set a = [1, 2, 3] | select %}{{ a | map('string') | first }}{{ a | list }}",
        "{% autoescape false %}{{ '<' }}{% endautoescape %}{% if 0 %}{{ 1 | nothing }}{% endif %}",
    ],
)
def test_blocks_behave_as_in_jinja(template, transformers):
    from transformers.utils.chat_template_utils import render_jinja_template

    (expected,), _ = render_jinja_template([[ASK]], chat_template=template, x=1)
    assert render(template, x=1) == expected


def test_the_date_is_written_as_python_writes_it():
    pattern = " ".join(f"%{letter}" for letter in [*"aAbBCdDeFgGhjmnuUVwWxyYzZ%", "-d", "-m", "-j"])
    before = datetime.datetime.now()
    text = render("{{ strftime_now(pattern) }}", pattern=pattern)
    assert text in [time.strftime(pattern) for time in (before, datetime.datetime.now())]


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
        ("{{ absent.field }}", "line 1: an undefined value"),
        ("{{ 'a' + 1 }}", "line 1: .*string and an integer"),
        ("{% include 'secret.txt' %}", "unknown statement include"),
        ("{% import 'secret.txt' as a %}", "unknown statement import"),
        ("{{ messages.__class__.__mro__ }}", "undefined value"),
        ("{{ none > 0 }}", "cannot compare none with an integer"),
        ("{{ 1 in 'a' }}", "expected a string"),
        ("{{ [].append(1) }}", "may not change a list"),
        ("{{ [1] | select }}", "printing a generator is not supported"),
        ("{{ 2 ** 200 }}", "more than 127 bits is not supported"),
        ("{% autoescape true %}{% endautoescape %}", "autoescaping is not supported"),
        ("{% for a in [] %}{{ a | nothing }}{% endfor %}", "unknown filter nothing"),
        ("{% do range(1) %}", "unknown statement do"),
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
        "{% set n = namespace() %}{% set n.a = 'a' * 10**7 %}{{ ([n.a] * 9999) | upper }}",
        repeated("ns.x + ns.x", "'a'"),
        repeated("ns.x ~ ns.x", "'a'"),
        repeated("[ns.x]", "1"),
        repeated("[ns.x, ns.x]", "1"),
        repeated("ns.x | tojson", "'\"'"),
        "{{ 1" + " + 1" * 100_000 + " }}",
        "{{ " + "(" * 400 + "1" + ")" * 400 + " }}",
        "{% if 0 %}" + "{% elif 0 %}" * 50_000 + "{% endif %}",
        "{% if 1 %}" * 50_000,
        "{% set a = 'a' * 10**7 %}{% for _ in range(99999) %}{{ 'b' in a }}{% endfor %}",
        "{% set ns = namespace(a=1, b=1) %}{% for _ in range(90) %}{% set ns.a = [ns.a, ns.a] %}"
        "{% set ns.b = [ns.b, ns.b] %}{% endfor %}{{ ns.a == ns.b }}",
        "{{ ('a' * 10**6).strip('b' * 10**6 + 'a') }}",
        "{{ ('\t' * 10**6).expandtabs(10**6) }}",
        "{{ 'a'.zfill(10**12) }}",
        "{{ ('a' * 10**7) | list | length }}",
        repeated("ns.x | map('string')", "[1]"),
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
        repeated("ns.x + ['a' * 10**6]", "[]"),
        "{{ ('a' * 10**6).replace('a', 'a' * 10**6) }}",
    ],
    ids=lambda template: template[:60],
)
def test_the_many_steps_of_a_long_conversation_buy_no_huge_value(template):
    with pytest.raises(LimitError, match=r"bytes of (text|memory)"):
        render(template, [ASK] * 5000)
