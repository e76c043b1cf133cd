//! S3 over one connection.
//!
//! The S3 crates pool, reopen and retry connections out of sight. A scenario needs to know which server a client is
//! talking to, and whether a write was sent.
#![allow(missing_docs, reason = "only what the `shakedown` crate exports is promised to users")]

use std::{fmt::Display, time::SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::{
    http_request::{
        PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
        UriPathNormalizationMode, sign,
    },
    sign::v4::SigningParams,
};
use bytes::Bytes;
use http::{
    Method, Request, Response,
    header::{CONTENT_LENGTH, HOST},
    request::Builder,
};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use shakedown_ports::{
    Clock,
    network::{NetworkError, SILENCE_TIMEOUT},
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

/// What a signature needs escaped in a query's value.
pub const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const RESERVED_IN_PATHS: &AsciiSet = &RESERVED.remove(b'/');
/// Under a name that it does not know, a server looks for the bucket in the path.
const SERVER: &str = "localhost";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Network(#[from] NetworkError),
    /// `code` is such as `NoSuchBucket`.
    #[error("the server answered {status} {code}")]
    Server { status: u16, code: String },
    #[error("the request cannot be made: {0}")]
    Request(String),
}

pub type Result<T> = std::result::Result<T, Error>;

pub struct Connection {
    sender: SendRequest<Full<Bytes>>,
    credentials: Option<Credentials>,
    /// A server checks a signature's time against its own.
    clock: Clock,
    _pump: AbortOnDropHandle<hyper::Result<()>>,
}

impl Connection {
    /// `keys` are the access key and the secret one.
    pub async fn over(
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        keys: Option<(&str, &str)>,
        clock: Clock,
    ) -> Result<Self> {
        let (sender, pump) = handshake(TokioIo::new(stream)).await.map_err(|_| NetworkError::Refused)?;
        let credentials = keys.map(|(access, secret)| Credentials::new(access, secret, None, None, "shakedown"));
        Ok(Self { sender, credentials, clock, _pump: AbortOnDropHandle::new(tokio::spawn(pump)) })
    }

    /// The server's answer, whatever its status.
    pub async fn send(&mut self, head: Builder, body: Bytes) -> Result<Response<Bytes>> {
        let mut request = head.header(HOST, SERVER).body(body).map_err(bad_request)?;
        if let Some(credentials) = &self.credentials {
            add_signature(&mut request, credentials, self.clock.now().into())?;
        }
        let exchange = async {
            self.sender.ready().await?;
            let (head, body) = self.sender.send_request(request.map(Full::new)).await?.into_parts();
            hyper::Result::Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
        };
        let answer = timeout(SILENCE_TIMEOUT, exchange).await.map_err(|_| NetworkError::TimedOut)?;
        Ok(answer.map_err(|_| NetworkError::Reset)?)
    }

    /// The server's answer, if it is a success.
    pub async fn call(&mut self, head: Builder, body: Bytes) -> Result<Response<Bytes>> {
        #[derive(Default, serde::Deserialize)]
        struct Failure {
            #[serde(rename = "Code")]
            code: String,
        }

        let response = self.send(head, body).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        // S3 calls fail in XML, and MinIO's administration calls in JSON.
        let failure = quick_xml::de::from_reader(&response.body()[..]).ok();
        let Failure { code } = failure.or_else(|| serde_json::from_slice(response.body()).ok()).unwrap_or_default();
        Err(Error::Server { status: response.status().as_u16(), code })
    }

    pub async fn ensure_bucket(&mut self, bucket: &str) -> Result<()> {
        let outcome = self.put(bucket, "", |head| head, Bytes::new()).await;
        if has_code(&outcome, "BucketAlreadyOwnedByYou") { Ok(()) } else { outcome }
    }

    /// `None` if the bucket has no such key.
    pub async fn get(&mut self, bucket: &str, key: &str) -> Result<Option<Response<Bytes>>> {
        let outcome = self.call(request(Method::GET, &path(bucket, key)), Bytes::new()).await;
        if has_code(&outcome, "NoSuchKey") { Ok(None) } else { outcome.map(Some) }
    }

    /// `describe` adds the object's headers.
    pub async fn put(
        &mut self,
        bucket: &str,
        key: &str,
        describe: impl FnOnce(Builder) -> Builder,
        bytes: Bytes,
    ) -> Result<()> {
        let head = request(Method::PUT, &path(bucket, key)).header(CONTENT_LENGTH, bytes.len());
        self.call(describe(head), bytes).await.map(drop)
    }

    pub async fn delete(&mut self, bucket: &str, key: &str) -> Result<()> {
        self.call(request(Method::DELETE, &path(bucket, key)), Bytes::new()).await.map(drop)
    }
}

pub fn request(method: Method, path_and_query: &str) -> Builder {
    Request::builder().method(method).uri(path_and_query)
}

pub fn path(bucket: &str, key: &str) -> String {
    utf8_percent_encode(&format!("/{bucket}/{key}"), RESERVED_IN_PATHS).to_string()
}

pub fn has_code<T>(outcome: &Result<T>, wanted: &str) -> bool {
    matches!(outcome, Err(Error::Server { code, .. }) if code == wanted)
}

fn bad_request(error: impl Display) -> Error {
    Error::Request(error.to_string())
}

fn add_signature(request: &mut Request<Bytes>, credentials: &Credentials, now: SystemTime) -> Result<()> {
    let identity = credentials.clone().into();
    let mut settings = SigningSettings::default();
    settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
    settings.percent_encoding_mode = PercentEncodingMode::Single;
    settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
    let params =
        SigningParams::builder().identity(&identity).region("us-east-1").name("s3").time(now).settings(settings);
    let params = params.build().map_err(bad_request)?.into();

    let headers = request.headers().iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let url = format!("http://{SERVER}{}", request.uri());
    let signable = SignableRequest::new(request.method().as_str(), url, headers, SignableBody::Bytes(request.body()));
    let (signature, _) = sign(signable.map_err(bad_request)?, &params).map_err(bad_request)?.into_parts();
    signature.apply_to_request_http1x(request);
    Ok(())
}
