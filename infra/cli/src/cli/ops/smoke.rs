//! `pontoon smoke`: messages through all three functions of a new stack, on routes of its own.

use std::time::Duration;

use pontoon_aws::{MqttTransport, SqsPoller};
use pontoon_core::extension::{SenderType, Setup};
use pontoon_core::port::config::ConfigSource;
use pontoon_core::port::sender::Outgoing;
use pontoon_core::route::{QueueRef, StackQueue, is_fifo};
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Entropy, Envelope, Header};
use pontoon_engine::redrive::{Action, Request};
use serde_json::json;

use super::config::{activate, write};
use super::deployment::Deployment;
use super::output::Format;
use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::terminal::{note, warn};

const DOCUMENT: &str = "smoke.yaml";
/// Anyone else's message that strays in becomes a dead letter, and so is kept.
const ROUTES: &str = "
receivers:
  - { id: standard, transport: sqs, options: { queue: ingress } }
  - { id: fifo, transport: sqs, options: { queue: ingress_fifo } }
senders: [{ id: out, transport: sqs, options: { queue: sample_out } }]
processors: [{ id: ours, type: validate, options: { required: [$.pontoon_smoke] } }]
routes:
  - { id: smoke-direct, receiver_id: standard, processors: [ours], bindings: [out] }
  - { id: smoke-outbox, receiver_id: fifo, processors: [ours], bindings: [out], delivery_mode: shared_outbox }
";
const MQTT_ROUTES: &str = "---
receivers: [{ id: topic, transport: mqtt, topics: ['TOPIC'] }]
routes: [{ id: smoke-mqtt, receiver_id: topic, processors: [ours], bindings: [out] }]
";
/// Sent as a header, to see whether MQTT 5 user properties come through the rule.
const PROPERTY: &str = "pontoon-smoke";
const NO_ROUTES: &str = "routes: []\n";
/// For each step, on top of the config's TTL. It covers a cold start and one turn of the schedule.
const PATIENCE: Duration = Duration::from_secs(150);
const ECHO_TIME: Duration = Duration::from_secs(5);

pub(super) async fn run(deployment: &Deployment, with_mqtt: bool, format: &Format) -> Result {
    let (held, ours) = (deployment.ssm.read_by_owner().await, deployment.ssm.document(DOCUMENT, "").name);
    let held = held.map_err(Failure::unavailable)?;
    let names = held.documents.iter().map(|document| &document.name).filter(|name| **name != ours);
    if let Some(other) = names.chain(held.unreadable.values()).next() {
        let flaw = format!("the stack has routes of its own, in {other}; deploy a second one to test");
        return Err(Exit::Usage.because(flaw));
    }
    let mut smoke = Smoke { deployment, token: Entropy::from_os().token(), passed: Vec::new() };
    let topic = format!("{}/smoke", deployment.settings.stack.name);
    let mqtt_routes = if with_mqtt { MQTT_ROUTES.replace("TOPIC", &topic) } else { String::new() };
    let tested = async {
        put_in_force(deployment, &format!("{ROUTES}{mqtt_routes}")).await?;
        smoke.steps().await?;
        if with_mqtt { smoke.mqtt(&topic).await } else { Ok(()) }
    };
    let tested = tested.await;
    tested.and(withdraw_routes(deployment).await)?;
    format.print(&json!({ "passed": smoke.passed }), |page| page.line("The stack works, and has no routes again."))?;
    Ok(Exit::Done)
}

async fn put_in_force(deployment: &Deployment, routes: &str) -> Result<()> {
    let mut found = deployment.ssm.parameters().await.map_err(Failure::unavailable)?;
    found.follow(&deployment.documents().await?);
    let documents = [deployment.ssm.document(DOCUMENT, routes)];
    write(deployment, &deployment.ssm, &found, &documents).await?;
    activate(deployment, None, &documents).await.map(drop)
}

/// A warm function keeps the test's routes for a TTL, and would dead-letter the user's first message.
async fn withdraw_routes(deployment: &Deployment) -> Result<()> {
    put_in_force(deployment, NO_ROUTES).await?;
    let ttl = deployment.settings.config_ttl;
    note(format_args!("waiting {} s for running functions to drop the test's routes", ttl.as_secs()));
    SystemClock.sleep(ttl).await;
    Ok(())
}

struct Smoke<'a> {
    deployment: &'a Deployment,
    token: String,
    passed: Vec<&'static str>,
}

impl Smoke<'_> {
    async fn steps(&mut self) -> Result<()> {
        for (step, queue) in [("direct_hold", StackQueue::Ingress), ("shared_outbox", StackQueue::IngressFifo)] {
            self.send(queue, &self.body(step)).await?;
            self.expect_delivery(step).await?;
        }

        let message_id = self.send(StackQueue::Ingress, "not a smoke test's body").await?;
        let bridge = &self.deployment.bridge;
        let find = async || Ok(bridge.trace(&message_id).await?.into_iter().find_map(|seen| seen.location));
        let mut request = Request::default();
        request.filter.ids = Some(vec![self.wait_for("dead_letter", find).await?]);
        (request.action, request.body) = (Action::Redrive, Some(self.body("redrive")));
        self.pass("dead_letter");
        self.deployment.invoke_redrive(&request).await?;
        self.expect_delivery("redrive").await
    }

    /// A new rule takes a while to act, and what is published before then is lost. So it publishes
    /// until one message has come back.
    async fn mqtt(&mut self, topic: &str) -> Result<()> {
        let (deployment, body) = (self.deployment, self.body("mqtt"));
        let options = serde_json::from_value(json!({ "default_topic": topic })).map_err(Failure::unavailable)?;
        let (transport, resources) = (MqttTransport::new(&deployment.aws), deployment.resources());
        let sender = transport.build(options, Setup::new("smoke", &deployment.settings.stack, &resources)).await;
        let sender = sender.map_err(Failure::unavailable)?;
        let envelope = Envelope::new(&self.token, body.clone(), SystemClock.now());
        let outgoing = Outgoing::new(&self.token, None, envelope.with_header(PROPERTY, Header::text(&self.token)));
        let echo = async || {
            sender.send(outgoing.clone()).await.map_err(Failure::unavailable)?;
            SystemClock.sleep(ECHO_TIME).await;
            self.receive(&body).await
        };
        let echoed = self.wait_for("mqtt", echo).await?;
        while self.receive(&body).await?.is_some() {}
        self.pass("mqtt");
        if echoed.header_text(PROPERTY).is_some() {
            self.pass("mqtt_user_properties");
        } else {
            warn(
                "the message came back without its MQTT 5 user properties, so `mqtt` receivers get no such headers here",
            );
        }
        Ok(())
    }

    fn body(&self, step: &str) -> String {
        json!({ "pontoon_smoke": step, "token": self.token }).to_string()
    }

    fn pass(&mut self, step: &'static str) {
        note(format_args!("ok {step}"));
        self.passed.push(step);
    }

    fn arn(&self, queue: StackQueue) -> String {
        let stack = &self.deployment.settings.stack;
        stack.queue_arn(&QueueRef::named(&stack.queues[&queue]))
    }

    async fn send(&self, queue: StackQueue, body: &str) -> Result<String> {
        let (aws, arn) = (&self.deployment.aws, self.arn(queue));
        let token = is_fifo(&arn).then(|| self.token.clone());
        let request = aws_sdk_sqs::Client::new(aws.sdk_config()).send_message().set_queue_url(aws.queue_url(&arn));
        let request =
            request.message_body(body).set_message_group_id(token.clone()).set_message_deduplication_id(token);
        let reply = request.send().await.map_err(|error| Failure::of_call("sqs:SendMessage", &error))?;
        Ok(reply.message_id.unwrap_or_default())
    }

    async fn expect_delivery(&mut self, step: &'static str) -> Result<()> {
        self.wait_for(step, async || self.receive(&self.body(step)).await).await?;
        self.pass(step);
        Ok(())
    }

    /// Takes the messages with this body off the sample queue, and returns one of them.
    async fn receive(&self, body: &str) -> Result<Option<Envelope>> {
        let (poller, queue) = (SqsPoller::new(&self.deployment.aws), self.arn(StackQueue::SampleOut));
        let mut arrivals = poller.receive(&queue, Duration::from_secs(10)).await.map_err(Failure::unavailable)?;
        arrivals.retain(|arrival| arrival.message.envelope.body == body);
        for arrival in &arrivals {
            poller.acknowledge(&arrival.receipt).await.map_err(Failure::unavailable)?;
        }
        Ok(arrivals.pop().map(|arrival| arrival.message.envelope))
    }

    async fn wait_for<T>(&self, step: &str, look: impl AsyncFn() -> Result<Option<T>>) -> Result<T> {
        let end = SystemClock.now() + self.deployment.settings.config_ttl + PATIENCE;
        while SystemClock.now() < end {
            if let Some(found) = look().await? {
                return Ok(found);
            }
            SystemClock.sleep(Duration::from_millis(500)).await;
        }
        Err(Exit::Failed
            .because(format!("the step {step} did not finish; run `pontoon doctor`, and read the functions' logs")))
    }
}
