//! `pontoon run --live`: this process does what Lambda's triggers and schedule do for a stack.

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join_all, join3};
use parking_lot::Mutex;
use pontoon_aws::{SqsPoller, SqsSource, WebhookQueue};
use pontoon_core::port::config::Document;
use pontoon_core::port::source::{Arrival, Source};
use pontoon_core::route::{QueueRef, Stack};
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Period, Timestamp};
use pontoon_engine::{Fate, Report, Wake};
use tokio::sync::{Notify, watch};

use super::Totals;
use super::reach::{needs_account, queues_to_poll};
use super::signals::Signals;
use crate::cli::Extend;
use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::local::{self, Account, LocalRun, Recipe};
use crate::cli::ops::{StackOptions, caller};
use crate::cli::terminal::{counted, note};

/// What a batch or a sweep may take, as a function's timeout is on Lambda.
const INVOCATION: Duration = Duration::from_secs(60);
/// How often the outbox is swept for records that another process wrote, and a failing queue asked.
const PAUSE: Duration = Duration::from_secs(5);
/// While one waits for a slow destination, the other sweeps.
const DRAINERS: usize = 2;
const STOP: &str = " Interrupt to stop.";
const VISIBILITY_SECONDS: std::ops::RangeInclusive<u64> = 3..=3600;

#[derive(clap::Args)]
#[group(id = "live-options")]
pub(super) struct Options {
    #[command(flatten)]
    account: StackOptions,
    /// Batches of ten at once, for each queue
    #[arg(long, default_value = "4", value_name = "COUNT")]
    concurrency: NonZero<u8>,
    /// How long messages are hidden at a time, and so how soon they come back if this process dies
    #[arg(long, default_value = "30s", value_name = "DURATION")]
    visibility: Period,
    /// The S3 bucket for what does not fit an item of a `dynamodb` store
    #[arg(long, value_name = "NAME")]
    bucket: Option<String>,
}

struct Live {
    local: LocalRun,
    poller: SqsPoller,
    source: SqsSource,
    webhook_queue: Option<WebhookQueue>,
    visibility: Duration,
    stopping: watch::Sender<bool>,
    stored: Notify,
    totals: Mutex<Totals>,
}

pub(super) async fn run(documents: Vec<Document>, state: &Path, options: Options, extend: Extend) -> Result {
    let Options { account, concurrency, visibility: Period(visibility), bucket } = options;
    if !VISIBILITY_SECONDS.contains(&visibility.as_secs()) {
        return Err(Exit::Usage.because("`--visibility` must be from 3s to 1h"));
    }
    let mut signals = Signals::listen().map_err(Failure::unavailable)?;
    let (stack, webhook_queue) = match account.stack {
        Some(_) => account.connect(extend).await.map(|it| (it.settings.stack, it.settings.webhook_queue))?,
        None if !needs_account(&documents, extend).await => (Stack::offline(), None),
        None => (stackless(&account).await?, None),
    };
    let reserved = webhook_queue.as_deref().and_then(QueueRef::from_arn).map(|queue| queue.name);
    let recipe =
        Recipe::new(documents, Some(Account { profile: account.profile, stack, bucket, webhook_queue: reserved }))?;
    let local =
        LocalRun::start(state, recipe, Arc::new(|preview| local::print(&preview)), <_>::default(), extend).await?;
    let queues = queues_to_poll(&local, account.stack.is_some(), webhook_queue.as_deref())?;
    let webhook_queue = webhook_queue.map(|arn| WebhookQueue::new(&local.aws, &arn));
    let (poller, source) = (SqsPoller::new(&local.aws), SqsSource::new(&local.aws));
    let (stopping, stored) = Default::default();
    let totals = Mutex::new(Totals { counts_holds: true, ..Totals::default() });
    let live = Live { local, poller, source, webhook_queue, visibility, stopping, stored, totals };

    let Stack { region, account, .. } = &live.local.stack;
    let sessions = live.local.compiled.sessions.iter().filter(|session| !session.filters.is_empty()).count();
    if sessions > 0 {
        note(format_args!("Holding {}.{}", counted(sessions, "session"), if queues.is_empty() { STOP } else { "" }));
    }
    if sessions == 0 || !queues.is_empty() {
        note(format_args!("Polling {} as account {account} in {region}.{STOP}", counted(queues.len(), "queue")));
    }
    let polls = join_all(queues.iter().flat_map(|queue| (0..concurrency.get()).map(|_| live.poll(queue))));
    let drains = join_all((0..DRAINERS).map(|_| live.drain()));
    let interrupted = async {
        signals.next().await;
        note("Finishing what is in flight. Interrupt again to stop at once; nothing is lost either way.");
        live.stopping.send_replace(true);
        signals.next().await;
    };
    let exit = tokio::select! {
        _ = join3(polls, drains, live.hold_sessions()) => Exit::Done,
        () = interrupted => Exit::Held,
    };
    live.totals.lock().print(0, 0);
    Ok(exit)
}

/// The caller's own account, where queues are known by their real names.
async fn stackless(options: &StackOptions) -> Result<Stack> {
    let (aws, region) = options.aws().await?;
    let caller = caller(&aws).await?;
    let part = |nth| caller.split(':').nth(nth).unwrap_or_default().to_owned();
    Ok(Stack { partition: part(1), region, account: part(4), ..Stack::offline() })
}

impl Live {
    async fn poll(&self, queue: &str) {
        while !*self.stopping.borrow() {
            match self.poller.receive(queue, self.visibility).await {
                Ok(arrivals) if arrivals.is_empty() => {}
                Ok(mut arrivals) => {
                    if let Some(queue) = &self.webhook_queue {
                        arrivals.iter_mut().for_each(|arrival| queue.unwrap(arrival));
                    }
                    self.handle(&arrivals).await;
                }
                Err(fault) => {
                    tracing::warn!(queue, error = %fault, "could not receive");
                    self.rest(PAUSE).await;
                }
            }
        }
    }

    async fn handle(&self, arrivals: &[Arrival]) {
        let ingested = tokio::select! {
            ingested = self.local.bridge.ingress(arrivals, &self.source, SystemClock.now() + INVOCATION) => ingested,
            never = self.keep_hidden(arrivals) => match never {},
        };
        self.note_batch(&ingested.report);
        let settled = arrivals.iter().zip(&ingested.settlements).filter(|(_, settlement)| !settlement.fate.is_held());
        for failed in join_all(settled.map(|(arrival, _)| self.poller.acknowledge(&arrival.receipt))).await {
            failed
                .unwrap_or_else(|fault| tracing::warn!(error = %fault, "could not acknowledge, so it will come again"));
        }
    }

    fn note_batch(&self, report: &Report) {
        self.totals.lock().ingested(report);
        if report.total().count(Fate::Stored) > 0 {
            self.stored.notify_one();
        }
    }

    /// A session that is in trouble has been logged.
    async fn hold_sessions(&self) {
        let mut stopping = self.stopping.subscribe();
        let stop = async move { _ = stopping.wait_for(|stopping| *stopping).await };
        let _ = self.local.bridge.hold_sessions(stop, Timestamp::NEVER, &|report| self.note_batch(report)).await;
    }

    async fn keep_hidden(&self, arrivals: &[Arrival]) -> std::convert::Infallible {
        loop {
            SystemClock.sleep(self.visibility / 3).await;
            let extended =
                join_all(arrivals.iter().map(|arrival| self.source.delay(&arrival.receipt, self.visibility)));
            if let Some(Err(error)) = extended.await.into_iter().find(Result::is_err) {
                tracing::warn!(error, "could not extend visibility, so a message may be handled twice");
            }
        }
    }

    /// A store that fails has been logged, and is tried again like any other.
    async fn drain(&self) {
        while !*self.stopping.borrow() {
            let drained = self.local.bridge.drain(Wake::Sweep, SystemClock.now() + INVOCATION).await;
            self.totals.lock().drained(&drained.report);
            let due = drained.next_due.filter(|_| drained.fault.is_none());
            tokio::select! {
                () = self.rest(due.map_or(PAUSE, |due| due.since(SystemClock.now()).min(PAUSE))) => {}
                () = self.stored.notified() => {}
            }
        }
    }

    /// Ends early if the run is stopping.
    async fn rest(&self, time: Duration) {
        let (clock, mut stopping): (&dyn Clock, _) = (&SystemClock, self.stopping.subscribe());
        clock.until(clock.now() + time, stopping.wait_for(|stopping| *stopping)).await;
    }
}
