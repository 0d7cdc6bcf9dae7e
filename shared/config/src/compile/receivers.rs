//! `receivers`: what their types built, with the options that all of them have.

use std::sync::Arc;

use pontoon_core::port::broker::Filter;
use pontoon_core::route::{Intake, QueueRef, Receiver, Unwrap};
use pontoon_core::{Envelope, Fault, Processor};

use super::parts::Part;
use super::topics::{self, Subscriber};
use crate::Registry;
use crate::limits::MAX_UNWRAPS;
use crate::read::{Cursor, every};
use crate::registry::MQTT;
use crate::report::quoted;
use crate::tree::Node;

pub(super) struct Source {
    pub receiver: Receiver,
    pub intake: Arc<Intake>,
    pub filters: Vec<Filter>,
    pub payload_buckets: Vec<String>,
    pub payload_fetcher: Option<Arc<dyn Processor>>,
}

pub(super) fn read(part: &Part<'_, Intake>, registry: &Registry) -> Option<Source> {
    let Part { id, kind, keys, bare: intake, .. } = part;
    let filters = match (*kind, keys.get("topics")) {
        (MQTT, _) => {
            let by = keys.get("session_id").map_or(Subscriber::TopicRule, |_| Subscriber::Session);
            topics::read(&keys.or_null("topics"), by)
        }
        (_, Some(topics)) => {
            topics.refuse("only an `mqtt` receiver has `topics`; name this one's source in its `options`")
        }
        (_, None) => Some(Vec::new()),
    };
    let options = keys.or_null("options");
    let mut layers = Vec::new();
    if let Some(wrapper) = intake.wrapper {
        let lacking = || keys.or_null("transport").refuse(format!("this build cannot receive `{kind}`"));
        layers.push(registry.unwraps.get(wrapper).cloned().or_else(lacking)?);
    }
    layers.extend(unwraps(&options.key("unwrap"), registry).into_iter().flatten());
    let buckets = options.key("payload_buckets");
    let payload_buckets = buckets.items().and_then(|items| every(items.iter().map(bucket))).unwrap_or_default();
    let payload_fetcher = payload_fetcher(&payload_buckets, &buckets, registry);
    let receiver = Receiver {
        id: id.to_string(),
        queue: intake.source.clone(),
        selector: intake.selector.clone(),
        unwrap: (!layers.is_empty()).then(|| Arc::new(Layers(layers)) as _),
        topics: filters.as_ref()?.iter().map(|filter| filter.topic.clone()).collect(),
    };
    Some(Source { receiver, intake: intake.clone(), filters: filters?, payload_buckets, payload_fetcher })
}

/// A located queue's account, region and name.
pub(super) type QueueKey = (Option<String>, Option<String>, String);

pub(super) fn queue_key(queue: &QueueRef) -> QueueKey {
    (queue.account.clone(), queue.region.clone(), queue.name.clone())
}

/// One wrapper's name, or a list of them, outermost first.
fn unwraps(at: &Cursor<'_>, registry: &Registry) -> Option<Vec<Arc<dyn Unwrap>>> {
    let names = if matches!(at.node, Node::List(_) | Node::Null) { at.items()? } else { vec![at.clone()] };
    if names.len() > MAX_UNWRAPS {
        return at.refuse(format!("a message may have {MAX_UNWRAPS} wrappers at most"));
    }
    let known = registry.nameable_unwraps();
    every(names.iter().map(|name| registry.unwraps.get(name.one_of("wrapper", &known)?).cloned()))
}

struct Layers(Vec<Arc<dyn Unwrap>>);

impl Unwrap for Layers {
    fn unwrap(&self, envelope: Envelope) -> Result<Envelope, Fault> {
        self.0.iter().try_fold(envelope, |envelope, layer| layer.unwrap(envelope))
    }
}

fn payload_fetcher(buckets: &[String], at: &Cursor<'_>, registry: &Registry) -> Option<Arc<dyn Processor>> {
    buckets.first()?;
    let Some(make) = &registry.payload_fetcher else { return at.refuse("this build cannot fetch payloads from S3") };
    let fetcher = make(buckets.to_vec());
    Some(registry.processors.wrap(fetcher.name(), "payload_buckets", fetcher.clone()))
}

fn bucket(at: &Cursor<'_>) -> Option<String> {
    let name = at.text()?;
    let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b".-".contains(&byte);
    if (3..=63).contains(&name.len()) && name.bytes().all(allowed) {
        return Some(name.into());
    }
    at.refuse(format!("{} is not a bucket's name, which is 3 to 63 of `a-z 0-9 . -`", quoted(name)))
}
