//! The decisions that give a partition one leader. They are pure, so a model checker can try them in
//! every order.
//!
//! A *lease* is free, or held by one owner until an absolute expiry. Each taking raises its *epoch*.
//! The outbox keeps a *fence* for each partition: the last [`Claim`] that it accepted.
//!
//! Clocks only decide when it is polite to take a lease over. The fence has the last word: it refuses
//! any epoch below its own, so a holder that slept past its expiry can neither claim nor reschedule.
//! That holder could still send, which is why its own time for sending ends before its lease does.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::port::outbox::{Fence, Fenced};
use crate::time::Timestamp;

/// A lease outlasts its holder's deadline by this, in case the next holder's clock runs ahead.
pub const CLOCK_SKEW: Duration = Duration::from_secs(2);

/// Counts the takings of a lease. A lease is never deleted, so an epoch is never used twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Epoch(u64);

impl Epoch {
    /// The epoch that holds the partition, if the fence has refused another.
    pub fn that_refused(answer: Fenced) -> Option<Self> {
        match answer {
            Fenced::Accepted => None,
            Fenced::Refused { mark } => Some(Self(mark)),
        }
    }
}

/// A lease as it is stored. The default has never been taken.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Terms {
    owner: Option<String>,
    #[serde(rename = "version")]
    epoch: Epoch,
    expires_at: Timestamp,
}

impl Terms {
    /// The owner and the expiry, unless the lease is free.
    pub fn holder(&self, now: Timestamp) -> Option<(&str, Timestamp)> {
        self.owner.as_deref().filter(|_| now < self.expires_at).map(|owner| (owner, self.expires_at))
    }

    /// When someone other than `owner` will have lost the lease, if they hold it.
    pub fn busy_until(&self, owner: &str, now: Timestamp) -> Option<Timestamp> {
        self.holder(now).filter(|(holder, _)| *holder != owner).map(|(_, expires_at)| expires_at)
    }

    /// The terms once `owner` has taken the lease for work that ends by `deadline`, and what it then shows
    /// the outbox. `None` while another holds it.
    pub fn taken(&self, owner: &str, now: Timestamp, deadline: Timestamp) -> Option<(Self, Fence)> {
        let epoch = Epoch(self.epoch.0 + 1);
        let terms = Self { owner: Some(owner.to_owned()), epoch, expires_at: deadline + CLOCK_SKEW };
        self.busy_until(owner, now).is_none().then(|| (terms, Fence { version: epoch.0, owner: owner.to_owned() }))
    }

    /// The terms once `owner` has let go, unless someone has taken over. A new lease table starts below
    /// the fences, and catches up by adopting the epoch that its holder was `refused_by`.
    pub fn released(&self, owner: &str, refused_by: Option<Epoch>) -> Option<Self> {
        let epoch = refused_by.map_or(self.epoch, |epoch| epoch.max(self.epoch));
        (self.owner.as_deref() == Some(owner)).then(|| Self { epoch, ..Self::default() })
    }
}

/// The last claim that a partition's fence accepted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Claim {
    pub fence: Fence,
    pub at: Timestamp,
}

impl Claim {
    pub fn new(fence: Fence, at: Timestamp) -> Self {
        Self { fence, at }
    }
}

/// Whether `fence` may claim a partition at `now`. Two owners share an epoch only if they use different
/// lease tables, and then the second waits until the first has been silent for `stale_after`.
pub fn may_claim(last: Option<&Claim>, fence: &Fence, now: Timestamp, stale_after: Duration) -> Fenced {
    let Some(last) = last else { return Fenced::Accepted };
    let mark = last.fence.version;
    let is_free = last.fence.owner == fence.owner || last.at + stale_after <= now;
    if fence.version > mark || (fence.version == mark && is_free) { Fenced::Accepted } else { Fenced::Refused { mark } }
}

/// Whether `fence` made the partition's last claim, and so may reschedule its records.
pub fn holds(last: Option<&Claim>, fence: &Fence) -> Fenced {
    match last {
        Some(last) if last.fence == *fence => Fenced::Accepted,
        _ => Fenced::Refused { mark: last.map_or(0, |last| last.fence.version) },
    }
}
