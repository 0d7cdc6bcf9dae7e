//! The work and the memory that reading one message may take.
//!
//! A reader runs without yielding, so no timeout can stop it. It counts its work in steps instead,
//! each worth up to about 10 ns. The count depends only on the message and the config, so a
//! redelivery or a replay on a faster machine ends the same way.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use crate::fault::{Fault, Reason};

/// Small, because a batch can hold hundreds of messages that each spend all of it.
const BASE_STEPS: usize = 20_000_000;
const STEPS_PER_BODY_BYTE: usize = 40;
const MAX_STEPS: usize = 400_000_000;
/// A quarter of the 256 MB that the template gives a function by default.
const MAX_HELD_BYTES: usize = 64 << 20;
/// Scanning, copying or comparing this much text is one step.
const BYTES_PER_STEP: usize = 4;

/// The limit that a message has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TooCostly {
    #[error("reading it takes more than the {0} steps of work that a message of its size may have")]
    Work(usize),
    #[error("reading it takes more than the {} MiB of memory that a message may have", MAX_HELD_BYTES >> 20)]
    Memory,
    #[error("it is nested more than {0} deep")]
    Depth(usize),
    #[error("it computes with a number of more than {0} digits")]
    Digits(usize),
    #[error("the program's functions call one another more than {0} deep")]
    Calls(usize),
    #[error("the program is nested too deep to run")]
    Stack,
    #[error("it would be split into more than {0} parts")]
    Parts(usize),
    #[error("what is made of it comes to more than {0} bytes")]
    Output(usize),
}

/// The most bytes that one step may make of `body`: eight times its size, or 1 MiB if that is more. They stay in memory
/// until the message is sent, which is longer than a budget counts them.
pub fn output_limit(body: &[u8]) -> usize {
    (body.len() * 8).max(1 << 20)
}

impl From<TooCostly> for Fault {
    fn from(limit: TooCostly) -> Self {
        Self::poison(Reason::TOO_COSTLY, limit)
    }
}

/// One message's account, which its clones share. Once a limit is passed, every later call fails.
#[derive(Clone, Debug, Default)]
pub struct Budget(Arc<Account>);

#[derive(Debug, Default)]
struct Account {
    steps: AtomicUsize,
    largest_body: AtomicUsize,
    held_bytes: AtomicUsize,
    overrun: OnceLock<TooCostly>,
}

impl Budget {
    /// Raises the limit on work to what a body of this size may have.
    pub fn allow_for(&self, body: &[u8]) {
        self.0.largest_body.fetch_max(body.len(), Relaxed);
    }

    /// Counts `steps` of work. Call it before the work if the amount is known, and otherwise often during the work.
    #[inline]
    pub fn spend(&self, steps: usize) -> Result<(), TooCostly> {
        // One task reads a message at a time, so this does without the cost of an atomic addition.
        let spent = self.0.steps.load(Relaxed).saturating_add(steps);
        self.0.steps.store(spent, Relaxed);
        let limit = (BASE_STEPS + self.0.largest_body.load(Relaxed) * STEPS_PER_BODY_BYTE).min(MAX_STEPS);
        if spent > limit { Err(self.refuse(TooCostly::Work(limit))) } else { self.check() }
    }

    /// Spends what one pass over so many bytes takes.
    #[inline]
    pub fn scan(&self, bytes: usize) -> Result<(), TooCostly> {
        self.spend(1 + bytes / BYTES_PER_STEP)
    }

    /// Starts to count the memory of something that the caller builds.
    pub fn hold(&self) -> Held {
        Held { budget: self.clone(), bytes: 0 }
    }

    #[inline]
    pub fn check(&self) -> Result<(), TooCostly> {
        self.0.overrun.get().copied().map_or(Ok(()), Err)
    }

    /// Records that `limit` is passed, and returns the first limit that was.
    pub(super) fn refuse(&self, limit: TooCostly) -> TooCostly {
        *self.0.overrun.get_or_init(|| limit)
    }
}

/// Memory that counts against a [`Budget`] until this is dropped.
#[derive(Debug)]
pub struct Held {
    budget: Budget,
    bytes: usize,
}

impl Held {
    pub fn grow(&mut self, bytes: usize) -> Result<(), TooCostly> {
        self.bytes += bytes;
        // Like `spend`, this and `shrink` do without atomic arithmetic.
        let held = self.budget.0.held_bytes.load(Relaxed) + bytes;
        self.budget.0.held_bytes.store(held, Relaxed);
        if held > MAX_HELD_BYTES { Err(self.budget.refuse(TooCostly::Memory)) } else { Ok(()) }
    }

    pub(super) fn shrink(&mut self, bytes: usize) {
        self.bytes -= bytes;
        let held = &self.budget.0.held_bytes;
        held.store(held.load(Relaxed).saturating_sub(bytes), Relaxed);
    }

    /// For memory that shrinks and grows again, of which only the peak counts.
    pub fn grow_to(&mut self, bytes: usize) -> Result<(), TooCostly> {
        if bytes > self.bytes { self.grow(bytes - self.bytes) } else { Ok(()) }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.shrink(self.bytes);
    }
}

/// [`Iterator::any`], for a test that spends from a [`Budget`].
pub(super) fn any<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool, TooCostly>,
) -> Result<bool, TooCostly> {
    for item in items {
        if test(item)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// [`Iterator::all`], for a test that spends from a [`Budget`].
pub(super) fn all<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool, TooCostly>,
) -> Result<bool, TooCostly> {
    Ok(!any(items, |item| Ok(!test(item)?))?)
}
