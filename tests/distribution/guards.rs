//! Servers and workers that cannot be used.

use futures_util::StreamExt;
use serde_json::{Value, json};

use crate::cluster::{Cluster, Process};
use crate::project::{Output, Project, assert_contains};

#[track_caller]
fn assert_refused(output: Output, wanted: &str) {
    assert_eq!(output.code, 2, "{}", output.stderr);
    assert_contains(&output.stderr, wanted);
}

#[test]
fn a_server_that_does_not_answer_is_reported_and_no_run_is_stored() {
    let (project, mute) = (Project::doing("true", "true"), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let address = mute.local_addr().unwrap();
    assert_refused(project.gristmill(&["run", "all", "--nats", &address.to_string()]), "it does not answer");
    assert!(!project.gristmill(&["runs"]).stdout.contains("old"));

    let with_password = project.gristmill(&["worker", "--nats", &format!("nats://alice:hunter2@{address}")]);
    assert!(!with_password.stderr.contains("hunter2"));
    assert_refused(with_password, "GRISTMILL_NATS_TOKEN");
}

#[test]
#[ignore = "needs nats-server"]
fn a_server_with_no_workers_is_reported() {
    let (project, cluster) = (Project::doing("true", "true"), Cluster::start());
    assert_refused(project.gristmill(&["run", "all", "--nats", &cluster.url]), "gristmill worker --nats");
    assert_eq!(cluster.streams(), [""; 0]);
}

#[test]
#[ignore = "needs nats-server"]
fn workers_of_another_release_or_another_kind_of_machine_are_named() {
    let (project, cluster) = (Project::doing("true", "true"), Cluster::start());
    let log = cluster.with_client(async |client| {
        let mut calls = client.subscribe("gristmill.calls").await.unwrap();
        client.flush().await.unwrap();
        let mut run = Process::start(&mut project.command(&["run", "all", "--nats", &cluster.url]));
        let call: Value = serde_json::from_slice(&calls.next().await.unwrap().payload).unwrap();
        for (id, release, machine) in [(1, &json!("0.0.1"), &call["machine"]), (2, &call["release"], &json!("plan9"))] {
            let presence = json!({
                "id": id, "name": format!("w{id}\x1b"), "release": release, "machine": machine,
                "seats": 1, "running": [], "is_leaving": false,
            });
            client.publish("gristmill.workers", presence.to_string().into()).await.unwrap();
        }
        client.flush().await.unwrap();
        assert_eq!(run.finish().0, Some(2));
        run.log()
    });
    for wanted in ["it runs Gristmill 0.0.1", "its machine is plan9"] {
        assert_contains(&log, wanted);
    }
    assert!(!log.contains('\x1b'));
}

#[test]
#[ignore = "needs nats-server"]
fn the_default_cache_belongs_to_one_host() {
    let (home, cluster) = (Project::empty(), Cluster::start());
    let mut command = home.command(&["worker", "--nats", &cluster.url]);
    let _worker = Process::start(command.env("XDG_CACHE_HOME", home.root())).until_logged("is ready");
    assert!(home.path("gristmill/worker").join(gristmill::session::host_name()).join("store.db").exists());
}
