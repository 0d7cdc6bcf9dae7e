//! An HTTP 200 that did only part of the work.

use pontoon_core::port::outbox::{Fenced, MAX_PAGE};
use pontoon_core::port::state::Key;
use pontoon_core::port::store::StoreError;
use pontoon_testkit::conformance::samples::{failure, fence, item, message, tried};

use super::{INLINE, fill, read, small};
use crate::account::Account;
use crate::clock::START;
use crate::proxy::Trouble::{self, EmptyPage, ShortPage, Unprocessed};

/// How often a store asks again by itself.
const ROUNDS: usize = 8;

#[tokio::test]
async fn unprocessed_markers_deletes_and_reads_are_sent_again() {
    let account = Account::new().await;
    let outbox = account.outbox();
    let records = fill(&*outbox, 5, INLINE).await;
    let records = Vec::from_iter(&records);
    account.proxy.plan("BatchWriteItem", [Unprocessed, Unprocessed, Trouble::None, Unprocessed]);
    outbox.finish("p", &records, START).await.unwrap();
    assert_eq!(read(&*outbox).await, []);
    account.proxy.plan("BatchGetItem", [Unprocessed, Unprocessed]);
    assert_eq!(outbox.finished(&records).await, Ok(vec![true; 5]));
}

#[tokio::test]
async fn no_record_is_deleted_or_taken_for_unfinished_while_a_marker_stays_unprocessed() {
    let account = Account::new().await;
    let outbox = account.outbox();
    let records = fill(&*outbox, ROUNDS + 1, INLINE).await;
    for operation in ["BatchWriteItem", "BatchGetItem"] {
        account.proxy.plan(operation, (0..ROUNDS).map(|_| Unprocessed));
    }
    assert!(matches!(outbox.finish("p", &Vec::from_iter(&records), START).await, Err(StoreError::Unavailable(_))));
    assert!(matches!(outbox.finished(&Vec::from_iter(&records)).await, Err(StoreError::Unavailable(_))));
    assert_eq!(read(&*outbox).await, records);
}

#[tokio::test]
async fn an_empty_or_short_page_is_not_the_end_of_a_partition() {
    let account = Account::new().await;
    let outbox = account.outbox();
    let records = fill(&*outbox, 3, INLINE).await;
    account.proxy.plan("Query", [EmptyPage, EmptyPage, ShortPage]);
    let page = outbox.read("p", None, MAX_PAGE).await.unwrap();
    assert_eq!((&page.records[..], page.more), (&records[..1], true));
    account.proxy.plan("Query", [ShortPage, EmptyPage]);
    assert_eq!(outbox.backlog("p", 10).await.unwrap().records, 3);
}

#[tokio::test]
async fn an_empty_or_short_page_hides_no_progress() {
    let account = Account::new().await;
    let outbox = account.outbox();
    let records = Vec::from_iter(fill(&*outbox, 3, INLINE).await.iter().map(|record| tried(record, 1)));
    assert_eq!(outbox.claim("p", &fence(1, "a"), START).await, Ok(Fenced::Accepted));
    assert_eq!(outbox.reschedule("p", &fence(1, "a"), &Vec::from_iter(&records)).await, Ok(Fenced::Accepted));
    for trouble in [EmptyPage, ShortPage] {
        account.proxy.plan("Query of progress", [trouble]);
        assert_eq!(read(&*outbox).await, records);
    }
}

#[tokio::test]
async fn the_progress_of_records_that_are_gone_does_not_slow_a_read() {
    let account = Account::new().await;
    let (outbox, kept) = (account.outbox(), tried(&small(999), 2));
    outbox.persist("p", &small(999), INLINE).await.unwrap();
    assert_eq!(outbox.claim("p", &fence(1, "a"), START).await, Ok(Fenced::Accepted));
    let records = Vec::from_iter((0..299).map(|index| tried(&small(index), 1)).chain([kept.clone()]));
    for page in records.chunks(MAX_PAGE) {
        assert_eq!(outbox.reschedule("p", &fence(1, "a"), &Vec::from_iter(page)).await, Ok(Fenced::Accepted));
    }
    let calls_before = account.proxy.calls.lock().len();
    assert_eq!(read(&*outbox).await, [kept]);
    assert_eq!(account.proxy.calls.lock().len() - calls_before, 3);
}

#[tokio::test]
async fn an_empty_or_short_page_is_not_the_end_of_a_list() {
    let account = Account::new().await;
    let (state, letters, message) = (account.state(), account.dead_letters(), message("m", "x"));
    for name in ["a", "b"] {
        state.swap(&Key::new("space", name), None, Some(&item(name))).await.unwrap();
        letters.put(&failure(name, &message, name, START), &message).await.unwrap();
    }
    account.proxy.plan("Query", [EmptyPage, ShortPage, EmptyPage]);
    assert_eq!(state.list("space").await.unwrap().len(), 2);
    account.proxy.plan("Query", [EmptyPage, ShortPage, EmptyPage]);
    assert_eq!(letters.routes().await.unwrap(), ["a", "b"]);

    account.proxy.plan("Query", [EmptyPage]);
    let after = letters.list("a", None, 10).await.unwrap().next.expect("more may follow");
    assert_eq!(letters.list("a", Some(&after), 10).await.unwrap().entries.len(), 1);
}
