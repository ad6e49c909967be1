//! What Linux does better than POSIX can.

mod denial;
mod i386;
mod inheritance;
mod lookups;
mod mounts;
mod processes;
mod shared_memory;
mod sleepers;
mod sockets;
mod tracing;
mod traffic;
mod users;
mod waits;
mod wakers;
mod writes;

use std::collections::HashSet;
use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use nix::fcntl::OFlag;
use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawn};
use nix::sys::signal::SigSet;
use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags, RawDir, StatVfsMountFlags};

use super::{
    Activity, Attention, Followed, Inheritance, Listener, Pending, Pid, Rest, SharedFile, Spawn, System, Tracing,
    Watch, Written,
};
use crate::inputs::{ReadOnly, Recorder};
use crate::session::accounts::Accounts;

pub(super) struct Linux;

impl System for Linux {
    /// Nobody can set this one.
    fn clock(&self) -> Duration {
        rustix::time::clock_gettime(rustix::time::ClockId::Boottime).try_into().unwrap_or_default()
    }

    /// From Linux 6.12 on, a thread that asks for short turns gets them sooner. Older kernels ignore the wish.
    fn hasten_thread(&self) {
        const SHORTEST_TURN_NS: u64 = 100_000;
        // SAFETY: zeros are a valid `sched_attr`, and both calls get a pointer to that one, with its size.
        unsafe {
            let mut attributes: libc::sched_attr = std::mem::zeroed();
            if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size_of_val(&attributes), 0) == 0 {
                attributes.sched_runtime = SHORTEST_TURN_NS;
                libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
            }
        }
    }

    /// This name keeps working when the binary is replaced while it runs.
    fn own_program(&self) -> io::Result<PathBuf> {
        Ok("/proc/self/exe".into())
    }

    fn inheritance(&self) -> Inheritance {
        inheritance::inheritance()
    }

    fn die_with_parent(&self) {
        let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
    }

    fn become_keeper(&self) -> io::Result<()> {
        // Not "gristmill", so that killing Gristmill by name leaves the keepers to clean up.
        rustix::thread::set_name(c"gm-keeper")?;
        Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
    }

    fn hide_root(&self) -> io::Result<()> {
        users::hide_root()
    }

    fn mount_read_only(&self, read_only: &ReadOnly, accounts: Option<&Accounts>) -> io::Result<()> {
        mounts::mount_read_only(read_only, accounts)
    }

    fn deny_writes(&self, read_only: &ReadOnly) -> io::Result<()> {
        denial::deny_writes(read_only)
    }

    fn watch_lookups(&self, recorder: Arc<Mutex<Recorder>>) -> io::Result<()> {
        lookups::watch(recorder)
    }

    fn tracing(&self) -> Option<&'static dyn Tracing> {
        lookups::Ptrace::if_supported()
    }

    /// Copies no memory, unlike a fork. The first terminal that a session's leader opens becomes its controlling one.
    fn start(&self, program: &Path, spawn: &Spawn) -> io::Result<Pid> {
        let words = spawn.words.iter().map(|word| CString::new(&**word)).collect::<Result<Vec<_>, _>>()?;
        let env = spawn.env.iter().map(|(name, value)| CString::new(format!("{name}={value}")));
        let mut actions = PosixSpawnFileActions::init()?;
        for (descriptor, file) in (0..).zip(spawn.streams.files()) {
            let private = nix::sys::stat::Mode::from_bits_retain(0o600);
            match file {
                Some((path, flags)) => actions.add_open(descriptor, path, OFlag::from_bits_retain(flags), private)?,
                None => actions.add_dup2(descriptor - 1, descriptor)?,
            }
        }
        let pipe = spawn.streams.filled_pipe()?;
        if let Some(pipe) = &pipe {
            actions.add_dup2(pipe.as_raw_fd(), 0)?;
        }
        let mut attributes = PosixSpawnAttr::init()?;
        let new_session = PosixSpawnFlags::from_bits_retain(libc::POSIX_SPAWN_SETSID.into());
        let signals = PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF | PosixSpawnFlags::POSIX_SPAWN_SETSIGMASK;
        attributes.set_flags(new_session | signals)?;
        attributes.set_sigdefault(&SigSet::all())?;
        attributes.set_sigmask(&SigSet::empty())?;
        Ok(posix_spawn(program, &actions, &attributes, &words, &env.collect::<Result<Vec<_>, _>>()?)?.as_raw())
    }

    /// What it left behind has become the keeper's.
    fn after_exit(&self, _pid: Pid) {}

    fn clear_after_faketime(&self, pid: Pid) {
        for name in ["faketime_shm", "sem.faketime_sem"] {
            let _ = std::fs::remove_file(format!("/dev/shm/{name}_{pid}"));
        }
    }

    fn shared_files(&self) -> Vec<SharedFile> {
        shared_memory::files()
    }

    fn shared_files_held(&self, pid: Pid) -> Vec<u64> {
        shared_memory::held_by(pid)
    }

    fn remove_shared_file(&self, file: &SharedFile) {
        shared_memory::remove_file(file);
    }

    fn remove_segments(&self, makers: &HashSet<Pid>, begun: SystemTime) {
        shared_memory::remove_segments(makers, begun);
    }

    fn descendants(&self, pid: Pid) -> Vec<Pid> {
        processes::descendants(pid)
    }

    fn has_data_under_way(&self, root: Pid) -> bool {
        traffic::has_data_under_way(root)
    }

    fn children(&self, pid: Pid) -> Vec<Pid> {
        processes::children(pid)
    }

    fn children_of_keeper(&self, keeper: Pid) -> Vec<Pid> {
        processes::children_of_thread(keeper, keeper)
    }

    fn survivors(&self, pid: Pid) -> Vec<String> {
        processes::descendants(pid).into_iter().filter_map(processes::name_if_alive).collect()
    }

    fn activity(&self, pid: Pid) -> Activity {
        processes::activity(pid)
    }

    fn any_busy(&self, roots: &[Pid]) -> bool {
        roots.iter().any(|root| waits::is_any_busy(*root))
    }

    fn attention(&self, pid: Pid, terminal: u64, kept: &OnceLock<File>) -> Attention {
        waits::attention(pid, terminal, kept)
    }

    fn rest(&self, clients: &[Pid], servers: &[Pid], terminal: u64) -> Option<Rest> {
        sleepers::rest(clients, servers, terminal)
    }

    fn hears_only(&self, roots: &[Pid], terminal: u64) -> bool {
        wakers::hears_only(roots, terminal)
    }

    fn is_in_event_loop(&self, pid: Pid, terminal: u64, kept: &OnceLock<File>) -> Option<bool> {
        waits::is_in_event_loop(pid, terminal, kept)
    }

    fn pending_work(&self, roots: &[Pid]) -> Vec<Pending> {
        waits::pending_work(roots)
    }

    fn follow(&self, root: Pid) -> Vec<Followed> {
        tracing::follow(root)
    }

    fn newcomer(&self, thread: Pid, status: i32) -> Option<Followed> {
        tracing::newcomer(thread, status)
    }

    fn resume(&self, thread: Pid, status: i32) {
        tracing::resume(thread, status);
    }

    fn listener(&self, port: u16, server: Option<Pid>) -> Listener {
        sockets::listener(port, server)
    }

    fn open_terminal(&self) -> io::Result<OwnedFd> {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC | OFlags::NONBLOCK;
        Ok(rustix::fs::open("/dev/ptmx", flags, Mode::empty())?)
    }

    fn memory_folder(&self, room: u64) -> Option<PathBuf> {
        let (folder, unfit) = (Path::new("/dev/shm"), StatVfsMountFlags::NOEXEC | StatVfsMountFlags::RDONLY);
        let mount = rustix::fs::statvfs(folder).ok()?;
        (mount.f_bavail * mount.f_frsize >= room && !mount.f_flag.intersects(unfit)).then(|| folder.to_owned())
    }

    fn watch_writes(&self, folder: &Path) -> Option<Watch> {
        writes::watch(folder)
    }

    fn take_writes(&self, watches: &[Watch]) -> Vec<Written> {
        writes::take(watches)
    }

    fn unnoticed_reading(&self) -> OFlags {
        OFlags::NOATIME
    }

    /// Reads through the descriptor itself, with its flags.
    fn names_in(&self, folder: BorrowedFd, most: usize) -> io::Result<Vec<CString>> {
        let mut buffer = [std::mem::MaybeUninit::uninit(); 8192];
        let (mut entries, mut names) = (RawDir::new(folder, &mut buffer), Vec::new());
        while let Some(entry) = entries.next().filter(|_| names.len() < most) {
            names.push(entry?.file_name().to_owned());
        }
        Ok(names)
    }
}
