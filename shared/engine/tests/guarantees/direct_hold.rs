//! Ingress on a healthy day: what is sent, where, in what order and under which id.

use std::collections::BTreeSet;

use pontoon_core::{Fault, Header, Message, Reason, headers};
use pontoon_testkit::{Fate, Response};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn only_messages_without_a_durable_outcome_are_held_and_the_counts_add_up() {
    let bridge = bridge("receiver_id: standard, processors: [moody], bindings: [a]").await;
    respond_to(&bridge, "flaky", down());
    let ids = ["good", "unwanted", "poison", "flaky"].map(|body| bridge.push(body));

    let arrivals = bridge.source().receive(&bridge.source().queues()[0], 10, HOUR);
    let ingested = bridge.handlers().ingress(&arrivals, bridge.source(), bridge.deadline()).await;

    let fates: Vec<_> = ingested.settlements.iter().map(|settlement| settlement.fate).collect();
    assert_eq!(fates, [Fate::Delivered, Fate::Filtered, Fate::DeadLettered, Fate::Retried]);
    let tally = &ingested.report.routes["r"];
    assert_eq!(tally.received(), 4);
    assert!(fates.iter().all(|fate| tally.count(*fate) == 1));
    bridge.assert_sent("a", &["good"]);
    bridge.assert_dead_lettered(&[(&ids[2], "validation_failed")]).await;
}

#[tokio::test(start_paused = true)]
async fn a_failure_holds_back_its_own_group_and_no_other() {
    let bridge = bridge("receiver_id: fifo, bindings: [a]").await;
    respond_to(&bridge, "A2", down());
    let ids = push_grouped(&bridge, &["A1", "A2", "B1", "A3"]);

    bridge.poll().await;
    bridge.assert_held(&[&ids[1], &ids[3]]);
    assert_eq!((tries_of(&bridge, "B1"), tries_of(&bridge, "A3")), (1, 0));

    bridge.destinations().recover();
    bridge.run_for(MINUTE).await;
    assert_eq!(sent_of_group(&bridge, "a", "A"), ["A1", "A2", "A3"]);
}

#[tokio::test(start_paused = true)]
async fn a_group_is_serial_and_groups_are_concurrent() {
    let bridge = bridge("receiver_id: fifo, bindings: [a]").await;
    respond_to(&bridge, "A1", Response::AcceptAfter(SECOND));
    push_grouped(&bridge, &["A1", "A2", "B1"]);
    bridge.poll().await;
    bridge.assert_sent("a", &["B1", "A1", "A2"]);
}

#[tokio::test(start_paused = true)]
async fn a_dead_letter_releases_its_key() {
    let bridge = bridge("receiver_id: fifo, bindings: [a]").await;
    respond_to(&bridge, "A1", rejecting());
    let ids = push_grouped(&bridge, &["A1", "A2"]);
    bridge.poll().await;
    bridge.assert_sent("a", &["A2"]);
    bridge.assert_dead_lettered(&[(&ids[0], "rejected")]).await;
}

#[tokio::test(start_paused = true)]
async fn a_group_id_on_a_standard_queue_implies_no_order() {
    let bridge = bridge("receiver_id: standard, bindings: [a]").await;
    respond_to(&bridge, "A1", down());
    push_grouped(&bridge, &["A1", "A2"]);
    bridge.poll().await;
    bridge.assert_sent("a", &["A2"]);
}

#[tokio::test(start_paused = true)]
async fn an_ordering_key_orders_a_standard_batch() {
    let bridge = bridge("receiver_id: standard, ordering_key: $.k, bindings: [a]").await;
    respond_to(&bridge, r#"{"k":1,"n":1}"#, down());
    let ids = [r#"{"k":1,"n":1}"#, r#"{"k":1,"n":2}"#, r#"{"k":2,"n":1}"#].map(|body| bridge.push(body));
    bridge.poll().await;
    bridge.assert_held(&[&ids[0], &ids[1]]);
}

#[tokio::test(start_paused = true)]
async fn no_more_than_max_in_flight_are_sent_at_once() {
    let bridge = bridge("receiver_id: standard, bindings: [a], policy: { max_in_flight: 3 }").await;
    bridge.destinations().respond_always("a", Response::AcceptAfter(SECOND));
    let started = bridge.now();
    (0..7).for_each(|_| drop(bridge.push("x")));
    bridge.poll().await;
    let starts: Vec<_> = bridge.destinations().attempts().iter().map(|sent| sent.at.since(started).as_secs()).collect();
    assert_eq!(starts, [0, 0, 0, 1, 1, 1, 2]);
}

#[tokio::test(start_paused = true)]
async fn a_retry_repeats_its_id_and_nothing_else_does() {
    let bridge = bridge("receiver_id: standard, bindings: [a]").await;
    bridge.destinations().respond_next("a", 1, Response::LoseReply(unavailable()));
    bridge.push("same");
    bridge.push("same");
    bridge.run_for(MINUTE).await;
    let ids: Vec<_> = bridge.destinations().accepted().into_iter().map(|sent| sent.outgoing.id).collect();
    assert_eq!((ids.len(), &ids[0], ids.iter().collect::<BTreeSet<_>>().len()), (3, &ids[2], 2));
}

#[tokio::test(start_paused = true)]
async fn bodies_and_attributes_arrive_as_they_were_sent() {
    let bridge = bridge("receiver_id: standard, processors: [moody], bindings: [a]").await;
    let body: &[u8] = b"{ \"n\" : 1.10000000000000000000000001 }\r\n\xff";
    let typed = [("n", Header::new("Number.int", "9".repeat(38))), ("b", Header::new("Binary.png", &b"\x00\xff"[..]))];
    bridge.push_with(body, |envelope| envelope.headers.extend(typed.clone().map(|(name, it)| (name.into(), it))));
    bridge.poll().await;
    let sent = bridge.destinations().accepted().remove(0).outgoing.envelope;
    assert_eq!(sent.body, body);
    assert!(typed.iter().all(|(name, header)| sent.headers[*name] == *header));
}

#[tokio::test(start_paused = true)]
async fn bridge_headers_are_removed_unless_trusted_but_hops_always_count() {
    for (trusted, tenant) in [(false, None), (true, Some("forged"))] {
        let bridge = bridge(&format!("receiver_id: standard, bindings: [a], trust_bridge_headers: {trusted}")).await;
        bridge.push_with("x", |envelope| {
            envelope.headers.insert(headers::TENANT_ID.into(), Header::text("forged"));
            envelope.headers.insert(headers::HOPS.into(), Header::number(2));
        });
        bridge.poll().await;
        let sent = bridge.destinations().accepted().remove(0).outgoing.envelope;
        assert_eq!((sent.header_text(headers::TENANT_ID), sent.hops()), (tenant, 3));
    }
}

#[tokio::test(start_paused = true)]
async fn a_loop_ends_at_max_hops_in_both_modes() {
    for mode in ["direct_hold", "shared_outbox"] {
        let bridge = bridge(&format!("receiver_id: standard, delivery_mode: {mode}, bindings: [a]")).await;
        let mut last = bridge.push("round and round");
        for lap in 0..20 {
            bridge.run_for(SECOND).await;
            let Some(sent) = bridge.destinations().accepted().into_iter().nth(lap) else { break };
            last = bridge.push_with("round and round", |envelope| envelope.headers = sent.outgoing.envelope.headers);
        }
        assert_eq!(bridge.sent("a").len(), 8);
        bridge.assert_dead_lettered(&[(&last, "max_hops")]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn resolvers_choose_the_binding_and_no_match_is_a_dead_letter() {
    let rules = "type: rules, rules: [
        { binding_id: a, match: [{ field: to, operator: eq, value: one }] },
        { binding_id: b, match: [{ field: to, operator: in, value: [one, two] }] }]";
    for resolver in [rules, "type: header_map, header_key: to, header_map: { one: a, two: b }"] {
        let resolver = resolver.replace('\n', " ");
        let bridge = bridge(&format!("receiver_id: standard, bindings: [a, b], resolver: {{ {resolver} }}")).await;
        let push = |to: &'static str| bridge.push_with(to, |it| drop(it.headers.insert("to".into(), Header::text(to))));
        let [_, _, lost] = ["one", "two", "three"].map(push);
        bridge.poll().await;
        bridge.assert_sent("a", &["one"]);
        bridge.assert_sent("b", &["two"]);
        bridge.assert_dead_lettered(&[(&lost, "no_match")]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_header_cannot_pose_as_a_webhooks_delivery_id_to_a_resolver() {
    let name = pontoon_core::meta::WEBHOOK_DELIVERY_ID;
    let resolver = format!("type: header_map, header_key: {name}, header_map: {{ real: a, forged: b }}");
    let bridge = bridge(&format!("receiver_id: standard, bindings: [a, b], resolver: {{ {resolver} }}")).await;
    bridge.push_with("event", |envelope| {
        envelope.meta.insert(name.into(), "real".into());
        envelope.headers.insert(name.into(), Header::text("forged"));
    });
    bridge.poll().await;
    bridge.assert_sent("a", &["event"]);
}

#[tokio::test(start_paused = true)]
async fn a_value_that_would_change_an_addresses_shape_is_poison() {
    let binding = r#"bindings: [{ id: device, sender_id: a, address: "devices/{$.id}/state" }]"#;
    let bridge = bridge_with("receiver_id: standard, bindings: [device]", binding).await;
    let ids = ["d1", "a/b", "+", "#", "$aws"].map(|id| bridge.push(format!(r#"{{"id":"{id}"}}"#)));
    bridge.poll().await;
    bridge.assert_sent("a", &[r#"{"id":"d1"}"#]);
    bridge.assert_dead_lettered(&ids[1..].iter().map(|id| (&**id, "invalid_address")).collect::<Vec<_>>()).await;
}

#[tokio::test(start_paused = true)]
async fn a_message_from_a_queue_with_no_route_is_held() {
    let bridge = bridge("receiver_id: standard, bindings: [a]").await;
    let source = "arn:aws:sqs:us-east-1:000000000000:stranger".into();
    bridge.source().send(Message { source, envelope: bridge.envelope("x") });
    let settled = bridge.run_for(HOUR).await;
    assert_eq!(settled["m1"].fault.as_ref().unwrap().reason, Reason::NO_ROUTE);
    bridge.assert_held(&["m1"]);
}

#[tokio::test(start_paused = true)]
async fn what_the_transport_condemned_is_dead_lettered_whatever_the_policy() {
    let bridge = bridge("receiver_id: standard, bindings: [a], policy: { on_permanent_failure: drop }").await;
    let ids = ["moved", "fine"].map(|body| bridge.push(body));
    let mut arrivals = bridge.source().receive(&bridge.source().queues()[0], 10, HOUR);
    arrivals[0].fault = Some(Fault::poison(Reason::RECEIVE_LIMIT, "SQS gave up"));
    bridge.handlers().ingress(&arrivals, bridge.source(), bridge.deadline()).await;
    bridge.assert_sent("a", &["fine"]);
    bridge.assert_dead_lettered(&[(&ids[0], "receive_limit")]).await;
}

#[tokio::test(start_paused = true)]
async fn a_warm_healthy_batch_calls_nothing_but_its_senders() {
    let bridge = builder(&routes("receiver_id: fifo, bindings: [a]")).clustered(MINUTE).build().await.unwrap();
    bridge.stores().take_calls();
    let reads = bridge.documents().reads();
    push_grouped(&bridge, &["A1", "A2", "B1"]);
    bridge.poll().await;
    assert_eq!((bridge.sent("a").len(), bridge.stores().take_calls(), bridge.documents().reads()), (3, vec![], reads));
}
