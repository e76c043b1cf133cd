//! The MinIO port, spoken as S3.

use async_trait::async_trait;
use bytes::Bytes;
use http::{
    Method,
    header::{CONTENT_ENCODING, CONTENT_TYPE},
    request::Builder,
};
use percent_encoding::utf8_percent_encode;
use serde::{Deserialize, de::DeserializeOwned};
use shakedown_minio_controller::port::{Connection, DriveState, HealthCheck, Object, Placement, Result};
use shakedown_s3::{RESERVED, path, request};

use super::{
    admin,
    wire::{SignedConnection, of_s3, protocol},
};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct BucketListing {
    buckets: Buckets,
}

#[derive(Deserialize)]
struct Buckets {
    #[serde(default, rename = "Bucket")]
    all: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct KeyListing {
    #[serde(default)]
    contents: Vec<Entry>,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "Name", alias = "Key")]
    name: String,
}

impl SignedConnection {
    async fn listing<T: DeserializeOwned>(&mut self, path_and_query: &str) -> Result<T> {
        let response = self.call(request(Method::GET, path_and_query), Bytes::new()).await?;
        quick_xml::de::from_reader(&response.body()[..]).map_err(protocol)
    }
}

#[async_trait]
impl Connection for SignedConnection {
    async fn health(&mut self, check: HealthCheck) -> Result<u16> {
        let path = match check {
            HealthCheck::Cluster => "/minio/health/cluster",
            HealthCheck::Maintenance => "/minio/health/cluster?maintenance=true",
        };
        Ok(self.0.send(request(Method::GET, path), Bytes::new()).await.map_err(of_s3)?.status().as_u16())
    }

    async fn list_buckets(&mut self) -> Result<Vec<String>> {
        Ok(self.listing::<BucketListing>("/").await?.buckets.all.into_iter().map(|bucket| bucket.name).collect())
    }

    async fn ensure_bucket(&mut self, bucket: &str) -> Result<()> {
        self.0.ensure_bucket(bucket).await.map_err(of_s3)
    }

    async fn list_keys(&mut self, bucket: &str) -> Result<Vec<String>> {
        let (mut keys, mut resume) = (Vec::new(), String::new());
        loop {
            let page: KeyListing = self.listing(&format!("{}?list-type=2{resume}", path(bucket, ""))).await?;
            keys.extend(page.contents.into_iter().map(|object| object.name));
            let Some(token) = page.next_continuation_token.filter(|token| !token.is_empty()) else { return Ok(keys) };
            resume = format!("&continuation-token={}", utf8_percent_encode(&token, RESERVED));
        }
    }

    async fn get(&mut self, bucket: &str, key: &str) -> Result<Option<Object>> {
        let Some(response) = self.0.get(bucket, key).await.map_err(of_s3)? else { return Ok(None) };
        let (head, bytes) = response.into_parts();
        let header = |name| Some(head.headers.get(name)?.to_str().ok()?.to_owned());
        Ok(Some(Object { bytes, content_type: header(CONTENT_TYPE), content_encoding: header(CONTENT_ENCODING) }))
    }

    async fn put(&mut self, bucket: &str, key: &str, object: Object) -> Result<()> {
        let headers = [(CONTENT_TYPE, object.content_type), (CONTENT_ENCODING, object.content_encoding)];
        let headers = headers.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let describe = |head| headers.fold(head, |head: Builder, (name, value)| head.header(name, value));
        self.0.put(bucket, key, describe, object.bytes).await.map_err(of_s3)
    }

    async fn delete(&mut self, bucket: &str, key: &str) -> Result<()> {
        self.0.delete(bucket, key).await.map_err(of_s3)
    }

    async fn drives(&mut self) -> Result<Vec<DriveState>> {
        admin::drives(self).await
    }

    async fn heal(&mut self) -> Result<Vec<Placement>> {
        admin::heal(self).await
    }
}
