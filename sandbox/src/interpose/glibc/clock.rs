//! The clocks behind `SystemTime` and `Instant`.

use std::time::Duration;

use libc::{c_int, clockid_t, timespec};

use super::hidden;
use crate::interpose::{Scope, has_coarse_clocks};

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int {
    // SAFETY: the type is the function's own, and the caller vouches for `time`.
    unsafe {
        let real = hidden!(c"clock_gettime" as unsafe extern "C" fn(clockid_t, *mut timespec) -> c_int);
        let real = |clock, time| match clock {
            libc::CLOCK_MONOTONIC if has_coarse_clocks() => real(libc::CLOCK_MONOTONIC_COARSE, time),
            libc::CLOCK_REALTIME if has_coarse_clocks() => real(libc::CLOCK_REALTIME_COARSE, time),
            _ => real(clock, time),
        };
        let real_uptime = || {
            real(libc::CLOCK_MONOTONIC, time);
            Duration::new((*time).tv_sec as _, (*time).tv_nsec as _)
        };
        let own = Scope::with_current(|scope, is_first| match clock {
            libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE => scope.time_of_day(),
            libc::CLOCK_MONOTONIC | libc::CLOCK_MONOTONIC_COARSE if is_first => scope.uptime(real_uptime),
            _ => None,
        });
        let Some(own) = own else { return real(clock, time) };
        ((*time).tv_sec, (*time).tv_nsec) = (own.as_secs() as _, own.subsec_nanos() as _);
        0
    }
}
