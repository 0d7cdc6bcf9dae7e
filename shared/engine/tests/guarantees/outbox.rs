//! What ingress writes to the outbox, and what a redelivery does to it.

use pontoon_core::Reason;
use pontoon_testkit::{Fate, StoreCall, Trip};

use crate::support::*;

const FAN_OUT: &str = "receiver_id: standard, delivery_mode: shared_outbox, dispatch_mode: fan_out, bindings: [a, b]";

#[tokio::test(start_paused = true)]
async fn a_message_is_acknowledged_only_once_every_record_is_written() {
    for trip in [throttled(), Trip::Hangs, Trip::ReplyLost] {
        let bridge = bridge(FAN_OUT).await;
        bridge.stores().next(StoreCall::Persist, 1, trip);
        let id = bridge.push("x");
        assert_eq!(bridge.poll().await[&id].fate, Fate::Deferred);

        assert_eq!(bridge.run_for(MINUTE).await[&id].fate, Fate::Stored);
        bridge.assert_sent("a", &["x"]);
        bridge.assert_sent("b", &["x"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_redelivery_is_harmless_while_pending_and_for_an_hour_after() {
    let bridge = bridge(FAN_OUT).await;
    let envelope = bridge.envelope("x");
    for _ in 0..2 {
        bridge.send("r", envelope.clone());
        bridge.poll().await;
    }
    assert_eq!(bridge.backlog().await, 2);
    bridge.run_for(MINUTE * 59).await;
    bridge.send("r", envelope);
    bridge.run_for(MINUTE).await;
    bridge.assert_sent("a", &["x"]);
    assert_eq!(bridge.backlog().await, 0);
}

#[tokio::test(start_paused = true)]
async fn a_retry_never_resends_to_a_destination_that_accepted() {
    let bridge = bridge(FAN_OUT).await;
    bridge.destinations().respond_next("a", 3, down());
    bridge.push("x");
    bridge.poll().await;
    bridge.drain().await;
    bridge.assert_sent("b", &["x"]);

    bridge.run_for(MINUTE).await;
    bridge.assert_sent("a", &["x"]);
    bridge.assert_sent("b", &["x"]);
    let sent = bridge.destinations().accepted();
    assert_ne!(sent[0].outgoing.id, sent[1].outgoing.id, "two bindings may lead to one FIFO queue");
}

#[tokio::test(start_paused = true)]
async fn processors_run_once_at_ingress() {
    let bridge = bridge(&format!("{FAN_OUT}, processors: [moody]")).await;
    bridge.push("change");
    bridge.poll().await;
    bridge.set_routes(&routes(FAN_OUT));
    bridge.drain().await;
    bridge.assert_sent("a", &["changed"]);
    bridge.assert_sent("b", &["changed"]);
}

#[tokio::test(start_paused = true)]
async fn a_full_outbox_holds_messages_at_the_source_until_there_is_room() {
    let bridge = bridge(&format!("{FAN_OUT}, policy: {{ max_outbox_depth: 3 }}")).await;
    let ids: Vec<_> = (0..5).map(|n| bridge.push(n.to_string())).collect();
    let settled = bridge.poll().await;
    bridge.assert_held(&[&ids[3], &ids[4]]);
    assert_eq!(settled[&ids[4]].fault.as_ref().unwrap().reason, Reason::OUTBOX_FULL);

    bridge.run_for(MINUTE).await;
    assert_eq!((bridge.sent("a").len(), bridge.sent("b").len()), (5, 5));
}

#[tokio::test(start_paused = true)]
async fn no_clock_deletes_undelivered_work() {
    let bridge = bridge(&format!("{FAN_OUT}, swap_over: 1")).await;
    bridge.push("x");
    bridge.poll().await;
    bridge.advance(HOUR * 24 * 400).await;
    bridge.drain().await;
    bridge.assert_sent("a", &["x"]);
}
