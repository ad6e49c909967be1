//! What a result rests on: the files that sessions look up, for the cache, for resuming and for selecting.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::project::{Output, Project, assert_contains, named};

/// The old version runs its arguments as shell. The new one always prints `1`, so only a stale old session can agree
/// with it once they print anything else. Both log their starts.
fn against_one(script: &str) -> Project {
    let project = Project::tool(r#"echo $V >>"${0%/*}/../starts.log"; [ $V = new ] && echo 1 || eval "$*""#);
    project.write("starts.log", "").grain("g", format!("export workspace; tool '{script}'\n"));
    project
}

fn old_starts(project: &Project, arguments: &[&str]) -> usize {
    project.write("starts.log", "").gristmill(&[&["run", "all"], arguments].concat());
    project.read("starts.log").matches("old").count()
}

#[track_caller]
fn assert_noticed(project: &Project, edit: impl FnOnce()) {
    project.expect("g", "same");
    assert_eq!(old_starts(project, &[]), 0, "it is cached");
    edit();
    project.expect("g", "differs");
}

fn shell(folder: &Path, line: &str) {
    assert!(Command::new("sh").args(["-ec", line]).current_dir(folder).status().unwrap().success(), "{line}");
}

fn outcomes(pair: &Value) -> BTreeMap<String, String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    pair["tests"].as_array().unwrap().iter().map(|test| (text(&test["name"]), text(&test["outcome"]))).collect()
}

fn run(project: &Project, arguments: &[&str]) -> Value {
    project.json(&[&["run", "all"], arguments].concat()).0["pairs"][0].take()
}

#[test]
fn the_cache_knows_a_file_however_it_is_reached() {
    let cases = [
        ("echo 1 >in/a", "cat $workspace/in/a", "echo 2 >in/a"),
        ("echo 1 >in/a", "cd $workspace/in/..; cd in; cat <a", "echo 2 >in/a"),
        ("echo 1 >in/a", "ln -s $workspace/in link; cat link/a; rm link", "echo 2 >in/a"),
        ("echo 1 >in/a", "exec 3<$workspace/in; cat /proc/self/fd/3/a", "echo 2 >in/a"),
        ("echo 1 >in/a", "find $workspace/in -name a -execdir cat {} +", "echo 2 >in/a"),
        ("echo 1 >in/a; echo 2 >in/b; ln -s a in/link", "cat $workspace/in/link", "ln -sf b in/link"),
        ("mkdir in/b; echo 1 >in/a; echo 2 >in/b/a; ln -s . in/link", "cat $workspace/in/link/a", "ln -sfn b in/link"),
        ("touch in/a", "ls $workspace/in | wc -l", "touch in/b"),
        ("true", "cat $workspace/in/deep/a 2>/dev/null || echo 1", "mkdir in/deep; echo 2 >in/deep/a"),
        ("touch in/a", "[ -x $workspace/in/a ] || echo 1", "chmod +x in/a"),
        ("echo >in/a", "stat -c %s $workspace/in/a", "echo >>in/a"),
        ("echo 1 >in/a", "cat $workspace/in/a", "touch -r in/a in/time; echo 2 >in/a; touch -r in/time in/a"),
        ("touch in/a b", "find $workspace/in -type f | wc -l", "ln -sf ../b in/a"),
        ("true", "echo >>$workspace/in/log && echo 1", "rm -r in"),
        // Only the kernel opens an interpreter.
        (
            "cp /bin/cat in/run; echo \"#!$PWD/in/run\" >in/a; chmod +x in/a",
            "$workspace/in/a | wc -l",
            "cp /bin/true in/run",
        ),
    ];
    for (before, script, edit) in cases {
        let project = against_one(script);
        shell(project.root(), &format!("mkdir in; {before}"));
        println!("{script}");
        assert_noticed(&project, || shell(project.root(), edit));
    }
}

#[test]
fn the_cache_knows_what_prepare_read_and_all_of_the_fixture() {
    let project = against_one("cat copy");
    project.write("original", "1\n").configure("[prepare]\ncommands = ['cp {workspace}/original copy']");
    assert_noticed(&project, || shell(project.root(), "echo 2 >original"));

    let project = against_one("cat .git/config");
    project.write("fixture/.git/config", "1\n").configure("[data]\nfixture = 'fixture'");
    assert_noticed(&project, || shell(project.root(), "echo 2 >fixture/.git/config"));
}

#[test]
fn equal_bytes_and_files_that_no_session_looks_up_keep_the_cache() {
    let project = against_one("cat $workspace/read copy >/dev/null; echo 1");
    project.write("read", "a").write("fixture/file", "b");
    project.configure("[data]\nfixture = 'fixture'\n[prepare]\ncommands = ['cp {workspace}/read copy']");
    assert_eq!(old_starts(&project, &[]), 1);
    shell(project.root(), "for file in read old/tool fixture/file; do cp -p $file new.tmp; mv new.tmp $file; done");
    project.write("old/notes", "unread");
    assert_eq!(old_starts(&project, &[]), 0);
    project.gristmill(&["gc"]);
    assert_eq!(old_starts(&project, &[]), 0);
}

#[test]
fn a_file_that_sessions_both_extend_and_read_is_never_taken_as_known() {
    let project = against_one("echo >>$workspace/count; cat $workspace/count >/dev/null; echo 1");
    let said = project.gristmill(&["run", "all"]).stderr;
    assert_contains(&said, "count changed while it was in use");
    assert_eq!(old_starts(&project, &[]), 1);
}

#[test]
fn a_setuid_program_runs_with_its_rights_and_nothing_of_it_is_cached_or_skipped() {
    let project =
        Project::tool(r#"echo $V >>"${0%/*}/../starts.log"; "${0%/*}/../raised" NoNewPrivs /proc/self/status"#);
    fs::copy("/bin/grep", project.path("raised")).unwrap();
    fs::set_permissions(project.path("raised"), fs::Permissions::from_mode(0o4755)).unwrap();
    project.grain("a", "tool\n").grain("b", "tool b\n");
    let output = project.gristmill(&["run", "all", "--select"]);
    assert_eq!(output.stderr.matches("is setuid").count(), 1, "{}", output.stderr);
    assert_contains(&output.stdout, "2 same");
    let own = fs::read_to_string("/proc/self/status").unwrap();
    let unwatched = own.lines().find(|line| line.starts_with("NoNewPrivs")).unwrap();
    assert_contains(&project.transcript("a.gr"), &unwatched.replace('\t', "␉"));
    assert!(old_starts(&project, &[]) >= 2);
}

#[test]
fn on_the_portable_way_nothing_is_cached_or_skipped_and_the_run_says_so_once() {
    let project = against_one("echo 1");
    project.grain("h", "tool echo 1\n").script("new/tool", &project.read("old/tool"));
    for _ in 0..2 {
        project.write("starts.log", "");
        let output = Output::of(project.command(&["run", "all", "--select"]).env("GRISTMILL_PORTABLE", "1"));
        assert_eq!(output.stderr.matches("cannot be watched").count(), 1, "{}", output.stderr);
        assert_contains(&output.stdout, "2 same");
        assert!(project.read("starts.log").lines().count() >= 4);
    }
}

#[test]
fn a_storm_of_signals_makes_no_call_fail() {
    let project = Project::tool("");
    let source = r#"#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>
static void tick(int signal) {}
int main(void) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick}, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, 0);
    int failed = 0;
    for (int count = 0; count < 5000; count++) failed += access("/bin/sh", F_OK) != 0;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, 0);
    printf("%d failed\n", failed);
}"#;
    shell(project.write("tool.c", source).root(), "cc tool.c -o old/tool; cp old/tool new/tool");
    project.grain("g", "tool\n").expect("g", "same");
    assert_contains(&project.transcript("g.gr"), "\n0 failed");
}

#[test]
fn resuming_runs_again_just_what_no_longer_holds() {
    let project = Project::tool(r#"echo $V $1 >>"${0%/*}/../starts.log"; eval "$2""#);
    project.write("input", "").write("new/own", "");
    project.grain("a-kept", "tool kept\n").grain("b-edited", "tool edited\n");
    project.grain("c-input", "export workspace; tool input '[ $V = old ] || cat $workspace/input'\n");
    project.grain("d-own", "tool own 'cat ${0%/*}/own 2>/dev/null; true'\n");
    // The first time, this one stops the run.
    project.grain("z", "tool; [ -e $workspace/go ] || { kill $(cat $workspace/pid); sleep 60; }\n");
    let line = format!("echo $$ >pid; exec {} run all --jobs 1 --order written", crate::project::GRISTMILL);
    Command::new("sh").args(["-c", &line]).current_dir(project.root()).output().unwrap();

    project.write("go", "").write("input", "x").write("new/own", "x").write("starts.log", "");
    project.grain("b-edited", "tool edited 'echo $V'\n");
    let (report, _) = project.json(&["run", "--resume"]);
    assert_eq!(named(&report["pairs"][0], "differs"), ["b-edited.gr", "c-input.gr", "d-own.gr"]);
    assert_eq!(named(&report["pairs"][0], "same"), ["a-kept.gr", "z.gr"]);
    assert!(!project.read("starts.log").contains("kept"));
}

/// Both versions run their arguments as shell, in their own folder.
fn looking_around() -> Project {
    let project = Project::tool("");
    for version in ["old", "new"] {
        project.script(&format!("{version}/tool"), "#!/bin/sh\ncd \"${0%/*}\"; eval \"$*\" 2>&1\n");
    }
    project
}

#[test]
fn selection_needs_no_coverage_and_says_why() {
    let project = looking_around();
    project.write("old/equal", "").write("new/equal", "").write("old/edited", "1").write("new/edited", "2");
    project.write("old/gone", "").write("new/in/added", "").write("old/in/kept", "").write("new/in/kept", "");
    for version in ["old", "new"] {
        project.write(&format!("{version}/placed"), project.path(version).canonicalize().unwrap().to_str().unwrap());
    }
    for name in ["equal", "edited", "gone", "in/added", "in/kept", "placed"] {
        project.grain(name, format!("tool cat {name}\n"));
    }
    project.grain("list", "tool ls in\n").grain("tagged", "#@ tags: always\ntool true\n");
    project.grain("crash", "tool 'kill -SEGV $$'\n");
    let pair = run(&project, &["--select"]);
    assert_eq!(named(&pair, "skipped"), ["equal.gr", "in/kept.gr", "placed.gr"]);
    assert_eq!(named(&pair, "differs"), ["edited.gr", "gone.gr", "in/added.gr", "list.gr"]);
    assert_eq!(named(&pair, "error"), ["crash.gr"]);
    let said = project.gristmill(&["run", "all", "--select", "--why"]).stdout;
    assert_contains(&said, "edited.gr  it looks up edited, which differs");
    assert_contains(&said, "list.gr  it looks up the list of files in in, which differs");
    assert_contains(&said, "equal.gr  it looks up nothing that differs");
}

#[test]
fn selection_sees_what_a_version_finds_beside_itself_and_what_prepare_reads() {
    let project = looking_around();
    shell(project.root(), "for v in old new; do mkdir $v/bin; mv $v/tool $v/bin; echo $v >$v/data; done");
    project.write(
        "gristmill.toml",
        project
            .read("gristmill.toml")
            .replace("path = 'old'", "path = 'old/bin'")
            .replace("path = 'new'", "path = 'new/bin'"),
    );
    project.grain("above", "tool 'cat ${PWD%/*}/data'\n").grain("calm", "tool true\n");
    let pair = run(&project, &["--select"]);
    assert_eq!([named(&pair, "differs"), named(&pair, "skipped")], [["above.gr"], ["calm.gr"]]);

    project.configure("[prepare]\ncommands = ['cp {version}/../data .']");
    assert_eq!(named(&run(&project, &["--select"]), "skipped"), [""; 0]);
}

#[test]
fn selection_sees_a_path_made_from_the_folders_name_and_into_a_folder_that_was_moved() {
    let project = looking_around();
    for version in ["old", "new"] {
        project.write(&format!("settings/{version}"), version).write(&format!("{version}/in/file"), version);
    }
    project
        .grain("named", "tool 'cat ../settings/${PWD##*/}'\n")
        .grain("moved", "tool 'mv in out; cat out/file; mv out in'\n");
    assert_eq!(named(&run(&project, &["--select", "--jobs", "1"]), "skipped"), [""; 0]);
}

/// Grains that read, list and test random paths below the folder `$1`, and random edits of such a folder.
struct Random(fastrand::Rng);

impl Random {
    fn path(&mut self) -> String {
        let names: Vec<_> = (0..self.0.usize(1..=2)).map(|_| ["a", "b", "c"][self.0.usize(..3)]).collect();
        names.join("/")
    }

    fn add_grains(&mut self, project: &Project) {
        for number in 0..24 {
            let path = self.path();
            let verb = ["cat", "cat", "ls", "readlink", "test -x", "test -d"][self.0.usize(..6)];
            project.grain(&format!("{number}"), format!("tool 'cd tree; {verb} {path}'\n"));
        }
    }

    /// An edit that cannot be made is one fewer.
    fn edit(&mut self, tree: &Path) {
        let path = tree.join(self.path());
        let remove = || fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        let _ = match self.0.usize(..7) {
            0 | 1 => fs::write(&path, self.0.u8(..3).to_string()),
            2 => remove(),
            3 | 4 => fs::create_dir(&path),
            5 => fs::set_permissions(&path, fs::Permissions::from_mode([0o700, 0o755][self.0.usize(..2)])),
            _ => {
                let _ = remove();
                symlink(self.path(), &path)
            }
        };
    }
}

/// Makes the new version's tree as the old one's is, and then edits that of `edited`.
fn diverge(project: &Project, random: &mut Random, edited: &str) {
    shell(project.root(), "mkdir -p old/tree; rm -rf new/tree; cp -a old/tree new/tree");
    for _ in 0..8 {
        random.edit(&project.path(&format!("{edited}/tree")));
    }
}

/// The new version stays one round behind the old one, so an old session that is out of date would agree with it.
#[test]
fn after_random_edits_every_cached_outcome_is_that_of_a_fresh_run() {
    let mut random = Random(fastrand::Rng::with_seed(15));
    let project = looking_around();
    random.add_grains(&project);
    let mut differing = 0;
    for round in 0..8 {
        diverge(&project, &mut random, "old");
        let cached = run(&project, &[]);
        differing += named(&cached, "differs").len();
        // A store of its own, so that the cache goes on ageing.
        fs::rename(project.path(".gristmill"), project.path("aside")).unwrap();
        assert_eq!(outcomes(&cached), outcomes(&run(&project, &[])), "in round {round}");
        shell(project.root(), "rm -r .gristmill; mv aside .gristmill");
    }
    assert!(differing >= 20, "{differing}");
}

#[test]
fn after_random_edits_no_test_that_differs_is_skipped() {
    let mut random = Random(fastrand::Rng::with_seed(16));
    let project = looking_around();
    random.add_grains(&project);
    let mut skipped = 0;
    let mut differing = 0;
    for round in 0..8 {
        diverge(&project, &mut random, "new");
        let selected = run(&project, &["--select"]);
        skipped += named(&selected, "skipped").len();
        differing += named(&selected, "differs").len();
        assert_eq!(named(&selected, "differs"), named(&run(&project, &[]), "differs"), "in round {round}");
        shell(project.root(), "rm -rf old/tree; cp -a new/tree old/tree");
    }
    assert!(skipped >= 60 && differing >= 20, "{skipped} skipped, {differing} differ");
}
