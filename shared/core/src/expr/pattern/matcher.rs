//! The test of one value that is neither an array nor an object.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::cidr::{Address, Cidr};
use super::ignore_case::IgnoreCase;
use super::numeric::{self, Bound};
use super::wildcard::Wildcard;
use crate::expr::budget::{Budget, TooCostly, all, any};
use crate::expr::node::Kind;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Matcher {
    Exists,
    Null,
    Boolean(bool),
    /// As it is written, so that it keeps all its digits.
    Number(String),
    Numeric(Vec<Bound>),
    String(String),
    Address(Address),
    Cidr(Cidr),
    Prefix(String),
    Suffix(String),
    EqualsIgnoreCase(IgnoreCase),
    PrefixIgnoreCase(IgnoreCase),
    SuffixIgnoreCase(IgnoreCase),
    Wildcard(Wildcard),
    /// Accepts what none of these accepts, which includes every value of another type.
    AnythingBut(BTreeSet<Matcher>),
}

impl Matcher {
    /// EventBridge compares a string that is an IP address as an address, so its other spellings match too.
    pub fn plain_string(text: &str) -> Self {
        Address::parse(text).map_or_else(|| Self::String(text.to_owned()), Self::Address)
    }

    /// `text` is a string's characters, or any other value as it is written.
    pub fn accepts(&self, kind: Kind, text: &str, budget: &Budget) -> Result<bool, TooCostly> {
        budget.spend(1)?;
        let compare = |wanted: &str| budget.scan(wanted.len().min(text.len()));
        Ok(match (self, kind) {
            (Self::Exists, _) | (Self::Null, Kind::Null) => true,
            (Self::Boolean(wanted), Kind::Boolean) => *wanted == (text == "true"),
            (Self::Number(wanted), Kind::Number) => numeric::compare(text, wanted, budget)? == Some(Ordering::Equal),
            (Self::Numeric(bounds), Kind::Number) => all(bounds, |bound| bound.admits(text, budget))?,
            (Self::String(wanted), Kind::String) => compare(wanted).map(|()| text == wanted)?,
            (Self::Address(wanted), Kind::String) => Address::of_value(text, budget)? == Some(*wanted),
            (Self::Cidr(block), Kind::String) => Address::of_value(text, budget)?.is_some_and(|it| block.contains(it)),
            (Self::Prefix(prefix), Kind::String) => compare(prefix).map(|()| text.starts_with(prefix))?,
            (Self::Suffix(suffix), Kind::String) => compare(suffix).map(|()| text.ends_with(suffix))?,
            (Self::EqualsIgnoreCase(wanted), Kind::String) => wanted.strip_from_start(text, budget)? == Some(""),
            (Self::PrefixIgnoreCase(prefix), Kind::String) => prefix.strip_from_start(text, budget)?.is_some(),
            (Self::SuffixIgnoreCase(suffix), Kind::String) => suffix.strip_from_end(text, budget)?.is_some(),
            (Self::Wildcard(wildcard), Kind::String) => wildcard.matches(text, budget)?,
            (Self::AnythingBut(excluded), _) => !any(excluded, |matcher| matcher.accepts(kind, text, budget))?,
            _ => false,
        })
    }
}
