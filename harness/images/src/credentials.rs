//! The user's login for a registry, from Docker's `config.json` or the credential helper that it names.

use std::{fs::File, io::BufReader, path::Path};

use docker_credential::{CredentialRetrievalError, DockerCredential, get_credential_from_reader};
use oci_client::secrets::RegistryAuth;

/// What `docker login` files Docker Hub under.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";
/// Azure's registries, which are the ones that give identity tokens, take one as this user's password.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";

pub struct Login {
    pub auth: RegistryAuth,
    /// Completes "it refused access …".
    pub description: String,
}

impl Login {
    /// A login that cannot be had is no error, since a public image needs none.
    pub fn find(docker_config: Option<&Path>, registry: &str) -> Self {
        let path = docker_config.map(|folder| folder.join("config.json"));
        let Some((file, path)) = path.and_then(|path| Some((File::open(&path).ok()?, path))) else {
            return Self::none("");
        };
        let path = path.display();
        let server = if registry == "docker.io" { DOCKER_HUB } else { registry };
        let (user, password) = match get_credential_from_reader(BufReader::new(file), server) {
            Ok(DockerCredential::UsernamePassword(user, password)) => (user, password),
            Ok(DockerCredential::IdentityToken(token)) => (TOKEN_USER.to_owned(), token),
            Err(CredentialRetrievalError::NoCredentialConfigured) => return Self::none(""),
            // This error's own text has all that the helper printed.
            Err(CredentialRetrievalError::HelperFailure { helper, .. }) => {
                return Self::none(&format!(" ({helper} gave none)"));
            }
            Err(CredentialRetrievalError::HelperCommunicationError) => {
                return Self::none(&format!(" (the credential helper that {path} names cannot be run)"));
            }
            Err(_) => return Self::none(&format!(" (the one from {path} cannot be read)")),
        };
        Self { auth: RegistryAuth::Basic(user, password), description: format!("with the login from {path}") }
    }

    fn none(why: &str) -> Self {
        Self { auth: RegistryAuth::Anonymous, description: format!("with no login{why}") }
    }
}
