//! The Expect script `peer.exp`, set up to do the work of a run.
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
use tempfile::TempDir;

use crate::measure::{Cost, bytes_below, cost_of};
use crate::project::Project;

/// What the peer must be told in Tcl's terms.
pub struct Dialogue {
    pub prompt: &'static str,
    pub login: &'static str,
}

pub struct Peer {
    folder: TempDir,
    /// All of the plan but the tests.
    settings: String,
}

fn braced(words: impl IntoIterator<Item = String>) -> String {
    words.into_iter().map(|word| format!("{{{word}}} ")).collect()
}

impl Peer {
    /// Takes the commands and the start states from the latest run, which must have been on `pair`.
    pub fn after_run(project: &Project, pair: [&str; 2], dialogue: &Dialogue) -> Self {
        let folder = tempfile::tempdir_in("/dev/shm").unwrap();
        let workspace = Workspace::load_config(project.root()).unwrap();
        let store = Store::open(&workspace.state_folder()).unwrap();
        let samples = store.stored_results(store.run(None).unwrap().id).unwrap().pop().unwrap().samples;
        let versions = pair.iter().zip([samples.old[0], samples.new[0]]).enumerate().map(|(side, (name, sample))| {
            let start = folder.path().join(format!("start-{side}"));
            fs::create_dir(&start).unwrap();
            for (path, entry) in &store.start_state(&store.observation(&sample).unwrap().start).unwrap().tree {
                let path = start.join(path.to_string());
                match entry {
                    Entry::File { content, .. } => fs::write(path, store.blob(content).unwrap()).unwrap(),
                    _ => fs::create_dir_all(path).unwrap(),
                }
            }
            let located = gristmill::subject::locate(&workspace, name).unwrap();
            let setup = Setup::new(&workspace, located.version.recipe, &located.folder).unwrap();
            let values = setup.values(&Places::default(), &workspace.user(None).unwrap());
            let values = values.with(Placeholder::Data, "{data}").with(Placeholder::Port, "{port}");
            let words = |command: &Words| braced(command.fill(&values));
            let server = setup.recipe.server.as_ref().map(|server| words(&server.command)).unwrap_or_default();
            let client = words(&setup.recipe.client.command);
            format!("start {{{}}} client {{{client}}} server {{{server}}}", start.display())
        });
        let settings = [
            ("versions", braced(versions)),
            ("prompt", dialogue.prompt.to_owned()),
            ("login", dialogue.login.to_owned()),
            ("quit", workspace.config.recipe.client.dialogue().unwrap().quit.clone().unwrap_or_default()),
            ("out", folder.path().join("out").display().to_string()),
        ];
        Self { settings: settings.map(|(name, value)| format!("set {name} {{{value}}}\n")).concat(), folder }
    }

    /// Runs each of the files `tests` as one test.
    pub fn run(&self, tests: &[PathBuf], workers: usize) -> Cost {
        let (plan, tests) = (self.folder.path().join("plan.tcl"), tests.iter().map(|it| it.display().to_string()));
        fs::write(&plan, format!("{}set grains {{{}}}\n", self.settings, braced(tests))).unwrap();
        fs::remove_dir_all(self.folder.path().join("out")).ok();
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/bench/peer.exp");
        cost_of((0..workers).map(|worker| {
            let mut command = Command::new("expect");
            command.arg(&script).arg(&plan).args([worker, workers].map(|number| number.to_string()));
            command
        }))
    }

    /// The number of workers that gets through `tests` soonest.
    pub fn best_workers(&self, tests: &[PathBuf]) -> usize {
        let processors = std::thread::available_parallelism().unwrap().get();
        [1, 2, 4].map(|each| each * processors).into_iter().min_by_key(|it| self.run(tests, *it).wall).unwrap()
    }

    /// The size of what the last run saved.
    pub fn saved_bytes(&self) -> u64 {
        bytes_below(&self.folder.path().join("out"))
    }
}
