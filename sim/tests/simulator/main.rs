//! The simulator, driven as an operator drives it: through a `kube::Client`, on virtual time.
#![cfg(test)]

mod api;
mod conformance;
mod control;
mod determinism;
mod foundationdb;
mod galera;
mod measured;
mod minio_install;
mod minio_model;
mod mysql;
mod network;
mod support;
