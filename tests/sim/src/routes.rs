//! The three routes of every run, in the shape that the operator last gave them.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use pontoon_core::route::{QueueRef, Rate, Stack};
use serde_json::{Value, json};

use crate::scenario::{Scenario, Splitting};

pub(crate) const MAX_ATTEMPTS: u32 = 3;
pub(crate) const REPLAY_BUDGET: Duration = Duration::from_secs(60);
pub(crate) const RATE: (usize, Duration) = (25, Duration::from_secs(10));
pub(crate) const CEILING: usize = 3;
pub(crate) const SEND_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) const WORKERS: [&str; 3] = ["worker1", "worker2", "worker3"];
pub(crate) const VIEWERS: [&str; 3] = ["viewer1", "viewer2", "viewer3"];
/// Each is also a binding.
pub(crate) const LONE_SENDERS: [&str; 4] = ["plain", "stored", "direct", "optional"];
/// These have an address for each tenant, and the scenario's limits.
pub(crate) const LIMITED_SENDERS: [&str; 2] = ["plain", "stored"];

/// Whether `partition` holds a stream's messages, which have yet to pass their route.
pub(crate) fn is_parking(partition: &str) -> bool {
    partition.contains("/@parked/")
}

pub(crate) fn binding_of(sender: &str) -> &str {
    if WORKERS.contains(&sender) { "pool" } else { sender }
}

/// Whether the records of `partition` go to `sender`.
pub(crate) fn serves(partition: &str, sender: &str) -> bool {
    is_parking(partition) || partition.split(['/', '@']).skip(1).any(|level| level == binding_of(sender))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Route {
    /// One destination in either mode, behind the stateful processors.
    Plain,
    /// Standard durables and a shared one.
    Fan,
    LastValue,
}

impl Route {
    pub const ALL: [Self; 3] = [Self::Plain, Self::Fan, Self::LastValue];

    /// The ARN of its queue or stream.
    pub fn source(self, scenario: &Scenario) -> String {
        let stack = Stack::offline();
        if scenario.streams {
            return format!("arn:aws:kinesis:{}:{}:stream/{self}", stack.region, stack.account);
        }
        stack.queue_arn(&QueueRef::named(format!("{self}{}", if scenario.fifo { ".fifo" } else { "" })))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Routes {
    pub plain_outbox: bool,
    partitions: u32,
    prefetch: bool,
    swap: bool,
    pub has_optional: bool,
    workers: BTreeSet<&'static str>,
    pub viewers: BTreeSet<&'static str>,
    table: u32,
    pub max_in_flight: usize,
    max_outbox_depth: Option<usize>,
}

impl Routes {
    pub fn draw(rng: &mut Rng, scenario: &Scenario) -> Self {
        // A full outbox stops a stream, which then repeats records. A calm run would take that for a bug.
        let may_fill = if scenario.streams { !scenario.is_calm() } else { !scenario.weather.is_measured() };
        Self {
            plain_outbox: rng.bool(),
            partitions: rng.u32(1..=4),
            prefetch: false,
            swap: rng.bool(),
            has_optional: rng.bool(),
            workers: WORKERS[..rng.usize(2..=3)].iter().copied().collect(),
            viewers: VIEWERS[..rng.usize(1..=2)].iter().copied().collect(),
            table: 0,
            max_in_flight: [3, 100][rng.usize(..2)],
            max_outbox_depth: (rng.u8(..6) == 0 && may_fill).then_some(30),
        }
    }

    pub fn edit(&mut self, rng: &mut Rng, scenario: &Scenario) {
        let toggle = |set: &mut BTreeSet<_>, member| {
            if !set.insert(member) && set.len() > 1 {
                set.remove(member);
            }
        };
        match rng.u8(..8) {
            0 => self.plain_outbox ^= true,
            1 => self.partitions = rng.u32(1..=4),
            2 => self.prefetch ^= true,
            3 => self.has_optional ^= true,
            4 => toggle(&mut self.workers, WORKERS[rng.usize(..3)]),
            5 if scenario.moves_outbox => self.table ^= 1,
            _ => toggle(&mut self.viewers, VIEWERS[rng.usize(..3)]),
        }
    }

    pub fn document(&self, scenario: &Scenario) -> String {
        let subscribers =
            |ids: &BTreeSet<&str>| Value::from_iter(ids.iter().map(|id| json!({ "id": id, "sender_id": id })));
        let on = |choices: &[(bool, &'static str)]| Value::from_iter(choices.iter().filter(|it| it.0).map(|it| it.1));
        let route = |route: Route, outbox: bool, processors: Value, bindings: Value| {
            json!({
                "id": route.to_string(),
                "receiver_id": route.to_string(),
                "delivery_mode": if outbox { "shared_outbox" } else { "direct_hold" },
                "dispatch_mode": if route == Route::Fan { "fan_out" } else { "single" },
                "partitions": self.partitions,
                "swap_over": (self.swap && outbox).then_some(1),
                "processors": processors,
                "bindings": bindings,
                "archive": scenario.archives.then(|| json!({ "retention": "30d", "keys": { "lot": "header.lot" } })),
                "policy": {
                    "max_in_flight": self.max_in_flight,
                    "max_outbox_depth": self.max_outbox_depth.filter(|_| outbox),
                    "max_replay_attempts": MAX_ATTEMPTS,
                    "replay_budget": format!("{REPLAY_BUDGET:?}"),
                    "send_timeout": format!("{SEND_TIMEOUT:?}"),
                },
            })
        };
        let splits = scenario.splitting.is_some();
        let (of_fan, of_its_bindings) = match scenario.splitting {
            None => (json!(["filter"]), json!([])),
            Some(Splitting::InRoutes) => (json!(["items", "filter"]), json!(["copy"])),
            Some(Splitting::InBindings) => (json!([]), json!(["split", "filter"])),
        };
        let chain = [
            (splits, "split"),
            (true, "filter"),
            (scenario.dedupe, "dedupe"),
            (scenario.breaker && !self.plain_outbox, "breaker"),
            (scenario.tenant_ceiling, "tenant"),
            (scenario.rate_limit, "rate"),
            (true, "probe"),
        ];
        let fan = [(true, "stored"), (true, "direct"), (true, "pool"), (self.has_optional, "optional")];
        let sender = |id: &&str| {
            let mut sender = json!({ "id": id, "transport": "sqs" });
            if LIMITED_SENDERS.contains(id) {
                let rate = |it: Rate| json!({ "max_requests": it.max_requests, "window": format!("{:?}", it.window) });
                sender["rate_limit"] = scenario.sender_rate.map(rate).into();
                sender["max_in_flight"] = scenario.sender_ceiling.then_some(CEILING).into();
            }
            sender
        };
        let receiver = |route: Route| {
            let (transport, option) = if scenario.streams { ("kinesis", "stream_arn") } else { ("sqs", "queue_arn") };
            json!({ "id": route.to_string(), "transport": transport, "options": { option: route.source(scenario) } })
        };
        let unwanted = json!([{ "field": "$.unwanted", "operator": "eq", "value": true }]);
        let document = json!({
            "stores": { "outbox": { "type": "dynamodb", "options": { "table_name": format!("outbox{}", self.table) } } },
            "receivers": Route::ALL.map(receiver),
            "senders": Value::from_iter(LONE_SENDERS.iter().chain(&WORKERS).chain(&VIEWERS).map(sender)),
            "bindings": [
                { "id": "plain", "sender_id": "plain", "address": "{header.x-tenant-id}" },
                { "id": "stored", "sender_id": "stored", "address": "{header.x-tenant-id}", "processors": of_its_bindings },
                { "id": "direct", "sender_id": "direct", "durable": { "prefetch": self.prefetch }, "processors": of_its_bindings },
                { "id": "optional", "sender_id": "optional", "processors": of_its_bindings },
                { "id": "pool", "durable": { "type": "shared", "subscribers": subscribers(&self.workers) }, "processors": of_its_bindings },
                { "id": "latest", "durable": { "type": "last_value", "key": "key", "subscribers": subscribers(&self.viewers) } },
            ],
            "processors": [
                { "id": "split", "type": "split", "options": { "path": "$.items[*]" } },
                { "id": "items", "type": "jq", "options": { "program": ".items[]" } },
                { "id": "copy", "type": "jq", "options": { "program": "." } },
                { "id": "filter", "type": "filter", "options": { "action": "drop", "conditions": unwanted } },
                { "id": "dedupe", "type": "dedupe", "options": { "key": "$.token", "window": "24h" } },
                { "id": "breaker", "type": "circuit_breaker", "options": { "reset_timeout": "5s" } },
                { "id": "tenant", "type": "tenant", "options": { "max_in_flight": CEILING } },
                { "id": "rate", "type": "rate_limit", "options": { "max_requests": RATE.0, "window": format!("{:?}", RATE.1) } },
                { "id": "probe", "type": "validate" },
            ],
            "routes": [
                route(Route::Plain, self.plain_outbox, on(&chain), json!(["plain"])),
                route(Route::Fan, true, of_fan, on(&fan)),
                route(Route::LastValue, true, on(&[(splits, "split"), (true, "filter")]), json!(["latest"])),
            ],
        });
        document.to_string()
    }
}
