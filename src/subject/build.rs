//! Building a version: a commit once, in a clean checkout, and the working tree again after each edit.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::build_folders::make_builds_folder;
use super::build_inputs::Finished;
use super::build_lock::{BuildInUse, BuildLock};
use super::repository::Repository;
use super::working_tree::TreeCopy;
use super::{Located, checkout, git};
use crate::inputs::Files;
use crate::model::{Context, Exit, Placeholder, Problem, Result, ShellLine, Unknown, Values};
use crate::session::keeper::{Keeper, Spawn, Streams, WatchedWork};
use crate::session::{Watched, Watching, last_lines, remove};
use crate::workspace::Workspace;

/// How often a build's log is read, and another process's build is looked in on.
const LOOK: Duration = Duration::from_millis(50);
/// How long a run of this process that was stopped may take to let go of a build. Other work of this process may be
/// waiting for the new build, and so never let go.
const PATIENCE_WITH_OWN_WORK: Duration = Duration::from_secs(10);

/// The output of a build that has to wait its turn.
pub const WAITING_FOR_BUILD: &str = "Waiting for another run that is making or using this build.\n";

/// Told once, with nothing, when a build starts, and then of each piece of its raw output.
pub type BuildOutput<'a> = &'a (dyn Fn(&[u8]) + Sync);

/// What a build finds in its folder, beside the sources.
#[derive(PartialEq, Eq)]
pub(super) enum BuildStart {
    Clean,
    /// Its products, with the files that have changed or come since.
    FromLastBuild {
        edited: Vec<PathBuf>,
        added: Vec<PathBuf>,
    },
}

/// What making a build takes.
#[derive(Clone, Copy)]
struct Building<'a> {
    workspace: &'a Workspace,
    files: &'a Files,
    lock: &'a Arc<BuildLock>,
    output: BuildOutput<'a>,
}

impl Located {
    /// Whether there is nothing to build. For the working tree, that is if the last build was of the files as they
    /// were when it was located.
    pub fn is_built(&self) -> bool {
        if !self.is_built_by_gristmill() {
            return true;
        }
        self.folder.exists() && fs::read_to_string(done_file(&self.folder)).is_ok_and(|text| text == self.done_text())
    }

    fn done_text(&self) -> String {
        self.working_tree_hash().map(|hash| hash.to_string()).unwrap_or_default()
    }

    /// Has the next build of the version, and the next for coverage, start from a clean checkout.
    pub fn discard_builds(&self, workspace: &Workspace) -> Result<()> {
        if !self.is_built_by_gristmill() {
            return Ok(());
        }
        let for_coverage = self.version.coverage.command.clone().map(|command| self.built_by(workspace, command));
        for version in for_coverage.iter().chain([self]) {
            version.discard_build()?;
        }
        Ok(())
    }

    fn discard_build(&self) -> Result<()> {
        TreeCopy::forget(&self.folder)?;
        let done = done_file(&self.folder);
        remove(&done).cannot("remove", &done)
    }

    /// Builds the version unless it is built. The build then stays as it is until this and its clones are dropped.
    /// The caller must be using the store, which keeps `gc` away.
    pub async fn build(&self, workspace: &Workspace, files: &Files, output: BuildOutput<'_>) -> Result<()> {
        if !self.is_built_by_gristmill() || self.in_use.get().is_some() {
            return Ok(());
        }
        make_builds_folder(workspace, self.folder.parent().unwrap_or(&self.folder))?;
        let lock = Arc::new(BuildLock::open(&self.folder)?);
        if self.changed_build_input(files).is_some() {
            self.discard_build()?;
        }
        if !self.try_to_use(&lock)? {
            output(&[]);
            self.build_in_turn(Building { workspace, files, lock: &lock, output }).await?;
        }
        self.in_use.get_or_init(|| BuildInUse::new(lock));
        Ok(())
    }

    /// Takes `lock` for use, if the version is built and nobody is building it again.
    fn try_to_use(&self, lock: &BuildLock) -> Result<bool> {
        if lock.try_to_use()? && self.is_built() {
            return Ok(true);
        }
        lock.release().map(|()| false)
    }

    /// Waits until another has built the version, or until the folder is free to build it in. Takes `lock` for use.
    async fn build_in_turn(&self, building: Building<'_>) -> Result<()> {
        let Building { lock, output, .. } = building;
        let begun = Instant::now();
        let mut has_waited = false;
        while !self.try_to_use(lock)? {
            if lock.try_to_build()? {
                if !self.is_built() {
                    self.make(building).await?;
                }
                continue;
            }
            if lock.is_kept_here() && !self.is_built() && begun.elapsed() > PATIENCE_WITH_OWN_WORK {
                let cause = format!("`{}` must be built again, but its last build is in use", self.version.name);
                return Err(Problem::new(cause).hint("end the hunt, search, study or recording that uses it").into());
            }
            if !has_waited {
                output(WAITING_FOR_BUILD.as_bytes());
                has_waited = true;
            }
            tokio::time::sleep(LOOK).await;
        }
        Ok(())
    }

    async fn make(&self, building: Building<'_>) -> Result<()> {
        let done = done_file(&self.folder);
        remove(&done).cannot("remove", &done)?;
        let overlooked = self.write_and_run(building).await?;
        if let Some(overlooked) = &overlooked {
            (building.output)(format!("{overlooked}, so the build starts from a clean copy.\n").as_bytes());
        }
        if overlooked.is_some() || (self.is_working_tree() && TreeCopy::open(&self.folder).has_stale_products()) {
            TreeCopy::forget(&self.folder)?;
            self.write_and_run(building).await?;
        }
        if !self.folder.exists() {
            return Err(Problem::new(format!("the build of `{}` removed its own folder", self.version.name)).into());
        }
        fs::write(&done, self.done_text()).cannot("write", &done)
    }

    async fn write(&self, building: Building<'_>) -> Result<BuildStart> {
        let version = self.clone();
        let repo = building.workspace.config.build.repo.clone().unwrap_or_default();
        // The writing goes on if the run is stopped, and needs the lock until it ends.
        let lock = Arc::clone(building.lock);
        let writing = tokio::task::spawn_blocking(move || {
            let _lock = lock;
            version.write_sources(&repo)
        });
        writing.await.context("cannot check out")?
    }

    /// Tells why it must be done again from a clean copy, if it went on from the last build and that will not do.
    async fn write_and_run(&self, building: Building<'_>) -> Result<Option<String>> {
        let Building { workspace, files, .. } = building;
        let mut start = self.write(building).await?;
        let Some(command) = &self.version.build_command else { return Ok(None) };
        let mut inputs = self.build_inputs_before(&start);
        if let BuildStart::FromLastBuild { edited, added } = &start
            && let Some(obstacle) = inputs.obstacle(edited, added)
        {
            // Nothing has been built, so a run that is stopped here must not go on from this copy.
            return TreeCopy::forget(&self.folder).map(|()| Some(obstacle));
        }
        // The edits are on record even if the build is stopped.
        self.keep_build_inputs(&inputs)?;
        let log = self.folder.with_extension("log");
        let watching = if inputs.is_hindered { Watching::Off } else { Watching::On };
        let Watched { value: mut exit, lookups } = self.run(building, command, &log, watching).await?;
        // Signals interrupt some call in most large builds, and nearly always one that is then simply made again.
        let may_be_disturbed = match lookups.unknown {
            Some(Unknown::Hindered(_)) => true,
            Some(Unknown::Interrupted) => exit != Exit::SUCCESS,
            _ => false,
        };
        if may_be_disturbed {
            TreeCopy::forget(&self.folder)?;
            start = self.write(building).await?;
            inputs = self.build_inputs_before(&start);
            exit = self.run(building, command, &log, Watching::Off).await?.value;
        }
        let words = shlex::split(&command.template.fill(&self.values(workspace))).unwrap_or_default();
        inputs.add(&Finished { version: self, workspace, start: &start, words: &words, lookups: &lookups }, files);
        // What is done unwatched cannot be checked.
        let overlooked = inputs.overlooked().filter(|_| watching == Watching::On);
        self.keep_build_inputs(&inputs)?;
        if exit == Exit::SUCCESS {
            return Ok(overlooked);
        }
        let cause = format!("the build of `{}` failed: `{}` {exit}", self.version.name, command.source);
        let cause = format!("{cause}\n{}", last_lines(&log, 30, &building.workspace.config.rules.secrets));
        let mut hint = format!("the whole log is {}", log.display());
        if start != BuildStart::Clean {
            hint.push_str("; it went on from the last build, and `--rebuild` starts clean");
        }
        Err(Problem::new(cause.trim_end()).hint(hint).into())
    }

    fn write_sources(&self, repo: &Path) -> Result<BuildStart> {
        let written = match (&self.working_tree, &self.commit) {
            (Some(tree), _) => TreeCopy::open(&self.folder).update(tree),
            (None, Some(commit)) => self.check_out(repo, commit).map(|()| BuildStart::Clean),
            (None, None) => Ok(BuildStart::Clean),
        };
        let start = written.map_err(|mut trouble| {
            for problem in &mut trouble.0 {
                problem.cause = format!("`{}` cannot be checked out: {}", self.version.name, problem.cause);
            }
            trouble
        })?;
        if let Some(patch) = &self.patch {
            let file = self.folder.join(".git/applied.patch");
            fs::write(&file, patch).cannot("write", &file)?;
            git::output(git::command(&self.folder).args(["apply", "--index"]).arg(&file))
                .context(&format!("`{}` does not apply", self.version.name))?;
        }
        Ok(start)
    }

    fn check_out(&self, repo: &Path, commit: &str) -> Result<()> {
        remove(&self.folder).cannot("remove", &self.folder)?;
        let checked_out = checkout::check_out(&Repository::find(repo)?, commit, &self.folder);
        if checked_out.is_err() {
            remove(&self.folder).cannot("remove", &self.folder)?;
        }
        checked_out
    }

    fn values(&self, workspace: &Workspace) -> Values {
        Values::default()
            .with(Placeholder::Version, self.folder.to_string_lossy())
            .with(Placeholder::Workspace, workspace.root.to_string_lossy())
    }

    /// Runs the build command with the tester's own environment, under a keeper so that nothing outlives it.
    async fn run(
        &self,
        building: Building<'_>,
        command: &ShellLine,
        log: &Path,
        watching: Watching,
    ) -> Result<Watched<Exit>> {
        remove(log).cannot("remove", log)?;
        let values = self.values(building.workspace);
        let inherited =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let env =
            inherited.filter(|(name, _)| !git::REDIRECTIONS.contains(&name.as_str())).chain(command.variables(&values));
        let streams = Streams::Files { output: log.to_owned(), errors: log.to_owned() };
        let spawn = Spawn {
            words: command.words(),
            search_path: String::new(),
            env: env.collect(),
            folder: self.folder.clone(),
            streams,
        };
        let mut keeper = Keeper::start(&[], None)?;
        if watching == Watching::On {
            keeper.watch(WatchedWork::Build { folder: self.folder.clone() }).await?;
        }
        let pid = keeper.spawn(spawn).await?.map_err(Problem::new)?;
        let mut written = File::open(log).cannot("read", log)?;
        loop {
            let exit = tokio::time::timeout(LOOK, keeper.wait_for(pid)).await;
            let mut fresh = Vec::new();
            if written.by_ref().take(1 << 20).read_to_end(&mut fresh).cannot("read", log)? > 0 {
                (building.output)(&fresh);
            }
            if let Ok(exit) = exit {
                let value = exit?;
                keeper.sweep().await?;
                return Ok(Watched { value, lookups: keeper.take_lookups().await? });
            }
        }
    }
}

/// The file that says that the build in `folder` succeeded.
fn done_file(folder: &Path) -> PathBuf {
    folder.with_extension("done")
}
