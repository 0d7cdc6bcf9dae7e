//! Tombstones, and what finishing leaves behind.

use pontoon_core::port::outbox::{Fenced, Record};

use super::{INLINE_AND_SWAPPED, Outbox, positions};
use crate::conformance::samples::{fence, message, record};
use crate::conformance::{Rule, rules};

pub(super) const RULES: &[Rule] = rules![
    a_finished_record_is_marked_and_gone_however_often_it_is_finished,
    finishing_needs_no_fence_and_leaves_the_mark,
    a_record_that_a_redelivery_puts_back_is_known_as_finished,
    finishing_one_destination_leaves_the_others_their_payload,
    a_call_with_no_records_does_nothing,
    one_id_at_two_positions_is_finished_at_both,
];

async fn a_finished_record_is_marked_and_gone_however_often_it_is_finished(outbox: Outbox<'_>) {
    for swap_over in INLINE_AND_SWAPPED {
        let outbox = outbox.beside(swap_over);
        let read = outbox.fill(&["a/1", "b/1", "c/1"], swap_over).await;
        assert_eq!(outbox.finished(&read).await, [false; 3]);
        for _ in 0..2 {
            outbox.finish(&read[1..]).await;
            assert_eq!(outbox.finished(&read).await, [false, true, true]);
            outbox.holds_only(&outbox.record("a/1")).await;
        }
        assert_eq!(outbox.store.backlog(&outbox.partition, 10).await.unwrap().records, 1);
        let late = outbox.store.load(&outbox.partition, &read[1]).await.unwrap();
        assert!(late.is_none_or(|payload| payload.message.envelope.id == "b/1"));
    }
}

async fn finishing_needs_no_fence_and_leaves_the_mark(outbox: Outbox<'_>) {
    let read = outbox.fill(&["a/1"], None).await;
    assert_eq!(outbox.claim(&fence(2, "another")).await, Fenced::Accepted);
    outbox.finish(&read).await;
    assert_eq!(outbox.all().await, []);
    assert_eq!(outbox.claim(&fence(1, "a")).await, Fenced::Refused { mark: 2 });
}

/// A store may also leave it out.
async fn a_record_that_a_redelivery_puts_back_is_known_as_finished(outbox: Outbox<'_>) {
    for swap_over in INLINE_AND_SWAPPED {
        let outbox = outbox.beside(swap_over);
        outbox.finish(&outbox.fill(&["a/1"], swap_over).await).await;
        outbox.persist(&outbox.record("a/1"), swap_over).await;
        assert_eq!(outbox.finished(&[outbox.record("a/1")]).await, [true]);
        outbox.finish(&outbox.all().await).await;
        assert_eq!(outbox.all().await, []);
    }
}

async fn finishing_one_destination_leaves_the_others_their_payload(outbox: Outbox<'_>) {
    let (first, second) = (outbox.beside(1), outbox.beside(2));
    let copy = |outbox: &Outbox<'_>| record(&outbox.partition, "k/1", message("m", "the same"));
    first.persist(&copy(&first), Some(0)).await;
    second.persist(&copy(&second), Some(0)).await;
    first.finish(&first.all().await).await;
    assert_eq!(second.finished(&[second.holds_only(&copy(&second)).await]).await, [false]);
}

async fn a_call_with_no_records_does_nothing(outbox: Outbox<'_>) {
    outbox.fill(&["a/1"], None).await;
    assert_eq!(outbox.claim(&fence(1, "a")).await, Fenced::Accepted);
    assert_eq!(outbox.reschedule(&fence(1, "a"), &[]).await, Fenced::Accepted);
    outbox.finish(&[]).await;
    assert!(outbox.finished(&[]).await.is_empty());
    assert_eq!(positions(&outbox.all().await), ["a/1"]);
}

/// A redelivery that meets a change of `ordering_key` is stored like this.
async fn one_id_at_two_positions_is_finished_at_both(outbox: Outbox<'_>) {
    for swap_over in INLINE_AND_SWAPPED {
        let outbox = outbox.beside(swap_over);
        let first = outbox.record("a/1");
        outbox.persist(&first, swap_over).await;
        outbox.persist(&Record { id: first.id, ..outbox.record("b/1") }, swap_over).await;
        let read = outbox.all().await;
        assert_eq!(outbox.finished(&read).await, [false; 2]);
        outbox.finish(&read).await;
        assert_eq!((outbox.finished(&read).await, outbox.all().await), (vec![true; 2], Vec::new()));
    }
}
