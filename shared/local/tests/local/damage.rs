//! A file that cannot be used is a permanent fault, is left alone, and works again once mended.
//! The full disk is tested beside `Database`, since it takes a setting of the open connection.

use std::fmt::Debug;
use std::sync::Arc;

use pontoon_core::extension::StoreType;
use pontoon_core::port::outbox::{OutboxStore, Persisted};
use pontoon_core::port::store::{FORMAT_VERSION, StoreError};
use pontoon_testkit::conformance::samples::{message, record};

use crate::scratch::{Scratch, spec};

/// SQLite opens a file as read-only if this byte is above 2. Unlike permissions, that binds root too.
const WRITE_VERSION_AT: usize = 18;
const PAGE_BYTES: usize = 4096;

fn open(scratch: &Scratch) -> Arc<dyn OutboxStore> {
    scratch.backend().open_outbox(&spec()).unwrap()
}

async fn persist(outbox: &Arc<dyn OutboxStore>, position: &str) -> Result<Persisted, StoreError> {
    outbox.persist("p", &record("p", position, message("m", "secret")), None).await
}

async fn count(outbox: &Arc<dyn OutboxStore>) -> Result<usize, StoreError> {
    outbox.read("p", None, 10).await.map(|page| page.records.len())
}

/// A closed file.
async fn with_one_record() -> Scratch {
    let scratch = Scratch::new();
    persist(&open(&scratch), "a/1").await.unwrap();
    scratch
}

#[track_caller]
fn assert_broken(result: Result<impl Debug, StoreError>, cause: &str) {
    let names_both = |why: &str| why.contains(cause) && why.contains("stores.sqlite");
    assert!(matches!(&result, Err(StoreError::Broken(why)) if names_both(why)), "{result:?}");
}

/// Checks that `damage` stops writes without making things worse, until it is undone.
async fn refuses_writes_until_mended(damage: impl FnOnce(&mut Vec<u8>), cause: &str) -> Result<usize, StoreError> {
    let scratch = with_one_record().await;
    let (sound, mut damaged) = (scratch.bytes(), scratch.bytes());
    damage(&mut damaged);
    std::fs::write(&scratch.path, &damaged).unwrap();

    let outbox = open(&scratch);
    let readable = count(&outbox).await;
    assert_broken(persist(&outbox, "b/1").await, cause);
    assert!(scratch.bytes() == damaged, "the file was changed");

    std::fs::write(&scratch.path, sound).unwrap();
    assert_eq!(persist(&outbox, "b/1").await, Ok(Persisted::Written));
    assert_eq!(count(&outbox).await, Ok(2));
    readable
}

#[tokio::test]
async fn a_file_that_is_no_database_is_broken() {
    let read = refuses_writes_until_mended(|bytes| bytes.fill(b'x'), "not a database").await;
    assert_broken(read, "not a database");
}

#[tokio::test]
async fn a_corrupt_or_truncated_file_is_broken_and_never_seems_empty() {
    assert_broken(refuses_writes_until_mended(|bytes| bytes[PAGE_BYTES..].fill(0xff), "malformed").await, "malformed");
    assert_broken(refuses_writes_until_mended(|bytes| bytes.truncate(PAGE_BYTES), "malformed").await, "malformed");
}

#[tokio::test]
async fn a_read_only_file_is_broken_but_can_be_read() {
    assert_eq!(refuses_writes_until_mended(|bytes| bytes[WRITE_VERSION_AT] = 3, "readonly").await, Ok(1));
}

#[tokio::test]
async fn a_newer_format_is_refused_and_left_alone() {
    let scratch = with_one_record().await;
    let already_open = open(&scratch);
    assert_eq!(count(&already_open).await, Ok(1));
    let newer = FORMAT_VERSION + 1;
    scratch.outsider().pragma_update(None, "user_version", newer).unwrap();
    assert_broken(persist(&already_open, "b/1").await, &format!("format {newer}"));

    let before = scratch.bytes();
    assert_broken(count(&open(&scratch)).await, &format!("format {newer}"));
    assert_broken(persist(&open(&scratch), "b/1").await, &format!("format {newer}"));
    assert!(scratch.bytes() == before, "the file was changed");
}

#[tokio::test]
async fn another_programs_database_is_refused_and_left_alone() {
    let scratch = Scratch::new();
    scratch.outsider().execute_batch("CREATE TABLE invoices (total)").unwrap();
    let before = scratch.bytes();
    assert_broken(persist(&open(&scratch), "a/1").await, "another program");
    assert!(scratch.bytes() == before, "the file was changed");
}

#[tokio::test]
async fn an_unreadable_row_is_broken_and_is_not_quoted() {
    let scratch = with_one_record().await;
    scratch.outsider().execute_batch(r#"UPDATE outbox SET payload = '{"message": "secret"}'"#).unwrap();
    let read = count(&open(&scratch)).await;
    assert!(matches!(&read, Err(StoreError::Broken(why)) if !why.contains("secret")), "{read:?}");
}

#[tokio::test]
async fn a_write_never_goes_to_a_file_that_was_deleted() {
    let scratch = Scratch::new();
    let outbox = open(&scratch);
    persist(&outbox, "a/1").await.unwrap();
    std::fs::remove_dir_all(scratch.path.parent().unwrap()).unwrap();
    persist(&outbox, "b/1").await.unwrap();
    assert_eq!(count(&open(&scratch)).await, Ok(1));
}

#[tokio::test]
async fn a_file_that_stays_locked_is_only_unavailable() {
    let scratch = with_one_record().await;
    let mut impatient = spec();
    impatient.operation_timeout = "20ms".parse().unwrap();
    let outbox = scratch.backend().open_outbox(&impatient).unwrap();

    let outsider = scratch.outsider();
    outsider.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert!(matches!(persist(&outbox, "b/1").await, Err(StoreError::Unavailable(_))));
    assert_eq!(count(&outbox).await, Ok(1));
    drop(outsider);
    assert_eq!(persist(&outbox, "b/1").await, Ok(Persisted::Written));
}
