//! What the keepers of one sandbox run under: bubblewrap, the protection of the tester's home, both or neither.

use std::path::{Path, PathBuf};

use super::accounts::{Accounts, must_hide_root};
use super::home::{self, Protection};
use super::keeper::{Keeper, WatchedWork};
use super::{Setup, namespace};
use crate::inputs::ReadOnly;
use crate::model::{Problem, Result};
use crate::workspace::config;

pub(super) struct Confinement {
    sandbox: PathBuf,
    /// The words before a keeper's command.
    wrapper: Vec<String>,
    protection: Protection,
    /// `None` if the home needs no protection.
    read_only: Option<ReadOnly>,
    accounts: Option<Accounts>,
    // All the rest follows from these.
    settings: config::Sandbox,
    workspace: String,
    instrumented: Vec<PathBuf>,
}

impl Confinement {
    /// For sessions of `setup` in the folder `sandbox`.
    pub fn new(setup: &Setup, sandbox: &Path, protection: Protection) -> Result<Self> {
        let settings = setup.sandbox.clone();
        let read_only = home::read_only(setup, sandbox);
        let has_mounts = settings.needs_bubblewrap() || (read_only.is_some() && protection == Protection::Mounts);
        let accounts = if has_mounts { Accounts::write_in(sandbox, &settings)? } else { None };
        Ok(Self {
            sandbox: sandbox.to_owned(),
            wrapper: namespace::wrapper(&settings, sandbox, accounts.as_ref())?,
            protection,
            read_only,
            accounts,
            settings,
            workspace: setup.workspace.clone(),
            instrumented: instrumented(setup).to_vec(),
        })
    }

    pub fn needs_protection(&self) -> bool {
        self.read_only.is_some()
    }

    pub fn is_made_for(&self, setup: &Setup) -> bool {
        self.settings == setup.sandbox && self.workspace == setup.workspace && self.instrumented == instrumented(setup)
    }

    /// Whether a session of `setup` can use it now.
    pub fn suits(&self, setup: &Setup) -> bool {
        self.is_made_for(setup) && self.accounts.as_ref().is_none_or(Accounts::is_current)
    }

    /// A new keeper, or why the system refuses the protection. A keeper that is refused removes the sandbox.
    pub async fn start_keeper(&self) -> Result<Result<Keeper, String>> {
        let mut keeper = Keeper::start(&self.wrapper, Some(&self.sandbox))?;
        // Bubblewrap has hidden root already.
        if must_hide_root(&self.settings) && self.wrapper.is_empty() {
            keeper.hide_root().await?.map_err(|why| {
                Problem::new(format!("`sandbox.hide_root` needs a user namespace, which the system refuses: {why}"))
                    .hint("run Gristmill as an ordinary user")
            })?;
        }
        let Some(read_only) = self.read_only.clone() else { return Ok(Ok(keeper)) };
        let restricted = match self.protection {
            Protection::Mounts => {
                // Bubblewrap has mounted them already.
                let accounts = self.accounts.clone().filter(|_| self.wrapper.is_empty());
                keeper.mount_read_only(read_only, accounts).await?
            }
            Protection::Denial => keeper.deny_writes(read_only).await?,
            Protection::Unavailable => Ok(()),
        };
        Ok(restricted.map(|()| keeper))
    }

    /// The problem when a protection that was granted before is refused.
    pub fn lost(why: String) -> Problem {
        Problem::new(format!("cannot protect the home folder from one more session: {why}")).hint("lower --jobs")
    }

    pub fn watched_work(&self) -> WatchedWork {
        let read_only = self.read_only.clone().filter(|_| self.protection != Protection::Unavailable);
        WatchedWork::Sessions {
            sandbox: self.sandbox.clone(),
            data_at: self.settings.data_at.clone(),
            read_only: read_only.unwrap_or_default(),
            accounts: self.accounts.clone(),
        }
    }
}

fn instrumented(setup: &Setup) -> &[PathBuf] {
    setup.instruments.as_ref().map_or(&[], |instruments| &instruments.folders)
}
