//! How each of a route's bindings is doing, from the notes that the handlers leave in `troubles`.

use std::collections::{BTreeMap, BTreeSet};

use pontoon_core::route::DeliveryMode;
use serde::Serialize;

use super::{DurableStatus, Error, check_names};
use crate::Bridge;
use crate::config::Active;

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DestinationStatus {
    /// `None` for faults that came before a binding was chosen.
    pub binding: Option<String>,
    pub paused: bool,
    /// Whether a message that failed is waiting for its next try, and none that waited has gone through since.
    pub failing: bool,
    /// The same, for a message that was deferred.
    pub holding: bool,
    pub last_error: Option<String>,
    pub last_error_at: Option<String>,
}

impl Bridge {
    /// Also gives the age, in seconds, of the oldest message that the route has lately held at its source.
    pub(super) async fn destinations(
        &self,
        active: &Active,
        route: &str,
        durables: &[DurableStatus],
    ) -> Result<(Vec<DestinationStatus>, Option<u64>), Error> {
        let mut troubles = BTreeMap::from_iter(self.troubles(route).await?);
        troubles.retain(|binding, _| check_names(active, route, binding.as_deref()).is_ok());
        let paused: BTreeSet<_> = active.head.paused_bindings(route).map(|binding| Some(binding.to_owned())).collect();
        for binding in &paused {
            troubles.entry(binding.clone()).or_default();
        }

        let is_direct = active.route(route).is_some_and(|route| route.delivery_mode == DeliveryMode::DirectHold);
        let (now, mut destinations, mut oldest) = (self.clock.now(), Vec::new(), None);
        for (binding, trouble) in troubles {
            // A note can be out of date. For a durable, the backlog shows whether anything still waits, and how old it
            // is.
            let durable = durables.iter().find(|durable| !is_direct && Some(&durable.binding) == binding.as_ref());
            let is_waiting = |until| until > now && durable.is_none_or(|durable| durable.backlog > 0);
            let held = trouble.oldest.filter(|(_, until)| is_waiting(*until) && durable.is_none());
            oldest = oldest.max(held.map(|(sent_at, _)| now.since(sent_at).as_secs()));
            let (failing, holding) = (is_waiting(trouble.failing_until), is_waiting(trouble.holding_until));
            let (last_error, last_error_at) = trouble.error.map(|(error, at)| (error, at.to_string())).unzip();
            let paused = paused.contains(&binding);
            if paused || holding || last_error.is_some() {
                destinations.push(DestinationStatus { binding, paused, failing, holding, last_error, last_error_at });
            }
        }
        Ok((destinations, oldest))
    }
}
