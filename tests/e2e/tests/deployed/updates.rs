//! Changing a deployed stack: a new release, and new parameters.

use std::collections::BTreeMap;

use pontoon_e2e::cli::Ran;
use pontoon_e2e::deployment::sam_deploy;
use pontoon_e2e::paths::repository;
use pontoon_e2e::stack::STACK_NAME;
use pontoon_e2e::{Deployment, Function, Outgoing, Stack, eventually};

const ROUTES: &str = "
receivers:
  - { id: fifo, transport: sqs, options: { queue: ingress_fifo } }
  - { id: own, transport: sqs, options: { queue: ingress } }
  - { id: a, transport: sqs, options: { queue_name: a } }
senders: [{ id: out, transport: sqs, options: { queue_name: test-out } }]
routes:
  - { id: stored, receiver_id: fifo, delivery_mode: shared_outbox, bindings: [out] }
  - { id: own, receiver_id: own, bindings: [out] }
  - { id: a, receiver_id: a, bindings: [out] }
";

async fn update(stack: &Stack, overrides: &str) -> Ran {
    let overrides: Vec<_> = overrides.split_whitespace().map(String::from).collect();
    sam_deploy(&stack.emulator, STACK_NAME, &repository().join("template.yaml"), &overrides).await
}

fn arn(queue: &str) -> String {
    format!("arn:aws:sqs:us-east-1:000000000000:{queue}")
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stack_of_the_first_release_updates_in_place_and_delivers_its_backlog() {
    let released = repository().join("tests/released/78c671c/template.yaml");
    let stack = Deployment::new().template(released).source_queues(&["b", "a"]).deploy().await;
    stack.apply(ROUTES);
    stack.pontoon("config apply routes.yaml --owner team").exits(2).says(&["deploy this one first"]);
    // The destination does not exist yet, so everything waits in the outbox or in its queue.
    let bodies = |kind: &str| Vec::from_iter((0..10).map(|nth| format!("{kind}{nth}")));
    stack.own_queue("IngressFifoQueue").send(bodies("stored").iter().map(|body| Outgoing::new(body).group("g"))).await;
    stack.own_queue("IngressQueue").send(bodies("own")).await;
    stack.queue("a").await.send(bodies("a")).await;
    let backlog = async || (stack.pontoon("durable list --json").json()["durables"][0]["backlog"] == 10).then_some(());
    eventually("a backlog", backlog).await;

    let (before, triggers) = (stack.resources().await, stack.triggers(Function::Ingress).await);
    update(&stack, "").await.exits(0);
    let after = stack.resources().await;
    let replaced: BTreeMap<_, _> = before.iter().filter(|(id, physical)| after.get(*id) != Some(physical)).collect();
    assert!(replaced.is_empty() && after.contains_key("IngressErrorsAlarm"), "{replaced:?}");
    assert_eq!(stack.triggers(Function::Ingress).await, triggers);

    let delivered = stack.queue("test-out").await.receive_bodies(30).await;
    assert_eq!(Vec::from_iter(delivered.iter().filter(|body| body.starts_with("stored")).cloned()), bodies("stored"));
    assert!([bodies("own"), bodies("a")].concat().iter().all(|body| delivered.contains(body)));
    stack.pontoon("dlq summary").says(&["0 dead letters"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_source_keeps_its_place_and_values_that_aws_would_refuse_are_refused_first() {
    let batched = Deployment::new().parameter("BatchSize", 100).parameter("BatchWindow", 1);
    let stack = batched.source_queues(&["z", "y", "x"]).deploy().await;
    let ([z, y, x, a], mut triggers) = (["z", "y", "x", "a"].map(arn), stack.triggers(Function::Ingress).await);
    stack.queue("a").await;
    let refusals = [
        (format!("SourceQueueArns={z},{x}"), "source_moved"),
        (format!("SourceQueueArns={z},{y},{x},{z}"), "source_repeated"),
        (format!("SourceQueueArns={z},{y},{x},{a}"), "visibility"),
        (format!("SourceQueueArns={}", arn("absent")), "source_missing"),
        (format!("SourceQueueArns={} SourceBatchWindow=1", arn("f.fifo")), "batch"),
        (format!("SourceQueueArns={}", z.replace("us-east-1", "eu-west-1")), "source_region"),
        ("FunctionTimeout=400".into(), "visibility"),
        ("BatchWindow=0".into(), "batch"),
        ("VpcSubnetIds=subnet-1".into(), "vpc"),
    ];
    for (overrides, check) in refusals {
        stack.pontoon(&format!("preflight --parameter-overrides {overrides}")).exits(1).says(&["error", check]);
    }
    stack.pontoon("preflight --parameter-overrides BachSize=1").exits(2).says(&["did you mean `BatchSize`"]);
    stack.pontoon("preflight --stack new").exits(0).says(&["first deploy"]);
    update(&stack, "BatchWindow=0").await.exits(1).says(&["needs a BatchWindow"]);

    let overrides = format!("SourceQueueArns={z},,{x}");
    stack.pontoon(&format!("preflight --parameter-overrides {overrides}")).exits(0);
    let network = "VpcSubnetIds=subnet-1,subnet-2 VpcSecurityGroupIds=sg-1";
    let boundary = "PermissionsBoundaryArn=arn:aws:iam::aws:policy/PowerUserAccess";
    update(&stack, &format!("{overrides} {network} {boundary} FifoHighThroughput=true")).await.exits(0);
    triggers.remove(&y);
    assert_eq!(stack.triggers(Function::Ingress).await, triggers);

    stack.write("routes.yaml", ROUTES);
    stack.pontoon("check routes.yaml --stack test").exits(0).says(&[&format!("SourceQueueArns={z},{a},{x}")]);
    stack.apply(ROUTES);
    stack.own_queue("IngressQueue").send(["still works"]).await;
    assert_eq!(stack.queue("test-out").await.receive_bodies(1).await, ["still works"]);
}
