//! The way out.

use async_trait::async_trait;

use crate::access::Grant;
use crate::envelope::Envelope;
use crate::expr::{Address, Template};
use crate::fault::Fault;
use crate::route::QueueRef;

/// One message for one destination.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outgoing {
    /// 32 hex digits, the same on every retry and different for every other delivery.
    pub id: String,
    pub address: Option<Address>,
    /// Its headers include the bridge's own, which give way to the user's where room is short.
    pub envelope: Envelope,
}

impl Outgoing {
    pub fn new(id: impl Into<String>, address: Option<Address>, envelope: Envelope) -> Self {
        Self { id: id.into(), address, envelope }
    }
}

/// Sends to one configured destination. Calls arrive concurrently; use
/// [`Batcher`](crate::batch::Batcher) to share requests between them.
#[async_trait]
pub trait Sender: Send + Sync {
    /// `Ok` means that the destination has accepted the message. The caller sets the timeout.
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault>;

    /// Fetches what a send will need, such as a token. It is called before a send waits for the sender's `rate_limit`.
    /// Otherwise a slow fetch would hold back the sends of one window until they arrive with those of the next.
    async fn warm_up(&self) -> Result<(), Fault> {
        Ok(())
    }

    /// Like `send`, and called in its place if the sender has a `rate_limit`. The first request is already counted.
    /// Override this if a send can make a second request, or can be slow to make its first. It then uses `pace` to
    /// keep those requests within the limit.
    async fn send_paced(&self, outgoing: Outgoing, _pace: &dyn Pace) -> Result<(), Fault> {
        self.send(outgoing).await
    }

    /// Whether [`Self::send_in_order`] can deliver more than one message. If not, a key's next message is not started
    /// until the one before it is settled.
    fn batches_in_order(&self) -> bool {
        false
    }

    /// Delivers `first`, and as many of those `behind` it as fit in the same request, and says how many of those it
    /// took. They have one ordering key, so the destination must keep their order, and accept all of them or none.
    async fn send_in_order(&self, first: &Outgoing, _behind: &[&Outgoing]) -> Result<usize, Fault> {
        self.send(first.clone()).await.map(|()| 0)
    }

    /// What `send` would put on the wire, as a JSON object without secrets, or the fault that it
    /// would find before sending. Does no I/O.
    fn preview(&self, outgoing: &Outgoing) -> Result<serde_json::Value, Fault>;

    /// Checks a binding's address at load, and says where it leads.
    fn destination(&self, _address: Option<&Template>) -> Result<Destination, String> {
        Ok(Destination::default())
    }

    /// Warnings about the set-up that take I/O to find, for `doctor` and `config apply`. Sends nothing.
    async fn examine(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A sender's `rate_limit`.
#[async_trait]
pub trait Pace: Send + Sync {
    /// Waits briefly for room for one more request, and says whether there is any. If so, make the request at once.
    async fn admits_another(&self) -> bool;
}

/// Where a binding leads, as far as the config alone tells.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Destination {
    /// The queue, if it is one fixed queue; used to refuse loops.
    pub queue: Option<QueueRef>,
    /// The AWS resource to be allowed, with `*` for each templated part.
    pub arn: Option<String>,
    /// The IAM actions that a send needs on `arn`.
    pub actions: Vec<&'static str>,
    /// The bucket that a send puts a large body in.
    pub payload_bucket: Option<String>,
    /// The names of the secrets that a send reads.
    pub secrets: Vec<String>,
    /// What a send needs on other resources than `arn`, such as a key or a role.
    pub other_grants: Vec<Grant>,
    /// Whether it keeps messages in the order that it gets them, as a FIFO queue does.
    pub is_ordered: bool,
}

impl Destination {
    /// An AWS resource, and the actions that a send needs on it.
    pub fn resource(arn: impl Into<String>, actions: impl IntoIterator<Item = &'static str>) -> Self {
        Self { arn: Some(arn.into()), actions: actions.into_iter().collect(), ..Self::default() }
    }
}

/// The key and value under which a [preview](Sender::preview) shows a body.
pub fn preview_body(body: &[u8]) -> (&'static str, String) {
    use base64::prelude::{BASE64_STANDARD, Engine};
    str::from_utf8(body).map_or_else(|_| ("body_base64", BASE64_STANDARD.encode(body)), |text| ("body", text.into()))
}
