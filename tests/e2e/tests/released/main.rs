//! Today's build keeps what each release had. `tests/released/README.md` describes the lists.

mod examples;
mod facts;
mod flags;
mod operator;
mod redrive;
mod route_keys;
mod template;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use pontoon_e2e::cli::Ran;
use pontoon_e2e::emulator::on_loopback;
use pontoon_e2e::paths::{built, repository};

use crate::facts::Facts;

/// Nothing listens on its port, so any call to AWS fails.
fn pontoon(folder: &Path, words: &str) -> Ran {
    let mut command = on_loopback(built("pontoon"), 9);
    Ran::of(command.current_dir(folder).env_remove("PONTOON_STACK").args(words.split_whitespace()))
}

fn folders(parent: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(parent).unwrap().map(|entry| entry.unwrap().path());
    let folders: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty(), "{} has no folders", parent.display());
    folders
}

/// Holds the list of this name in every release's folder against what `today` finds for that folder.
fn keeps(list: &str, today: impl Fn(&Path) -> Facts) {
    for release in folders(&repository().join("tests/released")) {
        let (path, today) = (release.join(format!("lists/{list}.txt")), today(&release));
        if std::env::var_os("PONTOON_WRITE_RELEASE").is_some_and(|name| release.ends_with(name)) {
            fs::create_dir_all(release.join("lists")).unwrap();
            let mut file = File::create_new(&path).expect("a released list is never written again");
            write!(file, "{today}").unwrap();
        }
        let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        assert_ne!(text, "", "{} is empty", path.display());
        let breaks = today.breaks(&Facts::read(&text));
        assert!(breaks.is_empty(), "this build breaks {}:\n{}", path.display(), breaks.join("\n"));
    }
}
