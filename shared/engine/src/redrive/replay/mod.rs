//! The action `replay`: archived messages go through today's route again, in source order within a key.
//!
//! A replay is a stored `Job`, named by what was asked for. So the same request goes on with it after a kill, under the
//! same delivery ids. For each page:
//!
//! 1. Read the job. Fill the page with those of its waiting messages that are due, and then with the next ones of the
//!    archive.
//! 2. Take the job's lease, unless the job has changed meanwhile.
//! 3. Send the page: one key's messages in order, and different keys side by side. A message that is held joins the
//!    waiting ones, and so do the later messages of its key.
//! 4. Write the history, and then store the job as the lease is released.
//!
//! A job that has ended is *closed* by one more request with its cursor, which shows that the caller has heard of the
//! end. Otherwise a lost last reply would make the same request begin afresh, and send everything again.

mod job;
mod page;
mod selection;
mod sending;
mod settler;

use std::time::Duration;

use pontoon_core::digest::digest;
use pontoon_core::port::store::encode;
use pontoon_core::route::Route;
use pontoon_core::text::unknown;
use pontoon_core::{Fault, Timestamp};

use self::job::Job;
pub use self::job::Replayed;
use self::selection::Selection;
use super::cursor::{read_cursor, write_cursor};
use super::filter::Matcher;
use super::pace::Pace;
use super::{Error, Serving};
use crate::archive::{Choice, Playback, Shelf};
use crate::lease::Lease;
use crate::pipeline::paused;
use crate::report::Report;

/// How long a request waits for the archive to be gathered, and for a waiting message to fall due.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long a job is stored after it was last written. Each different replay has a job, so they would pile up.
const JOB_LIFE: Duration = Duration::from_hours(14 * 24);

/// One request's share of a replay.
struct Replay<'a> {
    serving: Serving<'a>,
    route: &'a Route,
    shelf: &'a Shelf<'a>,
    selection: Selection<'a>,
    pace: Pace,
}

fn removed(route: &str) -> Error {
    Error::Invalid(format!("the route `{route}` has left the config, so nothing can go through it"))
}

impl Serving<'_> {
    pub(super) async fn replay(&self, matcher: &Matcher<'_>, report: &mut Report) -> Result<Replayed, Error> {
        let Self { bridge, active, request, .. } = *self;
        self.check_archive()?;
        let id = request.filter.route.as_deref().unwrap_or_default();
        let route = active.route(id).ok_or_else(|| removed(id))?;
        if let Some(binding) = request.to_binding.as_deref().filter(|id| route.binding(id).is_none()) {
            let known = route.bindings.iter().map(|binding| binding.id.as_str());
            return Err(Error::Invalid(format!("in the route `{id}`, {}", unknown("binding", binding, known))));
        }
        let (shelf, selection) = (&bridge.shelf(active, id)?, Selection::new(self, route)?);
        let replay = Replay { serving: *self, route, shelf, selection, pace: Pace::new(request.rate) };
        let new = Job::new(bridge, matcher.times());
        let mut reply = match request.dry_run {
            true => Replayed { replay: None, ..replay.count(new).await? },
            false => replay.run(new, report).await?,
        };
        if let Some(sought) = replay.selection.sought.filter(|_| reply.matched == 0 && reply.ended) {
            reply.hints.extend(self.search_hints(&sought));
        }
        Ok(reply)
    }
}

impl<'a> Replay<'a> {
    fn now(&self) -> Timestamp {
        self.serving.bridge.clock.now()
    }

    /// Whether this request may take on more, now that it has taken `taken` messages from the archive.
    fn has_room(&self, taken: u64) -> bool {
        let Serving { request, budget, .. } = self.serving;
        request.limit.is_none_or(|limit| taken < limit as u64)
            && self.now().max(self.pace.next_start()) < budget.send_by
    }

    /// A walk from where `job` stands. Nothing while some of its messages may have yet to be gathered. One that was
    /// sent long ago may have settled only just now.
    async fn playback(&self, job: &Job) -> Result<Option<Playback<'a>>, Error> {
        let Serving { bridge, active, budget, .. } = self.serving;
        if !job.has_begun() {
            let complete_to = bridge.refresh_archive(active, job.started_at, PATIENCE, budget.send_by).await?;
            if complete_to < Some(job.started_at) {
                return Ok(None);
            }
        }
        Ok(Some(
            Playback::new(self.shelf, job.sent.clone(), self.selection.sought.as_ref(), job.position.clone()).await?,
        ))
    }

    /// A dry run stores nothing, so its cursor is the whole job.
    async fn count(&self, new: Job) -> Result<Replayed, Error> {
        let mut job = self.serving.request.cursor.as_deref().map_or(Ok(new), read_cursor)?;
        let Some(mut playback) = self.playback(&job).await? else { return Ok(job.ungathered(write_cursor(&job))) };
        let before = job.counts.matched;
        while !job.is_read && self.has_room(job.counts.matched - before) {
            self.next(&mut playback, &mut job).await?;
        }
        job.is_closed = job.is_read;
        Ok(job.reply(write_cursor(&job)))
    }

    /// Moves `job` past the next message of the archive, and counts that.
    async fn next(&self, playback: &mut Playback<'_>, job: &mut Job) -> Result<Option<Choice>, Error> {
        let choice = playback.next(&|entry, block| self.selection.choose(entry, block)).await?;
        job.position.clone_from(&playback.position);
        job.is_read = choice.is_none();
        job.counts.unreadable += u64::from(choice == Some(Choice::Unreadable));
        job.counts.matched += u64::from(matches!(choice, Some(Choice::Wanted { .. })));
        Ok(choice)
    }

    async fn run(&self, new: Job, report: &mut Report) -> Result<Replayed, Error> {
        let Serving { bridge, request, budget, .. } = self.serving;
        let name = digest([encode(&request.filter), request.to_binding.clone().unwrap_or_default()]);
        let lease =
            Lease::read(&bridge.leases(self.serving.active), &format!("@replay/{}/{name}", self.route.id)).await?;
        let mut lease = lease.expiring_at(self.now() + JOB_LIFE);
        let Some(mut job) = self.resume(&mut lease, new).await? else {
            return Ok(lease.note().unwrap_or_default().busy());
        };
        if job.has_ended() {
            job.is_closed |= request.cursor.is_some();
            lease.leave_note(Some(job.clone())).await?;
            return Ok(job.reply(job.id.clone()));
        }
        let Some(mut playback) = self.playback(&job).await? else { return Ok(job.ungathered(job.id.clone())) };
        job.was_overtaken |= job.has_begun() && !job.is_read && playback.is_overtaken();
        let (owner, before) = (bridge.entropy.token(), job.counts.matched);
        while !job.has_ended() && self.has_room(job.counts.matched - before) {
            let active = self.serving.latest_config().await;
            let route = active.route(&self.route.id).ok_or_else(|| removed(&self.route.id))?;
            let unwritten = bridge.check_history(&active, &route.id, budget.send_by).await.err();
            if let Some(fault) = active.is_paused(&route.id).then(paused).or(unwritten) {
                return Ok(self.held_up(&job, &fault));
            }
            let room = request.limit.map_or(usize::MAX, |limit| limit - (job.counts.matched - before) as usize);
            let page = self.read_page(&mut playback, &mut job, room).await?;
            if page.is_empty() && job.is_stalled() {
                let wait = job.next_due().unwrap_or_default().since(self.now());
                if wait > PATIENCE.min(budget.send_by.since(self.now())) {
                    break;
                }
                bridge.clock.sleep(wait).await;
                continue;
            }
            bridge.clock.sleep(self.pace.next_start().since(self.now())).await;
            let deadline = self.serving.page_deadline(&route.policy);
            if lease.take(&owner, self.now(), deadline).await?.is_none() {
                return Ok(lease.note().unwrap_or_default().busy());
            }
            self.send_page(&active, route, &bridge.budget(deadline), page, &mut job, report).await;
            // If this fails the job stays as it was, and the page is sent again.
            let written = bridge.write_history(&active, &route.id, budget.record_by).await;
            lease.release(&owner, None, if written.is_ok() { Some(job.clone()) } else { lease.note() }).await?;
            written?;
        }
        Ok(job.reply(job.id.clone()))
    }

    /// The job to go on with, stored. Nothing if another request is at work on it.
    async fn resume(&self, lease: &mut Lease<Option<Job>>, new: Job) -> Result<Option<Job>, Error> {
        let request = self.serving.request;
        let stored = match &request.cursor {
            None => lease.note().filter(|job| job.can_be_resumed(self.now()) && !request.restart),
            Some(id) => {
                let replaced = || {
                    Error::Invalid(
                        "`cursor` is not that of this replay, which may have been restarted or have expired".into(),
                    )
                };
                Some(lease.note().filter(|job| job.id == *id).ok_or_else(replaced)?)
            }
        };
        if lease.terms().holder(self.now()).is_some() {
            return Ok(None);
        }
        if stored.is_some() {
            return Ok(stored);
        }
        lease.leave_note(Some(new.clone())).await?;
        Ok(lease.note().filter(|job| job.id == new.id))
    }

    fn held_up(&self, job: &Job, fault: &Fault) -> Replayed {
        let retry_at = Some((self.now() + PATIENCE).to_string());
        Replayed { error: Some(fault.to_string()), retry_at, ..job.reply(job.id.clone()) }
    }
}
