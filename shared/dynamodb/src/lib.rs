//! DynamoDB stores, with S3 for the archive and for what does not fit an item. `docs/stores.md` gives the key
//! layout, its reasons and its cost.

mod archive;
mod bucket;
mod clients;
mod dead_letters;
mod expression;
mod item;
mod outbox;
mod packing;
mod resource;
mod state;
mod table;

use std::sync::Arc;

use aws_config::SdkConfig;
use pontoon_core::Clock;
use pontoon_core::access::Grant;
use pontoon_core::extension::{Reach, StoreType};
use pontoon_core::port::archive::ArchiveStore;
use pontoon_core::port::dead_letters::DeadLetterStore;
use pontoon_core::port::outbox::OutboxStore;
use pontoon_core::port::state::StateStore;
use pontoon_core::port::store::{StoreError, StoreSpec};
use pontoon_core::route::Stack;

use crate::archive::{S3Archive, SqsPacks};
use crate::bucket::Bucket;
use crate::clients::Clients;
use crate::dead_letters::DynamoDeadLetters;
use crate::item::Kind;
use crate::outbox::DynamoOutbox;
use crate::resource::Resource;
use crate::state::DynamoState;
use crate::table::Table;

const TABLE_ACTIONS: [&str; 8] = [
    "dynamodb:BatchGetItem",
    "dynamodb:BatchWriteItem",
    "dynamodb:ConditionCheckItem",
    "dynamodb:DeleteItem",
    "dynamodb:GetItem",
    "dynamodb:PutItem",
    "dynamodb:Query",
    // Only a drainer of an earlier release needs this, while it runs beside new ones during a deploy.
    "dynamodb:UpdateItem",
];

/// The outbox partition that `pk` is the partition key of, if it is that of a pending record.
pub fn pending_partition(pk: &str) -> Option<&str> {
    pk.strip_prefix(&Kind::Pending.pk(""))
}

/// Where each role is kept unless its store names a table. Any roles may share one.
///
/// A table has the string keys `pk` and `sk`, no index, and the TTL attribute `expires_at`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tables {
    pub state: String,
    pub outbox: String,
    pub dead_letters: String,
    /// The S3 bucket for payloads that are kept apart from their items, and for the archive.
    pub bucket: String,
}

/// The store type `dynamodb`.
pub struct DynamoDb {
    clients: Arc<Clients>,
    tables: Tables,
    archive_queue: Option<String>,
}

impl DynamoDb {
    /// Makes no client until one is needed.
    pub fn new(config: &SdkConfig, tables: Tables, clock: Arc<dyn Clock>) -> Self {
        Self { clients: Arc::new(Clients::new(config, clock)), tables, archive_queue: None }
    }

    /// Sends the archive's packs through the SQS queue at `url`. Without one, each is an S3 object until it is gathered.
    #[must_use]
    pub fn with_archive_queue(self, url: Option<String>) -> Self {
        Self { archive_queue: url, ..self }
    }

    fn table(&self, spec: &StoreSpec, default: &str) -> Table {
        Table(Resource::new(&self.clients, "table", spec.location.as_deref().unwrap_or(default), spec))
    }

    fn bucket(&self, spec: &StoreSpec) -> Bucket {
        Bucket(Resource::new(&self.clients, "bucket", &self.tables.bucket, spec))
    }
}

impl StoreType for DynamoDb {
    fn name(&self) -> &'static str {
        "dynamodb"
    }

    fn reach(&self) -> Reach {
        Reach::Cluster
    }

    fn open_state(&self, spec: &StoreSpec) -> Result<Arc<dyn StateStore>, StoreError> {
        Ok(Arc::new(DynamoState(self.table(spec, &self.tables.state))))
    }

    fn open_outbox(&self, spec: &StoreSpec) -> Result<Arc<dyn OutboxStore>, StoreError> {
        Ok(Arc::new(DynamoOutbox::new(self.table(spec, &self.tables.outbox), self.bucket(spec), spec)))
    }

    fn open_dead_letters(&self, spec: &StoreSpec) -> Result<Arc<dyn DeadLetterStore>, StoreError> {
        Ok(Arc::new(DynamoDeadLetters::new(self.table(spec, &self.tables.dead_letters), self.bucket(spec), spec)))
    }

    fn open_archive(&self, spec: &StoreSpec) -> Result<Arc<dyn ArchiveStore>, StoreError> {
        let queue = self.archive_queue.as_ref().map(|url| SqsPacks(Resource::new(&self.clients, "queue", url, spec)));
        Ok(Arc::new(S3Archive { bucket: self.bucket(spec), queue }))
    }

    fn grants(&self, spec: &StoreSpec, stack: &Stack) -> Vec<Grant> {
        let Stack { partition, region, account, .. } = stack;
        let arn = |table: &String| match table.starts_with("arn:") {
            true => table.clone(),
            false => format!("arn:{partition}:dynamodb:{region}:{account}:table/{table}"),
        };
        spec.location.iter().map(|table| Grant::new(arn(table), TABLE_ACTIONS)).collect()
    }
}
