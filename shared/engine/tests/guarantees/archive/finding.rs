//! What `find` and `tail` answer, and which requests are refused.

use pontoon_core::{Header, Timestamp};
use pontoon_testkit::StoreCall;
use serde_json::{Value, json};

use super::{ARCHIVE, direct, find, ids};
use crate::support::{MINUTE, SECOND, bridge, rejecting, respond_to, routes};

#[tokio::test(start_paused = true)]
async fn a_message_is_found_as_it_arrived_by_its_id_and_by_each_key() {
    let bridge = direct("").await;
    let body = r#"{"id": 4711, "items": ["tea", " a=b "], "price": 19.90}"#;
    let id = bridge.push_with(body, |envelope| drop(envelope.headers.insert("shop".into(), Header::text("Köln"))));
    bridge.push(r#"{"id": 47110}"#);
    bridge.poll().await;

    for sought in [&id, "order=4711", " order = 4711 ", "sku=tea", "sku=a=b", "shop=Köln"] {
        assert_eq!(ids(&find(&bridge, sought).await), [&id], "{sought}");
    }
    let findings = find(&bridge, &id).await;
    let (found, now) = (&findings["messages"][0], bridge.now().to_string());
    assert_eq!((&found["message"]["body"], &found["keys"]["sku"]), (&json!(body), &json!(["tea", "a=b"])));
    assert_eq!(found["events"], json!([{ "at": now, "by": "ingress", "outcome": "delivered", "binding": "a" }]));
    assert_eq!((&findings["complete_to"], &findings["truncated"]), (&json!(now), &json!(false)));
    assert_eq!(find(&bridge, "oder=4711").await["hints"], json!(["there is no key `oder`; did you mean `order`?"]));
}

#[tokio::test(start_paused = true)]
async fn a_value_is_found_however_its_producer_spelled_it() {
    let bridge = direct("").await;
    for id in ["100.00", r#"" 100 ""#, r#""100.0""#, "1000", r#""Zoe\u0308""#] {
        bridge.push(format!(r#"{{"id":{id}}}"#));
    }
    bridge.poll().await;
    for (sought, found) in [("100", &["m1", "m2"][..]), ("100.00", &["m1"]), ("1", &[]), ("Zo\u{eb}", &["m5"])] {
        assert_eq!(ids(&find(&bridge, &format!("order={sought}")).await), found, "{sought}");
    }
}

#[tokio::test(start_paused = true)]
async fn what_waits_from_before_the_archive_is_found_by_its_key() {
    let route = "receiver_id: standard, delivery_mode: shared_outbox, swap_over: 1, bindings: [a]";
    let bridge = bridge(route).await;
    respond_to(&bridge, r#"{"id":1}"#, rejecting());
    let dead = bridge.push(r#"{"id":1}"#);
    bridge.run_for(MINUTE).await;
    bridge.push(r#"{"id":2}"#);
    bridge.poll().await;
    assert_eq!(find(&bridge, &dead).await["messages"][0]["message"]["body"], r#"{"id":1}"#);

    bridge.set_routes(&routes(&format!("{route}, {ARCHIVE}")));
    for (sought, place) in [("order=1", "dead_letter"), ("order=2", "outbox")] {
        let findings = find(&bridge, sought).await;
        assert_eq!((ids(&findings).len(), &findings["messages"][0]["waiting"][0]["place"]), (1, &json!(place)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_dead_letter_is_found_though_the_dlq_takes_too_long_to_read() {
    let bridge = direct("").await;
    bridge.destinations().respond_always("a", rejecting());
    bridge.push(r#"{"id":1}"#);
    bridge.poll().await;
    bridge.stores().slow(StoreCall::ReadDeadLetters, SECOND * 3 / 2);
    let findings = find(&bridge, "order=1").await;
    assert_eq!(findings["messages"][0]["waiting"][0]["place"], "dead_letter");
    assert_eq!(findings["searched_waiting"], false);
}

#[tokio::test(start_paused = true)]
async fn a_common_value_gives_the_newest_messages_and_says_that_there_are_more() {
    let bridge = direct("").await;
    let mut times = Vec::new();
    for _ in 0..30 {
        times.push(bridge.now().to_string());
        bridge.push(r#"{"id": 1}"#);
        bridge.run_for(MINUTE * 7).await;
    }
    let findings = find(&bridge, "order=1").await;
    assert_eq!((ids(&findings).len(), ids(&findings)[0], &findings["truncated"]), (20, "m30", &json!(true)));
    let earlier = bridge.redrive(json!({ "action": "find", "filter": { "key": "order=1", "before": times[2] } })).await;
    assert_eq!(ids(&earlier.unwrap()), ["m2", "m1"]);
}

#[tokio::test(start_paused = true)]
async fn tail_gives_each_new_event_once() {
    let bridge = direct("").await;
    let tail = async |cursor: &Value, limit: usize| {
        bridge.advance(SECOND).await;
        bridge.redrive(json!({ "action": "tail", "cursor": cursor, "limit": limit })).await.unwrap()
    };
    bridge.push("before");
    bridge.poll().await;
    let first = tail(&Value::Null, 10).await;
    let id = bridge.push("after");
    bridge.poll().await;
    let second = tail(&first["cursor"], 10).await;
    assert_eq!((&first["events"], second["events"].as_array().unwrap().len()), (&json!([]), 1));
    assert_eq!(
        (&second["events"][0]["message_id"], &second["events"][0]["outcome"]),
        (&json!(id), &json!("delivered"))
    );
    assert_eq!(tail(&second["cursor"], 10).await["events"], json!([]));

    (0..11).for_each(|_| drop(bridge.push("many")));
    bridge.poll().await;
    assert_eq!(tail(&second["cursor"], 10).await["truncated"], true);
    assert!(second["complete_to"].as_str().unwrap().parse::<Timestamp>().is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_request_that_would_select_more_than_it_says_is_refused() {
    let bridge = direct("").await;
    for (request, cause) in [
        (json!({ "action": "purge", "filter": { "key": "order=1" } }), "does not take `filter.key`"),
        (json!({ "action": "replay", "filter": { "route": "r", "since": "1h", "reason": "x" } }), "`filter.reason`"),
        (json!({ "action": "replay", "filter": { "route": "r" } }), "needs `filter.since`"),
        (
            json!({ "action": "replay", "filter": { "route": "r", "since": "1h", "condition": {} } }),
            "`field` is missing",
        ),
        (json!({ "action": "replay", "filter": { "route": "r", "since": "1h" }, "to_binding": "z" }), "no binding `z`"),
        (json!({ "action": "find" }), "needs `filter.key`"),
        (json!({ "action": "find", "filter": { "key": "4711" } }), "`NAME=VALUE`"),
        (json!({ "action": "tail", "filter": { "route": "rr" } }), "did you mean `r`"),
    ] {
        let error = bridge.redrive(request).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
