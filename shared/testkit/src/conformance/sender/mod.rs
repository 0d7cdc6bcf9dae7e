//! The rules that every sender keeps, checked against a stand-in for its destination.
//!
//! You write the [`StandIn`]: a local server or fake that speaks the destination's protocol, notes what it accepts,
//! and fails when it is told to. [`check`] starts a new one for each rule.

mod rules;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use pontoon_core::port::sender::Sender;

use super::Verdicts;

/// A destination under a test's control, and the sender that is to be checked on it.
pub trait StandIn: Send + Sync {
    /// The same sender on every call. It should not retry by itself, so that a rule sees each answer once.
    fn sender(&self) -> Arc<dyn Sender>;

    /// The messages that the destination has accepted, in order.
    fn accepted(&self) -> Vec<Accepted>;

    /// How many messages each request so far has held, whatever became of it.
    fn requests(&self) -> Vec<usize>;

    /// Sets what happens to each request that holds `body`. `None` lets it through again.
    fn trouble(&self, body: &str, trouble: Option<Trouble>);

    /// Moves the sender's clock on, if it has one.
    fn advance(&self, _by: Duration) {}
}

/// What a destination allows. Every body that the rules send is a JSON object.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Contract {
    pub max_body_bytes: usize,
    /// How many messages one request holds. Above 1, the destination answers for each by itself, as a rule.
    pub batch: usize,
    /// Whether it has a place for the hop count, the delivery id and trace headers.
    pub carries_headers: bool,
    /// Whether it stores a request whole and unread, as S3 does. Then it has one answer for all of the request's
    /// messages, and never blames one of them.
    pub stores_requests_whole: bool,
}

impl Contract {
    /// A destination that takes one message at a time, with its headers.
    pub fn new(max_body_bytes: usize) -> Self {
        Self { max_body_bytes, batch: 1, carries_headers: true, stores_requests_whole: false }
    }
}

/// A message as its destination understood it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Accepted {
    pub body: Bytes,
    pub hops: Option<String>,
    pub delivery_id: Option<String>,
    /// X-Ray's header.
    pub trace_header: Option<String>,
    /// The W3C header.
    pub traceparent: Option<String>,
    /// All else that came with it, in any form. A retry must give the same.
    pub rest: String,
}

impl Accepted {
    pub fn new(body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..Self::default() }
    }
}

/// A way for a request to go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trouble {
    /// Refuse the whole request.
    Refuse(Refusal),
    /// Refuse that message alone, and accept the rest of its request.
    RefuseEntry(Refusal),
    /// Report success, and say nothing about that message. Only a destination that takes batches is asked to.
    LeaveOut,
    /// Close the connection without an answer.
    Disconnect,
    /// Never answer.
    Hang,
}

/// Why a destination refuses. The stand-in says it in the destination's own words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    Throttled,
    Outage,
    Denied,
    /// The queue, topic or path does not exist.
    Missing,
    /// The message itself is at fault.
    BadMessage,
    /// An error that the destination's documentation does not list.
    Unheard,
}

/// Checks every rule, each on a stand-in that `start` makes, and then panics with the names of those that were broken.
/// It needs a Tokio runtime whose time is not paused.
pub async fn check<S: StandIn>(contract: Contract, start: impl AsyncFn() -> S) {
    let mut verdicts = Verdicts::default();
    for (name, rule) in rules::RULES {
        let stand_in = start().await;
        verdicts.judge(name, rule(&rules::Trial { stand_in: &stand_in, contract })).await;
    }
    verdicts.announce("the sender");
}
