//! A deterministic simulator of the real handlers.
//!
//! One seed picks the routes, the traffic and the faults. Copies of ingress, the drainer and redrive
//! race on one thread under paused time, while a ledger watches every send and store call. Then the
//! faults stop, and everything must arrive. If the routes have an archive, all of it is then found and replayed.

mod actors;
mod audit;
mod bugs;
mod copy;
mod destination;
mod history;
mod ledger;
mod operator;
mod packs;
mod progress;
mod routes;
mod scenario;
mod shards;
mod stores;
mod world;

pub use audit::Totals;
pub use bugs::Bug;
pub use ledger::Promise;

/// All that a run depends on.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub seed: u64,
    pub messages: usize,
    pub bug: Option<Bug>,
}

/// The first promise that a run broke.
#[derive(Clone, Debug)]
pub struct Violation {
    pub trial: Trial,
    pub promise: Promise,
    pub evidence: String,
}

impl Trial {
    pub fn run(self) -> Result<Totals, Violation> {
        pontoon_testkit::run(async {
            let world = world::World::new(self);
            let judged = async {
                let operator = actors::play(&world).await;
                let history = audit::close(&world)?;
                if world.scenario.archives {
                    history::check_findings(&world).await?;
                    history::check_replay(&world, operator).await?;
                }
                Ok(Totals { counts: std::mem::take(&mut world.ledger.lock().counts), history })
            };
            judged.await.map_err(|(promise, evidence)| Violation { trial: self, promise, evidence })
        })
    }
}

impl std::fmt::Display for Violation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Trial { seed, messages, bug } = self.trial;
        let bug = bug.map(|bug| format!(" --bug {bug}")).unwrap_or_default();
        writeln!(f, "seed {seed} broke {:?}: {}", self.promise, self.evidence)?;
        write!(f, "replay: cargo run --bin pontoon-sim -- --first {seed} --seeds 1 --messages {messages}{bug} --trace")
    }
}
