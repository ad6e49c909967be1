//! The real binary on a terminal, as the one who watches a run and the one who works out what broke use it.

use std::io::Write;

use gristmill::model::{Configuration, labelled};

use crate::mill::{mill, mill_after, open};
use crate::project::{Project, assert_contains, named};
use crate::terminal::{Terminal, workbench};

#[test]
fn from_the_demo_to_a_diff() {
    let folder = Project::empty();
    let mut terminal = Terminal::start(workbench(folder.root(), &folder.path(".config")), 120, 32);
    terminal.wait_for("Try the demo").press("enter");
    terminal.wait_for("t try").press("3").wait_for("run all on v1 → v2").press("enter").wait_for("building v");
    terminal.wait_for_no("building v").wait_for(" same");
    // In steps, so that no one wait is long on a loaded machine.
    let done = |terminal: &Terminal| terminal.text().split_once("/205")?.0.rsplit(' ').next()?.parse::<usize>().ok();
    for count in (5..=205).step_by(10) {
        terminal.wait_until("more results", |terminal| done(terminal) >= Some(count));
    }
    terminal.wait_for("done in").press("enter").wait_for("test 1 of").wait_for("change 1 of");
    assert_contains(&terminal.text(), "+Sorry:");
    terminal.press("q").wait_for("Run 1").press("q");
    assert!(terminal.wait_for_exit().success() && terminal.is_restored());
}

#[test]
fn from_a_crash_to_the_fault_behind_it_and_its_commit() {
    let project = mill_after("v2,v3");
    let mut terminal = open(&project);
    terminal.press("4").wait_for("SIGSEGV").press("r").wait_for("as regression");
    terminal
        .press("g b")
        .wait_for("Loosen the wheel")
        .wait_for("+jam() { kill -SEGV")
        .press("esc")
        .wait_for_no("First shows");
    terminal.press("t").click("day.ts").wait_for("Some grains never ran");
    terminal.press("s").wait_for("needs 1 of 4 grains").press("enter").wait_for("shrunk/day").press("enter");
    terminal.wait_for("Created shrunk/day.ts");
    assert!(project.read("universe/shrunk/day.ts").ends_with("\njam.gr\n"));
    terminal.press("p").wait_for("Run 2").wait_for("done in").wait_for("+A sack of rye costs $600");
}

/// Each session of the new version waits for a line at the gate, after it has noted its process.
fn gated(tests: usize) -> (Project, std::fs::File) {
    let project = Project::shell("go() { :; }", "");
    let [gate, noted] = ["gate", "processes"].map(|name| project.path(name).display().to_string());
    project.write("new/lib.sh", format!("go() {{ echo $$ >> '{noted}'; echo held; read line < '{gate}'; }}"));
    project.write("old/lib.sh", "go() { echo held; }").configure("timeout = '60s'");
    for test in 0..tests {
        project.grain(&format!("g{test:03}"), "go\n");
    }
    nix::unistd::mkfifo(gate.as_str(), nix::sys::stat::Mode::S_IRWXU).unwrap();
    let gate = std::fs::File::options().read(true).write(true).open(gate).unwrap();
    (project, gate)
}

#[test]
fn quitting_in_mid_run_asks_first_leaves_no_process_and_can_be_resumed() {
    let (project, mut gate) = gated(1);
    let mut terminal = open(&project);
    terminal.press("t").wait_until("both to print", |terminal| terminal.text().matches("held").count() == 2);
    terminal.press("q").wait_for("A run is under way").press("y");
    assert!(terminal.wait_for_exit().success());
    let process = rustix::process::Pid::from_raw(project.read("processes").trim().parse().unwrap()).unwrap();
    assert!(rustix::process::test_kill_process(process).is_err());

    gate.write_all(b"\n").unwrap();
    open(&project).press("3").wait_for("unfinished").press("p").wait_for("1/1  ✓ 1 same").wait_for("Run 1");
}

#[test]
fn a_paused_run_starts_nothing_and_a_stopped_one_keeps_what_finished() {
    let jobs = gristmill::session::Pool::default_jobs();
    let (project, mut gate) = gated(jobs + 3);
    let mut terminal = open(&project);
    terminal.press("t").wait_for("held").press("p").wait_for("paused");
    // A shell reads a pipe byte by byte, so each line lets one session through.
    gate.write_all(&b"\n".repeat(jobs)).unwrap();
    terminal.wait_for(&format!(" {jobs}/{}", jobs + 3)).wait_for_no("▶");
    assert_eq!(project.read("processes").lines().count(), jobs);
    terminal.press("p").wait_for("▶ running").press("x").wait_for("unfinished").wait_for(&format!("✓ {jobs} same"));
}

#[test]
fn what_differed_is_rerun_and_one_version_can_be_tried_alone() {
    let project = mill_after("v1,v2");
    let mut terminal = open(&project);
    terminal.press("3").wait_for("8/8").press("R").wait_for("what differed in run 1").wait_for("6/6  ✗ 6 differ");
    terminal
        .wait_for("done in")
        .press("1 /")
        .write("wheat")
        .press("enter v")
        .wait_for("✓ 1 ran")
        .wait_for("wheat costs $660");
}

#[test]
fn a_launch_that_is_stopped_at_once_leaves_its_versions_out_of_a_rerun() {
    let project = Project::doing("echo one", "echo two");
    let mut terminal = open(&project);
    terminal.press("t").wait_for("done in").write("1vxR").wait_for("Run 2").wait_for("1/1  ✗ 1 differs");
}

#[test]
fn every_group_is_bisected_at_once() {
    let project = mill_after("v1,v2");
    let mut terminal = open(&project);
    terminal.press("4").wait_for("4 groups").press("B").wait_for("Bisect 4 groups");
    for commit in ["Say sorry", "Round the price", "Count the bins again", "Shorten the ledger"] {
        terminal.wait_for(commit);
    }
}

#[test]
fn a_verdict_outlives_a_rename() {
    let project = mill_after("v2,v3");
    assert_eq!(project.gristmill(&["verdict", "intended", "*"]).code, 0);
    for (old, new) in [("price/", "cost/"), ("jam", "wheel/jam"), ("day", "monday")] {
        assert_eq!(project.gristmill(&["mv", old, new]).code, 0);
    }
    let (report, code) = project.json(&["run", "everything", "--versions", "v2,v3"]);
    let differing = named(&report["pairs"][0], "differs");
    assert_eq!((code, differing.join(" ").as_str()), (0, "cost/rye.gr cost/wheat.gr wheel/jam.gr monday.ts"));
}

/// The mill, after a run in both gears of a test in which `price` and `jam` do nothing unless `gear` is `high`.
fn geared() -> Project {
    let project = mill();
    let low = r#"[ "$GEAR" = high ] || { price() { :; }; jam() { :; }; }"#;
    project
        .write("gears.pict", "gear: low, high\n")
        .configure("[configurations]\nmodel = 'gears.pict'\nenv = { GEAR = '{gear}' }");
    project.grain("shift", format!("{low}\n")).write("universe/day.ts", "shift.gr\nticket.gr\njam.gr\nprice/rye.gr\n");
    project.grain("ticket", "true\n");
    assert_eq!(project.gristmill(&["run", "day", "--versions", "v2,v3", "--sample", "1"]).code, 1);
    project
}

#[test]
fn triage_searches_in_the_configuration_that_differed() {
    let project = geared();
    let mut terminal = open(&project);
    terminal.press("4").wait_for("Some grains never ran").press("s").wait_for("needs 1 of 4 grains");
    terminal.press("esc").wait_for("Needs jam.gr").wait_for_no("needs 1 of").press("b").wait_for("First shows in");
    terminal.wait_for("Loosen the wheel").press("esc").wait_for_no("First shows").wait_for("Since ");
    terminal.press("p").wait_for("Run 2").wait_for("done in").wait_for("+A sack of rye costs $600");
    terminal.wait_for("gear=high");
}

#[test]
fn a_group_of_a_run_in_the_workbench_is_traced_to_its_options() {
    let project = geared();
    let mut terminal = open(&project);
    terminal.press("3").wait_for("Run 1").press("R").wait_for("Run 2").wait_for("done in").press("4");
    terminal.wait_for("find the options").press("O").wait_for("only when gear=high").wait_for_no("find the options");
}

#[test]
fn commands_search_in_the_configuration_that_differed() {
    let project = geared();
    let name = labelled("day.ts", &Configuration(vec![("gear".into(), "high".into())]).id());
    let search = |words: &[&str]| project.json(&[words, &["--versions", "v2,v3"]].concat()).0;
    for target in [&name, "--group=1"] {
        assert_eq!(search(&["shrink", target, "--no-save"])["grains"][0], "jam.gr");
        assert_contains(search(&["bisect", target])["message"].as_str().unwrap(), "Loosen the wheel");
    }
    assert_contains(&project.gristmill(&["shrink", "day.ts @00000000"]).stderr, "run 1 has no configuration @00000000");
    let rest = project.gristmill(&["shrink", &name, "--past-crash"]);
    assert_eq!(rest.code, 1, "{}", rest.stderr);
    assert_contains(&rest.stdout, "660 → ");
}
