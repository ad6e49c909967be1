//! Reading the arguments of a thread that has been stopped in a call.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStringExt;

use bstr::ByteSlice;

use super::calls::{PathAt, Shape, purpose_of_open};
use crate::inputs::{LookupObserver, Purpose};
use crate::model::Unknown;
use crate::session::system::Pid;

/// No page is smaller, so a read that stays within one fails only if its start does.
const PAGE: u64 = 4096;

pub(super) struct Caller {
    pub thread: Pid,
    pub arguments: [u64; 6],
}

fn unseen(why: &str) -> Unknown {
    Unknown::Unseen(why.to_owned())
}

impl Caller {
    pub fn tell(&self, shape: Shape, observer: &mut dyn LookupObserver) {
        // Any other failure is of a thread that has been killed, or of a call that is about to fail likewise.
        if self.try_to_tell(shape, observer).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied) {
            observer.miss(unseen("one of its processes does not let others look at it"));
        }
    }

    fn try_to_tell(&self, shape: Shape, observer: &mut dyn LookupObserver) -> io::Result<()> {
        match shape {
            Shape::One(at, purpose) => self.note(observer, &self.path(at)?, purpose),
            Shape::Two(paths) => {
                for (at, purpose) in paths {
                    self.note(observer, &self.path(at)?, purpose);
                }
            }
            Shape::Open(at) => {
                self.note(observer, &self.path(at)?, purpose_of_open(self.arguments[at.name + 1] as i32));
            }
            Shape::OpenHow(at) => {
                let flags = u64::from_ne_bytes(self.value_at(self.arguments[at.name + 1])?);
                self.note(observer, &self.path(at)?, purpose_of_open(flags as i32));
            }
            Shape::List => {
                self.note(observer, &self.path_of_descriptor(self.arguments[0] as i32)?, Purpose::List);
            }
            Shape::Listen => observer.miss(Unknown::Hindered("it watches system calls itself".to_owned())),
            Shape::RingSetup | Shape::RingEnter => {
                if self.may_name_paths_in_ring(shape)? {
                    observer.miss(unseen("it looks up paths through io_uring"));
                }
            }
            Shape::Remap => observer.miss(unseen("it changes its root folder or its mounts")),
        }
        Ok(())
    }

    fn note(&self, observer: &mut dyn LookupObserver, path: &[u8], purpose: Purpose) {
        let program = || {
            let program = fs::read_link(format!("/proc/{}/exe", self.thread)).unwrap_or_default();
            program.file_name().unwrap_or_default().as_encoded_bytes().into()
        };
        observer.look_up(self.thread, path, purpose, &program);
    }

    /// The absolute path that the arguments name.
    fn path(&self, at: PathAt) -> io::Result<Vec<u8>> {
        let name = self.string_at(self.arguments[at.name])?;
        if name.starts_with(b"/") {
            return self.without_own_links(name);
        }
        let folder = at.folder.map_or(libc::AT_FDCWD, |folder| self.arguments[folder] as i32);
        Ok([self.path_of_descriptor(folder)?, name].join(&b'/'))
    }

    /// A process can reach any file by way of its own entries in /proc.
    fn without_own_links(&self, path: Vec<u8>) -> io::Result<Vec<u8>> {
        let Some(rest) = path.strip_prefix(b"/proc/self/").or(path.strip_prefix(b"/dev/")) else { return Ok(path) };
        if let Some(below) = rest.strip_prefix(b"cwd/") {
            return Ok([&self.path_of_descriptor(libc::AT_FDCWD)?, below].join(&b'/'));
        }
        if let Some((number, below)) = rest.strip_prefix(b"fd/").and_then(|rest| rest.split_once_str("/")) {
            let descriptor = number.to_str_lossy().parse().map_err(|_| io::ErrorKind::NotFound)?;
            return Ok([&self.path_of_descriptor(descriptor)?, below].join(&b'/'));
        }
        Ok(rest.strip_prefix(b"root/").map_or(path.clone(), |below| [b"/", below].concat()))
    }

    fn path_of_descriptor(&self, descriptor: i32) -> io::Result<Vec<u8>> {
        let link = if descriptor == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{descriptor}") };
        let path = fs::read_link(format!("/proc/{}/{link}", self.thread))?;
        // A pipe or a socket has a name, and no path.
        if path.is_absolute() { Ok(path.into_os_string().into_vec()) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    fn string_at(&self, mut address: u64) -> io::Result<Vec<u8>> {
        /// Most paths are shorter.
        const PIECE: u64 = 256;
        let mut string = Vec::new();
        while string.len() < libc::PATH_MAX as usize {
            let start = string.len();
            let length = PIECE.min(PAGE - address % PAGE);
            string.resize(start + length as usize, 0);
            self.read(address, &mut string[start..])?;
            if let Some(end) = string[start..].find_byte(0) {
                string.truncate(start + end);
                return Ok(string);
            }
            address += length;
        }
        Err(io::ErrorKind::InvalidFilename.into())
    }

    pub fn value_at<const LENGTH: usize>(&self, address: u64) -> io::Result<[u8; LENGTH]> {
        let mut bytes = [0; LENGTH];
        self.read(address, &mut bytes).map(|()| bytes)
    }

    pub fn read(&self, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        let ours = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
        // SAFETY: it writes at most the length of `buffer`, and only there. The other address is not ours.
        let length = unsafe { libc::process_vm_readv(self.thread, &raw const ours, 1, &raw const theirs, 1, 0) };
        if length < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }

    /// Node has a ring that it uses only for polling, so having one is not enough. See io_uring_enter(2).
    fn may_name_paths_in_ring(&self, shape: Shape) -> io::Result<bool> {
        /// With these flags the kernel takes requests unasked, or from memory that cannot be found.
        const HIDES_REQUESTS: u32 = 1 << 1 | 1 << 14;
        const FLAGS_IN_PARAMETERS: u64 = 8;
        /// The operations that take a path: `openat`, `statx`, `openat2`, and from `renameat` to `linkat`.
        const TAKE_PATHS: [u8; 8] = [18, 21, 28, 35, 36, 37, 38, 39];
        if matches!(shape, Shape::RingSetup) {
            let flags = u32::from_ne_bytes(self.value_at(self.arguments[1].wrapping_add(FLAGS_IN_PARAMETERS))?);
            return Ok(flags & HIDES_REQUESTS != 0);
        }
        Ok(self.operations_in_rings()?.iter().any(|operation| TAKE_PATHS.contains(operation)))
    }

    /// The first byte of each entry of its submission queues.
    fn operations_in_rings(&self) -> io::Result<Vec<u8>> {
        const OFFSET_OF_QUEUE: &str = "10000000";
        const ENTRY: usize = 64;
        let mut operations = Vec::new();
        let maps = fs::read(format!("/proc/{}/maps", self.thread))?;
        for line in maps.to_str_lossy().lines().filter(|line| line.ends_with("[io_uring]")) {
            let [range, _, OFFSET_OF_QUEUE, ..] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
            let addresses: Vec<_> = range.split('-').filter_map(|hex| u64::from_str_radix(hex, 16).ok()).collect();
            let [start, end] = addresses[..] else { continue };
            let mut queue = vec![0; (end - start) as usize];
            self.read(start, &mut queue).map_err(|_| io::ErrorKind::PermissionDenied)?;
            operations.extend(queue.iter().step_by(ENTRY));
        }
        Ok(operations)
    }
}
