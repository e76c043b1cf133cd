//! Why a sandbox cannot start or go on.

use std::io;

/// A failure of the sandbox, and not of the program in it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is no sandbox for this system or processor.
    #[error("it needs Linux on x86-64")]
    Platform,
    /// The program could not be executed, or the system forbids tracing it.
    #[error("cannot start it under ptrace: {0}")]
    Spawn(#[source] io::Error),
    /// A container has no such program, or it is none that can be executed.
    #[error("exec: {0:?}: {1}")]
    NoProgram(String, #[source] io::Error),
    /// The filter or the clock could not be put into a new program.
    #[error("cannot {0}: {1}")]
    Setup(&'static str, #[source] io::Error),
    /// A traced thread stopped answering, as when something outside kills it.
    #[error("lost hold of the program: {0}")]
    Trace(#[from] io::Error),
}
