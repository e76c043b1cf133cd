//! A failed pass is retried after a wait that doubles up to a quarter of an hour, and nothing that is
//! watched tells when the cause has gone.

use crate::{
    mysql::{PASS_INTERVAL, pass::PassGuard},
    runtime::Next,
};

pub struct RetrySoon;

impl PassGuard for RetrySoon {
    fn retry(&self) -> Option<Next> {
        Some(Next::After(PASS_INTERVAL))
    }
}
