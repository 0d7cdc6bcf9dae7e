//! A deployed stack, found by its name. What its functions know of it, the commands read from them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use aws_sdk_sqs::error::ProvideErrorMetadata;
use pontoon_aws::{Aws, AwsResources, SsmDocuments, Stream};
use pontoon_config::RouteCompiler;
use pontoon_core::port::config::{Compiled, Document, Resources};
use pontoon_core::route::{Config, Route, Stack};
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Timestamp};
use pontoon_engine::Bridge;
use pontoon_engine::redrive::Request;
use pontoon_lambda::Settings;
use pontoon_signed::services::cloudformation;
use pontoon_signed::services::lambda::{Function, Lambda};
use serde_json::Value;

use super::output::Target;
use crate::cli::Extend;
use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::routes::is_webhook;

pub(super) const INGRESS: &str = "IngressFunction";
pub(super) const DRAINER: &str = "DrainerFunction";
pub(super) const REDRIVE: &str = "RedriveFunction";

/// Longer than any function may run, so that the function is the one to give up.
const INVOKE_TIMEOUT: Duration = Duration::from_mins(31);
/// For one piece of work that the command does itself.
const PATIENCE: Duration = Duration::from_mins(5);

#[derive(Clone, Debug, clap::Args)]
pub(crate) struct StackOptions {
    /// The name of the CloudFormation stack
    #[arg(long, global = true, env = "PONTOON_STACK", value_name = "NAME")]
    pub stack: Option<String>,
    /// The AWS profile
    #[arg(long, global = true, value_name = "NAME")]
    pub profile: Option<String>,
    /// The AWS region
    #[arg(long, global = true)]
    pub region: Option<String>,
}

pub(crate) struct Deployment {
    pub aws: Aws,
    pub settings: Settings,
    /// Follows the config that the functions activate, and activates none.
    pub bridge: Bridge,
    pub ssm: SsmDocuments,
    outputs: BTreeMap<String, String>,
    pub parameters: BTreeMap<String, String>,
    extend: Extend,
}

pub(super) fn deadline() -> Timestamp {
    SystemClock.now() + PATIENCE
}

impl StackOptions {
    /// The account that the options lead to, and its region.
    pub async fn aws(&self) -> Result<(Aws, String)> {
        let aws = Aws::new(pontoon_aws::sdk_config(self.profile.as_deref(), self.region.as_deref()).await);
        let region = aws.sdk_config().region().map(ToString::to_string);
        Ok((aws, region.ok_or_else(|| Exit::Usage.because("name the region with --region, or in AWS_REGION"))?))
    }

    pub async fn connect(&self, extend: Extend) -> Result<Deployment> {
        let name = self.stack.as_deref();
        let name = name.ok_or_else(|| Exit::Usage.because("name the stack with --stack NAME, or in PONTOON_STACK"))?;
        let (aws, region) = self.aws().await?;
        let unknown = || Exit::Usage.because(format!("there is no stack `{name}` in {region}"));
        let described = cloudformation::describe_stack(aws.settings(None), name).await;
        let described = described.map_err(|error| match error.code() {
            Some("ValidationError") => unknown(),
            _ => Failure::of_call("cloudformation:DescribeStacks", &error),
        })?;
        let cloudformation::Stack { outputs, parameters, .. } = described.ok_or_else(unknown)?;
        if let Some(missing) = [INGRESS, DRAINER, REDRIVE].iter().find(|id| !outputs.contains_key(**id)) {
            let flaw =
                format!("the stack `{name}` has no output {missing}, so it is not Pontoon's or not yet deployed");
            return Err(Exit::Usage.because(flaw));
        }

        let ingress = function(&aws, &outputs[INGRESS]).await?;
        let settings = Settings::from_vars(|name| ingress.variable(name).cloned()).map_err(Failure::unavailable)?;
        let mut parts = pontoon_lambda::parts(&settings, &aws, extend);
        (parts.documents, parts.config_ttl) = (None, Duration::ZERO);
        let (bridge, ssm) = (Bridge::new(parts), SsmDocuments::new(&aws, &settings.config_path));
        Ok(Deployment { aws, settings, bridge, ssm, outputs, parameters, extend })
    }
}

async fn function(aws: &Aws, name: &str) -> Result<Function> {
    let function = Lambda::new(aws.settings(None)).get_function_configuration(name).await;
    function.map_err(|error| Failure::of_call("lambda:GetFunctionConfiguration", &error))
}

impl Deployment {
    pub(super) fn target(&self) -> Target {
        let Stack { name, account, region, .. } = self.settings.stack.clone();
        Target::Stack { stack: name, account, region }
    }

    /// Earlier releases' functions would take an owner's parameters for a faulty config. The output
    /// came with the first release that knows them.
    pub fn knows_owners(&self) -> bool {
        self.outputs.contains_key("IngressRole")
    }

    /// The name of the function with this logical id.
    pub fn function_name(&self, id: &str) -> &str {
        &self.outputs[id]
    }

    pub async fn function(&self, id: &str) -> Result<Function> {
        function(&self.aws, self.function_name(id)).await
    }

    /// The value of one of the template's parameters.
    pub fn parameter(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", String::as_str)
    }

    /// Whether one of the template's list parameters has `item`.
    pub fn lists(&self, parameter: &str, item: &str) -> bool {
        self.parameter(parameter).split(',').any(|listed| listed == item)
    }

    /// The ARN of the queue that `route`'s messages wait in. A stream and a session have none.
    pub fn queue_of(&self, route: &Route) -> Option<String> {
        match route.receiver.queue.address() {
            None => Some(self.settings.stack.queue_arn(&route.receiver.queue)),
            Some(_) => self.settings.webhook_queue.clone().filter(|_| is_webhook(route)),
        }
    }

    /// The queue or the stream that must have a trigger, if the route reads one.
    pub fn polled_source(&self, route: &Route) -> Option<String> {
        let stream = route.receiver.queue.address().filter(|address| Stream::is_address(address));
        self.queue_of(route).or(stream.map(Into::into))
    }

    pub fn resources(&self) -> Arc<dyn Resources> {
        Arc::new(AwsResources::new(&self.aws, &self.settings.config_path, Arc::new(SystemClock)))
    }

    pub fn compiler(&self, resources: Arc<dyn Resources>) -> RouteCompiler {
        pontoon_lambda::compiler(&self.settings, &self.aws, resources, self.extend)
    }

    /// The config in force, unless none has been activated.
    pub async fn config(&self) -> Result<Option<Config>> {
        Ok(self.compiled().await?.map(|compiled| compiled.config.clone()))
    }

    pub async fn compiled(&self) -> Result<Option<Arc<Compiled>>> {
        if self.bridge.config_status().await?.revisions.is_empty() {
            return Ok(None);
        }
        self.bridge.compiled(deadline()).await.map(Some).map_err(Failure::unavailable)
    }

    /// The documents of the config in force, of every owner.
    pub async fn documents(&self) -> Result<Vec<Document>> {
        documents_in_force(&self.bridge).await
    }

    /// Has a function look at the documents now, and not at the end of its TTL. The deployed code
    /// is the judge of a config, so what came of it is read from the bridge.
    pub async fn look(&self) -> Result<()> {
        let mut request = Request::default();
        request.limit = Some(1);
        self.invoke_redrive(&request).await.map(drop)
    }

    /// One invocation, which is never retried.
    pub async fn invoke_redrive(&self, request: &Request) -> Result<Value> {
        let payload = serde_json::to_vec(request).expect("a request is JSON");
        let lambda = Lambda::new(self.aws.settings(None));
        let reply = lambda.invoke(self.function_name(REDRIVE), payload.into(), INVOKE_TIMEOUT).await;
        let reply = reply.map_err(|error| Failure::of_call("lambda:InvokeFunction", &error))?;

        let answer: Value = serde_json::from_slice(&reply.payload).unwrap_or_default();
        let Some(kind) = &reply.function_error else { return Ok(answer) };
        let message = answer["errorMessage"].as_str().unwrap_or(kind);
        Err(match answer["errorType"].as_str() {
            Some("InvalidRequest") => Exit::Usage.because(message),
            _ => Failure::unavailable(format!("{REDRIVE} failed: {message}")),
        })
    }
}

pub(super) async fn documents_in_force(bridge: &Bridge) -> Result<Vec<Document>> {
    match bridge.config_status().await?.revisions.first() {
        Some(newest) => Ok(bridge.documents(newest.revision).await?),
        None => Ok(Vec::new()),
    }
}

/// The ARN of whoever is calling.
pub(crate) async fn caller(aws: &Aws) -> Result<String> {
    let identity = aws_sdk_sts::Client::new(aws.sdk_config()).get_caller_identity().send().await;
    Ok(identity.map_err(|error| Failure::of_call("sts:GetCallerIdentity", &error))?.arn.unwrap_or_default())
}
