use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::process::Stdio;

use pontoon_e2e::cli::Ran;
use pontoon_e2e::event::{event, record};
use serde_json::json;

use crate::{Folder, bodies};

const RUN: &str = "run routes.yaml --input input";

#[test]
fn lines_are_bodies_however_the_file_was_saved() {
    let (folder, expected) = (Folder::with_route("", ""), [r#"{ "é": 1.0 }"#, "plain", r#"{"Records":[{"s3":{}}]}"#]);
    let clean = expected.join("\n");
    let utf16 = [0xfeff].into_iter().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for input in
        [clean.clone().into(), format!("\u{feff}\r\n{}\r\n \r\n", expected.join("\r\n\r\n")).into_bytes(), utf16]
    {
        folder.write("input", input);
        assert_eq!(bodies(&folder.pontoon(RUN).exits(0)), expected);
    }
    for input in [expected.join("\r"), format!("# saved\n```\n{}\n```", expected.join("\n// next\n"))] {
        folder.write("other", input);
        assert_eq!(bodies(&folder.pontoon("run routes.yaml --input other")), expected);
    }
    folder.write("other", "#1\nplain\n#2");
    assert_eq!(bodies(&folder.pontoon("run routes.yaml --input other")), ["#1", "plain", "#2"]);
    let mut piped = folder.command("run routes.yaml --input - --header a=b=c");
    let sent = Ran::of(piped.stdin(File::open(folder.0.path().join("input")).unwrap())).json_lines();
    assert_eq!(sent[0]["attributes"]["a"]["value"], "b=c");

    folder.write("input", "{\"cut\":\nwhole");
    assert_eq!(bodies(&folder.pontoon(RUN)), ["{\"cut\":", "whole"]);
    folder.write("input", format!("{:#}", json!({ "a": 1 })));
    assert_eq!(folder.pontoon(RUN).exits(1).says(&["several lines"]).stdout, "");
}

#[test]
fn an_event_goes_to_the_route_of_its_queue_or_to_the_one_that_is_named() {
    let folder = Folder::with_route("", "");
    let mut elsewhere = record("arn:aws:sqs:eu-west-1:123456789012:other.fifo", "far");
    elsewhere["attributes"]["SequenceNumber"] = "98765432109876543210".into();
    let records =
        event([record("arn:aws:sqs:eu-west-1:123456789012:ingress", "near"), elsewhere, json!({ "messageId": "odd" })]);
    for text in [records.to_string(), format!("{records:#}"), format!("// exported\n{records:#}")] {
        folder.write("input", text);
        assert_eq!(bodies(&folder.pontoon(RUN).exits(5).says(&["1 held"]).says(&["--route"])), ["near"]);
        let named = folder.pontoon(&format!("{RUN} --route r")).exits(0).says(&["1 dead_lettered, 2 delivered"]);
        assert_eq!(bodies(&named), ["near", "far"]);
    }
    folder.pontoon(&format!("{RUN} --route x")).exits(2).says(&["no route `x`"]);
}

#[test]
fn a_local_dead_letter_can_be_read_and_redriven() {
    let folder =
        Folder::with_route("processors: [p]", "processors: [{ id: p, type: validate, options: { max_bytes: 3 } }]");
    folder.pontoon("dlq summary").exits(2).says(&["--stack"]);
    folder.write("input", "\u{1b}[2J\u{202e}");
    folder.pontoon(RUN).exits(0).says(&["1 dead_lettered"]);
    let id = folder.pontoon("dlq list --json").json()["entries"][0]["id"].take();
    for command in [format!("dlq show {}", id.as_str().unwrap()), "dlq export".into()] {
        assert!(!folder.pontoon(&command).exits(0).says(&["[2J"]).stdout.contains(['\u{1b}', '\u{202e}']));
    }
    folder.pontoon("dlq redrive").exits(1).says(&["1 failed again"]);
    folder.pontoon(&format!("dlq redrive --id {} --body ok", id.as_str().unwrap())).exits(0).says(&[r#""body":"ok""#]);
    folder.pontoon("dlq summary").says(&["0 dead letters"]);

    folder.pontoon(RUN).exits(0);
    let id = folder.pontoon("dlq list --json").json()["entries"][0]["id"].take();
    folder.write("body", b"\xff\xfeo\0k\0");
    let from_utf16 = folder.pontoon(&format!("dlq redrive --id {} --body-file body", id.as_str().unwrap()));
    from_utf16.exits(0).says(&[r#""body":"ok""#]);
}

#[test]
fn a_held_message_is_reported_or_waited_for() {
    let limit = "processors: [{ id: p, type: rate_limit, options: { max_requests: 1, window: WINDOW } }]";
    for (window, wait, code, sent) in [("1h", "0", 5, 1), ("1s", "5m", 0, 2)] {
        let folder = Folder::with_route("processors: [p]", &limit.replace("WINDOW", window));
        folder.write("input", "a\nb");
        assert_eq!(bodies(&folder.pontoon(&format!("{RUN} --wait {wait}")).exits(code)).len(), sent);
    }
}

#[test]
fn input_is_not_read_past_what_can_be_held() {
    let limit = "processors: [{ id: p, type: rate_limit, options: { max_requests: 1, window: 1h } }]";
    let folder = Folder::with_route("processors: [p]", limit);
    folder.write("input", format!("{}\n", "x".repeat(200_000)).repeat(500));
    folder.pontoon(RUN).exits(5).says(&["64 MiB of messages are held", "was not read", "--wait"]);
}

#[test]
fn a_file_larger_than_a_line_may_be_is_read_whatever_its_lines_begin_or_end_with() {
    let none = "processors: [{ id: p, type: filter, options: { action: pass, conditions: [{ field: h, operator: exists }] } }]";
    let folder = Folder::with_route("processors: [p]", none);
    for (first, last) in [('x', '\r'), ('#', '\n')] {
        folder.write("input", format!("{first}{}{last}", "x".repeat(500_000)).repeat(70));
        folder.pontoon(RUN).exits(0).says(&["70 filtered"]);
    }
    folder.write("input", "x".repeat(35_000_000));
    folder.pontoon(RUN).exits(1).says(&["a line is longer than 32 MiB"]);
}

#[test]
fn a_backlog_is_picked_up_after_kill_9() {
    let folder = Folder::with_route("delivery_mode: shared_outbox", "");
    let lines: BTreeSet<_> = (0..50).map(|number| format!("{number:02}").repeat(100_000)).collect();
    folder.write("input", Vec::from_iter(lines.clone()).join("\n"));
    // Its output is not read, so it stops in the middle of a page once the pipe is full.
    let mut stuck = folder.command(RUN).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    stuck.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    folder.pontoon("run routes.yaml").exits(4).says(&["another `pontoon run`"]);
    stuck.kill().and_then(|()| stuck.wait()).unwrap();
    let backlog = folder.pontoon("durable list --json").json()["durables"][0]["backlog"].as_u64().unwrap();

    let resumed = bodies(&folder.pontoon("run routes.yaml").exits(0));
    assert!(backlog > 0 && resumed.len() as u64 == backlog && resumed.iter().all(|body| lines.contains(body)));
}

/// The emulator drops this header from a batch, so the way from an event to a request is checked here.
#[test]
fn the_x_ray_header_carries_through_both_modes() {
    let mut traced = record("arn:aws:sqs:us-east-1:000000000000:ingress", "x");
    traced["attributes"]["AWSTraceHeader"] = "Root=1-5759e988-bd862e3fe1be46a994272793;Sampled=1".into();
    for mode in ["direct_hold", "shared_outbox"] {
        let folder = Folder::with_route(&format!("delivery_mode: {mode}"), "");
        folder.write("input", event([traced.clone()]).to_string());
        assert_eq!(folder.pontoon(RUN).json()["trace_header"], traced["attributes"]["AWSTraceHeader"]);
    }
}

#[test]
fn a_state_folder_in_released_formats_opens() {
    let (folder, samples) = (Folder::new(), pontoon_e2e::paths::repository().join("tests/formats/v1"));
    for (sample, name) in [("run.json", "run.json"), ("stores.sqlite", "pontoon.db")] {
        folder.write(name, std::fs::read(samples.join(sample)).unwrap());
    }
    assert_ne!(folder.pontoon("dlq summary --state . --json").exits(0).json()["total"], 0);
    folder.pontoon("durable list --state .").exits(0).says(&["latest", "last_value"]);
}

#[test]
fn input_that_is_nearly_an_event_a_list_or_an_export_is_named() {
    let export = r#"{"route": 1, "reason": "", "first_failed_at": "", "header_types": {}}"#;
    let cases = [
        (r#"{"Records": [{"messageId": "m", "body": "x"},]}"#.to_owned(), "entry 1 looks like an event"),
        ("[\n  1,\n  2\n]".to_owned(), "jq -c '.[]'"),
        (format!("{{}}\n{export}"), "entry 2 looks like an exported dead letter"),
    ];
    for (input, words) in cases {
        let folder = Folder::with_route("", "");
        folder.write("input", input);
        folder.pontoon("run routes.yaml --input input").says(&[words]);
    }
}
