//! Takes an image from what `docker save` wrote, or from an OCI layout in a tar.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, BufReader},
    os::unix::fs::{FileExt, MetadataExt},
    path::Path,
};

use oci_spec::distribution::Reference;

use crate::{
    compression::{Compression, decompressed},
    error::{ContentError, Failure, damaged},
    limits::Tally,
    manifest::{self, Descriptor, MAX_NESTING, Manifest, Platform, SavedImage},
    name::Name,
    store::{ImageId, Store},
    tarball::Tarball,
};

/// The first is always a whole name. The second may be a tag alone.
const NAME_ANNOTATIONS: [&str; 2] = ["io.containerd.image.name", "org.opencontainers.image.ref.name"];
/// Indexes that list each other many times over would otherwise take for ever.
const MAX_MANIFESTS: usize = 10_000;

/// One image for one platform, with the paths of its parts in the archive.
struct Listed {
    /// Its names, and the digests of the manifests that lead to it.
    labels: Labels,
    platform: Platform,
    config: String,
    layers: Vec<String>,
}

#[derive(Clone, Default)]
struct Labels {
    names: BTreeSet<String>,
    digests: BTreeSet<String>,
}

/// A plain tar shows its image's id after a few seeks. A compressed one must be read whole, so it gets an alias.
pub fn import(store: &Store, name: &Name, archive: &Path) -> Result<ImageId, Failure> {
    let mut source = open(archive).map_err(ContentError::Unreadable)?;
    if Compression::of(&mut source).map_err(ContentError::Unreadable)? == Compression::None {
        return import_tar(store, name, archive);
    }
    let fingerprint = fingerprint(source.get_ref()).map_err(ContentError::Unreadable)?;
    store.recall_or(&[&format!("archive {fingerprint} {}", name.reference)], |work| {
        let tar = work.join("archive.tar");
        let bar = store.progress.start("Reading", Some(source.get_ref().metadata()?.len()));
        let mut plain = decompressed(BufReader::new(bar.wrap_read(source))).map_err(damaged)?;
        Tally::new(store.limits).copy(&mut plain, &mut File::create(&tar)?)?;
        drop(bar);
        import_tar(store, name, &tar)
    })
}

pub fn import_tar(store: &Store, name: &Name, tar: &Path) -> Result<ImageId, Failure> {
    let mut listing = Listing { tarball: Tarball::open(tar, store.limits)?, images: Vec::new(), manifests: 0 };
    listing.read()?;
    let (image, tarball) = (choose(&listing.images, &name.reference)?, &listing.tarball);
    store.install(&tarball.read(&image.config)?, || {
        image.layers.iter().map(|path| tarball.find(path).cloned()).collect()
    })
}

fn open(archive: &Path) -> io::Result<BufReader<File>> {
    // To open a fifo would block.
    if !fs::metadata(archive)?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    File::open(archive).map(BufReader::new)
}

/// Times can be too coarse to show a change, so it has the last bytes too, where the checksum of the contents is.
fn fingerprint(file: &File) -> io::Result<String> {
    let (about, mut end) = (file.metadata()?, [0; 8]);
    file.read_at(&mut end, about.len().saturating_sub(8))?;
    let times = [about.mtime(), about.mtime_nsec(), about.ctime(), about.ctime_nsec()];
    Ok(format!("{} {} {} {times:?} {end:?}", about.dev(), about.ino(), about.len()))
}

struct Listing {
    tarball: Tarball,
    images: Vec<Listed>,
    manifests: usize,
}

impl Listing {
    /// Docker writes both lists, and either may have what the other lacks.
    fn read(&mut self) -> Result<(), Failure> {
        if self.tarball.has("manifest.json") {
            let saved: Option<Vec<SavedImage>> =
                manifest::parse("manifest.json", &self.tarball.read("manifest.json")?)?;
            for image in saved.into_iter().flatten() {
                let labels = Labels { names: image.repo_tags.into_iter().flatten().collect(), ..Labels::default() };
                self.add(labels, image.config, image.layers.unwrap_or_default())?;
            }
        }
        if self.tarball.has("index.json") {
            self.walk("index.json", Labels::default(), 0)?;
        }
        Ok(())
    }

    fn walk(&mut self, path: &str, labels: Labels, depth: usize) -> Result<(), Failure> {
        self.manifests += 1;
        if depth > MAX_NESTING || self.manifests > MAX_MANIFESTS {
            return Err(damaged("it has too many indexes"));
        }
        let Manifest { config, layers, manifests } = manifest::parse(path, &self.tarball.read(path)?)?;
        if let Some(config) = config {
            return self.add(labels, blob(&config), layers.iter().flatten().map(blob).collect());
        }
        for entry in manifests.into_iter().flatten() {
            // An index is saved whole, even if only one of its platforms was pulled.
            if !entry.is_attestation() && self.tarball.has(&blob(&entry)) {
                let mut labels = labels.clone();
                let name = NAME_ANNOTATIONS.iter().find_map(|key| entry.annotations.as_ref()?.get(*key));
                labels.names.extend(name.filter(|_| depth == 0).cloned());
                labels.digests.insert(entry.digest.clone());
                self.walk(&blob(&entry), labels, depth + 1)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, labels: Labels, config: String, layers: Vec<String>) -> Result<(), Failure> {
        if let Some(known) = self.images.iter_mut().find(|image| image.config == config) {
            known.labels.names.extend(labels.names);
            known.labels.digests.extend(labels.digests);
        } else if self.tarball.has(&config) {
            let platform = manifest::parse(&config, &self.tarball.read(&config)?)?;
            self.images.push(Listed { labels, platform, config, layers });
        }
        Ok(())
    }
}

fn blob(descriptor: &Descriptor) -> String {
    format!("blobs/{}", descriptor.digest.replacen(':', "/", 1))
}

fn choose<'a>(images: &'a [Listed], wanted: &Reference) -> Result<&'a Listed, ContentError> {
    let mut fitting: Vec<_> = images.iter().filter(|image| image.labels.fit(wanted)).collect();
    if fitting.is_empty() && is_one_image(images) {
        fitting = images.iter().collect();
    }
    match fitting.iter().filter(|image| image.platform.can_run()).min_by_key(|image| image.platform.is_variant()) {
        Some(image) => Ok(image),
        None if images.is_empty() => Err(ContentError::NoImage),
        None if fitting.is_empty() => Err(ContentError::NotNamed(images.iter().map(Listed::title).collect())),
        None => Err(ContentError::Platform(fitting.iter().map(|image| image.platform.to_string()).collect())),
    }
}

/// Whether they differ in their platforms alone.
fn is_one_image(images: &[Listed]) -> bool {
    let in_full = |name: &String| name.parse::<Reference>().map_or_else(|_| name.clone(), String::from);
    let names: BTreeSet<BTreeSet<_>> =
        images.iter().map(|image| image.labels.names.iter().map(in_full).collect()).collect();
    let runnable = images.iter().filter(|image| image.platform.can_run() && !image.platform.is_variant());
    names.len() <= 1 && runnable.count() <= 1
}

impl Listed {
    fn title(&self) -> String {
        self.labels.names.last().map_or_else(|| "one with no name".to_owned(), |name| name.escape_debug().to_string())
    }
}

impl Labels {
    fn fit(&self, wanted: &Reference) -> bool {
        let is_wanted = |name: &String| wanted.tag() == Some(name) || name.parse().as_ref() == Ok(wanted);
        match wanted.digest() {
            Some(digest) => self.digests.contains(digest),
            None => self.names.iter().any(is_wanted),
        }
    }
}
