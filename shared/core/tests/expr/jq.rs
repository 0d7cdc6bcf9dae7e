//! jq programs: what they mean, what is refused, and that none can hang or abort the process.

mod fuzz;
mod language;
mod limits;
mod refusals;

use pontoon_core::expr::{Jq, Raw};
use pontoon_core::{Envelope, Fault};

use crate::with_body;

fn run_on(program: &str, envelope: &Envelope) -> Result<String, Fault> {
    let program: Jq = program.parse().unwrap_or_else(|refusal| panic!("{program}: {refusal}"));
    let bodies = program.outputs(envelope, Raw::default())?;
    Ok(Vec::from_iter(bodies.iter().map(|body| String::from_utf8_lossy(body))).join(" "))
}

/// Its outputs, with a space between them.
fn run(program: &str, body: &str) -> Result<String, Fault> {
    run_on(program, &with_body(body))
}
