//! Tests that must not overlap.

use std::path::Path;

use rustix::process::Signal;

use crate::cluster::{Cluster, Process, wait_until};
use crate::project::{Project, assert_contains, named};

/// Grains that use one folder outside the sandboxes, and log it if they ever meet there. Each differs, so it is rerun.
fn contending(outside: &Path) -> Project {
    let library = |word: &str| {
        let outside = outside.display();
        format!(
            "use() {{ mkdir {outside}/$1 || echo $1 >> {outside}/met; sleep 0.02; rmdir {outside}/$1; echo {word}; }}"
        )
    };
    let project = Project::shell(&library("one"), &library("two"));
    project.grain("a", "#@ resource: db\nuse db\n").grain("b", "#@ resource: db, other\nuse db\n");
    project.grain("parts/plain", "use db\n").write("universe/t.ts", "#@ resource: db\nparts/plain.gr\n");
    project.write("suites/s.suite", "a.gr\nb.gr\nt.ts\n");
    project
}

#[test]
fn sessions_with_one_resource_never_overlap_even_in_reruns() {
    let outside = tempfile::tempdir().unwrap();
    assert_eq!(named(&contending(outside.path()).run("s"), "differs"), ["a.gr", "b.gr", "t.ts"]);
    assert!(!outside.path().join("met").exists());
}

#[test]
fn victims_run_beside_each_other_and_never_beside_their_contaminator() {
    let outside = tempfile::tempdir().unwrap();
    let project = Project::shell(&format!("cd {}", outside.path().display()), "");
    project.grain("a", "#@ contaminates: victims/*\ntouch dirty; sleep 0.2; rm dirty\n");
    // Each waits for the other, so they time out unless they run at once.
    for (own, other) in [("x", "y"), ("y", "x")] {
        let wait = format!("touch {own}; until [ -e {other} ]; do sleep 0.01; done");
        project.grain(&format!("victims/{own}"), format!("{wait}; sleep 0.1; [ -e dirty ] && touch met\n"));
    }
    let output = project.gristmill(&["run", "all", "--versions", "old", "--jobs", "4"]);
    assert_eq!(output.code, 0, "{}", output.stdout);
    assert!(!outside.path().join("met").exists());
}

#[test]
fn a_bad_declaration_is_reported_with_its_place() {
    let project = Project::doing("true", "true");
    project.grain("a", "true\n#@ contaminates: gg.gr\n");
    let output = project.gristmill(&["run", "g"]);
    assert_eq!(output.code, 2);
    for wanted in ["a.gr:2", "did you mean `g.gr`?"] {
        assert_contains(&output.stderr, wanted);
    }
    project.grain("a", "true\n").write("universe/t.ts", "#@ resorce: db\ng.gr\n");
    assert_contains(&project.gristmill(&["run", "t.ts"]).stderr, "did you mean `resource`?");
}

#[test]
#[ignore = "needs nats-server"]
fn sessions_with_one_resource_never_overlap_on_workers() {
    let (outside, cluster) = (tempfile::tempdir().unwrap(), Cluster::start());
    let _workers = [cluster.worker("a", 4), cluster.worker("b", 4)];
    let (report, _) = contending(outside.path()).json(&["run", "s", "--nats", &cluster.url]);
    assert_eq!(named(&report["pairs"][0], "differs"), ["a.gr", "b.gr", "t.ts"]);
    assert!(!outside.path().join("met").exists());
}

/// A run of one session that owns a resource. It waits until its own file in `outside` is gone, and then takes a step.
struct Halted {
    run: Process,
    outside: Project,
    _project: Project,
}

impl Halted {
    fn start(cluster: &Cluster) -> Self {
        let outside = Project::empty();
        let project = Project::shell(&format!("cd {}", outside.root().display()), "");
        let wait = "touch $$; while [ -e $$ ]; do sleep 0.05; done";
        project.grain("g", format!("#@ resource: db\n#@ timeout: 100s\n{wait}\necho $$ >> steps\n"));
        let run = Process::start(&mut project.command(&["run", "all", "--versions", "old", "--nats", &cluster.url]));
        Self { run, outside, _project: project }
    }

    /// The id of a waiting subject other than `known`.
    fn waiter(&self, known: &str) -> String {
        let names = || self.outside.root().read_dir().unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
        wait_until("a session waits", || names().any(|name| name != known));
        names().find(|name| name != known).unwrap()
    }

    fn release(&self, waiter: &str) {
        std::fs::remove_file(self.outside.path(waiter)).unwrap();
    }

    fn check_that_only(mut self, waiter: &str) {
        self.release(waiter);
        assert_eq!(self.run.finish().0, Some(0), "{}", self.run.log());
        assert_eq!(self.outside.read("steps"), format!("{waiter}\n"));
    }
}

fn is_alive(process: &str) -> bool {
    Path::new("/proc").join(process).exists()
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_that_thaws_after_its_lease_kills_its_session_before_the_next_input() {
    let cluster = Cluster::start();
    let frozen = cluster.worker("frozen", 1);
    let halted = Halted::start(&cluster);
    let first = halted.waiter("");
    frozen.freeze();
    halted.release(&first);
    let _other = cluster.worker("other", 1);
    let second = halted.waiter(&first);
    frozen.signal(Signal::CONT);
    wait_until("the first session has ended", || !is_alive(&first));
    halted.check_that_only(&second);
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_that_is_cut_off_kills_its_session_when_its_lease_runs_out() {
    let cluster = Cluster::start();
    let _worker = cluster.worker("a", 1);
    let halted = Halted::start(&cluster);
    let first = halted.waiter("");
    cluster.server.signal(Signal::STOP);
    wait_until("the first session has ended", || !is_alive(&first));
    cluster.server.signal(Signal::CONT);
    let second = halted.waiter(&first);
    halted.check_that_only(&second);
}
