//! CloudWatch metrics, as log lines in the embedded metric format: they cost no request.

use std::collections::BTreeMap;
use std::io::Write;

use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Timestamp};
use pontoon_engine::{Report, Tally};
use serde::Serialize;

const NAMESPACE: &str = "Pontoon";
const BY_ROUTE: &[&str] = &["stack", "function", "route"];
const BY_FUNCTION: &[&str] = &["stack", "function"];
const BY_STACK: &[&str] = &["stack"];
const HELD_PERCENT: &str = "held_percent";
const SWEEPS: &str = "sweeps";

/// An alarm cannot add routes up, so what the template's alarms watch is also filed without one.
const ALARMED: [(&[&str], &[&str]); 2] = [
    (BY_FUNCTION, &["oldest_age_seconds", HELD_PERCENT, SWEEPS]),
    (BY_STACK, &["dead_lettered", "broken_stores", "config_refused"]),
];

type Values = BTreeMap<&'static str, u64>;

pub(crate) struct Metrics {
    stack: String,
    function: &'static str,
}

#[derive(Serialize)]
struct Line<'a> {
    stack: &'a str,
    function: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    route: Option<&'a str>,
    #[serde(flatten)]
    values: Values,
    #[serde(rename = "_aws")]
    metadata: Metadata,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Metadata {
    timestamp: Timestamp,
    cloud_watch_metrics: Vec<Directive>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Directive {
    namespace: &'static str,
    dimensions: [&'static [&'static str]; 1],
    metrics: Vec<Metric>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Metric {
    name: &'static str,
}

/// `received`, and the count of each fate, which add up to it.
pub(crate) fn counts(tally: &Tally) -> Values {
    tally.counts().map(|(fate, count)| (fate.into(), count)).chain([("received", tally.received())]).collect()
}

impl Metrics {
    pub fn new(stack: &str, function: &'static str) -> Self {
        Self { stack: stack.into(), function }
    }

    /// `swept` says whether a drainer that set out to look at every partition did so.
    pub fn publish(&self, report: &Report, swept: Option<bool>) {
        let mut text = String::new();
        for line in self.lines(report, swept, SystemClock.now()) {
            text.extend([&serde_json::to_string(&line).expect("a line has string keys"), "\n"]);
        }
        // Messages have been settled, and a closed log must not undo that.
        let _ = std::io::stdout().write_all(text.as_bytes());
    }

    /// One for each route, and one about the function itself if there is anything to say.
    fn lines<'a>(&'a self, report: &'a Report, swept: Option<bool>, now: Timestamp) -> impl Iterator<Item = Line<'a>> {
        let routes = report.routes.iter().map(move |(route, tally)| {
            let held: u64 = tally.counts().filter(|(fate, _)| fate.is_held()).map(|(_, count)| count).sum();
            let mut values = counts(tally);
            values.extend([("broken_stores", tally.broken_stores), ("oldest_age_seconds", tally.oldest.as_secs())]);
            values.extend((100 * held).checked_div(tally.received()).map(|percent| (HELD_PERCENT, percent)));
            self.line(Some(route), values, now)
        });
        let mut own = Values::from([("config_refused", report.config_refused.into())]);
        own.extend(swept.map(|swept| (SWEEPS, swept.into())));
        routes.chain((report.config_refused || swept.is_some()).then(|| self.line(None, own, now)))
    }

    fn line<'a>(&'a self, route: Option<&'a str>, values: Values, timestamp: Timestamp) -> Line<'a> {
        let by_route: Vec<_> = values.keys().copied().filter(|name| route.is_some() && *name != HELD_PERCENT).collect();
        // CloudWatch bills each metric that has data, so a zero stays in the log alone, unless an alarm needs it.
        let has_data =
            |name: &&str| values.get(name).is_some_and(|value| *value > 0 || [HELD_PERCENT, SWEEPS].contains(name));
        let directives = [(BY_ROUTE, &by_route[..])].into_iter().chain(ALARMED).map(|(dimensions, names)| Directive {
            namespace: NAMESPACE,
            dimensions: [dimensions],
            metrics: names.iter().copied().filter(has_data).map(|name| Metric { name }).collect(),
        });
        let cloud_watch_metrics = directives.filter(|directive| !directive.metrics.is_empty()).collect();
        let metadata = Metadata { timestamp, cloud_watch_metrics };
        Line { stack: &self.stack, function: self.function, route, values, metadata }
    }
}
