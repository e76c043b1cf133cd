//! Images, archives and a cache to put them in.

use std::{
    fs,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use flate2::write::GzEncoder;
use indicatif::{MultiProgress, ProgressDrawTarget};
use serde_json::{Value, json};
use tar::{Builder, EntryType, Header};
use tempfile::TempDir;

use crate::{ImageCache, ImageError, Unpacked, digest::sha256};

/// Never pulled: the tests that use it give an archive.
pub const NAME: &str = "localhost:1/app:1";

#[derive(Clone, Copy)]
pub struct Item<'a> {
    kind: EntryType,
    path: &'a str,
    /// Its contents, or a link's target.
    data: &'a [u8],
    mode: u32,
}

pub fn item<'a>(kind: EntryType, path: &'a str, data: &'a (impl AsRef<[u8]> + ?Sized)) -> Item<'a> {
    Item { kind, path, data: data.as_ref(), mode: 0o755 }
}

pub fn file<'a>(path: &'a str, contents: &'a (impl AsRef<[u8]> + ?Sized)) -> Item<'a> {
    item(EntryType::Regular, path, contents)
}

pub fn folder(path: &str) -> Item<'_> {
    item(EntryType::Directory, path, "")
}

pub fn symlink<'a>(path: &'a str, target: &'a str) -> Item<'a> {
    item(EntryType::Symlink, path, target)
}

pub fn hard_link<'a>(path: &'a str, target: &'a str) -> Item<'a> {
    item(EntryType::Link, path, target)
}

impl Item<'_> {
    pub fn mode(self, mode: u32) -> Self {
        Self { mode, ..self }
    }
}

/// Names go in as long names, which the builder does not check.
pub fn tar(items: &[Item]) -> Vec<u8> {
    let mut builder = Builder::new(Vec::new());
    let mut append = |kind, mode, data: &[u8]| {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(data.len() as u64);
        header.set_cksum();
        builder.append(&header, data).unwrap();
    };
    for item in items {
        append(EntryType::GNULongName, 0, item.path.as_bytes());
        let is_link = matches!(item.kind, EntryType::Link | EntryType::Symlink);
        if is_link {
            append(EntryType::GNULongLink, 0, item.data);
        }
        append(item.kind, item.mode, if is_link { &[] } else { item.data });
    }
    builder.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256(bytes))
}

pub fn descriptor(bytes: &[u8]) -> Value {
    json!({"digest": digest(bytes), "size": bytes.len()})
}

#[derive(Clone)]
pub struct Image {
    pub config: Value,
    pub layers: Vec<Vec<u8>>,
}

impl Image {
    pub fn of(layers: &[&[Item]]) -> Self {
        Self::of_tars(layers.iter().map(|items| tar(items)).collect())
    }

    pub fn of_tars(layers: Vec<Vec<u8>>) -> Self {
        let diff_ids: Vec<_> = layers.iter().map(|layer| digest(layer)).collect();
        Self { config: json!({"os": "linux", "architecture": "amd64", "rootfs": {"diff_ids": diff_ids}}), layers }
    }

    /// It has the one file `mark`.
    pub fn marked(mark: &str) -> Self {
        Self::of(&[&[file("mark", mark)]])
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.config[key] = value.into();
        self
    }

    pub fn config(&self) -> Vec<u8> {
        self.config.to_string().into()
    }

    pub fn manifest(&self) -> Vec<u8> {
        let layers: Vec<_> = self.layers.iter().map(|layer| descriptor(layer)).collect();
        json!({"schemaVersion": 2, "config": descriptor(&self.config()), "layers": layers}).to_string().into()
    }

    pub fn blobs(&self) -> Vec<Vec<u8>> {
        [vec![self.manifest(), self.config()], self.layers.clone()].concat()
    }
}

pub fn index(images: &[&Image]) -> Vec<u8> {
    let entry = |image: &&Image| {
        let mut entry = descriptor(&image.manifest());
        entry["platform"] = image.config.clone();
        entry
    };
    json!({"schemaVersion": 2, "manifests": images.iter().map(entry).collect::<Vec<_>>()}).to_string().into()
}

/// As `docker save` wrote it before version 25.
pub fn saved(images: &[(&str, &Image)]) -> Vec<u8> {
    let (mut files, mut listed) = (Vec::new(), Vec::new());
    for (name, image) in images {
        let config = format!("{}.json", sha256(image.config()));
        let layers: Vec<_> = image.layers.iter().map(|layer| format!("{}/layer.tar", sha256(layer))).collect();
        listed.push(json!({"Config": config, "RepoTags": [name], "Layers": layers}));
        files.push((config, image.config()));
        files.extend(layers.into_iter().zip(image.layers.clone()));
    }
    files.push(("manifest.json".to_owned(), json!(listed).to_string().into()));
    tar(&files.iter().map(|(path, bytes)| file(path, bytes)).collect::<Vec<_>>())
}

/// An OCI layout whose index gives these names to these manifests.
pub fn layout(named: &[(&str, &[u8])], blobs: &[Vec<u8>], others: &[Item]) -> Vec<u8> {
    let entry = |(name, manifest): &(&str, &[u8])| {
        let mut entry = descriptor(manifest);
        entry["annotations"] = json!({"org.opencontainers.image.ref.name": name});
        entry
    };
    let index = json!({"manifests": named.iter().map(entry).collect::<Vec<_>>()}).to_string();
    let paths: Vec<_> = blobs.iter().map(|blob| format!("./blobs/sha256/{}", sha256(blob))).collect();
    let blobs: Vec<_> = paths.iter().zip(blobs).map(|(path, blob)| file(path, blob)).collect();
    tar(&[&blobs, others, &[file("./index.json", &index)]].concat())
}

pub fn no_bars() -> MultiProgress {
    MultiProgress::with_draw_target(ProgressDrawTarget::hidden())
}

pub struct Fixture {
    home: TempDir,
    pub cache: ImageCache,
}

impl Fixture {
    pub fn new() -> Self {
        let home = TempDir::new().unwrap();
        let cache = ImageCache::at(home.path().join("cache"))
            .with_docker(Some(home.path().join("docker")))
            .with_docker_config(Some(home.path().into()));
        Self { home, cache }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    /// Another process writes it: a file cannot be run while a child of another test has it open for writing.
    pub fn script(&self, name: &str, body: &str) {
        let text = self.write("script", format!("#!/bin/sh\ncd '{}'\n{body}\n", self.home.path().display()));
        assert!(Command::new("cp").arg(text).arg(self.path(name)).status().unwrap().success());
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn get(&self, name: &str) -> Result<Unpacked, ImageError> {
        self.cache.get(name, None, &no_bars())
    }

    pub fn load(&self, name: &str, archive: &[u8]) -> Result<Unpacked, ImageError> {
        self.cache.get(name, Some(&self.write("archive", archive)), &no_bars())
    }

    pub fn unpack(&self, image: &Image) -> Result<Unpacked, ImageError> {
        self.load(NAME, &saved(&[(NAME, image)]))
    }

    pub fn count(&self, part: &str) -> usize {
        fs::read_dir(self.path("cache").join(part)).unwrap().count()
    }
}

#[track_caller]
pub fn mark(unpacked: Result<Unpacked, ImageError>) -> String {
    fs::read_to_string(unpacked.unwrap().root.join("mark")).unwrap()
}

#[track_caller]
pub fn fails(unpacked: Result<Unpacked, ImageError>, words: &str) -> ImageError {
    let error = unpacked.unwrap_err();
    assert!(error.to_string().contains(words), "{error}");
    error
}

/// A line for each file, symlink and empty folder.
pub fn tree(root: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    for entry in fs::read_dir(root).unwrap().map(Result::unwrap) {
        let (path, name) = (entry.path(), entry.file_name().into_string().unwrap());
        if path.is_symlink() {
            lines.push(format!("{name} -> {}", fs::read_link(path).unwrap().display()));
        } else if path.is_dir() {
            let below = Some(tree(&path)).filter(|below| !below.is_empty()).unwrap_or(vec![String::new()]);
            lines.extend(below.iter().map(|line| format!("{name}/{line}")));
        } else {
            lines.push(format!("{name}={}", fs::read_to_string(path).unwrap()));
        }
    }
    lines.sort();
    lines
}
