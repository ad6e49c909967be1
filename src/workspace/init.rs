//! A new workspace's `gristmill.toml`, from the answers to a few questions.

use std::fmt::Write as _;
use std::io::Write as _;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use toml_edit::Value;

pub use super::starter::STARTER;
use super::{CONFIG_FILE, Workspace, read_config};
use crate::model::{Context, Problem, Result, Trouble};

const VERSION: &str = "{version}";
const SHELL_PROMPTS: &str = "PS1 = '[$?] $ ', PS2 = '> '";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Preset {
    /// A program with a prompt of its own
    #[default]
    Repl,
    /// A server, and a client with a prompt
    Server,
    /// An ordinary command-line tool, run from a shell
    Cli,
}

/// The answers, as they were typed. An empty one was not given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub preset: Preset,
    pub command: String,
    pub server: String,
    /// Each a folder, a program, or a revision of `repo`.
    pub old: String,
    pub new: String,
    pub repo: String,
    pub build: String,
    pub prompt: String,
    pub followups: Vec<String>,
    /// Hides a prompt that differs between the versions.
    pub mask: Option<String>,
}

/// Where a version comes from.
enum Source {
    /// As it is to be written, and as it is found from here.
    Folder(PathBuf, PathBuf),
    /// The same, and the program's path within it.
    Program(PathBuf, PathBuf, String),
    /// A revision, and the repository as it is found from here.
    Git(String, PathBuf),
}

/// How one version is started.
#[derive(PartialEq)]
struct Commands {
    client: String,
    server: Option<String>,
    /// The members of a TOML table.
    env: Option<String>,
}

impl Plan {
    /// Whether the prompt has yet to be found, by watching the program.
    pub fn needs_watching(&self) -> bool {
        self.prompt.is_empty() && self.preset != Preset::Cli
    }

    /// The workspace that the plan makes at `root`, with nothing written.
    pub fn workspace(&self, root: &Path) -> Result<Workspace> {
        let workspace = Workspace::drafted(root, &self.text(root)?);
        Trouble::unless_empty(workspace.config_problems.clone()).map(|()| workspace)
    }

    /// The text of `gristmill.toml`. Relative paths start at `root`.
    pub fn text(&self, root: &Path) -> Result<String, Problem> {
        let versions = self.versions(root)?;
        let usual = &versions.last().expect("there is at least one").2;
        let mut text = String::from("# The versions, oldest first. {version} stands for the folder of each.\n");
        let mut line = |line: String| writeln!(text, "{line}").expect("a string takes any text");
        for (name, source, own) in &versions {
            line(format!("[[version]]\nname = {}", quoted(name)));
            line(match source {
                Source::Git(revision, _) => format!("git = {}", quoted(revision)),
                Source::Folder(path, _) | Source::Program(path, ..) => {
                    format!("path = {}", quoted(&path.to_string_lossy()))
                }
            });
            let client = (own.client != usual.client).then(|| format!("client = {}", quoted(&own.client)));
            let server = own.server.as_ref().filter(|_| own.server != usual.server);
            let env = own.env.as_ref().filter(|_| own.env != usual.env).map(|env| format!("env = {{ {env} }}"));
            let server = server.map(|server| format!("server = {}", quoted(server)));
            [client, server, env, Some(String::new())].into_iter().flatten().for_each(&mut line);
        }
        if !self.repo.is_empty() {
            line(format!("[build]\nrepo = {}", quoted(&self.repo)));
            let build =
                format!("# Run by sh in a clean checkout of each revision.\ncommand = {}\n", quoted(&self.build));
            line(if self.build.is_empty() { String::new() } else { build });
        }
        if let Some(server) = &usual.server {
            line(format!("[server]\n# It is ready once it listens on {{port}}.\ncommand = {}\n", quoted(server)));
        }
        line(format!(
            "[client]\n# Each test starts it afresh, in an empty folder.\ncommand = {}",
            quoted(&usual.client)
        ));
        if let Some(env) = &usual.env {
            line(format!("# The shell's prompt shows the exit status, so that it is compared.\nenv = {{ {env} }}"));
        }
        let is_cli = self.preset == Preset::Cli;
        let prompt = if is_cli && self.prompt.is_empty() { r"\[\d+\] \$ $" } else { &self.prompt };
        let followups = is_cli.then_some("^> $").into_iter().chain(self.followups.iter().map(String::as_str));
        line(format!("# Regexes: it waits for a command, or for the rest of one.\nprompt = {}", quoted(prompt)));
        line(format!("followups = [{}]", followups.map(quoted).collect::<Vec<_>>().join(", ")));
        if let Some(mask) = &self.mask {
            line(format!(
                "\n# The versions' prompts differ, which is not to count.\n[[mask]]\npattern = {}",
                quoted(mask)
            ));
        }
        Ok(text)
    }

    fn versions(&self, root: &Path) -> Result<Vec<(&'static str, Source, Commands)>, Problem> {
        if self.preset == Preset::Server && self.server.is_empty() {
            return Err(Problem::new("there is no command that starts the server"));
        }
        if self.command.is_empty() && self.preset != Preset::Cli {
            return Err(Problem::new("there is no command that starts the program"));
        }
        let mut named = vec![("old", self.old.clone()), ("new", self.new.clone())];
        named.retain(|(_, typed)| !typed.is_empty());
        if named.is_empty() {
            let missing = Problem::new("no version was named").hint("give the old one and the new one");
            named.push(("current", self.installed(root).into_iter().next().ok_or(missing)?));
        }
        let version = |(name, typed): (&'static str, String)| {
            let source = self.source(root, &typed)?;
            Ok((name, self.commands(&source, &typed)?, source))
        };
        named.into_iter().map(version).map(|it| it.map(|(name, commands, source)| (name, source, commands))).collect()
    }

    /// The command whose program a version stands for.
    fn main_command(&self) -> &str {
        if self.preset == Preset::Server { &self.server } else { &self.command }
    }

    /// The different programs that the command could mean here, the one that it does mean first.
    pub fn installed(&self, root: &Path) -> Vec<String> {
        let Some(program) = words(self.main_command()).ok().and_then(|words| words.into_iter().next()) else {
            return Vec::new();
        };
        if program.contains('/') {
            return Vec::from_iter(is_program(&from(root, &program)).then_some(program));
        }
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        let mut seen = std::collections::HashSet::new();
        let found = std::env::split_paths(&search_path).map(|folder| folder.join(&program));
        let found =
            found.filter(|path| path.is_absolute() && is_program(path) && seen.insert(path.canonicalize().ok()));
        found.map(|path| path.to_string_lossy().into_owned()).collect()
    }

    fn source(&self, root: &Path, typed: &str) -> Result<Source, Problem> {
        let path = from(root, typed);
        let is_explicit = typed.starts_with(['/', '.', '~']);
        if !self.repo.is_empty() && !is_explicit {
            return Ok(Source::Git(typed.to_owned(), from(root, &self.repo)));
        }
        if path.is_dir() {
            return Ok(Source::Folder(typed.into(), path));
        }
        let named = Self { preset: Preset::Repl, command: typed.to_owned(), ..Self::default() };
        let program = is_program(&path).then(|| typed.to_owned()).or_else(|| named.installed(root).into_iter().next());
        let program = program.ok_or_else(|| {
            Problem::new(format!("`{typed}` is not a folder or a program")).hint("a git revision needs a repository")
        })?;
        // A program in `bin` is part of the installation above, whose libraries belong to the version too.
        let program = Path::new(&program);
        let mut folder = program.parent().unwrap_or(program);
        if folder.ends_with("bin") && folder != Path::new("/bin") {
            folder = folder.parent().unwrap_or(folder);
        }
        let within = program.strip_prefix(folder).unwrap_or(program).to_string_lossy().into_owned();
        let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        Ok(Source::Program(folder.to_owned(), from(root, &folder.to_string_lossy()), within))
    }

    fn commands(&self, source: &Source, typed: &str) -> Result<Commands, Problem> {
        let main = self.main_command();
        // Without this check both versions could run the same installed program, and every test would be `same`.
        let absent = || {
            Problem::new(format!("`{typed}` holds nothing that `{main}` names"))
                .hint("write {version} in the command where the version's folder belongs")
        };
        if self.preset == Preset::Cli {
            let tool = match (main, source) {
                ("", Source::Program(.., within)) => format!("{VERSION}/{within}"),
                ("", _) => format!("{VERSION}/bin/"),
                _ => words(&in_version(main, source, true)?.ok_or_else(absent)?)?.remove(0),
            };
            let (folder, name) = tool.rsplit_once('/').filter(|_| tool.contains(VERSION)).ok_or_else(absent)?;
            if !main.is_empty() && file_name(&words(main)?[0]) != name {
                return Err(Problem::new(format!("the grains will call `{main}`, but `{typed}` has another name"))
                    .hint("give two folders that each hold the tool under that name"));
            }
            let path = quoted(&format!("{folder}:/usr/local/bin:/usr/bin:/bin"));
            return Ok(Commands {
                client: "/bin/sh".into(),
                server: None,
                env: Some(format!("PATH = {path}, {SHELL_PROMPTS}")),
            });
        }
        let started = in_version(main, source, true)?;
        if self.preset == Preset::Server {
            let client = in_version(&self.command, source, false)?;
            client.as_ref().or(started.as_ref()).ok_or_else(absent)?;
            let (client, server) = (client.unwrap_or(self.command.clone()), started.unwrap_or(self.server.clone()));
            return Ok(Commands { client, server: Some(server), env: None });
        }
        let client = started.ok_or_else(absent)?;
        // A shell's own prompt names the machine, the folder or its version.
        let (program, env) = (words(main)?.remove(0), Some(SHELL_PROMPTS.to_owned()));
        Ok(match file_name(&program) {
            "bash" if program == main => Commands { client: format!("{client} --norc"), server: None, env },
            "bash" | "sh" | "dash" | "ksh" => Commands { client, server: None, env },
            _ => Commands { client, server: None, env: None },
        })
    }
}

/// `command` with the first word that names a file of the version pointed at that file, if there is one.
fn in_version(command: &str, source: &Source, is_main: bool) -> Result<Option<String>, Problem> {
    if command.contains(VERSION) {
        return Ok(Some(command.to_owned()));
    }
    let mut words = words(command)?;
    let (Source::Folder(_, folder) | Source::Program(_, folder, _) | Source::Git(_, folder)) = source;
    let relative = |word: &str| word.strip_prefix("./").unwrap_or(word).to_owned();
    let held = words.iter().enumerate().find_map(|(index, word)| {
        let by_name = [format!("bin/{}", file_name(word)), file_name(word).to_owned()];
        let mut places = [relative(word)].into_iter().chain(by_name.into_iter().filter(|_| index == 0));
        places.find(|place| !place.starts_with('/') && folder.join(place).is_file()).map(|place| (index, place))
    });
    let found = match source {
        Source::Program(.., within) if is_main => Some((0, within.clone())),
        // What the build makes need not be in the repository yet.
        Source::Git(..) if held.is_none() && (is_main || words[0].starts_with("./")) => {
            (!words[0].starts_with('/')).then(|| (0, relative(&words[0])))
        }
        _ => held,
    };
    Ok(found.map(|(index, place)| {
        words[index] = format!("{VERSION}/{place}");
        let is_plain = |word: &str| !word.is_empty() && !word.contains([' ', '\t', '\n', '\'', '"', '\\', '#']);
        let quote = |word: &String| {
            if is_plain(word) { word.clone() } else { shlex::try_quote(word).unwrap_or_default().into_owned() }
        };
        words.iter().map(quote).collect::<Vec<_>>().join(" ")
    }))
}

/// There is at least one.
fn words(command: &str) -> Result<Vec<String>, Problem> {
    let words = shlex::split(command).ok_or_else(|| Problem::new(format!("a quote in `{command}` is never closed")))?;
    if words.is_empty() { Err(Problem::new("the command is empty")) } else { Ok(words) }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn from(root: &Path, typed: &str) -> PathBuf {
    read_config::located(root, typed.into()).unwrap_or_else(|_| root.join(typed))
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// Fails if `root` is a workspace already.
pub fn check_vacant(root: &Path) -> Result<(), Problem> {
    match root.join(CONFIG_FILE).symlink_metadata() {
        Ok(_) => Err(Problem::new(format!("there is already a {CONFIG_FILE} in {}", root.display()))
            .hint("nothing was overwritten; edit it, or delete it to start again")),
        Err(_) => Ok(()),
    }
}

/// Makes the `gristmill.toml` of `root`, whole or not at all, unless there is one.
pub fn create(root: &Path, text: &str) -> Result<()> {
    check_vacant(root)?;
    let write = || {
        let mut file = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(root)?;
        file.write_all(text.as_bytes())?;
        file.persist_noclobber(root.join(CONFIG_FILE)).map(drop).map_err(|failure| failure.error)
    };
    write().cannot("write in", root)
}
