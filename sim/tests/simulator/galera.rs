//! The model of galera.
