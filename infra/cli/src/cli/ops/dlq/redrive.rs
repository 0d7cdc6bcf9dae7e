//! `pontoon dlq redrive`, in short requests, so that interrupting it stops the sending soon.

use std::path::PathBuf;
use std::time::Duration;

use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Period};
use pontoon_engine::redrive::{Action, Redriven, Request};
use serde::Serialize;

use super::Filter;
use crate::cli::exit::{Exit, Result};
use crate::cli::files::read_text;
use crate::cli::ops::output::{Format, progress};
use crate::cli::ops::site::Site;
use crate::cli::terminal::{note, warn};

const ENTRIES_PER_REQUEST: usize = 200;
const SECONDS_PER_PACED_REQUEST: f64 = 5.0;
const BUSY_POLL: Duration = Duration::from_secs(2);
/// After this many replies in a row that got nowhere, the next would not either.
const MAX_STALLS: u32 = 3;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "redrive")]
pub(in crate::cli::ops) struct Options {
    #[command(flatten)]
    filter: Filter,
    /// The most to redrive
    #[arg(long, value_name = "COUNT")]
    limit: Option<usize>,
    /// Messages a second
    #[arg(long)]
    rate: Option<f64>,
    /// Count what matches, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Send this in the place of the body of the one entry in --id
    #[arg(long, value_name = "TEXT", conflicts_with = "body_file")]
    body: Option<String>,
    /// The same, from a file
    #[arg(long, value_name = "FILE")]
    body_file: Option<PathBuf>,
    /// Send to this binding of the route, whatever the resolver says
    #[arg(long, value_name = "BINDING")]
    to_binding: Option<String>,
    /// How long to wait for a route that another redrive holds, or held when it was killed
    #[arg(long, default_value = "2m", value_name = "DURATION")]
    wait: Period,
}

#[derive(Default, Serialize)]
struct Totals {
    matched: u64,
    redriven: u64,
    failed: u64,
    deferred: u64,
    busy: bool,
    /// Why the last entry that failed or was deferred did.
    error: Option<String>,
}

impl Options {
    pub(super) async fn run(self, site: &Site, format: &Format) -> Result {
        let mut request = self.filter.request(Action::Redrive);
        let read = |path: &PathBuf| read_text(path).map_err(|error| Exit::Usage.because(format_args!("{error:#}")));
        request.body = self.body_file.as_ref().map(read).transpose()?.or(self.body.clone());
        (request.rate, request.to_binding, request.dry_run) = (self.rate, self.to_binding.clone(), true);

        let mut totals = Totals::default();
        self.follow(site, request.clone(), 0, &mut totals).await?;
        if !self.dry_run && totals.matched > 0 {
            request.dry_run = false;
            let expected = std::mem::take(&mut totals).matched;
            self.follow(site, request, expected, &mut totals).await.map_err(|failure| {
                let done = totals.redriven;
                failure.with_details([format!("At least {done} went through. Run the command again for the rest.")])
            })?;
        }

        let Totals { matched, redriven, failed, deferred, busy, .. } = totals;
        format.print(&totals, |page| {
            if self.dry_run {
                return page.line(format!("{matched} matched. This was a dry run, so nothing was changed."));
            }
            page.line(format!("{matched} matched: {redriven} redriven, {failed} failed again, {deferred} deferred."));
            totals.error.iter().for_each(|error| page.line(format!("The last error: {error}")));
            if busy {
                page.line("Another redrive holds the route. Run the command again when that has ended.");
            }
        })?;
        Ok(if busy { Exit::Busy } else { Exit::failed_if(failed + deferred > 0) })
    }

    async fn follow(&self, site: &Site, mut request: Request, expected: u64, totals: &mut Totals) -> Result<()> {
        let bar = progress(if request.dry_run { "counting" } else { "redriving" }, expected);
        let rate = self.rate.filter(|_| !request.dry_run);
        let paced = rate.map(|rate| (rate * SECONDS_PER_PACED_REQUEST).ceil() as usize);
        let step = if request.dry_run { usize::MAX } else { paced.unwrap_or(ENTRIES_PER_REQUEST) };
        let (limit, mut busy_since, mut stalls) = (self.limit.unwrap_or(usize::MAX), None, 0);
        loop {
            let started = SystemClock.now();
            request.limit = Some(step.min(limit - totals.matched as usize)).filter(|room| *room < usize::MAX);
            let reply: Redriven = site.ask(&request).await?;
            totals.add(&reply);
            bar.inc(reply.matched);
            if reply.cursor.is_none() || totals.matched as usize >= limit {
                reply.hints.iter().filter(|_| totals.matched == 0 && request.dry_run).for_each(warn);
                return Ok(());
            }

            let stalled = reply.matched == 0 && !reply.busy && reply.cursor == request.cursor;
            stalls = if stalled { stalls + 1 } else { 0 };
            if stalls == MAX_STALLS {
                return Err(Exit::Unavailable.because("the redrive gets nowhere: each request runs out of time"));
            }
            busy_since = busy_since.filter(|_| reply.busy && reply.matched == 0);
            if reply.busy {
                let since = *busy_since.get_or_insert_with(|| {
                    bar.suspend(|| note("Another redrive holds the route, or did when it was killed. Waiting."));
                    started
                });
                if SystemClock.now().since(since) >= self.wait.0 {
                    return Ok(());
                }
                SystemClock.sleep(BUSY_POLL).await;
            }
            // A request paces its own messages, and knows nothing of the one before.
            let share = rate.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(reply.matched as f64 / rate));
            SystemClock.sleep((started + share).since(SystemClock.now())).await;
            request.cursor = reply.cursor;
        }
    }
}

impl Totals {
    fn add(&mut self, reply: &Redriven) {
        self.matched += reply.matched;
        self.redriven += reply.redriven;
        self.failed += reply.failed;
        self.deferred += reply.deferred;
        self.busy = reply.busy;
        self.error = reply.error.clone().or(self.error.take());
    }
}
