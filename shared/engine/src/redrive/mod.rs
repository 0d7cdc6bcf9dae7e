//! The redrive handler: summarise, list, redrive or purge dead letters, and `find`, `replay` or `tail` the archive.
//!
//! | Type | Is |
//! |---|---|
//! | `Request` | What the operator asks: an `Action`, and a `Filter` that selects entries |
//! | `Serving` | One request while it is being answered |
//! | `Scan` | The walk through the selected entries, route by route and a page at a time |
//! | `Cursor` | How far the walk has come |
//! | `Resend` | The action that sends entries through their route again |
//!
//! Every action on dead letters is the same loop: read a page, deal with its entries, and move the cursor past them.
//! The loop stops at the request's `limit`, or when time runs short. The reply then carries the cursor, and the caller
//! sends the same request with that cursor to go on. So one job can span any number of invocations.

mod branches;
mod cursor;
mod dead_letters;
mod filter;
mod find;
mod held;
mod hints;
mod limits;
mod pace;
mod replay;
mod reply;
mod request;
mod resend;
mod scan;
mod tail;

use std::time::Duration;

pub use filter::Filter;
pub use find::{Findings, Found};
use pontoon_core::Timestamp;
use pontoon_core::route::Policy;
use pontoon_core::text::unknown;
pub use replay::Replayed;
pub use reply::{Entry, Group, Listing, Purged, Redriven, Reply, Shown, Summary};
pub use request::{Action, Request};
pub use tail::{News, Tailed};

use self::cursor::Cursor;
use self::filter::Matcher;
use self::resend::Resend;
use self::scan::Scan;
use crate::Bridge;
pub use crate::archive::{Actor, Event, Outcome};
use crate::budget::TimeBudget;
use crate::config::Active;
pub use crate::error::Error;
use crate::report::Report;

const PAGE_SIZE: usize = 1000;
/// Lambda's reply may be 6 MB.
const MAX_REPLY_BYTES: usize = 5_000_000;
/// A page's time on top of the route's `send_timeout`.
const PAGE_ALLOWANCE: Duration = Duration::from_secs(10);

/// One request being served.
#[derive(Clone, Copy)]
struct Serving<'a> {
    bridge: &'a Bridge,
    active: &'a Active,
    request: &'a Request,
    budget: TimeBudget,
}

impl Bridge {
    /// Answers `request` before `deadline`, with a cursor if there is more to do.
    pub async fn redrive(&self, request: &Request, deadline: Timestamp) -> Result<(Reply, Report), Error> {
        request.check()?;
        // Each action on the archive has a cursor of its own kind.
        let cursor =
            Cursor::read(request.cursor.as_deref().filter(|_| !request.action.reads_archive()), self.clock.now())?;
        let matcher = Matcher::new(&request.filter, cursor.started)?;
        let budget = self.budget(deadline);
        // An operator who has just corrected the config expects it to apply now, and not after the TTL.
        self.config.expire().await;
        let active = self.config.current(&budget).await?;
        let serving = Serving { bridge: self, active: &active, request, budget };
        let mut report = Report { config_refused: self.config.is_refused(), ..Report::default() };

        let reply = self.clock.until(budget.answer_by, serving.answer(matcher, cursor, &mut report)).await;
        let reply = reply.ok_or_else(|| Error::Unavailable("a store did not answer in time".into()))??;
        Ok((reply, report))
    }
}

impl Serving<'_> {
    async fn answer(&self, matcher: Matcher<'_>, cursor: Cursor, report: &mut Report) -> Result<Reply, Error> {
        match self.request.action {
            Action::Find => return self.find(&matcher).await.map(Reply::Find),
            Action::Replay => return self.replay(&matcher, report).await.map(Reply::Replay),
            Action::Tail => return self.tail().await.map(Reply::Tail),
            _ => {}
        }
        let scan = &mut Scan::new(&self.active.config.stores, matcher, cursor).await?;
        let mut reply = match self.request.action {
            Action::List => Reply::List(self.list(scan).await?),
            Action::Purge => Reply::Purge(self.purge(scan).await?),
            Action::Redrive => Reply::Redrive(Resend::new(self).run(scan, report).await?),
            _ => Reply::Summary(self.summary(scan).await?),
        };
        if let Some(hints) = reply.hints_if_empty() {
            *hints = self.hints(scan).await?;
        }
        Ok(reply)
    }

    /// Fails unless the filter's route has history or, if it names none, some route has.
    fn check_archive(&self) -> Result<(), Error> {
        let Active { config, head, .. } = self.active;
        let advice = "write `archive: { retention: 30d }` on a route to keep its history from then on";
        Err(Error::Invalid(match self.request.filter.route.as_deref() {
            None if head.retentions.is_empty() => format!("no route has an archive; {advice}"),
            Some(route) if !head.retentions.has(route) => match self.active.route(route) {
                Some(_) => format!("the route `{route}` has no archive; {advice}"),
                None => unknown("route", route, config.routes.iter().map(|route| route.id.as_str())),
            },
            _ => return Ok(()),
        }))
    }

    /// How many more entries may be dealt with after `done`. `None` once the limit is reached, the scan has ended or
    /// time is up.
    fn room(&self, scan: &Scan<'_>, done: u64, default_limit: usize) -> Option<usize> {
        let room = self.request.limit.unwrap_or(default_limit).saturating_sub(done as usize);
        (room > 0 && scan.has_more() && self.bridge.clock.now() < self.budget.send_by).then_some(room)
    }

    /// The config as it is now. If that cannot be read, the one that the request began with.
    async fn latest_config(&self) -> Active {
        let latest = self.bridge.config.current(&self.bridge.budget(self.budget.deadline)).await;
        latest.unwrap_or_else(|_| self.active.clone())
    }

    /// When a page that starts now must have ended.
    fn page_deadline(&self, policy: &Policy) -> Timestamp {
        (self.bridge.clock.now() + policy.send_timeout + PAGE_ALLOWANCE).min(self.budget.record_by)
    }
}
