//! What is known about one key, and the steps that change it.

use std::time::Duration;

use pontoon_core::Timestamp;
use serde::{Deserialize, Serialize};

use super::version::Version;
use crate::ledger::{Entry, Hold, Request};

/// A message that finds its own claim this old has outwaited a send of the default `send_timeout`,
/// so that try is over, however far off its invocation's deadline is.
const OWN_CLAIM_PATIENCE: Duration = Duration::from_secs(35);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    claim: Option<Claim>,
    mark: Option<Mark>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Claim {
    pub(super) hold: Hold,
    /// A digest of the source message's id.
    pub(super) message: String,
    pub(super) since: Timestamp,
}

/// The key went through.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Mark {
    /// The newest that did.
    version: Option<Version>,
    until: Timestamp,
}

#[derive(Clone)]
pub(super) enum Step {
    Claim { claim: Claim, version: Option<Version>, redriven: bool },
    Mark { hold: Hold, version: Option<Version>, window: Duration },
    Release(Hold),
}

pub(super) enum Verdict {
    Proceed,
    Duplicate,
    InProgress,
}

impl Claim {
    fn blocks(&self, other: &Self, now: Timestamp) -> bool {
        let abandoned = self.message == other.message && now.since(self.since) >= OWN_CLAIM_PATIENCE;
        self.hold != other.hold && self.hold.is_live(now) && !abandoned
    }
}

impl Record {
    /// The live mark that makes `version` a duplicate, if there is one.
    fn covering(&self, version: Option<&Version>, now: Timestamp) -> Option<&Mark> {
        self.mark.as_ref().filter(|mark| now < mark.until && version <= mark.version.as_ref())
    }

    fn release(&mut self, hold: &Hold) {
        self.claim.take_if(|claim| claim.hold == *hold);
    }
}

impl Entry for Record {
    fn needed_until(&self, _now: Timestamp) -> Option<Timestamp> {
        self.claim.as_ref().map(|claim| claim.hold.until).max(self.mark.as_ref().map(|mark| mark.until))
    }
}

impl Request for Step {
    type Entry = Record;
    type Reply = Verdict;

    fn apply(&self, record: &mut Record, now: Timestamp) -> Verdict {
        match self {
            Self::Claim { claim, version, redriven } => {
                if !redriven && record.covering(version.as_ref(), now).is_some() {
                    return Verdict::Duplicate;
                }
                if record.claim.as_ref().is_some_and(|held| held.blocks(claim, now)) {
                    return Verdict::InProgress;
                }
                record.claim = Some(claim.clone());
            }
            Self::Mark { hold, version, window } => {
                // A redrive can deliver an old version, which must not make the newer ones new again.
                let newest = record.covering(version.as_ref(), now).map_or(version, |mark| &mark.version);
                record.mark = Some(Mark { version: newest.clone(), until: now + *window });
                record.release(hold);
            }
            Self::Release(hold) => record.release(hold),
        }
        Verdict::Proceed
    }
}
