//! What a scenario's words depend on beside its own text: the user's extensions, and the files that it names.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

use parking_lot::Mutex;

use super::{Manifest, Mistake, ObjectKind, yaml};
use crate::extension::Extensions;

thread_local! {
    /// serde's derives pass no context down, so it waits here while a scenario is read.
    static CURRENT: RefCell<Arc<Setting>> = RefCell::default();
}

/// What came of reading a manifest file.
type Reading = Result<Arc<[Manifest]>, Mistake>;

/// That of one file, and of every scenario that a search makes from it.
#[derive(Debug, Default)]
pub struct Setting {
    pub extensions: Arc<Extensions>,
    /// Where its relative paths start.
    pub(super) folder: PathBuf,
    /// The scenario's own file, if it has one.
    pub(super) source: Option<Arc<yaml::File>>,
    /// A reading fails with its first mistake. These are the others that its manifest files have, by their words.
    pub(super) further_errors: Mutex<BTreeMap<String, Mistake>>,
    /// Each is read once, however many seeds there are.
    pub(super) files: Mutex<BTreeMap<String, Reading>>,
    /// Those that its manifests define.
    pub(super) kinds: Mutex<BTreeSet<ObjectKind>>,
}

impl Setting {
    pub fn new(extensions: Arc<Extensions>, folder: PathBuf) -> Arc<Self> {
        Arc::new(Self { extensions, folder, ..Self::default() })
    }

    pub fn current() -> Arc<Self> {
        CURRENT.with_borrow(Arc::clone)
    }

    pub fn enter<T>(self: &Arc<Self>, read: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(self.clone());
        let outcome = read();
        CURRENT.set(outer);
        outcome
    }
}

/// Lets a name from a file stand where the harness's own do. Each distinct one is kept until the process ends.
pub fn intern(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock();
    names.get(name).copied().unwrap_or_else(|| {
        let kept = &*String::from(name).leak();
        names.insert(kept);
        kept
    })
}
