//! The `lambda` sender.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_core::access::{Grant, Presence};
use pontoon_core::expr::Template;
use pontoon_core::extension::{SenderType, Setup, SetupError};
use pontoon_core::forwarding::{Forwarding, Overflow, Room, candidates, subject_header};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::sender::{Destination, Outgoing, Sender, preview_body};
use pontoon_core::route::Stack;
use pontoon_core::{Envelope, Fault, Header};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Function, INVOKE, payload_of};
use crate::role::{Caller, ExternalId, RoleArn};
use crate::sending::{no_address, without_nulls};
use crate::{Aws, trace};

/// Lambda takes a client context of 3,583 bytes in base64.
const ROOM: Room = Room { count: usize::MAX, bytes: 3583 / 4 * 3 - r#"{"custom":{}}"#.len() };

/// The `lambda` transport.
pub struct LambdaTransport(Aws);

impl LambdaTransport {
    pub fn new(aws: &Aws) -> Self {
        Self(aws.clone())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// A function's name or ARN. It may end in a version or an alias.
    function_name: String,
    /// The destination's region, if nothing else tells. By default the stack's.
    region: Option<String>,
    /// The headers to send, most important first. By default all.
    forward_headers: Option<Vec<String>>,
    #[serde(default)]
    on_header_overflow: Overflow,
    role_arn: Option<RoleArn>,
    external_id: Option<ExternalId>,
}

#[async_trait]
impl SenderType for LambdaTransport {
    type Options = Options;

    fn name(&self) -> &'static str {
        "lambda"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Sender>, SetupError> {
        let Caller { aws, stack, role } = Caller::new(&self.0, options.role_arn, options.external_id, setup).await?;
        let function = Function::new(&aws, &options.function_name, options.region.as_deref(), &stack)?;
        let forwarding = Forwarding::new(options.forward_headers, options.on_header_overflow);
        Ok(role.wrap(LambdaSender { function, forwarding }))
    }

    async fn probe(&self, function: &Grant, _: &Stack) -> Option<Presence> {
        Function::probe(&self.0, &function.arn).await
    }
}

struct LambdaSender {
    function: Function,
    forwarding: Forwarding,
}

impl LambdaSender {
    /// The event is the body alone, so the headers go in the client context.
    fn custom_context(&self, envelope: &Envelope) -> Result<BTreeMap<String, String>, Fault> {
        let subject = subject_header(envelope);
        let measure = |name: &str, header: &Header| Ok(ascii_json(&json!([name, header.to_text()])).len() - 1);
        let selected = self.forwarding.select(candidates(envelope, subject.as_ref()), ROOM, measure)?;
        Ok(selected.into_iter().map(|(name, header)| (name.into(), header.to_text().into())).collect())
    }
}

/// A runtime gets the context in an HTTP header, and some read that as Latin-1.
fn ascii_json(value: &Value) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..0x7f) => char::from(byte).into(),
        _ => format!("\\u{unit:04x}"),
    };
    value.to_string().encode_utf16().map(escape).collect()
}

#[async_trait]
impl Sender for LambdaSender {
    async fn send(&self, Outgoing { envelope, .. }: Outgoing) -> Result<(), Fault> {
        let payload = payload_of(&envelope)?;
        let context = BASE64_STANDARD.encode(ascii_json(&json!({ "custom": self.custom_context(&envelope)? })));
        let trace = trace::header(&envelope);
        let mut headers = vec![("x-amz-client-context", context.as_str())];
        headers.extend(trace.as_deref().map(|trace| ("x-amzn-trace-id", trace)));
        self.function.invoke(payload, &headers).await.map(drop)
    }

    fn preview(&self, Outgoing { envelope, .. }: &Outgoing) -> Result<Value, Fault> {
        let (key, body) = preview_body(&payload_of(envelope)?);
        Ok(without_nulls(json!({
            "function_name": self.function.place.name,
            "client_context": { "custom": self.custom_context(envelope)? },
            "trace_header": trace::header(envelope),
            key: body,
        })))
    }

    fn destination(&self, address: Option<&Template>) -> Result<Destination, String> {
        no_address(address, "lambda", "give each function a sender of its own")?;
        Ok(Destination::resource(&self.function.place.arn, [INVOKE]))
    }
}
