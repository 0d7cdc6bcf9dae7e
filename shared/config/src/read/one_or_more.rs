//! A list that may be written as its only item.

use serde::Deserialize;

pub(super) const NEWTYPE_NAME: &str = "$pontoon::OneOrMore";

/// An option that takes `a` as well as `[a, b]`. Unlike an untagged enum, it reports a faulty item at
/// its line and in its own words.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename = "$pontoon::OneOrMore")]
#[non_exhaustive]
pub struct OneOrMore<T>(pub Vec<T>);
