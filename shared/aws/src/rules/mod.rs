//! IoT Core's topic rules, which feed the `mqtt` receivers.

mod sql;
mod undelivered;

use std::time::Duration;

use async_trait::async_trait;
use pontoon_core::port::subscriptions::{Subscription, TopicRules, receiver_mark};
use pontoon_core::route::Stack;
use pontoon_core::{Fault, Reason};
use pontoon_signed::escape;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
pub use undelivered::undelivered;

use crate::{Aws, SignedClient, SignedReply};

/// What IoT Core answers about a rule that does not exist, though it reads like a refusal.
const NO_SUCH_RULE: u16 = 401;
const ALREADY_EXISTS: u16 = 409;
/// An account may make five rules a second, and list them once.
const WAITS: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(2)];
/// Far more than an account's rules fill. It ends a listing that goes in circles.
const MAX_PAGES: usize = 1000;

/// The rules of one stack.
pub struct IotRules {
    aws: Aws,
    client: SignedClient,
    prefix: String,
    role_arn: String,
    queue_url: String,
    error_queue_url: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    #[serde(default)]
    rules: Vec<Listed>,
    next_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    rule_name: String,
}

impl IotRules {
    /// Rules are named after `prefix` and act as `role_arn`. What they cannot put on the stack's
    /// MQTT queue they put on the queue named `error_queue`.
    pub fn new(aws: &Aws, stack: &Stack, prefix: &str, role_arn: &str, error_queue: &str) -> Self {
        let queues = aws.queues_url(&stack.region, &stack.account);
        Self {
            aws: aws.clone(),
            client: SignedClient::iot(aws, &stack.region),
            prefix: prefix.to_owned(),
            role_arn: role_arn.to_owned(),
            queue_url: format!("{queues}{}", stack.mqtt_queue),
            error_queue_url: format!("{queues}{error_queue}"),
        }
    }

    fn definition(&self, subscription: &Subscription) -> Result<Value, String> {
        let send_to = |url: &str| json!({ "sqs": { "queueUrl": url, "roleArn": self.role_arn, "useBase64": false } });
        Ok(json!({
            "sql": sql::statement(subscription)?,
            "awsIotSqlVersion": sql::VERSION,
            "description": format!("Managed by Pontoon for the receiver {}. Edits are undone.", subscription.receiver),
            "ruleDisabled": false,
            "actions": [send_to(&self.queue_url)],
            "errorAction": send_to(&self.error_queue_url),
        }))
    }

    /// Repeats a call that was throttled or went unanswered. A refusal is for the caller to read.
    async fn call(&self, method: &str, path: &str, body: &str) -> Result<SignedReply, String> {
        let mut waits = WAITS.into_iter();
        loop {
            let reply = self.client.request(method, path, &[("content-type", "application/json")], body.to_owned());
            let reply = reply.await;
            let passing = |fault: &Fault| fault.reason != Reason::MISCONFIGURED;
            let again = reply.as_ref().map_or_else(passing, |reply| reply.status == 429 || reply.status >= 500);
            match waits.next().filter(|_| again) {
                Some(wait) => self.aws.clock().sleep(wait).await,
                None => return reply.map_err(|fault| fault.detail.into()),
            }
        }
    }
}

#[async_trait]
impl TopicRules for IotRules {
    fn name(&self, subscription: &Subscription, token: &str) -> String {
        format!("{}{token}{}", self.prefix, receiver_mark(&subscription.receiver))
    }

    async fn list(&self) -> Result<Vec<String>, String> {
        let (mut names, mut path) = (Vec::new(), "/rules?maxResults=1000".to_owned());
        for _ in 0..MAX_PAGES {
            let page: Page = read(self.call("GET", &path, "").await?, "iot:ListTopicRules")?;
            let listed = page.rules.into_iter().map(|rule| rule.rule_name);
            names.extend(listed.filter(|name| name.starts_with(&self.prefix)));
            let Some(token) = page.next_token.filter(|token| !token.is_empty()) else { return Ok(names) };
            path = format!("/rules?maxResults=1000&nextToken={}", escape(&token));
        }
        Err("iot:ListTopicRules: the listing did not end".into())
    }

    async fn is_intact(&self, name: &str, subscription: &Subscription) -> Result<bool, String> {
        let reply = self.call("GET", &format!("/rules/{name}"), "").await?;
        if reply.status == NO_SUCH_RULE {
            return Ok(false);
        }
        let found: Value = read(reply, "iot:GetTopicRule")?;
        Ok(has_all(&found["rule"], &self.definition(subscription)?))
    }

    async fn install(&self, name: &str, subscription: &Subscription) -> Result<(), String> {
        let (path, body) = (format!("/rules/{name}"), self.definition(subscription)?.to_string());
        match self.call("POST", &path, &body).await? {
            reply if reply.status == ALREADY_EXISTS => {
                accept(self.call("PATCH", &path, &body).await?, "iot:ReplaceTopicRule").map(drop)
            }
            reply => accept(reply, "iot:CreateTopicRule").map(drop),
        }
    }

    async fn remove(&self, name: &str) -> Result<(), String> {
        let reply = self.call("DELETE", &format!("/rules/{name}"), "").await?;
        if reply.status == NO_SUCH_RULE && !self.list().await?.iter().any(|listed| listed == name) {
            return Ok(());
        }
        accept(reply, "iot:DeleteTopicRule").map(drop)
    }
}

fn accept(reply: SignedReply, action: &str) -> Result<bytes::Bytes, String> {
    reply.success(action).map_err(|fault| fault.detail.into())
}

fn read<T: DeserializeOwned>(reply: SignedReply, action: &str) -> Result<T, String> {
    serde_json::from_slice(&accept(reply, action)?).map_err(|error| format!("{action}: an unreadable reply: {error}"))
}

/// Whether `found` says all that `wanted` does. AWS adds members of its own, and may leave out a `false`.
fn has_all(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (_, Value::Object(members)) => members.iter().all(|(key, wanted)| has_all(&found[key], wanted)),
        (Value::Array(found), Value::Array(wanted)) => {
            found.len() == wanted.len() && found.iter().zip(wanted).all(|(found, wanted)| has_all(found, wanted))
        }
        (Value::Null, Value::Bool(false)) => true,
        _ => found == wanted,
    }
}
