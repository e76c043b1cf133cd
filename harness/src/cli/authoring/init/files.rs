//! The files of an operator's repository.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;
use shakedown_core::parse::yaml::File;
use walkdir::{DirEntry, WalkDir};

/// They hold other projects' objects, or ones that are wrong on purpose.
const PASSED_OVER: [&str; 9] =
    ["vendor", "node_modules", "target", "test", "tests", "testdata", "e2e", "scenarios", "reports"];
const DEEPEST: usize = 6;
const LARGEST_FILE: u64 = 16 << 20;

/// A file of Kubernetes objects.
pub struct Manifest {
    /// From the repository's root.
    pub path: PathBuf,
    pub objects: Vec<Value>,
}

impl Manifest {
    /// A template or a damaged file is none.
    pub fn read(root: &Path, path: &Path) -> Option<Self> {
        let is_yaml = path.extension().is_some_and(|end| end == "yaml" || end == "yml");
        root.join(path).metadata().ok().filter(|file| is_yaml && file.len() <= LARGEST_FILE)?;
        Self::parse(path, &fs::read(root.join(path)).ok()?)
    }

    pub fn parse(path: &Path, bytes: &[u8]) -> Option<Self> {
        let file = File::parse_as_kubectl(path, bytes).ok()?;
        Some(Self { path: path.into(), objects: file.documents.iter().map(|node| node.value()).collect() })
    }

    /// Each with its group. A kustomize patch names a CRD, and defines no kind.
    pub fn defined_kinds(&self) -> impl Iterator<Item = (&str, &str)> {
        let crds = self.objects.iter().filter(|object| object["kind"] == "CustomResourceDefinition");
        crds.filter_map(|crd| crd["spec"]["group"].as_str().zip(crd["spec"]["names"]["kind"].as_str()))
    }

    pub fn has_deployment(&self) -> bool {
        self.objects.iter().any(|object| object["kind"] == "Deployment")
    }
}

pub fn kind_of(object: &Value) -> Option<(&str, &str)> {
    Some((object["apiVersion"].as_str()?.split_once('/')?.0, object["kind"].as_str()?))
}

pub fn all_in(root: &Path) -> Vec<PathBuf> {
    let is_read = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || PASSED_OVER.contains(&&*name))
    };
    let entries = WalkDir::new(root).max_depth(DEEPEST).sort_by_file_name().into_iter().filter_entry(is_read).flatten();
    entries
        .filter(|entry| entry.path().is_file())
        .filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.into()))
        .collect()
}
