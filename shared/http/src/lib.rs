//! The HTTP sender.
