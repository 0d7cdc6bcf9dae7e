//! A function's binary as a process of the test's own, which it can race, measure and kill.

#![allow(clippy::disallowed_methods, reason = "it times real processes")]

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;
use pontoon_core::Clock;
use pontoon_core::time::SystemClock;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::runtime_api::RuntimeApi;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const EXIT_CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// Killed when dropped.
pub struct FunctionProcess {
    child: Mutex<Child>,
    api: RuntimeApi,
    log: NamedTempFile,
    init: Duration,
}

impl FunctionProcess {
    /// Starts `command`, which holds the binary and its environment, and waits out its init phase.
    pub async fn start(mut command: Command) -> Self {
        let api = RuntimeApi::start().await;
        let log = NamedTempFile::new().expect("a log file");
        let output = || log.as_file().try_clone().expect("a log file");
        command
            .env("AWS_LAMBDA_RUNTIME_API", api.address().to_string())
            .envs([("AWS_LAMBDA_FUNCTION_NAME", "local"), ("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST")])
            .env("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "128")
            .stdin(Stdio::null())
            .stdout(output())
            .stderr(output());
        let started = Instant::now();
        let child = Mutex::new(command.spawn().expect("the function's binary starts"));
        let process = Self { child, api, log, init: Duration::ZERO };
        tokio::select! {
            () = process.api.first_poll() => {}
            () = process.exit() => panic!("the function ended in its init phase: {:?}", process.logs()),
        }
        let mut process = process;
        process.init = started.elapsed();
        process
    }

    /// The time from starting the process to its first request for an event.
    pub fn init_duration(&self) -> Duration {
        self.init
    }

    pub fn id(&self) -> u32 {
        self.child.lock().id()
    }

    /// Invokes it with the template's default timeout.
    pub async fn invoke(&self, event: &Value) -> Result<Value, Value> {
        self.invoke_raw(event.to_string(), DEFAULT_TIMEOUT).await
    }

    /// The error is the function's own, or Lambda's for one that died or passed its deadline. Like
    /// Lambda, this kills a function at its deadline.
    pub async fn invoke_raw(&self, event: impl Into<Bytes>, timeout: Duration) -> Result<Value, Value> {
        let read = |reply: Bytes| serde_json::from_slice(&reply).expect("a JSON reply");
        tokio::select! {
            biased;
            answer = self.api.invoke(event.into(), timeout) => answer.map(read).map_err(read),
            () = self.exit() => Err(json!({"errorType": "Runtime.ExitError"})),
            () = SystemClock.sleep(timeout) => {
                self.kill();
                Err(json!({"errorType": "Sandbox.Timedout"}))
            }
        }
    }

    /// Ends it at once, with no chance to tidy up.
    pub fn kill(&self) {
        let mut child = self.child.lock();
        // It may have ended already.
        let _ = child.kill();
        let _ = child.wait();
    }

    /// The most memory that it has had resident, in bytes. Linux only.
    pub fn peak_memory(&self) -> u64 {
        self.memory("VmHWM:")
    }

    /// How much of what is resident now is pages of its binary and libraries, in bytes. Linux only.
    pub fn file_memory(&self) -> u64 {
        self.memory("RssFile:")
    }

    fn memory(&self, label: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id())).expect("a running process");
        let size = status.lines().find_map(|line| line.strip_prefix(label)?.trim().strip_suffix(" kB"));
        size.and_then(|kibibytes| kibibytes.parse::<u64>().ok()).expect("that line in its status") * 1024
    }

    /// The processor time of all its threads. Linux only.
    pub fn cpu_time(&self) -> Duration {
        let threads = fs::read_dir(format!("/proc/{}/task", self.id())).expect("a running process").flatten();
        let schedules = threads.filter_map(|thread| fs::read_to_string(thread.path().join("schedstat")).ok());
        Duration::from_nanos(schedules.filter_map(|line| line.split(' ').next()?.parse::<u64>().ok()).sum())
    }

    /// Its log and metric lines so far.
    pub fn logs(&self) -> Vec<Value> {
        json_lines(self.log.path())
    }

    async fn exit(&self) {
        while matches!(self.child.lock().try_wait(), Ok(None)) {
            SystemClock.sleep(EXIT_CHECK_INTERVAL).await;
        }
    }
}

impl Drop for FunctionProcess {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A line that is not JSON comes back as a string.
pub fn json_lines(path: &Path) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap_or_default();
    let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole.map(|line| serde_json::from_str(line).unwrap_or_else(|_| line.into())).collect()
}

/// Sends a signal to a process that a test has started, and says whether it was still there.
pub fn signal(id: u32, name: &str) -> bool {
    let kill = Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, name, &id.to_string()]).output();
    kill.is_ok_and(|ended| ended.status.success())
}

/// Whether its parent can see that it has ended, which is once its last thread has. Linux only.
pub fn has_ended(id: u32) -> bool {
    let Ok(status) = fs::read_to_string(format!("/proc/{id}/status")) else { return true };
    status.contains("\nState:\tZ") && status.contains("\nThreads:\t1\n")
}
