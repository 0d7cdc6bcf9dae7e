//! The `eventbridge` sender.

mod bus;

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::expr::{Template, without_bom};
use pontoon_core::extension::{SenderType, Setup, SetupError};
use pontoon_core::forwarding::{Forwarding, HOPS_RESOURCE_PREFIX, Overflow, Room};
use pontoon_core::port::sender::{Destination, Outgoing, Sender};
use pontoon_core::route::Stack;
use pontoon_core::{Envelope, Fault, Reason};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use self::bus::{Bus, DESCRIBE, Event, MAX_BYTES};
use crate::account::{choose_region, read_arn};
use crate::bulk::{Bulk, BulkCall, bulk};
use crate::message::{too_large, without_nulls};
use crate::{Aws, trace};

/// An event has no place for an id of the sender's choosing, so it follows this in one of its `resources`.
const ID_RESOURCE_PREFIX: &str = "arn:pontoon:bridge:::id/";
const MAX_NAME_CHARACTERS: usize = 256;
const MAX_DETAIL_TYPE_CHARACTERS: usize = 128;

/// The `eventbridge` transport.
pub struct EventBridgeTransport(Aws);

impl EventBridgeTransport {
    pub fn new(aws: &Aws) -> Self {
        Self(aws.clone())
    }
}

#[derive(Deserialize)]
pub struct Options {
    event_bus_name: Option<String>,
    source: String,
    detail_type: Template,
    verify_bus: Option<bool>,
    region: Option<String>,
    forward_headers: Option<Vec<String>>,
    on_header_overflow: Option<Overflow>,
}

#[async_trait]
impl SenderType for EventBridgeTransport {
    type Options = Options;

    fn name(&self) -> &'static str {
        "eventbridge"
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Sender>, SetupError> {
        if !has_length(&options.source, MAX_NAME_CHARACTERS) || options.source.starts_with("aws.") {
            return Err(SetupError::invalid("source", "`source` must be 1 to 256 characters, not under `aws.`"));
        }
        if !has_length(&options.detail_type.with_placeholder("x"), MAX_DETAIL_TYPE_CHARACTERS) {
            return Err(SetupError::invalid("detail_type", "`detail_type` must be 1 to 128 characters"));
        }
        let name = options.event_bus_name.unwrap_or_else(|| "default".into());
        let (region, arn) = locate(&name, options.region.as_deref(), setup.stack)?;
        let verifies = options.verify_bus.unwrap_or(true);
        Ok(Arc::new(EventBridgeSender {
            batches: bulk(Bus::new(&self.0, region, name.clone(), verifies)),
            verifies,
            // An event has no headers at all, so refusing them would refuse nearly every message.
            forwarding: Forwarding::new(options.forward_headers, options.on_header_overflow.unwrap_or(Overflow::Drop)),
            source: options.source,
            detail_type: options.detail_type,
            name,
            arn,
        }))
    }
}

fn has_length(text: &str, max_characters: usize) -> bool {
    (1..=max_characters).contains(&text.chars().count())
}

/// The region and the ARN of a bus that is given by its name or its ARN.
fn locate(bus: &str, region: Option<&str>, stack: &Stack) -> Result<(String, String), SetupError> {
    let in_arn = read_arn(bus, "events").and_then(|(region, rest)| Some((region, rest.strip_prefix("event-bus/")?)));
    let name = in_arn.map_or(bus, |(_, name)| name);
    if !has_length(name, MAX_NAME_CHARACTERS) || !name.chars().all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c))
    {
        let rule = "`event_bus_name` must be a bus's name, or like arn:aws:events:REGION:ACCOUNT:event-bus/NAME";
        return Err(SetupError::invalid("event_bus_name", rule));
    }
    let region = choose_region(in_arn.map(|(region, _)| region), region, &stack.region)?;
    let arn = match in_arn {
        Some(_) => bus.to_owned(),
        None => format!("arn:{}:events:{region}:{}:event-bus/{name}", stack.partition, stack.account),
    };
    Ok((region, arn))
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
        let headers = envelope.headers.iter().map(|(name, header)| (name.as_str(), header));
        self.forwarding.select(headers, Room { count: 0, bytes: 0 }, |_, _| Err("has no place in an event"))?;
        let mut event = Event {
            source: self.source.clone(),
            detail_type: self.detail_type(envelope)?,
            detail: detail.to_owned(),
            resources: Vec::new(),
            trace_header: trace::header(envelope).or_else(|| trace::from_traceparent(envelope)),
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
        match address {
            Some(_) => Err("an `eventbridge` sender takes no address; put fields in its `detail_type`".into()),
            None => {
                Ok(Destination::resource(&self.arn, [Bus::ACTION].into_iter().chain(self.verifies.then_some(DESCRIBE))))
            }
        }
    }
}
