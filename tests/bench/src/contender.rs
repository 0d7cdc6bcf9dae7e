//! Starting a contender, and timing it.

use std::time::{Duration, Instant};

use pontoon_runtime::event::held;
use pontoon_runtime::process::FunctionProcess;

use crate::cloud::{CONFIG_PATH, Cloud};
use crate::job::Batch;

pub const TIMEOUT: Duration = Duration::from_secs(300);
const POWERTOOLS: &str = "tests/bench/powertools";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contender {
    Python,
    TypeScript,
    HardCoded,
    /// Built with the setting that seeds Pontoon's TLS from the kernel alone.
    SameEntropy,
    Ingress,
    /// The ingress function, with the job written in jq.
    Jq,
    Drainer,
}

/// What a run of warm batches took.
#[derive(Clone, Copy, Debug)]
pub struct Warm {
    pub batch_ms: f64,
    pub cpu_us_per_message: f64,
    pub peak_mib: f64,
    /// The part of that which is pages of binaries.
    pub file_mib: f64,
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn peak_mib(process: &FunctionProcess) -> f64 {
    process.peak_memory() as f64 / f64::from(1 << 20)
}

/// Milliseconds for one batch, all of which must be acknowledged.
pub async fn ingest(process: &FunctionProcess, batch: &Batch) -> f64 {
    let started = Instant::now();
    let reply = process.invoke_raw(batch.event.clone(), TIMEOUT).await;
    let elapsed = started.elapsed();
    assert!(reply.as_ref().is_ok_and(|reply| held(reply).is_empty()), "{reply:?}: {:?}", process.logs().first());
    elapsed.as_secs_f64() * 1e3
}

impl Contender {
    pub const IN_RUST: [Self; 4] = [Self::HardCoded, Self::SameEntropy, Self::Jq, Self::Ingress];

    pub fn name(self) -> &'static str {
        match self {
            Self::Python => "Powertools Python",
            Self::TypeScript => "Powertools TypeScript",
            Self::HardCoded => "Hard-coded Rust",
            Self::SameEntropy => "Hard-coded, same entropy",
            Self::Ingress | Self::Drainer => "Pontoon",
            Self::Jq => "Pontoon with jq",
        }
    }

    pub async fn start(self, cloud: &Cloud) -> FunctionProcess {
        self.start_under(&[], cloud).await
    }

    /// Starts it as the last argument of the command line `tool`.
    pub async fn start_under(self, tool: &[&str], cloud: &Cloud) -> FunctionProcess {
        let program = match self {
            Self::Python => ".tools/powertools/bin/python",
            Self::TypeScript => "node",
            Self::HardCoded => "target/speed/hard-coded",
            Self::SameEntropy => "target/same-entropy/speed/hard-coded",
            Self::Ingress | Self::Jq => ".aws-sam/build/IngressFunction/bootstrap",
            Self::Drainer => ".aws-sam/build/DrainerFunction/bootstrap",
        };
        let words = [tool, &[program]].concat();
        let mut command = cloud.command(words[0]);
        command.args(&words[1..]);
        let queues = [
            "INGRESS_QUEUE",
            "INGRESS_BACKSTOP",
            "INGRESS_FIFO_QUEUE",
            "INGRESS_FIFO_BACKSTOP",
            "MQTT_QUEUE",
            "MQTT_BACKSTOP",
            "SAMPLE_OUT_QUEUE",
            "WEBHOOK_QUEUE",
        ];
        let names =
            ["STACK", "STATE_TABLE", "OUTBOX_TABLE", "DLQ_TABLE", "BUCKET", "MQTT_RULE_PREFIX", "MQTT_RULE_ROLE"];
        match self {
            Self::Python => command.env("PYTHONPATH", POWERTOOLS).args(["-m", "awslambdaric", "handler.handler"]),
            Self::TypeScript => command.arg(format!("{POWERTOOLS}/dist/bootstrap.js")),
            Self::HardCoded | Self::SameEntropy => &mut command,
            Self::Ingress | Self::Jq | Self::Drainer => command
                .envs(
                    queues
                        .map(|name| (format!("PONTOON_{name}"), format!("arn:aws:sqs:us-east-1:000000000000:{name}"))),
                )
                .envs(names.map(|name| (format!("PONTOON_{name}"), "bench")))
                .env("PONTOON_CONFIG_PATH", CONFIG_PATH),
        };
        FunctionProcess::start(command).await
    }

    /// Milliseconds from starting the process to its answer to a batch of ten.
    pub async fn cold(self, cloud: &Cloud) -> f64 {
        let (batch, process) = (Batch::new(10, 1), self.start(cloud).await);
        let elapsed = process.init_duration().as_secs_f64() * 1e3 + ingest(&process, &batch).await;
        batch.check(std::mem::take(&mut cloud.account.lock().delivered), 1);
        elapsed
    }

    /// Runs `batch` this many `times` on a new process, after a tenth as many to warm it. The
    /// cloud's count of requests is left at what the timed ones made.
    pub async fn warm(self, cloud: &Cloud, batch: &Batch, times: usize) -> Warm {
        let (process, warming) = (self.start(cloud).await, times.div_ceil(10));
        for _ in 0..warming {
            ingest(&process, batch).await;
        }
        cloud.account.lock().requests.clear();
        let (cpu_before, mut batches) = (process.cpu_time(), Vec::new());
        for _ in 0..times {
            batches.push(ingest(&process, batch).await);
        }
        let cpu_us_per_message = (process.cpu_time() - cpu_before).as_secs_f64() * 1e6 / (times * batch.size) as f64;
        batch.check(std::mem::take(&mut cloud.account.lock().delivered), warming + times);
        let file_mib = process.file_memory() as f64 / f64::from(1 << 20);
        Warm { batch_ms: median(batches), cpu_us_per_message, peak_mib: peak_mib(&process), file_mib }
    }
}
