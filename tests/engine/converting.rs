//! Other tools' test files become tests that show what changed, and can be converted again.

use std::fs;

use serde_json::Value;

use crate::project::{Project, TWO_VERSIONS, assert_contains, named};
use crate::real::Real;

/// It prints its files, and the new version prints `B` for `b`.
fn shouting() -> Project {
    Project::tool(r#"if [ $V = new ]; then cat "$@" | tr b B; else cat "$@"; fi"#)
}

/// A dialogue with a program of this name, which does `answer` for each `$line`.
fn dialogue(name: &str, prompt: &str, answer: &str) -> Project {
    let project = Project::empty();
    let client =
        format!("[client]\ncommand = '{{version}}/{name}'\nprompt = '{prompt}$'\nfollowups = ['\\.\\.\\. $']\n");
    project.write("gristmill.toml", format!("{TWO_VERSIONS}{client}"));
    for version in ["old", "new"] {
        let script =
            format!("#!/bin/sh\nV={version}\nwhile printf '{prompt}'; read -r line; do {answer}\ndone\nexit 0\n");
        project.script(&format!("{version}/{name}"), &script);
    }
    project
}

#[track_caller]
fn convert(project: &Project, arguments: &[&str]) -> Value {
    let (report, code) = project.json(&[&["convert"], arguments].concat());
    assert_eq!(code, 0, "{report:#}");
    report
}

/// The files of the grains of a converted test, in order.
fn grains_of(project: &Project, stem: &str) -> Vec<String> {
    let test = project.read(&format!("universe/converted/{stem}.ts"));
    test.lines().filter(|line| !line.starts_with('#')).map(|line| format!("universe/grains/{line}")).collect()
}

/// The lines that a converted test sends.
fn sent_by(project: &Project, stem: &str) -> Vec<String> {
    let text: String = grains_of(project, stem).iter().map(|grain| project.read(grain)).collect();
    text.lines().filter(|line| !line.starts_with('#')).map(str::to_owned).collect()
}

/// Each as `FILE:LINE`.
fn places(problems: &Value) -> Vec<String> {
    let place = |problem: &Value| format!("{}:{}", problem["file"].as_str().unwrap(), problem["line"]);
    problems.as_array().unwrap().iter().map(place).collect()
}

#[test]
fn a_cram_file_is_one_test_whose_commands_build_on_each_other() {
    let project = shouting();
    project.write(
        "t/made.t",
        "Prose.\n\n  $ mkdir d; cd d; f=x\n  $ cat >$f <<EOF\n  > abc\n  > EOF\n  $ tool $f\n  abc\n",
    );
    project.write("t/plain.t", "  $ # Only a comment.\n  $ echo a | tool\n  a\n");
    let report = convert(&project, &["t"]);
    assert_eq!(report["carried"], 4);
    let pair = project.run("converted");
    assert_eq!(named(&pair, "differs"), ["converted/t/made.ts"]);
    assert_eq!(named(&pair, "same"), ["converted/t/plain.ts"]);
    assert_contains(&project.gristmill(&["diff"]).stdout, "+aBc");

    // Alone, `tool $f` would read nothing and pass.
    assert_eq!(project.run("all")["tests"], pair["tests"]);
}

#[test]
fn the_files_of_a_test_come_along_and_outlast_their_originals() {
    let project = shouting();
    let sources = Project::empty();
    sources.write(".git/HEAD", "").write("t/data/one two.txt", "bee\n").write("t/data/unused.txt", "");
    sources.write("t/set-up.sh", "DATA=\"$TESTDIR/data/one two.txt\"\n");
    sources.write("t/reads.t", "  $ . \"$TESTDIR/set-up.sh\"\n  $ tool \"$DATA\"\n");
    sources.write("t/writes.t", "  $ cd \"$TESTDIR\"\n  $ echo bat >> log.txt\n  $ tool log.txt\n");
    sources.write("t/log.txt", "bird\n");
    assert_eq!(convert(&project, &[sources.path("t").to_str().unwrap()])["tests"], 2);
    drop(sources);

    assert_contains(&project.expect("converted/t/reads.ts", "differs"), "+Bee");
    assert_contains(&project.expect("converted/t/writes.ts", "differs"), "+Bird");
    assert_eq!(project.read("files/converted/data/t/writes.data/.sources/log.txt"), "bird\n");
    assert!(!project.read("files/converted.copies").contains("unused"));
}

#[test]
fn a_path_to_the_projects_own_build_runs_the_version_under_test() {
    let project = shouting();
    project.script("bin/tool", "#!/bin/sh\necho the same on both sides\n");
    project.write("t/own.t", "  $ TOOL=\"${TOOL:-$TESTDIR/../bin/tool}\"\n  $ echo b | $TOOL\n");
    project.write("t/relative.t", "  $ cd \"$TESTDIR\"\n  $ echo b | ${TOOL:-../bin/tool}\n");
    convert(&project, &["t"]);
    assert_contains(&project.expect("converted/t/own.ts", "differs"), "+B");
    assert_contains(&project.expect("converted/t/relative.ts", "differs"), "+B");
}

#[test]
fn a_helper_that_is_missing_or_outside_the_project_is_named() {
    let project = shouting();
    project.write("other/set-up.sh", "").write("own/.git/HEAD", "");
    project.write("own/a.t", "  $ . $TESTDIR/absent.sh\n  $ . $TESTDIR/../other/set-up.sh\n  $ tool\n");
    let warnings = &convert(&project, &["own"])["warnings"];
    assert_eq!(places(warnings), ["own/a.t:1", "own/a.t:2"]);
    assert_contains(warnings[0]["cause"].as_str().unwrap(), "does not exist");
    assert_contains(warnings[1]["cause"].as_str().unwrap(), "outside the project");
}

#[test]
fn markdown_gives_its_console_blocks_and_says_what_it_left_out() {
    let project = shouting();
    project.write("README.md", "# Tool\n```console\n$ sudo make install\n$ tool sample.txt\nbarley\n```\n");
    project.write("sample.txt", "barley\n");
    project.write("scrut.md", "```scrut\n$ x=b\n```\n\n```scrut\n$ echo $x |\n> tool\nb\n```\n");
    project.write("words.trycmd", "```\n$ tool *\n```\n").write("words.in/*", "a star, but no glob\n");
    let report = convert(&project, &["README.md", "scrut.md", "words.trycmd"]);
    assert_eq!(places(&report["warnings"]), ["README.md:3"]);
    assert_eq!([&report["carried"], &report["left_out"]], [4, 1]);
    assert_contains(&project.expect("converted/README.ts", "differs"), "+Barley");
    assert_contains(&project.expect("converted/scrut.ts", "differs"), "+B");
    assert_contains(&project.expect("converted/words.ts", "differs"), "+a star, But no gloB");
}

#[test]
fn a_script_keeps_its_folder_and_its_statuses_and_loses_its_comments() {
    let project = shouting();
    let script =
        "#!/bin/bash\n# Why.\nfiles=(\"$(dirname \"$0\")/in.txt\")\n\nfalse\necho \"b$?\" | tool - \"${files[0]}\"\n";
    project.write("t/check.sh", script).write("t/in.txt", "bran\n");
    assert_eq!(convert(&project, &["t/check.sh"])["carried"], 3);
    assert_contains(&project.read("gristmill.toml"), "shell = \"bash\"");
    let shown = project.expect("converted", "differs");
    assert_contains(&shown, "+B1");
    assert_contains(&shown, "+Bran");
}

#[test]
fn a_script_that_has_exited_runs_none_of_its_later_commands() {
    let project = shouting();
    project.write("stops.sh", "set -e\necho a | tool\nfalse\necho later | tr a-z A-Z\n");
    convert(&project, &["stops.sh"]);
    assert_ne!(project.run("converted")["tests"][0]["outcome"], "same");
    let transcript = project.transcript("converted/stops.ts");
    assert_contains(&transcript, "echo a | tool");
    assert!(!transcript.contains("LATER"), "{transcript}");
}

#[test]
fn only_the_rows_of_a_rowsort_query_may_come_in_any_order() {
    let answer = "case $V$line in old*swapped*) echo 1; echo 2;; new*swapped*) echo 2; echo 1;; \
        old*changed*) echo 1; echo 2;; new*changed*) echo 3; echo 1;; esac";
    let project = dialogue("sqlite3", "db> ", answer);
    let start = "statement ok\nCREATE TABLE t(a)\n\nonlyif mysql\nstatement ok\nUSE t\n\n";
    project.write("t/any.test", format!("{start}query I rowsort\nSELECT swapped\n----\n1\n2\n"));
    project.write("t/other.test", format!("{start}query I rowsort\nSELECT changed\n----\n1\n2\n"));
    project.write("t/strict.slt", format!("{start}query I nosort\nSELECT swapped\n----\n1\n2\n"));
    let report = convert(&project, &["t"]);
    assert_eq!([&report["carried"], &report["skipped"]], [6, 3]);
    let pair = project.run("converted");
    assert_eq!(named(&pair, "same"), ["converted/t/any.ts"]);
    assert_eq!(named(&pair, "differs"), ["converted/t/other.ts", "converted/t/strict.ts"]);

    // Otherwise a NULL that became an empty string would look the same.
    assert_eq!(sent_by(&project, "t/any")[..3], [".mode list", ".nullvalue NULL", "CREATE TABLE t(a);"]);

    let settings = project.read("gristmill.toml");
    assert_eq!(convert(&project, &["t"])["written"], 0);
    assert_eq!(project.read("gristmill.toml"), settings);
}

#[test]
fn a_script_of_sql_is_typed_by_statements_or_piped_whole() {
    let script = "-- Why.\n.mode csv\nSELECT 'a;b'; -- so\n\nSELECT 2";
    let typed = dialogue("sqlite3", "db> ", ":");
    convert(typed.write("q.sql", script), &["q.sql"]);
    assert_eq!(sent_by(&typed, "q"), [".mode csv", "SELECT 'a;b'; -- so", "SELECT 2;"]);

    let piped = shouting();
    let refusal = piped.write("q.sql", script).gristmill(&["convert", "q.sql"]);
    assert_eq!(refusal.code, 2);
    assert_contains(&refusal.stderr, "`--database`");
    convert(&piped, &["q.sql", "--database", "sqlite"]);
    assert_contains(&piped.expect("converted", "differs"), "+SELECT 'a;B';");
}

#[test]
fn doctests_are_typed_at_pythons_prompt_and_nowhere_else() {
    let text = "Prose\n\n    >>> for x in [1]:\n    ...     x\n    1\n    >>> 2  # doctest: +SKIP\n    >>> 3\n    3\n";
    let python = dialogue("python3", ">>> ", ":");
    assert_eq!(convert(python.write("guide.rst", text), &["guide.rst"])["skipped"], 1);
    assert_eq!(sent_by(&python, "guide"), ["for x in [1]:", "    x", "", "3"]);

    let refusal = shouting().write("guide.rst", text).gristmill(&["convert", "guide.rst"]);
    assert_eq!(refusal.code, 2);
    assert_contains(&refusal.stderr, "prompt `>>> `");
}

#[test]
fn the_format_is_known_by_the_ending_or_by_a_flag() {
    let project = shouting();
    project.write("odd.case", "\u{feff}  $ echo b | tool\r\n  b\r\n");
    assert_contains(&project.gristmill(&["convert", "odd.case"]).stderr, "`--from`");
    assert_eq!(convert(&project, &["odd.case", "--from", "prysk", "--dry-run"])["written"], 3);
    assert!(!project.path("universe").exists());
    convert(&project, &["odd.case", "--from", "prysk"]);
    assert_eq!(sent_by(&project, "odd"), ["echo b | tool"]);
}

#[test]
fn converting_again_follows_the_sources_and_keeps_verdicts() {
    let project = shouting();
    project.write("t/a.t", "  $ echo b | tool\n  $ tool $TESTDIR/in.txt\n").write("t/in.txt", "one\n");
    project.write("t/gone.t", "  $ echo a | tool\n");
    convert(&project, &["t"]);
    assert_eq!(project.gristmill(&["run", "converted"]).code, 1);
    assert_eq!(project.gristmill(&["verdict", "intended", "converted/t/a.ts"]).code, 0);

    project.write("t/a.t", "  $ echo first | tool\n  $ echo b | tool\n  $ tool $TESTDIR/in.txt\n");
    project.write("t/in.txt", "two\n");
    fs::remove_file(project.path("t/gone.t")).unwrap();
    assert_eq!(convert(&project, &["t"])["tests"], 1);
    assert!(!project.path("universe/converted/t/gone.ts").exists());
    let run = project.gristmill(&["run", "converted"]);
    assert_eq!(run.code, 0, "{}", run.stdout);
    let transcript = project.transcript("converted/t/a.ts");
    assert!(transcript.contains("first") && transcript.contains("two"), "{transcript}");

    // The verdict excuses no other change, and another source leaves this test in the suite.
    project.write("t/in.txt", "bad\n").write("more.t", "  $ echo a | tool\n");
    convert(&project, &["t"]);
    assert_eq!(convert(&project, &["more.t"])["tests"], 2);
    assert_eq!(project.gristmill(&["run", "converted"]).code, 1);
}

#[test]
fn converting_again_never_overwrites_or_removes_an_edit() {
    let project = shouting();
    project.write("t/a.t", "  $ tool one\n  $ tool two\n").write("t/b.t", "  $ tool $TESTDIR/in.txt\n");
    project.write("t/in.txt", "first\n");
    convert(&project, &["t"]);
    let name = project.root().file_name().unwrap().to_str().unwrap();
    let mut edited = grains_of(&project, "t/a");
    edited.push("universe/converted/t/b.ts".to_owned());
    edited.push(format!("files/converted/shared/{name}/t/in.txt"));
    for file in &edited {
        project.write(file, project.read(file) + "# Mine.\n");
    }

    project.write("t/a.t", "  $ tool one\n  $ tool three\n").write("t/b.t", "  $ tool - $TESTDIR/in.txt\n");
    project.write("t/in.txt", "second\n");
    let report = convert(&project, &["t"]);
    for file in &edited {
        assert!(project.read(file).ends_with("# Mine.\n"), "{file}");
    }
    assert_eq!(report["edited"].as_array().unwrap().len(), 3, "{report:#}");
    assert_contains(report["warnings"][0]["cause"].as_str().unwrap(), "no longer a step");
    assert_eq!(sent_by(&project, "t/a"), ["tool one", "tool three"]);
    assert_eq!(project.gristmill(&["check", "--no-run"]).code, 0);
}

#[test]
fn a_malformed_or_huge_source_is_named_with_its_line_and_the_others_are_converted() {
    let project = shouting();
    project.write("t/spoilt.t", "  $ echo b | tool\n");
    convert(&project, &["t"]);

    project.write("t/spoilt.t", "Prose\n  > no command\n").write("t/sound.t", "  $ echo a | tool\n");
    project.write("t/binary.t", "  $ tool\n\n\0\n").write("t/open.sh", "tool\ntool 'a\n");
    project.write("t/huge.t", format!("  $ tool\n  a\n  {}\n", "b".repeat(17 << 20)));
    project.write("t/typo.test", "statement ok\nSELECT 1\n\nstatment ok\nSELECT 2\n");
    project.write("t/unended.sql", "SELECT 1;\nSELECT 'a;\n");
    let (report, code) = project.json(&["convert", "t", "--database", "sqlite"]);
    assert_eq!(code, 2);
    let wanted = ["t/binary.t:3", "t/huge.t:3", "t/open.sh:2", "t/spoilt.t:2", "t/typo.test:4", "t/unended.sql:2"];
    assert_eq!(places(&report["problems"]), wanted);
    let pair = project.run("converted");
    assert_eq!(named(&pair, "same"), ["converted/t/sound.ts"]);
    assert_eq!(named(&pair, "differs"), ["converted/t/spoilt.ts"]);
}

#[test]
fn any_name_of_a_source_stays_text() {
    let project = shouting();
    project.write("t/it's $(touch x)/a \"b\".t", "  $ tool \"$TESTDIR/in\"; echo \"$TESTFILE\" | tool\n");
    project.write("t/it's $(touch x)/in", "bale\n");
    convert(&project, &["t"]);
    let shown = project.expect("converted", "differs");
    assert_contains(&shown, "+Bale");
    assert_contains(&shown, "+a \"B\".t");
}

#[test]
#[ignore = "needs SQLite 3.40.0 and 3.46.0; see workspaces/sqlite/README.md"]
fn sqllogictest_shows_a_change_between_two_real_shells() {
    let project = Real::Sqlite.project();
    let table = "statement ok\nCREATE TABLE grown(\ta)\n\nstatement ok\nINSERT INTO grown VALUES ('rye')\n\n";
    project.write("t/kept.test", format!("{table}query T rowsort\nSELECT a\n  FROM grown\n----\nrye\n"));
    project.write("t/new.test", format!("{table}query T\nSELECT concat(a, 2) FROM grown\n----\nrye2\n"));
    convert(&project, &["t"]);
    let (report, _) = project.json(&["run", "converted", "--versions", &Real::Sqlite.pair().join(",")]);
    assert_eq!(named(&report["pairs"][0], "same"), ["converted/t/kept.ts"]);
    assert_eq!(named(&report["pairs"][0], "differs"), ["converted/t/new.ts"]);
}

#[test]
fn a_test_that_uses_its_whole_folder_leaves_its_neighbours_tests() {
    let project = shouting();
    project.write("t/a.t", "  $ PATH=$TESTDIR:$PATH; ls $TESTDIR/* >/dev/null; echo a | tool\n");
    project.write("t/b.sh", "echo b | tool\n").write("t/c.md", "```scrut\n$ echo b | tool\n```\n");
    convert(&project, &["t"]);
    assert_eq!(named(&project.run("converted"), "differs").len(), 2);
}

#[test]
fn a_helper_that_runs_the_projects_build_runs_the_version_under_test() {
    let project = shouting();
    project.script("p/bin/tool", "#!/bin/sh\ncat\n").write("p/.git/HEAD", "").write("p/t/a.t", "  $ $TESTDIR/helper\n");
    project.script("p/t/helper", "#!/bin/sh\necho b | \"$(dirname \"$0\")/../bin/tool\"\n");
    convert(&project, &["p/t"]);
    assert_eq!(named(&project.run("converted"), "differs").len(), 1);
}

#[test]
fn a_test_whose_files_were_missed_is_an_error_unless_its_source_expects_that() {
    let project = Project::tool(r#"cat "$@""#);
    project.write("t/list", "b.txt\n").write("t/b.txt", "b\n");
    project.write("t/missed.t", "  $ cd $TESTDIR\n  $ tool $(cat list)\n  b\n");
    project.write("t/meant.t", "  $ tool gone\n  cat: gone: No such file or directory\n");
    project.write("t/lost.sh", "cd \"$(echo t)\"\necho a | tool\n").write("t/negative.sh", "tool gone\n");
    convert(&project, &["t"]);
    let pair = project.run("converted");
    assert_eq!(named(&pair, "error"), ["converted/t/lost.ts", "converted/t/missed.ts"], "{pair:#}");
    assert_contains(pair["tests"][0]["summary"].as_str().unwrap(), "`#@ unexpected:`");
}

#[test]
fn paths_out_of_a_sessions_reach_are_pointed_out_and_tests_take_turns_in_tmp() {
    let project = shouting();
    project.write("t/a.t", "  $ tool </dev/null >/tmp/out\n  $ /usr/bin/tool\n");
    assert_eq!(places(&convert(&project, &["t"])["warnings"]), ["t/a.t:1", "t/a.t:2"]);
    assert_contains(&project.read(&grains_of(&project, "t/a")[0]), "#@ resource: /tmp\n");
}
