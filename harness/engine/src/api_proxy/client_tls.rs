//! TLS as the API server and a kubelet speak it to a pod, on the cluster's clock and with nothing left to chance.

use std::{sync::Arc, time::Duration};

use shakedown_ports::Timestamp;
use tokio_rustls::{
    TlsConnector,
    rustls::{
        CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
        client::{
            Resumption,
            danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
            verify_server_cert_signed_by_trust_anchor, verify_server_name,
        },
        crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
        pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
        server::ParsedCertificate,
        time_provider::TimeProvider,
    },
};

use super::{constant_tls::deterministic, credentials::provider};

pub enum Trust<'a> {
    /// As a kubelet's probe does.
    Anyone,
    /// The certificates in this PEM.
    Bundle(&'a [u8]),
}

pub fn connector(trust: &Trust<'_>, now: Timestamp) -> Result<TlsConnector, Error> {
    let provider = deterministic(provider());
    let roots = match trust {
        Trust::Anyone => None,
        Trust::Bundle(pem) => Some(CertificateDer::pem_slice_iter(pem).flatten().collect()),
    };
    let verifier = Verifier { roots, algorithms: provider.signature_verification_algorithms };
    let now = Now(UnixTime::since_unix_epoch(Duration::from_secs(now.as_second().unsigned_abs())));
    let builder =
        ClientConfig::builder_with_details(provider.into(), Arc::new(now)).with_safe_default_protocol_versions()?;
    let mut config = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth();
    config.resumption = Resumption::disabled();
    Ok(Arc::new(config).into())
}

#[derive(Debug)]
struct Now(UnixTime);

impl TimeProvider for Now {
    fn current_time(&self) -> Option<UnixTime> {
        Some(self.0)
    }
}

/// Unlike rustls's own, and like Go's, it takes a server's certificate that is itself one of the roots.
#[derive(Debug)]
struct Verifier {
    roots: Option<Vec<CertificateDer<'static>>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        given: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(given)?;
        if !roots.iter().any(|root| root == given) {
            let mut store = RootCertStore::empty();
            if store.add_parsable_certificates(roots.iter().cloned()).0 == 0 {
                return Err(CertificateError::UnknownIssuer.into());
            }
            verify_server_cert_signed_by_trust_anchor(&parsed, &store, intermediates, now, self.algorithms.all)?;
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
