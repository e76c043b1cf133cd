//! The same interface where no sandbox can be had, so that callers need no conditional code.

use std::{
    task::{Context, Poll},
    time::Duration,
};

use crate::{Config, Container, ContainerId, Datagram, Error, Event, Launch, Machine, State, Stream, TaskId};

/// Says why there is no sandbox here.
pub fn check_support() -> Result<(), Error> {
    Err(Error::Platform)
}

/// It cannot be made on this platform.
pub enum Sandbox {}

#[allow(missing_docs, reason = "they are documented where they can be called")]
impl Sandbox {
    pub fn start(_: Config, _: &mut impl rand::Rng) -> Result<Self, Error> {
        Err(Error::Platform)
    }

    pub fn idle(_: Machine, _: &mut impl rand::Rng) -> Result<Self, Error> {
        Err(Error::Platform)
    }

    pub fn set_file_limit(&mut self, _: u64) {
        match *self {}
    }

    pub fn add_container(&mut self, _: Container) -> Result<ContainerId, Error> {
        match *self {}
    }

    pub fn remove_container(&mut self, _: ContainerId) {
        match *self {}
    }

    pub fn memory_of(&self, _: ContainerId) -> u64 {
        match *self {}
    }

    pub fn launch(&mut self, _: ContainerId, _: &Launch) -> Result<TaskId, Error> {
        match *self {}
    }

    pub fn stop(&mut self, _: TaskId, _: i32) {
        match *self {}
    }

    pub fn kill(&mut self, _: TaskId) {
        match *self {}
    }

    pub fn run(&mut self, _: Duration) -> Result<State, Error> {
        match *self {}
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        match *self {}
    }

    pub fn poll_input(&self, _: &mut Context<'_>) -> Poll<()> {
        match *self {}
    }

    pub fn deliver(&mut self, _: Datagram) {
        match *self {}
    }

    pub fn connect(&mut self, _: std::net::IpAddr, _: u16) -> Option<Stream> {
        match *self {}
    }

    pub fn terminate(&mut self) {
        match *self {}
    }
}
