//! A corpus of 100,000 files in one folder.

use std::time::Instant;

use crate::measure::cost_of_passing;
use crate::project::{Project, TWO_VERSIONS};
use crate::workbench::{milliseconds, open, time_keys};

const FILES: usize = 100_000;

/// Each version is a copy of `cat`.
pub fn with_cat() -> Project {
    let project = Project::empty();
    project
        .write("gristmill.toml", format!("{TWO_VERSIONS}[client]\nkind = 'command'\ncommand = '{{version}}/tool'\n"));
    for version in ["old", "new"] {
        std::fs::create_dir(project.path(version)).unwrap();
        std::fs::copy("/bin/cat", project.path(version).join("tool")).unwrap();
    }
    project
}

fn with_corpus() -> Project {
    let project = with_cat();
    for number in 0..FILES {
        project.write(&format!("corpus/{number:06}.txt"), format!("document {number}\n"));
    }
    project.grain("show", "#@ each: corpus/*.txt\ntool \"$file\"\n");
    project
}

pub fn keys() {
    let project = with_corpus();
    let begun = Instant::now();
    let mut terminal = open(&project);
    terminal.wait_for("show.gr");
    println!("the tree of 100,000 files: {:.0} ms", milliseconds(begun.elapsed()));
    terminal.press("j").wait_for("each a test");
    let begun = Instant::now();
    terminal.press("l").wait_for(" 2 of 100004 ");
    println!("opening the corpus: {:.1} ms (target 16 ms)", milliseconds(begun.elapsed()));
    time_keys("down among its tests", &mut terminal, "j", |press| format!(" {} of 100004 ", press + 2));
}

pub fn run() {
    let project = with_corpus();
    for cache in ["nothing cached", "old side cached"] {
        let cost = cost_of_passing([project.command(&["run", "all", "--versions", "old,new"])]);
        println!("  100,000 files, {cache:16} {cost} (target 300 MB)");
    }
}
