//! `pontoon config`, `pause` and `smoke`.

use pontoon_e2e::paths::example;
use pontoon_e2e::{Deployment, Function, Stack, eventually};
use serde_json::json;

use crate::memory::{ingest, quiet_stack};

async fn parameters(stack: &Stack) -> Vec<(String, String)> {
    let listing = stack.ssm.get_parameters_by_path().path(stack.output("ConfigPath")).recursive(true);
    let pages = listing.into_paginator().send().try_collect().await.unwrap();
    pages
        .into_iter()
        .flat_map(|page| page.parameters.unwrap())
        .map(|it| (it.name.unwrap(), it.value.unwrap()))
        .collect()
}

async fn delivered(stack: &Stack) -> String {
    stack.own_queue("IngressQueue").send([r#"{"id":1}"#]).await;
    stack.own_queue("SampleOutQueue").receive_bodies(1).await.remove(0)
}

#[tokio::test(flavor = "multi_thread")]
async fn the_first_message_after_a_smoke_test_takes_the_users_route() {
    let stack = Deployment::new().parameter("ConfigTtl", 30).deploy().await;
    stack.pontoon("smoke").exits(0);
    stack.apply(&example("starter/routes.yaml"));
    assert!(delivered(&stack).await.contains("unknown"));
    stack.pontoon("dlq summary").says(&["0 dead letters"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_change_is_whole_or_not_at_all_and_a_pause_outlasts_it() {
    let stack = Deployment::new().deploy().await;
    stack.pontoon("smoke --mqtt").exits(0).says(&["ok redrive"]).says(&["ok mqtt"]).says(&["without its MQTT 5"]);
    stack.pontoon("dlq summary").says(&["0 dead letters"]);

    let starter = example("starter/routes.yaml");
    stack.put_routes("by-hand", &starter).await;
    stack.pontoon("smoke").exits(2).says(&["by-hand"]);
    let large = format!("{}{}", "# What SSM refuses: {{ é }}\n".repeat(400), starter.replace("unknown", "second"));
    stack.write("routes.yaml", &large.replace("bindings", "bindngs"));
    stack.pontoon("config apply routes.yaml --yes").exits(1).says(&["routes.yaml:4", "`bindings`"]);
    stack.write("routes.yaml", &large);
    stack.pontoon("config apply routes.yaml").exits(1).says(&["did not write", "by-hand"]);
    assert!(delivered(&stack).await.contains("unknown"));

    stack.pontoon("config apply routes.yaml --yes").exits(0).says(&["no DestinationArns"]);
    let pieces = parameters(&stack).await;
    assert!(pieces.len() > 3 && pieces.iter().all(|(_, value)| value.len() <= 4096 && !value.contains("{{")));
    assert_eq!(stack.pontoon("config show --json").json()["documents"][0]["text"], large);
    assert!(delivered(&stack).await.contains("second"));

    // What an apply that was killed before its commit leaves behind.
    for (name, value) in pieces.iter().filter(|(name, _)| !name.ends_with("commit")) {
        stack
            .put_routes(
                &format!("_applied/000099-killed/{}", name.rsplit('/').next().unwrap()),
                &value.replace("second", "third"),
            )
            .await;
    }
    assert!(delivered(&stack).await.contains("second"));

    stack.pontoon("pause orders").exits(0);
    stack.apply(&starter.replace("unknown", "fourth"));
    stack.pontoon("config rollback").exits(0);
    stack.pontoon("status").says(&["orders", "paused"]);
    stack.own_queue("IngressQueue").send([r#"{"id":1}"#]).await;
    let is_held = || stack.logs(pontoon_e2e::Function::Ingress).iter().any(|line| line["reason"] == "paused");
    eventually("it to be held", async || is_held().then_some(())).await;
    stack.pontoon("resume orders").exits(0);
    assert!(stack.own_queue("SampleOutQueue").receive_bodies(1).await[0].contains("second"));
    stack.pontoon("status --stack absent").exits(2).says(&["no stack `absent`"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_schema_file_goes_to_the_stack_with_its_routes() {
    let stack = Deployment::new().deploy().await;
    stack.write("order.json", &example("webhook/schemas/order.json"));
    let checked = "processors:\n  - { id: valid, type: schema, options: { schema_ref: order.json } }\n";
    stack.apply(
        &example("starter/routes.yaml")
            .replace("processors:\n", checked)
            .replace("[no-staging,", "[valid, no-staging,"),
    );
    stack.own_queue("IngressQueue").send([r#"{"id":"A","total":-1}"#]).await;
    assert!(stack.await_dead_letters("orders", 1).await[0]["error"].as_str().unwrap().contains("/total"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_edit_that_delays_or_strands_a_backlog_says_so_first() {
    let stack = quiet_stack().await;
    let routes = |key: &str, binding: &str| {
        format!(
            "receivers: [{{ id: in, transport: sqs, options: {{ queue: ingress }} }}]
senders: [{{ id: out, transport: sqs, options: {{ queue: sample_out }} }}]
bindings: [{{ id: b, {binding} }}]
routes: [{{ id: r, receiver_id: in, delivery_mode: shared_outbox, ordering_key: header.{key}, bindings: [b] }}]"
        )
    };
    stack.apply(&routes("old", "sender_id: out"));
    ingest(&stack, &stack.spawn(Function::Ingress).await, 2, 1).await;

    stack.apply(&routes("new", "sender_id: out")).says(&["changes the `ordering_key`", "backlog of 2 records"]);
    let subscribers = "subscribers: [{ id: s, sender_id: out }]";
    let shared = stack.apply(&routes("new", &format!("durable: {{ type: shared, {subscribers} }}")));
    assert!(!shared.stderr.contains("backlog"), "{}", shared.stderr);
    stack.write(
        "values.yaml",
        &routes("new", &format!("durable: {{ type: last_value, key: header.k, {subscribers} }}")),
    );
    let refused = stack.pontoon("config apply values.yaml --keep-others").exits(1);
    refused.says(&["`last_value`", "backlog of 2 records will become dead letters"]).says(&["nothing was changed"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn doctor_counts_the_receives_that_a_fifo_groups_last_message_needs() {
    let stack = Deployment::new().deploy().await;
    stack.apply(
        "receivers: [{ id: in, transport: sqs, options: { queue: ingress_fifo } }]
senders: [{ id: out, transport: sqs, options: { queue: sample_out } }]
routes: [{ id: r, receiver_id: in, bindings: [out] }]",
    );
    assert!(!stack.pontoon("doctor --json").stdout.contains("receive_limit"));
    let backstop = stack.queue("spare.fifo").await.arn();
    let policy = json!({ "deadLetterTargetArn": backstop, "maxReceiveCount": 100 });
    stack.own_queue("IngressFifoQueue").set("RedrivePolicy", policy).await;
    stack.pontoon("doctor").says(&["behind nine that fail", "SQS allows 100"]);
}
