//! The benchmark. `tests/bench/run` builds the contenders, and then runs this from the repository's root.

#![allow(clippy::disallowed_methods, reason = "it times real processes")]

mod chart;
mod cloud;
mod contender;
mod job;
mod table;
mod tls;

use std::time::{Duration, Instant};

use pontoon_runtime::costly::loads;
use pontoon_runtime::event::held;

use crate::cloud::{Cloud, ROUND_TRIP};
use crate::contender::{Contender, TIMEOUT, Warm, ingest, median, peak_mib};
use crate::job::{Batch, SOURCE, routes, routes_in_jq};

/// Contenders take turns, so that a noisy spell hits them all.
const ROUNDS: usize = 5;
const OUTBOX: &str = "delivery_mode: shared_outbox";
const PARTS: [&str; 6] = ["compare", "compare-rust", "scale", "costly", "drain", "requests"];
const CHART: &str = "target/performance.svg";

#[tokio::main(flavor = "current_thread")]
async fn main() {
    if let Some(unknown) = std::env::args().skip(1).find(|part| !PARTS.contains(&&**part)) {
        eprintln!("there is no part {unknown:?}; the parts are {}", PARTS.join(", "));
        std::process::exit(2);
    }
    let wanted = |part: &str| std::env::args().len() == 1 || std::env::args().any(|argument| argument == part);
    if wanted("compare") {
        compare(&[Contender::Python, Contender::TypeScript, Contender::HardCoded, Contender::Ingress, Contender::Jq])
            .await;
    } else if wanted("compare-rust") {
        compare(&[Contender::HardCoded, Contender::Ingress, Contender::Jq]).await;
    }
    if wanted("scale") {
        scale().await;
    }
    if wanted("costly") {
        costly().await;
    }
    if wanted("drain") {
        drain().await;
    }
    if wanted("requests") {
        count_requests().await;
    }
}

/// A cloud on which some copy has already stored the config, as on any stack that is in use.
async fn cloud_in_use(routes: Vec<String>, connecting: Duration) -> Cloud {
    let cloud = Cloud::start(routes, connecting).await;
    Contender::Drainer.start(&cloud).await.invoke_raw("{}", TIMEOUT).await.expect("a sweep");
    cloud
}

fn print_header(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

async fn compare(contenders: &[Contender]) {
    let mut clouds = Vec::new();
    for routes in [routes(1, ""), routes_in_jq()] {
        clouds.push((cloud_in_use(routes.clone(), Duration::ZERO).await, cloud_in_use(routes, ROUND_TRIP * 2).await));
    }
    let (batch, mut samples) = (Batch::new(100, 1), vec![[const { Vec::new() }; 5]; contenders.len()]);
    for _ in 0..ROUNDS {
        for (contender, [cold, cold_far, warm, cpu, memory]) in contenders.iter().zip(&mut samples) {
            let (near, far) = &clouds[usize::from(*contender == Contender::Jq)];
            for _ in 0..3 {
                cold.push(contender.cold(near).await);
                cold_far.push(contender.cold(far).await);
            }
            let times = match contender {
                Contender::Python => 3,
                Contender::TypeScript => 50,
                _ => 200,
            };
            let measured = contender.warm(near, &batch, times).await;
            warm.push(measured.batch_ms);
            cpu.push(measured.cpu_us_per_message);
            memory.push(measured.peak_mib);
            if matches!(contender, Contender::Ingress | Contender::Jq) {
                let only_full_sends = [("SendMessageBatch".to_owned(), times * batch.expected.len() / 10)];
                assert_eq!(near.account.lock().requests, only_full_sends.into());
            }
        }
    }

    let medians: Vec<_> = samples.into_iter().map(|measures| measures.map(median)).collect();
    print_header(&["", "Cold start", "Cold start, slow connect", "Warm batch", "CPU per message", "Peak memory"]);
    for (contender, [cold, far, warm, cpu, memory]) in contenders.iter().zip(&medians) {
        println!(
            "| {} | {cold:.0} ms | {far:.0} ms | {warm:.1} ms | {cpu:.0} µs | {memory:.0} MiB |",
            contender.name()
        );
    }
    let [.., baseline, plain, in_jq] = &medians[..] else { return };
    for (contender, ours) in [(Contender::Ingress, plain), (Contender::Jq, in_jq)] {
        let ratios = Vec::from_iter(ours.iter().zip(baseline).map(|(a, b)| format!("{:.2}", a / b)));
        println!("| {} ÷ hard-coded | {} |", contender.name(), ratios.join(" | "));
    }
    let rows = contenders
        .iter()
        .zip(&medians)
        .map(|(it, [cold, _, warm, cpu, memory])| (it.name(), [*cold, *warm, *cpu, *memory]));
    let titles = ["Cold start (ms)", "Warm batch of 100 (ms)", "CPU per message (µs)", "Peak memory (MiB)"];
    std::fs::write(CHART, chart::svg(titles, &Vec::from_iter(rows))).expect("a writable target folder");
}

async fn scale() {
    print_header(&["Batch", "Body", "Routes", "Event", "Cold start", "Warm batch", "CPU per message", "Peak memory"]);
    let cases = [(100, 1, 1), (1000, 1, 1), (100, 10, 1), (100, 1, 10), (100, 1, 100), (3200, 1, 1), (6, 900, 1)];
    for (size, kilobytes, count) in cases {
        let (cloud, batch) = (cloud_in_use(routes(count, ""), Duration::ZERO).await, Batch::new(size, kilobytes));
        let mut cold = Vec::new();
        for _ in 0..ROUNDS {
            cold.push(Contender::Ingress.cold(&cloud).await);
        }
        let Warm { batch_ms, cpu_us_per_message: cpu, peak_mib } =
            Contender::Ingress.warm(&cloud, &batch, (20_000 / size / kilobytes).max(5)).await;
        let (megabytes, cold) = (batch.event.len() as f64 / 1e6, median(cold));
        println!(
            "| {size} | {kilobytes} KB | {count} | {megabytes:.1} MB | {cold:.0} ms | {batch_ms:.1} ms | {cpu:.0} µs | {peak_mib:.0} MiB |"
        );
    }
}

/// Each round is a new process, so that its peak memory is this batch's.
async fn costly() {
    print_header(&["Message", "Outcome", "CPU for its batch", "Peak memory"]);
    for load in loads() {
        let cloud = cloud_in_use(vec![load.routes("queue_name: orders-0")], Duration::ZERO).await;
        cloud.account.lock().object = load.body.clone().into();
        let (mut cpu, mut memory) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let ingress = Contender::Ingress.start(&cloud).await;
            let reply = ingress.invoke_raw(load.batch(SOURCE).to_string(), TIMEOUT).await.expect("a reply");
            let sent = std::mem::take(&mut cloud.account.lock().delivered).len();
            assert_eq!((held(&reply).len(), sent), (0, load.sends()), "{}: {:?}", load.name, ingress.logs());
            cpu.push(ingress.cpu_time().as_secs_f64() * 1e3);
            memory.push(peak_mib(&ingress));
        }
        let outcome = if load.is_too_costly { "`too_costly`" } else { "Sent" };
        println!("| {} | {outcome} | {:.0} ms | {:.0} MiB |", load.name, median(cpu), median(memory));
    }
}

async fn drain() {
    print_header(&["Backlog", "Records a second", "CPU per record", "Peak memory"]);
    for batches in [50, 500] {
        let cloud = cloud_in_use(routes(1, OUTBOX), Duration::ZERO).await;
        let (ingress, drainer) = (Contender::Ingress.start(&cloud).await, Contender::Drainer.start(&cloud).await);
        for _ in 0..batches {
            ingest(&ingress, &Batch::new(100, 1)).await;
        }
        let started = Instant::now();
        drainer.invoke_raw("{}", TIMEOUT).await.expect("a sweep");
        let (seconds, delivered) =
            (started.elapsed().as_secs_f64(), std::mem::take(&mut cloud.account.lock().delivered));
        let (records, cpu) = (delivered.len() as f64, drainer.cpu_time().as_secs_f64() * 1e6);
        Batch::new(100, 1).check(delivered, batches);
        println!("| {records} | {:.0} | {:.0} µs | {:.0} MiB |", records / seconds, cpu / records, peak_mib(&drainer));
    }
}

/// For each thousand messages. The drainer runs after every batch, as it does when it keeps up.
async fn count_requests() {
    print_header(&["Mode", "Batch", "Sends", "Write units", "Read units", "Function time"]);
    for (mode, keys) in [("direct_hold", ""), ("shared_outbox", OUTBOX)] {
        for size in [10, 100] {
            let cloud = cloud_in_use(routes(1, keys), Duration::ZERO).await;
            let (ingress, drainer) = (Contender::Ingress.start(&cloud).await, Contender::Drainer.start(&cloud).await);
            let thousand = async || {
                let mut busy_ms = 0.0;
                for _ in 0..1000 / size {
                    busy_ms += ingest(&ingress, &Batch::new(size, 1)).await;
                    let started = Instant::now();
                    if !keys.is_empty() {
                        drainer.invoke_raw("{}", TIMEOUT).await.expect("a sweep");
                    }
                    busy_ms += started.elapsed().as_secs_f64() * 1e3;
                }
                let account = &mut *cloud.account.lock();
                Batch::new(size, 1).check(std::mem::take(&mut account.delivered), 1000 / size);
                let units = [&mut account.table.write_units, &mut account.table.read_units].map(std::mem::take);
                (account.requests.remove("SendMessageBatch").unwrap_or(0), units, busy_ms)
            };
            thousand().await;
            let (sends, [writes, reads], busy_ms) = thousand().await;
            println!("| `{mode}` | {size} | {sends} | {writes} | {reads} | {busy_ms:.0} ms |");
        }
    }
}
