//! The file that a path has led to.

use std::{
    fs::Metadata,
    io,
    path::{Path, PathBuf},
};

use super::call::{Call, Failure};

pub struct Location {
    /// The path that the host must be given, if it is not the program's own.
    pub rewritten: Option<PathBuf>,
    /// The tracer's way to the same file.
    pub view: PathBuf,
    /// It is this descriptor's entry under `/proc/self/fd` or `/dev`.
    pub descriptor: Option<i32>,
    /// In a container, its own path with no links in it.
    pub guest: Option<PathBuf>,
    /// Whether the tracer is to follow a link at the end of its way.
    pub follows: bool,
    /// Where it leads, if it is a link of which the host would say otherwise.
    pub link: Option<PathBuf>,
    /// The host's way to it ends in a link, which the program is not to see.
    pub is_made_up: bool,
}

/// The parts of an absolute path, as far as they are text.
pub fn parts(path: &Path) -> Vec<&str> {
    path.iter().skip(1).map(|part| part.to_str().unwrap_or_default()).collect()
}

impl Location {
    pub fn as_it_is(view: PathBuf) -> Self {
        Self { rewritten: None, view, descriptor: None, guest: None, follows: true, link: None, is_made_up: false }
    }

    pub fn elsewhere(path: PathBuf) -> Self {
        Self { rewritten: Some(path.clone()), ..Self::as_it_is(path) }
    }

    pub fn made_up(call: &Call, content: &[u8]) -> Result<Self, Failure> {
        Ok(Self { is_made_up: true, ..Self::elsewhere(call.kernel.file_system.make_up(content)?) })
    }

    pub fn metadata(&self) -> io::Result<Metadata> {
        if self.follows { self.view.metadata() } else { self.view.symlink_metadata() }
    }
}

/// A descriptor that was opened for reading may be of the image, which is never changed.
pub fn is_own(call: &Call, descriptor: i32) -> bool {
    let path = call.descriptor_path(descriptor).read_link();
    call.process.root.as_ref().is_none_or(|root| path.map_or(true, |path| root.is_own(&path)))
}
