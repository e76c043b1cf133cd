//! The discrete-event core. Nothing polls: an actor runs only when something has happened to it or
//! a time that it asked for has come, so a quiet cluster costs nothing.

mod actor;
mod agenda;
mod lag;
mod machines;
pub mod network_policy;
mod process;
mod real_container;
mod round_trip;
mod shared;
mod socket;
mod webhook;
mod webhook_server;
mod world;

pub use actor::{Actor, Context, later};
pub use machines::{DiskFate, DiskPlace, Event, Machines};
pub(crate) use process::KILLED;
pub use process::{Health, Process, ProcessId, Script, Supervision, VolumeName};
pub use real_container::{RealRun, Verdicts};
pub use round_trip::RoundTrip;
pub use shared::Shared;
pub use socket::Socket;
pub use webhook_server::{WebhookRequest, WebhookServer};
pub use world::World;
