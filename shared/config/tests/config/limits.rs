//! Past a limit, or on nonsense, the answer is a refusal and never a panic.

use proptest::prelude::*;

use crate::mutation::{mutated, seeded};
use crate::support::{ENDS, assert_refused, compile, route};

#[test]
fn each_limit_is_named() {
    assert_refused(&format!("x-big: {}", "a".repeat(4 << 20)), &["4 MiB"]);
    assert_refused(&format!("x-deep: {}{}", "[".repeat(100_000), "]".repeat(100_000)), &["64"]);
    let laughs: String = (1..40).map(|nth| format!("x-{nth}: &a{nth} [*a{0}, *a{0}, *a{0}]\n", nth - 1)).collect();
    assert_refused(&format!("x-0: &a0 [ha]\n{laughs}"), &["alias"]);
    let ids: Vec<_> = (0..101).map(|nth| format!("b{nth}")).collect();
    let bindings: Vec<_> = ids.iter().map(|id| format!("{{ id: {id}, sender_id: out }}")).collect();
    let fan = route("delivery_mode: shared_outbox, dispatch_mode: fan_out").replace("[out]", &format!("{ids:?}"));
    assert_refused(&format!("{fan}bindings: [{}]", bindings.join(", ")), &["100"]);
    let faults = compile(&format!("{ENDS}routes: [{}]", "{},".repeat(5000))).err().unwrap();
    assert!(faults.len() <= 201, "{} faults were listed", faults.len());
}

#[test]
fn a_config_has_50000_durables_at_most() {
    let ids = Vec::from_iter((0..100).map(|nth| format!("b{nth}")));
    let senders = ids.iter().map(|id| format!("{{ id: {id}, transport: sqs, options: {{ queue_name: {id} }} }}"));
    let route = |nth| {
        format!(
            "receivers: [{{ id: q{nth}, transport: sqs, options: {{ queue_name: q{nth} }} }}]
routes: [{{ id: r{nth}, receiver_id: q{nth}, delivery_mode: shared_outbox, dispatch_mode: fan_out, bindings: {ids:?} }}]\n---\n"
        )
    };
    let most =
        format!("{}senders: [{}]\n---\n", String::from_iter((0..500).map(route)), Vec::from_iter(senders).join(", "));
    assert_eq!(compile(&most).unwrap().routes.len(), 500);
    assert_refused(&(most + &route(500)), &["50000 durables"]);
}

const SAMPLES: [&str; 3] = [
    include_str!("../../../../infra/routes/starter/routes.yaml"),
    include_str!("../../../../infra/routes/last-value/routes.yaml"),
    include_str!("../../../../infra/routes/mqtt-tenants/routes.yaml"),
];
const SCRAPS: [&str; 24] = [
    "",
    "\n",
    " ",
    "\t",
    ":",
    "- ",
    "[",
    "]",
    "{",
    "}",
    "'",
    "\"",
    "&a ",
    "*a",
    "<<: ",
    "!!binary ",
    "---\n",
    "~",
    "-1",
    "1e999",
    "é",
    "\0",
    "$",
    "99999999999999999999999",
];

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_damaged_file_loads_or_every_fault_names_its_line(text in mutated(&SAMPLES, &SCRAPS)) {
        for fault in compile(&text).err().unwrap_or_default() {
            let line = fault.strip_prefix("1.yaml:").and_then(|rest| rest.split(':').next()?.parse::<usize>().ok());
            prop_assert!(line.is_some_and(|line| line <= text.lines().count() + 1), "{fault}");
        }
    }
}
