//! A [`Link`] that fails as a test says, and counts calls.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::Clock;

use super::{Link, StoreCall, Trip};
use crate::TestClock;

/// The faults of a [`TestBridge`](crate::TestBridge)'s stores.
#[derive(Default)]
pub struct StoreFaults {
    planned: Mutex<BTreeMap<StoreCall, (usize, Trip)>>,
    delays: Mutex<BTreeMap<StoreCall, Duration>>,
    calls: Mutex<Vec<StoreCall>>,
    records_read: Mutex<usize>,
}

impl StoreFaults {
    /// Makes the next `times` calls of this kind go as `trip`.
    pub fn next(&self, call: StoreCall, times: usize, trip: Trip) {
        self.planned.lock().insert(call, (times, trip));
    }

    /// Makes every call of this kind go as `trip`, until [`Self::recover`].
    pub fn always(&self, call: StoreCall, trip: Trip) {
        self.next(call, usize::MAX, trip);
    }

    /// Makes every call of this kind take `time`, until [`Self::recover`].
    pub fn slow(&self, call: StoreCall, time: Duration) {
        self.delays.lock().insert(call, time);
    }

    pub fn recover(&self) {
        self.delays.lock().clear();
        self.planned.lock().clear();
    }

    /// The calls made since this was last asked.
    pub fn take_calls(&self) -> Vec<StoreCall> {
        std::mem::take(&mut self.calls.lock())
    }

    /// How many outbox records were read since this was last asked. DynamoDB bills for each.
    pub fn take_records_read(&self) -> usize {
        std::mem::take(&mut self.records_read.lock())
    }
}

#[async_trait]
impl Link for StoreFaults {
    fn read_records(&self, count: usize) {
        *self.records_read.lock() += count;
    }

    async fn depart(&self, call: StoreCall) -> Trip {
        self.calls.lock().push(call);
        let delay = self.delays.lock().get(&call).copied();
        if let Some(delay) = delay {
            TestClock::new().sleep(delay).await;
        }
        match self.planned.lock().get_mut(&call) {
            Some((times @ 1.., trip)) => {
                *times -= 1;
                trip.clone()
            }
            _ => Trip::Normal,
        }
    }
}
