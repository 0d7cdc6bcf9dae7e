//! Runs SQLite calls on a blocking thread, with group commit: the writes that arrive during one commit share the next.
//! So the speed of the disk's sync limits commits a second, and not messages a second.
//!
//! Calls that share a transaction also share its fate. If one fails, all are rolled back and get the error.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pontoon_core::Clock;
use pontoon_core::port::store::StoreError;
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;

use super::file::{File, Trouble, compact};

/// What a call does inside a transaction.
pub(super) trait Work<T>: FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static {}

impl<T, F: FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static> Work<T> for F {}

struct Job {
    work: Box<dyn Work<()>>,
    /// Answered once the transaction has ended.
    done: oneshot::Sender<Result<(), StoreError>>,
}

#[derive(Default)]
struct Waiting {
    reads: Vec<Job>,
    writes: Vec<Job>,
}

pub(super) struct Database {
    path: PathBuf,
    lock_timeout: Duration,
    pub clock: Arc<dyn Clock>,
    /// The calls for the next transaction. While this is `Some`, a worker has been started that will take them.
    waiting: Mutex<Option<Waiting>>,
    /// Closed after any error, so that the next call opens the file again and sees any repair.
    file: Mutex<Option<File>>,
}

impl Database {
    pub fn new(path: &Path, lock_timeout: Duration, clock: Arc<dyn Clock>) -> Self {
        Self { path: path.to_owned(), lock_timeout, clock, waiting: Mutex::default(), file: Mutex::default() }
    }

    /// Reads take no write lock, so they still work on a full disk or a read-only file.
    pub async fn read<T: Send + 'static>(self: &Arc<Self>, work: impl Work<T>) -> Result<T, StoreError> {
        self.submit(|waiting| &mut waiting.reads, work).await
    }

    /// Returns once the work is committed.
    pub async fn write<T: Send + 'static>(self: &Arc<Self>, work: impl Work<T>) -> Result<T, StoreError> {
        self.submit(|waiting| &mut waiting.writes, work).await
    }

    async fn submit<T: Send + 'static>(
        self: &Arc<Self>,
        queue: fn(&mut Waiting) -> &mut Vec<Job>,
        work: impl Work<T>,
    ) -> Result<T, StoreError> {
        let (give, value) = oneshot::channel();
        let (done, outcome) = oneshot::channel();
        let work = Box::new(move |connection: &Connection| work(connection).map(|found| drop(give.send(found))));
        let start_worker = || {
            let database = self.clone();
            tokio::task::spawn_blocking(move || database.serve());
            Waiting::default()
        };
        queue(self.waiting.lock().get_or_insert_with(start_worker)).push(Job { work, done });
        let stopped = |_| StoreError::Unavailable(format!("a call on {:?} was cut short", self.path));
        outcome.await.map_err(stopped)??;
        value.await.map_err(stopped)
    }

    fn serve(self: Arc<Self>) {
        let mut file = self.file.lock();
        let Waiting { reads, writes } = self.waiting.lock().take().unwrap_or_default();
        let mut answers = Vec::new();
        for (jobs, behavior) in [(writes, TransactionBehavior::Immediate), (reads, TransactionBehavior::Deferred)] {
            if !jobs.is_empty() {
                let (works, callers): (_, Vec<_>) = jobs.into_iter().map(|job| (job.work, job.done)).unzip();
                let outcome = self.transact(&mut file, behavior, works).map_err(|trouble| trouble.at(&self.path));
                answers.extend(callers.into_iter().map(|caller| (caller, outcome.clone())));
            }
        }
        // Release both before answering. A caller that drops the store on getting its answer has then closed the file.
        drop(file);
        drop(self);
        for (caller, outcome) in answers {
            let _ = caller.send(outcome);
        }
    }

    fn transact(
        &self,
        slot: &mut Option<File>,
        behavior: TransactionBehavior,
        works: Vec<Box<dyn Work<()>>>,
    ) -> Result<(), Trouble> {
        let mut file = match slot.take().filter(File::is_in_place) {
            Some(file) => file,
            None => File::open(&self.path, self.lock_timeout)?,
        };
        let transaction = file.begin(behavior)?;
        if matches!(behavior, TransactionBehavior::Immediate) {
            compact(&transaction, self.clock.now())?;
        }
        works.into_iter().try_for_each(|work| work(&transaction))?;
        transaction.commit()?;
        *slot = Some(file);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use pontoon_core::time::SystemClock;

    use super::*;

    /// A page limit gives the error of a full disk, and ends when the file is opened again.
    #[tokio::test]
    async fn a_full_disk_is_broken_and_keeps_nothing_of_the_write_until_there_is_room() {
        let folder = tempfile::tempdir().unwrap();
        let database = Arc::new(Database::new(&folder.path().join("db"), Duration::MAX, Arc::new(SystemClock)));
        let insert =
            |it: &Connection| it.execute("INSERT INTO markers (id, rank) VALUES ('a', hex(zeroblob(99999)))", []);

        database.write(|it| it.execute_batch("PRAGMA max_page_count = 1")).await.unwrap();
        let full = database.write(insert).await;
        assert!(matches!(&full, Err(StoreError::Broken(why)) if why.contains("disk is full")), "{full:?}");
        assert_eq!(database.write(insert).await, Ok(1));
    }
}
