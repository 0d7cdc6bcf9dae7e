//! Where in the outbox a message goes. Every name here is part of the stored format.
//!
//! A `Layout` is a set of partitions, and its `Role` says what they hold. A `standard` or `shared` durable has one
//! `Queue` layout. A `last_value` durable has one layout for its values, and a feed for each subscriber. A route whose
//! source only moves a checkpoint also has a `Parked` layout.
//!
//! | Role | The second of four partitions is called |
//! |---|---|
//! | `Queue` | `ROUTE/BINDING/2of4` |
//! | `Values` | `ROUTE/BINDING/@values/2of4` |
//! | `Feed` | `ROUTE/BINDING/SUBSCRIBER@7/2of4`, for a subscriber that joined in revision 7 |
//! | `Parked` | `ROUTE/@parked/SOURCE/2of4`, with a digest of the source |
//!
//! Within a partition, records sort by their `Position`. The part before the `/` is the record's key. A hash of that
//! key picks the partition, so all of one key's records are in the same one.
//!
//! | Record | Position |
//! |---|---|
//! | With an ordering key | `k{digest of the key}/{source order}.{message tag}.{redrives}` |
//! | With none | `u{source order}.{message tag}/{redrives}`, so it has a key to itself |
//! | A last value | `k{digest of the key}/`, so each key has room for one |
//!
//! A part's tag is its message's and then its place, as in `{message tag}-00002of5`. In a replay, a tag ends in `_` and
//! the replay's id.
//!
//! Records never move. When an edit changes a layout, the old one becomes a *former* layout: it gets no new records,
//! and is drained until it is empty. `config/history.rs` keeps the list, and keeps keys in order across the change.

mod rank;

use pontoon_core::digest::{digest, spread};
use pontoon_core::port::outbox::{OutboxStore, Position, Record};
use pontoon_core::port::store::{StoreError, StoreSpec};
use pontoon_core::{Envelope, Timestamp};
use serde::{Deserialize, Serialize};

pub(crate) use self::rank::Rank;

/// Stands for the binding of a `Parked` layout. No id looks like this.
pub(crate) const PARKED: &str = "@parked";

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
    /// When this became a former layout. It is still drained, until a chore finds it empty and forgets it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub former_since: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Listing::is_off")]
    pub listing: Listing,
}

/// Whether writers put a layout's partitions on the [worklist](crate::worklist). A layout that began without the list
/// moves through these in order, by the drainer's chores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Listing {
    /// They do not, so a sweep reads every partition.
    #[default]
    Off,
    /// They have been told to since this time. Older records may be in any partition, so a sweep still reads them all.
    Since(Timestamp),
    /// Every partition that has records is listed, so a sweep reads only those.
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
    /// The last values that one subscriber has yet to get. `joined` is the revision that added the subscriber, so one
    /// that leaves and comes back gets a new feed. `caught_up` says whether the values from before then have been
    /// copied in.
    Feed { subscriber: String, joined: u64, caught_up: bool },
    /// Messages that have yet to pass the route, and that their source could not hold. `source` is a digest.
    Parked { source: String },
}

impl Layout {
    pub fn is_current(&self) -> bool {
        self.former_since.is_none()
    }

    pub fn is_drained(&self) -> bool {
        self.role != Role::Values
    }

    pub fn is_parking(&self) -> bool {
        matches!(self.role, Role::Parked { .. })
    }

    /// Whether its records are filed under their messages' ordering keys.
    pub fn is_by_ordering_key(&self) -> bool {
        self.role == Role::Queue || self.is_parking()
    }

    pub fn subscriber(&self) -> Option<&str> {
        match &self.role {
            Role::Feed { subscriber, .. } => Some(subscriber),
            Role::Queue | Role::Values | Role::Parked { .. } => None,
        }
    }

    /// Whether both are feeds of the same subscriber, from the same `joined` revision.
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
            Role::Parked { source } => format!("{route}/{binding}/{source}"),
        }
    }

    /// The name of the partition at `index`. It includes the number of partitions, so that the layouts from before and
    /// after an edit of `partitions` share none.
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
    pub async fn first_record(
        &self,
        outbox: &dyn OutboxStore,
        position: &Position,
    ) -> Result<Option<Record>, StoreError> {
        let page = outbox.read(&self.partition_of(position), Some(&position.before_key()), 1).await?;
        Ok(page.records.into_iter().find(|record| record.position.key() == position.key()))
    }
}

/// A short digest of a message id, which stands for the message in a position or a rank.
pub(crate) fn message_tag(message_id: &str) -> String {
    digest([message_id])[..20].to_owned()
}

/// Stands for a message or a part. A part's begins with its message's tag, and sorts in the order of the parts.
fn tag_of(arrived: &Envelope) -> String {
    let tag = match &arrived.part {
        Some(part) => message_tag(&part.message_id) + &part.order(),
        None => message_tag(&arrived.id),
    };
    tag + &arrived.replay_suffix()
}

/// A message's position in a queue layout. It is made only of what survives a redelivery, so storing the message twice
/// finds the first record. With an ordering key, records sort by source order within that key. With none, each record
/// is a key of its own, and those keys sort by source order.
pub(crate) fn queue_position(arrived: &Envelope, ordering_key: Option<&str>, redrives: u32) -> Position {
    let (order, tag) = (arrived.source_order(), tag_of(arrived));
    match ordering_key {
        Some(key) => Position::new(&key_tag(key), &format!("{order}.{tag}.{redrives}")),
        None => Position::new(&format!("u{order}.{tag}"), &redrives.to_string()),
    }
}

/// Whether the record at `position` can have others of its key behind it. Only a queued record with an ordering key
/// can.
pub(crate) fn may_have_followers(position: &Position) -> bool {
    position.key().starts_with('k') && *position != Position::new(position.key(), "")
}

/// Stands for a whole key. It is also a last value's position, so that a newer value replaces an older one.
pub(crate) fn key_position(key: &str) -> Position {
    Position::new(&key_tag(key), "")
}

/// `value` with the id that it has in `layout`. The id is made from the key and not from the message, so all of a key's
/// values share one tombstone. That tombstone's rank then shows whether a newer value has already been sent.
pub(crate) fn file_value(layout: &Layout, value: &Record) -> Record {
    Record { id: digest([layout.name().as_str(), value.position.key()]), ..value.clone() }
}

fn key_tag(key: &str) -> String {
    format!("k{}", digest([key]))
}
