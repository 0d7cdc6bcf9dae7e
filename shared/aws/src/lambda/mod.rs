//! Lambda functions, as destinations and as the origins of look-ups.

mod origin;
mod sender;

use std::time::Duration;

use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use bytes::Bytes;
pub use origin::LambdaOrigins;
use pontoon_core::access::Presence;
use pontoon_core::extension::SetupError;
use pontoon_core::route::Stack;
use pontoon_core::{Envelope, Fault, Reason};
use pontoon_signed::services::lambda::{Invoked, Lambda};
pub use sender::LambdaTransport;
use serde::Deserialize;

use crate::naming::{Located, Naming, is_word};
use crate::sending::json_body;
use crate::{Aws, faults};

const FUNCTIONS: Naming = Naming { service: "lambda", kind: "function:", is_name };
const INVOKE: &str = "lambda:InvokeFunction";
const MAX_PAYLOAD_BYTES: usize = 6 << 20;
/// As long as a function can run. The caller's own timeout comes first.
const LONGEST_RUN: Duration = Duration::from_mins(15);
/// A function says that the message is to blame with an error of this name, or one whose text begins with it and a colon.
const POISON: &str = "PoisonMessage";

/// A version or an alias may follow, after a colon.
fn is_name(name: &str) -> bool {
    let (name, qualifier) = name.split_once(':').map_or((name, None), |(name, rest)| (name, Some(rest)));
    is_word(name, 64, "_-") && qualifier.is_none_or(|qualifier| is_word(qualifier, 128, "_-$."))
}

struct Function {
    lambda: Lambda,
    place: Located,
}

/// What a runtime answers for a handler that failed.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Raised {
    error_type: Option<String>,
    error_message: Option<String>,
}

impl Function {
    fn new(aws: &Aws, name: &str, region: Option<&str>, stack: &Stack) -> Result<Self, SetupError> {
        Ok(Self::at(aws, FUNCTIONS.locate("function_name", name, region, stack)?))
    }

    fn at(aws: &Aws, place: Located) -> Self {
        Self { lambda: Lambda::new(aws.settings(Some(&place.region))), place }
    }

    /// Nothing if `arn` is not a function's.
    async fn probe(aws: &Aws, arn: &str) -> Option<Presence> {
        let described = Self::at(aws, FUNCTIONS.of_arn(arn)?).lambda.get_function_configuration(arn).await;
        Some(faults::presence("lambda:GetFunctionConfiguration", described))
    }

    /// What the function returned.
    async fn invoke(&self, payload: Bytes, headers: &[(&str, &str)]) -> Result<Bytes, Fault> {
        match self.lambda.invoke_with(&self.place.arn, payload, headers, LONGEST_RUN).await {
            Ok(Invoked { payload, function_error: None, .. }) => Ok(payload),
            Ok(Invoked { payload, .. }) => Err(serde_json::from_slice::<Raised>(&payload).unwrap_or_default().fault()),
            // Of the call's parameters, only the payload comes from the message.
            Err(error) if error.code() == Some("InvalidParameterValueException") => {
                Err(faults::blameless(faults::of_call(INVOKE, &error)))
            }
            Err(error) => Err(faults::of_call(INVOKE, &error)),
        }
    }
}

fn payload_of(envelope: &Envelope) -> Result<Bytes, Fault> {
    json_body(envelope, "a function's event", MAX_PAYLOAD_BYTES).map(|text| envelope.body.slice_ref(text.as_bytes()))
}

impl Raised {
    /// The error's text may quote the message, so only its type is logged.
    fn fault(self) -> Fault {
        let kind = self.error_type.filter(|kind| is_word(kind, 200, "_.:$<>-")).unwrap_or_else(|| "an error".into());
        // Runtimes write it as `com.shop.PoisonMessage`, `shop::PoisonMessage` or `Function<PoisonMessage>`.
        let name = kind.rsplit(|c: char| !c.is_ascii_alphanumeric()).find(|name| !name.is_empty()).unwrap_or_default();
        let detail = format!("the function raised {kind}");
        let text = self.error_message.unwrap_or_default();
        let is_poison = matches!(name.strip_prefix(POISON), Some("" | "Error" | "Exception"))
            || text.split_once(':').is_some_and(|(start, _)| start == POISON);
        let fault = match &*kind {
            _ if is_poison => Fault::poison(Reason::REJECTED, detail),
            "Sandbox.Timedout" => Fault::retryable(Reason::TIMED_OUT, detail),
            _ => Fault::retryable(Reason::FUNCTION_FAILED, detail),
        };
        fault.with_reply(&text)
    }
}
