use std::sync::{
    Barrier, Mutex,
    atomic::{AtomicI32, Ordering::SeqCst},
    mpsc,
};

use libc::*;

use crate::raw::{MILLISECOND, Named, child, later, nap, now, slow, status_of};

pub const ALL: &[Named] = named![
    futex_waits,
    futex_queues,
    a_futex_between_processes,
    locks_and_channels,
    a_leader_that_ends_first,
    frequent_wakes,
    frequent_empty_reads
];

fn futex_waits() {
    let soon = || (now() + std::time::Duration::from_millis(10)).as_nanos() as i64;
    let until = |time: i64| sys!(futex, &0, FUTEX_WAIT_BITSET, 0, &[time / 1_000_000_000, time % 1_000_000_000], 0, -1);
    show!(sys!(futex, &0, FUTEX_WAIT, 1, 0), slow(|| sys!(futex, &0, FUTEX_WAIT, 0, &[0, 10 * MILLISECOND])));
    show!(slow(|| until(soon())), until(0), sys!(futex, &0, FUTEX_WAKE, 1), sys!(futex, 1, FUTEX_WAKE, 1));
    show!(sys!(futex, &0, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0, &[sys!(time, 0), 0], 0, -1));
}

/// Repeats the call until it has counted so many waiters.
fn gather(count: i64, call: impl Fn() -> i64) {
    let mut total = 0;
    while total < count {
        nap(1);
        total += call();
    }
    show!(total);
}

fn futex_queues() {
    let [first, second, third] = &[0, 0, 5].map(AtomicI32::new);
    std::thread::scope(|scope| {
        let waiters = [1, 2, 2].map(|bits| scope.spawn(move || sys!(futex, first, FUTEX_WAIT_BITSET, 0, 0, 0, bits)));
        gather(3, || sys!(futex, first, FUTEX_CMP_REQUEUE, 0, 9, second, 0));
        show!(sys!(futex, second, FUTEX_CMP_REQUEUE, 0, 9, third, 1), sys!(futex, first, FUTEX_WAKE, 9));
        show!(sys!(futex, second, FUTEX_WAKE_BITSET, 9, 0, 0, 1), sys!(futex, second, FUTEX_REQUEUE, 1, 9, third));
        let add_and_compare = FUTEX_OP(FUTEX_OP_ADD, 2, FUTEX_OP_CMP_EQ, 6);
        show!(
            [(); 2].map(|()| (
                sys!(futex, first, FUTEX_WAKE_OP, 1, 1, third, add_and_compare),
                third.fetch_sub(1, SeqCst)
            ))
        );
        show!(waiters.map(|waiter| waiter.join().unwrap()));
    });
}

fn frequent_wakes() {
    #[inline(never)]
    fn wake(word: *const i32, count: i64) -> i64 {
        call_after!("mov eax, 202", SYS_futex, word, i64::from(FUTEX_WAKE | FUTEX_PRIVATE_FLAG), count)
    }
    let [one, other] = &[0, 0].map(AtomicI32::new);
    show!((0..300).map(|_| wake(one.as_ptr(), 1)).sum::<i64>(), wake(one.as_ptr().wrapping_byte_add(1), 1));
    std::thread::scope(|scope| {
        let wait =
            |word: &AtomicI32| (0..10).map(|_| sys!(futex, word, FUTEX_WAIT | FUTEX_PRIVATE_FLAG, 0, 0)).sum::<i64>();
        let waiters = [one, one, other].map(|word| scope.spawn(move || wait(word)));
        gather(20, || wake(one.as_ptr(), 1) + wake(one.as_ptr(), 1) + wake(one.as_ptr(), 1));
        gather(10, || wake(other.as_ptr(), 9));
        show!(waiters.map(|waiter| waiter.join().unwrap()));
    });
}

fn frequent_empty_reads() {
    let ways: [fn(i64, *mut u8, i64) -> i64; 2] = [
        |socket, buffer, size| call_after!("mov rax, [rsp + 8]", SYS_read, socket, buffer, size),
        |socket, buffer, size| call_after!("mov rsi, rcx; mov rdi, rbx", SYS_read, socket, buffer, size),
    ];
    for read in ways {
        let (mut ends, mut buffer) = ([0_i32; 2], [0_u8; 2]);
        sys!(socketpair, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, &mut ends);
        let mut round = |closes: bool| {
            sys!(write, ends[1], "abc", 3);
            closes.then(|| sys!(close, ends[1]));
            [2, 2, 2, 0, 2].map(|size| read(ends[0].into(), buffer.as_mut_ptr(), size))
        };
        show!((0..200).map(|_| round(false)).collect::<std::collections::BTreeSet<_>>(), round(true));
    }
}

fn a_futex_between_processes() {
    let word = sys!(mmap, 0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) + 8;
    let waiter = child(|| sys!(futex, word, FUTEX_WAIT, 0, 0));
    gather(1, || sys!(futex, word, FUTEX_WAKE, 1));
    show!(status_of(waiter, 0));
}

fn locks_and_channels() {
    let (total, barrier, (sender, receiver)) = (Mutex::new(0), Barrier::new(4), mpsc::sync_channel(0));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                barrier.wait();
                (0..50).for_each(|_| *total.lock().unwrap() += 1 + sys!(sched_yield));
                sender.send(sys!(gettid)).unwrap();
            });
        }
        show!(receiver.iter().take(4).collect::<std::collections::BTreeSet<_>>().len());
    });
    show!(total.into_inner());
}

fn a_leader_that_ends_first() {
    let process = child(|| {
        later(|| {
            println!("still here");
            sys!(exit_group, 3);
        });
        sys!(exit, 0)
    });
    show!(status_of(process, 0));
}
