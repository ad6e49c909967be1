//! A commit is checked out whole from any kind of repository, or refused with the cause.

use crate::project::assert_contains;
use crate::repo::Repo;

/// With the commit `new`, in which `data` is `2`.
fn changed() -> Repo {
    let repo = Repo::new();
    repo.sh("echo 2 > data; commit new");
    repo
}

#[test]
fn the_repository_may_be_bare_a_subfolder_a_linked_worktree_or_sparse() {
    let repo = Repo::new();
    repo.sh("mkdir src; echo 2 > src/data; commit new
             git clone -q --bare . ../bare; git worktree add -q ../linked old
             git clone -q . ../sparse; git -C ../sparse sparse-checkout set elsewhere");
    for source in ["../bare", "../repo/src", "../repo/.git", "../linked", "../sparse"] {
        repo.builds(source, "true");
        assert_eq!(repo.seen_in("new", "cat src/data; git describe --tags --dirty"), "2\nnew\n", "{source}");
    }
    assert_eq!(repo.builds("../linked", "true").seen_in("HEAD", "git describe --tags"), "old\n");
    assert_contains(&repo.builds("../bare", "true").refusal("HEAD,."), "has no working tree");
}

#[test]
fn a_repository_may_hash_with_sha256() {
    let repo = Repo::new();
    repo.sh("rm -rf .git; git init -q --object-format=sha256; commit old; echo 2 > data");
    repo.expect("old,.", "differs");
    assert_eq!(repo.seen_in(".", "git describe --tags --dirty"), "old-dirty\n");
}

#[test]
fn a_partial_clone_fetches_what_it_lacks_or_is_refused() {
    let repo = changed();
    repo.sh("git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true
             git clone -q --filter=blob:none file://$PWD ../partial; mv .git ../away");
    assert_contains(&repo.builds("../partial", "true").refusal("old"), "partial clone");
    assert!(repo.build_folders().is_empty());
    repo.sh("mv ../away .git");
    assert_eq!(repo.seen_in("old", "cat data"), "1\n");
}

#[test]
fn a_lost_object_is_refused() {
    let repo = changed();
    repo.sh("rm -f .git/objects/$(git rev-parse old:data | sed 's,..,&/,')");
    assert_contains(&repo.refusal("old,new"), "`old` cannot be checked out");
    assert_eq!(repo.build_folders().len(), 1);
}

#[test]
fn a_filter_applies_and_one_that_fails_or_is_missing_is_refused() {
    let repo = Repo::new();
    repo.sh("git config filter.rot.clean 'tr a-m n-z'; echo 'data filter=rot' > .gitattributes; echo abc > data
             commit new; git config filter.rot.smudge false");
    assert_contains(&repo.refusal("new"), "filter rot failed");
    repo.sh("git config --remove-section filter.rot");
    assert_contains(&repo.refusal("new"), "data needs the git filter `rot`, which is not configured");
    assert!(repo.build_folders().is_empty());
    repo.sh("git config filter.rot.smudge 'tr n-z a-m'");
    assert_eq!(repo.seen_in("new", "cat data"), "abc\n");
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_gives_the_real_file_or_is_refused() {
    let repo = Repo::new();
    repo.sh("git lfs install --local --skip-repo; git lfs track data; echo 2 > data; commit new; echo 3 > data
             commit newer; git lfs install --local --skip-repo --skip-smudge --force");
    assert_contains(&repo.refusal("new"), "LFS left a pointer in place of data");
    repo.sh("git lfs install --local --skip-repo --force; mv .git/lfs ../away");
    assert_contains(&repo.refusal("new"), "`new` cannot be checked out");
    repo.sh("rm -rf .git/lfs; mv ../away .git/lfs; rm -rf .git/hooks");
    assert_eq!(repo.seen_in("new", "cat data"), "2\n");
    repo.shows("cat data").expect("HEAD,.", "same");
    repo.sh("test ! -e .git/hooks/pre-push");
}

#[test]
fn a_shallow_clone_builds_what_it_has_and_is_named_for_what_it_lacks() {
    let repo = changed();
    repo.sh("git clone -q --depth 1 file://$PWD ../shallow");
    assert_contains(&repo.builds("../shallow", "true").refusal("HEAD~1,HEAD"), "is a shallow clone");
    assert_eq!(repo.seen_in("HEAD", "git rev-list --count HEAD"), "1\n");
}

#[test]
fn a_repository_with_no_commits_has_only_its_working_tree() {
    let repo = Repo::new();
    repo.sh("rm -rf .git; git init -q");
    assert_contains(&repo.refusal("HEAD,."), "has no commits yet");
    assert_eq!(repo.seen_in(".", "cat data"), "1\n");
}

#[test]
fn a_repository_of_another_owner_works_once_git_trusts_it() {
    // Only root can give files away.
    if !rustix::process::geteuid().is_root() {
        return;
    }
    let repo = Repo::new();
    repo.sh("git init -q ../lib; (cd ../lib; echo 2 > data; commit one); submodule add ../lib; commit new
             chown -R 12345 .");
    assert_contains(&repo.refusal("new"), "safe.directory");
    repo.sh("git config --global safe.directory \"$(pwd -P)\"");
    for version in ["new", "."] {
        assert_eq!(repo.seen_in(version, "cat lib/data; git describe --tags"), "2\nnew\n");
    }
}

#[test]
fn a_git_that_is_too_old_is_named() {
    let repo = Repo::new();
    repo.project.script("bin/git", "#!/bin/sh\n[ \"$1\" = --version ] && echo git version 2.25.1\n");
    let mut command = repo.command(&["run", "all"]);
    let output = crate::project::Output::of(command.env("PATH", repo.project.path("bin")));
    assert_contains(&output.stderr, "git 2.25.1 is too old");
}
