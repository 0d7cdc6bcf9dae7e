//! The `mqtt-tenants` example, and the life of its topic rule.

use pontoon_aws::{Aws, SignedClient};
use pontoon_e2e::emulator::REGION;
use pontoon_e2e::paths::example;
use pontoon_e2e::{Deployment, Function, eventually};
use serde_json::{Value, json};

use crate::mqtt_client::Device;

async fn rules(iot: &SignedClient) -> Vec<String> {
    let listed: Value = serde_json::from_slice(&iot.request("GET", "/rules", &[], "").await.unwrap().body).unwrap();
    let names = listed["rules"].as_array().unwrap().iter().map(|rule| rule["ruleName"].as_str().unwrap().to_owned());
    Vec::from_iter(names.collect::<std::collections::BTreeSet<_>>())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_quiet_tenant_arrives_while_a_loud_one_is_throttled_and_rules_follow_the_config() {
    let stack = Deployment::new().deploy().await;
    stack.set_schedule(false).await;
    let iot = SignedClient::iot(&Aws::new(stack.config.clone()), REGION);
    let theirs = json!({ "sql": "SELECT * FROM 'other/#'", "actions": [] }).to_string();
    iot.request("POST", "/rules/pontoon_test__theirs", &[], theirs).await.unwrap().success("create").unwrap();
    // A window that no run of this test outlasts.
    let routes = example("mqtt-tenants/routes.yaml").replace("window: 1m", "window: 1h");
    stack.apply(&routes).says(&["installed", "events/#"]);

    let (mut device, out) = (Device::connect(&stack, "meter-1").await, stack.own_queue("SampleOutQueue"));
    for _ in 0..20 {
        device.publish("events/loud/meter", "loud").await;
    }
    device.publish("events/quiet/meter", b"\0\xff").await;
    let (loud, quiet): (Vec<_>, Vec<_>) = out.receive(6).await.into_iter().partition(|it| it.body() == Some("loud"));
    let attribute = |name: &str| quiet[0].message_attributes().unwrap()[name].string_value().unwrap();
    assert_eq!((loud.len(), quiet[0].body()), (5, Some("AP8=")));
    assert_eq!(
        ["Subject", "mqtt.client-id", "x-body-encoding"].map(attribute),
        ["events/quiet/meter", "meter-1", "base64"]
    );
    eventually("the rest to be held", async || (stack.own_queue("MqttQueue").depth().await == 15).then_some(())).await;

    let ours = rules(&iot).await.remove(0);
    let report = json!({
        "ruleName": ours, "topic": "events/other/meter", "base64OriginalPayload": "bG9zdA==",
        "failures": [{ "errorMessage": "denied" }],
    });
    let backstop = pontoon_e2e::event::record(&stack.own_queue("MqttBackstop").arn(), report);
    stack.invoke(Function::Ingress, &pontoon_e2e::event::event([backstop])).await.unwrap();
    stack.pontoon("dlq redrive --route telemetry --reason rule_failed").exits(0).says(&["1 redriven"]);
    assert_eq!(out.receive_bodies(1).await, ["lost"]);

    iot.request("DELETE", &format!("/rules/{ours}"), &[], "").await.unwrap();
    stack.pontoon("doctor").exits(1).says(&["rule_missing", "events/#"]).says(&["rule_unrecorded", "theirs"]);
    stack.put_routes("routes.yaml", &routes.replace("[{ topic", "[alarms/+, { topic")).await;
    assert_eq!(stack.invoke(Function::Drainer, &json!({ "wake": "schedule" })).await.unwrap()["error"], Value::Null);
    assert_eq!(rules(&iot).await.len(), 3);

    stack.write("routes.yaml", &routes.replace("events/#", "alarms/+"));
    stack.pontoon("config apply routes.yaml --yes").exits(0).says(&["removed", "events/#"]);
    let left = rules(&iot).await;
    assert!(left.len() == 2 && !left.contains(&ours) && left[1].ends_with("theirs"), "{left:?}");
}
