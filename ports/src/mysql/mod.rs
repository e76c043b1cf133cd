//! The port to mysql.
