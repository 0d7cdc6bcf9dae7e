//! The config in force is the newest good one, whole.

use pontoon_core::Reason;
use pontoon_core::port::config::Document;
use pontoon_engine::operator::RevisionStatus;
use pontoon_testkit::{StoreCall, TestBridge};

use crate::support::*;

fn sending_to(sender: &str) -> String {
    routes(&format!("receiver_id: standard, bindings: [{sender}]"))
}

/// The sender that a message goes to now, if any.
async fn destination(bridge: &TestBridge) -> Option<String> {
    let id = bridge.push("x");
    bridge.poll().await;
    bridge.destinations().accepted().pop().filter(|sent| sent.outgoing.envelope.id == id).map(|sent| sent.sender)
}

#[tokio::test(start_paused = true)]
async fn an_edit_applies_within_the_ttl() {
    let bridge = builder(&sending_to("a")).clustered(SECOND * 30).build().await.unwrap();
    bridge.set_routes(&sending_to("b"));
    assert_eq!(destination(&bridge).await.unwrap(), "a");
    bridge.advance(SECOND * 30).await;
    assert_eq!(destination(&bridge).await.unwrap(), "b");
}

#[tokio::test(start_paused = true)]
async fn a_bad_edit_keeps_the_last_good_config_on_a_cold_start_too_and_says_why() {
    let bridge = builder(&sending_to("a")).build().await.unwrap();
    bridge.set_routes(&sending_to("nobody"));
    assert_eq!(destination(&bridge).await.unwrap(), "a");
    let cold = bridge.copy();
    assert_eq!(destination(&cold).await.unwrap(), "a");
    assert!(cold.drain().await.report.config_refused);
    let refused = bridge.handlers().config_status().await.unwrap().refused.unwrap();
    assert!(refused.errors[0].contains("nobody"), "{refused:?}");

    bridge.set_routes(&sending_to("b"));
    assert_eq!(destination(&cold).await.unwrap(), "b");
    assert!(bridge.handlers().config_status().await.unwrap().refused.is_none());
}

#[tokio::test(start_paused = true)]
async fn one_bad_document_keeps_all_of_the_new_set_out() {
    let bridge = builder(&sending_to("a")).build().await.unwrap();
    bridge.set_routes(&sending_to("b"));
    bridge.documents().put(Document::new("other", "routes: ["));
    assert_eq!(destination(&bridge).await.unwrap(), "a");
}

#[tokio::test(start_paused = true)]
async fn a_throttled_read_keeps_the_last_good_config_on_a_cold_start_too() {
    let bridge = builder(&sending_to("a")).build().await.unwrap();
    bridge.documents().set_outage(Some("ThrottlingException"));
    assert_eq!(destination(&bridge).await.unwrap(), "a");
    assert_eq!(destination(&bridge.copy()).await.unwrap(), "a");
}

#[tokio::test(start_paused = true)]
async fn a_copy_that_cannot_read_the_documents_follows_one_that_could() {
    let bridge = builder(&sending_to("a")).build().await.unwrap();
    bridge.set_routes(&sending_to("b"));
    bridge.copy().reload().await.unwrap();
    bridge.documents().set_outage(Some("ThrottlingException"));
    assert_eq!(destination(&bridge).await.unwrap(), "b");
}

#[tokio::test(start_paused = true)]
async fn unordered_direct_delivery_does_not_depend_on_the_state_table() {
    let bridge = builder(&sending_to("a")).build().await.unwrap();
    bridge.stores().always(StoreCall::ReadState, throttled());
    assert_eq!(destination(&bridge.copy()).await.unwrap(), "a");
}

#[tokio::test(start_paused = true)]
async fn with_no_config_at_all_messages_are_held() {
    let bridge = builder(&sending_to("a")).build().await.unwrap();
    bridge.stores().always(StoreCall::ReadState, throttled());
    bridge.documents().set_outage(Some("ThrottlingException"));
    let id = bridge.push("x");
    let settled = bridge.copy().run_for(HOUR).await;
    assert_eq!(settled[&id].fault.as_ref().unwrap().reason, Reason::NO_CONFIG);
    bridge.assert_held(&[&id]);
}

#[tokio::test(start_paused = true)]
async fn a_config_larger_than_an_item_is_kept_whole() {
    let padding = format!("# {}\n", "é\"".repeat(300)).repeat(200);
    let mut builder = builder(&sending_to("a"));
    for index in 0..3 {
        builder = builder.document(Document::new(format!("padding-{index}"), &padding));
    }
    let bridge = builder.build().await.unwrap();
    bridge.documents().set_outage(Some("ThrottlingException"));
    assert_eq!(destination(&bridge.copy()).await.unwrap(), "a");
    assert_eq!(bridge.handlers().documents(1).await.unwrap()[2].text, padding);
}

#[tokio::test(start_paused = true)]
async fn every_revision_is_kept() {
    let bridge = builder(&sending_to("a")).build().await.unwrap();
    for _ in 0..11 {
        bridge.set_routes(&sending_to("b"));
        bridge.reload().await.unwrap();
    }
    let numbers = |kept: Vec<RevisionStatus>| Vec::from_iter(kept.iter().rev().map(|kept| kept.revision));
    assert_eq!(numbers(bridge.handlers().config_status().await.unwrap().revisions), Vec::from_iter(3..=12));
    assert_eq!(numbers(bridge.handlers().revisions().await.unwrap()), Vec::from_iter(1..=12));
    assert_eq!(bridge.handlers().documents(1).await.unwrap()[0].text, sending_to("a"));
    assert!(bridge.handlers().documents(13).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn copies_that_start_together_do_not_look_again_together() {
    let bridge = builder(&sending_to("a")).clustered(MINUTE).build().await.unwrap();
    let (copies, mut looks) = ([(); 8].map(|()| bridge.copy()), Vec::new());
    for _ in 0..=60 {
        bridge.stores().take_calls();
        for copy in &copies {
            copy.reload().await.unwrap();
        }
        looks.push(bridge.stores().take_calls().len());
        bridge.advance(SECOND).await;
    }
    assert!(looks[1..].iter().sum::<usize>() == 8 && looks[1..].iter().all(|together| *together <= 4), "{looks:?}");
}
