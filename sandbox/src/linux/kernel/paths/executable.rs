//! What the host is to execute for a container's program.
//!
//! The host would look for a script's interpreter, and a binary's loader, among its own files. So the interpreter is
//! executed in the script's place, and a binary as a copy that names the container's loader by the host's path.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    io::{self, Read},
    os::unix::{
        ffi::OsStrExt,
        fs::{FileExt, MetadataExt},
    },
    path::{Path, PathBuf},
};

use rustix::io::Errno;

use super::root::{Need, Root, errno};

/// As much of a script's first line as Linux reads, and how many scripts it goes through.
const LONGEST_LINE: u64 = 256;
const MOST_SCRIPTS: u32 = 4;
/// A program header, as words: its type and flags, its offset, two addresses, its size in the file, and two more.
type Header = [u64; 7];

pub struct Executable {
    pub host: PathBuf,
    /// What `/proc/self/exe` then gives.
    pub guest: PathBuf,
    /// For a script, these take the place of the first argument.
    pub first_words: Vec<OsString>,
}

impl Executable {
    /// A copy is busy for a moment if another thread forked while this one was writing it.
    pub fn wait_while_busy() {
        #[allow(clippy::disallowed_methods, reason = "it waits for the host, and no program sees that")]
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

impl Root {
    /// `name` is as the program was named, and `path` the same from the root.
    pub fn executable(&self, name: &Path, path: &Path) -> Result<Executable, Errno> {
        let (mut path, mut first_words) = (path.to_owned(), Vec::<OsString>::new());
        for _ in 0..=MOST_SCRIPTS {
            let (guest, host) = self.resolve(&path, true, Need::Look)?;
            let host = host.ok_or(Errno::ACCESS)?;
            let (about, mut start) = (host.metadata().map_err(errno)?, Vec::new());
            if !about.is_file() || about.mode() & 0o111 == 0 {
                return Err(Errno::ACCESS);
            }
            let file = File::open(&host).map_err(errno)?;
            (&file).take(LONGEST_LINE).read_to_end(&mut start).map_err(errno)?;
            let Some(line) = start.strip_prefix(b"#!").and_then(|rest| rest.split(|byte| *byte == b'\n').next()) else {
                let host = if start.starts_with(b"\x7fELF\x02") { self.with_own_loader(host, &file)? } else { host };
                return Ok(Executable { host, guest, first_words });
            };
            let words = line.trim_ascii().splitn(2, |byte| b" \t".contains(byte));
            let words: Vec<OsString> = words.map(|word| OsStr::from_bytes(word.trim_ascii_start()).into()).collect();
            path = Path::new("/").join(&words[0]);
            let script = first_words.is_empty().then(|| name.into());
            first_words.splice(..0, words.into_iter().chain(script));
        }
        Err(Errno::LOOP)
    }

    /// Whether the host's path is that of a binary's copy.
    pub fn is_copy(&self, host: &Path) -> bool {
        host.ancestors().nth(2).is_some_and(|place| place == self.cache || place == self.changes)
            && !host.starts_with(self.changes.join("root"))
    }

    fn with_own_loader(&self, host: PathBuf, file: &File) -> Result<PathBuf, Errno> {
        let Some((place, header, named)) = loader_of(file).map_err(|_| Errno::NOEXEC)? else { return Ok(host) };
        let loader = self.resolve(&named, true, Need::Look)?.1.filter(|loader| loader.is_file()).ok_or(Errno::NOENT)?;
        if named.canonicalize().is_ok_and(|own| own == loader) {
            return Ok(host);
        }
        let about = file.metadata().map_err(errno)?;
        let identity = (&host, &loader, about.ino(), about.len(), about.mtime(), about.mtime_nsec());
        let is_own = self.is_own(&host) || self.is_own(&loader);
        let place_of_copies = if is_own { &self.changes } else { &self.cache };
        let folder =
            place_of_copies.join(format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(identity)));
        let copy = folder.join(host.file_name().ok_or(Errno::ACCESS)?);
        let make = || {
            if is_own {
                self.space.require(about.len())?;
            }
            // It gets its name only when whole, since other runs share the cache.
            let draft = folder.join(format!(".{}-{:?}", std::process::id(), std::thread::current().id()));
            fs::create_dir_all(&folder)?;
            let mut written = File::create(&draft)?;
            io::copy(&mut File::open(&host)?, &mut written)?;
            let (text, mut header) = ([loader.as_os_str().as_bytes(), b"\0"].concat(), header);
            (header[1], header[4]) = (about.len(), text.len() as u64);
            written.write_all_at(&text, about.len())?;
            written.write_all_at(bytemuck::bytes_of(&header), place)?;
            written.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
            if is_own {
                self.space.note_made(&written.metadata()?);
            }
            drop(written);
            fs::rename(draft, &copy)
        };
        if copy.exists() { Ok(copy) } else { make().map_err(errno).map(|()| copy) }
    }
}

/// Where the header that names it is, that header, and the name.
fn loader_of(file: &File) -> io::Result<Option<(u64, Header, PathBuf)>> {
    let mut start = [0_u64; 8];
    file.read_exact_at(bytemuck::bytes_of_mut(&mut start), 0)?;
    let (table, count) = (start[4], start[7] & 0xffff);
    for place in (0..count).map(|index| table.saturating_add(index * size_of::<Header>() as u64)) {
        let mut header = Header::default();
        file.read_exact_at(bytemuck::bytes_of_mut(&mut header), place)?;
        if header[0] as u32 == libc::PT_INTERP {
            let mut name = vec![0; header[4].clamp(1, 4096) as usize - 1];
            file.read_exact_at(&mut name, header[1])?;
            let name = name.split(|byte| *byte == 0).next().unwrap_or(&[]);
            return Ok(Some((place, header, OsStr::from_bytes(name).into())));
        }
    }
    Ok(None)
}
