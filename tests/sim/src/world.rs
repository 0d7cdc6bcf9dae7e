//! What all copies share: the sources, the stores, the dice and the ledger.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use pontoon_core::port::config::Document;
use pontoon_core::{Clock, Reason, Timestamp};
use pontoon_engine::Settlement;
use pontoon_local::{Memory, MemoryState};
use pontoon_testkit::{MemoryDocuments, MemorySource, TestClock};
use tokio::sync::Notify;

use crate::Trial;
use crate::ledger::{Ledger, Promise};
use crate::routes::Routes;
use crate::scenario::{Odds, Scenario};
use crate::shards::Shards;

pub(crate) struct World {
    pub trial: Trial,
    pub scenario: Scenario,
    /// True time. Each copy's own clock runs ahead of it.
    pub clock: TestClock,
    pub dice: Mutex<Rng>,
    pub ledger: Mutex<Ledger>,
    pub routes: Mutex<Routes>,
    pub documents: Arc<MemoryDocuments>,
    pub source: MemorySource,
    pub shards: Shards,
    pub stores: Memory,
    pub state: Arc<MemoryState>,
    /// Senders that are down, until when.
    pub outages: Mutex<BTreeMap<&'static str, Timestamp>>,
    pub source_changed: Notify,
    /// Partitions with new records, as the table's stream would name them.
    pub stream: Mutex<BTreeSet<String>>,
    pub stream_changed: Notify,
    healed: Mutex<bool>,
}

impl World {
    pub fn new(trial: Trial) -> Arc<Self> {
        let (mut dice, clock) = (Rng::with_seed(trial.seed), TestClock::new());
        let scenario = Scenario::draw(&mut dice);
        let routes = Routes::draw(&mut dice, &scenario);
        tracing::info!(?scenario);
        let world = Self {
            trial,
            scenario,
            clock,
            dice: dice.into(),
            ledger: Mutex::default(),
            routes: routes.into(),
            documents: Arc::default(),
            source: MemorySource::new(Arc::new(clock)),
            shards: Shards::default(),
            stores: Memory::new(Arc::new(clock)),
            state: Arc::new(MemoryState::new(Arc::new(clock))),
            outages: Mutex::default(),
            source_changed: Notify::new(),
            stream: Mutex::default(),
            stream_changed: Notify::new(),
            healed: false.into(),
        };
        world.source.set_receive_limit(world.scenario.receive_limit);
        world.publish_routes();
        Arc::new(world)
    }

    pub fn publish_routes(&self) {
        let routes = self.routes.lock();
        self.trace(format_args!("{routes:?}"));
        self.documents.put(Document::new("routes", routes.document(&self.scenario)));
    }

    pub fn heal(&self) {
        self.trace(format_args!("the faults stop"));
        *self.healed.lock() = true;
        self.outages.lock().clear();
        self.documents.set_outage(None);
    }

    pub fn relapse(&self) {
        self.trace(format_args!("the faults come back"));
        *self.healed.lock() = false;
    }

    pub fn is_healed(&self) -> bool {
        *self.healed.lock()
    }

    /// Whether the fault `what` happens now.
    pub fn strikes(&self, what: &'static str, odds: impl Fn(&Odds) -> f64) -> bool {
        let odds = odds(&self.scenario.odds);
        let strikes = odds > 0.0 && !self.is_healed() && self.dice.lock().f64() < odds;
        if strikes {
            self.ledger.lock().count(what);
        }
        strikes
    }

    pub fn roll(&self, range: RangeInclusive<u64>) -> u64 {
        self.dice.lock().u64(range)
    }

    pub fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.dice.lock().usize(..choices.len())]
    }

    pub async fn pass(&self, millis: RangeInclusive<u64>) {
        self.clock.sleep(Duration::from_millis(self.roll(millis))).await;
    }

    /// Notes how the message `id` left ingress.
    pub fn witness(&self, id: &str, settlement: &Settlement) {
        self.trace(format_args!("{id} at ingress: {}", settlement.fate));
        let mut ledger = self.ledger.lock();
        if settlement.fate.is_held() && settlement.parts.iter().any(|fate| !fate.is_held()) {
            ledger.count("messages held with some parts settled");
        }
        let panicked = settlement.fault.as_ref().is_some_and(|fault| fault.reason == Reason::PANICKED);
        ledger.require(!panicked, Promise::NoPanic, || "a processor panicked".into());
    }

    pub fn trace(&self, event: std::fmt::Arguments<'_>) {
        tracing::info!("{:?} {event}", self.clock.now().since(TestClock::START));
    }
}
