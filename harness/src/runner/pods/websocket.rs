//! Answers a request for a WebSocket, in memory.
//!
//! A client takes its socket from a response that only hyper can make. So the request crosses a real HTTP connection
//! over a pipe.

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use http::{HeaderValue, Request, Response, StatusCode, header, request::Parts};
use http_body_util::Empty;
use hyper::{body::Incoming, client, server, service::service_fn, upgrade};
use hyper_util::rt::TokioIo;
use kube::client::Body;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{Message, handshake::derive_accept_key, protocol::Role},
};
use tower::BoxError;

const PIPE: usize = 64 << 10;
const PROTOCOLS: [&str; 2] = ["v5.channel.k8s.io", "v4.channel.k8s.io"];

/// The socket carries `frames`, and is then closed.
pub async fn send(head: &Parts, frames: Vec<Vec<u8>>) -> Result<Response<Body>, BoxError> {
    let (near, far) = tokio::io::duplex(PIPE);
    let accept = service_fn(move |request| std::future::ready(accept(request, frames.clone())));
    tokio::spawn(server::conn::http1::Builder::new().serve_connection(TokioIo::new(far), accept).with_upgrades());
    let (mut sender, connection) = client::conn::http1::handshake(TokioIo::new(near)).await?;
    tokio::spawn(connection.with_upgrades());
    let response = sender.send_request(Request::from_parts(head.clone(), Empty::<Bytes>::new())).await?;
    Ok(response.map(|_| Body::empty()))
}

fn accept(request: Request<Incoming>, frames: Vec<Vec<u8>>) -> http::Result<Response<Empty<Bytes>>> {
    let headers = request.headers();
    let offered: Vec<_> = headers.get_all(header::SEC_WEBSOCKET_PROTOCOL).iter().flat_map(HeaderValue::to_str).collect();
    let protocol = PROTOCOLS.into_iter().find(|known| offered.iter().any(|it| it.contains(known)));
    let (Some(protocol), Some(key)) = (protocol, headers.get(header::SEC_WEBSOCKET_KEY)) else {
        return Response::builder().status(StatusCode::BAD_REQUEST).body(Empty::new());
    };
    let response = (Response::builder().status(StatusCode::SWITCHING_PROTOCOLS))
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_ACCEPT, derive_accept_key(key.as_bytes()))
        .header(header::SEC_WEBSOCKET_PROTOCOL, protocol);
    tokio::spawn(async move {
        let stream = TokioIo::new(upgrade::on(request).await.ok()?);
        let mut socket = WebSocketStream::from_raw_socket(stream, Role::Server, None).await;
        for frame in frames {
            socket.send(Message::binary(frame)).await.ok()?;
        }
        socket.close(None).await.ok()?;
        while socket.next().await?.is_ok() {}
        Some(())
    });
    response.body(Empty::new())
}
