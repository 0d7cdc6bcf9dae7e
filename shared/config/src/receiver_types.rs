//! The receivers that every registry has: `sqs`, and `mqtt` from IoT Core or from a session.

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::expr::{Condition, Operator};
use pontoon_core::extension::{ReceiverType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::subscriptions::receiver_mark;
use pontoon_core::route::{Intake, QueueOptions, QueueRef, Stack, StackQueue};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::registry::MQTT;
use crate::report::quoted;

pub(crate) struct Sqs;

/// Give exactly one of `queue`, `queue_name`, `queue_url` and `queue_arn`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SqsOptions {
    /// One of the stack's own queues.
    queue: Option<StackQueue>,
    /// A queue in the stack's account.
    queue_name: Option<String>,
    /// A queue by its URL.
    queue_url: Option<String>,
    /// A queue by its ARN.
    queue_arn: Option<String>,
    /// The region of `queue_name`. By default the stack's.
    region: Option<String>,
}

#[async_trait]
impl ReceiverType for Sqs {
    type Options = SqsOptions;

    fn name(&self) -> &'static str {
        "sqs"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<SqsOptions>())
    }

    async fn build(&self, options: SqsOptions, setup: Setup<'_>) -> Result<Arc<Intake>, SetupError> {
        let region = options.region.filter(|_| options.queue.is_none());
        let stack = Stack { region: region.as_ref().unwrap_or(&setup.stack.region).clone(), ..setup.stack.clone() };
        let queue = stack.queue(QueueOptions {
            queue: options.queue,
            queue_name: options.queue_name.as_deref(),
            queue_url: options.queue_url.as_deref(),
            queue_arn: options.queue_arn.as_deref(),
        })?;
        if let Some((given, actual)) = region.as_ref().zip(queue.region.as_ref()).filter(|(one, other)| one != other) {
            let flaw = format!("is {}, but the queue is in {}", quoted(given), quoted(actual));
            return Err(SetupError::invalid("region", flaw));
        }
        check_not_mqtt_queue(&queue, setup.stack).map_err(|rule| SetupError::invalid("", rule))?;
        Ok(Arc::new(Intake::queue(queue)))
    }
}

pub(crate) struct Mqtt;

/// Give it `topics`.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("properties" = {}))]
pub(crate) struct MqttOptions {}

#[async_trait]
impl ReceiverType for Mqtt {
    type Options = MqttOptions;

    fn name(&self) -> &'static str {
        MQTT
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<MqttOptions>())
    }

    async fn build(&self, _: MqttOptions, setup: Setup<'_>) -> Result<Arc<Intake>, SetupError> {
        if let Some(session) = setup.session {
            return Ok(Arc::new(Intake::stream(session.address())));
        }
        // What a rule could not deliver comes back under the receiver's mark.
        let names = serde_json::value::to_raw_value(&[setup.id, &receiver_mark(setup.id)]).expect("text is JSON");
        let selector = "$.receiver".parse().and_then(|field| Condition::new(field, Operator::In, Some(&names)));
        let mut intake = Intake::queue(mqtt_queue(setup.stack));
        intake.selector = Some(selector.expect("any text can be compared with a fixed path"));
        intake.wrapper = Some(MQTT);
        Ok(Arc::new(intake))
    }
}

/// Whoever could write to the rules' queue could pose as any MQTT client of any route.
pub(crate) fn check_not_mqtt_queue(queue: &QueueRef, stack: &Stack) -> Result<(), String> {
    if queue.may_be(&mqtt_queue(stack)) {
        return Err(format!("the queue {} is reserved for `mqtt` receivers", quoted(&queue.name)));
    }
    Ok(())
}

fn mqtt_queue(stack: &Stack) -> QueueRef {
    stack.locate(QueueRef::named(&stack.mqtt_queue))
}
