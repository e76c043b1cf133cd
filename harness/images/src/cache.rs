//! Finds an image in the first place that has it.

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use indicatif::MultiProgress;

use crate::{
    archive,
    config::ImageConfig,
    docker::Docker,
    error::{Failure, ImageError},
    limits::Limits,
    manifest::{self, ConfigFile},
    name::Name,
    progress::Progress,
    store::{CONFIG, ImageId, ROOT, SCRATCH, Store},
};
#[cfg(feature = "registry")]
use crate::{credentials::Login, registry};

/// A private folder of unpacked images, which any number of threads and processes may share.
#[derive(Clone, Debug)]
pub struct ImageCache {
    folder: PathBuf,
    docker: Option<PathBuf>,
    docker_config: Option<PathBuf>,
    pub(crate) limits: Limits,
    /// How long Docker or a registry may be silent.
    pub(crate) timeout: Duration,
}

/// An image as a folder.
#[derive(Clone, Debug, Default)]
pub struct Unpacked {
    /// The canonical path of its files, which all its users share and none may change.
    ///
    /// Symlinks keep their targets, so they must be resolved inside this folder and never by the system.
    pub root: PathBuf,
    /// A folder beside `root` that lasts as long as it does, for what is derived from the image.
    pub scratch: PathBuf,
    /// How it asks to be run.
    pub config: ImageConfig,
}

impl ImageCache {
    /// The folder `images` in [`cache_folder`].
    pub fn of_user() -> Result<Self, ImageError> {
        Ok(Self::at(cache_folder().ok_or(ImageError::NoCache)?.join("images")))
    }

    /// A cache in `folder`, which is made private at first use. It uses the user's own Docker and logins.
    pub fn at(folder: PathBuf) -> Self {
        Self {
            folder,
            docker: Some("docker".into()),
            docker_config: folder_in("DOCKER_CONFIG").or_else(|| Some(env::home_dir()?.join(".docker"))),
            limits: Limits::default(),
            timeout: Duration::from_secs(15),
        }
    }

    /// Asks this program, or none, in place of the `docker` on the `PATH`.
    pub fn with_docker(self, program: Option<PathBuf>) -> Self {
        Self { docker: program, ..self }
    }

    /// Takes logins from the `config.json` in this folder, or from none, in place of `$DOCKER_CONFIG` or `~/.docker`.
    pub fn with_docker_config(self, folder: Option<PathBuf>) -> Self {
        Self { docker_config: folder, ..self }
    }

    /// The image that a pod calls `name`, unpacked. It blocks, and must not be called inside a tokio runtime.
    ///
    /// With an `archive`, it is the image of that name there, or the only one. Without, it is the first of:
    /// Docker's image of that name, the one that the name last stood for, and the registry's.
    ///
    /// An image may take 16 GiB in a million entries, over all its layers.
    pub fn get(&self, name: &str, archive: Option<&Path>, bars: &MultiProgress) -> Result<Unpacked, ImageError> {
        let name = Name::parse(name)?;
        let unpacked = self.unpack(&name, archive, Progress { bars, image: &name.given });
        let image = name.given;
        unpacked.map_err(|failure| match (failure, archive) {
            (Failure::Content(cause), Some(archive)) => ImageError::Archive { image, archive: archive.into(), cause },
            (Failure::Content(cause), None) => ImageError::Content { image, cause },
            (Failure::Docker(cause), _) => ImageError::Docker { image, cause },
            (Failure::Registry(cause), _) => {
                ImageError::Registry { image, registry: name.reference.registry().to_owned(), cause }
            }
            (Failure::Cache(cause), _) => ImageError::Cache { image, folder: self.folder.clone(), cause },
        })
    }

    fn unpack(&self, name: &Name, archive: Option<&Path>, progress: Progress) -> Result<Unpacked, Failure> {
        let store = Store::open(&self.folder, self.limits, progress)?;
        let id = match archive {
            Some(archive) => archive::import(&store, name, archive)?,
            None => self.find(&store, name)?,
        };
        let folder = store.folder_of(&id);
        let file: ConfigFile = manifest::parse("its configuration", &fs::read(folder.join(CONFIG))?)?;
        let root = folder.join(ROOT);
        let config = ImageConfig::new(file.config.unwrap_or_default(), &root)?;
        Ok(Unpacked { root, scratch: folder.join(SCRATCH), config })
    }

    fn find(&self, store: &Store, name: &Name) -> Result<ImageId, Failure> {
        let by_name = format!("name {}", name.reference);
        if let Some(docker) = self.docker.as_deref().map(|program| Docker { program, timeout: self.timeout })
            && let Some(id) = docker.id_of(name)
        {
            return store.recall_or(&[&format!("docker {id}"), &by_name], |work| docker.import(store, name, &id, work));
        }
        #[cfg(not(feature = "registry"))]
        return store.recall_or(&[&by_name], |_| Err(crate::RegistryError::NotBuilt.into()));
        #[cfg(feature = "registry")]
        store.recall_or(&[&by_name], |work| {
            let login = Login::find(self.docker_config.as_deref(), name.reference.registry());
            registry::pull(store, name, &login, self.timeout, work)
        })
    }
}

/// Where downloads are kept: `$SHAKEDOWN_CACHE_DIR`, or else `$XDG_CACHE_HOME/shakedown` or `~/.cache/shakedown`.
pub fn cache_folder() -> Option<PathBuf> {
    let shared = || folder_in("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    folder_in("SHAKEDOWN_CACHE_DIR").or_else(|| Some(shared()?.join("shakedown")))
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}
