//! The entries that their registered types build: sessions, receivers, senders and processors.

use std::sync::Arc;

use futures::future::join_all;
use pontoon_core::extension::{Setup, SetupError};
use pontoon_core::port::lookup::Answers;
use pontoon_core::route::{SessionMode, Stack};

use super::catalog::{Catalog, Entry, Section};
use super::schemas::Schemas;
use super::sessions::Sessions;
use crate::read::{Cursor, Table};
use crate::registry::Types;
use crate::report::{listed, quoted};

pub(super) struct Part<'a, T: ?Sized> {
    pub id: &'a str,
    /// Its `type` or `transport`.
    pub kind: &'static str,
    /// All of its entry, for the keys that stand beside `options`.
    pub keys: Table<'a>,
    pub session_mode: SessionMode,
    /// As its type built it, to be asked about at load.
    pub bare: Arc<T>,
    /// What routes run.
    pub wrapped: Arc<T>,
}

/// How the entries of one list are written.
#[derive(Clone, Copy)]
pub(super) struct Form {
    pub keys: &'static [&'static str],
    /// The one of `keys` that names an entry's type.
    pub type_key: &'static str,
    /// The options that every type has, and that none reads itself.
    pub common_options: &'static [&'static str],
}

impl Form {
    pub fn new(keys: &'static [&'static str], type_key: &'static str) -> Self {
        Self { keys, type_key, common_options: &[] }
    }
}

/// What the types are told.
#[derive(Clone, Copy)]
pub(super) struct Workshop<'w> {
    pub answers: Option<&'w Arc<dyn Answers>>,
    pub stack: &'w Stack,
    pub schemas: &'w Schemas,
    /// Nothing while the sessions themselves are being built.
    pub sessions: Option<&'w Sessions<'w>>,
}

impl Workshop<'_> {
    /// Builds all entries at once, since each may wait for a schema.
    pub async fn build<'a, T: ?Sized>(
        self,
        section: Section<'a>,
        form: Form,
        types: &Types<T>,
    ) -> Catalog<'a, Part<'a, T>> {
        let entries = section.open(form.keys);
        let parts = join_all(Vec::from_iter(entries.iter().map(|entry| self.build_one(entry, form, types)))).await;
        section.catalog(&entries, parts)
    }

    async fn build_one<'a, T: ?Sized>(self, entry: &Entry<'a>, form: Form, types: &Types<T>) -> Option<Part<'a, T>> {
        let Entry { id, keys } = entry;
        let names: Vec<_> = types.builders.keys().copied().collect();
        let kind = keys.required(form.type_key)?.one_of(form.type_key, &names)?;
        let mut setup = Setup::new(id, self.stack, self.schemas.of(keys.at.owner()));
        (setup.is_paced, setup.answers) = (keys.get("rate_limit").is_some(), self.answers);
        setup.session_mode = keys.read_or("session_mode", SessionMode::default())?;
        let builder = match (keys.get("session_id"), types.in_session.get(kind)) {
            (None, _) => &types.builders[kind],
            (Some(session_id), Some(builder)) => {
                setup.session = Some(self.sessions?.find(session_id)?);
                builder
            }
            (Some(session_id), None) => {
                let (kind, others) = (quoted(kind), listed(types.in_session.keys().copied()));
                return session_id.refuse(format!("{kind} uses no session; the transports that do are {others}"));
            }
        };

        let options = Cursor { beside: form.common_options, ..keys.or_null("options") };
        let is_unknown = |key| builder.option_keys().is_some_and(|known| !known.contains(key));
        let other_keys = form.keys.iter().filter(|key| !["id", form.type_key, "options"].contains(key));
        for key in other_keys.filter(|key| options.node.get(key).is_some() && is_unknown(key)) {
            options.towards(key).fault(format!("Pontoon's own `{key}` goes beside `options`, and not inside"));
        }
        let bare = accept(builder.read_and_build(&options, setup).await?, &options)?;
        let wrapped = types.wrap(id, kind, bare.clone());
        Some(Part { id, kind, keys: keys.clone(), session_mode: setup.session_mode, bare, wrapped })
    }
}

/// Reports an error at the one of `options` that it is about.
fn accept<T>(result: Result<T, SetupError>, options: &Cursor<'_>) -> Option<T> {
    match result {
        Ok(built) => return Some(built),
        Err(SetupError::Invalid { option, message }) => options.towards(&option).fault(message),
        Err(other) => options.report.unavailable(&options.place, &other.to_string()),
    }
    None
}
