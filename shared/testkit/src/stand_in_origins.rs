//! The `lookup` processor without the network: its origins read only the options that make a question's key.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use pontoon_config::Registry;
use pontoon_core::expr::{Jq, Raw, Template, missing_key};
use pontoon_core::extension::{Setup, SetupError};
use pontoon_core::port::lookup::{Answer, Origin, OriginType, Question};
use pontoon_core::{Envelope, Fault, Reason};
use pontoon_processors::LookupType;
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) fn with_lookup(registry: Registry) -> Registry {
    registry.with_processor(LookupType::new(Kind::Http, Kind::Lambda, Kind::DynamoDb))
}

#[derive(Clone, Copy)]
enum Kind {
    Http,
    Lambda,
    DynamoDb,
}

#[derive(Deserialize)]
struct KeyOptions {
    address: Option<Template>,
    payload: Option<Jq>,
    #[serde(default)]
    key: BTreeMap<String, Template>,
}

#[async_trait]
impl OriginType for Kind {
    type Options = Value;

    async fn build(&self, options: Value, _: Setup<'_>) -> Result<Arc<dyn Origin>, SetupError> {
        Ok(Arc::new(StandIn(*self, serde_json::from_value(options).map_err(|error| SetupError::invalid("", error))?)))
    }
}

struct StandIn(Kind, KeyOptions);

impl Origin for StandIn {
    fn question(&self, envelope: &Envelope) -> Result<Question<'_>, Fault> {
        let Self(kind, KeyOptions { address, payload, key }) = self;
        let render = |template: &Template, option| template.key(envelope).map_err(|field| missing_key(field, option));
        let key = match (kind, payload) {
            (Kind::Http, _) => address.as_ref().map(|it| render(it, "address")).transpose()?.unwrap_or_default(),
            (Kind::Lambda, None) => String::from_utf8_lossy(&envelope.body).into(),
            (Kind::Lambda, Some(program)) => match program.outputs(envelope, Raw::default())?.first() {
                Some(event) => String::from_utf8_lossy(event).into(),
                None => {
                    return Err(Fault::poison(Reason::MISSING_KEY, "the program in `payload` has no output for it"));
                }
            },
            (Kind::DynamoDb, _) => {
                let values = key.iter().map(|(name, template)| Ok((name, render(template, "key")?)));
                json!(values.collect::<Result<BTreeMap<_, _>, Fault>>()?).to_string()
            }
        };
        Ok(Question::new(key, async { Ok(Answer::NotAsked) }))
    }
}
