//! Reads the files of an uncompressed tar where they lie, so that no name in it is ever used on disk.

use std::{
    cell::Cell,
    collections::BTreeMap,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use tar::{Archive, EntryType};

use crate::{
    digest::sha256,
    error::{ContentError, Failure, damaged},
    limits::{HeaderGuard, Limits, MAX_DOCUMENT, MAX_HEADERS, Tally},
    rooted::clean,
};

/// A run of bytes in a file.
#[derive(Clone)]
pub struct Extent {
    pub file: PathBuf,
    pub offset: u64,
    pub size: u64,
}

impl Extent {
    pub fn open(&self) -> io::Result<impl Read> {
        let mut file = File::open(&self.file)?;
        file.seek(SeekFrom::Start(self.offset))?;
        Ok(file.take(self.size))
    }
}

#[derive(Default)]
pub struct Tarball {
    files: BTreeMap<PathBuf, Extent>,
    /// `docker save` writes a layer once, and links to it where it comes again.
    links: BTreeMap<PathBuf, PathBuf>,
}

impl Tarball {
    /// Reads the headers alone.
    pub fn open(file: &Path, limits: Limits) -> Result<Self, Failure> {
        let source = File::open(file).map_err(ContentError::Unreadable)?;
        let length = source.metadata()?.len();
        let (mut tarball, mut tally, allowance) = (Self::default(), Tally::new(limits), Cell::new(MAX_HEADERS));
        let mut archive = Archive::new(HeaderGuard { source, allowance: &allowance });
        for (index, entry) in archive.entries_with_seek().map_err(damaged)?.enumerate() {
            let no_tar = || ContentError::Unreadable(io::Error::other("it is not a tar")).into();
            let entry = entry.map_err(|error| if index == 0 { no_tar() } else { damaged(error) })?;
            allowance.set(MAX_HEADERS);
            tally.add_entry()?;
            let path = clean(&entry.path().map_err(damaged)?);
            let (offset, size) = (entry.raw_file_position(), entry.size());
            match (entry.header().entry_type(), entry.link_name().map_err(damaged)?) {
                (EntryType::Regular, _) if offset.saturating_add(size) > length => {
                    return Err(damaged("it is cut short"));
                }
                (EntryType::Regular, _) => _ = tarball.files.insert(path, Extent { file: file.into(), offset, size }),
                (EntryType::Link, Some(target)) => _ = tarball.links.insert(path, clean(&target)),
                (EntryType::Symlink, Some(target)) => {
                    let target = clean(&path.with_file_name("").join(target));
                    tarball.links.insert(path, target);
                }
                _ => {}
            }
        }
        Ok(tarball)
    }

    pub fn find(&self, path: &str) -> Result<&Extent, Failure> {
        let wanted = clean(Path::new(path));
        let found = self.files.get(self.links.get(&wanted).unwrap_or(&wanted));
        found.ok_or_else(|| damaged(format!("it lacks {path}")))
    }

    pub fn has(&self, path: &str) -> bool {
        self.find(path).is_ok()
    }

    /// A blob is checked against the digest that it is named for.
    pub fn read(&self, path: &str) -> Result<Vec<u8>, Failure> {
        let extent = self.find(path)?;
        if extent.size > MAX_DOCUMENT {
            return Err(damaged(format!("{path} is too long")));
        }
        let mut bytes = Vec::new();
        extent.open().and_then(|mut source| source.read_to_end(&mut bytes)).map_err(ContentError::Unreadable)?;
        if path.strip_prefix("blobs/sha256/").is_some_and(|digest| digest != sha256(&bytes)) {
            return Err(damaged(format!("{path} does not match its digest")));
        }
        Ok(bytes)
    }
}
