//! Holding the sessions on MQTT brokers: what Lambda's triggers do for a queue or a stream.
//!
//! For each session, until it is told to stop, a `Shift`:
//!
//! 1. Takes the session's `lease`, if others may want it, or stands by until it can.
//! 2. Connects, and brings the broker's subscriptions in line with the config. See `filters`.
//! 3. Hands what has come to ingress, a batch at a time, and then sends the PUBACKs. See `relay`.
//! 4. Connects again if the connection is lost. The broker then sends again all that had no PUBACK.

mod filters;
mod lease;
mod relay;

use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Either, Shared, join_all, select};
use parking_lot::Mutex;
use pontoon_core::route::{Backoff, Session, SessionMode};
use pontoon_core::{Fault, Timestamp};

use crate::Bridge;
use crate::budget::TimeBudget;
use crate::config::Active;
use crate::report::{Fate, Report};

const RECONNECTING: Backoff = Backoff {
    initial_interval: Duration::from_millis(500),
    max_interval: Duration::from_secs(10),
    multiplier: 2.0,
    jitter: 0.2,
};

/// One copy's time with one session.
struct Shift<'a> {
    bridge: &'a Bridge,
    active: &'a Active,
    session: &'a Session,
    budget: TimeBudget,
    stop: Shared<BoxFuture<'a, ()>>,
    on_batch: &'a (dyn Fn(&Report) + Sync),
    /// Names this shift as the lease's holder, and begins the ids of its messages.
    token: String,
    /// The sequence number of the last message.
    sequence: Mutex<u128>,
    /// How often in a row the session could not be opened.
    failures: Mutex<u32>,
    /// What is wrong with the session now.
    trouble: Mutex<Option<Fault>>,
}

impl Bridge {
    /// Takes messages from each session of the config until `stop`, and returns before `deadline`. `on_batch` is told
    /// how each batch ended. Fails if a session was in trouble at the end. With no session, it makes no call.
    pub async fn hold_sessions(
        &self,
        stop: impl Future<Output = ()> + Send,
        deadline: Timestamp,
        on_batch: &(dyn Fn(&Report) + Sync),
    ) -> Result<(), Fault> {
        let budget = self.budget(deadline);
        // With no config there is nothing to hold, and the other handlers report why.
        if !self.config.current(&budget).await.is_ok_and(|active| !active.compiled.sessions.is_empty()) {
            return Ok(());
        }
        // A config that is out of date could unsubscribe a filter that the last holder has just added.
        self.config.expire().await;
        let active = &self.config.current(&budget).await?;
        let stop = self.clock.until(budget.send_by, stop).map(drop).boxed().shared();
        let shifts = active.compiled.sessions.iter().map(|session| {
            let (stop, token) = (stop.clone(), self.entropy.token());
            let (sequence, failures, trouble) = Default::default();
            Shift { bridge: self, active, session, budget, stop, on_batch, token, sequence, failures, trouble }.run()
        });
        join_all(Vec::from_iter(shifts)).await.into_iter().flatten().next().map_or(Ok(()), Err)
    }
}

impl Shift<'_> {
    async fn run(self) -> Option<Fault> {
        while let Err(fault) = self.take_turn().await {
            let failures = self.failures.lock().saturating_add(1);
            *self.failures.lock() = failures;
            tracing::warn!(session = self.session.id, error = %fault, "the session is not connected");
            self.note_trouble(fault).await;
            if !self.rest(RECONNECTING.wait(failures, self.bridge.entropy.fraction())).await {
                break;
            }
        }
        self.trouble.into_inner()
    }

    async fn take_turn(&self) -> Result<(), Fault> {
        if !self.unless_stopped(self.is_needed()).await.unwrap_or(Ok(false))? {
            return Ok(());
        }
        // On Lambda one invocation can overlap the next, and the two would keep taking the session from each other.
        match self.session.mode == SessionMode::Exclusive || self.bridge.config.is_clustered() {
            true => self.under_lease(self.attend()).await,
            false => self.attend().await,
        }
    }

    /// One connection, from its start to its end.
    async fn attend(&self) -> Result<(), Fault> {
        let open = async {
            let mut connection = self.session.broker.connect().await?;
            self.subscribe(&mut *connection).await?;
            Ok::<_, Fault>(connection)
        };
        let Some(mut connection) = self.unless_stopped(open).await.transpose()? else { return Ok(()) };
        tracing::info!(session = self.session.id, "the session is connected");
        while let Some(publications) = self.unless_stopped(connection.receive()).await.transpose()? {
            self.relay(&mut *connection, publications).await?;
            *self.failures.lock() = 0;
        }
        self.bridge.clock.until(self.budget.answer_by, connection.close()).await;
        Ok(())
    }

    /// `status` then shows each of the session's routes as failing.
    async fn note_trouble(&self, fault: Fault) {
        let detail = format!("the session `{}`: {}", self.session.id, fault.detail);
        let (fault, now) = (Fault::new(fault.class, fault.reason, detail), self.bridge.clock.now());
        self.routes().for_each(|route| self.bridge.note_trouble(route, Fate::Retried, &fault, now, Duration::ZERO));
        *self.trouble.lock() = Some(fault);
        self.bridge.clock.until(self.budget.answer_by, self.bridge.write_troubles()).await;
    }

    async fn note_recovery(&self) {
        if self.trouble.lock().take().is_some() {
            self.routes().for_each(|route| self.bridge.note_recovery(route, None));
            self.bridge.clock.until(self.budget.answer_by, self.bridge.write_troubles()).await;
        }
    }

    fn routes(&self) -> impl Iterator<Item = &str> {
        let (routes, address) = (self.active.config.routes.iter(), self.session.address());
        routes.filter(move |route| route.receiver.queue.name == address).map(|route| route.id.as_str())
    }

    /// Nothing if the shift ends first.
    async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        match select(self.stop.clone(), Box::pin(work)).await {
            Either::Left(_) => None,
            Either::Right((done, _)) => Some(done),
        }
    }

    /// Says whether the shift goes on.
    async fn rest(&self, time: Duration) -> bool {
        self.unless_stopped(self.bridge.clock.sleep(time)).await.is_some()
    }
}
