//! What the template tells a function about its stack, through the environment.

use std::collections::BTreeMap;
use std::time::Duration;

use pontoon_aws::{Aws, IotRules};
use pontoon_core::route::{QueueRef, Stack, StackQueue};
use pontoon_dynamodb::Tables;

const DEFAULT_CONFIG_TTL: Duration = Duration::from_secs(30);
const DEFAULT_DRAINER_TIMEOUT: Duration = Duration::from_secs(60);

/// One deployed stack. All three functions have the same settings.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    pub stack: Stack,
    pub tables: Tables,
    /// Where in SSM the routes are.
    pub config_path: String,
    pub config_ttl: Duration,
    /// No drainer lives longer, so an older claim has no owner.
    pub drainer_timeout: Duration,
    /// For the ARN of each backstop queue, the ARN of the queue whose messages SQS moves there.
    pub backstops: BTreeMap<String, String>,
    pub rules: Rules,
    /// The URL of the queue for the archive's packs. An earlier release's template has none.
    pub archive_queue: Option<String>,
    /// The ARN of the queue for webhooks' messages, if the stack takes webhooks.
    pub webhook_queue: Option<String>,
}

/// What the IoT topic rules of `mqtt` receivers are made with.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rules {
    /// The drainer may manage the rules whose names begin with this, and no others.
    pub prefix: String,
    /// The role that the rules write to the stack's queues with.
    pub role_arn: String,
    /// The name of the queue for a rule's error action, which is the MQTT queue's backstop.
    pub error_queue: String,
}

/// Names every variable that is missing or unreadable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the function's environment is not what template.yaml gives it: {}", .0.join("; "))]
pub struct SettingsError(Vec<String>);

impl Settings {
    /// The settings of the running function.
    pub fn from_env() -> Result<Self, SettingsError> {
        Self::from_vars(|name| std::env::var(name).ok())
    }

    /// The settings of a function whose environment `lookup` reads.
    pub fn from_vars(lookup: impl Fn(&str) -> Option<String>) -> Result<Self, SettingsError> {
        let mut vars = Vars { lookup: &lookup, flaws: Vec::new() };
        let ingress = vars.queue("PONTOON_INGRESS_QUEUE");
        let fifo = vars.queue("PONTOON_INGRESS_FIFO_QUEUE");
        let mqtt = vars.queue("PONTOON_MQTT_QUEUE");
        let sample_out = vars.queue("PONTOON_SAMPLE_OUT_QUEUE");
        let mqtt_backstop = vars.queue("PONTOON_MQTT_BACKSTOP");
        let backstops = [
            (vars.queue("PONTOON_INGRESS_BACKSTOP").arn, ingress.arn.clone()),
            (vars.queue("PONTOON_INGRESS_FIFO_BACKSTOP").arn, fifo.arn),
            (mqtt_backstop.arn, mqtt.arn),
        ];
        let webhook_queue = vars.optional("PONTOON_WEBHOOK_QUEUE");
        let of_webhooks = vars.optional("PONTOON_WEBHOOK_BACKSTOP").zip(webhook_queue.clone());
        let queues = [
            (StackQueue::Ingress, ingress.parts.name),
            (StackQueue::IngressFifo, fifo.parts.name),
            (StackQueue::SampleOut, sample_out.parts.name),
        ];
        let settings = Self {
            stack: Stack {
                name: vars.text("PONTOON_STACK"),
                partition: ingress.arn.split(':').nth(1).unwrap_or_default().into(),
                region: ingress.parts.region.unwrap_or_default(),
                account: ingress.parts.account.unwrap_or_default(),
                queues: queues.into(),
                mqtt_queue: mqtt.parts.name,
            },
            tables: Tables {
                state: vars.text("PONTOON_STATE_TABLE"),
                outbox: vars.text("PONTOON_OUTBOX_TABLE"),
                dead_letters: vars.text("PONTOON_DLQ_TABLE"),
                bucket: vars.text("PONTOON_BUCKET"),
            },
            config_path: vars.text("PONTOON_CONFIG_PATH"),
            config_ttl: vars.seconds("PONTOON_CONFIG_TTL").unwrap_or(DEFAULT_CONFIG_TTL),
            drainer_timeout: vars.seconds("PONTOON_DRAINER_TIMEOUT").unwrap_or(DEFAULT_DRAINER_TIMEOUT),
            backstops: backstops.into_iter().chain(of_webhooks).collect(),
            webhook_queue,
            archive_queue: vars.optional("PONTOON_ARCHIVE_QUEUE_URL"),
            rules: Rules {
                prefix: vars.text("PONTOON_MQTT_RULE_PREFIX"),
                role_arn: vars.text("PONTOON_MQTT_RULE_ROLE"),
                error_queue: mqtt_backstop.parts.name,
            },
        };
        if vars.flaws.is_empty() { Ok(settings) } else { Err(SettingsError(vars.flaws)) }
    }

    pub fn webhook_queue_name(&self) -> Option<String> {
        Some(QueueRef::from_arn(self.webhook_queue.as_ref()?)?.name)
    }

    /// The stack's topic rules.
    pub fn iot_rules(&self, aws: &Aws) -> IotRules {
        IotRules::new(aws, &self.stack, &self.rules.prefix, &self.rules.role_arn, &self.rules.error_queue)
    }
}

/// Notes a flaw and carries on with an empty value, so that one error names them all.
struct Vars<'a> {
    lookup: &'a dyn Fn(&str) -> Option<String>,
    flaws: Vec<String>,
}

struct Queue {
    arn: String,
    parts: QueueRef,
}

impl Vars<'_> {
    fn optional(&self, name: &str) -> Option<String> {
        (self.lookup)(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    fn text(&mut self, name: &str) -> String {
        self.optional(name).unwrap_or_else(|| {
            self.flaws.push(format!("{name} is not set"));
            String::new()
        })
    }

    fn queue(&mut self, name: &str) -> Queue {
        let arn = self.text(name);
        let parts = QueueRef::from_arn(&arn);
        if parts.is_none() && !arn.is_empty() {
            self.flaws.push(format!("{name} is {arn:?}, which is not the ARN of a queue"));
        }
        Queue { arn, parts: parts.unwrap_or_else(|| QueueRef::named("")) }
    }

    fn seconds(&mut self, name: &str) -> Option<Duration> {
        let text = self.optional(name)?;
        let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        if duration.is_none() {
            self.flaws.push(format!("{name} is {text:?}, which is not a number of seconds"));
        }
        duration
    }
}
