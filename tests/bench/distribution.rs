//! How well a run spreads over workers, and what each test costs the controller.

use std::time::Duration;

use crate::cluster::{Cluster, Process};
use crate::measure::{Cost, cost_of};
use crate::project::Project;

/// A project whose every test is the one line `line`.
fn uniform(tests: usize, line: &str) -> Project {
    let project = Project::shell("", "");
    (0..tests).for_each(|index| _ = project.grain(&format!("{index:05}"), format!("{line} # {index}\n")));
    project
}

fn run(project: &Project, cluster: &Cluster, tests: &str) -> Cost {
    cost_of([project.command(&["run", tests, "--fresh", "--nats", &cluster.url])])
}

fn workers(cluster: &Cluster, count: usize, jobs: usize) -> Vec<Process> {
    (0..count).map(|index| cluster.worker(&index.to_string(), jobs)).collect()
}

/// The subject waits instead of computing, so that one machine can stand for many. Each worker has the same share of
/// tests in both runs, so an ideal speed-up would make them take equally long. Start-up and shipping count.
pub fn speed_up() {
    const EACH: usize = 20;
    let wall = |count| {
        let cluster = Cluster::start();
        let _workers = workers(&cluster, count, 1);
        let cost = run(&uniform(count * EACH, "sleep 0.25"), &cluster, "all");
        println!("{count:2} workers {:4} tests {cost}", count * EACH);
        cost.wall.as_secs_f64()
    };
    let share = wall(1) / wall(16);
    println!("speed-up {:.1}, {:.0}% of ideal (target: 90%)", 16.0 * share, 100.0 * share);
}

/// So far, of all its threads.
fn processor_time(process: &Process) -> Duration {
    let status = std::fs::read_to_string(format!("/proc/{}/stat", process.child.id())).unwrap();
    let ticks: u64 = status.split(' ').skip(13).take(2).map(|field| field.parse::<u64>().unwrap()).sum();
    Duration::from_millis(10 * ticks)
}

/// Processor time for each test of two sessions, start-up included. Workers are not the controller's children, so none
/// is theirs.
pub fn controller() {
    const TESTS: u32 = 4000;
    let (project, cluster) = (uniform(TESTS as usize, "echo hello"), Cluster::start());
    let _workers = workers(&cluster, 2, 4);
    let before = processor_time(&cluster.server);
    let all = run(&project, &cluster, "all");
    println!("{TESTS} tests {all}");
    for (name, time) in [("controller", all.processor), ("server", processor_time(&cluster.server) - before)] {
        let each = time.as_secs_f64() / f64::from(TESTS);
        println!("{name:10} {:.2} ms a test, so one core carries {:.0} tests a second", each * 1e3, 1.0 / each);
    }
}
