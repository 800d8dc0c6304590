//! A list that is either memory of its own or a stretch of a file's image.
//!
//! Both read as one pointer and one length, so a look-up does not ask which it is.
#![allow(unsafe_code)]

use std::ops::{Deref, Range};
use std::ptr::NonNull;
use std::sync::Arc;

use bytemuck::Pod;

use super::Image;
use crate::machine::pages::Pages;

/// Plain items, which are copied out of an image if they are ever added to.
pub(crate) struct Table<T> {
    /// Always the items that `owner` holds.
    items: NonNull<[T]>,
    owner: Owner<T>,
}

enum Owner<T> {
    Vector(Vec<T>),
    Pages(Arc<Pages<T>>),
    Image(Arc<Image>),
}

// SAFETY: the pointer stands for a shared borrow of the owner, which may itself be sent.
unsafe impl<T: Send + Sync> Send for Table<T> {}
// SAFETY: nothing is changed through a shared reference.
unsafe impl<T: Send + Sync> Sync for Table<T> {}

impl<T: Pod> Table<T> {
    /// `None` unless those `bytes` of the image are whole and aligned items.
    pub fn within(image: &Arc<Image>, bytes: Range<usize>) -> Option<Self> {
        let items: &[T] = bytemuck::try_cast_slice(image.get(bytes)?).ok()?;
        Some(Self { items: items.into(), owner: Owner::Image(Arc::clone(image)) })
    }

    #[inline]
    pub fn extend(&mut self, more: &[T]) {
        match &mut self.owner {
            Owner::Vector(items) => {
                items.extend_from_slice(more);
                self.items = items.as_slice().into();
            }
            Owner::Pages(_) | Owner::Image(_) => *self = [self, more].concat().into(),
        }
    }
}

impl<T> Deref for Table<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the owner keeps the items where they are until `extend`, which needs `&mut self`.
        unsafe { self.items.as_ref() }
    }
}

impl<T> From<Vec<T>> for Table<T> {
    fn from(items: Vec<T>) -> Self {
        Self { items: items.as_slice().into(), owner: Owner::Vector(items) }
    }
}

impl<T> From<Pages<T>> for Table<T> {
    fn from(pages: Pages<T>) -> Self {
        Self { items: (*pages).into(), owner: Owner::Pages(pages.into()) }
    }
}

impl<T> From<Box<[T]>> for Table<T> {
    fn from(items: Box<[T]>) -> Self {
        items.into_vec().into()
    }
}

impl<T> FromIterator<T> for Table<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: Clone> Clone for Table<T> {
    fn clone(&self) -> Self {
        match &self.owner {
            Owner::Vector(items) => items.clone().into(),
            Owner::Pages(pages) => Self { items: self.items, owner: Owner::Pages(pages.clone()) },
            Owner::Image(image) => Self { items: self.items, owner: Owner::Image(image.clone()) },
        }
    }
}

/// A table of bytes that are UTF-8.
#[derive(Clone, Default)]
pub(crate) struct Text(Table<u8>);

impl Text {
    pub fn from_utf8(bytes: Table<u8>) -> Option<Self> {
        simdutf8::basic::from_utf8(&bytes).is_ok().then_some(Self(bytes))
    }

    #[inline]
    pub fn push_str(&mut self, more: &str) {
        self.0.extend(more.as_bytes());
    }
}

impl Deref for Text {
    type Target = str;

    #[inline(always)]
    fn deref(&self) -> &str {
        // SAFETY: the bytes were checked, or came from strings.
        unsafe { str::from_utf8_unchecked(&self.0) }
    }
}
