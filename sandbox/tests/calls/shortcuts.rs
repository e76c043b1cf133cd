//! Stops that a program is spared, and that it cannot tell it was spared.

use std::{
    net::TcpStream,
    os::fd::AsRawFd,
    pin::Pin,
    sync::atomic::{AtomicI32, Ordering::SeqCst},
    task::{Context, Poll, Waker},
    time::Duration,
};

use libc::{EAGAIN, EFAULT, SYS_epoll_wait, SYS_read, SYS_write};
use shakedown_sandbox::Event;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::{
    raw::{Named, Word, nap, now, pipe},
    run::Run,
};

pub const TESTS: &[Named] = named![
    frequent_calls_come_to_need_no_stop,
    a_conversation_with_the_caller_keeps_every_byte_and_error,
    only_an_idle_monitor_oversleeps,
];

pub const PROGRAMS: &[Named] = named![echoer, monitor];

const ROUNDS: usize = 600;

fn frequent_calls_come_to_need_no_stop() {
    for (name, call, most) in [("frequent_wakes", "futex", 300), ("frequent_empty_reads", "read", 1900)] {
        let mut run = Run::of(name, 0);
        run.output_at_success();
        assert!(run.sandbox.call_counts()[call] < most, "{:?}", run.sandbox.call_counts());
    }
}

/// As in Go, all calls share one instruction.
#[inline(never)]
fn call(number: i64, first: i32, second: impl Word, third: i64) -> i64 {
    #[inline(never)]
    fn make(number: i64, first: i64, second: u64, third: i64) -> i64 {
        call_after!("mov rax, [rsp + 8]", number, first, second, third)
    }
    make(number, first.into(), second.word(), third)
}

fn echoer() {
    let stream = TcpStream::connect("10.0.0.9:80").unwrap();
    stream.set_nonblocking(true).unwrap();
    let (socket, epoll, mut event) = (stream.as_raw_fd(), sys!(epoll_create1, 0) as i32, [0_u32; 3]);
    sys!(epoll_ctl, epoll, libc::EPOLL_CTL_ADD, socket, &[libc::EPOLLIN as u32, 0, 0]);
    let mut buffer = [0_u8; 3000];
    for round in 0.. {
        sys!(epoll_wait, epoll, &mut event, 1, -1);
        assert_eq!(call(SYS_epoll_wait, epoll, &mut event, 1), 1);
        let last = loop {
            let count = call(SYS_read, socket, &mut buffer, if round % 2 == 0 { 3000 } else { 50 });
            if count <= 0 {
                break count;
            }
            if round % 100 == 99 {
                assert_eq!(call(SYS_write, socket, 8, count), -i64::from(EFAULT));
            }
            assert_eq!(call(SYS_write, socket, &buffer, count), count);
        };
        if last != -i64::from(EAGAIN) {
            return println!("{last}, then {}", call(SYS_write, socket, &buffer, 1));
        }
        (0..4).for_each(|_| assert_eq!(call(SYS_epoll_wait, epoll, &mut event, 1), 0));
    }
}

fn a_conversation_with_the_caller_keeps_every_byte_and_error() {
    let (mut run, mut context) = (Run::of("echoer", 0), Context::from_waker(Waker::noop()));
    run.step();
    let Some(Event::Dial(dial)) = run.events.pop() else { panic!("no dial after:\n{}", run.output) };
    let mut stream = dial.accept();
    for round in 0..ROUNDS {
        // Some are longer than a shortcut holds.
        let length = if round % 50 == 48 { 9000 } else { 1 + round % 70 };
        let sent: Vec<_> = (round..round + length).map(|number| (number % 251) as u8).collect();
        assert!(matches!(Pin::new(&mut stream).poll_write(&mut context, &sent), Poll::Ready(Ok(all)) if all == length));
        run.finish();
        let mut echo = [0; 10_000];
        let mut echo = ReadBuf::new(&mut echo);
        assert!(Pin::new(&mut stream).poll_read(&mut context, &mut echo).is_ready(), "{}", run.output);
        assert_eq!(echo.filled(), sent, "{}", run.output);
    }
    stream.reset();
    assert_eq!(run.output_at_success(), format!("{}, then {}\n", -libc::ECONNRESET, -libc::EPIPE));
    let counts = run.sandbox.call_counts();
    assert!(counts["read"] < ROUNDS as u64 && counts["write"] < ROUNDS as u64 / 2, "{counts:?}");
    assert!(counts["epoll_wait"] < ROUNDS as u64 * 4, "{counts:?}");
}

/// Prints how many milliseconds a nap takes, after so many rounds of napping and parking.
fn monitor() {
    static WORD: AtomicI32 = AtomicI32::new(0);
    let last_nap = |rounds, works: bool| {
        let round = |_| {
            works.then(|| sys!(getpid));
            sys!(futex, &WORD, libc::FUTEX_WAIT, WORD.load(SeqCst), &[0_i64, 1000]);
            let start = now();
            sys!(nanosleep, &[0_i64, 20_000]);
            (now() - start).as_millis() / 10 * 10
        };
        (0..rounds).map(round).fold(0, |_, took| took)
    };
    nap(1);
    show!(last_nap(5, false), last_nap(20, true));
    nap(200);
    show!(last_nap(20, false));
    // Another thread blocks in a call, as one does that a monitor has to relieve.
    let [blocks, _] = pipe(0);
    std::thread::spawn(move || {
        sys!(futex, &WORD, libc::FUTEX_WAIT, 0, &[1_i64, 0]);
        sys!(read, blocks, &mut [0_u8], 1);
    });
    let start = now();
    while now() - start < Duration::from_secs(1) {
        last_nap(1, false);
    }
    show!((now() - start).as_millis() / 10 * 10, last_nap(1, false));
}

fn only_an_idle_monitor_oversleeps() {
    let output = Run::of("monitor", 0).output_at_success();
    let took: Vec<_> = output.lines().filter_map(|line| line.rsplit(' ').next()).collect();
    assert_eq!(took, ["0", "0", "100", "1000", "0"]);
}
