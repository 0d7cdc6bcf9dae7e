//! What the end-to-end tests share.

pub mod emulator;
pub mod wait;
