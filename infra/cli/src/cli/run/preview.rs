//! A run with no account: input from a file, and each send printed.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use pontoon_core::port::config::Document;
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Entropy, Envelope, Fault, Message, Reason, Timestamp};
use pontoon_engine::{Fate, Wake};
use pontoon_testkit::MemorySource;

use super::Totals;
use crate::cli::Extend;
use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::input::{Addressing, Events, Feed, Piece};
use crate::cli::local::{self, GivenAnswers, LocalRun, Recipe, Show};
use crate::cli::terminal::{counted, note};

/// There is no queue to keep held messages, so they are in memory, and reading waits when they come to this.
const MAX_HELD_BYTES: usize = 64 << 20;
/// What a held message takes beside its body and headers.
const BYTES_PER_HELD: usize = 1024;
/// Short, because the next run waits this long for the leases of one that was killed.
const INVOCATION: Duration = Duration::from_secs(10);

pub(super) async fn run(
    documents: Vec<Document>,
    state: &Path,
    input: Option<PathBuf>,
    addressing: &Addressing,
    answers: GivenAnswers,
    wait: Duration,
    extend: Extend,
) -> Result {
    let closed = Arc::new(OnceLock::new());
    let noting = closed.clone();
    let show: Show =
        Arc::new(move |preview| local::print(&preview).inspect_err(|fault| drop(noting.set(fault.clone()))));
    let local = LocalRun::start(state, Recipe::new(documents, None)?, show, answers, extend).await?;
    if addressing.route.is_some() {
        addressing.route(&local.compiled.config)?;
    }
    let (source, condemned, totals) = (MemorySource::new(Arc::new(SystemClock)), HashMap::new(), Totals::default());
    let mut run = PreviewRun {
        local,
        source,
        condemned,
        totals,
        closed,
        unrouted: false,
        held_bytes: 0,
        wait,
        polled_at: Timestamp::default(),
        cut_short: HashSet::new(),
    };

    let fed = match input {
        Some(path) => run.feed(Feed::start(path, Events::of(&run.local.compiled.config, extend)), addressing).await,
        None => {
            note("There is no `--input`, so only what an earlier run left in the outbox is sent.");
            Ok(())
        }
    };
    let finished = run.finish(SystemClock.now() + run.wait).await;
    let held = run.source.messages().len();
    let waiting = run.local.bridge.status().await.map(|status| status.backlog());
    run.totals.print(held, waiting.clone().unwrap_or(0));
    fed.and(finished)?;
    if run.unrouted {
        note("No route reads the source that the event names, or the topic; `--route ID` sends its records to one.");
    } else if held > 0 {
        note("A queue would keep the held messages. Here they end with the run, unless `--wait` gives them time.");
    }
    Ok(if held + waiting? > 0 { Exit::Held } else { Exit::Done })
}

struct PreviewRun {
    local: LocalRun,
    source: MemorySource,
    /// The faults of an event's unreadable records, by message id.
    condemned: HashMap<String, Fault>,
    totals: Totals,
    /// Why stdout takes no more.
    closed: Arc<OnceLock<Fault>>,
    unrouted: bool,
    held_bytes: usize,
    /// What is left of `--wait`.
    wait: Duration,
    /// When the last poll began. A message that has become visible since then is due.
    polled_at: Timestamp,
    /// The ids of the messages that are held only because an invocation ran out of time, as on a large split.
    cut_short: HashSet<String>,
}

fn held_size(message: &Message) -> usize {
    message.envelope.size() + BYTES_PER_HELD
}

impl PreviewRun {
    async fn feed(&mut self, mut feed: Feed, addressing: &Addressing) -> Result<()> {
        let (run, mut refused) = (Entropy::from_os().token(), 0);
        // Lines are read faster than the clock ticks, so this keeps their order, between runs too.
        let (first, mut count) = (u128::from(SystemClock.now().as_millis()) * 1_000_000, 0);
        loop {
            let pieces = feed.batch().await;
            if pieces.is_empty() {
                feed.finish()?;
                let refusals = || Exit::Failed.because(format!("{} refused", counted(refused, "request")));
                return if refused == 0 { Ok(()) } else { Err(refusals()) };
            }
            if !self.wait_for_room().await? {
                let full = format!("{} MiB of messages are held", MAX_HELD_BYTES >> 20);
                return Err(Exit::Held.because(format!(
                    "{full}, so the input after the first {count} was not read; `--wait` gives them time to go"
                )));
            }
            let LocalRun { compiled, stack, .. } = &self.local;
            for piece in pieces {
                count += 1;
                let (config, id) = (&compiled.config, format!("{}-{count}", &run[..8]));
                let message = match piece {
                    Piece::Body(body) => {
                        let mut envelope = Envelope::new(id, body, SystemClock.now());
                        envelope.sequence = Some(first + count);
                        addressing.message(envelope, config, stack)?
                    }
                    Piece::DeadLetter(mut message, route) => {
                        message.envelope.sequence = Some(first + count);
                        addressing.dead_letter(*message, route, config, stack)?
                    }
                    Piece::Request(posted) => match addressing.request(*posted, id, compiled).await {
                        Ok(message) => message,
                        Err(refusal) => {
                            note(refusal.message);
                            refused += 1;
                            continue;
                        }
                    },
                    Piece::Record(arrival) => {
                        let arrival = addressing.record(*arrival, config, stack)?;
                        self.condemned.extend(arrival.fault.map(|fault| (arrival.message.envelope.id.clone(), fault)));
                        arrival.message
                    }
                };
                self.held_bytes += held_size(&message);
                self.source.send(message);
            }
            if self.poll().await? {
                self.drain().await?;
            }
        }
    }

    /// Says whether there is room for more input, after spending `--wait` on making some.
    async fn wait_for_room(&mut self) -> Result<bool> {
        while self.held_bytes > MAX_HELD_BYTES {
            let (now, end) = (SystemClock.now(), SystemClock.now() + self.wait);
            let Some(due) = self.source.first_visible_from(self.polled_at).filter(|due| *due < end) else {
                return Ok(false);
            };
            SystemClock.sleep(due.since(now)).await;
            self.poll().await?;
            self.wait = end.since(SystemClock.now());
        }
        Ok(true)
    }

    /// Handles every message that is due, and says whether any went to the outbox.
    async fn poll(&mut self) -> Result<bool> {
        let mut stored = false;
        self.polled_at = SystemClock.now();
        for queue in self.source.queues() {
            // All at once, so that messages which are held again cannot keep this going.
            let mut arrivals = self.source.receive(&queue, usize::MAX, Duration::from_hours(12));
            for arrival in &mut arrivals {
                arrival.fault = self.condemned.get(&arrival.message.envelope.id).cloned();
            }
            if arrivals.is_empty() {
                continue;
            }
            let ingested = self.local.bridge.ingress(&arrivals, &self.source, SystemClock.now() + INVOCATION).await;
            self.totals.ingested(&ingested.report);
            for (arrival, settlement) in arrivals.iter().zip(ingested.settlements) {
                stored |= settlement.fate == Fate::Stored;
                let reason = settlement.fault.map(|fault| fault.reason);
                self.unrouted |= reason == Some(Reason::NO_ROUTE);
                self.cut_short.remove(&arrival.message.envelope.id);
                if reason == Some(Reason::DEADLINE) {
                    self.cut_short.insert(arrival.message.envelope.id.clone());
                }
                if !settlement.fate.is_held() {
                    self.held_bytes -= held_size(&arrival.message);
                    self.source.delete(&arrival.receipt);
                }
            }
        }
        self.check_stdout().map(|()| stored)
    }

    /// Returns when records fall due, and when a killed run's leases end.
    async fn drain(&mut self) -> Result<(Option<Timestamp>, Option<Timestamp>)> {
        let drained = self.local.bridge.drain(Wake::Sweep, SystemClock.now() + INVOCATION).await;
        self.totals.drained(&drained.report);
        self.check_stdout()?;
        drained.fault.map_or(Ok((drained.next_due, drained.busy_until)), |fault| Err(Failure::unavailable(fault)))
    }

    /// Goes on until nothing more is due by `end`, or by now if that is later, and until every message has had its turn.
    async fn finish(&mut self, end: Timestamp) -> Result<()> {
        self.check_stdout()?;
        loop {
            let (next_due, busy_until) = self.drain().await?;
            let now = SystemClock.now();
            let retries = [
                next_due.filter(|due| *due <= end.max(now)),
                self.source.first_visible_from(self.polled_at).filter(|at| *at <= end || !self.cut_short.is_empty()),
            ];
            let Some(next) = retries.into_iter().chain([busy_until]).flatten().min() else { return Ok(()) };
            if Some(next) == busy_until {
                note("Waiting for the leases of a run that was killed to end.");
            }
            SystemClock.sleep(next.since(now)).await;
            self.poll().await?;
        }
    }

    fn check_stdout(&self) -> Result<()> {
        self.closed.get().map_or(Ok(()), |fault| Err(Exit::Failed.because(&fault.detail)))
    }
}
