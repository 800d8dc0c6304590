//! Finding every pair in the cells, in parallel.
//!
//! The cells are read twice: first to count, and then to fill lists that have their exact size.
//! Each thread has a stretch of the cells, and its own stretch of each list.

use std::ops::Range;

use foldhash::HashMap;

use super::cells::{Cells, Couple};
use crate::Result;
use crate::machine::pool;

/// Each thread has a table of all the pairs that it meets, so more threads would cost more memory
/// than they save time.
const MAX_THREADS: usize = 8;
/// The cells that are read between two reports.
const STRIDE: u32 = 1 << 20;

pub(super) struct Pair {
    pub count: u64,
    /// Where its left symbol starts, or once did, in order.
    pub places: Vec<u32>,
}

/// By pair, the weight and the number of its occurrences.
type Sums = HashMap<Couple, (u64, usize)>;

/// The pairs that `admits` wants, given their counts. `tick` is told now and then how many more
/// cells were read, and may stop the work.
pub(super) fn take(
    cells: &Cells,
    admits: impl Fn(Couple, u64) -> bool,
    tick: impl Fn(u32) -> Result<()> + Sync,
) -> Result<Vec<(Couple, Pair)>> {
    let shares = cells.shares(pool::threads().min(MAX_THREADS));
    let sum = |(): &mut (), share| {
        let mut sums = Sums::default();
        let add = |couple, at| {
            let (count, hits) = sums.entry(couple).or_default();
            *count += cells.weight(at);
            *hits += 1;
        };
        scan(cells, share, &tick, add).map(|()| sums)
    };
    let sums: Vec<Sums> =
        pool::map(shares.clone(), || (), sum).into_iter().collect::<Result<_>>()?;

    let mut pairs = admitted(&sums, admits);
    let mut rooms: Vec<_> = sums.iter().map(|_| HashMap::default()).collect();
    for (couple, pair) in &mut pairs {
        let mut rest = &mut pair.places[..];
        for (sums, rooms) in sums.iter().zip(&mut rooms) {
            let room = sums.get(couple).and_then(|&(_, hits)| rest.split_off_mut(..hits));
            rooms.extend(room.map(|room| (*couple, room.iter_mut())));
        }
    }
    drop(sums);
    type Rooms<'a> = HashMap<Couple, std::slice::IterMut<'a, u32>>;
    let fill = |(): &mut (), (share, mut rooms): (Range<u32>, Rooms)| {
        scan(cells, share, &tick, |couple, at| {
            if let Some(place) = rooms.get_mut(&couple).and_then(Iterator::next) {
                *place = at;
            }
        })
    };
    pool::map(shares.into_iter().zip(rooms), || (), fill).into_iter().collect::<Result<()>>()?;
    Ok(pairs)
}

/// The wanted pairs with their whole counts, and room for their places.
fn admitted(shares: &[Sums], admits: impl Fn(Couple, u64) -> bool) -> Vec<(Couple, Pair)> {
    let mut totals = Sums::default();
    for (&couple, (count, hits)) in shares.iter().flatten() {
        let total = totals.entry(couple).or_default();
        *total = (total.0 + count, total.1 + hits);
    }
    let wanted = totals.into_iter().filter(|&(couple, (count, _))| admits(couple, count));
    wanted.map(|(couple, (count, hits))| (couple, Pair { count, places: vec![0; hits] })).collect()
}

fn scan(
    cells: &Cells,
    Range { start: mut at, end }: Range<u32>,
    tick: impl Fn(u32) -> Result<()>,
    mut each: impl FnMut(Couple, u32),
) -> Result<()> {
    while at < end {
        let next = cells.scan(at..at.saturating_add(STRIDE).min(end), &mut each);
        tick(next - at)?;
        at = next;
    }
    Ok(())
}
