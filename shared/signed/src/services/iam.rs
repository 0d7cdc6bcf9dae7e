//! IAM: what a role may do.

use std::sync::Arc;

use aws_types::SdkConfig;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::{Client, Error, Form, Hosts, Members, Request, Service, endpoint};

pub const SERVICE: Service = Service::new("IAM", "iam", Hosts::Global);
const VERSION: &str = "2010-05-08";

/// A region from which the IAM of `partition`, such as `aws-cn`, is reached.
pub fn region_in(partition: &str) -> &'static str {
    endpoint::home_region(partition)
}

#[derive(Clone)]
pub struct Iam(Client);

#[derive(Deserialize)]
struct Reply {
    #[serde(rename = "SimulatePrincipalPolicyResult", alias = "ListAttachedRolePoliciesResult")]
    result: Lists,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Lists {
    evaluation_results: Members<Evaluation>,
    attached_policies: Members<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Evaluation {
    eval_decision: String,
}

impl Iam {
    pub fn new(config: Arc<SdkConfig>) -> Self {
        Self(Client::new(config, &SERVICE))
    }

    /// Whether the policies of the role with the ARN `role` allow it, unless IAM gives no decision.
    pub async fn simulate_principal_policy(&self, role: &str, action: &str, arn: &str) -> Result<Option<bool>, Error> {
        let mut form = Form::new("SimulatePrincipalPolicy", VERSION);
        form.field("PolicySourceArn", role).field("ActionNames.member.1", action).field("ResourceArns.member.1", arn);
        let reply: Reply = self.0.call(Request::query(form)).await?;
        Ok(reply.result.evaluation_results.items.first().map(|evaluation| evaluation.eval_decision == "allowed"))
    }

    /// How many managed policies the role of this name has. One page holds more than a role may have.
    pub async fn count_attached_role_policies(&self, role: &str) -> Result<usize, Error> {
        let mut form = Form::new("ListAttachedRolePolicies", VERSION);
        form.field("RoleName", role);
        let reply: Reply = self.0.call(Request::query(form)).await?;
        Ok(reply.result.attached_policies.items.len())
    }
}
