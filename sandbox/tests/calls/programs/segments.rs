use libc::*;

use crate::raw::{Named, child, get, pipe, put, status_of};

pub const ALL: &[Named] = named![shared_segments];

/// Its mode, its size, and how often it is attached.
fn about(segment: i64) -> (i64, [u32; 3]) {
    let mut words = [0_u32; 28];
    (sys!(shmctl, segment, IPC_STAT, &mut words), [words[5], words[12], words[22]])
}

fn shared_segments() {
    let (segment, [from, to]) = (sys!(shmget, IPC_PRIVATE, 5000, 0o600), pipe(0));
    let [first, second] = [0, SHM_RDONLY].map(|flags| sys!(shmat, segment, 0, flags));
    show!(about(segment), sys!(shmget, IPC_PRIVATE, 0, 0o600), sys!(shmat, segment, first, 0), sys!(shmat, -1, 0, 0));
    show!(sys!(shmctl, segment, IPC_RMID), about(segment));
    put(to, "shared");
    show!(status_of(child(|| sys!(read, from, first + 4500, 6) + 10 * i64::from(about(segment).1[2])), 0));
    show!(sys!(write, to, second + 4500, 6), get(from), about(segment));
    show!(sys!(shmdt, first), sys!(shmdt, first), about(segment), sys!(shmdt, second), about(segment));
}
