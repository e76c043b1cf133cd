//! Every name here is on loopback, and every cache, Docker and login is the test's own.

mod archives;
mod docker;
mod fixtures;
mod layers;
mod processes;
mod registry;
mod server;
mod settings;
