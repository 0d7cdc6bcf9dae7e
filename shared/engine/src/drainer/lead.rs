//! Leading a partition: claiming and working one page after another, until it is time to let go.
//!
//! A key that hangs keeps the lease taken until its send times out. So for as long as that lasts the
//! leader goes on past it, since nobody else can serve the other keys.

use std::time::Duration;

use pontoon_core::port::outbox::{Fenced, MAX_PAGE, Page, Position};
use pontoon_core::{Fault, Reason};

use super::flight::Flight;
use super::page::{SLOW_AFTER, Work};
use super::turn::{Turn, cursor_after};

/// After this long a leader lets go, so that other partitions and other drainers get their turn.
const TURN_LENGTH: Duration = Duration::from_secs(5);

impl Work<'_> {
    pub async fn lead(&self) -> Result<Fenced, Fault> {
        let mut flight = Flight::default();
        let mut led = self.pages(&mut flight).await;
        loop {
            let written = self.write_down(&mut flight).await;
            if led == Ok(Fenced::Accepted) {
                led = written.map(|worked| worked.fenced).map_err(Fault::from);
            }
            // After a refusal, the new leader tries the keys that are still running.
            if matches!(led, Ok(Fenced::Refused { .. })) || flight.is_empty() {
                return led;
            }
            if !flight.has_ended() {
                flight.land_one().await;
            }
        }
    }

    async fn pages<'w>(&'w self, flight: &mut Flight<'w>) -> Result<Fenced, Fault> {
        let Self { turn, outbox, fence, note, .. } = self;
        let (clock, send_by) = (&turn.run.bridge.clock, turn.run.budget.send_by);
        let ends_at = (turn.now() + TURN_LENGTH).min(send_by);
        let mut cursor = note.lock().cursor.clone();
        // Whether this lap began midway or skipped part of a key, so that another is worthwhile.
        let mut lap_again = cursor.is_some();
        let mut idle_pages = 0;
        loop {
            let claim = outbox.claim(&turn.partition, fence, turn.now());
            if let refused @ Fenced::Refused { .. } = flight.beside(claim).await? {
                return Ok(refused);
            }
            let page = flight.beside(self.read_page(cursor.as_ref())).await?;
            let next = cursor_after(&page);
            let worked = self.page(page.records, ends_at.max(turn.now() + SLOW_AFTER), flight).await?;
            cursor = next;
            note.lock().cursor.clone_from(&cursor);

            lap_again |= page.more && worked.progressed;
            let lap_ended = cursor.is_none() && !std::mem::take(&mut lap_again);
            if worked.fenced != Fenced::Accepted || note.lock().destination.until > turn.now() {
                return Ok(worked.fenced);
            }
            // Keys that began later do not count, or a slow destination would keep the turn for ever.
            let is_held_up = move |flight: &Flight<'_>| {
                flight.running().any(|lane| lane.began_at < ends_at) && turn.now() < send_by && self.is_up_to_date()
            };
            idle_pages = if worked.progressed { 0 } else { idle_pages + 1 };
            if lap_ended && idle_pages > 0 && is_held_up(flight) {
                // A partition that is costly to search is searched less often.
                clock.until(turn.now() + SLOW_AFTER * std::mem::take(&mut idle_pages), flight.land_one()).await;
            }
            if (lap_ended || turn.now() >= ends_at) && !is_held_up(flight) {
                return Ok(Fenced::Accepted);
            }
        }
    }

    async fn read_page(&self, after: Option<&Position>) -> Result<Page, Fault> {
        let Turn { run, active, .. } = self.turn;
        let page = self.turn.read(self.outbox, after, MAX_PAGE).await?;
        if page.records.iter().any(|record| record.revision > active.head.revision()) {
            run.bridge.config.expire().await;
            return Err(Fault::deferred(Reason::CONFIG_CHANGING, "a record comes from a newer config"));
        }
        Ok(page)
    }

    /// Whether the run has learnt of no edit and no pause since the turn began.
    fn is_up_to_date(&self) -> bool {
        let Turn { run, active, layout, .. } = self.turn;
        let newest = run.newest.lock();
        newest.as_ref().is_some_and(|newest| {
            newest.revision() == active.head.revision() && !newest.pauses(&layout.route, &layout.binding)
        })
    }
}
