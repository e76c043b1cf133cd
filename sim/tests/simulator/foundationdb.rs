//! The model of foundationdb.
