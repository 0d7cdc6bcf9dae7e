//! What is known about one address, and which sends it lets through.
//!
//! ```text
//! up ─ a message fails ─► suspect ─ ten fail, or three hang ─► down
//!  ▲                         │                                  │
//!  └─────────────────────────┴────── any send succeeds ─────────┘
//! ```
//!
//! The counts are of different messages, so one bad message cannot take an address down. An address that is up has no
//! stored item.
//!
//! A failure starts a *rest*, which lasts one step of the route's `backoff`, or longer after a hang or a `Retry-After`.
//! When the rest of an address that is down is over, one send goes as the probe. If the probe fails, the next rest
//! begins.
//!
//! | `Need` | While suspect | While down |
//! |---|---|---|
//! | `FirstTry` | Goes | Goes, but one at a time if the address hangs. From the outbox, it first waits one backoff. |
//! | `Owed` | Goes | Goes |
//! | `Retry` | Goes | Barred during a rest, and then one goes as the probe |
//! | `Shared` | Barred during a rest | Barred during a rest, and then one goes as the probe |
//! | `Shortcut` | Barred during a rest after a hang | Barred |

use std::collections::BTreeSet;
use std::time::Duration;

use pontoon_core::route::Backoff;
use pontoon_core::{Fault, Reason, Timestamp};
use pontoon_limits::ledger::{Entry, Request};
use serde::{Deserialize, Serialize};

/// Fewer failures in a row may be those messages' own trouble.
const FAILURES_FOR_DOWN: usize = 10;
/// Lower, because a send that hangs keeps its memory and its place under every ceiling until `send_timeout`.
const HANGS_FOR_DOWN: usize = 3;
/// An address starts again as up once this long has passed since its last rest, as when nothing is sent to it.
const REMEMBERED_FOR: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Health {
    /// The deliveries that have failed since the last success, by the start of their id. None is added once the address
    /// is down.
    failed: BTreeSet<String>,
    /// Those of them that got no answer.
    hung: BTreeSet<String>,
    /// Whether the latest failure that counted got no answer.
    hangs: bool,
    /// How many rests it has had since the last success. The nth rest lasts the nth wait of the backoff.
    rests: u32,
    /// When the rest ends. A retry that goes as the probe moves this on by `send_timeout`, which keeps other retries
    /// out.
    rests_until: Timestamp,
    /// When the probe that is in flight began.
    probing_since: Option<Timestamp>,
    /// For one backoff after the address goes down, even untried records wait in the outbox, so that a short outage
    /// costs them no attempt. This is when that ends.
    backlog_waits_until: Timestamp,
    /// While the address hangs, untried messages go one at a time. This is when the next may go.
    next_first_try: Timestamp,
}

impl Health {
    pub fn is_up(&self) -> bool {
        self.failed.is_empty()
    }

    fn is_down(&self) -> bool {
        self.failed.len() >= FAILURES_FOR_DOWN || self.hung.len() >= HANGS_FOR_DOWN
    }
}

impl Entry for Health {
    fn needed_until(&self, now: Timestamp) -> Option<Timestamp> {
        (!self.is_up()).then(|| now.max(self.rests_until) + REMEMBERED_FOR)
    }
}

/// Why a send is wanted now, which decides how bad an address must be to stop it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    /// The message has never been tried. It may well succeed, since the failures may have been other messages' own.
    FirstTry { from_outbox: bool },
    /// The message has failed before, and without this try it could not be given up on time. See
    /// `Failures::next_owed_at`.
    Owed,
    /// The message has failed before, and loses nothing by waiting for a probe.
    Retry,
    /// Another subscriber of its durable could take the message.
    Shared,
    /// The message goes to the outbox if it is barred, as with `prefetch: false` or from a stream.
    Shortcut,
}

/// An address will take this send.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pass {
    /// Whether this send is the probe, whose result other sends now wait for.
    pub is_probe: bool,
}

/// An address will not take this send yet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Barred {
    pub until: Timestamp,
    /// If a probe is in flight, when it began. Its result may lift the bar before `until`.
    pub probing_since: Option<Timestamp>,
    /// Whether the address has only just gone down, so that its whole backlog in the outbox waits one backoff.
    pub backlog_waits: bool,
}

impl Barred {
    pub fn fault(self, now: Timestamp) -> Fault {
        let left = self.until.since(now);
        // A probe's result could come at any moment. So the message waits only as long as the probe has been in flight,
        // and 1 s at least, which doubles the wait each time that it comes back.
        let wait = self.probing_since.map_or(left, |since| now.since(since).max(Duration::from_secs(1)).min(left));
        Fault::deferred(Reason::CIRCUIT_OPEN, "its address is down, and gets only a probe now and then")
            .retry_after(wait)
    }
}

#[derive(Clone)]
pub(super) enum Event {
    /// `claims` says whether the caller will send if it may, and so be the probe if one is due.
    Asked {
        need: Need,
        claims: bool,
    },
    Succeeded,
    /// The probe ended in a way that says nothing about the address.
    Inconclusive,
    Failed {
        delivery: String,
        hung: bool,
        retry_after: Duration,
    },
}

/// One request to the ledger: an event, and the route's settings that it is judged by.
#[derive(Clone)]
pub(super) struct Step {
    pub event: Event,
    pub backoff: Backoff,
    pub send_timeout: Duration,
    pub random: f64,
    /// Whether this copy has read the address's health within the last second.
    pub is_fresh: bool,
}

impl Step {
    fn ask(&self, health: &mut Health, need: Need, claims: bool, now: Timestamp) -> Result<Pass, Barred> {
        let (is_down, is_resting) = (health.is_down(), now < health.rests_until);
        let backlog_waits = now < health.backlog_waits_until;
        let probing_since = health.probing_since.filter(|since| now < *since + self.send_timeout);
        let barred = |until| Err(Barred { until, probing_since, backlog_waits });
        // A probe whose copy is killed reports nothing, so it must stop being the probe by itself.
        let probe_ends = now + self.send_timeout;
        match need {
            Need::Shortcut if is_down || (is_resting && health.hangs) => barred(health.rests_until),
            Need::Shared if is_resting => barred(health.rests_until),
            _ if !is_down => Ok(Pass::default()),
            Need::Owed | Need::Shortcut => Ok(Pass::default()),
            Need::FirstTry { from_outbox: true } if backlog_waits => barred(health.backlog_waits_until),
            Need::FirstTry { .. } if !health.hangs => Ok(Pass::default()),
            Need::FirstTry { .. } if now < health.next_first_try => barred(health.next_first_try),
            Need::Retry if is_resting => barred(health.rests_until),
            _ if !claims => Ok(Pass::default()),
            Need::FirstTry { .. } => {
                (health.next_first_try, health.probing_since) = (probe_ends + self.send_timeout, Some(now));
                Ok(Pass { is_probe: true })
            }
            Need::Retry | Need::Shared => {
                (health.rests_until, health.probing_since) = (probe_ends, Some(now));
                Ok(Pass { is_probe: true })
            }
        }
    }

    fn fail(&self, health: &mut Health, delivery: &str, hung: bool, retry_after: Duration, now: Timestamp) {
        let was_down = health.is_down();
        if !was_down && !health.failed.insert(delivery.into()) {
            return;
        }
        if !was_down && hung {
            health.hung.insert(delivery.into());
        }
        // Sends that were in flight together fail together, and should earn one rest between them. So a failure during
        // a rest starts no new one, unless a probe was in flight.
        let earns_rest = health.probing_since.take().is_some() || now >= health.rests_until;
        if earns_rest {
            health.rests = health.rests.saturating_add(1);
            let at_least = if hung { self.send_timeout } else { retry_after.min(Backoff::DEFERRAL.max_interval) };
            health.rests_until = now + self.backoff.wait(health.rests, self.random).max(at_least);
        }
        if earns_rest || !was_down {
            health.hangs = hung;
        }
        if !was_down && health.is_down() {
            health.backlog_waits_until = now + self.backoff.wait(1, 0.0);
        }
    }
}

impl Request for Step {
    type Entry = Health;
    /// Also whether the address is now up.
    type Reply = (Result<Pass, Barred>, bool);

    fn apply(&self, health: &mut Health, now: Timestamp) -> Self::Reply {
        // DynamoDB can take days to delete an item that has expired.
        if now >= health.rests_until + REMEMBERED_FOR {
            *health = Health::default();
        }
        let mut answer = Ok(Pass::default());
        match &self.event {
            Event::Asked { need, claims } => answer = self.ask(health, *need, *claims, now),
            Event::Succeeded => *health = Health::default(),
            Event::Inconclusive if health.probing_since.take().is_some() => {
                (health.rests_until, health.next_first_try) = (now, now);
            }
            Event::Inconclusive => {}
            Event::Failed { delivery, hung, retry_after } => self.fail(health, delivery, *hung, *retry_after, now),
        }
        (answer, health.is_up())
    }

    fn tolerates_stale(&self) -> bool {
        self.is_fresh
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_idle_address_is_up_again_even_if_the_store_has_kept_its_item() {
        let (backoff, send_timeout) = (Backoff::DEFERRAL, Duration::from_secs(30));
        let step = |event| Step { event, backoff: backoff.clone(), send_timeout, random: 0.0, is_fresh: false };
        let (mut health, start) = (Health::default(), Timestamp::from_millis(1_000_000_000));
        for nth in 0..FAILURES_FOR_DOWN {
            let failed = Event::Failed { delivery: nth.to_string(), hung: false, retry_after: Duration::ZERO };
            assert!(!step(failed).apply(&mut health, start).1);
        }
        let mut is_down_after = |time| {
            step(Event::Asked { need: Need::Shortcut, claims: false }).apply(&mut health, start + time).0.is_err()
        };
        assert!(is_down_after(REMEMBERED_FOR / 2));
        assert!(!is_down_after(REMEMBERED_FOR * 2));
    }
}
