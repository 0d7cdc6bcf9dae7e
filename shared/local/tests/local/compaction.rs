//! What has expired leaves the file, and nothing else does.

use std::time::Duration;

use pontoon_core::extension::StoreType;
use pontoon_core::port::state::{Item, Key};
use pontoon_core::port::store::{Retention, StoreSpec};
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Period, Timestamp};
use pontoon_testkit::conformance::samples::{failure, fence, item, message, record};

use crate::scratch::{Scratch, spec};

const HOUR: Duration = Duration::from_secs(3600);

fn keeping(retention: Retention) -> StoreSpec {
    let mut spec = spec();
    spec.retention = retention;
    spec
}

fn count(scratch: &Scratch, query: &str) -> u32 {
    scratch.outsider().query_row(query, [], |row| row.get(0)).unwrap()
}

/// Writes one row to each table as of `then`, and counts the rows after one more write.
async fn rows_left(retention: Retention, then: Timestamp) -> [u32; 5] {
    let (scratch, spec) = (Scratch::new(), keeping(retention));
    let (backend, message) = (scratch.backend(), message("m", "x"));
    let expiring = Item { expires_at: retention.end(then), ..item("a") };
    backend.open_state(&spec).unwrap().swap(&Key::alone("k"), None, Some(&expiring)).await.unwrap();
    backend.open_dead_letters(&spec).unwrap().put(&failure("r", &message, "a", then), &message).await.unwrap();
    let outbox = backend.open_outbox(&spec).unwrap();
    let _ = outbox.claim("p", &fence(1, "a"), then).await.unwrap();
    outbox.finish("p", &[&record("p", "done/1", message.clone())], then).await.unwrap();
    outbox.persist("p", &record("p", "pending/1", message), None).await.unwrap();
    ["state", "markers", "dead_letters", "outbox", "fences"]
        .map(|table| count(&scratch, &format!("SELECT count(*) FROM {table}")))
}

#[tokio::test]
async fn expired_rows_go_but_records_and_fences_stay() {
    assert_eq!(rows_left(Retention::For(Period(HOUR)), SystemClock.now() - HOUR * 2).await, [0, 0, 0, 1, 1]);
}

#[tokio::test]
async fn nothing_goes_before_its_time() {
    let now = SystemClock.now();
    assert_eq!(rows_left(Retention::For(Period(HOUR)), now - HOUR / 2).await, [1; 5]);
    assert_eq!(rows_left(Retention::For(Period(Duration::MAX)), now).await, [1; 5]);
    assert_eq!(rows_left(Retention::Forever, Timestamp::default()).await, [1; 5]);
}

#[tokio::test]
async fn the_file_grows_with_the_backlog_and_not_with_the_history() {
    let scratch = Scratch::new();
    let outbox = scratch.backend().open_outbox(&keeping(Retention::For(Period(HOUR)))).unwrap();
    let mut pages = Vec::new();
    for index in 0..20 {
        let record = record("p", &format!("k/{index}"), message("m", "x".repeat(50_000)));
        outbox.persist("p", &record, None).await.unwrap();
        outbox.finish("p", &[&record], SystemClock.now() - HOUR * 2).await.unwrap();
        pages.push(count(&scratch, "PRAGMA page_count"));
    }
    assert_eq!(pages.last(), pages.first());
}
