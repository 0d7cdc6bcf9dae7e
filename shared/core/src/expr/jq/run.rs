//! What jaq carries through one run of a program.

use std::cell::Cell;

use jaq_core::data::HasLut;
use jaq_core::{DataT, Lut};

use super::meter;
use super::regexes::Regexes;
use super::value::Value;
use crate::expr::budget::TooCostly;
use crate::time::Timestamp;

const STEPS_PER_TERM: usize = 8;
/// A generator that has more to give keeps its [`Handle`], and some hundreds of bytes that no value accounts for.
const MAX_HANDLES: usize = 50_000;

/// Names our types to jaq.
pub(super) struct Types;

impl DataT for Types {
    type V<'a> = Value;
    type Data<'a> = Handle<'a>;
}

pub(super) struct Run<'a> {
    /// jaq's "look-up table", which is the compiled program.
    pub lut: &'a Lut<Types>,
    pub regexes: Regexes<'a>,
    pub now: Timestamp,
    pub handles: Cell<usize>,
}

/// Each evaluation that is under way has one.
pub(super) struct Handle<'a>(pub &'a Run<'a>);

impl<'a> Run<'a> {
    pub fn handle(&'a self) -> Handle<'a> {
        self.handles.update(|count| count + 1);
        Handle(self)
    }
}

impl Clone for Handle<'_> {
    fn clone(&self) -> Self {
        self.0.handle()
    }
}

impl Drop for Handle<'_> {
    fn drop(&mut self) {
        self.0.handles.update(|count| count - 1);
    }
}

impl<'a> HasLut<'a, Types> for Handle<'a> {
    /// jaq calls this for each term that it evaluates, which makes it the place to count. jaq does not promise that, so
    /// its version is pinned, and tests run programs that would otherwise never end.
    fn lut(&self) -> &'a Lut<Types> {
        meter::enter_term(STEPS_PER_TERM);
        if self.0.handles.get() > MAX_HANDLES {
            meter::stop(TooCostly::Memory);
        }
        self.0.lut
    }
}
