//! The processor of `docs/extending.md`, built into the functions and the command line.

use std::fs;

use pontoon_e2e::cli::Ran;
use pontoon_e2e::paths::{built, repository};
use pontoon_e2e::{Deployment, Function};

#[test]
fn the_guide_shows_the_code_that_is_tested() {
    let guide = fs::read_to_string(repository().join("docs/extending.md")).unwrap();
    for file in ["src/lib.rs", "src/bin/shop-ingress.rs", "routes.yaml", "tests/open_order.rs"] {
        assert!(
            guide.contains(&fs::read_to_string(repository().join("infra/extension").join(file)).unwrap()),
            "{file}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_users_processor_runs_on_a_stack() {
    let own = |deployment: Deployment, function| deployment.binary(function, built(&format!("shop-{function}")));
    let stack = Function::ALL.into_iter().fold(Deployment::new(), own).deploy().await;
    let routes = repository().join("infra/extension/routes.yaml");
    Ran::of(stack.command("check").arg(&routes)).exits(1).says(&["open_order", "`filter`"]);
    Ran::of(stack.emulator.command(built("shop")).args(["config", "apply", "--stack", "test"]).arg(&routes)).exits(0);

    stack.own_queue("IngressQueue").send([r#"{"status":"new"}"#, r#"{"status":"shipped"}"#]).await;
    assert_eq!(stack.own_queue("SampleOutQueue").receive_bodies(1).await, [r#"{"status":"new"}"#]);
    let letter = stack.await_dead_letters("changes", 1).await.remove(0);
    assert_eq!([&letter["class"], &letter["reason"]], ["invalid_for_state", "order_closed"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn attach_allows_and_doctor_checks_what_a_users_processor_says_that_it_needs() {
    let stack = Deployment::new().deploy().await;
    let routes = stack.emulator.scratch().join("routes.yaml");
    let text = "
receivers: [{ id: in, transport: sqs, options: { queue: ingress } }]
senders:
  - { id: out, transport: eventbridge, options: { event_bus_name: BUS, source: shop, detail_type: order } }
processors: [{ id: p, type: enrich, options: { set: { a: b } } }]
routes: [{ id: changes, receiver_id: in, processors: [p], bindings: [out] }]";
    fs::write(&routes, text.replace("BUS", "'arn:aws:events:us-east-1:111111111111:event-bus/theirs'")).unwrap();
    let needy = |words: &[&str]| Ran::of(stack.emulator.command(built("needy")).args(words).args(["--stack", "test"]));

    needy(&["attach", routes.to_str().unwrap()]).exits(0).says(&["kms:Decrypt"]).says(&["key/customers"]);
    Ran::of(stack.command("config apply").arg(&routes)).exits(0);
    let findings = needy(&["doctor"]).exits(1);
    (findings.says(&["key_disabled", "key/customers"]).says(&["the key is disabled", "use it: changes"]))
        .says(&["IAM denies kms:Decrypt"])
        .says(&["destination_missing", ":absent"])
        .says(&["bus_unverified", "event-bus/theirs"]);
}
