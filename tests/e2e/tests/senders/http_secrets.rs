//! The HTTP sender's secrets, read from SSM.

use std::time::Duration;

use pontoon_core::{Class, Reason};
use serde_json::json;
use tokio::net::TcpListener;

use crate::rig::{Kind, Rig, message, order, sort};
use crate::ssm::secure;
use crate::stand_in::{Refusal, Trouble};

const TOKEN: &str = "s3cr3t";

/// The example in the Standard Webhooks libraries, whose time is the rig's start.
#[tokio::test]
async fn a_signature_is_the_one_that_standard_webhooks_verifies() {
    // The secret's prefix and its encoding, whether the libraries verify it, and whether it is warned of.
    let cases = [
        ("whsec_", None, true, false),
        ("whsec_", Some("text"), true, false),
        ("", Some("base64"), true, false),
        ("", Some("text"), false, false),
        ("", None, false, true),
    ];
    for (prefix, encoding, verifies, warns) in cases {
        let options = json!({ "hmac_secret": { "secret": "key" }, "hmac_secret_encoding": encoding });
        let rig = Rig::with(Kind::Http, options).await;
        rig.reply(secure(&format!("{prefix}MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")));
        let mut sent = message(r#"{"test": 2432232314}"#);
        sent.id = "msg_p5jXN8AQM9LWM0D4loKWxJek".into();
        let received = rig.deliver(sent.clone()).await;
        let [id, time, signature] =
            ["webhook-id", "webhook-timestamp", "webhook-signature"].map(|name| received.header(name).unwrap());
        assert_eq!([id, time], [&sent.id, "1614265330"]);
        assert_eq!(signature == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=", verifies, "{prefix} {encoding:?}");
        assert_eq!(rig.sender.examine().await.concat().contains("hmac_secret_encoding"), warns);
    }
}

#[tokio::test]
async fn a_rotated_secret_is_used_within_a_minute() {
    let rig = Rig::with(Kind::Http, json!({ "headers": { "Authorization": { "secret": "token" } } })).await;
    for token in ["Bearer old", "Bearer new"] {
        rig.reply(secure(&format!("{token}\n")));
        assert_eq!(rig.deliver(message(order(1))).await.header("authorization"), Some(token));
        rig.senders.clock.advance(Duration::from_secs(60));
    }
}

#[tokio::test]
async fn without_its_secret_a_request_is_not_sent_and_the_message_is_kept() {
    let secret = json!({ "secret": "token" });
    let cases = [
        (json!({ "headers": { "Authorization": secret } }), Err(Refusal::new(400, "ParameterNotFound"))),
        (json!({ "headers": { "Authorization": secret } }), secure(&format!("{TOKEN}\r\nx: y"))),
        (json!({ "hmac_secret": secret }), secure(&format!("whsec_{TOKEN}!"))),
        (json!({ "url": secret }), secure(&format!("ftp://127.0.0.1/{TOKEN}"))),
    ];
    for (options, reply) in cases {
        let rig = Rig::with(Kind::Http, options).await;
        rig.reply(reply);
        let fault = rig.fail(message(order(1))).await;
        assert_eq!(sort(&fault), (Class::Retryable, Reason::MISCONFIGURED));
        assert!(!format!("{fault:?}").contains(TOKEN) && rig.request_sizes().is_empty(), "{fault}");
    }
}

#[tokio::test]
async fn a_secret_is_in_no_preview_and_no_fault_even_if_the_server_echoes_it() {
    let secret = json!({ "secret": "token" });
    let options = json!({ "headers": { "x-token": secret, "Authorization": TOKEN }, "hmac_secret": secret });
    let rig = Rig::with(Kind::Http, options).await;
    rig.reply(secure(TOKEN));
    rig.trouble(order(1), Trouble::Call(Refusal::new(302, "").saying(TOKEN).with_header("location", TOKEN)));
    let (fault, preview) = (rig.fail(message(order(1))).await, rig.sender.preview(&message(order(1))).unwrap());
    assert_eq!(preview["headers"]["x-token"], "<secret token>");
    assert!(!format!("{fault:?} {preview}").contains(TOKEN));
}

#[tokio::test]
async fn a_token_in_the_url_is_in_no_preview_and_no_fault() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let hanging_up = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    for url in [json!({ "secret": "url" }), json!(format!("{hanging_up}/hook?token={TOKEN}"))] {
        let rig = Rig::with(Kind::Http, json!({ "url": url })).await;
        rig.reply(secure(&format!("{hanging_up}/{TOKEN}")));
        let (fault, preview) = (rig.fail(message(order(1))).await, rig.sender.preview(&message(order(1))).unwrap());
        assert_eq!(fault.reason, Reason::UNAVAILABLE);
        assert!(!format!("{fault:?} {preview}").contains(TOKEN));
    }
}
