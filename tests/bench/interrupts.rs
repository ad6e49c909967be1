//! How long a run takes to end after Ctrl-C or SIGTERM, while it scans, stores and compares large binary files.

use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::project::Project;

pub fn interrupts() {
    let project = Project::tool("for name in a b; do head -c 60000000 /dev/urandom >$name.bin; done");
    for number in 0..8 {
        project.grain(&number.to_string(), "tool\n");
    }
    let mut waits = Vec::new();
    for (moment, signal) in (1..=12).zip([Signal::INT, Signal::TERM].into_iter().cycle()) {
        let mut command = project.command(&["run", "all", "--fresh"]);
        let mut run = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(700) * moment);
        kill_process(Pid::from_child(&run), signal).unwrap();
        let sent = Instant::now();
        assert_eq!(run.wait().unwrap().code(), Some(130));
        waits.push(sent.elapsed());
        project.gristmill(&["gc", "--keep", "0"]);
    }
    waits.sort();
    let median = waits[waits.len() / 2];
    let longest = waits[waits.len() - 1];
    println!("{} interrupts, with 120 MB of data a session: median {median:.2?}, longest {longest:.2?}", waits.len());
}
