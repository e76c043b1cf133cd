//! Turns a container image into a folder, with no Docker and no root.
//!
//! An image comes from an archive, from Docker or from a registry, and [`ImageCache`] unpacks it once. Only images
//! for linux/amd64 are taken. Owners, times and extended attributes are not kept.
#![cfg_attr(not(feature = "registry"), allow(dead_code, reason = "it is for pulls"))]

mod accounts;
mod archive;
mod cache;
mod compression;
mod config;
#[cfg(feature = "registry")]
mod credentials;
mod digest;
mod docker;
mod error;
mod layers;
mod limits;
mod manifest;
mod name;
mod progress;
#[cfg(feature = "registry")]
mod registry;
mod rooted;
mod store;
mod tarball;
#[cfg(test)]
#[cfg(feature = "registry")]
mod tests;
mod work;

pub use accounts::account_of;
pub use cache::{ImageCache, Unpacked, cache_folder};
pub use config::ImageConfig;
pub use error::{ContentError, ImageError, RegistryError};
