//! Memory and SQLite stores.
