//! Runs the messages of one ordering key, and lets them share a request where their sender can keep their order.
//!
//! As a rule a message starts only when the one before it has ended. That would give each message of a key an S3 object
//! of its own. So a message that is ready for such a sender *boards* the convoy, and the next one starts at once. Each
//! message has a `Seat`, and its *turn* comes when all before it have ended.
//!
//! 1. A message sends only in its turn. It offers the sender those that have boarded behind it, and the sender takes
//!    as many as fit in the request.
//! 2. If the send succeeds, those are *carried*: they are delivered too.
//! 3. If it fails, only the first message has failed. The rest go on waiting for their turns, as if never offered.
//! 4. Whatever else a message does that could overtake another, such as a different send or its dead letter, also
//!    waits for its turn.
//! 5. Once a message is held, so is every message behind it.
//!
//! So each message ends as it would if they went one by one. Only their processors run sooner. No timer is needed: a
//! message goes with those that are ready, and the next ones gather while it is in flight.

use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::sync::{Arc, Weak};
use std::task::Poll;

use futures::FutureExt;
use futures::future::maybe_done;
use pontoon_core::port::sender::{Outgoing, Sender};
use pontoon_core::{Class, Clock, Fault, Outcome, Reason, Timestamp};

use crate::budget::out_of_time;
use crate::watched::Watched;

/// How many of a key's messages may have started and not ended.
pub(crate) const MAX_UNDER_WAY: usize = 100;

/// Each message is known by its place in the key's order, from 0.
#[derive(Default)]
pub(crate) struct Convoy {
    state: Watched<State>,
}

#[derive(Default)]
struct State {
    /// The place whose turn it is.
    turn: usize,
    /// The last place that may start before its turn.
    may_start: usize,
    /// Whether messages are still boarding, so that a send should wait for them.
    is_boarding: bool,
    /// Weak, so that a message that has timed out is not sent.
    boarded: BTreeMap<usize, (Arc<dyn Sender>, Weak<Outgoing>)>,
    /// The places before this that had boarded are delivered.
    carried: usize,
    is_held: bool,
}

/// One message's place in its convoy. The default is for a message that waits for no other.
#[derive(Clone, Copy, Default)]
pub(crate) struct Seat<'a>(Option<(&'a Convoy, usize)>);

pub(crate) fn blocked() -> Fault {
    Fault::deferred(Reason::KEY_BLOCKED, "an earlier message of its key is held")
}

/// Defers a message that waits too long for those before it. It started ahead of its turn, so its time is running.
pub(crate) async fn patiently<T>(
    clock: &dyn Clock,
    cut_off: Timestamp,
    wait: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    clock.patiently(cut_off, wait).await.unwrap_or_else(|| Err(out_of_time()))
}

impl Convoy {
    /// Runs `step` on each item, and gives the results in order. A step must wait for its [`Seat::turn`] before it
    /// settles anything, and call [`Seat::hold`] if later items are to stay behind it.
    pub async fn run<'a, T, F: Future>(
        &'a self,
        items: impl IntoIterator<Item = T>,
        step: impl Fn(T, Seat<'a>) -> F,
    ) -> Vec<F::Output> {
        let (mut items, mut under_way, mut results) = (items.into_iter().fuse(), VecDeque::new(), Vec::new());
        // The steps are polled in order, so one pass takes each as far as it can go. A `FuturesUnordered` would poll a
        // send twice in a row, which tells a `Batcher` that no other key has anything to add.
        poll_fn(|context| {
            let mut next = 0;
            loop {
                let place = results.len() + next;
                if next == under_way.len() {
                    let may_start = next == 0 || (next < MAX_UNDER_WAY && place <= self.state.lock().may_start);
                    match may_start.then(|| items.next()).flatten() {
                        Some(item) => under_way.push_back(Box::pin(maybe_done(step(item, Seat(Some((self, place))))))),
                        None if next == 0 => return Poll::Ready(()),
                        None if self.end_boarding() => next = 0,
                        None => return Poll::Pending,
                    }
                }
                if under_way[next].poll_unpin(context).is_pending() || next > 0 {
                    next += 1;
                } else if let Some(mut ended) = under_way.pop_front() {
                    results.extend(ended.as_mut().take_output());
                    self.state.update(|state| state.turn = results.len());
                }
            }
        })
        .await;
        results
    }

    /// Says whether any message was boarding.
    fn end_boarding(&self) -> bool {
        let was_boarding = self.state.lock().is_boarding;
        if was_boarding {
            self.state.update(|state| state.is_boarding = false);
        }
        was_boarding
    }
}

/// What a message that has boarded must do.
pub(crate) enum Boarded<'a> {
    /// Nothing: it went with an earlier one.
    Carried,
    Leads(Load<'a>),
}

/// A message whose turn has come, and those that can go with it.
pub(crate) struct Load<'a> {
    convoy: &'a Convoy,
    first: Arc<Outgoing>,
    behind: Vec<(usize, Arc<Outgoing>)>,
}

impl<'a> Seat<'a> {
    pub fn is_in_convoy(self) -> bool {
        self.0.is_some()
    }

    /// Whether an earlier message is held.
    pub fn is_blocked(self) -> bool {
        self.0.is_some_and(|(convoy, _)| convoy.state.lock().is_held)
    }

    /// Waits until every earlier message has ended. Fails if one of them is held.
    pub async fn turn(self) -> Result<(), Fault> {
        let Some((convoy, place)) = self.0 else { return Ok(()) };
        let look = |state: &State| (state.turn == place).then_some(state.is_held);
        // Boxed, so that the future of a message that has no convoy stays small.
        if Box::pin(convoy.state.wait_for(look)).await { Err(blocked()) } else { Ok(()) }
    }

    /// Like [`Self::turn`], inside a chain: see [`patiently`].
    pub async fn turn_within(self, clock: &dyn Clock, cut_off: Timestamp) -> Result<(), Fault> {
        if self.is_in_convoy() { Box::pin(patiently(clock, cut_off, self.turn())).await } else { Ok(()) }
    }

    /// Keeps every later message behind this one.
    pub fn hold(self) {
        self.0.inspect(|(convoy, _)| convoy.state.update(|state| state.is_held = true));
    }

    /// Lets the next message start, if this one has `ended` with nothing to send. So a filter does not cut a convoy
    /// short. Only a message that is waiting for its turn does this.
    pub fn give_way(self, ended: &Result<Outcome, Fault>) {
        let is_unwanted = ended.as_ref().map_or_else(|it| it.class == Class::Filtered, |it| *it == Outcome::Duplicate);
        if let Some((convoy, place)) = self.0.filter(|_| is_unwanted) {
            let state = &mut *convoy.state.lock();
            if state.turn < place {
                state.may_start = state.may_start.max(place + 1);
            }
        }
    }

    /// Lets the next message start, and waits until this one is carried or its turn has come.
    pub async fn board(self, sender: &Arc<dyn Sender>, outgoing: Outgoing) -> Result<Boarded<'a>, Fault> {
        let ((convoy, place), first) = (self.0.expect("only a seat in a convoy is boarded"), Arc::new(outgoing));
        {
            let state = &mut *convoy.state.lock();
            state.boarded.insert(place, (sender.clone(), Arc::downgrade(&first)));
            (state.may_start, state.is_boarding) = (place + 1, true);
        }
        let look = |state: &State| {
            let has_turn = state.turn == place && !state.is_boarding;
            (place < state.carried || has_turn || state.is_held).then_some((place < state.carried, state.is_held))
        };
        match convoy.state.wait_for(look).await {
            (true, _) => Ok(Boarded::Carried),
            (false, true) => Err(blocked()),
            (false, false) => {
                let boarded = &mut convoy.state.lock().boarded;
                *boarded = boarded.split_off(&(place + 1));
                let behind = boarded.iter().map_while(|(place, (other, outgoing))| {
                    Some((*place, outgoing.upgrade().filter(|_| Arc::ptr_eq(other, sender))?))
                });
                Ok(Boarded::Leads(Load { convoy, first, behind: behind.collect() }))
            }
        }
    }
}

impl Load<'_> {
    pub async fn send(self, sender: &dyn Sender) -> Result<(), Fault> {
        let behind = Vec::from_iter(self.behind.iter().map(|(_, outgoing)| &**outgoing));
        let taken = sender.send_in_order(&self.first, &behind).await?;
        if let Some((last, _)) = self.behind.iter().take(taken).next_back() {
            self.convoy.state.update(|state| state.carried = last + 1);
        }
        Ok(())
    }
}
