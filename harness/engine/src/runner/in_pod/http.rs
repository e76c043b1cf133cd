//! One HTTP request to a real program, on a connection of its own.

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1::handshake;
use hyper_util::rt::TokioIo;
use shakedown_ports::Timestamp;
use shakedown_sandbox::Stream;
use tokio::io::{AsyncRead, AsyncWrite};
use tower::BoxError;

use crate::api_proxy::{Trust, connector};

const LARGEST_BODY: usize = 16 << 20;
pub const REFUSED: &str = "connect: connection refused";

/// How the server is to prove who it is.
pub struct Tls<'a> {
    pub host: &'a str,
    pub trust: Trust<'a>,
    pub now: Timestamp,
}

pub async fn send(stream: Stream, tls: Option<Tls<'_>>, request: Request<Bytes>) -> Result<Response<Bytes>, BoxError> {
    let Some(Tls { host, trust, now }) = tls else { return exchange(stream, request).await };
    let secured = connector(&trust, now)?.connect(host.to_owned().try_into()?, stream).await;
    exchange(secured.map_err(|error| format!("tls: {error}"))?, request).await
}

pub async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    request: Request<Bytes>,
) -> Result<Response<Bytes>, BoxError> {
    let (mut sender, connection) = handshake(TokioIo::new(stream)).await?;
    // With the sender gone, the connection is closed once the answer is read.
    let answer = async move {
        let (head, body) = sender.send_request(request.map(Full::new)).await?.into_parts();
        Ok(Response::from_parts(head, Limited::new(body, LARGEST_BODY).collect().await?.to_bytes()))
    };
    futures::future::join(answer, connection).await.0
}
