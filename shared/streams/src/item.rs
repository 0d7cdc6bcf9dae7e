//! A DynamoDB item as plain JSON, with every digit of its numbers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

/// It is read with DynamoDB's type tags, and written without them.
#[derive(Deserialize, Serialize)]
pub struct Item(BTreeMap<String, Attribute>);

/// Binary values stay in base64.
#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Attribute {
    #[serde(alias = "B")]
    S(String),
    N(Number),
    Bool(bool),
    Null(serde::de::IgnoredAny),
    L(Vec<Attribute>),
    M(Item),
    #[serde(alias = "BS")]
    Ss(Vec<String>),
    Ns(Vec<Number>),
}

#[derive(Deserialize, Serialize)]
#[serde(from = "String")]
struct Number(Box<RawValue>);

impl From<String> for Number {
    /// DynamoDB writes its numbers as JSON does. Anything else stays text.
    fn from(text: String) -> Self {
        let is_number = text.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        let number = serde_json::from_str(&text).ok().filter(|_| is_number);
        Self(number.unwrap_or_else(|| serde_json::value::to_raw_value(&text).expect("any text is a JSON string")))
    }
}

impl Serialize for Attribute {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::S(text) => text.serialize(serializer),
            Self::N(number) => number.serialize(serializer),
            Self::Bool(flag) => flag.serialize(serializer),
            Self::Null(_) => serializer.serialize_none(),
            Self::L(items) => items.serialize(serializer),
            Self::M(members) => members.serialize(serializer),
            Self::Ss(texts) => texts.serialize(serializer),
            Self::Ns(numbers) => numbers.serialize(serializer),
        }
    }
}

impl Item {
    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("an item is JSON")
    }
}
