//! Asks `model.py`.

use std::io::Write;
use std::process::Stdio;

use pontoon_e2e::emulator::on_loopback;
use pontoon_e2e::paths::{repository, tool};
use serde_json::Value;

pub fn ask(question: &Value) -> Value {
    let mut python = on_loopback(tool("sam", "python3"), 9);
    python.arg(repository().join("tests/e2e/tests/signed/model.py"));
    let mut python = python.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    python.stdin.take().unwrap().write_all(question.to_string().as_bytes()).unwrap();
    let output = python.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}
