//! The health of each address, which is one sender with one rendered `address`. It keeps retries away from an address
//! that is down, and lets a probe through now and then to learn whether the address has recovered.
//!
//! | Type | Is |
//! |---|---|
//! | `Health` | The stored item that all copies share: an address's failures since its last success |
//! | `Sighting` | What this copy alone knows of an address, such as whether it has reason to doubt it |
//! | `Watch` | The handle through which a send asks and reports |
//! | `Need` | Why a send is wanted now, which decides how bad the address must be to bar it |
//! | `Pass`, `Barred` | The two answers |
//!
//! A send calls `Watch::ask_to_send` first. With a `Pass` it goes, perhaps as the probe, and then calls `Watch::report`. Both
//! calls become requests to the ledger, which applies the [`rules`].
//!
//! A copy calls the store only if it has reason to doubt the address: one of its own sends has failed there, or the
//! message was held before. So healthy traffic makes no call. The exception is a `shared` durable, which reads each
//! subscriber's health at most once a second.
//!
//! Health is only advice. If the store fails, every send goes.

mod rules;

use std::num::NonZeroUsize;
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use pontoon_core::digest::digest;
use pontoon_core::pool::Holder;
use pontoon_core::port::state::Key;
use pontoon_core::port::store::StoreError;
use pontoon_core::route::{Policy, Subscriber};
use pontoon_core::{Class, Context, Fault, Reason, Timestamp};
use pontoon_limits::ledger::Ledger;

pub(crate) use self::rules::{Barred, Need, Pass};
use self::rules::{Event, Step};
use crate::Bridge;

/// How many addresses a copy remembers. Evicting one costs one more failed send to it, and nothing else.
const MAX_ADDRESSES: usize = 10_000;
/// For this long after a copy has read an address's health, it answers from what it read.
const FRESH_FOR: Duration = Duration::from_secs(1);
/// A store call gets half of this, so 1 s, since the ledger waits for half of the time that is left.
const STORE_PATIENCE: Duration = Duration::from_secs(2);

/// Where a send goes.
pub(crate) struct Address<'a> {
    sender: &'a str,
    /// Empty for a binding that has no `address`.
    rendered: String,
    /// Stands for this address in the memory and quota pools.
    pub holder: Holder,
}

impl<'a> Address<'a> {
    pub fn new(sender: &'a str, rendered: String) -> Self {
        Self { holder: Holder::named((sender, &rendered)), sender, rendered }
    }

    /// The subscriber's address, if that is the same for every message.
    pub fn fixed(subscriber: &'a Subscriber) -> Option<Self> {
        let rendered = match &subscriber.address {
            Some(template) => template.is_fixed().then(|| template.to_string())?,
            None => String::new(),
        };
        Some(Self::new(&subscriber.sender_id, rendered))
    }

    fn key(&self) -> Key {
        Key::new(space(self.sender), digest([&self.rendered]))
    }
}

fn space(sender: &str) -> String {
    format!("health/{sender}")
}

/// One copy's own knowledge of an address.
#[derive(Clone, Copy, Default)]
struct Sighting {
    successes: u64,
    /// Whether this copy last saw the address as anything but up. If so, all of its sends there ask the store.
    is_in_doubt: bool,
    read_at: Option<Timestamp>,
}

pub(crate) struct Addresses {
    shared: Ledger<Step>,
    own: Mutex<LruCache<Holder, Sighting>>,
}

impl Default for Addresses {
    fn default() -> Self {
        let capacity = NonZeroUsize::new(MAX_ADDRESSES).expect("it is not zero");
        Self { shared: Ledger::default(), own: Mutex::new(LruCache::sparse(capacity)) }
    }
}

/// The health of one address, as the sends of one route use it.
pub(crate) struct Watch<'a> {
    pub bridge: &'a Bridge,
    pub address: &'a Address<'a>,
    pub policy: &'a Policy,
}

impl Watch<'_> {
    /// Whether the address would bar a send. Asking this way never makes the caller the probe.
    pub async fn peek(&self, need: Need) -> Option<Barred> {
        self.ask(need, false).await.err()
    }

    /// Asks to send, and makes the caller the probe if one is due. With a `Pass`, the caller must send and then
    /// [report](Self::report).
    pub async fn ask_to_send(&self, need: Need) -> Result<Pass, Barred> {
        self.ask(need, true).await
    }

    /// Whether the address is down, or is in the rest that follows a hang.
    pub async fn is_down(&self) -> bool {
        self.submit(Event::Asked { need: Need::Shortcut, claims: false }).await.is_err()
    }

    async fn ask(&self, need: Need, claims: bool) -> Result<Pass, Barred> {
        // A message that has failed before is itself a reason for doubt. A `shared` durable always asks, since it can
        // use another subscriber as soon as any copy has seen this one fail.
        let is_in_doubt = matches!(need, Need::Retry | Need::Owed | Need::Shared) || self.own(|own| own.is_in_doubt);
        if is_in_doubt { self.submit(Event::Asked { need, claims }).await } else { Ok(Pass::default()) }
    }

    /// This copy's count of successes at the address. Read it before a send, and pass it to [`Self::report`].
    pub fn successes(&self) -> u64 {
        self.own(|own| own.successes)
    }

    pub async fn report(&self, pass: Pass, delivery_id: &str, successes_before: u64, result: &Result<(), Fault>) {
        let event = match result {
            Ok(()) => self.own(|own| {
                own.successes += 1;
                own.is_in_doubt.then_some(Event::Succeeded)
            }),
            // A failure counts against the address only if no other send of this copy got through meanwhile. If one
            // did, the trouble is this message's own.
            Err(fault) if fault.class == Class::Retryable && self.successes() == successes_before => {
                let (hung, retry_after) = (fault.reason == Reason::TIMED_OUT, fault.retry_after.unwrap_or_default());
                self.own(|own| own.is_in_doubt = true);
                Some(Event::Failed { delivery: delivery_id[..12].into(), hung, retry_after })
            }
            Err(_) => return self.report_nothing(pass).await,
        };
        if let Some(event) = event {
            self.submit(event).await.ok();
        }
    }

    /// Ends a send that says nothing about the address, such as a poison message. If it was the probe, another send may
    /// now be.
    pub async fn report_nothing(&self, pass: Pass) {
        if pass.is_probe {
            self.submit(Event::Inconclusive).await.ok();
        }
    }

    fn own<T>(&self, act: impl FnOnce(&mut Sighting) -> T) -> T {
        act(self.bridge.addresses.own.lock().get_or_insert_mut(self.address.holder, Sighting::default))
    }

    /// The store call is boxed, so that the future of a send to a healthy address stays small.
    async fn submit(&self, event: Event) -> Result<Pass, Barred> {
        let (bridge, Policy { backoff, send_timeout, .. }) = (self.bridge, self.policy);
        let (now, random) = (bridge.clock.now(), bridge.entropy.fraction());
        let is_fresh = self.own(|own| own.read_at.is_some_and(|at| now.since(at) < FRESH_FOR));
        let step = Step { event, backoff: backoff.clone(), send_timeout: *send_timeout, random, is_fresh };
        let context = Context::new("", now + STORE_PATIENCE, &bridge.state, &*bridge.clock);
        let reply = Box::pin(bridge.addresses.shared.submit(context, &self.address.key(), step)).await;
        let Ok((answer, is_up)) = reply else { return Ok(Pass::default()) };
        self.own(|own| (own.is_in_doubt, own.read_at) = (!is_up, if is_fresh { own.read_at } else { Some(now) }));
        answer
    }
}

impl Bridge {
    /// Whether a send to the subscriber has failed, at any of its addresses, with none succeeding there since.
    pub(crate) async fn is_failing(&self, subscriber: &Subscriber) -> Result<bool, StoreError> {
        let listed = self.state.list::<serde::de::IgnoredAny>(&space(&subscriber.sender_id)).await?;
        let own = Address::fixed(subscriber).map(|address| address.key().name);
        Ok(listed.iter().any(|(name, _)| own.as_ref().is_none_or(|own| own == name)))
    }
}
