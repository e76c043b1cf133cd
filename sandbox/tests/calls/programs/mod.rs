//! The programs that are compared. Each prints only what does not depend on timing or on the host.

mod descriptors;
mod files;
mod processes;
mod segments;
mod signals;
mod sockets;
mod threads;
mod time;

use crate::raw::Named;

pub fn all() -> Vec<Named> {
    [descriptors::ALL, files::ALL, processes::ALL, segments::ALL, signals::ALL, sockets::ALL, threads::ALL, time::ALL]
        .concat()
}
