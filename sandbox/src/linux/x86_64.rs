//! All that depends on the processor: registers, instructions, the clock's machine code, and the layout of structures.
#![allow(unsafe_code, reason = "machine code and its symbols")]

use std::{
    arch::{
        global_asm,
        x86_64::{__cpuid_count, CpuidResult},
    },
    collections::BTreeMap,
};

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
pub const SCRATCH_ADDRESS: u64 = CLOCK_ADDRESS + PAGE;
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

// The vDSO's functions, 128 bytes apart. They read the clock page, so telling the time costs no system call. Its words
// are the monotonic time, the wall clock's lead over that, the processor time, and the processor time at which to yield.
global_asm!(
    ".pushsection .rodata",
    ".globl shakedown_vdso_code",
    ".hidden shakedown_vdso_code",
    ".balign 128",
    "shakedown_vdso_code:",
    // clock_gettime
    "call 2f",
    "mov [rsi], rax",
    "mov [rsi + 8], rdx",
    "xor eax, eax",
    "ret",
    // gettimeofday
    ".balign 128",
    "mov r9, rdi",
    "xor edi, edi",
    "call 2f",
    "test r9, r9",
    "jz 3f",
    "mov [r9], rax",
    "mov rax, rdx",
    "xor edx, edx",
    "mov ecx, 1000",
    "div rcx",
    "mov [r9 + 8], rax",
    "3: test rsi, rsi",
    "jz 4f",
    "mov qword ptr [rsi], 0",
    "4: xor eax, eax",
    "ret",
    // time
    ".balign 128",
    "mov r9, rdi",
    "xor edi, edi",
    "call 2f",
    "test r9, r9",
    "jz 5f",
    "mov [r9], rax",
    "5: ret",
    // clock_getres
    ".balign 128",
    "test rsi, rsi",
    "jz 7f",
    "mov qword ptr [rsi], 0",
    "mov qword ptr [rsi + 8], 1",
    "7: xor eax, eax",
    "ret",
    // getcpu
    ".balign 128",
    "xor eax, eax",
    "test rdi, rdi",
    "jz 8f",
    "mov [rdi], eax",
    "8: test rsi, rsi",
    "jz 9f",
    "mov [rsi], eax",
    "9: ret",
    // Reads the clock in edi: seconds to rax, nanoseconds to rdx.
    ".balign 128",
    "2: movabs r8, {page}",
    "mov rax, [r8 + 16]",
    "cmp rax, [r8 + 24]",
    "jb 22f",
    "mov eax, {yield_call}",
    "syscall",
    "22:",
    "add qword ptr [r8], {cost}",
    "add qword ptr [r8 + 16], {cost}",
    "mov rax, [r8 + 16]",
    "test edi, edi",
    "js 6f",
    "mov ecx, {processor_clocks}",
    "bt ecx, edi",
    "jc 6f",
    "mov rax, [r8]",
    "mov ecx, {wall_clocks}",
    "bt ecx, edi",
    "jnc 6f",
    "add rax, [r8 + 8]",
    "6: xor edx, edx",
    "mov ecx, 1000000000",
    "div rcx",
    "ret",
    // Comes before a call whose instruction is at r11, and answers it from the table of shortcuts if it can. Like the
    // call, it changes only rax, rcx and r11.
    ".org shakedown_vdso_code + {shortcut_code}",
    "movabs rcx, {shortcuts}",
    "mov [rcx + 8], rax",
    "lahf",
    "seto al",
    "mov [rcx], eax",
    "cmp qword ptr [rcx + 16], 0",
    "je 27f",
    "cmp qword ptr [rcx + 8], {read_call}",
    "jne 23f",
    "cmp rdi, [rcx + 24]",
    "jne 27f",
    "test rdx, rdx",
    "jz 27f",
    "mov qword ptr [rcx + 8], {would_block}",
    "jmp 26f",
    "23: cmp qword ptr [rcx + 8], {futex_call}",
    "jne 27f",
    "cmp esi, {private_wake}",
    "jne 27f",
    "cmp edx, 1",
    "jne 27f",
    "test dil, 3",
    "jnz 27f",
    "mov qword ptr [rcx + 8], 0",
    "mov rax, [rcx + 32]",
    "24: sub rax, 1",
    "jb 26f",
    "cmp [rcx + 40 + 8 * rax], rdi",
    "jne 24b",
    "or qword ptr [rcx + 40 + 8 * rax], 1",
    "mov qword ptr [rcx + 8], 1",
    "26: dec qword ptr [rcx + 16]",
    "add r11, 2",
    "27: mov eax, [rcx]",
    "add al, 127",
    "sahf",
    "mov rax, [rcx + 8]",
    "jmp r11",
    ".org shakedown_vdso_code + 1024",
    ".popsection",
    shortcuts = const CLOCK_ADDRESS + SHORTCUTS_OFFSET,
    shortcut_code = const SHORTCUT_CODE_OFFSET,
    read_call = const libc::SYS_read,
    would_block = const -libc::EAGAIN,
    futex_call = const libc::SYS_futex,
    private_wake = const libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG,
    page = const CLOCK_ADDRESS,
    yield_call = const libc::SYS_sched_yield,
    cost = const READING_COST,
    processor_clocks = const PROCESSOR_CLOCKS,
    wall_clocks = const WALL_CLOCKS,
);

// SAFETY: the assembly above defines it, with this size, and nothing writes to it.
unsafe extern "C" {
    #[link_name = "shakedown_vdso_code"]
    pub safe static VDSO_CODE: [u8; 1024];
}

/// Where in [`VDSO_CODE`] calls are answered without a stop, and where in the clock page the table for that is.
pub const SHORTCUT_CODE_OFFSET: u64 = 768;
pub const SHORTCUTS_OFFSET: u64 = 32;

/// Instructions that are known to come just before a call. Each has room for a jump, and does the same anywhere.
const PRELUDES: [&[u8]; 3] = [
    // mov eax, 202
    &[0xb8, libc::SYS_futex as u8, 0, 0, 0],
    // mov rax, [rsp + 8]
    &[0x48, 0x8b, 0x44, 0x24, 0x08],
    // mov rsi, rcx; mov rdi, rbx
    &[0x48, 0x89, 0xce, 0x48, 0x89, 0xdf],
];

/// The eight bytes before a call's instruction, which end in one of [`PRELUDES`].
pub struct CallSite {
    call: u64,
    code: [u8; 8],
    prelude: &'static [u8],
}

impl CallSite {
    pub fn new(call: u64, code: [u8; 8]) -> Option<Self> {
        let prelude = PRELUDES.into_iter().find(|prelude| code.ends_with(prelude))?;
        // It would make them another instruction.
        let is_prefixed = matches!(code[7 - prelude.len()], 0x40..=0x4f | 0x64..=0x67);
        (!is_prefixed).then_some(Self { call, code, prelude })
    }

    /// Its bytes with a jump in the prelude's place. The call itself stays, for the threads that are in it.
    pub fn with_jump(&self, target: u64) -> Option<[u8; 8]> {
        let (mut code, start) = (self.code, 8 - self.prelude.len());
        let after = self.call - self.prelude.len() as u64 + 5;
        code[start] = 0xe9;
        code[start + 1..][..4].copy_from_slice(&i32::try_from(target.wrapping_sub(after) as i64).ok()?.to_le_bytes());
        Some(code)
    }

    /// What that jump leads to: the prelude, and then `movabs r11, call; movabs rcx, target; jmp rcx`.
    pub fn detour(&self, target: u64) -> Vec<u8> {
        [self.prelude, &[0x49, 0xbb], &self.call.to_le_bytes(), &[0x48, 0xb9], &target.to_le_bytes(), &[0xff, 0xe1]]
            .concat()
    }
}

/// Each with its offset in [`VDSO_CODE`].
pub const VDSO_FUNCTIONS: [(&str, usize); 5] = [
    ("__vdso_clock_gettime", 0),
    ("__vdso_gettimeofday", 128),
    ("__vdso_time", 256),
    ("__vdso_clock_getres", 384),
    ("__vdso_getcpu", 512),
];
