//! What an operator's repository has: its CRDs, its install, a sample and its program.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use serde_json::Value;
use shakedown_core::parse::yaml::File;
use walkdir::{DirEntry, WalkDir};

/// They hold other projects' objects, or ones that are wrong on purpose.
const PASSED_OVER: [&str; 9] =
    ["vendor", "node_modules", "target", "test", "tests", "testdata", "e2e", "scenarios", "reports"];
const DEEPEST: usize = 6;
const LARGEST_FILE: u64 = 16 << 20;
/// Where `make build-installer` writes it.
const INSTALL: &str = "dist/install.yaml";

/// Each path starts at the repository's root.
pub struct Project {
    /// The CRDs, or one file with the whole install.
    pub manifests: Vec<PathBuf>,
    pub sample: Sample,
    pub program: PathBuf,
    /// How to test the install too, if that is not in one file.
    pub advice: Option<String>,
}

pub struct Sample {
    pub file: PathBuf,
    pub object: Value,
}

pub enum Finding {
    NoOperator,
    /// Each says what is missing, and how to make it.
    Incomplete(Vec<String>),
    Whole(Box<Project>),
}

/// A file of Kubernetes objects.
struct Manifest {
    path: PathBuf,
    objects: Vec<Value>,
}

impl Manifest {
    /// A template or a damaged file is none.
    fn read(root: &Path, path: &Path) -> Option<Self> {
        let is_yaml = path.extension().is_some_and(|end| end == "yaml" || end == "yml");
        root.join(path).metadata().ok().filter(|file| is_yaml && file.len() <= LARGEST_FILE)?;
        let file = File::parse_as_kubectl(path, &fs::read(root.join(path)).ok()?).ok()?;
        Some(Self { path: path.into(), objects: file.documents.iter().map(|node| node.value()).collect() })
    }

    /// A kustomize patch names a CRD, and defines no kind.
    fn defined_kinds(&self) -> impl Iterator<Item = (&str, &str)> {
        let crds = self.objects.iter().filter(|object| object["kind"] == "CustomResourceDefinition");
        crds.filter_map(|crd| crd["spec"]["group"].as_str().zip(crd["spec"]["names"]["kind"].as_str()))
    }

    fn is_whole_install(&self) -> bool {
        self.defined_kinds().next().is_some() && self.objects.iter().any(|object| object["kind"] == "Deployment")
    }

    fn is_under(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.path.to_string_lossy().contains(word))
    }
}

pub fn kind_of(object: &Value) -> Option<(&str, &str)> {
    Some((object["apiVersion"].as_str()?.split_once('/')?.0, object["kind"].as_str()?))
}

fn files_in(root: &Path) -> Vec<PathBuf> {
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

pub fn find(root: &Path) -> Finding {
    let files = files_in(root);
    let all: Vec<_> = files.iter().filter_map(|path| Manifest::read(root, path)).collect();
    let (chosen, rendering) = (definitions(&all), how_to_render(&files));
    if chosen.is_empty() {
        let is_operator = files.iter().any(|path| path == Path::new("PROJECT"))
            || files.iter().any(|path| is_crd_template(root, path));
        let how = rendering.unwrap_or("make manifests".into());
        return if is_operator {
            Finding::Incomplete(vec![format!("no CRD was found: run `{how}`")])
        } else {
            Finding::NoOperator
        };
    }
    let kinds: Vec<_> = chosen.iter().flat_map(|file| file.defined_kinds()).collect();
    match (sample(&all, &kinds), program(root, &files)) {
        (Ok(sample), Ok(program)) => {
            let advice = rendering.filter(|_| !chosen[0].is_whole_install());
            let advice = advice.map(|how| format!("to test its RBAC and webhooks too, run `{how}` first"));
            let manifests = chosen.iter().map(|file| file.path.clone()).collect();
            Finding::Whole(Box::new(Project { manifests, sample, program, advice }))
        }
        (sample, program) => Finding::Incomplete(sample.err().into_iter().chain(program.err()).collect()),
    }
}

fn is_crd_template(root: &Path, path: &Path) -> bool {
    path.iter().any(|part| part == "templates")
        && fs::read_to_string(root.join(path)).is_ok_and(|text| text.contains("kind: CustomResourceDefinition"))
}

/// A whole install if there is one. Otherwise each kind's CRD once, as a chart may hold a copy.
fn definitions(all: &[Manifest]) -> Vec<&Manifest> {
    let installs = all.iter().filter(|file| file.is_whole_install());
    if let Some(install) = installs.min_by_key(|file| (file.path != Path::new(INSTALL), file.path.as_os_str().len())) {
        return vec![install];
    }
    let mut chosen: Vec<&Manifest> = Vec::new();
    for file in all.iter().sorted_by_key(|file| !file.path.starts_with("config/crd")) {
        let is_new = |kind| chosen.iter().all(|known| !known.defined_kinds().contains(&kind));
        if file.defined_kinds().next().is_some() && file.defined_kinds().all(is_new) {
            chosen.push(file);
        }
    }
    chosen
}

fn how_to_render(files: &[PathBuf]) -> Option<String> {
    let kustomize =
        files.iter().find(|path| path.ends_with("default/kustomization.yaml")).map(|path| ("kubectl kustomize", path));
    let helm =
        || files.iter().find(|path| path.ends_with("Chart.yaml")).map(|path| ("helm template --include-crds", path));
    let (tool, file) = kustomize.or_else(helm)?;
    Some(format!("mkdir -p dist && {tool} ./{} > {INSTALL}", file.parent()?.display()))
}

/// That of the kind with the most samples, which is likely the main one. Of those, the plainest that says anything.
fn sample(all: &[Manifest], kinds: &[(&str, &str)]) -> Result<Sample, String> {
    let is_own = |object: &&Value| {
        kind_of(object).is_some_and(|kind| kinds.contains(&kind)) && object["metadata"]["name"].is_string()
    };
    let found: Vec<_> = all.iter().filter_map(|file| Some((file, file.objects.iter().find(is_own)?))).collect();
    let counts = found.iter().counts_by(|(_, object)| kind_of(object));
    let best = found.iter().min_by_key(|(file, object)| {
        let (is_empty, popularity) = (object["spec"].is_null(), std::cmp::Reverse(counts[&kind_of(object)]));
        (
            is_empty,
            !file.is_under(&["sample", "example"]),
            popularity,
            !file.path.starts_with("config"),
            object.to_string().len(),
        )
    });
    let names = kinds.iter().map(|(_, kind)| kind).join(" or ");
    best.map(|(file, object)| Sample { file: file.path.clone(), object: (*object).clone() })
        .ok_or(format!("no sample was found: save a {names} under config/samples"))
}

/// A project's `bin` holds the tools that its Makefile downloads too.
fn program(root: &Path, files: &[PathBuf]) -> Result<PathBuf, String> {
    let is_program = |path: &&PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_named = ["manager", "operator", "controller"].iter().any(|word| name.ends_with(word));
        is_named && root.join(path).metadata().is_ok_and(|file| file.permissions().mode() & 0o111 != 0)
    };
    let mains =
        files.iter().filter(|path| path.ends_with("main.go") && (path.starts_with("cmd") || path.iter().count() == 1));
    let main = mains.min_by_key(|path| path.iter().count()).and_then(|path| path.parent()).unwrap_or(Path::new("cmd"));
    let found =
        files.iter().filter(is_program).min_by_key(|path| (*path != Path::new("bin/manager"), path.iter().count()));
    found
        .cloned()
        .ok_or(format!("no program was found: run `CGO_ENABLED=0 go build -o bin/manager ./{}`", main.display()))
}
