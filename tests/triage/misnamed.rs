use std::os::unix::fs::symlink;

use crate::done;
use crate::project::{Project, assert_contains};

/// What `check` warns of, each as `cause; hint`. A warning never fails it.
fn warnings(project: &Project) -> Vec<String> {
    let (document, code) = project.json(&["check", "--no-run"]);
    assert_eq!(code, 0, "{document:#}");
    let mut lines = Vec::new();
    for warning in document["warnings"].as_array().unwrap() {
        lines.push(format!("{}; {}", warning["cause"].as_str().unwrap(), warning["hint"].as_str().unwrap()));
    }
    lines
}

#[test]
fn a_file_that_is_nearly_a_grain_or_a_test_is_named_with_its_mend() {
    const RENAME: &str = "rename it to `universe/grains/bug.gr`";
    const MOVE: &str = "move it to `universe/grains/bug.gr`";
    for (file, reason, mend) in [
        ("universe/grains/bug.gr.txt", "does not end in `.gr`", RENAME),
        ("universe/grains/bug.GR", "does not end in `.gr`", RENAME),
        ("universe/grains/bug.grain", "does not end in `.gr`", RENAME),
        ("universe/grains/bug.rg", "does not end in `.gr`", RENAME),
        ("universe/grains/bug.gr ", "ends in a space", RENAME),
        ("universe/grains/bug", "does not end in `.gr`", RENAME),
        ("universe/grains/bug.txt", "does not end in `.gr`", RENAME),
        ("universe/grains/bug.sh", "does not end in `.gr`", RENAME),
        ("universe/grains/db/bug.sql", "does not end in `.gr`", "rename it to `universe/grains/db/bug.gr`"),
        ("universe/grains/g.txt", "does not end in `.gr`", "`universe/grains/g.gr`, which is taken"),
        ("universe/grains/.bug.gr", "hidden", RENAME),
        ("universe/grains/.drafts/bug.gr", "hidden", "move it to `universe/grains/drafts/bug.gr`"),
        ("universe/bug.gr", "outside `universe/grains`", MOVE),
        ("universe/Grains/bug.gr", "outside `universe/grains`", MOVE),
        ("universe/grain/db/bug.gr", "outside `universe/grains`", "move it to `universe/grains/db/bug.gr`"),
        ("grains/bug.gr", "outside `universe/grains`", MOVE),
        ("suites/bug.gr", "outside `universe/grains`", MOVE),
        ("bug.gr", "outside `universe/grains`", MOVE),
        ("universe/story.ts.txt", "as a test", "rename it to `universe/story.ts`"),
        ("universe/long/story.TS", "as a test", "rename it to `universe/long/story.ts`"),
    ] {
        let project = Project::doing("true", "true");
        project.write(file, "go\n");
        let warnings = warnings(&project);
        assert_eq!(warnings.len(), 1, "{file}: {warnings:?}");
        assert_contains(&warnings[0], &format!("`{file}`"));
        assert_contains(&warnings[0], reason);
        assert_contains(&warnings[0], mend);
    }
}

#[test]
fn notes_and_what_editors_leave_are_not_named() {
    let project = Project::doing("true", "true");
    for name in [
        "README",
        "readme.txt",
        "notes.md",
        "g.gr~",
        "g.gr.~1~",
        "g.gr.bak",
        "g.gr.orig",
        "#g.gr#",
        ".#g.gr",
        ".g.gr.swp",
        ".g.gr.swm",
        "._g.gr",
        ".gitkeep",
        ".DS_Store",
        ".git/HEAD",
        ".history/g.gr",
    ] {
        project.write(&format!("universe/grains/{name}"), "go\n");
    }
    for file in ["universe/notes.txt", "index.ts", "old/own.gr"] {
        project.write(file, "go\n");
    }
    assert_eq!(warnings(&project), [""; 0]);
}

#[test]
fn a_grain_that_runs_through_a_link_is_not_named() {
    let project = Project::doing("true", "true");
    project.write("grains/linked.gr", "go\n");
    symlink("../../grains", project.path("universe/grains/more")).unwrap();
    assert_eq!(warnings(&project), [""; 0]);
}

#[test]
fn the_mend_follows_the_workspaces_own_paths() {
    let project = Project::shell("", "");
    project.configure("[paths]\ngrains = 'cases'");
    project.write("cases/g.gr", "true\n").write("universe/grains/bug.gr", "true\n");
    assert_contains(&warnings(&project).join("\n"), "move it to `cases/bug.gr`");
}

#[test]
fn many_such_files_are_counted_and_their_names_are_harmless() {
    let project = Project::doing("true", "true");
    for number in 0..25 {
        project.write(&format!("universe/grains/\x1b{number}.txt"), "go\n");
    }
    assert_eq!(warnings(&project).len(), 21);
    let printed = done(&project, &["check", "--no-run"]);
    assert_contains(&printed, "␛0.txt");
    assert_contains(&printed, "and 5 more files");
}
