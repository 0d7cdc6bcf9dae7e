//! One mapping: where a value comes from, what it becomes and where it goes.

use std::borrow::Cow;
use std::fmt;

use pontoon_config::OneOrMore;
use pontoon_core::expr::{self, Field, JsonPath};
use pontoon_core::{Envelope, Fault, Reason};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::conversion::Conversion;
use super::document::{Blocked, Json, Name, Node, Purse, quote};
use super::target::Target;

const STEPS_PER_CONVERSION: usize = 50;

#[derive(Deserialize)]
#[serde(try_from = "Written")]
pub(super) struct Mapping {
    source: Field,
    /// The source's path, when the opened body can answer it.
    source_names: Option<Vec<Name>>,
    pub(super) target: Target,
    conversions: Vec<Conversion>,
    /// Already converted.
    default: Option<Box<RawValue>>,
    required: bool,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Mapping")]
pub(super) struct Written {
    /// What to read.
    source: Field,
    /// A dotted path in the body, or `header.NAME`.
    #[schemars(with = "String")]
    target: Target,
    /// Converts the value, once or several times in order.
    transform: Option<OneOrMore<Conversion>>,
    /// Stands in for a missing source, but not for `null`.
    #[serde(default, deserialize_with = "expr::Json::present")]
    default: Option<expr::Json>,
    /// A missing source makes the message a dead letter, but `null` does not.
    #[serde(default)]
    required: bool,
}

impl Mapping {
    pub(super) fn reads_body(&self) -> bool {
        self.source.reads_body()
    }

    /// The value to write, or `None` to skip this mapping. `body` is the one that `envelope` came with.
    pub(super) fn value<'a>(
        &'a self,
        envelope: &'a Envelope,
        body: &mut Node<'a>,
        purse: &mut Purse<'_>,
    ) -> Result<Option<Json<'a>>, Fault> {
        let found = match (&self.source, self.source_names.as_ref().map(|names| body.get(names, purse))) {
            (_, Some(Ok(found))) => found.map(|json| self.convert(Cow::Borrowed(json), purse)).transpose()?,
            (_, Some(Err(Blocked::TooCostly(limit)))) => return Err(limit.into()),
            // A string on the way may hold JSON, which only the path's own reader notes.
            (_, Some(Err(Blocked::NotAnObject(json)))) if !json.get().starts_with('"') => None,
            (Field::Body(path), _) => self.select(path, envelope, purse)?,
            (field, _) => field.text(envelope).map(|text| self.convert(Cow::Owned(quote(&text)), purse)).transpose()?,
        };
        if found.is_none() && self.default.is_some() && self.reads_body() {
            envelope.reading().note_default();
        }
        match found.or(self.default.as_deref().map(Cow::Borrowed)) {
            None if self.required => Err(self.fault("the source is required and missing")),
            value => Ok(value),
        }
    }

    fn select<'a>(
        &self,
        path: &JsonPath,
        envelope: &'a Envelope,
        purse: &mut Purse<'_>,
    ) -> Result<Option<Json<'a>>, Fault> {
        let matches = path.select_in(envelope);
        if path.is_singular() || matches.is_empty() {
            return matches.first().map(|json| self.convert(Cow::Borrowed(*json), purse)).transpose();
        }
        // `$..*` repeats each value once for every level above it, and `int` writes out every zero of `1e999`, so matches
        // can dwarf the body.
        let limit = expr::output_limit(&envelope.body);
        let mut list = String::from("[");
        for json in matches {
            let value = self.convert(Cow::Borrowed(json), purse)?;
            if list.len() + value.get().len() > limit {
                let detail = format_args!("the matches of `{path}` come to more than {limit} bytes");
                return Err(Fault::poison(Reason::TOO_COSTLY, detail));
            }
            purse.memory.grow(value.get().len())?;
            list.extend([value.get(), ","]);
        }
        list.replace_range(list.len() - 1.., "]");
        Ok(Some(Cow::Owned(RawValue::from_string(list).expect("a list of JSON values is JSON"))))
    }

    fn convert<'a>(&self, mut json: Json<'a>, purse: &mut Purse<'_>) -> Result<Json<'a>, Fault> {
        for conversion in &self.conversions {
            json = conversion.apply(json).map_err(|flaw| self.fault(format_args!("the value {flaw}")))?;
            purse.budget.spend(STEPS_PER_CONVERSION + json.get().len())?;
            purse.memory.grow(json.get().len())?;
        }
        Ok(json)
    }

    pub(super) fn fault(&self, flaw: impl fmt::Display) -> Fault {
        let Self { source, target, .. } = self;
        Fault::poison(Reason::TRANSFORM_FAILED, format_args!("mapping `{source}` to `{}`: {flaw}", target.text))
    }
}

impl TryFrom<Written> for Mapping {
    type Error = String;

    fn try_from(Written { source, target, transform, default, required }: Written) -> Result<Self, String> {
        let conversions = transform.map(|listed| listed.0).unwrap_or_default();
        let convert = |json: expr::Json| conversions.iter().try_fold(Cow::Owned(json.0), |json, it| it.apply(json));
        let unfit = |flaw| format!("`transform` applies to `default` too, which {flaw}");
        let default = default.map(convert).transpose().map_err(unfit)?.map(Cow::into_owned);
        let names = if let Field::Body(path) = &source { path.names() } else { None };
        let source_names =
            names.filter(|names| !names.is_empty()).map(|names| names.into_iter().map(Name::new).collect());
        Ok(Self { source, source_names, target, conversions, default, required })
    }
}
