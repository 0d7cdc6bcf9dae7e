//! `role_arn`, and the SDK's own retries, on each of AWS's senders.

use aws_config::retry::RetryConfig;
use pontoon_aws::Aws;
use pontoon_core::{Class, Reason};
use pontoon_e2e::emulator::sdk_config;
use serde_json::json;

use crate::rig::{Kind, Rig, message, order, sort};
use crate::stand_in::{Refusal, Trouble};

const ROLE: &str = "arn:aws:iam::222222222222:role/from/pontoon";
const KINDS: [Kind; 9] = [
    Kind::Sqs,
    Kind::Sns,
    Kind::EventBridge,
    Kind::Mqtt,
    Kind::Lambda,
    Kind::StepFunctions,
    Kind::Kinesis,
    Kind::Firehose,
    Kind::S3,
];

#[tokio::test]
async fn each_sender_assumes_its_role_once_and_signs_as_it() {
    let options = json!({ "role_arn": ROLE, "external_id": "shop-7" });
    for kind in KINDS {
        let rig = Rig::with(kind, options.clone()).await;
        assert!(rig.stand_in.world().calls.is_empty(), "{kind:?} called at load");
        rig.sender.warm_up().await.unwrap();
        assert_eq!(rig.stand_in.world().calls[0].0, "AssumeRole");
        rig.deliver_all((0..20).map(|number| message(order(number)))).await;
        // As after a change of config.
        rig.senders.sender(kind, options.clone()).await.send(message(order(20))).await.unwrap();

        let (world, destination) = (rig.stand_in.world(), rig.sender.destination(None).unwrap());
        let assumed = Vec::from_iter(world.calls.iter().filter(|(call, _)| call == "AssumeRole"));
        let [(_, form)] = &assumed[..] else { panic!("{kind:?}: {assumed:?}") };
        assert_eq!([&form["RoleArn"], &form["ExternalId"]], [ROLE, "shop-7"]);
        assert!(world.access_keys[1..].iter().all(|key| key == "assumed"), "{kind:?}: {:?}", world.access_keys);
        assert_eq!((destination.arn.as_deref(), &destination.actions[..]), (Some(ROLE), &["sts:AssumeRole"][..]));
    }
}

#[tokio::test]
async fn a_name_means_a_resource_in_the_roles_account() {
    for kind in [Kind::Lambda, Kind::Kinesis] {
        let target = Rig::with(kind, json!({ "role_arn": ROLE })).await.deliver(message(order(1))).await.target;
        assert!(target.contains(":222222222222:"), "{target}");
    }
}

#[tokio::test]
async fn a_role_that_is_denied_keeps_the_message_and_says_so() {
    for kind in KINDS {
        let rig = Rig::with(kind, json!({ "role_arn": ROLE })).await;
        (0..2).for_each(|_| rig.reply(Err(Refusal::new(403, "AccessDenied"))));
        for _ in 0..2 {
            let fault = rig.fail(message(order(1))).await;
            assert_eq!(sort(&fault), (Class::Retryable, Reason::MISCONFIGURED), "{kind:?}: {fault}");
            assert!(fault.detail.starts_with("sts:AssumeRole: AccessDenied"), "{fault}");
        }
        assert_eq!(rig.request_sizes(), [0; 0]);
    }
}

#[tokio::test]
async fn a_role_is_checked_at_load() {
    let senders = Rig::new(Kind::Sqs).await.senders;
    for (options, option) in [
        (json!({ "role_arn": "pontoon" }), "role_arn"),
        (json!({ "role_arn": "arn:aws:iam::222222222222:user/a" }), "role_arn"),
        (json!({ "role_arn": "arn:aws:iam::2222:role/a" }), "role_arn"),
        (json!({ "role_arn": ROLE, "queue_name": null, "queue": "sample_out" }), "role_arn"),
        (json!({ "role_arn": ROLE, "external_id": "a b" }), "external_id"),
        (json!({ "external_id": "ab" }), "external_id"),
    ] {
        assert_eq!(senders.refused_option(Kind::Sqs, options).await, option);
    }
}

#[tokio::test]
async fn under_a_rate_limit_the_sdk_repeats_no_call() {
    for (kind, is_paced) in KINDS.into_iter().map(|kind| (kind, true)).chain([(Kind::Sqs, false)]) {
        let mut rig = Rig::new(kind).await;
        let retries = RetryConfig::standard().with_initial_backoff(std::time::Duration::ZERO);
        rig.senders.aws = Aws::new(sdk_config(&rig.stand_in.url).await.into_builder().retry_config(retries).build());
        rig.senders.is_paced = is_paced;
        rig.trouble(order(1), Trouble::Call(Refusal::new(500, "InternalError")));
        rig.senders.sender(kind, json!({})).await.send(message(order(1))).await.unwrap_err();
        assert_eq!(rig.request_sizes().len(), if is_paced { 1 } else { 3 }, "{kind:?}");
    }
}
