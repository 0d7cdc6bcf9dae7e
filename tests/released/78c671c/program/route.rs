//! A whole config as literals, as a compiler of one's own builds it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use pontoon::port::store::StoreSpec;
use pontoon::testkit::conformance::samples;
use pontoon_core::route::{
    Backoff, Binding, Config, DeliveryMode, Discard, DispatchMode, Durable, OnPermanentFailure, Policy, QueueOptions,
    QueueRef, Receiver, Resolver, Route, Rule, Selection, Stack, StackQueue, Stores, Subscriber,
};

use crate::ports::Trim;
use crate::processor::Stamp;
use crate::sender::TrayType;
use crate::store::ShelfType;

pub fn config(tray: &TrayType, shelf: &ShelfType) -> Config {
    let stores = Stores {
        leases: shelf.0.clone(),
        outbox: shelf.0.clone(),
        outbox_spec: StoreSpec::new("frozen_shelf"),
        dead_letters: shelf.0.clone(),
        max_scan_pages: Some(100_usize),
        managed_subscriptions: shelf.0.clone(),
    };
    Config { routes: vec![Arc::new(route(tray))], stores, warnings: Vec::<String>::new() }
}

fn route(tray: &TrayType) -> Route {
    let subscriber = Subscriber {
        id: "tray".into(),
        sender_id: "tray".into(),
        sender: tray.sender("by hand"),
        address: Some("orders/{$.id}".parse().unwrap()),
        conditions: Vec::new(),
    };
    let binding = Binding {
        id: "out".into(),
        durable: Durable::Standard { prefetch: false },
        subscribers: vec![subscriber],
        conditions: Vec::new(),
        swap_over: None::<usize>,
        memory_limit: None::<usize>,
    };
    let receiver = Receiver {
        id: "in".into(),
        queue: QueueRef { name: "ingress".into(), account: None, region: None },
        selector: None,
        unwrap: Some(Arc::new(Trim)),
        topics: Vec::<String>::new(),
    };
    let rule = Rule { binding: "out".into(), conditions: Vec::new() };
    Route {
        id: "orders".into(),
        receiver,
        delivery_mode: DeliveryMode::DirectHold,
        dispatch_mode: DispatchMode::Single,
        processors: vec![Arc::new(Stamp { id: "stamp".into(), field: "$.id".parse().unwrap() })],
        bindings: vec![binding],
        resolver: Resolver { selection: Selection::Rules(vec![rule]), default_binding: None },
        ordering_key: None,
        partitions: 1_u32,
        paused: false,
        trust_bridge_headers: false,
        policy: policy(),
    }
}

fn policy() -> Policy {
    let second = Duration::from_secs(1);
    Policy {
        max_in_flight: 10_usize,
        max_replay_attempts: 3_u32,
        replay_budget: second,
        send_timeout: second,
        backoff: Backoff { initial_interval: second, max_interval: 8 * second, multiplier: 2.0_f64, jitter: 0.0_f64 },
        on_permanent_failure: OnPermanentFailure::Dlq,
        message_ttl: Some(60 * second),
        on_expired: Discard::Dlq,
        on_filtered: Discard::Drop,
        max_outbox_depth: Some(100_usize),
        max_hops: 8_u32,
    }
}

#[test]
fn a_route_built_by_hand_takes_and_resolves_a_message() {
    let (route, message) = (route(&TrayType::default()), samples::message("m1", "{}"));
    assert!(route.receiver.takes(&message));
    assert_eq!(route.resolve(&message.envelope).unwrap()[0].id, route.binding("out").unwrap().id);
    assert_eq!(route.policy.backoff.wait(3, 0.5), Duration::from_secs(4));
}

#[test]
fn a_stack_built_by_hand_names_its_queues() {
    let stack = Stack {
        name: "shop".into(),
        partition: "aws".into(),
        region: "eu-west-1".into(),
        account: "111111111111".into(),
        queues: BTreeMap::from([(StackQueue::Ingress, "shop-in".into())]),
        mqtt_queue: "shop-mqtt".into(),
    };
    let options = QueueOptions { queue: Some(StackQueue::Ingress), queue_name: None, queue_url: None, queue_arn: None };
    assert_eq!(stack.queue_arn(&stack.queue(options).unwrap()), "arn:aws:sqs:eu-west-1:111111111111:shop-in");
}
