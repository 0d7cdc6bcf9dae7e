//! `pontoon replay`, in short requests, so that interrupting it stops the sending soon.

use std::time::Duration;

use indicatif::ProgressBar;
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Period, Timestamp};
use pontoon_engine::redrive::{Action, Outcome, Replayed, Request};
use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde_json::json;

use crate::cli::exit::{Exit, Result};
use crate::cli::ops::output::{Format, Page, counter};
use crate::cli::ops::pacing::{request_size, rest_after};
use crate::cli::ops::site::Site;
use crate::cli::terminal::{note, warn};

const MESSAGES_PER_REQUEST: usize = 1000;
const COUNTED_PER_REQUEST: usize = 20_000;
const BUSY_POLL: Duration = Duration::from_secs(2);
/// Longer than a route's usual `replay_budget`, after which a failing message is given up and the replay goes on.
const WAIT: Period = Period(Duration::from_mins(20));

#[derive(Clone, Debug, clap::Args, Deserialize)]
#[group(id = "replay")]
#[serde(deny_unknown_fields)]
pub(in crate::cli::ops) struct Options {
    pub route: String,
    /// Those that were sent at or after this: RFC 3339, a date, or an age such as 2h
    #[arg(long, value_name = "TIME", required_unless_present_any = ["key", "message_id"])]
    since: Option<String>,
    /// Only those that were sent before this [default: now]
    #[arg(long, value_name = "TIME")]
    before: Option<String>,
    /// Only those with this value of one of the route's `archive.keys`
    #[arg(long, value_name = "NAME=VALUE", conflicts_with = "message_id")]
    key: Option<String>,
    /// Only this message
    #[arg(long, value_name = "ID")]
    message_id: Option<String>,
    /// Only those for which this jq condition holds, such as '.total > 1000'
    #[arg(long = "where", value_name = "JQ")]
    condition: Option<String>,
    /// Only those that ingress settled this way, such as `filtered`; may be repeated
    #[arg(long = "outcome", value_name = "OUTCOME", value_parser = outcome)]
    #[serde(default)]
    outcomes: Vec<Outcome>,
    /// Send to this binding of the route alone, whatever the resolver says
    #[arg(long, value_name = "BINDING")]
    to_binding: Option<String>,
    /// Messages a second
    #[arg(long)]
    rate: Option<f64>,
    /// Count what matches, and send nothing
    #[arg(long)]
    #[serde(default)]
    pub dry_run: bool,
    /// Begin afresh, and do not go on with the same replay that was cut short
    #[arg(long)]
    #[serde(default)]
    restart: bool,
    /// How long to go on while no message settles
    #[arg(long, default_value_t = WAIT, value_name = "DURATION")]
    #[serde(skip, default = "wait")]
    wait: Period,
}

fn wait() -> Period {
    WAIT
}

fn outcome(text: &str) -> Result<Outcome, serde::de::value::Error> {
    Outcome::deserialize(text.into_deserializer())
}

fn settled(reply: &Replayed) -> u64 {
    reply.matched - reply.waiting
}

/// If this fails, the replay has still ended. The same command then only reports it once more.
async fn close(site: &Site, mut request: Request, mut reply: Replayed) -> Replayed {
    request.cursor = reply.cursor.take();
    if request.cursor.is_some()
        && let Err(failure) = site.ask::<Replayed>(&request).await
    {
        warn(format!("could not close the replay: {}", failure.message));
    }
    reply
}

impl Options {
    pub async fn run(self, site: &Site, format: &Format) -> Result {
        let (started, bar) = (SystemClock.now(), counter(if self.dry_run { "counting" } else { "replaying" }));
        let followed = self.follow(site, &bar).await;
        drop(bar);
        let reply = followed.map_err(|failure| match failure.exit {
            Exit::Unavailable if !self.dry_run => failure.with_details(["Run the command again to go on.".into()]),
            _ => failure,
        })?;
        // The two clocks can differ a little.
        if reply.started_at.parse().is_ok_and(|at: Timestamp| at + BUSY_POLL < started) {
            note(format!("This went on with the replay that began at {}.", reply.started_at));
        }
        reply.hints.iter().for_each(warn);
        format.print(&reply, |page| self.write(&reply, page))?;
        Ok(match reply.cursor {
            Some(_) if reply.busy => Exit::Busy,
            Some(_) => Exit::Held,
            None => Exit::failed_if(reply.failed + reply.expired > 0 || reply.overtaken),
        })
    }

    /// Asks until the replay ends, has got nowhere for `wait`, or `bar` is finished by someone who wants it stopped.
    pub async fn follow(&self, site: &Site, bar: &ProgressBar) -> Result<Replayed> {
        let (mut request, mut moved_at, mut last) = (self.request(), SystemClock.now(), Replayed::default());
        loop {
            let started = SystemClock.now();
            let reply: Replayed = site.ask(&request).await?;
            bar.set_position(settled(&reply));
            if reply.ended {
                return Ok(close(site, request, reply).await);
            }
            let is_held_up = reply.busy || reply.retry_at.is_some();
            if !is_held_up || settled(&reply) > settled(&last) {
                moved_at = SystemClock.now();
            }
            if bar.is_finished() || SystemClock.now().since(moved_at) >= self.wait.0 {
                return Ok(reply);
            }
            if let Some(error) = reply.error.as_ref().filter(|_| is_held_up && reply.error != last.error) {
                bar.suspend(|| note(format!("Waiting: {error}")));
            }
            let retry_at = reply.retry_at.as_ref().and_then(|at| at.parse::<Timestamp>().ok());
            let pause =
                retry_at.map_or(BUSY_POLL, |at| at.since(SystemClock.now()).clamp(BUSY_POLL / 4, BUSY_POLL * 5));
            SystemClock.sleep(if is_held_up { pause } else { Duration::ZERO }).await;
            // A replay that was cut short comes with a count that this command did not send.
            let taken = reply.matched.saturating_sub(last.matched).min(request.limit.unwrap_or(0) as u64);
            rest_after(started, taken, request.rate).await;
            if !reply.busy || !self.restart {
                request.cursor.clone_from(&reply.cursor);
            }
            last = reply;
        }
    }

    fn request(&self) -> Request {
        let Self { route, since, before, key, message_id, condition, outcomes, to_binding, dry_run, restart, .. } =
            self.clone();
        let mut request = Request::default();
        let filter = &mut request.filter;
        (filter.route, filter.since, filter.before) = (Some(route), since, before);
        (filter.key, filter.message_id) = (key, message_id);
        filter.condition = condition.map(|program| json!({ "jq": program }));
        filter.outcomes = Some(outcomes).filter(|outcomes| !outcomes.is_empty());
        (request.action, request.to_binding, request.dry_run, request.restart) =
            (Action::Replay, to_binding, dry_run, restart);
        request.rate = self.rate.filter(|_| !dry_run);
        request.limit =
            Some(request_size(request.rate, if dry_run { COUNTED_PER_REQUEST } else { MESSAGES_PER_REQUEST }));
        request
    }

    fn write(&self, reply: &Replayed, page: &mut Page) {
        let Replayed { matched, replayed, filtered, failed, expired, waiting, unreadable, .. } = *reply;
        if self.dry_run {
            page.line(format!("{matched} matched. This was a dry run, so nothing was sent."));
        } else {
            let rare = [(expired, "expired first"), (waiting, "waiting")].into_iter().filter(|(count, _)| *count > 0);
            let rare = String::from_iter(rare.map(|(count, what)| format!(", {count} {what}")));
            page.line(format!(
                "{matched} matched: {replayed} replayed, {filtered} filtered, {failed} dead-lettered{rare}."
            ));
        }
        if unreadable > 0 {
            page.line(format!("{unreadable} more were left out, because the condition could not read them."));
        }
        reply.error.iter().for_each(|error| page.line(format!("The last error: {error}")));
        if reply.cursor.is_some() {
            page.line("It has not ended. Run the command again to go on.");
        }
    }
}
