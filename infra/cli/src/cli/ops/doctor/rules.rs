//! Drift between the `mqtt` receivers and IoT Core's topic rules.

use pontoon_engine::operator::{Drift, DriftKind};

use crate::cli::exit::Result;
use crate::cli::ops::deployment::Deployment;
use crate::cli::ops::findings::Findings;

const SYNC: &str = "run `pontoon config apply`, or wait a few minutes; if it stays, the drainer's log says why";

pub(super) async fn check(deployment: &Deployment, findings: &mut Findings) -> Result<()> {
    let rules = deployment.settings.iot_rules(&deployment.aws);
    for Drift { kind, rule, subscription, .. } in deployment.bridge.subscription_drift(&rules).await? {
        let rule = rule.unwrap_or_default();
        let subject = subscription.map_or(rule.clone(), |it| format!("{} of the receiver {}", it.filter, it.receiver));
        match kind {
            DriftKind::Missing => {
                findings.error(
                    "rule_missing",
                    &subject,
                    "it has no topic rule, so its messages are not received",
                    SYNC,
                );
            }
            DriftKind::Altered => {
                findings.error("rule_altered", &subject, format!("its rule {rule} was edited or disabled"), SYNC);
            }
            DriftKind::Unwanted => {
                findings.warning(
                    "rule_unwanted",
                    &subject,
                    format!("it has left the config, and {rule} remains"),
                    SYNC,
                );
            }
            _ => {
                let problem = "this rule is named like the stack's but is not on record, so Pontoon leaves it alone";
                let fix = format!("if an earlier stack left it: aws iot delete-topic-rule --rule-name {rule}");
                findings.warning("rule_unrecorded", &subject, problem, fix);
            }
        }
    }
    Ok(())
}
