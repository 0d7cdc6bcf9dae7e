//! The archive's promises. They are judged after the rest of the run, whose ledger says what really happened.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use pontoon_core::Clock;
use pontoon_engine::redrive::{Action, Event, Found, Outcome, Reply, Request};

use crate::audit::{check_order, destination, require};
use crate::copy::Function;
use crate::ledger::{Breach, Ledger, Nature, Promise, message_id};
use crate::operator::{Operator, PATIENCE};
use crate::routes::Route;
use crate::world::World;

/// Messages are found by their *lot*, which so many share.
pub(crate) const LOT: usize = 50;
/// How long the faults go on during a replay. Each request needs dozens of reads to succeed before it sends, so at the
/// highest fault rates a replay crawls.
const LONGEST_RELAPSE: Duration = Duration::from_hours(3);

async fn ask(function: &Function, request: Request) -> Option<Reply> {
    let reply = function.invoke(|bridge, deadline| async move { bridge.redrive(&request, deadline).await }.boxed());
    Some(reply.await?.ok()?.0)
}

/// Every message is found, with the outcome on which it was acknowledged and with none that did not happen.
pub(crate) async fn check_findings(world: &Arc<World>) -> Result<(), Breach> {
    let (function, mut found) = (Function::new(world, false), BTreeMap::new());
    let messages = world.ledger.lock().messages.clone();
    for lot in BTreeSet::from_iter(messages.keys().map(|first| first / LOT)) {
        let mut request = Request::default();
        (request.action, request.limit, request.filter.key) = (Action::Find, Some(LOT), Some(format!("lot={lot}")));
        if let Some(Reply::Find(findings)) = ask(&function, request).await {
            found.extend(findings.messages.into_iter().map(|it| (it.message_id.clone(), it)));
        }
    }
    let (ledger, mut told) = (&mut *world.ledger.lock(), BTreeSet::new());
    for (first, (count, body)) in messages {
        let is_whole = |it: &&Found| it.message.as_ref().is_some_and(|shown| shown.body.as_ref() == Some(&body));
        let story = found.get(&message_id(first)).filter(is_whole);
        let story = story.ok_or((Promise::HistoryIsWhole, format!("m{first} is not in the archive")))?;
        for event in &story.events {
            let part = event.part.as_ref().and_then(|part| part[1..].split_once("of")?.0.parse::<usize>().ok());
            for number in part.map_or(first..first + count, |part| first + part - 1..first + part) {
                require(is_true(ledger, number, event), Promise::HistoryIsTrue, || format!("m{number}: {event:?}"))?;
                let binding = event.binding.as_deref().filter(|_| event.outcome == Outcome::Delivered);
                told.insert((ledger.facts[number].token, event.outcome, binding));
            }
        }
        ledger.count("messages found in the archive");
    }
    for (number, fact) in ledger.facts.iter().enumerate() {
        let delivered = ledger.owed(number).iter().map(|binding| (fact.token, Outcome::Delivered, Some(*binding)));
        let filtered = (fact.nature == Nature::Unwanted).then_some((fact.token, Outcome::Filtered, None));
        let untold = delivered.chain(filtered).find(|outcome| !told.contains(outcome));
        require(untold.is_none(), Promise::HistoryIsWhole, || format!("m{number} lacks {untold:?}"))?;
    }
    Ok(())
}

fn is_true(ledger: &Ledger, number: usize, event: &Event) -> bool {
    let (fact, sender) = (&ledger.facts[number], event.subscriber.as_deref().or(event.binding.as_deref()));
    match event.outcome {
        Outcome::Delivered => {
            let mut sends = ledger.accepted.iter();
            sends.any(|send| send.number == number && Some(send.sender) == sender && send.begun_at <= event.at)
        }
        Outcome::DeadLettered => fact.was_dead_lettered,
        Outcome::Filtered => fact.nature == Nature::Unwanted,
        Outcome::Dropped | Outcome::Purged | Outcome::Edited => false,
        _ => true,
    }
}

/// Replays everything, with the faults back on. Each message must arrive again, in order and under a new delivery id.
pub(crate) async fn check_replay(world: &Arc<World>, operator: Operator) -> Result<(), Breach> {
    let earlier_ids = world.ledger.lock().start_afresh();
    world.relapse();
    let (function, started_at) = (Function::new(world, false), world.clock.now());
    for route in [Route::Plain, Route::Fan] {
        let mut request = Request::default();
        (request.action, request.limit) = (Action::Replay, Some(world.pick(&[7, 1000])));
        (request.filter.route, request.filter.since) = (Some(route.to_string()), Some("2000-01-01".into()));
        // After a kill the request is made again as it was, which the first time means with no cursor.
        loop {
            let taken = world.clock.now().since(started_at);
            if taken > LONGEST_RELAPSE && !world.is_healed() {
                world.heal();
            }
            require(taken < PATIENCE, Promise::ReplayDeliversEach, || format!("{route} does not end"))?;
            match ask(&function, request.clone()).await {
                Some(Reply::Replay(reply)) if reply.cursor.is_none() => break,
                Some(Reply::Replay(reply)) => request.cursor = reply.cursor,
                _ => world.ledger.lock().count("replays resumed after a kill or a failure"),
            }
            world.pass(1000..=5000).await;
        }
    }
    operator.mend_everything().await;

    let ledger = &mut *world.ledger.lock();
    ledger.breach.take().map_or(Ok(()), Err)?;
    let reused = ledger.delivery_ids.keys().find(|id| earlier_ids.contains(*id));
    require(reused.is_none(), Promise::DistinctIds, || format!("a replay used {reused:?} again"))?;
    let mut seen = BTreeSet::new();
    let firsts = Vec::from_iter(ledger.accepted.iter().filter(|send| seen.insert((destination(send), send.number))));
    for number in 0..ledger.facts.len() {
        let missed = ledger.owed(number).iter().find(|destination| !seen.contains(&(**destination, number)));
        require(missed.is_none(), Promise::ReplayDeliversEach, || format!("m{number} never reached {missed:?}"))?;
    }
    if world.scenario.fifo { check_order(ledger, &firsts) } else { Ok(()) }
}
