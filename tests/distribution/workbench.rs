//! A run on workers, as the workbench shows it.

use futures_util::StreamExt;
use regex::Regex;
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::headless::Headless;
use crate::project::Project;
use crate::terminal::{Terminal, workbench};

/// A workspace in the folder `yard`, whose one grain prints a word and then waits for the file `open`.
fn gated() -> Project {
    let (project, shell) = (Project::empty(), Project::shell("", ""));
    std::fs::rename(shell.root(), project.path("yard")).unwrap();
    let wait =
        format!("go() {{ echo sprouting; until [ -e {} ]; do sleep 0.05; done; }}", project.path("open").display());
    project
        .write("yard/old/lib.sh", &wait)
        .write("yard/new/lib.sh", &wait)
        .write("yard/universe/grains/g.gr", "#@ timeout: 100s\ngo\n");
    project
}

#[test]
#[ignore = "needs nats-server"]
fn a_remote_transcript_shows_while_it_is_written() {
    let (project, cluster) = (gated(), Cluster::start());
    let _worker = cluster.worker("barn", 2);
    let mut terminal = Terminal::start(workbench(&project.path("yard"), &project.path("home")), 120, 30);
    terminal.wait_for("g.gr").write("3").wait_for("Nothing has run yet").write("r").wait_for("Where");
    terminal.write("G ").wait_for("The one that").write(&"\x7f".repeat(30)).write(&cluster.url).write("\r");
    terminal.wait_for("‹ workers ›").write("\r").wait_for("sprouting").wait_for("1 of 2 seats busy");
    project.write("open", "");
    terminal.wait_for("1 same").wait_for("2 done");
}

#[test]
#[ignore = "needs nats-server"]
fn workers_are_chosen_at_launch_and_shown_with_their_health() {
    let (project, cluster) = (gated(), Cluster::start());
    let _worker = cluster.worker("barn", 2);
    let mut workbench = Headless::open(&project.path("yard"));
    workbench.press("3 r G space").press(&"backspace ".repeat(30)).write(&cluster.url).press("enter");
    insta::assert_snapshot!("launch", workbench.pictures().replace(&cluster.url, "nats://127.0.0.1:#####"));
    let (subscribed, is_subscribed) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            cluster.with_client(async |client| {
                let mut calls = client.subscribe("gristmill.calls").await.unwrap();
                subscribed.send(client.flush().await).unwrap();
                let call: Value = serde_json::from_slice(&calls.next().await.unwrap().payload).unwrap();
                for (id, name, release) in [(1, "attic", &json!("0.0.1")), (2, "shed", &call["release"])] {
                    let presence = json!({
                        "id": id, "name": name, "release": release, "machine": call["machine"],
                        "seats": 4, "running": [], "is_leaving": true,
                    });
                    client.publish("gristmill.workers", presence.to_string().into()).await.unwrap();
                }
                // A call that bars the first shows that the controller has heard them.
                while bstr::ByteSlice::contains_str(&calls.next().await.unwrap().payload[..], "\"barred\":[]") {}
                project.write("open", "");
            });
        });
        is_subscribed.recv().unwrap().unwrap();
        workbench.press("enter");
    });
    // A key takes away the notice about the file `open`, whose path is not steady.
    workbench.press("k");
    let times = Regex::new(r" +done in [\d.]+ s").unwrap();
    insta::assert_snapshot!("workers", times.replace_all(&workbench.pictures(), " done"));
}
