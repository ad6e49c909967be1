//! A version that is ready to run, and the environment that its programs get.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use rustix::fs::Access;

use super::Instruments;
use super::keeper::{Spawn, Streams};
use crate::model::{
    ClientKind, Compared, Globs, Period, Placeholder, Places, Problem, Result, Secrets, User, Values, ViewedLive, Words,
};
use crate::workspace::Workspace;
use crate::workspace::config::{self, Environment, Recipe};

pub const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// All that a session needs to know about its version.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Setup {
    pub recipe: Recipe,
    /// The value of `{version}`.
    pub folder: String,
    pub workspace: String,
    pub sandbox: config::Sandbox,
    pub ignore: Globs,
    pub viewed_live: ViewedLive,
    /// What is not compared is not recorded either.
    pub compared: Compared,
    /// Set for a build that is instrumented for coverage.
    pub instruments: Option<Arc<Instruments>>,
    /// The passwords of the workspace's users. They reach a worker with each job.
    #[serde(skip)]
    pub secrets: Secrets,
    /// The library that freezes the clock, if the recipe asks for that.
    faketime: Option<String>,
    /// Where programs are looked for, unless the recipe sets `PATH`: wherever the tester's own shell would.
    #[serde(skip)]
    testers_path: String,
    #[serde(skip, default = "utc")]
    zone: TimeZone,
}

impl Setup {
    pub fn new(workspace: &Workspace, recipe: Recipe, folder: &Path) -> Result<Self> {
        let setup = Self {
            faketime: None,
            recipe,
            folder: String::new(),
            workspace: String::new(),
            sandbox: workspace.config.sandbox.clone(),
            ignore: workspace.config.rules.ignore.clone(),
            viewed_live: workspace.config.rules.viewed_live.clone(),
            compared: workspace.config.rules.compared,
            instruments: None,
            secrets: workspace.config.rules.secrets.clone(),
            testers_path: String::new(),
            zone: utc(),
        };
        setup.moved(folder, &workspace.root)
    }

    /// The same setup on this machine, with these folders as `{version}` and `{workspace}`.
    pub fn moved(&self, folder: &Path, workspace: &Path) -> Result<Self> {
        let zone = self.recipe.env.get("TZ").map(|zone| zone.fill(&Values::default()));
        let zone = zone.and_then(|zone| TimeZone::get(&zone).or_else(|_| TimeZone::posix(&zone)).ok());
        Ok(Self {
            folder: folder.to_string_lossy().into_owned(),
            workspace: workspace.to_string_lossy().into_owned(),
            faketime: self.recipe.frozen_clock.as_ref().map(|_| find_faketime()).transpose()?,
            testers_path: format!("{}:{SYSTEM_PATH}", std::env::var("PATH").unwrap_or_default()),
            zone: zone.unwrap_or_else(utc),
            ..self.clone()
        })
    }

    pub fn with_secrets(&self, secrets: Secrets) -> Self {
        Self { secrets, ..self.clone() }
    }

    pub fn values(&self, places: &Places, user: &User) -> Values {
        let port = self.sandbox.port.or(places.port).map(|port| port.to_string());
        let data = self.sandbox.data_at.as_ref().map(|path| path.to_string_lossy().into_owned());
        Values::default()
            .with(Placeholder::Version, &self.folder)
            .with(Placeholder::Workspace, &self.workspace)
            .with(Placeholder::Data, data.unwrap_or_else(|| format!("{}/data", places.sandbox)))
            .with(Placeholder::Port, port.unwrap_or_default())
            .with(Placeholder::User, &user.name)
            .with(Placeholder::Password, &user.password)
    }

    /// `path` as Gristmill finds it, for which a data directory at a fixed path is not there.
    pub(super) fn seen_from_outside(&self, path: &Path, places: &Places) -> PathBuf {
        let below = self.sandbox.data_at.as_ref().and_then(|fixed| path.strip_prefix(fixed).ok());
        below.map_or_else(|| path.to_owned(), |below| Path::new(&places.sandbox).join("data").join(below))
    }

    /// Where the program of a command is looked for.
    pub fn search_path(&self, values: &Values, extra: &Environment) -> String {
        let own = extra.get("PATH").or(self.recipe.env.get("PATH"));
        own.map_or_else(|| self.testers_path.clone(), |path| path.fill(values))
    }

    /// The programs that the client's and the server's commands start.
    pub fn programs(&self) -> Vec<PathBuf> {
        let values = self.values(&Places::default(), &User::default());
        let program = |command: &Words, extra: &Environment| {
            find_program(command.fill(&values).first()?, &self.search_path(&values, extra))
        };
        let client = program(&self.recipe.client.command, &Environment::new());
        let server = self.recipe.server.as_ref().and_then(|server| program(&server.command, &server.env));
        client.into_iter().chain(server).collect()
    }

    /// How to start `words` in the sandbox, with the fixed environment, the recipe's, and `extra`.
    pub(super) fn spawn(
        &self,
        words: Vec<String>,
        places: &Places,
        values: &Values,
        extra: &Environment,
        streams: Streams,
    ) -> Spawn {
        let inside = |name: &str| format!("{}/{name}", places.sandbox);
        let fixed = [("PATH", SYSTEM_PATH), ("TERM", "dumb"), ("LANG", "C.UTF-8"), ("TZ", "UTC"), ("USER", "tester")];
        let pagers = ["PAGER", "GIT_PAGER", "MANPAGER"].map(|name| (name, "cat"));
        let mut env: BTreeMap<&str, String> =
            fixed.into_iter().chain(pagers).map(|(name, value)| (name, value.to_owned())).collect();
        if matches!(streams, Streams::Terminal(_)) && self.recipe.client.kind() == ClientKind::Screen {
            // ncurses would wait a second after each Escape. A key's bytes all come at once here.
            env.extend([("TERM", "xterm-256color".to_owned()), ("ESCDELAY", "5".to_owned())]);
        }
        env.extend([("HOME", inside("home")), ("TMPDIR", inside("tmp")), ("INPUTRC", inside("inputrc"))]);
        // These shells ask the system for the home folder, and would overwrite the tester's own history.
        env.extend([
            ("SQLITE_HISTORY", inside("home/.sqlite_history")),
            ("PSQL_HISTORY", inside("home/.psql_history")),
        ]);
        if let (Some(library), Some(time)) = (&self.faketime, &self.recipe.frozen_clock) {
            // Timers that measure intervals keep running, or no server would ever wake.
            env.extend([
                ("LD_PRELOAD", library.clone()),
                ("FAKETIME", time.clone()),
                ("DONT_FAKE_MONOTONIC", "1".to_owned()),
            ]);
        }
        env.extend(self.recipe.env.iter().chain(extra).map(|(name, value)| (name.as_str(), value.fill(values))));
        env.extend(self.instruments.iter().flat_map(|instruments| instruments.variables(places, &streams)));
        let env = env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let folder = values.get(Placeholder::Data).into();
        Spawn { words, search_path: self.search_path(values, extra), env, folder, streams }
    }

    /// The time from `start` until now.
    pub fn period_since(&self, start: Timestamp) -> Period {
        let utc_offset = self.zone.to_offset(start).seconds();
        Period { start: start.as_millisecond(), end: Timestamp::now().as_millisecond(), utc_offset }
    }
}

fn utc() -> TimeZone {
    TimeZone::UTC
}

/// The program that `name` stands for. A name with a `/` is a path already.
pub fn find_program(name: &str, search_path: &str) -> Option<PathBuf> {
    if name.contains('/') {
        return Some(name.into());
    }
    let mut candidates =
        std::env::split_paths(search_path).filter(|folder| folder.is_absolute()).map(|folder| folder.join(name));
    candidates.find(|path| rustix::fs::access(path, Access::EXEC_OK).is_ok() && path.is_file())
}

fn find_faketime() -> Result<String> {
    let folders =
        [&format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH), "/usr/lib64", "/usr/lib", "/usr/local/lib"];
    let named = std::env::var("GRISTMILL_FAKETIME").ok();
    let usual = folders.map(|folder| format!("{folder}/faketime/libfaketimeMT.so.1"));
    let candidates = named.map_or(usual.to_vec(), |named| vec![named]);
    candidates.into_iter().find(|library| Path::new(library).is_file()).ok_or_else(|| {
        let hint = "install the package `faketime`, or set GRISTMILL_FAKETIME to the path of libfaketime.so.1";
        Problem::new("`sandbox.clock` needs libfaketime, which was not found").hint(hint).into()
    })
}
