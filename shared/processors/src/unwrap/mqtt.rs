//! What the bridge's own IoT topic rules put on their queue.

use std::collections::BTreeMap;

use pontoon_core::forwarding::SUBJECT;
use pontoon_core::route::Unwrap;
use pontoon_core::{Envelope, Fault, Header};
use serde::Deserialize;

use super::{list_header, open, wrong};
use crate::base64_text;

const WRAPPER: &str = "a message from one of the bridge's topic rules";

pub(crate) struct Mqtt;

#[derive(Deserialize)]
struct Publish {
    topic: String,
    /// The payload, in base64.
    data: Option<String>,
    client_id: Option<String>,
    content_type: Option<String>,
    /// One pair in each map.
    user_properties: Option<Vec<BTreeMap<String, String>>>,
}

impl Unwrap for Mqtt {
    fn unwrap(&self, mut envelope: Envelope) -> Result<Envelope, Fault> {
        let publish: Publish = open(&envelope.body, WRAPPER)?;
        let payload = base64_text::decode(publish.data.unwrap_or_default());
        envelope.body = payload.ok_or_else(|| wrong(WRAPPER, "`data` is not base64"))?.into();
        envelope.subject = Some(publish.topic);

        let mut properties = BTreeMap::<String, Vec<String>>::new();
        for (name, value) in publish.user_properties.into_iter().flatten().flatten() {
            // The topic travels on under this name, and a device must not claim one that it may not use.
            let name = if name.eq_ignore_ascii_case(SUBJECT) { "mqtt.subject".into() } else { name };
            properties.entry(name).or_default().push(value);
        }
        for (name, values) in properties {
            let header = <[String; 1]>::try_from(values).map_or_else(list_header, |[value]| Header::text(value));
            envelope.headers.insert(name, header);
        }
        // A device must not pose as another, even where header names ignore case, as in HTTP.
        for (name, value) in [("mqtt.client-id", publish.client_id), ("mqtt.content-type", publish.content_type)] {
            envelope.headers.retain(|other, _| !other.eq_ignore_ascii_case(name));
            let value = value.filter(|value| !value.is_empty());
            envelope.headers.extend(value.map(|value| (name.to_owned(), Header::text(value))));
        }
        Ok(envelope)
    }
}
