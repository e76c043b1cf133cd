//! The controllers of storage.

mod attacher;
mod binder;
mod ephemeral;
mod matching;
mod protection;
mod provisioner;
mod resizer;

pub use attacher::Attacher;
pub use binder::Binder;
pub use ephemeral::EphemeralVolumes;
pub use matching::{free_volumes, is_in_topology, reserved_volume};
pub use protection::StorageProtection;
pub use provisioner::Provisioner;
pub use resizer::Resizer;
