//! Folders for work in progress. Each has a lock file, which the system releases when its holder dies.

use std::{
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use crate::{progress::Progress, rooted};

/// It is removed with its lock file when dropped.
pub struct WorkFolder {
    pub path: PathBuf,
    lock: File,
}

impl WorkFolder {
    /// Waits for any other thread or process that has it, and then it is empty.
    pub fn lock(path: &Path, progress: Progress) -> io::Result<Self> {
        loop {
            let lock = open_lock(path)?;
            match lock.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => {
                    let _bar = progress.start("Waiting for", None);
                    lock.lock()?;
                }
                Err(TryLockError::Error(error)) => return Err(error),
            }
            if let Some(folder) = Self::held_by(lock, path)? {
                rooted::remove(path)?;
                fs::create_dir(path)?;
                return Ok(folder);
            }
        }
    }

    /// Removes the folders in `parent` that nobody holds. What it cannot remove is left for the next sweep.
    pub fn sweep(parent: &Path) {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            let path = entry.path().with_extension("");
            if let Ok(lock) = open_lock(&path)
                && lock.try_lock().is_ok()
            {
                drop(Self::held_by(lock, &path));
            }
        }
    }

    /// The last holder removed the file that it had locked, and a lock on that one keeps nobody out.
    fn held_by(lock: File, path: &Path) -> io::Result<Option<Self>> {
        let inode = lock.metadata()?.ino();
        let is_current = rooted::what_is_at(&lock_path(path))?.is_some_and(|current| current.ino() == inode);
        if !is_current {
            return lock.unlock().map(|()| None);
        }
        Ok(Some(Self { path: path.to_owned(), lock }))
    }
}

impl Drop for WorkFolder {
    fn drop(&mut self) {
        _ = rooted::remove(&self.path);
        _ = fs::remove_file(lock_path(&self.path));
        // To close it is not enough while a child that another thread has forked shares it.
        _ = self.lock.unlock();
    }
}

fn lock_path(folder: &Path) -> PathBuf {
    folder.with_extension("lock")
}

fn open_lock(folder: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(lock_path(folder))
}
