//! DynamoDB expressions. Every attribute is written `#name`, since many plain words are reserved.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue;
use pontoon_core::port::store::FORMAT_VERSION;

use crate::item::{Attributes, Value};

pub(crate) struct Expression {
    pub text: String,
    values: Attributes,
}

impl Expression {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), values: Attributes::new() }
    }

    /// There is no item.
    pub fn absent() -> Self {
        Self::new("attribute_not_exists(#pk)")
    }

    /// There is an item, of a format that this release may change, and `condition` holds for it.
    pub fn present_and(condition: &str) -> Self {
        Self::new(format!("#v <= :v AND ({condition})")).with(":v", FORMAT_VERSION)
    }

    /// The item is still the one that was written with `token`.
    pub fn unchanged(token: &str) -> Self {
        Self::present_and("#token = :token").with(":token", token)
    }

    /// There is no item of a higher rank.
    pub fn not_outranked(rank: &str) -> Self {
        Self::present_and("attribute_not_exists(#rank) OR #rank <= :rank").with(":rank", rank).or_absent()
    }

    pub fn or_absent(self) -> Self {
        Self { text: format!("{} OR ({})", Self::absent().text, self.text), ..self }
    }

    pub fn with(mut self, placeholder: &str, value: impl Value) -> Self {
        self.values.insert(placeholder.to_owned(), value.into_attribute());
        self
    }

    pub fn names(&self) -> Option<HashMap<String, String>> {
        self.names_beside("")
    }

    /// The names in this and in `other`, a second expression of the same request. DynamoDB
    /// refuses a name that neither uses.
    pub fn names_beside(&self, other: &str) -> Option<HashMap<String, String>> {
        let words = [&self.text, other].into_iter().flat_map(|text| text.split([' ', '(', ')', ',']));
        Some(words.filter_map(|word| Some((word.to_owned(), word.strip_prefix('#')?.to_owned()))).collect())
    }

    /// DynamoDB refuses an empty map.
    pub fn values(&self) -> Option<HashMap<String, AttributeValue>> {
        (!self.values.is_empty()).then(|| self.values.clone())
    }
}
