//! The soak: traffic through a deployed stack while the network, the processes and the config misbehave.

#![allow(clippy::disallowed_methods, reason = "it times real processes")]

mod ledger;
mod proxy;
mod routes;
mod shard;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use pontoon_core::Clock;
use pontoon_core::time::SystemClock;
use pontoon_e2e::emulator::Emulator;
use pontoon_e2e::paths::repository;
use pontoon_e2e::{Deployment, Function, Queue, Stack};
use serde_json::json;

use crate::ledger::{DESTINATIONS, Ledger, Message, QUEUES, STREAM};
use crate::proxy::Proxy;
use crate::routes::{ARCHIVED, PACE, routes};
use crate::shard::Shard;

const DEFAULT_MESSAGES: usize = 50_000;
const KILLS: &str = "function processes killed";
const ROUND: usize = 500;
/// The emulator slows down as a queue grows, so the producer waits above this.
const MAX_WAITING: usize = 3000;
const PATIENCE: Duration = Duration::from_hours(2);

struct Soak {
    stack: Stack,
    sources: Vec<Queue>,
    shard: Arc<Shard>,
    destinations: Vec<Queue>,
    ledger: Ledger,
    started: Instant,
}

impl Soak {
    /// Takes what has arrived, and returns how much is still at the sources.
    async fn collect(&mut self) -> usize {
        assert!(self.started.elapsed() < PATIENCE, "the stack has stopped making progress");
        SystemClock.sleep(Duration::from_millis(500)).await;
        let waiting = join_all(self.sources.iter().map(Queue::depth)).await.iter().sum::<usize>() + self.shard.lag();
        for (name, taken) in DESTINATIONS.into_iter().zip(join_all(self.destinations.iter().map(Queue::take_all)).await)
        {
            self.ledger
                .arrived
                .entry(name)
                .or_default()
                .extend(taken.iter().filter_map(|it| it.body()).map(Message::of));
        }
        waiting
    }

    fn backlog(&self) -> u64 {
        let listed = self.stack.pontoon("durable list --json").exits(0).json();
        listed["durables"].as_array().into_iter().flatten().filter_map(|durable| durable["backlog"].as_u64()).sum()
    }

    /// A dry run of a replay counts the messages in a route's archive.
    fn audit_history(&self, messages: usize) -> [(&'static str, u64); 2] {
        let (mut archived, mut wrong) = (0, 0);
        for route in ARCHIVED {
            let sent = (0..messages).filter(|n| Message(*n).source().trim_end_matches(".fifo") == route).count();
            let replay = self.stack.pontoon(&format!("replay {route} --since 1d --dry-run --json")).exits(0).json();
            let found = replay["matched"].as_u64().expect("a count");
            (archived, wrong) = (archived + found, wrong + found.abs_diff(sent as u64));
        }
        [("messages archived", archived), ("WRONG: gap in history", wrong)]
    }
}

/// Takes the place of the table's stream. The emulator polls no queue while a drainer that a stream
/// woke is running, which would leave ingress idle for most of the soak.
async fn keep_waking(lambda: aws_sdk_lambda::Client, drainer: String) {
    loop {
        // An invocation fails when its process is killed.
        drop(lambda.invoke().function_name(&drainer).send().await);
        SystemClock.sleep(Duration::from_secs(2)).await;
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let messages =
        std::env::args().nth(1).map_or(DEFAULT_MESSAGES, |count| count.parse().expect("a count of messages"));
    let emulator = Emulator::start().await;
    let (proxy, proxy_url) = Proxy::before(emulator.endpoint()).await;
    let parameters = [("ConfigTtl", 2), ("FunctionTimeout", 15), ("VisibilityTimeout", 20), ("MemorySize", 512)];
    let deployment =
        parameters.into_iter().fold(Deployment::new(), |deployment, (name, value)| deployment.parameter(name, value));
    let as_built = |deployment: Deployment, (function, name)| {
        deployment.binary(function, repository().join(format!(".aws-sam/build/{name}Function/bootstrap")))
    };
    let deployment = Function::ALL.into_iter().zip(["Ingress", "Drainer", "Redrive"]).fold(deployment, as_built);
    let stack = deployment.source_queues(&QUEUES).endpoint(&proxy_url).deploy_on(emulator).await;
    let sources = join_all(QUEUES.map(|name| stack.queue(name))).await;
    let destinations = join_all(DESTINATIONS.map(async |name| stack.queue(&format!("test-{name}")).await)).await;
    stack.put_routes("soak", &routes(0)).await;
    stack.set_triggers(Function::Drainer, false).await;
    for _ in 0..2 {
        tokio::spawn(keep_waking(stack.lambda.clone(), stack.function_name(Function::Drainer).into()));
    }
    let shard = Arc::new(Shard::default());
    tokio::spawn(shard.clone().poll(stack.lambda.clone(), stack.function_name(Function::Ingress).into()));
    let mut soak = Soak { stack, sources, shard, destinations, ledger: Ledger::default(), started: Instant::now() };

    *proxy.dice.lock() = Some(fastrand::Rng::with_seed(0));
    let rounds = messages.div_ceil(ROUND);
    for round in 0..rounds {
        let numbers = round * ROUND..messages.min((round + 1) * ROUND);
        let from = |source| numbers.clone().map(Message).filter(move |message| message.source() == source);
        for (name, queue) in QUEUES.into_iter().zip(&soak.sources) {
            queue.send(from(name).map(Message::outgoing)).await;
        }
        from(STREAM).for_each(|message| soak.shard.put(message));
        if round % 4 == 1 {
            let function = if round % 8 == 1 { Function::Ingress } else { Function::Drainer };
            proxy.count(KILLS, soak.stack.kill(function).await);
        }
        // Eight times in a run, a broken edit is followed by a sound one.
        let edits = (round + 1) * 8 / rounds;
        if edits > round * 8 / rounds {
            soak.stack.put_routes("soak", "routes: [{ id: broken }]").await;
            soak.collect().await;
            soak.stack.put_routes("soak", &routes(edits)).await;
            proxy.count("config changes", 2);
            eprintln!("{} sent after {:.0?}", (round + 1) * ROUND, soak.started.elapsed());
        }
        while soak.collect().await > MAX_WAITING {}
    }
    while soak.collect().await > 0 || soak.backlog() > 0 {}
    *proxy.dice.lock() = None;
    // A subscriber that has just joined has no backlog until a sweep catches it up.
    soak.stack.invoke(Function::Drainer, &json!({})).await.expect("a last sweep");
    while soak.backlog() > 0 {
        soak.collect().await;
    }
    soak.collect().await;

    let letters = soak.stack.dead_letters(&json!({})).await;
    soak.ledger.dead_letters =
        letters.iter().filter_map(|it| it["body"].as_str()).map(|body| Message::of(body).0.0).collect();
    let mut figures = soak.ledger.audit(messages);
    figures.extend(soak.audit_history(messages));
    let busiest = proxy.most_paced_within(PACE.1);
    figures.insert("paced sends in the busiest window", busiest as u64);
    figures.insert("WRONG: sends over the rate limit", busiest.saturating_sub(PACE.0) as u64);
    figures.extend(proxy.counts.lock().clone());
    figures.extend([("messages sent", messages as u64), ("seconds", soak.started.elapsed().as_secs())]);
    figures.iter().for_each(|(what, count)| println!("{count:>9} {what}"));
    let wrong = figures.iter().any(|(what, count)| what.starts_with("WRONG") && *count > 0);
    assert!(figures.get(KILLS) > Some(&0), "no process was killed, so the run shows little; send more messages");
    if wrong { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
