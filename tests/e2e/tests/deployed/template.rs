//! What the template must say, where no deployment would show that it does not.

use pontoon_e2e::paths::repository;
use serde_json::{Value, json};

pub fn template() -> Value {
    serde_saphyr::from_str(&std::fs::read_to_string(repository().join("template.yaml")).unwrap()).unwrap()
}

#[test]
fn every_queue_trigger_reports_partial_failures_and_every_source_is_capped() {
    let resources = template()["Resources"].take();
    let events = resources["IngressFunction"]["Properties"]["Events"].as_object().unwrap();
    let mappings =
        resources.as_object().unwrap().iter().filter(|(_, it)| it["Type"] == "AWS::Lambda::EventSourceMapping");
    let triggers: Vec<_> = events.iter().chain(mappings).map(|(name, it)| (name, &it["Properties"])).collect();
    assert_eq!(triggers.len(), 18);
    for (name, trigger) in triggers {
        assert_eq!(trigger["FunctionResponseTypes"], json!(["ReportBatchItemFailures"]), "{name}");
        assert!(name.ends_with("Backstop") || !trigger["ScalingConfig"]["MaximumConcurrency"].is_null(), "{name}");
    }
}

#[test]
fn a_loop_that_lambda_stops_raises_an_alarm() {
    assert_eq!(template()["Resources"]["LoopAlarm"]["Properties"]["MetricName"], "RecursiveInvocationsDropped");
}

/// The resources of one type, by logical id.
fn of_type(kind: &str) -> Vec<(String, Value)> {
    let Value::Object(resources) = template()["Resources"].take() else { panic!("the template has resources") };
    resources.into_iter().filter(|(_, resource)| resource["Type"] == kind).collect()
}

#[test]
fn a_crash_a_throttle_and_a_backstop_that_fills_each_raise_an_alarm() {
    let alarms = of_type("AWS::CloudWatch::Alarm");
    let is_watched = |metric: &str, subject: &str| {
        let mut all = alarms.iter().map(|(_, alarm)| &alarm["Properties"]);
        all.any(|it| {
            it["MetricName"] == metric && it["Dimensions"][0]["Value"] == subject && !it["AlarmActions"].is_null()
        })
    };
    for (function, _) in of_type("AWS::Serverless::Function") {
        assert!(is_watched("Errors", &function) && is_watched("Throttles", &function), "{function}");
    }
    for (queue, _) in of_type("AWS::SQS::Queue").iter().filter(|(id, _)| id.ends_with("Backstop")) {
        assert!(is_watched("ApproximateNumberOfMessagesVisible", &format!("{queue}.QueueName")), "{queue}");
    }
    assert!(alarms.iter().all(|(_, alarm)| alarm["Properties"]["TreatMissingData"] != "breaching"));
}

#[test]
fn every_role_takes_the_boundary_and_a_failed_first_deploy_leaves_nothing() {
    let roles = of_type("AWS::IAM::Role");
    assert!(
        roles.len() == 4
            && roles.iter().all(|(_, it)| it["Properties"]["PermissionsBoundary"][1] == "PermissionsBoundaryArn")
    );
    assert!(of_type("AWS::Serverless::Function").iter().all(|(_, it)| !it["Properties"]["Role"].is_null()));
    for (id, resource) in ["AWS::SQS::Queue", "AWS::DynamoDB::Table", "AWS::S3::Bucket"].into_iter().flat_map(of_type) {
        assert_eq!(resource["DeletionPolicy"], "RetainExceptOnCreate", "{id}");
    }
}

#[test]
fn a_queue_policy_has_no_wildcard_action() {
    let policies = of_type("AWS::SQS::QueuePolicy");
    let actions = policies.iter().map(|(_, it)| &it["Properties"]["PolicyDocument"]["Statement"][0]["Action"]);
    assert_eq!(Vec::from_iter(actions), ["sqs:SendMessage"; 2]);
}

/// On AWS they have refused `RetainExceptOnCreate`, and may hand SAM a number as text.
#[test]
fn it_does_without_the_language_extensions() {
    assert_eq!(template()["Transform"], "AWS::Serverless-2016-10-31");
}
