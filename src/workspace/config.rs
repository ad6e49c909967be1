//! What `gristmill.toml` says. `docs/workspace.md` describes every key.
//!
//! All that can change what a session observes is `Serialize`, because the cache's key is its hash.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::{ClientKind, Globs, Location, Placeholder, Problem, Role, Rules, ShellLine, Template, User, Words};
use crate::terminal::{Key, Size};

#[derive(Clone, Debug)]
pub struct Config {
    pub paths: Paths,
    pub versions: Vec<Version>,
    pub build: Build,
    pub coverage: Coverage,
    /// What a version with no overrides runs.
    pub recipe: Recipe,
    pub users: Vec<DeclaredUser>,
    pub sandbox: Sandbox,
    pub rules: Rules,
    pub configurations: Option<super::Delivery>,
}

/// Folders and files, relative to the workspace and inside it.
#[derive(Clone, Debug)]
pub struct Paths {
    pub universe: PathBuf,
    pub grains: PathBuf,
    pub suites: PathBuf,
    pub specs: PathBuf,
    pub versions: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Version {
    pub name: String,
    pub origin: Origin,
    /// The workspace's, with this version's overrides.
    pub recipe: Recipe,
    pub build_command: Option<ShellLine>,
    pub coverage: CoverageBuild,
    /// Where its origin is written, unless it comes from the command line.
    pub location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// An absolute path.
    Folder(PathBuf),
    /// A revision of `build.repo`.
    Git(String),
    /// The files in the checkout of `build.repo`, as they are.
    WorkingTree,
}

/// What stands for [`Origin::WorkingTree`] wherever a revision can.
pub const WORKING_TREE: &str = ".";

impl Origin {
    pub fn in_repo(revision: &str) -> Self {
        if revision == WORKING_TREE { Self::WorkingTree } else { Self::Git(revision.to_owned()) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Build {
    /// An absolute path.
    pub repo: Option<PathBuf>,
    pub command: Option<ShellLine>,
}

#[derive(Clone, Debug, Default)]
pub struct Coverage {
    pub command: Option<ShellLine>,
    /// Sources whose changes cannot bear on any test.
    pub ignore: Globs,
    /// The processes that are not built from the sources, and so leave no coverage.
    pub uninstrumented: Vec<Role>,
}

/// Where one version's coverage comes from: a command for a git version, and absolute paths for a folder.
#[derive(Clone, Debug, Default)]
pub struct CoverageBuild {
    pub command: Option<ShellLine>,
    pub source: Option<PathBuf>,
    pub instrumented: Option<PathBuf>,
    pub objects: Option<PathBuf>,
}

pub type Environment = BTreeMap<String, Template>;

/// How one version is prepared, started, spoken to and looked at.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recipe {
    pub client: Client,
    pub server: Option<Server>,
    pub prepare: Prepare,
    pub views: Vec<View>,
    /// Those that ask the server, before it stops.
    pub live_views: Vec<View>,
    pub env: Environment,
    /// A time at which the subject's clock stands still.
    pub frozen_clock: Option<String>,
    pub file: Option<WrittenFile>,
}

/// The file through which a configuration reaches the subject.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WrittenFile {
    /// Below the session's home folder, or else below the data directory.
    pub path: String,
    pub is_in_home: bool,
    pub contents: String,
}

impl Recipe {
    /// Every command and value that can hold a placeholder.
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let views = self.views.iter().chain(&self.live_views);
        self.templates_of_sessions().chain(views.map(|view| &view.command.template))
    }

    /// Those that bear on what a session does, as the views do not.
    pub fn templates_of_sessions(&self) -> impl Iterator<Item = &Template> {
        let server = self.server.iter().flat_map(Server::templates);
        let prepare = self.prepare.commands.iter().map(|line| &line.template);
        let login = self.client.dialogue().into_iter().flat_map(|dialogue| &dialogue.login).map(|step| &step.send);
        self.client.command.templates().iter().chain(login).chain(server).chain(self.env.values()).chain(prepare)
    }

    pub fn uses(&self, placeholder: Placeholder) -> bool {
        self.templates().any(|template| template.uses(placeholder))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Client {
    pub command: Words,
    pub driver: Driver,
    pub timeout: Duration,
    /// The longest wait for work that is still pending after a client's last grain.
    pub linger: Duration,
}

/// The settings that belong to one kind of client.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Driver {
    Dialogue(Box<Dialogue>),
    Command {
        /// What grains call the subject.
        name: String,
        shell: Shell,
    },
    Screen(Screen),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Screen {
    pub size: Size,
    /// A valid line of keys.
    pub quit: Option<String>,
}

/// What runs the grains of a command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shell {
    #[default]
    Sh,
    Bash,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dialogue {
    pub prompt: Prompt,
    pub followups: Vec<Prompt>,
    pub login: Vec<LoginStep>,
    pub quit: Option<String>,
    /// The questions on the way out, in any order.
    #[serde(default)]
    pub logout: Vec<LoginStep>,
    pub cancel: Option<Key>,
    /// Takes back the indentation that a line editor adds at a follow-up.
    #[serde(default)]
    pub unindent: Option<Key>,
    pub sentinel: Option<Sentinel>,
    pub trust_prompt: bool,
}

impl Client {
    pub fn kind(&self) -> ClientKind {
        match self.driver {
            Driver::Dialogue(_) => ClientKind::Dialogue,
            Driver::Command { .. } => ClientKind::Command,
            Driver::Screen(_) => ClientKind::Screen,
        }
    }

    pub fn dialogue(&self) -> Option<&Dialogue> {
        if let Driver::Dialogue(dialogue) = &self.driver { Some(dialogue) } else { None }
    }
}

impl Dialogue {
    /// The prompt, and then the follow-ups.
    pub fn prompts(&self) -> impl Iterator<Item = &Prompt> {
        [&self.prompt].into_iter().chain(&self.followups)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoginStep {
    pub expect: Prompt,
    pub send: Template,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sentinel {
    pub send: String,
    pub expect: Pattern,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Server {
    pub command: Words,
    pub ready: Ready,
    pub stop: Option<ShellLine>,
    pub stop_signal: i32,
    pub timeout: Duration,
    pub env: Environment,
}

impl Server {
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let ready = match &self.ready {
            Ready::File(path) | Ready::Socket(path) => Some(path),
            Ready::Command(line) => Some(&line.template),
            Ready::Port | Ready::Output(_) => None,
        };
        let stop = self.stop.iter().map(|line| &line.template);
        self.command.templates().iter().chain(self.env.values()).chain(ready).chain(stop)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Ready {
    Port,
    Output(Pattern),
    File(Template),
    Socket(Template),
    /// It is tried until it succeeds.
    Command(ShellLine),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prepare {
    /// An absolute path.
    pub fixture: Option<PathBuf>,
    pub commands: Vec<ShellLine>,
    pub test: Option<String>,
    pub timeout: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct View {
    pub name: String,
    /// Empty for all files.
    pub files: Globs,
    pub command: ShellLine,
}

impl View {
    pub fn covers(&self, path: &[u8]) -> bool {
        self.files.is_empty() || self.files.matches(path)
    }

    pub fn is_per_file(&self) -> bool {
        self.command.template.uses(Placeholder::File)
    }
}

#[derive(Clone, Debug)]
pub struct DeclaredUser {
    pub name: String,
    pub password: Password,
    pub is_default: bool,
}

impl DeclaredUser {
    pub fn with_password(&self) -> Result<User, Problem> {
        let password = match &self.password {
            Password::Written(password) => password.clone(),
            Password::Variable(variable, location) => std::env::var(variable).map_err(|_| {
                Problem::new(format!("the password of `{}` comes from ${variable}, which is not set", self.name))
                    .at(location.clone())
            })?,
        };
        Ok(User { name: self.name.clone(), password })
    }
}

#[derive(Clone)]
pub enum Password {
    Written(String),
    /// The name of an environment variable, and where it is written.
    Variable(String, Location),
}

impl std::fmt::Debug for Password {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Password")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sandbox {
    pub namespaces: bool,
    pub port: Option<u16>,
    pub data_at: Option<PathBuf>,
    /// Whether the subject may write only in its sandbox, and has no network beyond it. A hunt sets this.
    pub is_confined: bool,
    /// What sessions may change in the tester's home folder, as written: `~` is that of the machine that runs them.
    pub writable: Vec<PathBuf>,
    /// Whether a subject that asks the system for the home folder is given the private one, where that can be done.
    pub redirect_home: bool,
    /// Whether sessions that root starts take themselves for an ordinary user's.
    pub hide_root: bool,
}

impl Sandbox {
    pub fn needs_bubblewrap(&self) -> bool {
        self.namespaces || self.is_confined
    }
}

/// A regex over bytes, in which `^` and `$` match at the ends of lines.
#[derive(Clone, Debug)]
pub struct Pattern(pub Regex);

impl Pattern {
    pub fn new(source: &str) -> Result<Self, Problem> {
        let built = RegexBuilder::new(source).multi_line(true).build();
        built.map(Self).map_err(|error| {
            // The library draws the pattern above its message; the problem's excerpt already does.
            let message = error.to_string();
            let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Problem::new(format!("bad regex: {cause}")).hint("put `\\` before a character that stands for itself")
        })
    }
}

impl Serialize for Pattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.as_str())
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

/// A pattern that the end of the output matches when the subject waits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prompt(Pattern);

impl Prompt {
    pub fn new(source: &str) -> Result<Self, Problem> {
        // Checked alone first, so that the wrapping can neither mend nor break it.
        Pattern::new(source)?;
        Pattern::new(&format!(r"(?:{source})(?-u:[^\n])*\z")).map(Self)
    }

    /// Matches where either does.
    pub fn or(&self, other: &Self) -> Result<Self, Problem> {
        Pattern::new(&format!("{}|{}", self.0.0.as_str(), other.0.0.as_str())).map(Self)
    }

    /// A prompt that stands in for one that could not be read.
    pub(super) fn never() -> Self {
        Self::new(r"[^\s\S]").expect("a valid regex")
    }

    /// Where the prompt starts in `output`, if `output` ends in it.
    pub fn start_in(&self, output: &[u8]) -> Option<usize> {
        self.0.0.find(output).map(|found| found.start())
    }
}

impl Config {
    /// The versions to run when none are named: all those of a list of versions, or else the last two. With only a
    /// repository, they are its last commit and its working tree.
    pub fn default_versions(&self) -> Vec<String> {
        if self.versions.is_empty() && self.build.repo.is_some() {
            return vec!["HEAD".to_owned(), WORKING_TREE.to_owned()];
        }
        let skipped = if self.paths.versions.is_some() { 0 } else { self.versions.len().saturating_sub(2) };
        self.versions.iter().skip(skipped).map(|version| version.name.clone()).collect()
    }

    /// A version with no overrides, such as a revision that is not listed.
    pub fn plain_version(&self, name: &str, origin: Origin) -> Version {
        let (recipe, build_command) = (self.recipe.clone(), self.build.command.clone());
        let coverage = CoverageBuild { command: self.coverage.command.clone(), ..CoverageBuild::default() };
        Version { name: name.to_owned(), origin, recipe, build_command, coverage, location: None }
    }
}
