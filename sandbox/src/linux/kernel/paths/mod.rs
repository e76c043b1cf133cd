//! The file system as the program sees it: the host's, with mounts over it and with virtual times.

mod changes;
mod executable;
mod root;
mod space;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    fs::Metadata,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    rc::{Rc, Weak},
    sync::{self, Arc},
    time::{Duration, SystemTime},
};

pub use changes::Change;
pub use executable::Executable;
use parking_lot::Mutex;
pub use root::{Need, Root, as_link_target};

use root::rebase;
pub use space::{BLOCK, Space, allocated};

use super::{
    events::Events,
    files::{FileId, Inotify, PIPE_CAPACITY},
};
use crate::{
    Disk, Mount,
    disk::Times,
    linux::host::MemoryFile,
    pipe::{Pipe, SharedPipe},
};

/// The device and the inode that containers are told, and when the host made the file, as it reuses inodes.
type Numbers = (u32, u64, Option<SystemTime>);

pub struct FileSystem {
    mounts: Vec<Mount>,
    pub space: Rc<Space>,
    /// The last one, with its content.
    made_up: RefCell<Option<(MemoryFile, Vec<u8>)>>,
    /// When the run began by the host's clock, and by the program's.
    real_start: Duration,
    start: Duration,
    /// When the program last changed each file, by its inode.
    times: Times,
    numbers: RefCell<BTreeMap<FileId, Numbers>>,
    last_number: Cell<u64>,
    fifos: RefCell<BTreeMap<FileId, sync::Weak<Mutex<Pipe>>>>,
    pub watchers: RefCell<Vec<Weak<Inotify>>>,
    renames: Cell<u32>,
}

fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

impl FileSystem {
    pub fn new(mounts: Vec<Mount>, scratch: &Path, date: SystemTime, events: Rc<Events>) -> io::Result<Self> {
        let folder = scratch.metadata()?;
        Ok(Self {
            mounts,
            space: Space::new(events).into(),
            made_up: None.into(),
            real_start: since_epoch(folder.created().or_else(|_| folder.modified())?),
            start: since_epoch(date),
            times: Times::default(),
            numbers: RefCell::default(),
            last_number: 1.into(),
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
        let mut last = self.made_up.borrow_mut();
        let same = last.take().filter(|(_, earlier)| earlier == content);
        let file = same.map_or_else(|| MemoryFile::with(content).map(|file| (file, content.into())), Ok)?;
        Ok(last.insert(file).0.path())
    }

    /// Its files keep the times that the last sandbox gave them.
    pub fn adopt(&self, disk: &Disk) {
        let (earlier, mut folders) = (disk.swap_times(self.times.clone()), vec![disk.folder().to_owned()]);
        let keep = |file: Metadata| {
            let time = earlier.borrow().get(&file.ino()).copied();
            self.set_time(&file, time.unwrap_or(self.start));
            file.is_dir()
        };
        _ = disk.folder().metadata().map(keep);
        while let Some(folder) = folders.pop() {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            folders.extend(entries.filter(|entry| entry.metadata().is_ok_and(keep)).map(|entry| entry.path()));
        }
    }

    /// The host's numbers differ between runs, so files are numbered as they are met. `device` is for one that is new.
    pub fn number_of(&self, file: &Metadata, device: u32) -> (u32, u64) {
        let (mut numbers, made) = (self.numbers.borrow_mut(), file.created().ok());
        if let Some((device, inode, _)) = numbers.get(&file.into()).filter(|known| known.2 == made) {
            return (*device, *inode);
        }
        self.last_number.update(|number| number + 1);
        numbers.insert(file.into(), (device, self.last_number.get(), made));
        (device, self.last_number.get())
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
