//! What an EventBridge rule without an input transformer puts on a queue.

use pontoon_core::forwarding::HOPS_RESOURCE_PREFIX;
use pontoon_core::headers::{HOPS, provenance};
use pontoon_core::route::Unwrap;
use pontoon_core::{Envelope, Fault, Header};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Text, open};

pub(crate) struct EventBridge;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Event<'a> {
    #[serde(borrow)]
    detail: &'a RawValue,
    detail_type: Text,
    source: Text,
    id: Option<String>,
    time: Option<String>,
    account: Option<String>,
    region: Option<String>,
    resources: Option<Vec<Text>>,
}

impl Unwrap for EventBridge {
    fn unwrap(&self, mut envelope: Envelope) -> Result<Envelope, Fault> {
        let event: Event<'_> = open(&envelope.body, "an EventBridge event")?;
        let mut resources = Vec::from_iter(event.resources.into_iter().flatten().map(|text| text.0));
        let counts = resources.extract_if(.., |resource| resource.starts_with(HOPS_RESOURCE_PREFIX));
        let hops = counts.filter_map(|resource| resource[HOPS_RESOURCE_PREFIX.len()..].parse::<u128>().ok()).max();
        let resources = Some(resources).filter(|resources| !resources.is_empty());
        let metadata = [
            (HOPS, hops.map(Header::number)),
            (provenance::EVENTBRIDGE_SOURCE, Some(Header::text(event.source.0))),
            (provenance::EVENTBRIDGE_ID, event.id.map(Header::text)),
            (provenance::EVENTBRIDGE_TIME, event.time.map(Header::text)),
            (provenance::EVENTBRIDGE_ACCOUNT, event.account.map(Header::text)),
            (provenance::EVENTBRIDGE_REGION, event.region.map(Header::text)),
            (provenance::EVENTBRIDGE_RESOURCES, resources.map(Header::list)),
        ];
        envelope.headers.extend(metadata.into_iter().filter_map(|(name, header)| Some((name.to_owned(), header?))));
        envelope.subject = Some(event.detail_type.0);
        // A copy, since a slice would keep the whole wrapper in memory.
        envelope.replace_body(event.detail.get().to_owned());
        Ok(envelope)
    }
}
