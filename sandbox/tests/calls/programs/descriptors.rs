use libc::*;

use crate::raw::{MILLISECOND, Named, create, events, get, later, pipe, put, slow, text};

pub const ALL: &[Named] =
    named![pipes, full_pipes, copies_of_descriptors, event_files, polling, selecting, epoll_levels, epoll_edges, fifos];

fn pipes() {
    let (mut ends, mut count, mut buffer) = ([0; 2], 0, [0_u8; 6]);
    show!(sys!(pipe, &mut ends));
    let [reader, writer] = ends;
    later(move || _ = put(writer, "late"));
    show!(get(reader), get(writer), put(reader, "x"), sys!(lseek, reader, 0, SEEK_CUR));
    let pieces = [b"ab".as_ptr() as usize, 2, b"c".as_ptr() as usize, 1];
    show!(sys!(writev, writer, &pieces, 2), sys!(pwritev2, writer, &pieces, 2, -1, 0, 0));
    show!(sys!(ioctl, reader, FIONREAD, &mut count), count, sys!(ioctl, reader, TCGETS, &mut [0; 20]));
    let room = [buffer.as_mut_ptr() as usize, 1, buffer.as_mut_ptr() as usize + 3, 2];
    show!(sys!(readv, reader, &room, 2), sys!(preadv2, reader, &room, 2, -1, 0, 0), buffer);
    show!(
        sys!(ioctl, reader, FIONBIO, &1),
        get(reader),
        sys!(fcntl, reader, F_GETFL),
        sys!(fcntl, reader, F_GETPIPE_SZ)
    );
    show!(
        events(reader, 0),
        events(writer, 0),
        sys!(close, writer),
        events(reader, 0),
        get(reader),
        sys!(close, writer)
    );
    let [reader, writer] = pipe(0);
    show!(sys!(close, reader), events(writer, 0), put(writer, "x"), sys!(write, 1, 0, 1));
}

fn full_pipes() {
    let ([reader, writer], mut bytes) = (pipe(O_NONBLOCK), vec![7_u8; 1 << 20]);
    show!(sys!(write, writer, &bytes[..], 1 << 20), put(writer, "x"), events(writer, 0));
    show!(sys!(fcntl, writer, F_SETFL, 0), sys!(fcntl, reader, F_SETFL, 0));
    let reading = std::thread::spawn(move || {
        let reads = std::iter::repeat_with(|| sys!(read, reader, &mut bytes[..], 50_000));
        reads.take_while(|count| *count > 0).sum::<i64>()
    });
    show!(sys!(write, writer, &vec![0_u8; 1 << 20][..], 1 << 20), sys!(close, writer), reading.join());
}

fn copies_of_descriptors() {
    let [reader, writer] = pipe(O_CLOEXEC | O_NONBLOCK);
    let copies = [
        sys!(dup, writer),
        sys!(dup2, writer, 40),
        sys!(dup3, writer, 41, O_CLOEXEC),
        sys!(fcntl, writer, F_DUPFD, 42),
    ];
    show!(copies.map(|copy| (put(copy, "x"), sys!(fcntl, copy, F_GETFD))), get(reader));
    show!(sys!(close, writer), sys!(dup2, create(c"file"), copies[0]), put(copies[0], "y"), get(reader));
    show!(sys!(close_range, 40, 50, 0), get(reader), put(40, "x"));

    let (from, to, [reader, writer]) = (sys!(open, c"file", O_RDONLY), create(c"copy"), pipe(0));
    show!(sys!(sendfile, to, from, &mut 0_u64, 1), sys!(copy_file_range, from, 0, to, 0, 1, 0), std::fs::read("copy"));
    show!(sys!(splice, from, 0, to, 0, 1, 0), sys!(tee, from, writer, 1, 0), events(reader, 0));
    // Where a call to copy is declined, programs read and write.
    let mut piped = std::fs::File::create(format!("/dev/fd/{writer}")).unwrap();
    show!(std::io::copy(&mut std::fs::File::open("copy").unwrap(), &mut piped), get(reader));
    std::fs::write("/dev/stdout", "by name\n").unwrap();
}

fn event_files() {
    let take = |file| {
        let mut count = 0_u64;
        (sys!(read, file, &mut count, 8), count)
    };
    let (counter, semaphore) = (sys!(eventfd, 0), sys!(eventfd2, 2, EFD_SEMAPHORE | EFD_NONBLOCK));
    later(move || _ = sys!(write, counter, &5_u64, 8));
    show!(take(counter), events(counter, 0), take(semaphore), take(semaphore), take(semaphore));
    show!(sys!(write, semaphore, &(u64::MAX - 1), 8), events(semaphore, 0), sys!(write, semaphore, &1_u64, 8));
    show!(sys!(write, counter, &u64::MAX, 8), sys!(read, semaphore, &mut 0_u32, 4));
}

fn polling() {
    let ([reader, writer], asked) = (pipe(0), POLLIN.into());
    let mut entries = [[reader, asked], [-1, asked], [create(c"file") as i32, asked], [99, asked]];
    show!(slow(|| sys!(poll, &mut entries, 2, 10)), sys!(poll, &mut entries, 4, -1), entries.map(|[_, events]| events));
    let mut time = [0, 10 * MILLISECOND];
    show!(
        slow(|| sys!(ppoll, &mut entries, 1, &mut time, 0, 8)),
        time,
        sys!(ppoll, &mut entries, 1, &[0, -1_i64], 0, 8)
    );
    later(move || _ = put(writer, "x"));
    show!(sys!(ppoll, &mut entries, 1, 0, 0, 8), entries[0][1]);
}

fn selecting() {
    let [reader, writer] = pipe(0);
    let (mut reading, mut writing, mut time) = (1_u64 << reader, 1_u64 << writer, [0, 10_000_i64]);
    show!(sys!(select, 64, &mut reading, &mut writing, 0, 0), reading, writing >> writer);
    show!(slow(|| sys!(select, 64, &mut (1_u64 << reader), 0, 0, &mut time)), time);
    later(move || _ = sys!(close, writer));
    show!(sys!(pselect6, 64, &mut (1_u64 << reader), 0, 0, 0, 0), sys!(select, 64, &mut (1_u64 << 50), 0, 0, 0));
}

fn watch(epoll: i64, operation: i32, descriptor: i32, events: i32) -> i64 {
    sys!(epoll_ctl, epoll, operation, descriptor, &[events, 7, 8])
}

fn ready(epoll: i64, timeout: i32) -> Vec<[i32; 3]> {
    let mut found = [[0; 3]; 4];
    let count = sys!(epoll_wait, epoll, &mut found, 4, timeout);
    found[..count as usize].into()
}

fn epoll_levels() {
    let (epoll, outer, [reader, writer]) = (sys!(epoll_create, 1), sys!(epoll_create1, EPOLL_CLOEXEC), pipe(0));
    show!([EPOLL_CTL_MOD, EPOLL_CTL_ADD, EPOLL_CTL_ADD].map(|operation| watch(epoll, operation, reader, EPOLLIN)));
    show!([create(c"file") as i32, 99, epoll as i32].map(|descriptor| watch(
        epoll,
        EPOLL_CTL_ADD,
        descriptor,
        EPOLLIN
    )));
    show!(watch(outer, EPOLL_CTL_ADD, epoll as i32, EPOLLIN), watch(epoll, EPOLL_CTL_ADD, outer as i32, EPOLLIN));
    show!(slow(|| sys!(epoll_pwait, epoll, &mut [0; 3], 1, 10, 0, 8)), sys!(epoll_wait, epoll, &mut [0; 3], 0, 0));
    show!(slow(|| sys!(epoll_pwait2, epoll, &mut [0; 3], 1, &[0, 10 * MILLISECOND], 0, 8)));
    later(move || _ = put(writer, "x"));
    show!(ready(outer, -1), ready(epoll, 0), ready(epoll, 0));
    show!(watch(epoll, EPOLL_CTL_MOD, reader, EPOLLIN | EPOLLONESHOT), ready(epoll, 0), ready(epoll, 0));
    show!(watch(epoll, EPOLL_CTL_DEL, reader, 0), watch(epoll, EPOLL_CTL_ADD, reader, EPOLLIN), ready(epoll, 0));
    show!(sys!(close, reader), ready(epoll, 0));
}

fn epoll_edges() {
    let (epoll, [reader, writer], counter) = (sys!(epoll_create1, 0), pipe(0), sys!(eventfd2, 0, 0));
    show!(watch(epoll, EPOLL_CTL_ADD, reader, EPOLLIN | EPOLLET), put(writer, "ab"), ready(epoll, 0), ready(epoll, 0));
    let mut byte = [0];
    show!(text(sys!(read, reader, &mut byte, 1), &byte), ready(epoll, 0), put(writer, "c"), ready(epoll, 0));
    show!(sys!(close, writer), ready(epoll, 0), ready(epoll, 0));
    show!(watch(epoll, EPOLL_CTL_ADD, counter as i32, EPOLLIN | EPOLLET));
    show!([(); 2].map(|()| (sys!(write, counter, &1_u64, 8), ready(epoll, 0), ready(epoll, 0))));
}

fn fifos() {
    show!(sys!(mknod, c"fifo", S_IFIFO | 0o600, 0), sys!(open, c"fifo", O_WRONLY | O_NONBLOCK));
    let early = sys!(open, c"fifo", O_RDONLY | O_NONBLOCK);
    show!(events(early, 0), get(early), sys!(close, early));
    later(|| std::fs::write("fifo", "through").unwrap());
    show!(std::fs::read_to_string("fifo"));
}
