//! The small languages of a route file.
//!
//! The property and fuzz tests run from a fixed seed. `PROPTEST_CASES` makes a run longer, and
//! `PROPTEST_RNG_SEED` makes it another one.

mod budget;
mod conditions;
mod damage;
mod fields;
mod fuzz;
mod jq;
mod mutation;
mod paths;
mod patterns;
mod periods;
mod regexes;
mod templates;
mod thresholds;

use pontoon_core::{Envelope, Header, Timestamp};

fn with_body(body: &str) -> Envelope {
    Envelope::new("m-1", body.to_owned(), Timestamp::from_millis(0))
}

fn with_header(name: &str, value: &str) -> Envelope {
    with_body("").with_header(name, Header::text(value))
}
