//! What the `s3` sender has written.

use std::io::read_to_string;

use flate2::read::GzDecoder;
use serde_json::Value;

/// The lines of an object, which is compressed if its key says so.
pub fn json_lines(key: &str, content: &[u8]) -> Vec<Value> {
    let text = if key.ends_with(".gz") { read_to_string(GzDecoder::new(content)) } else { read_to_string(content) };
    let text = text.expect("text");
    assert!(text.ends_with('\n') && !text.contains('\r'), "{key} has a line that a reader could misjudge");
    text.lines().map(|line| serde_json::from_str(line).expect("a line of JSON")).collect()
}

/// One bucket on the emulator.
pub struct Bucket {
    client: aws_sdk_s3::Client,
    name: String,
}

impl Bucket {
    pub async fn create(config: &aws_config::SdkConfig, name: &str) -> Self {
        let client =
            aws_sdk_s3::Client::from_conf(aws_sdk_s3::config::Builder::from(config).force_path_style(true).build());
        client.create_bucket().bucket(name).send().await.expect("a bucket");
        Self { client, name: name.into() }
    }

    /// Each object's key and lines, sorted by key.
    pub async fn objects(&self) -> Vec<(String, Vec<Value>)> {
        let pages = self.client.list_objects_v2().bucket(&self.name).into_paginator().send().try_collect().await;
        let mut objects = Vec::new();
        for key in pages.expect("a listing").iter().flat_map(|page| page.contents()).filter_map(|it| it.key()) {
            let object = self.client.get_object().bucket(&self.name).key(key).send().await.expect("an object");
            objects.push((key.into(), json_lines(key, &object.body.collect().await.expect("its content").to_vec())));
        }
        objects
    }

    /// The bodies of all lines, in the order of their objects' keys.
    pub async fn bodies(&self) -> Vec<String> {
        let lines = self.objects().await.into_iter().flat_map(|(_, lines)| lines);
        lines.map(|line| line["body"].as_str().expect("a body that is text").into()).collect()
    }
}
