//! Throttles, conflicts, silence and faults of the set-up, each sorted by what the caller should do.

use std::fmt::Debug;
use std::sync::Arc;

use pontoon_core::extension::StoreType;
use pontoon_core::port::outbox::{Fenced, Persisted};
use pontoon_core::port::state::Key;
use pontoon_core::port::store::{FIRST_FORMAT, FORMAT_VERSION, StoreError};
use pontoon_core::time::SystemClock;
use pontoon_testkit::conformance::samples::{failure, fence, item, message, tried};

use super::{DENIED, INLINE, SWAPPED, fill, large_message, read, small};
use crate::account::{Account, Attribute, SDK_ATTEMPTS, spec};
use crate::clock::START;
use crate::proxy::Trouble::{Cancel, Hang, Refuse};

#[track_caller]
fn assert_unavailable(result: Result<impl Debug, StoreError>, cause: &str) {
    assert!(matches!(&result, Err(StoreError::Unavailable(why)) if why.contains(cause)), "{result:?}");
}

#[track_caller]
fn assert_broken(result: Result<impl Debug, StoreError>, cause: &str) {
    assert!(matches!(&result, Err(StoreError::Broken(why)) if why.contains(cause)), "{result:?}");
}

#[tokio::test]
async fn a_lasting_throttle_is_unavailable_and_a_brief_one_goes_unnoticed() {
    let account = Account::new().await;
    let outbox = account.outbox();
    let throttles = [
        ("PutItem", 400, "ProvisionedThroughputExceededException"),
        ("PutItem", 400, "ThrottlingException"),
        ("S3 PUT", 503, "SlowDown"),
    ];
    for (index, (operation, status, code)) in throttles.into_iter().enumerate() {
        account.proxy.plan(operation, (0..=SDK_ATTEMPTS).map(|_| Refuse(status, code)));
        assert_unavailable(outbox.persist("p", &small(index), SWAPPED).await, code);
        assert_eq!(outbox.persist("p", &small(index), SWAPPED).await, Ok(Persisted::Written));
    }
    assert_eq!(account.objects().await.len(), throttles.len());
}

#[tokio::test]
async fn a_write_that_meets_a_transaction_is_sent_again() {
    let account = Account::new().await;
    let outbox = account.outbox();
    let records = fill(&*outbox, 1, INLINE).await;
    for operation in ["PutItem", "BatchWriteItem"] {
        account.proxy.plan(operation, (0..=SDK_ATTEMPTS).map(|_| Refuse(400, "TransactionConflictException")));
    }
    assert_eq!(outbox.claim("p", &fence(1, "a"), START).await, Ok(Fenced::Accepted));
    outbox.finish("p", &[&records[0]], START).await.unwrap();
    assert_eq!(read(&*outbox).await, []);
}

#[tokio::test]
async fn only_a_failed_condition_on_the_fence_means_that_a_reschedule_is_fenced_off() {
    let account = Account::new().await;
    let (outbox, fence) = (account.outbox(), fence(1, "a"));
    let update = tried(&fill(&*outbox, 1, INLINE).await[0], 1);
    assert_eq!(outbox.claim("p", &fence, START).await, Ok(Fenced::Accepted));

    account.proxy.plan("TransactWriteItems", (0..8).map(|_| Cancel(&["TransactionConflict", "None"])));
    assert_unavailable(outbox.reschedule("p", &fence, &[&update]).await, "contended");
    account.proxy.plan("TransactWriteItems", [Cancel(&["None", "ValidationError"])]);
    assert_broken(outbox.reschedule("p", &fence, &[&update]).await, "ValidationError");

    let passing =
        [Cancel(&["None", "TransactionConflict"]), Cancel(&["ThrottlingError", "ProvisionedThroughputExceeded"])];
    account.proxy.plan("TransactWriteItems", passing);
    assert_eq!(outbox.reschedule("p", &fence, &[&update]).await, Ok(Fenced::Accepted));
    assert_eq!(read(&*outbox).await, [update]);
}

#[tokio::test]
async fn a_hung_call_ends_at_operation_timeout() {
    let account = Account::new().await;
    let records = fill(&*account.outbox(), 1, SWAPPED).await;
    let mut spec = spec();
    spec.operation_timeout = "50ms".parse().unwrap();
    let outbox = account.backend_on(Arc::new(SystemClock)).open_outbox(&spec).unwrap();
    for operation in ["Query", "PutItem", "TransactWriteItems", "S3 GET"] {
        account.proxy.plan(operation, [Hang]);
        // On a loaded machine a call can run out of time before it has reached the proxy.
        while !account.proxy.unspent().is_empty() {
            let result = match operation {
                "Query" => outbox.read("p", None, 1).await.map(drop),
                "PutItem" => outbox.persist("p", &small(1), INLINE).await.map(drop),
                "S3 GET" => outbox.load("p", &records[0]).await.map(drop),
                _ => outbox.reschedule("p", &fence(1, "a"), &[]).await.map(drop),
            };
            assert_unavailable(result, "did not answer within 50ms");
        }
    }
}

#[tokio::test]
async fn a_missing_table_or_permission_is_broken_and_named() {
    let account = Account::new().await;
    let mut misspelt = spec();
    misspelt.location = Some("no-such-table".into());
    let state = account.backend().open_state(&misspelt).unwrap();
    assert_broken(state.get(&Key::alone("k")).await, "\"no-such-table\" answered 400 (ResourceNotFoundException)");

    let (letters, message) = (account.dead_letters(), large_message());
    account.proxy.plan("S3 PUT", [DENIED]);
    assert_broken(letters.put(&failure("r", &message, "a", START), &message).await, "(AccessDenied): as planned");
    assert_eq!(letters.list("r", None, 10).await.unwrap().entries, []);
}

#[tokio::test]
async fn an_item_of_a_newer_format_is_refused_and_left_alone() {
    let account = Account::new().await;
    let (state, outbox, letters) = (account.state(), account.outbox(), account.dead_letters());
    let (key, message) = (Key::alone("k"), message("m", "x"));
    state.swap(&key, None, Some(&item("a"))).await.unwrap();
    fill(&*outbox, 1, INLINE).await;
    assert_eq!(outbox.claim("p", &fence(1, "a"), START).await, Ok(Fenced::Accepted));
    letters.put(&failure("r", &message, "a", START), &message).await.unwrap();
    let entry = letters.list("r", None, 1).await.unwrap().entries.remove(0);
    for mut item in account.items().await {
        assert_eq!(item["v"], Attribute::N(FIRST_FORMAT.to_string()));
        item.insert("v".into(), Attribute::N((FORMAT_VERSION + 1).to_string()));
        account.put_item(item).await;
    }

    let (before, cause) = (account.items().await, &format!("format {}", FORMAT_VERSION + 1));
    assert_broken(state.get(&key).await, cause);
    assert_broken(state.swap(&key, Some("a"), None).await, cause);
    assert_broken(outbox.read("p", None, 1).await, cause);
    assert_broken(outbox.persist("p", &super::value(1), INLINE).await, cause);
    assert_broken(outbox.claim("p", &fence(2, "b"), START).await, cause);
    assert_broken(letters.put(&failure("r", &message, "b", START), &message).await, cause);
    assert_broken(letters.remove(&entry).await, cause);
    assert_eq!(account.items().await, before);
}
