//! A program that listens on loopback for as long as a test needs it.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::process::signal;
use crate::wait::eventually;

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a free port").port()
}

/// Ends, with every process that it started, when it is dropped or the tests' process ends.
pub struct Server {
    name: &'static str,
    process: Child,
    watchdog: Child,
    scratch: TempDir,
}

impl Server {
    /// Waits until `command` listens on `port`.
    pub async fn start(name: &'static str, command: &mut Command, port: u16) -> Self {
        let scratch = TempDir::new().expect("a scratch folder");
        let log = File::create(scratch.path().join("log")).expect("a log file");
        let command = command.env("TMPDIR", scratch.path()).stdout(log.try_clone().expect("a log file")).stderr(log);
        let process = command.process_group(0).spawn().unwrap_or_else(|error| panic!("{name} does not start: {error}"));
        // Its input closes however this process ends, which covers a static and an interrupt.
        let watchdog = Command::new("sh")
            .args(["-c", r#"read -r _; kill -s KILL -- "-$0"; rm -rf "$1""#, &process.id().to_string()])
            .arg(scratch.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .expect("a shell starts");
        let mut server = Self { name, process, watchdog, scratch };
        eventually(&format!("{name} to listen"), async || {
            assert!(matches!(server.process.try_wait(), Ok(None)), "{name} ended as it started");
            TcpStream::connect(("127.0.0.1", port)).ok()
        })
        .await;
        server
    }

    /// Asks it to end, and waits until it has.
    pub fn stop(&mut self) {
        assert!(signal(self.process.id(), "TERM"), "{} is not running", self.name);
        self.process.wait().expect("it is a child");
    }

    /// A folder that is removed with the server.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// All that it has printed.
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.scratch.path().join("log")).unwrap_or_default()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("The end of {}'s log:\n{}", self.name, lines[lines.len().saturating_sub(8)..].join("\n"));
        }
        // Waiting closes the watchdog's input.
        let _ = self.watchdog.wait();
        let _ = self.process.wait();
    }
}
