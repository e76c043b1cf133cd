//! The model of mysql.
