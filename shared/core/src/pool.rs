//! A fixed amount of something, such as bytes of memory, that one process shares out.
//!
//! A `Pool` is a semaphore that knows who holds what. A `Holder`, such as one address, takes a `Share` and gives it
//! back by dropping it. Any holder may take from the pool until only its *reserve* is left. After that, a holder that
//! already has a share gets more only if its total would be at most half of what is free.
//!
//! So a holder that never gives anything back, such as a destination that hangs, leaves some for the others. In a pool
//! of 100 with a reserve of 20, three such holders that take one at a time get 80, 7 and 4, and leave 9.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::channel::oneshot;
use parking_lot::Mutex;

use crate::time::{Clock, Timestamp};

/// What even an empty request counts as. That allows fewer than 700 sockets at once, of Lambda's 1,024 open files.
const MIN_REQUEST_BYTES: usize = 24 << 10;

/// What a request with `bytes` of payload takes from the process's pool for requests.
pub fn request_size(bytes: usize) -> usize {
    bytes.max(MIN_REQUEST_BYTES)
}

/// On whose behalf a share is taken, as a hash of its name.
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
    /// The largest share: the capacity less the reserve. A larger request counts as this much, so that it can be
    /// served.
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
    /// When the holder last got or gave back a share.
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

    /// Like [`Self::take`], but gives up if `holder` has *stalled*: it has shares, and for `patience` has neither got
    /// nor given back any. A holder that has none goes on waiting.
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

    /// Whether [`Self::take_unless_stalled`] would give up at once.
    pub fn has_stalled(&self, holder: Holder, amount: usize, patience: Duration) -> bool {
        let books = self.0.books.lock();
        books.accounts.get(&holder).is_some_and(|account| {
            let is_still = account.held > 0 && account.moved_at + patience <= self.0.clock.now();
            is_still && !account.may_take(amount, books.free, books.reserve)
        })
    }

    fn serve(&self) {
        // Shares are sent only after the lock is released. If a taker has gone, sending drops its share, and dropping a
        // share takes the lock.
        let granted = self.0.books.lock().grant(self.0.clock.now());
        for (holder, amount, taker) in granted {
            drop(taker.send(Share { pool: self.clone(), holder, amount }));
        }
    }
}

impl Account {
    fn may_take(&self, amount: usize, free: usize, reserve: usize) -> bool {
        match self.held {
            0 => amount <= free,
            held => amount + reserve <= free || (held + amount) * 2 <= free,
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
            let fits =
                account.waiting.front().is_some_and(|(amount, _)| account.may_take(*amount, self.free, self.reserve));
            if let Some((amount, taker)) = account.waiting.pop_front_if(|_| fits) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::SystemClock;

    fn pool() -> Pool {
        Pool::new(100, 20, Arc::new(SystemClock))
    }

    fn take_now(pool: &Pool, holder: &str, amount: usize) -> Option<Share> {
        pool.take(Holder::named(holder), amount).now_or_never()
    }

    #[test]
    fn holders_that_never_give_back_leave_some_for_the_next() {
        let pool = pool();
        let hoard = |holder| Vec::from_iter(std::iter::from_fn(|| take_now(&pool, holder, 1)));
        let hoards = ["a", "b", "c"].map(hoard);
        assert_eq!(hoards.each_ref().map(Vec::len), [80, 7, 4]);
        assert!(take_now(&pool, "healthy", 9).is_some());
    }

    #[test]
    fn a_request_that_is_too_large_goes_alone_and_small_ones_do_not_pass_it() {
        let pool = pool();
        let (first, mut large) = (take_now(&pool, "a", 30), Box::pin(pool.take(Holder::named("a"), 1000)));
        assert!((&mut large).now_or_never().is_none() && take_now(&pool, "a", 1).is_none());
        drop(first);
        assert_eq!(large.now_or_never().map(|share| share.amount), Some(80));
    }

    #[test]
    fn nothing_leaks_from_a_share_that_is_split_or_a_taker_that_gives_up() {
        let pool = pool();
        let mut whole = take_now(&pool, "a", 80).unwrap();
        let part = whole.split_off(50);
        let mut granted_too_late = Box::pin(pool.take(Holder::named("b"), 40));
        assert!((&mut granted_too_late).now_or_never().is_none() && take_now(&pool, "c", 40).is_none());
        drop((whole, part, granted_too_late));
        let books = pool.0.books.lock();
        assert_eq!((books.free, books.accounts.len()), (100, 0));
    }
}
