//! `pontoon preflight`: parameter values that CloudFormation takes, and that a service would refuse
//! partway through the deploy. The template's own rules cannot compare numbers or look at a queue.

use std::collections::BTreeMap;

use pontoon_aws::Aws;
use pontoon_core::port::config::Document;
use pontoon_core::route::is_fifo;
use pontoon_core::text::unknown;
use serde_json::Value;

use super::deployment::StackOptions;
use super::doctor::queues::{check_region, check_visibility, judge_visibility};
use super::findings::Findings;
use super::output::Format;
use super::queue::Queue;
use crate::cli::Extend;
use crate::cli::exit::{Exit, Result};
use crate::cli::needs::{DESTINATIONS, SOURCES, too_long};
use crate::cli::terminal::note;

const TEMPLATE: &str = include_str!("../../../../../template.yaml");
/// What a batch may hold without a window, and from a FIFO queue.
pub(super) const MAX_PLAIN_BATCH: u64 = 10;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "overrides")]
pub(super) struct Preflight {
    /// What you will pass to `sam deploy`. The rest keep their deployed values, or else their defaults
    #[arg(long, value_name = "NAME=VALUE", num_args = 1..)]
    parameter_overrides: Vec<String>,
}

/// The template's parameters, by name.
struct Values(BTreeMap<String, String>);

impl Preflight {
    pub async fn run(self, options: &StackOptions, extend: Extend, mut format: Format) -> Result {
        let (aws, region) = options.aws().await?;
        let (mut values, mut deployed) = (Values::defaults(), String::new());
        match options.connect(extend).await {
            Ok(deployment) => {
                format = format.acting_on(deployment.target());
                deployment.parameter(SOURCES).clone_into(&mut deployed);
                values.0.extend(deployment.parameters);
            }
            Err(failure) if failure.exit == Exit::Usage && format.json => {}
            Err(failure) if failure.exit == Exit::Usage => {
                note(format!("Checking a first deploy in {region}: {}.", failure.message))
            }
            Err(failure) => return Err(failure),
        }
        // SAM takes them as separate arguments or in one.
        self.parameter_overrides.iter().flat_map(|it| it.split_whitespace()).try_for_each(|pair| values.set(pair))?;

        let mut findings = Findings::default();
        values.check_own(&mut findings)?;
        values.check_places(&deployed, &mut findings);
        values.check_sources(&aws, &region, &mut findings).await?;
        findings.print(&format)
    }
}

impl Values {
    fn defaults() -> Self {
        let section = TEMPLATE.split_once("\nParameters:").and_then(|(_, rest)| rest.split_once("\nRules:"));
        let section = Document::new("template.yaml", section.expect("the template has both sections").0);
        let mut read = pontoon_config::read_file::<BTreeMap<String, Value>>(&section).expect("the template is sound");
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        Self(read.remove(0).into_iter().map(|(name, parameter)| (name, text(&parameter["Default"]))).collect())
    }

    fn set(&mut self, pair: &str) -> Result<()> {
        let long = pair.strip_prefix("ParameterKey=").and_then(|rest| rest.split_once(",ParameterValue="));
        let (name, value) = long
            .or(pair.split_once('='))
            .ok_or_else(|| Exit::Usage.because(format!("write NAME=VALUE, and not `{pair}`")))?;
        if !self.0.contains_key(name) {
            return Err(Exit::Usage.because(unknown("parameter", name, self.0.keys().map(String::as_str))));
        }
        self.0.insert(name.into(), value.trim_matches(['"', '\'']).into());
        Ok(())
    }

    fn number(&self, name: &str) -> Result<u64> {
        let text = &self.0[name];
        text.parse().map_err(|_| Exit::Usage.because(format!("{name} is `{text}`, and must be a whole number")))
    }

    fn sources(&self) -> Vec<String> {
        self.0[SOURCES].split(',').filter(|arn| !arn.is_empty()).map(Into::into).collect()
    }

    fn check_own(&self, findings: &mut Findings) -> Result<()> {
        let (visibility, timeout) = (self.number("VisibilityTimeout")?, self.number("FunctionTimeout")?);
        judge_visibility("the stack's own queues", visibility, timeout, self.number("BatchWindow")?, findings);
        check_batch("", self.number("BatchSize")?, self.number("BatchWindow")?, findings);
        if self.0["VpcSubnetIds"].is_empty() != self.0["VpcSecurityGroupIds"].is_empty() {
            findings.error(
                "vpc",
                "VpcSubnetIds",
                "a function needs both subnets and security groups",
                "give both, or neither",
            );
        }
        for (name, problem) in
            [SOURCES, DESTINATIONS].into_iter().filter_map(|it| Some((it, too_long(it, &self.0[it])?)))
        {
            findings.error("too_long", name, problem, "move some to `pontoon attach`");
        }
        Ok(())
    }

    /// CloudFormation makes a queue's new trigger before it deletes the old, and Lambda allows only one.
    fn check_places(&self, deployed: &str, findings: &mut Findings) {
        let places: Vec<_> = self.0[SOURCES].split(',').collect();
        for (place, arn) in places.iter().enumerate().filter(|(_, arn)| !arn.is_empty()) {
            if places[..place].contains(arn) {
                findings.error("source_repeated", arn, "it is listed twice, and can have one trigger", "list it once");
            } else if let Some(old) = deployed.split(',').position(|old| old == *arn).filter(|old| *old != place) {
                let problem =
                    format!("it moves from place {} to place {} of {SOURCES}, which fails", old + 1, place + 1);
                findings.error("source_moved", arn, problem, "leave a removed queue's place empty, as in A,,C");
            }
        }
    }

    async fn check_sources(&self, aws: &Aws, region: &str, findings: &mut Findings) -> Result<()> {
        let (size, window) = (self.number("SourceBatchSize")?, self.number("SourceBatchWindow")?);
        let (sources, timeout) = (self.sources(), self.number("FunctionTimeout")?);
        if !sources.is_empty() {
            check_batch("Source", size, window, findings);
        }
        for (arn, queue) in Queue::read_all(aws, &sources).await {
            check_region(arn, region, findings);
            if is_fifo(arn) && (size > MAX_PLAIN_BATCH || window > 0) {
                let fix =
                    "leave SourceBatchSize and SourceBatchWindow at their defaults, or move it to `pontoon attach`";
                findings.error("batch", arn, "a FIFO queue takes batches of ten at most, and no window", fix);
            }
            match findings.checked(arn, queue) {
                Some(Some(queue)) => check_visibility(arn, &queue, timeout, window, findings),
                Some(None) => findings.error("source_missing", arn, "the queue does not exist", "create it first"),
                None => {}
            }
        }
        Ok(())
    }
}

/// `prefix` is what the names of the two parameters begin with.
pub(super) fn check_batch(prefix: &str, size: u64, window: u64, findings: &mut Findings) {
    if size > MAX_PLAIN_BATCH && window == 0 {
        let problem = format!("Lambda refuses a batch of {size} with no window");
        findings.error(
            "batch",
            &format!("{prefix}BatchSize"),
            problem,
            format!("set {prefix}BatchWindow to 1 or more"),
        );
    }
}
