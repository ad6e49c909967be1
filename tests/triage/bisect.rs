use serde_json::json;

use crate::project::{Project, SHELL_CLIENT, assert_contains};
use crate::{done, git, refused};

/// A repository whose grains `a` and `b` print files of those names. It builds unless it holds the file `broken`.
fn repository() -> Project {
    let project = Project::shell("here=$(dirname \"$0\")", "");
    std::fs::rename(project.path("old"), project.path("repo")).unwrap();
    let build = "[build]\nrepo = 'repo'\ncommand = 'echo >> {workspace}/builds; test ! -e broken'\n";
    project.write("gristmill.toml", format!("{build}{SHELL_CLIENT}"));
    project.grain("a", "cat $here/a\n").grain("b", "cat $here/b\n");
    git(&project, "repo", &["init", "--quiet", "--initial-branch=main"]);
    commit(&project, &[("a", "Error: costs 600"), ("b", "one")]);
    git(&project, "repo", &["tag", "first"]);
    project
}

/// Commits these files, of which an empty one is removed, and gives the hash.
fn commit(project: &Project, files: &[(&str, &str)]) -> String {
    for (name, text) in files {
        project.write(&format!("repo/{name}"), format!("{text}\n"));
        if text.is_empty() {
            std::fs::remove_file(project.path(&format!("repo/{name}"))).unwrap();
        }
    }
    git(project, "repo", &["add", "--all"]);
    git(project, "repo", &["commit", "--quiet", "--allow-empty", "-m", &format!("Write {files:?}")]);
    git(project, "repo", &["rev-parse", "HEAD"])
}

#[test]
fn this_difference_is_found_across_a_merge_and_builds_are_shared() {
    let project = repository();
    commit(&project, &[("a", "Sorry: costs 600")]);
    commit(&project, &[("a", "Sorry: costs 650")]);
    git(&project, "repo", &["checkout", "--quiet", "-b", "side"]);
    let dearer = commit(&project, &[("a", "Sorry: costs 660")]);
    commit(&project, &[("c", "more")]);
    git(&project, "repo", &["checkout", "--quiet", "main"]);
    let renamed = commit(&project, &[("b", "two")]);
    git(&project, "repo", &["merge", "--quiet", "--no-ff", "side"]);
    project.write("repo/a", "not committed\n");

    let (answer, code) = project.json(&["bisect", "a.gr", "b.gr", "--versions", "first,main"]);
    assert_eq!([&answer["bisections"][0]["commit"], &answer["bisections"][1]["commit"]], [&dearer, &renamed]);
    let builds = project.read("builds").len();
    assert!(code == 0 && builds <= 7, "{builds} builds of 7 commits");
    assert_eq!(project.json(&["bisect", "a.gr", "--versions", "first,main"]).0["commit"], dearer);
    assert_contains(&done(&project, &["bisect", "a.gr", "--versions", "first,main"]), "+Sorry: costs 660");
    assert_eq!(project.read("builds").len(), builds);
    assert_eq!(git(&project, "repo", &["status", "--short", "--branch"]), "## main\n M a");

    project.gristmill(&["run", "all", "--versions", "first,main"]);
    assert_contains(&project.gristmill(&["report", "--format", "markdown", "--group", "1"]).stdout, &dearer);
    assert_eq!(project.json(&["bisect", "--group", "2"]).0["commit"], renamed);
}

#[test]
fn commits_that_do_not_build_are_named_and_may_leave_a_range() {
    let project = repository();
    let broken = commit(&project, &[("broken", "yes"), ("a", "Error: costs 1")]);
    let mended = commit(&project, &[("broken", "")]);
    let renamed = commit(&project, &[("b", "two")]);
    let (answer, code) = project.json(&["bisect", "a.gr", "--versions", "first,main"]);
    assert_eq!((&answer["commit"], &answer["range"], code), (&json!(null), &json!([broken, mended]), 2));
    assert_eq!(answer["skipped"][0]["commit"], broken);
    assert_eq!(project.json(&["bisect", "b.gr", "--versions", "first,main"]).0["commit"], renamed);
}

#[test]
fn no_commit_is_blamed_for_what_it_did_not_bring() {
    let project = repository();
    commit(&project, &[("b", "two")]);
    refused(&project, &["bisect", "a.gr", "--versions", "first,main"], "does not differ");
    git(&project, "repo", &["checkout", "--quiet", "-b", "side", "first"]);
    commit(&project, &[("c", "more")]);
    refused(&project, &["bisect", "b.gr", "--versions", "main,side"], "the change came on the way to `main`");
    git(&project, "repo", &["checkout", "--quiet", "--orphan", "alien"]);
    commit(&project, &[("b", "three")]);
    refused(&project, &["bisect", "b.gr", "--versions", "main,alien"], "no shared history");
    project
        .grain("env", "echo \"mode $MODE\"\n")
        .configure("[[version]]\nname = 'set'\ngit = 'main'\nenv = { MODE = 'x' }");
    refused(&project, &["bisect", "env.gr", "--versions", "first,set"], "no commit brought this difference");
}

#[test]
fn groups_of_one_shape_are_one_once_they_are_traced_to_one_commit() {
    let project = repository();
    project.grain("b", "head $here/b\n").grain("c", "tail $here/c\n");
    commit(&project, &[("a", "1"), ("b", "2"), ("c", "3")]);
    git(&project, "repo", &["tag", "base"]);
    commit(&project, &[("a", "10"), ("c", "30")]);
    commit(&project, &[("b", "20")]);
    project.json(&["run", "all", "--versions", "base,main"]);
    let tests = || {
        let groups = project.json(&["groups"]).0["groups"].as_array().unwrap().clone();
        json!(groups.iter().map(|group| json!([group["group"], group["tests"]])).collect::<Vec<_>>())
    };
    assert_eq!(tests(), json!([[1, ["a.gr"]], [2, ["b.gr"]], [3, ["c.gr"]]]));
    project.json(&["bisect", "--group", "1,2,3"]);
    assert_eq!(tests(), json!([[1, ["a.gr", "c.gr"]], [2, ["b.gr"]]]));
}
