//! Runs many seeds on all cores, and prints the totals or the violations.

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};

use clap::Parser;
use parking_lot::Mutex;
use pontoon_sim::{Bug, Totals, Trial};

/// Simulate the real handlers under faults
#[derive(Parser)]
struct Options {
    #[arg(long, default_value_t = 0)]
    first: u64,
    #[arg(long, default_value_t = 100)]
    seeds: u64,
    /// For each seed
    #[arg(long, default_value_t = 1000)]
    messages: usize,
    /// Plant a bug, to see it caught
    #[arg(long)]
    bug: Option<Bug>,
    /// Print every event, and the handlers' own log
    #[arg(long)]
    trace: bool,
}

fn main() -> ExitCode {
    let Options { first, seeds, messages, bug, trace } = Options::parse();
    if trace {
        tracing_subscriber::fmt().without_time().with_target(false).init();
    }
    let (next, totals, violations) = (AtomicU64::new(first), Mutex::new(Totals::default()), AtomicU64::new(0));
    let work = || {
        let claimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for seed in claimed.take_while(|seed| seed - first < seeds) {
            match (Trial { seed, messages, bug }).run() {
                Ok(own) => totals.lock().add(&own),
                Err(violation) => {
                    violations.fetch_add(1, Ordering::Relaxed);
                    println!("{violation}");
                }
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    totals.lock().counts.iter().for_each(|(what, count)| println!("{count:>12} {what}"));
    let violations = violations.into_inner();
    println!("{violations:>12} violations");
    if violations == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
