//! What the operator's commands say of a stack in trouble.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use aws_sdk_ssm::types::ParameterType;
use pontoon_e2e::{Deployment, Function, Outgoing, Stack, Webhook, eventually};
use serde_json::Value;

fn routes(url: &str) -> String {
    format!(
        "receivers:
  - {{ id: a, transport: sqs, options: {{ queue: ingress }} }}
  - {{ id: b, transport: sqs, options: {{ queue: ingress_fifo }} }}
senders: [{{ id: hook, transport: http, options: {{ url: '{url}', hmac_secret: {{ secret: shop/key }} }} }}]
routes:
  - {{ id: direct, receiver_id: a, bindings: [hook] }}
  - {{ id: stored, receiver_id: b, bindings: [hook], delivery_mode: shared_outbox }}"
    )
}

async fn await_states(stack: &Stack, state: &str) -> Vec<Value> {
    let look = async || {
        let routes = stack.pontoon("status --json").json()["routes"].as_array().unwrap().clone();
        routes.iter().all(|route| route["state"] == state).then_some(routes)
    };
    eventually(&format!("every route to be {state}"), look).await
}

#[tokio::test(flavor = "multi_thread")]
async fn an_outage_is_shown_from_its_causes_to_its_end() {
    let (stack, status) = (Deployment::new().deploy().await, Arc::new(AtomicU16::new(503)));
    let answer = status.clone();
    let webhook = Webhook::start(move |_| (answer.load(Ordering::Relaxed), Duration::ZERO)).await;
    stack.apply(&routes(&webhook.url)).says(&["warning secret_missing", "/pontoon/test/secrets/shop/key"]);
    stack.pontoon("doctor").exits(1).says(&["error secret_missing"]).says(&["Acting on the stack test", "us-east-1"]);
    let secret = stack.ssm.put_parameter().name("/pontoon/test/secrets/shop/key").value("plain");
    secret.r#type(ParameterType::SecureString).send().await.unwrap();
    stack.pontoon("doctor").exits(0).says(&["has no `whsec_`"]);

    let id = stack.own_queue("IngressQueue").send(["x"]).await.remove(0);
    stack.own_queue("IngressFifoQueue").send([Outgoing::new("y").group("g")]).await;
    for route in await_states(&stack, "failing").await {
        assert!(route["destinations"][0]["last_error"].as_str().unwrap().contains("503"));
        assert!(route["oldest_age_seconds"].is_u64(), "{route}");
    }
    stack.pontoon("status").says(&["direct", "hook", "failing", "503"]);
    stack.pontoon(&format!("trace {id}")).exits(0).says(&["failed_at_source", "hook"]);
    let fields = |function| {
        let held = stack.logs(function).into_iter().find(|line| line["message"] == "held" && line["fate"] == "retried");
        BTreeSet::from_iter(held.unwrap().as_object().unwrap().keys().filter(|key| *key != "record").cloned())
    };
    assert_eq!(fields(Function::Ingress), fields(Function::Drainer));

    stack.pontoon("pause stored --binding hok").exits(2).says(&["did you mean `hook`"]);
    stack.pontoon("pause stored --binding hook").exits(0).says(&["binding hook of stored is paused in the stack test"]);
    stack.pontoon("status").says(&["stored", "hook", "paused"]);
    stack.pontoon("resume stored").exits(0).says(&["but for hook"]);
    stack.pontoon("resume stored --binding hook").exits(0);
    status.store(200, Ordering::Relaxed);
    await_states(&stack, "running").await;
    let traced = stack.pontoon(&format!("trace {id} --json")).exits(0).json();
    assert_eq!((&traced["sightings"][0]["place"], &traced["sightings"][1]), (&"delivered".into(), &Value::Null));
    assert_eq!(traced["target"]["stack"], "test");
    stack.pontoon("trace mistyped").exits(1).says(&["Nothing is known of mistyped"]);

    for (arn, id) in stack.triggers(Function::Ingress).await {
        if arn.contains("Ingress") {
            stack.lambda.delete_event_source_mapping().uuid(id).send().await.unwrap();
        }
    }
    await_states(&stack, "no_trigger").await;
    stack.apply(&routes(&webhook.url)).says(&["warning no_trigger", "IngressQueue"]);
    stack.pontoon("doctor").exits(1).says(&["error no_trigger", "IngressBackstop"]);
}
