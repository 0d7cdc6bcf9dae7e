//! What the engine tells a processor and lends it: the time left, shared state, and memory.

use std::borrow::Cow;

use crate::fault::{Fault, Reason};
use crate::part::Part;
use crate::pool::{Holder, Pool, Share, request_size};
use crate::port::state::State;
use crate::time::{Clock, Entropy, Timestamp};

/// What a processor knows about the message's surroundings.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Context<'a> {
    pub route: &'a str,
    /// The binding whose `processors` are running, or `None` for the route's own.
    pub binding: Option<&'a str>,
    /// After a split, which part the message is.
    pub part: Option<&'a Part>,
    /// How many times an operator has redriven the message. A replay counts as the first.
    pub redrives: u32,
    /// Whether its source has handed it over before.
    pub was_held: bool,
    /// Whether it comes straight from a stream or a session, and is stored in the outbox if it is deferred. A processor
    /// should then defer it and not wait, since its whole shard or session would wait too.
    pub may_park: bool,
    /// When the invocation ends. Anything claimed in [`Context::state`] should expire soon after.
    pub deadline: Timestamp,
    /// When the chain is dropped if it has not finished. That can spend an attempt, so a processor
    /// that waits for a store should defer the message before this.
    pub cut_off: Timestamp,
    /// State that every copy of the function shares.
    pub state: &'a State,
    pub clock: &'a dyn Clock,
    pub entropy: &'a Entropy,
    /// The process's memory for bodies. See [`Context::reserve`].
    pub memory: Option<&'a Pool>,
    /// The process's memory and sockets for calls. See [`Context::reserve_request`].
    pub requests: Option<&'a Pool>,
}

impl<'a> Context<'a> {
    pub fn new(route: &'a str, deadline: Timestamp, state: &'a State, clock: &'a dyn Clock) -> Self {
        let entropy = state.entropy();
        Self {
            route,
            binding: None,
            part: None,
            redrives: 0,
            was_held: false,
            may_park: false,
            deadline,
            cut_off: deadline,
            state,
            clock,
            entropy,
            memory: None,
            requests: None,
        }
    }

    /// Names the chain that is running: `ROUTE`, or `ROUTE/BINDING`. One processor can be in several chains that all see
    /// the same message, so what it stores about a message belongs under this.
    pub fn chain(&self) -> Cow<'a, str> {
        self.binding.map_or(self.route.into(), |binding| format!("{}/{binding}", self.route).into())
    }

    /// Waits until the process has memory for a body of `bytes` that is about to be fetched. Keep the
    /// result for as long as the body. A message that would have to wait too long is deferred.
    pub async fn reserve(&self, bytes: usize) -> Result<Option<Share>, Fault> {
        self.take(self.memory, Holder::named(self.route), bytes).await
    }

    /// Like [`Self::reserve`], on behalf of `whom` and not of the route. Use it if the message may have reserved memory
    /// already. It would otherwise wait behind the route's other messages, which wait for what it has.
    pub async fn reserve_for(&self, whom: &str, bytes: usize) -> Result<Option<Share>, Fault> {
        self.take(self.memory, Holder::named((self.route, whom)), bytes).await
    }

    /// Like [`Self::reserve`], for a call of `bytes` to `whom`. It shares the process's sockets with the sends. Drop the
    /// result when the call ends, and before the rest of the chain runs.
    pub async fn reserve_request(&self, whom: &str, bytes: usize) -> Result<Option<Share>, Fault> {
        self.take(self.requests, Holder::named(whom), request_size(bytes)).await
    }

    async fn take(&self, pool: Option<&Pool>, holder: Holder, bytes: usize) -> Result<Option<Share>, Fault> {
        let Some(pool) = pool else { return Ok(None) };
        let share = self.clock.patiently(self.cut_off, pool.take(holder, bytes));
        let crowded = || Fault::deferred(Reason::DEADLINE, "other messages kept the memory that it needs");
        share.await.map(Some).ok_or_else(crowded)
    }
}
