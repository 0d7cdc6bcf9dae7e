//! What any release has stored keeps opening whole. `tests/formats/README.md` describes the samples.

mod additions;
mod broker;
mod files;
mod parameters;
mod resume;
mod story;

use std::path::{Path, PathBuf};

use pontoon_core::port::store::FORMAT_VERSION;
use pontoon_e2e::emulator::repository;
use pontoon_local::Sqlite;
use tempfile::TempDir;

use self::files::SQLITE;
use crate::account::Account;
use crate::clock::PatientClock;
use crate::rig::Rig;

/// Set it to keep today's samples in the repository.
const WRITE_VARIABLE: &str = "PONTOON_WRITE_FORMATS";

fn folder(version: u32) -> PathBuf {
    repository().join(format!("tests/formats/v{version}"))
}

/// The route documents of `version`, in the order that they came into force.
fn routes(version: u32) -> [String; 2] {
    ["first", "second"]
        .map(|name| std::fs::read_to_string(folder(version).join(format!("routes/{name}.yaml"))).unwrap())
}

async fn open_sqlite(samples: &Path, version: u32) {
    let (scratch, clock) = (TempDir::new().unwrap(), PatientClock::new());
    let copy = scratch.path().join(SQLITE);
    std::fs::copy(samples.join(SQLITE), &copy).unwrap();
    resume::all(&Rig::new(Sqlite::new(copy, clock.shared()), &clock, None, 1), &routes(version)).await;
}

async fn open_dynamodb(samples: &Path, version: u32) {
    let account = Account::new().await;
    files::restore(&account, samples).await;
    resume::all(&Rig::new(account.backend(), &account.clock, None, 1), &routes(version)).await;
    assert_eq!(account.objects().await, [""; 0], "objects outlived their records");
}

#[tokio::test]
async fn every_released_sqlite_file_opens_whole() {
    for version in 1..=FORMAT_VERSION {
        open_sqlite(&folder(version), version).await;
    }
}

#[tokio::test]
async fn every_released_table_and_bucket_opens_whole() {
    for version in 1..=FORMAT_VERSION {
        open_dynamodb(&folder(version), version).await;
    }
}

#[tokio::test]
async fn every_released_set_of_parameters_opens_whole() {
    for version in 1..=FORMAT_VERSION {
        parameters::open(&routes(version)[0], &folder(version)).await;
    }
}

#[tokio::test]
async fn todays_samples_open_whole() {
    let (scratch, routes) = (TempDir::new().unwrap(), routes(FORMAT_VERSION));
    let (samples, clock) = (scratch.path(), PatientClock::new());
    let sqlite = Sqlite::new(samples.join(SQLITE), clock.shared());
    story::play(Rig::new(sqlite, &clock, Some(&routes[0]), 0), &routes[1]).await;
    let account = Account::named("samples").await;
    story::play(Rig::new(account.backend(), &account.clock, Some(&routes[0]), 0), &routes[1]).await;
    files::save(&account, samples).await;
    parameters::save(&routes[0], samples).await;

    parameters::open(&routes[0], samples).await;
    open_sqlite(samples, FORMAT_VERSION).await;
    open_dynamodb(samples, FORMAT_VERSION).await;
    if std::env::var_os(WRITE_VARIABLE).is_some() {
        files::release(samples, &folder(FORMAT_VERSION));
    }
}
