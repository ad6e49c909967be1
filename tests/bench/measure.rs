//! Timing commands, with the processor time and the memory that they take.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub wall: Duration,
    /// Of the commands and of all their descendants.
    pub processor: Duration,
    /// The peak of the largest process.
    pub peak_mb: f64,
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (wall, processor) = (self.wall.as_secs_f64(), self.processor.as_secs_f64());
        write!(f, "{wall:6.2} s wall {processor:6.2} s CPU {:5.0} MB", self.peak_mb)
    }
}

/// Runs the commands side by side. Exit code 1, which means differences, is no failure.
pub fn cost_of(commands: impl IntoIterator<Item = Command>) -> Cost {
    let begun = Instant::now();
    let start = |mut command: Command| command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let children: Vec<Child> = commands.into_iter().map(start).collect();
    let mut cost = Cost::default();
    for child in children {
        let (mut status, mut usage) = (0, std::mem::MaybeUninit::<libc::rusage>::zeroed());
        // SAFETY: both pointers are to live values of the right types, and zeros are a valid `rusage`.
        let usage = unsafe {
            libc::wait4(child.id() as i32, &raw mut status, 0, usage.as_mut_ptr());
            usage.assume_init()
        };
        assert!(libc::WIFEXITED(status) && libc::WEXITSTATUS(status) <= 1, "a command failed with status {status:#x}");
        let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        cost.processor += time(usage.ru_utime) + time(usage.ru_stime);
        cost.peak_mb = cost.peak_mb.max(usage.ru_maxrss as f64 / 1024.0);
    }
    Cost { wall: begun.elapsed(), ..cost }
}

/// The quickest of three tries.
pub fn best_of_three(mut attempt: impl FnMut() -> Cost) -> Cost {
    (0..3).map(|_| attempt()).min_by_key(|cost| cost.wall).unwrap()
}
