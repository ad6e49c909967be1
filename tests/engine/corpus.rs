//! A grain with `#@ each:` is a test for each file, and a grain can have files copied for it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use serde_json::Value;

use crate::project::{Project, assert_contains, named};

/// The new version prints `B` for `b`.
fn shouting() -> Project {
    let project = Project::tool(r#"if [ $V = new ]; then tr b B <"$1"; else cat "$1"; fi"#);
    project.write("in/a.txt", "a\n").write("in/b.txt", "b\n").write("in/deep/c.txt", "cb\n");
    project.grain("show", "#@ each: in/**/*.txt\ntool \"$file\"\n");
    project
}

fn summary_of(pair: &Value) -> &str {
    pair["tests"][0]["summary"].as_str().unwrap()
}

#[test]
fn each_file_is_a_test_that_suites_and_commands_can_name() {
    let project = shouting();
    let pair = project.run("all");
    assert_eq!(named(&pair, "same"), ["show.gr[in/a.txt]"]);
    assert_eq!(named(&pair, "differs"), ["show.gr[in/b.txt]", "show.gr[in/deep/c.txt]"]);
    assert_contains(&project.gristmill(&["diff", "show"]).stdout, "cB");
    assert!(!project.gristmill(&["diff", "show.gr[in/b.txt]"]).stdout.contains("cB"));

    project.write("suites/some.suite", "show.gr[in/deep]\nshow.gr[in/a.*]\nboth.ts\n");
    project.write("universe/both.ts", "show.gr[in/a.txt]\nshow.gr[in/b.txt]\n");
    let pair = project.run("some");
    assert_eq!(named(&pair, "differs"), ["show.gr[in/deep/c.txt]", "both.ts"]);
    assert_eq!(named(&pair, "same"), ["show.gr[in/a.txt]"]);
}

#[test]
fn what_is_wrong_with_a_corpus_is_said_with_its_line() {
    let project = shouting();
    let complaint = |grain: &str| {
        let output = project.grain("bad", grain).gristmill(&["run", "bad", "--versions", "old,new"]);
        assert_eq!(output.code, 2, "{}", output.stdout);
        assert_contains(&output.stderr, "bad.gr:2");
        output.stderr
    };
    assert_contains(&complaint("tool\n#@ each: *.txt\n"), "did you mean `**/*.txt`?");
    assert_contains(&complaint("tool\n#@ each: ../*.txt\n"), "not inside the workspace");
    assert_contains(&complaint("tool\n#@ each: in/[a\n"), "bad glob");
    assert_contains(&complaint("tool\n#@ each: *.toml\n"), "matches no file");
    assert_contains(&complaint("tool\n#@ with: {folder}/*.h\n"), "`#@ each:`");
    assert_contains(&complaint("tool\n#@ files: nowhere\n"), "no folder `nowhere`");
    assert_contains(&complaint("tool\n#@ with: in/x.h\n"), "matches no file");
    assert_contains(&complaint("#@ each: in/*\n#@ with: {folder}/*.h\ntool\n"), "nothing beside any file");
    assert_contains(&complaint("#@ each: in/*\ntool {file}\n"), "not `{file}`");
    for start in ["#@", " #@ ", "#@\t", "#@\u{a0}", "# @"] {
        assert_contains(&complaint(&format!("tool\n{start}each: in/*\n")), "nearly a directive");
    }
    std::os::unix::fs::symlink("gone", project.path("in/lost.md")).unwrap();
    assert_contains(&complaint("tool\n#@ each: in/*.md\n"), "`in/lost.md` is a link that leads to nothing");

    project.grain("bad", "tool\n").write("universe/t.ts", "show.gr\nshow.gr[in/x.txt]\n");
    let problems = project.gristmill(&["check", "--no-run"]).stderr;
    assert_contains(&problems, "name one, such as `show.gr[in/a.txt]`");
    assert_contains(&problems, "has no file `in/x.txt`");
}

#[test]
fn the_subject_changes_only_a_copy_and_that_is_compared() {
    let project = Project::tool(r#"case $V$2 in newedit) echo more >>"$1";; newremove) rm "$1";; esac"#);
    project.write("in/a.txt", "a\n");
    for (verb, shown) in [("edit", "more"), ("remove", "a.txt")] {
        project.grain(verb, format!("#@ each: in/*\ntool \"$file\" {verb}\n"));
        assert_contains(&project.expect(verb, "differs"), shown);
    }
    assert_eq!(project.read("in/a.txt"), "a\n");
}

#[test]
fn any_file_name_stays_text() {
    let names: [&[u8]; 9] =
        [b"a b", b"-rf", b"$(touch x)", b"it's \"so\"", b"two\nlines", b"\xff\xfe", b"*", b"# [x].gr", b"\x1b[31m"];
    let commands = Project::tool(r#"[ $V = new ] && cat -- "$1"; [ -f "$1" ] && [ $# = 1 ] || kill -SEGV $$"#);
    commands.grain("quoted", "#@ each: in/*\ntool \"$file\"\n").grain("bare", "#@ each: in/*\ntool $file | cat\n");
    let dialogue = Project::shell("show() { [ -f \"$1\" ] || exit 3; }", "show() { cat $1; }");
    dialogue.grain("show", "#@ each: in/*\nshow {file}\n");
    for (project, count) in [(&commands, 18), (&dialogue, 9)] {
        fs::create_dir(project.path("in")).unwrap();
        for name in names {
            fs::write(project.path("in").join(OsStr::from_bytes(name)), "contents\n").unwrap();
        }
        let pair = project.run("all");
        let differing = named(&pair, "differs");
        assert_eq!(differing.len(), count, "{pair:#}");
        for test in pair["tests"].as_array().unwrap() {
            assert_contains(test["summary"].as_str().unwrap(), "contents");
        }
        assert_eq!(project.gristmill(&["verdict", "intended", "--group", "1"]).code, 0);
        assert_eq!(project.gristmill(&["compose", "one", "--from", "all", "--granularity", "3"]).code, 0);
        assert_eq!(project.gristmill(&["check", "--no-run"]).code, 0);
    }
}

#[test]
fn the_cache_follows_each_file_and_a_verdict_its_test() {
    let project = shouting();
    project.run("all");
    assert_eq!(project.gristmill(&["verdict", "intended", "show"]).code, 0);
    assert_eq!(project.gristmill(&["run", "all", "--versions", "old,new"]).code, 0);
    assert_eq!(project.gristmill(&["mv", "show", "view/print"]).code, 0);
    assert_eq!(project.gristmill(&["run", "all", "--versions", "old,new"]).code, 0);

    project.write("in/a.txt", "other\n").write("in/new.txt", "bb\n");
    let pair = project.run("all");
    assert_eq!(named(&pair, "same"), ["view/print.gr[in/a.txt]"]);
    assert!(!project.transcript("view/print.gr[in/a.txt]").contains("\na\n"));
    assert_eq!(project.gristmill(&["report"]).code, 1);
}

#[test]
fn a_test_that_fails_for_want_of_a_neighbour_is_an_error_until_that_is_copied() {
    let project = Project::tool(r#"cat "$(dirname "$1")/$(cat "$1")"; status=$?; echo $V; exit $status"#);
    project.write("in/a.c", "util.h").write("in/util.h", "int x;\n");
    project.grain("cc", "#@ each: in/*.c\ntool \"$file\"\n");
    let pair = project.run("cc");
    assert_eq!(named(&pair, "error"), ["cc.gr[in/a.c]"]);
    assert_contains(summary_of(&pair), "`#@ with: in/util.h`");

    project.grain("cc", "#@ each: in/*.c\n#@ with: {folder}/*.h\ntool \"$file\"\n");
    project.expect("cc", "differs");
    assert_contains(&project.transcript("cc"), "int x;");
}

#[test]
fn a_neighbour_is_missed_and_found_also_where_the_copy_lies_in_another_folder() {
    let project = Project::tool(r#"cat "$1" && echo $V"#);
    project.write("in/a+b/main.c", "").write("in/a+b/util.h", "int x;\n");
    let beside = "tool ${file%main.c}util.h";
    for grain in [beside, "#@ in: .\ntool util.h"] {
        let pair = project.grain("cc", format!("#@ each: in/*/*.c\n{grain}\n")).run("cc");
        assert_contains(summary_of(&pair), "for want of `in/a+b/util.h`");
    }
    for grain in [beside, "tool in/a+b/util.h $file"] {
        project.grain("cc", format!("#@ each: in/*/*.c\n#@ with: {{folder}}/*.h\n{grain}\n")).expect("cc", "differs");
    }
}

#[test]
fn no_report_replaces_a_file_that_a_grain_reads() {
    let project = shouting();
    project.write("in/deep/c.h", "mine\n").write("given/note", "mine\n");
    project.grain("more", "#@ each: in/deep/c.txt\n#@ with: {folder}/*.h\n#@ files: given\ntool \"$file\"\n");
    project.run("show.gr[in/a.txt]");
    for file in ["in/a.txt", "in/deep/c.h", "given/note"] {
        let before = project.read(file);
        let output = project.gristmill(&["report", "--html", project.path(file).to_str().unwrap()]);
        assert_contains(&output.stderr, ".gr reads");
        assert_eq!(project.read(file), before);
    }
}

#[test]
fn a_file_whose_name_is_not_text_can_be_shrunk() {
    let project = shouting();
    fs::write(project.path("in").join(OsStr::from_bytes(b"\xfe.txt")), "ab\n").unwrap();
    let (answer, code) = project.json(&["shrink", "show.gr[in/\\xfe.txt]", "--versions", "old,new"]);
    assert_eq!((code, answer["files"][0]["text"].as_str()), (0, Some("b")), "{answer:#}");
}

#[test]
fn a_folder_of_files_is_copied_before_its_grain_and_never_through_a_link() {
    let project = Project::tool("cat sub/note; ./run");
    project.write("files/x/sub/note", "first\n").script("files/x/run", "#!/bin/sh\necho ran\n");
    project.write("outside/note", "mine\n");
    project.grain("link", "ln -s \"$workspace/outside\" sub\n").grain("use", "#@ files: files/x\ntool\n");
    project.write("universe/t.ts", "link.gr\nuse.gr\n");
    project.expect("t", "same");
    assert_contains(&project.transcript("t"), "first");
    assert_contains(&project.transcript("t"), "ran");
    assert_eq!(project.read("outside/note"), "mine\n");

    project.write("files/x/sub/note", "second\n").expect("t", "same");
    assert!(!project.transcript("t").contains("first"));
}

#[test]
fn shrinking_cuts_the_file_down_and_saves_a_test_that_shows_the_change() {
    let project = Project::tool(r#"cat "$(dirname "$1")/head" && if grep -q 'bug(.*7' "$1"; then echo $V; fi"#);
    let lines: String = (0..12).map(|number| format!("call({number}, 'x');\n")).collect();
    let whole = format!("{lines}start(); bug(1, [2, 7], 3); stop();\n{lines}");
    project.write("in/it's.src", &whole).write("in/head", "head\n");
    project.grain("run", "#@ each: in/*.src\n#@ with: {folder}/head\ntool \"$file\"\n");
    let (answer, code) = project.json(&["shrink", "run.gr[in/it's.src]", "--versions", "old,new"]);
    assert_eq!(code, 0, "{answer:#}");
    assert_eq!(answer["files"][0]["text"], "bug(7");
    assert_eq!(project.read(answer["files"][0]["saved"].as_str().unwrap()), "bug(7");
    assert_eq!(project.read("in/it's.src"), whole);
    project.expect(answer["saved"].as_str().unwrap(), "differs");
}
