"""Every operator, filter, test and method, on every kind of value, beside transformers' Jinja.

Where Jinja raises, so must we. Where it gives a text, we give the same one, and may refuse only a
small share of the cases.
"""

import itertools
import random
import re

import pytest

import data
import tiny
from conversations import ASK, ODD
from tokenloom import AutoTokenizer, LimitError, TemplateError

TEXTS = ["", "a", "ab a", " It's <B>-b\tc\n\nΑΣ ǆß ", ODD, "12", "-1_0.5e1 ", "0x1F", "Ab Cd"]
NUMBERS = [0, 1, 2, -3, 25, 2**62, 0.0, 2.5, -1234567.891, 1e16, 1e-5, True, False]
LISTS = [[], [2, 1, 2.0, True], ["b", "A", "a"], [["a", 1], ["b", None]]]
LISTS += [[{"a": "b", "b": 2}, {"a": "A"}, {"a": "B", "b": 1}]]
DATA = [None, *TEXTS, *NUMBERS, *LISTS, {}, {"b": 1, "a": 2, "items": 0}]
#: How a template makes of `{}` the kinds of value that JSON lacks.
MAKERS = [("absent", 0), ("({} | safe)", "<a> b"), ("({}, 'a')", 1), ("range({})", 3)]
MAKERS += [("{}.items()", {"a": 1}), ("{}.keys()", {"a": 1}), ("({} | select)", [1, 0, 2])]
MAKERS += [("namespace(a={})", 1)]
VALUES = [*(("{}", value) for value in DATA), *MAKERS]
ARGUMENTS = [None, "", "a", " ", "b", 0, 1, 2, -1, 9, True, 1.5, ["a"]]

OPERATORS = [
    "+",
    "-",
    "*",
    "/",
    "//",
    "%",
    "**",
    "~",
    "==",
    "!=",
    "<",
    "<=",
    ">",
    ">=",
    "in",
    "and",
    "or",
]
METHODS = {name for kind in (str, list, dict) for name in dir(kind) if not name.startswith("_")}
METHODS -= {"encode", "fromkeys", "maketrans", "translate"}
ABSENT_FILTERS = {"pprint", "random", "striptags", "urlize", "xmlattr"}


class Tally:
    """Renders templates both ways, and counts how that ends."""

    def __init__(self, compile):
        self.ours, self.compile = AutoTokenizer.from_str(tiny.byte_level().to_str()), compile
        self.same, self.refused, self.different = 0, [], []

    def compare(self, template, **variables):
        try:
            expected = self.compile(template).render(**variables)
        except Exception:
            expected = None
        try:
            text = self.ours.apply_chat_template(
                [ASK], tokenize=False, chat_template=template, **variables
            )
        except (TemplateError, LimitError) as error:
            if expected is not None and not re.search("at 0x[0-9a-f]+|Namespace|range", expected):
                self.refused.append((template, variables, str(error)))
        else:
            self.same += text == expected
            self.different += [(template, variables, text, expected)] * (text != expected)

    def check(self, most_refused):
        assert self.different == []
        assert self.same > 100
        assert len(self.refused) <= most_refused * self.same, self.refused[:20]


@pytest.fixture
def tally(transformers):
    from transformers.utils.chat_template_utils import _compile_jinja_template

    compiled = {}
    return Tally(lambda t: compiled.get(t) or compiled.setdefault(t, _compile_jinja_template(t)))


def shown(expression):
    """A template that prints the value so that its type shows, and a generator by its items."""
    items = "(v | list if v is iterable and v is not sequence else v)"
    return "{% set v = " + expression + " %}{{ [" + items + ", v is sequence] }}"


def some(*choices):
    """A share of all the combinations, which grows with the effort."""
    rng = random.Random(0)
    return [case for case in itertools.product(*choices) if rng.random() < data.EFFORT / 4]


def argument_lists(rng):
    longer = [rng.choices(ARGUMENTS, k=rng.choice([2, 2, 3])) for _ in range(6 * data.EFFORT)]
    return [[], *([argument] for argument in ARGUMENTS), *longer]


def test_operators(tally):
    for operator, (left, a), (right, b) in some(OPERATORS, VALUES, VALUES):
        if not (operator in ("*", "**") and 2**62 in (a, b)):
            tally.compare(shown(f"{left.format('a')} {operator} {right.format('b')}"), a=a, b=b)
    tally.check(most_refused=0.02)


def test_items_attributes_and_slices(tally):
    bounds = [None, 0, 1, -2, 99, -99, 2.0]
    for maker, a in VALUES:
        value = maker.format("a")
        for key in [*DATA, "items", "title", "count", "pop", "append", "real"]:
            tally.compare(shown(f"{value}[b]"), a=a, b=key)
            tally.compare(
                f"{{{{ [{value}[b] is defined, {value} | attr(b) is defined] }}}}", a=a, b=key
            )
        for name in ["a", "items", "title", "index", "update", "_a", "__class__"]:
            tally.compare(f"{{{{ [{value}.{name} is defined, not {value}.{name}] }}}}", a=a)
        for b in some(bounds, bounds, [None, 2, -1, -2, 0]):
            tally.compare(shown(f"{value}[b[0]:b[1]:b[2]]"), a=a, b=list(b))
    tally.check(most_refused=0.05)


def test_filters(tally):
    rng, names = random.Random(0), tally.compile("").environment.filters.keys() - ABSENT_FILTERS
    for name, (maker, a) in some(sorted(names), VALUES):
        for b in argument_lists(rng):
            tally.compare(shown(f"{maker.format('a')} | {name}(*b)"), a=a, b=b)
    tally.check(most_refused=0.15)


def test_tests(tally):
    names = filter(str.isalpha, tally.compile("").environment.tests)
    for name, (maker, a) in itertools.product(names, VALUES):
        for b in [[], *([argument] for argument in ARGUMENTS)]:
            template = f"{{{{ {maker.format('a')} is {name}(*b) }}}}"
            tally.compare(template, a=a, b=b)
    tally.check(most_refused=0.02)


def test_methods(tally):
    rng = random.Random(0)
    owners = [(maker, a) for maker, a in VALUES if maker != "{}" or a not in NUMBERS]
    for name, (maker, a) in some(sorted(METHODS), owners):
        for b in argument_lists(rng):
            tally.compare(shown(f"{maker.format('a')}.{name}(*b)"), a=a, b=b)
    tally.check(most_refused=0.06)


def test_formatting(tally):
    rng = random.Random(0)
    values = [*NUMBERS, -0.0, 100.0, 999999.5, 0.125, "é", "abcd", None, [1]]

    def spelled(*choices):
        return "".join(rng.choice(options.split("|")) for options in choices)

    for _ in range(4000 * data.EFFORT):
        a = rng.choice(values)
        field = spelled("||-|+| |#|0|-0|+ 0#", "|9", "||.|.0|.3", "|".join("srdixXoeEfFgG"))
        tally.compare("{{ b % a }}", a=a, b=f"%%<%{field}>")
        spec = spelled("|||<|^|*>|=|0<", "|||+| |-", "|||#", "|||0", "|9", "||||,|_", "||.0|.3")
        spec += spelled("|||" + "|".join("sdxXobeEfFgG%"))
        tally.compare("{{ b.format(a) }}", a=a, b="{{{:" + spec + "}}}")
        pattern = "".join(rng.choices([*"{{}}}01a.[]:!r%%s(d)*", "{}", "%s", "%(a)s", "{a}"], k=4))
        b = rng.choice([[], ["x"], [2, "y"], [{"a": [3]}]])
        calls = ["a % b", "a % b[0]", "a | format(*b)", "a.format(*b, a=b)"]
        tally.compare("{{ " + rng.choice(calls) + " }}", a=pattern, b=b)
    tally.check(most_refused=0.03)


def test_wrapping(tally):
    rng = random.Random(0)
    for _ in range(1000 * data.EFFORT):
        text = "".join(rng.choices(["a", "bé", "cccc", " ", " ", "\t", "\n", "\xa0", "-"], k=12))
        b = [rng.randint(1, 7), rng.random() < 0.5, "|", "-" not in text]
        tally.compare("{{ a | wordwrap(*b) }}", a=text, b=b)
    tally.check(most_refused=0)


@pytest.mark.filterwarnings("ignore:.*invalid (octal )?escape sequence")
def test_white_space_and_literals(tally):
    rng = random.Random(0)
    tags = [
        "{%L if 1 R%}",
        "{%L endif R%}",
        "{{L 1 R}}",
        "{#L c R#}",
        "{%L raw R%} a\n {%L endraw R%}",
    ]
    gaps = [
        "",
        " ",
        "\n",
        "\r\n",
        "\t",
        " \n ",
        "\n\n",
        "a",
        "\xa0",
        "\x0c",
        "\x1c",
        "\u2028",
        "\r",
    ]
    escapes = [*"\\\\\\\\avbfnrt/'\"\n0178é q", "x41", "u00e9", "U0001F601", "ud83d", "N{DASH}"]
    for _ in range(2000 * data.EFFORT):
        parts = [tags[0], *rng.choices(tags[2:], k=rng.randint(0, 2)), tags[1], ""]
        source = "".join("".join(rng.choices(gaps, k=2)) + part for part in parts)
        tally.compare(re.sub("[LR]", lambda _: rng.choice(["", "", "", "", "-", "-", "+"]), source))
        tally.compare("{{ '" + "".join(rng.choices(escapes, k=4)) + "' }}")
    tally.check(most_refused=0.5)


def statements(rng, depth):
    """A random body, which reads and assigns a few names in every kind of block."""

    def fill(found):
        if found[0] == "BODY":
            return statements(rng, depth - 1)
        names = ["a", "b", "c"]
        values = [*names, *names, "1", "'x'", "ns.n", "a ~ b", "m(a)", "m(b=c)", "loop is defined"]
        values += ["loop.last", "loop.index", "caller()", "varargs", "kwargs"] * (
            rng.random() < 0.2
        )
        return rng.choice(names if found[0] == "NAME" else values)

    simple = ["{{ VALUE }},", "{{ NAME }};", "{% set NAME = VALUE %}", "{% set ns.n = ns.n + 1 %}"]
    simple = simple * 6 + ["{% break %}", "{% continue %}"]
    blocks = [
        "{% if VALUE %}BODY{% endif %}",
        "{% if VALUE %}BODY{% elif VALUE %}BODY{% else %}BODY{% endif %}",
        "{% for NAME in [0, 1] %}BODY{% else %}BODY{% endfor %}",
        "{% for NAME in [1, 2, 3] if ns.n < 2 and VALUE %}BODY{% else %}BODY{% endfor %}",
        "{% with NAME = VALUE %}BODY{% endwith %}",
        "{% set NAME %}BODY{% endset %}",
        "{% filter upper %}BODY{% endfilter %}",
        "{% macro m(a, b=VALUE) %}BODY{% endmacro %}",
        "{% call m(VALUE) %}BODY{% endcall %}",
        "{% generation %}BODY{% endgeneration %}",
    ]
    chosen = (rng.choice(blocks if depth and rng.random() < 0.4 else simple) for _ in range(3))
    return re.sub("BODY|NAME|VALUE", fill, "".join(chosen))


def test_scopes(tally):
    rng = random.Random(0)
    start = "{% set ns = namespace(n=0) %}{% macro m(a, b) %}({{ a }}{{ b }}{{ c }}"
    start += "{{ caller() if caller }}){% endmacro %}"
    for _ in range(500 * data.EFFORT):
        tally.compare(start + statements(rng, 2), a="A", c="C")
    tally.check(most_refused=0.01)
