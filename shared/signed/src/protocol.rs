//! How AWS's protocols spell forms, lists and errors.

use std::fmt::{Display, Write};

use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_types::error::ErrorMetadata;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use quick_xml::events::Event;
use serde::Deserialize;
use serde::de::DeserializeOwned;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Percent-encodes `text` as one level of a path, or as one value of a query.
pub fn escape(text: &str) -> impl Display {
    utf8_percent_encode(text, RESERVED)
}

/// The body of an `awsQuery` request.
#[derive(Clone)]
pub struct Form(String);

impl Form {
    /// `version` is the `apiVersion` of the service's model.
    pub fn new(action: &str, version: &str) -> Self {
        Self(format!("Action={action}&Version={version}"))
    }

    /// Adds a field, unless `value` is `None`. A list's items are named `List.member.1` and so on.
    pub fn field<'v>(&mut self, name: impl Display, value: impl Into<Option<&'v str>>) -> &mut Self {
        if let Some(value) = value.into() {
            write!(self.0, "&{name}={}", escape(value)).expect("a string takes any text");
        }
        self
    }

    pub(crate) fn into_text(self) -> String {
        self.0
    }
}

/// A list in an `awsQuery` reply.
#[derive(Debug, Deserialize)]
#[non_exhaustive]
pub struct Members<T> {
    #[serde(rename = "member", default = "Vec::new")]
    pub items: Vec<T>,
}

impl<T> Default for Members<T> {
    fn default() -> Self {
        Self { items: Vec::new() }
    }
}

/// What a service answers in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Json,
    Xml,
}

/// The services differ in what they call the code and the message, and some give one under two names.
#[derive(Default, Deserialize)]
struct Said {
    #[serde(rename = "__type")]
    kind: Option<String>,
    #[serde(alias = "Code")]
    code: Option<String>,
    message: Option<String>,
    #[serde(rename = "Message", alias = "errorMessage")]
    other_message: Option<String>,
    /// `awsQuery` wraps the error in one more element.
    #[serde(rename = "Error")]
    inner: Option<Box<Said>>,
}

impl Format {
    pub(crate) fn read<T: DeserializeOwned>(self, reply: &HttpResponse) -> Result<T, BoxError> {
        let body = reply.body().bytes().unwrap_or_default();
        Ok(match self {
            Self::Json => serde_json::from_slice(body)?,
            Self::Xml => quick_xml::de::from_reader(body)?,
        })
    }

    /// S3 can answer 200 and then fail, which it says in a body whose root is `Error`.
    pub(crate) fn is_refusal(self, reply: &HttpResponse) -> bool {
        let mut xml = quick_xml::Reader::from_reader(reply.body().bytes().unwrap_or_default());
        let mut root_is_error = || loop {
            match xml.read_event() {
                Ok(Event::Start(root)) => return root.name().as_ref() == "Error",
                Ok(Event::Eof) | Err(_) => return false,
                Ok(_) => {}
            }
        };
        !reply.status().is_success() || (matches!(self, Self::Xml) && root_is_error())
    }

    /// The code and message of a refusal. One from a proxy may have neither.
    pub(crate) fn refusal(self, reply: &HttpResponse) -> ErrorMetadata {
        let mut said: Said = self.read(reply).unwrap_or_default();
        if let Some(inner) = said.inner.take() {
            said = *inner;
        }
        // SQS gives its older and better known code as `Code;Sender`.
        let older = reply.headers().get("x-amzn-query-error").and_then(|header| header.split(';').next());
        let code = older.or(reply.headers().get("x-amzn-errortype")).or(said.code.as_deref()).or(said.kind.as_deref());
        let mut refusal = ErrorMetadata::builder();
        // A JSON service may write `namespace#Code` or `Code:link`.
        if let Some(code) = code.and_then(|code| code.split(':').next()?.rsplit('#').next()) {
            refusal = refusal.code(code);
        }
        if let Some(message) = said.message.or(said.other_message) {
            refusal = refusal.message(message);
        }
        refusal.build()
    }
}
