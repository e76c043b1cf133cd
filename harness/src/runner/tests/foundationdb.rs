//! Whole runs of foundationdb.
