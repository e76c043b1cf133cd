//! The file system as the program sees it: the host's, with mounts over it and with virtual times.

mod changes;
mod executable;
mod root;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    fs::Metadata,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    rc::Weak,
    sync::{self, Arc},
    time::{Duration, SystemTime},
};

pub use changes::Change;
pub use executable::Executable;
use parking_lot::Mutex;
pub use root::{Need, Root};

use root::rebase;

use super::files::{FileId, Inotify, PIPE_CAPACITY};
use crate::{
    Mount,
    pipe::{Pipe, SharedPipe},
};

pub struct FileSystem {
    mounts: Vec<Mount>,
    scratch: PathBuf,
    /// When the run began by the host's clock, and by the program's.
    real_start: Duration,
    start: Duration,
    /// When the program last changed each file, by its inode.
    times: RefCell<BTreeMap<u64, Duration>>,
    fifos: RefCell<BTreeMap<FileId, sync::Weak<Mutex<Pipe>>>>,
    pub watchers: RefCell<Vec<Weak<Inotify>>>,
    renames: Cell<u32>,
}

fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

impl FileSystem {
    pub fn new(mounts: Vec<Mount>, scratch: PathBuf, date: SystemTime) -> io::Result<Self> {
        let folder = scratch.metadata()?;
        Ok(Self {
            mounts,
            scratch,
            real_start: since_epoch(folder.created().or_else(|_| folder.modified())?),
            start: since_epoch(date),
            times: RefCell::default(),
            fifos: RefCell::default(),
            watchers: RefCell::default(),
            renames: 0.into(),
        })
    }

    /// Where a path leads, if it is under a mount.
    pub fn to_host(&self, path: &Path) -> Option<PathBuf> {
        self.mounts.iter().find_map(|mount| rebase(path, &mount.path, &mount.source))
    }

    pub fn to_program(&self, path: &Path) -> Option<PathBuf> {
        self.mounts.iter().find_map(|mount| rebase(path, &mount.source, &mount.path))
    }

    /// A file with this content, for the next call to open. Whoever has an earlier one open keeps it.
    pub fn make_up(&self, content: &[u8]) -> io::Result<PathBuf> {
        let path = self.scratch.join("made-up");
        _ = std::fs::remove_file(&path);
        std::fs::write(&path, content).map(|()| path)
    }

    /// Files from before the run keep their real time, by which Python and `make` tell what is up to date.
    pub fn time_of(&self, inode: u64, real: Duration) -> Duration {
        let unchanged = if real < self.real_start { real } else { self.start };
        self.times.borrow().get(&inode).copied().unwrap_or(unchanged)
    }

    pub fn set_time(&self, file: &Metadata, time: Duration) {
        self.times.borrow_mut().insert(file.ino(), time);
    }

    /// It is empty again once nobody has it open.
    pub fn fifo(&self, file: FileId) -> SharedPipe {
        let mut fifos = self.fifos.borrow_mut();
        let pipe = fifos.get(&file).and_then(sync::Weak::upgrade).unwrap_or_else(|| Pipe::shared(PIPE_CAPACITY, false));
        fifos.insert(file, Arc::downgrade(&pipe));
        pipe
    }
}
