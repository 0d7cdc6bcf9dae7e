//! The redrive handler's replies. A `cursor` is null when there is nothing more to do. A reply that matched nothing has
//! `hints` if its filter names something that does not exist.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_core::part::Part;
use pontoon_core::port::dead_letters::Failure;
use pontoon_core::{Class, Envelope, Message};
use serde::{Deserialize, Serialize};

use super::{Findings, Replayed, Tailed};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Reply {
    Summary(Summary),
    List(Listing),
    Redrive(Redriven),
    Purge(Purged),
    Find(Findings),
    Replay(Replayed),
    Tail(Tailed),
}

impl Reply {
    pub(super) fn hints_if_empty(&mut self) -> Option<&mut Vec<String>> {
        let (matched, hints) = match self {
            Self::Summary(Summary { total: matched, hints, .. })
            | Self::Redrive(Redriven { matched, hints, .. })
            | Self::Purge(Purged { matched, hints, .. }) => (*matched, hints),
            Self::List(Listing { entries, hints, .. }) => (entries.len() as u64, hints),
            Self::Find(_) | Self::Replay(_) | Self::Tail(_) => return None,
        };
        (matched == 0).then_some(hints)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    pub total: u64,
    /// Largest first.
    pub groups: Vec<Group>,
    /// Whether the scan was cut short, so that the counts are lower bounds.
    pub truncated: bool,
    pub cursor: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Group {
    pub route: String,
    pub binding: Option<String>,
    pub reason: String,
    pub count: u64,
    /// RFC 3339.
    pub oldest: String,
    pub newest: String,
    /// The newest entry's error.
    pub error: String,
}

impl Summary {
    /// Adds the counts of the reply that follows this one.
    pub fn merge(&mut self, next: Self) {
        next.groups.into_iter().for_each(|group| self.add(group));
        (self.truncated, self.cursor) = (next.truncated, next.cursor);
        self.hints = if self.total == 0 { next.hints } else { Vec::new() };
    }

    pub(super) fn add(&mut self, group: Group) {
        self.total += group.count;
        let same = |ours: &&mut Group| {
            (&ours.route, &ours.binding, &ours.reason) == (&group.route, &group.binding, &group.reason)
        };
        match self.groups.iter_mut().find(same) {
            Some(ours) => {
                ours.count += group.count;
                ours.oldest = group.oldest.min(std::mem::take(&mut ours.oldest));
                if group.newest >= ours.newest {
                    (ours.newest, ours.error) = (group.newest, group.error);
                }
            }
            None => self.groups.push(group),
        }
        self.groups.sort_by_key(|group| std::cmp::Reverse(group.count));
    }
}

impl From<Failure> for Group {
    fn from(failure: Failure) -> Self {
        Self {
            route: failure.id.route().to_owned(),
            binding: failure.binding,
            reason: failure.reason.to_string(),
            count: 1,
            oldest: failure.failed_at.to_string(),
            newest: failure.failed_at.to_string(),
            error: failure.error,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Listing {
    pub entries: Vec<Entry>,
    pub cursor: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

/// A dead letter, with the message as it arrived.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    pub id: String,
    pub route: String,
    pub binding: Option<String>,
    pub processor: Option<String>,
    pub class: Class,
    pub reason: String,
    pub error: String,
    pub attempts: u32,
    pub redrives: u32,
    /// RFC 3339.
    pub first_failed_at: String,
    pub failed_at: String,
    /// The ARN of the queue that it was sent to.
    pub source: String,
    #[serde(flatten)]
    pub message: Shown,
}

/// A message for people and scripts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shown {
    pub message_id: String,
    /// RFC 3339.
    pub sent_at: String,
    pub subject: Option<String>,
    pub group_id: Option<String>,
    /// A binary value is in base64.
    pub headers: BTreeMap<String, String>,
    /// The type of each header that is not a plain `String`.
    pub header_types: BTreeMap<String, String>,
    /// Null if the body is not text.
    pub body: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body_base64: Option<String>,
    /// Where it comes from, if it is a part of a split message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<Box<Part>>,
    /// A part's `meta.` fields. A whole message has its own in its wrapper.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub meta: BTreeMap<String, String>,
    /// The id of the replay that was sending it again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<String>,
}

impl From<&Envelope> for Shown {
    fn from(envelope: &Envelope) -> Self {
        let body = std::str::from_utf8(&envelope.body).ok().map(String::from);
        let typed = envelope.headers.iter().filter(|(_, header)| header.data_type() != "String");
        Self {
            message_id: envelope.id.clone(),
            part: envelope.part.clone(),
            meta: envelope.meta.clone(),
            replay: envelope.replay.as_deref().map(Into::into),
            sent_at: envelope.sent_at.to_string(),
            subject: envelope.subject.clone(),
            group_id: envelope.group_id.clone(),
            headers: envelope.headers.iter().map(|(name, header)| (name.clone(), header.to_text().into())).collect(),
            header_types: typed.map(|(name, header)| (name.clone(), header.data_type().into())).collect(),
            body_base64: body.is_none().then(|| BASE64_STANDARD.encode(&envelope.body)),
            body,
        }
    }
}

impl Entry {
    pub(super) fn new(failure: Failure, message: &Message) -> Self {
        Self {
            route: failure.id.route().to_owned(),
            id: failure.id.0,
            binding: failure.binding,
            processor: failure.processor,
            class: failure.class,
            reason: failure.reason.to_string(),
            error: failure.error,
            attempts: failure.attempts,
            redrives: failure.redrives,
            first_failed_at: failure.first_failed_at.to_string(),
            failed_at: failure.failed_at.to_string(),
            source: message.source.clone(),
            message: Shown::from(&message.envelope),
        }
    }
}

/// Unless it was a dry run, `matched` is the sum of the next three.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Redriven {
    pub matched: u64,
    /// Went through, and were removed.
    pub redriven: u64,
    /// Failed again, and were updated.
    pub failed: u64,
    /// Could not be tried now, and are unchanged.
    pub deferred: u64,
    pub cursor: Option<String>,
    /// Another redrive holds the route that `cursor` stops at.
    pub busy: bool,
    /// The fault of the last entry that failed or was deferred.
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Purged {
    pub matched: u64,
    pub purged: u64,
    pub cursor: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}
