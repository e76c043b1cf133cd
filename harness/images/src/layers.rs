//! Lays an image's layers over each other in one folder.
//!
//! Every path is resolved inside the root first, and its last part is removed or made but never followed. Whatever
//! a layer says, the owner can read each file and change each folder, as root could.

use std::{
    cell::Cell,
    collections::BTreeSet,
    ffi::OsStr,
    fs::{self, File, Permissions},
    io::{self, BufReader, ErrorKind, Read},
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
};

use tar::{Archive, Entry, EntryType};

use crate::{
    compression::decompressed,
    digest::Hashing,
    error::{Failure, damaged},
    limits::{HeaderGuard, Limits, MAX_HEADERS, Tally},
    rooted::{self, what_is_at},
};

const WHITEOUT: &[u8] = b".wh.";
const OPAQUE: &[u8] = b".wh..wh..opq";

pub struct Unpacker<'a> {
    root: &'a Path,
    tally: Tally,
    /// What the current layer has made, with the folders above. A whiteout hides only what lower layers made.
    made: BTreeSet<PathBuf>,
    /// Devices and fifos, so that hard links to them are left out too.
    skipped: BTreeSet<PathBuf>,
}

impl<'a> Unpacker<'a> {
    pub fn new(root: &'a Path, limits: Limits) -> io::Result<Self> {
        make_folder(root, 0o755)?;
        Ok(Self { root, tally: Tally::new(limits), made: BTreeSet::new(), skipped: BTreeSet::new() })
    }

    /// `digest` is that of the layer uncompressed.
    pub fn apply(&mut self, layer: impl Read, digest: &str) -> Result<(), Failure> {
        self.made.clear();
        let mut tar = Hashing::new(decompressed(BufReader::with_capacity(64 << 10, layer)).map_err(damaged)?);
        let allowance = Cell::new(MAX_HEADERS);
        // Some tools do not pad the last entry. The digest shows whether more than that is missing.
        let source = tar.by_ref().chain(io::repeat(0).take(512 * 3));
        for entry in Archive::new(HeaderGuard { source, allowance: &allowance }).entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            allowance.set(u64::MAX);
            self.tally.add_entry()?;
            let path = rooted::clean(&entry.path().map_err(damaged)?);
            self.add(&path, &mut entry).map_err(|failure| blame(&path, failure))?;
            self.tally.copy(&mut entry, &mut io::sink())?;
            allowance.set(MAX_HEADERS);
        }
        self.tally.copy(&mut tar, &mut io::sink())?;
        if tar.digest() != digest {
            return Err(damaged(format!("a layer does not match its digest, {digest}")));
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, entry: &mut Entry<impl Read>) -> Result<(), Failure> {
        let kind = entry.header().entry_type();
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return Ok(()) };
        if kind == EntryType::XGlobalHeader || parent.iter().any(|part| part.as_bytes().starts_with(WHITEOUT)) {
            return Ok(());
        }
        let parent = rooted::resolve(self.root, parent)?;
        self.make_parents(&parent)?;
        if name.as_bytes() == OPAQUE {
            return Ok(self.hide_contents(&parent)?);
        }
        match name.as_bytes().strip_prefix(WHITEOUT) {
            Some(b"" | b"." | b"..") => Err(damaged(format!("the whiteout {path:?} names no file"))),
            Some(hidden) => Ok(self.hide(&parent.join(OsStr::from_bytes(hidden)))?),
            None => self.make(parent.join(name), entry),
        }
    }

    fn make(&mut self, place: PathBuf, entry: &mut Entry<impl Read>) -> Result<(), Failure> {
        let mode = entry.header().mode();
        match entry.header().entry_type() {
            EntryType::Directory => make_folder(&place, mode.map_err(damaged)?)?,
            // The oldest tars mark a folder in this way only.
            EntryType::Regular if entry.path_bytes().ends_with(b"/") => make_folder(&place, mode.map_err(damaged)?)?,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                rooted::remove(&place)?;
                let mut file = File::create_new(&place)?;
                self.tally.copy(entry, &mut file)?;
                file.set_permissions(file_permissions(mode.map_err(damaged)?))?;
            }
            EntryType::Symlink => {
                rooted::remove(&place)?;
                symlink(target_of(entry)?, &place)?;
            }
            EntryType::Link => self.hard_link(&target_of(entry)?, &place)?,
            _ => self.skip(&place)?,
        }
        self.made.insert(place);
        Ok(())
    }

    fn hard_link(&mut self, target: &Path, place: &Path) -> Result<(), Failure> {
        let target = rooted::clean(target);
        let folder = rooted::resolve(self.root, target.parent().unwrap_or(&target))?;
        let original = folder.join(target.file_name().unwrap_or_default());
        if original != place {
            rooted::remove(place)?;
        }
        match what_is_at(&original)? {
            Some(_) if original == place => Ok(()),
            // Not every system can link to a symlink without following it.
            Some(found) if found.is_symlink() => Ok(symlink(fs::read_link(original)?, place)?),
            Some(found) if found.is_file() => Ok(fs::hard_link(original, place)?),
            None if self.skipped.contains(&original) => Ok(self.skip(place)?),
            _ => Err(damaged(format!("a hard link leads to {target:?}, which is not a file in the image"))),
        }
    }

    fn skip(&mut self, place: &Path) -> io::Result<()> {
        self.skipped.insert(place.to_owned());
        rooted::remove(place)
    }

    /// A layer need not list the folders that its files are in.
    fn make_parents(&mut self, folder: &Path) -> Result<(), Failure> {
        let is_folder = |path: &Path| io::Result::Ok(what_is_at(path)?.is_some_and(|found| found.is_dir()));
        if self.made.contains(folder) && is_folder(folder)? {
            return Ok(());
        }
        let below_root: Vec<_> = folder.ancestors().take_while(|above| *above != self.root).collect();
        for above in below_root.into_iter().rev() {
            if !is_folder(above)? {
                self.tally.add_entry()?;
                make_folder(above, 0o755)?;
            }
            self.made.insert(above.to_owned());
        }
        Ok(())
    }

    fn hide(&self, place: &Path) -> io::Result<()> {
        match what_is_at(place)? {
            Some(_) if !self.made.contains(place) => rooted::remove(place),
            Some(found) if found.is_dir() => self.hide_contents(place),
            _ => Ok(()),
        }
    }

    fn hide_contents(&self, folder: &Path) -> io::Result<()> {
        let contents: Vec<_> = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
        contents.iter().try_for_each(|place| self.hide(place))
    }
}

/// A folder that is there keeps its contents. Anything else gives way, even a symlink to a folder.
fn make_folder(place: &Path, mode: u32) -> io::Result<()> {
    if !what_is_at(place)?.is_some_and(|found| found.is_dir()) {
        rooted::remove(place)?;
        fs::create_dir(place)?;
    }
    fs::set_permissions(place, Permissions::from_mode(mode & 0o1777 | 0o700))
}

/// With no setuid or setgid bit. The owner may run what anyone may.
fn file_permissions(mode: u32) -> Permissions {
    Permissions::from_mode(mode & 0o777 | if mode & 0o111 == 0 { 0o400 } else { 0o500 })
}

fn target_of(entry: &Entry<impl Read>) -> Result<PathBuf, Failure> {
    let target = entry.link_name().map_err(damaged)?.filter(|target| !target.as_os_str().is_empty());
    Ok(target.ok_or_else(|| damaged("a link has no target"))?.into_owned())
}

/// A name that no file can have is the image's fault, not the disk's.
fn blame(path: &Path, failure: Failure) -> Failure {
    match failure {
        Failure::Cache(error) if matches!(error.kind(), ErrorKind::InvalidFilename | ErrorKind::InvalidInput) => {
            damaged(format!("{:.200}: {error}", path.to_string_lossy()))
        }
        other => other,
    }
}
