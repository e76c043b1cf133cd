//! The cache's folder.
//!
//! - `unpacked/<id>` has an image's `root`, `scratch` and `config.json`. It appears whole, by a rename.
//! - `aliases/` has a file for each name, Docker id and compressed archive, which holds the id of its image.
//! - `work/` has all that is not finished.
//!
//! An id is the digest of the configuration, and that has the digest of each layer. Those are checked, so no source
//! can put other files under an image's id.

use std::{
    fs::{self, DirBuilder, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
};

use crate::{
    digest::sha256,
    error::{ContentError, Failure, damaged},
    layers::Unpacker,
    limits::Limits,
    manifest::{self, ConfigFile},
    progress::Progress,
    rooted,
    tarball::Extent,
    work::WorkFolder,
};

pub const ROOT: &str = "root";
pub const SCRATCH: &str = "scratch";
pub const CONFIG: &str = "config.json";
const UNPACKED: &str = "unpacked";
const ALIASES: &str = "aliases";
const WORK: &str = "work";
const PRIVATE: u32 = 0o700;

#[derive(Clone, PartialEq)]
pub struct ImageId(String);

/// The cache, opened for getting one image.
pub struct Store<'a> {
    folder: PathBuf,
    pub limits: Limits,
    pub progress: Progress<'a>,
}

impl<'a> Store<'a> {
    /// Also removes what killed processes left.
    pub fn open(folder: &Path, limits: Limits, progress: Progress<'a>) -> io::Result<Self> {
        for part in [UNPACKED, ALIASES, WORK] {
            DirBuilder::new().recursive(true).mode(PRIVATE).create(folder.join(part))?;
        }
        if fs::metadata(folder)?.permissions().mode() & 0o777 != PRIVATE {
            fs::set_permissions(folder, Permissions::from_mode(PRIVATE))?;
        }
        WorkFolder::sweep(&folder.join(WORK));
        Ok(Self { folder: folder.canonicalize()?, limits, progress })
    }

    pub fn folder_of(&self, id: &ImageId) -> PathBuf {
        self.folder.join(UNPACKED).join(&id.0)
    }

    /// The image that the first of `aliases` stands for, or else the one that `fetch` installs with the help of an
    /// empty folder. All the aliases stand for it from then on.
    pub fn recall_or(
        &self,
        aliases: &[&str],
        fetch: impl FnOnce(&Path) -> Result<ImageId, Failure>,
    ) -> Result<ImageId, Failure> {
        let first = aliases.first().copied().unwrap_or_default();
        if let Some(id) = self.recall(first)
            && aliases.iter().all(|alias| self.recall(alias).as_ref() == Some(&id))
        {
            return Ok(id);
        }
        let work = self.work_folder(&format!("fetch-{}", sha256(first)))?;
        let id = self.recall(first).map_or_else(|| fetch(&work.path), Ok)?;
        for alias in aliases {
            let draft = work.path.join("alias");
            fs::write(&draft, &id.0)?;
            fs::rename(draft, self.file_of(alias))?;
        }
        Ok(id)
    }

    /// Unpacks the image that has this configuration. Its layers are asked for only if it is not there yet.
    pub fn install(
        &self,
        config: &[u8],
        layers: impl FnOnce() -> Result<Vec<Extent>, Failure>,
    ) -> Result<ImageId, Failure> {
        let ConfigFile { platform, rootfs, .. } = manifest::parse("its configuration", config)?;
        if !platform.can_run() {
            return Err(ContentError::Platform(vec![platform.to_string()]).into());
        }
        let id = ImageId(sha256(config));
        if self.has(&id) {
            return Ok(id);
        }
        let work = self.work_folder(&format!("unpack-{}", id.0))?;
        if !self.has(&id) {
            let draft = work.path.join("image");
            fs::create_dir_all(draft.join(SCRATCH))?;
            fs::write(draft.join(CONFIG), config)?;
            self.unpack(&layers()?, &rootfs.diff_ids.unwrap_or_default(), &draft.join(ROOT))?;
            // Someone may have deleted a part of an earlier copy.
            rooted::remove(&self.folder_of(&id))?;
            fs::rename(draft, self.folder_of(&id))?;
        }
        Ok(id)
    }

    fn unpack(&self, layers: &[Extent], digests: &[String], root: &Path) -> Result<(), Failure> {
        if layers.len() != digests.len() {
            let (found, listed) = (layers.len(), digests.len());
            return Err(damaged(format!("it has {found} layers, and its configuration lists {listed}")));
        }
        let bar = self.progress.start("Unpacking", Some(layers.iter().map(|layer| layer.size).sum()));
        let mut unpacker = Unpacker::new(root, self.limits)?;
        for (layer, digest) in layers.iter().zip(digests) {
            unpacker.apply(bar.wrap_read(layer.open()?), digest)?;
        }
        Ok(())
    }

    fn has(&self, id: &ImageId) -> bool {
        [ROOT, SCRATCH, CONFIG].iter().all(|part| self.folder_of(id).join(part).exists())
    }

    fn recall(&self, alias: &str) -> Option<ImageId> {
        fs::read_to_string(self.file_of(alias)).ok().map(ImageId).filter(|id| self.has(id))
    }

    fn file_of(&self, alias: &str) -> PathBuf {
        self.folder.join(ALIASES).join(sha256(alias))
    }

    fn work_folder(&self, name: &str) -> io::Result<WorkFolder> {
        WorkFolder::lock(&self.folder.join(WORK).join(name), self.progress)
    }
}
