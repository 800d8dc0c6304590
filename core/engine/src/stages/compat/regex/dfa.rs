//! A pattern as dense tables.
//!
//! A cell is chosen by the symbol *after* a place, so it says whether a match ends at that place
//! with the next character known. A look-ahead of one character, as in `\s+(?!\S)` or a possessive
//! loop, therefore costs nothing. For any other condition the cell holds a question, and a cell for
//! each answer. A longer look-around has a table of its own, which answers for every place in one
//! pass against its direction.
//!
//! regex-automata has no look-arounds, and its tables go by bytes.

use super::alphabet::{Alphabet, END};
use super::nfa::Nfa;
use super::parser::{self, Condition, Direction, Node};
use super::subsets::Builder;
use super::tables::Property;
use crate::limits::MAX_DEAD_ENDS;

/// The steps that translating any pattern may take, and those for each of its bytes. A step is
/// about ten nanoseconds, or a few bytes of memory.
const BASE_EFFORT: usize = 1 << 19;
const EFFORT_PER_BYTE: usize = 192;

/// What is left of the work that translating may take. Some automata are exponentially large.
pub struct Effort(usize);

impl Effort {
    pub fn spend(&mut self, steps: usize) -> Option<()> {
        self.0.checked_sub(steps).map(|left| self.0 = left)
    }
}

/// The row from which nothing matches.
pub const DEAD: usize = 0;

/// Where the next row starts and whether a match ends here, or else the index of a [`Question`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cell(u32);

impl Cell {
    const ASKS: u32 = 1 << 31;

    /// `None` if the table is too large.
    pub fn to(row: usize, matches: bool) -> Option<Self> {
        u32::try_from(row << 1 | usize::from(matches)).ok().filter(|&it| it < Self::ASKS).map(Self)
    }

    pub fn asking(question: usize) -> Self {
        Self(Self::ASKS + question as u32)
    }

    #[inline(always)]
    pub fn question(self) -> Option<usize> {
        (self.0 >= Self::ASKS).then(|| (self.0 - Self::ASKS) as usize)
    }

    #[inline(always)]
    pub fn row(self) -> usize {
        (self.0 >> 1) as usize
    }

    #[inline(always)]
    pub fn matches(self) -> bool {
        self.0 & 1 != 0
    }
}

pub struct Question {
    pub condition: usize,
    /// The cells for no and for yes.
    pub cells: [Cell; 2],
}

/// A row for each state, with a cell for each symbol. The second row is the start.
pub struct Table {
    pub cells: Vec<Cell>,
    pub questions: Vec<Question>,
}

impl Table {
    fn chained(&self, width: usize) -> Option<Vec<Cell>> {
        let onward = |cell: Cell| if cell.question().is_some() { DEAD } else { cell.row() };
        let chain = |(index, &cell): (usize, &Cell)| {
            // From the start's row, the match could be empty.
            let ends = index / width != 1 && Some(cell) == Cell::to(DEAD, true);
            Cell::to(onward(if ends { self.cells[width + index % width] } else { cell }), ends)
        };
        self.cells.iter().enumerate().map(chain).collect()
    }
}

/// How a condition is decided.
pub enum Test {
    SearchStart,
    /// By the symbol on that side.
    Neighbor(Direction, Vec<bool>),
    /// By a table that reads the text in this direction, and matches wherever the condition holds.
    Scan(Direction, Table),
}

pub struct Dfa {
    pub alphabet: Alphabet,
    pub table: Table,
    /// The same cells, for matches that follow each other with no gap. Where one is sure to end,
    /// the cell says so and has already begun the next. All that is harder is [`DEAD`].
    pub chained: Vec<Cell>,
    pub tests: Vec<Test>,
}

/// What a pattern does between a letter and a space that has a letter after it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AtSpace {
    /// The text on one side may change the matches on the other, or whether they are past a limit.
    Unknown,
    /// Each side has the matches that it would have alone.
    Independent,
    /// The same, and a match ends or starts at the space.
    Splits,
}

impl Dfa {
    /// `None` if the pattern cannot be translated exactly, or with reasonable effort.
    pub fn new(source: &str) -> Option<Self> {
        let effort = &mut Effort(BASE_EFFORT + EFFORT_PER_BYTE * source.len());
        let tree = &parser::parse(source, effort)?;
        let alphabet = Alphabet::new(&tree.sets, effort)?;
        let mut table = |node, direction, is_scan| {
            let nfa = Nfa::new(node, direction, effort)?;
            Builder::new(tree, &alphabet, nfa, is_scan, effort).build()
        };
        let tests = tree.conditions.iter().map(|condition| match *condition {
            Condition::SearchStart => Some(Test::SearchStart),
            Condition::Look(side, Node::Set(set)) => {
                let is_member = |symbol| alphabet.is_in(symbol, &tree.sets[set]);
                Some(Test::Neighbor(side, (0..alphabet.len()).map(is_member).collect()))
            }
            Condition::Look(side, ref node) => {
                let back =
                    if side == Direction::Ahead { Direction::Behind } else { Direction::Ahead };
                Some(Test::Scan(back, table(node, back, true)?))
            }
        });
        let tests = tests.collect::<Option<_>>()?;
        let table = table(&tree.root, Direction::Ahead, false)?;
        Some(Self { chained: table.chained(alphabet.len())?, table, tests, alphabet })
    }

    /// Where the start's row starts, in any of the tables.
    #[inline(always)]
    pub fn start(&self) -> usize {
        self.alphabet.len()
    }

    /// Reads the answer off the table.
    pub fn at_space(&self) -> AtSpace {
        let (cells, width) = (&self.table.cells, self.alphabet.len());
        let row = |start: usize| &cells[start..start + width];
        let space = self.alphabet.symbol(' ');
        let letters = Property::named("L").and_then(Property::in_class);
        let letters = self.alphabet.symbols_of(&letters.expect("Oniguruma knows letters"));
        let stops_at_space = |cell: Cell| {
            let next = row(cell.row());
            next[space].row() == DEAD && next[space].matches() == next[END].matches()
        };
        let is_independent = self.table.questions.is_empty()
            // Each state is a dead end at most once at a place, so these few never meet the limit.
            && cells.len() / width <= MAX_DEAD_ENDS
            && !row(self.start()).iter().any(|cell| cell.matches())
            && cells.chunks(width).all(|row| letters.iter().all(|&it| stops_at_space(row[it])));
        if !is_independent {
            return AtSpace::Unknown;
        }
        let surely_matches =
            |cell: Cell| cell.matches() || row(cell.row()).iter().all(|cell| cell.matches());
        let start = row(self.start());
        let after_space = row(start[space].row());
        // An added token or an earlier step may have taken the second letter.
        if letters.iter().chain([&END]).all(|&symbol| surely_matches(after_space[symbol]))
            || letters.iter().all(|&letter| surely_matches(start[letter]))
        {
            AtSpace::Splits
        } else {
            AtSpace::Independent
        }
    }
}
