//! The benchmark. `tests/bench/run` builds the contenders, and then runs this from the repository's root.

#![allow(clippy::disallowed_methods, reason = "it times real processes")]

mod chart;
mod cloud;
mod compare;
mod contender;
mod job;
mod loads;
mod requests;
mod table;
mod tls;

use crate::contender::Contender;

/// The less the stand-in costs, the less it slows the contenders.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Contenders take turns, so that a noisy spell hits them all.
const ROUNDS: usize = 5;
const USUAL_PARTS: [&str; 6] = ["compare", "instructions", "scale", "costly", "drain", "requests"];

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let named = Vec::from_iter(std::env::args().skip(1));
    let parts = if named.is_empty() { USUAL_PARTS.into() } else { Vec::from_iter(named.iter().map(String::as_str)) };
    for part in parts {
        match part {
            "compare" => {
                compare::side_by_side(&[&[Contender::Python, Contender::TypeScript][..], &Contender::IN_RUST].concat())
                    .await;
            }
            "compare-rust" => compare::side_by_side(&Contender::IN_RUST).await,
            "instructions" => compare::instructions().await,
            "profile" => compare::for_a_profiler().await,
            "scale" => loads::scale().await,
            "costly" => loads::costly().await,
            "drain" => loads::drain().await,
            "requests" => requests::all().await,
            unknown => {
                eprintln!(
                    "there is no part {unknown:?}; the parts are {}, compare-rust and profile",
                    USUAL_PARTS.join(", ")
                );
                std::process::exit(2);
            }
        }
    }
}

fn print_header(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}
