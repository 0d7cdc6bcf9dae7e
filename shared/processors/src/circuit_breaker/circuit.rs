//! One circuit's states.
//!
//! ```text
//! closed ─ enough failures in a row ─► open ─ reset_timeout ─► half open ─ enough probes succeed ─► closed
//!                                       ▲                          │
//!                                       └───── a probe fails ──────┘
//! ```
//!
//! A closed circuit with no failures is no item at all, so healthy traffic writes nothing.

use std::collections::BTreeSet;
use std::time::Duration;

use pontoon_core::Timestamp;
use pontoon_limits::ledger::{Entry, Hold, Request};
use serde::{Deserialize, Serialize};

/// A circuit that nothing has changed for this long may start again as closed.
const REMEMBERED_FOR: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Circuit {
    /// Tokens and not a count, so that a failure that is reported twice counts once.
    Closed {
        failures: BTreeSet<String>,
    },
    Open {
        until: Timestamp,
    },
    HalfOpen {
        successes: usize,
        probe: Option<Hold>,
    },
}

impl Default for Circuit {
    fn default() -> Self {
        Self::Closed { failures: BTreeSet::new() }
    }
}

impl Entry for Circuit {
    fn needed_until(&self, now: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Closed { failures } if failures.is_empty() => None,
            Self::Open { until } => Some(*until + REMEMBERED_FOR),
            _ => Some(now + REMEMBERED_FOR),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Thresholds {
    pub(super) failures: usize,
    pub(super) successes: usize,
    pub(super) reset_timeout: Duration,
}

/// What happened to one message.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Event {
    Arrived,
    Succeeded(Passage),
    Failed,
    /// It ended in a way that says nothing about the destination's health.
    Inconclusive,
}

#[derive(Clone)]
pub(super) struct Step {
    pub(super) event: Event,
    pub(super) hold: Hold,
    pub(super) thresholds: Thresholds,
}

/// The answer to [`Event::Arrived`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Passage {
    Free,
    Probe,
    /// For this long, or while another message probes.
    Barred(Option<Duration>),
}

impl Step {
    fn arrive(&self, circuit: &mut Circuit, now: Timestamp) -> Passage {
        let successes = match circuit {
            Circuit::Closed { .. } => return Passage::Free,
            Circuit::Open { until } if now < *until => return Passage::Barred(Some(until.since(now))),
            Circuit::HalfOpen { probe: Some(probe), .. } if probe.is_live(now) && *probe != self.hold => {
                return Passage::Barred(None);
            }
            Circuit::Open { .. } => 0,
            Circuit::HalfOpen { successes, .. } => *successes,
        };
        *circuit = Circuit::HalfOpen { successes, probe: Some(self.hold.clone()) };
        Passage::Probe
    }

    fn report(&self, circuit: &mut Circuit, now: Timestamp) {
        let open = Circuit::Open { until: now + self.thresholds.reset_timeout };
        match (&mut *circuit, self.event) {
            (Circuit::Closed { failures }, Event::Succeeded(_)) => failures.clear(),
            (Circuit::Closed { failures }, Event::Failed) => {
                failures.insert(self.hold.token.clone());
                if failures.len() >= self.thresholds.failures {
                    *circuit = open;
                }
            }
            (Circuit::HalfOpen { successes, probe }, event) if probe.as_ref() == Some(&self.hold) => {
                *probe = None;
                *successes += usize::from(matches!(event, Event::Succeeded(_)));
                if event == Event::Failed {
                    *circuit = open;
                } else if *successes >= self.thresholds.successes {
                    *circuit = Circuit::default();
                }
            }
            // A send that began before the circuit opened is old news.
            _ => {}
        }
    }
}

impl Request for Step {
    type Entry = Circuit;
    type Reply = Passage;

    fn apply(&self, circuit: &mut Circuit, now: Timestamp) -> Passage {
        if self.event == Event::Arrived {
            return self.arrive(circuit, now);
        }
        self.report(circuit, now);
        Passage::Free
    }

    /// The message saw the circuit closed when it arrived, and the next one will look again.
    fn tolerates_stale(&self) -> bool {
        self.event == Event::Succeeded(Passage::Free)
    }
}
