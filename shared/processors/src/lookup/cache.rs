//! The answers that a process keeps, and the calls that it has in flight.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use pontoon_core::port::lookup::Answer;
use pontoon_core::{Bytes, Clock, Fault, Timestamp};
use tokio::sync::OnceCell;

/// For all look-ups together. The answers that have gone unused for longest make room.
const MAX_BYTES: usize = 8 << 20;
/// What an entry takes beside its answer.
const ENTRY_BYTES: usize = 192;

/// A shelf's number, and a digest of the question.
type Key = (u64, String);

pub(super) struct Cache {
    kept: Mutex<Kept>,
    shelves: AtomicU64,
}

struct Kept {
    answers: LruCache<Key, (Answer, Timestamp)>,
    bytes: usize,
}

impl Default for Cache {
    fn default() -> Self {
        Self { kept: Mutex::new(Kept { answers: LruCache::unbounded(), bytes: 0 }), shelves: AtomicU64::new(0) }
    }
}

fn size(answer: &Answer) -> usize {
    ENTRY_BYTES + if let Answer::Found(json) = answer { json.len() } else { 0 }
}

impl Kept {
    fn put(&mut self, key: Key, answer: &Answer, until: Timestamp) {
        // A copy, since the reply's buffer may be far larger than the answer.
        let answer =
            if let Answer::Found(json) = answer { Answer::Found(Bytes::copy_from_slice(json)) } else { answer.clone() };
        self.bytes += size(&answer);
        self.bytes -= self.answers.put(key, (answer, until)).map_or(0, |(old, _)| size(&old));
        while self.bytes > MAX_BYTES
            && let Some((_, (oldest, _))) = self.answers.pop_lru()
        {
            self.bytes -= size(&oldest);
        }
    }
}

type Flight = OnceCell<Result<Answer, Fault>>;

/// One processor's part of the cache. A changed config has new processors, so it gets no answer of the old one's.
pub(super) struct Shelf {
    cache: Arc<Cache>,
    number: u64,
    flights: Mutex<HashMap<String, Weak<Flight>>>,
}

impl Shelf {
    pub fn new(cache: &Arc<Cache>) -> Self {
        Self { cache: cache.clone(), number: cache.shelves.fetch_add(1, Ordering::Relaxed), flights: Mutex::default() }
    }

    /// The answer that is kept under `name`, or else the result of `call`, which also says how long to keep it. Those
    /// who ask meanwhile share that result, even a failure. If the caller gives up, the next one makes its own call.
    pub async fn get(
        &self,
        name: String,
        clock: &dyn Clock,
        call: impl Future<Output = Result<(Answer, Duration), Fault>>,
    ) -> Result<Answer, Fault> {
        let key = (self.number, name);
        if let Some((answer, _)) = self.cache.kept.lock().answers.get(&key).filter(|(_, until)| clock.now() < *until) {
            return Ok(answer.clone());
        }
        let flight = self.join(&key.1);
        let call_and_keep = async || {
            let asked_at = clock.now();
            let (answer, lifetime) = call.await?;
            if !lifetime.is_zero() {
                self.cache.kept.lock().put(key, &answer, asked_at + lifetime);
            }
            Ok(answer)
        };
        flight.get_or_init(call_and_keep).await.clone()
    }

    fn join(&self, name: &str) -> Arc<Flight> {
        let mut flights = self.flights.lock();
        if let Some(flight) = flights.get(name).and_then(Weak::upgrade).filter(|flight| !flight.initialized()) {
            return flight;
        }
        // Those that have ended are cleared only when the map is full, which spreads the cost.
        if flights.len() == flights.capacity() {
            flights.retain(|_, flight| flight.strong_count() > 0);
        }
        let flight = Arc::default();
        flights.insert(name.to_owned(), Arc::downgrade(&flight));
        flight
    }
}
