//! Data directories: what counts, and that every test starts clean.

use crate::project::{Project, assert_contains, named};
use crate::toy::TOY;

fn with_fixture(project: &Project) -> &Project {
    for name in ["a", "b", "c", "sub/d"] {
        project.write(&format!("fixture/{name}"), "first\n");
    }
    project.configure("[data]\nfixture = 'fixture'\nignore = ['*.log']")
}

#[test]
fn whatever_a_test_does_the_next_starts_clean_and_the_fixture_is_untouched() {
    let project = Project::shell("", "");
    let wreckers = [
        "echo more >>a",
        "rm a; echo again >a",
        "cd ..; rm -rf data",
        "chmod -R a-w .",
        "chmod 000 sub a",
        "rm -r sub; ln -s / sub",
        "rm a; mkdir a; rm -r sub; touch sub",
        "ln -f a b",
        "cp -p a ../t; echo worse >a; touch -r ../t a",
        "mkfifo pipe; echo x >x.log",
        "cd ..; rm -r data; ln -s / data",
    ];
    let mut suite = String::new();
    for (number, wrecker) in wreckers.iter().enumerate() {
        project.grain(&format!("{number}-wreck"), format!("{wrecker}\n"));
        project.grain(
            &format!("{number}-look"),
            "echo z >>b; find . -printf '%p %y %m %n %TY\\n' | grep -v '^./b'; cat a sub/d\n",
        );
        suite.push_str(&format!("{number}-wreck.gr\n{number}-look.gr\n"));
    }
    with_fixture(&project).write("suites/s.suite", suite);
    assert_eq!(project.gristmill(&["run", "s", "--versions", "old", "--jobs", "1"]).code, 0);
    let look = |number: usize| project.transcript(&format!("{number}-look")).split_once('\n').unwrap().1.to_owned();
    assert_contains(&look(0), "./sub/d f 644 1 2020\n");
    assert_contains(&look(0), "\nfirst\nfirst\n");
    (1..wreckers.len()).for_each(|number| assert_eq!(look(number), look(0), "after {}", wreckers[number]));
    assert_eq!(project.read("fixture/a"), "first\n");
}

#[test]
fn every_kind_of_change_to_the_data_differs() {
    let poke = format!("{} poke a", TOY.display());
    for (old, new, shown) in [
        (":", "touch extra", "-absent\n    1 +file, permissions 0644"),
        (":", "rm b", "+absent"),
        (":", "mkdir empty", "+folder"),
        (":", "chmod 600 a", "+file, permissions 0600"),
        ("ln -s /one l", "ln -s / l", "-link to /one\n    1 +link to /"),
        ("touch p", "mkfifo p", "+FIFO"),
        (":", "cp -p a ../t; echo worse >a; touch -r ../t a", "-first\n    1 +worse"),
        (":", &poke, "+girst"),
        (r"printf 'a\0bc' >x", r"printf 'a\0bd' >x", "+00000000  61 00 62 64"),
        (":", "cd ..; rm -r data", "data entry: ."),
    ] {
        assert_contains(&with_fixture(&Project::doing(old, new)).expect("g", "differs"), shown);
    }
}

#[test]
fn times_and_ignored_files_do_not_count() {
    with_fixture(&Project::doing("echo a >sub/x.log", "touch -d 2001-01-01 a; echo first >b; echo b >y.log"))
        .expect("g", "same");
}

#[test]
fn a_data_directory_past_its_limits_is_never_the_same() {
    assert_contains(
        &Project::doing("truncate -s 9G f", "truncate -s 9G f").expect("g", "error"),
        "256 MiB for one data file",
    );
    let deep = "mkdir -p $(yes d/ | head -n 200 | tr -d '\\n')";
    assert_contains(&Project::doing(deep, deep).expect("g", "error"), "128 levels");
}

#[test]
fn the_start_state_and_the_banner_are_reported_once() {
    let project = Project::shell("echo Toy 1.9", "echo Toy 2.0.1");
    project.grain("a", "echo a\n").grain("b", "echo b\n");
    let (report, code) = project.json(&["run", "all"]);
    assert_eq!((code, &report["pairs"][0]["findings"][0]["outcome"]), (0, &"same".into()), "{report:#}");
    assert_contains(report["pairs"][0]["findings"][0]["summary"].as_str().unwrap(), "only in its version");

    project
        .write("new/lib.sh", "echo Toy 2.0 is deprecated")
        .configure("[prepare]\ncommands = ['basename {version} >format']");
    let (report, code) = project.json(&["run", "all"]);
    assert_eq!((code, named(&report["pairs"][0], "same").len()), (1, 2));
    let shown = project.gristmill(&["diff"]).stdout;
    assert_eq!((shown.matches("is deprecated").count(), shown.matches("data: format").count()), (1, 1), "{shown}");
}

#[test]
fn a_prepared_file_that_holds_its_own_path_follows_each_session() {
    let project = Project::shell("", "");
    project.configure("[prepare]\ncommands = ['echo {data}/out >config', 'ln -s {data}/config link']\ntest = 'setup'");
    project.grain("setup", "pwd >home\n");
    for number in 0..8 {
        project
            .grain(&format!("use/{number}"), "echo x >>$(cat link); cat out; [ $(cat home) = $PWD ] && echo at home\n");
    }
    assert_eq!(project.run("use/*")["counts"]["same"], 8);
    assert_eq!(project.transcript("use/*").matches("\nx\nat home\n").count(), 16);
}

#[test]
fn a_failed_prepare_is_an_error_that_shows_its_output() {
    let project = Project::doing(":", ":");
    let output = project.configure("[prepare]\ncommands = ['echo no room >&2; exit 9']").gristmill(&["run", "g"]);
    assert_eq!(output.code, 2);
    assert_contains(&output.stderr, "exited with status 9");
    assert_contains(&output.stderr, "no room");
}

#[test]
fn a_view_is_compared_in_place_of_the_bytes_and_is_stored() {
    for view in ["files = '*.dat'\ncommand = '{version}/dump {file}'", "command = '{version}/dump \"it is.dat\"'"] {
        let project = Project::doing("echo gold=$1 >'it is.dat'", "echo GOLD:$2 >'it is.dat'");
        project.script("old/dump", "#!/bin/sh\ncut -d= -f2 \"$1\"").script("new/dump", "#!/bin/sh\ncut -d: -f2 \"$1\"");
        project.configure(&format!("[[view]]\n{view}")).grain("alike", "go 5 5\n").grain("unlike", "go 5 6\n");
        project.expect("alike", "same");
        project.expect("unlike", "differs");
        for version in ["old", "new"] {
            std::fs::remove_dir_all(project.path(version)).unwrap();
        }
        assert_contains(&project.gristmill(&["diff"]).stdout, "-5\n    1 +6");
    }
}

#[test]
fn a_view_that_fails_hides_nothing() {
    let project = Project::doing("echo 1 >f", "echo 2 >f");
    let shown = project.configure("[[view]]\ncommand = 'exit 3'").expect("g", "differs");
    assert_contains(&shown, "a view failed");
    assert_contains(&shown, "+2");
}
