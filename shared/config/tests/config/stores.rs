use std::time::Duration;

use pontoon_core::Period;
use pontoon_core::port::store::Retention;

use crate::support::{assert_refused, assert_warned, compile, compile_on, platform, route};

const LEASE: &str = "lease: { type: memory, options: { acknowledge_single_replica: true } }";
const OUTBOX: &str = "outbox: { type: memory, options: { acknowledge_volatile: true } }";

fn outbox_route(stores: &str) -> String {
    format!("{}stores: {{ {stores} }}", route("delivery_mode: shared_outbox"))
}

#[test]
fn a_memory_store_must_be_acknowledged_and_names_the_routes_at_risk() {
    assert_refused(&outbox_route("lease: { type: memory }"), &["acknowledge_single_replica"]);
    assert_refused(&outbox_route("outbox: { type: memory }"), &["acknowledge_volatile"]);
    assert_refused(&outbox_route("dlq: { type: memory }"), &["acknowledge_volatile"]);
    assert_warned(&outbox_route(&format!("{LEASE}, {OUTBOX}")), &["volatile", "`r`"]);
}

#[test]
fn a_memory_lease_cannot_guard_a_durable_outbox_that_is_in_use() {
    assert_refused(&outbox_route(LEASE), &["fencing", "`r`"]);
    assert!(compile(&format!("{}stores: {{ {LEASE} }}", route(""))).is_ok());
}

#[test]
fn lambda_refuses_memory_and_sqlite() {
    for store in [OUTBOX, "outbox: { type: sqlite }"] {
        let faults = compile_on(platform().clustered(), &[&outbox_route(store)]).err().unwrap();
        assert!(
            faults.iter().any(|fault| fault.contains("stores.outbox") && fault.contains("clustered")),
            "{faults:#?}"
        );
    }
}

#[test]
fn options_have_their_defaults_and_a_negative_one_lifts_its_limit() {
    let usual = compile(&outbox_route("")).unwrap().stores;
    assert_eq!(
        (usual.outbox_spec.retention, usual.max_scan_pages),
        (Retention::For(Period(Duration::from_hours(1))), Some(100))
    );
    assert_eq!(usual.outbox_spec.operation_timeout.0, Duration::from_secs(5));
    let lifted =
        "outbox: { type: sqlite, options: { retention: -1s } }, dlq: { type: sqlite, options: { max_scan_pages: -1 } }";
    let lifted = compile(&outbox_route(lifted)).unwrap().stores;
    assert_eq!((lifted.outbox_spec.retention, lifted.max_scan_pages), (Retention::Forever, None));
}
