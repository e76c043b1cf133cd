//! The harness around a user's own operator, for a test or for a command line of their own.

mod outcome;
mod work;

use std::{
    fmt::Debug,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use outcome::{Failure, FailureKind, Outcome, Violation};
use serde::de::DeserializeOwned;
use shakedown_core::{
    backend::BackendName,
    checks::{Check, Checker, Simple},
    fault::{ActionType, Fault},
    registry::{Frontend, Registry, SystemType},
};
use shakedown_engine::{
    faults,
    model::{self, Model},
};
use shakedown_ports::{Environment, Seed};

use crate::session::{Result, bad_input};

/// The types of system that every harness has.
const SYSTEMS: &[SystemType] = &[
    #[cfg(feature = "builtin")]
    shakedown_minio::TYPE,
    #[cfg(feature = "builtin")]
    shakedown_mysql::TYPE,
    #[cfg(feature = "builtin")]
    shakedown_mariadb::TYPE,
    #[cfg(feature = "builtin")]
    shakedown_foundationdb::TYPE,
    shakedown_store::TYPE,
];

/// Runs scenarios against an operator.
///
/// [`run`](Self::run), [`explore`](Self::explore) and [`check_determinism`](Self::check_determinism) block, and may be
/// called from any test, async or not. To the operator, `KUBECONFIG` names no file and the in-cluster variables are
/// unset, so that `Client::try_default` fails. On Linux with glibc no other thread sees that. Elsewhere the whole
/// process does, and calls from several threads take turns.
#[derive(Clone)]
#[must_use]
pub struct Harness {
    registry: Registry,
    backend: BackendName,
    seed: Option<Seed>,
    node_image: Option<String>,
    images: Vec<String>,
    out: Option<PathBuf>,
}

impl Default for Harness {
    fn default() -> Self {
        let actions = faults::COMMON.into();
        let registry = Registry {
            systems: SYSTEMS.into(),
            actions,
            cel: Some(shakedown_engine::sim::compile_cel),
            ..Registry::default()
        };
        Self { registry, backend: BackendName::default(), seed: None, node_image: None, images: Vec::new(), out: None }
    }
}

/// Where scenarios come from. A path, as text or otherwise, converts to this.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Source {
    /// A file, or a folder of them.
    Path(PathBuf),
    /// What a file would hold. Its paths start in the working directory.
    Yaml(String),
}

impl<P: AsRef<Path>> From<P> for Source {
    fn from(path: P) -> Self {
        Self::Path(path.as_ref().into())
    }
}

impl Harness {
    /// `operator` is called at each start, and its future is dropped at each crash. It is meant never to end unless
    /// [`Environment::shutdown`] has asked it to. [`Harness::default`] has no operator but the built-in controllers.
    pub fn new<F>(operator: impl Fn(Environment) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: Debug> + 'static,
    {
        let (mut harness, operator) = (Self::default(), Arc::new(operator));
        harness.registry.operator = Some(Arc::new(move |env| {
            // The call is inside, so that a panic in it is the operator's too.
            let operator = operator.clone();
            Box::pin(async move {
                let output = format!("{:?}", operator(env).await);
                if output == "()" { String::new() } else { output }
            })
        }));
        harness
    }

    /// Lets scenarios have systems of the type `name`. Their other keys are deserialised into `M`.
    pub fn model<M: Model + DeserializeOwned>(self, name: &'static str) -> Self {
        self.system(model::system_type::<M>(name))
    }

    /// Lets scenarios have systems of this type, which can do all that a built-in one can.
    pub fn system(mut self, system: SystemType) -> Self {
        self.registry.systems.push(system);
        self
    }

    /// Lets steps, and `chaos.faults`, name a fault by `key`. Its keys are deserialised into `F`.
    pub fn fault<F: Fault + DeserializeOwned + 'static>(mut self, key: &'static str) -> Self {
        self.registry.actions.push(ActionType::undescribed::<F>(key));
        self
    }

    /// Judges every run by this too.
    pub fn check(self, check: impl Check) -> Self {
        self.checker(Simple(check))
    }

    /// The same, for a check that reads the whole history, as the built-in ones do.
    pub fn checker(mut self, checker: impl Checker + 'static) -> Self {
        self.registry.checks.push(Arc::new(checker));
        self
    }

    /// Where [`run`](Self::run) plays its scenarios.
    pub fn backend(self, backend: BackendName) -> Self {
        Self { backend, ..self }
    }

    /// Replaces each scenario's seed. A search counts from it.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(Seed(seed)), ..self }
    }

    /// On kind, the image of the nodes. Without it, `SHAKEDOWN_NODE_IMAGE` is read.
    pub fn node_image(self, image: &str) -> Self {
        Self { node_image: Some(image.into()), ..self }
    }

    /// On kind, runs `image` in place of the one called `name` under a scenario's `images`. Without any such call,
    /// `SHAKEDOWN_IMAGES` is read, as `NAME=IMAGE` with commas between.
    pub fn image(mut self, name: &str, image: &str) -> Self {
        self.images.push(format!("{name}={image}"));
        self
    }

    /// Where to write the reports. Without it a run writes none, and a search writes to `reports/latest`.
    pub fn out(self, folder: impl Into<PathBuf>) -> Self {
        Self { out: Some(folder.into()), ..self }
    }

    /// As `shakedown run`.
    ///
    /// # Errors
    /// Unless every scenario ends as it expects. An inconclusive run is an error too.
    pub fn run(&self, scenarios: impl Into<Source>) -> Result<Outcome, Failure> {
        self.execute(scenarios.into(), |scenarios, outcome| work::run(self, scenarios, outcome))
    }

    /// As `shakedown explore`, with so many seeds for each scenario. It always runs in the simulator.
    ///
    /// # Errors
    /// On an unexpected finding, or if the search is inconclusive.
    pub fn explore(&self, scenarios: impl Into<Source>, seeds: u64) -> Result<Outcome, Failure> {
        self.execute(scenarios.into(), |scenarios, outcome| work::explore(self, &scenarios, seeds, outcome))
    }

    /// As `shakedown determinism`: runs each of so many seeds twice.
    ///
    /// # Errors
    /// If two runs of a seed differ. The account shows the first event at which they do.
    pub fn check_determinism(&self, scenarios: impl Into<Source>, seeds: u64) -> Result<Outcome, Failure> {
        self.execute(scenarios.into(), |scenarios, outcome| work::repeat(self, &scenarios, seeds, outcome))
    }

    /// The whole `shakedown` command line, on this process's arguments, with this operator and these models and
    /// checks. Its flags take the place of the other options.
    #[cfg(feature = "cli")]
    pub fn main(self) -> std::process::ExitCode {
        let program = std::env::args_os().next().map_or(Frontend::Shakedown, |path| Frontend::Program(path.into()));
        crate::cli::main_with(self.registry(program))
    }

    fn registry(&self, front: Frontend) -> Result<Arc<Registry>> {
        match self.registry.clashes() {
            none if none.is_empty() => Ok(Arc::new(Registry { front, ..self.registry.clone() })),
            clashes => Err(bad_input(clashes)),
        }
    }
}

/// The `shakedown` command line as it comes.
#[cfg(feature = "cli")]
pub fn main() -> std::process::ExitCode {
    crate::cli::main_with(Harness::default().registry(Frontend::Shakedown))
}
