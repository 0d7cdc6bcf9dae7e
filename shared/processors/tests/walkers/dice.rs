//! Draws from proptest's strategies one at a time, since what a schema or a value may hold next depends
//! on all that came before it.

use std::collections::BTreeSet;
use std::ops::Range;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

pub struct Dice {
    runner: TestRunner,
    reached: BTreeSet<String>,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        let config = ProptestConfig { rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Default::default() };
        Self { runner: TestRunner::new(config), reached: BTreeSet::new() }
    }

    pub fn draw<S: Strategy>(&mut self, strategy: S) -> S::Value {
        strategy.new_tree(&mut self.runner).expect("no strategy here rejects a value").current()
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.draw(0..odds) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.draw(0..choices.len())].clone()
    }

    pub fn several<T>(&mut self, count: Range<usize>, mut one: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.draw(count)).map(|_| one(self)).collect()
    }

    /// The shift makes varints of every length about as likely.
    pub fn long(&mut self) -> i64 {
        if self.one_in(8) { self.pick(&[i64::MIN, i64::MAX]) } else { self.draw(any::<i64>()) >> self.draw(0..64) }
    }

    pub fn int(&mut self) -> i32 {
        if self.one_in(8) { self.pick(&[i32::MIN, i32::MAX]) } else { self.draw(any::<i32>()) >> self.draw(0..32) }
    }

    /// Now and then too long for its length to fit one byte.
    pub fn bytes(&mut self) -> Vec<u8> {
        let length = if self.one_in(20) { 128..140 } else { 0..6 };
        self.draw(prop::collection::vec(any::<u8>(), length))
    }

    pub fn text(&mut self) -> String {
        self.draw(prop::collection::vec(any::<char>(), 0..5)).into_iter().collect()
    }

    /// Notes that a generated value has `feature`.
    pub fn reach(&mut self, feature: impl Into<String>) {
        self.reached.insert(feature.into());
    }

    /// Keeps a change to a generator or a seed from quietly narrowing a test.
    pub fn assert_reached(&self, features: &[&str]) {
        let missed: Vec<_> = features.iter().filter(|feature| !self.reached.contains(**feature)).collect();
        assert!(missed.is_empty(), "no case has {missed:?}, only {:?}", self.reached);
    }
}
