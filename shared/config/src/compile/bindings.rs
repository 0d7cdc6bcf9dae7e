//! `bindings`, with their durables and subscribers.

use std::collections::HashSet;

use pontoon_core::digest::digest;
use pontoon_core::expr::Template;
use pontoon_core::port::sender::Sender;
use pontoon_core::route::{Binding, Durable, QueueRef, Stack, Subscriber};
use strum::VariantNames;

use super::catalog::{Catalog, Entry};
use super::parts::Part;
use crate::keys::{self, DEFAULT_PREFETCH, DurableType};
use crate::limits::{MAX_ID_BYTES, MAX_SUBSCRIBERS};
use crate::read::{Cursor, Table, every};
use crate::receiver_types::check_not_mqtt_queue;
use crate::report::quoted;

const ADDRESS_DIGEST_DIGITS: usize = 8;

pub(super) type Senders<'a> = Catalog<'a, Part<'a, dyn Sender>>;

/// A binding, and the fixed queues and streams that it sends to.
#[derive(Clone)]
pub(super) struct Outlet<'a> {
    pub binding: Binding,
    /// Its `processors`, which are checked with each route that uses it.
    pub processors: Option<Cursor<'a>>,
    pub queues: Vec<QueueRef>,
    /// Whether one of its destinations keeps messages in order.
    pub is_ordered: bool,
}

/// A subscriber, and the fixed queue or stream that it sends to.
struct Target {
    subscriber: Subscriber,
    queue: Option<QueueRef>,
    is_ordered: bool,
}

impl Outlet<'_> {
    fn new(id: &str, durable: Durable, mut targets: Vec<Target>) -> Self {
        let queues = targets.iter_mut().filter_map(|target| target.queue.take()).collect();
        let is_ordered = targets.iter().any(|target| target.is_ordered);
        let mut subscribers: Vec<_> = targets.into_iter().map(|target| target.subscriber).collect();
        if let (Durable::Standard { .. }, [only]) = (&durable, &mut subscribers[..]) {
            only.id.clear();
        }
        let conditions = Vec::new();
        let binding = Binding { id: id.into(), durable, subscribers, conditions, swap_over: None, memory_limit: None };
        Self { binding, processors: None, queues, is_ordered }
    }

    /// What a sender's id stands for in a route's `bindings`.
    pub fn plain(sender_id: &Cursor<'_>, senders: &Senders<'_>, stack: &Stack) -> Option<Self> {
        let target = Target::new(senders.find(sender_id)?, None, sender_id, stack)?;
        Some(Self::new(sender_id.text()?, Durable::Standard { prefetch: true }, vec![target]))
    }

    /// Whether it asks for anything that only an outbox can do.
    pub fn needs_outbox(&self) -> bool {
        let Binding { durable, conditions, swap_over, memory_limit, .. } = &self.binding;
        !matches!(
            (durable, &conditions[..], swap_over, memory_limit),
            (Durable::Standard { prefetch: true }, [], None, None)
        )
    }
}

impl Target {
    fn new(sender: &Part<'_, dyn Sender>, address: Option<Template>, at: &Cursor<'_>, stack: &Stack) -> Option<Self> {
        let destination = sender.bare.destination(address.as_ref()).map_err(|rule| at.fault(rule)).ok()?;
        let queue = destination.queue.map(|queue| stack.locate(queue));
        if let (Some(queue), Some(_)) = (&queue, &address) {
            check_not_mqtt_queue(queue, stack).unwrap_or_else(|rule| at.fault(rule));
        }
        // A stream's receiver has its ARN as its address.
        let queue = queue.or(destination.arn.map(QueueRef::named));
        let subscriber = Subscriber {
            id: default_id(sender.id, address.as_ref()),
            sender_id: sender.id.into(),
            sender: sender.wrapped.clone(),
            address,
            conditions: Vec::new(),
        };
        Some(Self { subscriber, queue, is_ordered: destination.is_ordered })
    }

    /// From the `sender_id` and `address` of a binding or a subscriber.
    fn read(keys: &Table<'_>, senders: &Senders<'_>, stack: &Stack) -> Option<Self> {
        let sender = keys.required("sender_id").and_then(|id| senders.find(id));
        let written = keys.get("address").and_then(|address| address.node.text());
        let says_nothing = |text: &str| text.is_empty() || sender.is_some_and(|sender| is_own_queue(text, sender));
        let address = if written.is_some_and(says_nothing) { None } else { keys.read_or("address", None)? };
        Self::new(sender?, address, keys.get("address").unwrap_or(&keys.at), stack)
    }
}

/// GoBridge needs an address on every binding, so its files often repeat the sender's queue URL there.
fn is_own_queue(address: &str, sender: &Part<'_, dyn Sender>) -> bool {
    let own = || sender.bare.destination(None).ok()?.queue;
    QueueRef::from_url(address).is_some_and(|named| own().is_some_and(|own| own.may_be(&named)))
}

/// Stored progress is kept under this, so it can never change.
fn default_id(sender_id: &str, address: Option<&Template>) -> String {
    let Some(address) = address else { return sender_id.into() };
    let stem = &sender_id[..sender_id.floor_char_boundary(MAX_ID_BYTES - ADDRESS_DIGEST_DIGITS - 1)];
    format!("{stem}-{}", &digest([address.stored_name()])[..ADDRESS_DIGEST_DIGITS])
}

pub(super) fn check_senders(senders: &Senders<'_>, stack: &Stack) {
    for (at, sender) in senders.values() {
        if let Some(queue) = sender.bare.destination(None).ok().and_then(|destination| destination.queue) {
            check_not_mqtt_queue(&stack.locate(queue), stack).unwrap_or_else(|rule| at.key("options").fault(rule));
        }
    }
}

pub(super) fn read<'a>(entry: &Entry<'a>, senders: &Senders<'_>, stack: &Stack) -> Option<Outlet<'a>> {
    let keys = entry.keys.or_null("durable").table(keys::of::<keys::Durable>())?;
    let conditions = keys.optional("match").unwrap_or_default();
    let swap_over = keys.get("swap_over").and_then(Cursor::size);
    let memory_limit = keys.get("memory_limit").and_then(Cursor::positive_size);

    let read_type = |at: &Cursor<'_>| at.one_of("durable type", DurableType::VARIANTS)?.parse().ok();
    let kind = keys.get("type").map_or(Some(DurableType::default()), read_type)?;
    let (durable, foreign_keys) = match kind {
        DurableType::Standard => (
            keys.read_or("prefetch", DEFAULT_PREFETCH).map(|prefetch| Durable::Standard { prefetch }),
            &["subscribers", "key"][..],
        ),
        DurableType::Shared => (Some(Durable::Shared), &["prefetch", "key"][..]),
        DurableType::LastValue => {
            (keys.required("key").and_then(Cursor::read).map(|key| Durable::LastValue { key }), &["prefetch"][..])
        }
    };
    for foreign in keys.present(foreign_keys) {
        foreign.fault(format!("a `{kind}` durable does not take this key; remove it or change the `type`"));
    }

    let listed = if kind == DurableType::Standard { Vec::new() } else { keys.or_null("subscribers").items()? };
    let has_own = entry.keys.present(&["sender_id", "address"]).next().is_some();
    let targets = if !listed.is_empty() {
        let own = has_own.then(|| Target::read(&entry.keys, senders, stack)).flatten();
        let targets = subscribers(&listed, kind == DurableType::LastValue, senders, stack)?;
        if own.is_some_and(|own| targets.iter().all(|target| target.subscriber.sender_id != own.subscriber.sender_id)) {
            entry.keys.or_null("sender_id").warn("this sender gets nothing, since `subscribers` does not list it");
        }
        targets
    } else if has_own || kind == DurableType::Standard {
        vec![Target::read(&entry.keys, senders, stack)?]
    } else if kind == DurableType::Shared {
        return keys.at.refuse("a `shared` durable needs at least one of `subscribers`");
    } else {
        Vec::new()
    };
    let outlet = Outlet::new(entry.id, durable?, targets);
    let binding = Binding { conditions, swap_over, memory_limit, ..outlet.binding };
    Some(Outlet { binding, processors: entry.keys.get("processors").cloned(), ..outlet })
}

fn subscribers(items: &[Cursor<'_>], may_match: bool, senders: &Senders<'_>, stack: &Stack) -> Option<Vec<Target>> {
    if let Some(excess) = items.get(MAX_SUBSCRIBERS) {
        return excess.refuse(format!("a durable may have {MAX_SUBSCRIBERS} subscribers at most"));
    }
    let mut ids = HashSet::new();
    every(items.iter().map(|item| {
        let keys = item.table(keys::of::<keys::Subscriber>())?;
        let (id, conditions) = (keys.get("id").and_then(Cursor::id), keys.optional("match").unwrap_or_default());
        if let Some(conditions) = keys.get("match").filter(|_| !may_match) {
            conditions.fault("only a `last_value` subscriber has its own `match`; put it on the durable");
        }
        let target = Target::read(&keys, senders, stack)?;
        let id = id.map_or(target.subscriber.id, String::from);
        if !ids.insert(id.clone()) {
            item.fault(format!("duplicate id: another subscriber is {}; give each its own `id`", quoted(&id)));
        }
        Some(Target { subscriber: Subscriber { id, conditions, ..target.subscriber }, ..target })
    }))
}
