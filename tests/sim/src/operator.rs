//! Someone who edits, pauses and redrives at the worst moments, and at last puts everything right.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use pontoon_core::Clock;
use pontoon_core::port::config::Document;
use pontoon_engine::Wake;
use pontoon_engine::redrive::{Action, Reply, Request};

use crate::actors::drain;
use crate::copy::Function;
use crate::ledger::Promise;
use crate::routes::{LONE_SENDERS, Route, VIEWERS, WORKERS};
use crate::world::World;

/// Several times the longest deferral.
pub(crate) const PATIENCE: Duration = Duration::from_hours(12);
/// Long enough for a frozen drainer to thaw and a late message to arrive.
const QUIET: Duration = Duration::from_secs(240);

#[derive(Clone)]
pub(crate) struct Operator {
    world: Arc<World>,
    drainer: Arc<Function>,
    redrive: Arc<Function>,
}

impl Operator {
    pub fn new(world: &Arc<World>, drainer: Arc<Function>) -> Self {
        Self { world: world.clone(), drainer, redrive: Function::new(world, false) }
    }

    pub async fn meddle(self) {
        let world = &self.world;
        if world.scenario.is_calm() {
            return;
        }
        loop {
            world.pass(500..=20_000).await;
            match world.roll(1..=12) {
                1..=4 => {
                    let mut dice = world.dice.lock().fork();
                    world.routes.lock().edit(&mut dice, &world.scenario);
                    world.ledger.lock().count("config changes");
                    world.publish_routes();
                }
                5 => world.documents.put(Document::new("routes", "routes: [{ id: broken }]")),
                6 => world.documents.set_outage(world.pick(&[Some("throttled"), None, None])),
                7 => self.set_paused(world.pick(&Route::ALL), world.pick(&[true, false, false])).await,
                8 | 9 => {
                    let sender = world.pick(&[&LONE_SENDERS[..], &WORKERS, &VIEWERS].concat());
                    let until = world.clock.now() + Duration::from_secs(world.roll(5..=150));
                    world.outages.lock().insert(sender, until);
                    world.ledger.lock().count("subscriber outages");
                }
                10 => drop([(); 2].map(|()| tokio::spawn(self.clone().redrive()))),
                _ => drop([(); 2].map(|()| tokio::spawn(drain(self.drainer.clone(), Wake::Sweep)))),
            }
        }
    }

    async fn set_paused(&self, route: Route, paused: bool) {
        self.world.trace(format_args!("{route} paused: {paused}"));
        self.redrive
            .invoke(|bridge, _| async move { bridge.set_paused(&route.to_string(), paused).await }.boxed())
            .await;
    }

    /// Says whether it found no dead letter.
    async fn redrive(self) -> bool {
        let mut request = Request::default();
        request.action = Action::Redrive;
        let reply =
            self.redrive.invoke(|bridge, deadline| async move { bridge.redrive(&request, deadline).await }.boxed());
        matches!(reply.await, Some(Ok((Reply::Redrive(reply), _))) if reply.matched == 0 && reply.cursor.is_none())
    }

    async fn backlog(&self) -> Option<usize> {
        let status = self.redrive.invoke(|bridge, _| bridge.status().boxed()).await?.ok()?;
        Some(status.backlog())
    }

    pub async fn mend_everything(self) {
        let (world, clock) = (&self.world, self.world.clock);
        world.heal();
        // Its dead letters need somewhere to go.
        world.routes.lock().has_optional |= !world.scenario.is_calm();
        world.publish_routes();
        for route in Route::ALL {
            self.set_paused(route, false).await;
        }
        let (healed_at, mut busy_at) = (clock.now(), clock.now());
        while clock.now().since(busy_at) < QUIET && world.ledger.lock().breach.is_none() {
            world.pass(60_000..=60_000).await;
            let unread = [world.source.queues(), world.shards.unread()].concat();
            let left = (unread, self.backlog().await, self.clone().redrive().await);
            if left != (Vec::new(), Some(0), true) {
                busy_at = clock.now();
            }
            let in_time = busy_at.since(healed_at) < PATIENCE;
            world
                .ledger
                .lock()
                .require(in_time, Promise::BacklogEmpties, || format!("sources, outbox, no dead letter: {left:?}"));
        }
    }
}
