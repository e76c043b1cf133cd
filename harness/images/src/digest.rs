//! SHA-256 digests, which name an image and its parts.

use std::io::{self, Read};

use ring::digest::{Context, SHA256};

/// In hexadecimal, without the `sha256:`.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(ring::digest::digest(&SHA256, bytes.as_ref()))
}

fn hex(digest: ring::digest::Digest) -> String {
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The algorithm and the hexadecimal part, if both are safe to put in a path or a URL.
pub fn split(digest: &str) -> Option<(&str, &str)> {
    let is_word = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric());
    digest.split_once(':').filter(|(algorithm, hex)| is_word(algorithm) && is_word(hex))
}

/// Takes the digest of all that is read through it.
pub struct Hashing<R> {
    source: R,
    context: Context,
}

impl<R> Hashing<R> {
    pub fn new(source: R) -> Self {
        Self { source, context: Context::new(&SHA256) }
    }

    pub fn digest(self) -> String {
        format!("sha256:{}", hex(self.context.finish()))
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.context.update(&buffer[..count]);
        Ok(count)
    }
}
