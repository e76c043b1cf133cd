//! The ways in which a repository installs its operator: plain files, kustomize or Helm.

use std::{
    cmp::Reverse,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use itertools::Itertools;

use super::files::Manifest;

/// Where `make build-installer` writes it.
const BUILT: &str = "dist/install.yaml";
/// The folders that kubebuilder and its users keep a whole install in.
const OVERLAYS: [&str; 2] = ["default", "installation"];

pub enum Install {
    Files(Vec<PathBuf>),
    /// It is in no file yet.
    Rendered {
        command: String,
        text: String,
    },
}

/// A command that prints an install.
pub struct Rendering(Vec<String>);

impl Install {
    /// Whether one of its containers has a `command`, which takes the place of the image's entry point.
    pub fn overrides_entry_point(&self, root: &Path) -> bool {
        let files = match self {
            Self::Files(paths) => paths.iter().filter_map(|path| Manifest::read(root, path)).collect(),
            Self::Rendered { text, .. } => Vec::from_iter(Manifest::parse(Path::new(BUILT), text.as_bytes())),
        };
        let pods = files.iter().flat_map(|file| &file.objects).map(|object| &object["spec"]["template"]["spec"]);
        pods.filter_map(|pod| pod["containers"].as_array()).flatten().any(|container| container["command"].is_array())
    }
}

impl Rendering {
    pub fn all(root: &Path, files: &[PathBuf]) -> Vec<Self> {
        let folder = |file: &Path| Path::new(".").join(file.parent().unwrap_or(file)).to_string_lossy().into_owned();
        let command =
            |words: &[&str], file| Self(words.iter().map(ToString::to_string).chain([folder(file)]).collect());
        let is_overlay =
            |path: &&PathBuf| OVERLAYS.iter().any(|name| path.ends_with(Path::new(name).join("kustomization.yaml")));
        // Other charts make resources for the operator to run.
        let has_crds = |chart: &&PathBuf| {
            let mut own = files.iter().filter(|path| chart.parent().is_some_and(|folder| path.starts_with(folder)));
            chart.ends_with("Chart.yaml") && own.any(|path| has_crd(root, path))
        };
        let overlays = files.iter().filter(is_overlay).map(|file| command(&["kubectl", "kustomize"], file));
        overlays
            .chain(files.iter().filter(has_crds).map(|file| command(&["helm", "template", "--include-crds"], file)))
            .collect()
    }

    /// For a user to run.
    pub fn advice(&self) -> String {
        format!("mkdir -p dist && {} > {BUILT}", self.0.join(" "))
    }

    /// Gives the install and its objects, or why there is none.
    pub fn run(&self, root: &Path) -> Result<(Install, Manifest), String> {
        let command = self.0.join(" ");
        let output = Command::new(&self.0[0]).args(&self.0[1..]).current_dir(root).stdin(Stdio::null()).output();
        let output = output.map_err(|error| format!("cannot run `{command}`: {error}"))?;
        let manifest = Manifest::parse(Path::new(BUILT), &output.stdout).filter(|_| output.status.success());
        let complaint = String::from_utf8_lossy(&output.stderr);
        let manifest =
            manifest.ok_or_else(|| format!("`{command}` failed: {}", complaint.lines().last().unwrap_or_default()))?;
        Ok((Install::Rendered { command, text: String::from_utf8_lossy(&output.stdout).into() }, manifest))
    }
}

pub fn has_crd(root: &Path, path: &Path) -> bool {
    fs::read_to_string(root.join(path)).is_ok_and(|text| text.contains("kind: CustomResourceDefinition"))
}

/// Each kind's CRD once, as a chart may hold a copy.
pub fn definitions(all: &[Manifest]) -> Vec<&Manifest> {
    let mut chosen: Vec<&Manifest> = Vec::new();
    let rank = |file: &&Manifest| {
        (file.has_deployment(), !file.path.starts_with("config/crd"), Reverse(file.defined_kinds().count()))
    };
    for file in all.iter().sorted_by_key(rank) {
        let is_new = |kind| chosen.iter().all(|known| !known.defined_kinds().contains(&kind));
        if file.defined_kinds().next().is_some() && file.defined_kinds().all(is_new) {
            chosen.push(file);
        }
    }
    chosen
}

/// The likeliest first. What is rendered now fits the program better than a file of some release.
pub fn candidates(all: &[Manifest], rendered: Vec<Install>) -> Vec<Install> {
    let whole = all.iter().filter(|file| file.defined_kinds().next().is_some() && file.has_deployment());
    let (built, kept): (Vec<_>, Vec<_>) = whole.map(|file| &file.path).partition(|path| *path == Path::new(BUILT));
    let kept = kept.into_iter().min_by_key(|path| (path.as_os_str().len(), Reverse(*path)));
    let file = |path: &PathBuf| Install::Files(vec![path.clone()]);
    let crds: Vec<_> =
        definitions(all).into_iter().filter(|file| !file.has_deployment()).map(|file| file.path.clone()).collect();
    let bare = (!crds.is_empty()).then_some(Install::Files(crds));
    built.into_iter().map(file).chain(rendered).chain(kept.map(file)).chain(bare).collect()
}
