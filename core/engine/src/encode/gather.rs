//! Joins the outputs of tasks that end in any order.
//!
//! An output is copied to its place as soon as all before it have ended, by the thread that ended
//! the last of them. Mostly that is its own, which still has it in the processor's cache. No thread
//! waits for another. What the output has no room for is appended afterwards.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Flat, FlatOptions, PART_BYTES, Tokens};
use crate::Result;
use crate::machine::stitch::{self, Room, Stretch};
use crate::machine::{allocation, memory, pool};

/// A buffer that has grown past this many tokens is not kept.
const MOST_KEPT_TOKENS: usize = 2 * PART_BYTES;

/// The output of one task.
#[derive(Default)]
pub struct Buffer {
    pub tokens: Tokens,
    /// The number of tokens so far at the end of each text that ends here.
    pub ends: Vec<usize>,
}

impl Buffer {
    /// Adds ids that stand for no text.
    pub fn frame(&mut self, ids: &[u32], options: &FlatOptions) {
        self.tokens.ids.extend_from_slice(ids);
        self.tokens.offsets.extend(options.offsets.iter().flat_map(|_| ids).map(|_| [0, 0]));
    }

    /// Adds the ends of its texts to `bounds`, if its tokens start at `*base`, and moves that on.
    fn add_bounds(&self, base: &mut usize, bounds: &mut Vec<u64>) -> Result<()> {
        allocation::reserve(bounds, self.ends.len())?;
        bounds.extend(self.ends.iter().map(|end| (*base + end) as u64));
        *base += self.tokens.ids.len();
        Ok(())
    }
}

/// Buffers that earlier tasks left, whose pages are mapped already. Nobody waits for them, so a
/// fork may come at any time.
#[derive(Default)]
pub struct Spare(Mutex<Vec<Buffer>>);

impl Spare {
    fn take(&self) -> Result<Buffer> {
        let new = || allocation::check(4 * MOST_KEPT_TOKENS).map(|()| Buffer::default());
        self.0.try_lock().ok().and_then(|mut spare| spare.pop()).map_or_else(new, Ok)
    }

    fn give(&self, mut buffer: Buffer) {
        buffer.tokens.ids.clear();
        buffer.tokens.offsets.clear();
        buffer.ends.clear();
        if let Ok(mut spare) = self.0.try_lock()
            && buffer.tokens.ids.capacity() <= MOST_KEPT_TOKENS
            && spare.len() < 2 * pool::threads()
        {
            spare.push(buffer);
        }
    }
}

/// Takes the outputs of tasks that are numbered from zero.
pub struct Gatherer<'a, 'ids, 'offsets> {
    spare: &'a Spare,
    front: Mutex<Front<'a, 'ids, 'offsets>>,
}

/// How far the outputs have their places.
struct Front<'a, 'ids, 'offsets> {
    ids: &'a mut Room<'ids, u32>,
    offsets: &'a mut Room<'offsets, [u32; 2]>,
    bounds: &'a mut Vec<u64>,
    /// The first task that has no place, and the number of tokens before it.
    next: usize,
    base: usize,
    waiting: BTreeMap<usize, Buffer>,
}

/// An output, and where it goes.
type Placed<'ids, 'offsets> = (Buffer, Stretch<'ids, u32>, Stretch<'offsets, [u32; 2]>);

impl<'ids, 'offsets> Front<'_, 'ids, 'offsets> {
    fn place_next(&mut self) -> Result<Option<Placed<'ids, 'offsets>>> {
        let Some(first) = self.waiting.first_entry() else { return Ok(None) };
        let (ids, offsets) = (first.get().tokens.ids.len(), first.get().tokens.offsets.len());
        if *first.key() != self.next || !self.ids.has(ids) || !self.offsets.has(offsets) {
            return Ok(None);
        }
        first.get().add_bounds(&mut self.base, self.bounds)?;
        self.next += 1;
        Ok(Some((first.remove(), self.ids.take(ids), self.offsets.take(offsets))))
    }
}

impl<'a, 'ids, 'offsets> Gatherer<'a, 'ids, 'offsets> {
    /// Has `task` fill the buffer of that `number`.
    pub fn add(&self, number: usize, task: impl FnOnce(&mut Buffer) -> Result<()>) -> Result<()> {
        let mut buffer = self.spare.take()?;
        task(&mut buffer)?;
        self.front().waiting.insert(number, buffer);
        loop {
            let Some((buffer, ids, offsets)) = self.front().place_next()? else { return Ok(()) };
            ids.fill(&buffer.tokens.ids);
            offsets.fill(&buffer.tokens.offsets);
            self.spare.give(buffer);
        }
    }

    fn front(&self) -> MutexGuard<'_, Front<'a, 'ids, 'offsets>> {
        self.front.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Appends to `out` what `work` gives the gatherer. It is quickest if `out` has the room already.
pub fn in_order(
    out: &mut Flat,
    spare: &Spare,
    work: impl FnOnce(&Gatherer) -> Result<()>,
) -> Result<()> {
    let (base, bounds) = (out.ids.len(), &mut out.bounds);
    let rest = stitch::append(&mut out.ids, |ids| {
        stitch::append(&mut out.offsets, |offsets| {
            let front = Front { ids, offsets, bounds, next: 0, base, waiting: BTreeMap::new() };
            let gatherer = Gatherer { spare, front: Mutex::new(front) };
            work(&gatherer).map(|()| std::mem::take(&mut gatherer.front().waiting))
        })
    })?;
    let mut base = out.ids.len();
    rest.values().try_for_each(|buffer| buffer.add_bounds(&mut base, &mut out.bounds))?;
    let (ids, offsets): (Vec<_>, Vec<_>) =
        rest.values().map(|b| (&b.tokens.ids[..], &b.tokens.offsets[..])).unzip();
    allocation::reserve(&mut out.ids, ids.iter().map(|ids| ids.len()).sum())?;
    allocation::reserve(&mut out.offsets, offsets.iter().map(|offsets| offsets.len()).sum())?;
    memory::concatenate(&mut out.ids, &ids);
    memory::concatenate(&mut out.offsets, &offsets);
    rest.into_values().for_each(|buffer| spare.give(buffer));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outputs_come_in_order_however_they_end_and_whatever_room_there_is() {
        let mut random = fastrand::Rng::with_seed(1);
        for room in 0..50 {
            let mut out = Flat { ids: Vec::with_capacity(room), ..Flat::default() };
            let mut numbers = Vec::from_iter(0..20_u32);
            random.shuffle(&mut numbers);
            let fill = |number: u32, buffer: &mut Buffer| {
                buffer.tokens.ids.extend([2 * number, 2 * number + 1]);
                buffer.ends.push(2);
                Ok(())
            };
            in_order(&mut out, &Spare::default(), |gatherer| {
                numbers.iter().try_for_each(|&n| gatherer.add(n as usize, |buffer| fill(n, buffer)))
            })
            .unwrap();
            assert!(out.ids.into_iter().eq(0..40));
            assert!(out.bounds.into_iter().eq((0..=40).step_by(2)));
        }
    }
}
