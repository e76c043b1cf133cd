//! What is known of servers that only their clients can see into.

#[derive(Clone, Copy, Debug)]
pub struct RealServers {
    pub replication: Replication,
    /// Played only if some loss has no other explanation.
    pub control: Option<ControlRun>,
}

/// When a write is acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replication {
    /// Once a quorum has it.
    Quorum,
    /// Perhaps while only the primary does.
    Asynchronous,
}

/// How the same faults went with the operator paused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControlRun {
    /// Every key was read back, and none was lost but an asynchronous primary's very last.
    Whole,
    Lossy,
    /// A fault did not take hold again, or some key could not be read.
    Unclear,
}
