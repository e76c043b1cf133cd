//! Devices that are always ready.

use std::{cell::RefCell, rc::Rc};

use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rustix::io::Errno;

use super::{Device, READABLE, Readiness, WRITABLE};
use crate::{Event, TaskId, linux::kernel::events::Events};

/// The standard output or error of the first process, or of this task, with whether it is the latter.
pub struct Output(pub Rc<Events>, pub Option<(TaskId, bool)>);

impl Device for Output {
    fn readiness(&self) -> Readiness {
        Readiness { events: WRITABLE, ..Readiness::default() }
    }

    fn read(&self, _: usize) -> Result<Vec<u8>, Errno> {
        Err(Errno::BADF)
    }

    fn write(&self, bytes: &[u8]) -> Result<usize, Errno> {
        self.0.push(match self.1 {
            Some((task, is_error)) => Event::Printed(task, is_error, bytes.to_vec()),
            None => Event::Output(bytes.to_vec()),
        });
        Ok(bytes.len())
    }

    fn mode(&self) -> Option<u16> {
        Some(libc::S_IFIFO as u16 | 0o600)
    }
}

/// `/dev/random` and `/dev/urandom`.
pub struct RandomDevice(pub Rc<RefCell<ChaCha8Rng>>);

impl Device for RandomDevice {
    fn readiness(&self) -> Readiness {
        Readiness { events: READABLE | WRITABLE, ..Readiness::default() }
    }

    fn read(&self, most: usize) -> Result<Vec<u8>, Errno> {
        let mut bytes = vec![0; most.min(32 << 20)];
        self.0.borrow_mut().fill_bytes(&mut bytes);
        Ok(bytes)
    }

    fn write(&self, bytes: &[u8]) -> Result<usize, Errno> {
        Ok(bytes.len())
    }

    fn mode(&self) -> Option<u16> {
        None
    }
}
