//! A source that only moves a checkpoint goes on past what must wait, and each key keeps its order.

use pontoon_core::port::source::{Arrival, Checkpointed, Receipt};
use pontoon_core::{Fault, Message, Reason};
use pontoon_engine::Ingested;
use pontoon_testkit::{Fate, Response, StoreCall, TestBridge, Trip};
use serde_json::json;

use crate::support::*;

const STREAM: &str = "arn:aws:kinesis:us-east-1:000000000000:stream/orders";

fn stream_routes(keys: &str, rest: &str) -> String {
    let routes = routes_with(&format!("receiver_id: stream, bindings: [a], {keys}"), rest);
    format!("{routes}---\nreceivers: [{{ id: stream, transport: kinesis, options: {{ stream_arn: '{STREAM}' }} }}]")
}

async fn stream_bridge(keys: &str) -> TestBridge {
    builder(&stream_routes(keys, "")).build().await.unwrap()
}

/// A record for each body, whose key is its first letter. Their sequence numbers gain a digit after the first.
fn records(bridge: &TestBridge, bodies: &[&str]) -> Vec<Arrival> {
    let record = |body: &&str| {
        let mut envelope = bridge.envelope(body.to_string());
        let handle = (envelope.id[1..].parse::<u32>().unwrap() + 8).to_string();
        (envelope.group_id, envelope.offset) = (Some(body[..1].into()), Some(Box::new(handle.parse().unwrap())));
        let receipt = Receipt { queue: STREAM.into(), handle, receive_count: 1 };
        Arrival { message: Message { source: STREAM.into(), envelope }, receipt, fault: None }
    };
    bodies.iter().map(record).collect()
}

async fn invoke(bridge: &TestBridge, batch: &[Arrival]) -> Ingested {
    bridge.handlers().ingress(batch, &Checkpointed, bridge.deadline()).await
}

async fn fates(bridge: &TestBridge, bodies: &[&str]) -> Vec<Fate> {
    invoke(bridge, &records(bridge, bodies)).await.settlements.iter().map(|it| it.fate).collect()
}

#[tokio::test(start_paused = true)]
async fn a_key_that_fails_or_hangs_is_parked_in_order_and_its_shard_goes_on() {
    for response in [down(), Response::Hang] {
        let bridge = stream_bridge("").await;
        respond_to(&bridge, "A1", response);
        assert_eq!(fates(&bridge, &["A1", "B1", "A2"]).await, [Fate::Stored, Fate::Delivered, Fate::Stored]);
        assert_eq!(fates(&bridge.copy(), &["A3", "B2"]).await, [Fate::Stored, Fate::Delivered]);
        bridge.run_for(MINUTE).await;
        bridge.assert_sent("a", &["B1", "B2"]);

        bridge.destinations().recover();
        bridge.run_for(MINUTE * 10).await;
        assert_eq!(fates(&bridge, &["A4"]).await, [Fate::Delivered]);
        bridge.assert_sent("a", &["B1", "B2", "A1", "A2", "A3", "A4"]);
        assert_eq!(bridge.backlog().await, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_poison_record_is_a_dead_letter_that_can_be_redriven() {
    let bridge = stream_bridge("").await;
    respond_to(&bridge, "A1", rejecting());
    assert_eq!(fates(&bridge, &["A1", "A2"]).await, [Fate::DeadLettered, Fate::Delivered]);
    bridge.destinations().recover();
    bridge.redrive(json!({ "action": "redrive" })).await.unwrap();
    bridge.assert_sent("a", &["A2", "A1"]);
}

#[tokio::test(start_paused = true)]
async fn a_parked_message_is_given_up_by_its_routes_policy_and_its_key_goes_on() {
    let bridge = stream_bridge("policy: { max_replay_attempts: 3, replay_budget: 1s }").await;
    respond_to(&bridge, "A1", down());
    fates(&bridge, &["A1", "A2"]).await;
    bridge.run_for(HOUR).await;
    assert_eq!(tries_of(&bridge, "A1"), 3);
    bridge.assert_dead_lettered(&[("m1", "retries_exhausted")]).await;
    bridge.assert_sent("a", &["A2"]);
}

#[tokio::test(start_paused = true)]
async fn only_a_record_that_could_be_neither_sent_nor_stored_stops_the_shard() {
    for trip in [throttled(), Trip::ReplyLost, Trip::Hangs] {
        let bridge = stream_bridge("").await;
        respond_to(&bridge, "A1", down());
        bridge.stores().always(StoreCall::Persist, trip);
        let batch = records(&bridge, &["B1", "A1", "A2"]);
        assert_eq!(invoke(&bridge, &batch).await.first_held(), Some(1));

        bridge.stores().recover();
        assert_eq!(invoke(&bridge, &batch[1..]).await.first_held(), None);
        bridge.destinations().recover();
        bridge.run_for(MINUTE * 10).await;
        bridge.assert_sent("a", &["B1", "A1", "A2"]);
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_is_sent_while_its_keys_parked_messages_cannot_be_looked_for() {
    let bridge = stream_bridge("").await;
    bridge.stores().always(StoreCall::ReadOutbox, throttled());
    assert_eq!(invoke(&bridge, &records(&bridge, &["A1"])).await.first_held(), Some(0));
    bridge.assert_sent("a", &[]);
}

#[tokio::test(start_paused = true)]
async fn what_a_limit_or_a_pause_defers_is_parked_and_sent_in_order() {
    let paced = "processors: [{ id: paced, type: rate_limit, options: { max_requests: 1, window: 1m, key: none } }]";
    for routes in [stream_routes("processors: [paced]", paced), stream_routes("paused: true", "")] {
        let bridge = builder(&routes).build().await.unwrap();
        assert_eq!(fates(&bridge, &["A1", "A2", "A3"]).await[1..], [Fate::Stored; 2]);
        bridge.set_routes(&routes.replace("paused: true", ""));
        bridge.run_for(HOUR).await;
        bridge.assert_sent("a", &["A1", "A2", "A3"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_parked_message_passes_its_processors_once_and_as_they_are_by_then() {
    let bridge = stream_bridge("").await;
    bridge.destinations().respond_next("a", 1, down());
    fates(&bridge, &["change"]).await;
    bridge.set_routes(&stream_routes("processors: [moody]", ""));
    bridge.run_for(MINUTE * 10).await;
    bridge.assert_sent("a", &["changed"]);
}

#[tokio::test(start_paused = true)]
async fn a_key_keeps_its_order_across_an_edit_and_its_shard_goes_on() {
    let other_table = "stores: { outbox: { type: dynamodb, options: { table_name: other } } }";
    for changed in [
        stream_routes("partitions: 7", ""),
        stream_routes("delivery_mode: shared_outbox", ""),
        stream_routes("ordering_key: subject", ""),
        stream_routes("", other_table),
        stream_routes("", "").replace("id: r,", "id: renamed,"),
        stream_routes("", "").replace("id: stream", "id: renamed"),
    ] {
        let bridge = builder(&stream_routes("", "")).clustered(SECOND * 30).build().await.unwrap();
        respond_to(&bridge, "A1", down());
        fates(&bridge, &["A1", "A2"]).await;
        bridge.set_routes(&changed);
        bridge.advance(MINUTE).await;
        bridge.reload().await.unwrap();
        bridge.advance(MINUTE).await;
        assert_eq!(invoke(&bridge, &records(&bridge, &["A3", "B1"])).await.first_held(), None, "under {changed}");
        bridge.run_for(MINUTE).await;
        assert_eq!(bridge.sent("a"), ["B1"], "under {changed}");

        bridge.destinations().recover();
        bridge.run_for(MINUTE * 10).await;
        assert_eq!(bridge.sent("a"), ["B1", "A1", "A2", "A3"], "under {changed}");
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_removed_route_had_parked_is_dead_lettered() {
    let bridge = stream_bridge("").await;
    respond_to(&bridge, "A1", down());
    fates(&bridge, &["A1", "A2"]).await;
    bridge.set_routes(&routes("receiver_id: fifo, bindings: [a]").replace("id: r,", "id: other,"));
    bridge.run_for(MINUTE * 10).await;
    bridge.assert_dead_lettered(&[("m1", "route_removed"), ("m2", "route_removed")]).await;
}

#[tokio::test(start_paused = true)]
async fn an_unreadable_record_stops_its_shard_only_while_the_dlq_fails() {
    let bridge = stream_bridge("").await;
    let mut batch = records(&bridge, &["A1", "B1"]);
    batch[0].fault = Some(Fault::poison(Reason::UNREADABLE, "it is not base64"));
    bridge.stores().always(StoreCall::PutDeadLetter, throttled());
    assert_eq!(invoke(&bridge, &batch).await.first_held(), Some(0));
    bridge.stores().recover();
    assert_eq!(invoke(&bridge, &batch).await.first_held(), None);
    bridge.assert_dead_lettered(&[("m1", "unreadable")]).await;
}

#[tokio::test(start_paused = true)]
async fn a_batch_with_nothing_parked_reads_each_partition_once_and_writes_nothing() {
    let bridge = stream_bridge("partitions: 1").await;
    bridge.stores().take_calls();
    fates(&bridge, &["A1", "B1", "C1", "D1"]).await;
    let calls = Vec::from_iter(bridge.stores().take_calls().into_iter().filter(|it| *it != StoreCall::ReadState));
    assert_eq!(calls, [StoreCall::ReadOutbox]);
}

#[tokio::test(start_paused = true)]
async fn a_record_with_more_messages_than_one_invocation_can_settle_is_resumed() {
    let bridge = stream_bridge("").await;
    bridge.destinations().respond_always("a", Response::AcceptAfter(SECOND));
    bridge.stores().slow(StoreCall::Persist, SECOND);
    let bodies = Vec::from_iter((0..200).map(|nth| format!("A{nth}")));
    let mut batch = records(&bridge, &Vec::from_iter(bodies.iter().map(String::as_str)));
    let first = batch[0].clone();
    for (arrival, index) in batch.iter_mut().zip(0..) {
        arrival.receipt = first.receipt.clone();
        arrival.message.envelope.offset = first.message.envelope.offset.as_ref().map(|it| it.at(index).into());
    }
    for tries in 1.. {
        assert!(tries < 20, "the shard does not move");
        if invoke(&bridge.copy(), &batch).await.first_held().is_none() {
            break;
        }
    }
    bridge.run_for(HOUR).await;
    assert_eq!(bridge.sent("a"), bodies);
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_comes_again_leaves_each_key_on_its_last_message() {
    let bridge = stream_bridge("").await;
    let batch = records(&bridge, &["A1", "A2"]);
    for _ in 0..2 {
        respond_to(&bridge, "A2", down());
        invoke(&bridge, &batch).await;
        bridge.destinations().recover();
        bridge.run_for(MINUTE).await;
    }
    bridge.assert_sent("a", &["A1", "A2", "A1", "A2"]);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_is_over_its_rate_limit_does_not_slow_its_shard_to_that_pace() {
    let paced = "processors: [{ id: paced, type: rate_limit, options: { max_requests: 5, window: 1s, key: none } }]";
    let bridge = builder(&stream_routes("processors: [paced]", paced)).build().await.unwrap();
    let (bodies, started) = (Vec::from_iter((0..100).map(|nth| format!("A{nth}"))), bridge.now());
    let ended = fates(&bridge, &Vec::from_iter(bodies.iter().map(String::as_str))).await;
    assert_eq!((&ended[..5], &ended[5..]), (&[Fate::Delivered; 5][..], &[Fate::Stored; 95][..]));
    assert!(bridge.now().since(started) < SECOND);
    bridge.run_for(SECOND * 25).await;
    assert_eq!(bridge.sent("a"), bodies);
}
