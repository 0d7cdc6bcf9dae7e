//! Both backends keep every rule of the ports.

use std::sync::Arc;

use pontoon_core::port::store::StoreSpec;
use pontoon_core::time::SystemClock;
use pontoon_local::Memory;
use pontoon_testkit::conformance;

use crate::scratch::{Scratch, spec};

fn memory() -> Memory {
    Memory::new(Arc::new(SystemClock))
}

#[tokio::test]
async fn memory_state_conforms() {
    conformance::state(&memory(), &StoreSpec::new("memory")).await;
}

#[tokio::test]
async fn memory_outbox_conforms() {
    conformance::outbox(&memory(), &StoreSpec::new("memory")).await;
}

#[tokio::test]
async fn memory_dead_letters_conform() {
    conformance::dead_letters(&memory(), &StoreSpec::new("memory")).await;
}

#[tokio::test]
async fn memory_archive_conforms() {
    conformance::archive(&memory(), &StoreSpec::new("memory")).await;
}

#[tokio::test]
async fn sqlite_conforms_with_every_role_at_work_in_one_file() {
    let scratch = Scratch::new();
    let (backend, spec) = (scratch.backend(), spec());
    tokio::join!(
        conformance::state(&backend, &spec),
        conformance::outbox(&backend, &spec),
        conformance::dead_letters(&backend, &spec),
        conformance::archive(&backend, &spec),
    );
}

#[tokio::test]
#[should_panic(expected = "\nan_item_is_read_back_as_it_was_written: ")]
async fn a_suite_names_the_rules_that_a_backend_breaks() {
    let scratch = Scratch::new();
    std::fs::create_dir_all(&scratch.path).unwrap();
    conformance::state(&scratch.backend(), &spec()).await;
}
