//! The incident of `docs/operations.md`, in a real browser, and then the questions that follow one.

use std::collections::BTreeSet;

use fantoccini::key::Key;
use pontoon_e2e::browser::Browser;
use pontoon_e2e::console::Console;
use pontoon_e2e::{Deployment, Outgoing, Stack, Webhook};
use serde_json::json;

const ROUTES: &str = "
receivers:
  - { id: orders, transport: sqs, options: { queue: ingress } }
  - { id: refunds, transport: sqs, options: { queue: ingress_fifo } }
senders:
  - { id: warehouse, transport: sqs, options: { queue: sample_out } }
  - { id: ledger, transport: sqs, options: { queue_name: test-ledger } }
  - { id: partner, transport: http, options: { url: 'PARTNER' } }
processors:
  - { id: small, type: validate, options: { max_bytes: 100 } }
  - id: reshape
    type: transform
    options:
      drop_unmapped: true
      mappings: [{ source: $.order_id, target: id, required: true }]
routes:
  - id: orders
    receiver_id: orders
    processors: [small, reshape]
    bindings: [warehouse]
    archive: { retention: 30d, keys: { order: $.orderId } }
  - id: refunds
    receiver_id: refunds
    delivery_mode: shared_outbox
    dispatch_mode: fan_out
    processors: [reshape]
    bindings: [ledger, partner]
    archive: { retention: 90d, keys: { order: $.orderId } }
";
const MARKUP: &str = r#"</textarea><img src=x onerror="document.title='run'">"#;

#[tokio::test(flavor = "multi_thread")]
async fn the_incident_is_played_through_the_console() {
    let stack = Deployment::new().parameter("BatchSize", 100).parameter("BatchWindow", 1).deploy().await;
    let console = Console::start(stack.command("console")).await;
    let browser = Browser::open(&console.url).await;
    browser.sees("body", &["No config is in force", "test", "us-east-1"]).await;

    let partner = Webhook::start(|_| (503, <_>::default())).await;
    let routes = ROUTES.replace("PARTNER", &partner.url);
    stack.queue("test-ledger").await;
    stack.apply(&routes);
    let (orders, refunds) = (stack.own_queue("IngressQueue"), stack.own_queue("IngressFifoQueue"));
    orders.send((4000..5000).map(|id| json!({ "orderId": id }).to_string()).chain(vec!["x".repeat(101); 3])).await;
    refunds.send([MARKUP, "{}", r#"{"order_id": 7}"#].map(|body| Outgoing::new(body).group("a"))).await;
    orders.await_empty().await;
    refunds.await_empty().await;

    see_what_failed(&browser).await;
    browser.click("Try against today's route").await;
    browser.sees(".detail", &["It would not go through", "processor reshape (transform) stopped it"]).await;
    stack.apply(&routes.replace("$.order_id", "$.orderId"));
    browser.click("Try against today's route").await;
    browser.sees(".detail", &["It would go through", "sender warehouse would send"]).await;
    browser.screenshot("dead-letter").await;
    assert_eq!(stack.own_queue("SampleOutQueue").depth().await, 0, "a try sends nothing");

    redrive_exactly_those(&browser, &stack).await;
    deal_with_the_rest(&browser, &stack).await;
    find_and_replay(&browser, &stack).await;

    browser.click("Config").await;
    browser.sees("details[open]", &["Revision 2", "in force", "by arn:"]).await;
    browser.sees(".diff .added", &["$.orderId"]).await;
    browser.screenshot("config").await;
    browser.click("Routes").await;
    browser.click("Pause the binding partner of refunds").await;
    browser.sees("[aria-label=refunds] .node.warn", &["partner", "paused"]).await;
    stack.pontoon("status").says(&["refunds", "partner", "paused"]);
    browser.click("Resume the binding partner of refunds").await;
    browser.click("Pause the route orders").await;
    browser.sees("[aria-label=orders] .pill", &["paused"]).await;

    let fetched = browser.script("return performance.getEntriesByType('resource').map(it => it.name)").await;
    assert!(fetched.as_array().unwrap().iter().all(|url| url.as_str().unwrap().starts_with(&console.url)));
}

async fn see_what_failed(browser: &Browser) {
    browser.sees("[aria-label=orders]", &["1,003 dead letters", "small", "reshape", "history for 30 days"]).await;
    browser.sees("[aria-label=refunds]", &["failing", "1 waiting", "Last error at partner", "503"]).await;
    browser.screenshot("routes").await;
    browser.click("Dead letters").await;
    browser.sees("tbody tr", &["orders", "transform_failed", "1,000", "$.order_id"]).await;
    browser.sees("main", &["1,005 dead letters", "too_large"]).await;
    browser.screenshot("dead-letters").await;
    browser.click("transform_failed").await;
    browser.sees(".detail", &["the processor reshape", "$.order_id"]).await;
}

async fn redrive_exactly_those(browser: &Browser, stack: &Stack) {
    browser.click("Redrive transform_failed of orders").await;
    browser.sees("dialog", &["Redrive 1,000 dead letters?"]).await;
    browser.fill("Messages a second", "100").await;
    browser.click("Redrive").await;
    browser.sees("#tasks", &["of 1,000"]).await;
    browser.screenshot("redrive").await;
    browser.script("location.reload()").await;
    browser.sees("#tasks", &["Done: 1,000 redriven"]).await;
    browser.sees(".letters", &["None left"]).await;
    browser.click("Dismiss").await;
    let bodies = BTreeSet::from_iter(stack.own_queue("SampleOutQueue").receive_bodies(1000).await);
    assert_eq!(bodies, (4000..5000).map(|id| json!({ "id": id }).to_string()).collect());
}

async fn deal_with_the_rest(browser: &Browser, stack: &Stack) {
    browser.click("Dead letters").await;
    browser.click("Purge too_large of orders").await;
    browser.sees("dialog", &["Delete 3 dead letters for good?"]).await;
    browser.click("Delete").await;
    browser.sees("#tasks", &["Done: 3 purged"]).await;
    browser.click("Dismiss").await;
    browser.sees("main", &["2 dead letters"]).await;

    browser.click("transform_failed").await;
    browser.sees(".letters", &[MARKUP]).await;
    assert_eq!(
        browser.script("return [document.images.length, document.querySelector('textarea').value]").await,
        json!([1, MARKUP])
    );
    browser.fill("Body", r#"{"orderId": "r"}"#).await;
    browser.click("Try against today's route").await;
    browser.sees(".detail", &["It would go through", "sender ledger would send"]).await;
    browser.click("Redrive…").await;
    browser.sees("dialog", &["Redrive 1 dead letter with the edited body?"]).await;
    browser.click("Redrive").await;
    browser.sees("#tasks", &["Done: 1 redriven"]).await;
    browser.click("Dismiss").await;
    assert!(stack.queue("test-ledger").await.receive_bodies(2).await.contains(&r#"{"id":"r"}"#.into()));
}

/// By keyboard alone, as far as the timeline.
async fn find_and_replay(browser: &Browser, stack: &Stack) {
    browser.press("/").await;
    browser.sees("main", &["Where is my message?"]).await;
    browser.press(&format!("order=4711{}", Key::Enter)).await;
    browser.sees(".timeline", &["dead-lettered", "transform_failed", "delivered at warehouse · by redrive"]).await;
    browser.sees("main", &["1 message.", "The archive is complete to", r#"{"orderId":4711}"#]).await;

    browser.click("Replay").await;
    browser.fill("Sent since", "yesterday").await;
    browser.click("Count").await;
    browser.sees("[role=alert]", &["write a time like"]).await;
    browser.fill("Sent since", "1h").await;
    browser.fill("Condition, in jq", ".orderId >= 4700 and .orderId < 4720").await;
    browser.click("Count").await;
    browser.sees("main", &["20 messages would be sent again", "3 more messages could not be read"]).await;
    browser.screenshot("replay").await;
    assert_eq!(stack.own_queue("SampleOutQueue").depth().await, 0);
    browser.click("Replay 20 messages").await;
    browser.sees("#tasks", &["Done: 20 replayed"]).await;
    browser.click("Dismiss").await;
    assert_eq!(stack.own_queue("SampleOutQueue").receive(20).await.len(), 20);

    browser.script("history.back()").await;
    browser.sees(".timeline", &["delivered at warehouse · by replay"]).await;
    browser.screenshot("search").await;
}
