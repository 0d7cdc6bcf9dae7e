//! Each release's example routes, on today's binary.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;
use serde_json::Value;
use tempfile::TempDir;

use crate::facts::Facts;
use crate::{folders, keeps, pontoon};

#[test]
fn released_examples_are_sound_pass_their_cases_and_send_the_same() {
    keeps("sends", |release| {
        let mut facts = Facts::default();
        for example in folders(&release.join("routes")) {
            let (name, copy) = (example.file_name().unwrap().to_str().unwrap(), TempDir::new().unwrap());
            copy_folder(&example, copy.path());
            // Not `--strict`, since a later release may warn of more.
            pontoon(copy.path(), "check routes.yaml").exits(0);
            pontoon(copy.path(), "test").exits(0).says(&["passed"]);
            let mut sends = pontoon(copy.path(), "run routes.yaml --input input.jsonl").exits(0).json_lines();
            if name == "last-value" {
                keep_the_certain(&mut sends);
            }
            facts.add(name, format!("sends {}", sends.len()));
            sends.iter().for_each(|send| add_send(&mut facts, name, send));
        }
        facts
    });
}

/// `run` keeps its state beside the routes, and the frozen folder must stay as it is.
fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy_folder(&from, &to);
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}

/// A new subscriber's first values race with the updates. So a value may come twice, and the first
/// message, which the third replaces, may not come at all.
fn keep_the_certain(sends: &mut Vec<Value>) {
    let mut seen = BTreeSet::new();
    sends.retain(|send| {
        let id = send["message_id"].as_str().unwrap();
        !id.ends_with("-1") && seen.insert((id.to_owned(), send["sender"].to_string()))
    });
}

fn add_send(facts: &mut Facts, example: &str, send: &Value) {
    let mut text = send.to_string();
    for (varying, fixed) in [(r#""[0-9a-f]{32}""#, r#""ID""#), (r#""[0-9a-f]{8}-(\d+)""#, r#""RUN-$1""#)] {
        text = Regex::new(varying).unwrap().replace_all(&text, fixed).into();
    }
    // Either subscriber of a shared durable may get a message.
    if example == "shared-workers" {
        text = text.replace("east", "WORKER").replace("west", "WORKER");
    }
    let send: Value = serde_json::from_str(&text).unwrap();
    let word = |key: &str| send[key].as_str().unwrap_or_else(|| panic!("{send} has no `{key}`"));
    add_values(facts, &format!("{example} {} to {}", word("message_id"), word("sender")), "", &send);
}

fn add_values(facts: &mut Facts, name: &str, path: &str, value: &Value) {
    match value.as_object() {
        Some(fields) => fields.iter().for_each(|(key, field)| add_values(facts, name, &format!("{path}.{key}"), field)),
        None => facts.add(name, format!("{path} is {value}")),
    }
}
