//! What `docs/ci.md` tells a job to do.

use std::process::Command;

use crate::project::{Output, Project, assert_contains};
use crate::repo::Repo;

#[test]
fn a_job_that_restores_the_cache_of_main_neither_builds_nor_runs_the_base() {
    let repo = Repo::holding_workspace();
    assert_eq!(repo.run("HEAD").code, 0);
    let kept = "repo/qa/.gristmill home/.cache/gristmill/builds";
    repo.sh(&format!("cd ..; tar --posix -cf cache.tar {kept}; chmod -R u+w home; rm -rf home/.cache"));
    repo.sh("echo 2 > other; commit new; cd ..; mv repo origin; git clone -q origin repo; tar -xf cache.tar");
    repo.new_builds();

    let base = repo.sh("git merge-base old HEAD");
    assert_eq!(repo.run(&format!("{},HEAD", base.trim())).code, 0);
    assert_eq!(repo.new_builds(), 1);
    repo.gristmill(&["report", "--comment", "../../comment.md"]);
    assert_contains(&repo.project.read("comment.md"), "1 with the old version's session from the cache");
}

#[test]
#[ignore = "needs actionlint"]
fn the_workflows_in_the_manual_pass_actionlint() {
    let blocks = include_str!("../../docs/ci.md").split("```yaml\n").skip(1);
    let workflows: Vec<_> = blocks.map(|rest| rest.split_once("```").unwrap().0).collect();
    assert_eq!(workflows.len(), 2);
    let project = Project::empty();
    for workflow in workflows {
        project.write("workflow.yml", workflow);
        let output = Output::of(Command::new("actionlint").arg(project.path("workflow.yml")));
        assert_eq!(output.code, 0, "{}{}", output.stdout, output.stderr);
    }
}
