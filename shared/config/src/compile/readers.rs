//! Who reads what. A source hands each message to one reader, so a second would get only some.

use std::collections::HashMap;

use pontoon_core::mqtt::overlap;
use pontoon_core::route::Receiver;

use super::receivers::{QueueKey, queue_key};
use crate::limits::MAX_SESSION_FILTERS;
use crate::read::Cursor;
use crate::report::quoted;

const ADVICE: &str = "give one route several bindings";

#[derive(Default)]
pub(super) struct Readers {
    route_by_receiver: HashMap<String, String>,
    receiver_by_queue: HashMap<QueueKey, String>,
    /// By the session's address, each filter with its receiver.
    filters: HashMap<String, Vec<(String, String)>>,
}

impl Readers {
    pub fn add(&mut self, route: &str, receiver: &Receiver, at: &Cursor<'_>) {
        if let Some(other) = self.route_by_receiver.insert(receiver.id.clone(), route.into()) {
            let (receiver, other) = (quoted(&receiver.id), quoted(&other));
            at.fault(format!(
                "the receiver {receiver} already feeds the route {other}, and can feed only one; {ADVICE}"
            ));
        } else if !receiver.shares_source() {
            if let Some(other) = self.receiver_by_queue.insert(queue_key(&receiver.queue), receiver.id.clone()) {
                let noun = receiver.queue.address().map_or("queue", |_| "source");
                let (queue, other) = (quoted(&receiver.queue.name), quoted(&other));
                at.fault(format!("the {noun} {queue} is already read by the receiver {other}; {ADVICE}"));
            }
        } else if let Some(session) = receiver.queue.address() {
            self.add_filters(session, receiver, at);
        }
    }

    /// Brokers differ in whether a message that matches two filters comes once or twice, and none says which it was for.
    fn add_filters(&mut self, session: &str, receiver: &Receiver, at: &Cursor<'_>) {
        let taken = self.filters.entry(session.into()).or_default();
        if taken.len() + receiver.topics.len() > MAX_SESSION_FILTERS {
            return at.fault(format!("a session's receivers may have {MAX_SESSION_FILTERS} topics together"));
        }
        for ours in &receiver.topics {
            if let Some((theirs, other)) = taken.iter().find(|(theirs, _)| overlap(ours, theirs)) {
                let (ours, theirs, other) = (quoted(ours), quoted(theirs), quoted(other));
                at.fault(format!(
                    "the filter {ours} overlaps {theirs} of the receiver {other}, on the same session; {ADVICE}, \
                     or this receiver a session of its own"
                ));
            }
        }
        taken.extend(receiver.topics.iter().map(|filter| (filter.clone(), receiver.id.clone())));
    }
}
