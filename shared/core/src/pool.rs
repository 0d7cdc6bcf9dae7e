//! A fixed amount of something, such as bytes of memory, that one process shares out.
//!
//! It is a semaphore that knows who holds what. Anyone may take from it until only its *reserve* is
//! left. From the reserve, a holder gets at most half of what is free. So a holder that never gives
//! anything back, such as a destination that hangs, always leaves some for the others.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::channel::oneshot;
use parking_lot::Mutex;

use crate::time::{Clock, Timestamp};

/// On whose behalf something is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Holder(u64);

impl Holder {
    pub fn named(name: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// A handle. Its clones are the same pool.
#[derive(Clone)]
pub struct Pool(Arc<Inner>);

struct Inner {
    clock: Arc<dyn Clock>,
    /// What a holder may take at one go. A larger request counts as this much.
    most: usize,
    books: Mutex<Books>,
}

struct Books {
    free: usize,
    reserve: usize,
    accounts: HashMap<Holder, Account>,
    /// The holders that have requests waiting. They are served in turn.
    queue: VecDeque<Holder>,
}

#[derive(Default)]
struct Account {
    held: usize,
    /// When it last got or gave back anything.
    moved_at: Timestamp,
    /// Served in order, so that small requests cannot starve a large one.
    waiting: VecDeque<(usize, oneshot::Sender<Share>)>,
}

/// An amount that goes back to its pool when this is dropped.
#[must_use]
pub struct Share {
    pool: Pool,
    holder: Holder,
    amount: usize,
}

impl Pool {
    /// `reserve` must be less than `capacity`.
    pub fn new(capacity: usize, reserve: usize, clock: Arc<dyn Clock>) -> Self {
        let books = Books { free: capacity, reserve, accounts: HashMap::new(), queue: VecDeque::new() };
        Self(Arc::new(Inner { clock, most: capacity - reserve, books: Mutex::new(books) }))
    }

    /// Waits until `holder` may have `amount`.
    pub async fn take(&self, holder: Holder, amount: usize) -> Share {
        let (amount, (sender, receiver)) = (amount.min(self.0.most), oneshot::channel());
        {
            let books = &mut *self.0.books.lock();
            let account = books.accounts.entry(holder).or_default();
            if account.waiting.is_empty() {
                books.queue.push_back(holder);
            }
            account.waiting.push_back((amount, sender));
        }
        self.serve();
        receiver.await.expect("a request stays in the books until it is served or dropped")
    }

    /// Like [`Self::take`], but gives up once `holder` has sat on its shares for `patience`, with none got or given back.
    pub async fn take_unless_stalled(&self, holder: Holder, amount: usize, patience: Duration) -> Option<Share> {
        let (clock, mut take) = (&self.0.clock, std::pin::pin!(self.take(holder, amount)));
        loop {
            if let Some(share) = (&mut take).now_or_never() {
                return Some(share);
            }
            let moved_at = self.0.books.lock().accounts.get(&holder).filter(|it| it.held > 0).map(|it| it.moved_at);
            let look_at = moved_at.unwrap_or(clock.now()) + patience;
            if look_at <= clock.now() {
                return None;
            }
            if let Some(share) = clock.until(look_at, &mut take).await {
                return Some(share);
            }
        }
    }

    fn serve(&self) {
        // A share whose taker has just gone is dropped, which needs the lock. So none is sent under it.
        let granted = self.0.books.lock().grant(self.0.clock.now());
        for (holder, amount, taker) in granted {
            drop(taker.send(Share { pool: self.clone(), holder, amount }));
        }
    }
}

impl Books {
    /// Goes round the waiting holders, one request each, until a whole round has granted nothing.
    fn grant(&mut self, now: Timestamp) -> Vec<(Holder, usize, oneshot::Sender<Share>)> {
        let (mut granted, mut refused) = (Vec::new(), 0);
        while refused < self.queue.len()
            && let Some(holder) = self.queue.pop_front()
        {
            let account = self.accounts.entry(holder).or_default();
            while account.waiting.pop_front_if(|(_, taker)| taker.is_canceled()).is_some() {}
            let fits = |amount: usize| match account.held {
                0 => amount <= self.free,
                held => amount + self.reserve <= self.free || (held + amount) * 2 <= self.free,
            };
            if let Some((amount, taker)) = account.waiting.pop_front_if(|(amount, _)| fits(*amount)) {
                (self.free, account.held, account.moved_at) = (self.free - amount, account.held + amount, now);
                granted.push((holder, amount, taker));
                refused = 0;
            } else {
                refused += usize::from(!account.waiting.is_empty());
            }
            if !account.waiting.is_empty() {
                self.queue.push_back(holder);
            } else if account.held == 0 {
                self.accounts.remove(&holder);
            }
        }
        granted
    }
}

impl Share {
    /// Moves `amount`, or all that this has, to a share of its own.
    pub fn split_off(&mut self, amount: usize) -> Self {
        let amount = amount.min(self.amount);
        self.amount -= amount;
        Self { pool: self.pool.clone(), holder: self.holder, amount }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if self.amount == 0 {
            return;
        }
        {
            let books = &mut *self.pool.0.books.lock();
            let account = books.accounts.entry(self.holder).or_default();
            (account.held, account.moved_at) = (account.held - self.amount, self.pool.0.clock.now());
            books.free += self.amount;
            if account.held == 0 && account.waiting.is_empty() {
                books.accounts.remove(&self.holder);
            }
        }
        self.pool.serve();
    }
}
