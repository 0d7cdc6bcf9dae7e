//! What TTL may delete, and how long an object lasts.

use std::collections::BTreeMap;
use std::time::Duration;

use pontoon_core::Clock;
use pontoon_core::port::dead_letters::Failure;
use pontoon_core::port::outbox::{Fenced, Persisted, Record};
use pontoon_core::port::store::{StoreError, Stored, encode};
use pontoon_testkit::conformance::samples::{failure, fence, message, record, tried};

use crate::account::{Account, Attribute};
use crate::clock::{HOUR, START};
use crate::faults::{DENIED, INLINE, SWAPPED, fill, large_message, read, small, value};
use crate::proxy::Trouble;

/// Each kind of item in the table, with the time in its TTL attribute.
async fn expiries(account: &Account) -> BTreeMap<String, Option<u64>> {
    let expiry = |item: crate::account::Item| match (&item["pk"], item.get("expires_at")) {
        (Attribute::S(pk), Some(Attribute::N(seconds))) => (pk.clone(), Some(seconds.parse().unwrap())),
        (Attribute::S(pk), None) => (pk.clone(), None),
        other => panic!("TTL ignores {other:?}"),
    };
    account.items().await.into_iter().map(expiry).collect()
}

fn table<const N: usize>(items: [(&str, Option<u64>); N]) -> BTreeMap<String, Option<u64>> {
    items.into_iter().map(|(pk, expiry)| (pk.to_owned(), expiry)).collect()
}

const IN_AN_HOUR: Option<u64> = Some(START.as_millis() / 1000 + 3600);

#[tokio::test]
async fn ttl_is_set_on_markers_and_never_on_records_or_fences() {
    let account = Account::new().await;
    let outbox = account.outbox();
    let records = fill(&*outbox, 2, INLINE).await;
    assert_eq!(outbox.claim("p", &fence(1, "a"), START).await, Ok(Fenced::Accepted));
    assert_eq!(outbox.reschedule("p", &fence(1, "a"), &[&tried(&records[1], 1)]).await, Ok(Fenced::Accepted));
    outbox.finish("p", &[&records[0]], START - Duration::from_millis(999)).await.unwrap();
    let mut left = expiries(&account).await;
    assert!(left.remove("progress#p").unwrap() >= Some((START + HOUR * 24 * 90).as_millis() / 1000));
    assert_eq!(left, table([("done#p/000/1", IN_AN_HOUR), ("fence#p", None), ("outbox#p", None)]));

    outbox.finish("p", &[&read(&*outbox).await[0]], START).await.unwrap();
    assert!(!expiries(&account).await.contains_key("progress#p"), "progress goes with its record");
}

#[tokio::test]
async fn a_payload_is_swapped_only_when_it_is_over_swap_over_or_too_large_for_an_item() {
    let account = Account::new().await;
    let outbox = account.outbox();
    let bytes = encode(small(0).payload_to_persist().unwrap()).len();
    outbox.persist("p", &small(0), Some(bytes)).await.unwrap();
    outbox.persist("p", &small(1), Some(bytes - 1)).await.unwrap();
    outbox.persist("p", &record("p", "002/1", large_message()), Some(usize::MAX)).await.unwrap();

    let records = read(&*outbox).await;
    let swapped: Vec<_> = records.iter().map(|record| matches!(record.payload, Stored::Swapped { .. })).collect();
    assert_eq!(swapped, [false, true, true]);
    assert_eq!(account.objects().await.len(), 2);
    outbox.finish("p", &Vec::from_iter(&records), START).await.unwrap();
    assert_eq!(account.objects().await, [""; 0]);
}

#[tokio::test]
async fn redeliveries_and_newer_values_leave_one_object_for_each_swapped_record() {
    let account = Account::new().await;
    let outbox = account.outbox();
    for (rank, swap_over, objects) in
        [(2, SWAPPED, 1), (2, SWAPPED, 1), (1, SWAPPED, 1), (3, SWAPPED, 1), (4, INLINE, 0), (4, SWAPPED, 0)]
    {
        outbox.persist("p", &value(rank), swap_over).await.unwrap();
        assert_eq!(account.objects().await.len(), objects, "after rank {rank}");
    }
}

#[tokio::test]
async fn a_finish_that_is_cut_short_keeps_its_marker_until_it_is_completed() {
    for cut_at in ["S3 DELETE", "BatchWriteItem"] {
        let account = Account::new().await;
        let outbox = account.outbox();
        let records = fill(&*outbox, 1, SWAPPED).await;
        account.proxy.plan("BatchWriteItem", [Trouble::None]);
        account.proxy.plan(cut_at, [DENIED]);
        outbox.finish("p", &[&records[0]], START).await.unwrap_err();
        assert_eq!(expiries(&account).await, table([("done#p/000/1", None), ("outbox#p", None)]));
        assert!(outbox.load("p", &records[0]).await.is_ok());

        outbox.finish("p", &[&records[0]], START).await.unwrap();
        assert_eq!(expiries(&account).await, table([("done#p/000/1", IN_AN_HOUR)]));
        assert_eq!(account.objects().await, [""; 0]);
    }
}

#[tokio::test]
async fn a_redelivery_that_races_a_finish_leaves_no_record_without_its_object() {
    for held_back in ["S3 PUT", "PutItem"] {
        let account = Account::new().await;
        let outbox = account.outbox();
        let (records, again) = (fill(&*outbox, 1, SWAPPED).await, small(0));
        let finish = async { outbox.finish("p", &[&records[0]], START).await.unwrap() };
        let persisted = account.proxy.interleave(outbox.persist("p", &again, SWAPPED), held_back, finish).await;
        assert_eq!(persisted, Ok(Persisted::Written));
        assert_eq!((read(&*outbox).await, account.objects().await), (Vec::<Record>::new(), Vec::new()));
    }
}

#[tokio::test]
async fn an_object_that_someone_deleted_is_a_fault_and_not_a_finished_message() {
    let account = Account::new().await;
    let (outbox, letters, message) = (account.outbox(), account.dead_letters(), large_message());
    let (records, failure) = (fill(&*outbox, 1, SWAPPED).await, failure("r", &message, "a", START));
    letters.put(&failure, &message).await.unwrap();
    for key in account.objects().await {
        account.delete_object(&key).await;
    }
    let entry = letters.get(&failure.id).await.unwrap().unwrap();
    for error in [outbox.load("p", &records[0]).await.unwrap_err(), letters.load(&entry).await.unwrap_err()] {
        assert!(matches!(&error, StoreError::Broken(why) if why.contains("is missing")), "{error:?}");
    }
}

#[tokio::test]
async fn a_dead_letters_object_goes_when_the_entry_is_replaced_or_removed() {
    let account = Account::new().await;
    let (letters, large) = (account.dead_letters(), large_message());
    let write = |token, redrives| Failure { redrives, ..failure("r", &large, token, START) };
    for failure in [write("a", 0), write("b", 1), write("refused", 0)] {
        letters.put(&failure, &large).await.unwrap();
        assert_eq!(account.objects().await.len(), 1);
    }
    letters.put(&write("c", 1), &message("m", "small")).await.unwrap();
    assert_eq!(account.objects().await, [""; 0]);

    letters.put(&write("d", 1), &large).await.unwrap();
    let entry = letters.get(&write("d", 1).id).await.unwrap().unwrap();
    assert_eq!(letters.remove(&entry).await, Ok(true));
    assert_eq!(account.objects().await, [""; 0]);
}

#[tokio::test]
async fn a_dead_letters_object_is_swept_after_its_retention_and_not_before() {
    let account = Account::new().await;
    let (letters, message) = (account.dead_letters(), large_message());
    letters.put(&failure("r", &message, "a", account.clock.now()), &message).await.unwrap();
    assert_eq!(expiries(&account).await, table([("dlq#r", IN_AN_HOUR), ("routes#dlq", None)]));
    for objects_left in [1, 0] {
        account.clock.advance(HOUR);
        letters.routes().await.unwrap();
        assert_eq!(account.objects().await.len(), objects_left);
    }
}
