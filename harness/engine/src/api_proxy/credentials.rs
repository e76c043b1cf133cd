//! A proxy's certificate and token. kubectl sends a token only over TLS.

use std::{fmt::Display, net::SocketAddr, sync::Arc};

use k8s_openapi::ByteString;
use kube::config::Kubeconfig;
use rcgen::{CertificateParams, KeyPair};
use serde_json::json;
use shakedown_sim::{API_ADDRESS, CLUSTER_DOMAIN};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::{CryptoProvider, ring},
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
        server::NoServerSessionStorage,
    },
};

use super::{ApiProxyError, constant_tls::deterministic};

/// Of the kubeconfig's cluster, user and context.
const NAME: &str = "shakedown-simulator";

pub struct Credentials {
    pub tls: TlsAcceptor,
    pub token: String,
    pub authority: String,
}

fn failed(error: impl Display) -> ApiProxyError {
    ApiProxyError::Credentials(error.to_string())
}

#[allow(deprecated, reason = "it lacks post-quantum algorithms, which a loopback port does not need")]
pub(super) fn provider() -> CryptoProvider {
    ring::default_provider()
}

/// Its signatures leave nothing to chance.
pub fn ed25519_key(secret: [u8; 32]) -> Result<KeyPair, rcgen::Error> {
    const IN_PKCS8: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
    KeyPair::try_from([IN_PKCS8, &secret].concat())
}

/// With the first certificate and the first key in `pem`.
pub fn acceptor_of(pem: &str) -> Result<TlsAcceptor, ApiProxyError> {
    let certificate = CertificateDer::from_pem_slice(pem.as_bytes()).map_err(failed)?;
    acceptor(provider(), certificate, PrivateKeyDer::from_pem_slice(pem.as_bytes()).map_err(failed)?)
}

fn acceptor(
    provider: CryptoProvider,
    certificate: CertificateDer<'static>,
    key: PrivateKeyDer<'static>,
) -> Result<TlsAcceptor, ApiProxyError> {
    let mut config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(vec![certificate], key))
        .map_err(failed)?;
    // Whether a session can be resumed goes by the real time.
    config.session_storage = Arc::new(NoServerSessionStorage {});
    Ok(Arc::new(config).into())
}

impl Credentials {
    /// For a loopback port, which other users of the machine can reach.
    pub fn new() -> Result<Self, ApiProxyError> {
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(failed)?;
        let names = ["127.0.0.1", "localhost"].map(String::from);
        let token = format!("{:032x}", u128::from_le_bytes(secret));
        Self::of(provider(), &KeyPair::generate().map_err(failed)?, &names, token)
    }

    /// For the simulated network, which nothing outside can reach. They guard nothing, and are the same in every run.
    /// So is each byte that is sent.
    pub fn constant() -> Result<Self, ApiProxyError> {
        let key = ed25519_key([0; 32]).map_err(failed)?;
        let names = ["kubernetes", "kubernetes.default", "kubernetes.default.svc"].map(String::from);
        let others = [API_ADDRESS.to_string(), format!("kubernetes.default.svc.{CLUSTER_DOMAIN}")];
        Self::of(deterministic(provider()), &key, &[&names[..], &others].concat(), NAME.into())
    }

    fn of(provider: CryptoProvider, key: &KeyPair, names: &[String], token: String) -> Result<Self, ApiProxyError> {
        let certificate = CertificateParams::new(names).and_then(|wanted| wanted.self_signed(key)).map_err(failed)?;
        let tls = acceptor(provider, certificate.der().clone(), PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
        Ok(Self { tls, token, authority: certificate.pem() })
    }

    /// JSON is YAML, so every client reads it.
    pub fn kubeconfig(&self, address: SocketAddr, namespace: &str) -> String {
        let authority = ByteString(self.authority.clone().into_bytes());
        let cluster = json!({"server": format!("https://{address}"), "certificate-authority-data": authority});
        let file = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": NAME,
            "clusters": [{"name": NAME, "cluster": cluster}],
            "users": [{"name": NAME, "user": {"token": self.token}}],
            "contexts": [{"name": NAME, "context": {"cluster": NAME, "user": NAME, "namespace": namespace}}],
        });
        format!("{file:#}\n")
    }
}

/// Whether the file is a kubeconfig that names no cluster or user but a proxy's.
pub fn is_ours(file: &[u8]) -> bool {
    Kubeconfig::from_yaml(&String::from_utf8_lossy(file)).is_ok_and(|file| {
        let clusters = file.clusters.iter().map(|cluster| &cluster.name);
        clusters.chain(file.auth_infos.iter().map(|user| &user.name)).eq([NAME; 2])
    })
}

#[cfg(test)]
mod tests {
    use tokio_rustls::rustls::{ClientConfig, ClientConnection, NamedGroup, RootCertStore, ServerConnection};

    use super::*;

    #[test]
    fn only_constant_credentials_answer_a_hello_with_the_same_bytes() {
        for group in provider().kx_groups.iter() {
            check_hello(CryptoProvider { kx_groups: vec![*group], ..provider() }, group.name());
        }
    }

    /// The client prefers `preferred`, and can fall back on X25519.
    fn check_hello(mut groups: CryptoProvider, preferred: NamedGroup) {
        let is_fallback = |name| name == NamedGroup::X25519 && name != preferred;
        groups.kx_groups.extend(provider().kx_groups.iter().filter(|group| is_fallback(group.name())));
        let client = ClientConfig::builder_with_provider(groups.into()).with_safe_default_protocol_versions();
        let client = client.unwrap().with_root_certificates(RootCertStore::empty()).with_no_client_auth();
        let mut hello = Vec::new();
        ClientConnection::new(client.into(), "kubernetes".try_into().unwrap()).unwrap().write_tls(&mut hello).unwrap();
        let answer = |credentials: &Credentials| {
            let (mut server, mut bytes) =
                (ServerConnection::new(credentials.tls.config().clone()).unwrap(), Vec::new());
            server.read_tls(&mut &hello[..]).unwrap();
            server.process_new_packets().unwrap();
            server.write_tls(&mut bytes).unwrap();
            bytes
        };
        assert_eq!(answer(&Credentials::constant().unwrap()), answer(&Credentials::constant().unwrap()));
        let secret = Credentials::new().unwrap();
        assert_ne!(answer(&secret), answer(&secret));
    }
}
