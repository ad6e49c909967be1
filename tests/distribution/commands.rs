//! Every command that runs sessions gives on workers what it gives here.

use serde_json::{Value, json};

use crate::cluster::{Cluster, Process};
use crate::project::{Project, named};

/// A C program whose `price` rises in the second of three commits, but only if SEASON is not summer.
const TOOL: &str = r#"#include <stdio.h>
#include <stdlib.h>
static int is_open;
static void open_up(void) { is_open = 1; puts("open"); }
static void price(void) { char *season = getenv("SEASON"); printf("costs %d\n", !is_open ? 0 : season && *season == 's' ? 2 : 3); }
static void store(void) { fputs("grain", fopen("kept", "w")); }
static void view(void) { puts("a word"); }
int main(int argc, char **argv) {
    char line[99];
    if (argc > 1) { view(); return 0; }
    while (printf("> "), fflush(stdout), fgets(line, sizeof line, stdin))
        switch (line[0]) {
        case 'o': open_up(); break;
        case 'p': price(); break;
        case 's': store(); break;
        }
}
"#;

const CONFIG: &str = "[[version]]\nname = 'old'\ngit = 'old'\n[[version]]\nname = 'new'\ngit = 'new'\n\
    [build]\nrepo = 'repo'\ncommand = 'cc -o tool tool.c'\n[coverage]\ncommand = 'cc --coverage -o tool tool.c'\n\
    [client]\ncommand = '{version}/tool'\nprompt = '> $'\n\
    [[view]]\nfiles = ['kept']\ncommand = '{version}/tool view {file}'\n\
    [configurations]\nmodel = 'options.pict'\nenv = { SEASON = '{season}', FOG = '{fog}' }\n";

struct Shop {
    project: Project,
    cluster: Cluster,
    worker: Process,
}

impl Shop {
    fn open() -> Self {
        let (project, cluster) = (Project::empty(), Cluster::start());
        project.write("gristmill.toml", CONFIG).write("options.pict", "season: summer, winter\nfog: off, on\n");
        for name in ["open", "price", "store"] {
            project.grain(name, format!("{name}\n"));
        }
        project.write("universe/day.ts", "store.gr\nopen.gr\nstore.gr\nprice.gr\n");
        project.write("suites/every.suite", "open.gr\nprice.gr\nstore.gr\nday.ts\n");
        let dearer = TOOL.replace("2 : 3", "2 : 4");
        for (tag, text) in [("old", TOOL), ("dearer", &dearer), ("new", &format!("{dearer}\n"))] {
            project.write("repo/tool.c", text);
            for words in [&["init"][..], &["add", "."], &["commit", "-m", tag], &["tag", tag]] {
                let mut git = gristmill::subject::git::command(&project.path("repo"));
                git.args(["-c", "user.name=alice", "-c", "user.email=alice@example.com"]).args(words);
                gristmill::subject::git::output(git.env("GIT_CONFIG_GLOBAL", "/dev/null")).unwrap();
            }
        }
        let worker = cluster.blind_worker("a", 4, project.root());
        Self { project, cluster, worker }
    }

    /// What `view` sees in the command's document, which must be the same on the worker as here.
    #[track_caller]
    fn alike(&self, command: &str, view: impl Fn(&Value) -> Value) -> Value {
        let words: Vec<_> = command.split(' ').collect();
        let sessions = || self.worker.sessions();
        let before = sessions();
        let (remote, remote_code) = self.project.json(&[&words[..], &["--nats", &self.cluster.url]].concat());
        crate::cluster::wait_until("the worker tells of its sessions", || sessions() > before);
        let (local, code) = self.project.json(&words);
        assert_eq!((view(&remote), remote_code), (view(&local), code), "{remote:#}");
        assert_eq!(self.cluster.streams(), [""; 0]);
        view(&remote)
    }
}

fn outcomes(report: &Value) -> Value {
    json!(["differs", "skipped", "error"].map(|outcome| named(&report["pairs"][0], outcome)))
}

#[test]
#[ignore = "needs nats-server"]
fn coverage_selection_and_minimizing_spread() {
    let shop = Shop::open();
    let coverage = shop.alike("coverage every", Value::clone);
    // The view is among the functions, and all are reached.
    assert_eq!(coverage["reached"]["functions"], 5);
    assert!(coverage["tests"].as_array().unwrap().iter().all(|test| test["lacks"].is_null()), "{coverage:#}");
    let selected = shop.alike("run every --select --order additional", outcomes);
    assert_eq!(selected, json!([["day.ts"], ["open.gr", "store.gr"], []]));

    let fresh = Shop::open();
    let (minimized, _) = fresh.project.json(&["minimize", "few", "--from", "every", "--nats", &fresh.cluster.url]);
    assert_eq!(minimized, shop.project.json(&["minimize", "few", "--from", "every"]).0);
    crate::cluster::wait_until("the worker has run the four tests", || fresh.worker.sessions() == 4);
}

#[test]
#[ignore = "needs nats-server"]
fn configurations_and_blame_spread() {
    let shop = Shop::open();
    let cause = |groups: &Value| groups[0]["configuration"]["cause"].clone();
    let run = shop.alike("run day.ts --sample pairwise", |it| json!([outcomes(it), cause(&it["pairs"][0]["groups"])]));
    assert_eq!(run[1], "only when season=winter");
    assert_eq!(shop.alike("blame 1", |it| cause(&it["groups"])), run[1]);
}

#[test]
#[ignore = "needs nats-server"]
fn studies_spread() {
    let shop = Shop::open();
    shop.project.write("studies/selection.toml", "suites = ['every']");
    shop.project.write("studies/options.toml", "suites = ['day.ts']\nconfigurations = true");
    let selection = shop.alike("study selection", |it| json!([it["subsets"][1]["share"], it["orders"], it["matrix"]]));
    assert_eq!([&selection[0], &selection[2][0]["tests"]], [&json!(0.5), &json!(["day.ts"])]);
    let figures = |it: &Value| json!(["faults", "samples", "orders"].map(|key| &it["configurations"]["pairs"][0][key]));
    assert_eq!(shop.alike("study options", figures)[0], 1);
}

#[test]
#[ignore = "needs nats-server"]
fn shrinking_bisecting_and_hunting_spread() {
    let shop = Shop::open();
    assert_eq!(shop.alike("shrink day.ts", |it| it["grains"].clone()), json!(["open.gr", "price.gr"]));
    assert_eq!(shop.alike("bisect day.ts", |it| json!([it["message"], it["commit"]]))[0], "dearer");
    let found = shop.alike("hunt --count 40 --findings 1", |it| it["hunt"]["findings"][0]["commands"].clone());
    assert_eq!(found, json!(["open", "price"]));
}
