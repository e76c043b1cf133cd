//! A folder that fails as a disk does: it can be full, and a power cut takes what was written and not synced.
//!
//! Only the contents of files are lost. Names, and writes through shared mappings, last at once.

use std::{
    cell::RefCell,
    collections::{BTreeMap, VecDeque, btree_map::Entry},
    fs::{File, Metadata},
    io,
    ops::Range,
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
    rc::Rc,
    time::{Duration, SystemTime},
};

/// Linux writes a page back by itself once it has been dirty for so long.
const WRITTEN_BACK_AFTER: Duration = Duration::from_secs(30);

/// Overwritten bytes are kept in memory, so all is written back before there are much more than twice so many.
const MOST_DIRTY: usize = 256 << 20;

/// When each file was last changed, by its inode.
pub(crate) type Times = Rc<RefCell<BTreeMap<u64, Duration>>>;

/// Its clones are the same disk. It outlives the sandboxes that use it.
#[derive(Clone, Debug)]
pub struct Disk {
    folder: Rc<Path>,
    state: Rc<RefCell<State>>,
}

#[derive(Debug, Default)]
struct State {
    is_full: bool,
    /// Those of the last sandbox that used it.
    times: Times,
    /// No fewer than the bytes that are kept.
    kept: usize,
    /// By inode, each file's path and its writes since it was last synced.
    dirty: BTreeMap<u64, (PathBuf, VecDeque<Undo>)>,
}

/// A file as it was before one write.
#[derive(Debug)]
struct Undo {
    at: Duration,
    length: u64,
    offset: u64,
    bytes: Vec<u8>,
}

impl State {
    fn make_room(&mut self, bytes: usize) {
        if self.kept > 2 * MOST_DIRTY {
            self.kept = self.dirty.values().flat_map(|(_, writes)| writes).map(|undo| undo.bytes.len()).sum();
            if self.kept > MOST_DIRTY {
                (self.dirty, self.kept) = (BTreeMap::new(), 0);
            }
        }
        self.kept += bytes;
    }
}

impl Disk {
    /// The folder must exist, and its path must have no links in it.
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), state: Rc::default() }
    }

    /// Where its files are.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// On a full disk no file can be made or can grow.
    pub fn set_full(&self, is_full: bool) {
        self.state.borrow_mut().is_full = is_full;
    }

    pub(crate) fn is_full(&self) -> bool {
        self.state.borrow().is_full
    }

    pub(crate) fn swap_times(&self, times: Times) -> Times {
        std::mem::replace(&mut self.state.borrow_mut().times, times)
    }

    /// Takes back the writes that had not reached it by this time of day. Gives how many those were.
    pub fn lose_power(&self, now: SystemTime) -> io::Result<usize> {
        let (now, mut lost) = (now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default(), 0);
        for (path, writes) in std::mem::take(&mut self.state.borrow_mut().dirty).into_values() {
            // A program may have made it read-only.
            let Ok(file) = File::options().write(true).open(path) else { continue };
            for undo in writes.iter().rev().take_while(|undo| undo.at + WRITTEN_BACK_AFTER > now) {
                file.write_all_at(&undo.bytes, undo.offset)?;
                file.set_len(undo.length)?;
                lost += 1;
            }
        }
        Ok(lost)
    }

    /// Before those bytes of the file are written. `link` is that of a descriptor, under `/proc`.
    pub(crate) fn note_write(&self, link: &Path, file: &Metadata, range: Range<u64>, now: Duration) -> io::Result<()> {
        let mut bytes = vec![0; range.end.min(file.len()).saturating_sub(range.start) as usize];
        if !bytes.is_empty() {
            File::open(link)?.read_exact_at(&mut bytes, range.start)?;
        }
        let mut state = self.state.borrow_mut();
        state.make_room(bytes.len());
        let (_, writes) = match state.dirty.entry(file.ino()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert((link.read_link()?, VecDeque::new())),
        };
        while writes.pop_front_if(|undo| undo.at + WRITTEN_BACK_AFTER <= now).is_some() {}
        writes.push_back(Undo { at: now, length: file.len(), offset: range.start, bytes });
        Ok(())
    }

    /// With no inode, of all its files.
    pub(crate) fn note_sync(&self, inode: Option<u64>) {
        let dirty = &mut self.state.borrow_mut().dirty;
        match inode {
            Some(inode) => drop(dirty.remove(&inode)),
            None => dirty.clear(),
        }
    }

    /// A file that takes another's place is written back first, as ext4 does it.
    pub(crate) fn note_rename(&self, from: &Path, to: &Path, replaces: bool) {
        self.state.borrow_mut().dirty.retain(|_, (path, _)| match path.strip_prefix(from) {
            Ok(rest) => {
                *path = to.iter().chain(rest).collect();
                !replaces
            }
            Err(_) => path != to,
        });
    }

    /// The two have changed places.
    pub(crate) fn note_exchange(&self, one: &Path, other: &Path) {
        self.state.borrow_mut().dirty.retain(|_, (path, _)| !path.starts_with(one) && !path.starts_with(other));
    }

    /// Its inode may be given to another file.
    pub(crate) fn note_removal(&self, path: &Path) {
        self.state.borrow_mut().dirty.retain(|_, (own, _)| own != path);
    }
}
