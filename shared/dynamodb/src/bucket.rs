//! The S3 bucket that holds large payloads, each as one JSON object, and the archive.

use std::ops::Range;

use pontoon_core::port::store::{FIRST_FORMAT, StoreError, decode};
use pontoon_core::text::with_causes;
use pontoon_signed::services::s3;
use serde::de::DeserializeOwned;

use crate::item::Placed;
use crate::resource::Resource;

pub(crate) struct Bucket(pub Resource);

impl Bucket {
    pub fn client(&self) -> s3::Bucket {
        s3::Bucket::new(self.0.clients.config.clone(), &self.0.name)
    }

    /// The item that points to an object gives its format. The object's own is for people.
    pub async fn put(&self, key: String, json: String) -> Result<Placed, StoreError> {
        let bytes = json.len();
        let headers = [("content-type", "application/json"), ("x-amz-meta-v", &FIRST_FORMAT.to_string())];
        self.0.call(self.client().put_object(&key, json.into(), &headers)).await?;
        Ok(Placed::Object { key, bytes })
    }

    pub async fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, StoreError> {
        let Some(body) = self.read(key, None).await? else { return Ok(None) };
        let not_text = |_| StoreError::Broken(format!("the object {key} in {} is not text", self.0));
        decode(str::from_utf8(&body).map_err(not_text)?).map(Some)
    }

    pub async fn read(&self, key: &str, range: Option<Range<u64>>) -> Result<Option<Vec<u8>>, StoreError> {
        self.0.in_time(self.download(key, range)).await?
    }

    async fn download(&self, key: &str, range: Option<Range<u64>>) -> Result<Option<Vec<u8>>, StoreError> {
        let object = self.client().get_range(key, range).await.map_err(|error| self.0.failed(&error))?;
        let Some(mut object) = object else { return Ok(None) };
        // One buffer of the right size, where `collect` would hold the body twice.
        let mut body = Vec::with_capacity(object.size.and_then(|bytes| bytes.try_into().ok()).unwrap_or(0));
        let cut_short = |error| StoreError::Unavailable(format!("{} broke off: {}", self.0, with_causes(&error)));
        while let Some(chunk) = object.content.try_next().await.map_err(cut_short)? {
            body.extend_from_slice(&chunk);
        }
        Ok(Some(body))
    }

    /// The first `limit` keys under `prefix`, sorted.
    pub async fn first_keys(&self, prefix: &str, limit: u16) -> Result<Vec<String>, StoreError> {
        self.0.call(self.client().list_objects(prefix, limit)).await
    }

    pub async fn delete(&self, key: &str) -> Result<(), StoreError> {
        self.0.call(self.client().delete_object(key)).await
    }

    /// Deletes an object that no item needs. The outcome is already durable, so failing the call
    /// would only repeat a message.
    pub async fn discard(&self, key: &str) {
        if let Err(error) = self.delete(key).await {
            tracing::warn!(key, %error, "an object that is no longer needed was left behind");
        }
    }

    pub fn lost(&self, key: &str) -> StoreError {
        StoreError::Broken(format!("the object {key} is missing from {}, though its item still needs it", self.0))
    }
}
