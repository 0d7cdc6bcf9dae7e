//! Dead letters in DynamoDB. Each route's entries share one partition key. A *registry* lists the routes that have had
//! entries, so that finding them all needs no scan of the table.

mod objects;

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::port::dead_letters::{DeadLetter, DeadLetterStore, EntryId, Failure, Page};
use pontoon_core::port::store::{Retention, StoreError, StoreSpec, Stored, decode, encode};
use pontoon_core::{Message, Timestamp};

use crate::bucket::Bucket;
use crate::expression::Expression;
use crate::item::{Attributes, Found, Kind, MAX_INLINE_BYTES, NewItem, Placed};
use crate::resource::MAX_ROUNDS;
use crate::table::{Conditional, Table};

const REGISTRY: &str = "dlq";
/// A copy registers a route again after this long, since the table may have been emptied or restored while the copy
/// ran.
const REGISTER_EVERY: Duration = Duration::from_secs(60);
const MAX_KEY_BYTES: usize = 1024;

pub(crate) struct DynamoDeadLetters {
    table: Table,
    bucket: Bucket,
    retention: Retention,
    registered_until: Mutex<HashMap<String, Timestamp>>,
}

fn key(id: &EntryId) -> Attributes {
    Kind::DeadLetter.key(id.route(), &id.0)
}

/// Ids and routes are typed by people. One that DynamoDB would refuse as a key is treated as not found, and not as an
/// error.
fn could_exist(name: &str) -> bool {
    (1..=MAX_KEY_BYTES).contains(&name.len())
}

fn read_failure(found: &Found) -> Result<Failure, StoreError> {
    decode(found.text("failure")?)
}

fn read_entry(found: Found) -> Result<DeadLetter, StoreError> {
    Ok(DeadLetter { failure: read_failure(&found)?, message: found.payload()? })
}

impl DynamoDeadLetters {
    pub fn new(table: Table, bucket: Bucket, spec: &StoreSpec) -> Self {
        Self { table, bucket, retention: spec.retention, registered_until: Mutex::default() }
    }

    fn now(&self) -> Timestamp {
        self.table.0.clients.clock.now()
    }

    /// Whether the entry has not expired. DynamoDB's TTL can take days to delete one that has.
    fn is_live(&self, found: &Found) -> bool {
        found.expires_at().is_none_or(|end| self.now() < end)
    }

    async fn register(&self, route: &str) -> Result<(), StoreError> {
        let now = self.now();
        if self.registered_until.lock().get(route).is_none_or(|until| *until <= now) {
            self.table.put(NewItem::at(Kind::Routes.key(REGISTRY, route)), &Expression::absent()).await?;
            self.registered_until.lock().insert(route.to_owned(), now + REGISTER_EVERY);
        }
        Ok(())
    }

    /// Writes the entry where there is none, or over `seen`. Returns the item that is in the way, if there is one.
    ///
    /// Each round uploads the object again, under a new key. A refused put may be an SDK retry whose first try landed
    /// and has since been replaced, and whoever replaced it has deleted that round's object.
    async fn try_put(
        &self,
        failure: &Failure,
        message: &Message,
        seen: Option<&Found>,
        round: u32,
    ) -> Result<Option<Found>, StoreError> {
        let (json, description) = (encode(message), encode(failure));
        let payload = if json.len() + description.len() > MAX_INLINE_BYTES {
            self.bucket.put(self.object_key(failure, round), json).await?
        } else {
            Placed::Inline(json)
        };
        let object = payload.object().map(str::to_owned);
        let item = NewItem::at(key(&failure.id)).with("token", failure.token.as_str()).with("failure", description);
        let item = item.with_payload(payload).expiring(self.retention.end(failure.failed_at)).packed();
        let condition = match seen {
            Some(seen) => Expression::unchanged(seen.text("token")?).or_absent(),
            None => Expression::absent(),
        };
        let held = match self.table.put(item, &condition).await? {
            Conditional::Applied => None,
            Conditional::Refused(held) => Some(held.ok_or_else(|| self.table.0.busy())?.unpacked()?),
        };
        let refused = object.as_deref().filter(|object| held.as_ref().is_some_and(|it| it.object() != Some(object)));
        for unneeded in [seen.and_then(Found::object), refused].into_iter().flatten() {
            self.bucket.discard(unneeded).await;
        }
        if object.is_some() {
            self.sweep().await;
        }
        Ok(held)
    }
}

#[async_trait]
impl DeadLetterStore for DynamoDeadLetters {
    async fn put(&self, failure: &Failure, message: &Message) -> Result<(), StoreError> {
        self.register(failure.id.route()).await?;
        let mut seen = None;
        for round in 0..MAX_ROUNDS {
            let Some(held) = self.try_put(failure, message, seen.as_ref(), round).await? else { return Ok(()) };
            let Failure { token, redrives, .. } = read_failure(&held)?;
            if token == failure.token || (redrives > failure.redrives && self.is_live(&held)) {
                return Ok(());
            }
            seen = Some(held);
        }
        Err(self.table.0.busy())
    }

    async fn get(&self, id: &EntryId) -> Result<Option<DeadLetter>, StoreError> {
        if !could_exist(&id.0) {
            return Ok(None);
        }
        let found = self.table.get(key(id)).await?.filter(|found| self.is_live(found));
        found.map(|found| read_entry(found.unpacked()?)).transpose()
    }

    async fn routes(&self) -> Result<Vec<String>, StoreError> {
        let routes = self.table.query_all(&Kind::Routes.pk(REGISTRY), usize::MAX, None).await?;
        if self.retention != Retention::Forever {
            self.sweep().await;
        }
        routes.iter().map(|route| route.text("sk").map(str::to_owned)).collect()
    }

    async fn list(&self, route: &str, after: Option<&EntryId>, limit: usize) -> Result<Page, StoreError> {
        if !could_exist(route) {
            return Ok(Page::default());
        }
        let page = self.table.query(&Kind::DeadLetter.pk(route), after.map(|id| id.0.as_str()), limit, None).await?;
        let page = page.unpacked()?;
        let live = page.items.into_iter().filter(|found| self.is_live(found));
        Ok(Page { entries: live.map(read_entry).collect::<Result<_, _>>()?, next: page.next.map(EntryId) })
    }

    async fn load(&self, entry: &DeadLetter) -> Result<Option<Box<Message>>, StoreError> {
        let location = match &entry.message {
            Stored::Inline(message) => return Ok(Some(message.clone())),
            Stored::Swapped { location, .. } => location,
        };
        match self.bucket.get(location).await? {
            None if self.get(&entry.failure.id).await?.is_some_and(|held| held.message == entry.message) => {
                Err(self.bucket.lost(location))
            }
            message => Ok(message),
        }
    }

    async fn remove(&self, entry: &DeadLetter) -> Result<bool, StoreError> {
        let Failure { id, token, .. } = &entry.failure;
        let outcome = self.table.delete(key(id), &Expression::unchanged(token)).await?;
        if let Stored::Swapped { location, .. } = &entry.message {
            self.bucket.discard(location).await;
        }
        Ok(!matches!(outcome, Conditional::Refused(Some(held)) if self.is_live(&held)))
    }
}
