//! The rules of [`OutboxStore`]. As in the engine, a record is changed only as `read` gave it.

mod fences;
mod finishing;
mod ranks;
mod records;

use std::sync::Arc;

use pontoon_core::Period;
use pontoon_core::port::outbox::{Fence, Fenced, MAX_PAGE, OutboxStore, Page, Persisted, Position, Record};
use pontoon_core::port::store::Retention;

use super::samples::{message, record};
use super::{HOUR, Rule, Trial};

pub(super) const RULES: [&[Rule]; 4] = [records::RULES, fences::RULES, finishing::RULES, ranks::RULES];

/// No swapping, and swapping of every payload.
const INLINE_AND_SWAPPED: [Option<usize>; 2] = [None, Some(0)];

/// One partition of an outbox.
struct Outbox<'a> {
    store: Arc<dyn OutboxStore>,
    partition: String,
    trial: &'a Trial<'a>,
}

impl<'a> From<&'a Trial<'a>> for Outbox<'a> {
    fn from(trial: &'a Trial<'a>) -> Self {
        let mut spec = trial.spec.clone();
        spec.retention = Retention::For(Period(HOUR));
        Self { store: trial.backend.open_outbox(&spec).unwrap(), partition: trial.name.clone(), trial }
    }
}

impl Outbox<'_> {
    /// Another partition, whose name begins with this one's, of the same store opened again.
    fn beside(&self, suffix: impl std::fmt::Debug) -> Self {
        Self { partition: format!("{}/{suffix:?}", self.partition), ..self.trial.into() }
    }

    fn record(&self, position: &str) -> Record {
        record(&self.partition, position, message(position, position.to_owned()))
    }

    async fn persist(&self, record: &Record, swap_over: Option<usize>) -> Persisted {
        self.store.persist(&self.partition, record, swap_over).await.unwrap()
    }

    /// Persists a record at each position, and returns the whole partition.
    async fn fill<P: AsRef<str> + Sync>(&self, positions: &[P], swap_over: Option<usize>) -> Vec<Record> {
        for position in positions {
            assert_eq!(self.persist(&self.record(position.as_ref()), swap_over).await, Persisted::Written);
        }
        self.all().await
    }

    async fn pages(&self, mut after: Option<Position>, limit: usize) -> Vec<Vec<Record>> {
        let mut pages = Vec::new();
        loop {
            let Page { records, more } = self.store.read(&self.partition, after.as_ref(), limit).await.unwrap();
            assert!(records.len() <= limit.min(MAX_PAGE), "a page is over its limit");
            let last = records.last().map(|last| last.position.clone());
            pages.push(records);
            if !more {
                return pages;
            }
            assert!(last > after, "a page promises more, but is empty or does not advance");
            after = last;
        }
    }

    async fn all(&self) -> Vec<Record> {
        self.pages(None, MAX_PAGE).await.concat()
    }

    /// Checks that the partition holds just `expected`, wherever it keeps the payload.
    async fn holds_only(&self, expected: &Record) -> Record {
        let [read] = <[Record; 1]>::try_from(self.all().await).unwrap_or_else(|all| panic!("{} records", all.len()));
        assert_eq!(Record { payload: read.payload.clone(), ..expected.clone() }, read);
        let loaded = self.store.load(&self.partition, &read).await.unwrap();
        assert!(loaded.as_deref() == expected.payload_to_persist().ok(), "the payload is not what was persisted");
        read
    }

    async fn claim(&self, fence: &Fence) -> Fenced {
        self.store.claim(&self.partition, fence, self.trial.now).await.unwrap()
    }

    async fn reschedule(&self, fence: &Fence, records: &[Record]) -> Fenced {
        self.store.reschedule(&self.partition, fence, &Vec::from_iter(records)).await.unwrap()
    }

    async fn finish(&self, records: &[Record]) {
        self.store.finish(&self.partition, &Vec::from_iter(records), self.trial.now).await.unwrap();
    }

    async fn finished(&self, records: &[Record]) -> Vec<bool> {
        self.store.finished(&Vec::from_iter(records)).await.unwrap()
    }
}

fn positions(records: &[Record]) -> Vec<&str> {
    records.iter().map(|record| record.position.0.as_str()).collect()
}
