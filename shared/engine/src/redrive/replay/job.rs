//! How far a replay has come, as it is stored and as it is reported.

use std::ops::Range;
use std::time::Duration;

use pontoon_core::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Bridge;
use crate::archive::{Block, Position};

/// They are stored with the job. While there are this many, it takes no more messages from the archive.
pub(super) const MAX_WAITING: usize = 200;
/// After this, the same request is taken to mean a new replay. An age such as `2h` would mean other messages by then.
const ABANDONED_AFTER: Duration = Duration::from_hours(24);
const OVERTAKEN: &str = "the retention overtook this replay, so some messages may have expired before it reached them";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Job {
    /// A later replay's sorts later.
    pub id: String,
    pub started_at: Timestamp,
    pub worked_at: Timestamp,
    /// When its messages were sent. An age in the request counts back from the job's start.
    pub sent: Range<Timestamp>,
    /// Every message up to here has settled, or is waiting.
    pub position: Position,
    /// Whether the position has reached the end.
    pub is_read: bool,
    /// Whether its caller has heard that it has ended.
    pub is_closed: bool,
    /// Whether the retention has ended for history that it had yet to read.
    pub was_overtaken: bool,
    /// In source order.
    pub waiting: Vec<Ticket>,
    pub counts: Counts,
    pub error: Option<String>,
}

/// A message that has yet to settle, and where the archive has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ticket {
    pub position: Position,
    pub block: Block,
    pub bytes: usize,
    /// A digest of its lane's key.
    pub key: Option<String>,
    pub not_before: Timestamp,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Counts {
    pub matched: u64,
    pub replayed: u64,
    pub filtered: u64,
    pub failed: u64,
    pub expired: u64,
    pub unreadable: u64,
}

/// The reply to `replay`. Its counts are those of the whole replay so far. Unless it is a dry run, `matched` is the sum
/// of the next five.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Replayed {
    /// The replay's id. A dry run has none.
    pub replay: Option<String>,
    /// RFC 3339, as are all times here.
    pub started_at: String,
    pub matched: u64,
    /// Were delivered, or stored in the outbox.
    pub replayed: u64,
    /// Were filtered out, or are older than their key's last value.
    pub filtered: u64,
    /// Are dead letters now.
    pub failed: u64,
    /// Left the archive before they could be sent.
    pub expired: u64,
    /// Have yet to settle.
    pub waiting: u64,
    /// Did not match, because the filter's condition could not read them.
    pub unreadable: u64,
    /// Whether history expired before the replay had read it. The counts leave out any messages that it missed.
    pub overtaken: bool,
    /// Whether every message has settled. One more request with the cursor then closes the replay.
    pub ended: bool,
    pub cursor: Option<String>,
    /// Another request is at work on this replay, or the archive is still being gathered.
    pub busy: bool,
    /// If only waiting messages are left to try, when the first falls due.
    pub retry_at: Option<String>,
    /// The fault of the last message that failed or had to wait.
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

impl Job {
    /// It leaves out what is sent from now on, which goes through today's route anyway.
    pub fn new(bridge: &Bridge, sent: Range<Timestamp>) -> Self {
        let now = bridge.clock.now();
        let id = format!("{:011x}{}", now.as_millis(), &bridge.entropy.token()[..5]);
        let sent = sent.start..sent.end.min(now + Duration::from_millis(1));
        Self { id, started_at: now, worked_at: now, sent, ..Self::default() }
    }

    pub fn has_begun(&self) -> bool {
        self.is_read || self.position != Position::default()
    }

    pub fn has_ended(&self) -> bool {
        self.is_read && self.waiting.is_empty()
    }

    pub fn can_be_resumed(&self, now: Timestamp) -> bool {
        !self.is_closed && now < self.worked_at + ABANDONED_AFTER
    }

    /// Whether it can go on only with its waiting messages.
    pub fn is_stalled(&self) -> bool {
        !self.waiting.is_empty() && (self.is_read || self.waiting.len() >= MAX_WAITING)
    }

    /// When the first of the waiting messages that is not behind another falls due.
    pub fn next_due(&self) -> Option<Timestamp> {
        let mut keys = std::collections::BTreeSet::new();
        let firsts = self.waiting.iter().filter(|ticket| ticket.key.as_ref().is_none_or(|key| keys.insert(key)));
        firsts.map(|ticket| ticket.not_before).min()
    }

    pub fn reply(&self, cursor: String) -> Replayed {
        let Counts { matched, replayed, filtered, failed, expired, unreadable } = self.counts;
        Replayed {
            replay: Some(self.id.clone()),
            started_at: self.started_at.to_string(),
            matched,
            replayed,
            filtered,
            failed,
            expired,
            waiting: self.waiting.len() as u64,
            unreadable,
            overtaken: self.was_overtaken,
            ended: self.has_ended(),
            cursor: (!self.is_closed).then_some(cursor),
            busy: false,
            retry_at: self.next_due().filter(|_| self.is_stalled()).map(|at| at.to_string()),
            error: self.error.clone(),
            hints: Vec::from_iter(self.was_overtaken.then(|| OVERTAKEN.into())),
        }
    }

    pub fn busy(&self) -> Replayed {
        let error = Some("another request is at work on this replay, or was when it was killed".into());
        Replayed { busy: true, error, ..self.reply(self.id.clone()) }
    }

    pub fn ungathered(&self, cursor: String) -> Replayed {
        Replayed { busy: true, error: Some("the newest history is still being gathered".into()), ..self.reply(cursor) }
    }
}
