//! What the signed client must do as an SDK does.

use std::time::Duration;

use aws_config::retry::RetryConfig;
use pontoon_signed::services::lambda::Lambda;
use pontoon_signed::services::s3::Bucket;
use pontoon_signed::services::ssm::Ssm;
use serde_json::json;

use crate::server::{Reply, Server};

fn quick_retries() -> RetryConfig {
    RetryConfig::standard().with_max_attempts(3).with_initial_backoff(Duration::from_millis(1))
}

#[tokio::test]
async fn an_outage_or_a_throttle_is_retried_as_often_as_the_config_says_and_a_denial_is_not() {
    let server = Server::start().await;
    let ssm = Ssm::new(server.aws(quick_retries()).await.settings(None));
    let refusal = |status, code| Reply::new(status, &json!({ "__type": code }).to_string());
    for (replies, is_ok, tries) in [
        (vec![Reply::new(503, "<html>"), refusal(400, "ThrottlingException"), Reply::new(200, "{}")], true, 3),
        (vec![refusal(400, "ExpiredTokenException"), Reply::new(200, "{}")], true, 2),
        (vec![refusal(500, "InternalServerError")], false, 3),
        (vec![refusal(400, "AccessDeniedException")], false, 1),
    ] {
        server.reply(replies);
        assert_eq!((ssm.put_parameter("/a", "b").await.is_ok(), server.sent().len()), (is_ok, tries));
    }
}

#[tokio::test]
async fn a_retry_sends_the_whole_body_again_and_an_invocation_is_never_retried() {
    let server = Server::start().await;
    let settings = server.aws(quick_retries()).await.settings(None);
    server.reply([Reply::new(500, ""), Reply::new(200, "")]);
    Bucket::new(settings.clone(), "bucket").put_object("key", "content".into(), &[]).await.unwrap();
    assert!(server.sent().iter().map(|sent| &sent.body).eq(["content"; 2]));

    server.reply([Reply::new(500, ""), Reply::new(200, "")]);
    assert!(Lambda::new(settings).invoke("f", "{}".into(), Duration::from_secs(60)).await.is_err());
    assert_eq!(server.sent().len(), 1);
}

#[tokio::test]
async fn a_reply_that_cannot_be_read_is_an_error_and_not_an_empty_answer() {
    let server = Server::start().await;
    let ssm = Ssm::new(server.aws(RetryConfig::disabled()).await.settings(None));
    for body in ["<html>a proxy's page</html>", r#"{"Parameters": [{"Name": "/a""#, ""] {
        server.reply([Reply::new(200, body)]);
        assert!(ssm.get_parameters_by_path("/", None).await.is_err(), "{body}");
    }
}

#[tokio::test]
async fn an_error_inside_a_200_from_s3_is_an_error_unless_it_is_an_objects_content() {
    let server = Server::start().await;
    let bucket = Bucket::new(server.aws(RetryConfig::disabled()).await.settings(None), "bucket");
    server.reply([Reply::new(200, "<?xml version=\"1.0\"?>\n<Error><Code>InternalError</Code></Error>")]);
    assert!(bucket.put_object("key", "content".into(), &[]).await.is_err());
    assert!(bucket.list_objects("", 1).await.is_err());
    assert!(bucket.get_object("key").await.unwrap().is_some());
}

/// A stored config names each parameter by this date, and earlier releases read it with the SDK.
#[tokio::test]
async fn a_parameters_date_is_rounded_as_the_sdk_rounds_it() {
    let mut random = fastrand::Rng::with_seed(1);
    let dates = (0..3000).map(|nth| match (random.u64(1_000_000_000..2_000_000_000), nth % 3) {
        (seconds, 0) => format!("{seconds}.{:03}", random.u32(..1000)),
        (seconds, 1) => format!("{seconds}.{:07}", random.u32(..10_000_000)),
        (seconds, _) => format!("1.{:09}{:03}E9", seconds % 1_000_000_000, random.u32(..1000)),
    });
    let parameters: Vec<_> = dates.map(|date| format!(r#"{{"LastModifiedDate":{date}}}"#)).collect();
    let server = Server::start().await;
    server.reply([Reply::new(200, &format!(r#"{{"Parameters":[{}]}}"#, parameters.join(",")))]);
    let aws = server.aws(RetryConfig::disabled()).await;

    let ours = Ssm::new(aws.settings(None)).get_parameters_by_path("/", None).await.unwrap().parameters.unwrap();
    let sdks = aws_sdk_ssm::Client::new(aws.sdk_config()).get_parameters_by_path().path("/").send().await.unwrap();
    let sdks = Vec::from_iter(sdks.parameters().iter().map(|it| it.last_modified_date.unwrap().to_millis().ok()));
    assert_eq!(Vec::from_iter(ours.iter().map(|it| it.modified_millis())), sdks);
}
