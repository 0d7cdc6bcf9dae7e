//! The benchmark's job as a careful user would write it: parallel batches, and default settings.

use aws_config::BehaviorVersion;
use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use aws_sdk_sqs::Client;
use aws_sdk_sqs::types::SendMessageBatchRequestEntry;
use futures::future::join_all;
use lambda_runtime::{Error, LambdaEvent, service_fn};
use serde_json::{Value, json};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let client = Client::new(&aws_config::load_defaults(BehaviorVersion::latest()).await);
    let queue = std::env::var("QUEUE_URL")?;
    lambda_runtime::run(service_fn(|event: LambdaEvent<SqsEvent>| handle(&client, &queue, event.payload))).await
}

async fn handle(client: &Client, queue: &str, event: SqsEvent) -> Result<SqsBatchResponse, Error> {
    let (mut reply, mut entries) = (SqsBatchResponse::default(), Vec::new());
    for record in event.records {
        let id = record.message_id.unwrap_or_default();
        match serde_json::from_str::<Value>(&record.body.unwrap_or_default()) {
            Ok(order) if order["env"] == "staging" => {}
            Ok(order) => {
                let body = json!({ "id": order["id"], "name": order["user"]["name"], "items": order["items"] });
                entries.push(SendMessageBatchRequestEntry::builder().id(id).message_body(body.to_string()).build()?);
            }
            Err(_) => reply.add_failure(id),
        }
    }
    let send = |batch: &[_]| client.send_message_batch().queue_url(queue).set_entries(Some(batch.to_vec())).send();
    for (batch, sent) in entries.chunks(10).zip(join_all(entries.chunks(10).map(send)).await) {
        match sent {
            Ok(sent) => sent.failed.into_iter().for_each(|entry| reply.add_failure(entry.id)),
            Err(_) => batch.iter().for_each(|entry| reply.add_failure(entry.id())),
        }
    }
    Ok(reply)
}
