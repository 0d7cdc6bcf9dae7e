//! The action `tail`: the events that have been gathered since the request before. It reads the archive, so it takes no
//! message from anyone.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cursor::{read_cursor, write_cursor};
use super::{Error, Serving};
use crate::archive::Event;

const DEFAULT_LIMIT: usize = 1000;
/// So many fit a reply, even if each has the longest error.
pub(super) const MAX_LIMIT: usize = 3000;
const PATIENCE: Duration = Duration::from_secs(3);

/// The reply to `tail`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tailed {
    /// Oldest first. The reply to a request with no cursor has none.
    pub events: Vec<News>,
    /// Whether more happened than one reply holds, so that some events are left out.
    pub truncated: bool,
    pub complete_to: Option<String>,
    /// It is never null, since more can always happen.
    pub cursor: String,
}

/// An event, and whose it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct News {
    #[serde(flatten)]
    pub event: Event,
    pub route: String,
    pub message_id: String,
}

impl Serving<'_> {
    pub(super) async fn tail(&self) -> Result<Tailed, Error> {
        let Self { bridge, active, request, budget } = *self;
        let (route, limit) = (request.filter.route.as_deref(), request.limit.unwrap_or(DEFAULT_LIMIT));
        // By route, how many of its segments the requests before have seen.
        let seen: Option<BTreeMap<String, u64>> = request.cursor.as_deref().map(read_cursor).transpose()?;
        self.check_archive()?;
        let complete_to = bridge.refresh_archive(active, bridge.clock.now(), PATIENCE, budget.send_by).await?;
        let catalogs = bridge.read_catalogs(active, route).await?;
        let cursor = write_cursor(&BTreeMap::from_iter(catalogs.iter().map(|(route, it)| (route, it.segments))));
        let mut tailed = Tailed { complete_to: complete_to.map(|at| at.to_string()), cursor, ..Tailed::default() };
        let Some(seen) = seen else { return Ok(tailed) };
        for (route, catalog) in &catalogs {
            let (seen, room) = (seen.get(route).copied().unwrap_or(0), limit.saturating_sub(tailed.events.len()));
            let (events, is_partial) = bridge.shelf(active, route)?.events_after(catalog, seen, room).await?;
            tailed.truncated |= is_partial || events.len() > room;
            // An edited body can be large, and `find` shows it.
            let news =
                |(message_id, event)| News { event: Event { body: None, ..event }, route: route.clone(), message_id };
            tailed.events.extend(events.into_iter().take(room).map(news));
        }
        tailed.events.sort();
        tailed.events.dedup();
        Ok(tailed)
    }
}
