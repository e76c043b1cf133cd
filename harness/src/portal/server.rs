//! The API over TLS, on any connection.

use std::sync::Arc;

use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    runtime::Handle,
};
use tokio_rustls::TlsAcceptor;

use super::{Credentials, relay::Relay};

#[derive(Clone)]
pub struct Server {
    tls: TlsAcceptor,
    relay: Arc<Relay>,
}

impl Server {
    /// Call it on the runtime that `onward` belongs to.
    pub fn new(Credentials { tls, token, .. }: Credentials, onward: kube::Client) -> Self {
        Self { tls, relay: Arc::new(Relay { onward, home: Handle::current(), token }) }
    }

    pub async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let Ok(stream) = self.tls.accept(stream).await else { return };
        let service = service_fn(|request| self.relay.clone().answer(request));
        // That header would tell the real time.
        _ = http1::Builder::new()
            .auto_date_header(false)
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades()
            .await;
    }
}
