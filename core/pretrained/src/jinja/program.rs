//! Compiles a template, reroutes some of its instructions to [`operators`](super::operators), and
//! runs it.
//!
//! minijinja lets its host replace filters and methods, but not operators. Rewriting the compiled
//! program is how `+`, `~`, `.items` and `for` come to behave as in Python.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::machinery::{
    CompiledTemplate, Instruction, Instructions, TemplateConfig, eval, make_string_output,
};
use minijinja::{AutoEscape, Environment, Error, Value};

use super::operators::{self, hook};
use super::source;

const NAME: &str = "chat template";

/// The filters that are generators in Jinja.
const GENERATORS: [&str; 7] =
    ["items", "map", "reject", "rejectattr", "select", "selectattr", "unique"];

/// Renders `source` with the variables in `root`.
pub fn run(
    environment: &Environment<'_>,
    source: &str,
    root: Value,
    shadow: bool,
) -> Result<String, Error> {
    let config = TemplateConfig {
        syntax_config: source::syntax()?,
        default_auto_escape: Arc::new(|_| AutoEscape::None),
    };
    let compiled = CompiledTemplate::new(NAME, source, &config)?;
    let program = rewrite(&compiled.instructions, shadow);
    let (mut text, blocks) = (String::new(), BTreeMap::new());
    let mut out = make_string_output(&mut text);
    eval(environment, &program, root, &blocks, &mut out, AutoEscape::None)?;
    drop(out);
    Ok(text)
}

fn rewrite<'a>(original: &Instructions<'a>, shadow: bool) -> Instructions<'a> {
    let mut program = Instructions::new(NAME, original.source());
    let mut moved_to = Vec::new();
    let mut length = 0;
    let mut previous = None;
    for (index, instruction) in (0..).map_while(|index| Some((index, original.get(index)?))) {
        moved_to.push(length);
        let line = original.get_line(index).unwrap_or_default() as u16;
        let mut add = |instructions: &[Instruction<'a>]| {
            for instruction in instructions {
                length = program.add_with_line(instruction.clone(), line) + 1;
            }
        };
        expand(instruction.clone(), previous, shadow, &mut add);
        previous = Some(instruction);
    }
    moved_to.push(length);

    for index in 0..length {
        if let Some(
            Instruction::Iterate(target)
            | Instruction::Jump(target)
            | Instruction::JumpIfFalse(target)
            | Instruction::JumpIfFalseOrPop(target)
            | Instruction::JumpIfTrueOrPop(target)
            | Instruction::BuildMacro(_, target, _),
        ) = program.get_mut(index)
        {
            *target = moved_to.get(*target as usize).copied().unwrap_or(length);
        }
    }
    program
}

/// Adds the instructions that stand for `it`.
fn expand<'a>(
    it: Instruction<'a>,
    previous: Option<&Instruction<'a>>,
    shadow: bool,
    add: &mut impl FnMut(&[Instruction<'a>]),
) {
    use Instruction::*;
    // An id of all ones has the filter looked up by name.
    let apply = |name, operands| ApplyFilter(name, Some(operands), !0);
    let settle = || apply(hook::SETTLE, 1);
    let key_is_method = || matches!(previous, Some(LoadConst(key)) if key.as_str().is_some_and(operators::is_method));
    match it {
        Add => add(&[apply(hook::ADD, 2)]),
        StringConcat => add(&[apply(hook::CONCAT, 2)]),
        GetAttr(name) if operators::is_method(name) => {
            add(&[LoadConst(name.into()), apply(hook::ATTRIBUTE, 2)]);
        }
        GetItem if key_is_method() => add(&[apply(hook::ITEM, 2)]),
        PushLoop(_) => add(&[apply(hook::ITERATE, 1), it]),
        SetAttr(_) => add(&[Swap, apply(hook::STORE, 1), Swap, it]),
        Eq | Ne | In if shadow => {
            add(&[Swap, apply(hook::REVEAL, 1), Swap, apply(hook::REVEAL, 1), it]);
        }
        ApplyFilter(name, ..) if GENERATORS.contains(&name) => {
            add(&[it, settle(), apply(hook::GENERATOR, 1)]);
        }
        ApplyFilter(..) | BuildList(_) | BuildMap(_) | BuildTuple(_) | CallFunction(..)
        | CallMethod(..) | CallObject(_) | Mul | Slice => add(&[it, settle()]),
        _ => add(&[it]),
    }
}
