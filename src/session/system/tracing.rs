//! Seeing all that one call of the subject does, without standing between it and its caller. A capture needs that.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Pid;
use crate::inputs::LookupObserver;
use crate::model::Exit;

/// Tells a file, a pipe or a terminal from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub fn of(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino() }
    }
}

/// Something that another process has open.
#[derive(Debug)]
pub struct Descriptor {
    pub number: i32,
    pub metadata: Metadata,
    /// Where it is in the file system. A pipe is nowhere, and neither is a file that has been deleted.
    pub path: Option<PathBuf>,
    /// A path that opens it for as long as the process has it.
    pub handle: PathBuf,
    pub position: u64,
    pub is_terminal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

/// A read or a write.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub direction: Direction,
    pub descriptor: i32,
    pub file: FileId,
}

pub trait CallObserver: LookupObserver {
    /// Whether the bytes of a transfer that is about to happen are wanted.
    fn wants(&mut self, transfer: Transfer) -> bool;

    /// Those bytes. `None` if they cannot be seen, as when the kernel moves them by itself.
    fn transferred(&mut self, transfer: Transfer, bytes: Option<&[u8]>);

    /// The call's first process has ended. Those that it started may go on.
    fn ended(&mut self, exit: Exit);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attachment {
    New,
    /// It belongs to a call that another thread of this process traces.
    Nested,
}

pub trait Tracing: Sync {
    /// The process at the other end.
    fn peer_of(&self, stream: &UnixStream) -> io::Result<Pid>;

    /// Lets `tracer` attach to this process, though it is no ancestor.
    fn admit(&self, tracer: Pid);

    /// From now on this process and its descendants stop for their tracer. They cannot do without one.
    fn stop_for_tracer(&self) -> io::Result<()>;

    /// Makes this thread the tracer of `pid`, which is killed if this process ends.
    fn attach(&self, pid: Pid) -> io::Result<Attachment>;

    fn descriptors(&self, pid: Pid) -> Vec<Descriptor>;

    /// Tells `observer` what `pid` and its descendants do, until the last of them has ended.
    fn trace(&self, pid: Pid, observer: &mut dyn CallObserver);
}
