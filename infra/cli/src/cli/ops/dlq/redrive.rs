//! `pontoon dlq redrive`, in short requests, so that interrupting it stops the sending soon.

use std::path::PathBuf;
use std::time::Duration;

use indicatif::ProgressBar;
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Period};
use pontoon_engine::redrive::{Action, Redriven};
use serde::{Deserialize, Serialize};

use super::Filter;
use crate::cli::exit::{Exit, Result};
use crate::cli::files::read_text;
use crate::cli::ops::output::{Format, progress};
use crate::cli::ops::pacing::{request_size, rest_after};
use crate::cli::ops::site::Site;
use crate::cli::terminal::{note, warn};

const ENTRIES_PER_REQUEST: usize = 200;
const WAIT: Period = Period(Duration::from_mins(2));
const BUSY_POLL: Duration = Duration::from_secs(2);
/// After this many replies in a row that got nowhere, the next would not either.
const MAX_STALLS: u32 = 3;

#[derive(Clone, Debug, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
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
    #[serde(skip)]
    dry_run: bool,
    /// Send this in the place of the body of the one entry in --id
    #[arg(long, value_name = "TEXT", conflicts_with = "body_file")]
    body: Option<String>,
    /// The same, from a file
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    body_file: Option<PathBuf>,
    /// Send to this binding of the route, whatever the resolver says
    #[arg(long, value_name = "BINDING")]
    to_binding: Option<String>,
    /// How long to wait for a route that another redrive holds, or held when it was killed
    #[arg(long, default_value_t = WAIT, value_name = "DURATION")]
    #[serde(skip, default = "wait")]
    wait: Period,
}

fn wait() -> Period {
    WAIT
}

#[derive(Default, Serialize)]
pub(in crate::cli::ops) struct Totals {
    matched: u64,
    redriven: u64,
    failed: u64,
    deferred: u64,
    busy: bool,
    /// Why the last entry that failed or was deferred did.
    error: Option<String>,
}

impl Options {
    pub(super) async fn run(mut self, site: &Site, format: &Format) -> Result {
        let read = |path: &PathBuf| read_text(path).map_err(|error| Exit::Usage.because(format_args!("{error:#}")));
        self.body = self.body_file.as_ref().map(read).transpose()?.or(self.body);

        let mut totals = Totals::default();
        self.follow(site, true, &progress("counting", 0), &mut totals).await?;
        if !self.dry_run && totals.matched > 0 {
            totals = self.redrive(site, &progress("redriving", totals.matched)).await?;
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

    /// It stops early if `bar` is finished.
    pub async fn redrive(&self, site: &Site, bar: &ProgressBar) -> Result<Totals> {
        let mut totals = Totals::default();
        self.follow(site, false, bar, &mut totals).await.map_err(|failure| {
            let done = totals.redriven;
            failure.with_details([format!("At least {done} went through. Run it again for the rest.")])
        })?;
        Ok(totals)
    }

    async fn follow(&self, site: &Site, dry_run: bool, bar: &ProgressBar, totals: &mut Totals) -> Result<()> {
        let mut request = self.filter.request(Action::Redrive);
        (request.body, request.to_binding) = (self.body.clone(), self.to_binding.clone());
        (request.rate, request.dry_run) = (self.rate, dry_run);
        let rate = self.rate.filter(|_| !dry_run);
        let step = if dry_run { usize::MAX } else { request_size(rate, ENTRIES_PER_REQUEST) };
        let (limit, mut busy_since, mut stalls) = (self.limit.unwrap_or(usize::MAX), None, 0);
        loop {
            let started = SystemClock.now();
            request.limit = Some(step.min(limit - totals.matched as usize)).filter(|room| *room < usize::MAX);
            let reply: Redriven = site.ask(&request).await?;
            totals.add(&reply);
            bar.inc(reply.matched);
            if reply.cursor.is_none() || totals.matched as usize >= limit || bar.is_finished() {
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
            rest_after(started, reply.matched, rate).await;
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
