//! A tree as a Thompson automaton, whose forks are in order of preference.

use super::dfa::Effort;
use super::lexer::{Greed, Quantifier};
use super::parser::{Direction, Node};

/// One state. Each names those that follow it by their index.
#[derive(Clone, Copy)]
pub enum State {
    Match,
    Take { set: usize, next: u32 },
    Check { condition: usize, negated: bool, next: u32 },
    Fork([u32; 2]),
}

pub struct Nfa {
    pub states: Vec<State>,
    pub start: u32,
    /// The way in which it reads the text.
    pub direction: Direction,
}

impl Nfa {
    pub fn new(node: &Node, direction: Direction, effort: &mut Effort) -> Option<Self> {
        let mut nfa = Self { states: vec![State::Match], start: 0, direction };
        nfa.start = nfa.add(node, 0, effort)?;
        Some(nfa)
    }

    /// Adds states that match `node` and go on to `next`, and gives the first.
    fn add(&mut self, node: &Node, next: u32, effort: &mut Effort) -> Option<u32> {
        effort.spend(size_of::<State>())?;
        match *node {
            Node::Set(set) => Some(self.push(State::Take { set, next })),
            Node::Check { condition, negated } => {
                Some(self.push(State::Check { condition, negated, next }))
            }
            Node::Sequence(ref nodes) => match self.direction {
                Direction::Ahead => nodes.iter().try_rfold(next, |to, it| self.add(it, to, effort)),
                Direction::Behind => nodes.iter().try_fold(next, |to, it| self.add(it, to, effort)),
            },
            Node::Either(ref nodes) => {
                let (last, others) = nodes.split_last()?;
                let last = self.add(last, next, effort)?;
                others.iter().try_rfold(last, |otherwise, node| {
                    let first = self.add(node, next, effort)?;
                    Some(self.push(State::Fork([first, otherwise])))
                })
            }
            Node::Repeat(ref body, Quantifier { min, max, greed }) => {
                let fork = |again| {
                    State::Fork(if greed == Greed::Lazy { [next, again] } else { [again, next] })
                };
                let optional = if let Some(max) = max {
                    (min..max).try_fold(next, |rest, _| {
                        let again = self.add(body, rest, effort)?;
                        Some(self.push(fork(again)))
                    })?
                } else {
                    let head = self.push(State::Match);
                    self.states[head as usize] = fork(self.add(body, head, effort)?);
                    head
                };
                (0..min).try_fold(optional, |rest, _| self.add(body, rest, effort))
            }
        }
    }

    fn push(&mut self, state: State) -> u32 {
        self.states.push(state);
        self.states.len() as u32 - 1
    }
}
