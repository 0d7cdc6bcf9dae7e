//! `transform`: copies values into a JSON body or into headers, converting them on the way, and removes others.
//!
//! The body is never turned into a tree of values. Its text is spliced, which is faster and keeps
//! every number's digits.

mod conversion;
mod document;
mod mapping;
mod removal;
mod target;

use std::sync::Arc;

use pontoon_core::expr::describe_damage;
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::{Envelope, Fault, Header, Next, Outcome, Processor, Reason, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;

use self::document::{Blocked, Node, Purse};
use self::mapping::Mapping;
use self::removal::Removal;
pub(crate) use self::target::BodyTarget;
use self::target::Place;

pub(crate) struct TransformType;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// Each reads the message as it came.
    #[serde(default)]
    #[schemars(with = "Vec<mapping::Written>")]
    mappings: Vec<Mapping>,
    /// What to take out once the mappings are written: dotted paths, JSONPaths such as `$.items[*].cost`, or
    /// `header.NAME`.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    remove: Vec<Removal>,
    /// The new body holds only the targets.
    #[serde(default)]
    drop_unmapped: bool,
}

#[async_trait]
impl ProcessorType for TransformType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "transform"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        let Options { mappings, remove, drop_unmapped } = options;
        if mappings.is_empty() && (remove.is_empty() || drop_unmapped) {
            let or_remove = if drop_unmapped { "" } else { " or `remove`" };
            let rule = format!("a transform needs at least one entry in `mappings`{or_remove}");
            return Err(SetupError::invalid("mappings", rule));
        }
        let edits_body = |mapping: &Mapping| !drop_unmapped && matches!(mapping.target.place, Place::Body(_));
        let needs_json = mappings.iter().any(|mapping| mapping.reads_body() || edits_body(mapping));
        Ok(Arc::new(Transform { id: setup.id.to_owned(), mappings, remove, drop_unmapped, needs_json }))
    }
}

struct Transform {
    id: String,
    mappings: Vec<Mapping>,
    remove: Vec<Removal>,
    drop_unmapped: bool,
    needs_json: bool,
}

impl Transform {
    fn apply(&self, mut envelope: Envelope) -> Result<Envelope, Fault> {
        let reading = envelope.reading();
        let mut purse = Purse { budget: reading.budget(), memory: reading.budget().hold() };
        let mut original = if self.needs_json { body_of(&envelope)? } else { Node::empty_object() };
        let mut output = if self.drop_unmapped { Node::empty_object() } else { original.clone() };
        let values = self.mappings.iter().map(|mapping| mapping.value(&envelope, &mut original, &mut purse));
        let values = values.collect::<Result<Vec<_>, _>>()?;

        let (mut is_replaced, mut is_edited) = (self.drop_unmapped, false);
        let mut headers = Vec::new();
        for (mapping, value) in self.mappings.iter().zip(&values) {
            let Some(value) = value else { continue };
            match &mapping.target.place {
                Place::Header(name) => headers.extend(header(value).map(|header| (name.clone(), header))),
                Place::Body(path) => {
                    let changed = output.set(path, value, &mut purse).map_err(|blocked| match blocked {
                        Blocked::NotAnObject(_) => {
                            mapping.fault("the target lies inside a value that is not an object")
                        }
                        Blocked::TooCostly(limit) => limit.into(),
                    })?;
                    is_edited |= changed;
                    is_replaced |= changed && path.is_empty();
                }
            }
        }
        if is_replaced || is_edited {
            let body = output.to_text(&mut purse)?;
            if is_replaced { envelope.replace_body(body) } else { envelope.edit_body(body) }
        }
        headers.into_iter().for_each(|(name, header)| envelope.set_header(name, header));
        Ok(envelope)
    }
}

fn body_of(envelope: &Envelope) -> Result<Node<'_>, Fault> {
    envelope.reading().budget().scan(envelope.body.len())?;
    Node::body(envelope).ok_or_else(|| {
        envelope.reading().note_not_json(&envelope.body);
        Fault::poison(Reason::TRANSFORM_FAILED, format_args!("the body {}", describe_damage(&envelope.body)))
    })
}

/// A header cannot be `null`, so that sets none.
fn header(json: &RawValue) -> Option<Header> {
    match json.get().as_bytes().first() {
        Some(b'n') => None,
        Some(b'-' | b'0'..=b'9') => Some(Header::number(json)),
        _ => Some(Header::text(conversion::text(json))),
    }
}

#[async_trait]
impl Processor for Transform {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let mut envelope = self.apply(envelope)?;
        removal::apply(&self.remove, &mut envelope)?;
        next.run(envelope).await
    }
}
