//! Storing the [`Head`], which can outgrow one item when a config has thousands of durables.
//!
//! A head that fits is stored in the item itself. A larger one is stored in chunks under a new name, and the item
//! points to those. Either way, a change takes effect by one conditional write on the item.
//!
//! An earlier release that knows no pointers cannot read such a head. It then holds the messages that it would have put
//! in the outbox.

use std::sync::Arc;

use parking_lot::Mutex;
use pontoon_core::port::state::{Change, Key, MAX_VALUE_BYTES, Seen, State};
use pontoon_core::port::store::{StoreError, decode, encode};
use serde::{Deserialize, Serialize};

use super::chunks;
use super::snapshot::Head;

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Item {
    Whole(Arc<Head>),
    Chunked(Pointer),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Pointer {
    revision: u64,
    name: String,
    chunks: usize,
}

/// The head as last read or written, which is what the next write is conditional on.
pub(super) struct SeenHead {
    /// The default, if none is stored.
    pub head: Arc<Head>,
    item: Seen<Item>,
}

pub(super) struct HeadItem {
    state: State,
    /// The last head that was stored in chunks. Chunks never change, so they are read again only if the pointer
    /// differs.
    last_chunked: Mutex<Option<(Pointer, Arc<Head>)>>,
}

fn key() -> Key {
    Key::alone("config")
}

/// The revision in force, from the item alone.
pub(super) async fn stored_revision(state: &State) -> Result<u64, StoreError> {
    Ok(state.get(&key()).await?.value.map_or(0, |item| match item {
        Item::Whole(head) => head.revision(),
        Item::Chunked(pointer) => pointer.revision,
    }))
}

impl HeadItem {
    pub fn new(state: State) -> Self {
        Self { state, last_chunked: Mutex::default() }
    }

    pub async fn read(&self) -> Result<SeenHead, StoreError> {
        let item = self.state.get(&key()).await?;
        Ok(SeenHead { head: self.open(&item).await?, item })
    }

    /// Stores `head` if the stored one is still as `seen`, and says whether it did. Either way `seen` is
    /// brought up to date.
    pub async fn try_write(&self, seen: &mut SeenHead, head: Head) -> Result<bool, StoreError> {
        let (text, head) = (encode(&head), Arc::new(head));
        let new = if text.len() <= MAX_VALUE_BYTES {
            Item::Whole(head)
        } else {
            let name = format!("head-{}", self.state.entropy().token());
            let pointer =
                Pointer { revision: head.revision(), chunks: chunks::save(&self.state, &name, &text).await?, name };
            *self.last_chunked.lock() = Some((pointer.clone(), head));
            Item::Chunked(pointer)
        };
        let old = seen.item.value.clone();
        let is_written = self.state.try_change(&key(), &mut seen.item, Change::Put(new.clone())).await?;
        seen.head = self.open(&seen.item).await?;
        if let Some(Item::Chunked(unused)) = if is_written { old } else { Some(new) } {
            chunks::discard(&self.state, &unused.name, unused.chunks).await;
        }
        Ok(is_written)
    }

    async fn open(&self, item: &Seen<Item>) -> Result<Arc<Head>, StoreError> {
        let pointer = match &item.value {
            None => return Ok(Arc::default()),
            Some(Item::Whole(head)) => return Ok(head.clone()),
            Some(Item::Chunked(pointer)) => pointer,
        };
        if let Some((_, head)) = self.last_chunked.lock().as_ref().filter(|(last, _)| last == pointer) {
            return Ok(head.clone());
        }
        let text = chunks::load(&self.state, &pointer.name, pointer.chunks).await?;
        let replaced = || StoreError::Unavailable("the config changed while it was being read".into());
        let head: Arc<Head> = decode(&text.ok_or_else(replaced)?)?;
        *self.last_chunked.lock() = Some((pointer.clone(), head.clone()));
        Ok(head)
    }
}
