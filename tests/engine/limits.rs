//! What an ordinary machine runs short of: space for sandboxes, and open files.

use std::process::Command;

use crate::project::{GRISTMILL, Output, Project, assert_contains, named};

/// Runs all tests, with their sandboxes on a file system of this size.
fn run_on_small_disk(project: &Project, size: &str) -> serde_json::Value {
    let disk = tempfile::tempdir().unwrap();
    let script = format!(r#"mount -t tmpfs -o {size} tmpfs "$TMPDIR" && exec "$0" run all --jobs 1 --format json"#);
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", &script, GRISTMILL]);
    Output::of(command.env("TMPDIR", disk.path()).current_dir(project.root())).json()["pairs"][0].take()
}

#[test]
#[ignore = "needs mount namespaces"]
fn a_sandbox_that_runs_out_of_space_is_an_error() {
    let project = Project::tool(r#"eval "$1""#);
    let fill = "head -c 9000000 /dev/zero";
    project.grain("left", format!("tool '{fill} >big 2>/dev/null; true'\n"));
    project.grain("removed-in-silence", format!("tool '{fill} >big 2>/dev/null; rm big'\n"));
    project.grain("complained", "tool 'fallocate -l 9000000 big; true'\n");
    project.grain("only-new", format!("tool '[ $V = old ] || {fill} >$TMPDIR/big'\n"));
    project.grain("entries", "tool 'seq 500 | xargs touch 2>/dev/null; true'\n");
    project.grain("asked-for", "tool 'head -c 1 /dev/zero >/dev/full'\n").grain("small", "tool 'echo >small'\n");
    let pair = run_on_small_disk(&project, "size=4m,nr_inodes=200");
    assert_eq!(named(&pair, "same"), ["asked-for.gr", "small.gr"], "{pair:#}");
    assert_eq!(named(&pair, "error").len(), 5, "{pair:#}");
    assert_contains(pair["tests"][1]["summary"].as_str().unwrap(), "the sandbox ran out of space");
}

fn run_with_open_files(project: &Project, limits: &str) -> Output {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{limits}; exec \"$0\" run all --jobs 40 --format json"), GRISTMILL]);
    Output::of(command.current_dir(project.root()))
}

#[test]
fn the_limit_on_open_files_is_raised_for_gristmill_alone_and_bounds_the_jobs() {
    let project = Project::tool("[ $V = old ] && echo 100 || ulimit -n");
    for number in 0..40 {
        project.grain(&number.to_string(), "tool; tool\n");
    }
    let raised = run_with_open_files(&project, "ulimit -Sn 100");
    assert_eq!(named(&raised.json()["pairs"][0], "same").len(), 40);
    assert!(!raised.stderr.contains("open files"), "{}", raised.stderr);

    let bounded = run_with_open_files(&project, "ulimit -Sn 100; ulimit -Hn 128");
    assert_eq!(named(&bounded.json()["pairs"][0], "same").len(), 40);
    assert_contains(&bounded.stderr, "allows --jobs 4, not 40");
}
