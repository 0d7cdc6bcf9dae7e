//! Options that may name a secret.

use std::borrow::Cow;
use std::fmt;

use pontoon_core::extension::SetupError;
use pontoon_core::json_schema::named;
use pontoon_core::port::config::{Resources, Secret};
use pontoon_core::{Fault, Reason};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};

/// An option that is text, or `{ secret: NAME }`.
#[non_exhaustive]
pub enum Setting {
    Text(String),
    Secret(String),
}

impl Setting {
    pub fn secret_name(&self) -> Option<&str> {
        if let Self::Secret(name) = self { Some(name) } else { None }
    }

    /// Routes are no place for a credential: anyone who may read them would have it, and so would their history.
    pub fn must_be_secret(self, option: &str) -> Result<Self, SetupError> {
        match self {
            Self::Text(_) => {
                Err(SetupError::invalid(option, format!("`{option}` must be written `{{ secret: NAME }}`")))
            }
            secret => Ok(secret),
        }
    }

    /// The value as it is now, since a secret rotates.
    pub async fn resolve(&self, resources: &dyn Resources) -> Result<Secret, Fault> {
        match self {
            Self::Text(text) => Ok(Secret::new(text.as_str())),
            Self::Secret(name) => {
                let secret = resources.secret(name).await;
                // A secret that was stored from a file often ends in a line break.
                secret
                    .map(|secret| Secret::new(secret.expose().trim()))
                    .map_err(|error| Fault::retryable(Reason::MISCONFIGURED, error))
            }
        }
    }
}

/// A secret shows its name only.
impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Secret(name) => write!(f, "<secret {name}>"),
        }
    }
}

/// Written out, because an untagged enum would lose the line of a mistake and the reason for it.
impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SettingVisitor)
    }
}

struct SettingVisitor;

impl<'de> Visitor<'de> for SettingVisitor {
    type Value = Setting;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text in quotes, or `{ secret: NAME }`")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Setting, E> {
        Ok(Setting::Text(text.into()))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Setting, E> {
        Ok(Setting::Text(number.to_string()))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Setting, E> {
        Ok(Setting::Text(number.to_string()))
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Setting, E> {
        Ok(Setting::Text(flag.to_string()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Setting, A::Error> {
        match (map.next_entry::<String, String>()?, map.next_key::<String>()?) {
            (Some((key, name)), None) if key == "secret" && !name.is_empty() => Ok(Setting::Secret(name)),
            _ => Err(A::Error::custom("a secret is written `{ secret: NAME }`, with no other key")),
        }
    }
}

impl JsonSchema for Setting {
    fn schema_name() -> Cow<'static, str> {
        "setting".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [SecretName::json_schema(generator), { "type": ["string", "integer", "boolean"] }] })
    }
}

/// Describes a setting that may only be a secret.
#[non_exhaustive]
pub struct SecretName;

impl JsonSchema for SecretName {
    fn schema_name() -> Cow<'static, str> {
        "secret".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let description = "The SecureString's name below `ConfigPath/secrets/`.";
        let secret = json_schema!({
            "title": "Secret",
            "required": ["secret"],
            "properties": { "secret": { "type": "string", "minLength": 1, "description": description } },
        });
        named(generator, "secret", secret)
    }
}
