//! Versions: finding them, building them once, and making their start states.

mod build;
mod build_folders;
mod build_inputs;
mod build_lock;
mod checkout;
pub mod demo;
pub mod git;
mod machine;
mod repository;
mod resolve;
mod sources;
mod start;
mod views;
mod working_tree;

use std::collections::HashMap;
use std::sync::Arc;

pub use build::{BuildOutput, WAITING_FOR_BUILD};
pub use build_folders::free_builds;
pub use machine::Machine;
use parking_lot::Mutex;
pub use resolve::{Located, check_distinct, locate, locate_all, version_choices};
pub use start::{time_until_next_second, time_until_second_after};
use tokio::sync::OnceCell;
pub use views::UnequalFiles;
pub use working_tree::uncommitted_notice;

use crate::model::{GrainFiles, Hash, Result, Step, Test, User};
use crate::session::{Instruments, Setup, Start, ViewResult};
use crate::store::RunVersion;
use crate::workspace::Workspace;
use crate::workspace::config::Recipe;

/// A version, with all that is needed to run sessions on it once it is built.
pub struct Subject {
    pub located: Located,
    pub setup: Setup,
    /// Covers all that can change an observation, apart from the test and the files that a session looks up.
    pub key: Hash,
    default_user: User,
    prepare_test: Option<Test>,
    /// By round of confirmation. The first is the one that every test starts from.
    starts: Mutex<Vec<Arc<OnceCell<Result<Start>>>>>,
    /// What the views printed, by view and by what they were given.
    views: Mutex<HashMap<Hash, ViewResult>>,
}

impl Subject {
    /// Runs no command of the workspace.
    pub fn new(workspace: &Workspace, located: Located) -> Result<Self> {
        Self::with_instruments(workspace, located, None)
    }

    fn with_instruments(
        workspace: &Workspace,
        located: Located,
        instruments: Option<Arc<Instruments>>,
    ) -> Result<Self> {
        let mut setup = Setup::new(workspace, located.version.recipe.clone(), &located.folder)?;
        setup.instruments = instruments;
        let prepare_test = setup.recipe.prepare.test.as_deref().map(|name| workspace.test(name)).transpose()?;
        let default_user = workspace.user(None).unwrap_or_default();
        let prepare = (prepare_test.as_ref().map(test_key), &default_user.name, &default_user.password);
        // The tester's PATH decides which programs these are.
        let programs = setup.programs();
        let secrets = setup.secrets.key();
        let key = Hash::of_value(&(env!("CARGO_PKG_VERSION"), Machine::here(), &setup, programs, prepare, secrets));
        Ok(Self { located, setup, key, default_user, prepare_test, starts: Mutex::default(), views: Mutex::default() })
    }

    /// The same build, run in another way.
    pub fn with_recipe(&self, recipe: Recipe) -> Self {
        let (mut located, mut setup) = (self.located.clone(), self.setup.clone());
        (located.version.recipe, setup.recipe) = (recipe.clone(), recipe);
        let key = Hash::of_value(&(self.key, &setup, setup.programs()));
        let (default_user, prepare_test) = (self.default_user.clone(), self.prepare_test.clone());
        Self { located, setup, key, default_user, prepare_test, starts: Mutex::default(), views: Mutex::default() }
    }

    pub fn name(&self) -> &str {
        &self.located.version.name
    }

    /// Who logs in for a session with no steps.
    pub fn default_user(&self) -> &User {
        &self.default_user
    }

    /// Who logs in first for `test`.
    pub fn first_user<'a>(&'a self, test: &'a Test) -> &'a User {
        test.steps.first().map_or(&self.default_user, |step| &step.user)
    }

    /// [`Self::key`], once it is built. What an instrumented build records depends on all its functions' numbers.
    pub fn built_key(&self) -> Result<Hash> {
        let Some(instruments) = &self.setup.instruments else { return Ok(self.key) };
        Ok(Hash::of_value(&(self.key, instruments.probes()?.id)))
    }

    /// What a run records about this version.
    pub fn record(&self) -> RunVersion {
        let (name, commit) = (self.name().to_owned(), self.located.commit.clone());
        let fingerprint = Hash::of_value(&(self.key, self.located.working_tree_hash()));
        RunVersion { name, commit, fingerprint: Some(fingerprint.short()) }
    }
}

/// Covers all of a test that can change an observation.
pub fn test_key(test: &Test) -> Hash {
    let steps = test.steps.iter().map(|Step { grain, user, file, overlap }| {
        let GrainFiles { each: _, copied_to, with, folders } = &grain.files;
        let files = (file, copied_to, with, folders);
        (&grain.name, &grain.inputs, grain.timeout, &grain.unexpected, &user.name, &user.password, files, overlap)
    });
    Hash::of_value(&steps.collect::<Vec<_>>())
}
