//! The routes' streams, and Lambda's poller for each shard.
//!
//! A shard has one batch at a time. The first record that ingress reports is the checkpoint, and everything from it on
//! comes again. If the invocation fails, or the poller loses its place, the whole batch does.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use futures::FutureExt;
use parking_lot::Mutex;
use pontoon_core::Message;
use pontoon_core::port::source::{Arrival, Checkpointed, Receipt};

use crate::bugs::Bug;
use crate::copy::Function;
use crate::ledger::numbers_of;

const SHARDS: u64 = 2;
/// Sequence numbers start at this many nines and then `70`. So they do not fit `u128`, and gain a digit in every run.
const FIRST_NINES: usize = 54;

/// A stream's ARN, and one of its shards.
type ShardId = (String, u64);

/// What lies past each shard's checkpoint. A shard that has nothing there is left out, and has no poller.
#[derive(Default)]
pub(crate) struct Shards(Mutex<BTreeMap<ShardId, VecDeque<Arrival>>>);

impl Shards {
    pub fn unread(&self) -> Vec<String> {
        self.0.lock().keys().map(|(stream, shard)| format!("{stream}#{shard}")).collect()
    }
}

/// Adds the message `number`, whose key is `key`, to its stream.
pub(crate) fn put(ingress: &Arc<Function>, mut message: Message, number: usize, key: u64) {
    let handle = match number.checked_sub(30) {
        None => format!("{}{:02}", "9".repeat(FIRST_NINES), number + 70),
        Some(past) => format!("1{past:0width$}", width = FIRST_NINES + 2),
    };
    message.envelope.offset = Some(Box::new(handle.parse().expect("it is digits")));
    let (id, receipt) =
        ((message.source.clone(), key % SHARDS), Receipt { queue: message.source.clone(), handle, receive_count: 1 });
    let mut shards = ingress.world.shards.0.lock();
    if !shards.contains_key(&id) {
        tokio::spawn(poll(ingress.clone(), id.clone()));
    }
    shards.entry(id).or_default().push_back(Arrival { message, receipt, fault: None });
}

async fn poll(ingress: Arc<Function>, id: ShardId) {
    let (world, mut failures) = (&ingress.world, 0);
    loop {
        world.pass(100..=250 << failures).await;
        let size = world.roll(1..=50) as usize;
        let batch = Vec::from_iter(world.shards.0.lock()[&id].iter().take(size).cloned());
        let (count, checkpoint) = (batch.len(), invoke(&ingress, batch).await);
        failures = if checkpoint < count { (failures + 1).min(8) } else { 0 };
        if checkpoint < count {
            world.ledger.lock().count("batches of a stream that came again");
        }
        let mut shards = world.shards.0.lock();
        let records = shards.get_mut(&id).expect("only this poller removes it");
        records.drain(..checkpoint);
        if records.is_empty() {
            shards.remove(&id);
            return;
        }
    }
}

/// How many of `batch` the checkpoint passes.
async fn invoke(ingress: &Function, batch: Vec<Arrival>) -> usize {
    let (world, ids) = (&ingress.world, Vec::from_iter(batch.iter().map(|it| it.message.envelope.id.clone())));
    for number in batch.iter().flat_map(|arrival| numbers_of(&arrival.message.envelope)) {
        *world.ledger.lock().handovers.entry(number).or_default() += 1;
    }
    let invoked =
        ingress.invoke(|bridge, deadline| async move { bridge.ingress(&batch, &Checkpointed, deadline).await }.boxed());
    let Some(ingested) = invoked.await else { return 0 };
    ids.iter().zip(&ingested.settlements).for_each(|(id, settlement)| world.witness(id, settlement));
    let reported = match world.trial.bug {
        Some(Bug::CheckpointPastUnsettled) => ingested.settlements.iter().rposition(|it| it.fate.is_held()),
        _ => ingested.first_held(),
    };
    if world.strikes("checkpoints lost", |odds| odds.source_misbehaves) { 0 } else { reported.unwrap_or(ids.len()) }
}
