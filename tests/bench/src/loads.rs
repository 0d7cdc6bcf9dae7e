//! Pontoon alone, under larger inputs, costly messages and a backlog.

use std::time::{Duration, Instant};

use pontoon_runtime::costly::loads;
use pontoon_runtime::event::held;

use crate::cloud::Cloud;
use crate::contender::{Contender, TIMEOUT, Warm, ingest, median, peak_mib};
use crate::job::{Batch, OUTBOX, SOURCE, routes};
use crate::{ROUNDS, print_header};

pub async fn scale() {
    print_header(&["Batch", "Body", "Routes", "Event", "Cold start", "Warm batch", "CPU per message", "Peak memory"]);
    let cases = [(100, 1, 1), (1000, 1, 1), (100, 10, 1), (100, 1, 10), (100, 1, 100), (3200, 1, 1), (6, 900, 1)];
    for (size, kilobytes, count) in cases {
        let (cloud, batch) = (Cloud::in_use(routes(count, ""), Duration::ZERO).await, Batch::new(size, kilobytes));
        let mut cold = Vec::new();
        for _ in 0..ROUNDS {
            cold.push(Contender::Ingress.cold(&cloud).await);
        }
        let Warm { batch_ms, cpu_us_per_message: cpu, peak_mib, .. } =
            Contender::Ingress.warm(&cloud, &batch, (20_000 / size / kilobytes).max(5)).await;
        let (megabytes, cold) = (batch.event.len() as f64 / 1e6, median(cold));
        println!(
            "| {size} | {kilobytes} KB | {count} | {megabytes:.1} MB | {cold:.0} ms | {batch_ms:.1} ms | {cpu:.0} µs | {peak_mib:.0} MiB |"
        );
    }
}

/// Each round is a new process, so that its peak memory is this batch's.
pub async fn costly() {
    print_header(&["Message", "Outcome", "CPU for its batch", "Peak memory"]);
    for load in loads() {
        let cloud = Cloud::in_use(vec![load.routes("queue_name: orders-0")], Duration::ZERO).await;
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

pub async fn drain() {
    print_header(&["Backlog", "`partitions`", "`max_in_flight`", "Records a second", "CPU per record", "Peak memory"]);
    for (batches, partitions, in_flight) in [(50, 4, 100), (500, 4, 100), (500, 4, 500), (500, 32, 500)] {
        let keys = format!("{OUTBOX}, partitions: {partitions}, policy: {{ max_in_flight: {in_flight} }}");
        let cloud = Cloud::in_use(routes(1, &keys), Duration::ZERO).await;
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
        let (rate, cpu, memory) = (records / seconds, cpu / records, peak_mib(&drainer));
        println!("| {records} | {partitions} | {in_flight} | {rate:.0} | {cpu:.0} µs | {memory:.0} MiB |");
    }
}
