//! The simulator, driven as an operator drives it: through a `kube::Client`, on virtual time.
#![cfg(test)]

mod api;
mod control;
mod determinism;
mod measured;
mod minio_install;
mod minio_model;
mod network;
mod support;
