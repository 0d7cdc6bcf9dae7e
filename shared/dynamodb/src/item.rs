//! Building and reading items, and the key of each kind.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue;
use pontoon_core::Timestamp;
use pontoon_core::port::store::{FIRST_FORMAT, StoreError, Stored, check_format, decode};
use serde::de::DeserializeOwned;

/// Leaves room in a 400 KB item for its keys and other attributes.
pub(crate) const MAX_INLINE_BYTES: usize = 350_000;

pub(crate) type Attributes = HashMap<String, AttributeValue>;

/// Every kind of item. Each has its own prefix in the partition key, and no prefix begins with another, so all kinds
/// can share a table.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    State,
    /// A record in the outbox. The template's stream filter wakes the drainer when an item with this prefix is
    /// inserted.
    Pending,
    Progress,
    Fence,
    Tombstone,
    DeadLetter,
    /// An entry in the registry of routes that have had dead letters.
    Routes,
}

impl Kind {
    pub fn pk(self, name: &str) -> String {
        let prefix = match self {
            Self::State => "state",
            Self::Pending => "outbox",
            Self::Progress => "progress",
            Self::Fence => "fence",
            Self::Tombstone => "done",
            Self::DeadLetter => "dlq",
            Self::Routes => "routes",
        };
        format!("{prefix}#{name}")
    }

    pub fn key(self, name: &str, sk: &str) -> Attributes {
        Attributes::from([("pk".into(), self.pk(name).into_attribute()), ("sk".into(), sk.into_attribute())])
    }

    /// The key of an item that has its partition key to itself.
    pub fn sole_key(self, name: &str) -> Attributes {
        self.key(name, "-")
    }
}

/// What an attribute can hold.
pub(crate) trait Value {
    fn into_attribute(self) -> AttributeValue;
}

macro_rules! values {
    ($($type:ty => $convert:expr,)*) => {
        $(impl Value for $type {
            fn into_attribute(self) -> AttributeValue {
                $convert(self)
            }
        })*
    };
}

values! {
    String => AttributeValue::S,
    &str => |text: &str| AttributeValue::S(text.to_owned()),
    u64 => |number: u64| AttributeValue::N(number.to_string()),
    u32 => |number| u64::from(number).into_attribute(),
    Timestamp => |time: Timestamp| time.as_millis().into_attribute(),
}

/// A payload as it is about to be written.
#[derive(Clone)]
pub(crate) enum Placed {
    Inline(String),
    Object { key: String, bytes: usize },
}

impl Placed {
    pub fn object(&self) -> Option<&str> {
        match self {
            Self::Inline(_) => None,
            Self::Object { key, .. } => Some(key),
        }
    }
}

/// An item to write.
#[derive(Clone)]
pub(crate) struct NewItem(pub Attributes);

impl NewItem {
    pub fn at(key: Attributes) -> Self {
        Self(key).with("v", FIRST_FORMAT)
    }

    pub fn with(self, name: &str, value: impl Value) -> Self {
        self.with_some(name, Some(value))
    }

    pub fn with_some(mut self, name: &str, value: Option<impl Value>) -> Self {
        self.0.extend(value.map(|value| (name.to_owned(), value.into_attribute())));
        self
    }

    /// Sets when the item expires. `expires_at` is for DynamoDB's TTL, which counts whole seconds, and is rounded up so
    /// that it is never early. `expires_ms` keeps the exact time.
    pub fn expiring(self, at: Option<Timestamp>) -> Self {
        self.with_some("expires_at", at.map(|at| at.as_millis().div_ceil(1000))).with_some("expires_ms", at)
    }

    pub fn with_payload(self, payload: Placed) -> Self {
        match payload {
            Placed::Inline(json) => self.with("payload", json),
            Placed::Object { key, bytes } => self.with("object", key).with("bytes", bytes as u64),
        }
    }
}

/// An item that was read, of a format that this release knows.
pub(crate) struct Found(pub Attributes);

impl Found {
    pub fn new(attributes: Attributes) -> Result<Self, StoreError> {
        let found = Self(attributes);
        check_format(u32::try_from(found.number("v")?).unwrap_or(u32::MAX))?;
        Ok(found)
    }

    pub fn optional_text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_s().ok().map(String::as_str)
    }

    pub fn text(&self, name: &str) -> Result<&str, StoreError> {
        self.optional_text(name).ok_or_else(|| self.lacks(name))
    }

    pub fn number(&self, name: &str) -> Result<u64, StoreError> {
        self.0.get(name).and_then(|value| value.as_n().ok()?.parse().ok()).ok_or_else(|| self.lacks(name))
    }

    pub fn expires_at(&self) -> Option<Timestamp> {
        self.number("expires_ms").ok().map(Timestamp::from_millis)
    }

    pub fn object(&self) -> Option<&str> {
        self.optional_text("object")
    }

    pub fn payload<T: DeserializeOwned>(&self) -> Result<Stored<T>, StoreError> {
        let Some(key) = self.object() else { return decode(self.text("payload")?).map(Stored::Inline) };
        let bytes = usize::try_from(self.number("bytes")?).unwrap_or(usize::MAX);
        Ok(Stored::Swapped { bytes, location: key.to_owned() })
    }

    pub fn lacks(&self, name: &str) -> StoreError {
        let [pk, sk] = ["pk", "sk"].map(|key| self.optional_text(key).unwrap_or_default());
        StoreError::Broken(format!("the item {pk:?}, {sk:?} has no readable `{name}`"))
    }
}
