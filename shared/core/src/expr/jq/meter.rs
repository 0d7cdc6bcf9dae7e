//! Counts a run's work and memory, and stops the run at a limit.
//!
//! jaq has no limits of its own, and builds and combines values through traits that take no context. So the meter is a
//! thread-local, which is sound because a run never yields. It stops a run by unwinding, since `try` can catch any
//! error that a function returns.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::expr::budget::{Budget, Held, TooCostly};

/// A run gets this much stack. A main thread has it to spare, and any other borrows it from the heap.
const STACK_BYTES: usize = 6 << 20;
/// The part of it that is kept for work between two checks, such as writing a value out.
const SPARE_STACK_BYTES: usize = 1 << 20;
/// Twice the depth that a value may have, so that a function can walk any of them.
const MAX_CALLS: usize = 256;
/// Allocating or copying this much is one step.
const BYTES_PER_STEP: usize = 16;

struct Meter {
    budget: Budget,
    memory: Held,
    calls: usize,
    least_stack: usize,
}

thread_local! {
    static METER: RefCell<Option<Meter>> = const { RefCell::new(None) };
}

/// Runs `work`, with everything in this module counting against `budget`.
pub(super) fn metered<T>(budget: &Budget, work: impl FnOnce() -> T) -> Result<T, TooCostly> {
    stacker::maybe_grow(STACK_BYTES, STACK_BYTES, || {
        let least_stack = stacker::remaining_stack().unwrap_or(0).saturating_sub(STACK_BYTES) + SPARE_STACK_BYTES;
        METER.set(Some(Meter { budget: budget.clone(), memory: budget.hold(), calls: 0, least_stack }));
        let ended = catch_unwind(AssertUnwindSafe(work));
        METER.set(None);
        ended.map_err(|cause| cause.downcast().map_or_else(|panic| resume_unwind(panic), |limit| budget.refuse(*limit)))
    })
}

/// Ends the run. Unlike a panic, this prints nothing.
pub(super) fn stop(limit: TooCostly) -> ! {
    resume_unwind(Box::new(limit))
}

pub(super) fn or_stop<T>(result: Result<T, TooCostly>) -> T {
    result.unwrap_or_else(|limit| stop(limit))
}

/// Spends through one of the crate's own readers, which take a budget.
pub(super) fn with_budget<T>(work: impl FnOnce(&Budget) -> Result<T, TooCostly>) -> T {
    with(|meter| work(&meter.budget))
}

#[inline]
fn with<T>(change: impl FnOnce(&mut Meter) -> Result<T, TooCostly>) -> T {
    or_stop(METER.with_borrow_mut(|meter| change(meter.as_mut().expect("values exist only during a run"))))
}

pub(super) fn spend(steps: usize) {
    with_budget(|budget| budget.spend(steps));
}

pub(super) fn scan(bytes: usize) {
    with_budget(|budget| budget.scan(bytes));
}

/// Spends `steps`, and checks the stack. The limits on calls and on a program's nesting usually come first. This check
/// is for the programs that come near both at once.
pub(super) fn enter_term(steps: usize) {
    with(|meter| match stacker::remaining_stack() {
        Some(left) if left < meter.least_stack => Err(TooCostly::Stack),
        _ => meter.budget.spend(steps),
    });
}

/// Runs `work` one call deeper.
pub(super) fn call<T>(work: impl FnOnce() -> T) -> T {
    with(|meter| {
        meter.calls += 1;
        if meter.calls > MAX_CALLS { Err(TooCostly::Calls(MAX_CALLS)) } else { meter.budget.spend(4) }
    });
    let result = work();
    with(|meter| {
        meter.calls -= 1;
        Ok(result)
    })
}

/// Memory that counts until this is dropped.
#[derive(Debug, Default)]
pub(super) struct Memory(usize);

impl Memory {
    pub fn of(bytes: usize) -> Self {
        let mut memory = Self::default();
        memory.grow(bytes);
        memory
    }

    /// Also pays for filling it.
    pub fn grow(&mut self, bytes: usize) {
        // No sum can overflow, since the budget refuses far less than this.
        let bytes = bytes.min(u32::MAX as usize);
        self.0 += bytes;
        with(|meter| meter.memory.grow(bytes).and_then(|()| meter.budget.spend(1 + bytes / BYTES_PER_STEP)));
    }

    pub fn grow_to(&mut self, bytes: usize) {
        if bytes > self.0 {
            self.grow(bytes - self.0);
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        METER.with_borrow_mut(|meter| meter.iter_mut().for_each(|meter| meter.memory.shrink(self.0)));
    }
}
