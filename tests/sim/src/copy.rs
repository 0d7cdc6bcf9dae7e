//! Copies of a function, as Lambda runs them: warm or cold, one invocation at a time, and mortal.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, poll_fn};
use parking_lot::Mutex;
use pontoon_config::{Platform, Registry, RouteCompiler};
use pontoon_core::port::store::StoreSpec;
use pontoon_core::route::Stack;
use pontoon_core::{Clock, Entropy, Timestamp};
use pontoon_engine::{Bridge, Parts};
use pontoon_testkit::{Linked, MemoryResources, TestClock, stand_in_senders, stand_in_sources};

use crate::bugs::{Bug, MarksFirst, OneAtATime};
use crate::destination::{Destination, Probe};
use crate::ledger::Promise;
use crate::routes::{LONE_SENDERS, VIEWERS, WORKERS, serves};
use crate::stores::Watched;
use crate::world::World;

/// A table and one of its partitions.
type Place = (Option<String>, String);

/// What one copy's adapters know about it.
pub(crate) struct Process {
    pub world: Arc<World>,
    pub clock: TestClock,
    pub is_drainer: bool,
    pub is_dead: Mutex<bool>,
    /// The epochs that this invocation has claimed with, and where it has loaded each message from.
    pub claims: Mutex<BTreeMap<Place, u64>>,
    pub loaded: Mutex<BTreeMap<usize, BTreeSet<Place>>>,
}

impl Process {
    /// The claims under which it may be sending message `number` to `sender`. There are several when
    /// a redelivery met a change of layout and was stored again.
    pub fn claims_on(&self, number: usize, sender: &str) -> Vec<(Place, u64)> {
        let (loaded, claims) = (self.loaded.lock(), self.claims.lock());
        let places = loaded.get(&number).into_iter().flatten().filter(|(_, partition)| serves(partition, sender));
        places.filter_map(|place| Some((place.clone(), *claims.get(place)?))).collect()
    }
}

fn cold_start(world: &Arc<World>, is_drainer: bool) -> (Arc<Process>, Bridge) {
    let clock = world.clock.ahead(Duration::from_millis(world.roll(0..=world.scenario.max_skew_millis)));
    let (is_dead, claims, loaded) = Default::default();
    let process = Arc::new(Process { world: world.clone(), clock, is_drainer, is_dead, claims, loaded });
    let (sending, probed) = (process.clone(), world.clone());
    let registry = stand_in_sources(stand_in_senders(pontoon_processors::register(Registry::new())))
        .with_store(Linked::new(Arc::new(Watched { process: process.clone(), store: () }), world.clone()))
        .wrap_senders(move |id, _, _| {
            let id = LONE_SENDERS.into_iter().chain(WORKERS).chain(VIEWERS).find(|known| *known == id);
            let sender = Destination { id: id.expect("the simulator wrote the routes"), process: sending.clone() };
            match sending.world.trial.bug {
                Some(Bug::OneConnection) => Arc::new(OneAtATime(sender.into())),
                _ => Arc::new(sender),
            }
        })
        .wrap_processors(move |id, _, processor| match id {
            "probe" => Arc::new(Probe(probed.clone())),
            "dedupe" if probed.trial.bug == Some(Bug::MarkBeforeDelivery) => Arc::new(MarksFirst(processor)),
            _ => processor,
        });
    let platform = Platform::new(Stack::offline(), StoreSpec::new("dynamodb"), Arc::new(MemoryResources::default()));
    let compiler = Arc::new(RouteCompiler::new(registry, platform.clustered()));
    let (entropy, state) = (Entropy::seeded(world.roll(0..=u64::MAX)), Linked::new(world.state.clone(), world.clone()));
    let mut parts = Parts::new(Arc::new(clock), Arc::new(entropy), Arc::new(state), compiler);
    parts.documents = Some(world.documents.clone());
    (parts.config_ttl, parts.clustered) = (world.scenario.config_ttl, true);
    (process, Bridge::new(parts))
}

pub(crate) struct Function {
    pub world: Arc<World>,
    /// A drainer's invocation can stop for longer than its leases last, and then go on.
    is_drainer: bool,
    warm: Mutex<Vec<(Arc<Process>, Bridge)>>,
}

impl Function {
    pub fn new(world: &Arc<World>, is_drainer: bool) -> Arc<Self> {
        Arc::new(Self { world: world.clone(), is_drainer, warm: Mutex::default() })
    }

    /// Runs `handler` with a deadline on some copy. `None` if the copy was killed.
    pub async fn invoke<T>(&self, handler: impl FnOnce(&Bridge, Timestamp) -> BoxFuture<'_, T>) -> Option<T> {
        let world = &self.world;
        let (process, bridge) = self.take_warm().unwrap_or_else(|| cold_start(world, self.is_drainer));
        let deadline = process.clock.now() + world.scenario.timeout;
        let doomed = world.strikes("invocations marked for a kill", |odds| odds.kill);
        let freezes = self.is_drainer && world.strikes("invocations marked for a freeze", |odds| odds.freeze);
        // Any await can be the last, and an early one as likely as a late one.
        let mut polls_left = if doomed || freezes { world.roll(1..=1 << world.roll(2..=9)) } else { u64::MAX };
        let answer = {
            let mut work = pin!(AssertUnwindSafe(handler(&bridge, deadline)).catch_unwind());
            let unharmed = poll_fn(|context| {
                polls_left -= 1;
                if polls_left == 0 { Poll::Ready(None) } else { work.as_mut().poll(context).map(Some) }
            });
            match unharmed.await {
                Some(answer) => {
                    let in_time = process.clock.now() <= deadline;
                    world
                        .ledger
                        .lock()
                        .require(in_time, Promise::AnswersInTime, || format!("the deadline was {deadline}"));
                    answer
                }
                None if doomed => {
                    world.trace(format_args!("a copy is killed"));
                    world.ledger.lock().count("kills");
                    *process.is_dead.lock() = true;
                    return None;
                }
                None => {
                    world.trace(format_args!("a drainer freezes"));
                    world.ledger.lock().count("freezes");
                    world.pass(1000..=200_000).await;
                    work.await
                }
            }
        };
        // Otherwise a panic would pass for a kill.
        world.ledger.lock().require(answer.is_ok(), Promise::NoPanic, || "a handler panicked".into());
        process.claims.lock().clear();
        process.loaded.lock().clear();
        self.warm.lock().push((process, bridge));
        answer.ok()
    }

    fn take_warm(&self) -> Option<(Arc<Process>, Bridge)> {
        let mut warm = self.warm.lock();
        let index = self.world.roll(0..=warm.len().checked_sub(1)? as u64);
        Some(warm.swap_remove(index as usize))
    }
}
