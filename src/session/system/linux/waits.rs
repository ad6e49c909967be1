//! What a blocked thread is waiting for, from the system call that /proc shows it in.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::OnceLock;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use super::i386;
use super::lookups::is_lookup;
use super::processes::{activity, read_again, read_short, visit_family};
use crate::session::system::{Activity, Attention, Pending, Pid, Work};

/// A system call in which a thread is blocked.
pub(super) struct Call {
    thread: Pid,
    /// That of the native call that does the same.
    number: libc::c_long,
    arguments: [u64; 6],
    /// Whether the seconds of a time, and their fraction, have 32 bits each.
    has_short_times: bool,
}

pub(super) enum Doing {
    Running,
    Blocked(Call),
    /// The system does not let Gristmill look.
    Hidden,
    Ending,
}

impl Doing {
    pub(super) fn of(thread: Pid) -> Self {
        Self::parse(thread, read_short(&format!("/proc/{thread}/syscall")))
    }

    /// The same, with the file `kept` open for the next time.
    fn of_kept(pid: Pid, kept: &OnceLock<File>) -> Self {
        let open = || File::open(format!("/proc/{pid}/syscall")).map(|file| kept.get_or_init(|| file));
        Self::parse(pid, kept.get().map_or_else(open, Ok).and_then(read_again))
    }

    /// `text` is what the thread's `syscall` file says.
    fn parse(thread: Pid, text: io::Result<String>) -> Self {
        let text = match text {
            Ok(text) if text.starts_with("running") => return Self::Running,
            Ok(text) => text,
            Err(_) if activity(thread) == Activity::Ending => return Self::Ending,
            Err(_) => return Self::Hidden,
        };
        let mut fields = text.split_whitespace();
        let mut number = fields.next().and_then(|number| number.parse().ok()).unwrap_or(-1);
        let value = |_| fields.next().and_then(|it| u64::from_str_radix(it.trim_start_matches("0x"), 16).ok());
        let [arguments @ .., stack, _] = std::array::from_fn::<_, 8, _>(value).map(Option::unwrap_or_default);
        let mut has_short_times = false;
        if i386::is_running(thread, stack) {
            has_short_times = i386::has_short_times(number);
            number = i386::native_number(number).unwrap_or(-1);
        }
        if is_lookup(number) && !opens_named_pipe(thread) {
            return Self::Running;
        }
        Self::Blocked(Call { thread, number, arguments, has_short_times })
    }

    pub(super) fn attention(&self, terminal: u64) -> Attention {
        let call = match self {
            Self::Running => return Attention::Running,
            Self::Ending => return Attention::Elsewhere,
            Self::Hidden => return Attention::OnTerminal,
            Self::Blocked(call) => call,
        };
        let is_terminal = |descriptor: &u64| {
            // The controlling terminal also goes by /dev/tty, which is device 5, 0.
            let device = fs::metadata(format!("/proc/{}/fd/{descriptor}", call.thread)).map(|metadata| metadata.rdev());
            device.is_ok_and(|device| device == terminal || device == rustix::fs::makedev(5, 0))
        };
        match call.awaited_descriptors() {
            Some(descriptors) if !descriptors.iter().any(is_terminal) => Attention::Elsewhere,
            _ => Attention::OnTerminal,
        }
    }
}

/// Whether it waits for the other end, which is the one lasting wait in a call that takes a path.
fn opens_named_pipe(thread: Pid) -> bool {
    let place = read_short(&format!("/proc/{thread}/wchan")).unwrap_or_default();
    ["wait_for_partner", "fifo_open", "pipe_wait"].iter().any(|name| place.starts_with(name))
}

/// Whether `root` or any of its descendants wants a processor or a disk, or waits for the keeper.
pub(super) fn is_any_busy(root: Pid) -> bool {
    let mut is_busy = false;
    visit_family(root, &mut |process| {
        let is_at_work = |thread| {
            process.is_busy(thread)
                || (process.activity == Activity::Asleep && matches!(Doing::of(thread), Doing::Running))
        };
        // A descendant that is ending has yet to be reported, unless it is a zombie by now.
        is_busy = is_busy || process.threads().any(is_at_work) || (process.is_dying && process.pid != root);
    });
    is_busy
}

pub(super) fn attention(pid: Pid, terminal: u64, kept: &OnceLock<File>) -> Attention {
    let main = Doing::of_kept(pid, kept).attention(terminal);
    if main != Attention::Elsewhere {
        return main;
    }
    let mut found = Attention::Elsewhere;
    visit_family(pid, &mut |process| {
        for thread in process.threads().filter(|thread| *thread != pid) {
            if found != Attention::OnTerminal {
                match Doing::of(thread).attention(terminal) {
                    Attention::Elsewhere => {}
                    other => found = other,
                }
            }
        }
    });
    found
}

pub(super) fn is_in_event_loop(pid: Pid, kept: &OnceLock<File>) -> Option<bool> {
    match Doing::of_kept(pid, kept) {
        Doing::Blocked(call) => Some(matches!(call.newer_twin(), libc::SYS_epoll_pwait | libc::SYS_epoll_pwait2)),
        Doing::Running => None,
        Doing::Hidden | Doing::Ending => Some(false),
    }
}

pub(super) fn pending_work(roots: &[Pid]) -> Vec<Pending> {
    let mut pending = Vec::new();
    for root in roots {
        visit_family(*root, &mut |process| {
            if process.activity == Activity::Ending {
                // The end of a descendant has yet to be reported, unless it is a zombie by now.
                let work =
                    if process.pid == *root { Some(Work::Ending) } else { process.is_dying.then_some(Work::Running) };
                pending.extend(work.map(|work| Pending { thread: process.pid, work }));
                return;
            }
            if process.may_have_alarm() {
                pending.push(Pending { thread: process.pid, work: Work::Alarm });
            }
            for thread in process.threads() {
                let work = match Doing::of(thread) {
                    Doing::Running => Some(Work::Running),
                    // It may be waiting for a disk, or for the keeper.
                    Doing::Blocked(call) if (thread == process.pid || !call.is_idle()) && process.is_busy(thread) => {
                        Some(Work::Running)
                    }
                    Doing::Hidden if process.is_busy(thread) => Some(Work::Running),
                    Doing::Blocked(call) if call.is_sleep() => call.timeout().map(Work::Sleep),
                    Doing::Blocked(call) => call.timeout().or_else(|| call.awaited_timer()).map(Work::Timer),
                    Doing::Hidden | Doing::Ending => None,
                };
                pending.extend(work.map(|work| Pending { thread, work }));
            }
        });
    }
    pending
}

impl Call {
    fn memory(&self, address: u64, length: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        File::open(format!("/proc/{}/mem", self.thread)).ok()?.read_exact_at(&mut bytes, address).ok()?;
        Some(bytes)
    }

    /// x86-64 still has older forms of some calls, with the same first arguments.
    pub(super) fn newer_twin(&self) -> libc::c_long {
        match self.number {
            #[cfg(target_arch = "x86_64")]
            libc::SYS_select => libc::SYS_pselect6,
            #[cfg(target_arch = "x86_64")]
            libc::SYS_poll => libc::SYS_ppoll,
            #[cfg(target_arch = "x86_64")]
            libc::SYS_epoll_wait => libc::SYS_epoll_pwait,
            other => other,
        }
    }

    /// The descriptors that it waits to read, or `None` if they cannot be found out.
    pub(super) fn awaited_descriptors(&self) -> Option<Vec<u64>> {
        const MOST: u64 = 1024;
        let [first, second, ..] = self.arguments;
        let first_int = u64::from(first as u32);
        Some(match self.newer_twin() {
            libc::SYS_read | libc::SYS_readv | libc::SYS_splice => vec![first_int],
            libc::SYS_pselect6 if second == 0 || first_int == 0 => Vec::new(),
            libc::SYS_pselect6 if first_int == 1 => vec![0],
            libc::SYS_pselect6 => {
                let set = self.memory(second, first_int.min(MOST).div_ceil(64) * 8)?;
                let words: Vec<_> = set.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)).collect();
                (0..first_int.min(MOST)).filter(|it| words[*it as usize / 64] >> (it % 64) & 1 == 1).collect()
            }
            libc::SYS_ppoll => {
                let list = self.memory(first, u64::from(second as u32).min(MOST) * 8)?;
                let readers =
                    list.as_chunks::<8>().0.iter().filter(|it| i16::from_ne_bytes([it[4], it[5]]) & libc::POLLIN != 0);
                // A negative descriptor marks a place that is not in use.
                readers.filter_map(|it| u64::try_from(i32::from_ne_bytes([it[0], it[1], it[2], it[3]])).ok()).collect()
            }
            libc::SYS_epoll_pwait | libc::SYS_epoll_pwait2 => {
                let info = fs::read_to_string(format!("/proc/{}/fdinfo/{first_int}", self.thread)).ok()?;
                let watched = info.lines().filter_map(|line| line.strip_prefix("tfd:"));
                watched.filter_map(|line| line.split_whitespace().next()?.parse().ok()).collect()
            }
            libc::SYS_io_uring_enter | libc::SYS_restart_syscall => return None,
            _ => Vec::new(),
        })
    }

    /// Whether it is one in which threads rest, and that never waits for anything else.
    fn is_idle(&self) -> bool {
        let waits = [libc::SYS_futex, libc::SYS_epoll_pwait, libc::SYS_ppoll, libc::SYS_pselect6];
        waits.contains(&self.newer_twin()) || self.is_sleep()
    }

    pub(super) fn is_sleep(&self) -> bool {
        match self.newer_twin() {
            libc::SYS_nanosleep | libc::SYS_clock_nanosleep => true,
            libc::SYS_pselect6 => self.arguments[0] as u32 == 0,
            _ => false,
        }
    }

    /// The longest that it will still wait, if it has a time limit.
    pub(super) fn timeout(&self) -> Option<Duration> {
        let [first, second, third, fourth, fifth, _] = self.arguments;
        let milliseconds = |argument: u64| u64::try_from(argument as i32).ok().map(Duration::from_millis);
        let clock = |is_wall_clock: bool| if is_wall_clock { ClockId::Realtime } else { ClockId::Monotonic };
        match self.number {
            #[cfg(target_arch = "x86_64")]
            libc::SYS_select => self.time_at(fifth, 1000),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_poll => milliseconds(third),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_epoll_wait => milliseconds(fourth),
            libc::SYS_epoll_pwait => milliseconds(fourth),
            libc::SYS_pselect6 => self.time_at(fifth, 1),
            libc::SYS_ppoll | libc::SYS_rt_sigtimedwait => self.time_at(third, 1),
            libc::SYS_epoll_pwait2 => self.time_at(fourth, 1),
            libc::SYS_nanosleep => self.time_at(first, 1),
            libc::SYS_clock_nanosleep if second as i32 & libc::TIMER_ABSTIME == 0 => self.time_at(third, 1),
            libc::SYS_clock_nanosleep => self.time_until(third, clock(first as i32 == libc::CLOCK_REALTIME)),
            libc::SYS_futex => match second as i32 & libc::FUTEX_CMD_MASK {
                libc::FUTEX_WAIT => self.time_at(fourth, 1),
                libc::FUTEX_WAIT_BITSET => {
                    self.time_until(fourth, clock(second as i32 & libc::FUTEX_CLOCK_REALTIME != 0))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The seconds and their fraction at `address`, where the fraction counts in units of `nanoseconds`.
    fn time_at(&self, address: u64, nanoseconds: u64) -> Option<Duration> {
        if address == 0 {
            return None;
        }
        let [seconds, fraction] = if self.has_short_times {
            let bytes = self.memory(address, 8)?;
            <[[u8; 4]; 2]>::try_from(bytes.as_chunks().0).ok()?.map(|it| u32::from_ne_bytes(it).into())
        } else {
            let bytes = self.memory(address, 16)?;
            <[[u8; 8]; 2]>::try_from(bytes.as_chunks().0).ok()?.map(u64::from_ne_bytes)
        };
        // A fraction fits in the lower half, and a 32-bit program leaves the upper one as it finds it.
        let fraction = Duration::from_nanos(u64::from(fraction as u32) * nanoseconds);
        Duration::from_secs(seconds).checked_add(fraction)
    }

    fn time_until(&self, address: u64, clock: ClockId) -> Option<Duration> {
        Some(self.time_at(address, 1)?.saturating_sub(clock_gettime(clock).try_into().ok()?))
    }

    /// How soon the first timer expires among the descriptors that it waits for. See timerfd_create(2).
    pub(super) fn awaited_timer(&self) -> Option<Duration> {
        let left = |descriptor: u64| {
            let info = read_short(&format!("/proc/{}/fdinfo/{descriptor}", self.thread)).ok()?;
            let value = info.lines().find_map(|line| line.strip_prefix("it_value: ("))?;
            let (seconds, nanoseconds) = value.trim_end_matches(')').split_once(", ")?;
            Some(Duration::new(seconds.parse().ok()?, nanoseconds.parse().ok()?)).filter(|left| !left.is_zero())
        };
        self.awaited_descriptors()?.into_iter().filter(|descriptor| *descriptor > 2).filter_map(left).min()
    }
}
