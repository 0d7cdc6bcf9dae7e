//! One set of files for several environments, and what a pipeline and an operator are told.

use serde_json::json;

use crate::{Folder, bodies};

const NEEDS_ID: &str = "processors: [{ id: p, type: validate, options: { required: [$.id] } }]";

#[test]
fn every_command_that_reads_routes_takes_variables() {
    let folder = Folder::with_route("processors: [p]", "vars: { ENV: }\n");
    folder.write("tag.yaml", "processors: [{ id: p, type: enrich, options: { set: { x-env: ${ENV} } } }]");
    folder.write("prod.yaml", "ENV: prod\nTOKEN: s3cr3t");
    folder.write("in.txt", "x");
    folder.write(
        "routes.test.yaml",
        "cases: [{ name: a, input: [{ body: x }], expect: { sent: { out: [{ headers: { x-env: prod } }] } } }]",
    );
    for command in ["check .", "graph .", "explain . --body x", "run . --input in.txt", "test"] {
        folder.pontoon(&format!("{command} --var-file prod.yaml")).exits(0).says(&["`TOKEN` is given"]);
    }
    let ran = folder.pontoon("run . --input in.txt --var-file prod.yaml --var ENV=a=b");
    assert!(ran.stdout.contains(r#""a=b""#), "{}", ran.stdout);
    assert!(!std::fs::read_to_string(folder.0.path().join(".pontoon/run.json")).unwrap().contains("s3cr3t"));

    folder.pontoon("check routes.yaml tag.yaml").exits(1).says(&["routes.yaml:4", "--var ENV=VALUE"]);
    folder
        .pontoon("check routes.yaml tag.yaml --var EVN=prod")
        .exits(1)
        .says(&["`EVN` is given", "did you mean `ENV`"]);
    folder.pontoon("check routes.yaml tag.yaml --var ENV").exits(2).says(&["NAME=VALUE"]);
}

#[test]
fn check_searches_subfolders_on_request_and_answers_in_json() {
    let folder = Folder::with_route("processors: [p]", "");
    folder.write("team/deep/steps.yaml", NEEDS_ID);
    for ignored in ["team/schemas/order.yaml", "team/.cache/x.yaml", "team/a.test.yaml"] {
        folder.write(ignored, "not: routes");
    }
    let refused = folder.pontoon("check . --json").exits(1).json();
    let fault = &refused["errors"][0];
    assert_eq!((&refused["ok"], &fault["file"], &fault["line"]), (&json!(false), &json!("./routes.yaml"), &json!(3)));
    let passed = folder.pontoon("check . --recursive --json").exits(0).json();
    assert_eq!((&passed["ok"], &passed["routes"], &passed["warnings"]), (&json!(true), &json!(["r"]), &json!([])));
    assert_eq!(folder.pontoon("check absent.yaml --json").exits(1).json()["errors"][0]["line"], json!(null));
}

#[test]
fn a_command_that_names_no_stack_says_that_it_acted_on_a_local_run() {
    let folder = Folder::with_route("", "");
    folder.pontoon("run routes.yaml").exits(0);
    assert!(folder.pontoon("pause r").exits(0).stdout.contains("the local run in .pontoon, and no stack"));
    for command in ["resume r", "status", "dlq summary", "durable list", "trace x", "dlq purge --yes"] {
        folder.pontoon(command).says(&["Acting on the local run in .pontoon"]);
        assert_eq!(folder.pontoon(&format!("{command} --json")).json()["target"], json!({ "state": ".pontoon" }));
    }
    for command in ["summary", "list", "export", "redrive", "purge"] {
        folder.pontoon(&format!("dlq {command} --reason retry_exhausted")).exits(0).says(&["`retries_exhausted`?"]);
    }
}

#[test]
fn exported_dead_letters_run_through_the_mended_route_as_they_arrived() {
    let folder = Folder::with_route("processors: [p]", NEEDS_ID);
    let seal = json!({ "seal": { "dataType": "Binary.png", "binaryValue": "AP8=" }, "n": { "dataType": "Number", "stringValue": "1.10" } });
    let record = json!({ "messageId": "m", "receiptHandle": "h", "body": "{}", "messageAttributes": seal });
    folder.write("in.txt", [json!({ "Records": [record] }).to_string().as_bytes(), b"\n\xff\xfe binary\n"].concat());
    folder.pontoon("run routes.yaml --input in.txt --route r").exits(0).says(&["2 dead_lettered"]);
    folder.pontoon("dlq export --output dead.jsonl").exits(0);

    let mended = std::fs::read_to_string(folder.0.path().join("routes.yaml")).unwrap().replace("processors: [p]", "");
    folder.write("routes.yaml", mended);
    let sent = |input: &str| {
        let ran = folder.pontoon(&format!("run routes.yaml --route r --input {input}")).exits(0);
        let mut sent = bodies(&ran);
        sent.extend(ran.json_lines().iter().filter(|line| line["message_id"] == "m").map(ToString::to_string));
        sent.sort();
        sent
    };
    assert_eq!(sent("dead.jsonl"), sent("in.txt"));
    folder.pontoon("explain routes.yaml --input dead.jsonl").exits(0).says(&["outcome: delivered"]);
}
