//! The simulator, driven as an operator drives it: through a `kube::Client`, on virtual time.
#![cfg(test)]

mod api;
mod measured;
mod minio_install;
mod support;
