//! Packs become history that can be searched, even if they are repeated, large, unreadable or many.

use pontoon_testkit::{StoreCall, Trip};
use serde_json::json;

use super::{direct, find, ids, names, objects, story};
use crate::support::{HOUR, MINUTE, SECOND, bridge, throttled};

#[tokio::test(start_paused = true)]
async fn what_is_stored_twice_is_read_once() {
    let bridge = direct("").await;
    bridge.stores().always(StoreCall::SendPack, Trip::Repeated);
    bridge.stores().next(StoreCall::AcknowledgePacks, 1, throttled());
    let envelope = bridge.envelope(r#"{"id": 1}"#);
    for _ in 0..2 {
        bridge.send("r", envelope.clone());
        bridge.run_for(HOUR).await;
    }
    let messages = find(&bridge, "order=1").await["messages"].take();
    assert_eq!((messages.as_array().unwrap().len(), messages[0]["events"].as_array().unwrap().len()), (1, 1));
    assert_eq!(messages[0]["events"][0]["repeats"], 1);
}

#[tokio::test(start_paused = true)]
async fn a_message_too_large_for_the_queue_is_kept_whole() {
    let bridge = direct("").await;
    let noise = String::from_iter((0..32_000).map(|n: u32| pontoon_core::digest::digest([n.to_be_bytes()])));
    let body = json!({ "id": 1, "noise": noise }).to_string();
    bridge.push(body.clone());
    bridge.poll().await;
    assert!(find(&bridge, "order=1").await["messages"][0]["message"]["body"] == body);
    assert!(names(&bridge).await.iter().all(|name| name.starts_with("r/")));
}

#[tokio::test(start_paused = true)]
async fn what_is_no_pack_is_set_aside_and_the_rest_is_gathered() {
    let bridge = direct("").await;
    objects(&bridge).await.queue().unwrap().send("not a pack".into()).await.unwrap();
    let id = bridge.push("one");
    bridge.poll().await;
    assert_eq!(ids(&find(&bridge, &id).await), [&id]);
    let set_aside = names(&bridge).await.into_iter().find(|name| name.starts_with("_unreadable/")).unwrap();
    assert_eq!(objects(&bridge).await.get(&set_aside, None).await.unwrap().unwrap(), "not a pack");
}

#[tokio::test(start_paused = true)]
async fn find_says_how_fresh_it_is_when_it_cannot_gather() {
    let bridge = direct("").await;
    bridge.drain().await;
    let gathered_at = bridge.now().to_string();
    bridge.advance(MINUTE).await;
    let id = bridge.push("one");
    bridge.poll().await;
    bridge.stores().next(StoreCall::PutArchive, 1, throttled());
    for _ in 0..2 {
        let findings = find(&bridge, &id).await;
        assert_eq!((ids(&findings).len(), findings["complete_to"].as_str()), (0, Some(&*gathered_at)));
    }
    bridge.advance(MINUTE).await;
    assert_eq!(ids(&find(&bridge, &id).await), [&id]);
}

/// Each message needs a segment of its own, and no turn is long enough to write them all.
#[tokio::test(start_paused = true)]
async fn a_backlog_that_is_too_much_for_one_turn_is_gathered_in_steps() {
    let bridge = bridge("receiver_id: standard, bindings: [a], archive: { retention: 30d }").await;
    for _ in 0..400 {
        bridge.push("one");
        bridge.poll().await;
        bridge.advance(MINUTE * 10).await;
    }
    bridge.stores().slow(StoreCall::PutArchive, SECOND);
    for _ in 0..10 {
        bridge.drain().await;
        bridge.advance(MINUTE).await;
    }
    for id in ["m1", "m400"] {
        assert_eq!(story(&bridge, id).await, ["ingress delivered a"]);
    }
}
