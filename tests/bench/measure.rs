//! Timing commands, with the processor time and the memory that they take.

use std::path::Path;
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
    wait_for(commands.into_iter().map(start).collect(), begun, 1)
}

/// The same for commands that must all succeed.
pub fn cost_of_passing(commands: impl IntoIterator<Item = Command>) -> Cost {
    let begun = Instant::now();
    wait_for(commands.into_iter().map(start).collect(), begun, 0)
}

fn start(mut command: Command) -> Child {
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn wait_for(children: Vec<Child>, begun: Instant, worst_status: i32) -> Cost {
    let mut cost = Cost::default();
    for child in children {
        let (mut status, mut usage) = (0, std::mem::MaybeUninit::<libc::rusage>::zeroed());
        // SAFETY: both pointers are to live values of the right types, and zeros are a valid `rusage`.
        let usage = unsafe {
            libc::wait4(child.id() as i32, &raw mut status, 0, usage.as_mut_ptr());
            usage.assume_init()
        };
        assert!(
            libc::WIFEXITED(status) && libc::WEXITSTATUS(status) <= worst_status,
            "a command failed with status {status:#x}"
        );
        let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        cost.processor += time(usage.ru_utime) + time(usage.ru_stime);
        cost.peak_mb = cost.peak_mb.max(usage.ru_maxrss as f64 / 1024.0);
    }
    Cost { wall: begun.elapsed(), ..cost }
}

/// The quickest of three tries.
pub fn best_of_three(attempt: impl FnMut() -> Cost) -> Cost {
    best_of(3, attempt)
}

pub fn best_of(tries: usize, mut attempt: impl FnMut() -> Cost) -> Cost {
    (0..tries).map(|_| attempt()).min_by_key(|cost| cost.wall).unwrap()
}

pub fn show_beside(title: &str, cost: Cost, peer: Cost) {
    println!("  {title:22} {cost}   {:.2}× as fast", peer.wall.div_duration_f64(cost.wall));
}

/// Runs Gristmill. Also gives the processor time of it and its keepers, and that of the processes that they started.
pub fn cost_with_shares(command: Command) -> (Cost, [f64; 2]) {
    let (begun, child) = (Instant::now(), start(command));
    // Its own ticks, and those of the children that it has reaped.
    let ticks = |pid: &str| {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        let fields: Vec<f64> = stat.split(' ').skip(13).take(4).filter_map(|field| field.parse().ok()).collect();
        fields.chunks(2).map(|pair| pair.iter().sum()).collect::<Vec<f64>>().try_into().unwrap_or([0.0; 2])
    };
    let (pid, mut fullest) = (child.id().to_string(), [0.0; 2]);
    let waiting = std::thread::spawn(move || wait_for(vec![child], begun, 1));
    while !waiting.is_finished() {
        let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        let keepers: String =
            threads.filter_map(|it| std::fs::read_to_string(it.path().join("children")).ok()).collect();
        let add = |[own, subject]: [f64; 2], [more, reaped]: [f64; 2]| [own + more, subject + reaped];
        let now = keepers.split_whitespace().map(ticks).fold([ticks(&pid)[0], 0.0], add);
        fullest = if now[1] > fullest[1] { now } else { fullest };
        std::thread::sleep(Duration::from_millis(50));
    }
    (waiting.join().unwrap(), fullest)
}

pub fn bytes_below(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.map(|file| file.metadata().unwrap().len()).sum()
}
