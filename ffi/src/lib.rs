//! The Tokenloom library: uniffi objects and the C ABI.
