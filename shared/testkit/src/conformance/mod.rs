//! The rules of the store ports, as suites that any backend can run in a test. [`sender`] has the senders'.
//!
//! ```no_run
//! use pontoon_core::extension::StoreType;
//! use pontoon_core::port::store::StoreSpec;
//! use pontoon_testkit::conformance;
//!
//! async fn conforms(backend: &dyn StoreType) {
//!     let spec = StoreSpec::new(backend.name());
//!     conformance::state(backend, &spec).await;
//!     conformance::outbox(backend, &spec).await;
//!     conformance::dead_letters(backend, &spec).await;
//! }
//! ```
//!
//! A suite checks every rule, and then panics with the names of those that were broken. Each rule
//! works under random names and leaves its data behind, so suites can share a scratch table or file.
//! The backend must run on the system clock.

mod archive;
mod dead_letters;
mod outbox;
pub mod samples;
pub mod sender;
mod state;

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use pontoon_core::extension::StoreType;
use pontoon_core::port::store::StoreSpec;
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Entropy, Timestamp};

const HOUR: Duration = Duration::from_secs(3600);
/// How many calls race for one item.
const RACERS: usize = 8;

/// Checks the store that [`StoreType::open_state`] opens for `spec`.
pub async fn state(backend: &dyn StoreType, spec: &StoreSpec) {
    check(state::RULES, backend, spec).await;
}

/// Checks the store that [`StoreType::open_outbox`] opens for `spec`.
pub async fn outbox(backend: &dyn StoreType, spec: &StoreSpec) {
    check(&outbox::RULES.concat(), backend, spec).await;
}

/// Checks the store that [`StoreType::open_dead_letters`] opens for `spec`.
pub async fn dead_letters(backend: &dyn StoreType, spec: &StoreSpec) {
    check(dead_letters::RULES, backend, spec).await;
}

/// Checks the store that [`StoreType::open_archive`] opens for `spec`. If that has a queue, it must be empty.
pub async fn archive(backend: &dyn StoreType, spec: &StoreSpec) {
    let has_queue = backend.open_archive(spec).is_ok_and(|store| store.queue().is_some());
    check(&[archive::RULES, if has_queue { archive::QUEUE_RULES } else { &[] }].concat(), backend, spec).await;
}

/// What one rule is checked on.
struct Trial<'a> {
    backend: &'a dyn StoreType,
    spec: &'a StoreSpec,
    /// No other trial has it.
    name: String,
    now: Timestamp,
}

type Rule = (&'static str, for<'a> fn(&'a Trial<'a>) -> BoxFuture<'a, ()>);

/// Lists async functions under their own names. One that is left out is reported as dead code.
macro_rules! rules {
    ($($rule:ident,)*) => {
        &[$((stringify!($rule), |trial| Box::pin(async move { $rule(trial.into()).await }))),*]
    };
}
use rules;

async fn check(rules: &[Rule], backend: &dyn StoreType, spec: &StoreSpec) {
    let entropy = Entropy::from_os();
    let mut verdicts = Verdicts::default();
    for (name, rule) in rules {
        verdicts.judge(name, rule(&Trial { backend, spec, name: entropy.token(), now: SystemClock.now() })).await;
    }
    verdicts.announce(&format!("`{}`", backend.name()));
}

/// Lets a suite go on past a broken rule, so that one run names them all.
#[derive(Default)]
struct Verdicts {
    count: usize,
    broken: Vec<String>,
}

impl Verdicts {
    async fn judge(&mut self, name: &str, rule: BoxFuture<'_, ()>) {
        self.count += 1;
        if let Err(panic) = AssertUnwindSafe(rule).catch_unwind().await {
            let words = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            self.broken.push(format!("{name}: {}", words.unwrap_or("it panicked")));
        }
    }

    fn announce(self, subject: &str) {
        let Self { count, broken } = self;
        assert!(broken.is_empty(), "{subject} breaks {} of {count} rules:\n{}", broken.len(), broken.join("\n"));
    }
}
