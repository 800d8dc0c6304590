//! What only shows from inside: origins, and the meter. Results are compared with Jinja's own in
//! `tests/python/test_template_language.py`.

use tokenloom_engine::Error as EngineError;

use super::{Budget, Origin, Template, Text, Value};
use crate::{Error, Result};

const AMPLE: Budget = Budget { steps: 1 << 24, memory: 1 << 26, text: 1 << 24 };

/// Renders `source` with the user's text as `x`.
fn render(source: &str, x: &str, budget: Budget) -> Result<Text> {
    Template::new(source)?.render(&[("x", Value::Str(Text::new(x, Origin::USER)?))], budget)
}

/// The characters of a rendering that have `origin`, with a dot for each other.
fn bytes_from(origin: Origin, source: &str, x: &str) -> String {
    let text = render(source, x, AMPLE).unwrap();
    text.char_indices()
        .map(|(at, c)| if text.origins()[at].has(origin) { c } else { '.' })
        .collect()
}

fn is_past_limit(result: Result<Text>) -> bool {
    matches!(result, Err(Error::Engine(EngineError::Limit(_))))
}

#[test]
fn a_character_keeps_its_origin_through_every_operation() {
    for (expression, expected) in [
        ("'<' + x + '>'", ".a ß."),
        ("('<' ~ x) | upper", ".A SS"),
        ("('<' ~ x) | title", ".A SS"),
        ("('<' ~ x).title()", ".A Ss"),
        ("('<' ~ x)[::-1]", "ß a."),
        ("'<%4s>' % x", "..a ß."),
        ("'<{0:*<4}>'.format(x)", ".a ß.."),
        ("'{:{}>3}'.format(1, x[0])", "aa."),
        ("x | replace(' ', '--')", "a..ß"),
        ("x.split() | join('-')", "a.ß"),
        ("x.partition(' ')[1:] | join", " ß"),
        ("x | list | sort | last", "ß"),
        ("{x: 1} | tojson(ensure_ascii=true)", "..a \\u00df....."),
        ("[x]", "..a ß.."),
        ("x | urlencode", "a%20%C3%9F"),
        ("x.center(5) * 2", ".a ß..a ß."),
        ("strftime_now('%%' ~ x)", ".a ß"),
    ] {
        let source = format!("{{{{ {expression} }}}}");
        assert_eq!(bytes_from(Origin::USER, &source, "a ß"), expected, "{expression}");
    }
}

#[test]
fn a_generation_block_marks_what_it_wrote_wherever_that_ends_up() {
    let source =
        "{% set a %}{% generation %} b{{ x }} {% endgeneration %}{% endset %}<{{ a | trim }}>";
    assert_eq!(bytes_from(Origin::GENERATION, source, "c"), ".bc.");
    assert_eq!(bytes_from(Origin::USER, source, "c"), "..c.");
}

#[test]
fn an_operation_pays_for_the_size_of_its_operands() {
    let (long, budget) = ("a".repeat(1 << 20), Budget { steps: 10_000, ..AMPLE });
    for expression in [
        "x == x",
        "x < x",
        "'b' in x",
        "x in {}",
        "x | length",
        "x[999999]",
        "x[1:]",
        "x ~ x",
        "x % ()",
        "x.format()",
        "x.count('b')",
        "x.startswith(x)",
        "x.split()",
        "x.splitlines()",
        "x.strip('a')",
        "'a'.strip(x)",
        "x.isalpha()",
        "x | lower",
        "x | int",
        "x | tojson",
        "x | wordcount",
        "x | max",
        "x | select | list",
        "[{}] | map(attribute=x) | list",
        "strftime_now(x)",
    ] {
        let source = format!("{{% set _ = {expression} %}}");
        assert!(render(&source, "a", budget).is_ok(), "{expression}");
        assert!(is_past_limit(render(&source, &long, budget)), "{expression}");
    }
}

#[test]
fn memory_counts_only_while_it_is_held() {
    let budget = Budget { memory: 1 << 20, ..AMPLE };
    let repeat = |value: &str| {
        let step = format!("{{% set ns.a = {value} %}}");
        let source =
            ["{% set ns = namespace(a=[]) %}{% for _ in range(999) %}", &step, "{% endfor %}"];
        render(&source.concat(), "a", budget)
    };
    assert!(repeat("[x * 9999]").is_ok());
    assert!(repeat("namespace(a=x * 9999)").is_ok());
    assert!(is_past_limit(repeat("ns.a + [x * 9999]")));
    assert!(is_past_limit(repeat("namespace(a=x * 9999, b=ns.a)")));
}

#[test]
fn a_cycle_of_namespaces_is_freed() {
    let given = Value::list([]).unwrap();
    let template = Template::new("{% set ns = namespace(x=x) %}{% set ns.me = [ns] %}").unwrap();
    template.render(&[("x", given.clone())], AMPLE).unwrap();
    assert!(matches!(given, Value::Seq(list) if std::rc::Rc::strong_count(&list) == 1));
}

#[test]
fn recursion_ends_in_an_error_on_a_small_stack() {
    let chain = "{% set ns = namespace(a=none) %}{% for _ in range(9999) %}\
                 {% set ns.a = namespace(a=ns.a) %}{% endfor %}";
    let generators = "{% set ns = namespace(a=none) %}{% for _ in range(9999) %}\
                      {% set a = [ns] | map(attribute='a') | slice(2) %}{% set _ = a | first %}\
                      {% set ns.a = a %}{% endfor %}";
    let work = move || {
        assert!(render(generators, "", AMPLE).is_ok());
        assert!(render(chain, "", AMPLE).is_ok());
        for source in [
            "{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}",
            "{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}",
        ] {
            assert!(is_past_limit(render(source, "", AMPLE)), "{source}");
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_template_names_only_the_words_that_it_compares_with_a_field() {
    let source = "{% set known = ['b'] %}{% set r = m['role'] | lower %}\
                  {{ m.role == 'a' or r in known or m.get('role') is eq 'c' or m.name == 'd' }}\
                  {{ ms | selectattr('role', 'in', ('e',)) }}{{ 'f' ~ (m.role == '<g>') }}";
    let template = Template::new(source).unwrap();
    let words = ["a", "b", "c", "d", "e", "f", "<g>", "role"];
    let roles: Vec<_> = words.into_iter().filter(|word| template.names("role", word)).collect();
    assert_eq!(roles, ["a", "b", "c", "e"]);
    assert!(template.reads("ms") && !template.reads("role"));
}
