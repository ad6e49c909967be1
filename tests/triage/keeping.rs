//! Edits at once, an edit that is killed, and files that the tester names: nothing of the workspace is lost.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use crate::project::{Project, assert_contains};
use crate::{done, printing, refused};

/// Runs commands at the same time. All must succeed.
fn together(project: &Project, commands: &[Vec<&str>]) {
    std::thread::scope(|scope| {
        for command in commands {
            scope.spawn(|| done(project, command));
        }
    });
}

#[test]
fn verdicts_and_masks_given_at_once_are_all_kept() {
    let names = ["a", "b", "c", "d", "e", "f"];
    let project = printing(&names.map(|name| (name, "Error", "Sorry")));
    project.run("all");
    together(&project, &names.map(|name| vec!["verdict", "known", name]));
    assert_contains(&done(&project, &["report"]), "(6 known)");
    let patterns = ["first", "second", "third", "fourth"];
    together(&project, &patterns.map(|pattern| vec!["mask", "--save", "--pattern", pattern]));
    assert_eq!(project.read("gristmill.toml").matches("[[mask]]").count(), 4);
}

#[test]
fn renames_at_once_are_all_followed() {
    let moves = [["a", "a2"], ["b", "b2"], ["c", "c2"], ["d", "d2"]];
    let project = printing(&moves.map(|[name, _]| (name, "", "")));
    project.write("universe/t.ts", "a.gr\nb.gr\nc.gr\nd.gr\n");
    together(&project, &moves.map(|[old, new]| vec!["mv", old, new]));
    assert_eq!(project.read("universe/t.ts"), "a2.gr\nb2.gr\nc2.gr\nd2.gr\n");
}

const GRAINS: usize = 500;

/// A workspace in which `mv from/ to` was killed after it had begun to move files.
fn with_killed_rename() -> Project {
    loop {
        let project = Project::shell("", "");
        for number in 0..GRAINS {
            project.grain(&format!("from/{number}"), "true\n");
        }
        project.write("universe/t.ts", "from/0.gr\n");
        let mut rename = project.command(&["mv", "from/", "to"]).stdout(Stdio::null()).spawn().unwrap();
        while !project.path("universe/grains/to").exists() {
            assert_eq!(rename.try_wait().unwrap().filter(|status| !status.success()), None);
        }
        rename.kill().unwrap();
        rename.wait().unwrap();
        if project.gristmill(&["check", "--no-run"]).stderr.contains("an edit was interrupted: Moved 500 files") {
            return project;
        }
    }
}

#[test]
fn a_rename_that_was_killed_is_finished_or_undone() {
    let ways = [(&["recover"][..], "to"), (&["mv", "from/", "to"], "to"), (&["recover", "--undo"], "from")];
    for (command, folder) in ways {
        let project = with_killed_rename();
        done(&project, command);
        let files =
            walkdir::WalkDir::new(project.path("universe/grains")).into_iter().map(|it| it.unwrap().into_path());
        let grains: Vec<_> = files.filter(|file| file.extension().is_some_and(|it| it == "gr")).collect();
        assert_eq!(grains.len(), GRAINS);
        assert!(grains.iter().all(|grain| grain.parent().unwrap().ends_with(folder)));
        assert_eq!(project.read("universe/t.ts"), format!("{folder}/0.gr\n"));
        assert_eq!(done(&project, &["recover"]), "No edit was interrupted.\n");
    }
}

#[test]
fn no_report_or_export_replaces_a_file_of_the_workspace_by_any_name() {
    let project = printing(&[("a", "x", "y")]);
    project.write("specs/s.tsl", "").write("suites/s", "a.gr\n").write("fixture/f.json", "{}").write("kept", "true\n");
    project.configure("[data]\nfixture = 'fixture'").run("all");
    symlink("verdicts.toml", project.path("dangling")).unwrap();
    symlink("universe/grains", project.path("folder")).unwrap();
    symlink("../../kept", project.path("universe/grains/linked.gr")).unwrap();
    fs::hard_link(project.path("gristmill.toml"), project.path("hard.html")).unwrap();
    for name in [
        "gristmill.toml",
        "verdicts.toml",
        "dangling",
        "hard.html",
        "kept",
        "folder/a.gr",
        "folder/../new.ts",
        "old/../suites/s",
        "specs/s.tsl",
        "fixture/f.json",
        "old/repl",
        ".gristmill/store.db",
    ] {
        let path = project.path(name);
        let before = fs::read(&path).ok();
        let first = project.path("first.xml");
        refused(&project, &["export", path.to_str().unwrap()], "would be written as");
        let report = ["report", "--junit", first.to_str().unwrap(), "--html", path.to_str().unwrap()];
        refused(&project, &report, "would be written as");
        assert!(fs::read(&path).ok() == before && !first.exists(), "{name}");
    }
    for name in ["r.html", "old/r.html", "universe/r.html"] {
        let path = project.write(name, "an earlier report").path(name);
        assert_eq!(project.gristmill(&["report", "--html", path.to_str().unwrap()]).code, 1);
        assert_contains(&project.read(name), "<html");
        done(&project, &["export", path.to_str().unwrap()]);
    }
}
