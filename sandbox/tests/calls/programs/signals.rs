use libc::*;

use crate::raw::{
    MILLISECOND, Named, bit, block, child, events, get, handle, handled, later, mask, nap, pipe, put, set_handler,
    slow, status_of,
};

pub const ALL: &[Named] = named![
    handlers,
    blocking,
    interruptions,
    temporary_masks,
    queued_signals,
    signal_files,
    faults,
    signals_among_threads
];

fn handlers() {
    let (own, thread) = (sys!(getpid), sys!(gettid));
    handle(SIGUSR1, 0);
    show!(sys!(kill, own, SIGUSR1), handled(), mask(), sys!(kill, own, SIGURG), sys!(kill, own, 65));
    handle(SIGUSR2, SA_NODEFER);
    show!(sys!(tkill, thread, SIGUSR2), handled(), sys!(tgkill, own, thread, SIGUSR1), handled());
    let once = child(|| {
        handle(SIGUSR1, SA_RESETHAND);
        show!(sys!(kill, sys!(getpid), SIGUSR1));
        sys!(kill, sys!(getpid), SIGUSR1)
    });
    show!(status_of(once, 0), sys!(rt_sigaction, SIGKILL, &[1_u64, 0, 0, 0], 0, 8));
    let piper = child(|| {
        let [reader, writer] = pipe(0);
        set_handler(SIGPIPE, SIG_DFL, 0);
        sys!(close, reader) + put(writer, "x")
    });
    show!(status_of(piper, 0));
}

fn blocking() {
    let (own, mut pending) = (sys!(getpid), 0_u64);
    for signal in [SIGUSR1, SIGUSR2, SIGHUP] {
        handle(signal, 0);
        block(signal);
        show!(sys!(kill, own, signal), sys!(kill, own, signal));
    }
    set_handler(SIGHUP, SIG_IGN, 0);
    show!(sys!(rt_sigpending, &mut pending, 8), pending, handled(), sys!(rt_sigprocmask, 9, &0_u64, 0, 8));
    show!(sys!(rt_sigprocmask, SIG_SETMASK, &0_u64, 0, 8), handled()[0], mask());
}

fn interruptions() {
    let ([reader, writer], mut left) = (pipe(0), [0_i64; 2]);
    handle(SIGALRM, 0);
    sys!(setitimer, ITIMER_REAL, &[0_i64, 5000, 0, 5000], 0);
    show!(get(reader), sys!(pause), sys!(futex, &0, FUTEX_WAIT, 0, 0));
    handle(SIGALRM, SA_RESTART);
    show!(sys!(nanosleep, &[1000_i64, 0], &mut left), (900..=1000).contains(&left[0]), sys!(poll, 0, 0, -1));
    show!(sys!(futex, &0, FUTEX_WAIT, 0, &[1000_i64, 0]), sys!(epoll_wait, sys!(epoll_create1, 0), &mut [0; 3], 1, -1));
    let before = handled()[0];
    later(move || {
        while handled()[0] < before + 3 {
            nap(5);
        }
        put(writer, "at last");
    });
    show!(get(reader));
}

fn temporary_masks() {
    let (own, none, epoll) = (sys!(getpid), 0_u64, sys!(epoll_create1, 0));
    handle(SIGUSR1, SA_RESTART);
    block(SIGUSR1);
    let waits: [&dyn Fn() -> i64; 4] = [
        &|| sys!(rt_sigsuspend, &none, 8),
        &|| sys!(ppoll, 0, 0, 0, &none, 8),
        &|| sys!(pselect6, 0, 0, 0, 0, 0, &[&raw const none as usize, 8]),
        &|| sys!(epoll_pwait, epoll, &mut [0; 3], 1, -1, &none, 8),
    ];
    for wait in waits {
        show!(sys!(kill, own, SIGUSR1), wait(), handled(), mask());
    }
    show!(sys!(ppoll, 0, 0, &mut [0, MILLISECOND], &none, 8), mask());
}

fn queued_signals() {
    let (own, mut info) = (sys!(getpid), [0; 32]);
    let queued = |value| std::array::from_fn::<i32, 32, _>(|index| [40, 0, SI_QUEUE, 0, 0, 0, value, 0][index.min(7)]);
    block(40);
    show!(sys!(rt_sigqueueinfo, own, 40, &queued(1)), sys!(rt_sigqueueinfo, own, 40, &queued(2)));
    show!(sys!(rt_tgsigqueueinfo, own, own, 40, &queued(3)));
    show!([(); 3].map(|()| (sys!(rt_sigtimedwait, &bit(40), &mut info, 0, 8), info[2], info[6])));
    show!(slow(|| sys!(rt_sigtimedwait, &bit(40), 0, &[0, 10 * MILLISECOND], 8)));
}

fn signal_files() {
    [SIGUSR1, SIGCHLD].into_iter().for_each(block);
    let (file, mut record) = (sys!(signalfd4, -1, &bit(SIGUSR1), 8, SFD_NONBLOCK), [0; 32]);
    show!(
        sys!(read, file, &mut record, 128),
        sys!(kill, sys!(getpid), SIGUSR1),
        events(file, 0),
        sys!(read, file, &mut record, 9)
    );
    show!(sys!(read, file, &mut record, 128), record[..3].to_vec(), sys!(signalfd, file, &bit(SIGCHLD), 8) == file);
    let id = child(|| 6) as i32;
    show!(events(file, POLLIN), sys!(read, file, &mut record, 128), [record[0], record[2], record[3] - id, record[10]]);
}

fn faults() {
    extern "C" fn leave(number: i32) {
        sys!(exit_group, number + 100);
    }
    for handler in [SIG_DFL, SIG_IGN, leave as *const () as usize] {
        let faulty = child(|| {
            sys!(setrlimit, RLIMIT_CORE, &[0_u64; 2]);
            set_handler(SIGSEGV, handler, 0);
            // SAFETY: it faults, and the process ends.
            unsafe { std::arch::asm!("mov byte ptr [8], 0") };
            0
        });
        // Whether a core is dumped is the host's setting.
        show!(status_of(faulty, 0) & !0x80);
    }
}

fn signals_among_threads() {
    handle(SIGUSR1, 0);
    block(SIGUSR1);
    let taker = std::thread::spawn(|| sys!(rt_sigsuspend, &0_u64, 8));
    show!(sys!(kill, sys!(getpid), SIGUSR1), taker.join(), handled());
}
