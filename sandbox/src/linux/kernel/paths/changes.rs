//! What follows when the program changes a file: new times, and news for `inotify`.

use std::{
    fs::Metadata,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::Path,
    rc::Weak,
    time::Duration,
};

use super::FileSystem;
use crate::linux::kernel::files::when;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Created,
    Written,
    ClosedAfterWriting,
    Attributes,
    Removed,
    MovedFrom,
    MovedTo,
}

impl FileSystem {
    pub fn is_watched(&self) -> bool {
        self.watchers.borrow().iter().any(|watcher| watcher.strong_count() > 0)
    }

    /// `path` is the tracer's way to the file. `file` is from before the change, if that took the name away.
    pub fn note(&self, change: Change, path: &Path, file: &Metadata, now: Duration) {
        let is_last_name = file.is_dir() || file.nlink() <= 1;
        let (to_folder, to_file) = match change {
            Change::Created => (libc::IN_CREATE, 0),
            Change::Written => (libc::IN_MODIFY, libc::IN_MODIFY),
            Change::ClosedAfterWriting => (libc::IN_CLOSE_WRITE, libc::IN_CLOSE_WRITE),
            Change::Attributes => (libc::IN_ATTRIB, libc::IN_ATTRIB),
            Change::Removed => (libc::IN_DELETE, if is_last_name { libc::IN_DELETE_SELF } else { libc::IN_ATTRIB }),
            Change::MovedFrom => (libc::IN_MOVED_FROM, libc::IN_MOVE_SELF),
            Change::MovedTo => (libc::IN_MOVED_TO, 0),
        };
        match change {
            Change::Created if is_last_name => {
                self.numbers.borrow_mut().remove(&file.into());
                self.space.note_made(file);
            }
            Change::Removed if is_last_name => self.space.note_unnamed(file),
            _ => {}
        }
        if change == Change::Written || change == Change::Created && is_last_name {
            self.set_time(file, now);
        }
        let changes_folder = !matches!(change, Change::Written | Change::ClosedAfterWriting | Change::Attributes);
        if !changes_folder && !self.is_watched() {
            return;
        }

        // The path may be that of a descriptor.
        let path = if changes_folder { path.into() } else { path.canonicalize().unwrap_or_default() };
        let folder = path.parent().and_then(|folder| folder.metadata().ok());
        folder.iter().filter(|_| changes_folder).for_each(|folder| self.set_time(folder, now));
        self.renames.update(|count| count + u32::from(change == Change::MovedFrom));
        let cookie = when(matches!(change, Change::MovedFrom | Change::MovedTo), self.renames.get());
        for watcher in self.watchers.borrow().iter().filter_map(Weak::upgrade) {
            if let (Some(folder), Some(name)) = (&folder, path.file_name()) {
                watcher.notify(folder.into(), to_folder | when(file.is_dir(), libc::IN_ISDIR), cookie, name.as_bytes());
            }
            watcher.notify(file.into(), to_file, 0, &[]);
        }
    }
}
