//! The `step_functions` sender.

use std::sync::Arc;

use async_trait::async_trait;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use pontoon_core::Fault;
use pontoon_core::access::{Grant, Presence};
use pontoon_core::expr::Template;
use pontoon_core::extension::{SenderType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::sender::{Destination, Outgoing, Sender};
use pontoon_core::route::Stack;
use pontoon_signed::{Client, Hosts, Request, Service};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::naming::{Located, Naming};
use crate::role::{Caller, ExternalId, RoleArn};
use crate::sending::{json_body, no_address, without_nulls};
use crate::{Aws, faults, trace};

const SERVICE: Service = Service::new("SFN", "states", Hosts::GovCloudDualStackHasFips);
const MACHINES: Naming = Naming { service: "states", kind: "stateMachine:", is_name };
const START: &str = "states:StartExecution";
const MAX_INPUT_BYTES: usize = 256 * 1024;
const MAX_TRACE_BYTES: usize = 256;

/// A version or an alias may follow, after a colon.
fn is_name(name: &str) -> bool {
    let is_legal = |c: char| !c.is_whitespace() && !c.is_control() && !"<>{}[]?*\"#%\\^|~`$&,;/".contains(c);
    let is_part = |part: &str| (1..=80).contains(&part.chars().count()) && part.chars().all(is_legal);
    name.split(':').count() <= 2 && name.split(':').all(is_part)
}

/// The `step_functions` transport.
pub struct StepFunctionsTransport(Aws);

impl StepFunctionsTransport {
    pub const SERVICE: Service = SERVICE;

    pub fn new(aws: &Aws) -> Self {
        Self(aws.clone())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// A state machine's ARN or name. It may end in a version or an alias.
    state_machine_arn: String,
    /// The destination's region, if nothing else tells. By default the stack's.
    region: Option<String>,
    role_arn: Option<RoleArn>,
    external_id: Option<ExternalId>,
}

#[async_trait]
impl SenderType for StepFunctionsTransport {
    type Options = Options;

    fn name(&self) -> &'static str {
        "step_functions"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Sender>, SetupError> {
        let Caller { aws, stack, role } = Caller::new(&self.0, options.role_arn, options.external_id, setup).await?;
        let place =
            MACHINES.locate("state_machine_arn", &options.state_machine_arn, options.region.as_deref(), &stack)?;
        Ok(role.wrap(Machine { client: Client::new(aws.settings(Some(&place.region)), &SERVICE), place }))
    }

    async fn probe(&self, machine: &Grant, _: &Stack) -> Option<Presence> {
        let place = MACHINES.of_arn(&machine.arn)?;
        let input = json!({ "stateMachineArn": unqualified(&place), "includedData": "METADATA_ONLY" });
        let client = Client::new(self.0.settings(Some(&place.region)), &SERVICE);
        let described = client.send(Request::json_1_0("AWSStepFunctions.DescribeStateMachine", &input)).await;
        Some(faults::presence("states:DescribeStateMachine", described))
    }
}

/// The ARN without its version or alias.
fn unqualified(Located { arn, name, .. }: &Located) -> &str {
    let qualifier = name.find(':').map_or("", |colon| &name[colon..]);
    &arn[..arn.len() - qualifier.len()]
}

struct Machine {
    client: Client,
    place: Located,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Execution<'a> {
    state_machine_arn: &'a str,
    name: &'a str,
    input: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace_header: Option<String>,
}

impl Machine {
    fn execution<'a>(&'a self, Outgoing { id, envelope, .. }: &'a Outgoing) -> Result<Execution<'a>, Fault> {
        let trace_header = trace::header_or_traceparent(envelope);
        Ok(Execution {
            state_machine_arn: &self.place.arn,
            name: id,
            input: json_body(envelope, "an execution's input", MAX_INPUT_BYTES)?,
            trace_header: trace_header.filter(|header| header.len() <= MAX_TRACE_BYTES),
        })
    }
}

#[async_trait]
impl Sender for Machine {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        let request = Request::json_1_0("AWSStepFunctions.StartExecution", &self.execution(&outgoing)?);
        let Err(error) = self.client.send(request).await else { return Ok(()) };
        match error.code() {
            // The name is the delivery id, so only an earlier try of this delivery can have taken it.
            Some("ExecutionAlreadyExists") => Ok(()),
            Some("InvalidExecutionInput") => Err(faults::of_call(START, &error)),
            _ => Err(faults::blameless(faults::of_call(START, &error))),
        }
    }

    fn preview(&self, outgoing: &Outgoing) -> Result<Value, Fault> {
        let Execution { state_machine_arn: arn, name, input, trace_header } = self.execution(outgoing)?;
        Ok(without_nulls(
            json!({ "state_machine_arn": arn, "name": name, "body": input, "trace_header": trace_header }),
        ))
    }

    fn destination(&self, address: Option<&Template>) -> Result<Destination, String> {
        no_address(address, "step_functions", "give each state machine a sender of its own")?;
        Ok(Destination::resource(&self.place.arn, [START]))
    }
}
