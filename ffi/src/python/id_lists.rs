//! Lists of ids, made and read without a call to the interpreter for each item.
//!
//! Those calls cost more than encoding and decoding do. So where Python has tried the
//! [layout](super::interpreter::Layout), lists and small `int`s are used where they lie. That is
//! sound because the interpreter's lock is held, and no Python code runs meanwhile.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use tokenloom_engine::machine::memory;

use super::interpreter::{Head, Raw};
use super::object::{Object, Outcome, Python, Raised};

/// The `int` of each number below this is made once and shared, which makes a list of ids three
/// times cheaper to build and to free. They take 10 MB if all are used.
const SHARED_INTS: usize = 1 << 18;
static SHARED: [AtomicPtr<c_void>; SHARED_INTS] =
    [const { AtomicPtr::new(null_mut()) }; SHARED_INTS];
/// The number of objects that are fetched from memory side by side.
const GROUP: usize = 128;

type List = Head<*mut Raw>;
type Int = Head<u32>;

#[inline(always)]
fn prefetch(object: Raw) {
    memory::prefetch_address::<true>(object.cast());
}

impl Python {
    #[inline]
    pub fn int(self, number: usize) -> Outcome {
        self.shared_int(number)?.map_or_else(|| self.new_int(number), |int| self.share(int))
    }

    /// A borrowed `int`, unless the number is too large to share.
    #[inline(always)]
    fn shared_int(self, number: usize) -> Result<Option<Raw>, Raised> {
        let Some(slot) = SHARED.get(number) else { return Ok(None) };
        let mut int = slot.load(Ordering::Acquire);
        if int.is_null() {
            int = self.new_int(number)?.into_raw();
            slot.store(int, Ordering::Release);
        }
        Ok(Some(int))
    }

    #[inline]
    pub fn ints(self, numbers: &[u32]) -> Outcome {
        let layout = self.api.layout;
        if layout.one_digit == 0 {
            return self.list(numbers.iter().map(|&number| self.int(number as usize)));
        }
        // SAFETY: the lock is held.
        let list = self.own(unsafe { (self.api.PyList_New)(numbers.len() as isize) })?;
        // SAFETY: it is a list.
        let mut item = unsafe { (*list.borrow().0.cast::<List>()).content };
        for group in numbers.chunks(GROUP) {
            for &number in group {
                prefetch(SHARED[number as usize % SHARED_INTS].load(Ordering::Relaxed));
            }
            for &number in group {
                // SAFETY: a shared `int` lives for ever, and the new list has a place for each number.
                unsafe {
                    item.write(match self.shared_int(number as usize)? {
                        Some(int) => {
                            let references = &mut (*int.cast::<Int>()).references;
                            *references += usize::from(*references & layout.immortal == 0);
                            int
                        }
                        None => self.new_int(number as usize)?.into_raw(),
                    });
                    item = item.add(1);
                }
            }
        }
        Ok(list)
    }

    /// The ids of a list or tuple that has no more than `most`.
    #[inline]
    pub fn to_ids(self, sequence: Object, most: usize) -> Option<Vec<i64>> {
        let mut items = self.items(sequence, 0).filter(|items| items.len() <= most)?;
        let mut ids = Vec::new();
        // A subclass of `list` may claim any length.
        ids.try_reserve_exact(items.len()).ok()?;
        if !self.read_in_place(sequence, &mut ids) {
            ids.clear();
            items.try_for_each(|item| self.to_i64(item?.borrow()).map(|id| ids.push(id)))?;
        }
        Some(ids)
    }

    /// Says whether `list` was a plain `list` of plain, small `int`s, which are then in `ids`.
    #[inline(always)]
    fn read_in_place(self, list: Object, ids: &mut Vec<i64>) -> bool {
        let (api, list) = (self.api, list.0.cast::<List>());
        // SAFETY: every object has a type. The rest is read only from a list, or from an `int`.
        unsafe {
            if api.layout.one_digit == 0 || (*list).kind != api.list || (*list).size == 0 {
                return false;
            }
            let (items, mut are_plain) =
                (std::slice::from_raw_parts((*list).content, (*list).size), true);
            for group in items.chunks(GROUP) {
                group.iter().copied().for_each(prefetch);
                ids.extend(group.iter().map(|&item| {
                    let int = item.cast::<Int>();
                    if (*int).kind == api.int && (*int).size == api.layout.one_digit {
                        return (*int).content.into();
                    }
                    // Zero has no digit, and -100 is common as a label. This call raises nothing.
                    let mut overflow = c_int::from((*int).kind != api.int);
                    let id = match overflow {
                        0 => (api.PyLong_AsLongLongAndOverflow)(item, &mut overflow),
                        _ => 0,
                    };
                    are_plain &= overflow == 0;
                    id
                }));
                if !are_plain {
                    break;
                }
            }
            are_plain
        }
    }
}
