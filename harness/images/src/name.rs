//! An image's name, as a pod gives it.

use std::net::Ipv4Addr;

use oci_spec::distribution::Reference;

use crate::error::ImageError;

pub struct Name {
    pub given: String,
    /// With the default registry and tag filled in.
    pub reference: Reference,
}

impl Name {
    pub fn parse(given: &str) -> Result<Self, ImageError> {
        match given.parse() {
            Ok(reference) => Ok(Self { given: given.to_owned(), reference }),
            Err(cause) => Err(ImageError::Name { image: without_login(given), cause: cause.to_string() }),
        }
    }

    /// Always with a tag or a digest, or Docker would take a name such as `db` for the start of an image's id.
    pub fn for_docker(&self) -> String {
        let is_bare = self.given.rsplit('/').next().is_some_and(|last| !last.contains(':'));
        format!("{}{}", self.given, if is_bare { ":latest" } else { "" })
    }

    pub fn is_on_loopback(&self) -> bool {
        let host = self.reference.registry().split(':').next().unwrap_or_default();
        host == "localhost" || host.parse::<Ipv4Addr>().is_ok_and(|address| address.is_loopback())
    }
}

/// People do write `user:password@registry/repository`.
fn without_login(given: &str) -> String {
    let login_end = given.rfind('/').and_then(|slash| given[..slash].rfind('@'));
    login_end.map_or_else(|| given.to_owned(), |end| format!("***{}", &given[end..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loopback_host_counts_as_one() {
        let is_on_loopback = |given| Name::parse(given).unwrap().is_on_loopback();
        assert_eq!(["localhost/a", "localhost:5000/a", "127.0.0.2:1/a"].map(is_on_loopback), [true; 3]);
        assert_eq!(["localhost.invalid/a", "127.0.0.1.invalid/a", "localhost:5000"].map(is_on_loopback), [false; 3]);
    }

    #[test]
    fn docker_is_always_given_a_tag() {
        let asked = ["db", "localhost:1/db", "db:2"].map(|given| Name::parse(given).unwrap().for_docker());
        assert_eq!(asked, ["db:latest", "localhost:1/db:latest", "db:2"]);
    }
}
