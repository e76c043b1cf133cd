//! The port to foundationdb.
