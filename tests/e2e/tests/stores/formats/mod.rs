//! What any release has stored keeps opening whole. `tests/formats/README.md` describes the samples.

mod additions;
mod archive;
mod broker;
mod files;
mod flow;
mod packed;
mod parameters;
mod parts;
mod resume;
mod sources;
mod story;
mod teams;

use std::path::{Path, PathBuf};

use pontoon_e2e::paths::repository;
use pontoon_local::Sqlite;
use tempfile::TempDir;

use self::files::SQLITE;
use crate::account::Account;
use crate::clock::PatientClock;
use crate::rig::Rig;

/// Set it to keep today's samples in the repository.
const WRITE_VARIABLE: &str = "PONTOON_WRITE_FORMATS";

fn folder() -> PathBuf {
    repository().join("tests/formats/v1")
}

/// The story's route documents, in the order that they came into force.
fn routes() -> [String; 2] {
    ["first", "second"].map(|name| std::fs::read_to_string(folder().join(format!("routes/{name}.yaml"))).unwrap())
}

/// Runs `play` on an empty SQLite file and on the empty `account`, and leaves what each stored in `samples`.
async fn write_samples(samples: &Path, account: &Account, routes: &str, play: impl AsyncFn(Rig)) {
    let clock = PatientClock::new();
    play(Rig::new(Sqlite::new(samples.join(SQLITE), clock.shared()), &clock, Some(routes), 0)).await;
    play(Rig::new(account.backend(), &account.clock, Some(routes), 0)).await;
    files::save(account, samples).await;
}

/// Runs `resume` on a copy of the SQLite sample.
async fn resume_sqlite(samples: &Path, resume: impl AsyncFn(Rig)) {
    let (scratch, clock) = (TempDir::new().unwrap(), PatientClock::new());
    let copy = scratch.path().join(SQLITE);
    std::fs::copy(samples.join(SQLITE), &copy).unwrap();
    resume(Rig::new(Sqlite::new(copy, clock.shared()), &clock, None, 1)).await;
}

/// Runs `resume` in a new account that holds the sample table and bucket.
async fn resume_dynamodb(samples: &Path, resume: impl AsyncFn(Rig)) -> Account {
    let account = Account::new().await;
    files::restore(&account, samples).await;
    resume(Rig::new(account.backend(), &account.clock, None, 1)).await;
    account
}

async fn resume_both(samples: &Path, resume: impl AsyncFn(Rig)) {
    resume_sqlite(samples, &resume).await;
    resume_dynamodb(samples, &resume).await;
}

/// Copies today's `samples` to `folder`, if [`WRITE_VARIABLE`] is set.
fn keep_if_asked(samples: &Path, folder: &Path) {
    if std::env::var_os(WRITE_VARIABLE).is_some() {
        files::release(samples, folder);
    }
}

async fn open_sqlite(samples: &Path) {
    resume_sqlite(samples, async |rig| resume::all(&rig, &routes()).await).await;
}

async fn open_dynamodb(samples: &Path) {
    let account = resume_dynamodb(samples, async |rig| resume::all(&rig, &routes()).await).await;
    assert_eq!(account.objects().await, [""; 0], "objects outlived their records");
}

#[tokio::test]
async fn every_released_sqlite_file_opens_whole() {
    open_sqlite(&folder()).await;
}

#[tokio::test]
async fn every_released_table_and_bucket_opens_whole() {
    open_dynamodb(&folder()).await;
}

#[tokio::test]
async fn every_released_set_of_parameters_opens_whole() {
    parameters::open(&routes()[0], &folder()).await;
}

#[tokio::test]
async fn todays_samples_open_whole() {
    let (scratch, routes) = (TempDir::new().unwrap(), routes());
    let (samples, account) = (scratch.path(), Account::named("samples").await);
    write_samples(samples, &account, &routes[0], async |rig| story::play(rig, &routes[1]).await).await;
    parameters::save(&routes[0], samples).await;

    parameters::open(&routes[0], samples).await;
    open_sqlite(samples).await;
    open_dynamodb(samples).await;
}
