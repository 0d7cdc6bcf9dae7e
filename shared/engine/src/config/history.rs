//! What earlier configs left in the outbox, so that a change strands no record and keeps each key in order.
//!
//! The `History` is part of the head, and lists every `Layout` that may have records: the current ones and the former
//! ones. The drainer drains both.
//!
//! The drainer keeps order only within one partition, so a key's waiting records must all be in one. Say that
//! `partitions` goes from 4 to 8. Ordered messages then wait in their source in two stages:
//!
//! 1. All of them wait until `settles_at`. By then every copy has seen the change, and has stopped writing to the 4.
//! 2. Each key waits until its own records have left the 4. `pipeline/former.rs` checks that.
//!
//! A change of the mode, the outbox, the route's id or its `ordering_key` starts the same first stage.

use std::collections::BTreeMap;

use pontoon_core::Timestamp;
use pontoon_core::digest::digest;
use pontoon_core::port::config::Compiled;
use pontoon_core::port::store::StoreSpec;
use pontoon_core::route::{Binding, DeliveryMode, Durable, Route};
use serde::{Deserialize, Serialize};

use super::keys::{FormerKey, Keys};
use crate::layout::{Layout, Listing, PARKED, Role};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct History {
    /// The active config's outbox.
    outbox: Option<StoreSpec>,
    /// By route.
    layouts: BTreeMap<String, Vec<Layout>>,
    /// By source and not by route, so that renaming a route counts as a change in how its source is handled.
    sources: BTreeMap<String, Handling>,
    /// `None` if an earlier release wrote this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) keys: Option<Keys>,
}

/// How a source's messages are kept until they are delivered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Handling {
    /// Changes when the mode does, or, if the route uses the outbox, its id, its `partitions` or the outbox.
    signature: String,
    /// From this time on, no copy can still be handling the source's messages under an earlier signature or ordering
    /// key.
    settles_at: Timestamp,
}

impl History {
    pub fn layouts(&self) -> impl Iterator<Item = &Layout> {
        self.layouts.values().flatten()
    }

    pub fn layouts_of(&self, route: &str, binding: &str) -> impl Iterator<Item = &Layout> {
        self.layouts.get(route).into_iter().flatten().filter(move |layout| layout.binding == binding)
    }

    /// Where `route`'s messages are parked. That includes where they were before the route or its source was renamed.
    pub fn parking_of(&self, route: &Route) -> impl Iterator<Item = &Layout> {
        let role = parked_role(route);
        self.layouts().filter(move |layout| layout.role == role || (layout.is_parking() && layout.route == route.id))
    }

    /// The layouts that have a partition of this name. There can be several, since a former outbox uses the same names.
    pub fn layouts_with<'h>(&'h self, partition: &'h str) -> impl Iterator<Item = &'h Layout> {
        let mut levels = partition.split('/');
        let (route, binding) = (levels.next().unwrap_or_default(), levels.next().unwrap_or_default());
        self.layouts_of(route, binding).filter(|layout| layout.has(partition))
    }

    /// How many partitions every sweep must read, because their layouts keep no worklist.
    pub fn unlisted_partitions(&self) -> u64 {
        let unlisted = self.layouts().filter(|layout| layout.is_drained() && layout.listing == Listing::Off);
        unlisted.map(|layout| u64::from(layout.partitions)).sum()
    }

    pub fn former_keys(&self) -> impl Iterator<Item = &FormerKey> {
        self.keys.iter().flat_map(|keys| &keys.former)
    }

    pub fn forget_key(&mut self, key: &FormerKey) {
        self.keys.iter_mut().for_each(|keys| keys.former.retain(|other| other != key));
    }

    /// Whether records may have been stored under ordering keys that this does not know.
    pub(super) fn lacks_keys(&self) -> bool {
        self.keys.is_none() && !self.layouts.is_empty()
    }

    pub fn settles_at(&self, route: &Route) -> Timestamp {
        self.sources.get(&source_name(route)).map(|handling| handling.settles_at).unwrap_or_default()
    }

    /// Replaces `old` with `new`, or forgets `old` if `new` is `None`. Does nothing if `old` has been changed
    /// meanwhile.
    pub fn replace(&mut self, old: &Layout, new: Option<Layout>) {
        if let Some(layouts) = self.layouts.get_mut(&old.route)
            && let Some(index) = layouts.iter().position(|layout| layout == old)
        {
            layouts.splice(index..=index, new);
        }
        self.layouts.retain(|_, layouts| !layouts.is_empty());
    }

    /// Records that `compiled` is now in force, and that every copy will know by `settles_at`.
    pub fn advance(&mut self, compiled: &Compiled, revision: u64, now: Timestamp, settles_at: Timestamp) {
        let config = &compiled.config;
        let outbox = &config.stores.outbox_spec;
        let earlier_outbox = self.outbox.replace(outbox.clone());
        for layout in self.layouts.values_mut().flatten() {
            layout.outbox = layout.outbox.take().or(earlier_outbox.clone()).filter(|place| !place.same_place(outbox));
        }

        let mut keys = self.keys.take().unwrap_or_else(|| Keys::of(config));
        let has_queue =
            |route: &Route| self.layouts.get(&route.id).into_iter().flatten().any(Layout::is_by_ordering_key);
        let rekeyed = Vec::from_iter(config.routes.iter().map(|it| keys.advance(it, has_queue(it), revision, now)));

        let stored = config.routes.iter().filter(|route| route.delivery_mode == DeliveryMode::SharedOutbox);
        let mut wanted = Vec::from_iter(stored.flat_map(|route| wanted_layouts(route, revision)));
        let parking = config.routes.iter().filter(|route| compiled.parks(&route.id));
        wanted.extend(parking.map(|route| new_layout(route, PARKED, parked_role(route))));
        let partitions: u64 = wanted.iter().filter(|it| it.is_drained()).map(|it| u64::from(it.partitions)).sum();
        let mut earlier = std::mem::take(&mut self.layouts);
        for mut layout in wanted {
            // A new layout has no records yet, so its list is complete from the start.
            if partitions > Listing::MAX_UNLISTED && layout.is_drained() {
                layout.listing = Listing::Complete;
            }
            let layout = adopt(earlier.entry(layout.route.clone()).or_default(), layout);
            self.layouts.entry(layout.route.clone()).or_default().push(layout);
        }
        for mut layout in earlier.into_values().flatten() {
            layout.former_since.get_or_insert(now);
            self.layouts.entry(layout.route.clone()).or_default().push(layout);
        }

        keys.retain(|route| self.layouts.contains_key(route));
        self.keys = Some(keys);

        for (route, is_rekeyed) in config.routes.iter().zip(rekeyed) {
            let signature = signature(route, outbox, compiled.parks(&route.id));
            let first = || Handling { signature: signature.clone(), settles_at: Timestamp::default() };
            let handling = self.sources.entry(source_name(route)).or_insert_with(first);
            if handling.signature != signature || is_rekeyed {
                *handling = Handling { signature, settles_at };
            }
        }
    }
}

fn wanted_layouts(route: &Route, revision: u64) -> impl Iterator<Item = Layout> {
    route.bindings.iter().flat_map(move |binding| layouts_for(route, binding, revision))
}

fn layouts_for(route: &Route, binding: &Binding, revision: u64) -> Vec<Layout> {
    let roles = match binding.durable {
        Durable::Standard { .. } | Durable::Shared => vec![Role::Queue],
        Durable::LastValue { .. } => {
            let feed = |id: &String| Role::Feed { subscriber: id.clone(), joined: revision, caught_up: false };
            binding.subscribers.iter().map(|subscriber| feed(&subscriber.id)).chain([Role::Values]).collect()
        }
    };
    roles.into_iter().map(|role| new_layout(route, &binding.id, role)).collect()
}

fn parked_role(route: &Route) -> Role {
    Role::Parked { source: digest([source_name(route)])[..12].into() }
}

fn new_layout(route: &Route, binding: &str, role: Role) -> Layout {
    Layout {
        route: route.id.clone(),
        binding: binding.into(),
        role,
        partitions: route.partitions,
        outbox: None,
        former_since: None,
        listing: Listing::Off,
    }
}

/// The layout to use for `wanted`: one taken from `earlier` if it does the same job, and otherwise `wanted` itself. A
/// durable's values never drain away, so they keep the number of partitions that they began with, and so does a feed.
/// So do parked messages, since a change would stop their source for a while.
fn adopt(earlier: &mut Vec<Layout>, wanted: Layout) -> Layout {
    let serves = |layout: &Layout| {
        let same_role = match layout.role {
            Role::Queue => wanted.role == Role::Queue && layout.partitions == wanted.partitions,
            Role::Values | Role::Parked { .. } => wanted.role == layout.role,
            Role::Feed { .. } => layout.is_current() && layout.subscriber() == wanted.subscriber(),
        };
        same_role && layout.binding == wanted.binding && layout.outbox.is_none()
    };
    match earlier.iter().position(serves) {
        Some(index) => Layout { former_since: None, ..earlier.remove(index) },
        None => wanted,
    }
}

fn source_name(route: &Route) -> String {
    match route.receiver.shares_source() {
        true => format!("{}/{}", route.receiver.queue, route.receiver.id),
        false => route.receiver.queue.to_string(),
    }
}

fn signature(route: &Route, outbox: &StoreSpec, parks: bool) -> String {
    let partitions = match route.delivery_mode {
        DeliveryMode::DirectHold if !parks => return "direct".into(),
        DeliveryMode::DirectHold => 0,
        DeliveryMode::SharedOutbox => route.partitions,
    };
    digest([&route.id, &partitions.to_string(), &place_of(outbox)])[..12].to_owned()
}

/// A digest that is the same for two specs that name the same data, whatever their tuning.
pub(super) fn place_of(outbox: &StoreSpec) -> String {
    let options = serde_json::Value::from(outbox.options.clone()).to_string();
    digest([&outbox.kind, outbox.location.as_deref().unwrap_or_default(), &options])
}
