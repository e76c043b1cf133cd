//! A portal's certificate and token. kubectl sends a token only over TLS.

use std::{fmt::Display, net::SocketAddr, sync::Arc};

use k8s_openapi::ByteString;
use kube::config::Kubeconfig;
use serde_json::json;
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, crypto::ring, pki_types::PrivateKeyDer},
};

use super::PortalError;

/// Of the kubeconfig's cluster, user and context.
const NAME: &str = "shakedown-simulator";

pub struct Credentials {
    pub tls: TlsAcceptor,
    pub token: String,
    authority: String,
}

fn failed(error: impl Display) -> PortalError {
    PortalError::Credentials(error.to_string())
}

impl Credentials {
    pub fn new() -> Result<Self, PortalError> {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into(), "localhost".into()]).map_err(failed)?;
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "it lacks post-quantum algorithms, which a loopback port does not need")]
        let provider = Arc::new(ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(vec![made.cert.der().clone()], key))
            .map_err(failed)?;
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(failed)?;
        let token = format!("{:032x}", u128::from_le_bytes(secret));
        Ok(Self { tls: Arc::new(config).into(), token, authority: made.cert.pem() })
    }

    /// JSON is YAML, so every client reads it.
    pub fn kubeconfig(&self, address: SocketAddr) -> String {
        let authority = ByteString(self.authority.clone().into_bytes());
        let cluster = json!({"server": format!("https://{address}"), "certificate-authority-data": authority});
        let file = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": NAME,
            "clusters": [{"name": NAME, "cluster": cluster}],
            "users": [{"name": NAME, "user": {"token": self.token}}],
            "contexts": [{"name": NAME, "context": {"cluster": NAME, "user": NAME, "namespace": "default"}}],
        });
        format!("{file:#}\n")
    }
}

/// Whether the file is a kubeconfig that names no cluster or user but a portal's.
pub fn is_ours(file: &[u8]) -> bool {
    Kubeconfig::from_yaml(&String::from_utf8_lossy(file)).is_ok_and(|file| {
        let names = file.clusters.iter().map(|it| &it.name).chain(file.auth_infos.iter().map(|it| &it.name));
        names.eq([NAME; 2])
    })
}
