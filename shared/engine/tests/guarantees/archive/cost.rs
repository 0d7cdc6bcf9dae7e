//! How many calls it takes to keep history and to search it.

use pontoon_testkit::{StoreCall, TestBridge};
use serde_json::json;

use super::{ARCHIVE, calls, direct, find, ids, names};
use crate::support::{MINUTE, bridge, throttled};

#[tokio::test(start_paused = true)]
async fn the_routes_of_a_search_share_its_limit_on_bytes() {
    let route = |id| {
        format!(
            "receivers: [{{ id: in{id}, transport: sqs, options: {{ queue_name: in{id} }} }}]
routes: [{{ id: r{id}, receiver_id: in{id}, bindings: [a], {ARCHIVE} }}]"
        )
    };
    let routes = Vec::from_iter((0..8).map(route)).join("\n---\n");
    let bridge = TestBridge::new(&format!("senders: [{{ id: a, transport: sqs }}]\n---\n{routes}")).await;
    let body = json!({ "id": 1, "padding": " ".repeat(900_000) }).to_string();
    for route in (0..8).cycle().take(32) {
        bridge.send(&format!("r{route}"), bridge.envelope(body.clone()));
    }
    bridge.run_for(MINUTE * 6).await;
    bridge.stores().take_calls();
    assert_eq!(find(&bridge, "order=1").await["truncated"], true);
    // Each route has an index, and each message a block. To fetch them all, a search would read each twice.
    let reads = calls(&bridge, &[StoreCall::GetArchive]);
    assert!(reads < 60, "{reads}");
}

/// Each message has 100 values, so the indexes grow to many shards and their merges take many steps.
#[tokio::test(start_paused = true)]
async fn ten_times_the_history_takes_at_most_twice_the_requests() {
    let (bridge, mut requests) = (direct("").await, Vec::new());
    for batch in 1..=60 {
        for order in (batch * 50)..(batch + 1) * 50 {
            bridge.push(json!({ "id": order, "items": Vec::from_iter((0..100).map(|n| order * 100 + n)) }).to_string());
        }
        bridge.poll().await;
        bridge.advance(MINUTE * 5).await;
        // A merge that is cut off goes on from where it was.
        bridge.stores().next(StoreCall::GetArchive, usize::from(batch % 7 == 0), throttled());
        bridge.drain().await;
        bridge.stores().recover();
        if batch == 6 || batch == 60 {
            bridge.stores().take_calls();
            assert_eq!(ids(&find(&bridge, "sku=5042").await), ["m1"]);
            requests.push(calls(&bridge, &[StoreCall::GetArchive, StoreCall::ListArchive]));
        }
    }
    println!("reads for one `find`: {requests:?}");
    assert!(requests[1] <= 2 * requests[0]);
    assert!(names(&bridge).await.iter().any(|name| name.contains("/indexes/") && name.ends_with("/7")));
    for order in (50..3050).step_by(293) {
        assert_eq!(ids(&find(&bridge, &format!("sku={}", order * 100 + 99)).await), [format!("m{}", order - 49)]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_costs_one_call_and_a_route_with_no_archive_costs_none() {
    let archive_calls = &StoreCall::ALL[StoreCall::SendPack as usize..];
    for (keys, expected) in [(ARCHIVE, 1), ("", 0)] {
        let bridge = bridge(&format!("receiver_id: standard, bindings: [a], {keys}")).await;
        (0..100).for_each(|id| drop(bridge.push(json!({ "id": id }).to_string())));
        bridge.poll().await;
        assert_eq!(calls(&bridge, archive_calls), expected);
        bridge.drain().await;
        bridge.handlers().trace("m1").await.unwrap();
        assert_eq!(calls(&bridge, archive_calls) > 0, expected > 0);
    }
}
