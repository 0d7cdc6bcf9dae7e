//! Topic rules: the broker's rules that copy MQTT messages into the bridge's queue.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::digest::digest;

/// One topic filter of one receiver.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Subscription {
    pub receiver: String,
    pub filter: String,
    /// The receiver's filters that overlap this one and sort before it. This rule leaves out what they match, so that a
    /// message that matches several filters arrives once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<String>,
}

impl Subscription {
    /// One subscription for each of a receiver's filters. Each comes out the same whatever the order of `filters`.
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

/// A short digest that stands for a receiver in its rules' names. A rule's error report gives only the rule's name, so
/// this is how the report is traced to its receiver. No receiver's id looks like this.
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

/// The topic rules of one stack. An error is a sentence for the operator.
///
/// After an error or a timeout, a change may or may not have been made, so `install` and `remove` must be safe to
/// repeat.
#[async_trait]
pub trait TopicRules: Send + Sync {
    /// A name for a new rule. Different tokens must give different names.
    fn name(&self, subscription: &Subscription, token: &str) -> String;

    /// The names of all rules that are named like this stack's, whoever made them.
    async fn list(&self) -> Result<Vec<String>, String>;

    /// Whether the rule exists, is enabled and is as [`Self::install`] would leave it.
    async fn is_intact(&self, name: &str, subscription: &Subscription) -> Result<bool, String>;

    /// Makes the rule, or replaces the one of that name. On `Ok` the rule exists, but may not have taken effect yet.
    async fn install(&self, name: &str, subscription: &Subscription) -> Result<(), String>;

    /// Removing a rule that does not exist succeeds.
    async fn remove(&self, name: &str) -> Result<(), String>;
}
