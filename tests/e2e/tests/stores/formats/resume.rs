//! A cold copy takes over the stores that the story left. Each check depends on some stored item.

use std::time::Duration;

use pontoon_core::{Envelope, Reason};
use pontoon_engine::Fate;
use pontoon_engine::operator::Place;
use pontoon_engine::redrive::{Reply, Request, Shown};
use serde_json::json;

use super::broker::ForgetfulBroker;
use super::story::{ORDERS, event, large_event, order, price};
use crate::rig::Rig;

pub async fn all(rig: &Rig, routes: &[String; 2]) {
    // Past every backoff, and short of every expiry.
    rig.clock.advance(Duration::from_secs(60));
    the_config_and_its_history_are_known(rig, routes).await;
    the_operator_sees_what_is_stuck(rig).await;
    the_processors_honour_their_state(rig).await;
    the_backlog_is_recognised_and_drained_in_order(rig).await;
    what_has_gone_out_is_not_sent_again(rig).await;
    dead_letters_are_listed_and_redriven(rig).await;
}

async fn outcome(rig: &Rig, queue: &str, envelope: Envelope) -> (Fate, Option<Reason>) {
    let settlement = rig.ingest_within(Duration::from_millis(200), queue, [envelope]).await.remove(0);
    (settlement.fate, settlement.fault.map(|fault| fault.reason))
}

fn ids(rig: &Rig, sender: &str) -> Vec<String> {
    rig.sent(sender).into_iter().map(|sent| sent.outgoing.envelope.id).collect()
}

async fn ask(rig: &Rig, action: &str) -> Reply {
    let request = Request::from_json(json!({ "action": action })).unwrap();
    rig.bridge.redrive(&request, rig.deadline()).await.unwrap().0
}

async fn the_config_and_its_history_are_known(rig: &Rig, routes: &[String; 2]) {
    let config = rig.bridge.config_status().await.unwrap();
    assert_eq!((config.revisions.len(), config.refused.is_some()), (2, true));
    for (revision, text) in (1..).zip(routes) {
        assert_eq!(rig.bridge.documents(revision).await.unwrap()[0].text, *text);
    }
    let drift = rig.bridge.subscription_drift(&ForgetfulBroker).await.unwrap();
    let recorded = drift.into_iter().filter(|drift| drift.rule.is_some());
    let mut filters: Vec<_> = recorded.map(|drift| drift.subscription.unwrap().filter).collect();
    filters.sort();
    assert_eq!(filters, ["plant/#", "plant/+/alarm"]);
}

async fn the_operator_sees_what_is_stuck(rig: &Rig) {
    let status = rig.bridge.status().await.unwrap();
    let route = |id| status.routes.iter().find(|route| route.route == id).unwrap();
    let backlogs = |id| route(id).durables.iter().map(|durable| durable.backlog).collect::<Vec<_>>();
    assert_eq!(["orders", "jobs", "gates", "prices"].map(backlogs), [vec![2, 2], vec![1], vec![1], vec![3]]);
    assert!(route("telemetry").paused);
    assert_eq!(route("gates").blocked_keys[0].message_id, "gate-1");
    assert_eq!(route("jobs").durables[0].failing_subscribers.len(), 2);

    for (id, place) in [("failing", Place::FailedAtSource), ("job-1", Place::Outbox)] {
        let seen = rig.bridge.trace(id).await.unwrap().remove(0);
        assert_eq!((seen.place, seen.attempts), (place, 1));
        assert!(seen.error.unwrap().contains("it is down"));
    }
    let value = rig.bridge.last_value("prices", "latest", "EUR").await.unwrap();
    assert_eq!(value, Some(Shown::from(&price("EUR", 2))));
}

async fn the_processors_honour_their_state(rig: &Rig) {
    let deferred = |reason| (Fate::Deferred, Some(reason));
    let cases = [
        (["seen", "acme", "new"], (Fate::Duplicate, None)),
        (["claimed", "acme", "new"], deferred(Reason::IN_PROGRESS)),
        (["new", "unlucky", "new"], deferred(Reason::CIRCUIT_OPEN)),
        (["new", "crowded", "new"], deferred(Reason::RATE_LIMITED)),
        (["new", "acme", "busy"], deferred(Reason::RATE_LIMITED)),
        (["new", "acme", "new"], (Fate::Delivered, None)),
    ];
    for (keys, expected) in cases {
        assert_eq!(outcome(rig, "events", event("later", keys)).await, expected, "{keys:?}");
    }
}

async fn the_backlog_is_recognised_and_drained_in_order(rig: &Rig) {
    assert_eq!(outcome(rig, ORDERS, order(5)).await, (Fate::Deferred, Some(Reason::CONFIG_CHANGING)));
    assert_eq!(outcome(rig, "prices", price("EUR", 1)).await, (Fate::Duplicate, None));
    assert_eq!(rig.drain().await.fault, None);

    for sender in ["billing", "archive"] {
        assert_eq!(ids(rig, sender), ["order-3", "order-4"]);
        let (sent, arrived) = (rig.sent(sender).remove(0).outgoing.envelope, order(3));
        assert_eq!((&sent.body, &sent.subject, sent.sequence), (&arrived.body, &arrived.subject, arrived.sequence));
        assert!(arrived.headers.iter().all(|(name, header)| sent.headers.get(name) == Some(header)));
        assert_eq!((sent.header_text("customer"), sent.ordering_key.as_deref()), (Some("Zoë"), Some("customer-1")));
    }
    assert_eq!([ids(rig, "worker-a"), ids(rig, "worker-b")].concat(), ["job-1"]);
    assert_eq!(rig.sent("gate")[0].outgoing.envelope.body, vec![0, 159, 146, 150]);
    assert_eq!(ids(rig, "board"), ["USD-3"]);
    let mut caught_up = ids(rig, "ticker");
    caught_up.sort();
    assert_eq!(caught_up, ["EUR-2", "USD-3"]);
}

async fn what_has_gone_out_is_not_sent_again(rig: &Rig) {
    let sent_before = rig.destinations.accepted().len();
    assert_eq!(outcome(rig, ORDERS, order(1)).await, (Fate::Stored, None));
    assert_eq!(outcome(rig, "prices", price("EUR", 2)).await, (Fate::Stored, None));
    assert_eq!(rig.drain().await.fault, None);
    assert_eq!(rig.destinations.accepted().len(), sent_before);
}

async fn dead_letters_are_listed_and_redriven(rig: &Rig) {
    let Reply::List(listing) = ask(rig, "list").await else { panic!("a list is answered with a listing") };
    let failures = listing.entries.iter().map(|entry| (&*entry.route, entry.binding.as_deref(), &*entry.reason));
    let expected = [("events", Some("analytics"), "rejected"), ("orders", Some("billing"), "rejected")];
    assert_eq!(failures.collect::<Vec<_>>(), expected);
    let messages: Vec<_> = listing.entries.into_iter().map(|entry| entry.message).collect();
    assert!(messages == [Shown::from(&large_event()), Shown::from(&order(2))], "a message has changed");

    let redriven = ask(rig, "redrive").await;
    assert!(matches!(&redriven, Reply::Redrive(reply) if reply.redriven == 2), "{redriven:?}");
    assert_eq!(rig.drain().await.fault, None);
    assert_eq!(ids(rig, "analytics"), ["later", "large"]);
    assert_eq!(ids(rig, "billing"), ["order-3", "order-4", "order-2"]);
    assert_eq!(ids(rig, "archive"), ["order-3", "order-4"]);
}
