//! The HTTP sender's `auth`, `capture_reply` and `retry_on`.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pontoon_core::port::sender::Pace;
use pontoon_core::{Class, Reason};
use pontoon_e2e::partner::{CLIENT_ID, CLIENT_SECRET, Partner};
use pontoon_testkit::MemoryResources;
use serde_json::{Value, json};

use crate::rig::{Dress, Kind, Rig, message, order, sort};
use crate::stand_in::{Refusal, Trouble};

pub fn oauth2(partner: &Partner) -> Value {
    let token_url = format!("{}/token", partner.url);
    json!({ "type": "oauth2", "token_url": token_url, "client_id": CLIENT_ID, "client_secret": { "secret": "s" } })
}

/// A rig whose secret `s` is the partner's.
pub async fn rig_with(options: Value) -> Rig {
    let (mut rig, resources) = (Rig::new(Kind::Http).await, MemoryResources::default());
    rig.senders.resources = Arc::new(resources.with_secret("s", CLIENT_SECRET));
    Rig { sender: rig.senders.sender(Kind::Http, options).await, ..rig }
}

async fn partner_with(edit: impl FnOnce(&mut Value)) -> (Partner, Rig) {
    let partner = Partner::start().await;
    let mut options = json!({ "url": format!("{}/orders", partner.url), "auth": oauth2(&partner) });
    edit(&mut options);
    (partner, rig_with(options).await)
}

fn fetches(partner: &Partner) -> usize {
    partner.books().token_requests.len()
}

fn orders(count: usize) -> impl Iterator<Item = pontoon_core::port::sender::Outgoing> {
    (0..count).map(|number| message(order(number)))
}

#[tokio::test]
async fn one_token_serves_every_send_until_it_is_near_its_expiry() {
    for (expires_in, serves_for) in [(json!(3600), 3540), (json!("100"), 80), (json!(null), 3540)] {
        let (partner, rig) = partner_with(|_| ()).await;
        partner.books().expires_in = expires_in;
        for (seconds, expected) in [(0, 1), (serves_for - 1, 1), (1, 2)] {
            rig.senders.clock.advance(Duration::from_secs(seconds));
            rig.deliver_all(orders(20)).await;
            assert_eq!(fetches(&partner), expected);
        }
    }
}

#[tokio::test]
async fn the_form_has_the_scope_and_whatever_else_the_server_needs() {
    let (partner, rig) = partner_with(|options| {
        let auth = &mut options["auth"];
        (auth["scope"], auth["client_auth"], auth["parameters"]) =
            (json!(["a", "b&c"]), json!("form"), json!({ "audience": "x" }));
    })
    .await;
    rig.deliver_all(orders(1)).await;
    let form = json!({
        "grant_type": "client_credentials", "scope": "a b&c", "audience": "x", "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET,
    });
    assert_eq!(json!(partner.books().token_requests), json!([form]));
}

#[tokio::test]
async fn a_401_replaces_the_token_once_for_all_who_met_it() {
    let (partner, rig) = partner_with(|_| ()).await;
    for round in 1..=3 {
        rig.deliver_all(orders(20)).await;
        assert_eq!(fetches(&partner), round);
        partner.books().live_tokens.clear();
    }
}

#[tokio::test]
async fn an_endpoint_that_refuses_every_token_keeps_the_message_and_drains_no_token_server() {
    let (partner, rig) = partner_with(|_| ()).await;
    partner.books().refusal = Some(401);
    for _ in 0..5 {
        assert_eq!(sort(&rig.fail(message(order(1))).await), (Class::Retryable, Reason::MISCONFIGURED));
    }
    assert_eq!((fetches(&partner), partner.statuses().len()), (2, 6));
}

struct Full;

#[async_trait]
impl Pace for Full {
    async fn admits_another(&self) -> bool {
        false
    }
}

#[tokio::test]
async fn the_repeat_after_a_401_needs_room_in_the_rate_limit() {
    let (partner, rig) = partner_with(|_| ()).await;
    rig.sender.warm_up().await.unwrap();
    assert_eq!((fetches(&partner), partner.statuses().len()), (1, 0));
    partner.books().live_tokens.clear();
    assert_eq!(rig.sender.send_paced(message(order(1)), &Full).await.unwrap_err().class, Class::Retryable);
    rig.sender.send_paced(message(order(1)), &Full).await.unwrap();
    assert_eq!(partner.statuses(), [401, 200]);
}

#[tokio::test]
async fn a_request_that_has_waited_for_a_token_needs_a_new_admission() {
    let (partner, rig) = partner_with(|_| ()).await;
    let time_passes = async { rig.senders.clock.advance(Duration::from_secs(1)) };
    let (sent, ()) = futures::join!(rig.sender.send_paced(message(order(1)), &Full), time_passes);
    assert_eq!((sort(&sent.unwrap_err()), partner.statuses().len()), ((Class::Deferred, Reason::RATE_LIMITED), 0));
}

#[tokio::test]
async fn a_token_endpoint_that_refuses_is_asked_once_and_blames_no_message() {
    for (status, reason) in [
        (400, Reason::MISCONFIGURED),
        (429, Reason::THROTTLED),
        (503, Reason::UNAVAILABLE),
        (200, Reason::MISCONFIGURED),
    ] {
        let (partner, rig) = partner_with(|options| options["capture_reply"] = json!(true)).await;
        partner.books().token_refusal = Some(status);
        for fault in rig.send_all(orders(20)).await.into_iter().map(Result::unwrap_err) {
            assert_eq!(sort(&fault), (Class::Retryable, reason.clone()));
            assert!(fault.detail.contains("token endpoint") && !format!("{fault:?}").contains("s3cr3t"), "{fault:?}");
        }
        assert_eq!((fetches(&partner), partner.statuses().len()), (1, 0));
    }
}

#[tokio::test]
async fn a_captured_reply_is_for_the_dead_letter_alone_and_holds_no_token() {
    for captures in [true, false] {
        let (partner, rig) = partner_with(|options| options["capture_reply"] = json!(captures)).await;
        partner.books().refusal = Some(400);
        let fault = rig.fail(message("x".repeat(5000))).await;
        let kept = fault.detail_with_reply();
        assert_eq!(fault.to_string(), "rejected: the endpoint answered 400 Bad Request");
        assert_eq!(kept.contains("Bearer token\\<secret>"), captures, "{kept}");
        assert!(kept.len() < 1200 && !kept.contains("the-partner"), "{kept}");
        assert_eq!(rig.sender.preview(&message("x")).unwrap()["headers"]["authorization"], "<oauth2>");
    }
}

#[tokio::test]
async fn basic_auth_is_sent_and_no_secret_of_any_kind_is_captured() {
    let auth = json!({ "type": "basic", "user": "Aladdin", "password": { "secret": "s" } });
    let rig = rig_with(json!({ "auth": auth, "capture_reply": true, "headers": { "x-api-key": "k3y" } })).await;
    let encoded = "QWxhZGRpbjpzM2NyM3Qrb2YvdGhlOmNsaWVudA==";
    let received = rig.deliver(message(order(1)).header("Authorization", "mine")).await;
    assert_eq!(received.header("authorization"), Some(&*format!("Basic {encoded}")));
    rig.trouble(
        order(1),
        Trouble::Call(Refusal::new(422, "").saying(format!("[{encoded} {CLIENT_SECRET} k3y Aladdin]"))),
    );
    let kept = rig.fail(message(order(1))).await.detail_with_reply();
    assert!(kept.contains("[<secret> <secret> <secret> Aladdin]"), "{kept}");
    assert_eq!(rig.sender.destination(None).unwrap().secrets, ["s"]);
}

#[tokio::test]
async fn retry_on_adds_to_the_statuses_that_are_retried() {
    let rig = Rig::with(Kind::Http, json!({ "retry_on": [400] })).await;
    for (status, class) in [(400, Class::Retryable), (422, Class::Poison), (503, Class::Retryable)] {
        rig.trouble(order(1), Trouble::Call(Refusal::new(status, "").with_header("retry-after", "7")));
        let fault = rig.fail(message(order(1))).await;
        assert_eq!((fault.class, fault.retry_after.is_some()), (class, class == Class::Retryable));
    }
}

#[tokio::test]
async fn a_message_cannot_add_one_of_awss_own_headers_to_a_signed_request() {
    let auth = json!({ "type": "sigv4", "service": "lambda", "role_arn": "arn:aws:iam::222222222222:role/a" });
    let rig = Rig::with(Kind::Http, json!({ "auth": auth })).await;
    rig.assert_poison(message(order(1)).header("X-Amz-Target", "Other.Call"), Reason::INVALID_HEADER).await;
    let received = rig.deliver(message(order(1))).await;
    assert!(received.header("authorization").unwrap().contains("assumed/20210225/us-east-1/lambda/aws4_request"));
    assert_eq!(received.header("x-amz-security-token"), Some("session-token"));
}

#[tokio::test]
async fn auth_is_checked_at_load() {
    let (senders, secret) = (Rig::new(Kind::Http).await.senders, json!({ "secret": "s" }));
    let basic = json!({ "type": "basic", "user": "a", "password": secret });
    let api = "https://abc.execute-api.eu-west-1.amazonaws.com/prod";
    for (options, option) in [
        (json!({ "auth": { "type": "basic", "user": "a", "password": "plain" } }), "auth.password"),
        (json!({ "auth": { "type": "basic", "user": "a:b", "password": secret } }), "auth.user"),
        (json!({ "auth": { "type": "basic", "user": "a", "password": secret, "scope": ["x"] } }), "auth.scope"),
        (json!({ "auth": { "type": "oauth2", "client_id": "a", "client_secret": secret } }), "auth"),
        (json!({ "auth": { "type": "oauth2", "token_url": "http://example.com" } }), "auth.token_url"),
        (
            json!({ "auth": { "type": "sigv4", "service": "execute-api", "region": "us-east-1" }, "url": api }),
            "auth.region",
        ),
        (
            json!({ "auth": { "type": "sigv4", "service": "sqs", "resource_arn": "arn:aws:sqs:::a" } }),
            "auth.resource_arn",
        ),
        (json!({ "auth": basic, "headers": { "Authorization": secret } }), "headers"),
        (json!({ "retry_on": [200] }), "retry_on"),
    ] {
        assert_eq!(senders.refused_option(Kind::Http, options).await, option);
    }
}
