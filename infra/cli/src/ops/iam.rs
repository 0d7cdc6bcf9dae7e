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
        let form = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("Action", "SimulatePrincipalPolicy"), ("Version", "2010-05-08"), ("PolicySourceArn", role)])
            .extend_pairs([("ActionNames.member.1", action), ("ResourceArns.member.1", &arn.replace('*', "any"))])
            .finish();
        let reply = self.0.request("POST", "/", &[("content-type", "application/x-www-form-urlencoded")], form).await;
        let xml =
            reply.and_then(|reply| reply.success(SIMULATE)).map_err(|fault| Failure::unavailable(fault.detail))?;
        let xml = String::from_utf8_lossy(&xml);
        let (_, decision) =
            xml.split_once("<EvalDecision>").ok_or_else(|| Failure::unavailable(format!("{SIMULATE}: no decision")))?;
        Ok(decision.starts_with("allowed<"))
    }
}
