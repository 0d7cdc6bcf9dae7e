//! CloudWatch metrics, as log lines in the embedded metric format: they cost no request.

use std::io::Write;

use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Timestamp};
use pontoon_engine::{Report, Tally};
use serde_json::{Value, json};

const NAMESPACE: &str = "Pontoon";
const AGE: &str = "oldest_age_ms";

pub(crate) struct Metrics {
    stack: String,
    function: &'static str,
}

/// `received`, then the count of each fate, which add up to it.
pub(crate) fn counts(tally: &Tally) -> impl Iterator<Item = (String, u64)> {
    let fates = tally.counts().map(|(fate, count)| (fate.to_string(), count));
    std::iter::once(("received".to_owned(), tally.received())).chain(fates)
}

impl Metrics {
    pub fn new(stack: &str, function: &'static str) -> Self {
        Self { stack: stack.into(), function }
    }

    /// `swept` says that a drainer has looked at every partition.
    pub fn publish(&self, report: &Report, swept: bool) {
        let text: String = self.lines(report, swept, SystemClock.now()).map(|line| format!("{line}\n")).collect();
        // Messages have been settled, and a closed log must not undo that.
        let _ = std::io::stdout().write_all(text.as_bytes());
    }

    /// One for each route, and one about the function itself if there is anything to say.
    fn lines(&self, report: &Report, swept: bool, now: Timestamp) -> impl Iterator<Item = Value> {
        let routes = report.routes.iter().map(move |(route, tally)| {
            let age = u64::try_from(tally.oldest.as_millis()).unwrap_or(u64::MAX);
            let others = [("broken_stores".into(), tally.broken_stores), (AGE.into(), age)];
            self.line(Some(route), counts(tally).chain(others), now)
        });
        let own = [("config_refused".into(), report.config_refused.into()), ("sweeps".into(), swept.into())];
        routes.chain((report.config_refused || swept).then(|| self.line(None, own, now)))
    }

    fn line(&self, route: Option<&str>, values: impl IntoIterator<Item = (String, u64)>, now: Timestamp) -> Value {
        let mut line = json!({"stack": self.stack, "function": self.function});
        let mut dimensions = vec![json!(["stack", "function"])];
        if let Some(route) = route {
            line["route"] = route.into();
            dimensions.push(json!(["stack", "function", "route"]));
        }
        let mut metrics = Vec::new();
        for (name, value) in values {
            // CloudWatch bills each metric that has data, so a zero stays in the log alone.
            if value > 0 {
                metrics.push(json!({"Name": name, "Unit": if name == AGE { "Milliseconds" } else { "Count" }}));
            }
            line[name] = value.into();
        }
        let directive = json!({"Namespace": NAMESPACE, "Dimensions": dimensions, "Metrics": metrics});
        line["_aws"] = json!({"Timestamp": now, "CloudWatchMetrics": [directive]});
        line
    }
}
