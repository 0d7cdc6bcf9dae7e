//! The decisions that give a partition one leader. They are pure, so a model checker can try them in every order.
//!
//! | Type | Is | Is kept in |
//! |---|---|---|
//! | `Terms` | A *lease*: free, or held by one holder until a fixed time | The lease store |
//! | `Epoch` | A number that rises each time the lease is taken: the fencing token | The lease |
//! | `Fence` | The epoch and the name that a leader shows to the outbox | The leader's memory |
//! | [`Claim`] | The last `Fence` that the outbox accepted. This stored item is the partition's *fence*. | The outbox |
//!
//! Mind the last two names: a `Fence` is the leader's token, and a `Claim` is what the partition's fence stores.
//!
//! A drainer takes the lease (`Terms::taken`), claims the partition before each page (`may_claim`), writes retry times
//! only while the last claim is its own (`holds`), and releases the lease (`Terms::released`).
//!
//! Clocks only decide when a lease may be taken over. The fence has the last word. Say that drainer A has epoch 7, and
//! is frozen until its lease has run out. B takes the lease with epoch 8, and claims the partition. When A wakes, the
//! outbox refuses its claims and its retry times, because 7 is below 8.
//!
//! A fence cannot stop a send, so A could still send a page that it had already claimed. That is why a leader's own
//! time for sending ends before its lease does.
//!
//! Stored items and some fields call the epoch `version` or `mark`, and the holder `owner`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::port::outbox::{Fence, Fenced};
use crate::time::Timestamp;

/// A lease outlasts its holder's deadline by this, in case the next holder's clock runs ahead.
pub const CLOCK_SKEW: Duration = Duration::from_secs(2);

/// How many times a lease has been taken. A lease is never deleted, so one lease store never gives an epoch twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Epoch(u64);

impl Epoch {
    /// The epoch that the fence holds, if `answer` is a refusal.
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
    /// The holder and the expiry, unless the lease is free or has run out.
    pub fn holder(&self, now: Timestamp) -> Option<(&str, Timestamp)> {
        self.owner.as_deref().filter(|_| now < self.expires_at).map(|owner| (owner, self.expires_at))
    }

    /// If a holder other than `owner` has the lease, when it runs out.
    pub fn busy_until(&self, owner: &str, now: Timestamp) -> Option<Timestamp> {
        self.holder(now).filter(|(holder, _)| *holder != owner).map(|(_, expires_at)| expires_at)
    }

    /// The terms once `owner` has taken the lease for work that ends by `deadline`, and the `Fence` that it then shows
    /// to the outbox. `None` while another holder has the lease.
    pub fn taken(&self, owner: &str, now: Timestamp, deadline: Timestamp) -> Option<(Self, Fence)> {
        let epoch = Epoch(self.epoch.0 + 1);
        let terms = Self { owner: Some(owner.to_owned()), epoch, expires_at: deadline + CLOCK_SKEW };
        self.busy_until(owner, now).is_none().then(|| (terms, Fence { version: epoch.0, owner: owner.to_owned() }))
    }

    /// The terms once `owner` has released the lease. `None` if another holder has taken it over.
    ///
    /// `refused_by` is the fence's epoch, if the fence refused this holder. The lease adopts it, so that the next
    /// holder's epoch is higher. Otherwise a new lease table, whose epochs start again at 1, would be refused until it
    /// had counted up to the old one's.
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

/// Whether `fence` may claim a partition at `now`. A higher epoch always may, and a lower one never. Two holders share
/// an epoch only if they use different lease tables, and then the second must wait until the first has made no claim
/// for `stale_after`.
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
