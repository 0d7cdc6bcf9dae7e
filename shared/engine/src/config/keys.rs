//! The ordering keys that earlier configs stored records under.
//!
//! A record keeps the key that it was stored with. Say that `ordering_key` changes from `$.customer` to `$.order`. A
//! new message then also works out its customer, and waits until the records that were stored under that customer are
//! gone.

use std::collections::BTreeMap;

use pontoon_core::Timestamp;
use pontoon_core::route::{Config, Route};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Keys {
    /// The `ordering_key` of each route that has one and may have records.
    current: BTreeMap<String, String>,
    pub former: Vec<FormerKey>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FormerKey {
    pub route: String,
    /// `None` for the FIFO group.
    pub field: Option<String>,
    /// The first revision that did not use it, and when that came into force.
    pub replaced_in: u64,
    pub replaced_at: Timestamp,
}

fn field_of(route: &Route) -> Option<String> {
    route.ordering_key.as_ref().map(ToString::to_string)
}

impl Keys {
    pub fn of(config: &Config) -> Self {
        let current = config.routes.iter().filter_map(|route| Some((route.id.clone(), field_of(route)?)));
        Self { current: current.collect(), former: Vec::new() }
    }

    /// Records the `ordering_key` that `route` has in `revision`. Says whether that replaces a key that stored records
    /// may have.
    pub fn advance(&mut self, route: &Route, may_have_records: bool, revision: u64, now: Timestamp) -> bool {
        let (old, new) = (self.current.remove(&route.id), field_of(route));
        let is_replaced = may_have_records && old != new;
        if is_replaced {
            self.former.retain(|key| key.route != route.id || (key.field != old && key.field != new));
            self.former.push(FormerKey {
                route: route.id.clone(),
                field: old,
                replaced_in: revision,
                replaced_at: now,
            });
        }
        self.current.extend(new.map(|field| (route.id.clone(), field)));
        is_replaced
    }

    /// Forgets the routes that can have no records.
    pub fn retain(&mut self, may_have_records: impl Fn(&str) -> bool) {
        self.current.retain(|route, _| may_have_records(route));
        self.former.retain(|key| may_have_records(&key.route));
    }
}
