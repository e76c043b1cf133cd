//! Whole runs of mysql.
