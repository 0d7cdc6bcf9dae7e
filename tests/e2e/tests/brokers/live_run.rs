//! `pontoon run --live`, in a folder that outlasts each process.

use std::fs::{self, File};
use std::process::{Child, Command};

use pontoon_e2e::cli::Ran;
use pontoon_e2e::emulator::on_loopback;
use pontoon_e2e::eventually;
use pontoon_e2e::paths::built;
use pontoon_e2e::process::signal;
use tempfile::{NamedTempFile, TempDir};

pub const CONNECTED: &str = "the session is connected";

pub struct Site {
    folder: TempDir,
    /// Where its AWS calls go. By default nothing listens there.
    pub aws_port: u16,
    pub variables: Vec<(&'static str, String)>,
}

impl Site {
    pub fn new(routes: &str) -> Self {
        let site = Self { folder: TempDir::new().unwrap(), aws_port: 9, variables: Vec::new() };
        site.set_routes(routes);
        site
    }

    pub fn set_routes(&self, routes: &str) {
        fs::write(self.folder.path().join("routes.yaml"), routes).unwrap();
    }

    fn command(&self, words: &str) -> Command {
        let mut command = on_loopback(built("pontoon"), self.aws_port);
        command.current_dir(self.folder.path()).env_remove("PONTOON_STACK").envs(self.variables.clone());
        command.args(words.split(' '));
        command
    }

    pub fn pontoon(&self, words: &str) -> Ran {
        Ran::of(&mut self.command(&format!("{words} --state state")))
    }

    pub fn start(&self) -> LiveRun {
        let log = NamedTempFile::new().unwrap();
        let mut command = self.command("run routes.yaml --live --state state");
        LiveRun { process: command.stderr(File::create(&log).unwrap()).spawn().unwrap(), log }
    }

    pub async fn connect(&self) -> LiveRun {
        let run = self.start();
        run.await_saying(CONNECTED).await;
        run
    }
}

/// Dropping it is `kill -9`.
pub struct LiveRun {
    process: Child,
    log: NamedTempFile,
}

impl LiveRun {
    pub fn said(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub async fn await_saying(&self, text: &str) {
        eventually(&format!("it to say {text:?}"), async || self.said().contains(text).then_some(())).await;
    }

    pub async fn stop(mut self) {
        assert!(signal(self.process.id(), "TERM"));
        assert!(eventually("it to end", async || self.process.try_wait().unwrap()).await.success());
    }
}

impl Drop for LiveRun {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The run said:\n{:.4000}", self.said());
        }
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
