//! Oniguruma's own Unicode tables, so that a translated pattern means what it meant there.
//!
//! The safe wrapper has no way to them. They are constants behind the functions of Oniguruma's
//! UTF-8 encoding, which is itself never written to.
#![expect(unsafe_code, reason = "the tables are behind C functions")]

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use onig_sys::{OnigCtype, OnigEncoding, OnigEncodingType};

use super::set::Set;
use crate::machine::lazy::GetOrMake;

/// The POSIX classes, in the order of Oniguruma's numbers for them, which start at 1.
const POSIX: [&str; 14] = [
    "alpha", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper",
    "xdigit", "word", "alnum", "ascii",
];
const WORD: OnigCtype = onig_sys::OnigEncCtype_ONIGENC_CTYPE_WORD as OnigCtype;

/// A property of characters.
#[derive(Clone, Copy)]
pub struct Property(OnigCtype);

impl Property {
    /// As in `[[:name:]]`.
    pub fn posix(name: &str) -> Option<Self> {
        POSIX.iter().zip(1..).find_map(|(&known, number)| (known == name).then_some(Self(number)))
    }

    /// As in `\p{name}`.
    pub fn named(name: &str) -> Option<Self> {
        let (name, look_up) = (name.as_bytes().as_ptr_range(), utf8().property_name_to_ctype?);
        // SAFETY: it only reads the name, which is UTF-8, between these bounds.
        let number = unsafe { look_up(encoding(), name.start.cast_mut(), name.end.cast_mut()) };
        number.try_into().ok().map(Self)
    }

    /// Its characters, where it stands within brackets.
    pub fn in_class(self) -> Option<Set> {
        let (mut first_wide, mut table) = (0, std::ptr::null());
        // SAFETY: the number is one of Oniguruma's own. On success `table` is static, and holds a
        // count and then as many pairs.
        let pairs: &[[u32; 2]] = unsafe {
            if utf8().get_ctype_code_range?(self.0, &mut first_wide, &mut table) != 0 {
                return None;
            }
            std::slice::from_raw_parts(table.add(1).cast(), *table as usize)
        };
        Some(Set::new(pairs.iter().map(|&[first, last]| first..last + 1)))
    }

    /// Its characters, where it stands alone. `\w` then takes Latin-1 from another table, in which
    /// `²` is part of a word.
    pub fn alone(self) -> Option<Set> {
        let set = self.in_class()?;
        if self.0 != WORD {
            return Some(set);
        }
        let has = utf8().is_code_ctype?;
        // SAFETY: it looks two numbers up in a table, and both are in range.
        let latin = Set::of((0..256_u32).filter(|&code| unsafe { has(code, WORD) } != 0));
        Some(set.intersection(Set::of(0..256_u32).negate_if(true)).union(latin))
    }
}

/// What ignoring case makes equal.
#[derive(Default)]
pub struct Folds {
    /// Two characters, in both orders. Sorted.
    pub pairs: Vec<[u32; 2]>,
    /// A character such as `ß`, and the first two of those that it equals.
    pub expansions: Vec<(u32, [u32; 2])>,
}

impl Folds {
    pub fn get() -> &'static Self {
        static FOLDS: OnceLock<Folds> = OnceLock::new();
        FOLDS.get_or_make(|| {
            let (mut folds, each) = (Self::default(), utf8().apply_all_case_fold);
            let each = each.expect("every encoding has it");
            // SAFETY: `add` gets `folds` as its last argument, and only during this call.
            unsafe { each(onig_sys::OnigDefaultCaseFoldFlag, Some(add), (&raw mut folds).cast()) };
            folds.pairs.sort_unstable();
            folds
        })
    }

    /// `code` in each of its cases.
    pub fn cases(&self, code: u32) -> Set {
        let pairs = &self.pairs[self.pairs.partition_point(|pair| pair[0] < code)..];
        Set::of(pairs.iter().take_while(|pair| pair[0] == code).map(|pair| pair[1]).chain([code]))
    }
}

unsafe extern "C" fn add(from: u32, to: *mut u32, len: c_int, folds: *mut c_void) -> c_int {
    // SAFETY: `to` has `len` items, and `folds` is what `Folds::get` passed.
    let (to, folds) =
        unsafe { (std::slice::from_raw_parts(to, len as usize), &mut *folds.cast::<Folds>()) };
    match *to {
        [] => {}
        [to] => folds.pairs.push([from, to]),
        [first, second, ..] => folds.expansions.push((from, [first, second])),
    }
    0
}

fn encoding() -> OnigEncoding {
    &raw mut onig_sys::OnigEncodingUTF8
}

fn utf8() -> OnigEncodingType {
    // SAFETY: it is a static that nothing writes to.
    unsafe { *encoding() }
}
