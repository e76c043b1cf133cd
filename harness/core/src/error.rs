//! Failures of the environment or of the harness. None of them says anything about the operator.

use std::{io, time::Duration};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{
    moment::Moment,
    parse::{Diagnostic, Span},
};

pub type Result<T, E = Error> = std::result::Result<T, E>;

pub type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the Kubernetes API failed the harness: {0}")]
    Api(Box<kube::Error>),
    /// `part` is one of the harness's own, such as the simulator.
    #[error("{part} failed: {cause}")]
    Part { part: &'static str, cause: Cause },
    /// Of the machine or its tools. It `is_lasting` if the next scenario would only fail in the same way.
    #[error("{cause}")]
    Environment { cause: Cause, is_lasting: bool },
    #[error("gave up after {} of waiting for {what}", Span(*after))]
    GaveUp { what: String, after: Duration },
    #[error("a bug in Shakedown stopped the run: {0}")]
    Bug(String),
    #[error("a bug in Shakedown stopped the simulated clock at {0}")]
    Hung(Moment),
    /// It ends the run, but is the operator's fault, and becomes a violation wherever a run is judged.
    #[error("the operator went into a loop that never waits, at {0}")]
    OperatorHung(Moment),
    #[error("cannot start a runtime: {0}")]
    Runtime(io::Error),
    #[error("cannot run the operator {program}: {cause}")]
    Program { program: String, cause: io::Error },
    /// It names the image. It `is_bad_input` if the name or the archive is wrong.
    #[error("{cause}")]
    Image { cause: Cause, is_bad_input: bool },
    /// The scenario cannot run on this back end, for this reason.
    #[error("{0}")]
    WrongBackend(String),
    /// All that the cluster refuses in them.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
    Manifests(Vec<Diagnostic>),
    #[error("the API server accepted the operator's {call}, but Shakedown cannot read its body: {cause}")]
    UnreadableCall { call: String, cause: String },
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        Self::Api(Box::new(error))
    }
}

impl Error {
    pub fn gave_up(what: impl Into<String>, after: Duration) -> Self {
        Self::GaveUp { what: what.into(), after }
    }

    pub fn of_simulator(cause: impl Into<Cause>) -> Self {
        Self::Part { part: "the simulator", cause: cause.into() }
    }

    /// Whether it is the scenario that is wrong.
    pub fn is_bad_input(&self) -> bool {
        matches!(
            self,
            Self::Program { .. } | Self::WrongBackend(_) | Self::Manifests(_) | Self::Image { is_bad_input: true, .. }
        )
    }

    /// Whether the next scenario would only fail in the same way.
    pub fn dooms_every_run(&self) -> bool {
        matches!(self, Self::Environment { is_lasting: true, .. })
    }
}

/// What a panic said.
pub fn panic_message(payload: &(dyn std::any::Any + Send)) -> String {
    let text = payload.downcast_ref::<&str>().copied().or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("a panic without a message").into()
}

/// Carries a failure to the runner from where it cannot be returned.
#[derive(Default)]
pub struct Alarm {
    first: Mutex<Option<Error>>,
    bell: Notify,
}

impl Alarm {
    pub fn raise(&self, error: Error) {
        self.first.lock().get_or_insert(error);
        self.bell.notify_one();
    }

    pub async fn raised(&self) -> Error {
        loop {
            if let Some(error) = self.first.lock().take() {
                return error;
            }
            self.bell.notified().await;
        }
    }
}
