//! 2,000 one-grain tests on a pair, beside the Expect script `peer.exp` doing the same work on the same processors.
//!
//! The peer gets its best number of workers, and its sandboxes and results are in memory. It compares bytes, and
//! confirms nothing; Gristmill reruns whatever differs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gristmill::compare::Contents;
use gristmill::model::{Entry, Placeholder, Places, Words};
use gristmill::session::Setup;
use gristmill::store::Store;
use gristmill::workspace::Workspace;

use crate::measure::{Cost, best_of_three, cost_of};
use crate::project::Project;
use crate::real::Real;

const TESTS: usize = 2000;

/// What the peer must be told in Tcl's terms.
struct Dialogue {
    prompt: &'static str,
    login: &'static str,
}

pub fn demo() {
    let login = "{Name: $} alice {Password: $} amber-fox";
    for pair in [["v5", "v5"], ["v1", "v2"]] {
        compare(&Project::demo(), pair, &Dialogue { prompt: r"(Command:|\?) $", login });
    }
}

pub fn sqlite() {
    for pair in [["3.46.0", "3.46.0"], Real::Sqlite.pair()] {
        compare(&Real::Sqlite.project(), pair, &Dialogue { prompt: r"(sqlite|\.\.\.)> $", login: "" });
    }
}

pub fn redis() {
    compare(&Real::Redis.project(), Real::Redis.pair(), &Dialogue { prompt: r"127\.0\.0\.1:\d+\S*> $", login: "" });
}

fn compare(project: &Project, pair: [&str; 2], dialogue: &Dialogue) {
    let grains = many_grains(project);
    let versions = pair.join(",");
    // Builds are left out on both sides.
    let (report, _) = project.json(&["run", "many/*", "--versions", &versions]);
    println!("{} → {}: {}", pair[0], pair[1], report["pairs"][0]["counts"]);
    let memory = tempfile::tempdir_in("/dev/shm").unwrap();
    let plan = plan(project, pair, &grains, dialogue, memory.path());

    let run = |more: &[&str]| cost_of([project.command(&[&["run", "many/*", "--versions", &versions], more].concat())]);
    let peer = |workers: usize| {
        fs::remove_dir_all(memory.path().join("out")).ok();
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/bench/peer.exp");
        cost_of((0..workers).map(|worker| {
            let mut command = Command::new("expect");
            command.arg(&script).arg(&plan).args([worker, workers].map(|number| number.to_string()));
            command
        }))
    };
    let processors = std::thread::available_parallelism().unwrap().get();
    let tries = [1, 2, 4].map(|each| (peer(each * processors), each * processors));
    let (first, workers) = tries.into_iter().min_by_key(|(cost, _)| cost.wall).unwrap();
    let expect = [first, peer(workers), peer(workers)].into_iter().min_by_key(|cost| cost.wall).unwrap();
    println!("  Expect, {workers:2} workers     {expect}");
    let show = |title: &str, cost: Cost| {
        println!("  {title:22} {cost}   {:.2}× as fast", expect.wall.div_duration_f64(cost.wall))
    };
    show("nothing cached", best_of_three(|| run(&["--fresh"])));
    show("the old side cached", best_of_three(|| run(&[])));
}

/// Copies the workspace's grains, in turn, until there are enough.
fn many_grains(project: &Project) -> Vec<PathBuf> {
    let workspace = Workspace::load(project.root()).unwrap();
    let copies = workspace.universe.grains.values().cycle().take(TESTS).enumerate().map(|(number, grain)| {
        project.grain(&format!("many/{number:04}"), &grain.text);
        project.path(&format!("universe/grains/many/{number:04}.gr"))
    });
    copies.collect()
}

/// Writes the peer's plan, with the commands and the start states that Gristmill has just used.
fn plan(project: &Project, pair: [&str; 2], grains: &[PathBuf], dialogue: &Dialogue, folder: &Path) -> PathBuf {
    let workspace = Workspace::load_config(project.root()).unwrap();
    let store = Store::open(&workspace.state_folder()).unwrap();
    let samples = store.stored_results(store.run(None).unwrap().id).unwrap().pop().unwrap().samples;
    let braced = |words: Vec<String>| words.iter().map(|word| format!("{{{word}}} ")).collect::<String>();
    let versions = pair.iter().zip([samples.old[0], samples.new[0]]).enumerate().map(|(side, (name, observation))| {
        let start = folder.join(format!("start-{side}"));
        for (path, entry) in &store.start_state(&store.observation(&observation).unwrap().start).unwrap().tree {
            let path = start.join(path.to_string());
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            if let Entry::File { content, .. } = entry {
                fs::write(path, store.blob(content).unwrap()).unwrap();
            }
        }
        let located = gristmill::subject::locate(&workspace, name).unwrap();
        let setup = Setup::new(&workspace, located.version.recipe, &located.folder).unwrap();
        let values = setup.values(&Places::default(), &workspace.user(None).unwrap());
        let values = values.with(Placeholder::Data, "{data}").with(Placeholder::Port, "{port}");
        let words = |command: &Words| braced(command.fill(&values));
        let server = setup.recipe.server.as_ref().map(|server| words(&server.command)).unwrap_or_default();
        format!("start {{{}}} client {{{}}} server {{{server}}}", start.display(), words(&setup.recipe.client.command))
    });
    let settings = [
        ("versions", braced(versions.collect())),
        ("grains", braced(grains.iter().map(|grain| grain.display().to_string()).collect())),
        ("prompt", dialogue.prompt.to_owned()),
        ("login", dialogue.login.to_owned()),
        ("quit", workspace.config.recipe.client.quit.clone().unwrap_or_default()),
        ("out", folder.join("out").display().to_string()),
    ];
    let plan = folder.join("plan.tcl");
    fs::write(&plan, settings.map(|(name, value)| format!("set {name} {{{value}}}\n")).concat()).unwrap();
    plan
}
