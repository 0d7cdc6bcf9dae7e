//! The drainer function.
