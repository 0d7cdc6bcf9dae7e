//! Where the repository's files, the installed tools and the built programs are.

use std::path::{Path, PathBuf};

/// A file of one of the examples in `infra/routes`.
pub fn example(path: &str) -> String {
    std::fs::read_to_string(repository().join("infra/routes").join(path)).expect("an example's file")
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A program from `tests/install-tools`.
pub fn tool(environment: &str, program: &str) -> PathBuf {
    let path = repository().join(".tools").join(environment).join("bin").join(program);
    assert!(path.exists(), "{program} is not installed: run tests/install-tools");
    path
}

/// A program that `cargo build --workspace --bins` has put beside the running test or binary.
pub fn built(program: &str) -> PathBuf {
    let running = std::env::current_exe().expect("the running program's path");
    let found = running.ancestors().skip(1).take(2).map(|folder| folder.join(program)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{program} is not built: run `cargo build --workspace --bins`"))
}
