//! The HTTP sender's requests, and what it makes of the answers.

use std::time::Duration;

use pontoon_core::{Class, Fault, Reason};
use serde_json::json;

use crate::rig::{Dress, Kind, Rig, message, order, sort, template};
use crate::stand_in::{Refusal, StandIn, Trouble};

async fn answered(rig: &Rig, answer: Refusal) -> Result<(), Fault> {
    rig.trouble(order(1), Trouble::Call(answer));
    rig.sender.send(message(order(1))).await
}

#[tokio::test]
async fn the_status_alone_decides() {
    let rig = Rig::new(Kind::Http).await;
    let cases: [(&[u16], _); 8] = [
        (&[200, 202, 204], None),
        (&[304, 401, 403, 404], Some((Class::Retryable, Reason::MISCONFIGURED))),
        (&[408], Some((Class::Retryable, Reason::TIMED_OUT))),
        (&[429], Some((Class::Retryable, Reason::THROTTLED))),
        (&[500, 502, 504], Some((Class::Retryable, Reason::UNAVAILABLE))),
        (&[409], Some((Class::Retryable, Reason::IN_PROGRESS))),
        (&[400, 405, 410, 422], Some((Class::Poison, Reason::REJECTED))),
        (&[413], Some((Class::Poison, Reason::TOO_LARGE))),
    ];
    for (statuses, expected) in cases {
        for status in statuses {
            let result = answered(&rig, Refusal::new(*status, "")).await;
            assert_eq!(result.as_ref().err().map(sort), expected, "{status}");
        }
    }
}

#[tokio::test]
async fn a_redirect_is_neither_followed_nor_a_delivery() {
    let (rig, elsewhere) = (Rig::new(Kind::Http).await, StandIn::start().await);
    for status in [301, 302, 303, 307, 308] {
        let redirect = Refusal::new(status, "").with_header("location", format!("{}/hook", elsewhere.url));
        assert_eq!(sort(&answered(&rig, redirect).await.unwrap_err()), (Class::Retryable, Reason::MISCONFIGURED));
    }
    assert!(elsewhere.world().sends.is_empty());
}

#[tokio::test]
async fn retry_after_is_read_as_seconds_or_a_date_and_capped() {
    let rig = Rig::new(Kind::Http).await;
    let cases = [
        ("120", Some(120)),
        ("Thu, 25 Feb 2021 15:03:10 GMT", Some(60)),
        ("Thu, 25 Feb 2021 15:00:00 GMT", Some(0)),
        ("99999999999999999999999", Some(12 * 3600)),
        ("-1", None),
        ("soon", None),
    ];
    for (header, seconds) in cases {
        for status in [429, 503] {
            let fault = answered(&rig, Refusal::new(status, "").with_header("retry-after", header)).await.unwrap_err();
            assert_eq!(fault.retry_after, seconds.map(Duration::from_secs), "{header}");
        }
    }
}

#[tokio::test]
async fn the_content_type_is_the_configs_or_the_messages_or_else_fits_the_body() {
    let rig = Rig::new(Kind::Http).await;
    let cases =
        [(&b"[1]"[..], "application/json"), (b"", "text/plain; charset=utf-8"), (b"\xff", "application/octet-stream")];
    for (body, content_type) in cases {
        let received = rig.deliver(message(body)).await;
        assert_eq!((&received.body[..], received.header("content-type")), (body, Some(content_type)));
    }
    let csv = message("a,b").header("Content-Type", "text/csv");
    assert_eq!(rig.deliver(csv.clone()).await.header("content-type"), Some("text/csv"));
    let fixed = Rig::with(Kind::Http, json!({ "method": "put", "headers": { "Content-Type": "a/b" } })).await;
    let received = fixed.deliver(csv).await;
    assert_eq!((received.field("Method"), received.header("content-type")), (Some("PUT"), Some("a/b")));
}

#[tokio::test]
async fn a_message_cannot_inject_a_header_or_set_one_that_servers_trust() {
    let (strict, lenient) =
        (Rig::new(Kind::Http).await, Rig::with(Kind::Http, json!({ "on_header_overflow": "drop" })).await);
    let plain = lenient.deliver(message(order(1))).await;
    let hostile = [
        ("note", "a\r\nx-admin: yes"),
        ("x-admin: yes\r\nnote", "a"),
        ("Host", "other.localhost"),
        ("Content_Length", "0"),
        ("transfer-encoding", "chunked"),
        ("Authorization", "Bearer mine"),
        ("X-Forwarded-For", "127.0.0.2"),
        ("X-HTTP-Method-Override", "DELETE"),
        ("long", &"v".repeat(8192)),
    ];
    for (name, value) in hostile {
        let sent = message(order(1)).header(name, value);
        strict
            .assert_poison(sent.clone(), if name == "long" { Reason::TOO_LARGE } else { Reason::INVALID_HEADER })
            .await;
        assert_eq!(lenient.deliver(sent).await, plain, "{name}");
    }
}

#[tokio::test]
async fn a_message_cannot_replace_the_configs_headers_or_the_idempotency_key() {
    let rig = Rig::with(Kind::Http, json!({ "headers": { "x-role": "reader" } })).await;
    let plain = rig.deliver(message(order(1))).await;
    let forged = message(order(1)).header("X-Role", "admin").header("x_role", "admin").header("Idempotency-Key", "1");
    assert_eq!(rig.deliver(forged).await, plain);
}

#[tokio::test]
async fn a_value_stays_text_in_the_path_and_the_query() {
    let rig = Rig::new(Kind::Http).await;
    let to = |address, value| message(order(1)).header("key", value).to(address);
    let cases = [
        ("orders/{key}", "a b?c", "/hook/orders/a%20b%3Fc"),
        ("{key}", "@127.0.0.2:1", "/hook/%40127.0.0.2%3A1"),
        ("/{key}", "%2e%2e", "/hook/%252e%252e"),
        ("?id={key}", "1&admin=1", "/hook?id=1%26admin%3D1"),
    ];
    for (address, value, target) in cases {
        assert_eq!(rig.deliver(to(address, value)).await.target, target);
    }
    for value in ["..", ".", "..\\admin"] {
        rig.assert_poison(to("orders/{key}/x", value), Reason::INVALID_ADDRESS).await;
    }
    for address in ["https://{key}/x", "../{key}", "a#{key}"] {
        assert!(rig.sender.destination(Some(&template(address))).is_err(), "{address}");
    }
}

#[tokio::test]
async fn the_idempotency_key_is_quoted_on_request() {
    let (rig, sent) = (Rig::with(Kind::Http, json!({ "quote_idempotency_key": true })).await, message(order(1)));
    assert_eq!(rig.deliver(sent.clone()).await.header("idempotency-key"), Some(&*format!("\"{}\"", sent.id)));
}
