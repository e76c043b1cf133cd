//! Gives the tracer the same faulting instructions as its program, while the two take turns.
//!
//! Linux reprograms the processor at each switch between threads that differ in this. In a virtual machine that costs
//! three times as much as the rest of a stop.
#![allow(unsafe_code, reason = "a signal handler")]

use std::{cell::Cell, ffi::c_void, ptr::null_mut, sync::OnceLock};

use crate::linux::x86_64::{fault_on_cpuid, fault_on_cycle_counter};

thread_local! {
    static IS_FAULTING: Cell<bool> = const { Cell::new(false) };
}

/// What `SIGSEGV` did before. `None` if it could not be caught.
static EARLIER: OnceLock<Option<libc::sigaction>> = OnceLock::new();

/// It holds until [`stop_faulting`], or until this thread meets such an instruction, as an allocator may to tell the time.
pub fn start_faulting() {
    if !IS_FAULTING.get() && EARLIER.get_or_init(catch_faults).is_some() {
        set(true);
    }
}

pub fn stop_faulting() {
    if IS_FAULTING.get() {
        set(false);
    }
}

fn set(is_faulting: bool) {
    IS_FAULTING.set(is_faulting);
    fault_on_cycle_counter(is_faulting);
    fault_on_cpuid(is_faulting);
}

fn catch_faults() -> Option<libc::sigaction> {
    // SAFETY: all zeros is a valid `sigaction`, both outlive the call, and `on_fault` takes what `SA_SIGINFO` gives.
    unsafe {
        let (mut action, mut earlier): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        action.sa_sigaction = on_fault as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        (libc::sigaction(libc::SIGSEGV, &action, &mut earlier) == 0).then_some(earlier)
    }
}

/// The instruction runs again when this returns. If the fault had another cause, it then comes back.
extern "C" fn on_fault(signal: libc::c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    if IS_FAULTING.get() {
        return set(false);
    }
    let Some(Some(earlier)) = EARLIER.get() else { return };
    if earlier.sa_flags & libc::SA_SIGINFO == 0 {
        // SAFETY: `earlier` is what the kernel gave.
        unsafe { libc::sigaction(signal, earlier, null_mut()) };
    } else {
        type Handler = extern "C" fn(libc::c_int, *mut libc::siginfo_t, *mut c_void);
        // SAFETY: with `SA_SIGINFO`, that field is a function of this type.
        let handler = unsafe { std::mem::transmute::<usize, Handler>(earlier.sa_sigaction) };
        handler(signal, info, context);
    }
}
