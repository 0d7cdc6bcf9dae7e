//! The producer, and what AWS does: poll the queues, follow the outbox's stream and keep the schedule.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use pontoon_core::port::source::Arrival;
use pontoon_core::{Clock, Envelope, Header, Message, Timestamp};
use pontoon_engine::Wake;
use serde_json::json;
use tokio::sync::Semaphore;

use crate::bugs::Queues;
use crate::copy::Function;
use crate::history::LOT;
use crate::ledger::{Fact, Nature, Promise, message_id};
use crate::operator::Operator;
use crate::progress::RECEIVES;
use crate::routes::Route;
use crate::scenario::{AMPLE_RECEIVES, Weather};
use crate::shards;
use crate::world::World;

const BATCHES_AT_ONCE: usize = 8;

/// Returns once everything has settled, or never will.
pub(crate) async fn play(world: &Arc<World>) -> Operator {
    let (ingress, drainer) = (Function::new(world, false), Function::new(world, true));
    tokio::spawn(poll(ingress.clone()));
    tokio::spawn(follow_stream(drainer.clone()));
    tokio::spawn(keep_schedule(drainer.clone()));
    let operator = Operator::new(world, drainer);
    let meddling = tokio::spawn(operator.clone().meddle());
    produce(&ingress).await;
    world.pass(if world.scenario.weather.is_measured() { 120_000 } else { 0 }..=120_000).await;
    meddling.abort();
    operator.clone().mend_everything().await;
    operator
}

/// Sends in bursts, over a few minutes however many messages there are.
async fn produce(ingress: &Arc<Function>) {
    let world = &ingress.world;
    let (scenario, messages) = (&world.scenario, world.trial.messages);
    let (is_backlog, mut sent_at) = (scenario.weather == Weather::Backlog, Timestamp::default());
    let routes = match scenario.weather {
        Weather::Backlog => &[Route::Plain][..],
        _ if scenario.moves_outbox => &[Route::Plain, Route::Fan],
        _ => &Route::ALL,
    };
    let mut number = 0;
    while number < messages {
        if world.roll(0..=messages as u64 / 25) == 0 && !is_backlog {
            world.pass(1..=15_000).await;
        }
        // A standard queue's only order is by sent time, so no two share one.
        sent_at = world.clock.now().max(sent_at + Duration::from_millis(1));
        let facts = draw_items(world, number, world.pick(routes), sent_at);
        world.ledger.lock().facts.extend(&facts);
        world.trace(format_args!("m{number} is sent: {facts:?}"));

        let item = |(number, fact): (usize, &Fact)| json!({ "number": number, "token": fact.token, "unwanted": fact.nature == Nature::Unwanted });
        let items = Vec::from_iter((number..).zip(&facts).map(item));
        let body =
            if scenario.splitting.is_some() { json!({ "items": items }).to_string() } else { items[0].to_string() };
        let fact = facts[0];
        world.ledger.lock().messages.insert(number, (facts.len(), body.clone()));
        let mut envelope = Envelope::new(message_id(number), body, sent_at)
            .with_header("lot", Header::number(number / LOT))
            .with_header("key", Header::number(fact.key))
            .with_header("x-tenant-id", Header::number(fact.tenant()));
        envelope.group_id = scenario.fifo.then(|| fact.key.to_string());
        let message = Message { source: fact.route.source(scenario), envelope };
        if scenario.streams {
            shards::put(ingress, message, number, fact.key);
        } else if !scenario.fifo && world.strikes("messages duplicated or overtaken", |odds| odds.source_misbehaves) {
            if world.dice.lock().bool() {
                world.source.send(message.clone());
            }
            tokio::spawn(send_late(world.clone(), message));
        } else {
            world.source.send(message);
        }
        world.source_changed.notify_one();
        number += facts.len();
    }
}

/// What the message `number` holds: a repeat of the last item, or else one or more new ones.
fn draw_items(world: &World, number: usize, route: Route, sent_at: Timestamp) -> Vec<Fact> {
    let scenario = &world.scenario;
    let last = world.ledger.lock().facts.last().copied().filter(|last| last.route == Route::Plain);
    if let Some(twin) = last.filter(|_| scenario.dedupe && world.roll(1..=5) == 1) {
        return vec![Fact { sent_at, tries: 0, was_dead_lettered: false, ..twin }];
    }
    let key = world.roll(1..=scenario.keys as u64);
    let count = if scenario.splitting.is_some() { world.pick(&[1, 2, 3, 12]) } else { 1 };
    let draw = |token| {
        let nature = match world.strikes("bad messages", |odds| odds.bad_message) {
            true => world.pick(&[Nature::Poison, Nature::AlwaysFails]),
            false if world.roll(1..=20) == 1 => Nature::Unwanted,
            false => Nature::Sound,
        };
        Fact { route, key, token, nature, sent_at, tries: 0, was_dead_lettered: false }
    };
    (number..number + count).map(draw).collect()
}

async fn send_late(world: Arc<World>, message: Message) {
    world.pass(0..=60_000).await;
    world.source.send(message);
    world.source_changed.notify_one();
}

async fn poll(ingress: Arc<Function>) {
    let (world, room) = (&ingress.world, Arc::new(Semaphore::new(BATCHES_AT_ONCE)));
    let (clock, visibility): (&dyn Clock, _) = (&world.clock, world.scenario.timeout * 2);
    loop {
        let mut idle = true;
        for queue in world.source.queues() {
            let permit = room.clone().acquire_owned().await.expect("it is never closed");
            let size = world.roll(1..=if world.scenario.fifo { 10 } else { 50 }) as usize;
            let arrivals = world.source.receive(&queue, size, visibility);
            if !arrivals.is_empty() {
                idle = false;
                tokio::spawn(ingest(ingress.clone(), arrivals).map(|()| drop(permit)));
            }
        }
        if idle {
            let next = world.source.next_visible().unwrap_or(clock.now() + Duration::from_hours(24));
            clock.until(next, world.source_changed.notified()).await;
        }
    }
}

async fn ingest(ingress: Arc<Function>, mut arrivals: Vec<Arrival>) {
    let world = ingress.world.clone();
    if !world.scenario.fifo {
        world.dice.lock().shuffle(&mut arrivals);
    }
    for Arrival { message, receipt, .. } in &arrivals {
        let mut ledger = world.ledger.lock();
        ledger.count(RECEIVES);
        ledger.require(receipt.receive_count < AMPLE_RECEIVES, Promise::FewReceives, || message.envelope.id.clone());
    }
    let (batch, source) = (arrivals.clone(), Queues(world.clone()));
    let invoked =
        ingress.invoke(|bridge, deadline| async move { bridge.ingress(&batch, &source, deadline).await }.boxed());
    for (arrival, settlement) in arrivals.iter().zip(invoked.await.into_iter().flat_map(|it| it.settlements)) {
        world.witness(&arrival.message.envelope.id, &settlement);
        if !settlement.fate.is_held() && !world.strikes("acknowledgements lost", |odds| odds.source_misbehaves) {
            world.source.delete(&arrival.receipt);
        }
    }
    world.source_changed.notify_one();
}

pub(crate) async fn drain(drainer: Arc<Function>, wake: Wake) {
    drainer.invoke(|bridge, deadline| bridge.drain(wake, deadline).boxed()).await;
}

async fn follow_stream(drainer: Arc<Function>) {
    let world = &drainer.world;
    loop {
        world.stream_changed.notified().await;
        world.pass(100..=1000).await;
        let partitions = std::mem::take(&mut *world.stream.lock());
        drain(drainer.clone(), Wake::Records(partitions.into_iter().collect())).await;
    }
}

async fn keep_schedule(drainer: Arc<Function>) {
    loop {
        drainer.world.pass(59_000..=61_000).await;
        tokio::spawn(drain(drainer.clone(), Wake::Schedule));
    }
}
