//! The PostgreSQL workspace's grains on a pair, beside a parallel shell script that copies a cluster for each session.
//!
//! The script gets the same settings and schema, its clusters in memory, and its best number of workers. It runs each
//! test once on each version. Gristmill also confirms each difference, so the last row shows a pair that has none.

use std::fs::{self, File};
use std::process::Command;

use crate::measure::{Cost, cost_of, cost_of_passing, show_beside};
use crate::project::Project;
use crate::real::Real;

const WORKERS: [usize; 3] = [4, 8, 16];

pub fn beside_script() {
    let project = Real::Postgresql.project();
    project.write("clusters.sh", include_str!("clusters.sh"));
    let grains = lone_grains(&project);
    project.write("grains.txt", grains.join("\n"));
    println!("  {} tests", grains.len());

    let mut costs = Vec::new();
    for workers in WORKERS {
        let cost = script(&project, workers);
        // The servers leave their parents, so their processor time is not counted.
        println!("  the script, {workers:2} workers {:6.2} s wall", cost.wall.as_secs_f64());
        costs.push(cost);
    }
    let peer = costs.into_iter().min_by_key(|cost| cost.wall).unwrap();

    let [old, new] = Real::Postgresql.pair();
    let run = |versions: String| cost_of([project.command(&["run", "grains", "--versions", &versions])]);
    show_beside("nothing cached", run(format!("{old},{new}")), peer);
    println!("  outcomes: {}", project.json(&["report"]).0["pairs"][0]["counts"]);
    show_beside("the old side cached", run(format!("{old},{new}")), peer);
    show_beside("the same, none differs", run(format!("{new},{new}")), peer);
}

/// The files of the grains that are tests by themselves.
fn lone_grains(project: &Project) -> Vec<String> {
    let files = walkdir::WalkDir::new(project.path("universe/grains")).sort_by_file_name().into_iter().flatten();
    let lone = files.filter(|file| fs::read_to_string(file.path()).is_ok_and(|text| !text.contains("#@ alone: no")));
    lone.map(|file| file.path().display().to_string()).collect()
}

fn script(project: &Project, workers: usize) -> Cost {
    let scratch = tempfile::tempdir_in("/dev/shm").unwrap();
    // PostgreSQL refuses root.
    let mut command = Command::new("unshare");
    command.args(["--map-user=65534", "--map-group=65534", "sh", "clusters.sh"]);
    command.arg(scratch.path()).arg(workers.to_string()).args(Real::Postgresql.pair());
    command.current_dir(project.root()).stdin(File::open(project.path("grains.txt")).unwrap());
    cost_of_passing([command])
}
