//! A view shows more than bytes do, and never less.

use crate::project::{Project, assert_contains, named};

#[test]
fn a_built_in_view_does_not_hide_the_container() {
    let project = Project::doing("echo {} >state.json", "echo {} | gzip -n >state.json");
    assert_contains(&project.expect("g", "differs"), "-JSON:\n    1 +JSON in gzip:");
}

#[test]
fn the_layout_of_json_counts_for_a_command_and_not_for_a_dialogue() {
    Project::doing("echo '[1, 2]' >a.json", "echo '[1,2]' >a.json").expect("g", "same");
    let project = Project::tool("[ $V = old ] && echo '[1, 2]' || echo '[1,2]'");
    assert_contains(&project.grain("g", "tool >a.json\n").expect("g", "differs"), "-[1, 2]\n    1 +[1,2]");
    project.configure("[compare]\njson_layout = false").expect("g", "same");
}

#[test]
fn a_view_of_ignored_files_still_runs() {
    let views = ["name = 'dump'\ncommand = 'cat {data}/db/t'", "files = ['db/*']\ncommand = 'cat {file}'"];
    for view in views {
        let project = Project::tool("[ $V = $1 ] && echo balance=$2 >db/t; true");
        project.write("fixture/db/t", "balance=0\n");
        project.configure(&format!("[data]\nfixture = 'fixture'\nignore = ['db']\n[[view]]\n{view}"));
        project.grain("changed", "tool new 1\n").grain("rewritten", "tool new 0\n").grain("idle", "tool neither\n");
        assert_eq!(named(&project.run("all"), "differs"), ["changed.gr"], "{view}");
        assert_contains(&project.gristmill(&["diff"]).stdout, "-balance=0\n    1 +balance=1");
    }
}

#[test]
fn a_view_of_ignored_files_that_fails_leaves_nothing_compared() {
    let project = Project::tool("echo $V >db");
    project.configure("[data]\nignore = ['db']\n[[view]]\nname = 'dump'\ncommand = 'false'").grain("g", "tool\n");
    assert_contains(&project.expect("g", "error"), "ignored files changed, and nothing shows how");
}

#[test]
fn a_view_that_complains_stands_for_nothing() {
    let project = Project::doing("echo one >a.dat", "echo two >a.dat");
    project.configure("[[view]]\nfiles = ['*.dat']\ncommand = 'gzip -d <{file} | sort'");
    assert_contains(&project.expect("g", "differs"), "-one\n    1 +two");
}

/// Gives each version the files of a database that `script` has filled and nobody has closed, for a grain to copy.
fn with_databases(old: &str, new: &str) -> Project {
    let project = Project::tool("cp \"${0%/*}\"/app.db* .");
    for (version, script) in [("old", old), ("new", new)] {
        let scratch = tempfile::tempdir().unwrap();
        let database = rusqlite::Connection::open(scratch.path().join("app.db")).unwrap();
        database.execute_batch(script).unwrap();
        for file in scratch.path().read_dir().unwrap().flatten() {
            project.write(&format!("{version}/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
        }
    }
    project.grain("g", "tool\n");
    project
}

#[test]
fn the_view_of_a_database_replays_its_log() {
    let filled = |rows: &str| format!("PRAGMA journal_mode = WAL; CREATE TABLE t(v); {rows}");
    let old = filled("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)");
    with_databases(&old, &filled("INSERT INTO t VALUES (1), (2)")).expect("g", "same");
    let shown = with_databases(&old, &filled("INSERT INTO t VALUES (1), (3)")).expect("g", "differs");
    assert_contains(&shown, "+t: 2 | 3");
    assert!(!shown.contains("app.db-"), "{shown}");
}

#[test]
fn the_view_of_a_database_does_not_hide_an_index_that_it_cannot_check() {
    let indexed_by = |function: &str| {
        format!(
            "CREATE TABLE t(k); CREATE INDEX i ON t({function}(k)); INSERT INTO t VALUES ('Ab');
             PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = 'CREATE INDEX i ON t(folds(k))' WHERE name = 'i'"
        )
    };
    with_databases(&indexed_by("lower"), &indexed_by("lower")).expect("g", "same");
    let shown = with_databases(&indexed_by("lower"), &indexed_by("upper")).expect("g", "differs");
    assert_contains(&shown, "+pages that could not be checked");
}
