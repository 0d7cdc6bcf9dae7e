//! Configs and backlogs that are large for the table that holds them.

use std::collections::BTreeSet;
use std::time::Duration;

use pontoon_e2e::{Function, Webhook};
use serde_json::json;

use crate::memory::{ingest, quiet_stack};

#[tokio::test(flavor = "multi_thread")]
async fn five_hundred_routes_with_ten_bindings_each_come_into_force() {
    let (stack, webhook) = (quiet_stack().await, Webhook::start(|_| (200, Duration::ZERO)).await);
    let ids = Vec::from_iter((0..10).map(|nth| format!("partner-number-{nth}")));
    let sender =
        |id| format!("senders: [{{ id: {id}, transport: http, options: {{ url: '{}' }} }}]\n---\n", webhook.url);
    let route = |nth| {
        let queue = if nth == 0 { "queue: ingress".into() } else { format!("queue_name: q{nth}") };
        format!(
            "receivers: [{{ id: q{nth}, transport: sqs, options: {{ {queue} }} }}]
routes: [{{ id: route-{nth}, receiver_id: q{nth}, delivery_mode: shared_outbox, dispatch_mode: fan_out, bindings: {ids:?} }}]\n---\n"
        )
    };
    stack.apply(&String::from_iter(ids.iter().map(sender).chain((0..500).map(route)))).says(&["Revision 1"]);
    ingest(&stack, &stack.spawn(Function::Ingress).await, 1, 1).await;
    assert_eq!(stack.spawn(Function::Drainer).await.invoke(&json!({})).await.unwrap()["delivered"], 10);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backlog_of_large_records_that_is_far_below_max_outbox_depth_holds_nothing() {
    let stack = quiet_stack().await;
    stack.apply(
        "receivers: [{ id: in, transport: sqs, options: { queue: ingress } }]
senders: [{ id: out, transport: sqs, options: { queue: sample_out } }]
routes: [{ id: r, receiver_id: in, delivery_mode: shared_outbox, bindings: [out], policy: { max_outbox_depth: 1000000 } }]",
    );
    let ingress = stack.spawn(Function::Ingress).await;
    for _ in 0..30 {
        assert!(!ingest(&stack, &ingress, 50, 100_000).await.contains("outbox_full"));
    }
    // A new copy has no count to go by.
    assert_eq!(ingest(&stack, &stack.spawn(Function::Ingress).await, 10, 1).await, BTreeSet::new());
}
