//! The one call of gRPC's health service that a probe makes.

use bytes::Bytes;
use http::{
    Request,
    header::{CONTENT_TYPE, TE},
};
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http2::handshake;
use hyper_util::rt::{TokioExecutor, TokioIo};
use shakedown_sandbox::Stream;
use tokio_util::task::AbortOnDropHandle;
use tower::BoxError;

/// An uncompressed message of two bytes, whose first field is 1.
const SERVING: &[u8] = b"\0\0\0\0\x02\x08\x01";
const LARGEST_ANSWER: usize = 1 << 10;

pub async fn check_health(stream: Stream, service: &str) -> Result<(), BoxError> {
    let length = u8::try_from(i8::try_from(service.len()).map_err(|_| "the service's name is over 127 bytes long")?)?;
    let message = [&[0, 0, 0, 0, length + 2, b'\n', length], service.as_bytes()].concat();
    let request = Request::post("http://localhost/grpc.health.v1.Health/Check");
    let request = request.header(CONTENT_TYPE, "application/grpc").header(TE, "trailers");
    let (mut sender, connection) = handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
    let _pump = AbortOnDropHandle::new(tokio::spawn(connection));
    let answer = sender.send_request(request.body(Full::<Bytes>::from(message))?).await?;
    let answer = Limited::new(answer.into_body(), LARGEST_ANSWER).collect().await?.to_bytes();
    if answer == SERVING { Ok(()) } else { Err("its health service does not say SERVING".into()) }
}
