//! The `eventbridge` sender.

mod bus;

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::access::{Grant, Presence};
use pontoon_core::expr::{Template, without_bom};
use pontoon_core::extension::{SenderType, Setup, SetupError};
use pontoon_core::forwarding::{Forwarding, HOPS_RESOURCE_PREFIX, Overflow, Room, candidates};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::sender::{Destination, Outgoing, Sender};
use pontoon_core::route::Stack;
use pontoon_core::{Envelope, Fault, Reason};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use self::bus::{Bus, DESCRIBE, Event, MAX_BYTES};
use crate::bulk::{Bulk, BulkCall, bulk};
use crate::naming::{Arn, Located, Naming, is_word, read_arn};
use crate::role::{Caller, ExternalId, RoleArn};
use crate::sending::{no_address, too_large, without_nulls};
use crate::{Aws, faults, trace};

/// An event has no place for an id of the sender's choosing, so it follows this in one of its `resources`.
const ID_RESOURCE_PREFIX: &str = "arn:pontoon:bridge:::id/";
const MAX_NAME_CHARACTERS: usize = 256;
const MAX_DETAIL_TYPE_CHARACTERS: usize = 128;
const BUSES: Naming =
    Naming { service: "events", kind: "event-bus/", is_name: |name| is_word(name, MAX_NAME_CHARACTERS, "._-/") };

/// The `eventbridge` transport.
pub struct EventBridgeTransport(Aws);

impl EventBridgeTransport {
    pub const SERVICE: pontoon_signed::Service = bus::SERVICE;

    pub fn new(aws: &Aws) -> Self {
        Self(aws.clone())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// A bus's name or ARN.
    #[serde(default = "default_bus")]
    event_bus_name: String,
    /// Each event's `source`.
    source: String,
    /// Each event's `detail-type`.
    detail_type: Template,
    /// Checks that the bus exists, since EventBridge accepts and loses events for one that does not.
    #[serde(default = "yes")]
    verify_bus: bool,
    /// The destination's region, if nothing else tells. By default the stack's.
    region: Option<String>,
    /// The headers to send, most important first. By default all.
    forward_headers: Option<Vec<String>>,
    #[serde(default = "leave_out")]
    on_header_overflow: Overflow,
    role_arn: Option<RoleArn>,
    external_id: Option<ExternalId>,
}

fn default_bus() -> String {
    "default".into()
}

fn yes() -> bool {
    true
}

/// An event has no headers at all, so refusing them would refuse nearly every message.
fn leave_out() -> Overflow {
    Overflow::Drop
}

#[async_trait]
impl SenderType for EventBridgeTransport {
    type Options = Options;

    fn name(&self) -> &'static str {
        "eventbridge"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Sender>, SetupError> {
        if !has_length(&options.source, MAX_NAME_CHARACTERS) || options.source.starts_with("aws.") {
            return Err(SetupError::invalid("source", "`source` must be 1 to 256 characters, not under `aws.`"));
        }
        if !has_length(&options.detail_type.with_placeholder("x"), MAX_DETAIL_TYPE_CHARACTERS) {
            return Err(SetupError::invalid("detail_type", "`detail_type` must be 1 to 128 characters"));
        }
        let name = options.event_bus_name;
        let Caller { aws, stack, role } = Caller::new(&self.0, options.role_arn, options.external_id, setup).await?;
        let Located { region, arn, .. } = BUSES.locate("event_bus_name", &name, options.region.as_deref(), &stack)?;
        let verifies = options.verify_bus;
        Ok(role.wrap(EventBridgeSender {
            batches: bulk(Bus::new(&aws, &region, name.clone(), verifies)),
            verifies,
            forwarding: Forwarding::new(options.forward_headers, options.on_header_overflow),
            source: options.source,
            detail_type: options.detail_type,
            name,
            arn,
        }))
    }

    async fn probe(&self, bus: &Grant, stack: &Stack) -> Option<Presence> {
        let Arn { region, account, .. } = read_arn(&bus.arn, "events")?;
        let described = Bus::new(&self.0, region, bus.arn.clone(), false).describe().await;
        let is_foreign = account != stack.account;
        Some(match faults::presence(DESCRIBE, described) {
            // AWS does not say that another account's bus can be described, so a failure proves nothing about the bus.
            Presence::Missing | Presence::Unknown(_) if is_foreign && bus.actions.contains(&DESCRIBE) => {
                Presence::Faulty {
                    check: "bus_unverified",
                    problem: "it cannot be described from here, which its sender does before it sends".into(),
                    fix: format!(
                        "if it exists, allow {DESCRIBE} in its policy, or give the sender `verify_bus: false`"
                    ),
                }
            }
            _ if is_foreign => Presence::Found,
            presence => presence,
        })
    }
}

fn has_length(text: &str, max_characters: usize) -> bool {
    (1..=max_characters).contains(&text.chars().count())
}

struct EventBridgeSender {
    name: String,
    arn: String,
    verifies: bool,
    source: String,
    detail_type: Template,
    forwarding: Forwarding,
    batches: Bulk<Bus>,
}

impl EventBridgeSender {
    fn event(&self, outgoing: &Outgoing) -> Result<Event, Fault> {
        let envelope = &outgoing.envelope;
        let is_object =
            |text: &&str| text.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(text).is_ok();
        let detail = (str::from_utf8(without_bom(&envelope.body)).ok().filter(is_object))
            .ok_or_else(|| Fault::poison(Reason::INVALID_BODY, "an event's detail must be a JSON object"))?;
        let headers = candidates(envelope, None);
        self.forwarding.select(headers, Room { count: 0, bytes: 0 }, |_, _| Err("has no place in an event"))?;
        let mut event = Event {
            source: self.source.clone(),
            detail_type: self.detail_type(envelope)?,
            detail: detail.to_owned(),
            resources: Vec::new(),
            trace_header: trace::header_or_traceparent(envelope),
        };
        if event.size() > MAX_BYTES {
            return Err(too_large(event.size(), MAX_BYTES));
        }
        for resource in
            [format!("{HOPS_RESOURCE_PREFIX}{}", envelope.hops()), format!("{ID_RESOURCE_PREFIX}{}", outgoing.id)]
        {
            if event.size() + resource.len() <= MAX_BYTES {
                event.resources.push(resource);
            }
        }
        Ok(event)
    }

    fn detail_type(&self, envelope: &Envelope) -> Result<String, Fault> {
        let flaw = match self.detail_type.render(envelope) {
            Ok(text) if has_length(&text, MAX_DETAIL_TYPE_CHARACTERS) => return Ok(text),
            Ok(_) => "is not 1 to 128 characters".to_owned(),
            Err(field) => format!("needs `{field}`, which is missing"),
        };
        Err(Fault::poison(Reason::INVALID_ADDRESS, format!("the detail type `{}` {flaw}", self.detail_type)))
    }
}

#[async_trait]
impl Sender for EventBridgeSender {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        self.batches.submit(self.event(&outgoing)?).await
    }

    async fn warm_up(&self) -> Result<(), Fault> {
        self.batches.call().0.verify().await
    }

    fn preview(&self, outgoing: &Outgoing) -> Result<Value, Fault> {
        let event = self.event(outgoing)?;
        Ok(without_nulls(json!({
            "event_bus_name": self.name,
            "source": event.source,
            "detail_type": event.detail_type,
            "body": event.detail,
            "resources": event.resources,
            "trace_header": event.trace_header,
        })))
    }

    fn destination(&self, address: Option<&Template>) -> Result<Destination, String> {
        no_address(address, "eventbridge", "put fields in its `detail_type`")?;
        let actions = [Bus::ACTION].into_iter().chain(self.verifies.then_some(DESCRIBE));
        Ok(Destination::resource(&self.arn, actions))
    }
}
