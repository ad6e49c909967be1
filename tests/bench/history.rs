//! Selection on a real repository: replaying its commits, and the time from saving an edit to the result.
//!
//! `GRISTMILL_VERSIONS/lua` must be a workspace of the command kind, with `[coverage]`, whose `build.repo` is a clone of
//! Lua's repository in its folder `repo`. Its tests are written here. `replay` takes any workspace that has tests of its
//! own and a folder `repo`, from `GRISTMILL_WORKSPACE`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::lua_tests;
use crate::measure::cost_of_passing;
use crate::project::{GRISTMILL, Output, named};

const COMMITS: usize = 50;

fn lua() -> PathBuf {
    let workspace = Path::new(&std::env::var_os("GRISTMILL_VERSIONS").expect("GRISTMILL_VERSIONS is set")).join("lua");
    let grains = workspace.join("universe/grains");
    fs::create_dir_all(&grains).unwrap();
    for (number, chunk) in lua_tests::chunks().iter().enumerate() {
        fs::write(grains.join(format!("{number:04}.gr")), format!("lua -e '{chunk}'\n")).unwrap();
    }
    workspace
}

fn git(workspace: &Path, words: &[&str]) -> String {
    let output = Output::of(Command::new("git").arg("-C").arg(workspace.join("repo")).args(words));
    assert_eq!(output.code, 0, "{}", output.stderr);
    output.stdout
}

fn run(workspace: &Path, versions: &str, more: &[&str]) -> Value {
    let mut command = Command::new(GRISTMILL);
    command.arg("-C").arg(workspace).args(["run", "all", "--format", "json", "--versions", versions]).args(more);
    Output::of(&mut command).json()["pairs"][0].take()
}

pub fn replay_lua() {
    replay_in(&lua());
}

pub fn replay() {
    replay_in(Path::new(&std::env::var_os("GRISTMILL_WORKSPACE").expect("GRISTMILL_WORKSPACE is set")));
}

/// Compares each of the last commits with the one before, with `--select` and without.
fn replay_in(workspace: &Path) {
    let log = git(workspace, &["log", "--first-parent", "--reverse", "--format=%h", &format!("-{}", COMMITS + 1)]);
    let commits: Vec<_> = log.lines().collect();
    let mut shares = Vec::new();
    let mut differing_count = 0;
    let mut wrong_count = 0;
    for pair in commits.windows(2) {
        let selected = run(workspace, &pair.join(","), &["--select"]);
        let whole = run(workspace, &pair.join(","), &[]);
        let skipped = BTreeSet::from_iter(named(&selected, "skipped"));
        let differing = BTreeSet::from_iter([named(&whole, "differs"), named(&whole, "error")].concat());
        let wrong: Vec<_> = skipped.intersection(&differing).collect();
        let share = 100.0 * skipped.len() as f64 / whole["tests"].as_array().unwrap().len() as f64;
        let tests = selected["tests"].as_array().unwrap();
        let reason = tests.iter().find(|test| test["outcome"] != "skipped").map(|test| test["reason"].to_string());
        println!("  {} {share:5.1}% skipped, {} differ  {}", pair[1], differing.len(), reason.unwrap_or_default());
        if !wrong.is_empty() {
            println!("    skipped wrongly: {wrong:?}");
        }
        shares.push(share);
        differing_count += differing.len();
        wrong_count += wrong.len();
    }
    shares.sort_by(f64::total_cmp);
    let median = (shares[shares.len() / 2] + shares[(shares.len() - 1) / 2]) / 2.0;
    let mean = shares.iter().sum::<f64>() / shares.len() as f64;
    println!("  skipped: {median:.1}% at the median, {mean:.1}% on average");
    println!("  {wrong_count} of the {differing_count} tests that differ were skipped");
}

/// Edits one function in the working tree, and times `--select` beside `make` in a copy of the checkout.
pub fn edit_lua() {
    const FILE: &str = "lstrlib.c";
    const HEADING: &str = "static int str_reverse (lua_State *L) {";
    let workspace = lua();
    let copy = tempfile::tempdir().unwrap();
    git(&workspace, &["clone", "--quiet", ".", copy.path().to_str().unwrap()]);
    let settings: toml::Table = fs::read_to_string(workspace.join("gristmill.toml")).unwrap().parse().unwrap();
    let make = || {
        let mut command = Command::new("sh");
        command.args(["-c", settings["build"]["command"].as_str().unwrap()]).current_dir(copy.path());
        cost_of_passing([command]).wall
    };
    make();
    run(&workspace, "HEAD,.", &["--select"]);

    let original = fs::read_to_string(workspace.join("repo").join(FILE)).unwrap();
    assert!(original.contains(HEADING));
    let mut making = Duration::MAX;
    let mut selecting = Duration::MAX;
    for round in 0..5 {
        let edited = original.replace(HEADING, &format!("{HEADING} luaL_checkstack(L, {round}, NULL);"));
        fs::write(copy.path().join(FILE), &edited).unwrap();
        making = making.min(make());
        fs::write(workspace.join("repo").join(FILE), &edited).unwrap();
        let begun = Instant::now();
        let pair = run(&workspace, "HEAD,.", &["--select"]);
        selecting = selecting.min(begun.elapsed());
        println!("  {}", pair["counts"]);
    }
    fs::write(workspace.join("repo").join(FILE), original).unwrap();
    println!("  the build alone {making:.2?}, and to the result {selecting:.2?}");
}
