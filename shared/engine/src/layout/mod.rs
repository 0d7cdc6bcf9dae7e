//! Where in the outbox a message goes. Every name here is part of the stored format.

mod rank;

use pontoon_core::digest::{digest, spread};
use pontoon_core::port::outbox::{OutboxStore, Position, Record};
use pontoon_core::port::store::{StoreError, StoreSpec};
use pontoon_core::{Envelope, Timestamp};
use serde::{Deserialize, Serialize};

pub(crate) use self::rank::Rank;

/// A set of partitions that some config has written to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub route: String,
    pub binding: String,
    pub role: Role,
    pub partitions: u32,
    /// Its outbox, if that is not the active config's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outbox: Option<StoreSpec>,
    /// When the config stopped writing here. It is still drained until it is forgotten.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub former_since: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Listing::is_off")]
    pub listing: Listing,
}

/// Whether a layout's partitions that hold records are on the [worklist](crate::worklist).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Listing {
    #[default]
    Off,
    /// Writers have listed them since then, and older records may be in any.
    Since(Timestamp),
    /// A sweep need read only those that are listed.
    Complete,
}

impl Listing {
    /// With more partitions than this, a config keeps the list.
    pub const MAX_UNLISTED: u64 = 16;

    fn is_off(&self) -> bool {
        *self == Self::Off
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    /// What a standard or shared durable has yet to deliver.
    Queue,
    /// A last-value durable's newest message for each key. Never drained.
    Values,
    /// The values that one subscriber has yet to get. One that leaves and comes back has another
    /// `joined` revision, and so starts afresh.
    Feed { subscriber: String, joined: u64, caught_up: bool },
}

impl Layout {
    pub fn is_current(&self) -> bool {
        self.former_since.is_none()
    }

    pub fn is_drained(&self) -> bool {
        self.role != Role::Values
    }

    pub fn subscriber(&self) -> Option<&str> {
        match &self.role {
            Role::Feed { subscriber, .. } => Some(subscriber),
            Role::Queue | Role::Values => None,
        }
    }

    /// Whether both are the feed that one subscriber got when it joined.
    pub fn is_feed_of_same_joining(&self, other: &Self) -> bool {
        let joining = |layout: &Self| if let Role::Feed { joined, .. } = layout.role { Some(joined) } else { None };
        joining(self).is_some() && (self.subscriber(), joining(self)) == (other.subscriber(), joining(other))
    }

    /// What its partitions' names begin with.
    pub fn name(&self) -> String {
        let Self { route, binding, .. } = self;
        match &self.role {
            Role::Queue => format!("{route}/{binding}"),
            Role::Values => format!("{route}/{binding}/@values"),
            Role::Feed { subscriber, joined, .. } => format!("{route}/{binding}/{subscriber}@{joined}"),
        }
    }

    /// The count is in the name, so that two layouts never share a partition.
    pub fn partition(&self, index: u32) -> String {
        format!("{}/{}of{}", self.name(), index + 1, self.partitions)
    }

    pub fn all_partitions(&self) -> impl Iterator<Item = String> {
        (0..self.partitions).map(|index| self.partition(index))
    }

    /// Whether `partition` is named like one of its own.
    pub fn has(&self, partition: &str) -> bool {
        partition.rsplit_once('/').is_some_and(|(name, number)| {
            name == self.name()
                && number.split_once("of").is_some_and(|(_, count)| count.parse() == Ok(self.partitions))
        })
    }

    pub fn partition_of(&self, position: &Position) -> String {
        let index = spread([position.key()]) % u64::from(self.partitions.max(1));
        self.partition(index as u32)
    }

    /// The first record of `position`'s key.
    pub async fn head(&self, outbox: &dyn OutboxStore, position: &Position) -> Result<Option<Record>, StoreError> {
        let page = outbox.read(&self.partition_of(position), Some(&position.before_key()), 1).await?;
        Ok(page.records.into_iter().find(|record| record.position.key() == position.key()))
    }
}

/// The part of a queued record's position that stands for its message id.
pub(crate) fn message_tag(message_id: &str) -> String {
    digest([message_id])[..20].to_owned()
}

/// Made only of what survives a redelivery, so that persisting twice finds the first record. With
/// an ordering key it sorts by source order within the key; without, it is its own key, by age.
pub(crate) fn queue_position(arrived: &Envelope, ordering_key: Option<&str>, redrives: u32) -> Position {
    let (order, tag) = (arrived.source_order(), message_tag(&arrived.id));
    match ordering_key {
        Some(key) => Position::new(&key_tag(key), &format!("{order}.{tag}.{redrives}")),
        None => Position::new(&format!("u{order}.{tag}"), &redrives.to_string()),
    }
}

/// Whether other records may wait behind the one at `position`, which only an ordering key allows.
pub(crate) fn may_have_followers(position: &Position) -> bool {
    position.key().starts_with('k') && *position != Position::new(position.key(), "")
}

/// One position for each key, so that a newer value replaces an older one.
pub(crate) fn value_position(key: &str) -> Position {
    Position::new(&key_tag(key), "")
}

/// A value's record as it is filed in `layout`. Its tombstone stands for the key, not the message, so
/// that the tombstone's rank tells whether something newer has already gone out.
pub(crate) fn file_value(layout: &Layout, value: &Record) -> Record {
    Record { id: digest([layout.name().as_str(), value.position.key()]), ..value.clone() }
}

fn key_tag(key: &str) -> String {
    format!("k{}", digest([key]))
}
