//! Counts what the programs add to files, and holds that to a limit, so that no run fills the host's disk.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
    fs::{self, File, Metadata},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::Path,
    rc::{Rc, Weak},
};

use rustix::io::Errno;

use crate::{
    FILE_LIMIT,
    linux::{
        host::Tracee,
        kernel::{events::Events, files::FileId},
    },
};

/// Even an empty file counts for one.
pub const BLOCK: u64 = 4096;
/// A mapping can fill a hole without a call, so files with holes are kept open and watched. Smaller holes than this, and
/// those of any more files, count as filled.
const SMALL_HOLE: u64 = 64 << 10;
const MOST_WATCHED: usize = 128;
/// So many files may lose their names before it is asked which of them are still open.
const MOST_UNNAMED: usize = 4096;

pub struct Space {
    pub limit: Cell<u64>,
    /// Below zero if they have removed more than they have made.
    added: Cell<i128>,
    /// What each file that they have touched counts for.
    sizes: RefCell<BTreeMap<FileId, u64>>,
    /// These keep their space until they are closed.
    unnamed: RefCell<BTreeSet<FileId>>,
    /// Each with the size of its holes.
    watched: RefCell<BTreeMap<FileId, (File, u64)>>,
    holders: RefCell<Vec<Weak<Tracee>>>,
    events: Rc<Events>,
}

pub fn allocated(file: &Metadata) -> u64 {
    file.blocks() * 512
}

impl Space {
    pub fn new(events: Rc<Events>) -> Self {
        Self {
            limit: FILE_LIMIT.into(),
            added: 0.into(),
            sizes: RefCell::default(),
            unnamed: RefCell::default(),
            watched: RefCell::default(),
            holders: RefCell::default(),
            events,
        }
    }

    /// A thread that may keep files open.
    pub fn add_holder(&self, tracee: &Rc<Tracee>) {
        let mut holders = self.holders.borrow_mut();
        holders.retain(|holder| holder.strong_count() > 0);
        holders.push(Rc::downgrade(tracee));
    }

    fn has_room(&self, bytes: u64) -> bool {
        self.added.get() + i128::from(bytes) <= self.limit.get().into()
    }

    pub fn require(&self, bytes: u64) -> Result<(), Errno> {
        if !self.has_room(bytes) {
            self.forget_closed();
        }
        if self.has_room(bytes) {
            return Ok(());
        }
        let limit = self.limit.get();
        let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
        let (shift, unit) =
            units.into_iter().find(|(shift, _)| limit.trailing_zeros() >= *shift).unwrap_or((0, "bytes"));
        self.events.tell_over_limit(format!("it wrote more than {} {unit} of files", limit >> shift));
        Err(Errno::NOSPC)
    }

    /// The first size that a file is given is what it had without the programs.
    fn set_size(&self, file: FileId, size: u64) {
        let before = self.sizes.borrow_mut().insert(file, size).unwrap_or(size);
        self.added.update(|added| added + i128::from(size) - i128::from(before));
    }

    /// What the file counts for, once it has so many bytes allocated and is so long.
    fn measure(&self, path: Option<&Path>, file: FileId, allocated: u64, length: u64) -> u64 {
        let (holes, mut watched) = (length.saturating_sub(allocated), self.watched.borrow_mut());
        let open = || File::options().read(true).custom_flags(libc::O_PATH).open(path?).ok();
        let known = watched.remove(&file).map(|(handle, _)| handle);
        match (holes > SMALL_HOLE && watched.len() < MOST_WATCHED).then(|| known.or_else(open)).flatten() {
            Some(handle) => {
                watched.insert(file, (handle, holes));
                allocated.max(BLOCK)
            }
            None => allocated.max(length).max(BLOCK),
        }
    }

    /// Takes note of how the file is now. `path` leads to it.
    pub fn observe(&self, path: Option<&Path>, file: &Metadata) {
        let (id, length) = (file.into(), if file.is_file() { file.len() } else { 0 });
        self.set_size(id, self.measure(path, id, allocated(file), length));
        match file.nlink() {
            0 => self.unnamed.borrow_mut().insert(id),
            _ => self.unnamed.borrow_mut().remove(&id),
        };
    }

    /// Before a call that allocates at most `growth` to the file, and leaves it so long.
    pub fn admit(&self, path: &Path, file: &Metadata, growth: u64, length: u64) -> Result<(), Errno> {
        self.observe(Some(path), file);
        let before = self.sizes.borrow().get(&file.into()).copied().unwrap_or(0);
        let size = self.measure(Some(path), file.into(), allocated(file).saturating_add(growth), length);
        if size > before {
            self.require(size - before)?;
        }
        self.set_size(file.into(), size);
        Ok(())
    }

    pub fn note_made(&self, file: &Metadata) {
        self.sizes.borrow_mut().entry(file.into()).or_default();
        self.observe(None, file);
    }

    /// `file` is from before it lost its last name.
    pub fn note_unnamed(&self, file: &Metadata) {
        if !self.sizes.borrow().contains_key(&file.into()) {
            self.set_size(file.into(), allocated(file));
        }
        self.unnamed.borrow_mut().insert(file.into());
        // To watch it is to keep its space.
        let is_watched = self.watched.borrow().contains_key(&file.into());
        if is_watched || self.unnamed.borrow().len().is_multiple_of(MOST_UNNAMED) {
            self.forget_closed();
        }
    }

    fn forget_closed(&self) {
        if self.unnamed.borrow().is_empty() {
            return;
        }
        let held = self.inodes_in_use();
        for file in self.unnamed.borrow_mut().extract_if(.., |file| !held.contains(&file.inode())) {
            self.set_size(file, 0);
            self.sizes.borrow_mut().remove(&file);
            self.watched.borrow_mut().remove(&file);
        }
    }

    fn inodes_in_use(&self) -> BTreeSet<u64> {
        let (mut inodes, mut seen) = (BTreeSet::new(), BTreeSet::new());
        for holder in self.holders.borrow().iter().filter_map(Weak::upgrade) {
            if !holder.is_reaped() && seen.insert(holder.process()) {
                let links = fs::read_dir(format!("/proc/{}/fd", holder.id())).into_iter().flatten().flatten();
                inodes.extend(links.filter_map(|link| link.path().metadata().ok()).map(|file| file.ino()));
                inodes.extend(holder.mappings().iter().map(|mapping| mapping.inode));
            }
        }
        inodes
    }

    /// Whether the thread that has just run has filled holes past the limit.
    pub fn is_overrun_by_mappings(&self) -> bool {
        let holes = self.watched.borrow().values().fold(0, |sum, (_, holes)| holes.saturating_add(sum));
        if holes == 0 || self.has_room(holes) {
            return false;
        }
        let files: Vec<_> = self.watched.borrow().values().filter_map(|(handle, _)| handle.metadata().ok()).collect();
        let before = self.added.get();
        // A call that was admitted may have yet to be made, so nothing is counted back here.
        let has_grown = |file: &&Metadata| self.sizes.borrow().get(&(*file).into()) < Some(&allocated(file));
        files.iter().filter(has_grown).for_each(|file| self.observe(None, file));
        self.added.get() > before && self.require(0).is_err()
    }
}
