//! Queues in memory that keep SQS's rules for visibility, receive counts and FIFO groups.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::port::source::{Arrival, Receipt, Source};
use pontoon_core::route::{QueueRef, is_fifo};
use pontoon_core::{Clock, Fault, Message, Reason, Timestamp};

/// A [`Source`] for any number of queues. It never deletes a message by itself.
pub struct MemorySource {
    clock: Arc<dyn Clock>,
    queues: Mutex<Queues>,
}

struct Queues {
    /// By ARN, then by when they were sent.
    waiting: BTreeMap<String, BTreeMap<u64, Waiting>>,
    sent: u64,
    retention: Duration,
    receive_limit: Option<u32>,
}

struct Waiting {
    message: Message,
    visible_at: Timestamp,
    receive_count: u32,
}

impl Waiting {
    fn fifo_group(&self) -> Option<&str> {
        self.message.ordered_group()
    }
}

fn is_stream(source: &str) -> bool {
    source.starts_with("arn:") && QueueRef::from_arn(source).is_none()
}

impl MemorySource {
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        let queues = Queues {
            waiting: BTreeMap::new(),
            sent: 0,
            retention: Duration::from_secs(14 * 86_400),
            receive_limit: None,
        };
        Self { clock, queues: Mutex::new(queues) }
    }

    /// Changes what [`Source::retention`] answers, from 14 days.
    pub fn set_retention(&self, retention: Duration) {
        self.queues.lock().retention = retention;
    }

    /// Gives every queue a `maxReceiveCount`. Past it, a message arrives as it would from a backstop queue.
    pub fn set_receive_limit(&self, receives: u32) {
        self.queues.lock().receive_limit = Some(receives);
    }

    /// Adds `message` to the queue that it names. Sending one twice is a duplicate delivery. A FIFO
    /// queue gives it a group and a sequence number if it has none, and a stream an offset.
    pub fn send(&self, mut message: Message) {
        let mut queues = self.queues.lock();
        queues.sent += 1;
        let serial = queues.sent;
        if is_fifo(&message.source) {
            message.envelope.group_id.get_or_insert_with(|| "default".into());
            message.envelope.sequence.get_or_insert(serial.into());
        } else if is_stream(&message.source) && message.envelope.offset.is_none() {
            let number = message.envelope.sequence.take().unwrap_or(serial.into());
            message.envelope.offset = number.to_string().parse().ok().map(Box::new);
        }
        let queue = queues.waiting.entry(message.source.clone()).or_default();
        queue.insert(serial, Waiting { message, visible_at: Timestamp::default(), receive_count: 0 });
    }

    /// Up to `limit` visible messages of `queue`, oldest first, now hidden for `visibility`. A FIFO
    /// group gives none while any of its messages is hidden.
    pub fn receive(&self, queue: &str, limit: usize, visibility: Duration) -> Vec<Arrival> {
        let (mut queues, now) = (self.queues.lock(), self.clock.now());
        let receive_limit = queues.receive_limit.unwrap_or(u32::MAX);
        let Some(waiting) = queues.waiting.get_mut(queue) else { return Vec::new() };
        let hidden = waiting.values().filter(|held| held.visible_at > now);
        let locked: BTreeSet<String> = hidden.filter_map(|held| held.fifo_group().map(String::from)).collect();
        let is_free =
            |held: &Waiting| held.visible_at <= now && held.fifo_group().is_none_or(|it| !locked.contains(it));
        let receive = |(serial, held): (&u64, &mut Waiting)| {
            held.visible_at = now + visibility;
            held.receive_count += 1;
            let receipt =
                Receipt { queue: queue.into(), handle: serial.to_string(), receive_count: held.receive_count };
            let given_up = || Fault::poison(Reason::RECEIVE_LIMIT, "the queue gave up on it");
            Arrival {
                message: held.message.clone(),
                receipt,
                fault: (held.receive_count > receive_limit).then(given_up),
            }
        };
        waiting.iter_mut().filter(|(_, held)| is_free(held)).take(limit).map(receive).collect()
    }

    /// Acknowledges a message.
    pub fn delete(&self, receipt: &Receipt) {
        if let (Some(waiting), Ok(serial)) =
            (self.queues.lock().waiting.get_mut(&receipt.queue), receipt.handle.parse())
        {
            waiting.remove(&serial);
        }
    }

    /// The ARNs of the queues that hold a message.
    pub fn queues(&self) -> Vec<String> {
        let queues = self.queues.lock();
        queues.waiting.iter().filter(|(_, waiting)| !waiting.is_empty()).map(|(arn, _)| arn.clone()).collect()
    }

    /// Every message that is not yet acknowledged.
    pub fn messages(&self) -> Vec<Message> {
        self.queues.lock().waiting.values().flat_map(BTreeMap::values).map(|held| held.message.clone()).collect()
    }

    /// When a hidden message next becomes visible.
    pub fn next_visible(&self) -> Option<Timestamp> {
        self.first_visible_from(self.clock.now() + Duration::from_millis(1))
    }

    /// The first time, from `start` on, at which a message became or becomes visible.
    pub fn first_visible_from(&self, start: Timestamp) -> Option<Timestamp> {
        let queues = self.queues.lock();
        queues.waiting.values().flat_map(BTreeMap::values).map(|held| held.visible_at).filter(|at| *at >= start).min()
    }
}

#[async_trait]
impl Source for MemorySource {
    async fn delay(&self, receipt: &Receipt, delay: Duration) -> Result<(), String> {
        let mut queues = self.queues.lock();
        let held =
            queues.waiting.get_mut(&receipt.queue).and_then(|waiting| waiting.get_mut(&receipt.handle.parse().ok()?));
        let held = held.filter(|held| held.receive_count == receipt.receive_count).ok_or("the receipt has expired")?;
        held.visible_at = self.clock.now() + Duration::from_secs(delay.as_secs_f64().ceil() as u64);
        Ok(())
    }

    async fn retention(&self, _queue: &str) -> Option<Duration> {
        Some(self.queues.lock().retention)
    }

    async fn receive_limit(&self, _queue: &str) -> Option<u32> {
        self.queues.lock().receive_limit
    }
}
