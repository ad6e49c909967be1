//! Submodules, in commits and in the working tree.

use crate::project::assert_contains;
use crate::repo::Repo;

const DEEP: &str = "cat lib/deep/data";

/// `lib` holds `deep`, both by relative URLs. `lib/deep/data` is `1` in the commit `old`, and `2` in `new`.
fn nested() -> Repo {
    let repo = Repo::new();
    repo.sh("git init -q ../deep; git init -q ../lib
             (cd ../deep; echo 1 > data; commit one); (cd ../lib; submodule add ../deep; commit one)
             submodule add --name library ../lib lib; submodule update --init --recursive; commit old
             (cd ../deep; echo 2 > data; commit two); (cd ../lib; git -C deep pull -q; commit two)
             git -C lib pull -q --no-recurse-submodules; (cd lib; submodule update); commit new");
    repo.shows(DEEP);
    repo
}

#[test]
fn nested_submodules_come_from_the_testers_copies_which_stay_untouched() {
    let repo = nested();
    repo.sh("rm -rf ../lib ../deep");
    let before = repo.state();
    repo.expect("old,new", "differs");
    repo.expect("new,.", "same");
    assert_eq!(repo.seen_in("old", &format!("{DEEP}; git status --short")), "1\n");
    assert_eq!(repo.state(), before);
}

#[test]
fn a_submodule_that_was_removed_is_still_there_for_older_commits() {
    let repo = nested();
    repo.sh("submodule deinit -f lib; git rm -q lib; commit gone; rm -rf ../lib ../deep");
    assert_eq!(repo.seen_in("old", DEEP), "1\n");
}

#[test]
fn a_submodule_that_is_not_initialised_is_fetched_where_git_allows_it() {
    let repo = nested();
    repo.sh("git clone -q $PWD ../clone; git config --global protocol.file.allow never");
    repo.builds("../clone", "true");
    for version in ["old", "."] {
        assert_contains(&repo.refusal(version), "submodule lib: its commit");
    }
    assert!(repo.build_folders().is_empty());
    repo.sh("git config --global protocol.file.allow always");
    assert_eq!(repo.seen_in("old", DEEP), "1\n");
    assert_eq!(repo.seen_in(".", DEEP), "2\n");
    repo.sh("test ! -e ../clone/.git/modules");
}

#[test]
fn a_commit_that_nobody_has_is_refused_unless_the_submodule_is_unwanted() {
    let repo = nested();
    repo.sh("git config --global protocol.file.allow always
             git update-index --cacheinfo 160000,$(git rev-parse old),lib; git commit -qm lost");
    assert_contains(&repo.refusal("HEAD"), "git config submodule.library.update none");
    repo.sh("git config submodule.library.update none");
    assert_eq!(repo.seen_in("HEAD", "ls lib"), "");
}

#[test]
fn the_working_tree_has_the_edits_in_submodules_and_in_untracked_repositories() {
    let repo = nested();
    repo.sh("echo 3 > lib/deep/data; echo 4 > lib/untracked; git init -q other; echo 5 > other/data");
    assert_eq!(repo.seen_in(".", "cat lib/deep/data lib/untracked other/data"), "3\n4\n5\n");
    repo.sh("rm -rf other lib/untracked");
    assert_contains(&repo.run("old,HEAD").stderr, "uncommitted edits to lib");
}
