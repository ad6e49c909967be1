//! Servers with limits: a run keeps within them, or says which one it met.

use std::fs;

use bstr::ByteSlice;

use crate::cluster::Cluster;
use crate::project::{Project, assert_contains, named};

/// Its version, its test and what its sessions print are each too large for a small message, even when packed.
fn bulky() -> Project {
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = |length| -> String { std::iter::repeat_with(|| random.alphanumeric()).take(length).collect() };
    let project = Project::tool("cat \"$(dirname \"$0\")/text\"");
    project.write("old/text", noise(100_000)).write("new/text", noise(100_000));
    project.grain("g", format!("tool\n: {}\n", noise(30_000)));
    project
}

#[test]
#[ignore = "needs nats-server"]
fn a_run_keeps_within_small_messages_and_batches() {
    let limits = "jetstream { limits { max_request_batch: 1, max_ack_pending: 2 } }\nmax_payload: 8192";
    let cluster = Cluster::configured(limits);
    let _worker = cluster.worker("a", 4);
    let (report, code) = bulky().json(&["run", "all", "--nats", &cluster.url]);
    assert_eq!(code, 1, "{report:#}");
    assert_eq!(named(&report["pairs"][0], "differs"), ["g.gr"]);
}

#[test]
#[ignore = "needs nats-server"]
fn messages_that_are_too_small_to_work_with_are_named() {
    let cluster = Cluster::configured("max_payload: 2048");
    let output = Project::doing(":", ":").gristmill(&["run", "all", "--nats", &cluster.url]);
    assert_eq!(output.code, 2);
    assert_contains(&output.stderr, "set its `max_payload` to 8192 or more");
}

/// The settings of an account that has these limits, and that a client with no credentials gets.
fn account(limits: &str) -> String {
    format!("accounts {{ A {{ jetstream {{ {limits} }}, users: [{{ user: a, password: a }}] }} }}\nno_auth_user: a")
}

#[test]
#[ignore = "needs nats-server"]
fn with_no_memory_store_a_run_works_and_no_password_reaches_the_disk() {
    for configuration in ["jetstream { max_memory_store: 0 }".to_owned(), account("max_mem: 0")] {
        let cluster = Cluster::configured(&configuration);
        let _worker = cluster.worker("a", 2);
        let project = Project::shell("", "");
        project.configure("env = { WORD = '{password}' }\n[[user]]\nname = 'alice'\npassword = 'amber-fox-7'");
        // The server's files go with the run, so the session copies them.
        let copy = project.path("copy");
        let store = cluster.folder().join("jetstream");
        let save = format!("find {} -type f -exec cat {{}} + >>{} 2>/dev/null", store.display(), copy.display());
        project.grain(
            "g",
            format!("echo ${{#WORD}} letters; until grep -qs letter[s] {}; do {save}; done\n", copy.display()),
        );
        let (report, code) = project.json(&["run", "all", "--nats", &cluster.url]);
        assert_eq!(code, 0, "{configuration}: {report:#}");
        assert_contains(&project.transcript("g"), "11 letters");
        assert!(!fs::read(copy).unwrap().contains_str("amber-fox-7"));
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_limit_that_leaves_no_room_ends_the_run_with_its_cause() {
    let cases = [
        (account("max_streams: 1"), "maximum number of streams"),
        (account("max_consumers: 1"), "cannot receive a file"),
        (account("max_bytes_required: true"), "max bytes"),
        (account("max_mem: 1024"), "takes no job"),
        (account("max_file: 20000"), "resource limits exceeded"),
    ];
    std::thread::scope(|scope| {
        for (configuration, wanted) in cases {
            scope.spawn(move || {
                let cluster = Cluster::configured(&configuration);
                let _worker = cluster.worker("a", 1);
                let output = bulky().gristmill(&["run", "all", "--nats", &cluster.url]);
                assert_ne!(output.code, 0);
                assert_contains(&(output.stdout + &output.stderr), wanted);
            });
        }
    });
}
