//! When each partition is visited, and when a run ends.
//!
//! The scheduler is one loop over a set of jobs: visits, searches for work, config refreshes and chores. Each job ends
//! in an `Event`, from which the scheduler plans visits on its agenda.
//!
//! A planned visit is *awaited* if the run should stay alive for it. Any other happens only if the run is still going
//! at its time. The run ends when no job is running and no visit is awaited, or when its time is up. What is awaited
//! depends on why the drainer runs:
//!
//! | Wake | A partition that is due later | A partition that another drainer leads |
//! |---|---|---|
//! | `Sweep` | Is not awaited | Is left to that drainer |
//! | `Schedule` | Is awaited | Is awaited, until the lease runs out |
//! | `Records` | Is awaited if due within 10 s | Is tried each second, and awaited for 5 s if the stream named it |
//!
//! `Schedule` is the sweep that starts each minute. `Sweep` makes the same search, for a caller that will not wait.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use pontoon_core::Timestamp;

use super::visit::{LEASE_PATIENCE, Partition, State, Visited, visit};
use super::{Run, Wake};

/// Lambda delivers nothing more from a stream shard while the run that it woke is going. So that run looks this often
/// for new work in other partitions.
const WATCH_INTERVAL: Duration = Duration::from_secs(1);
/// For each this many partitions that it finds, the run waits one more `WATCH_INTERVAL` before it looks again.
const WATCHED_PER_INTERVAL: usize = 64;
/// A woken run stays for a retry that is due within this time. It leaves later ones to the scheduled run.
const RETRY_PATIENCE: Duration = Duration::from_secs(10);
/// A run looks at the config again after the TTL, but no more often than this.
const MIN_CONFIG_INTERVAL: Duration = Duration::from_secs(5);
/// After this many failed visits in a row, the run plans no further visit to the partition.
const MAX_FAILURES: u32 = 3;

/// One partition that the run has heard of.
struct Entry {
    partition: Partition,
    state: State,
    /// When it is next visited. `None` if nothing is planned, or it is being visited now.
    planned: Option<Timestamp>,
    is_being_visited: bool,
    /// Whether it was found to have work while a visit was running. That visit may have read too early to see the work,
    /// so another follows.
    is_wanted_again: bool,
    /// The end of the pause that its last visit asked for. No visit is planned before this.
    not_before: Timestamp,
    failures: u32,
}

impl Entry {
    fn due_at(&self) -> Option<Timestamp> {
        match self.state {
            State::Due(at) => Some(at.max(self.not_before)),
            State::Failed => Some(self.not_before),
            State::Idle | State::Leased(_) => None,
        }
    }
}

enum Event {
    /// Partitions that may have work. Their visits are awaited if `urgent`.
    Found {
        partitions: Vec<Partition>,
        urgent: bool,
    },
    Visited(usize, Visited),
    ConfigRefreshed {
        has_changed: bool,
    },
    ChoresEnded(Vec<Partition>),
}

pub(super) struct Scheduler<'a> {
    run: &'a Run<'a>,
    wake: &'a Wake,
    started: Timestamp,
    entries: Vec<Entry>,
    /// Each partition's index in `entries`, by the name of its lease.
    places: BTreeMap<String, usize>,
    /// The planned visits, each as a time and an index in `entries`.
    agenda: BTreeSet<(Timestamp, usize)>,
    /// The indexes of the planned visits that the run stays for.
    awaited: BTreeSet<usize>,
    /// When to refresh the config, and when to look for other partitions' work. Each is `None` while its job is
    /// running. Only a woken run has a `watch_due`.
    config_due: Option<Timestamp>,
    watch_due: Option<Timestamp>,
    jobs: FuturesUnordered<BoxFuture<'a, Event>>,
}

impl<'a> Scheduler<'a> {
    pub fn new(run: &'a Run<'a>, wake: &'a Wake) -> Self {
        let (entries, places, agenda, awaited, config_due, watch_due, jobs) = Default::default();
        Self { run, wake, started: run.now(), entries, places, agenda, awaited, config_due, watch_due, jobs }
    }

    pub async fn run(mut self) {
        let (clock, budget) = (&self.run.bridge.clock, self.run.budget);
        self.handle(Event::ConfigRefreshed { has_changed: true });
        loop {
            let now = clock.now();
            let mut wake_at = budget.answer_by;
            if now < budget.send_by && !(self.jobs.is_empty() && self.awaited.is_empty()) {
                wake_at = self.start_what_is_due(now).min(budget.send_by);
            } else if self.jobs.is_empty() || now >= budget.answer_by {
                break;
            }
            if self.jobs.is_empty() {
                clock.sleep(wake_at.since(now)).await;
            } else if let Some(Some(event)) = clock.until(wake_at, self.jobs.next()).await {
                self.handle(event);
            }
        }
        let mut drained = self.run.drained.lock();
        drained.next_due = self.entries.iter().filter_map(Entry::due_at).min();
        drained.busy_until = self.entries.iter().filter_map(|entry| entry.state.leased_until()).min();
    }

    /// Starts the jobs that are due, and returns when the next one will be.
    fn start_what_is_due(&mut self, now: Timestamp) -> Timestamp {
        let run = self.run;
        if self.config_due.take_if(|due| *due <= now).is_some() {
            let before = run.config().head;
            let refresh = async move {
                run.refresh_config().await;
                let after = run.config().head;
                Event::ConfigRefreshed {
                    has_changed: (after.revision(), &after.paused) != (before.revision(), &before.paused),
                }
            };
            self.jobs.push(refresh.boxed());
        }
        if self.watch_due.take_if(|due| *due <= now).is_some() {
            self.jobs
                .push(run.partitions_with_work().map(|partitions| Event::Found { partitions, urgent: false }).boxed());
        }
        while let Some(&(_, place)) = self.agenda.first().filter(|(at, _)| *at <= now) {
            self.unplan(place);
            let entry = &mut self.entries[place];
            entry.is_being_visited = true;
            self.jobs.push(visit(run, entry.partition.clone()).map(move |it| Event::Visited(place, it)).boxed());
        }
        let due = [self.config_due, self.watch_due, self.agenda.first().map(|(at, _)| *at)];
        due.into_iter().flatten().min().unwrap_or(run.budget.send_by)
    }

    fn handle(&mut self, event: Event) {
        let (run, now) = (self.run, self.run.now());
        match event {
            Event::ConfigRefreshed { has_changed } => {
                self.config_due = Some(now + run.bridge.config.ttl().max(MIN_CONFIG_INTERVAL));
                if has_changed {
                    self.look_for_work();
                }
            }
            Event::Found { partitions, urgent } => {
                if matches!(self.wake, Wake::Records(_)) {
                    self.watch_due = Some(now + WATCH_INTERVAL * (1 + partitions.len() / WATCHED_PER_INTERVAL) as u32);
                }
                self.take_in(partitions, urgent);
            }
            Event::ChoresEnded(filled) => self.take_in(filled, true),
            Event::Visited(place, visited) => self.plan_after(place, visited),
        }
    }

    fn look_for_work(&mut self) {
        let (run, wake) = (self.run, self.wake);
        let find = async move {
            let partitions = match wake {
                Wake::Records(names) => run.partitions_named(names).await,
                Wake::Sweep | Wake::Schedule => [run.partitions_with_work().await, run.partitions_to_audit()].concat(),
            };
            Event::Found { partitions, urgent: true }
        };
        self.jobs.push(find.boxed());
        self.jobs.push(run.chores(wake).map(Event::ChoresEnded).boxed());
    }

    fn take_in(&mut self, mut partitions: Vec<Partition>, urgent: bool) {
        // A binding's partitions take turns, and a run may end before all have had one. Starting at a random partition
        // keeps the same ones from always being last.
        let first = (partitions.len() as f64 * self.run.bridge.entropy.fraction()) as usize;
        partitions.rotate_left(first);
        let now = self.run.now();
        for partition in partitions {
            let place = *self.places.entry(partition.lease.clone()).or_insert(self.entries.len());
            if let Some(entry) = self.entries.get_mut(place) {
                entry.partition.may_unlist |= partition.may_unlist;
            } else {
                self.entries.push(Entry {
                    partition,
                    state: State::Due(now),
                    planned: None,
                    is_being_visited: false,
                    is_wanted_again: false,
                    not_before: now,
                    failures: 0,
                });
            }
            let entry = &mut self.entries[place];
            if entry.is_being_visited {
                entry.is_wanted_again |= urgent;
            } else {
                let at = entry.not_before.max(now);
                self.plan(place, at, urgent);
            }
        }
    }

    fn plan_after(&mut self, place: usize, Visited { state, pause }: Visited) {
        let (now, entry) = (self.run.now(), &mut self.entries[place]);
        (entry.state, entry.is_being_visited, entry.not_before) = (state, false, now + pause);
        entry.failures = if state == State::Failed { entry.failures + 1 } else { 0 };
        let (at, is_awaited) = match (state, self.wake) {
            _ if std::mem::take(&mut entry.is_wanted_again) => (now, true),
            (State::Idle, _) | (State::Leased(_), Wake::Sweep) => return,
            (State::Failed, _) if entry.failures >= MAX_FAILURES => return,
            (State::Failed, _) => (now, true),
            (State::Due(at), Wake::Sweep) => (at, at <= now),
            (State::Due(at), Wake::Records(_)) => (at, at.max(entry.not_before) <= now + RETRY_PATIENCE),
            (State::Due(at) | State::Leased(at), Wake::Schedule) => (at, true),
            (State::Leased(_), Wake::Records(names)) => {
                (now + WATCH_INTERVAL, now < self.started + LEASE_PATIENCE && names.contains(&entry.partition.name))
            }
        };
        let at = at.max(entry.not_before);
        self.plan(place, at, is_awaited);
        if state == State::Failed {
            self.config_due = self.config_due.map(|due| due.min(now));
        }
    }

    /// Plans a visit for `at`, unless one is planned for earlier.
    fn plan(&mut self, place: usize, at: Timestamp, is_awaited: bool) {
        let was_awaited = self.awaited.contains(&place);
        let at = self.unplan(place).map_or(at, |earlier| earlier.min(at));
        if at < self.run.budget.send_by {
            self.entries[place].planned = Some(at);
            self.agenda.insert((at, place));
            self.awaited.extend((is_awaited || was_awaited).then_some(place));
        }
    }

    fn unplan(&mut self, place: usize) -> Option<Timestamp> {
        self.awaited.remove(&place);
        let at = self.entries[place].planned.take()?;
        self.agenda.remove(&(at, place));
        Some(at)
    }
}
