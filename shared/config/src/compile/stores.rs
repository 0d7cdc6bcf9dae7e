//! `stores`: which backend plays each role, and where that is safe.

use pontoon_core::access::Grant;
use pontoon_core::extension::Reach;
use pontoon_core::port::source::Acknowledgement;
use pontoon_core::port::store::{StoreError, StoreSpec};
use pontoon_core::route::{Archive, DeliveryMode, Stack, Stores};
use strum::VariantNames;

use super::routes::Wired;
use super::store_cache::StoreCache;
use super::store_options::{Role, Store};
use crate::read::Cursor;
use crate::report::{listed, quoted};
use crate::{Platform, Registry};

/// The five stores, checked and not yet opened.
pub(super) struct StorePlan<'a> {
    lease: Store<'a>,
    outbox: Store<'a>,
    dlq: Store<'a>,
    managed_subscriptions: Store<'a>,
    archive: Store<'a>,
    needs_archive: bool,
}

impl<'a> StorePlan<'a> {
    /// `sections` are the documents' `stores`, and `start` stands in for a role that all leave out.
    pub fn read(
        sections: &[Cursor<'a>],
        start: &Cursor<'a>,
        routes: &[Wired<'_>],
        registry: &Registry,
        platform: &Platform,
    ) -> Option<Self> {
        let sections: Vec<_> = sections.iter().filter_map(|section| section.table(Role::VARIANTS)).collect();
        let store = |role: Role| {
            let mut written = sections.iter().filter_map(|section| section.get(role.into()));
            let store = match written.next() {
                Some(first) => {
                    written.for_each(|again| again.fault(format!("is already set at {}", first.location())));
                    Store::read(role, first, registry, &platform.default_store)
                }
                None => Store::left_out(role, start.key("stores").key(role.into()), registry, &platform.default_store),
            };
            store.inspect(|store| check_reach(store, role, routes, platform))
        };
        let (lease, outbox) = (store(Role::Lease), store(Role::Outbox));
        let (dlq, managed_subscriptions) = (store(Role::Dlq), store(Role::ManagedSubscriptions));
        let (archive, needs_archive) = (store(Role::Archive), routes.iter().any(|route| uses(route, Role::Archive)));
        let (lease, outbox) = (lease?, outbox?);
        if is_volatile(&lease) && !is_volatile(&outbox) && routes.iter().any(|route| uses(route, Role::Outbox)) {
            lease.at.fault(format!(
                "a volatile lease store cannot guard a durable outbox, since its versions restart below the fencing \
                 mark; the routes that use it are {}",
                users(routes, Role::Outbox)
            ));
        }
        warn_of_short_claims(&outbox, routes);
        Some(Self {
            lease,
            outbox,
            dlq: dlq?,
            managed_subscriptions: managed_subscriptions?,
            archive: archive?,
            needs_archive,
        })
    }

    pub fn specs(&self) -> Vec<StoreSpec> {
        self.all().map(|store| store.spec.clone()).into()
    }

    pub fn grants(&self, stack: &Stack) -> Vec<Grant> {
        self.all().iter().flat_map(|store| store.bare.grants(&store.spec, stack)).collect()
    }

    fn all(&self) -> [&Store<'a>; 5] {
        [&self.lease, &self.outbox, &self.dlq, &self.managed_subscriptions, &self.archive]
    }

    /// It is opened even if no route uses it, since one that did may have history left to read and to expire. Only then
    /// is it no fault if the type has no archive.
    pub fn open_archive(&self, cache: &StoreCache) -> Option<Option<Archive>> {
        let Store { kind, spec, .. } = &self.archive;
        let archive = cache
            .archives
            .get_or_open(spec, || kind.open_archive(spec))
            .and_then(|objects| Ok(Archive::new(objects, cache.catalogs.get_or_open(spec, || kind.open_state(spec))?)));
        if self.needs_archive { opened(&self.archive, archive).map(Some) } else { Some(archive.ok()) }
    }

    pub fn open(self, cache: &StoreCache) -> Option<Stores> {
        let Self { lease, outbox, dlq, managed_subscriptions: managed, .. } = self;
        Some(Stores {
            leases: opened(&lease, cache.leases.get_or_open(&lease.spec, || lease.kind.open_state(&lease.spec)))?,
            outbox: opened(
                &outbox,
                cache.outboxes.get_or_open(&outbox.spec, || outbox.kind.open_outbox(&outbox.spec)),
            )?,
            dead_letters: opened(
                &dlq,
                cache.dead_letters.get_or_open(&dlq.spec, || dlq.kind.open_dead_letters(&dlq.spec)),
            )?,
            managed_subscriptions: opened(
                &managed,
                cache.managed_subscriptions.get_or_open(&managed.spec, || managed.kind.open_state(&managed.spec)),
            )?,
            outbox_spec: outbox.spec,
            max_scan_pages: dlq.max_scan_pages,
        })
    }
}

/// A store that the documents do not name is not their fault.
fn opened<T>(store: &Store<'_>, result: Result<T, StoreError>) -> Option<T> {
    match result {
        Ok(open) => return Some(open),
        Err(StoreError::Broken(cause)) if store.options.is_some() => store.at.fault(cause),
        Err(error) => store.at.report.unavailable(&store.at.place, &error.to_string()),
    }
    None
}

fn check_reach(store: &Store<'_>, role: Role, routes: &[Wired<'_>], platform: &Platform) {
    let kind = quoted(&store.spec.kind);
    let acknowledged = |key| store.options.as_ref().and_then(|options| options.read_or(key, false));
    let (single_replica, volatile) = (acknowledged("acknowledge_single_replica"), acknowledged("acknowledge_volatile"));
    if platform.clustered && store.kind.reach() != Reach::Cluster {
        return store.at.fault(format!(
            "Lambda is clustered, and its copies cannot share a {kind} store; write `type: dynamodb` or leave the role out"
        ));
    }
    // The platform answers for its own default.
    if !is_volatile(store) || store.options.is_none() {
        return;
    }
    match role {
        Role::Lease if single_replica == Some(false) => store.at.fault(format!(
            "a {kind} lease is safe only while one process runs; say so with the option `acknowledge_single_replica: true`"
        )),
        Role::Outbox | Role::Dlq if volatile == Some(false) => store.at.fault(format!(
            "a {kind} store loses its messages when the process exits; accept that with the option \
             `acknowledge_volatile: true`"
        )),
        Role::Lease => {}
        _ => store.at.warn(format!(
            "a {kind} store is volatile, and loses what it holds on exit; the routes that use it are {}",
            users(routes, role)
        )),
    }
}

fn warn_of_short_claims(outbox: &Store<'_>, routes: &[Wired<'_>]) {
    let Some(at) = outbox.options.as_ref().and_then(|options| options.get("stale_claim_duration")) else { return };
    let outlasts = |wired: &&Wired<'_>| wired.route.policy.send_timeout >= outbox.spec.stale_claim_duration.0;
    if let Some(Wired { route, .. }) = routes.iter().filter(|route| uses(route, Role::Outbox)).find(outlasts) {
        at.warn(format!("is within the `send_timeout` of {}, so a slow send may be repeated", quoted(&route.id)));
    }
}

fn is_volatile(store: &Store<'_>) -> bool {
    store.kind.reach() == Reach::Process
}

fn uses(Wired { route, settings, .. }: &Wired<'_>, role: Role) -> bool {
    match role {
        Role::Outbox => {
            route.delivery_mode == DeliveryMode::SharedOutbox || settings.acknowledgement == Acknowledgement::Checkpoint
        }
        Role::ManagedSubscriptions => !route.receiver.topics.is_empty(),
        Role::Archive => settings.archive.is_some(),
        Role::Lease | Role::Dlq => true,
    }
}

fn users(routes: &[Wired<'_>], role: Role) -> String {
    listed(routes.iter().filter(|route| uses(route, role)).map(|wired| wired.route.id.as_str()))
}
