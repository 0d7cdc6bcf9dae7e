//! `receivers`: a queue, or MQTT topics that a rule copies into the stack's own queue.

use std::sync::Arc;

use pontoon_core::expr::{Condition, Operator};
use pontoon_core::port::subscriptions::receiver_mark;
use pontoon_core::route::{QueueOptions, QueueRef, Receiver, Stack, Unwrap};
use pontoon_core::{Envelope, Fault, Processor};

use super::catalog::Entry;
use super::{parts, topics};
use crate::limits::MAX_UNWRAPS;
use crate::read::{Cursor, Table, every};
use crate::registry::MQTT;
use crate::report::quoted;
use crate::tree::Node;
use crate::{Registry, keys};

pub(super) struct Source {
    pub receiver: Receiver,
    pub payload_buckets: Vec<String>,
    pub payload_fetcher: Option<Arc<dyn Processor>>,
}

pub(super) fn read(entry: &Entry<'_>, registry: &Registry, stack: &Stack) -> Option<Source> {
    match entry.keys.required("transport")?.one_of("transport", &["sqs", MQTT])? {
        MQTT => mqtt(entry, registry, stack),
        _ => sqs(entry, registry, stack),
    }
}

/// Whoever could write to the rules' queue could pose as any MQTT client of any route.
pub(super) fn check_not_mqtt_queue(queue: &QueueRef, stack: &Stack, at: &Cursor<'_>) {
    if queue.may_be(&mqtt_queue(stack)) {
        at.fault(format!("the queue {} is reserved for `mqtt` receivers", quoted(&queue.name)));
    }
}

/// A located queue's account, region and name.
pub(super) type QueueKey = (Option<String>, Option<String>, String);

pub(super) fn queue_key(queue: &QueueRef) -> QueueKey {
    (queue.account.clone(), queue.region.clone(), queue.name.clone())
}

fn mqtt_queue(stack: &Stack) -> QueueRef {
    stack.locate(QueueRef::named(&stack.mqtt_queue))
}

fn mqtt(entry: &Entry<'_>, registry: &Registry, stack: &Stack) -> Option<Source> {
    entry.keys.or_null("options").table(keys::of::<keys::MqttOptions>());
    let topics = topics::read(&entry.keys.or_null("topics"));
    let Some(unwrap) = registry.unwraps.get(MQTT).cloned() else {
        return entry.keys.or_null("transport").refuse("this build cannot receive `mqtt`");
    };
    // What a rule could not deliver comes back under the receiver's mark.
    let names = serde_json::value::to_raw_value(&[entry.id, &receiver_mark(entry.id)]).expect("text is JSON");
    let selector = "$.receiver".parse().and_then(|field| Condition::new(field, Operator::In, Some(&names)));
    let receiver = Receiver {
        id: entry.id.into(),
        queue: mqtt_queue(stack),
        selector: Some(selector.expect("any text can be compared with a fixed path")),
        unwrap: Some(unwrap),
        topics: topics?,
    };
    Some(Source { receiver, payload_buckets: Vec::new(), payload_fetcher: None })
}

fn sqs(entry: &Entry<'_>, registry: &Registry, stack: &Stack) -> Option<Source> {
    if let Some(topics) = entry.keys.get("topics") {
        topics.fault("only an `mqtt` receiver has `topics`; name an `sqs` receiver's queue in its `options`");
    }
    let options = entry.keys.or_null("options").table(keys::of::<keys::SqsOptions>())?;
    let unwrap = options.get("unwrap").and_then(|name| unwrap(name, registry));
    let buckets = options.or_null("payload_buckets");
    let payload_buckets = buckets.items().and_then(|items| every(items.iter().map(bucket))).unwrap_or_default();
    let payload_fetcher = payload_fetcher(&payload_buckets, &buckets, registry);
    let queue = queue(&options, stack)?;
    check_not_mqtt_queue(&queue, stack, &options.at);
    let receiver = Receiver { id: entry.id.into(), queue, selector: None, unwrap, topics: Vec::new() };
    Some(Source { receiver, payload_buckets, payload_fetcher })
}

fn queue(options: &Table<'_>, stack: &Stack) -> Option<QueueRef> {
    let text = |key| options.read_or::<Option<String>>(key, None);
    let (own, region) = (options.read_or("queue", None), text("region"));
    let (name, url, arn) = (text("queue_name"), text("queue_url"), text("queue_arn"));
    let (own, region, name, url, arn) = (own?, region?, name?, url?, arn?);
    let named =
        QueueOptions { queue: own, queue_name: name.as_deref(), queue_url: url.as_deref(), queue_arn: arn.as_deref() };
    let Some(region) = region.filter(|_| own.is_none()) else { return parts::accept(stack.queue(named), &options.at) };
    let stack = Stack { region, ..stack.clone() };
    let queue = parts::accept(stack.queue(named), &options.at)?;
    if let Some(actual) = queue.region.as_ref().filter(|actual| **actual != stack.region) {
        options.or_null("region").fault(format!(
            "is {}, but the queue is in {}",
            quoted(&stack.region),
            quoted(actual)
        ));
    }
    Some(queue)
}

/// One wrapper's name, or a list of them, outermost first.
fn unwrap(at: &Cursor<'_>, registry: &Registry) -> Option<Arc<dyn Unwrap>> {
    let names = if matches!(at.node, Node::List(_)) { at.items()? } else { vec![at.clone()] };
    if names.len() > MAX_UNWRAPS {
        return at.refuse(format!("a message may have {MAX_UNWRAPS} wrappers at most"));
    }
    let known = registry.nameable_unwraps();
    let layers = every(names.iter().map(|name| registry.unwraps.get(name.one_of("wrapper", &known)?).cloned()))?;
    (!layers.is_empty()).then(|| Arc::new(Layers(layers)) as _)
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
