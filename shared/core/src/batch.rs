//! Gathers calls that are waiting at the same moment into one request.
//!
//! Each caller submits one item and awaits its own reply. A batch goes out when it is full, or when every caller that
//! was ready to run has had the chance to join it. So a lone call is not delayed, unless its service asks to wait
//! longer through [`BatchCall::gather`].
//!
//! Any caller that is still waiting drives the request, so one caller's timeout does not cancel it for the rest.

use std::sync::Arc;
use std::task::Poll;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared, WeakShared, poll_fn};
use parking_lot::Mutex;

/// A service call that takes several items.
#[async_trait]
pub trait BatchCall: Send + Sync + 'static {
    type Item: Send + 'static;
    type Reply: Clone + Send + Sync + 'static;

    fn max_items(&self) -> usize;

    /// Whether `item` may share a request with `batch`, which is neither empty nor full.
    fn fits(&self, batch: &[Self::Item], item: &Self::Item) -> bool;

    /// Waits for more items. `count` gives how many there are so far. Override it if a request costs more than a wait.
    async fn gather(&self, count: &(dyn Fn() -> usize + Sync)) {
        let mut seen = 0;
        // Yield to the other callers that are ready to run, until the batch is full or a whole round has added nothing.
        poll_fn(|context| {
            let count = count();
            if count >= self.max_items() || count == std::mem::replace(&mut seen, count) {
                return Poll::Ready(());
            }
            context.waker().wake_by_ref();
            Poll::Pending
        })
        .await;
    }

    /// Makes the request, and returns one reply for each item in order.
    async fn call(&self, batch: Vec<Self::Item>) -> Vec<Self::Reply>;
}

type Request<C> = BoxFuture<'static, Arc<[<C as BatchCall>::Reply]>>;
/// `None` once the request has gone out.
type Items<C> = Arc<Mutex<Option<Vec<<C as BatchCall>::Item>>>>;

struct OpenBatch<C: BatchCall> {
    items: Items<C>,
    /// Weak, so that a batch whose callers all gave up is never sent.
    request: WeakShared<Request<C>>,
}

/// Batches the calls to one [`BatchCall`].
pub struct Batcher<C: BatchCall> {
    call: Arc<C>,
    open: Mutex<Vec<OpenBatch<C>>>,
}

impl<C: BatchCall> Batcher<C> {
    pub fn new(call: C) -> Self {
        Self { call: Arc::new(call), open: Mutex::default() }
    }

    pub fn call(&self) -> &C {
        &self.call
    }

    pub async fn submit(&self, item: C::Item) -> C::Reply {
        let (request, index) = self.join(item);
        request.await.get(index).cloned().expect("a batch call gives one reply for each item")
    }

    fn join(&self, item: C::Item) -> (Shared<Request<C>>, usize) {
        let mut open = self.open.lock();
        let has_room = |items: &Vec<C::Item>| items.len() < self.call.max_items();
        open.retain(|batch| batch.request.upgrade().is_some() && batch.items.lock().as_ref().is_some_and(has_room));
        for batch in open.iter() {
            if let Some(request) = batch.request.upgrade()
                && let Some(items) = batch.items.lock().as_mut()
                && self.call.fits(items, &item)
            {
                items.push(item);
                return (request, items.len() - 1);
            }
        }
        let items = Arc::new(Mutex::new(Some(vec![item])));
        let request = gather_and_call(self.call.clone(), items.clone()).boxed().shared();
        open.extend(request.downgrade().map(|request| OpenBatch { items, request }));
        (request, 0)
    }
}

async fn gather_and_call<C: BatchCall>(call: Arc<C>, items: Items<C>) -> Arc<[C::Reply]> {
    call.gather(&|| items.lock().as_ref().map_or(0, Vec::len)).await;
    let batch = items.lock().take().unwrap_or_default();
    call.call(batch).await.into()
}
