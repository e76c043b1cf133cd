//! What a scenario's words depend on beside its own text: the user's extensions, and the files that it names.

use std::{cell::RefCell, collections::BTreeMap, path::PathBuf, sync::Arc};

use parking_lot::Mutex;

use super::Manifest;
use crate::{
    assertion::COMPILER,
    end_state::EndState,
    kubernetes::Kinds,
    parse::{ParseError, yaml},
    registry::Registry,
};

thread_local! {
    /// serde's derives pass no context down, so it waits here while a scenario is read.
    static CURRENT: RefCell<Arc<ScenarioContext>> = RefCell::default();
}

/// What came of reading a manifest file.
type Reading = Result<Arc<[Manifest]>, ParseError>;

/// That of one file, and of every scenario that a search makes from it.
#[derive(Debug, Default)]
pub struct ScenarioContext {
    pub registry: Arc<Registry>,
    /// Where its relative paths start.
    pub(super) folder: PathBuf,
    /// The scenario's own file, if it has one.
    pub(super) source: Option<Arc<yaml::File>>,
    /// A reading fails with its first error. These are the others that its manifest files have, by their words.
    pub(super) further_errors: Mutex<BTreeMap<String, ParseError>>,
    /// Each is read once, however many seeds there are.
    pub(super) files: Mutex<BTreeMap<String, Reading>>,
    pub kinds: Arc<Kinds>,
    /// How runs with no faults have ended, by a digest of what was run. Many seeds need the same ones.
    pub end_states: Mutex<BTreeMap<u64, Arc<KnownEnd>>>,
}

/// It is locked while its run is played. The inner `None` is for a run that is no fit measure.
pub type KnownEnd = Mutex<Option<Option<Arc<EndState>>>>;

impl ScenarioContext {
    pub fn new(registry: Arc<Registry>, folder: PathBuf, source: Option<Arc<yaml::File>>) -> Arc<Self> {
        let registered = registry.systems.iter().flat_map(|system| system.kinds).copied().collect();
        let kinds = Arc::new(Kinds { registered, ..Kinds::default() });
        Arc::new(Self { registry, folder, source, kinds, ..Self::default() })
    }

    pub fn current() -> Arc<Self> {
        CURRENT.with_borrow(Arc::clone)
    }

    pub fn enter<T>(self: &Arc<Self>, read: impl FnOnce() -> T) -> T {
        let (outer, kinds) = (CURRENT.replace(self.clone()), self.kinds.clone().make_current());
        let compiler = COMPILER.replace(self.registry.cel);
        let outcome = read();
        COMPILER.set(compiler);
        CURRENT.set(outer);
        kinds.make_current();
        outcome
    }
}
