//! A session's own connection, which subscribes, receives and acknowledges.

use std::time::Duration;

use async_trait::async_trait;
use pontoon_core::port::broker::{Connection, Filter, Publication};
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Fault, Reason};
use rumqttc::Outgoing;
use rumqttc::v5::Event;
use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::{self as wire, Packet, RetainForwardRule, SubscribeReasonCode, UnsubAckReason};

use crate::inbox::Inbox;
use crate::link::{Link, qos_of};

pub(crate) struct Subscriber {
    link: Link,
    timeout: Duration,
    inbox: Inbox,
}

impl Subscriber {
    pub fn new(link: Link, timeout: Duration, batch_size: u16) -> Self {
        Self { link, timeout, inbox: Inbox::new(batch_size.into()) }
    }

    /// Keeps a message, and gives any other event back.
    fn keep(&mut self, event: Event) -> Option<Event> {
        let Event::Incoming(Packet::Publish(publish)) = event else { return Some(event) };
        self.inbox.add(publish);
        None
    }

    /// It waits for the broker to close the socket. If this side closed first with messages unread, TCP would reset
    /// the connection, and the broker might lose the last PUBACKs.
    async fn disconnect(&mut self) {
        if self.link.client.try_disconnect().is_ok() {
            self.timeout = self.timeout.min(Duration::from_secs(1));
            let _ = self.answer(|_| None::<()>).await;
        }
    }

    async fn step(&mut self) -> Result<Option<Event>, Fault> {
        let event = self.link.next().await?;
        Ok(self.keep(event))
    }

    /// Waits for the event that `pick` wants. A resumed session's messages can come first.
    async fn answer<T>(&mut self, pick: impl Fn(Event) -> Option<T> + Send) -> Result<T, Fault> {
        let (clock, timeout): (&dyn Clock, _) = (&SystemClock, self.timeout);
        let wait = async {
            loop {
                if let Some(answer) = self.step().await?.and_then(&pick) {
                    return Ok(answer);
                }
            }
        };
        let late = || Err(Fault::retryable(Reason::TIMED_OUT, format!("the broker did not answer within {timeout:?}")));
        clock.until(clock.now() + timeout, wait).await.unwrap_or_else(late)
    }
}

#[async_trait]
impl Connection for Subscriber {
    fn is_resumed(&self) -> bool {
        self.link.welcome.session_present
    }

    async fn subscribe(&mut self, filters: &[Filter]) -> Result<Vec<(String, String)>, Fault> {
        let mut refused = Vec::new();
        // One at a time, since brokers limit how many a request may have.
        for Filter { topic, qos, .. } in filters {
            let mut filter = wire::Filter::new(topic, qos_of(*qos));
            // Otherwise each new connection would get every retained message again.
            filter.retain_forward_rule = RetainForwardRule::OnNewSubscribe;
            self.link.queued(self.link.client.try_subscribe_many([filter]))?;
            let pick = |event| if let Event::Incoming(Packet::SubAck(ack)) = event { Some(ack) } else { None };
            match self.answer(pick).await?.return_codes.first() {
                Some(SubscribeReasonCode::Success(QoS::AtMostOnce)) if *qos > 0 => {
                    refused.push((topic.clone(), "it granted only QoS 0, at which a crash loses messages".into()));
                }
                Some(SubscribeReasonCode::Success(_)) | None => {}
                Some(code) => refused.push((topic.clone(), format!("{code:?}"))),
            }
        }
        Ok(refused)
    }

    async fn unsubscribe(&mut self, filters: &[String]) -> Result<Vec<(String, String)>, Fault> {
        let mut refused = Vec::new();
        for filter in filters {
            self.link.queued(self.link.client.try_unsubscribe(filter))?;
            let pick = |event| if let Event::Incoming(Packet::UnsubAck(ack)) = event { Some(ack) } else { None };
            let is_gone = |it: &&_| matches!(it, UnsubAckReason::Success | UnsubAckReason::NoSubscriptionExisted);
            let reasons = self.answer(pick).await?.reasons;
            refused.extend(reasons.iter().find(|it| !is_gone(it)).map(|it| (filter.clone(), format!("{it:?}"))));
        }
        Ok(refused)
    }

    async fn receive(&mut self) -> Result<Vec<Publication>, Fault> {
        while self.inbox.is_empty() {
            if self.inbox.has_overflowed() {
                self.disconnect().await;
                let detail = "the broker sent more at once than fits in memory, so a new connection asks for the rest";
                return Err(Fault::deferred(Reason::THROTTLED, detail));
            }
            self.step().await?;
        }
        while self.inbox.wants_more()
            && let Some(event) = self.link.ready()?
        {
            self.keep(event);
        }
        Ok(self.inbox.take_batch())
    }

    async fn acknowledge(&mut self, count: usize) -> Result<(), Fault> {
        let mut unwritten = 0_usize;
        for publish in self.inbox.settle(count) {
            self.link.queued(self.link.client.try_ack(&publish))?;
            unwritten += 1;
        }
        for _ in 0..unwritten {
            let is_written = |event| matches!(event, Event::Outgoing(Outgoing::PubAck(_) | Outgoing::PubRec(_)));
            self.answer(|event| is_written(event).then_some(())).await?;
        }
        Ok(())
    }

    async fn keep_alive(&mut self) -> Fault {
        while self.inbox.wants_more() {
            if let Err(lost) = self.step().await {
                return lost;
            }
        }
        std::future::pending().await
    }

    async fn close(mut self: Box<Self>) {
        self.disconnect().await;
    }
}
