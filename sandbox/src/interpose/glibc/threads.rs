//! Hands a thread's marks to those that it starts.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use libc::{c_int, c_void, pthread_attr_t, pthread_t};

use super::hidden;
use crate::interpose::{Scope, VARIABLES, Variables, scope::Member, stop_faulting};

/// `pthread_exit` unwinds through it.
type Main = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
type Create = unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Main, *mut c_void) -> c_int;

struct Start {
    main: Main,
    argument: *mut c_void,
    variables: Variables,
    scope: Option<Arc<Scope>>,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut pthread_t,
    attributes: *const pthread_attr_t,
    main: Main,
    argument: *mut c_void,
) -> c_int {
    stop_faulting();
    let (variables, scope) = (VARIABLES.get(), Scope::inherit());
    scope.iter().for_each(|scope| scope.started_thread.store(true, Relaxed));
    // SAFETY: the type is the function's own. The box goes to the new thread, or is taken back if there is none.
    unsafe {
        let real = hidden!(c"pthread_create" as Create);
        if variables.is_empty() && scope.is_none() {
            return real(thread, attributes, main, argument);
        }
        let start = Box::into_raw(Box::new(Start { main, argument, variables, scope }));
        let error = real(thread, attributes, begin, start.cast());
        if error != 0 {
            drop(Box::from_raw(start));
        }
        error
    }
}

unsafe extern "C-unwind" fn begin(start: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` has given this thread the box.
    let Start { main, argument, variables, scope } = *unsafe { Box::from_raw(start.cast::<Start>()) };
    VARIABLES.set(variables);
    let _member = scope.map(|scope| Member::of(scope, false));
    // SAFETY: it is the call that the thread's creator asked for.
    unsafe { main(argument) }
}
