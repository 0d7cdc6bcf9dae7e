//! A route's source.

use std::fmt;
use std::sync::Arc;

use crate::envelope::{Envelope, Message};
use crate::expr::Condition;
use crate::fault::Fault;
use crate::mqtt;

/// Which messages a route takes, and how they are opened.
#[derive(Clone)]
pub struct Receiver {
    pub id: String,
    pub queue: QueueRef,
    /// Picks this receiver's messages out of a queue that it shares, before unwrapping.
    pub selector: Option<Condition>,
    pub unwrap: Option<Arc<dyn Unwrap>>,
    /// An `mqtt` receiver's topic filters.
    pub topics: Vec<String>,
}

impl Receiver {
    pub fn takes(&self, message: &Message) -> bool {
        let is_ours = match self.queue.address() {
            None => QueueRef::from_arn(&message.source).is_some_and(|source| self.queue.may_be(&source)),
            Some(address) => {
                let topic = message.envelope.subject.as_deref().unwrap_or_default();
                addresses_of(&message.source).any(|theirs| theirs == address)
                    && (self.topics.is_empty() || self.topics.iter().any(|filter| mqtt::overlap(filter, topic)))
            }
        };
        is_ours && self.selector.as_ref().is_none_or(|selector| selector.holds(&message.envelope))
    }

    /// Whether other receivers may read its source, each taking its own messages.
    pub fn shares_source(&self) -> bool {
        self.selector.is_some() || !self.topics.is_empty()
    }

    /// The filters that IoT Core's topic rules copy into its queue. A session's are not among them.
    pub fn rule_topics(&self) -> &[String] {
        if self.queue.address().is_none() { &self.topics } else { &[] }
    }
}

/// The addresses that take a message from `source`: its own, and the ARNs that it lies below. So a table's ARN takes the
/// messages of each stream that the table has had.
pub fn addresses_of(source: &str) -> impl Iterator<Item = &str> {
    let parents = source.rmatch_indices('/').map(|(end, _)| &source[..end]).filter(|_| source.starts_with("arn:"));
    [source].into_iter().chain(parents)
}

/// Takes a message out of the wrapper that another service put it in.
pub trait Unwrap: Send + Sync {
    fn unwrap(&self, envelope: Envelope) -> Result<Envelope, Fault>;
}

/// Whether a queue or topic, by name, ARN or URL, is FIFO. A group id does not tell.
pub fn is_fifo(queue: &str) -> bool {
    queue.ends_with(".fifo")
}

/// A queue, with as much of its address as the user gave. It can also stand for [another source](Self::address).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueRef {
    pub name: String,
    pub account: Option<String>,
    pub region: Option<String>,
}

impl QueueRef {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), account: None, region: None }
    }

    /// A source that is no SQS queue has its whole address as its name, such as a stream's ARN or `mqtt:plant`. An
    /// address has a colon, and a queue's name cannot.
    pub fn address(&self) -> Option<&str> {
        self.name.contains(':').then_some(&self.name)
    }

    pub fn is_valid_name(name: &str) -> bool {
        let stem = name.strip_suffix(".fifo").unwrap_or(name);
        !stem.is_empty()
            && name.len() <= 80
            && stem.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    }

    /// Reads `arn:PARTITION:sqs:REGION:ACCOUNT:NAME`.
    pub fn from_arn(arn: &str) -> Option<Self> {
        match arn.split(':').collect::<Vec<_>>()[..] {
            ["arn", _, "sqs", region, account, name] if !name.is_empty() => {
                Some(Self { name: name.into(), account: Some(account.into()), region: Some(region.into()) })
            }
            _ => None,
        }
    }

    /// Reads `http(s)://HOST/ACCOUNT/NAME`. The region is known only from a host of AWS's own.
    pub fn from_url(url: &str) -> Option<Self> {
        let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"))?;
        let [host, .., account, name] = rest.trim_end_matches('/').split('/').collect::<Vec<_>>()[..] else {
            return None;
        };
        let region = match host.split('.').collect::<Vec<_>>()[..] {
            ["sqs", region, "amazonaws", ..] | [region, "queue", "amazonaws", ..] => Some(region.into()),
            _ => None,
        };
        Some(Self { name: name.into(), account: Some(account.into()), region })
    }

    /// Whether nothing that both know tells them apart.
    pub fn may_be(&self, other: &Self) -> bool {
        let agree =
            |ours: &Option<String>, theirs: &Option<String>| ours.is_none() || theirs.is_none() || ours == theirs;
        self.name == other.name && agree(&self.account, &other.account) && agree(&self.region, &other.region)
    }
}

impl fmt::Display for QueueRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
