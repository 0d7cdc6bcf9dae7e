//! One owner's faults hold up no other owner's change.

use pontoon_core::port::config::{ConfigSource, Document};
use pontoon_testkit::{StoreCall, TestBridge};

use crate::support::*;

/// One route named after `owner`, which sends to `sender`.
fn document(owner: &str, sender: &str, rest: &str) -> Document {
    let text = format!(
        "receivers: [{{ id: {owner}, transport: sqs, options: {{ queue_name: {owner} }} }}]
routes: [{{ id: {owner}, receiver_id: {owner}, bindings: [{sender}] }}]\n{rest}"
    );
    Document::new(format!("/p/_owners/{owner}/routes.yaml"), text)
}

async fn two_owners() -> TestBridge {
    let shared = "senders: [{ id: a, transport: sqs }, { id: b, transport: sqs }]";
    let owned = ["red", "blue"].map(|owner| document(owner, "a", ""));
    owned.into_iter().fold(builder(shared), pontoon_testkit::Builder::document).build().await.unwrap()
}

/// Each route in force, with where it sends.
async fn in_force(bridge: &TestBridge) -> String {
    let config = bridge.handlers().config(bridge.deadline()).await.unwrap();
    Vec::from_iter(config.routes.iter().map(|route| format!("{}>{}", route.id, route.bindings[0].id))).join(" ")
}

async fn refusal(bridge: &TestBridge) -> String {
    bridge.handlers().config_status().await.unwrap().refused.map(|it| it.errors.join("\n")).unwrap_or_default()
}

#[tokio::test(start_paused = true)]
async fn an_owner_with_a_bad_document_keeps_its_last_good_ones_while_another_goes_on() {
    for bad in [document("red", "nobody", ""), document("red", "b", "routes: ["), document("red", "b", "stores: {}")] {
        let bridge = two_owners().await;
        bridge.documents().put(bad);
        for sender in ["b", "a", "b"] {
            bridge.documents().put(document("blue", sender, ""));
            assert_eq!(in_force(&bridge).await, format!("blue>{sender} red>a"));
            assert_eq!(in_force(&bridge.copy()).await, format!("blue>{sender} red>a"));
        }
        assert!(refusal(&bridge).await.starts_with("/p/_owners/red/") && bridge.drain().await.report.config_refused);
        assert_eq!(bridge.handlers().revisions().await.unwrap().len(), 4, "copies took turns to make revisions");

        bridge.documents().put(document("red", "b", ""));
        assert_eq!((in_force(&bridge).await, refusal(&bridge).await), ("blue>b red>b".into(), String::new()));
    }
}

#[tokio::test(start_paused = true)]
async fn an_owner_cannot_take_anothers_id_or_remove_what_another_uses() {
    let bridge = two_owners().await;
    bridge.documents().put(Document { name: "/p/_owners/aaa/routes.yaml".into(), ..document("red", "b", "") });
    bridge.set_routes("senders: [{ id: b, transport: sqs }]");
    bridge.documents().put(document("blue", "b", ""));
    assert_eq!(in_force(&bridge).await, "blue>b red>a");
    let refusal = refusal(&bridge).await;
    assert!(refusal.contains("duplicate id") && refusal.contains("no binding or sender has the id `a`"), "{refusal}");
}

#[tokio::test(start_paused = true)]
async fn a_change_that_needs_a_later_owners_goes_in_with_it() {
    let bridge = two_owners().await;
    bridge.documents().put(document("bad", "nobody", ""));
    bridge.documents().put(document("blue", "new", ""));
    bridge.documents().put(document("red", "a", "senders: [{ id: new, transport: sqs }]"));
    assert_eq!(in_force(&bridge).await, "blue>new red>a");
}

#[tokio::test(start_paused = true)]
async fn a_change_that_could_not_be_stored_is_tried_again_beside_the_same_bad_document() {
    let bridge = two_owners().await;
    bridge.documents().put(document("red", "nobody", ""));
    bridge.documents().put(document("blue", "b", ""));
    bridge.stores().next(StoreCall::WriteState, 1, throttled());
    assert_eq!(in_force(&bridge).await, "blue>a red>a");
    assert_eq!(in_force(&bridge).await, "blue>b red>a");
}

#[tokio::test(start_paused = true)]
async fn variables_and_schemas_do_not_cross_between_owners() {
    let bridge = two_owners().await;
    for (owner, sender, schema) in [("red", "a", "true"), ("blue", "b", "false")] {
        let check = format!("processors: [{{ id: {owner}, type: schema, options: {{ schema_ref: s.json }} }}]");
        let mut routes = document(owner, "${TO}", &check);
        routes.text = routes.text.replace("bindings:", &format!("processors: [{owner}], bindings:"));
        let beside = |name: &str, text: &str| Document::new(format!("/p/_owners/{owner}/{name}"), text);
        bridge.documents().put(routes);
        bridge.documents().put(beside("vars", &format!("given_vars: {{ TO: {sender} }}")));
        bridge.documents().put(Document { schema: Some("s.json".into()), ..beside("schemas/s.json", schema) });
    }
    assert_eq!(in_force(&bridge).await, "blue>b red>a");
    let [_, refused] = ["red", "blue"].map(|route| bridge.send(route, bridge.envelope("{}")));
    bridge.poll().await;
    bridge.assert_sent("a", &["{}"]);
    bridge.assert_dead_lettered(&[(&refused, "schema_violation")]).await;
}

#[tokio::test(start_paused = true)]
async fn an_owner_whose_documents_have_all_gone_keeps_its_routes_and_is_reported() {
    let bridge = two_owners().await;
    bridge.documents().remove("/p/_owners/red/routes.yaml");
    bridge.documents().put(document("blue", "b", ""));
    assert_eq!(in_force(&bridge).await, "blue>b red>a");
    assert_eq!(in_force(&bridge.copy()).await, "blue>b red>a");
    assert!(refusal(&bridge).await.starts_with("/p/_owners/red/routes.yaml: it is gone"));
    assert!(bridge.drain().await.report.config_refused);

    bridge.documents().put(Document::new("/p/_owners/red/routes.yaml", "routes: []"));
    assert_eq!((in_force(&bridge).await, refusal(&bridge).await), ("blue>b".into(), String::new()));
}

#[tokio::test(start_paused = true)]
async fn a_listing_that_lags_does_not_undo_a_change_and_one_that_stays_is_believed() {
    let bridge = two_owners().await;
    let before = bridge.documents().read().await.unwrap().into_iter().find(|it| it.owner() == Some("red")).unwrap();
    bridge.documents().put(document("red", "b", ""));
    assert_eq!(in_force(&bridge).await, "blue>a red>b");
    bridge.documents().lag_to(before);
    bridge.documents().put(document("blue", "b", ""));
    assert_eq!((in_force(&bridge).await, refusal(&bridge).await), ("blue>b red>b".into(), String::new()));
    bridge.run_for(MINUTE * 2).await;
    assert_eq!(in_force(&bridge).await, "blue>b red>a");
}

#[tokio::test(start_paused = true)]
async fn an_owner_cannot_make_everyone_depend_on_a_schema_in_s3() {
    let bridge = two_owners().await;
    let check = "processors: [{ id: red, type: schema, options: { schema_ref: 's3://red/s.json' } }]";
    bridge.documents().put(document("red", "b", check));
    assert_eq!(in_force(&bridge).await, "blue>a red>a");
    assert!(refusal(&bridge).await.contains("an owner's schema cannot be in S3"));
}
