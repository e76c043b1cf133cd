//! Makes an image of an operator's program, and of the libraries that it needs.

use std::{
    fs,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use serde_json::json;
use shakedown_core::backend::{Image, PROGRAM_FOLDER};

use super::{DockerHost, KindError, docker, tool::ldd};

const ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// That of the distroless images, which kubebuilder uses.
const USER: u32 = 65532;

impl DockerHost {
    pub(super) fn program_image(&self, program: &Path) -> Image {
        let tag = BuildHasherDefault::<DefaultHasher>::default().hash_one(program);
        Image::own(format!("{}/operator:{tag:x}", self.name))
    }

    pub(super) async fn build_program_image(&self, program: &Path) -> Result<Image, KindError> {
        let (image, root) = (self.program_image(program), self.file("operator"));
        // It fails for a program that needs none.
        let libraries = libraries_in(&ldd([program]).run().await.unwrap_or_default());
        let place = |path: &Path| {
            let inside = root.join("files").join(path.strip_prefix("/").unwrap_or(path));
            inside.parent().map_or(Ok(()), fs::create_dir_all).map(|()| inside)
        };
        let own = Path::new(PROGRAM_FOLDER);
        for (from, to) in libraries.iter().map(|path| (&**path, path.clone())).chain([(program, own.join("program"))]) {
            fs::copy(from, place(&to)?)?;
            fs::set_permissions(place(&to)?, fs::Permissions::from_mode(0o755))?;
        }
        fs::write(place(&own.join("kubeconfig"))?, kubeconfig())?;
        fs::write(place(Path::new("/etc/passwd"))?, format!("nonroot:x:{USER}:{USER}::/tmp:/\n"))?;
        fs::create_dir_all(root.join("files/tmp"))?;
        fs::set_permissions(root.join("files/tmp"), fs::Permissions::from_mode(0o1777))?;
        let search = json!(libraries.iter().filter_map(|path| path.parent()).unique().map(Path::display).join(":"));
        fs::write(
            root.join("Dockerfile"),
            format!("FROM scratch\nCOPY files /\nENV LD_LIBRARY_PATH={search}\nUSER {USER}\n"),
        )?;
        self.begin();
        docker(["build", "--quiet", "--force-rm", &self.label(), "--tag", image.as_str()])
            .args([&root])
            .slow()
            .run()
            .await?;
        fs::remove_dir_all(root)?;
        Ok(image)
    }
}

fn libraries_in(listing: &str) -> Vec<PathBuf> {
    listing.lines().filter_map(|line| Some(line[line.find('/')?..].rsplit_once(" (")?.0.into())).collect()
}

fn kubeconfig() -> String {
    let cluster =
        json!({"server": "https://kubernetes.default.svc", "certificate-authority": format!("{ACCOUNT}/ca.crt")});
    let file = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "pod",
        "clusters": [{"name": "pod", "cluster": cluster}],
        "users": [{"name": "pod", "user": {"tokenFile": format!("{ACCOUNT}/token")}}],
        "contexts": [{"name": "pod", "context": {"cluster": "pod", "user": "pod"}}],
    });
    file.to_string()
}
