//! Claiming a partition, and saving progress under the claim.

use std::time::Duration;

use futures::future::join_all;
use pontoon_core::port::outbox::Fenced::{Accepted, Refused};
use pontoon_core::port::outbox::{MAX_PAGE, Record};

use super::{INLINE_AND_SWAPPED, Outbox};
use crate::conformance::samples::{fence, tried};
use crate::conformance::{HOUR, RACERS, Rule, rules};

pub(super) const RULES: &[Rule] = rules![
    a_higher_version_takes_over_at_once,
    a_claim_below_the_mark_is_refused_however_late,
    at_the_mark_another_owner_waits_until_the_last_claim_is_stale,
    one_of_many_racing_claims_at_one_version_wins,
    each_partition_has_its_own_mark,
    the_holder_saves_progress_and_changes_nothing_else,
    only_the_last_claim_can_save_progress,
    saving_progress_does_not_bring_back_a_finished_record,
    a_full_page_is_rescheduled_and_finished_in_one_call_each,
];

async fn a_higher_version_takes_over_at_once(outbox: Outbox<'_>) {
    assert_eq!(outbox.claim(&fence(9, "a")).await, Accepted);
    assert_eq!(outbox.claim(&fence(10, "b")).await, Accepted);
    assert_eq!(outbox.claim(&fence(9, "a")).await, Refused { mark: 10 });
}

async fn a_claim_below_the_mark_is_refused_however_late(outbox: Outbox<'_>) {
    assert_eq!(outbox.claim(&fence(5, "a")).await, Accepted);
    let (reopened, late) = (Outbox::from(outbox.trial), outbox.trial.now + HOUR * 24 * 365);
    for owner in ["a", "b"] {
        assert_eq!(reopened.store.claim(&outbox.partition, &fence(4, owner), late).await, Ok(Refused { mark: 5 }));
    }
}

async fn at_the_mark_another_owner_waits_until_the_last_claim_is_stale(outbox: Outbox<'_>) {
    let (first, stale_after) = (outbox.trial.now, outbox.trial.spec.stale_claim_duration.0);
    let renewed = first + stale_after / 2;
    let claims = [
        ("a", first, Accepted),
        ("a", renewed, Accepted),
        ("b", renewed + stale_after - Duration::from_millis(1), Refused { mark: 1 }),
        ("b", renewed + stale_after, Accepted),
        ("a", renewed + stale_after, Refused { mark: 1 }),
    ];
    for (owner, at, answer) in claims {
        assert_eq!(outbox.store.claim(&outbox.partition, &fence(1, owner), at).await, Ok(answer), "{owner} at {at}");
    }
}

async fn one_of_many_racing_claims_at_one_version_wins(outbox: Outbox<'_>) {
    let fences: Vec<_> = (0..RACERS).map(|racer| fence(1, &racer.to_string())).collect();
    let answers = join_all(fences.iter().map(|fence| outbox.claim(fence))).await;
    assert_eq!(answers.iter().filter(|answer| **answer == Accepted).count(), 1, "{answers:?}");
}

async fn each_partition_has_its_own_mark(outbox: Outbox<'_>) {
    assert_eq!(outbox.claim(&fence(5, "a")).await, Accepted);
    assert_eq!(outbox.beside(2).claim(&fence(1, "b")).await, Accepted);
    assert_eq!(outbox.all().await, [], "a claim is not a record");
}

async fn the_holder_saves_progress_and_changes_nothing_else(outbox: Outbox<'_>) {
    for swap_over in INLINE_AND_SWAPPED {
        let outbox = outbox.beside(swap_over);
        let read = outbox.fill(&["k/1"], swap_over).await;
        assert_eq!(outbox.claim(&fence(1, "a")).await, Accepted);
        for attempts in [1, 2, 2] {
            assert_eq!(outbox.reschedule(&fence(1, "a"), &[tried(&read[0], attempts)]).await, Accepted);
            outbox.holds_only(&tried(&outbox.record("k/1"), attempts)).await;
        }
    }
}

async fn only_the_last_claim_can_save_progress(outbox: Outbox<'_>) {
    let read = outbox.fill(&["k/1"], None).await;
    let update = [tried(&read[0], 1)];
    assert_eq!(outbox.reschedule(&fence(1, "a"), &update).await, Refused { mark: 0 });
    assert_eq!(outbox.claim(&fence(1, "a")).await, Accepted);
    assert_eq!(outbox.claim(&fence(2, "b")).await, Accepted);
    for other in [fence(1, "a"), fence(1, "b"), fence(2, "a"), fence(3, "b")] {
        assert_eq!(outbox.reschedule(&other, &update).await, Refused { mark: 2 }, "{other:?}");
    }
    assert_eq!(outbox.all().await, read);
}

async fn saving_progress_does_not_bring_back_a_finished_record(outbox: Outbox<'_>) {
    let updates = all_tried(&outbox.fill(&["a/1", "b/1", "c/1"], None).await);
    assert_eq!(outbox.claim(&fence(1, "a")).await, Accepted);
    outbox.finish(&updates[1..2]).await;
    assert_eq!(outbox.reschedule(&fence(1, "a"), &updates).await, Accepted);
    assert_eq!(outbox.all().await, [updates[0].clone(), updates[2].clone()]);
}

async fn a_full_page_is_rescheduled_and_finished_in_one_call_each(outbox: Outbox<'_>) {
    let positions: Vec<_> = (0..=MAX_PAGE).map(|index| format!("{index:03}/1")).collect();
    let read = outbox.fill(&positions, None).await;
    let page = all_tried(&read[..MAX_PAGE]);
    assert_eq!(outbox.claim(&fence(1, "a")).await, Accepted);
    assert_eq!(outbox.reschedule(&fence(1, "a"), &page).await, Accepted);
    assert_eq!(outbox.pages(None, usize::MAX).await.concat()[..MAX_PAGE], page);
    outbox.finish(&page).await;
    assert_eq!(outbox.finished(&page).await, [true; MAX_PAGE]);
    assert_eq!(outbox.all().await, read[MAX_PAGE..]);
}

fn all_tried(records: &[Record]) -> Vec<Record> {
    records.iter().map(|record| tried(record, 1)).collect()
}
