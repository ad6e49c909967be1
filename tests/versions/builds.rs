//! Where builds are kept, who may change them, and how they are freed.

use std::process::Stdio;

use crate::project::{Output, Project, assert_contains};
use crate::repo::Repo;
use crate::terminal::Terminal;

#[test]
fn no_build_lies_below_the_testers_checkout() {
    let repo = Repo::holding_workspace();
    let mut command = repo.command(&["run", "all"]);
    assert_eq!(Output::of(command.env("XDG_CACHE_HOME", repo.project.path("repo/.cache"))).code, 0);
    let folders = repo.build_folders();
    assert_eq!(folders.len(), 2);
    assert!(folders.iter().all(|folder| folder.starts_with(repo.project.path("home/.cache/gristmill"))));

    let homeless = Output::of(repo.command(&["run", "all"]).env("HOME", repo.project.path("repo/home")));
    assert_contains(&homeless.stderr, "set XDG_CACHE_HOME");
}

#[test]
fn gc_frees_the_builds_that_no_run_uses_and_those_of_a_workspace_that_is_gone() {
    let repo = Repo::holding_workspace();
    repo.sh("cp -r qa gone");
    assert_eq!(repo.gristmill(&["-C", "../gone", "run", "all"]).code, 0);
    repo.sh("rm -r gone");
    repo.expect("HEAD,.", "same");
    assert_eq!(repo.build_folders().len(), 4);
    assert_contains(&repo.gristmill(&["gc"]).stdout, "2 builds");
    repo.new_builds();
    repo.expect("HEAD,.", "same");
    assert_eq!(repo.new_builds(), 0);
    repo.gristmill(&["gc", "--keep", "0"]);
    assert!(repo.build_folders().is_empty());
}

#[test]
fn rebuild_starts_each_version_from_a_clean_checkout() {
    let repo = Repo::new();
    repo.builds("../repo", "mkdir build").expect("HEAD,.", "same");
    repo.sh("touch untracked");
    assert_contains(&repo.refusal("HEAD,."), "`--rebuild` starts clean");
    repo.new_builds();
    assert_eq!(repo.gristmill(&["run", "all", "--rebuild"]).code, 0);
    assert_eq!(repo.new_builds(), 2);
}

#[test]
fn a_build_is_not_changed_under_a_run_that_uses_it() {
    let repo = Repo::new();
    let root = repo.project.root().display();
    repo.sh("mkfifo ../reached ../gate");
    repo.shows(&format!("echo > {root}/reached; cat {root}/gate; cat data > {root}/first"));
    let first = repo.command(&["run", "all", "--versions", "."]).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let mut first = first.unwrap();
    repo.sh("cat ../reached; echo 2 > data");
    repo.shows(&format!("cat data > {root}/second"));
    let mut second = Terminal::start(repo.command(&["run", "all", "--versions", "."]), 120, 40);
    second.wait_for("Waiting for another run");
    repo.sh("echo > ../gate");
    assert!(first.wait().unwrap().success() && second.wait_for_exit().success());
    assert_eq!([repo.project.read("first"), repo.project.read("second")], ["1\n", "2\n"]);
}

#[test]
fn a_build_command_that_would_never_run_is_refused() {
    let project = Project::tool("true");
    let settings = project.grain("g", "tool\n").read("gristmill.toml");
    project.write("gristmill.toml", settings.replace("path = 'new'", "path = 'new'\nbuild = 'make'"));
    assert_contains(&project.gristmill(&["run", "all"]).stderr, "does not build a version with `path`");
    project.write("gristmill.toml", format!("{settings}[build]\ncommand = 'make'\n"));
    assert_contains(&project.gristmill(&["run", "all"]).stderr, "`build.command` would never run");
}

#[test]
fn a_change_to_what_the_build_used_builds_again_and_no_other_does() {
    let repo = Repo::new();
    repo.sh("echo 2 > data; commit new");
    repo.project.write("qa/build.sh", ". $(dirname $0)/part.sh; cat ~/.cache/tally || true").write("qa/part.sh", "");
    repo.project.write("home/.cache/tally", "1");
    repo.builds("../repo", "sh {workspace}/build.sh").shows("cat made 2>/dev/null").expect("old,new", "same");
    repo.new_builds();
    repo.project.write("qa/part.sh", "").write("qa/notes", "").write("home/.cache/tally", "2");
    repo.expect("old,new", "same");
    assert_eq!(repo.new_builds(), 0);
    repo.project.write("qa/part.sh", "cp data made");
    repo.expect("old,new", "differs");
    assert_eq!(repo.new_builds(), 2);
}

#[test]
fn where_a_build_cannot_be_watched_the_script_that_it_names_still_counts() {
    let repo = Repo::new();
    repo.sh("echo 2 > data; commit new");
    repo.builds("../repo", "sh {workspace}/build.sh").shows("cat made 2>/dev/null");
    let run = || Output::of(repo.command(&["run", "all", "--versions", "old,new"]).env("GRISTMILL_PORTABLE", "1")).code;
    repo.project.write("qa/build.sh", "true");
    assert_eq!(run(), 0);
    repo.project.write("qa/build.sh", "cp data made");
    assert_eq!(run(), 1);
}

#[test]
fn an_edit_that_the_makefile_overlooks_is_built_all_the_same() {
    let repo = Repo::new();
    let makefile = "made: a.o b.o; cc -o made a.o b.o\na.o: a.c value.h\ntable:; cp data table\n";
    repo.project.write("repo/Makefile", makefile).write("repo/value.h", "#define VALUE 1\n");
    repo.project.write("repo/a.c", "#include \"value.h\"\nint b(void);\nint main(void) { return b(); }\n");
    repo.project.write("repo/b.c", "int b(void) { return 1; }\n");
    repo.sh("commit new");
    repo.builds("../repo", "git describe --always --dirty; make made table").shows("cat table; ./made");
    repo.expect("HEAD,.", "same");
    repo.new_builds();

    repo.project.write("repo/b.c", "#include \"value.h\"\nint b(void) { return VALUE; }\n");
    repo.expect("HEAD,.", "same");
    assert_eq!(repo.new_builds(), 1);
    repo.project.write("repo/value.h", "#define VALUE 22\n");
    repo.expect("HEAD,.", "differs");
    assert_eq!(repo.new_builds(), 2);

    repo.sh("git checkout -q .");
    repo.expect("HEAD,.", "same");
    repo.sh("echo 22 > data");
    repo.expect("HEAD,.", "differs");
}

#[test]
fn failing_for_want_of_what_only_the_testers_checkout_has_is_an_error() {
    let repo = Repo::holding_workspace();
    repo.sh("echo modules > .gitignore; commit new; mkdir modules");
    let search = r#"until [ -e modules ] || [ $PWD = / ]; do cd ..; done; [ -e modules ]"#;
    repo.shows(search).expect("old,new", "error");
    assert_contains(&repo.run("old,new").stdout, "for want of `modules`");
    repo.shows(&format!("{search} || true")).expect("old,new", "same");
}

#[test]
fn no_product_of_the_last_build_outlives_what_it_was_made_from() {
    const MAIN: &str = "echo '#include \"n.h\"\nint main(void) { return N; }' > a.c";
    let cases = [
        ("echo make made CFLAGS=-DN=1 > build.sh; touch n.h", "sh build.sh", "sed -i s/=1/=22/ build.sh"),
        ("touch n.h", "make made CFLAGS=-DN=$(cat data)", "echo 22 > data"),
        ("echo 'n.h: data; sed \"s/^/#define N /\" data > n.h' >> Makefile", "make n.h made", "echo 22 > data"),
        ("mkdir inc; echo '#define N 1' > inc/n.h", "make made CFLAGS=-Iinc", "echo '#define N 22' > n.h"),
        (
            "echo '#define N b()\nint b(void);' > n.h; echo 'int b(void) { return 1; }' > b.c
             echo 'lib.a: b.o; ar rc lib.a b.o' >> Makefile",
            "make lib.a made LDLIBS=lib.a",
            "sed -i s/1/22/ b.c",
        ),
    ];
    for (before, build, edit) in cases {
        let repo = Repo::new();
        repo.sh(&format!("{MAIN}; echo 'made: a.o; cc -o made a.o $(LDLIBS)' > Makefile; {before}; commit new"));
        repo.builds("../repo", build).shows("./made").expect("HEAD,.", "same");
        repo.sh(edit);
        println!("{edit}");
        repo.expect("HEAD,.", "differs");
    }
}
