//! The function URL, and the queue behind it.

use aws_sdk_ssm::types::ParameterType;
use hmac::{Hmac, KeyInit, Mac};
use pontoon_e2e::event::{event, held, record};
use pontoon_e2e::paths::example;
use pontoon_e2e::{Deployment, Function, Outgoing, Stack};
use reqwest::Method;
use serde_json::{Value, json};
use sha2::Sha256;

const SECRET: &str = "example";

async fn deploy() -> Stack {
    let stack = Deployment::new().parameter("Webhooks", true).parameter("Monitoring", false).deploy().await;
    let put = stack.ssm.put_parameter().name(format!("{}/secrets/github-key", stack.output("ConfigPath")));
    put.value(SECRET).r#type(ParameterType::SecureString).send().await.unwrap();
    stack.apply(&example("github-events/routes.yaml"));
    stack
}

/// Sends `body` as GitHub's delivery `id`, signed with `secret`, and gives the status.
async fn send(stack: &Stack, (method, path): (Method, &str), id: &str, body: &[u8], secret: &str) -> u16 {
    let tag = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(body).finalize().into_bytes();
    // The emulator knows a function URL by its host.
    let host = stack.output("WebhookUrl").trim_start_matches("https://").trim_end_matches('/');
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let request = client.request(method, format!("{}{path}", stack.emulator.endpoint())).header("host", host);
    let request = request.header("x-github-event", "issues").header("x-github-delivery", id);
    let request = request.header("x-hub-signature-256", format!("sha256={}", hex::encode(tag)));
    request.body(body.to_vec()).send().await.unwrap().status().as_u16()
}

const HOOK: (Method, &str) = (Method::POST, "/github");

#[tokio::test(flavor = "multi_thread")]
async fn a_signed_request_reaches_a_queue_once_and_no_other_is_stored() {
    let stack = deploy().await;
    let monitors =
        Vec::from_iter(stack.resources().await.into_keys().filter(|id| id.ends_with("Alarm") || id == "Dashboard"));
    assert_eq!(monitors, [""; 0], "they were not asked for");
    stack.queue("own").await.set("VisibilityTimeout", "380").await;
    stack.write("own.yaml", &example("starter/routes.yaml").replace("queue: ingress", "queue_name: own"));
    let attached = stack.pontoon("attach own.yaml").exits(0).stdout;
    assert!(attached.contains("Trigger") && !attached.contains("CloudWatch::Alarm"), "{attached}");
    stack.pontoon("doctor").exits(0).says(&["0 errors, 0 warnings"]);
    stack.set_triggers(Function::Ingress, false).await;
    let (waiting, largest) = (stack.own_queue("WebhookQueue"), vec![b'x'; 700 << 10]);
    assert_eq!(send(&stack, HOOK, "1", b"{}", "a guess").await, 401);
    assert_eq!(send(&stack, (Method::POST, "/gitlab"), "2", b"{}", SECRET).await, 404);
    assert_eq!(send(&stack, (Method::PUT, "/github"), "3", b"{}", SECRET).await, 405);
    assert_eq!(send(&stack, HOOK, "4", &[&largest[..], b"x"].concat(), SECRET).await, 413);
    assert_eq!((waiting.depth().await, stack.dead_letters(&json!({})).await.len()), (0, 0));

    let untidy = "{ \"title\":\t\"caf\\u00e9 \u{1F6A2}\" }\r\n";
    for (id, body) in [("5", untidy.as_bytes()), ("5", untidy.as_bytes()), ("6", &largest), ("7", b"\xff\x00")] {
        assert_eq!(send(&stack, HOOK, id, body, SECRET).await, 200);
    }
    assert_eq!(waiting.depth().await, 4, "a 200 came before its message was in the queue");
    stack.set_triggers(Function::Ingress, true).await;
    waiting.await_empty().await;
    let mut bodies = stack.own_queue("SampleOutQueue").receive_bodies(3).await;
    bodies.sort_by_key(String::len);
    assert!(bodies == ["/wA=", untidy, str::from_utf8(&largest).unwrap()], "{:.300}", format!("{bodies:?}"));
    assert!(!Value::from(stack.logs(Function::Ingress)).to_string().contains(SECRET));

    stack.sqs.delete_queue().queue_url(&waiting.url).send().await.unwrap();
    assert_eq!(send(&stack, HOOK, "8", b"{}", SECRET).await, 503);
}

#[tokio::test(flavor = "multi_thread")]
async fn neither_a_producer_nor_a_route_can_pose_as_a_webhook() {
    let stack = deploy().await;
    stack.set_triggers(Function::Ingress, false).await;
    assert_eq!(send(&stack, HOOK, "1", b"{}", SECRET).await, 200);
    let genuine = stack.own_queue("WebhookQueue").receive_bodies(1).await.remove(0);
    let write = stack.sqs.send_message().queue_url(&stack.own_queue("WebhookQueue").url).message_body(&genuine);
    assert!(write.send().await.is_err(), "the account's owner could write to the webhook queue");

    let (ingress, out) = (stack.spawn(Function::Ingress).await, stack.own_queue("SampleOutQueue"));
    let copy = record(&stack.own_queue("IngressQueue").arn(), &genuine);
    assert_eq!(held(&ingress.invoke(&event([copy])).await.unwrap()).len(), 1, "no route reads that queue");
    assert_eq!(out.depth().await, 0);

    let other = "---
receivers: [{ id: in, transport: sqs, options: { queue: ingress } }]
routes: [{ id: other, receiver_id: in, processors: [once], bindings: [out] }]";
    stack.apply(&(example("github-events/routes.yaml") + other));
    stack.set_triggers(Function::Ingress, true).await;
    let forged = ["a", "b"].map(|body| Outgoing::new(body).header("meta.webhook.delivery_id", 1));
    stack.own_queue("IngressQueue").send(forged).await;
    assert_eq!(out.receive(2).await.len(), 2, "a header was taken for a delivery id");

    let arn = stack.own_queue("WebhookQueue").arn();
    stack.write(
        "routes.yaml",
        &example("github-events/routes.yaml").replace("queue: sample_out", &format!("queue_arn: '{arn}'")),
    );
    stack.pontoon("config apply routes.yaml").exits(1).says(&["reserved"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn there_is_no_url_unless_it_is_asked_for() {
    let stack = Deployment::new().deploy().await;
    assert!(stack.resources().await.keys().all(|id| !id.starts_with("Webhook")));
    stack.apply(&example("github-events/routes.yaml")).says(&["no_webhook_url"]);
    stack.pontoon("doctor").exits(1).says(&["error no_webhook_url"]);
}
