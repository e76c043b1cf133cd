//! Exit statuses.

use std::process::ExitCode;

pub const HELP: &str = "Exit status:
  0    everything was as expected
  1    an unexpected violation, or an expected one that did not occur
  2    bad input, bad usage, or no scenario found
  3    inconclusive
  4    the environment or the harness failed
  130  interrupted";

/// Where several apply, the greatest is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    AsExpected,
    Inconclusive,
    Broken,
    Unexpected,
    BadInput,
    Interrupted,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::AsExpected => 0,
            Status::Unexpected => 1,
            Status::BadInput => 2,
            Status::Inconclusive => 3,
            Status::Broken => 4,
            Status::Interrupted => 130,
        })
    }
}
