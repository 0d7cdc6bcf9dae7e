//! The redrive function.
