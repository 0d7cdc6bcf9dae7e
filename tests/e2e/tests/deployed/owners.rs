//! Several teams on one stack.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use aws_sdk_ssm::types::ParameterType;
use pontoon_core::Clock;
use pontoon_core::time::SystemClock;
use pontoon_e2e::cli::Ran;
use pontoon_e2e::paths::built;
use pontoon_e2e::{Deployment, Function, Stack, eventually};

/// One set of files for every team and version.
const ROUTES: &str = "
vars: { TEAM: , VERSION: 1, MODE: direct_hold }
receivers: [{ id: ${TEAM}, transport: sqs, options: { queue_name: ${TEAM} } }]
senders: [{ id: ${TEAM}, transport: sqs, options: { queue_name: test-${TEAM}-${VERSION} } }]
routes: [{ id: ${TEAM}, receiver_id: ${TEAM}, delivery_mode: ${MODE}, bindings: [${TEAM}] }]
";

fn apply(stack: &Stack, team: &str, more: &str) -> Ran {
    stack.pontoon(format!("config apply team.yaml --owner {team} --var TEAM={team} {more}").trim_end())
}

async fn goes_to(stack: &Stack, team: &str, version: u32) {
    let out = stack.queue(&format!("test-{team}-{version}")).await;
    stack.queue(team).await.send(["probe"]).await;
    assert_eq!(out.receive_bodies(1).await, ["probe"]);
}

/// `team` applies, breaks and rolls back, and `other` changes while it is broken.
async fn has_a_bad_day(stack: &Stack, team: &str, other: &str) {
    apply(stack, team, "--var VERSION=2").exits(0);
    goes_to(stack, team, 2).await;
    apply(stack, team, "--var MODE=sideways").exits(1).says(&["team.yaml:5", "sideways"]);
    apply(stack, team, &format!("--var TEAM={other}")).exits(1).says(&["team.yaml:3", "duplicate id", other]);

    stack.put_routes(&format!("_owners/{team}/by-hand"), "routes: [").await;
    stack.pontoon("status").says(&["by-hand", "not valid YAML"]);
    stack.pontoon("doctor").exits(1).says(&[&format!("`pontoon config rollback --owner {team}`")]);
    let diff = stack.pontoon(&format!("config diff team.yaml --owner {team} --var TEAM={team} --json"));
    assert_eq!(diff.json()["asks"], true);
    stack.write("team.yaml", &format!("{ROUTES}# Changed while {team} was broken.\n"));
    apply(stack, other, "--var MODE=shared_outbox").exits(0);
    goes_to(stack, team, 2).await;

    let rollback = format!("config rollback --owner {team} --yes");
    stack.pontoon(&rollback).exits(0).says(&["removed", "by-hand"]);
    assert!(stack.pontoon("status --json").json()["config"]["refused"].is_null());
    stack.pontoon(&rollback).exits(0).says(&["changed", "_given-vars"]);
    goes_to(stack, team, 1).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn two_owners_apply_break_and_roll_back_while_the_others_traffic_flows() {
    let stack = Deployment::new().source_queues(&["red", "blue"]).deploy().await;
    stack.write("team.yaml", ROUTES);
    for team in ["red", "blue"] {
        apply(&stack, team, "").exits(0);
    }
    for (team, other) in [("red", "blue"), ("blue", "red")] {
        let (source, out) = (stack.queue(other).await, stack.queue(&format!("test-{other}-1")).await);
        let is_over = Arc::new(AtomicBool::new(false));
        let traffic = tokio::spawn({
            let is_over = is_over.clone();
            async move {
                let mut sent = BTreeSet::new();
                for nth in (0..1000).take_while(|_| !is_over.load(Ordering::Relaxed)) {
                    source.send([nth.to_string()]).await;
                    sent.insert(nth.to_string());
                    SystemClock.sleep(Duration::from_millis(200)).await;
                }
                sent
            }
        });
        has_a_bad_day(&stack, team, other).await;
        is_over.store(true, Ordering::Relaxed);
        let sent = traffic.await.unwrap();
        assert_eq!(BTreeSet::from_iter(out.receive_bodies(sent.len()).await), sent);
    }
    stack.pontoon("dlq summary").says(&["0 dead letters"]);

    let history = stack.pontoon("config history --owner red --json").json();
    let changes = history["revisions"].as_array().unwrap().iter().flat_map(|it| it["changes"].as_array().unwrap());
    assert!(changes.clone().count() >= 5 && changes.clone().all(|it| it["owner"] == "red" && it["by"].is_string()));
    stack.pontoon("config history").says(&["blue", "arn:aws:", "added _owners/blue/team.yaml"]);
    stack.pontoon("config history --owner red --limit 99").says(&["rewrote _owners/red/team.yaml"]);
    stack.pontoon("config show --revision 1").exits(0).says(&["TEAM: \"red\""]);
    stack.pontoon("config history --owner bleu").exits(2).says(&["did you mean `blue`"]);

    let folder = format!("{}/_owners/red", stack.output("ConfigPath"));
    let listed = stack.ssm.get_parameters_by_path().path(folder).recursive(true).send().await.unwrap();
    let names = listed.parameters().iter().filter_map(|it| it.name.clone()).collect();
    stack.ssm.delete_parameters().set_names(Some(names)).send().await.unwrap();
    stack.pontoon("status").says(&["_owners/red/", "it is gone"]);
    stack.pontoon("config show --owner red").exits(0).says(&["no documents of `red`"]).says(&["not the ones in force"]);
    goes_to(&stack, "red", 1).await;
    stack.pontoon("config rollback --owner red").exits(0);

    // What cannot even be read holds up no other owner either.
    let name = format!("{}/_owners/red/token", stack.output("ConfigPath"));
    stack.ssm.put_parameter().name(name).value("x").r#type(ParameterType::SecureString).send().await.unwrap();
    apply(&stack, "blue", "--var VERSION=3").exits(0);
    goes_to(&stack, "blue", 3).await;
    goes_to(&stack, "red", 1).await;
    stack.pontoon("doctor").exits(1).says(&["_owners/red/token is a SecureString"]);
    stack.pontoon("status").says(&["_owners/red/token is a SecureString"]);
}

/// Runs `pontoon` on a terminal, where a person types `answer`.
fn on_terminal(stack: &Stack, words: &str, answer: &str) -> Ran {
    let spawn = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    stack.write("answer", &format!("{answer}\n"));
    let mut python = stack.emulator.command("python3");
    python.args(["-c", spawn]).arg(built("pontoon")).args(words.split(' ')).args(["--stack", "test"]);
    let answer = std::fs::File::open(stack.emulator.scratch().join("answer")).unwrap();
    Ran::of(python.current_dir(stack.emulator.scratch()).stdin(answer))
}

#[tokio::test(flavor = "multi_thread")]
async fn removing_what_is_in_use_needs_consent() {
    let stack = Deployment::new().source_queues(&["red", "blue"]).deploy().await;
    stack.write("team.yaml", ROUTES);
    let (red, blue) = ("config apply team.yaml --var TEAM=red", "config apply team.yaml --var TEAM=blue");
    stack.pontoon(&format!("{red} --var MODE=shared_outbox")).exits(0);
    stack.queue("red").await.send(["waits, since its destination is missing"]).await;
    let is_retried = || stack.logs(Function::Drainer).iter().any(|line| line["fate"] == "retried");
    eventually("a backlog", async || is_retried().then_some(())).await;

    let refused = stack.pontoon(&format!("{blue} --keep-others")).exits(1).says(&["nothing was changed", "--yes"]);
    refused.says(&["removes the route `red`", "live source"]).says(&["binding `red`", "backlog of 1 record"]);
    on_terminal(&stack, blue, "n").exits(1).says(&["Remove them?"]);
    stack.write(
        "renamed.yaml",
        &ROUTES.replace("[${TEAM}]", "[other]").replace("senders: [{ id: ${TEAM}", "senders: [{ id: other"),
    );
    stack.pontoon("config diff renamed.yaml --var TEAM=red").exits(1).says(&["binding `red`", "backlog"]);
    assert_eq!(stack.pontoon("config history --json").json()["revisions"][0]["revision"], 1);

    on_terminal(&stack, blue, "y").exits(0).says(&["Revision 2"]);
    stack.pontoon("config rollback").exits(0).says(&["warning", "removes the route `blue`"]);
    apply(&stack, "blue", "").exits(0);
    stack.write("team.yaml", "routes: []");
    apply(&stack, "blue", "").exits(1).says(&["removes the route `blue`"]);
    apply(&stack, "blue", "--yes").exits(0);
}
