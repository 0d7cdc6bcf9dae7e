//! CloudFormation: what a stack was given, and what it made.

use std::collections::BTreeMap;
use std::sync::Arc;

use aws_types::SdkConfig;
use serde::Deserialize;

use crate::{Client, Error, Form, Hosts, Members, Request, Service};

pub const SERVICE: Service = Service::new("CloudFormation", "cloudformation", Hosts::GovCloudIpv4IsFips);

#[derive(Debug)]
#[non_exhaustive]
pub struct Stack {
    pub outputs: BTreeMap<String, String>,
    pub parameters: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    describe_stacks_result: Stacks,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Stacks {
    #[serde(default)]
    stacks: Members<Described>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Described {
    outputs: Members<Pair>,
    parameters: Members<Pair>,
}

#[derive(Deserialize)]
struct Pair {
    #[serde(rename = "OutputKey", alias = "ParameterKey")]
    key: Option<String>,
    #[serde(rename = "OutputValue", alias = "ParameterValue")]
    value: Option<String>,
}

/// CloudFormation refuses the name of a stack that does not exist with `ValidationError`.
pub async fn describe_stack(config: Arc<SdkConfig>, name: &str) -> Result<Option<Stack>, Error> {
    let mut form = Form::new("DescribeStacks", "2010-05-15");
    form.field("StackName", name);
    let reply: Reply = Client::new(config, &SERVICE).call(Request::query(form)).await?;
    let by_key = |pairs: Members<Pair>| pairs.items.into_iter().filter_map(|pair| pair.key.zip(pair.value)).collect();
    let first = reply.describe_stacks_result.stacks.items.into_iter().next();
    Ok(first.map(|stack| Stack { outputs: by_key(stack.outputs), parameters: by_key(stack.parameters) }))
}
