//! Giving verdicts in the workbench, on a run of 2,200 tests that all differ.
//!
//! A verdict's time runs from its key to the frame that counts one group less, and so includes saving the file.

use std::time::{Duration, Instant};

use crate::project::Project;
use crate::workbench::{milliseconds, open, time_keys};

const TESTS: usize = 2200;
const CAUSES: usize = 110;
const VERDICTS: usize = 100;
/// Longer than the watcher takes to hear of the last verdict, so that the work which that causes is counted too.
const PAUSE: Duration = Duration::from_millis(100);

/// A word with no digits, unlike that of any other number.
fn word(number: usize) -> String {
    let hash = blake3::hash(&number.to_le_bytes());
    hash.as_bytes()[..8].iter().map(|byte| char::from(b'a' + byte % 26)).collect()
}

/// Half of the tests have one cause, and the others share the rest.
fn with_many_causes() -> Project {
    let library = |offset: usize| -> String {
        (0..CAUSES).map(|cause| format!("{}() {{ echo {}; }}\n", word(cause), word(cause + offset))).collect()
    };
    let project = Project::shell(&library(CAUSES), &library(2 * CAUSES));
    for test in 0..TESTS {
        let cause = if test.is_multiple_of(2) { 0 } else { test / 2 % CAUSES };
        project.grain(&format!("g{:02}/{test:04}", test / 100), format!("{} {test}\n", word(cause)));
    }
    project
}

fn peak_megabytes(process: u32) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
}

pub fn in_the_workbench() {
    let project = with_many_causes();
    let groups = project.run("all")["groups"].as_array().unwrap().len();
    assert!(groups > VERDICTS, "{CAUSES} causes came to only {groups} groups");
    let mut terminal = open(&project);
    terminal.wait_for("g00/").press("4").wait_for(&format!("· {groups} left"));

    let mut times = Vec::new();
    for given in 1..=VERDICTS {
        std::thread::sleep(PAUSE);
        let begun = Instant::now();
        terminal.press("i").wait_for(&format!("· {} left", groups - given));
        times.push(begun.elapsed());
    }
    times.sort();
    let median = milliseconds(times[VERDICTS / 2]);
    let slowest = milliseconds(times[VERDICTS - 1]);
    println!("a verdict among {TESTS} results: median {median:.1} ms, slowest {slowest:.1} ms (target 50 ms)");
    let peak = peak_megabytes(terminal.process_id());
    println!("after {VERDICTS} verdicts: at most {peak:.0} MB (target 200 MB)");

    terminal.press("V V V").wait_for(&format!("{TESTS} tests ·")).press("g");
    time_keys("marking, in the list by test", &mut terminal, "space", |press| format!("● {press} marked"));
}
