//! Paths as a process would see them if a folder were its root.
//!
//! A resolved path stays inside the root for as long as nobody else changes the folder. The cache is private, and
//! only the holder of a lock writes to an image.

use std::{
    ffi::OsString,
    fs::{self, Metadata},
    io::{self, ErrorKind},
    path::{Component, Path, PathBuf},
};

/// As in Linux.
const MAX_LINKS: usize = 40;
/// Removing a tree takes a file descriptor for each level, and macOS gives a process 256.
const MAX_DEPTH: usize = 128;

/// Relative, with `.` and `..` worked out by the text alone.
pub fn clean(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => clean.push(name),
            Component::ParentDir => _ = clean.pop(),
            _ => {}
        }
    }
    clean
}

/// Where `path` leads, as a path under `root` that has no symlink in it. It need not exist.
pub fn resolve(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let refusal = |why| Err(io::Error::new(ErrorKind::InvalidFilename, why));
    let mut pending: Vec<OsString> = path.iter().rev().map(Into::into).collect();
    let (mut inside, mut links) = (PathBuf::new(), 0);
    while let Some(step) = pending.pop() {
        match step.as_encoded_bytes() {
            b"/" => inside.clear(),
            b"." => {}
            b".." => _ = inside.pop(),
            _ => {
                let next = root.join(&inside).join(&step);
                if what_is_at(&next)?.is_some_and(|found| found.is_symlink()) {
                    links += 1;
                    pending.extend(fs::read_link(next)?.iter().rev().map(Into::into));
                } else {
                    inside.push(step);
                }
            }
        }
        if links > MAX_LINKS {
            return refusal("too many levels of symlinks");
        }
        if inside.iter().count() > MAX_DEPTH {
            return refusal("too many levels of folders");
        }
    }
    Ok(root.join(inside))
}

/// A symlink at the end is not followed.
pub fn what_is_at(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        found => found.map(Some),
    }
}

/// Removes whatever is there, if anything is, and follows no symlink.
pub fn remove(path: &Path) -> io::Result<()> {
    match what_is_at(path)? {
        Some(found) if found.is_dir() => fs::remove_dir_all(path),
        Some(_) => fs::remove_file(path),
        None => Ok(()),
    }
}
