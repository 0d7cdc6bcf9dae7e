//! The template's parameters and outputs, and the resources that hold data.

use pontoon_e2e::paths::repository;
use regex::Regex;
use serde_json::Value;

use crate::facts::{Facts, LISTED};
use crate::keeps;

/// CloudFormation replaces a resource whose logical id changes, and what it held is left behind.
const STATEFUL: [&str; 4] = ["AWS::DynamoDB::Table", "AWS::Logs::LogGroup", "AWS::S3::Bucket", "AWS::SQS::Queue"];

#[test]
fn every_parameter_output_and_stateful_resource_is_kept() {
    let text = std::fs::read_to_string(repository().join("template.yaml")).unwrap();
    let template: Value = serde_saphyr::from_str(&text).unwrap();
    let section = |name: &str| template[name].as_object().unwrap();
    keeps("template", |_| {
        let mut facts = Facts::default();
        let required = section("Parameters").iter().filter(|(_, parameter)| parameter.get("Default").is_none());
        facts.name("Parameters").extend(required.map(|(name, _)| format!("needs {name}")));
        for (name, parameter) in section("Parameters") {
            facts.name(&format!("Parameters.{name}")).extend(describe(parameter));
        }
        for (name, output) in section("Outputs") {
            facts.name(&format!("Outputs.{name}")).extend(output.get("Condition").map(|it| format!("needs {it}")));
        }
        for (name, resource) in section("Resources") {
            if let Some(kind) = STATEFUL.into_iter().find(|kind| resource["Type"] == *kind) {
                let resource_facts = facts.name(&format!("Resources.{name}"));
                resource_facts.insert(kind.into());
                resource_facts.extend(resource.get("Condition").map(|it| format!("needs {it}")));
            }
        }
        facts
    });
}

fn describe(parameter: &Value) -> Vec<String> {
    let mut facts = vec![parameter["Type"].as_str().unwrap().to_owned()];
    for (key, words) in [
        ("Default", "defaults to"),
        ("MinValue", "needs at least"),
        ("MinLength", "needs at least"),
        ("MaxValue", "needs at most"),
        ("MaxLength", "needs at most"),
    ] {
        facts.extend(parameter.get(key).map(|value| format!("{words} {value}")));
    }
    if let Some(values) = parameter["AllowedValues"].as_array() {
        facts.push(LISTED.into());
        facts.extend(values.iter().map(|value| format!("may be {value}")));
    }
    let pattern = parameter["AllowedPattern"].as_str();
    facts.extend(pattern.map(|_| "needs to fit a pattern".into()));
    if parameter["Type"] == "String" && parameter.get("AllowedValues").is_none() {
        let pattern = Regex::new(&format!("^(?:{})$", pattern.unwrap_or(".*"))).unwrap();
        let fitting = samples().into_iter().filter(|(_, sample)| pattern.is_match(sample));
        facts.extend(fitting.map(|(label, _)| format!("takes {label}")));
    }
    facts
}

/// A pattern may be widened, so it is judged by what it lets through.
fn samples() -> [(&'static str, String); 7] {
    let queue = "arn:aws:sqs:eu-west-1:111111111111:shop_in-1.fifo";
    [
        ("nothing", String::new()),
        ("a path", "/shop/Routes_v1.2-a".into()),
        ("a queue", queue.into()),
        ("ten queues", [queue; 10].join(",")),
        ("a queue in China", "arn:aws-cn:sqs:cn-north-1:111111111111:shop".into()),
        ("a topic", "arn:aws:sns:eu-west-1:111111111111:alarms".into()),
        ("a wildcard", "arn:aws:s3:::shop/orders/*".into()),
    ]
}
