//! `find`, `replay` and `tail` on a local run.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::{Folder, bodies};

const ARCHIVE: &str = "archive: { retention: 1d, keys: { order: $.id } }";

fn after_a_run() -> Folder {
    let filter = "processors: [{ id: paid, type: filter, options: { action: pass, conditions: [{ jq: .paid }] } }]";
    let folder = Folder::with_route(&format!("processors: [paid], {ARCHIVE}"), filter);
    let lines = [
        r#"{"id":1,"paid":true}"#,
        r#"{"id":2,"note":"\u001b[2J"}"#,
        "{\"id\":3,\"paid\":true,\"note\":\"\u{9b}2J\"}",
        "{",
    ];
    folder.write("input.jsonl", lines.join("\n"));
    folder.pontoon("run routes.yaml --input input.jsonl").exits(0).says(&["2 delivered", "1 filtered"]);
    folder
}

#[test]
fn a_local_run_keeps_history_too() {
    let folder = after_a_run();
    folder.pontoon("find order=2").exits(0).says(&["ingress", "filtered"]).says(&["The archive is complete to"]);
    folder.pontoon("find order=3").exits(0).says(&[r"\u{9b}2J"]).says(&["delivered", "out"]);
    folder.pontoon("find oder=3").exits(1).says(&["did you mean `order`"]);
    let dead = folder.pontoon("dlq list --binding - --json").json()["entries"][0]["message_id"].take();
    folder.pontoon(&format!("find {}", dead.as_str().unwrap())).exits(0).says(&["dead_letter", "invalid_json"]);
}

#[test]
fn what_a_wrong_filter_left_out_is_replayed_through_the_mended_route() {
    let folder = after_a_run();
    folder
        .pontoon("replay r --since 1h --where .id>1 --dry-run")
        .exits(0)
        .says(&["2 matched"])
        .says(&["1 more were left out"]);
    folder.pontoon("replay r").exits(2).says(&["--since"]);
    folder.pontoon("replay r --since 1h --where .id>").exits(2);
    folder.write(
        "routes.yaml",
        std::fs::read_to_string(folder.0.path().join("routes.yaml")).unwrap().replace(".paid", ".id"),
    );
    folder.pontoon("run routes.yaml").exits(0);
    let mut replayed =
        folder.pontoon("replay r --since 1h --outcome filtered").exits(0).says(&["1 matched: 1 replayed"]);
    replayed.stdout.truncate(replayed.stdout.find('\n').unwrap());
    assert!(matches!(&bodies(&replayed)[..], [only] if only.starts_with(r#"{"id":2"#)));
    folder.pontoon("replay r --since 1h").exits(1).says(&["4 matched: 3 replayed, 0 filtered, 1 dead-lettered"]);
}

#[test]
fn tail_ends_when_its_reader_does() {
    let folder = after_a_run();
    let mut tail = folder.command("tail").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let notes = &mut BufReader::new(tail.stderr.take().unwrap()).lines();
    notes.find(|line| line.as_ref().unwrap().starts_with("Showing")).unwrap().unwrap();
    folder.pontoon("run routes.yaml --input input.jsonl");
    let first = BufReader::new(tail.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(first.contains("  r  "), "{first}");
    folder.pontoon("run routes.yaml --input input.jsonl");
    assert!(tail.wait().unwrap().success());
}

#[test]
fn an_archive_that_is_wrong_or_missing_is_named() {
    for (archive, cause) in [
        ("{ keys: { order: $.id } }", "`retention` is missing"),
        ("{ retention: 30 }", "has no unit"),
        ("{ retention: 30m }", "must be `1h` or more"),
        ("{ retention: 1d, keys: { a=b: $.id } }", "a key's name"),
        ("{ retention: 1d, keys: [$.id] }", "a map"),
        ("true", "retention"),
    ] {
        Folder::with_route(&format!("archive: {archive}"), "").pontoon("check routes.yaml").exits(1).says(&[cause]);
    }
    let folder = Folder::with_route("", "");
    folder.pontoon("run routes.yaml").exits(0);
    folder.pontoon("tail").exits(2).says(&["no route has an archive"]);
    folder.pontoon("replay r --since 1h").exits(2).says(&["`r` has no archive"]);
}
