//! Last values: one position and one tombstone for each key, and a rank that only rises.

use futures::future::join_all;
use pontoon_core::port::outbox::{Fenced, Persisted, Record};

use super::{INLINE_AND_SWAPPED, Outbox};
use crate::conformance::samples::{fence, message, record, tried};
use crate::conformance::{Rule, rules};

pub(super) const RULES: &[Rule] = rules![
    only_a_higher_rank_replaces_a_value,
    the_highest_of_many_racing_values_stays,
    a_replaced_value_never_loads_as_its_successor,
    finishing_or_rescheduling_a_replaced_value_leaves_its_successor_alone,
    a_tombstone_covers_lower_ranks_and_never_falls,
];

impl Outbox<'_> {
    fn value(&self, rank: usize) -> Record {
        let value = record(&self.partition, "k/", message("m", format!("value {rank}")));
        Record { rank: Some(format!("{rank:03}")), ..value }
    }

    /// Persists a value, and returns it as it is read.
    async fn set(&self, rank: usize, swap_over: Option<usize>) -> Record {
        assert_eq!(self.persist(&self.value(rank), swap_over).await, Persisted::Written);
        self.holds_only(&self.value(rank)).await
    }
}

async fn only_a_higher_rank_replaces_a_value(outbox: Outbox<'_>) {
    for (rank, swap_over) in [(1, None), (2, None), (3, Some(0)), (4, Some(0)), (5, None)] {
        outbox.set(rank, swap_over).await;
        for late_swap in INLINE_AND_SWAPPED {
            assert_eq!(outbox.persist(&outbox.value(rank), late_swap).await, Persisted::AlreadyThere);
            assert_eq!(outbox.persist(&outbox.value(rank - 1), late_swap).await, Persisted::Superseded);
        }
        outbox.holds_only(&outbox.value(rank)).await;
    }
}

async fn the_highest_of_many_racing_values_stays(outbox: Outbox<'_>) {
    for swap_over in INLINE_AND_SWAPPED {
        let outbox = outbox.beside(swap_over);
        let values = [2, 5, 1, 6, 4, 3].map(|rank| outbox.value(rank));
        join_all(values.iter().map(|value| outbox.persist(value, swap_over))).await;
        outbox.holds_only(&outbox.value(6)).await;
    }
}

async fn a_replaced_value_never_loads_as_its_successor(outbox: Outbox<'_>) {
    let old = outbox.set(1, Some(0)).await;
    outbox.set(2, Some(0)).await;
    let loaded = outbox.store.load(&outbox.partition, &old).await.unwrap();
    assert!(loaded.is_none_or(|payload| payload.message.envelope.body == "value 1"));
}

async fn finishing_or_rescheduling_a_replaced_value_leaves_its_successor_alone(outbox: Outbox<'_>) {
    for swap_over in INLINE_AND_SWAPPED {
        let outbox = outbox.beside(swap_over);
        let old = outbox.set(1, swap_over).await;
        outbox.set(2, swap_over).await;
        assert_eq!(outbox.claim(&fence(1, "a")).await, Fenced::Accepted);
        assert_eq!(outbox.reschedule(&fence(1, "a"), &[tried(&old, 1)]).await, Fenced::Accepted);
        outbox.finish(std::slice::from_ref(&old)).await;
        let new = outbox.holds_only(&outbox.value(2)).await;
        assert_eq!(outbox.reschedule(&fence(1, "a"), &[tried(&new, 1)]).await, Fenced::Accepted);
        assert_eq!(outbox.reschedule(&fence(1, "a"), &[tried(&old, 2)]).await, Fenced::Accepted);
        outbox.finish(&[tried(&old, 2)]).await;
        outbox.holds_only(&tried(&outbox.value(2), 1)).await;
    }
}

async fn a_tombstone_covers_lower_ranks_and_never_falls(outbox: Outbox<'_>) {
    for swap_over in INLINE_AND_SWAPPED {
        let outbox = outbox.beside(swap_over);
        let old = outbox.set(1, swap_over).await;
        outbox.finish(&[outbox.set(2, swap_over).await]).await;
        outbox.finish(&[old]).await;
        assert_eq!(outbox.all().await, []);
        for (rank, is_covered) in [(1, true), (2, true), (3, false)] {
            assert_eq!(outbox.finished(&[outbox.value(rank)]).await, [is_covered], "rank {rank}");
        }
    }
}
