//! Pulls an image from a registry. `oci-client` speaks the protocol and checks every digest.

use std::{
    error::Error,
    fs::File,
    io::{self, ErrorKind, Write},
    iter,
    path::Path,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use futures::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use oci_client::{
    Client, Reference, RegistryOperation,
    client::{ClientConfig, ClientProtocol},
    errors::{OciDistributionError, OciErrorCode},
    manifest::{
        IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE,
    },
};
use tokio::{io::AsyncWrite, runtime};
use tokio_rustls::rustls;

use crate::{
    credentials::Login,
    digest,
    error::{ContentError, Failure, RegistryError, damaged},
    limits::{MAX_DOCUMENT, Tally},
    manifest::{Descriptor, MAX_NESTING, Manifest},
    name::Name,
    store::{ImageId, Store},
    tarball::Extent,
};

const MEDIA_TYPES: [&str; 4] =
    [OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE, IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE];
const DOWNLOADS_AT_ONCE: usize = 3;
const ATTEMPTS: usize = 3;
const NO_MANIFEST: RegistryError = RegistryError::Protocol("it sent no manifest of a known kind");

/// It gives up when the registry is silent for as long as `timeout`.
pub fn pull(store: &Store, name: &Name, login: &Login, timeout: Duration, work: &Path) -> Result<ImageId, Failure> {
    install_tls_provider();
    let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
    let pull_over = |protocol| {
        let pull = Pull::new(name, login, protocol, timeout)?;
        let bar = store.progress.start("Looking up", None);
        let (config, layers) = runtime.block_on(pull.describe(&bar))?;
        drop(bar);
        store.install(&config, || runtime.block_on(pull.download_all(&layers, store, work)))
    };
    let pulled = match name.is_on_loopback().then(|| pull_over(ClientProtocol::Http)) {
        // That status is how a server with TLS answers plain HTTP.
        None | Some(Err(Failure::Registry(RegistryError::Status(400)))) => pull_over(ClientProtocol::Https),
        Some(pulled) => pulled,
    };
    // To drop it would wait for a DNS query that has hung.
    runtime.shutdown_background();
    pulled
}

/// The HTTP client takes the process's provider. One that is there already stays.
#[allow(deprecated, reason = "it lacks post-quantum algorithms, but it is the only provider in the build")]
fn install_tls_provider() {
    _ = rustls::crypto::ring::default_provider().install_default();
}

struct Pull<'a> {
    client: Client,
    image: &'a Reference,
    login: &'a Login,
}

impl<'a> Pull<'a> {
    fn new(name: &'a Name, login: &'a Login, protocol: ClientProtocol, timeout: Duration) -> Result<Self, Failure> {
        let mut config = ClientConfig {
            protocol,
            connect_timeout: Some(timeout),
            read_timeout: Some(timeout),
            user_agent: concat!("shakedown/", env!("CARGO_PKG_VERSION")),
            ..ClientConfig::default()
        };
        if name.is_on_loopback() {
            // The only way to turn the user's proxy off is to name another, which no host is to use.
            config.http_proxy = Some("http://localhost".to_owned());
            config.no_proxy = Some("*,0.0.0.0/0,::/0".to_owned());
        }
        let client = Client::try_from(config).map_err(|error| explain(error, login))?;
        Ok(Self { client, image: &name.reference, login })
    }

    /// The configuration and the layers.
    async fn describe(&self, bar: &ProgressBar) -> Result<(Vec<u8>, Vec<Descriptor>), Failure> {
        self.log_in().await?;
        let mut image = self.image.clone();
        for _ in 0..=MAX_NESTING {
            let pulled = self.client.pull_manifest_raw(&image, &self.login.auth, &MEDIA_TYPES).await;
            let (json, _) = pulled.map_err(|error| explain(error, self.login))?;
            match serde_json::from_slice(&json).map_err(|_| NO_MANIFEST)? {
                Manifest { config: Some(config), .. } if config.size > MAX_DOCUMENT => {
                    return Err(damaged("its configuration is too long"));
                }
                Manifest { config: Some(config), layers, .. } => {
                    return Ok((self.download(&config, || Ok(Vec::new()), bar).await?, layers.unwrap_or_default()));
                }
                Manifest { manifests: Some(entries), .. } if !entries.is_empty() => {
                    image = image.clone_with_digest(digest_of(choose(&entries)?)?.to_owned());
                }
                _ => break,
            }
        }
        Err(NO_MANIFEST.into())
    }

    /// The client would do so by itself, but would hide a failure, and wait for a silent registry twice.
    async fn log_in(&self) -> Result<(), Failure> {
        match self.client.auth(self.image, &self.login.auth, RegistryOperation::Pull).await {
            // The client panics on a token that cannot go in a header.
            Ok(Some(token)) if token.contains(char::is_control) => {
                Err(RegistryError::Protocol("its token is malformed").into())
            }
            Ok(_) => Ok(()),
            Err(error) => Err(explain(error, self.login)),
        }
    }

    async fn download_all(
        &self,
        layers: &[Descriptor],
        store: &Store<'_>,
        work: &Path,
    ) -> Result<Vec<Extent>, Failure> {
        let mut tally = Tally::new(store.limits);
        layers.iter().try_for_each(|layer| tally.add_bytes(layer.size))?;
        let bar = store.progress.start("Pulling", Some(layers.iter().map(|layer| layer.size).sum()));
        let file_of = |index: usize| work.join(format!("layer-{index}"));
        let download =
            async |(index, layer)| self.download(layer, || File::create(file_of(index)), &bar).await.map(drop);
        // In no order, since a download that waited for its turn to finish would keep the next from starting.
        let downloads = stream::iter(layers.iter().enumerate()).map(download);
        downloads.buffer_unordered(DOWNLOADS_AT_ONCE).try_collect::<()>().await?;
        let extent = |(index, layer): (_, &Descriptor)| Extent { file: file_of(index), offset: 0, size: layer.size };
        Ok(layers.iter().enumerate().map(extent).collect())
    }

    /// It starts again if the connection breaks.
    async fn download<W: Write + Unpin>(
        &self,
        blob: &Descriptor,
        create: impl Fn() -> io::Result<W>,
        bar: &ProgressBar,
    ) -> Result<W, Failure> {
        let mut attempt = 1;
        loop {
            let mut sink = Sink { to: create()?, room: blob.size, bar };
            // By digest alone, so that the client asks no other host that the manifest may name.
            match self.client.pull_blob(self.image, digest_of(blob)?, &mut sink).await {
                Ok(()) => return Ok(sink.to),
                Err(OciDistributionError::RequestError(error)) if !error.is_timeout() && attempt < ATTEMPTS => {
                    bar.dec(blob.size - sink.room);
                    attempt += 1;
                }
                Err(error) => return Err(explain(error, self.login)),
            }
        }
    }
}

fn choose(entries: &[Descriptor]) -> Result<&Descriptor, ContentError> {
    let images = || entries.iter().filter(|entry| !entry.is_attestation());
    let runnable = images().filter(|entry| entry.platform.as_ref().is_none_or(|platform| platform.can_run()));
    let best =
        runnable.min_by_key(|entry| entry.platform.as_ref().map_or(2, |platform| u8::from(platform.is_variant())));
    best.ok_or_else(|| {
        ContentError::Platform(images().filter_map(|entry| Some(entry.platform.as_ref()?.to_string())).collect())
    })
}

fn digest_of(descriptor: &Descriptor) -> Result<&str, RegistryError> {
    digest::split(&descriptor.digest).map(|_| &*descriptor.digest).ok_or(NO_MANIFEST)
}

/// Keeps none of the server's words, and no URL: a redirect's may be signed.
fn explain(error: OciDistributionError, login: &Login) -> Failure {
    use OciDistributionError as Oci;
    let refused = || RegistryError::Refused(login.description.clone());
    Failure::Registry(match error {
        Oci::IoError(error) if error.kind() != ErrorKind::InvalidData => return Failure::Cache(error),
        Oci::IoError(_) | Oci::DigestError(_) => RegistryError::Digest,
        Oci::RequestError(error) if error.is_timeout() => RegistryError::Unreachable("it timed out".to_owned()),
        Oci::RequestError(error) => RegistryError::Unreachable(first_cause(&error.without_url())),
        Oci::AuthenticationFailure(_) | Oci::UnauthorizedError { .. } | Oci::ServerError { code: 403, .. } => refused(),
        Oci::ServerError { code: 404, .. } => RegistryError::NotFound,
        Oci::ServerError { code: 429, .. } => RegistryError::RateLimited,
        Oci::ServerError { code, .. } => RegistryError::Status(code),
        Oci::RegistryError { envelope, .. } => match envelope.errors.first().map(|error| &error.code) {
            Some(OciErrorCode::Unauthorized | OciErrorCode::Denied) => refused(),
            Some(OciErrorCode::Toomanyrequests) => RegistryError::RateLimited,
            Some(
                OciErrorCode::ManifestUnknown
                | OciErrorCode::NameUnknown
                | OciErrorCode::NameInvalid
                | OciErrorCode::TagInvalid
                | OciErrorCode::NotFound,
            ) => RegistryError::NotFound,
            Some(OciErrorCode::BlobUnknown) => RegistryError::Protocol("it lacks a part of the image"),
            _ => RegistryError::Protocol("it rejected the request"),
        },
        Oci::RegistryTokenDecodeError(_) => RegistryError::Protocol("its token is malformed"),
        _ => RegistryError::Protocol("its answer makes no sense"),
    })
}

fn first_cause(error: &(dyn Error + 'static)) -> String {
    iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}

/// Takes no more than the manifest promised. It may block, since the runtime has nothing else to do.
struct Sink<'a, W> {
    to: W,
    room: u64,
    bar: &'a ProgressBar,
}

impl<W: Write + Unpin> AsyncWrite for Sink<'_, W> {
    fn poll_write(mut self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.room = self.room.checked_sub(bytes.len() as u64).ok_or(io::Error::from(ErrorKind::InvalidData))?;
        self.bar.inc(bytes.len() as u64);
        Poll::Ready(self.to.write_all(bytes).map(|()| bytes.len()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(self.to.flush())
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(context)
    }
}
