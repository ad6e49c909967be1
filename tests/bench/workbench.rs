//! How quickly the workbench answers, measured on the real binary through a terminal.
//!
//! A key's time runs from writing it to the end of the frame that shows its effect, with the parsing of that frame.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::measure::{best_of_three, cost_of};
use crate::project::{Project, named};
use crate::terminal::{Terminal, workbench};

const KEYS: usize = 300;
/// A held key repeats about this often.
const KEY_REPEAT: Duration = Duration::from_millis(30);

pub fn open(project: &Project) -> Terminal {
    Terminal::start(workbench(project.root(), &project.path(".config")), 160, 48)
}

fn with_grains(count: usize) -> Project {
    let project = Project::shell("", "");
    for grain in 0..count {
        project.grain(&format!("g{:03}/{grain:06}", grain / 1000), format!("echo {grain}\n"));
    }
    project
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// Presses `key` again and again. `shows` gives the text that the screen has after each press, counted from 1.
pub fn time_keys(what: &str, terminal: &mut Terminal, key: &str, shows: impl Fn(usize) -> String) {
    let time = |press: usize| {
        let text = shows(press);
        std::thread::sleep(KEY_REPEAT);
        let begun = Instant::now();
        terminal.press(key).wait_for(&text);
        begun.elapsed()
    };
    let mut times: Vec<_> = (1..=KEYS).map(time).collect();
    times.sort();
    let [median, p99] = [KEYS / 2, KEYS * 99 / 100].map(|rank| milliseconds(times[rank]));
    println!("{what}: median {median:.1} ms, 99th percentile {p99:.1} ms (target 16 ms)");
}

pub fn first_frame() {
    let project = with_grains(20_000);
    let start = |_| {
        let begun = Instant::now();
        let mut terminal = open(&project);
        terminal.wait_for("1 Universe");
        let first = begun.elapsed();
        terminal.wait_for("g019/");
        (first, begun.elapsed())
    };
    let (mut firsts, mut trees): (Vec<_>, Vec<_>) = (0..9).map(start).unzip();
    firsts.sort();
    trees.sort();
    let [first, tree] = [firsts[4], trees[4]].map(milliseconds);
    println!("20,000 grains, median of 9: first frame {first:.0} ms (target 100 ms), with the tree {tree:.0} ms");
}

pub fn keys_in_a_large_universe() {
    let project = with_grains(100_000);
    let mut terminal = open(&project);
    terminal.wait_for("g000/").press("-").wait_for(" 1 of 100103 ");
    let begun = Instant::now();
    terminal.press("space").wait_for("100000 marked");
    println!("marking all of 100,000 grains: {:.1} ms (target 16 ms)", milliseconds(begun.elapsed()));
    time_keys("down among 100,000 grains", &mut terminal, "j", |press| format!(" {} of 100103 ", press + 1));
}

pub fn keys_during_a_run() {
    let project = with_grains(50_000);
    let mut terminal = open(&project);
    terminal.wait_for("g000/").press("t").wait_for("tests/s").press("g").wait_for("pinned · 1 of");
    time_keys("down during a run of 50,000 tests", &mut terminal, "j", |press| format!("pinned · {} of", press + 1));
    terminal.press("x").wait_for("unfinished");
}

const LONG_TEXTS: [&str; 2] = ["seq 1000000", "seq 1000000 | sed 's/000$/xxx/'"];

/// A stored run of one test that prints a million lines, of which 1,000 differ.
fn with_a_long_diff() -> Project {
    let project = Project::doing(LONG_TEXTS[0], LONG_TEXTS[1]);
    assert_eq!(named(&project.configure("timeout = '60s'").run("g.gr"), "differs"), ["g.gr"]);
    project
}

pub fn first_screen() {
    let project = with_a_long_diff();
    let command = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(project.root());
        command
    };
    cost_of([command("sh", &["-c", &format!("{} > a; {} > b", LONG_TEXTS[0], LONG_TEXTS[1])])]);
    let git = best_of_three(|| cost_of([command("git", &["diff", "--no-index", "a", "b"])])).wall;
    let show = |_| {
        let mut terminal = open(&project);
        terminal.wait_for("g.gr");
        let begun = Instant::now();
        terminal.press("3").wait_for("change 1 of 1000");
        begun.elapsed()
    };
    let [git, shown] = [git, (0..3).map(show).min().unwrap()].map(milliseconds);
    println!(
        "a million lines with 1,000 changes, best of 3: first screen {shown:.0} ms, git diff --no-index {git:.0} ms: \
         {:.2} of its time (target at most 0.5)",
        shown / git
    );
}

pub fn keys_in_a_long_diff() {
    let project = with_a_long_diff();
    let mut terminal = open(&project);
    terminal.wait_for("g.gr").press("3").wait_for("change 1 of 1000");
    terminal.press("enter").wait_for("test 1 of 1").wait_for("change 1 of 1000");
    time_keys("next change", &mut terminal, "n", |press| format!("change {} of 1000", press + 1));
    terminal.press("z g").wait_for(" 42  41 ");
    time_keys("down, unfolded", &mut terminal, "j", |press| format!(" {}  {} ", press + 42, press + 41));
}

/// The processor time of a process so far, and how often its threads have been woken.
fn activity(process: u32) -> (Duration, u64) {
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).unwrap();
    let read = |thread: std::io::Result<std::fs::DirEntry>| {
        std::fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()
    };
    threads.filter_map(read).fold((Duration::ZERO, 0), |(time, wakes), line| {
        let numbers: Vec<u64> = line.split_whitespace().map(|number| number.parse().unwrap()).collect();
        (time + Duration::from_nanos(numbers[0]), wakes + numbers[2])
    })
}

pub fn idle() {
    /// Longer than the runtime keeps a spare thread, whose time would leave the sum with it.
    const SETTLE: Duration = Duration::from_secs(12);
    const SPAN: Duration = Duration::from_secs(10);
    let project = with_grains(200);
    let mut terminal = open(&project);
    terminal.wait_for("g000/").press("t").wait_for("done in").press("w").wait_for("watching");
    std::thread::sleep(SETTLE);
    let before = activity(terminal.process_id());
    std::thread::sleep(SPAN);
    let after = activity(terminal.process_id());
    let (time, wakes) = (milliseconds(after.0.saturating_sub(before.0)), after.1.saturating_sub(before.1));
    println!("10 s idle in watch mode after a run: {time:.1} ms of CPU, {wakes} wake-ups (target none)");
}

pub fn watched() {
    let project = Project::demo();
    // The builds are no part of it.
    project.gristmill(&["run", "smoke", "--versions", "v4,v5"]);
    let headless = best_of_three(|| cost_of([project.command(&["run", "all", "--versions", "v4,v5", "--fresh"])])).wall;
    let watch = |_| {
        let mut terminal = open(&project);
        terminal
            .wait_for("Grains")
            .press("3")
            .wait_for("Run ")
            .press("r")
            .wait_for("Fresh")
            .click("Fresh")
            .wait_for("‹ on ›");
        let begun = Instant::now();
        terminal.press("enter").wait_for("done in");
        begun.elapsed()
    };
    let watched = (0..3).map(watch).min().unwrap();
    let slower = (watched.as_secs_f64() / headless.as_secs_f64() - 1.0) * 100.0;
    let [headless, watched] = [headless, watched].map(milliseconds);
    println!(
        "the demo, best of 3: headless {headless:.0} ms, watched {watched:.0} ms, {slower:+.0}% (target at most +10%)"
    );
}
