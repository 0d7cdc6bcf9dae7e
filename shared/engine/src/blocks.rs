//! The list of messages that block their key under `on_permanent_failure: block`.
//!
//! The list is for operators, and does not do the blocking. What blocks a key is the message itself, which stays at the
//! front of its key in its source or the outbox. It is deferred and tried again and again, so a config that removes the
//! cause also frees the key.

use std::time::Duration;

use pontoon_core::digest::digest;
use pontoon_core::port::outbox::Position;
use pontoon_core::port::state::{Change, Key, Seen};
use pontoon_core::port::store::StoreError;
use pontoon_core::text::shorten;
use pontoon_core::{Fault, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Bridge;

/// Each try renews the entry, and tries are normally at most 30 minutes apart. So an entry this old is taken to have
/// lost its message.
const STALE_AFTER: Duration = Duration::from_secs(2 * 3600);
const MAX_KEY_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Block {
    pub route: String,
    /// The ordering key or, without one, the message id.
    pub key: String,
    pub message_id: String,
    pub error: String,
    pub since: Timestamp,
    pub seen_at: Timestamp,
    /// The record's partition and position, unless the message is held at the source.
    pub record: Option<(String, Position)>,
    /// An operator asked for it to be dead-lettered.
    pub released: bool,
}

impl Block {
    pub fn new(route: &str, message_id: &str, key: Option<&str>, fault: &Fault, now: Timestamp) -> Self {
        Self {
            route: route.to_owned(),
            key: shorten(key.unwrap_or(message_id), MAX_KEY_BYTES),
            message_id: message_id.to_owned(),
            error: fault.to_string(),
            since: now,
            seen_at: now,
            record: None,
            released: false,
        }
    }

    pub fn state_key(&self) -> Key {
        state_key(&self.route, &self.message_id, self.record.as_ref().map(|(partition, _)| partition.as_str()))
    }

    pub fn put(self) -> Change<Self> {
        let expires_at = self.seen_at + STALE_AFTER;
        Change::PutUntil(self, expires_at)
    }
}

fn space(route: &str) -> String {
    format!("blocks/{route}")
}

fn state_key(route: &str, message_id: &str, partition: Option<&str>) -> Key {
    Key::new(space(route), digest([message_id, partition.unwrap_or_default()]))
}

impl Bridge {
    /// Lists the block, and says whether an operator has released it.
    pub(crate) async fn note_block(&self, block: Block) -> Result<bool, StoreError> {
        let decide = |listed: Option<&Block>| match listed {
            Some(listed) if listed.released => (Change::Keep, true),
            _ => (Block { since: listed.map_or(block.since, |listed| listed.since), ..block.clone() }.put(), false),
        };
        self.state.update(&block.state_key(), &mut Seen::default(), decide).await
    }

    /// Takes a message off the list once it no longer blocks. If that fails, the entry goes stale by itself.
    pub(crate) async fn clear_block(&self, route: &str, message_id: &str, partition: Option<&str>) {
        let key = state_key(route, message_id, partition);
        if let Ok(mut seen) = self.state.get::<Block>(&key).await
            && seen.value.is_some()
        {
            let _ = self.state.update(&key, &mut seen, |_| (Change::Delete, ())).await;
        }
    }

    pub(crate) async fn blocks(&self, route: &str) -> Result<Vec<Block>, StoreError> {
        let listed = self.state.list::<Block>(&space(route)).await?.into_iter().map(|(_, block)| block);
        Ok(listed.filter(|block| self.clock.now().since(block.seen_at) < STALE_AFTER).collect())
    }
}
