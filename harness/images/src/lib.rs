//! Turns a container image into a folder, with no Docker and no root.
//!
//! An image comes from an archive, from Docker or from a registry, and [`ImageCache`] unpacks it once. Only images
//! for linux/amd64 are taken. Owners, times and extended attributes are not kept.

mod accounts;
mod archive;
mod cache;
mod compression;
mod config;
mod credentials;
mod digest;
mod docker;
mod error;
mod layers;
mod limits;
mod manifest;
mod name;
mod progress;
mod registry;
mod rooted;
mod store;
mod tarball;
#[cfg(test)]
mod tests;
mod work;

pub use accounts::account_of;
pub use cache::{ImageCache, Unpacked};
pub use config::ImageConfig;
pub use error::{ContentError, ImageError, RegistryError};
