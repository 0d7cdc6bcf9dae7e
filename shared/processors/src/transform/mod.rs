//! `transform`: copies values into a JSON body or into headers, converting them on the way.
//!
//! The body is never turned into a tree of values. Its text is spliced, which is faster and keeps
//! every number's digits.

mod conversion;
mod document;
mod mapping;

use std::sync::Arc;

use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::{Envelope, Fault, Header, Next, Outcome, Processor, async_trait};
use serde::Deserialize;
use serde_json::value::RawValue;

use self::document::{Node, NotAnObject};
use self::mapping::{Mapping, Original, Place};

pub(crate) struct TransformType;

#[derive(Deserialize)]
pub(crate) struct Options {
    mappings: Vec<Mapping>,
    #[serde(default)]
    drop_unmapped: bool,
}

#[async_trait]
impl ProcessorType for TransformType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "transform"
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        let Options { mappings, drop_unmapped } = options;
        if mappings.is_empty() {
            return Err(SetupError::invalid("mappings", "a transform needs at least one entry in `mappings`"));
        }
        let edits_body = |mapping: &Mapping| !drop_unmapped && matches!(mapping.target.place, Place::Body(_));
        let needs_json = mappings.iter().any(|mapping| mapping.reads_body() || edits_body(mapping));
        Ok(Arc::new(Transform { id: setup.id.to_owned(), mappings, drop_unmapped, needs_json }))
    }
}

struct Transform {
    id: String,
    mappings: Vec<Mapping>,
    drop_unmapped: bool,
    needs_json: bool,
}

impl Transform {
    fn apply(&self, mut envelope: Envelope) -> Result<Envelope, Fault> {
        let mut original = Original::new(&envelope, self.needs_json)?;
        let mut output = if self.drop_unmapped { Node::empty_object() } else { original.node.clone() };
        let mut body_changed = self.drop_unmapped;
        let mut headers = Vec::new();
        for mapping in &self.mappings {
            let Some(value) = mapping.value(&envelope, &mut original)? else { continue };
            match &mapping.target.place {
                Place::Header(name) => {
                    let header = header(&value).map_err(|flaw| mapping.bad_value(flaw))?;
                    headers.extend(header.map(|header| (name.clone(), header)));
                }
                Place::Body(path) => {
                    let in_the_way =
                        |NotAnObject| mapping.fault("the target lies inside a value that is not an object");
                    body_changed |= output.set(path, value).map_err(in_the_way)?;
                }
            }
        }
        if body_changed {
            let mut body = String::with_capacity(output.len());
            output.write(&mut body);
            envelope.body = body.into();
        }
        envelope.headers.extend(headers);
        Ok(envelope)
    }
}

/// A header cannot be `null`, so that sets none.
fn header(json: &RawValue) -> Result<Option<Header>, &'static str> {
    Ok(match json.get().as_bytes().first() {
        Some(b'n') => None,
        Some(b'-' | b'0'..=b'9') => Some(Header::number(json)),
        _ => Some(Header::text(conversion::text(json)?)),
    })
}

#[async_trait]
impl Processor for Transform {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        next.run(self.apply(envelope)?).await
    }
}
