//! What a program's file says about how it is started.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use object::read::elf::{ElfFile, ElfFile64, FileHeader, ProgramHeader};
use object::{Endianness, Object, ObjectSection, ReadCache, ReadRef, SectionFlags};

use super::sight::as_path;

/// As much as the kernel reads of a script's first line.
const FIRST_LINE: u64 = 256;

/// Opening a named pipe would block.
fn open(path: &Path) -> Option<File> {
    if path.is_file() { File::open(path).ok() } else { None }
}

/// What cannot be read is neither a script nor a known program.
fn start_of(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    let _ = open(path).map(|file| file.take(FIRST_LINE).read_to_end(&mut start));
    start
}

/// Whether it is a program, a library or an object file.
pub fn is_compiled(path: &Path) -> bool {
    start_of(path).starts_with(&object::elf::ELFMAG)
}

/// Whether it is a program or a library that writes counters of coverage, in gcc's way or LLVM's.
pub fn is_instrumented(path: &Path) -> bool {
    let has_mark = |bytes: Vec<u8>| [".gcda", "__llvm_prf_cnts"].iter().any(|mark| bytes.contains_str(mark));
    is_compiled(path) && std::fs::read(path).is_ok_and(has_mark)
}

/// The words after the `#!` of a script.
pub fn script_words(script: &Path) -> Option<Vec<String>> {
    let start = start_of(script);
    let line = start.strip_prefix(b"#!")?.lines().next()?;
    Some(line.fields().map(|word| word.to_str_lossy().into_owned()).collect())
}

/// The dynamic loader that a compiled program names. A static one has none.
pub fn loader_of(program: &Path) -> Option<PathBuf> {
    fn named_in<'a, Header: FileHeader>(elf: &ElfFile<'a, Header, impl ReadRef<'a>>) -> Option<PathBuf> {
        let name = elf.elf_program_headers().iter().find_map(|it| it.interpreter(elf.endian(), elf.data()).ok()?);
        name.map(|name| as_path(name).to_owned())
    }
    match object::File::parse(&ReadCache::new(open(program)?)).ok()? {
        object::File::Elf32(elf) => named_in(&elf),
        object::File::Elf64(elf) => named_in(&elf),
        _ => None,
    }
}

/// What the kernel itself opens in order to start `program`.
pub(super) fn interpreter_of(program: &Path) -> Option<PathBuf> {
    match script_words(program) {
        Some(words) => words.first().map(PathBuf::from),
        None => loader_of(program),
    }
}

/// Whether it gains rights as it starts, which a watched program cannot.
pub(super) fn is_privileged(program: &Path, mode: u32) -> bool {
    const SETS_IDS: u32 = 0o6000;
    mode & SETS_IDS != 0 || rustix::fs::getxattr(program, "security.capability", &mut [0_u8; 64]).is_ok()
}

/// What is loaded of a compiled file, without what is only for debuggers or tells builds apart.
pub(super) fn loaded_parts(bytes: &[u8]) -> Option<Vec<u8>> {
    let elf = ElfFile64::<Endianness>::parse(bytes).ok()?;
    // An object file is linked by its symbols, which are not loaded.
    if elf.kind() == object::ObjectKind::Relocatable {
        return None;
    }
    let mut parts = elf.entry().to_le_bytes().to_vec();
    let mut end = 0;
    for section in elf.sections() {
        let SectionFlags::Elf { sh_flags, .. } = section.flags() else { return None };
        end = end.max(section.file_range().map_or(0, |(start, length)| start + length));
        let name = section.name().ok()?;
        let is_for_debuggers = name.starts_with(".debug_") || [".symtab", ".strtab", ".gnu_debuglink"].contains(&name);
        if is_for_debuggers || name == ".note.gnu.build-id" {
            continue;
        }
        parts.extend([section.address(), section.size(), sh_flags].map(u64::to_le_bytes).as_flattened());
        parts.extend(section.data().ok()?);
    }
    for header in elf.elf_program_headers() {
        parts.extend(object::bytes_of(header));
    }
    // Some programs carry an archive after their last section. One with no sections is all here.
    parts.extend(bytes.get(end as usize..)?.iter().skip(table_of_sections(&elf, end)));
    Some(parts)
}

/// How many bytes from `end` on hold just the table of sections.
fn table_of_sections(elf: &ElfFile64<Endianness>, end: u64) -> usize {
    const MOST_PADDING: u64 = 8;
    let header = elf.elf_header();
    let length = usize::from(header.e_shnum.get(elf.endian())) * usize::from(header.e_shentsize.get(elf.endian()));
    match header.e_shoff.get(elf.endian()).checked_sub(end) {
        Some(padding) if padding < MOST_PADDING => padding as usize + length,
        _ => 0,
    }
}
