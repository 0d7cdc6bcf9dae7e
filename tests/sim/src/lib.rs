//! A deterministic simulator of the real handlers.
