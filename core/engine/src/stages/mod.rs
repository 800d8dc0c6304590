//! The stages, each compiled from its part of a spec. Text meets them in this order:
//!
//! ```text
//! added ▶ normalize ▶ split ▶ model ▶ post
//! ```
//!
//! [`compat`] has the general normalizers and pre-tokenizers, for what the fast ones do not cover.

pub(crate) mod added;
pub mod compat;
pub mod model;
pub(crate) mod normalize;
pub(crate) mod post;
pub(crate) mod split;
