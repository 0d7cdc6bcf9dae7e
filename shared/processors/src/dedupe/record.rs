//! What is known about one key, and the steps that change it.

use std::time::Duration;

use pontoon_core::Timestamp;
use pontoon_limits::ledger::{Entry, Hold, Request};
use serde::{Deserialize, Serialize};

use super::version::Version;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    claim: Option<Hold>,
    mark: Option<Mark>,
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
    Claim { hold: Hold, version: Option<Version>, redriven: bool },
    Mark { hold: Hold, version: Option<Version>, window: Duration },
    Release(Hold),
}

pub(super) enum Answer {
    Proceed,
    Duplicate,
    InProgress,
}

impl Record {
    /// The live mark that makes `version` a duplicate, if there is one.
    fn covering(&self, version: Option<&Version>, now: Timestamp) -> Option<&Mark> {
        self.mark.as_ref().filter(|mark| now < mark.until && version <= mark.version.as_ref())
    }

    fn release(&mut self, hold: &Hold) {
        self.claim.take_if(|claim| claim == hold);
    }
}

impl Entry for Record {
    fn needed_until(&self, _now: Timestamp) -> Option<Timestamp> {
        self.claim.as_ref().map(|claim| claim.until).max(self.mark.as_ref().map(|mark| mark.until))
    }
}

impl Request for Step {
    type Entry = Record;
    type Reply = Answer;

    fn apply(&self, record: &mut Record, now: Timestamp) -> Answer {
        match self {
            Self::Claim { hold, version, redriven } => {
                if !redriven && record.covering(version.as_ref(), now).is_some() {
                    return Answer::Duplicate;
                }
                if record.claim.as_ref().is_some_and(|claim| claim != hold && claim.is_live(now)) {
                    return Answer::InProgress;
                }
                record.claim = Some(hold.clone());
            }
            Self::Mark { hold, version, window } => {
                // A redrive can deliver an old version, which must not make the newer ones new again.
                let newest = record.covering(version.as_ref(), now).map_or(version, |mark| &mark.version);
                record.mark = Some(Mark { version: newest.clone(), until: now + *window });
                record.release(hold);
            }
            Self::Release(hold) => record.release(hold),
        }
        Answer::Proceed
    }
}
