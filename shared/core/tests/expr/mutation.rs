//! Seeded runs, and text that is nearly right. The route compiler's tests use this file too.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// `proptest!` lets `PROPTEST_CASES` and `PROPTEST_RNG_SEED` override these.
pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

#[derive(Clone, Debug)]
enum Edit {
    Insert(String),
    Delete(usize),
    Replace(usize, String),
    /// Inserts so many characters from elsewhere in the text.
    Copy(Index, usize),
    Truncate,
}

/// One of `samples` after a few edits, which draw on `tokens` and on all of Unicode.
pub fn mutated(samples: &'static [&'static str], tokens: &'static [&'static str]) -> impl Strategy<Value = String> {
    let piece = || prop_oneof![4 => select(tokens).prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
    let length = || 1..12_usize;
    let edit = prop_oneof![
        6 => piece().prop_map(Edit::Insert),
        4 => length().prop_map(Edit::Delete),
        4 => (length(), piece()).prop_map(|(length, piece)| Edit::Replace(length, piece)),
        4 => (any::<Index>(), 1..60_usize).prop_map(|(from, length)| Edit::Copy(from, length)),
        1 => Just(Edit::Truncate),
    ];
    (select(samples), vec((any::<Index>(), edit), 1..4)).prop_map(|(sample, edits)| {
        let mut text: Vec<char> = sample.chars().collect();
        for (at, edit) in edits {
            let at = at.index(text.len() + 1);
            let (removed, inserted) = match edit {
                Edit::Insert(piece) => (0, piece),
                Edit::Delete(length) => (length, String::new()),
                Edit::Replace(length, piece) => (length, piece),
                Edit::Copy(from, length) => (0, text.iter().skip(from.index(text.len() + 1)).take(length).collect()),
                Edit::Truncate => (text.len(), String::new()),
            };
            let end = text.len().min(at + removed);
            text.splice(at..end, inserted.chars());
        }
        text.into_iter().collect()
    })
}
