//! IoT Core takes one retained message a second on each topic.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pontoon_core::{Clock, Fault, Reason, Timestamp};

pub(super) const RETAIN_INTERVAL: Duration = Duration::from_secs(1);

/// A broker and a topic on it.
type Topic = [String; 2];

pub(super) struct Pace {
    clock: Arc<dyn Clock>,
    next_turns: Mutex<HashMap<Topic, Timestamp>>,
}

impl Pace {
    pub(super) fn new(clock: Arc<dyn Clock>) -> Self {
        Self { clock, next_turns: Mutex::default() }
    }

    /// Takes the topic's turn, or says when the next one is.
    pub(super) fn claim(&self, topic: Topic) -> Result<(), Fault> {
        let now = self.clock.now();
        let mut next_turns = self.next_turns.lock();
        next_turns.retain(|_, turn| now < *turn);
        if let Some(turn) = next_turns.get(&topic) {
            let fault = Fault::deferred(Reason::THROTTLED, "a topic takes one retained message a second");
            return Err(fault.retry_after(turn.since(now)));
        }
        next_turns.insert(topic, now + RETAIN_INTERVAL);
        Ok(())
    }
}
