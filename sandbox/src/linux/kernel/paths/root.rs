//! A container's root, with no namespace: the tracer follows each path itself, and gives the host the file that it ends at.
//!
//! The image is never written to. Before a folder is changed it is made anew among the changes, with a placeholder for
//! each of its entries: a link to that entry in the image. So a removal needs no record, and a listing no merging.

use std::{
    cmp::Reverse,
    collections::VecDeque,
    ffi::{OsStr, OsString},
    fs::{self, Permissions},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, symlink},
    },
    path::{Component, Path, PathBuf},
    rc::Rc,
};

use rustix::io::Errno;

use super::Space;
use crate::{Container, Disk, Mount};

/// What a placeholder's target begins with. No other link among the changes does.
const PLACEHOLDER: &[u8] = b"/./././.";
const LISTINGS: &str = "listings";
const MOST_LINKS: u32 = 40;
const DEVICES: [&str; 5] = ["null", "zero", "full", "random", "urandom"];
/// The sandbox answers for these.
const SPECIAL: [&str; 6] = ["/proc", "/sys", "/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

/// What a call does with the file at a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Look,
    /// It makes, removes or replaces the name.
    Entry,
    /// It changes the file, or makes it.
    Content,
}

pub struct Root {
    pub(super) image: PathBuf,
    pub(super) changes: PathBuf,
    pub(super) cache: PathBuf,
    /// Where the root is among the changes.
    top: PathBuf,
    pub(super) space: Rc<Space>,
    /// The innermost come first, and their paths have no links in them.
    pub mounts: Vec<Mount>,
    read_only: Vec<PathBuf>,
    pub disks: Vec<Disk>,
    pub user: (u32, u32),
}

/// `path` with `to` in place of its beginning `from`.
pub fn rebase(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    let rest = path.strip_prefix(from).ok()?;
    Some(if rest.as_os_str().is_empty() { to.into() } else { to.join(rest) })
}

pub(super) fn errno(error: io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}

/// A target that leads to the same place, and cannot be taken for a placeholder's.
pub fn as_link_target(target: &[u8]) -> Vec<u8> {
    [if target.starts_with(PLACEHOLDER) { &b"/"[..] } else { &[] }, target].concat()
}

fn names(path: &Path) -> impl DoubleEndedIterator<Item = OsString> {
    let named = path.components().filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir));
    named.map(|part| part.as_os_str().into())
}

/// A folder that cannot be read seems empty.
fn fill(folder: &Path, original: &Path) -> io::Result<()> {
    fs::read_dir(original).into_iter().flatten().flatten().try_for_each(|entry| {
        let target = [PLACEHOLDER, entry.path().as_os_str().as_bytes()].concat();
        symlink(OsStr::from_bytes(&target), folder.join(entry.file_name()))
    })
}

impl Root {
    pub fn new(container: Container, space: Rc<Space>) -> io::Result<Self> {
        let Container { image, changes, cache, mut mounts, read_only, disks, user } = container;
        let (image, changes) = (image.canonicalize()?, changes.canonicalize()?);
        let (top, devices) = (changes.join("root"), changes.join("dev"));
        fs::create_dir(&top)?;
        fs::create_dir_all(devices.join("shm"))?;
        fill(&top, &image)?;
        mounts.push(Mount { path: "/dev".into(), source: devices });
        mounts
            .extend(DEVICES.map(|name| Path::new("/dev").join(name)).map(|path| Mount { source: path.clone(), path }));
        mounts.sort_by_key(|mount| mount.path.components().count());
        let mut root =
            Self { image, changes, cache, top, space, mounts: Vec::new(), read_only: Vec::new(), disks, user };
        for Mount { path, source } in mounts {
            let path = if source.is_dir() { root.make_folder(&path)?.0 } else { root.make_file(&path)? };
            root.mounts.insert(0, Mount { path, source });
        }
        root.read_only =
            read_only.iter().map(|path| Ok(root.resolve(path, true, Need::Look)?.0)).collect::<io::Result<_>>()?;
        root.mounts.sort_by_key(|mount| Reverse(mount.path.components().count()));
        Ok(root)
    }

    /// With all that it is in. Gives its path with no links, and the host's.
    pub fn make_folder(&self, path: &Path) -> io::Result<(PathBuf, PathBuf)> {
        if let Ok((guest, Some(host))) = self.resolve(path, true, Need::Look)
            && host.is_dir()
        {
            return Ok((guest, host));
        }
        path.parent().map(|parent| self.make_folder(parent)).transpose()?;
        let (guest, host) = self.resolve(path, true, Need::Entry)?;
        let host = host.ok_or(Errno::ACCESS)?;
        fs::create_dir(&host).map(|()| (guest, host))
    }

    /// An empty one, so that a listing has its name.
    fn make_file(&self, path: &Path) -> io::Result<PathBuf> {
        path.parent().map(|parent| self.make_folder(parent)).transpose()?;
        let (guest, host) = self.resolve(path, false, Need::Entry)?;
        if let Some(host) = host.filter(|host| host.symlink_metadata().is_err()) {
            fs::write(host, "")?;
        }
        Ok(guest)
    }

    /// What the link at `host` stands for, if it is a placeholder.
    fn in_image(&self, host: &Path, target: &Path) -> Option<PathBuf> {
        let rest = target.as_os_str().as_bytes().strip_prefix(PLACEHOLDER)?;
        host.starts_with(&self.top).then(|| OsStr::from_bytes(rest).into())
    }

    /// A folder that lists these names, and stands for one that the sandbox answers for.
    pub fn listing(&self, guest: &Path, names: impl IntoIterator<Item = String>) -> io::Result<PathBuf> {
        let folder = self.changes.join(LISTINGS).join(guest.to_string_lossy().replace('/', ":"));
        fs::create_dir_all(&folder)?;
        fs::read_dir(&folder)?.try_for_each(|entry| fs::remove_file(entry?.path()))?;
        names.into_iter().try_for_each(|name| symlink(".", folder.join(name))).map(|()| folder)
    }

    fn source_at(&self, guest: &Path) -> Option<PathBuf> {
        self.mounts.iter().find(|mount| mount.path.as_os_str() == guest.as_os_str()).map(|mount| mount.source.clone())
    }

    /// Gives the absolute path with no links in it, and the host's. That is `None` for one that the sandbox answers for.
    pub fn resolve(&self, path: &Path, follows: bool, need: Need) -> Result<(PathBuf, Option<PathBuf>), Errno> {
        let (mut guest, mut hosts, mut links) = (PathBuf::from("/"), vec![self.top.clone()], 0);
        let mut rest: VecDeque<_> = names(path).collect();
        while let Some(name) = rest.pop_front() {
            if name == ".." {
                hosts.truncate(hosts.len() - usize::from(guest.pop()));
                continue;
            }
            guest.push(&name);
            if SPECIAL.iter().any(|special| guest.as_os_str() == *special) {
                // It could lead back among the host's files.
                let is_inward = rest.iter().all(|name| name != "..");
                return if is_inward {
                    Ok((guest.iter().chain(rest.iter().map(|name| &**name)).collect(), None))
                } else {
                    Err(Errno::NOENT)
                };
            }
            let mut host = self.source_at(&guest).unwrap_or_else(|| hosts[hosts.len() - 1].join(&name));
            let mut target = host.read_link();
            if let Some(original) = target.as_deref().ok().and_then(|target| self.in_image(&host, target)) {
                (target, host) = (original.read_link(), original);
            }
            match target.map_err(errno) {
                Ok(_) if links == MOST_LINKS => return Err(Errno::LOOP),
                Ok(target) if follows || !rest.is_empty() => {
                    links += 1;
                    guest.pop();
                    if target.is_absolute() {
                        guest = "/".into();
                        hosts.truncate(1);
                    }
                    names(&target).rev().for_each(|name| rest.push_front(name));
                }
                Ok(_) | Err(Errno::INVAL) => hosts.push(host),
                Err(Errno::NOENT) if rest.is_empty() => hosts.push(host),
                Err(error) => return Err(error),
            }
        }
        let host = if need == Need::Look { hosts.pop() } else { Some(self.own(&guest, need).map_err(errno)?) };
        Ok((guest, host))
    }

    /// Takes the path out of the image, so that it can be changed.
    fn own(&self, path: &Path, need: Need) -> io::Result<PathBuf> {
        let (mut guest, mut host) = (PathBuf::from("/"), self.top.clone());
        for name in names(path) {
            guest.push(&name);
            host = self.source_at(&guest).unwrap_or_else(|| host.join(name));
            let Some(original) = host.read_link().ok().and_then(|target| self.in_image(&host, &target)) else {
                continue;
            };
            let file = original.symlink_metadata()?;
            if !file.is_dir() && need == Need::Entry {
                continue;
            }
            if file.is_file() {
                self.space.require(file.len())?;
            }
            fs::remove_file(&host)?;
            let mode = file.permissions().mode();
            if file.is_dir() {
                fs::create_dir(&host).and_then(|()| fill(&host, &original))?;
                fs::set_permissions(&host, Permissions::from_mode(mode | 0o700))?;
            } else if file.is_file() {
                fs::copy(&original, &host)?;
                fs::set_permissions(&host, Permissions::from_mode(mode | 0o600))?;
                self.space.note_made(&host.metadata()?);
            } else if file.is_symlink() {
                symlink(OsStr::from_bytes(&as_link_target(original.read_link()?.as_os_str().as_bytes())), &host)?;
            }
        }
        Ok(host)
    }

    /// The container's name for a path that the host has given.
    pub fn to_guest(&self, host: &Path) -> Option<PathBuf> {
        let top = Path::new("/");
        (self.mounts.iter().find_map(|mount| rebase(host, &mount.source, &mount.path)))
            .or_else(|| rebase(host, &self.top, top))
            .or_else(|| Some(host.strip_prefix(self.changes.join(LISTINGS)).ok()?.to_str()?.replace(':', "/").into()))
            .or_else(|| rebase(host, &self.image, top))
            .or_else(|| SPECIAL.iter().any(|special| host.starts_with(special)).then(|| host.into()))
    }

    /// Whether the host's path is the container's to change.
    pub fn is_own(&self, host: &Path) -> bool {
        let is_mounted = |mount: &Mount| host.starts_with(&mount.source) && !mount.source.starts_with("/dev");
        host.starts_with(&self.changes) || self.mounts.iter().any(is_mounted)
    }

    /// Names can be neither moved nor linked from one to another.
    pub fn mount_of(&self, guest: &Path) -> Option<usize> {
        self.mounts.iter().position(|mount| guest.starts_with(&mount.path))
    }

    /// If the path leads into a read-only mount, whether anything is there.
    pub fn is_read_only(&self, path: &Path, follows: bool) -> Option<bool> {
        self.read_only.first()?;
        let (guest, host) = self.resolve(path, follows, Need::Look).ok()?;
        let mount = self.mount_of(&guest).map_or(Path::new("/"), |at| &self.mounts[at].path);
        self.read_only.iter().any(|own| own == mount).then_some(host?.symlink_metadata().is_ok())
    }

    /// Its index among the disks.
    pub fn disk_of(&self, host: &Path) -> Option<usize> {
        self.disks.iter().position(|disk| host.starts_with(disk.folder()))
    }
}
