//! Arrays end to end, each placed so that it can be used where it lies.
//!
//! ```text
//! │ size in bytes: u64 │ zeroes up to a multiple of 64 │ items │ size in bytes: u64 │ …
//! ```

use std::sync::Arc;

use bytemuck::Pod;
use twox_hash::XxHash3_64;

use super::image::ALIGNMENT;
use super::{Image, Table, Text};

const _: () = assert!(cfg!(target_endian = "little"), "files hold items as they are in memory");

/// A file that is being put together.
pub(crate) struct Writer(pub Vec<u8>);

impl Writer {
    pub fn array<T: Pod>(&mut self, items: &[T]) {
        self.0.extend((size_of_val(items) as u64).to_le_bytes());
        self.0.resize(self.0.len().next_multiple_of(ALIGNMENT), 0);
        self.0.extend_from_slice(bytemuck::cast_slice(items));
    }

    pub fn value<T: Pod>(&mut self, value: &T) {
        self.array(std::slice::from_ref(value));
    }

    pub fn checksum_so_far(&self) -> u64 {
        XxHash3_64::oneshot(&self.0)
    }
}

/// A place in a file. Each call gives `None` if what comes next is not what it asks for.
pub(crate) struct Reader {
    image: Arc<Image>,
    at: usize,
}

impl Reader {
    pub fn new(image: Image, at: usize) -> Self {
        Self { image: Arc::new(image), at }
    }

    pub fn array<T: Pod>(&mut self) -> Option<Table<T>> {
        let size = u64::from_le_bytes(*self.image.get(self.at..)?.first_chunk()?);
        let start = (self.at + size_of::<u64>()).next_multiple_of(ALIGNMENT);
        self.at = start.checked_add(size.try_into().ok()?)?;
        Table::within(&self.image, start..self.at)
    }

    pub fn value<T: Pod>(&mut self) -> Option<T> {
        if let [value] = *self.array()? { Some(value) } else { None }
    }

    pub fn text(&mut self) -> Option<Text> {
        Text::from_utf8(self.array()?)
    }
}

/// Something that a file can hold as arrays.
pub(crate) trait Stored: Sized {
    fn write(&self, out: &mut Writer);

    fn read(input: &mut Reader) -> Option<Self>;
}

impl Stored for u64 {
    fn write(&self, out: &mut Writer) {
        out.value(self);
    }

    fn read(input: &mut Reader) -> Option<Self> {
        input.value()
    }
}

impl<T: Pod> Stored for Table<T> {
    fn write(&self, out: &mut Writer) {
        out.array(self);
    }

    fn read(input: &mut Reader) -> Option<Self> {
        input.array()
    }
}

impl<T: Stored> Stored for Option<T> {
    fn write(&self, out: &mut Writer) {
        out.value(&u8::from(self.is_some()));
        self.iter().for_each(|value| value.write(out));
    }

    fn read(input: &mut Reader) -> Option<Self> {
        if input.value::<u8>()? == 0 { Some(None) } else { T::read(input).map(Some) }
    }
}

impl<T: Stored> Stored for Arc<T> {
    fn write(&self, out: &mut Writer) {
        T::write(self, out);
    }

    fn read(input: &mut Reader) -> Option<Self> {
        T::read(input).map(Self::new)
    }
}
