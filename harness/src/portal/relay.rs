//! Takes one request through a portal, and its answer back.

use std::sync::Arc;

use bytes::Bytes;
use futures::stream;
use http::{HeaderMap, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Limited, StreamBody, combinators::UnsyncBoxBody};
use hyper::{body::Incoming, upgrade};
use hyper_util::rt::TokioIo;
use kube::client::Body;
use tokio::{runtime::Handle, sync::mpsc};
use tokio_util::task::AbortOnDropHandle;
use tower::BoxError;

use crate::kubernetes::refusal;

/// An API server's own limit.
const LARGEST_BODY: usize = 3 << 20;
/// Python's client writes it in lower case.
const SCHEME: &[u8] = b"Bearer ";

type Reply = Response<UnsyncBoxBody<Bytes, kube::Error>>;

pub struct Relay {
    pub onward: kube::Client,
    /// The runtime that `onward` belongs to.
    pub home: Handle,
    pub token: String,
}

impl Relay {
    /// An error drops the connection, as a network that failed the call would.
    pub async fn answer(self: Arc<Self>, mut request: Request<Incoming>) -> Result<Reply, BoxError> {
        let refuse = |status, message| Ok(refusal(status, message).map(BodyExt::boxed_unsync));
        if !self.admits(request.headers()) {
            return refuse(StatusCode::UNAUTHORIZED, "Unauthorized");
        }
        let caller = upgrade::on(&mut request);
        let (mut head, body) = request.into_parts();
        let Ok(body) = Limited::new(body, LARGEST_BODY).collect().await else {
            return refuse(StatusCode::PAYLOAD_TOO_LARGE, "Request entity too large: limit is 3145728");
        };
        prepare(&mut head.headers);
        let (onward, request) = (self.onward.clone(), Request::from_parts(head, Body::from(body.to_bytes())));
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

    /// It takes as long wherever the token is wrong.
    fn admits(&self, headers: &HeaderMap) -> bool {
        let given =
            headers.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().split_at_checked(SCHEME.len()));
        given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(SCHEME)).is_some_and(|(_, given)| {
            let difference = given.iter().zip(self.token.bytes()).fold(0, |all, (one, other)| all | (one ^ other));
            given.len() == self.token.len() && difference == 0
        })
    }

    /// A watch has timers, which must be those of its own runtime.
    fn pump(&self, mut body: Body) -> UnsyncBoxBody<Bytes, kube::Error> {
        let (sender, mut frames) = mpsc::channel(16);
        let task = AbortOnDropHandle::new(self.home.spawn(async move {
            while let Some(frame) = body.frame().await {
                if sender.send(frame).await.is_err() {
                    return;
                }
            }
        }));
        let frames = stream::poll_fn(move |context| {
            let _pumping = &task;
            frames.poll_recv(context)
        });
        StreamBody::new(frames).boxed_unsync()
    }
}

/// Drops what was meant for the portal alone, and asks for plain JSON, which faults can read.
fn prepare(headers: &mut HeaderMap) {
    for name in [header::AUTHORIZATION, header::HOST, header::ACCEPT_ENCODING, header::TRANSFER_ENCODING] {
        headers.remove(name);
    }
    let accepted = headers.get(header::ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let plain: Vec<_> = accepted.split(',').filter(|it| !it.contains("vnd.kubernetes.protobuf")).collect();
    if let Some(value) = Some(plain.join(",")).filter(|it| !it.is_empty()).and_then(|it| it.parse().ok()) {
        headers.insert(header::ACCEPT, value);
    }
}
