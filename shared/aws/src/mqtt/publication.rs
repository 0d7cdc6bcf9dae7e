//! A message as IoT Core takes it.

use bytes::Bytes;
use pontoon_core::expr::Template;
use pontoon_core::forwarding::{Forwarding, Room, candidates};
use pontoon_core::mqtt::{check_retained, topic_of};
use pontoon_core::port::sender::{Outgoing, preview_body};
use pontoon_core::{Fault, Header};
use serde_json::{Map, Value, json};

use super::topic;
use crate::sending::too_large;
use crate::trace;

const MAX_PAYLOAD_BYTES: usize = 128 * 1024;
const PROPERTY_ROOM: Room = Room { count: usize::MAX, bytes: 8 * 1024 };
const TRACE_PROPERTY: &str = "AWSTraceHeader";

/// The options that decide what is published.
pub(super) struct Publishing {
    pub qos: u8,
    pub retain: bool,
    pub default_topic: Option<Template>,
    pub forwarding: Forwarding,
}

/// Within every limit of IoT Core.
pub(super) struct Publication {
    pub topic: String,
    pub payload: Bytes,
    /// Each has one pair.
    pub user_properties: Vec<Map<String, Value>>,
}

impl Publishing {
    pub(super) fn prepare(&self, outgoing: &Outgoing) -> Result<Publication, Fault> {
        let topic = topic_of(outgoing, self.default_topic.as_ref(), topic::check)?;
        let payload = outgoing.envelope.body.clone();
        if payload.len() > MAX_PAYLOAD_BYTES {
            return Err(too_large(payload.len(), MAX_PAYLOAD_BYTES));
        }
        if self.retain {
            check_retained(&payload)?;
        }
        let headers = candidates(&outgoing.envelope, None);
        let mut selected = self.forwarding.select(headers, PROPERTY_ROOM, measure)?;
        let trace = trace::header(&outgoing.envelope).map(Header::text);
        if let Some(trace) = &trace {
            let sizes = selected
                .iter()
                .copied()
                .chain([(TRACE_PROPERTY, trace)])
                .flat_map(|(name, header)| measure(name, header));
            if sizes.sum::<usize>() <= PROPERTY_ROOM.bytes && selected.iter().all(|(name, _)| *name != TRACE_PROPERTY) {
                selected.push((TRACE_PROPERTY, trace));
            }
        }
        let pair = |(name, header): (&str, &Header)| Map::from_iter([(name.to_owned(), header.to_text().into())]);
        Ok(Publication { topic, payload, user_properties: selected.into_iter().map(pair).collect() })
    }

    pub(super) fn preview(&self, outgoing: &Outgoing) -> Result<Value, Fault> {
        let Publication { topic, payload, user_properties } = self.prepare(outgoing)?;
        let user_properties: Map<_, _> = user_properties.into_iter().flatten().collect();
        let (key, body) = preview_body(&payload);
        Ok(
            json!({ "topic": topic, "qos": self.qos, "retain": self.retain, key: body, "user_properties": user_properties }),
        )
    }
}

fn measure(name: &str, header: &Header) -> Result<usize, &'static str> {
    let value = header.to_text();
    if name.contains('\0') || value.contains('\0') {
        return Err("holds a NUL, which MQTT forbids");
    }
    Ok(name.len() + value.len())
}
