//! The queue that keeps a webhook's messages from their 2xx until ingress has settled them.
//!
//! A message is written with its source inside. That is believed only of what arrives from this queue, which nothing
//! but ingress's own webhook handler may write to.

use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_core::port::source::Arrival;
use pontoon_core::port::store::{FIRST_FORMAT, check_format, encode};
use pontoon_core::{Envelope, Fault, Message, Reason};
use serde::{Deserialize, Serialize};

use super::address::locate;
use super::send_batch::MAX_BYTES;
use crate::sending::too_large;
use crate::{Aws, faults};

/// The body is apart and in base64, since SQS refuses some bytes, and JSON's escapes could make it six times as long.
#[derive(Serialize, Deserialize)]
struct Wrapper {
    format: u32,
    message: Message,
    body: String,
}

#[derive(Clone)]
pub struct WebhookQueue {
    aws: Aws,
    arn: String,
}

impl WebhookQueue {
    /// The largest body that is sure to fit with its headers.
    pub const MAX_BODY_BYTES: usize = 700 << 10;

    pub fn new(aws: &Aws, arn: &str) -> Self {
        Self { aws: aws.clone(), arn: arn.into() }
    }

    pub fn arn(&self) -> &str {
        &self.arn
    }

    /// Gives the id that the message has from now on.
    pub async fn send(&self, mut message: Message) -> Result<String, Fault> {
        let body = BASE64_STANDARD.encode(std::mem::take(&mut message.envelope.body));
        // These are the only two characters that JSON leaves as they are and SQS refuses.
        let wrapper = encode(&Wrapper { format: FIRST_FORMAT, message, body });
        let wrapper = wrapper.replace('\u{fffe}', "\\ufffe").replace('\u{ffff}', "\\uffff");
        if wrapper.len() > MAX_BYTES {
            return Err(too_large(wrapper.len(), MAX_BYTES));
        }
        let (client, url) = locate(&self.aws, &self.arn)?;
        let reply = client.send_message().queue_url(url).message_body(wrapper).send().await;
        let reply = reply.map_err(|error| faults::blameless(faults::of_call("sqs:SendMessage", &error)))?;
        Ok(reply.message_id.unwrap_or_default())
    }

    /// If `arrival` was sent to this queue, makes it the message that [`Self::send`] was given.
    pub fn unwrap(&self, arrival: &mut Arrival) {
        if arrival.message.source != self.arn {
            return;
        }
        match read(&arrival.message.envelope) {
            Some(message) => arrival.message = message,
            None => _ = arrival.fault.get_or_insert(Fault::poison(Reason::UNREADABLE, "it is not a webhook's message")),
        }
    }
}

fn read(queued: &Envelope) -> Option<Message> {
    let Wrapper { format, mut message, body } = serde_json::from_slice(&queued.body).ok()?;
    check_format(format).ok()?;
    (message.envelope.id, message.envelope.sent_at) = (queued.id.clone(), queued.sent_at);
    message.envelope.body = BASE64_STANDARD.decode(body).ok()?.into();
    Some(message)
}
