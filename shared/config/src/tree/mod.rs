//! YAML and JSON as a tree that keeps lines, and scalars as they were typed.

pub(crate) mod braces;
mod parse;
pub(crate) mod scalar;
mod unreadable;

use std::sync::Arc;

use indexmap::IndexMap;
pub(crate) use parse::Parser;

#[derive(Debug)]
pub(crate) enum Node {
    Null,
    /// Only a `plain` scalar, one without quotes, can be a number or a boolean of its own accord.
    Scalar {
        text: String,
        plain: bool,
    },
    List(Vec<Child>),
    Map(IndexMap<String, Child>),
}

/// A node where it is used. Aliases share the node.
#[derive(Clone, Debug)]
pub(crate) struct Child {
    /// In a map, the key's line.
    pub line: usize,
    pub node: Arc<Node>,
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Child> {
        match self {
            Self::Map(entries) => entries.get(key),
            _ => None,
        }
    }

    /// Says that this is not what was `wanted`.
    pub fn mismatch(&self, wanted: &str) -> String {
        let found = match self {
            Self::Null => "nothing".into(),
            Self::Scalar { text, .. } => crate::report::quoted(text),
            Self::List(_) => "a list".into(),
            Self::Map(_) => "a map".into(),
        };
        format!("expected {wanted}, found {found}")
    }

    /// JSON text whose numbers are digit for digit as typed.
    pub fn to_json(&self) -> String {
        let string = |text: &str| serde_json::Value::from(text).to_string();
        match self {
            Self::Null => "null".into(),
            Self::Scalar { text, plain: true } if scalar::is_number(text) => text.clone(),
            Self::Scalar { text, plain: true } if scalar::is_boolean(text) => text.to_ascii_lowercase(),
            Self::Scalar { text, .. } => string(text),
            Self::List(items) => {
                format!("[{}]", items.iter().map(|item| item.node.to_json()).collect::<Vec<_>>().join(","))
            }
            Self::Map(entries) => {
                let members = entries.iter().map(|(key, value)| format!("{}:{}", string(key), value.node.to_json()));
                format!("{{{}}}", members.collect::<Vec<_>>().join(","))
            }
        }
    }
}
