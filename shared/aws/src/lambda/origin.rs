//! A look-up that invokes a function.

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::access::Grant;
use pontoon_core::expr::{Jq, Raw};
use pontoon_core::extension::{Setup, SetupError};
use pontoon_core::port::lookup::{Answer, Origin, OriginType, Question};
use pontoon_core::{Bytes, Envelope, Fault, Reason};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Function, INVOKE, MAX_PAYLOAD_BYTES, payload_of};
use crate::Aws;
use crate::role::{Caller, ExternalId, Role, RoleArn};
use crate::sending::too_large;

/// The `lambda` key of a `lookup`.
pub struct LambdaOrigins(Aws);

impl LambdaOrigins {
    pub fn new(aws: &Aws) -> Self {
        Self(aws.clone())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// A function's name or ARN. It may end in a version or an alias.
    function_name: String,
    /// Makes the function's event from the body. By default the event is the whole body.
    payload: Option<Jq>,
    /// The function's region, if nothing else tells. By default the stack's.
    region: Option<String>,
    role_arn: Option<RoleArn>,
    external_id: Option<ExternalId>,
}

#[async_trait]
impl OriginType for LambdaOrigins {
    type Options = Options;

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Origin>, SetupError> {
        let Caller { aws, stack, role } = Caller::new(&self.0, options.role_arn, options.external_id, setup).await?;
        let function = Function::new(&aws, &options.function_name, options.region.as_deref(), &stack)?;
        Ok(Arc::new(LambdaOrigin { function, role, payload: options.payload }))
    }
}

struct LambdaOrigin {
    function: Function,
    role: Role,
    payload: Option<Jq>,
}

impl LambdaOrigin {
    fn payload(&self, envelope: &Envelope) -> Result<Bytes, Fault> {
        let Some(program) = &self.payload else { return payload_of(envelope) };
        match &program.outputs(envelope, Raw::default())?[..] {
            [] => Err(Fault::poison(Reason::MISSING_KEY, "the program in `payload` has no output for it")),
            [only] if only.len() > MAX_PAYLOAD_BYTES => Err(too_large(only.len(), MAX_PAYLOAD_BYTES)),
            [only] => Ok(only.clone()),
            _ => Err(Fault::poison(Reason::TRANSFORM_FAILED, "the program in `payload` has several outputs for it")),
        }
    }
}

impl Origin for LambdaOrigin {
    fn question(&self, envelope: &Envelope) -> Result<Question<'_>, Fault> {
        let payload = self.payload(envelope)?;
        let key = String::from_utf8_lossy(&payload).into();
        Ok(Question::new(key, async move { self.function.invoke(payload, &[]).await.map(Answer::Found) }))
    }

    fn grants(&self) -> Vec<Grant> {
        Vec::from_iter(self.role.grant(Some(Grant::new(&self.function.place.arn, [INVOKE]))))
    }
}
