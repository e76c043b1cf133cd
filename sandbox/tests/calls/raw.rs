//! Raw system calls, with no C library to choose another in their place.

use std::{
    ffi::CStr,
    sync::atomic::{AtomicI32, Ordering::SeqCst},
    time::Duration,
};

pub type Named = (&'static str, fn());

/// The functions, each with its name.
macro_rules! named {
    ($($function:ident),* $(,)?) => { &[$((stringify!($function), $function)),*] };
}

/// Gives the result, or the error negated.
macro_rules! sys {
    ($call:ident $(, $argument:expr)*) => {
        $crate::raw::call(syscalls::Sysno::$call, &[$($crate::raw::Word::word($argument)),*])
    };
}

/// A call of three arguments and a zero, made after one of the preludes that the sandbox can divert. The carry flag must outlast it.
macro_rules! call_after {
    ($prelude:literal, $number:expr, $first:expr, $second:expr, $third:expr) => {{
        let (mut result, carry): (i64, u8);
        result = $number;
        // SAFETY: the callers pass what each call takes, and rbx and the stack are left as they were.
        unsafe {
            std::arch::asm!(
                "push rax", "push rbx", "mov rbx, rdi", "mov rcx, rsi", "stc", $prelude, "syscall", "setc dl",
                "pop rbx", "pop rcx",
                inout("rax") result, in("rdi") $first, in("rsi") $second, in("rdx") $third, lateout("dl") carry,
                in("r10") 0_u64, out("rcx") _, out("r11") _,
            );
        }
        assert_eq!(carry, 1);
        result
    }};
}

/// Prints each expression with its value.
macro_rules! show {
    ($($value:expr),*) => {{ $(println!("{} = {:?}", stringify!($value), $value);)* }};
}

pub trait Word {
    fn word(self) -> u64;
}

macro_rules! numbers {
    ($($number:ty),*) => { $(impl Word for $number { fn word(self) -> u64 { self as u64 } })* };
}
numbers!(i32, u32, i64, u64, usize);

impl<T: ?Sized> Word for &T {
    fn word(self) -> u64 {
        std::ptr::from_ref(self).cast::<u8>().expose_provenance() as u64
    }
}

impl<T: ?Sized> Word for &mut T {
    fn word(self) -> u64 {
        std::ptr::from_mut(self).cast::<u8>().expose_provenance() as u64
    }
}

pub fn call(number: syscalls::Sysno, arguments: &[u64]) -> i64 {
    let [a, b, c, d, e, f] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    // SAFETY: the programs pass buffers of the sizes that each call takes.
    match unsafe { libc::syscall(number.id().into(), a, b, c, d, e, f) } {
        -1 => -i64::from(std::io::Error::last_os_error().raw_os_error().unwrap()),
        result => result,
    }
}

pub const MILLISECOND: i64 = 1_000_000;

pub fn now() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::Monotonic).try_into().unwrap()
}

pub fn nap(milliseconds: i64) {
    sys!(nanosleep, &[milliseconds / 1000, milliseconds % 1000 * MILLISECOND]);
}

/// The result, and whether it took at least ten milliseconds.
pub fn slow(call: impl FnOnce() -> i64) -> (i64, bool) {
    let start = now();
    (call(), now() - start >= Duration::from_millis(10))
}

/// Does it on another thread, when this one has had time to start waiting.
pub fn later(work: impl FnOnce() + Send + 'static) {
    std::thread::spawn(|| {
        nap(10);
        work();
    });
}

pub fn pipe(flags: i32) -> [i32; 2] {
    let mut ends = [0; 2];
    assert_eq!(sys!(pipe2, &mut ends, flags), 0);
    ends
}

pub fn put(descriptor: impl Word, text: &str) -> i64 {
    sys!(write, descriptor, text, text.len())
}

pub fn get(descriptor: impl Word) -> Result<String, i64> {
    let mut buffer = [0; 200];
    text(sys!(read, descriptor, &mut buffer, 200), &buffer)
}

pub fn text(length: i64, buffer: &[u8]) -> Result<String, i64> {
    usize::try_from(length).map(|length| String::from_utf8_lossy(&buffer[..length]).into()).map_err(|_| length)
}

pub fn create(path: &CStr) -> i64 {
    sys!(open, path, libc::O_CREAT | libc::O_RDWR, 0o644)
}

/// What `poll` finds, once it finds any of `awaited`.
pub fn events(descriptor: impl Word, awaited: i16) -> i32 {
    let mut entry = [descriptor.word() as i32, awaited.into()];
    sys!(poll, &mut entry, 1, if awaited == 0 { 0 } else { -1 });
    entry[1] = (libc::POLLIN | libc::POLLOUT | libc::POLLRDHUP).into();
    sys!(poll, &mut entry, 1, 0);
    entry[1] >> 16
}

/// Forks. The child's exit code is what `work` gives.
pub fn child(work: impl FnOnce() -> i64) -> i64 {
    match sys!(fork) {
        0 => sys!(exit_group, work()),
        id => id,
    }
}

pub fn status_of(child: i64, options: i32) -> i32 {
    let mut status = 0;
    assert_eq!(sys!(wait4, child, &mut status, options), child);
    status
}

pub fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

pub fn block(signal: i32) {
    sys!(rt_sigprocmask, libc::SIG_BLOCK, &bit(signal), 0, 8);
}

pub fn mask() -> u64 {
    let mut mask = 0;
    sys!(rt_sigprocmask, libc::SIG_BLOCK, 0, &mut mask, 8);
    mask
}

/// How many signals were handled, and the last one's number, code and sender, and whether it was blocked meanwhile.
static HANDLED: [AtomicI32; 5] = [const { AtomicI32::new(0) }; 5];

pub fn handled() -> [i32; 5] {
    HANDLED.each_ref().map(|word| word.load(SeqCst))
}

pub fn handle(signal: i32, flags: i32) {
    extern "C" fn note(number: i32, info: &[i32; 8]) {
        HANDLED[0].fetch_add(1, SeqCst);
        let seen = [number, info[2], (i64::from(info[4]) == sys!(getpid)).into(), (mask() & bit(number) != 0).into()];
        HANDLED[1..].iter().zip(seen).for_each(|(word, value)| word.store(value, SeqCst));
    }
    set_handler(signal, note as *const () as usize, flags | libc::SA_SIGINFO);
}

pub fn set_handler(signal: i32, handler: usize, flags: i32) {
    // SAFETY: zeros are a valid action, and the handlers do only what a handler may.
    unsafe {
        let action = libc::sigaction { sa_sigaction: handler, sa_flags: flags, ..std::mem::zeroed() };
        assert_eq!(libc::sigaction(signal, &action, std::ptr::null_mut()), 0);
    }
}
