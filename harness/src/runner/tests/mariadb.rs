//! Whole runs of mariadb.
