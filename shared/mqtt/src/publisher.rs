//! Publishing, on a connection that each copy has for itself.
//!
//! A broker allows one connection for a client id, so the session's own cannot serve many copies. This one keeps
//! nothing on the broker: a publish that has no PUBACK is the route's to retry.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pontoon_core::batch::BatchCall;
use pontoon_core::port::broker::Publication;
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Fault, Reason, Timestamp};
use rumqttc::Outgoing;
use rumqttc::v5::Event;
use rumqttc::v5::mqttbytes::v5::{Packet, PubAckReason, Publish, PublishProperties};
use tokio::sync::Mutex;

use crate::dialer::Dialer;
use crate::link::{Link, qos_of};

pub(crate) const MAX_BATCH: usize = 100;

type Published = Result<(), Fault>;

pub(crate) struct Publisher {
    dialer: Arc<Dialer>,
    name: String,
    /// With when it was last used. It is taken out for each batch, so one that is cut off leaves none half used.
    idle: Mutex<Option<(Link, Timestamp)>>,
}

impl Publisher {
    pub fn new(dialer: Arc<Dialer>, name: String) -> Self {
        Self { dialer, name, idle: Mutex::default() }
    }

    /// An idle connection sends no pings, so the broker closes it some time after `keep_alive`.
    fn still_open(&self, (mut link, used_at): (Link, Timestamp)) -> Option<Link> {
        let granted = link.welcome.properties.as_ref().and_then(|it| it.server_keep_alive);
        let keep_alive = Duration::from_secs(granted.unwrap_or(self.dialer.keep_alive).into());
        if SystemClock.now().since(used_at) >= keep_alive {
            return None;
        }
        while link.ready().ok()?.is_some() {}
        Some(link)
    }
}

#[async_trait]
impl BatchCall for Publisher {
    type Item = Publication;
    type Reply = Published;

    fn max_items(&self) -> usize {
        MAX_BATCH
    }

    fn fits(&self, _: &[Publication], _: &Publication) -> bool {
        true
    }

    async fn call(&self, batch: Vec<Publication>) -> Vec<Published> {
        let mut idle = self.idle.lock().await;
        let mut link = match idle.take().and_then(|idle| self.still_open(idle)) {
            Some(link) => link,
            None => match self.dialer.dial_apart(&self.name).await {
                Ok(link) => link,
                Err(fault) => return vec![Err(fault); batch.len()],
            },
        };
        let mut results = vec![None; batch.len()];
        let Err(lost) = publish_all(&mut link, &batch, &mut results).await else {
            *idle = Some((link, SystemClock.now()));
            return results.into_iter().flatten().collect();
        };
        // A broker closes the connection over a packet that it will not take. That can only be the first that it has not
        // answered, so the rest spend no attempt.
        let bystander = Fault::deferred(lost.reason.clone(), &lost.detail);
        let mut faults = [lost].into_iter().chain(std::iter::repeat(bystander));
        results.into_iter().filter_map(|result| result.or_else(|| faults.next().map(Err))).collect()
    }
}

/// Fills in each publication's result as it becomes known. Fails if the connection is lost.
async fn publish_all(link: &mut Link, batch: &[Publication], results: &mut [Option<Published>]) -> Result<(), Fault> {
    let limits = link.welcome.properties.as_ref();
    let window = limits.and_then(|it| it.receive_max).map_or(MAX_BATCH, usize::from).clamp(1, MAX_BATCH);
    let max_bytes = limits.and_then(|it| it.max_packet_size).map_or(usize::MAX, |bytes| bytes as usize);
    let (mut next, mut unwritten, mut unanswered) = (0, VecDeque::new(), HashMap::new());
    while let Some(oldest) = results.iter().position(Option::is_none) {
        // The window starts at the oldest that has no answer, so the client never uses a packet id twice within it.
        if let Some(publication) = batch.get(next).filter(|_| next < oldest + window) {
            let packet = packet_of(publication);
            if packet.size() > max_bytes {
                let detail = format!("its packet has {} bytes, and the broker takes {max_bytes}", packet.size());
                results[next] = Some(Err(Fault::poison(Reason::TOO_LARGE, detail)));
            } else {
                let (topic, properties) = (&publication.labels.topic, packet.properties.unwrap_or_default());
                let (qos, retain, payload) = (packet.qos, packet.retain, packet.payload);
                link.queued(link.client.try_publish_with_properties(topic, qos, retain, payload, properties))?;
                unwritten.push_back(next);
            }
            next += 1;
            continue;
        }
        // The client writes them in order, and only then tells their packet ids. At QoS 0 that is 0.
        match link.next().await? {
            Event::Outgoing(Outgoing::Publish(0)) => {
                unwritten.pop_front().inspect(|place| results[*place] = Some(Ok(())));
            }
            Event::Outgoing(Outgoing::Publish(id)) => unanswered.extend(unwritten.pop_front().map(|it| (id, it))),
            Event::Incoming(Packet::PubAck(ack)) => {
                unanswered.remove(&ack.pkid).inspect(|place| results[*place] = Some(result_of(ack.reason)));
            }
            _ => {}
        }
    }
    Ok(())
}

fn packet_of(Publication { labels, payload, qos, retain, .. }: &Publication) -> Publish {
    let properties = PublishProperties {
        user_properties: labels.user_properties.clone(),
        content_type: labels.content_type.clone(),
        ..PublishProperties::default()
    };
    // Any packet id makes the size right.
    Publish { retain: *retain, pkid: 1, ..Publish::new(&labels.topic, qos_of(*qos), payload.clone(), Some(properties)) }
}

fn result_of(reason: PubAckReason) -> Published {
    let detail = format!("the broker answered {reason:?}");
    Err(match reason {
        PubAckReason::Success | PubAckReason::NoMatchingSubscribers => return Ok(()),
        PubAckReason::TopicNameInvalid => Fault::poison(Reason::INVALID_ADDRESS, detail),
        PubAckReason::PayloadFormatInvalid => Fault::poison(Reason::REJECTED, detail),
        PubAckReason::NotAuthorized => Fault::retryable(Reason::MISCONFIGURED, detail),
        PubAckReason::QuotaExceeded => Fault::retryable(Reason::THROTTLED, detail),
        _ => Fault::retryable(Reason::UNAVAILABLE, detail),
    })
}
