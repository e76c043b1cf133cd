//! Puts a jump to the shortcuts before the instruction of a system call.

/// Instructions that are known to come just before a call. Each has room for a jump, and does the same anywhere.
const PRELUDES: [&[u8]; 5] = [
    // mov eax, 202
    &[0xb8, libc::SYS_futex as u8, 0, 0, 0],
    // mov eax, 232
    &[0xb8, libc::SYS_epoll_wait as u8, 0, 0, 0],
    // mov eax, 281
    &[0xb8, libc::SYS_epoll_pwait as u8, (libc::SYS_epoll_pwait >> 8) as u8, 0, 0],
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
