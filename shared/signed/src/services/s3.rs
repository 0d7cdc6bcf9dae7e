//! S3: the objects in one bucket.

use std::ops::Range;
use std::sync::Arc;

use aws_smithy_types::base64;
use aws_smithy_types::byte_stream::ByteStream;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use aws_types::SdkConfig;
use bytes::Bytes;
use serde::Deserialize;

use crate::endpoint::Choice;
use crate::protocol::Format;
use crate::{Client, Endpoint, Error, Hosts, Request, Service, escape};

const SERVICE: Service = Service::new("S3", "s3", Hosts::Regional);

/// The endpoint of one bucket. S3 names its hosts unlike any other service.
pub fn endpoint(config: &SdkConfig, bucket: &str) -> Result<Endpoint, String> {
    let Choice { region, partition, fips, dual_stack, custom_url } = SERVICE.choice(config)?;
    if fips && partition.name == "aws-cn" {
        return Err("S3 has no FIPS endpoint in China".into());
    }
    let zone = zone_of(bucket);
    let signing_name = if zone.is_some() { "s3express" } else { SERVICE.name };
    let host = [
        signing_name,
        if fips { "-fips" } else { "" },
        &zone.map(|zone| format!("-{zone}")).unwrap_or_default(),
        if dual_stack { ".dualstack" } else { "" },
        &format!(".{region}.{}", partition.domain),
    ]
    .concat();
    // A certificate for `*.HOST` covers one level, so a name with a dot cannot be part of the host.
    let is_one_level = bucket.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    let url = match custom_url {
        // An emulator has no host name for each bucket.
        Some(url) => format!("{url}/{}", escape(bucket)),
        None if is_one_level => format!("https://{bucket}.{host}"),
        None => format!("https://{host}/{}", escape(bucket)),
    };
    Ok(Endpoint { url, signing_name, signing_region: region.into() })
}

/// The zone in the name of a directory bucket, which is like `NAME--use1-az4--x-s3`.
fn zone_of(bucket: &str) -> Option<&str> {
    let stem = bucket.strip_suffix("--x-s3").or_else(|| bucket.strip_suffix("--xa-s3"))?;
    stem.rsplit_once("--").map(|(_, zone)| zone)
}

/// The calls on one bucket.
#[derive(Clone)]
pub struct Bucket(Client);

/// An object whose content has not been read yet.
#[non_exhaustive]
pub struct Object {
    pub size: Option<u64>,
    pub content: ByteStream,
}

/// One page of a bucket's objects, sorted by key.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
pub struct Listing {
    #[serde(default)]
    pub contents: Vec<Listed>,
    /// Set if more follow.
    pub next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
pub struct Listed {
    pub key: String,
    #[serde(default)]
    pub size: u64,
}

impl Bucket {
    pub fn new(config: Arc<SdkConfig>, name: &str) -> Self {
        let endpoint = endpoint(&config, name);
        Self(Client::at(config, endpoint))
    }

    /// `headers` may give the object a `content-type` and `x-amz-meta-` fields, or make the write conditional.
    pub async fn put_object(&self, key: &str, content: Bytes, headers: &[(&str, &str)]) -> Result<(), Error> {
        // A bucket with Object Lock refuses an object that has no checksum.
        let checksum = base64::encode(crc32fast::hash(&content).to_be_bytes());
        let request = on_object("PUT", key).header("content-type", "application/octet-stream");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(name, *value));
        self.0.send(request.header("x-amz-checksum-crc32", checksum).body(content)).await.map(drop)
    }

    /// Nothing if the bucket has no such key.
    pub async fn get_object(&self, key: &str) -> Result<Option<Object>, Error> {
        self.get_range(key, None).await
    }

    /// Like [`Self::get_object`], for the bytes in `range` if there is one.
    pub async fn get_range(&self, key: &str, range: Option<Range<u64>>) -> Result<Option<Object>, Error> {
        let range = range.map(|Range { start, end }| format!("bytes={start}-{}", end.saturating_sub(1)));
        let request = range.into_iter().fold(on_object("GET", key), |request, range| request.header("range", range));
        match self.0.send(request.streamed()).await {
            Ok(reply) => {
                let size = reply.headers().get("content-length").and_then(|length| length.parse().ok());
                Ok(Some(Object { size, content: ByteStream::new(reply.into_body()) }))
            }
            Err(error) if error.code() == Some("NoSuchKey") => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub async fn delete_object(&self, key: &str) -> Result<(), Error> {
        self.0.send(on_object("DELETE", key)).await.map(drop)
    }

    /// The first `limit` keys under `prefix`, sorted.
    pub async fn list_objects(&self, prefix: &str, limit: u16) -> Result<Vec<String>, Error> {
        let path = format!("/?list-type=2&max-keys={limit}&prefix={}", escape(prefix));
        let listing: Listing = self.0.call(Request::new("GET", path, Format::Xml)).await?;
        Ok(listing.contents.into_iter().map(|listed| listed.key).collect())
    }

    /// Up to `limit` objects under `prefix` whose keys sort after `after`. `token` is from the page before.
    pub async fn list_page(
        &self,
        prefix: &str,
        after: &str,
        token: Option<&str>,
        limit: u16,
    ) -> Result<Listing, Error> {
        let token = token.map(|token| format!("&continuation-token={}", escape(token))).unwrap_or_default();
        let path =
            format!("/?list-type=2&max-keys={limit}&prefix={}&start-after={}{token}", escape(prefix), escape(after));
        self.0.call(Request::new("GET", path, Format::Xml)).await
    }
}

fn on_object(method: &str, key: &str) -> Request {
    let path: String = key.split('/').map(|level| format!("/{}", escape(level))).collect();
    Request::new(method, path, Format::Xml)
}
