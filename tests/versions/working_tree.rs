//! The version `.`.

use crate::project::{assert_contains, named};
use crate::repo::Repo;

const LISTING: &str = "find . -name .git -prune -o ! -type d -print | sort | xargs";

/// `make` copies `data` to `out`, which the grain shows, and `other` to `other.out`.
fn with_make() -> Repo {
    let repo = Repo::new();
    let rules = "all: out other.out\nout: data\n\t! grep broken data\n\tcp data out\nother.out: other\n\techo other >> made\n\tcp other $@\n";
    repo.project.write("repo/Makefile", rules).write("repo/other", "");
    repo.builds("../repo", "make").shows("cat out made").sh("commit old");
    repo
}

#[test]
fn it_is_the_files_as_they_are_and_the_checkout_is_untouched() {
    let repo = Repo::new();
    repo.sh("mkdir folder; touch deleted renamed forced.log folder/file; echo '*.log' > .gitignore
             git add -f forced.log; commit old
             rm deleted; git mv renamed moved; touch untracked ignored.log .data.swp data~; chmod +x data
             echo staged > data; git add data; echo unstaged > data; mkfifo pipe
             mv folder real; ln -s real folder; ln -s nowhere dangling; touch \"$(printf 'odd\\n\\377')\"");
    let before = repo.state();
    assert_eq!(
        repo.seen_in(".", &format!("rm odd??; {LISTING}; test -x data && cat data; readlink folder")),
        "./.gitignore ./dangling ./data ./folder ./forced.log ./moved ./real/file ./tool ./untracked\nunstaged\nreal\n"
    );
    assert_eq!(repo.state(), before);
}

#[test]
fn with_no_listed_versions_the_pair_is_the_last_commit_and_the_working_tree() {
    let repo = Repo::new();
    repo.sh("echo 2 > data");
    let output = repo.gristmill(&["run", "all"]);
    assert_contains(&output.stdout, "HEAD → .: 1 differs");
    assert!(!output.stderr.contains("uncommitted"));
    let lengths: Vec<_> = repo.build_folders().iter().map(|folder| folder.as_os_str().len()).collect();
    assert_eq!(lengths, [lengths[0]; 2]);
}

#[test]
fn only_what_changed_is_built_again_even_if_an_edit_is_taken_back() {
    let repo = Repo::new();
    repo.project.write("repo/made.c", "int main(void) { return\n#include \"data\"\n; }\n");
    repo.sh("echo 'made: made.c data; cc -o made made.c' > Makefile; commit new");
    repo.builds("../repo", "make made").shows("./made");
    repo.expect("HEAD,.", "same");
    assert_eq!(repo.new_builds(), 2);
    repo.sh("touch data; git add -A");
    repo.expect("HEAD,.", "same");
    assert_eq!(repo.new_builds(), 0);
    repo.sh("echo 22 > data");
    repo.expect("HEAD,.", "differs");
    let folder = repo.build_folders().into_iter().find(|it| it.to_string_lossy().contains("working_tree")).unwrap();
    std::fs::write(folder.join("left by the build"), "").unwrap();
    repo.sh("echo 1 > data; touch -d 2001-01-01 data");
    repo.expect("HEAD,.", "same");
    assert_eq!(repo.new_builds(), 2);
    assert!(folder.join("left by the build").exists());
}

#[test]
fn as_the_old_version_it_never_comes_stale_from_the_cache() {
    let repo = Repo::new();
    repo.expect(".,HEAD", "same");
    repo.sh("echo 2 > data");
    repo.expect(".,HEAD", "differs");
}

#[test]
fn an_edit_of_equal_size_gets_another_second() {
    let repo = Repo::new();
    let first = repo.seen_in(".", "stat -c %Y data");
    repo.sh("echo 2 > data");
    assert_ne!(repo.seen_in(".", "stat -c %Y data"), first);
}

#[test]
fn a_build_that_failed_is_tried_again_and_can_be_mended() {
    let repo = with_make();
    repo.expect("HEAD,.", "same");
    repo.sh("echo broken > data");
    for _ in 0..2 {
        assert_contains(&repo.refusal("HEAD,."), "the build of `.` failed");
    }
    repo.sh("git checkout -q data");
    repo.expect("HEAD,.", "same");
}

#[test]
fn what_times_cannot_tell_a_build_starts_it_clean() {
    let repo = Repo::new();
    repo.project.write("repo/Makefile", "out: $(wildcard *.part)\n\tcat *.part > out\n");
    repo.builds("../repo", "make").sh("echo a > a.part; echo b > b.part; echo c > c; echo d > d; ln -s c link.part");
    assert_eq!(repo.seen_in(".", "cat out"), "a\nb\nc\n");
    repo.sh("rm a.part");
    assert_eq!(repo.seen_in(".", "cat out"), "b\nc\n");
    repo.sh("ln -sf d link.part");
    assert_eq!(repo.seen_in(".", "cat out"), "b\nd\n");
    repo.sh("sed -i 's/cat/sort -r/' Makefile");
    assert_eq!(repo.seen_in(".", "cat out"), "d\nb\n");
}

#[test]
fn a_tracked_file_that_the_build_changes_is_put_back_first() {
    let repo = Repo::new();
    repo.project.write("repo/Makefile", "out: data\n\tcp data out\n").write("repo/edit.sh", "echo built >> data");
    repo.builds("../repo", "sh edit.sh; make");
    assert_eq!(repo.seen_in(".", "cat out"), "1\nbuilt\n");
    repo.sh("touch unrelated");
    assert_eq!(repo.seen_in(".", "cat out"), "1\nbuilt\n");
    assert_eq!(repo.new_builds(), 2);
    repo.sh("echo > edit.sh");
    assert_eq!(repo.seen_in(".", "cat out"), "1\n");
}

#[test]
fn a_generated_file_that_git_tracks_is_made_again_while_it_is_out_of_date() {
    let repo = Repo::new();
    repo.project.write("repo/Makefile", "generated: data\n\tcp data generated\n");
    repo.builds("../repo", "make").sh("echo stale > generated; touch -d 2001-01-01 generated");
    assert_eq!(repo.seen_in(".", "cat generated"), "1\n");
    repo.sh("touch unrelated");
    assert_eq!(repo.seen_in(".", "cat generated"), "1\n");
}

#[test]
fn a_link_that_a_build_left_does_not_lead_the_copy_elsewhere() {
    let repo = Repo::new();
    repo.builds("../repo", "test -e folder || ln -s {workspace} folder").run(".");
    repo.sh("mkdir folder; echo 2 > folder/file");
    assert_eq!(repo.seen_in(".", "cat folder/file"), "2\n");
    assert!(!repo.project.path("qa/file").exists());
}

#[test]
fn what_a_sparse_checkout_leaves_out_comes_from_git() {
    let repo = Repo::new();
    repo.sh("mkdir in out; echo 2 > in/data; echo 3 > out/data; commit new
             git sparse-checkout set in; test ! -e out; echo 4 > in/data");
    assert_eq!(repo.seen_in(".", "cat in/data out/data"), "4\n3\n");
}

#[test]
fn a_run_on_the_last_commit_says_which_edits_it_leaves_out() {
    let repo = Repo::holding_workspace();
    repo.shows("cat data data");
    assert!(!repo.run("old,HEAD").stderr.contains("uncommitted"));
    repo.sh("echo 2 > data; touch untracked");
    assert_contains(&repo.run("old,HEAD").stderr, "HEAD leaves out the uncommitted edits to data and 1 more");
    assert_contains(&repo.run("old,main").stderr, "main leaves out");
    assert!(!repo.run("old").stderr.contains("uncommitted"));
}

#[test]
fn an_edited_or_deleted_grain_in_the_repository_builds_nothing() {
    let repo = Repo::holding_workspace();
    repo.sh("echo tool true > qa/universe/grains/other.gr");
    repo.expect("HEAD,.", "same");
    repo.new_builds();
    repo.shows("cat data data").sh("rm qa/universe/grains/other.gr");
    repo.expect("HEAD,.", "same");
    assert_eq!(repo.new_builds(), 0);
}

#[test]
fn it_can_be_listed_shrunk_and_bisected() {
    let repo = Repo::new();
    repo.configure("[[version]]\nname = 'base'\ngit = 'old'\n[[version]]\nname = 'mine'\ngit = '.'");
    repo.project.write("qa/universe/grains/idle.gr", "tool true\n").write("qa/universe/t.ts", "idle.gr\ng.gr\n");
    repo.sh("commit idle; echo 2 > data");
    let shrunk = repo.gristmill(&["shrink", "t.ts"]);
    assert_eq!(shrunk.code, 0, "{}", shrunk.stderr);
    assert_contains(&repo.gristmill(&["bisect", "g"]).stderr, "it comes from the uncommitted edits");
    repo.sh("commit culprit; commit later; touch untracked");
    assert_contains(&repo.gristmill(&["bisect", "g"]).stdout, "    culprit");
    assert_contains(&repo.gristmill(&["bisect", "g", "--versions", ".,old"]).stderr, "cannot be the old version");
}

#[test]
fn select_runs_the_tests_that_reach_an_uncommitted_edit() {
    let repo = Repo::new();
    let main =
        "int one(void), two(void);\nint main(int count, char **words) { return *words[1] == '1' ? one() : two(); }\n";
    repo.project.write("repo/main.c", main).write("qa/universe/grains/g.gr", "tool 1\n");
    repo.project.write("qa/universe/grains/two.gr", "tool 2\n");
    repo.builds("../repo", "cc *.c lib/*.c -o tool")
        .configure("[coverage]\ncommand = 'cc --coverage *.c lib/*.c -o tool'");
    repo.sh("git init -q ../lib
             (cd ../lib; printf 'int one(void) { return 1; }\\nint two(void) { return 2; }\\n' > lib.c; commit one)
             submodule add ../lib; rm tool; ln -s nowhere link; commit old");
    for (edit, versions) in [("s/return 2/return 3/", "HEAD,."), ("s/return 3/return 4/", ".,HEAD")] {
        repo.sh(&format!("sed -i '{edit}' lib/lib.c"));
        let report = repo.gristmill(&["run", "all", "--versions", versions, "--select", "--format", "json"]).json();
        assert_eq!(named(&report["pairs"][0], "differs"), ["two.gr"], "{report:#}");
        assert_eq!(named(&report["pairs"][0], "skipped"), ["g.gr"], "{report:#}");
    }
}
