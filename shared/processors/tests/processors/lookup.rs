//! `lookup`, with the test kit's answers. The real origins are tested beside the senders.

use std::time::Duration;

use pontoon_core::port::lookup::{Answer, MAX_ANSWER_BYTES};
use pontoon_core::{Class, Fault, Reason};
use pontoon_testkit::TestBridge;

use crate::support::{SECOND, bridge, gzip, pass, refusal, routes};

async fn customers(options: &str) -> TestBridge {
    let options = format!(r#"{{ http: {{ url: "https://crm.example", address: "c/{{$.c}}" }}, {options} }}"#);
    bridge("lookup", &options).await
}

async fn fails(bridge: &TestBridge, body: &str) -> (Class, Reason) {
    let fault = pass(bridge, body.to_owned()).await.unwrap_err();
    (fault.class, fault.reason)
}

#[tokio::test(start_paused = true)]
async fn the_answer_is_put_at_its_target_with_every_digit() {
    for (target, expected) in [
        ("who.is", r#"{"c":7,"n":1.10,"who":{"is":{"due": 12345678901234567890.10}}}"#),
        ("c", r#"{"c":{"due": 12345678901234567890.10},"n":1.10}"#),
        ("$", r#"{"due": 12345678901234567890.10}"#),
    ] {
        let bridge = customers(&format!("target: {target}")).await;
        bridge.lookups().give("p", "c/7", "\u{feff} {\"due\": 12345678901234567890.10}\r\n\u{c}");
        assert_eq!(pass(&bridge, r#"{"c":7,"n":1.10}"#).await.unwrap().body, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_missing_is_a_dead_letter_or_is_skipped_and_a_damaged_body_is_never_skipped() {
    let (strict, lenient) = (customers("target: t").await, customers("target: t, on_missing: skip").await);
    for bridge in [&strict, &lenient] {
        bridge.lookups().give("p", "c/1", "null");
        assert_eq!(fails(bridge, r#"{"c": 1,"#).await.1, Reason::INVALID_JSON);
    }
    for (body, reason) in
        [(r#"{"c":1}"#, Reason::NOT_FOUND), (r#"{"c":""}"#, Reason::MISSING_KEY), ("{}", Reason::MISSING_KEY)]
    {
        assert_eq!(fails(&strict, body).await.1, reason);
        assert_eq!(pass(&lenient, body).await.unwrap().body, body);
    }
    assert_eq!(strict.dead_letters().await.len(), 4);
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_cannot_be_used_loses_nothing() {
    let bridge = customers("target: a.b, on_missing: skip").await;
    bridge.lookups().give("p", "c/page", "<html>Please sign in</html>");
    bridge.lookups().give("p", "c/large", &format!("\"{}\"", "x".repeat(MAX_ANSWER_BYTES)));
    bridge.lookups().give("p", "c/1", "1");
    assert_eq!(fails(&bridge, r#"{"c":"large"}"#).await, (Class::Poison, Reason::TOO_LARGE));
    assert_eq!(fails(&bridge, r#"{"c":1,"a":[]}"#).await, (Class::Poison, Reason::TRANSFORM_FAILED));
    assert_eq!(fails(&bridge, r#"{"c":"page"}"#).await, (Class::Retryable, Reason::UNAVAILABLE));
}

#[tokio::test(start_paused = true)]
async fn a_batch_shares_one_call_for_each_key_and_a_failure_is_not_kept() {
    let (bridge, mut is_down) = (customers("target: t, cache_for: 1h").await, true);
    bridge.lookups().respond(move |asked| match asked.key == "c/0" && std::mem::take(&mut is_down) {
        true => Some(Err(Fault::retryable(Reason::UNAVAILABLE, "down"))),
        false => Some(Ok(Answer::Found(format!("\"{}\"", asked.key).into()))),
    });
    (0..30).for_each(|number| drop(bridge.push(format!(r#"{{"c":{}}}"#, number % 3))));
    bridge.poll().await;
    assert_eq!((bridge.lookups().asked().len(), bridge.held().len()), (3, 10));
    bridge.run_for(SECOND * 60).await;
    assert_eq!((bridge.lookups().asked().len(), bridge.held().len()), (4, 0));
    assert_eq!(bridge.sent("out").iter().filter(|body| *body == r#"{"c":2,"t":"c/2"}"#).count(), 10);
}

#[tokio::test(start_paused = true)]
async fn an_answer_lasts_for_cache_for_and_a_miss_for_ten_seconds_at_most() {
    for (cache_for, answer, lasts) in
        [("0", "1", Duration::ZERO), ("1m", "1", SECOND * 60), ("1m", "null", SECOND * 10)]
    {
        let bridge = customers(&format!("target: t, on_missing: skip, cache_for: {cache_for}")).await;
        bridge.lookups().give("p", "c/1", answer);
        let calls_after = async |time| {
            bridge.advance(time).await;
            pass(&bridge, r#"{"c":1}"#).await.unwrap();
            bridge.lookups().asked().len()
        };
        assert_eq!(calls_after(SECOND).await, 1);
        if !lasts.is_zero() {
            assert_eq!(calls_after(lasts - SECOND).await, 1);
        }
        assert_eq!(calls_after(SECOND).await, 2, "{answer} with {cache_for}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_cache_is_bounded_and_forgets_what_has_gone_unused_longest() {
    let bridge = customers("target: t, cache_for: 1h").await;
    let answer = Answer::Found(format!("\"{}\"", "x".repeat(1_000_000)).into());
    bridge.lookups().respond(move |_| Some(Ok(answer.clone())));
    for (key, calls) in (0..9).zip(1..).chain([(8, 9), (1, 9), (0, 10)]) {
        pass(&bridge, format!(r#"{{"c":{key}}}"#)).await.unwrap();
        assert_eq!(bridge.lookups().asked().len(), calls, "after {key}");
    }
}

#[tokio::test(start_paused = true)]
async fn large_answers_for_large_bodies_do_not_wait_for_one_another() {
    let lookup = r#"{ http: { url: "https://crm.example", address: "{id}" }, target: t }"#;
    let bridge =
        TestBridge::new(&routes("lookup", lookup).replace("queue: ingress", "queue: ingress, unwrap: gzip")).await;
    let answer = Answer::Found(format!("\"{}\"", "x".repeat(100_000)).into());
    bridge.lookups().respond(move |_| Some(Ok(answer.clone())));
    let (body, started) = (gzip(format!(r#"{{"pad":"{}"}}"#, "x".repeat(5 << 20))), bridge.now());
    (0..6).for_each(|_| drop(bridge.push(body.clone())));
    bridge.poll().await;
    assert_eq!((bridge.destinations().accepted().len(), bridge.now()), (6, started));
}

#[tokio::test(start_paused = true)]
async fn unsound_options_are_refused() {
    for (options, words) in [
        ("{ target: t }", "exactly one of"),
        ("{ target: t, http: {}, lambda: {} }", "exactly one of"),
        ("{ http: {} }", "`target` is missing"),
        ("{ http: {}, target: header.x }", "not a place in the body"),
        ("{ http: {}, target: 'a[*]' }", "not a place in the body"),
        ("{ http: {}, target: t, timeout: 0 }", "at least 1ms"),
    ] {
        let refusal = refusal("lookup", options).await;
        assert!(refusal.contains(words), "{refusal}");
    }
}
