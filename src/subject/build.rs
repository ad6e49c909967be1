//! Building a git version in a clean checkout, once for each commit and build command.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;

use super::{Located, git};
use crate::model::{Context, Exit, Hash, Placeholder, Problem, Result, ShellLine, Values};
use crate::session::keeper::{Keeper, Spawn, Streams};
use crate::session::{last_lines, remove};
use crate::store::{Freed, RunRecord};
use crate::workspace::Workspace;

const BUILDS: &str = "builds";
/// How many digits of the commit start the name of a build's folder.
const COMMIT_DIGITS: usize = 16;
/// How often a build's log is read, and another process's build is looked in on.
const LOOK: Duration = Duration::from_millis(50);

/// Told once, with nothing, when a build starts, and then of each piece of its raw output.
pub type BuildOutput<'a> = &'a (dyn Fn(&[u8]) + Sync);

pub(super) fn folder_of(
    workspace: &Workspace,
    commit: &str,
    command: Option<&ShellLine>,
    patch: Option<&[u8]>,
) -> PathBuf {
    // A build may hold its own path, so one that has moved with its workspace is made again.
    let recipe = Hash::of_value(&(command, &workspace.root, patch)).short();
    workspace.state_folder().join(BUILDS).join(format!("{}-{}", &commit[..COMMIT_DIGITS], &recipe[..8]))
}

impl Located {
    /// Whether there is nothing to build.
    pub fn is_built(&self) -> bool {
        self.commit.is_none() || (self.folder.with_extension("done").exists() && self.folder.exists())
    }

    /// Builds the version unless it is built. The caller must be using the store, which keeps `gc` away.
    pub async fn build(&self, workspace: &Workspace, output: BuildOutput<'_>) -> Result<()> {
        let (Some(commit), Some(repo), false) = (&self.commit, &workspace.config.build.repo, self.is_built()) else {
            return Ok(());
        };
        output(&[]);
        let builds = workspace.writable_folder(&Path::new(crate::workspace::STATE_FOLDER).join(BUILDS))?;
        let lock = File::create(self.folder.with_extension("lock")).cannot("write in", &builds)?;
        while lock.try_lock().is_err() {
            tokio::time::sleep(LOOK).await;
        }
        if self.is_built() {
            return Ok(());
        }
        let (log, done) = (self.folder.with_extension("log"), self.folder.with_extension("done"));
        [&done, &log, &self.folder].iter().try_for_each(|stale| remove(stale).cannot("remove", stale))?;
        let (repo, commit, folder) = (repo.clone(), commit.clone(), self.folder.clone());
        tokio::task::spawn_blocking(move || git::check_out(&repo, &commit, &folder))
            .await
            .context("cannot check out")??;
        if let Some(patch) = &self.patch {
            let file = self.folder.join(".git/applied.patch");
            fs::write(&file, patch).cannot("write", &file)?;
            git::output(git::command(&self.folder).args(["apply", "--index"]).arg(&file))
                .context(&format!("`{}` does not apply", self.version.name))?;
        }
        if let Some(command) = &self.version.build_command {
            let exit = self.run(workspace, command, &log, output).await?;
            if exit != Exit::Code(0) {
                let cause = format!("the build of `{}` failed: `{}` {exit}", self.version.name, command.source);
                let cause = format!("{cause}\n{}", last_lines(&log, 30));
                return Err(Problem::new(cause.trim_end()).hint(format!("the whole log is {}", log.display())).into());
            }
        }
        File::create_new(&done).map(drop).cannot("write in", &builds)
    }

    /// Runs the build command with the tester's own environment, under a keeper so that nothing outlives it.
    async fn run(
        &self,
        workspace: &Workspace,
        command: &ShellLine,
        log: &Path,
        output: BuildOutput<'_>,
    ) -> Result<Exit> {
        let values = Values::default()
            .with(Placeholder::Version, self.folder.to_string_lossy())
            .with(Placeholder::Workspace, workspace.root.to_string_lossy());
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
        let pid = keeper.spawn(spawn).await?.map_err(Problem::new)?;
        let mut written = File::open(log).cannot("read", log)?;
        loop {
            let exit = tokio::time::timeout(LOOK, keeper.wait_for(pid)).await;
            let mut fresh = Vec::new();
            if written.by_ref().take(1 << 20).read_to_end(&mut fresh).cannot("read", log)? > 0 {
                output(&fresh);
            }
            if let Ok(exit) = exit {
                return exit;
            }
        }
    }
}

/// Removes the builds of commits that neither a `kept` run nor a listed version uses.
pub fn free_builds(workspace: &Workspace, kept: &[RunRecord]) -> Result<Freed> {
    let listed =
        workspace.config.versions.iter().filter_map(|version| super::locate(workspace, &version.name).ok()?.commit);
    let in_runs = kept.iter().flat_map(|run| &run.plan.versions).filter_map(|version| version.commit.clone());
    let needed: Vec<_> = listed.chain(in_runs).collect();
    let builds = workspace.writable_folder(&Path::new(crate::workspace::STATE_FOLDER).join(BUILDS))?;
    let mut freed = Freed::default();
    for entry in fs::read_dir(&builds).cannot("list", &builds)?.flatten() {
        let name = entry.file_name();
        let commit = name.as_encoded_bytes().split_str("-").next().unwrap_or_default();
        if !needed.iter().any(|needed| needed.as_bytes().starts_with(commit)) {
            let files = walkdir::WalkDir::new(entry.path()).follow_root_links(false).into_iter().flatten();
            freed.bytes += files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum::<u64>();
            freed.builds += usize::from(entry.file_type().is_ok_and(|kind| kind.is_dir()));
            remove(&entry.path()).cannot("remove", &entry.path())?;
        }
    }
    Ok(freed)
}
