//! `enrich` and `validate`.

use pontoon_core::Reason;

use crate::support::{bridge, header, pass, pass_with, refusal};

#[tokio::test(start_paused = true)]
async fn enrich_renames_a_header_and_names_a_field_that_is_missing() {
    let bridge = bridge("enrich", "{ set: { new: '{old}-{$.kind}' }, remove: [old] }").await;
    let sent = pass_with(&bridge, r#"{"kind":7}"#, header("old", "x")).await.unwrap();
    assert_eq!((sent.header_text("new"), sent.header_text("old")), (Some("x-7"), None));
    assert!(pass_with(&bridge, "{}", header("old", "x")).await.unwrap_err().detail.contains("$.kind"));
}

#[tokio::test(start_paused = true)]
async fn enrich_cannot_reset_the_hop_count() {
    assert!(refusal("enrich", "{ remove: [x-bridge.hops] }").await.contains("x-bridge."));
}

#[tokio::test(start_paused = true)]
async fn validate_refuses_what_is_large_empty_or_incomplete() {
    let strict = bridge("validate", "{ max_bytes: 20, required: [$.a, $.b] }").await;
    assert!(pass(&strict, r#"{"a":0,"b":false}"#).await.is_ok());
    assert_eq!(pass(&strict, "x".repeat(21)).await.unwrap_err().reason, Reason::TOO_LARGE);
    assert_eq!(&*pass(&strict, "").await.unwrap_err().detail, "the body is empty");
    assert!(pass(&strict, r#"{"a":null}"#).await.unwrap_err().detail.ends_with("`$.a`, `$.b`"));
    assert!(pass(&bridge("validate", "{ allow_empty: true }").await, "").await.is_ok());
}
