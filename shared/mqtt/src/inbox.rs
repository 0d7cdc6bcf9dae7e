//! The messages that a connection has read and not yet acknowledged.
//!
//! The session's `receive_maximum` does not bound them: it leaves out QoS 0, and Mosquitto 2.0.11 sends its whole backlog
//! in spite of it. So the connection stops reading when it has enough. But `rumqttc` also reads whenever it writes a
//! PUBACK, so a second, higher limit drops what does not fit.

use std::collections::VecDeque;

use pontoon_core::mqtt::Labels;
use pontoon_core::port::broker::Publication;
use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::Publish;

/// With this much waiting, the connection stops reading ahead, and TCP slows the broker. A batch ends at this size too.
const ENOUGH_BYTES: usize = 8 << 20;
/// With this much waiting, later messages are dropped. They get no PUBACK, so the broker sends them to the next connection.
const MAX_BYTES: usize = 32 << 20;
/// What a message takes in memory beside its packet.
const BYTES_PER_MESSAGE: usize = 512;

#[derive(Default)]
pub(crate) struct Inbox {
    batch_size: usize,
    /// What has not been given out, each with its size, and the sum of those.
    waiting: VecDeque<(Publication, usize)>,
    bytes: usize,
    /// The QoS and packet id of each message that has no PUBACK yet, oldest first.
    unacknowledged: VecDeque<(QoS, u16)>,
    has_overflowed: bool,
}

impl Inbox {
    pub fn new(batch_size: usize) -> Self {
        Self { batch_size, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn wants_more(&self) -> bool {
        self.bytes < ENOUGH_BYTES
    }

    pub fn has_overflowed(&self) -> bool {
        self.has_overflowed
    }

    pub fn add(&mut self, publish: Publish) {
        // Once one is left out, so are all after it, or they would overtake it.
        self.has_overflowed |= self.bytes >= MAX_BYTES;
        if self.has_overflowed {
            return;
        }
        let bytes = publish.size() + BYTES_PER_MESSAGE;
        let Publish { qos, pkid, topic, payload, properties, .. } = publish;
        let properties = properties.unwrap_or_default();
        let mut labels = Labels::new(String::from_utf8_lossy(&topic).into(), properties.user_properties);
        labels.content_type = properties.content_type;
        self.waiting.push_back((Publication::new(labels, payload), bytes));
        self.unacknowledged.push_back((qos, pkid));
        self.bytes += bytes;
    }

    pub fn take_batch(&mut self) -> Vec<Publication> {
        let (mut batch, before) = (Vec::new(), self.bytes);
        while batch.len() < self.batch_size
            && before - self.bytes < ENOUGH_BYTES
            && let Some((publication, bytes)) = self.waiting.pop_front()
        {
            self.bytes -= bytes;
            batch.push(publication);
        }
        batch
    }

    /// Forgets the oldest `count` messages, and gives those that need a PUBACK.
    pub fn settle(&mut self, count: usize) -> impl Iterator<Item = Publish> {
        let settled = self.unacknowledged.drain(..count).filter(|(qos, _)| *qos != QoS::AtMostOnce);
        settled.map(|(qos, pkid)| Publish { qos, pkid, ..Publish::default() })
    }
}
