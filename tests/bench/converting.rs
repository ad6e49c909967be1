//! Converting 5,000 cram files.

use crate::measure::cost_of_passing;
use crate::project::Project;

const FILES: usize = 5_000;
const FILES_IN_FOLDER: usize = 100;

pub fn cram_files() {
    let project = Project::tool("cat \"$@\"");
    for number in 0..FILES {
        let folder = format!("tests/{}", number / FILES_IN_FOLDER);
        let text = format!(
            "Case {number}.\n\n  $ echo {number} > number\n  $ tool number \"$TESTDIR/sample.txt\"\n  {number}\n  rye\n"
        );
        project.write(&format!("{folder}/case-{number}.t"), text);
        project.write(&format!("{folder}/sample.txt"), "rye\n");
    }
    for round in ["the first time", "again"] {
        let cost = cost_of_passing([project.command(&["convert", "tests"])]);
        println!("  5,000 cram files, {round:14} {cost} (target 5 s)");
    }
    assert_eq!(project.json(&["convert", "tests", "--dry-run"]).0["tests"], FILES);
}
