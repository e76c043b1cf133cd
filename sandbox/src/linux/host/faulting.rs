//! Gives the tracer the same faulting instructions as its program, while the two take turns.
//!
//! Linux reprograms the processor at each switch between threads that differ in this. In a virtual machine that costs
//! three times as much as the rest of a stop.
#![allow(unsafe_code, reason = "a signal handler")]

use std::{cell::Cell, ffi::c_void, ptr::null_mut, sync::OnceLock};

use crate::{
    interpose::{STOP_FAULTING, has_coarse_clocks},
    linux::x86_64::{does_cpuid_fault, fault_on_cpuid, fault_on_cycle_counter},
};

thread_local! {
    static COUNTER_FAULTS: Cell<bool> = const { Cell::new(false) };
    static CPUID_FAULTS: Cell<bool> = const { Cell::new(false) };
}

/// What `SIGSEGV` did before. `None` if it could not be caught.
static EARLIER: OnceLock<Option<libc::sigaction>> = OnceLock::new();

/// The thread has its instructions back when this is dropped. It also gets back one that it meets, as an allocator may
/// to tell the time.
pub struct Faulting;

impl Faulting {
    pub fn start(&self) {
        if EARLIER.get_or_init(catch_faults).is_some() {
            set_counter(true);
            set_cpuid(true);
        }
    }

    /// The caller is sure to read the clock, but seldom asks what the processor is.
    pub fn pause(&self) {
        if !has_coarse_clocks() {
            Self::restore_counter();
        }
    }

    /// It is safe between `fork` and `exec`.
    pub fn restore_counter() {
        set_counter(false);
    }
}

impl Drop for Faulting {
    fn drop(&mut self) {
        set_counter(false);
        set_cpuid(false);
    }
}

fn set_counter(faults: bool) {
    if COUNTER_FAULTS.replace(faults) != faults {
        fault_on_cycle_counter(faults);
    }
}

fn set_cpuid(faults: bool) {
    if CPUID_FAULTS.replace(faults) != faults {
        fault_on_cpuid(faults);
    }
}

fn catch_faults() -> Option<libc::sigaction> {
    STOP_FAULTING.get_or_init(|| Faulting::restore_counter);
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
    if COUNTER_FAULTS.get() {
        return set_counter(false);
    }
    // A thread that the tracer has started inherits this.
    if does_cpuid_fault() {
        CPUID_FAULTS.set(true);
        return set_cpuid(false);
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
