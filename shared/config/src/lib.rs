//! Reads and validates route documents.
