//! A container whose own program runs, outside the simulator. Its kubelet starts and stops it, and is told the rest.

use super::process::Process;

/// What its probes have made of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Verdicts {
    /// Its `postStart` hook has run, and its startup probe has passed.
    pub has_started: bool,
    /// By its readiness probe.
    pub is_ready: bool,
    /// A probe or a hook has failed for good, so it must be restarted.
    pub is_dead: bool,
}

/// One run of it.
pub struct RealRun {
    pub name: String,
    /// Where it runs. The id is the run's own.
    pub place: Process,
    pub verdicts: Verdicts,
    /// Its exit code and its termination message.
    pub exit: Option<(i32, Option<String>)>,
}
