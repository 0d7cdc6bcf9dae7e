//! The requests that wait on one key, and the one write that serves them all.
//!
//! Whichever caller gets the lock is the writer. If the writer is dropped midway, as by a timeout, the other callers
//! find their channels closed and submit their requests again.
//!
//! A [`Batcher`](pontoon_core::batch::Batcher) cannot do this job. Its calls overlap, so they would conflict with one
//! another. They also cannot borrow the clock, which must be read afresh after each conflict.

use std::sync::Arc;
use std::task::Poll;

use futures::channel::oneshot;
use futures::future::{Either, poll_fn, select};
use parking_lot::Mutex;
use pontoon_core::port::state::{Change, Key, Seen};
use pontoon_core::port::store::{FIRST_FORMAT, StoreError, check_format};
use pontoon_core::{Context, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Entry, Request};

/// High, because when a backlog arrives every copy writes at the same moment, and only one wins each round.
const MAX_CONFLICTS: usize = 100;

#[derive(Serialize, Deserialize)]
struct Stored<E> {
    format: u32,
    entry: E,
}

type Answer<R> = Result<<R as Request>::Reply, StoreError>;
type Sight<R> = Seen<Stored<<R as Request>::Entry>>;
type Decision<R> = (Change<Stored<<R as Request>::Entry>>, Result<Vec<<R as Request>::Reply>, StoreError>);

pub(super) struct Cell<R: Request> {
    waiting: Mutex<Vec<(R, oneshot::Sender<Answer<R>>)>>,
    /// The entry as this copy last saw it. A write is tried against this with no read first, and conflicts only if
    /// another copy has changed the entry. Only the caller that holds this lock may write.
    seen: futures::lock::Mutex<Sight<R>>,
    /// See [`Ledger::queue_for`](super::Ledger::queue_for). This kind of lock is granted in the order of asking.
    pub(super) queue: Arc<tokio::sync::Mutex<()>>,
}

impl<R: Request> Cell<R> {
    pub(super) fn new() -> Self {
        Self { waiting: Mutex::default(), seen: futures::lock::Mutex::default(), queue: Arc::default() }
    }

    pub(super) async fn submit(&self, context: Context<'_>, key: &Key, request: R) -> Answer<R> {
        loop {
            let (sender, receiver) = oneshot::channel();
            self.waiting.lock().push((request.clone(), sender));
            let answer = match select(receiver, self.seen.lock()).await {
                Either::Left((answer, _)) => answer,
                Either::Right((mut seen, receiver)) => {
                    self.write_for_all(context, key, &mut seen).await;
                    receiver.await
                }
            };
            if let Ok(answer) = answer {
                return answer;
            }
        }
    }

    async fn write_for_all(&self, context: Context<'_>, key: &Key, seen: &mut Sight<R>) {
        let_others_run().await;
        let waiting = std::mem::take(&mut *self.waiting.lock());
        let (requests, senders): (Vec<_>, Vec<_>) =
            waiting.into_iter().filter(|(_, sender)| !sender.is_canceled()).unzip();
        match write(context, key, seen, &requests).await {
            Ok(replies) => senders.into_iter().zip(replies).for_each(|(sender, reply)| drop(sender.send(Ok(reply)))),
            Err(error) => {
                *seen = Seen::default();
                senders.into_iter().for_each(|sender| drop(sender.send(Err(error.clone()))));
            }
        }
    }
}

async fn write<R: Request>(
    context: Context<'_>,
    key: &Key,
    seen: &mut Sight<R>,
    requests: &[R],
) -> Result<Vec<R::Reply>, StoreError> {
    // `seen` may be out of date. A write checks that, since it succeeds only if `seen` is current. A decision to write
    // nothing checks nothing, so it needs a read first, unless every request tolerates a stale entry.
    let mut is_current = requests.iter().all(R::tolerates_stale);
    for _ in 0..MAX_CONFLICTS {
        let (change, replies) = decide(seen.value.as_ref(), requests, context.clock.now());
        if matches!(change, Change::Keep) && !is_current {
            *seen = context.state.get(key).await?;
        } else if context.state.try_change(key, seen, change).await? {
            return replies;
        }
        is_current = true;
    }
    Err(StoreError::Unavailable(format!("too many copies are changing {} at once", key.space)))
}

fn decide<R: Request>(stored: Option<&Stored<R::Entry>>, requests: &[R], now: Timestamp) -> Decision<R> {
    if let Some(Err(error)) = stored.map(|stored| check_format(stored.format)) {
        return (Change::Keep, Err(error));
    }
    let before = stored.map(|stored| stored.entry.clone()).unwrap_or_default();
    let mut entry = before.clone();
    let replies = requests.iter().map(|request| request.apply(&mut entry, now)).collect();
    let change = match entry.needed_until(now) {
        _ if entry == before => Change::Keep,
        Some(until) => Change::PutUntil(Stored { format: FIRST_FORMAT, entry }, until),
        None => Change::Delete,
    };
    (change, Ok(replies))
}

/// Yields once, so that the batch's other messages that are ready to run can add their requests to this write.
async fn let_others_run() {
    let mut woken = false;
    poll_fn(|task| {
        if std::mem::replace(&mut woken, true) {
            return Poll::Ready(());
        }
        task.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
