//! The `mqtt` sender, which publishes through IoT Core's data plane.

mod pace;
mod plane;
mod publication;
mod topic;

use std::sync::Arc;

use async_trait::async_trait;
use aws_smithy_types::Blob;
use pontoon_core::expr::Template;
use pontoon_core::extension::{SenderType, Setup, SetupError};
use pontoon_core::forwarding::{Forwarding, Overflow};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::mqtt::check_template;
use pontoon_core::port::sender::{Destination, Outgoing, Sender};
use pontoon_core::{Fault, Reason};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use self::pace::{Pace, RETAIN_INTERVAL};
use self::plane::DataPlanes;
use self::publication::{Publication, Publishing};
use crate::naming::choose_region;
use crate::role::{Caller, ExternalId, RoleArn};
use crate::{Aws, faults};

const PUBLISH: &str = "iot:Publish";
const RETAIN_PUBLISH: &str = "iot:RetainPublish";

/// The `mqtt` transport. What it has looked up and paced outlives a change of config.
pub struct MqttTransport {
    aws: Aws,
    planes: Arc<DataPlanes>,
    pace: Arc<Pace>,
}

impl MqttTransport {
    pub fn new(aws: &Aws) -> Self {
        Self {
            aws: aws.clone(),
            planes: Arc::new(DataPlanes::new(aws)),
            pace: Arc::new(Pace::new(aws.clock().clone())),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// IoT Core has no QoS 2.
    #[serde(default = "at_least_once")]
    #[schemars(range(max = 1))]
    qos: u8,
    /// The broker keeps each topic's last message.
    #[serde(default)]
    retain: bool,
    /// IoT Core's data endpoint, as a host or URL. Looked up when left out.
    endpoint: Option<String>,
    /// The destination's region, if nothing else tells. By default the stack's.
    region: Option<String>,
    /// The topic of a binding that has no `address`.
    default_topic: Option<Template>,
    /// The headers to send, most important first. By default all.
    forward_headers: Option<Vec<String>>,
    #[serde(default)]
    on_header_overflow: Overflow,
    role_arn: Option<RoleArn>,
    external_id: Option<ExternalId>,
}

fn at_least_once() -> u8 {
    1
}

#[async_trait]
impl SenderType for MqttTransport {
    type Options = Options;

    fn name(&self) -> &'static str {
        "mqtt"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Sender>, SetupError> {
        let qos = options.qos;
        if qos > 1 {
            return Err(SetupError::invalid("qos", "`qos` must be 0 or 1; IoT Core has no QoS 2"));
        }
        if let Some(topic) = &options.default_topic {
            check_template(topic, topic::check).map_err(|flaw| SetupError::invalid("default_topic", flaw))?;
        }
        let endpoint = options.endpoint.as_deref().map(plane::endpoint_url).transpose()?;
        let own_region = endpoint.as_deref().and_then(plane::region_of);
        let region = choose_region(own_region, options.region.as_deref(), &setup.stack.region)?;
        let Caller { aws, stack, role } = Caller::new(&self.aws, options.role_arn, options.external_id, setup).await?;
        // Other credentials need clients of their own, and another account has another data plane.
        let is_own = !role.is_assumed() && !setup.is_paced;
        Ok(role.wrap(MqttSender {
            topics_arn: format!("arn:{}:iot:{region}:{}:topic/", stack.partition, stack.account),
            publishing: Publishing {
                qos,
                retain: options.retain,
                default_topic: options.default_topic,
                forwarding: Forwarding::new(options.forward_headers, options.on_header_overflow),
            },
            planes: if is_own { self.planes.clone() } else { Arc::new(DataPlanes::new(&aws)) },
            pace: self.pace.clone(),
            endpoint,
            region,
        }))
    }
}

struct MqttSender {
    publishing: Publishing,
    endpoint: Option<String>,
    region: String,
    topics_arn: String,
    planes: Arc<DataPlanes>,
    pace: Arc<Pace>,
}

#[async_trait]
impl Sender for MqttSender {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        let Publishing { qos, retain, .. } = self.publishing;
        let Publication { topic, payload, user_properties } = self.publishing.prepare(&outgoing)?;
        let client = self.planes.client(&self.region, self.endpoint.as_deref()).await?;
        if retain {
            self.pace.claim([self.endpoint.as_ref().unwrap_or(&self.topics_arn).clone(), topic.clone()])?;
        }
        // The SDK encodes the properties as base64 itself.
        let user_properties = (!user_properties.is_empty()).then(|| Value::from(user_properties).to_string());
        let publish = client.publish().topic(topic).qos(qos.into()).retain(retain).set_user_properties(user_properties);
        let Err(error) = publish.payload(Blob::from_maybe_shared(payload)).send().await else { return Ok(()) };
        match faults::of_call(PUBLISH, &error) {
            // Another copy of the function took this second's turn, which is no failure.
            fault if retain && fault.reason == Reason::THROTTLED => {
                Err(Fault::deferred(Reason::THROTTLED, fault.detail).retry_after(RETAIN_INTERVAL))
            }
            fault => Err(fault),
        }
    }

    async fn warm_up(&self) -> Result<(), Fault> {
        self.planes.client(&self.region, self.endpoint.as_deref()).await.map(drop)
    }

    fn preview(&self, outgoing: &Outgoing) -> Result<Value, Fault> {
        self.publishing.preview(outgoing)
    }

    fn destination(&self, address: Option<&Template>) -> Result<Destination, String> {
        let template = address.or(self.publishing.default_topic.as_ref());
        template.map(|template| check_template(template, topic::check)).transpose()?;
        let topics = template.map_or_else(|| "*".into(), |template| template.with_placeholder("*"));
        let actions = [PUBLISH].into_iter().chain(self.publishing.retain.then_some(RETAIN_PUBLISH));
        Ok(Destination::resource(format!("{}{topics}", self.topics_arn), actions))
    }
}
