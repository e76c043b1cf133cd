use libc::*;

use crate::raw::{MILLISECOND, Named, bit, block, events, nap, slow};

pub const ALL: &[Named] = named![clocks, sleeps, alarms, posix_timers, timer_files];

fn clocks() {
    let [mut wall, mut coarse, mut resolution] = [[0_i64; 2]; 3];
    show!(sys!(clock_gettime, CLOCK_REALTIME, &mut wall), sys!(gettimeofday, &mut coarse, 0));
    // SAFETY: it takes a null pointer.
    let through_vdso =
        [unsafe { time(std::ptr::null_mut()) }, rustix::time::clock_gettime(rustix::time::ClockId::Realtime).tv_sec];
    show!([coarse[0], sys!(time, 0), through_vdso[0], through_vdso[1]].map(|seconds| (seconds - wall[0]).abs() < 60));
    show!(sys!(clock_getres, CLOCK_MONOTONIC, &mut resolution), resolution[0], sys!(clock_gettime, CLOCK_MONOTONIC, 8));
}

/// Ten milliseconds from now, by that clock.
fn soon(clock: i32) -> [i64; 2] {
    let mut time = [0_i64; 2];
    sys!(clock_gettime, clock, &mut time);
    let nanoseconds = time[1] + 10 * MILLISECOND;
    [time[0] + nanoseconds / 1_000_000_000, nanoseconds % 1_000_000_000]
}

fn sleeps() {
    show!(slow(|| sys!(nanosleep, &[0, 10 * MILLISECOND], 0)), sys!(nanosleep, &[0, 1000 * MILLISECOND], 0));
    for clock in [CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_BOOTTIME] {
        show!(slow(|| sys!(clock_nanosleep, clock, 0, &[0, 10 * MILLISECOND], 0)));
        show!(slow(|| sys!(clock_nanosleep, clock, TIMER_ABSTIME, &soon(clock), 0)));
    }
}

fn alarms() {
    let mut setting = [0_i64; 4];
    block(SIGALRM);
    show!(sys!(alarm, 1000), (900..=1000).contains(&sys!(alarm, 0)), sys!(alarm, 0));
    show!(slow(
        || sys!(setitimer, ITIMER_REAL, &[7_i64, 0, 0, 10_000], 0) + sys!(rt_sigtimedwait, &bit(SIGALRM), 0, 0, 8)
    ));
    show!(sys!(getitimer, ITIMER_REAL, &mut setting), setting[0], setting[2] < 7);
}

fn posix_timers() {
    let (mut id, mut info, mut setting) = (0, [0; 32], [0_i64; 4]);
    block(40);
    for (how, thread) in [(SIGEV_SIGNAL, 0), (SIGEV_THREAD_ID, sys!(gettid) as i32)] {
        let mut event = [0; 16];
        event[..5].copy_from_slice(&[77, 0, 40, how, thread]);
        show!(
            sys!(timer_create, CLOCK_MONOTONIC, &event, &mut id),
            sys!(timer_settime, id, 0, &[0, 0, 0, MILLISECOND], 0)
        );
        show!(sys!(rt_sigtimedwait, &bit(40), &mut info, 0, 8), [info[2], info[4] - id, info[5], info[6]]);
        show!(sys!(timer_getoverrun, id), sys!(timer_gettime, id, &mut setting), setting);
        sys!(timer_settime, id, 0, &[0, MILLISECOND, 0, MILLISECOND], 0);
        nap(20);
        show!(
            sys!(rt_sigtimedwait, &bit(40), &mut info, 0, 8),
            info[5] > 10,
            sys!(timer_delete, id),
            sys!(timer_delete, id)
        );
        sys!(rt_sigtimedwait, &bit(40), 0, &[0_i64; 2], 8);
    }
}

fn timer_files() {
    let (file, mut count, mut setting) = (sys!(timerfd_create, CLOCK_REALTIME, 0), 0_u64, [0_i64; 4]);
    let once = || sys!(timerfd_settime, file, TFD_TIMER_ABSTIME, &[[0; 2], soon(CLOCK_REALTIME)], 0);
    show!(events(file, 0), slow(|| once() + sys!(read, file, &mut count, 8)), count);
    show!(sys!(timerfd_settime, file, 0, &[0, MILLISECOND, 0, MILLISECOND], 0), nap(20), events(file, 0));
    show!(sys!(read, file, &mut count, 8), count > 10, sys!(timerfd_gettime, file, &mut setting), setting[1]);
    show!(sys!(timerfd_settime, file, 0, &[0_i64; 4], 0), events(file, 0), sys!(timerfd_gettime, 1, &mut setting));
}
