//! The calls to one event bus.

use std::time::Duration;

use async_trait::async_trait;
use pontoon_core::Fault;
use pontoon_signed::{Client, Error, Hosts, Request, Service};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::bulk::{BulkCall, EntryResult, Positional, by_position};
use crate::cache::{Cache, kept_if_ok};
use crate::{Aws, faults};

pub(super) const SERVICE: Service = Service::new("EventBridge", "events", Hosts::GovCloudIsFips);
pub(super) const DESCRIBE: &str = "events:DescribeEventBus";
/// For one event, and for one request.
pub(super) const MAX_BYTES: usize = 1024 * 1024 - 1;
/// Events that are put this soon after their bus is deleted are lost, so it is short.
const EXISTENCE_LIFETIME: Duration = Duration::from_secs(10);

pub(super) struct Bus {
    client: Client,
    /// Its name or its ARN, as the config gave it.
    name: String,
    /// Absent if the config says not to check.
    existence: Option<Cache<Result<(), Fault>>>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Event {
    pub source: String,
    pub detail_type: String,
    pub detail: String,
    pub resources: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_header: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct PutEvents<'a> {
    entries: Vec<Entry<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Entry<'a> {
    event_bus_name: &'a str,
    #[serde(flatten)]
    event: &'a Event,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    #[serde(default)]
    entries: Vec<Positional>,
}

impl Event {
    pub(super) fn size(&self) -> usize {
        [&self.source, &self.detail_type, &self.detail].into_iter().chain(&self.resources).map(String::len).sum()
    }
}

impl Bus {
    pub(super) fn new(aws: &Aws, region: &str, name: String, verifies: bool) -> Self {
        let client = Client::new(aws.settings(Some(region)), &SERVICE);
        Self { client, name, existence: verifies.then(|| Cache::new(aws.clock().clone())) }
    }

    pub(super) async fn describe(&self) -> Result<(), Error> {
        self.client.send(Request::json("AWSEvents.DescribeEventBus", &json!({ "Name": self.name }))).await.map(drop)
    }

    /// `PutEvents` reports success for a bus that does not exist, and the event is gone.
    pub(super) async fn verify(&self) -> Result<(), Fault> {
        let Some(existence) = &self.existence else { return Ok(()) };
        existence.get(&self.name, async |_| kept_if_ok(self.check_exists().await, EXISTENCE_LIFETIME)).await
    }

    async fn check_exists(&self) -> Result<(), Fault> {
        self.describe().await.map_err(|error| faults::blameless(faults::of_call(DESCRIBE, &error)))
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
        self.verify().await?;
        let entries = batch.iter().map(|event| Entry { event_bus_name: &self.name, event }).collect();
        let reply = self.client.call(Request::json("AWSEvents.PutEvents", &PutEvents { entries })).await;
        let reply: Reply = reply.map_err(|error| faults::of_call(Self::ACTION, &error))?;
        by_position::<Self>(reply.entries, batch.len())
    }
}
