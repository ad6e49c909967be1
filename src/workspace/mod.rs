//! A workspace's files: reading them with all their problems, resolving names and saving.

mod alone;
mod compose;
pub mod config;
mod copies;
mod corpus;
mod custom_groups;
mod delivery;
mod edit;
mod edit_config;
mod edit_corpus;
mod edit_journal;
mod edit_lock;
mod edit_names;
mod edit_references;
#[cfg(test)]
mod edit_tests;
mod edit_text;
mod file_glob;
mod files;
mod formats;
mod grain_problems;
pub mod init;
mod outputs;
mod read_client;
mod read_config;
mod read_rules;
mod read_views;
mod resolve;
mod resources;
mod stamp;
mod stamped;
mod starter;
mod state_folder;
mod together;
mod toml_reader;
mod universe;
mod verdicts;
mod watch;

use std::path::{Path, PathBuf};

pub use alone::NEVER_ALONE;
pub use compose::{Composition, Grouping};
pub use config::Config;
pub use copies::{COPIES_FOLDER, FileCopy};
pub use corpus::Corpus;
pub use delivery::Delivery;
pub use edit::{Edit, is_conflict};
pub use edit_config::Settings;
pub use edit_corpus::OneFileCorpus;
pub use edit_journal::{Recovery, Way};
pub use edit_lock::EditLock;
pub use edit_text::{checked_tags, set_keeping_comments};
pub use file_glob::{FileGlob, Matches};
pub use files::{PlainFile, check_size, open_plain, read_leniently, read_start, read_text, save};
pub use formats::{
    DIRECTIVE, StepLine, SuiteLine, file_directives, grain_text, parse_duration, parse_grain, regex_in,
    without_control_characters,
};
pub use resources::Resource;
pub use stamp::{Stamp, WrittenBy};
pub use stamped::{Update, WantedFiles};
pub use state_folder::{make_state_folder, open_lock, refuse_link};
pub use together::{TOGETHER, are_together, says_together};
pub use toml_reader::{Section, TomlReader};
pub use universe::{Kind, Source, Universe, list_files, spec_name};
pub use verdicts::{Amendment, VERDICTS_FILE, Verdicts};
pub use watch::{Watched, Watcher};

use crate::model::{Context, Problem, Result};

pub const CONFIG_FILE: &str = "gristmill.toml";
/// The folder for builds, results and cache.
pub const STATE_FOLDER: &str = ".gristmill";
pub const STUDIES_FOLDER: &str = "studies";

/// A workspace as it was on disk when it was loaded. Loading runs none of its commands.
#[derive(Debug)]
pub struct Workspace {
    /// Absolute, with no links in it, and valid UTF-8.
    pub root: PathBuf,
    /// What could be read of `gristmill.toml`. Nothing may be run while there are `config_problems`.
    pub config: Config,
    pub config_problems: Vec<Problem>,
    pub universe: Universe,
}

impl Workspace {
    /// The nearest folder that holds a `gristmill.toml`, from `start` upward.
    pub fn find(start: &Path) -> Option<PathBuf> {
        let start = start.canonicalize().ok()?;
        start.ancestors().find(|folder| folder.join(CONFIG_FILE).exists()).map(Path::to_owned)
    }

    /// Fails only if there is no workspace to read. A bad file keeps its problems, and the rest still loads.
    pub fn load(root: &Path) -> Result<Self> {
        let mut workspace = Self::load_config(root)?;
        workspace.load_universe();
        Ok(workspace)
    }

    /// The workspace with an empty universe, for work that needs no grains.
    pub fn load_config(root: &Path) -> Result<Self> {
        let root = root.canonicalize().cannot("open", root)?;
        if root.to_str().is_none() {
            return Err(Problem::new(format!("the path {} is not UTF-8", root.display())).into());
        }
        let text = read_text(&root, Path::new(CONFIG_FILE))?;
        Ok(Self::drafted(&root, &text))
    }

    /// The workspace that `root` would be if its `gristmill.toml` held `text`, with an empty universe.
    pub fn drafted(root: &Path, text: &str) -> Self {
        let (config, config_problems) = read_config::read(root, text);
        Self { root: root.to_owned(), config, config_problems, universe: Universe::default() }
    }

    pub fn load_universe(&mut self) {
        self.universe = Universe::load(&self.root, &self.config.paths);
    }

    /// Fails with all that would be wrong with `text` as the `gristmill.toml` in `root`.
    pub fn check_config(root: &Path, text: &str) -> Result<()> {
        crate::model::Trouble::unless_empty(read_config::read(root, text).1)
    }

    pub fn name(&self) -> String {
        self.root.file_name().map_or_else(|| "/".to_owned(), |name| name.to_string_lossy().into_owned())
    }

    /// Makes the folder at `relative`, provided that no link takes it out of the workspace.
    pub fn writable_folder(&self, relative: &Path) -> Result<PathBuf> {
        let folder = files::inside(&self.root, relative)?;
        std::fs::create_dir_all(&folder).cannot("make", relative).map(|()| folder)
    }

    /// Whether the absolute `path` is one of the files that only Gristmill reads: its settings, its verdicts, a grain, a
    /// test or a suite.
    pub fn is_own_file(&self, path: &Path) -> bool {
        path.strip_prefix(&self.root).is_ok_and(|path| self.config.paths.is_own_file(path))
    }

    pub fn state_folder(&self) -> PathBuf {
        self.root.join(STATE_FOLDER)
    }
}
