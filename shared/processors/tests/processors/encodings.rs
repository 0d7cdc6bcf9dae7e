//! `unwrap` with `base64` and `gzip`, and with several wrappers.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use pontoon_core::{Header, Reason};
use pontoon_testkit::{Fate, run};
use serde_json::json;

use crate::support::{gzip, pass, pass_with};
use crate::unwrap::unwrapping;

/// Its base64 has both of the letters that differ between the two alphabets.
const ORDER: &str = r#"{"note":"???>>>~"}"#;

#[tokio::test(start_paused = true)]
async fn base64_is_read_however_it_was_written() {
    let (bridge, standard) = (unwrapping("base64").await, BASE64_STANDARD.encode(ORDER));
    let in_lines = format!("{}\r\n{}\n", &standard[..8], &standard[8..]);
    for body in [BASE64_URL_SAFE_NO_PAD.encode(ORDER), format!("\u{feff}{standard}"), in_lines, standard] {
        assert_eq!(pass(&bridge, body.clone()).await.unwrap().body, ORDER, "{body}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_decoded_body_is_no_longer_labelled_as_encoded() {
    let bridge = unwrapping("[base64, gzip]").await;
    let labels = [
        ("Content-Encoding", "gzip, base64"),
        ("content-length", "60"),
        ("contentType", "application/gzip"),
        ("kept", "gzip"),
    ];
    let label = |envelope: &mut pontoon_core::Envelope| {
        envelope.headers.extend(labels.map(|(name, value)| (name.to_owned(), Header::text(value))));
    };
    let sent = pass_with(&bridge, BASE64_STANDARD.encode(gzip(ORDER)), label).await.unwrap();
    assert_eq!(sent.body, ORDER);
    assert_eq!(labels.map(|(name, _)| sent.header_text(name)), [None, None, Some("application/json"), Some("gzip")]);
}

#[tokio::test(start_paused = true)]
async fn wrappers_are_opened_outermost_first() {
    let members = [gzip(&ORDER[..5]), gzip(&ORDER[5..])].concat();
    let body = json!({ "Type": "Notification", "Message": BASE64_STANDARD.encode(members) }).to_string();
    assert_eq!(pass(&unwrapping("[sns, base64, gzip]").await, body.clone()).await.unwrap().body, ORDER);
    assert_eq!(pass(&unwrapping("[base64, sns]").await, body).await.unwrap_err().reason, Reason::UNWRAP_FAILED);
}

#[tokio::test(start_paused = true)]
async fn a_damaged_encoding_is_a_dead_letter_as_it_arrived() {
    let packed = gzip(ORDER);
    for (wrappers, body, cause) in [
        ("base64", ORDER.to_owned(), "is not base64"),
        ("gzip", BASE64_STANDARD.encode(&packed), "`unwrap: [base64, gzip]`"),
        ("[base64, gzip]", BASE64_STANDARD.encode(ORDER), "is not gzip"),
        ("[base64, gzip]", BASE64_STANDARD.encode(&packed[..packed.len() - 3]), "is not gzip"),
    ] {
        let bridge = unwrapping(wrappers).await;
        pass(&bridge, body.clone()).await.unwrap_err();
        let letter = bridge.dead_letters().await.remove(0);
        assert_eq!((&*letter.reason, letter.message.body), ("unwrap_failed", Some(body)));
        assert!(letter.error.contains(cause), "{}", letter.error);
    }
}

#[tokio::test(start_paused = true)]
async fn gzip_opens_to_16_mebibytes_and_no_more() {
    let (bridge, largest) = (unwrapping("gzip").await, gzip(vec![b' '; 16 << 20]));
    assert_eq!(pass(&bridge, largest.clone()).await.unwrap().body.len(), 16 << 20);
    let fault = pass(&bridge, [largest, gzip(" ")].concat()).await.unwrap_err();
    assert!(fault.reason == Reason::TOO_COSTLY && fault.detail.contains("16 MiB"), "{fault}");
}

#[test]
fn a_batch_of_small_messages_that_open_wide_is_not_in_memory_at_once() {
    let routes = "
receivers: [{ id: in, transport: sqs, options: { queue: ingress, unwrap: gzip } }]
senders: [{ id: out, transport: sqs }]
processors: [{ id: p, type: validate, options: { max_bytes: 9 } }]
routes: [{ id: r, receiver_id: in, processors: [p], bindings: [out] }]";
    let wide = gzip(vec![b' '; 12 << 20]);
    let memory = allocation_counter::measure(|| {
        run(async {
            let bridge = pontoon_testkit::TestBridge::new(routes).await;
            let ids: Vec<_> = (0..9).map(|_| bridge.push(wide.clone())).collect();
            bridge.push(gzip("small"));
            let settled = bridge.poll().await;
            assert!(ids.iter().all(|id| settled[id].fate == Fate::DeadLettered));
            bridge.assert_sent("out", &["small"]);
        });
    });
    assert!(memory.bytes_max < 64 << 20, "it took {} bytes", memory.bytes_max);
}
