//! Large inputs: a start state, a test, an answer, a stored tree and a suite.

use std::process::Command;
use std::time::Instant;

use gristmill::compare::{Focus, Samples};
use gristmill::model::Rules;
use gristmill::store::Store;

use crate::measure::{Cost, best_of, cost_of, show_beside};
use crate::peer::{Dialogue, Peer};
use crate::project::Project;

const PAIR: [&str; 2] = ["old", "new"];
const SHELL: Dialogue = Dialogue { prompt: "> $", login: "" };
const FILES: usize = 10_000;

/// The system's shell itself, so that the subject costs little.
fn shell_project() -> Project {
    let project = Project::shell("", "");
    let client = "[client]\ncommand = 'sh'\nprompt = '> $'\nquit = 'exit'\ntimeout = '60s'\nenv = { PS1 = '> ' }\n";
    project.write("gristmill.toml", format!("{}{client}", crate::project::TWO_VERSIONS));
    project
}

fn fresh_run(project: &Project, suite: &str) -> Cost {
    cost_of([project.command(&["run", suite, "--fresh"])])
}

fn file_name(number: usize) -> String {
    format!("{:02}/{:02}", number / 100, number % 100)
}

/// 10,000 files of 20 kB that do not compress.
fn write_tree(project: &Project, folder: &str) {
    let (mut random, mut bytes) = (fastrand::Rng::with_seed(1), [0; 20_000]);
    for number in 0..FILES {
        random.fill(&mut bytes);
        project.write(&format!("{folder}/{}", file_name(number)), bytes);
    }
}

/// The peer's cost is the same for every test, and all of its copies would not fit in memory, so it gets a few.
pub fn start_state() {
    const TESTS: usize = 2000;
    const PEERS_TESTS: usize = 16;
    let (project, mut random) = (shell_project(), fastrand::Rng::with_seed(2));
    write_tree(&project, "fixture");
    project.configure("[data]\nfixture = 'fixture'");
    let write = |test: usize| {
        let line = [(); 3].map(|()| format!("echo {test} >>{}", file_name(random.usize(..FILES)))).join("; ");
        project.grain(&format!("{test:04}"), line + "\n").path(&format!("universe/grains/{test:04}.gr"))
    };
    let tests: Vec<_> = (0..TESTS).map(write).collect();
    let ours = fresh_run(&project, "all");
    let (peer, few) = (Peer::after_run(&project, PAIR, &SHELL), &tests[..PEERS_TESTS]);
    let processors = std::thread::available_parallelism().unwrap().get();
    let Cost { wall, processor, peak_mb } = peer.run(few, processors);
    let scale = (TESTS / PEERS_TESTS) as u32;
    let expect = Cost { wall: wall * scale, processor: processor * scale, peak_mb };
    println!("  a copy for each test   {expect}   scaled from {PEERS_TESTS} tests");
    show_beside(&format!("{TESTS} tests"), ours, expect);
}

pub fn long_test() {
    let project = shell_project();
    let lines: Vec<_> = (0..10_000).map(|number| format!("echo {}\n", number % 100)).collect();
    lines.iter().take(100).enumerate().for_each(|(number, line)| _ = project.grain(&number.to_string(), line));
    let steps: String = (0..lines.len()).map(|number| format!("{}.gr\n", number % 100)).collect();
    project.write("universe/long.ts", steps).write("lines", lines.concat());
    one_test(&project, "long.ts", "lines");
}

pub fn long_answer() {
    let project = shell_project();
    let text: String = (0..2_000_000).map(|number| format!("{number:07} {:041}\n", number * 7919_u64)).collect();
    project.write("answer", text).grain("flood", format!("cat {}\n", project.path("answer").display()));
    one_test(&project, "flood.gr", "universe/grains/flood.gr");
}

fn one_test(project: &Project, test: &str, peers_file: &str) {
    let ours = best_of(3, || fresh_run(project, test));
    let peer = Peer::after_run(project, PAIR, &SHELL);
    let expect = best_of(2, || peer.run(&[project.path(peers_file)], 1));
    println!("  Expect                 {expect}");
    show_beside("Gristmill", ours, expect);
}

/// Two start states that differ in three files, from opening the store to having the differences as text.
pub fn stored_trees() {
    let project = shell_project();
    for version in PAIR {
        write_tree(&project, &format!("{version}/tree"));
    }
    for number in [1, 5000, 9999] {
        project.write(&format!("new/tree/{}", file_name(number)), "changed\n");
    }
    project.grain("g", ":\n").configure("[prepare]\ncommands = ['cp -r {version}/tree/. .']");
    assert_eq!(project.gristmill(&["run", "g"]).code, 1);
    let ours = best_of(5, || {
        let (begun, store) = (Instant::now(), Store::open(&project.path(".gristmill")).unwrap());
        let ids = store.stored_results(1).unwrap().pop().unwrap().samples;
        let samples = Samples { focus: Focus::StartState, ..store.samples(&ids).unwrap().unwrap() };
        assert_eq!(store.comparer(&Rules::default()).compare(&samples).unwrap().differences.len(), 3);
        Cost { wall: begun.elapsed(), ..Cost::default() }
    });
    let mut diff = || {
        let mut command = Command::new("diff");
        command.arg("-r").args(PAIR.map(|version| project.path(version).join("tree")));
        cost_of([command])
    };
    let peer = best_of(5, &mut diff);
    let times = peer.wall.div_duration_f64(ours.wall);
    println!("  diff -r {:.1?}, Gristmill {:.1?}: {times:.1}× as fast", peer.wall, ours.wall);
}

pub fn many_tests() {
    let [few, many] = [10_000, 100_000].map(|tests| {
        let project = shell_project();
        (0..tests).for_each(|it| _ = project.grain(&format!("{}/{it}", it / 1000), format!("echo {it}\n")));
        let cost = fresh_run(&project, "all");
        println!("  {tests:6} tests           {cost}");
        cost
    });
    println!("  {:.1}× the time", many.wall.div_duration_f64(few.wall));
}
