//! After the model: which tokens truncation keeps, and where a post-processor puts them.

mod layout;
mod trim;
mod truncation;

pub(crate) use layout::{Body, Item, Layout, Part, Role};
pub(crate) use truncation::{Cut, check_stride, check_truncation, window};

pub(crate) use crate::encode::result::assemble;
pub use crate::encode::result::post_process;
