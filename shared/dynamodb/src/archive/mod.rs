//! The archive: objects in the bucket, and an SQS queue for packs if the stack has one.

mod queue;

use std::ops::Range;

use async_trait::async_trait;
use pontoon_core::Bytes;
use pontoon_core::port::archive::{ArchiveStore, Listed, MAX_LISTED, PackQueue};
use pontoon_core::port::store::StoreError;

pub(crate) use self::queue::SqsPacks;
use crate::bucket::Bucket;

/// Begins every key, so that no name can reach the bucket's other objects.
const FOLDER: &str = "archive/";

pub(crate) struct S3Archive {
    pub bucket: Bucket,
    pub queue: Option<SqsPacks>,
}

fn key(name: &str) -> String {
    format!("{FOLDER}{name}")
}

#[async_trait]
impl ArchiveStore for S3Archive {
    async fn put(&self, name: &str, content: Bytes) -> Result<(), StoreError> {
        self.bucket.0.call(self.bucket.client().put_object(&key(name), content, &[])).await
    }

    async fn get(&self, name: &str, range: Option<Range<u64>>) -> Result<Option<Bytes>, StoreError> {
        Ok(self.bucket.read(&key(name), range).await?.map(Bytes::from))
    }

    async fn list(&self, prefix: &str, after: &str) -> Result<Vec<Listed>, StoreError> {
        let (client, prefix, after) = (self.bucket.client(), key(prefix), key(after));
        let (mut listed, mut token) = (Vec::new(), None);
        // S3 may give a short page that is not the last.
        loop {
            let room = (MAX_LISTED - listed.len()) as u16;
            let page = self.bucket.0.call(client.list_page(&prefix, &after, token.as_deref(), room)).await?;
            let objects = page.contents.iter();
            listed.extend(objects.filter_map(|it| Some(Listed::new(it.key.strip_prefix(FOLDER)?, it.size))));
            token = page.next_continuation_token;
            if token.is_none() || listed.len() >= MAX_LISTED {
                return Ok(listed);
            }
        }
    }

    async fn delete(&self, name: &str) -> Result<(), StoreError> {
        self.bucket.delete(&key(name)).await
    }

    fn queue(&self) -> Option<&dyn PackQueue> {
        self.queue.as_ref().map(|queue| queue as _)
    }
}
