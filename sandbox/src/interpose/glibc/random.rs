//! The source of `rand::rng` and of random UUIDs.

use libc::{c_uint, c_void, ssize_t};

use crate::interpose::Scope;

#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut c_void, length: usize, flags: c_uint) -> ssize_t {
    let own =
        Scope::with_current(|scope, is_first| if is_first && length > 0 { scope.random_bytes(length) } else { None });
    // SAFETY: the caller vouches for `length` bytes at `buffer`.
    unsafe {
        let Some(bytes) = own else { return libc::syscall(libc::SYS_getrandom, buffer, length, flags) as _ };
        buffer.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), length);
        length as _
    }
}
