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

const PAGE: u64 = 4096;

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

/// What becomes of one change at a power cut.
#[derive(Debug)]
enum Fate {
    /// These bytes were at its offset before.
    Lost(Vec<u8>),
    /// It was synced by itself, with the rest of its pages, up to this offset.
    Synced(u64),
    /// It gave the file a new length, which the journal keeps.
    Resized,
}

/// A file as it was before one write.
#[derive(Debug)]
struct Undo {
    at: Duration,
    length: u64,
    offset: u64,
    fate: Fate,
}

impl Undo {
    fn size(&self) -> usize {
        if let Fate::Lost(bytes) = &self.fate { bytes.len() } else { 0 }
    }
}

/// Takes back what was lost, latest first, and then puts back what was not. Gives how many writes were lost.
fn roll_back<'a>(file: &File, changes: impl Iterator<Item = &'a Undo>) -> io::Result<usize> {
    let (mut lasting, mut lost) = (Vec::new(), 0);
    for undo in changes {
        let length = file.metadata()?.len();
        match &undo.fate {
            Fate::Lost(bytes) => {
                file.write_all_at(bytes, undo.offset)?;
                file.set_len(undo.length)?;
                lost += 1;
            }
            Fate::Synced(end) => {
                let mut bytes = vec![0; length.min(*end).saturating_sub(undo.offset) as usize];
                file.read_exact_at(&mut bytes, undo.offset)?;
                lasting.push((undo.offset, Some(bytes)));
            }
            Fate::Resized => lasting.push((length, None)),
        }
    }
    for (offset, bytes) in lasting.into_iter().rev() {
        bytes.map_or_else(|| file.set_len(offset), |bytes| file.write_all_at(&bytes, offset))?;
    }
    Ok(lost)
}

impl State {
    fn make_room(&mut self, bytes: usize) {
        if self.kept > 2 * MOST_DIRTY {
            self.kept = self.dirty.values().flat_map(|(_, writes)| writes).map(Undo::size).sum();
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
            let Ok(file) = File::options().read(true).write(true).open(path) else { continue };
            lost += roll_back(&file, writes.iter().rev().take_while(|undo| undo.at + WRITTEN_BACK_AFTER > now))?;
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
        writes.push_back(Undo { at: now, length: file.len(), offset: range.start, fate: Fate::Lost(bytes) });
        Ok(())
    }

    /// Before a write that syncs only its own pages, or with no range a change of length. Earlier writes stay at risk.
    pub(crate) fn note_lasting(&self, file: &Metadata, range: Option<Range<u64>>, now: Duration) {
        let pages = |range: Range<u64>| (range.start / PAGE * PAGE, Fate::Synced(range.end.next_multiple_of(PAGE)));
        let (offset, fate) = range.map_or((0, Fate::Resized), pages);
        if let Some((_, writes)) = self.state.borrow_mut().dirty.get_mut(&file.ino()) {
            while writes.pop_front_if(|undo| undo.at + WRITTEN_BACK_AFTER <= now).is_some() {}
            writes.push_back(Undo { at: now, length: file.len(), offset, fate });
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_syncs_itself_and_a_new_length_last_and_the_writes_before_them_do_not() {
        let folder = tempfile::tempdir().unwrap();
        let (disk, path, link) = (Disk::new(folder.path()), folder.path().join("file"), folder.path().join("link"));
        let file = File::create(&path).unwrap();
        std::os::unix::fs::symlink(&path, &link).unwrap();
        let (state, now) = (|| file.metadata().unwrap(), Duration::ZERO);
        disk.note_write(&link, &state(), 0..4, now).unwrap();
        file.write_all_at(b"lost", 0).unwrap();
        disk.note_lasting(&state(), Some(PAGE..PAGE + 4), now);
        file.write_all_at(b"kept", PAGE).unwrap();
        disk.note_lasting(&state(), None, now);
        file.set_len(3 * PAGE).unwrap();
        disk.note_write(&link, &state(), PAGE..PAGE + 4, now).unwrap();
        file.write_all_at(b"over", PAGE).unwrap();

        assert_eq!(disk.lose_power(SystemTime::UNIX_EPOCH).unwrap(), 2);
        let bytes = std::fs::read(path).unwrap();
        assert_eq!((&bytes[..4], &bytes[4096..4100], bytes.len()), (&[0; 4][..], &b"kept"[..], 3 * 4096));
    }
}
