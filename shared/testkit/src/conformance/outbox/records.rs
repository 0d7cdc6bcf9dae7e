//! Persisting and reading.

use std::time::Duration;

use futures::future::join_all;
use pontoon_core::port::outbox::{Backlog, MAX_PAGE, Page, Payload, Persisted, Position, Record};
use pontoon_core::port::store::{Retention, Stored};
use pontoon_core::{Period, Timestamp};

use super::{INLINE_AND_SWAPPED, Outbox, positions};
use crate::conformance::samples::{awkward_message, message, record, tried};
use crate::conformance::{HOUR, RACERS, Rule, rules};

pub(super) const RULES: &[Rule] = rules![
    an_unused_partition_is_empty,
    a_record_is_read_back_as_it_was_persisted,
    a_payload_of_any_size_comes_back_whole,
    persisting_twice_keeps_the_first_record_and_its_progress,
    one_of_many_racing_persists_is_written,
    a_partition_reads_only_its_own_records_in_bytewise_order,
    a_key_is_entered_at_its_head_and_skipped_in_one_step,
    a_page_holds_about_a_megabyte,
    the_backlog_is_counted_up_to_a_limit,
    a_count_goes_on_from_where_it_stopped,
    retention_never_deletes_an_undelivered_record,
];

async fn an_unused_partition_is_empty(outbox: Outbox<'_>) {
    assert_eq!(outbox.store.read(&outbox.partition, None, MAX_PAGE).await, Ok(Page::default()));
    assert_eq!(outbox.store.backlog(&outbox.partition, 10).await, Ok(Backlog::default()));
}

async fn a_record_is_read_back_as_it_was_persisted(outbox: Outbox<'_>) {
    for swap_over in INLINE_AND_SWAPPED {
        let outbox = outbox.beside(swap_over);
        let payload = Stored::Inline(Box::new(Payload {
            message: awkward_message("m", vec![0, 255, 10]),
            processed: Some(awkward_message("m", r#"{"price": 1.10}"#).envelope),
            ordering_key: Some("größe".into()),
            redrives: 3,
            pinned: true,
        }));
        let record = Record { payload, revision: 7, ..tried(&outbox.record("k/1"), 4) };
        assert_eq!(outbox.persist(&record, swap_over).await, Persisted::Written);
        outbox.holds_only(&record).await;
    }
}

async fn a_payload_of_any_size_comes_back_whole(outbox: Outbox<'_>) {
    // Around a 400 KB item, and then SQS's largest body, which doubles when it is escaped.
    for body in [String::new(), "x".repeat(348_000), "x".repeat(400 * 1024), "\"".repeat(1 << 20)] {
        let outbox = outbox.beside(body.len());
        let record = record(&outbox.partition, "k/1", awkward_message("m", body));
        outbox.persist(&record, Some(usize::MAX)).await;
        outbox.holds_only(&record).await;
    }
}

async fn persisting_twice_keeps_the_first_record_and_its_progress(outbox: Outbox<'_>) {
    for first_swap in INLINE_AND_SWAPPED {
        let outbox = outbox.beside(first_swap);
        let first = tried(&outbox.record("k/1"), 2);
        outbox.persist(&first, first_swap).await;
        for second_swap in INLINE_AND_SWAPPED {
            let again = Record { revision: 2, created_at: outbox.trial.now, ..outbox.record("k/1") };
            assert_eq!(outbox.persist(&again, second_swap).await, Persisted::AlreadyThere);
            outbox.holds_only(&first).await;
        }
    }
}

async fn one_of_many_racing_persists_is_written(outbox: Outbox<'_>) {
    let record = outbox.record("k/1");
    let outcomes = join_all((0..RACERS).map(|racer| outbox.persist(&record, INLINE_AND_SWAPPED[racer % 2]))).await;
    assert_eq!(outcomes.iter().filter(|outcome| **outcome == Persisted::Written).count(), 1, "{outcomes:?}");
    outbox.holds_only(&record).await;
}

async fn a_partition_reads_only_its_own_records_in_bytewise_order(outbox: Outbox<'_>) {
    outbox.beside(2).fill(&["a/0"], None).await;
    outbox.fill(&["a/9", "b/", "a/10", "B/1", "a/1.0", "a/1-0"], None).await;
    for limit in [1, 2, 6, usize::MAX] {
        let read = outbox.pages(None, limit).await.concat();
        assert_eq!(positions(&read), ["B/1", "a/1-0", "a/1.0", "a/10", "a/9", "b/"]);
    }
}

async fn a_key_is_entered_at_its_head_and_skipped_in_one_step(outbox: Outbox<'_>) {
    outbox.fill(&["a/1", "b/", "b/2", "b/~", "c/1"], None).await;
    let within = Position::new("b", "2");
    assert_eq!(positions(&outbox.pages(Some(within.before_key()), 10).await.concat()), ["b/", "b/2", "b/~", "c/1"]);
    assert_eq!(positions(&outbox.pages(Some(within.past_key()), 10).await.concat()), ["c/1"]);
    assert_eq!(positions(&outbox.pages(Some(within), 10).await.concat()), ["b/~", "c/1"]);
}

async fn a_page_holds_about_a_megabyte(outbox: Outbox<'_>) {
    for index in 0..6 {
        let message = message("m", "x".repeat(300_000));
        outbox.persist(&record(&outbox.partition, &format!("k/{index}"), message), None).await;
    }
    let pages = outbox.pages(None, MAX_PAGE).await;
    for page in &pages {
        assert!(page.iter().filter(|record| matches!(record.payload, Stored::Inline(_))).count() <= 4);
    }
    assert_eq!(pages.concat().len(), 6);
    assert_eq!(outbox.store.backlog(&outbox.partition, 100).await.unwrap().records, 6);
}

async fn the_backlog_is_counted_up_to_a_limit(outbox: Outbox<'_>) {
    for (position, millis) in [("a/1", 30), ("b/1", 10), ("c/1", 20)] {
        outbox.persist(&Record { created_at: Timestamp::from_millis(millis), ..outbox.record(position) }, None).await;
    }
    let whole = Backlog { records: 3, oldest: Some(Timestamp::from_millis(10)) };
    assert_eq!(outbox.store.backlog(&outbox.partition, usize::MAX).await, Ok(whole));
    assert_eq!(outbox.store.backlog(&outbox.partition, 2).await.unwrap().records, 2);
}

async fn a_count_goes_on_from_where_it_stopped(outbox: Outbox<'_>) {
    for index in 0..6 {
        let message = message("m", "x".repeat(300_000));
        outbox.persist(&record(&outbox.partition, &format!("k/{index}"), message), None).await;
    }
    let (mut total, mut after) = (0, Some(Position::new("k", "0")));
    while after.is_some() {
        let (counted, next) = outbox.store.count(&outbox.partition, after.as_ref()).await.unwrap();
        assert!(next.is_none() || next > after, "a count must advance");
        (total, after) = (total + counted, next);
    }
    assert_eq!(total, 5);
}

async fn retention_never_deletes_an_undelivered_record(outbox: Outbox<'_>) {
    let mut spec = outbox.trial.spec.clone();
    spec.retention = Retention::For(Period(Duration::from_millis(1)));
    let outbox = Outbox { store: outbox.trial.backend.open_outbox(&spec).unwrap(), ..outbox };
    let old = Record { created_at: outbox.trial.now - HOUR * 24 * 365, ..outbox.record("a/1") };
    outbox.persist(&old, Some(0)).await;
    outbox.finish(&outbox.fill(&["b/1"], Some(0)).await[1..]).await;
    outbox.holds_only(&old).await;
}
