//! Several processes on one file. The test starts copies of itself.

use std::path::Path;
use std::process::{Command, Stdio};

use pontoon_core::extension::StoreType;
use pontoon_core::port::state::{Item, Key, Swap};
use pontoon_testkit::conformance::samples::item;

use crate::scratch::{Scratch, backend, spec};

const TEST: &str = "processes::processes_that_race_to_make_and_change_one_file_lose_no_write";
/// Set in a copy, to the file's path.
const SHARED_FILE: &str = "PONTOON_TEST_SHARED_FILE";
const PROCESSES: usize = 4;
const INCREMENTS: usize = 25;

async fn count_up(path: &Path) {
    let store = backend(path).open_state(&spec()).unwrap();
    let (mut seen, mut done) = (None::<Item>, 0);
    while done < INCREMENTS {
        let expected = seen.as_ref().map(|seen| seen.token.as_str());
        let next = item(&(expected.map_or(0, |count| count.parse::<usize>().unwrap()) + 1).to_string());
        match store.swap(&Key::alone("count"), expected, Some(&next)).await.unwrap() {
            Swap::Done => (seen, done) = (Some(next), done + 1),
            Swap::Conflict(held) => seen = held,
        }
    }
}

#[tokio::test]
async fn processes_that_race_to_make_and_change_one_file_lose_no_write() {
    if let Some(path) = std::env::var_os(SHARED_FILE) {
        return count_up(path.as_ref()).await;
    }
    let scratch = Scratch::new();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", TEST]).env(SHARED_FILE, &scratch.path).stdout(Stdio::piped());
    let copies: Vec<_> = (0..PROCESSES).map(|_| command.spawn().unwrap()).collect();
    for copy in copies {
        let ended = copy.wait_with_output().unwrap();
        assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stdout));
    }
    let count = scratch.backend().open_state(&spec()).unwrap().get(&Key::alone("count")).await;
    assert_eq!(count, Ok(Some(item(&(PROCESSES * INCREMENTS).to_string()))));
}
