//! TLS that leaves nothing to chance, for the simulated network. It keeps no secret.
//!
//! A client's work depends on the numbers that it is sent. A JVM's, for one, decides what is compiled and when.

use tokio_rustls::rustls::{
    Error, NamedGroup, PeerMisbehaved,
    crypto::{ActiveKeyExchange, CryptoProvider, GetRandomFailed, SecureRandom, SharedSecret, SupportedKxGroup},
};
use x25519_dalek::{X25519_BASEPOINT_BYTES, x25519};

const BYTE: u8 = 0x5d;
const PRIVATE_KEY: [u8; 32] = [BYTE; 32];

/// The other groups stay, for a client that lacks X25519.
pub fn without_chance(mut provider: CryptoProvider) -> CryptoProvider {
    provider.kx_groups.retain(|group| group.name() != NamedGroup::X25519);
    provider.kx_groups.insert(0, &Constant);
    CryptoProvider { secure_random: &Constant, ..provider }
}

#[derive(Debug)]
struct Constant;

impl SecureRandom for Constant {
    fn fill(&self, buffer: &mut [u8]) -> Result<(), GetRandomFailed> {
        buffer.fill(BYTE);
        Ok(())
    }
}

impl SupportedKxGroup for Constant {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        Ok(Box::new(KeyExchange { public_key: x25519(PRIVATE_KEY, X25519_BASEPOINT_BYTES) }))
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::X25519
    }
}

struct KeyExchange {
    public_key: [u8; 32],
}

impl ActiveKeyExchange for KeyExchange {
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        let peer = peer.try_into().map_err(|_| PeerMisbehaved::InvalidKeyShare)?;
        Ok(x25519(PRIVATE_KEY, peer)[..].into())
    }

    fn pub_key(&self) -> &[u8] {
        &self.public_key
    }

    fn group(&self) -> NamedGroup {
        NamedGroup::X25519
    }
}
