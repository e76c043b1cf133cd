//! The shared library that each program is given in place of the kernel's vDSO.

use crate::linux::x86_64::{ELF_MACHINE, PAGE, VDSO_CODE, VDSO_FUNCTIONS};

const HEADERS: u64 = 64;
const DYNAMIC: u64 = 192;
const HASH: u64 = 384;
const VERSIONS: u64 = 432;
const SYMBOL_VERSIONS: u64 = 496;
const SYMBOLS: u64 = 512;
const STRINGS: u64 = 768;
pub const CODE: u64 = 1024;

const SYMBOL_SIZE: u64 = 24;
const GLOBAL_FUNCTION: u8 = 0x12;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_STRSZ: u64 = 10;
const DT_SYMENT: u64 = 11;
const DT_SONAME: u64 = 14;
const DT_VERSYM: u64 = 0x6fff_fff0;
const DT_VERDEF: u64 = 0x6fff_fffc;
const DT_VERDEFNUM: u64 = 0x6fff_fffd;
/// The library's name and the symbols' version: each one's place among the strings, and its ELF hash.
const NAME: [u32; 2] = [1, 0x0dee_bfa1];
const VERSION: [u32; 2] = [17, 0x03ae_75f6];

struct Image(Vec<u8>);

impl Image {
    fn at(&mut self, offset: u64) -> &mut Self {
        self.0.resize(offset as usize, 0);
        self
    }

    fn put<T: bytemuck::Pod>(&mut self, values: &[T]) -> &mut Self {
        self.0.extend(bytemuck::cast_slice(values));
        self
    }
}

/// An ELF file of one page.
pub fn image() -> Vec<u8> {
    let mut elf = Image(Vec::new());
    let mut strings = b"\0linux-vdso.so.1\0LINUX_2.6\0".to_vec();
    let names = VDSO_FUNCTIONS.map(|(name, _)| {
        let offset = strings.len() as u32;
        strings.extend(name.bytes().chain([0]));
        offset
    });

    elf.put(b"\x7fELF\x02\x01\x01").at(16).put(&[libc::ET_DYN, ELF_MACHINE]).put(&[1_u32]).put(&[0, HEADERS, 0]);
    // No flags; the sizes of this header and of a program header; two of those; no sections.
    elf.put(&[0_u32]).put(&[64_u16, 56, 2, 64, 0, 0]);
    elf.at(HEADERS).put(&[libc::PT_LOAD, libc::PF_R | libc::PF_X]).put(&[0, 0, 0, PAGE, PAGE, PAGE]);
    elf.put(&[libc::PT_DYNAMIC, libc::PF_R]).put(&[DYNAMIC, DYNAMIC, DYNAMIC, HASH - DYNAMIC, HASH - DYNAMIC, 8]);

    elf.at(DYNAMIC).put(&[DT_SONAME, 1, DT_HASH, HASH, DT_SYMTAB, SYMBOLS, DT_SYMENT, SYMBOL_SIZE]);
    elf.put(&[DT_STRTAB, STRINGS, DT_STRSZ, strings.len() as u64]);
    elf.put(&[DT_VERSYM, SYMBOL_VERSIONS, DT_VERDEF, VERSIONS, DT_VERDEFNUM, 2]);

    // One bucket, whose chain runs from the last symbol down to the null one.
    let count = names.len() as u32;
    elf.at(HASH).put(&[1, count + 1, count, 0]).put(&Vec::from_iter(0..count));

    // Go crashes on a vDSO without versions. Each has a revision, flags, an index and one name, which follows it.
    elf.at(VERSIONS).put(&[1_u16, 1, 1, 1]).put(&[NAME[1], 20, 28, NAME[0], 0]);
    elf.put(&[1_u16, 0, 2, 1]).put(&[VERSION[1], 20, 0, VERSION[0], 0]);
    elf.at(SYMBOL_VERSIONS).put(&[0_u16]).put(&names.map(|_| 2_u16));

    elf.at(SYMBOLS + SYMBOL_SIZE);
    for (name, (_, offset)) in names.into_iter().zip(VDSO_FUNCTIONS) {
        elf.put(&[name]).put(&[GLOBAL_FUNCTION, 0]).put(&[1_u16]).put(&[CODE + offset as u64, 0]);
    }
    elf.at(STRINGS).put(&strings).at(CODE).put(&VDSO_CODE);
    elf.0
}
