//! Adds Shakedown's own program to an image, under the names that a system's pods run.
//!
//! The program is this very executable. Its loader and libraries go with it, so the image may be of any distribution.

use std::{
    collections::BTreeSet,
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use super::{Image, ImageRole, KindError, Site, tool::docker};
use crate::pod::COMMAND_FOLDER;

impl Site {
    pub(super) fn equipped(&self, role: ImageRole) -> Image {
        Image::own(format!("{}/{}:equipped", self.name, role.name))
    }

    /// The image that the role's pods run.
    pub async fn equip(&self, role: ImageRole) -> Result<Image, KindError> {
        if role.commands.is_empty() {
            return Ok(self.images.of(role));
        }
        let (image, context) = (self.equipped(role), self.file(role.name));
        if !context.exists() {
            write_context(&context, &self.program, &self.images.of(role), role.commands)?;
            self.begin();
            docker(["build", "--quiet", "--force-rm", &self.label(), "--tag", image.as_str()])
                .args([&context])
                .slow()
                .run()
                .await?;
            fs::remove_dir_all(context.join("files"))?;
        }
        Ok(image)
    }
}

fn write_context(folder: &Path, program: &Path, base: &Image, commands: &[(&str, &str)]) -> Result<(), KindError> {
    let home = Path::new(COMMAND_FOLDER);
    let (bin, lib) = (folder.join("files"), folder.join("files/lib"));
    fs::create_dir_all(&lib)?;
    let libraries = loaded_libraries().map_err(KindError::NoProgram)?;
    fs::copy(program, lib.join("shakedown")).map_err(KindError::NoProgram)?;
    let mut launcher = String::new();
    for (name, path) in libraries.iter().filter_map(|path| Some((path.file_name()?.to_str()?, path))) {
        fs::copy(path, lib.join(name))?;
        if name.starts_with("ld-") {
            launcher = format!("{0}/{name} --library-path {0} ", home.join("lib").display());
        }
    }
    let in_pod = format!(r#"exec {launcher}{COMMAND_FOLDER}/lib/shakedown in-pod "$@""#);
    for (name, line) in commands.iter().copied().chain([("in-pod", &*in_pod)]) {
        fs::write(bin.join(name), format!("#!/bin/sh\n{line}\n"))?;
        fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755))?;
    }
    let recipe = format!(
        "FROM {base}\nCOPY files {COMMAND_FOLDER}\nENV PATH={COMMAND_FOLDER}:$PATH\nENV RUST_LOG=shakedown=debug\nENTRYPOINT []\n"
    );
    Ok(fs::write(folder.join("Dockerfile"), recipe)?)
}

/// Only Linux has this file, and only its programs run in a pod.
fn loaded_libraries() -> io::Result<BTreeSet<PathBuf>> {
    let maps = fs::read_to_string("/proc/self/maps")?;
    let paths = maps.lines().filter_map(|line| Some(PathBuf::from(&line[line.find('/')?..])));
    Ok(paths.filter(|path| path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so"))).collect())
}
