//! Searching the archive of every route that has one. `find` and `trace` both do this.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use pontoon_core::Timestamp;

use super::Error;
use crate::archive::{Allowance, Sought, Story};
use crate::budget::TimeBudget;
use crate::config::Active;
use crate::{Bridge, lanes};

/// How long a search waits for the newest history to be gathered, before it answers from what is there.
const PATIENCE: Duration = Duration::from_secs(5);
const ROUTES_AT_ONCE: usize = 4;

/// By route and message id.
pub(crate) type Stories = BTreeMap<(String, String), Story>;

/// What the archive has to tell.
#[derive(Default)]
pub(crate) struct Told {
    pub stories: Stories,
    /// Whether it may have more that match.
    pub is_partial: bool,
    pub complete_to: Option<Timestamp>,
}

impl Bridge {
    /// Up to `limit` messages from each route, or from `route` alone.
    pub(crate) async fn search_archive(
        &self,
        active: &Active,
        route: Option<&str>,
        sought: &Sought,
        sent: Range<Timestamp>,
        limit: usize,
        budget: &TimeBudget,
    ) -> Result<Told, Error> {
        let retentions = &active.head.retentions;
        if route.map_or(retentions.is_empty(), |route| !retentions.has(route)) {
            return Ok(Told::default());
        }
        let complete_to = self.refresh_archive(active, self.clock.now(), PATIENCE, budget.prepare_by()).await?;
        let (sent, allowance) = (&sent, &Allowance::new(limit));
        let search = |(route, catalog): (String, _)| async move {
            let (stories, is_partial) =
                self.shelf(active, &route)?.search(&catalog, sought, sent.clone(), allowance).await?;
            Ok::<_, Error>((route, stories, is_partial))
        };
        let mut told = Told { complete_to, ..Told::default() };
        for searched in lanes::run(self.read_catalogs(active, route).await?, ROUTES_AT_ONCE, search).await {
            let (route, stories, is_partial) = searched?;
            told.stories.extend(stories.into_iter().map(|(id, story)| ((route.clone(), id), story)));
            told.is_partial |= is_partial;
        }
        Ok(told)
    }
}
