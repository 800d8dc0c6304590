//! After the model: which tokens truncation keeps, and where a post-processor puts them.

mod layout;
mod trim;
mod truncation;

pub(crate) use layout::{Body, Group, Item, Layout, Role};
pub(crate) use truncation::{Kept, check_stride, check_truncation, window};
