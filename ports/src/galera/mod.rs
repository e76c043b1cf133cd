//! The port to galera.
