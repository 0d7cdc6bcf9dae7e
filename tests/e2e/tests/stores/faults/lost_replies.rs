//! A write lands, its reply is lost, and the SDK's retry meets its own first try.

use pontoon_core::port::outbox::{Fenced, Persisted};
use pontoon_core::port::state::{Key, Swap};
use pontoon_core::port::store::StoreError;
use pontoon_testkit::conformance::samples::{failure, fence, item, tried};

use super::{INLINE, SWAPPED, fill, large_message, read, small, value};
use crate::account::{Account, SDK_ATTEMPTS};
use crate::clock::START;
use crate::proxy::Trouble;

#[tokio::test]
async fn a_swap_recognises_its_own_write() {
    let account = Account::new().await;
    let (state, key) = (account.state(), Key::alone("lease"));
    for (expected, token) in [(None, "a"), (Some("a"), "b")] {
        account.proxy.plan("PutItem", [Trouble::LoseReply]);
        assert_eq!(state.swap(&key, expected, Some(&item(token))).await, Ok(Swap::Done));
    }
}

#[tokio::test]
async fn a_retried_swap_does_not_undo_a_later_one() {
    let account = Account::new().await;
    let (state, key, ours) = (account.state(), Key::alone("lease"), item("ours"));
    account.proxy.plan("PutItem", [Trouble::LoseReply]);
    let take_over = async { state.swap(&key, Some("ours"), Some(&item("theirs"))).await.unwrap() };
    let swap = account.proxy.interleave(state.swap(&key, None, Some(&ours)), "PutItem", take_over).await;
    assert_eq!(swap, Ok(Swap::Conflict(Some(item("theirs")))));
}

#[tokio::test]
async fn a_persist_recognises_its_own_write_and_keeps_just_its_object() {
    let account = Account::new().await;
    let outbox = account.outbox();
    account.proxy.plan("S3 PUT", [Trouble::LoseReply]);
    // The second is refused once, which shows it the object that it replaces.
    account.proxy.plan("PutItem", [Trouble::LoseReply, Trouble::None, Trouble::None, Trouble::LoseReply]);
    for rank in [1, 2] {
        assert_eq!(outbox.persist("p", &value(rank), SWAPPED).await, Ok(Persisted::Written));
        assert!(outbox.load("p", &read(&*outbox).await[0]).await.unwrap().is_some());
        assert_eq!(account.objects().await.len(), 1);
    }
}

#[tokio::test]
async fn a_persist_whose_outcome_is_unknown_keeps_the_object_that_its_record_may_need() {
    let account = Account::new().await;
    let outbox = account.outbox();
    account.proxy.plan("PutItem", (0..SDK_ATTEMPTS).map(|_| Trouble::LoseReply));
    let persisted = outbox.persist("p", &small(0), SWAPPED).await;
    assert!(matches!(persisted, Err(StoreError::Unavailable(_))), "{persisted:?}");
    assert!(outbox.load("p", &read(&*outbox).await[0]).await.unwrap().is_some());
    assert_eq!(outbox.persist("p", &small(0), SWAPPED).await, Ok(Persisted::AlreadyThere));
    assert_eq!(account.objects().await.len(), 1);
}

#[tokio::test]
async fn a_retried_persist_that_puts_back_a_delivered_record_is_known_as_finished() {
    let account = Account::new().await;
    let (outbox, record) = (account.outbox(), small(0));
    account.proxy.plan("PutItem", [Trouble::LoseReply]);
    let deliver = async { outbox.finish("p", &[&read(&*outbox).await[0]], START).await.unwrap() };
    account.proxy.interleave(outbox.persist("p", &record, INLINE), "PutItem", deliver).await.unwrap();
    assert_eq!(outbox.finished(&[&read(&*outbox).await[0]]).await, Ok(vec![true]));
}

#[tokio::test]
async fn a_claim_a_reschedule_and_a_finish_are_each_safe_to_send_twice() {
    let account = Account::new().await;
    let (outbox, fence) = (account.outbox(), fence(1, "a"));
    let record = tried(&fill(&*outbox, 1, SWAPPED).await[0], 1);
    for operation in ["PutItem", "TransactWriteItems", "BatchWriteItem", "S3 DELETE"] {
        account.proxy.plan(operation, [Trouble::LoseReply]);
    }
    assert_eq!(outbox.claim("p", &fence, START).await, Ok(Fenced::Accepted));
    assert_eq!(outbox.reschedule("p", &fence, &[&record]).await, Ok(Fenced::Accepted));
    assert_eq!(read(&*outbox).await, std::slice::from_ref(&record));
    outbox.finish("p", &[&record], START).await.unwrap();
    assert_eq!((read(&*outbox).await, outbox.finished(&[&record]).await), (Vec::new(), Ok(vec![true])));
}

#[tokio::test]
async fn a_retried_claim_does_not_lower_a_mark_that_rose_meanwhile() {
    let account = Account::new().await;
    let (outbox, ours) = (account.outbox(), fence(1, "a"));
    account.proxy.plan("PutItem", [Trouble::LoseReply]);
    let take_over = async { outbox.claim("p", &fence(2, "b"), START).await.unwrap() };
    let claim = account.proxy.interleave(outbox.claim("p", &ours, START), "PutItem", take_over).await;
    assert_eq!(claim, Ok(Fenced::Refused { mark: 2 }));
}

#[tokio::test]
async fn a_dead_letter_is_written_replaced_and_removed_once() {
    let account = Account::new().await;
    let (letters, message) = (account.dead_letters(), large_message());
    // The first put is the route's, or the one that finds the earlier entry.
    for token in ["a", "b"] {
        account.proxy.plan("PutItem", [Trouble::None, Trouble::LoseReply]);
        letters.put(&failure("r", &message, token, START), &message).await.unwrap();
        let entries = letters.list("r", None, 10).await.unwrap().entries;
        assert_eq!((entries.len(), &*entries[0].failure.token, account.objects().await.len()), (1, token, 1));
        assert!(letters.load(&entries[0]).await.unwrap().is_some_and(|loaded| *loaded == message));
    }
    account.proxy.plan("DeleteItem", [Trouble::LoseReply]);
    assert_eq!(letters.remove(&letters.list("r", None, 1).await.unwrap().entries[0]).await, Ok(true));
    assert_eq!(account.objects().await, [""; 0]);
}
