//! Where each service is found.

use std::process::Stdio;

use aws_config::{Region, SdkConfig};
use pontoon_aws::{
    DynamoDbOrigins, EventBridgeTransport, FirehoseTransport, KinesisTransport, SnsTransport, SqsTransport,
    StepFunctionsTransport,
};
use pontoon_e2e::emulator::on_loopback;
use pontoon_e2e::paths::built;
use pontoon_signed::Endpoint;
use pontoon_signed::services::{IOT, cloudformation, iam, lambda, s3, ssm};
use serde_json::json;

use crate::model::ask;
use crate::server::{Reply, Server};

type Row = (String, bool, bool, Option<(String, String, String)>);

/// Gives the service's id.
fn check(service: &str, bucket: Option<&str>, find: impl Fn(&SdkConfig) -> Result<Endpoint, String>) -> String {
    let answer = ask(&json!({ "ask": "endpoints", "service": service, "bucket": bucket }));
    let rows: Vec<Row> = serde_json::from_value(answer["rows"].clone()).unwrap();
    assert!(rows.len() > 160, "the model lists over 40 regions");
    for (region, fips, dual_stack, expected) in rows {
        let config = SdkConfig::builder().region(Region::new(region.clone())).use_fips(fips).use_dual_stack(dual_stack);
        let found = find(&config.build()).ok().map(|it| (it.url, it.signing_name.to_owned(), it.signing_region));
        assert_eq!(found, expected, "{service} in {region}, with FIPS {fips} and dual-stack {dual_stack}");
    }
    answer["id"].as_str().unwrap().into()
}

#[test]
fn each_service_is_where_its_published_rules_say_in_every_region() {
    let senders = [
        EventBridgeTransport::SERVICE,
        SnsTransport::SERVICE,
        SqsTransport::SERVICE,
        KinesisTransport::SERVICE,
        FirehoseTransport::SERVICE,
        DynamoDbOrigins::SERVICE,
    ];
    for service in [cloudformation::SERVICE, iam::SERVICE, IOT, lambda::SERVICE, ssm::SERVICE].iter().chain(&senders) {
        assert_eq!(check(service.name, None, |config| service.endpoint(config)), service.id);
    }
    let states = StepFunctionsTransport::SERVICE;
    assert_eq!(check("stepfunctions", None, |config| states.endpoint(config)), states.id);
}

#[test]
fn so_is_each_kind_of_bucket() {
    for bucket in ["orders", "orders.example.com", "orders--use1-az4--x-s3", "orders-1a2b-s3alias"] {
        check("s3", Some(bucket), |config| s3::endpoint(config, bucket));
    }
}

#[test]
fn a_custom_url_is_refused_beside_fips_as_the_sdk_refuses_it() {
    let config = || SdkConfig::builder().region(Region::new("us-east-1")).endpoint_url("http://127.0.0.1:9/");
    assert_eq!(ssm::SERVICE.endpoint(&config().build()).unwrap().url, "http://127.0.0.1:9");
    assert!(ssm::SERVICE.endpoint(&config().use_fips(true).build()).unwrap_err().contains("FIPS"));
}

#[tokio::test]
async fn a_services_own_variable_comes_before_the_general_one() {
    let (own, general) = (Server::start().await, Server::start().await);
    [&own, &general].into_iter().for_each(|server| server.reply([Reply::new(403, "")]));
    let mut command = tokio::process::Command::from(on_loopback(built("pontoon"), 9));
    command.env("AWS_ENDPOINT_URL", &general.url).env("AWS_ENDPOINT_URL_CLOUDFORMATION", &own.url);
    command.args(["status", "--stack", "any"]).stderr(Stdio::null()).status().await.unwrap();
    assert_eq!((own.sent().len(), general.sent().len()), (1, 0));
}
