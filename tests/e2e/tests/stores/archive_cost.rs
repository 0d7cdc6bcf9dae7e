//! What history costs, counted from the real engine's requests, on orders that are all different.

use std::collections::BTreeMap;
use std::time::Duration;

use pontoon_core::{Clock, Envelope};
use pontoon_e2e::orders;
use pontoon_engine::redrive::{Action, Reply, Request};

use crate::account::Account;
use crate::proxy::Call;
use crate::rig::Rig;
use crate::units::bill;

/// How many messages come between two gatherings. With a gathering every five minutes, this is about 7 a second.
const MESSAGES: usize = 2000;
const SQS_REQUEST_BYTES: usize = 64 * 1024;

/// Dollars for a million, in us-east-1.
fn price(kind: &str) -> f64 {
    match kind {
        "SQS request" | "S3 GET" => 0.40,
        "S3 PUT" | "S3 LIST" => 5.0,
        "S3 DELETE" => 0.0,
        "write unit" => 0.625,
        "read unit" => 0.125,
        other => panic!("{other} has no price here"),
    }
}

fn routes(mode: &str, archive: &str) -> String {
    format!(
        "receivers: [{{ id: in, transport: sqs, options: {{ queue_name: orders }} }}]
senders: [{{ id: out, transport: sqs, options: {{ queue: sample_out }} }}]
routes: [{{ id: orders, receiver_id: in, delivery_mode: {mode}, bindings: [out], {archive} }}]"
    )
}

fn order(number: usize, account: &Account) -> Envelope {
    let message_id = orders::uuid(&mut fastrand::Rng::with_seed(!(number as u64)));
    Envelope::new(message_id, orders::order(number, 1).to_string(), account.clock.now())
}

/// Billed requests and units, by kind.
fn count(calls: &[Call], from: usize) -> BTreeMap<String, f64> {
    let (units, mut counts) = (bill(calls, from), BTreeMap::new());
    counts.extend([("write unit".into(), units.writes as f64), ("read unit".into(), units.reads as f64)]);
    for Call { operation, request, reply, .. } in &calls[from..] {
        let (kind, billed) = match operation.as_str() {
            _ if operation.starts_with("S3") => (operation.as_str(), 1),
            _ if operation.contains("Message") => {
                ("SQS request", (request.to_string().len() + reply.to_string().len()).div_ceil(SQS_REQUEST_BYTES))
            }
            _ => continue,
        };
        *counts.entry(kind.into()).or_default() += billed as f64;
    }
    counts
}

/// The requests of one round of traffic and its gathering, after a first round.
async fn round(routes: &str, batch: usize) -> (BTreeMap<String, f64>, Account, Rig) {
    let account = Account::new().await;
    let (rig, mut from) = (
        Rig::new(account.backend().with_archive_queue(Some(account.queue().await)), &account.clock, Some(routes), 0),
        0,
    );
    for numbers in [0..batch, batch..batch + MESSAGES] {
        from = account.proxy.calls.lock().len();
        for first in numbers.step_by(batch) {
            rig.ingest("orders", (first..first + batch).map(|number| order(number, &account))).await;
            if routes.contains("shared_outbox") {
                let partitions = (1..=4).map(|number| format!("orders/out/{number}of4")).collect();
                rig.bridge.drain(pontoon_engine::Wake::Records(partitions), rig.deadline()).await;
            }
        }
        account.clock.advance(Duration::from_mins(5));
        assert_eq!(rig.drain().await.fault, None);
    }
    assert_eq!(rig.sent("out").len(), batch + MESSAGES);
    let counts = count(&account.proxy.calls.lock(), from);
    (counts, account, rig)
}

async fn dollars_a_million(mode: &str, batch: usize) -> f64 {
    let archive = "archive: { retention: 30d, keys: { order: $.id, customer: $.user.email } }";
    let (mut counts, account, rig) = round(&routes(mode, archive), batch).await;
    // The outbox's own units do not depend on the archive.
    if mode == "shared_outbox" {
        counts.extend(
            round(&routes("direct_hold", archive), batch)
                .await
                .0
                .into_iter()
                .filter(|(kind, _)| kind.ends_with("unit")),
        );
    }
    let requests: f64 = counts.iter().map(|(kind, count)| count * price(kind)).sum::<f64>() / MESSAGES as f64;
    let bytes = account.bytes_in_bucket().await as f64 / (batch + MESSAGES) as f64;
    let storage = bytes * 1e6 / f64::from(1 << 30) * 0.023;
    let body = order(0, &account).body.len();
    println!(
        "{mode}, batches of {batch}: ${requests:.3} in requests, and ${storage:.3} a month for {bytes:.0} bytes of a {body}-byte order; {counts:?}"
    );

    let (mut request, sought) = (Request::default(), orders::order(1234, 1));
    (request.action, request.filter.key) = (Action::Find, Some(format!("order={}", sought["id"].as_str().unwrap())));
    let (Reply::Find(findings), _) = rig.bridge.redrive(&request, rig.deadline()).await.unwrap() else {
        unreachable!()
    };
    assert_eq!(findings.messages.len(), 1);
    requests + storage
}

#[tokio::test]
async fn a_million_messages_cost_under_ten_cents_at_batches_of_100() {
    for mode in ["direct_hold", "shared_outbox"] {
        assert!(dollars_a_million(mode, 100).await < 0.10, "{mode}");
    }
}

#[tokio::test]
async fn batches_of_ten_cost_a_fraction_of_an_object_for_each() {
    assert!(dollars_a_million("direct_hold", 10).await < price("S3 PUT") / 10.0 / 4.0);
}
