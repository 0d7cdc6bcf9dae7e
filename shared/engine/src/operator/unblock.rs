//! Freeing a key that `on_permanent_failure: block` holds back.

use pontoon_core::port::outbox::Position;
use pontoon_core::port::state::Change;
use pontoon_core::{Fault, Reason, Timestamp};

use crate::Bridge;
use crate::archive::Actor;
use crate::blocks::Block;
use crate::config::Active;
use crate::drainer::casualty_of;
use crate::error::Error;
use crate::layout::Layout;
use crate::report::Fate;

/// What [`Bridge::unblock`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Unblocked {
    /// Outbox records that are now dead letters.
    pub dead_lettered: u32,
    /// Messages at the source that become dead letters at their next try.
    pub released: u32,
}

impl Bridge {
    /// Dead-letters the message that blocks `key`, so that those behind it go on.
    pub async fn unblock(&self, route: &str, key: &str) -> Result<Unblocked, Error> {
        let active = self.newest_config().await?;
        let mut blocks = self.blocks(route).await?;
        blocks.retain(|block| block.key == key || block.message_id == key);
        if blocks.is_empty() {
            super::check_names(&active, route, None)?;
            return Err(Error::Invalid(format!("the route `{route}` has no blocked key {key:?}")));
        }
        let mut unblocked = Unblocked::default();
        for block in blocks {
            if let Some((partition, position)) = &block.record {
                // A former outbox can have a partition of the same name.
                let layouts =
                    active.head.history.layouts().filter(|layout| layout.partition_of(position) == *partition);
                for layout in layouts.collect::<Vec<_>>() {
                    unblocked.dead_lettered += u32::from(self.evict(&active, &block, layout, position).await?);
                }
                self.clear_block(route, &block.message_id, Some(partition)).await;
            } else {
                let key = block.state_key();
                let release = |listed: Option<&Block>| match listed {
                    Some(listed) => (Block { released: true, ..listed.clone() }.put(), 1),
                    None => (Change::Keep, 0),
                };
                unblocked.released += self.state.update(&key, &mut self.state.get(&key).await?, release).await?;
            }
        }
        Ok(unblocked)
    }

    /// Makes the blocking record a dead letter and finishes it, and says whether the record was there. Finishing a
    /// record needs no fence, so this takes no lease.
    async fn evict(&self, active: &Active, block: &Block, layout: &Layout, position: &Position) -> Result<bool, Error> {
        let (outbox, partition) = (active.outbox(layout)?, &layout.partition_of(position));
        let Some(record) = layout.first_record(&*outbox, position).await? else { return Ok(false) };
        let payload = outbox.load(partition, &record).await?;
        let Some(payload) = payload.filter(|payload| payload.message.envelope.id == block.message_id) else {
            return Ok(false);
        };

        let fault = Fault::poison(Reason::KEY_BLOCKED, &block.error).at_binding(&layout.binding);
        let casualty = casualty_of(&layout.route, &record, &payload, self.clock.now());
        self.dead_letter(&*active.config.stores.dead_letters, casualty, &fault).await?;
        let scribe = self.scribe(active, &layout.route, &payload.message.envelope, Actor::Unblock, payload.redrives);
        scribe.inspect(|scribe| scribe.stopped(Fate::DeadLettered, &fault, casualty.failures.attempts));
        self.write_history(active, &layout.route, Timestamp::NEVER).await?;
        outbox.finish(partition, &[&record], self.clock.now()).await?;
        Ok(true)
    }
}
