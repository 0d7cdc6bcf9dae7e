//! The config that a handler works with, and what a handler asks of it.

use std::collections::HashMap;
use std::sync::Arc;

use pontoon_core::expr::OnUnreadable;
use pontoon_core::port::config::{Compiled, Compiler};
use pontoon_core::port::outbox::OutboxStore;
use pontoon_core::port::store::StoreError;
use pontoon_core::route::{Archive, Archiving, Config, Policy, Route, RouteSettings, SenderLimits, addresses_of};
use pontoon_core::{Fault, Message, Reason, Timestamp};

use super::history::place_of;
use super::snapshot::Head;
use crate::layout::Layout;

/// A compiled config, with the head that this copy last read.
#[derive(Clone)]
pub(crate) struct Active {
    pub config: Arc<Config>,
    pub head: Arc<Head>,
    /// Whether `head` names this config and was the newest within the TTL. If not, whatever depends
    /// on agreeing with other copies (order, and the outbox) must wait.
    pub confirmed: bool,
    pub(super) fingerprint: Arc<str>,
    index: Arc<Index>,
    pub compiled: Arc<Compiled>,
    compiler: Arc<dyn Compiler>,
}

/// Indexes into `Config::routes`, so that finding a message's route does not cost more as routes are added.
#[derive(Default)]
struct Index {
    by_id: HashMap<String, usize>,
    by_queue: HashMap<String, Vec<usize>>,
}

impl Active {
    pub(super) fn new(compiled: Compiled, fingerprint: &str, compiler: Arc<dyn Compiler>) -> Self {
        let config = compiled.config.clone();
        let mut index = Index::default();
        for (place, route) in config.routes.iter().enumerate() {
            index.by_id.insert(route.id.clone(), place);
            index.by_queue.entry(route.receiver.queue.name.clone()).or_default().push(place);
        }
        let (config, index) = (Arc::new(config), Arc::new(index));
        Self {
            config,
            head: Arc::default(),
            confirmed: false,
            fingerprint: fingerprint.into(),
            index,
            compiled: Arc::new(compiled),
            compiler,
        }
    }

    pub(super) fn with_head(self, head: Arc<Head>, confirmed: bool) -> Self {
        Self { head, confirmed, ..self }
    }

    pub fn check_confirmed(&self) -> Result<(), Fault> {
        let in_doubt =
            || Fault::deferred(Reason::STORE_UNAVAILABLE, "cannot tell whether other copies run the same config");
        self.confirmed.then_some(()).ok_or_else(in_doubt)
    }

    /// Fails unless every copy handles `route`'s ordered messages as this one would.
    pub fn check_settled(&self, route: &Route, now: Timestamp) -> Result<(), Fault> {
        self.check_confirmed()?;
        let wait = self.head.history.settles_at(route).since(now);
        if !wait.is_zero() {
            let detail = "the route's layout has changed, and other copies may not know yet";
            return Err(Fault::deferred(Reason::CONFIG_CHANGING, detail).retry_after(wait));
        }
        Ok(())
    }

    pub fn route(&self, id: &str) -> Option<&Route> {
        self.index.by_id.get(id).map(|place| &*self.config.routes[*place])
    }

    pub fn route_for(&self, message: &Message) -> Option<&Route> {
        let names = message.source.rsplit(':').take(1).chain(addresses_of(&message.source));
        let places = names.filter_map(|name| self.index.by_queue.get(name)).flatten();
        places.map(|place| &*self.config.routes[*place]).find(|route| route.receiver.takes(message))
    }

    /// The default, if the route has left the config.
    pub fn policy(&self, route: &str) -> Policy {
        self.route(route).map(|route| route.policy.clone()).unwrap_or_default()
    }

    /// Nothing if the route has left the config.
    pub fn settings(&self, route: &str) -> Option<&RouteSettings> {
        self.compiled.settings.get(route)
    }

    pub fn is_rate_limited(&self, route: &str) -> bool {
        self.settings(route).is_some_and(|settings| settings.is_rate_limited)
    }

    pub fn on_unreadable(&self, route: &str) -> OnUnreadable {
        self.settings(route).map(|settings| settings.on_unreadable).unwrap_or_default()
    }

    /// The route's `archive`.
    pub fn archiving(&self, route: &str) -> Option<&Archiving> {
        self.settings(route)?.archive.as_ref()
    }

    /// Where the route's history goes, if it is kept. A route that has left the config goes on keeping it, for what it
    /// has left in the outbox and the DLQ.
    pub fn archive_of(&self, route: &str) -> Option<&Archive> {
        let is_kept = self.settings(route).map_or_else(|| self.head.retentions.has(route), |it| it.archive.is_some());
        self.compiled.archive.as_ref().filter(|_| is_kept)
    }

    pub fn sender_limits(&self, sender: &str) -> SenderLimits {
        self.compiled.sender_limits.get(sender).copied().unwrap_or_default()
    }

    pub fn owner(&self, route: &str) -> Option<&str> {
        self.settings(route)?.owner.as_deref()
    }

    pub fn is_paused(&self, route: &str) -> bool {
        self.head.paused.contains(route) || self.route(route).is_some_and(|route| route.paused)
    }

    pub fn is_binding_paused(&self, route: &str, binding: &str) -> bool {
        self.head.pauses(route, binding) || self.is_paused(route)
    }

    /// The name of `partition`'s lease. It ends in a digest of the outbox, since a former outbox can have a partition
    /// of the same name, which needs a lease of its own.
    pub fn lease_name(&self, layout: &Layout, partition: &str) -> String {
        let outbox = layout.outbox.as_ref().unwrap_or(&self.config.stores.outbox_spec);
        format!("{partition}@{}", &place_of(outbox)[..8])
    }

    pub fn outbox(&self, layout: &Layout) -> Result<Arc<dyn OutboxStore>, StoreError> {
        match &layout.outbox {
            Some(spec) => self.compiler.open_outbox(spec),
            None => Ok(self.config.stores.outbox.clone()),
        }
    }
}
