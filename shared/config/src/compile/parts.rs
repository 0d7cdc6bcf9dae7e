//! Senders and processors, which their registered types build.

use std::sync::Arc;

use futures::future::join_all;
use pontoon_core::extension::{Setup, SetupError};
use pontoon_core::port::lookup::Answers;
use pontoon_core::route::Stack;

use super::catalog::{Catalog, Entry, Section};
use super::schemas::Schemas;
use crate::read::{Cursor, Table};
use crate::registry::Types;

pub(super) struct Part<'a, T: ?Sized> {
    pub id: &'a str,
    /// Its `type` or `transport`.
    pub kind: &'static str,
    /// All of its entry, for the keys that stand beside `options`.
    pub keys: Table<'a>,
    /// As its type built it, to be asked about at load.
    pub bare: Arc<T>,
    /// What routes run.
    pub wrapped: Arc<T>,
}

/// Builds all entries at once, since each may wait for a schema. `type_key` is the one of `keys` that
/// names an entry's type.
pub(super) async fn build<'a, T: ?Sized>(
    section: Section<'a>,
    type_key: &'static str,
    keys: &[&'static str],
    types: &Types<T>,
    answers: Option<&Arc<dyn Answers>>,
    stack: &Stack,
    schemas: &Schemas,
) -> Catalog<'a, Part<'a, T>> {
    let entries = section.open(keys);
    let other_keys = Vec::from_iter(keys.iter().copied().filter(|key| !["id", type_key, "options"].contains(key)));
    let mut builds = Vec::new();
    for entry in &entries {
        let mut setup = Setup::new(entry.id, stack, schemas.of(entry.keys.at.owner()));
        (setup.is_paced, setup.answers) = (entry.keys.get("rate_limit").is_some(), answers);
        builds.push(build_one(entry, type_key, &other_keys, types, setup));
    }
    let parts = join_all(builds).await;
    section.catalog(&entries, parts)
}

async fn build_one<'a, T: ?Sized>(
    entry: &Entry<'a>,
    type_key: &str,
    other_keys: &[&str],
    types: &Types<T>,
    setup: Setup<'_>,
) -> Option<Part<'a, T>> {
    let names: Vec<_> = types.builders.keys().copied().collect();
    let kind = entry.keys.required(type_key)?.one_of(type_key, &names)?;
    let options = entry.keys.or_null("options");
    let builder = &types.builders[kind];
    let is_unknown = |key| builder.option_keys().is_some_and(|known| !known.contains(key));
    for key in other_keys.iter().filter(|key| options.node.get(key).is_some() && is_unknown(key)) {
        options.towards(key).fault(format!("Pontoon's own `{key}` goes beside `options`, and not inside"));
    }
    let bare = accept(builder.read_and_build(&options, setup).await?, &options)?;
    Some(Part { id: entry.id, kind, keys: entry.keys.clone(), wrapped: types.wrap(entry.id, kind, bare.clone()), bare })
}

/// Reports an error at the one of `options` that it is about.
pub(super) fn accept<T>(result: Result<T, SetupError>, options: &Cursor<'_>) -> Option<T> {
    match result {
        Ok(built) => return Some(built),
        Err(SetupError::Invalid { option, message }) => options.towards(&option).fault(message),
        Err(other) => options.report.unavailable(&options.place, &other.to_string()),
    }
    None
}
