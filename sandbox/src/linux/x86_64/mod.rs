//! All that depends on the processor: registers, instructions, and the layout of structures.
#![allow(unsafe_code, reason = "registers, and calls that only this processor has")]

mod call_site;
mod machine_code;

use std::{
    arch::x86_64::{__cpuid_count, CpuidResult},
    collections::BTreeMap,
};

pub use call_site::CallSite;
pub use machine_code::{SHORTCUT_CODE, SHORTCUT_DECLINED, SHORTCUTS_OFFSET, VDSO_CODE, VDSO_FUNCTIONS};
use parking_lot::Mutex;
use syscalls::Sysno;

pub const ELF_MACHINE: u16 = libc::EM_X86_64;
pub const FILTER_ARCH: seccompiler::TargetArch = seccompiler::TargetArch::x86_64;
pub const PAGE: u64 = 4096;
/// `O_LARGEFILE`, as Linux adds it to every open file.
pub const LARGE_FILE: i32 = 0o100_000;
pub const SYSCALL_INSTRUCTION: [u8; 2] = [0x0f, 0x05];

/// The sandbox's own pages in each program, far from where Linux or any runtime puts things.
pub const VDSO_ADDRESS: u64 = 0x6fff_0000_0000;
pub const CLOCK_ADDRESS: u64 = VDSO_ADDRESS + PAGE;
pub const CLOCK_SIZE: u64 = 3 * PAGE;
pub const SCRATCH_ADDRESS: u64 = CLOCK_ADDRESS + CLOCK_SIZE;
pub const SCRATCH_SIZE: u64 = 4 * PAGE;
/// Where the heap and other mappings go when Linux would put them at random.
pub const HEAP_ADDRESS: u64 = 0x5000_0000_0000;
pub const MAPPINGS_ADDRESS: u64 = 0x6000_0000_0000;

/// What a reading adds to the clock, in nanoseconds, so that a loop that spins on the clock ends. It is prime, so
/// that a loop which waits for a tick between two readings does not keep missing it.
pub const READING_COST: u64 = 101;

/// Sets of clock ids, as bits. A negative id is some thread's processor time, and all others are monotonic.
pub const WALL_CLOCKS: u32 = 1 << libc::CLOCK_REALTIME
    | 1 << libc::CLOCK_REALTIME_COARSE
    | 1 << libc::CLOCK_REALTIME_ALARM
    | 1 << libc::CLOCK_TAI;
pub const PROCESSOR_CLOCKS: u32 = 1 << libc::CLOCK_PROCESS_CPUTIME_ID | 1 << libc::CLOCK_THREAD_CPUTIME_ID;

/// `arch_prctl`'s code that makes `cpuid` fault. Not every processor can.
pub const FAULT_ON_CPUID: (Sysno, [u64; 2]) = (Sysno::arch_prctl, [0x1012, 0]);

/// The flags by which a program would tell the time from the cycle counter, at the cost of a stop for each reading.
pub const STEADY_COUNTER_FLAGS: [&str; 4] = [" constant_tsc", " nonstop_tsc", " tsc_known_freq", " tsc_reliable"];

/// `struct stat` and `struct statx` as words: where the inode number is, and each time that they give.
pub struct StatLayout {
    /// In bytes, as it is no whole word.
    pub mode_offset: u64,
    pub inode: usize,
    pub modified: usize,
    pub accessed: usize,
    pub other_times: &'static [usize],
}

pub const STAT_WORDS: usize = 16;
pub const STAT: StatLayout = StatLayout { mode_offset: 24, inode: 1, accessed: 9, modified: 11, other_times: &[13] };
pub const STATX: StatLayout =
    StatLayout { mode_offset: 28, inode: 4, accessed: 8, modified: 14, other_times: &[10, 12] };

/// What is told of a container's file.
pub struct Status {
    pub device: u32,
    pub inode: u64,
    pub links: u32,
    pub mode: u16,
    pub owner: [u32; 2],
    /// The device that it stands for.
    pub special: u64,
    pub size: u64,
    pub blocks: u64,
    pub time: [u64; 2],
}

impl Status {
    pub fn to_stat(&self) -> [u64; 18] {
        let (mut words, [user, group]) = ([0; 18], self.owner);
        words[..3].copy_from_slice(&[libc::makedev(0, self.device), self.inode, self.links.into()]);
        words[3..5].copy_from_slice(&[pair(self.mode.into(), user), group.into()]);
        words[5..9].copy_from_slice(&[self.special, self.size, PAGE, self.blocks]);
        words[9..15].copy_from_slice([self.time; 3].as_flattened());
        words
    }

    pub fn to_statx(&self) -> [u64; 32] {
        let (mut words, [user, group]) = ([0; 32], self.owner);
        words[..3].copy_from_slice(&[pair(libc::STATX_BASIC_STATS, PAGE as u32), 0, pair(self.links, user)]);
        words[3..7].copy_from_slice(&[pair(group, self.mode.into()), self.inode, self.size, self.blocks]);
        words[8..16].copy_from_slice([self.time; 4].as_flattened());
        words[16] = pair(libc::major(self.special), libc::minor(self.special));
        words[17] = pair(0, self.device);
        words
    }
}

fn pair(first: u32, second: u32) -> u64 {
    bytemuck::cast([first, second])
}

/// `struct epoll_event`, which is packed here: the events, and the two halves of the user's data.
pub type EpollEvent = [u32; 3];

/// The arguments of `clone`.
pub struct CloneArguments {
    pub flags: u64,
    pub parent_tid: u64,
    pub child_tid: u64,
}

impl CloneArguments {
    pub fn of([flags, _stack, parent_tid, child_tid, ..]: [u64; 6]) -> Self {
        Self { flags, parent_tid, child_tid }
    }
}

/// `NT_X86_XSTATE`, and the most bytes that it has.
pub const VECTOR_REGISTERS: (u64, usize) = (0x202, 16 << 10);

/// Whether the instruction that begins so can be made in a single step with no trace of that. Calls and traps cannot, nor
/// can those that copy the flags.
pub fn can_be_stepped(code: [u8; 4]) -> bool {
    let prefixes = code.iter().take_while(|byte| matches!(byte, 0x40..=0x4f | 0x66)).count();
    !matches!(code[prefixes..], [0x0f, 0x05 | 0x34, ..] | [0x9c | 0x9d | 0xcc | 0xcd | 0xcf | 0xf1, ..])
}

pub type RegisterValues = [u64; 27];

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Registers(libc::user_regs_struct);

impl Default for Registers {
    fn default() -> Self {
        // SAFETY: the structure is all integers.
        Self(unsafe { std::mem::zeroed() })
    }
}

impl Registers {
    pub fn values(&self) -> RegisterValues {
        // SAFETY: the structure is so many integers.
        unsafe { std::mem::transmute::<libc::user_regs_struct, RegisterValues>(self.0) }
    }

    pub fn number(&self) -> u64 {
        self.0.orig_rax
    }

    pub fn arguments(&self) -> [u64; 6] {
        let r = &self.0;
        [r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9]
    }

    pub fn result(&self) -> i64 {
        self.0.rax as i64
    }

    pub fn instruction(&self) -> u64 {
        self.0.rip
    }

    /// How many bytes, from the start, hold all that differs from `other`. Linux takes its time over each word.
    pub fn changed_size(&self, other: &Self) -> usize {
        let rest = |Self(r): &Self| [r.rip, r.cs, r.eflags, r.rsp, r.ss, r.fs_base, r.gs_base, r.ds, r.es, r.fs, r.gs];
        if rest(self) == rest(other) { std::mem::offset_of!(libc::user_regs_struct, rip) } else { size_of::<Self>() }
    }

    pub fn jumping_to(mut self, address: u64) -> Self {
        self.0.rip = address;
        self
    }

    pub fn stack(&self) -> u64 {
        self.0.rsp
    }

    /// For a thread at the entry of a call: it makes this one instead.
    pub fn with_call(mut self, number: Sysno, arguments: [u64; 6]) -> Self {
        let r = &mut self.0;
        r.orig_rax = number.id() as u64;
        [r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9] = arguments;
        self
    }

    /// The call is skipped, if it has yet to be made, and gives this.
    pub fn with_result(mut self, result: i64) -> Self {
        (self.0.orig_rax, self.0.rax) = (u64::MAX, result as u64);
        self
    }

    /// The thread goes back to make the call again.
    pub fn repeating(self) -> Self {
        self.calling_at(self.0.rip - SYSCALL_INSTRUCTION.len() as u64)
    }

    /// The thread makes the call anew, by the instruction at `address`.
    pub fn calling_at(mut self, address: u64) -> Self {
        self.0.rip = address;
        self.with_result(self.0.orig_rax as i64)
    }

    /// Carries out `code`, if it is an instruction that was made to fault because its result is not repeatable.
    pub fn emulating(mut self, code: &[u8], cycles: impl FnOnce() -> u64) -> Option<Self> {
        let r = &mut self.0;
        match code {
            [0x0f, 0xa2, ..] => {
                [r.rax, r.rbx, r.rcx, r.rdx] = processor_identity(r.rax as u32, r.rcx as u32).map(u64::from);
                r.rip += 2;
                return Some(self);
            }
            // rdtsc and rdtscp
            [0x0f, 0x31, ..] => r.rip += 2,
            [0x0f, 0x01, 0xf9, ..] => (r.rip, r.rcx) = (r.rip + 3, 0),
            _ => return None,
        }
        let cycles = cycles();
        (r.rax, r.rdx) = (cycles & 0xffff_ffff, cycles >> 32);
        Some(self)
    }
}

/// `cpuid`, less the processor's number, the instructions that give chance results, and [`STEADY_COUNTER_FLAGS`].
fn processor_identity(leaf: u32, subleaf: u32) -> [u32; 4] {
    const RDRAND: u32 = 1 << 30;
    const RDSEED_AND_TRANSACTIONS: u32 = 1 << 18 | 1 << 11 | 1 << 4;
    const RDPID: u32 = 1 << 22;
    const STEADY_COUNTER: u32 = 1 << 8;
    const MOST_KNOWN: usize = 4096;
    // A program asks hundreds of times as it starts, and a virtual machine is slow to answer.
    static KNOWN: Mutex<BTreeMap<(u32, u32), CpuidResult>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock();
    if known.len() >= MOST_KNOWN {
        known.clear();
    }
    let real = *known.entry((leaf, subleaf)).or_insert_with(|| __cpuid_count(leaf, subleaf));
    let (a, b, c, d) = (real.eax, real.ebx, real.ecx, real.edx);
    match (leaf, subleaf) {
        (1, _) => [a, b & 0x00ff_ffff, c & !RDRAND, d],
        (7, 0) => [a, b & !RDSEED_AND_TRANSACTIONS, c & !RDPID, d],
        (0xb | 0x1f | 0x8000_0026, _) => [a, b, c, 0],
        (0x8000_0007, _) => [a, b, c, d & !STEADY_COUNTER],
        (0x8000_001e, _) => [0, b & !0xff, c & !0xff, d],
        _ => [a, b, c, d],
    }
}

/// Sets whether the cycle counter faults in this thread and its descendants. It is safe between `fork` and `exec`.
pub fn fault_on_cycle_counter(faults: bool) -> libc::c_int {
    // SAFETY: it takes no pointer.
    unsafe { libc::prctl(libc::PR_SET_TSC, if faults { libc::PR_TSC_SIGSEGV } else { libc::PR_TSC_ENABLE }) }
}

/// The same for `cpuid`, where the processor can.
pub fn fault_on_cpuid(faults: bool) {
    // SAFETY: with this code it takes no pointer.
    unsafe { libc::syscall(libc::SYS_arch_prctl, FAULT_ON_CPUID.1[0], u64::from(!faults)) };
}

pub fn does_cpuid_fault() -> bool {
    const ARCH_GET_CPUID: u64 = 0x1011;
    // SAFETY: with this code it takes no pointer.
    unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_GET_CPUID, 0) == 0 }
}
