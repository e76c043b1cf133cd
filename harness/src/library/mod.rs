//! The harness around a user's own operator, for a test or for a command line of their own.

mod outcome;
mod work;

use std::{
    fmt::Debug,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

pub use outcome::{Failure, FailureKind, Outcome, Violation};
use serde::de::DeserializeOwned;
use shakedown_ports::{Environment, Seed};

use crate::{
    backend::BackendName,
    checks, cli,
    extension::{Check, Extensions, Front, Model},
    session::Refusal,
    systems::{self, ModelType},
};

/// Runs scenarios against an operator.
///
/// [`run`](Self::run), [`explore`](Self::explore) and [`check_determinism`](Self::check_determinism) block, and may be
/// called from any test, async or not. To the operator, `KUBECONFIG` names no file and the in-cluster variables are
/// unset, so that `Client::try_default` fails. On Linux with glibc no other thread sees that. Elsewhere the whole
/// process does, and calls from several threads take turns.
#[derive(Clone, Default)]
#[must_use]
pub struct Harness {
    extensions: Extensions,
    backend: BackendName,
    seed: Option<Seed>,
    node_image: Option<String>,
    images: Vec<String>,
    out: Option<PathBuf>,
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
    /// [`Environment::shutdown`] has asked it to. [`Harness::default`] has no operator but the built-in routines.
    pub fn new<F>(operator: impl Fn(Environment) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: Debug> + 'static,
    {
        let (mut harness, operator) = (Self::default(), Arc::new(operator));
        harness.extensions.operator = Some(Arc::new(move |env| {
            // The call is inside, so that a panic in it is the operator's too.
            let operator = operator.clone();
            Box::pin(
                async move { Some(format!("{:?}", operator(env).await)).filter(|it| it != "()").unwrap_or_default() },
            )
        }));
        harness
    }

    /// Lets scenarios have systems of the type `name`. Their other keys are deserialised into `M`.
    pub fn model<M: Model + DeserializeOwned>(mut self, name: &'static str) -> Self {
        self.extensions.models.push(ModelType::of::<M>(name));
        self
    }

    /// Judges every run by this too.
    pub fn check(mut self, check: impl Check) -> Self {
        self.extensions.checks.push(Arc::new(check));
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
        self.with(scenarios.into(), |found| work::run(self, found))
    }

    /// As `shakedown explore`, with so many seeds for each scenario. It always runs in the simulator.
    ///
    /// # Errors
    /// On an unexpected finding, or if more than 2% of the seeds are inconclusive.
    pub fn explore(&self, scenarios: impl Into<Source>, seeds: u64) -> Result<Outcome, Failure> {
        self.with(scenarios.into(), |found| work::explore(self, &found, seeds))
    }

    /// As `shakedown determinism`: runs each of so many seeds twice.
    ///
    /// # Errors
    /// If two runs of a seed differ. The account shows the first event at which they do.
    pub fn check_determinism(&self, scenarios: impl Into<Source>, seeds: u64) -> Result<Outcome, Failure> {
        self.with(scenarios.into(), |found| work::repeat(self, &found, seeds))
    }

    /// The whole `shakedown` command line, on this process's arguments, with this operator and these models and
    /// checks. Its flags take the place of the other options.
    pub fn main(self) -> ExitCode {
        let program = std::env::args_os().next().map_or(Front::Shakedown, |path| Front::Program(path.into()));
        cli::main_with(self.extensions(program))
    }

    fn extensions(&self, front: Front) -> Result<Arc<Extensions>, Refusal> {
        let Extensions { models, checks, .. } = &self.extensions;
        let taken = |what, names: Vec<&str>, is_built_in: fn(&str) -> bool| {
            let is_taken = |(index, name): &(usize, &&str)| is_built_in(name) || names[..*index].contains(name);
            names
                .iter()
                .enumerate()
                .find(is_taken)
                .map(|(_, name)| format!("there is already a {what} called {name:?}"))
        };
        let clashes = [
            taken("type of system", models.iter().map(|it| it.name).collect(), systems::is_built_in),
            taken("check", checks.iter().map(|it| it.name()).collect(), checks::is_built_in),
        ];
        match Vec::from_iter(clashes.into_iter().flatten()) {
            none if none.is_empty() => Ok(Arc::new(Extensions { front, ..self.extensions.clone() })),
            clashes => Err(clashes),
        }
    }
}
