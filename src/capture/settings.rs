//! What a capture tells its stand-in and its tracer, by way of a file in its folder.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::zones::{Zones, holds_home, project_around};
use super::{Capture, SuiteStreams};
use crate::model::{Context, Hash, Placeholder, Places, Problem, Result, Template};
use crate::session::{FileId, find_program};
use crate::subject::Subject;
use crate::workspace::Workspace;
use crate::workspace::config::Environment;

/// The folder is on the PATH, and no subject's name starts with a dot.
const FILE: &str = ".settings";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Settings {
    pub stand_in: PathBuf,
    /// The subject's own program, and the arguments that come before those of a call.
    pub program: PathBuf,
    pub own_arguments: Vec<String>,
    pub variables: Vec<VersionVariable>,
    pub zones: Zones,
    pub started: SystemTime,
    /// The standard input that the capture has, and hands to the suite.
    pub testers_input: Option<FileId>,
    /// The terminals among its streams.
    pub testers_terminals: Vec<FileId>,
}

/// A variable that `gristmill.toml` gives the version. A value that the suite has set stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct VersionVariable {
    pub name: String,
    pub value: String,
    /// Of the value that the suite started with.
    pub inherited: Option<Hash>,
}

/// The capture's own folder, which is private to the user. Its path holds no links.
pub(super) fn new_folder() -> Result<TempDir> {
    /// The path of a socket has about a hundred bytes at most.
    const LONGEST: usize = 64;
    let usual = std::env::temp_dir().canonicalize().ok();
    // A PATH cannot name a folder with a colon, and few suites quote the subject's path.
    let is_fit =
        |folder: &PathBuf| folder.to_str().is_some_and(|name| name.len() <= LONGEST && !name.contains([':', ' ']));
    let parent = usual.filter(is_fit).or_else(|| Path::new("/tmp").canonicalize().ok()).unwrap_or_default();
    let private = fs::Permissions::from_mode(0o700);
    tempfile::Builder::new()
        .prefix("gristmill-capture-")
        .permissions(private)
        .tempdir_in(&parent)
        .cannot("write in", &parent)
}

impl Settings {
    pub fn new(capture: &Capture, workspace: &Workspace, subject: &Subject, stand_in: &Path) -> Result<Self> {
        /// The times of files lag behind the clock.
        const TICK: Duration = Duration::from_millis(12);
        let setup = &subject.setup;
        let needs_session = |template: &Template| template.uses(Placeholder::Data) || template.uses(Placeholder::Port);
        if setup.recipe.client.command.templates().iter().any(needs_session) {
            let problem = Problem::new("`client.command` uses {data} or {port}, which a suite's own calls do not have");
            return Err(problem.hint("capture with a command that only starts the subject").into());
        }
        let values = setup.values(&Places::default(), subject.default_user());
        let mut words = setup.recipe.client.command.fill(&values).into_iter();
        let first = words.next().unwrap_or_default();
        let program = find_program(&first, &setup.search_path(&values, &Environment::new()));
        let program = program.filter(|program| program.is_absolute() && program.is_file());
        let program =
            program.ok_or_else(|| Problem::new(format!("version `{}` has no program `{first}`", subject.name())))?;
        let variables = setup.recipe.env.iter().filter(|(_, value)| !needs_session(value));
        let variables = variables.map(|(name, value)| VersionVariable {
            name: name.clone(),
            value: value.fill(&values),
            inherited: std::env::var_os(name).map(|value| Hash::of(value.as_encoded_bytes())),
        });

        let own = [stand_in.parent().map(Path::to_owned), std::env::current_exe().ok()];
        let own: Vec<_> = own.into_iter().flatten().collect();
        let is_testers = capture.streams != SuiteStreams::Told;
        let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
        let terminals = [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()].into_iter().filter(IsTerminal::is_terminal);
        Ok(Self {
            stand_in: stand_in.to_owned(),
            program,
            own_arguments: words.collect(),
            variables: variables.collect(),
            zones: Zones::new(&projects(capture, workspace)?, &subject.located.folder, &own),
            started: SystemTime::now() - TICK,
            testers_input: file_of(stdin.as_fd()).filter(|_| is_testers),
            testers_terminals: terminals.filter_map(file_of).collect(),
        })
    }

    pub fn write(&self, folder: &Path) -> io::Result<()> {
        fs::write(folder.join(FILE), rmp_serde::to_vec(self).map_err(io::Error::other)?)
    }

    pub fn read(folder: &Path) -> io::Result<Self> {
        rmp_serde::from_slice(&fs::read(folder.join(FILE))?).map_err(io::Error::other)
    }
}

fn file_of(stream: BorrowedFd) -> Option<FileId> {
    let metadata = File::from(stream.try_clone_to_owned().ok()?).metadata().ok()?;
    Some(FileId::of(&metadata))
}

/// The folders whose files grains may get, without links.
fn projects(capture: &Capture, workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let folder = capture.folder.canonicalize().cannot("open", &capture.folder)?;
    let mut projects = vec![project_around(&folder), workspace.root.clone()];
    projects.extend(workspace.config.build.repo.iter().filter_map(|repo| repo.canonicalize().ok()));
    for named in &capture.projects {
        let project = folder.join(named).canonicalize().cannot("open", named)?;
        if holds_home(&project) {
            let problem = Problem::new(format!("{} holds your home folder, which is never copied", named.display()));
            return Err(problem.hint("name the project's own folder").into());
        }
        projects.push(project);
    }
    projects.sort();
    projects.dedup();
    Ok(projects)
}
