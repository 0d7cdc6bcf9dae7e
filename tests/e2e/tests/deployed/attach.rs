//! `pontoon attach`, and the template that it prints.

use std::collections::BTreeSet;

use pontoon_e2e::cli::Ran;
use pontoon_e2e::deployment::sam_deploy;
use pontoon_e2e::paths::tool;
use pontoon_e2e::{Deployment, Function, Outgoing, Queue, Stack};
use serde_json::Value;

/// A route from each queue to one that the stack may not send to by itself.
fn routes<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let route = |name| {
        format!(
            "---\nreceivers: [{{ id: {name}, transport: sqs, options: {{ queue_name: {name} }} }}]
routes: [{{ id: {name}, receiver_id: {name}, bindings: [out] }}]\n"
        )
    };
    let sender = "senders: [{ id: out, transport: sqs, options: { queue_name: warehouse } }]\n";
    names.into_iter().fold(sender.to_owned(), |routes, name| routes + &route(name))
}

async fn source(stack: &Stack, name: &str) -> Queue {
    let queue = stack.queue(name).await;
    queue.set("VisibilityTimeout", 380).await;
    queue.set("MessageRetentionPeriod", 1_209_600).await;
    queue
}

/// The template for `routes`, which has passed `cfn-lint`.
fn attach(stack: &Stack, routes: &str) -> Value {
    stack.write("routes.yaml", routes);
    let ran = stack.pontoon("attach routes.yaml").exits(0);
    stack.write("attached.json", &ran.stdout);
    let mut lint = stack.emulator.command(tool("sam", "cfn-lint"));
    Ran::of(lint.arg(stack.emulator.scratch().join("attached.json"))).exits(0);
    ran.json()["Resources"].take()
}

pub async fn attach_and_apply(stack: &Stack, routes: &str) -> Ran {
    attach(stack, routes);
    sam_deploy(&stack.emulator, "attached", &stack.emulator.scratch().join("attached.json"), &[]).await.exits(0);
    stack.apply(routes)
}

#[tokio::test(flavor = "multi_thread")]
async fn thirty_queues_are_attached_and_one_in_the_middle_is_removed() {
    let stack = Deployment::new().parameter("ConfigTtl", 1).deploy().await;
    let mut names: Vec<_> =
        (1..=30).map(|nth| format!("shop-{nth:02}{}", if nth == 7 { ".fifo" } else { "" })).collect();
    let (mut queues, warehouse) = (Vec::new(), stack.queue("warehouse").await);
    for name in &names {
        queues.push(source(&stack, name).await);
    }
    let all_deliver = async |queues: &[Queue]| {
        for queue in queues {
            let message = Outgoing::new(&queue.url);
            queue.send([if queue.url.ends_with(".fifo") { message.group("g") } else { message }]).await;
        }
        let delivered = BTreeSet::from_iter(warehouse.receive_bodies(queues.len()).await);
        assert_eq!(delivered, queues.iter().map(|queue| queue.url.clone()).collect());
    };

    stack.write("routes.yaml", &routes(&names));
    stack.pontoon("check routes.yaml").exits(0).says(&["SourceQueueArns is too long", "30 queues", "attach"]);
    stack
        .pontoon("config diff routes.yaml")
        .says(&["warning no_trigger", "shop-15"])
        .says(&["do not list", "warehouse"]);
    let applied = attach_and_apply(&stack, &routes(&names)).await;
    assert!(
        !applied.stderr.contains("warning") && !applied.stdout.contains("do not list"),
        "{}{}",
        applied.stdout,
        applied.stderr
    );
    stack.pontoon("doctor").exits(0).says(&["0 errors, 0 warnings"]);
    all_deliver(&queues).await;

    let mut triggers = stack.triggers(Function::Ingress).await;
    let (_, removed) = (names.remove(14), queues.remove(14));
    attach_and_apply(&stack, &routes(&names)).await;
    assert!(triggers.remove(&removed.arn()).is_some());
    assert_eq!(stack.triggers(Function::Ingress).await, triggers, "another queue's trigger was replaced");
    removed.send(["unread"]).await;
    all_deliver(&queues).await;
    stack.pontoon("doctor").exits(0).says(&["0 errors, 0 warnings"]);

    // A route whose queue still holds messages is in use, though its trigger has gone.
    stack.pontoon("config rollback").exits(0);
    stack.pontoon("config diff routes.yaml").exits(1).says(&["removes the route `shop-15`"]);
    assert_eq!(removed.receive_bodies(1).await, ["unread"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_template_holds_what_the_routes_need_and_only_what_aws_would_take() {
    let topic = "arn:aws:sns:us-east-1:000000000000:pager";
    let batched = Deployment::new().parameter("SourceBatchSize", 100).parameter("SourceBatchWindow", 5);
    let stack = batched.parameter("AlarmTopicArn", topic).source_queues(&["listed"]).deploy().await;
    let names = ["listed", "a-b", "a_b", "c.fifo"].map(String::from);
    source(&stack, "a-b").await.set("VisibilityTimeout", 30).await;
    stack.write("routes.yaml", &routes(&names));
    let refused = stack.pontoon("attach routes.yaml").exits(1).says(&["error visibility", "a-b"]);
    assert_eq!(refused.says(&["warning source_missing", "a_b"]).stdout, "");

    source(&stack, "a-b").await;
    let with_buckets = routes(&names)
        .replace("queue_name: a_b", "queue_name: a_b, payload_buckets: [inbox]")
        .replace("queue_name: warehouse", "queue_name: warehouse, payload_bucket: outbox");
    let resources = attach(&stack, &with_buckets);
    let of_type = |kind: &str| {
        let all = resources.as_object().unwrap().iter().filter(|(_, it)| it["Type"].as_str().unwrap().ends_with(kind));
        Vec::from_iter(all.map(|(id, it)| (id.as_str(), &it["Properties"])))
    };
    let batches = of_type("Mapping")
        .into_iter()
        .map(|(id, it)| format!("{id} {} {}", it["BatchSize"], it["MaximumBatchingWindowInSeconds"]));
    assert_eq!(
        Vec::from_iter(batches),
        ["AB1B0E4562Trigger 100 5", "AB7E1A21CDTrigger 100 5", "CFifoEB7ADD6CTrigger 10 null"]
    );
    assert_eq!(Vec::from_iter(of_type("Alarm").iter().map(|(_, it)| &it["AlarmActions"][0])), [topic; 3]);
    for (id, policy) in of_type("ManagedPolicy") {
        let grants = policy["PolicyDocument"].to_string();
        assert!([":warehouse", ":::inbox/*", ":::outbox/*"].iter().all(|arn| grants.contains(arn)), "{grants}");
        assert_eq!(grants.contains("sqs:ReceiveMessage"), id.starts_with("Ingress"));
    }

    let many = Vec::from_iter((0..300).map(|nth| format!("a-queue-with-quite-a-long-name-{nth}")));
    let resources = attach(&stack, &routes(&many[..240]));
    let policies = resources.as_object().unwrap().values().map(|it| it["Properties"]["PolicyDocument"].to_string());
    assert!(policies.map(|policy| policy.len()).max().is_some_and(|largest| (3000..=6144).contains(&largest)));
    stack.write("routes.yaml", &routes(&many));
    stack.pontoon("attach routes.yaml").exits(1).says(&["a stack takes 500"]);
    assert_eq!(attach(&stack, "routes: []").as_object().unwrap().len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_other_stacks_have_attached_is_warned_of() {
    let stack = Deployment::new().deploy().await;
    let names = ["taken", "new"].map(String::from);
    for name in &names {
        source(&stack, name).await;
    }
    let mut resources = attach(&stack, &routes(&names[..1]));
    for nth in 0..9 {
        resources[format!("Another{nth}")] = resources["IngressPolicy1of1"].clone();
    }
    stack.write("attached.json", &serde_json::json!({ "Resources": resources }).to_string());
    sam_deploy(&stack.emulator, "attached", &stack.emulator.scratch().join("attached.json"), &[]).await.exits(0);

    stack.pontoon("attach routes.yaml --owner team").exits(0).says(&["warning trigger_exists", "taken"]);
    stack.write("routes.yaml", &routes(&names[1..]));
    stack.pontoon("attach routes.yaml --owner team").exits(0).says(&["warning policy_quota"]);
}
