//! The calls to one event bus.

use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_eventbridge::Client;
use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use pontoon_core::{Fault, Reason};

use crate::bulk::{BulkCall, EntryResult};
use crate::cache::{Cache, kept_if_ok};
use crate::{Aws, faults};

pub(super) const DESCRIBE: &str = "events:DescribeEventBus";
/// For one event, and for one request.
pub(super) const MAX_BYTES: usize = 1024 * 1024 - 1;
/// Events that are put this soon after their bus is deleted are lost, so it is short.
const EXISTENCE_LIFETIME: Duration = Duration::from_secs(10);

pub(super) struct Bus {
    aws: Aws,
    region: String,
    /// Its name or its ARN, as the config gave it.
    name: String,
    /// Absent if the config says not to check.
    existence: Option<Cache<Result<(), Fault>>>,
}

pub(super) struct Event {
    pub source: String,
    pub detail_type: String,
    pub detail: String,
    pub resources: Vec<String>,
    pub trace_header: Option<String>,
}

impl Event {
    pub(super) fn size(&self) -> usize {
        [&self.source, &self.detail_type, &self.detail].into_iter().chain(&self.resources).map(String::len).sum()
    }
}

impl Bus {
    pub(super) fn new(aws: &Aws, region: String, name: String, verifies: bool) -> Self {
        Self { aws: aws.clone(), region, name, existence: verifies.then(|| Cache::new(aws.clock().clone())) }
    }

    fn client(&self) -> Client {
        self.aws.client(Some(&self.region), Client::new)
    }

    async fn check_exists(&self) -> Result<(), Fault> {
        let reply = self.client().describe_event_bus().name(&self.name).send().await;
        reply.map(drop).map_err(|error| faults::blameless(faults::of_call(DESCRIBE, &error)))
    }
}

#[async_trait]
impl BulkCall for Bus {
    type Entry = Event;

    const ACTION: &'static str = "events:PutEvents";

    fn fits(&self, batch: &[Event], event: &Event) -> bool {
        batch.iter().chain([event]).map(Event::size).sum::<usize>() <= MAX_BYTES
    }

    async fn request(&self, batch: &[Event]) -> Result<Vec<EntryResult>, Fault> {
        // `PutEvents` reports success for a bus that does not exist, and the event is gone.
        if let Some(existence) = &self.existence {
            existence.get(&self.name, async |_| kept_if_ok(self.check_exists().await, EXISTENCE_LIFETIME)).await?;
        }
        let entries = batch.iter().map(|event| {
            PutEventsRequestEntry::builder()
                .event_bus_name(&self.name)
                .source(&event.source)
                .detail_type(&event.detail_type)
                .detail(&event.detail)
                .set_resources(Some(event.resources.clone()))
                .set_trace_header(event.trace_header.clone())
                .build()
        });
        let request = self.client().put_events().set_entries(Some(entries.collect()));
        let reply = request.send().await.map_err(|error| faults::of_call(Self::ACTION, &error))?;
        // Results have no ids, so with one missing there is no telling whose the others are.
        if reply.entries().len() != batch.len() {
            return Err(Fault::retryable(
                Reason::UNAVAILABLE,
                format!("{}: the reply left an entry out", Self::ACTION),
            ));
        }
        let entry_results = reply.entries().iter().enumerate().filter_map(|(position, result)| {
            let id = position.to_string();
            match result.error_code() {
                Some(code) => Some(EntryResult::refused(&id, code, result.error_message())),
                None => result.event_id().map(|_| EntryResult::accepted(&id)),
            }
        });
        Ok(entry_results.collect())
    }
}
