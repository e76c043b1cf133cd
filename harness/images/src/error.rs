//! What can go wrong in getting an image, and what to do about it.

use std::{io, path::PathBuf};

use indicatif::BinaryBytes;

/// Why there is no folder for an image. No message holds a credential.
#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    /// The user has no home folder.
    #[error("there is no folder to keep images in: set SHAKEDOWN_CACHE_DIR")]
    NoCache,
    /// The name is not one that a pod could give.
    #[error(
        "{image:?} is not the name of an image ({cause}): write it as [registry/]repository[:tag][@digest], with the repository in lower case"
    )]
    Name {
        /// The name, without any password that was in it.
        image: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The archive, or the image in it, will not do.
    #[error("cannot take the image {image} from {}: {cause}", archive.display())]
    Archive {
        /// The image's name.
        image: String,
        /// The archive's path.
        archive: PathBuf,
        /// What is wrong with it.
        cause: ContentError,
    },
    /// The image that Docker or the registry has will not do.
    #[error("cannot use the image {image}: {cause}")]
    Content {
        /// The image's name.
        image: String,
        /// What is wrong with it.
        cause: ContentError,
    },
    /// Docker has the image, and did not hand it over.
    #[error(
        "Docker has the image {image}, but `docker save` failed ({cause}): pull or build it again, or give it as an archive"
    )]
    Docker {
        /// The image's name.
        image: String,
        /// What Docker said.
        cause: String,
    },
    /// The pull failed.
    #[error("cannot pull the image {image} from {registry}: {cause}")]
    Registry {
        /// The image's name.
        image: String,
        /// The registry's host and port.
        registry: String,
        /// How it failed.
        cause: RegistryError,
    },
    /// The cache's own files cannot be read or written.
    #[error(
        "cannot keep the image {image} in {} ({cause}): make room there, or set SHAKEDOWN_CACHE_DIR to another folder",
        folder.display()
    )]
    Cache {
        /// The image's name.
        image: String,
        /// The cache's folder.
        folder: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl ImageError {
    /// Whether the name, the archive or the image is at fault, and not the machine, the network or a login.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Name { .. } | Self::Archive { .. } | Self::Content { .. } => true,
            Self::Registry { cause, .. } => matches!(cause, RegistryError::NotFound),
            Self::NoCache | Self::Docker { .. } | Self::Cache { .. } => false,
        }
    }
}

/// What is wrong with an archive or an image.
#[derive(Debug, thiserror::Error)]
pub enum ContentError {
    /// The archive is missing, or is not a file.
    #[error("it cannot be read ({0}): name a file that `docker save` wrote, or an OCI layout in a tar")]
    Unreadable(io::Error),
    /// The archive lists no image.
    #[error("it holds no image: make it with `docker save`, not `docker export`, or as an OCI layout in a tar")]
    NoImage,
    /// The archive has other images, which are given.
    #[error("it holds several images and none has that name ({}): use one of those, or save it alone", .0.join(", "))]
    NotNamed(Vec<String>),
    /// The image is for other platforms, which are given.
    #[error("it is for {}, and only linux/amd64 can run: build or pull it with `--platform linux/amd64`", .0.join(", "))]
    Platform(Vec<String>),
    /// It breaks the format in the way that is given.
    #[error("it is damaged ({0}): build or save it again")]
    Damaged(String),
    /// It is over the limit that is given, in bytes.
    #[error("it takes more than the limit of {} when unpacked: use a smaller image", BinaryBytes(*.0))]
    TooLarge(u64),
    /// It is over the limit that is given.
    #[error("it has more than the limit of {0} files, folders and links: use a smaller image")]
    TooManyEntries(u64),
    /// `USER` gives a name that the image does not have.
    #[error("its USER names {name:?}, which is not in its {file}: add it there, or give a number")]
    NoAccount {
        /// Of the user or the group.
        name: String,
        /// Where it was looked for.
        file: &'static str,
    },
}

/// How a pull failed. What a server or a credential helper wrote is left out, since it may repeat a credential.
#[derive(Debug, thiserror::Error)]
pub enum RegistryError {
    /// There was no answer, for the reason that is given.
    #[error(
        "it cannot be reached ({0}): check the name, the network, HTTPS_PROXY and SSL_CERT_FILE, or give the image as an archive"
    )]
    Unreachable(String),
    /// It wants another login. The text says which was tried.
    #[error("it refused access {0}: check the name, and log in with `docker login`")]
    Refused(String),
    /// It has no such repository, tag or digest.
    #[error("it has no such image: check the name and the tag")]
    NotFound,
    /// The crate's feature `registry` is off.
    #[error("this build pulls nothing: turn on Shakedown's feature `servers`, or give the image as an archive")]
    NotBuilt,
    /// It limits pulls.
    #[error("it has had too many requests: wait, or log in with `docker login`")]
    RateLimited,
    /// What it sent is not what was asked for.
    #[error("what it sent does not match its digest: try again, or push the image again")]
    Digest,
    /// It answered with this HTTP status.
    #[error("it answered with HTTP status {0}: try again later, or give the image as an archive")]
    Status(u16),
    /// It does not keep to the protocol.
    #[error("{0}: check that it is a registry, or give the image as an archive")]
    Protocol(&'static str),
}

/// An [`ImageError`] that does not yet say which image it is about.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Content(#[from] ContentError),
    #[error("{0}")]
    Docker(String),
    #[error(transparent)]
    Registry(#[from] RegistryError),
    #[error(transparent)]
    Cache(#[from] io::Error),
}

pub(crate) fn damaged(how: impl ToString) -> Failure {
    // The text may quote an image's bytes, which must not drive the terminal.
    ContentError::Damaged(how.to_string().replace(char::is_control, "?")).into()
}
