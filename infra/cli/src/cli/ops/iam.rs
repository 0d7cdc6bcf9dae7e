//! What IAM says that a function's role may do.

use pontoon_signed::services::iam;

use super::deployment::Deployment;
use crate::cli::exit::{Failure, Result};

const SIMULATE: &str = "iam:SimulatePrincipalPolicy";

pub(super) struct Iam(iam::Iam);

impl Iam {
    pub fn new(deployment: &Deployment) -> Self {
        Self(iam::Iam::new(deployment.aws.settings(Some(iam::region_in(&deployment.settings.stack.partition)))))
    }

    /// By the role's own policies. A policy on the resource is not looked at.
    pub async fn allows(&self, role: &str, action: &str, arn: &str) -> Result<bool> {
        let decision = self.0.simulate_principal_policy(role, action, &arn.replace('*', "any")).await;
        let decision = decision.map_err(|error| Failure::of_call(SIMULATE, &error))?;
        decision.ok_or_else(|| Failure::unavailable(format!("{SIMULATE}: no decision")))
    }

    /// How many the role of this name has.
    pub async fn managed_policies(&self, role: &str) -> Result<usize> {
        let count = self.0.count_attached_role_policies(role).await;
        count.map_err(|error| Failure::of_call("iam:ListAttachedRolePolicies", &error))
    }
}
