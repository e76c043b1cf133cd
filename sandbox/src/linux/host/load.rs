//! What is done to a program between `exec` and its first instruction.

use std::io;

use syscalls::Sysno;

use super::{Clock, Tracee, filter, vdso};
use crate::linux::x86_64::{
    CLOCK_ADDRESS, CLOCK_SIZE, FAULT_ON_CPUID, PAGE, SCRATCH_ADDRESS, SCRATCH_SIZE, VDSO_ADDRESS,
};

/// Gives it the sandbox's pages and `random` as its first random bytes. Returns its auxiliary vector.
pub fn prepare_program(tracee: &Tracee, clock: &Clock, random: [u8; 16]) -> io::Result<Vec<u8>> {
    tracee.at_start(|| {
        let writable = (libc::PROT_READ | libc::PROT_WRITE) as u64;
        let private = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED) as u64;
        require(tracee, Sysno::mmap, &[VDSO_ADDRESS, PAGE + CLOCK_SIZE + SCRATCH_SIZE, writable, private, u64::MAX])?;
        tracee.write_bytes(VDSO_ADDRESS, &vdso::image())?;
        require(tracee, Sysno::mprotect, &[VDSO_ADDRESS, PAGE, (libc::PROT_READ | libc::PROT_EXEC) as u64])?;

        tracee.write_text(SCRATCH_ADDRESS, clock.path().as_bytes())?;
        let page = require(tracee, Sysno::openat, &[libc::AT_FDCWD as u64, SCRATCH_ADDRESS, libc::O_RDWR as u64])?;
        let shared = (libc::MAP_SHARED | libc::MAP_FIXED) as u64;
        require(tracee, Sysno::mmap, &[CLOCK_ADDRESS, CLOCK_SIZE, writable, shared, page])?;
        require(tracee, Sysno::close, &[page])?;

        tracee.execute(FAULT_ON_CPUID.0, &FAULT_ON_CPUID.1).map(drop)
    })?;
    edit_auxiliary_vector(tracee, random)
}

/// For the first program. Its descendants inherit it.
pub fn install_filter(tracee: &Tracee, places_memory: bool, is_container: bool) -> io::Result<()> {
    let (program, address) = (filter::compile(places_memory, is_container)?, SCRATCH_ADDRESS + 16);
    tracee.write(SCRATCH_ADDRESS, &[program.len() as u64 / 8, address])?;
    tracee.write_bytes(address, &program)?;
    tracee.at_start(|| {
        require(tracee, Sysno::prctl, &[libc::PR_SET_NO_NEW_PRIVS as u64, 1])?;
        // Older kernels would otherwise slow the program down, to guard it against speculation.
        let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        require(tracee, Sysno::seccomp, &[libc::SECCOMP_SET_MODE_FILTER.into(), flags, SCRATCH_ADDRESS]).map(drop)
    })
}

fn require(tracee: &Tracee, call: Sysno, arguments: &[u64]) -> io::Result<u64> {
    let result = tracee.execute(call, arguments)?;
    result.try_into().map_err(|_| io::Error::from_raw_os_error(-result as i32))
}

fn edit_auxiliary_vector(tracee: &Tracee, random: [u8; 16]) -> io::Result<Vec<u8>> {
    let stack = tracee.registers().stack();
    // It comes after the count of arguments, the arguments and the variables.
    let mut address = stack + 8 * (tracee.read::<u64>(stack)? + 2);
    while tracee.read::<u64>(address)? != 0 {
        address += 8;
    }
    let start = address + 8;
    let mut vector = Vec::new();
    loop {
        let [key, mut value] = tracee.read::<[u64; 2]>(start + vector.len() as u64)?;
        match key {
            libc::AT_SYSINFO_EHDR => value = VDSO_ADDRESS,
            libc::AT_RANDOM => tracee.write(value, &random)?,
            _ => {}
        }
        vector.extend(bytemuck::bytes_of(&[key, value]));
        if key == libc::AT_NULL {
            tracee.write_bytes(start, &vector)?;
            return Ok(vector);
        }
    }
}
