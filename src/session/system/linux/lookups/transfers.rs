//! The system calls that read and write, and the bytes that they moved.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

use libc::c_long;

use super::caller::Caller;
use super::traced::descriptor;
use crate::model::limits;
use crate::session::system::{CallObserver, Direction, FileId, Transfer};

/// Where a call's bytes are. Unless the kernel copies them, the descriptor is its first argument, and the next says where.
#[derive(Clone, Copy)]
enum Buffer {
    Plain,
    /// In a list of `iovec`.
    Scattered,
    /// In the list of a `msghdr`.
    Message,
    /// Still in the file that they were copied from, if that is no pipe.
    Source(KernelCopy),
}

const WITH_BUFFER: [(c_long, Direction, Buffer); 8] = [
    (libc::SYS_read, Direction::Read, Buffer::Plain),
    (libc::SYS_write, Direction::Write, Buffer::Plain),
    (libc::SYS_readv, Direction::Read, Buffer::Scattered),
    (libc::SYS_writev, Direction::Write, Buffer::Scattered),
    (libc::SYS_recvfrom, Direction::Read, Buffer::Plain),
    (libc::SYS_sendto, Direction::Write, Buffer::Plain),
    (libc::SYS_recvmsg, Direction::Read, Buffer::Message),
    (libc::SYS_sendmsg, Direction::Write, Buffer::Message),
];

/// A call whose bytes never pass through the process, and which of its arguments are the descriptors.
#[derive(Clone, Copy)]
struct KernelCopy {
    number: c_long,
    from: usize,
    to: usize,
    /// The argument that may point to a position in the source, which the call moves in place of the descriptor's.
    position: Option<usize>,
}

const KERNEL_COPIES: [KernelCopy; 4] = [
    KernelCopy { number: libc::SYS_splice, from: 0, to: 2, position: Some(1) },
    KernelCopy { number: libc::SYS_copy_file_range, from: 0, to: 2, position: Some(1) },
    KernelCopy { number: libc::SYS_tee, from: 0, to: 1, position: None },
    KernelCopy { number: SYS_SENDFILE, from: 1, to: 0, position: Some(2) },
];

#[cfg(target_arch = "x86_64")]
const SYS_SENDFILE: c_long = libc::SYS_sendfile;
/// The libc crate lacks it for some targets.
#[cfg(not(target_arch = "x86_64"))]
const SYS_SENDFILE: c_long = 71;

pub(super) fn numbers() -> impl Iterator<Item = c_long> {
    WITH_BUFFER.iter().map(|(number, ..)| *number).chain(KERNEL_COPIES.iter().map(|copy| copy.number))
}

/// A call under way, whose bytes are wanted.
pub(super) struct PendingTransfer {
    caller: Caller,
    transfers: Vec<Transfer>,
    buffer: Buffer,
}

impl PendingTransfer {
    pub fn begin(caller: Caller, number: c_long, observer: &mut dyn CallObserver) -> Option<Self> {
        let mut wanted = |argument: usize, direction| {
            let descriptor = caller.arguments[argument] as i32;
            let file = FileId::of(&fs::metadata(format!("/proc/{}/fd/{descriptor}", caller.thread)).ok()?);
            Some(Transfer { direction, descriptor, file }).filter(|transfer| observer.wants(*transfer))
        };
        if let Some(&(_, direction, buffer)) = WITH_BUFFER.iter().find(|(known, ..)| *known == number) {
            let is_peek = number == libc::SYS_recvfrom && caller.arguments[3] as i32 & libc::MSG_PEEK != 0;
            let transfer = wanted(0, direction).filter(|_| !is_peek)?;
            return Some(Self { caller, transfers: vec![transfer], buffer });
        }
        let copy = KERNEL_COPIES.iter().find(|copy| copy.number == number)?;
        let ends = [wanted(copy.from, Direction::Read), wanted(copy.to, Direction::Write)];
        let transfers: Vec<_> = ends.into_iter().flatten().collect();
        (!transfers.is_empty()).then_some(Self { caller, transfers, buffer: Buffer::Source(*copy) })
    }

    /// `result` is what the call returned: a number of bytes, or an error below 0.
    pub fn finish(self, result: i64, observer: &mut dyn CallObserver) {
        let Ok(length) = usize::try_from(result) else { return };
        let bytes = match length {
            0 => Some(Vec::new()),
            1..=limits::CALL_BYTES => self.bytes(length).ok(),
            _ => None,
        };
        for transfer in self.transfers {
            observer.transferred(transfer, bytes.as_deref());
        }
    }

    fn bytes(&self, length: usize) -> io::Result<Vec<u8>> {
        const LIST_IN_MESSAGE: u64 = std::mem::offset_of!(libc::msghdr, msg_iov) as u64;
        let address = self.caller.arguments[1];
        let mut bytes = vec![0; length];
        match self.buffer {
            Buffer::Plain => self.caller.read(address, &mut bytes)?,
            Buffer::Scattered => self.gather(address, &mut bytes)?,
            Buffer::Message => self.gather(self.word_at(address.wrapping_add(LIST_IN_MESSAGE))?, &mut bytes)?,
            Buffer::Source(copy) => self.read_again(copy, &mut bytes)?,
        }
        Ok(bytes)
    }

    /// Fills `bytes` with what lies before the position that `copy` has reached in its source.
    fn read_again(&self, copy: KernelCopy, bytes: &mut [u8]) -> io::Result<()> {
        let source = descriptor(self.caller.thread, self.caller.arguments[copy.from] as i32);
        let source = source.filter(|source| source.metadata.is_file()).ok_or(io::ErrorKind::NotSeekable)?;
        let end = match copy.position.map(|argument| self.caller.arguments[argument]) {
            None | Some(0) => source.position,
            Some(address) => self.word_at(address)?,
        };
        let start = end.checked_sub(bytes.len() as u64).ok_or(io::ErrorKind::InvalidData)?;
        File::open(source.handle)?.read_exact_at(bytes, start)
    }

    /// Fills `bytes` from the pieces in the list at `address`, each of which is an address and a length.
    fn gather(&self, mut address: u64, mut bytes: &mut [u8]) -> io::Result<()> {
        const WORD: u64 = size_of::<u64>() as u64;
        while !bytes.is_empty() {
            let length = bytes.len().min(self.word_at(address + WORD)? as usize);
            let (piece, rest) = bytes.split_at_mut(length);
            self.caller.read(self.word_at(address)?, piece)?;
            bytes = rest;
            address += 2 * WORD;
        }
        Ok(())
    }

    fn word_at(&self, address: u64) -> io::Result<u64> {
        self.caller.value_at(address).map(u64::from_ne_bytes)
    }
}
