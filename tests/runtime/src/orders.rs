//! Orders that are all different, so that they compress no better than a shop's real ones.

use fastrand::Rng;
use serde_json::{Value, json};

/// The `nth` order, of about `kilobytes`. Every tenth has `env: staging`.
pub fn order(nth: usize, kilobytes: usize) -> Value {
    let dice = &mut Rng::with_seed(nth as u64);
    let item = |_| {
        // No price is whole, since JavaScript would write `12.0` as `12`.
        let (sku, price) = (format!("SKU-{:06}", dice.u32(..1_000_000)), f64::from(dice.u16(..20_000) | 1) / 100.0);
        json!({ "sku": sku, "title": words(dice, 3), "count": dice.u8(1..10), "price": price })
    };
    let items = Value::from_iter((0..11 * kilobytes).map(item));
    json!({
        "id": uuid(dice),
        "env": if nth % 10 == 9 { "staging" } else { "production" },
        "user": { "name": words(dice, 2), "email": format!("{}@example.com", words(dice, 1)) },
        "items": items,
        "note": words(dice, 9 * kilobytes),
    })
}

pub fn uuid(dice: &mut Rng) -> String {
    [8, 4, 4, 4, 12].map(|digits| String::from_iter((0..digits).map(|_| dice.digit(16)))).join("-")
}

/// They are made of random syllables, so hardly any comes twice.
fn words(dice: &mut Rng, count: usize) -> String {
    let mut letter = |letters: &[u8]| char::from(letters[dice.usize(..letters.len())]);
    let mut word = || String::from_iter((0..3).flat_map(|_| [letter(b"bcdfghklmnprstvw"), letter(b"aeiou")]));
    Vec::from_iter((0..count).map(|_| word())).join(" ")
}
