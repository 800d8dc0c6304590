//! Compiles a template, reroutes some of its instructions to [`operators`](super::operators), and
//! runs it.
//!
//! minijinja lets its host replace filters and methods, but not operators. Rewriting the compiled
//! program is how `+`, `~`, `.items` and `for` come to behave as in Python.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use minijinja::machinery::{
    CompiledTemplate, Instruction, Instructions, TemplateConfig, eval, make_string_output,
};
use minijinja::{AutoEscape, Environment, Error, Value};

use super::operators::{self, hook};
use super::{explain, source};

const NAME: &str = "chat template";

/// The filters that are generators in Jinja.
const GENERATORS: [&str; 7] =
    ["items", "map", "reject", "rejectattr", "select", "selectattr", "unique"];

/// How many compiled templates a thread keeps. Compiling costs more than rendering a short chat.
const KEPT: usize = 8;

struct Source {
    given: String,
    prepared: String,
}

/// The instructions for plain renderings, and for those with shadows.
type Variants<'source> = [Instructions<'source>; 2];

self_cell::self_cell!(
    /// A compiled template.
    pub struct Program {
        owner: Source,
        #[covariant]
        dependent: Variants,
    }
);

impl Program {
    /// The program for `source`, compiled unless this thread has it still.
    pub fn of(source: &str) -> crate::Result<Rc<Self>> {
        thread_local!(static RECENT: RefCell<VecDeque<Rc<Program>>> = RefCell::default());
        RECENT.with_borrow_mut(|recent| {
            if let Some(known) = recent.iter().find(|known| known.borrow_owner().given == source) {
                return Ok(Rc::clone(known));
            }
            let source = Source { given: source.to_owned(), prepared: source::prepare(source)? };
            let program = Self::try_new(source, |source| compile(&source.prepared));
            let program = Rc::new(program.map_err(|error| explain(&error))?);
            recent.push_front(Rc::clone(&program));
            recent.truncate(KEPT);
            Ok(program)
        })
    }

    /// Renders the template with the variables in `root`.
    pub fn run(
        &self,
        environment: &Environment,
        root: Value,
        shadow: bool,
    ) -> Result<String, Error> {
        let program = &self.borrow_dependent()[usize::from(shadow)];
        let (mut text, blocks) = (String::new(), BTreeMap::new());
        eval(
            environment,
            program,
            root,
            &blocks,
            &mut make_string_output(&mut text),
            AutoEscape::None,
        )?;
        Ok(text)
    }
}

fn compile(source: &str) -> Result<Variants<'_>, Error> {
    let config = TemplateConfig {
        syntax_config: source::syntax()?,
        default_auto_escape: Arc::new(|_| AutoEscape::None),
    };
    let compiled = CompiledTemplate::new(NAME, source, &config)?;
    Ok([false, true].map(|shadow| rewrite(&compiled.instructions, shadow)))
}

fn rewrite<'a>(original: &Instructions<'a>, shadow: bool) -> Instructions<'a> {
    let mut program = Instructions::new(NAME, original.source());
    let mut moved_to = Vec::new();
    let mut length = 0;
    let (mut previous, mut open) = (None, Vec::new());
    for (index, instruction) in (0..).map_while(|index| Some((index, original.get(index)?))) {
        moved_to.push(length);
        let line = original.get_line(index).unwrap_or_default() as u16;
        let mut add = |instructions: &[Instruction<'a>]| {
            for instruction in instructions {
                length = program.add_with_line(instruction.clone(), line) + 1;
            }
        };
        if let (Instruction::GetClosure, Some(&Instruction::BuildMacro(_, start, _))) =
            (instruction, original.get(index + 2))
        {
            add(&captures(original, start..index));
        }
        add(&leave_blocks(&mut open, index, instruction));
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

/// Captures every name that the `body` of a macro reads. minijinja overlooks those in `a[1:]`,
/// `set ns.a = 1` and `set a = a + 1`.
fn captures<'a>(program: &Instructions<'a>, body: Range<u32>) -> Vec<Instruction<'a>> {
    let read = |index| match *program.get(index)? {
        Instruction::Lookup(name) | Instruction::CallFunction(name, _) => Some(name),
        _ => None,
    };
    let names: BTreeSet<&str> = body.filter_map(read).filter(|&name| name != "caller").collect();
    names.into_iter().map(Instruction::Enclose).collect()
}

/// A block that the program is inside of.
enum Block {
    /// With the targets of `continue` and `break`.
    Loop([u32; 2]),
    With,
    Capture,
}

/// Keeps track of the blocks that are `open`. If `it` is a `continue` or a `break`, gives the
/// instructions that close those inside its loop, which minijinja would leave open.
fn leave_blocks<'a>(open: &mut Vec<Block>, index: u32, it: &Instruction) -> Vec<Instruction<'a>> {
    use Instruction::*;
    match *it {
        Iterate(end) => open.push(Block::Loop([index, end])),
        PushWith => open.push(Block::With),
        BeginCapture(_) => open.push(Block::Capture),
        PopLoopFrame | PopFrame | EndCapture => drop(open.pop()),
        Jump(target) => {
            let mut closers = Vec::new();
            for block in open.iter().rev() {
                match block {
                    Block::Loop(targets) if targets.contains(&target) => return closers,
                    Block::Loop(_) => break,
                    Block::With => closers.push(PopFrame),
                    Block::Capture => closers.extend([EndCapture, DiscardTop]),
                }
            }
        }
        _ => {}
    }
    Vec::new()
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
    let (settle, tick) = (|| apply(hook::SETTLE, 1), || apply(hook::TICK, 1));
    let key_is_method = || matches!(previous, Some(LoadConst(key)) if key.as_str().is_some_and(operators::is_method));
    match it {
        // Only what is emitted as a value can be counted.
        EmitRaw(text) => add(&[LoadConst(text.into()), Emit]),
        Add => add(&[apply(hook::ADD, 2)]),
        StringConcat => add(&[apply(hook::CONCAT, 2)]),
        GetAttr(name) if operators::is_method(name) => {
            add(&[LoadConst(name.into()), apply(hook::ATTRIBUTE, 2)]);
        }
        GetItem if key_is_method() => add(&[apply(hook::ITEM, 2)]),
        PushLoop(_) => add(&[apply(hook::ITERATE, 1), tick(), it]),
        SetAttr(_) => add(&[Swap, apply(hook::STORE, 1), Swap, it]),
        Eq | Ne | In if shadow => {
            add(&[Swap, apply(hook::REVEAL, 1), Swap, apply(hook::REVEAL, 1), it, tick()]);
        }
        Eq | Ne | Lt | Lte | Gt | Gte | In | CompareAndPreserve(_) | GetItem | PerformTest(..) => {
            add(&[it, tick()]);
        }
        ApplyFilter(name, ..) if GENERATORS.contains(&name) => {
            add(&[it, settle(), apply(hook::GENERATOR, 1)]);
        }
        ApplyFilter(..) | BuildList(_) | BuildMap(_) | BuildTuple(_) | CallFunction(..)
        | CallMethod(..) | CallObject(_) | Mul | Slice => add(&[it, settle()]),
        _ => add(&[it]),
    }
}
