//! The subset construction, which makes a table of an NFA.

use foldhash::HashMap;

use super::alphabet::{Alphabet, END};
use super::dfa::{Cell, DEAD, Effort, Question, Table};
use super::nfa::{Nfa, State};
use super::parser::{Condition, Node, Tree};

/// What one row of the table stands for.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Subset {
    /// States of the NFA in order of preference, before their forks and checks are followed.
    states: Vec<u32>,
    answers: KnownConditions,
}

/// A bit for each condition: whether it is known at the present place, and whether it holds.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct KnownConditions {
    known: u32,
    holding: u32,
}

impl KnownConditions {
    fn with(self, condition: usize, holds: bool) -> Self {
        let holding = self.holding | u32::from(holds) << condition;
        Self { known: self.known | 1 << condition, holding }
    }

    fn get(self, condition: usize) -> Option<bool> {
        (self.known >> condition & 1 != 0).then_some(self.holding >> condition & 1 != 0)
    }
}

/// What one symbol leads to.
enum Step {
    To {
        states: Vec<u32>,
        matches: bool,
    },
    /// That depends on the condition with this index.
    Asks(usize),
}

pub struct Builder<'a> {
    tree: &'a Tree,
    alphabet: &'a Alphabet,
    nfa: Nfa,
    /// Whether it finds the ends of all matches in a whole text, rather than the preferred match
    /// from one place.
    is_scan: bool,
    effort: &'a mut Effort,
    /// For each symbol, what having just read it settles.
    settled: Vec<KnownConditions>,
    rows: HashMap<Subset, usize>,
    subsets: Vec<Subset>,
    questions: Vec<Question>,
    /// For each state of the NFA, the last step that met it.
    seen: Vec<usize>,
    steps: usize,
}

impl<'a> Builder<'a> {
    pub fn new(
        tree: &'a Tree,
        alphabet: &'a Alphabet,
        nfa: Nfa,
        is_scan: bool,
        effort: &'a mut Effort,
    ) -> Self {
        let mut settled = vec![KnownConditions::default(); alphabet.len()];
        for &state in &nfa.states {
            if let State::Check { condition, .. } = state
                && let Condition::Look(side, Node::Set(set)) = tree.conditions[condition]
                && side != nfa.direction
                && settled[END].get(condition).is_none()
            {
                for (symbol, answers) in settled.iter_mut().enumerate() {
                    *answers = answers.with(condition, alphabet.is_in(symbol, &tree.sets[set]));
                }
            }
        }
        let (seen, (rows, subsets, questions, steps)) =
            (vec![0; nfa.states.len()], Default::default());
        Self {
            tree,
            alphabet,
            nfa,
            is_scan,
            effort,
            settled,
            rows,
            subsets,
            questions,
            seen,
            steps,
        }
    }

    /// `None` if it takes too much effort.
    pub fn build(mut self) -> Option<Table> {
        let answers = if self.is_scan { self.settled[END] } else { KnownConditions::default() };
        self.row(Subset::default());
        self.row(Subset { states: vec![self.nfa.start], answers });
        let (mut cells, mut done) = (Vec::new(), 0);
        while let Some(subset) = self.subsets.get_mut(done).map(std::mem::take) {
            for symbol in 0..self.alphabet.len() {
                cells.push(self.cell(&subset.states, subset.answers, symbol)?);
            }
            done += 1;
        }
        Some(Table { cells, questions: self.questions })
    }

    /// Where the row of `subset` starts. A new one is filled in later.
    fn row(&mut self, subset: Subset) -> usize {
        let next = self.subsets.len() * self.alphabet.len();
        *self.rows.entry(subset).or_insert_with_key(|subset| {
            self.subsets.push(subset.clone());
            next
        })
    }

    fn cell(&mut self, states: &[u32], answers: KnownConditions, symbol: usize) -> Option<Cell> {
        match self.step(states, answers, symbol)? {
            Step::To { states, matches } if states.is_empty() => Cell::to(DEAD, matches),
            Step::To { states, matches } => {
                Cell::to(self.row(Subset { states, answers: self.settled[symbol] }), matches)
            }
            Step::Asks(condition) => {
                let no = self.cell(states, answers.with(condition, false), symbol)?;
                let yes = self.cell(states, answers.with(condition, true), symbol)?;
                if no == yes {
                    return Some(no);
                }
                self.questions.push(Question { condition, cells: [no, yes] });
                Some(Cell::asking(self.questions.len() - 1))
            }
        }
    }

    fn step(&mut self, from: &[u32], answers: KnownConditions, symbol: usize) -> Option<Step> {
        self.steps += 1;
        self.effort.spend(1 + from.len())?;
        let has = |set: usize| self.alphabet.is_in(symbol, &self.tree.sets[set]);
        let (mut states, mut matches) = (Vec::new(), false);
        let mut pending: Vec<u32> = from.iter().rev().copied().collect();
        while let Some(state) = pending.pop() {
            self.effort.spend(1)?;
            if std::mem::replace(&mut self.seen[state as usize], self.steps) == self.steps {
                continue;
            }
            match self.nfa.states[state as usize] {
                State::Fork([first, second]) => pending.extend([second, first]),
                State::Take { set, next } => states.extend(has(set).then_some(next)),
                State::Check { condition, negated, next } => {
                    let holds = match self.tree.conditions[condition] {
                        Condition::Look(side, Node::Set(set)) if side == self.nfa.direction => {
                            Some(has(set))
                        }
                        _ => answers.get(condition),
                    };
                    let Some(holds) = holds else { return Some(Step::Asks(condition)) };
                    pending.extend((holds != negated).then_some(next));
                }
                State::Match => {
                    matches = true;
                    if !self.is_scan {
                        // Backtracking would never come to the rest.
                        break;
                    }
                }
            }
        }
        if self.is_scan && symbol != END {
            states.push(self.nfa.start);
            states.sort_unstable();
        }
        states.dedup();
        Some(Step::To { states, matches })
    }
}
