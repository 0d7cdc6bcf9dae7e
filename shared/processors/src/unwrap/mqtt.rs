//! What the bridge's own IoT topic rules put on their queue.

use std::collections::BTreeMap;

use pontoon_core::mqtt::Labels;
use pontoon_core::route::Unwrap;
use pontoon_core::{Envelope, Fault};
use serde::Deserialize;

use super::{open, wrong};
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
        let properties = publish.user_properties.into_iter().flatten().flatten();
        let mut labels = Labels::new(publish.topic, properties.collect());
        (labels.client_id, labels.content_type) = (publish.client_id, publish.content_type);
        labels.put_on(&mut envelope);
        Ok(envelope)
    }
}
