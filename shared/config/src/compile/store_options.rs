//! One role of `stores`, with its defaults filled in.

use std::sync::Arc;
use std::time::Duration;

use pontoon_core::Period;
use pontoon_core::extension::StoreType;
use pontoon_core::port::store::{Retention, StoreSpec};

use crate::keys::{self, DEFAULT_MAX_SCAN_PAGES};
use crate::read::{Cursor, Table};
use crate::registry::RegisteredStore;
use crate::report::quoted;
use crate::tree::scalar;
use crate::{Registry, schema};

const OUTBOX_RETENTION: Period = Period(Duration::from_secs(3600));

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Role {
    Lease,
    Outbox,
    Dlq,
    ManagedSubscriptions,
    Archive,
}

impl Role {
    /// The options that tune another role.
    fn idle_options(self) -> &'static [&'static str] {
        match self {
            Self::Outbox => &["max_scan_pages"],
            Self::Dlq => &["stale_claim_duration", "compaction_grace"],
            _ => &["retention", "compaction_grace", "stale_claim_duration", "max_scan_pages"],
        }
    }
}

pub(super) struct Store<'a> {
    pub kind: Arc<dyn StoreType>,
    /// The type without the registry's wrappers.
    pub bare: Arc<dyn StoreType>,
    pub spec: StoreSpec,
    pub max_scan_pages: Option<usize>,
    /// Nothing if the role is left out.
    pub options: Option<Table<'a>>,
    pub at: Cursor<'a>,
}

impl<'a> Store<'a> {
    /// `at` is where the role would be.
    pub fn left_out(role: Role, at: Cursor<'a>, registry: &Registry, default: &StoreSpec) -> Option<Self> {
        let Some(kind) = registry.stores.get(default.kind.as_str()) else {
            return at.refuse(format!("is left out, and this build lacks the default type {}", quoted(&default.kind)));
        };
        Some(Self::new(role, kind, at, default))
    }

    fn new(role: Role, registered: &RegisteredStore, at: Cursor<'a>, default: &StoreSpec) -> Self {
        let RegisteredStore { bare, wrapped: kind } = registered.clone();
        let mut spec = if kind.name() == default.kind { default.clone() } else { StoreSpec::new(kind.name()) };
        spec.stale_claim_duration = default.stale_claim_duration;
        spec.operation_timeout = default.operation_timeout;
        spec.retention = if role == Role::Outbox { Retention::For(OUTBOX_RETENTION) } else { Retention::Forever };
        Self { kind, bare, spec, max_scan_pages: Some(DEFAULT_MAX_SCAN_PAGES), options: None, at }
    }

    pub fn read(role: Role, at: &Cursor<'a>, registry: &Registry, default: &StoreSpec) -> Option<Self> {
        let keys = at.table(keys::of::<keys::Store>())?;
        let names: Vec<_> = registry.stores.keys().copied().collect();
        let name = keys.required("type")?.one_of("store type", &names)?;
        let mut store = Self::new(role, &registry.stores[name], at.clone(), default);

        let built_in = keys::built_in_store_options(name).map(|(keys, _)| keys);
        let known = [built_in.unwrap_or_default(), keys::of::<keys::CommonStoreOptions>()].concat();
        // A user's type is handed the other keys: those that it describes, or all if it describes none.
        let described = store.bare.options_schema().map(schema::described_keys);
        let is_users =
            |key: &str| built_in.is_none() && described.as_ref().is_none_or(|all| all.iter().any(|it| it == key));
        let options = keys.or_null("options").table_beside(&known, is_users)?;
        if built_in.is_none() {
            let leftovers = options.at.entries()?.into_iter().filter(|(key, _)| !known.contains(key));
            store.spec.options.extend(leftovers.filter_map(|(key, value)| Some((key.into(), value.read()?))));
        }
        store.tune(role, &options);
        Some(Self { options: Some(options), ..store })
    }

    fn tune(&mut self, role: Role, options: &Table<'_>) {
        let idle = role.idle_options();
        for option in options.present(idle) {
            option.warn(format!("has no effect on the `{}` store", <&str>::from(role)));
        }
        let option = |key| options.get(key).filter(|_| !idle.contains(&key));
        let period = |key| option(key).and_then(Cursor::positive_duration).map(Period);
        let spec = &mut self.spec;
        let location = option("table_name").and_then(table_name).or_else(|| option("path").and_then(path));
        spec.location = location.or(spec.location.take());
        spec.stale_claim_duration = period("stale_claim_duration").unwrap_or(spec.stale_claim_duration);
        spec.operation_timeout = period("operation_timeout").unwrap_or(spec.operation_timeout);
        if let (Some(_), Some(second)) = (option("compaction_grace"), option("retention")) {
            second.fault("means the same as `compaction_grace` on an outbox; keep one");
        }
        spec.retention =
            option("compaction_grace").or(option("retention")).and_then(retention).unwrap_or(spec.retention);
        self.max_scan_pages = option("max_scan_pages").and_then(page_limit).unwrap_or(self.max_scan_pages);
    }
}

fn table_name(at: &Cursor<'_>) -> Option<String> {
    let name = at.text()?;
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    if name.starts_with("arn:") || ((3..=255).contains(&name.len()) && name.bytes().all(allowed)) {
        return Some(name.into());
    }
    at.refuse("must be a table's ARN, or its name: 3 to 255 of `A-Z a-z 0-9 _ . -`")
}

/// SQLite reads some names as a database that vanishes, which would get round the rules for those.
fn path(at: &Cursor<'_>) -> Option<String> {
    let path = at.text()?;
    if path.trim().is_empty() || path == ":memory:" || path.starts_with("file:") {
        return at.refuse("must be a file's path; for a store that is not kept, write `type: memory`");
    }
    Some(path.into())
}

fn retention(at: &Cursor<'_>) -> Option<Retention> {
    let text = at.node.text().unwrap_or_default().trim();
    let negated = text.strip_prefix('-');
    let is_negative = negated.is_some_and(|rest| rest.parse::<Period>().is_ok() || scalar::integer(rest).is_some());
    if is_negative || scalar::spells(text, "forever") {
        return Some(Retention::Forever);
    }
    match at.read()? {
        Period(Duration::ZERO) => at.refuse("must be longer than zero; write `-1s` or `forever` to keep everything"),
        period => Some(Retention::For(period)),
    }
}

fn page_limit(at: &Cursor<'_>) -> Option<Option<usize>> {
    match at.read::<isize>()? {
        0 => at.refuse("must be at least 1, or negative for no limit"),
        pages => Some(usize::try_from(pages).ok()),
    }
}
