//! Workers, servers and controllers that fail in mid-run.

use rustix::process::Signal;
use serde_json::Value;

use crate::cluster::{Cluster, Process, wait_until};
use crate::project::{Project, assert_contains, named};

const TESTS: usize = 12;

/// A run in which the first tests finish, and the others wait at a gate. Every third test differs.
struct Gated {
    project: Project,
    gate: Project,
}

impl Gated {
    fn new() -> Self {
        let gate = Project::empty();
        let folder = gate.root().display();
        let hold = format!("hold() {{ touch {folder}/$$; until [ -e {folder}/open ]; do sleep 0.05; done; }}");
        let library = |word| format!("{hold}\nword={word}");
        let project = Project::shell(&library("one"), &library("two"));
        project.configure("timeout = '100s'");
        for index in 0..TESTS {
            let (first, second) = (if index < 2 { "true" } else { "hold" }, if index % 3 == 2 { "$word" } else { "" });
            project.grain(&format!("{index:02}"), format!("{first}; echo {second}\n"));
        }
        Self { project, gate }
    }

    fn start(&self, cluster: &Cluster, more: &[&str]) -> Process {
        Process::start(self.project.command(&["run", "all", "--format", "json", "--nats", &cluster.url]).args(more))
    }

    fn until_waiting(&self, sessions: usize) {
        wait_until("sessions wait at the gate", || self.gate.root().read_dir().unwrap().count() >= sessions);
    }

    #[track_caller]
    fn open_and_check(&self, mut run: Process) {
        self.gate.write("open", "");
        let (code, printed) = run.finish();
        let pair = &serde_json::from_str::<Value>(&printed).unwrap()["pairs"][0];
        assert_eq!(code, Some(1), "{printed}{}", run.log());
        assert_eq!(named(pair, "differs"), ["02.gr", "05.gr", "08.gr", "11.gr"]);
        assert_eq!((named(pair, "same").len(), pair["tests"].as_array().unwrap().len()), (TESTS - 4, TESTS));
    }
}

#[test]
#[ignore = "needs nats-server"]
fn the_tests_of_killed_frozen_and_departed_workers_run_on_one_that_joins() {
    let (gated, cluster) = (Gated::new(), Cluster::start());
    let workers = ["killed", "frozen", "departed"].map(|name| cluster.worker(name, 2));
    let run = gated.start(&cluster, &[]);
    gated.until_waiting(6);
    workers.iter().zip([Signal::KILL, Signal::STOP, Signal::TERM]).for_each(|(worker, signal)| worker.signal(signal));
    let _late = cluster.worker("late", 2);
    gated.open_and_check(run);
    assert_eq!(cluster.streams(), [""; 0]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_that_thaws_adds_no_second_result() {
    let (gated, cluster) = (Gated::new(), Cluster::start());
    let frozen = cluster.worker("frozen", 2);
    let run = gated.start(&cluster, &["--jobs", "2"]);
    gated.until_waiting(2);
    frozen.signal(Signal::STOP);
    let _other = cluster.worker("other", 2);
    gated.until_waiting(3);
    frozen.signal(Signal::CONT);
    gated.open_and_check(run);
}

#[test]
#[ignore = "needs nats-server"]
fn a_run_survives_a_restart_of_the_server() {
    restart_in_mid_run(Cluster::start());
}

#[test]
#[ignore = "needs nats-server"]
fn a_run_survives_a_restart_of_a_server_with_no_memory_store() {
    restart_in_mid_run(Cluster::configured("jetstream { max_memory_store: 0 }"));
}

fn restart_in_mid_run(mut cluster: Cluster) {
    let gated = Gated::new();
    let _workers = ["a", "b"].map(|name| cluster.worker(name, 2));
    let run = gated.start(&cluster, &[]);
    gated.until_waiting(4);
    cluster.restart();
    gated.open_and_check(run);
    assert_eq!(cluster.streams(), [""; 0]);
}

#[test]
#[ignore = "needs nats-server"]
fn the_ack_of_a_job_from_before_a_restart_removes_no_other_job() {
    let (gated, mut cluster) = (Gated::new(), Cluster::start());
    // Two sessions pass the gate, so that the one which waits has the number of a job far back in the new queue.
    let passes = Project::empty();
    let pass = format!("mkdir {0}/1 2>/dev/null || mkdir {0}/2 2>/dev/null", passes.root().display());
    for file in (0..TESTS).map(|index| format!("universe/grains/{index:02}.gr")) {
        gated.project.write(&file, format!("{pass} || {}", gated.project.read(&file)));
    }
    let _worker = cluster.worker("a", 1);
    let run = gated.start(&cluster, &["--jobs", "12"]);
    gated.until_waiting(1);
    cluster.restart();
    wait_until("the jobs are queued again", || cluster.jobs_queued() >= 10);
    gated.open_and_check(run);
}

#[test]
#[ignore = "needs nats-server"]
fn a_killed_controller_resumes_and_its_workers_clear_what_it_left() {
    let (gated, cluster) = (Gated::new(), Cluster::start());
    let _worker = cluster.worker("a", 4);
    let run = gated.start(&cluster, &[]);
    gated.until_waiting(4);
    drop(run);
    gated.open_and_check(gated.start(&cluster, &["--resume"]));
    assert_eq!(gated.project.json(&["diff"]).0["run"], "1");
    wait_until("the server is clear", || cluster.streams().is_empty());
}

#[test]
#[ignore = "needs nats-server"]
fn the_next_worker_clears_what_a_controller_left_that_died_with_all_of_its_workers() {
    let (gated, cluster) = (Gated::new(), Cluster::start());
    let (worker, run) = (cluster.worker("a", 1), gated.start(&cluster, &[]));
    gated.until_waiting(1);
    drop((run, worker));
    assert_eq!(cluster.streams().len(), 2);
    let _next = cluster.worker("b", 1);
    wait_until("the server is clear", || cluster.streams().is_empty());
}

#[test]
#[ignore = "needs nats-server"]
fn a_stopped_run_leaves_nothing_on_the_server_or_the_workers() {
    let (gated, cluster) = (Gated::new(), Cluster::start());
    let _worker = cluster.worker("a", 2);
    let mut run = gated.start(&cluster, &[]);
    gated.until_waiting(2);
    run.signal(Signal::INT);
    assert_eq!((run.finish().0, cluster.streams()), (Some(130), vec![]));
    let is_alive = |waiter: std::fs::DirEntry| std::path::Path::new("/proc").join(waiter.file_name()).exists();
    wait_until("the sessions have ended", || !gated.gate.root().read_dir().unwrap().flatten().any(is_alive));
}

#[test]
#[ignore = "needs nats-server"]
fn a_test_that_keeps_killing_workers_is_an_error_and_takes_no_other_with_it() {
    let (project, cluster) = (Project::shell("", ""), Cluster::start());
    let mut workers = ["a", "b", "c", "d"].map(|name| cluster.worker(name, 4));
    // The subject's parent is its keeper, whose parent is the worker. Only one of this test's own is killed.
    let own = workers.each_ref().map(|worker| worker.child.id().to_string()).join("|");
    project.grain("deadly", format!("w=$(cut -d' ' -f4 /proc/$PPID/stat); case $w in {own}) kill -9 $w;; esac\n"));
    (0..8).for_each(|index| _ = project.grain(&format!("plain{index}"), "sleep 0.2\n"));
    let (report, code) = project.json(&["run", "all", "--nats", &cluster.url]);
    let pair = &report["pairs"][0];
    assert_eq!((code, named(pair, "error"), named(pair, "same").len()), (2, vec!["deadly.gr".to_owned()], 8));
    assert_contains(&pair.to_string(), "3 workers in a row were lost");
    assert_eq!(workers.iter_mut().filter_map(|worker| worker.child.try_wait().unwrap()).count(), 3);
}
