//! A cluster's API on a loopback port, for kubectl and for programs on the real clock.
//!
//! A simulated run's runtime has no I/O and a clock of its own. So the sockets are served by another thread, and each
//! call is handed over to the runtime that opened the proxy.

mod client_tls;
mod constant_tls;
mod credentials;
mod server;

use std::{
    io::{self, Write},
    net::{Ipv4Addr, SocketAddr, TcpListener},
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    time::Duration,
};

pub(crate) use client_tls::{Trust, connector};
pub(crate) use credentials::{Credentials, acceptor_of, ed25519_key};
pub(crate) use server::{Callers, Server, refusal};
use shakedown_core::{error::Error, paths::folder_of};
use tempfile::NamedTempFile;
use tokio::runtime::Builder;
use tokio_util::sync::{CancellationToken, DropGuard};

const AFTER_A_FAILED_ACCEPT: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum ApiProxyError {
    #[error("cannot listen on a loopback port: {0}")]
    Listen(#[from] io::Error),
    #[error("cannot make a certificate and a token: {0}")]
    Credentials(String),
    #[error("cannot write the kubeconfig {path}: {1}", path = .0.display())]
    Kubeconfig(PathBuf, io::Error),
}

/// It closes, with all its connections, when it is dropped.
pub(crate) struct ApiProxy {
    pub address: SocketAddr,
    kubeconfig: String,
    _open: DropGuard,
}

impl ApiProxy {
    /// `namespace` is the one that its kubeconfig names.
    pub fn open(onward: kube::Client, namespace: &str) -> Result<Self, ApiProxyError> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let (address, credentials) = (listener.local_addr()?, Credentials::new()?);
        let kubeconfig = credentials.kubeconfig(address, namespace);
        let server = Server::new(credentials, onward);
        let (closed, (ready, readiness)) = (CancellationToken::new(), mpsc::channel());
        let _open = closed.clone().drop_guard();
        std::thread::Builder::new().name("api proxy".into()).spawn(move || {
            let served = Builder::new_current_thread().enable_all().build().and_then(|runtime| {
                runtime.block_on(async {
                    let listener = tokio::net::TcpListener::from_std(listener)?;
                    _ = ready.send(Ok(()));
                    closed.run_until_cancelled(accept(listener, server)).await;
                    Ok(())
                })
            });
            _ = ready.send(served);
        })?;
        readiness.recv().map_err(io::Error::other)??;
        Ok(Self { address, kubeconfig, _open })
    }

    /// Only its owner can read the file, and nobody sees half of it.
    pub fn write_kubeconfig(&self, path: &Path) -> Result<(), ApiProxyError> {
        let write = || {
            let mut file = NamedTempFile::new_in(folder_of(path))?;
            file.write_all(self.kubeconfig.as_bytes())?;
            file.persist(path).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(|error| ApiProxyError::Kubeconfig(path.into(), error))
    }
}

/// Refuses a path that cannot be written, or that holds anything but an earlier proxy's kubeconfig.
pub fn vet_kubeconfig(path: &Path) -> Result<(), ApiProxyError> {
    let is_free = match std::fs::metadata(path) {
        Ok(file) if file.is_file() => std::fs::read(path).map(|text| text.is_empty() || credentials::is_ours(&text)),
        Ok(_) => Ok(false),
        Err(_) => Ok(true),
    };
    let vetted = is_free.and_then(|is_free| match is_free {
        true => NamedTempFile::new_in(folder_of(path)).map(drop),
        false => Err(io::Error::other("it exists, and Shakedown did not write it")),
    });
    vetted.map_err(|error| ApiProxyError::Kubeconfig(path.into(), error))
}

pub(crate) async fn accept(listener: tokio::net::TcpListener, server: Arc<Server>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(AFTER_A_FAILED_ACCEPT).await;
            continue;
        };
        _ = stream.set_nodelay(true);
        tokio::spawn(server.clone().serve(stream));
    }
}

impl From<ApiProxyError> for Error {
    fn from(error: ApiProxyError) -> Self {
        Self::Environment { cause: error.into(), is_lasting: false }
    }
}
