//! Serves the API over TLS, on any connection, by relaying each request to a client.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream;
use http::{
    HeaderMap, HeaderValue, Request, Response, StatusCode,
    header::{self, CONTENT_TYPE},
};
use http_body_util::{BodyExt, Limited, StreamBody, combinators::UnsyncBoxBody};
use hyper::{body::Incoming, server::conn::http1, service::service_fn, upgrade};
use hyper_util::rt::TokioIo;
use kube::client::Body;
use shakedown_ports::NOT_MODELLED;
use subtle::ConstantTimeEq;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    runtime::Handle,
    sync::mpsc,
};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;
use tower::BoxError;

use super::Credentials;

/// An API server's own limit.
const LARGEST_BODY: usize = 3 << 20;
/// Python's client writes it in lower case.
const SCHEME: &[u8] = b"Bearer ";

type Reply = Response<UnsyncBoxBody<Bytes, kube::Error>>;

/// Knows who may call.
#[async_trait]
pub trait Callers: Send + Sync {
    /// What carries a call that has this bearer token and this path. `None` refuses it.
    async fn client_for(&self, token: &[u8], path: &str) -> Option<kube::Client>;
}

struct OneCaller {
    token: String,
    onward: kube::Client,
}

#[async_trait]
impl Callers for OneCaller {
    /// It takes as long wherever the token is wrong.
    async fn client_for(&self, token: &[u8], _: &str) -> Option<kube::Client> {
        bool::from(token.ct_eq(self.token.as_bytes())).then(|| self.onward.clone())
    }
}

fn token_in(headers: &HeaderMap) -> &[u8] {
    let value = headers.get(header::AUTHORIZATION).map(HeaderValue::as_bytes).unwrap_or_default();
    let parts = value.split_at_checked(SCHEME.len()).filter(|(scheme, _)| scheme.eq_ignore_ascii_case(SCHEME));
    parts.map_or(&[], |(_, token)| token)
}

pub struct Server {
    tls: TlsAcceptor,
    callers: Arc<dyn Callers>,
    /// The runtime that their clients belong to.
    home: Handle,
}

impl Server {
    /// Call it on the runtime that `onward` belongs to.
    pub fn new(credentials: Credentials, onward: kube::Client) -> Arc<Self> {
        Self::of(credentials.tls, Arc::new(OneCaller { token: credentials.token, onward }))
    }

    pub fn of(tls: TlsAcceptor, callers: Arc<dyn Callers>) -> Arc<Self> {
        Arc::new(Self { tls, callers, home: Handle::current() })
    }

    pub async fn serve(self: Arc<Self>, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let Ok(stream) = self.tls.accept(stream).await.map(TokioIo::new) else { return };
        let service = service_fn(|request| self.clone().answer(request));
        // That header would tell the real time.
        _ = http1::Builder::new().auto_date_header(false).serve_connection(stream, service).with_upgrades().await;
    }

    /// An error drops the connection, as a network that failed the call would.
    async fn answer(self: Arc<Self>, mut request: Request<Incoming>) -> Result<Reply, BoxError> {
        let refuse = |status, message| Ok(refusal(status, message).map(BodyExt::boxed_unsync));
        let Some(onward) = self.callers.client_for(token_in(request.headers()), request.uri().path()).await else {
            return refuse(StatusCode::UNAUTHORIZED, "Unauthorized");
        };
        let caller = upgrade::on(&mut request);
        let (mut head, body) = request.into_parts();
        let Ok(body) = Limited::new(body, LARGEST_BODY).collect().await else {
            return refuse(StatusCode::PAYLOAD_TOO_LARGE, "Request entity too large: limit is 3145728");
        };
        prepare(&mut head.headers);
        let request = Request::from_parts(head, Body::from(body.to_bytes()));
        let mut response = AbortOnDropHandle::new(self.home.spawn(async move { onward.send(request).await })).await??;
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            let server = upgrade::on(&mut response);
            tokio::spawn(async move {
                let (mut caller, mut server) = (TokioIo::new(caller.await.ok()?), TokioIo::new(server.await.ok()?));
                tokio::io::copy_bidirectional(&mut caller, &mut server).await.ok()
            });
        }
        Ok(response.map(|body| self.pump(body)))
    }

    /// A watch has timers, which must be those of its own runtime.
    fn pump(&self, mut body: Body) -> UnsyncBoxBody<Bytes, kube::Error> {
        let (sender, mut frames) = mpsc::channel(16);
        let task = AbortOnDropHandle::new(self.home.spawn(async move {
            while let Some(frame) = body.frame().await {
                sender.send(frame).await.ok()?;
            }
            Some(())
        }));
        let frames = stream::poll_fn(move |context| {
            let _pumping = &task;
            frames.poll_recv(context)
        });
        StreamBody::new(frames).boxed_unsync()
    }
}

/// Drops what was meant for the proxy alone, and asks for plain JSON, which faults can read.
fn prepare(headers: &mut HeaderMap) {
    for name in [header::AUTHORIZATION, header::HOST, header::ACCEPT_ENCODING, header::TRANSFER_ENCODING] {
        headers.remove(name);
    }
    let accepted = headers.get(header::ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let plain: Vec<_> = accepted.split(',').filter(|format| !format.contains("vnd.kubernetes.protobuf")).collect();
    if let Some(value) = Some(plain.join(",")).filter(|list| !list.is_empty()).and_then(|list| list.parse().ok()) {
        headers.insert(header::ACCEPT, value);
    }
}

/// What an API server answers when it refuses a call.
pub fn refusal(status: StatusCode, message: &str) -> Response<Body> {
    let reason = match status.as_u16() {
        413 => "RequestEntityTooLarge".into(),
        422 => "Invalid".into(),
        500 => "InternalError".into(),
        501 => NOT_MODELLED.into(),
        504 => "Timeout".into(),
        _ => status.canonical_reason().unwrap_or_default().replace(' ', ""),
    };
    let body = serde_json::json!({
        "kind": "Status", "apiVersion": "v1", "metadata": {},
        "status": "Failure", "code": status.as_u16(), "reason": reason, "message": message,
    });
    let mut response = Response::new(body.to_string().into_bytes().into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
