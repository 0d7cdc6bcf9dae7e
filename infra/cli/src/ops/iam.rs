//! What IAM says that a function's role may do.

use pontoon_aws::SignedClient;

use super::deployment::Deployment;
use crate::exit::{Failure, Result};

const SIMULATE: &str = "iam:SimulatePrincipalPolicy";

pub(super) struct Iam(SignedClient);

impl Iam {
    pub fn new(deployment: &Deployment) -> Self {
        Self(SignedClient::iam(&deployment.aws, &deployment.settings.stack.partition))
    }

    /// By the role's own policies. A policy on the resource is not looked at.
    pub async fn allows(&self, role: &str, action: &str, arn: &str) -> Result<bool> {
        let resource = arn.replace('*', "any");
        let fields =
            [("PolicySourceArn", role), ("ActionNames.member.1", action), ("ResourceArns.member.1", &resource)];
        let xml = self.call(SIMULATE, &fields).await?;
        let (_, decision) =
            xml.split_once("<EvalDecision>").ok_or_else(|| Failure::unavailable(format!("{SIMULATE}: no decision")))?;
        Ok(decision.starts_with("allowed<"))
    }

    /// How many the role of this name has.
    pub async fn managed_policies(&self, role: &str) -> Result<usize> {
        Ok(self.call("iam:ListAttachedRolePolicies", &[("RoleName", role)]).await?.matches("<PolicyArn>").count())
    }

    async fn call(&self, action: &str, fields: &[(&str, &str)]) -> Result<String> {
        let form = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("Action", action.trim_start_matches("iam:")), ("Version", "2010-05-08")])
            .extend_pairs(fields)
            .finish();
        let reply = self.0.request("POST", "/", &[("content-type", "application/x-www-form-urlencoded")], form).await;
        let xml = reply.and_then(|reply| reply.success(action)).map_err(|fault| Failure::unavailable(fault.detail))?;
        Ok(String::from_utf8_lossy(&xml).into())
    }
}
