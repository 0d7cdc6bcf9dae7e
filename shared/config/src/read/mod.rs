//! Typed values out of a tree. Whatever returns `None` has reported why.

mod access;
mod cursor;
mod deserializer;
mod key_names;
mod one_or_more;
mod retry;
mod table;

pub(crate) use cursor::Cursor;
pub(crate) use key_names::key_names;
pub use one_or_more::OneOrMore;
pub(crate) use table::Table;

/// All of `items`, if all are there. Unlike `collect`, it looks at every one, so each reports.
pub(crate) fn every<T>(items: impl IntoIterator<Item = Option<T>>) -> Option<Vec<T>> {
    items.into_iter().collect::<Vec<_>>().into_iter().collect()
}
