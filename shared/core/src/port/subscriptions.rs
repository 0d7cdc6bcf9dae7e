//! The broker's rules that copy MQTT messages into the bridge's queue.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::digest::digest;

/// One topic filter of one receiver.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Subscription {
    pub receiver: String,
    pub filter: String,
    /// Other filters of the receiver. What they match is theirs to copy, so that it arrives once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<String>,
}

impl Subscription {
    /// One for each of a receiver's filters, whatever their order.
    pub fn all(receiver: &str, filters: &[String]) -> Vec<Self> {
        let subscribe = |filter: &String| {
            let mut except = filters.to_vec();
            except.retain(|other| other < filter && overlap(other, filter));
            except.sort();
            Self { receiver: receiver.to_owned(), filter: filter.clone(), except }
        };
        filters.iter().map(subscribe).collect()
    }
}

/// Stands for a receiver in a rule's name, which is all that a rule's error report tells of it.
/// No receiver's id looks like this.
pub fn receiver_mark(receiver: &str) -> String {
    format!("_{}", &digest([receiver])[..12])
}

/// Whether some topic matches both filters, as IoT Core matches: `a/#` does not match `a`, and a
/// leading wildcard does not match a topic that begins with `$`. A topic is a filter too.
pub fn overlap(one: &str, other: &str) -> bool {
    if one.starts_with('$') != other.starts_with('$') {
        return false;
    }
    let (mut ours, mut theirs) = (one.split('/'), other.split('/'));
    loop {
        match (ours.next(), theirs.next()) {
            (None, None) | (Some("#"), Some(_)) | (Some(_), Some("#")) => return true,
            (Some(ours), Some(theirs)) if ours == theirs || ours == "+" || theirs == "+" => {}
            _ => return false,
        }
    }
}

/// The rules of one deployment. An error is a sentence for the operator.
#[async_trait]
pub trait TopicRules: Send + Sync {
    /// A name for a new rule, which no other `token` gives.
    fn name(&self, subscription: &Subscription, token: &str) -> String;

    /// Every rule that is named like this deployment's, whoever made it.
    async fn list(&self) -> Result<Vec<String>, String>;

    /// Whether the rule exists, is enabled and is as [`Self::install`] would leave it.
    async fn is_intact(&self, name: &str, subscription: &Subscription) -> Result<bool, String>;

    /// Makes the rule, or replaces the one of that name.
    async fn install(&self, name: &str, subscription: &Subscription) -> Result<(), String>;

    /// Removing a rule that does not exist succeeds.
    async fn remove(&self, name: &str) -> Result<(), String>;
}
