//! The contenders side by side.

use std::time::Duration;

use pontoon_core::Clock;
use pontoon_core::time::SystemClock;
use pontoon_runtime::process::{has_ended, signal};

use crate::cloud::{Cloud, ROUND_TRIP};
use crate::contender::{Contender, ingest, median};
use crate::job::{Batch, routes, routes_in_jq};
use crate::{ROUNDS, chart, print_header};

const CHART: &str = "target/performance.svg";

/// The last four `contenders` must be [`Contender::IN_RUST`].
pub async fn side_by_side(contenders: &[Contender]) {
    let mut clouds = Vec::new();
    for routes in [routes(1, ""), routes_in_jq()] {
        clouds.push((Cloud::in_use(routes.clone(), Duration::ZERO).await, Cloud::in_use(routes, ROUND_TRIP * 2).await));
    }
    let (batch, mut samples) = (Batch::new(100, 1), vec![[const { Vec::new() }; 6]; contenders.len()]);
    for _ in 0..ROUNDS {
        for (contender, [cold, cold_far, warm, cpu, memory, files]) in contenders.iter().zip(&mut samples) {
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
            files.push(measured.file_mib);
            if matches!(contender, Contender::Ingress | Contender::Jq) {
                let only_full_sends = [("SendMessageBatch".to_owned(), times * batch.expected.len() / 10)];
                assert_eq!(near.account.lock().requests, only_full_sends.into());
            }
        }
    }

    let medians: Vec<_> = samples.into_iter().map(|measures| measures.map(median)).collect();
    print_header(&[
        "",
        "Cold start",
        "Cold start, slow connect",
        "Warm batch",
        "CPU per message",
        "Peak memory",
        "Of that, binaries",
    ]);
    for (contender, [cold, far, warm, cpu, memory, files]) in contenders.iter().zip(&medians) {
        println!(
            "| {} | {cold:.0} ms | {far:.0} ms | {warm:.1} ms | {cpu:.0} µs | {memory:.1} MiB | {files:.1} MiB |",
            contender.name()
        );
    }
    let [.., default, same_entropy, in_jq, plain] = &medians[..] else { return };
    let pairs = [
        ("Pontoon ÷ hard-coded", plain, default),
        ("Pontoon ÷ same entropy", plain, same_entropy),
        ("With jq ÷ hard-coded", in_jq, default),
    ];
    for (name, ours, theirs) in pairs {
        let ratios = Vec::from_iter(ours.iter().zip(theirs).map(|(a, b)| format!("{:.2}", a / b)));
        println!("| {name} | {} |", ratios.join(" | "));
    }
    let rows = contenders
        .iter()
        .zip(&medians)
        .map(|(it, [cold, _, warm, cpu, memory, _])| (it.name(), [*cold, *warm, *cpu, *memory]));
    let titles = ["Cold start (ms)", "Warm batch of 100 (ms)", "CPU per message (µs)", "Peak memory (MiB)"];
    std::fs::write(CHART, chart::svg(titles, &Vec::from_iter(rows))).expect("a writable target folder");
}

/// Warm batches and nothing else, to be run under `perf record`.
pub async fn for_a_profiler() {
    let (cloud, batch) = (Cloud::in_use(routes(1, ""), Duration::ZERO).await, Batch::new(100, 1));
    for contender in [Contender::HardCoded, Contender::Ingress] {
        println!("{}: {:.1?}", contender.name(), contender.warm(&cloud, &batch, 500).await);
    }
}

/// Counts each contender's instructions in user space, which vary far less from run to run than its CPU time does.
pub async fn instructions() {
    const BATCHES: [usize; 2] = [5, 25];
    print_header(&["", "Instructions per message"]);
    for contender in [Contender::HardCoded, Contender::Jq, Contender::Ingress] {
        let routes = if contender == Contender::Jq { routes_in_jq() } else { routes(1, "") };
        let cloud = Cloud::in_use(routes, Duration::ZERO).await;
        // The difference between two runs leaves the start out.
        let few = count_instructions(contender, &cloud, BATCHES[0]).await;
        let many = count_instructions(contender, &cloud, BATCHES[1]).await;
        println!("| {} | {} |", contender.name(), (many - few) / ((BATCHES[1] - BATCHES[0]) * 100));
    }
}

async fn count_instructions(contender: Contender, cloud: &Cloud, batches: usize) -> usize {
    let (profile, batch) = (format!("target/callgrind.{contender:?}.{batches}"), Batch::new(100, 1));
    let valgrind = ["valgrind", "--tool=callgrind", &format!("--callgrind-out-file={profile}")];
    let process = contender.start_under(&valgrind, cloud).await;
    for _ in 0..batches {
        ingest(&process, &batch).await;
    }
    batch.check(std::mem::take(&mut cloud.account.lock().delivered), batches);
    // Valgrind writes its profile as it ends, unless it is killed.
    signal(process.id(), "TERM");
    while !has_ended(process.id()) {
        SystemClock.sleep(ROUND_TRIP).await;
    }
    let profile = std::fs::read_to_string(profile).expect("Valgrind's profile");
    profile.lines().find_map(|line| line.strip_prefix("totals: ")?.parse().ok()).expect("its total")
}
