//! Reading documents, secrets and schemas.

use std::time::Duration;

use pontoon_aws::SsmDocuments;
use pontoon_core::extension::SetupError;
use pontoon_core::port::config::{ConfigSource, Document};
use serde_json::{Value, json};

use crate::rig::{CONFIG_PATH, Kind, Rig};
use crate::stand_in::Refusal;

type Reply = Result<Value, Refusal>;

/// SSM's answer with one secret.
pub fn secure(value: &str) -> Reply {
    Ok(json!({ "Parameter": { "Type": "SecureString", "Value": value } }))
}

fn parameter(name: &str, kind: &str) -> Value {
    json!({ "Name": format!("{CONFIG_PATH}/{name}"), "Type": kind, "Value": name, "Version": 1, "LastModifiedDate": 1.5 })
}

fn page(names: &[&str], next: Option<&str>) -> Reply {
    Ok(
        json!({ "Parameters": names.iter().map(|name| parameter(name, "String")).collect::<Vec<_>>(), "NextToken": next }),
    )
}

fn throttled() -> Reply {
    Err(Refusal::new(400, "ThrottlingException"))
}

async fn read(replies: impl IntoIterator<Item = Reply>) -> (Result<Vec<Document>, String>, Vec<Value>) {
    let rig = Rig::new(Kind::Sqs).await;
    rig.stand_in.world().replies.extend(replies);
    let documents = SsmDocuments::new(&rig.senders.aws, format!("{CONFIG_PATH}/")).read().await;
    (documents, rig.stand_in.world().calls.iter().map(|(_, input)| input.clone()).collect())
}

#[tokio::test]
async fn every_page_is_read_even_past_an_empty_one() {
    let (documents, calls) = read([page(&["c", "a"], Some("1")), page(&[], Some("2")), page(&["b", "a"], None)]).await;
    assert!(documents.unwrap().iter().map(|document| &document.text).eq(["a", "b", "c"]));
    assert!(calls.iter().map(|call| call["NextToken"].as_str()).eq([None, Some("1"), Some("2")]));
    assert_eq!(calls[0], json!({ "Path": CONFIG_PATH, "Recursive": true }));
}

#[tokio::test]
async fn a_throttled_page_gives_an_error_and_never_the_pages_before_it() {
    let (documents, _) = read([page(&["a"], Some("1")), throttled()]).await;
    assert!(documents.unwrap_err().contains("ssm:GetParametersByPath: ThrottlingException"));
}

#[tokio::test]
async fn schemas_are_marked_and_secrets_are_left_out() {
    let listed =
        [parameter("secrets/a", "SecureString"), parameter("secrets/b", "String"), parameter("schemas/x/y", "String")];
    let documents = read([Ok(json!({ "Parameters": listed }))]).await.0.unwrap();
    assert!(documents.iter().map(|document| document.schema.as_deref()).eq([Some("x/y")]));
    let misplaced = read([Ok(json!({ "Parameters": [parameter("routes", "SecureString")] }))]).await.0;
    assert!(misplaced.unwrap_err().contains("/pontoon/test/routes is a SecureString"));
}

#[tokio::test]
async fn a_parameter_that_is_deleted_and_made_again_has_a_new_version() {
    let mut remade = parameter("a", "String");
    remade["LastModifiedDate"] = json!(2.5);
    let (before, after) = (read([page(&["a"], None)]).await.0, read([Ok(json!({ "Parameters": [remade] }))]).await.0);
    assert_ne!(before.unwrap()[0].version, after.unwrap()[0].version);
}

#[tokio::test]
async fn a_secret_outlasts_throttling_but_not_its_deletion() {
    let rig = Rig::new(Kind::Sqs).await;
    let secret = async || rig.senders.resources.secret("hooks/a").await.map(|secret| secret.expose().to_owned());
    rig.stand_in.world().replies.extend([secure("value"), throttled(), Err(Refusal::new(400, "ParameterNotFound"))]);
    for _ in 0..2 {
        assert_eq!(futures::join!(secret(), secret()), (Ok("value".into()), Ok("value".into())));
        rig.senders.clock.advance(Duration::from_secs(60));
    }
    assert!(secret().await.unwrap_err().contains("ParameterNotFound"));
    let asked = json!({ "Name": "/pontoon/test/secrets/hooks/a", "WithDecryption": true });
    assert_eq!(rig.stand_in.world().calls, vec![("GetParameter".into(), asked); 3]);
}

#[tokio::test]
async fn a_secret_must_be_a_secure_string_under_the_secrets_folder() {
    let rig = Rig::new(Kind::Sqs).await;
    for name in ["../routes", "/other", "a:1", ""] {
        assert!(rig.senders.resources.secret(name).await.unwrap_err().contains("is not the name of a secret"));
    }
    rig.reply(Ok(json!({ "Parameter": { "Type": "String", "Value": "value" } })));
    assert!(rig.senders.resources.secret("a").await.unwrap_err().contains("not a SecureString"));
}

#[tokio::test]
async fn a_schema_that_is_not_in_s3_yet_does_not_refuse_the_config_for_good() {
    let rig = Rig::new(Kind::Sqs).await;
    let schema = async |reference| rig.senders.resources.schema(reference).await;
    assert!(matches!(schema("s3://schemas/order.json").await, Err(SetupError::Unavailable(_))));
    assert!(matches!(schema("order.json").await, Err(SetupError::Invalid { .. })));
    rig.stand_in.world().objects.insert("/schemas/order.json".into(), "{}".into());
    assert_eq!(schema("s3://schemas/order.json").await.unwrap(), "{}");
}
