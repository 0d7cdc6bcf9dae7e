//! What AWS would bill for each mode and source, and for an idle stack.

use std::time::{Duration, Instant};

use pontoon_runtime::event::{event, held};
use pontoon_runtime::process::FunctionProcess;
use pontoon_runtime::stream_events::kinesis_record;
use serde_json::{Value, json};

use crate::cloud::{Cloud, SECRET};
use crate::contender::{Contender, TIMEOUT};
use crate::job::{Batch, OUTBOX, routes};
use crate::print_header;

const MESSAGES: usize = 1000;
const SQS_RECEIVER: &str = "transport: sqs, options: { queue_name: orders-0 }";
const COLUMNS: [&str; 5] = ["Invocations", "Function time", "SQS sends", "Write units", "Read units"];

#[derive(Clone, Copy, Debug)]
enum Source {
    Queue,
    Kinesis,
    /// Only as far as the webhook queue. From there a message costs what any queue's does.
    Webhook,
}

impl Source {
    fn receiver(self) -> &'static str {
        match self {
            Self::Queue => SQS_RECEIVER,
            Self::Kinesis => "transport: kinesis, options: { stream_name: clicks }",
            Self::Webhook => {
                "transport: webhook, options: { path: /in, verify: { scheme: token, secret: { secret: key } } }"
            }
        }
    }

    /// The event of the `round`th batch.
    fn event(self, batch: &Batch, round: usize) -> bytes::Bytes {
        let record = |(nth, order): (usize, &Value)| {
            kinesis_record(round * batch.size + nth, &order["id"].to_string(), order.to_string())
        };
        let event = match self {
            Self::Queue => return batch.event.clone(),
            Self::Kinesis => event(batch.orders.iter().enumerate().map(record)),
            Self::Webhook => json!({
                "version": "2.0",
                "rawPath": "/in",
                "headers": { "authorization": SECRET },
                "requestContext": { "requestId": round.to_string(), "http": { "method": "POST", "path": "/in" } },
                "body": batch.orders[0].to_string(),
            }),
        };
        event.to_string().into()
    }
}

/// Counts what a stack does from one [`Meter::read`] to the next.
struct Meter {
    cloud: Cloud,
    invocations: usize,
    busy: Duration,
}

impl Meter {
    async fn start(routes: Vec<String>) -> Self {
        Self { cloud: Cloud::in_use(routes, Duration::ZERO).await, invocations: 0, busy: Duration::ZERO }
    }

    async fn invoke(&mut self, function: &FunctionProcess, event: impl Into<bytes::Bytes>) -> Value {
        let started = Instant::now();
        let reply = function.invoke_raw(event, TIMEOUT).await.expect("a reply");
        (self.invocations, self.busy) = (self.invocations + 1, self.busy + started.elapsed());
        reply
    }

    /// The cells of [`COLUMNS`].
    fn read(&mut self) -> String {
        let account = &mut *self.cloud.account.lock();
        let [writes, reads] = [&mut account.table.write_units, &mut account.table.read_units].map(std::mem::take);
        let requests = std::mem::take(&mut account.requests);
        let sends: usize = requests.iter().filter(|(name, _)| name.starts_with("SendMessage")).map(|it| it.1).sum();
        let (invocations, busy) = (std::mem::take(&mut self.invocations), std::mem::take(&mut self.busy).as_millis());
        format!("{invocations} | {busy} ms | {sends} | {writes} | {reads}")
    }
}

pub async fn all() {
    print_header(&[&["Source", "Mode", "Batch"][..], &COLUMNS].concat());
    for (keys, size) in [("", 10), ("", 100), (OUTBOX, 10), (OUTBOX, 100)] {
        traffic(Source::Queue, keys, size).await;
    }
    traffic(Source::Kinesis, "", 100).await;
    traffic(Source::Webhook, "", 1).await;
    print_header(&[&["An idle minute"][..], &COLUMNS].concat());
    for keys in ["", OUTBOX] {
        idle(keys).await;
    }
}

fn mode(keys: &str) -> &'static str {
    if keys == OUTBOX { "`shared_outbox`" } else { "`direct_hold`" }
}

/// The drainer runs after every batch, as it does when it keeps up. A first thousand messages warm the functions.
async fn traffic(source: Source, keys: &str, size: usize) {
    let mut meter = Meter::start(vec![routes(1, keys).concat().replace(SQS_RECEIVER, source.receiver())]).await;
    let (ingress, drainer) =
        (Contender::Ingress.start(&meter.cloud).await, Contender::Drainer.start(&meter.cloud).await);
    let (batches, mut cells) = (MESSAGES / size, String::new());
    for rounds in [0..batches, batches..2 * batches] {
        for round in rounds {
            let reply = meter.invoke(&ingress, source.event(&Batch::new(size, 1), round)).await;
            let is_taken = reply.get("statusCode").map_or_else(|| held(&reply).is_empty(), |status| status == 200);
            assert!(is_taken, "{reply}: {:?}", ingress.logs().last());
            if keys == OUTBOX {
                meter.invoke(&drainer, "{}").await;
            }
        }
        let delivered = std::mem::take(&mut meter.cloud.account.lock().delivered);
        match source {
            Source::Webhook => assert_eq!(delivered.len(), MESSAGES),
            _ => Batch::new(size, 1).check(delivered, batches),
        }
        cells = meter.read();
    }
    println!("| {source:?} | {} | {size} | {cells} |", mode(keys));
}

/// The schedule's runs are further apart than `ConfigTtl`, so each looks at the config.
async fn idle(keys: &str) {
    let mut meter = Meter::start(routes(1, keys)).await;
    let drainer = Contender::Drainer.start_under(&["env", "PONTOON_CONFIG_TTL=0"], &meter.cloud).await;
    let mut cells = String::new();
    for _ in 0..3 {
        let reply = meter.invoke(&drainer, r#"{"wake": "schedule"}"#).await;
        assert_eq!(reply["error"], Value::Null);
        cells = meter.read();
    }
    println!("| One route, {} | {cells} |", mode(keys));
}
