//! Makes an image from a conda package, for a server whose makers publish none.
//!
//! The package is downloaded once, and its checksum is verified each time that it is used.

use std::{
    env,
    fs::{self, File},
    io::{self, Cursor},
    path::Path,
};

use ring::digest::{SHA256, digest};
use ruzstd::decoding::StreamingDecoder;
use shakedown_core::backend::Package;
use shakedown_images::cache_folder;
use tempfile::NamedTempFile;
use zip::ZipArchive;

use super::{error::PackageError, tool::curl};

/// Writes its files as a tar archive, which will do for the root of an image.
pub(super) async fn unpack_to(spec: &Package, archive: &Path) -> Result<(), PackageError> {
    if spec.architecture != env::consts::ARCH {
        return Err(PackageError::Architecture(spec.architecture));
    }
    let package = fetch(spec, &cache_folder().ok_or(PackageError::NoCache)?).await?;
    unpack(&package, archive).map_err(PackageError::Unpack)
}

/// A damaged copy in the cache is replaced.
async fn fetch(spec: &Package, cache: &Path) -> Result<Vec<u8>, PackageError> {
    let (url, wanted) = (spec.url, spec.sha256);
    let path = cache.join(url.rsplit('/').next().unwrap_or(url));
    if let Some(package) = fs::read(&path).ok().filter(|package| sha256(package) == wanted) {
        return Ok(package);
    }
    let unwritable = |cause| PackageError::Cache { folder: cache.into(), cause };
    // It gets its name only when whole, since another run may be reading the cache.
    let partial = fs::create_dir_all(cache).and_then(|()| NamedTempFile::new_in(cache)).map_err(unwritable)?;
    let options = ["--fail", "--silent", "--show-error", "--location", "--connect-timeout", "30", url, "--output"];
    if let Err(cause) = curl(options).args([partial.path()]).slow().run().await {
        return Err(PackageError::Download { url, path, cause: Box::new(cause) });
    }
    let package = fs::read(&partial).map_err(unwritable)?;
    match sha256(&package) {
        found if found == wanted => partial.persist(path).map(|_| package).map_err(|error| unwritable(error.error)),
        found => Err(PackageError::Checksum { url, found, wanted }),
    }
}

fn sha256(bytes: &[u8]) -> String {
    digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A `.conda` file is a zip archive, whose `pkg-….tar.zst` holds what is to be installed.
fn unpack(package: &[u8], archive: &Path) -> io::Result<()> {
    let mut zip = ZipArchive::new(Cursor::new(package))?;
    let name = zip.file_names().flatten().find(|name| name.starts_with("pkg-")).map(String::from);
    let name = name.ok_or(io::ErrorKind::InvalidData)?;
    let mut files = StreamingDecoder::new(zip.by_name(&name)?).map_err(io::Error::other)?;
    io::copy(&mut files, &mut File::create(archive)?).map(drop)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use ruzstd::encoding::{CompressionLevel, compress_to_vec};
    use tempfile::tempdir;
    use zip::{ZipWriter, write::SimpleFileOptions};

    use super::*;
    use shakedown_core::text::intern;

    /// One that curl finds in `folder`.
    fn published(folder: &Path, content: &[u8]) -> Package {
        fs::write(folder.join("server.conda"), content).unwrap();
        let url = intern(&format!("file://{}/server.conda", folder.display()));
        Package { url, sha256: intern(&sha256(content)), architecture: env::consts::ARCH }
    }

    #[tokio::test]
    async fn a_package_is_downloaded_only_if_the_cache_has_no_sound_copy() {
        let (origin, cache) = (tempdir().unwrap(), tempdir().unwrap());
        let package = published(origin.path(), b"sound");
        fs::write(cache.path().join("server.conda"), "damaged").unwrap();
        assert_eq!(fetch(&package, cache.path()).await.unwrap(), b"sound");
        drop(origin);
        assert_eq!(fetch(&package, cache.path()).await.unwrap(), b"sound");
    }

    #[tokio::test]
    async fn a_download_with_another_checksum_is_neither_used_nor_kept() {
        let (origin, cache) = (tempdir().unwrap(), tempdir().unwrap());
        let package = published(origin.path(), b"sound");
        published(origin.path(), b"altered");
        assert!(matches!(fetch(&package, cache.path()).await, Err(PackageError::Checksum { .. })));
        assert_eq!(fs::read_dir(&cache).unwrap().count(), 0);
    }

    #[test]
    fn the_files_are_unpacked_and_not_the_metadata() {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, content) in [("info-server.tar.zst", "metadata"), ("pkg-server.tar.zst", "files")] {
            zip.start_file(name, SimpleFileOptions::default()).unwrap();
            zip.write_all(&compress_to_vec(content.as_bytes(), CompressionLevel::Fastest)).unwrap();
        }
        let archive = NamedTempFile::new().unwrap();
        unpack(zip.finish().unwrap().get_ref(), archive.path()).unwrap();
        assert_eq!(fs::read_to_string(archive).unwrap(), "files");
    }
}
