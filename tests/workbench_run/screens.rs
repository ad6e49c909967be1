//! What each screen looks like, and that no key breaks one.

use insta::assert_snapshot;

use crate::headless::Headless;
use crate::mill::{mill, mill_after, open, pictures, pictures_of};
use crate::project::{Project, assert_contains};

#[test]
fn before_any_run() {
    let project = mill();
    let mut workbench = Headless::open(project.root());
    assert_snapshot!("empty_triage", pictures(workbench.press("4")));
    assert_snapshot!("empty_run", pictures(workbench.press("3")));
    assert_snapshot!("launch", pictures(workbench.press("r right j j j right")));
    assert!(!project.path(".gristmill").exists(), "looking makes no store");
}

#[test]
fn a_stored_pair() {
    let project = mill_after("v1,v2");
    let mut workbench = Headless::open(project.root());
    assert_snapshot!("run", pictures(workbench.press("3")));
    assert_snapshot!("past_runs", pictures(workbench.press("o")));
    assert_snapshot!("diff_output", pictures(workbench.press("esc / s t o enter enter")));
    assert_snapshot!("diff_data", pictures(workbench.press("esc esc / g r i n enter enter")));
    assert_snapshot!("diff_hex_from_start", pictures(workbench.press("a f")));
    assert_snapshot!("triage", pictures(workbench.press("esc 4 t j")));
    assert_snapshot!("mask", pictures(workbench.press("m")));
    assert_snapshot!("reports", pictures(workbench.press("esc E")));
    assert_snapshot!("triage_noise", pictures(workbench.press("esc G")));
    assert_snapshot!("triage_verdicts", pictures(workbench.press("g left j i r g K e").write("See it").press("enter")));
}

#[test]
fn a_stored_sequence() {
    let project = mill_after("v1,v2");
    assert_eq!(project.gristmill(&["verdict", "known", "price/*"]).code, 0);
    project.gristmill(&["run", "everything", "--versions", "v1,v2,v3"]);
    let mut workbench = Headless::open(project.root());
    assert_snapshot!("grid", pictures(workbench.press("3 right")));
    assert_snapshot!("triage_fixed", pictures(workbench.press("4 } G k")));
}

#[test]
fn a_verdict_that_needs_renewal() {
    let project = mill_after("v1,v2");
    let test = project.json(&["groups"]).0["groups"][1]["example"].take();
    let about = "is = 'intended'\nchange = 'rye is dearer'\nnote = 'a poor harvest'";
    project.write("verdicts.toml", format!("[verdict.a]\n{about}\ntests.{test} = ['0123456789abcdef']\n"));
    let mut workbench = Headless::open(project.root());
    assert_snapshot!("triage_renewal", pictures(workbench.press("4 G k")));
    let screen = workbench.press("g j i").screen(160, 48);
    assert!(!screen.contains('↻'), "{screen}");
}

#[test]
fn a_tab_that_is_out_of_sight_leaves_the_headers_pair_alone() {
    let project = mill_after("v1,v2,v3");
    let mut workbench = Headless::open(project.root());
    workbench.press("4 3");
    for (key, pair) in [("right", "v2 → v3"), ("left", "v1 → v2")] {
        let screen = workbench.press(key).press("ctrl-l").screen(160, 48);
        assert_contains(screen.lines().next().unwrap(), pair);
    }
}

#[test]
fn a_run_under_way() {
    // With no work pending, the question would fail at once.
    let asking = "echo same; echo two; sleep 59 & printf 'Sure (y/n) '; read answer";
    let project = Project::doing("echo same; echo one", asking);
    project.configure("timeout = '60s'");
    let mut terminal = open(&project);
    terminal.press("t").wait_for("no pattern matches").wait_for("≠ from line 3");
    assert_snapshot!("live", pictures_of(&mut terminal));
}

#[test]
fn a_failed_build_stays_on_screen() {
    let project = mill();
    project.write("gristmill.toml", project.read("gristmill.toml").replace("echo Oiling the wheel", "grep 600 lib.sh"));
    let mut terminal = open(&project);
    terminal.press("t").wait_for("done in").wait_for("Builds");
    assert_contains(&terminal.text(), "the build of `v2` failed");
    assert_contains(&terminal.text(), "Dressing the stones");
}

#[test]
fn builds_can_be_looked_at_afterwards() {
    let project = mill();
    let mut terminal = open(&project);
    terminal.press("t").wait_for("done in").wait_for_no("Builds").press("b").wait_for("Oiling the wheel");
    assert_snapshot!("builds", pictures_of(&mut terminal));
}

#[test]
fn shrinking_and_bisecting() {
    let project = mill_after("v1,v2");
    let mut terminal = open(&project);
    terminal.press("4").wait_for("noise in ticket.gr").press("t").click("day.ts").wait_for("grain 3 of 4");
    terminal.press("s").wait_for("needs 1 of 4 grains").wait_for("Needs price/rye.gr");
    assert_snapshot!("shrink", pictures_of(&mut terminal));
    terminal.press("esc").wait_for_no("needs 1 of").press("b").wait_for("First shows in").wait_for("Since ");
    assert_snapshot!("bisect", pictures_of(&mut terminal));
}

#[test]
fn any_keys_at_any_size_are_survived() {
    let project = mill_after("v1,v2,v3");
    // None of these starts a session, in any screen that the others can open.
    let keys = "j j j k l h g G pagedown pageup tab esc esc n n n N } { [ ] d L v a f F z | y space i K c u 日";
    let keys = format!("{keys} space * C V V D W M X U < > + -");
    let keys: Vec<_> = keys.split_whitespace().collect();
    for (seed, start) in (0..).zip(["3", "3 enter", "4", "4 enter w"]) {
        let (mut workbench, mut random) = (Headless::open(project.root()), fastrand::Rng::with_seed(seed));
        workbench.press(start);
        for _ in 0..120 {
            let screen = workbench.press(random.choice(&keys).unwrap()).screen(random.u16(30..150), random.u16(8..30));
            assert!(screen.starts_with(" .tmp"), "seed {seed}:\n{screen}");
        }
    }
}
