//! A new workspace's `gristmill.toml`, from the answers to a few questions.

mod known;
mod repository;
mod tool_name;

use std::io::Write as _;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use toml_edit::Value;

pub use self::known::Known;
pub use self::repository::test_command;
use super::config::WORKING_TREE;
pub use super::starter::STARTER;
use super::{CONFIG_FILE, Workspace, read_config};
use crate::model::{Context, Problem, Result, Trouble};

const VERSION: &str = "{version}";
/// Stands in for a prompt that was never seen.
const LIKELY_PROMPT: &str = "[>$#%] $";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Preset {
    /// A program with a prompt of its own
    #[default]
    Repl,
    /// A server, and a client with a prompt
    Server,
    /// An ordinary command-line tool, which grains call from scripts
    Cli,
    /// A program that draws on the whole terminal, such as an editor
    Screen,
}

impl Preset {
    pub fn has_prompt(self) -> bool {
        matches!(self, Self::Repl | Self::Server)
    }
}

/// The answers, as they were typed. An empty one was not given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub preset: Preset,
    pub command: String,
    pub server: String,
    /// Succeeds once the server is ready.
    pub ready: String,
    /// Makes the start state.
    pub prepare: String,
    /// Each a folder, a program, or a revision of `repo`.
    pub old: String,
    pub new: String,
    pub repo: String,
    pub build: String,
    pub prompt: String,
    pub followups: Vec<String>,
    /// Hides a prompt that differs between the versions.
    pub mask: Option<String>,
    /// The line that ends the program, if the end of input does not.
    pub quit: Option<String>,
    pub logout: Vec<Answer>,
}

/// A question's pattern, and the line to send there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub expect: String,
    pub send: String,
}

/// Where a version comes from.
enum Source {
    /// As it is to be written, and as it is found from here.
    Folder(PathBuf, PathBuf),
    /// The same, and the program's path within it.
    Program(PathBuf, PathBuf, String),
    Git {
        revision: String,
        /// As it is found from here.
        repo: PathBuf,
        build: String,
    },
}

/// How one version is started.
#[derive(PartialEq)]
struct Commands {
    client: String,
    server: Option<String>,
    ready: String,
    prepare: String,
}

struct PlannedVersion {
    name: &'static str,
    source: Source,
    commands: Commands,
}

impl PlannedVersion {
    /// Its table, with only those commands that are not the `usual` ones.
    fn table(&self, usual: &Commands) -> String {
        let own = &self.commands;
        let mut lines = vec!["[[version]]".to_owned(), setting("name", self.name)];
        lines.push(match &self.source {
            Source::Git { revision, .. } => setting("git", revision),
            Source::Folder(path, _) | Source::Program(path, ..) => setting("path", &path.to_string_lossy()),
        });
        if own.client != usual.client {
            lines.push(setting("client", &own.client));
        }
        if let Some(server) = own.server.as_ref().filter(|_| own.server != usual.server) {
            lines.push(setting("server", server));
        }
        if own.prepare != usual.prepare {
            lines.push(format!("prepare = [{}]", quoted(&own.prepare)));
        }
        lines.join("\n")
    }
}

impl Plan {
    /// Whether the prompt has yet to be found, by watching the program.
    pub fn needs_watching(&self) -> bool {
        self.prompt.is_empty() && self.preset.has_prompt()
    }

    /// What is known about the program, by its name.
    pub fn known(&self) -> Option<Known> {
        Known::of(&words(&self.command).ok()?)
    }

    /// The plan with guesses for what watching the program would have told.
    pub fn with_guesses(mut self) -> Self {
        let known = self.known().unwrap_or_default();
        if self.prompt.is_empty() {
            self.prompt = known.prompt.unwrap_or(LIKELY_PROMPT).to_owned();
        }
        if self.followups.is_empty() {
            self.followups = known.followups.iter().map(|followup| followup.to_string()).collect();
        }
        self
    }

    /// The workspace that the plan makes at `root`, with nothing written.
    pub fn workspace(&self, root: &Path) -> Result<Workspace> {
        let workspace = Workspace::drafted(root, &self.text(root)?);
        Trouble::unless_empty(workspace.config_problems.clone()).map(|()| workspace)
    }

    /// The text of `gristmill.toml`. Relative paths start at `root`.
    pub fn text(&self, root: &Path) -> Result<String, Problem> {
        let versions = self.versions(root)?;
        let usual = &versions.last().expect("there is at least one").commands;
        let mut tables: Vec<_> = versions.iter().map(|version| version.table(usual)).collect();
        if !self.repo.is_empty() {
            tables.push(self.build_table());
        }
        if self.has_server() && known::refuses_root(&words(&self.server)?[0]) {
            tables.push("[sandbox]\n# The server refuses to run as root.\nhide_root = true".to_owned());
        }
        if !usual.prepare.is_empty() {
            let comment = "# Run by sh, once for each version. Each test starts from what they leave in {data}.";
            tables.push(format!("[prepare]\n{comment}\ncommands = [{}]", quoted(&usual.prepare)));
        }
        if let Some(server) = &usual.server {
            tables.push(server_table(server, &usual.ready));
        }
        tables.push(match self.preset {
            Preset::Repl | Preset::Server => self.dialogue_table(usual),
            Preset::Cli => self.command_table(&versions, usual)?,
            Preset::Screen => self.screen_table(usual),
        });
        if let Some(mask) = &self.mask {
            let pattern = setting("pattern", mask);
            tables.push(format!("# The versions' prompts differ, which is not to count.\n[[mask]]\n{pattern}"));
        }
        Ok(format!(
            "# The versions, oldest first. {{version}} stands for the folder of each.\n{}\n",
            tables.join("\n\n")
        ))
    }

    fn build_table(&self) -> String {
        let mut lines = vec!["[build]".to_owned(), setting("repo", &self.repo)];
        if !self.build.is_empty() {
            lines.push("# Run by sh in a clean checkout of each revision.".to_owned());
            lines.push(setting("command", &self.build));
        }
        lines.join("\n")
    }

    fn dialogue_table(&self, usual: &Commands) -> String {
        let known = self.known().unwrap_or_default();
        let mut lines = vec!["[client]".to_owned(), self.start_comment(), setting("command", &usual.client)];
        if !known.env.is_empty() {
            lines.push(format!("# {}", known.comment));
            lines.push(format!("env = {{ {} }}", known.env.join(", ")));
        }
        lines.push("# Regexes: it waits for a command, or for the rest of one.".to_owned());
        lines.push(setting("prompt", &self.prompt));
        let followups: Vec<_> = self.followups.iter().map(|followup| quoted(followup)).collect();
        lines.push(format!("followups = [{}]", followups.join(", ")));
        if let Some(key) = known.unindent {
            lines.push(
                "# This key takes back the indentation that it adds, so a grain's own is what counts.".to_owned(),
            );
            lines.push(setting("unindent", key));
        }
        if let Some(quit) = &self.quit {
            lines.push(setting("quit", quit));
        }
        if !self.logout.is_empty() {
            let step = |it: &Answer| format!("{{ {}, {} }}", setting("expect", &it.expect), setting("send", &it.send));
            lines.push(format!("logout = [{}]", self.logout.iter().map(step).collect::<Vec<_>>().join(", ")));
        }
        lines.join("\n")
    }

    fn screen_table(&self, usual: &Commands) -> String {
        let mut lines = vec!["[client]".to_owned()];
        lines.push(
            "# Each line of a grain is keys, such as `ihello<Esc>`, after which the screen is compared.".to_owned(),
        );
        lines.extend([setting("kind", "screen"), self.start_comment(), setting("command", &usual.client)]);
        if let Some(quit) = self.known().and_then(|known| known.quit) {
            lines.push(setting("quit", quit));
        }
        lines.join("\n")
    }

    fn start_comment(&self) -> String {
        let folder = if self.prepare.is_empty() { "an empty folder" } else { "a copy of the prepared folder" };
        format!("# Each test starts it afresh, in {folder}.")
    }

    fn command_table(&self, versions: &[PlannedVersion], usual: &Commands) -> Result<String, Problem> {
        let started = words(&usual.client)?;
        let name = if self.command.is_empty() {
            let commands = versions.iter().map(|version| words(&version.commands.client));
            tool_name::of_programs(&commands.collect::<Result<Vec<_>, _>>()?)
        } else {
            tool_name::of_command(&words(&self.command)?, &started)
        };
        let mut lines = vec!["[client]".to_owned(), setting("kind", "command")];
        lines.push(format!("# A grain is a script for sh, in which `{name}` runs this."));
        lines.push(setting("command", &usual.client));
        let programs_differ = versions.iter().any(|version| version.commands.client != usual.client);
        if name != file_name(&started[0]) || programs_differ {
            lines.push(setting("name", &name));
        }
        Ok(lines.join("\n"))
    }

    fn versions(&self, root: &Path) -> Result<Vec<PlannedVersion>, Problem> {
        if self.preset == Preset::Server && self.server.is_empty() {
            return Err(Problem::new("there is no command that starts the server"));
        }
        if !self.ready.is_empty() && !self.has_server() {
            return Err(Problem::new("there is a command that tells when the server is ready, and no server"));
        }
        // Two programs say by themselves what the tool is.
        if self.command.is_empty() && (self.preset != Preset::Cli || self.has_server()) {
            return Err(Problem::new("there is no command that starts the program"));
        }
        let mut named = vec![("old", self.old.clone()), ("new", self.new.clone())];
        named.retain(|(_, typed)| !typed.is_empty());
        if named.is_empty() {
            let missing = Problem::new("no version was named").hint("give the old one and the new one");
            named.push(("current", self.installed(root).into_iter().next().ok_or(missing)?));
        }
        let mut versions = Vec::new();
        for (name, typed) in named {
            let source = self.source(root, &typed)?;
            let commands = self.commands(&source, &typed)?;
            versions.push(PlannedVersion { name, source, commands });
        }
        Ok(versions)
    }

    /// The command whose program a version stands for.
    fn main_command(&self) -> &str {
        if self.has_server() { &self.server } else { &self.command }
    }

    fn has_server(&self) -> bool {
        self.preset != Preset::Repl && !self.server.is_empty()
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
        let is_explicit = typed.starts_with(['/', '.', '~']) && typed != WORKING_TREE;
        if !self.repo.is_empty() && !is_explicit {
            return Ok(Source::Git {
                revision: typed.to_owned(),
                repo: from(root, &self.repo),
                build: self.build.clone(),
            });
        }
        if path.is_dir() {
            return Ok(Source::Folder(typed.into(), path));
        }
        let is_script = path.is_file() && words(self.main_command()).is_ok_and(|it| script_like(&it, typed).is_some());
        let named = Self { preset: Preset::Repl, command: typed.to_owned(), ..Self::default() };
        let program = if is_script || is_program(&path) {
            Some(typed.to_owned())
        } else {
            named.installed(root).into_iter().next()
        };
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
        let ready = script_in_version(&self.ready, source);
        let prepare = script_in_version(&self.prepare, source);
        // Without this check both versions could run the same installed program, and every test would be `same`.
        let absent = || {
            let hint = if self.preset == Preset::Cli && !self.has_server() {
                "give the program itself, or write {version} in the command where the version's folder belongs; if \
                 the versions are of a server, give its command too"
            } else {
                "write {version} in the command where the version's folder belongs"
            };
            Problem::new(format!("`{typed}` holds nothing that `{main}` names")).hint(hint)
        };
        if self.has_server() {
            let tool = words(&self.command)?.remove(0);
            let is_client = matches!(source, Source::Program(.., within) if file_name(within) == file_name(&tool));
            let server = in_version(&self.server, source, !is_client)?;
            let client = in_version(&self.command, source, is_client)?;
            if server.is_none() && client.is_none() {
                return Err(absent());
            }
            let client = self.with_known_arguments(client.unwrap_or_else(|| self.command.clone()));
            let server = server.unwrap_or_else(|| self.server.clone());
            return Ok(Commands { client, server: Some(server), ready, prepare });
        }
        let command = match source {
            Source::Program(..) if main.is_empty() => "program",
            _ if main.is_empty() => {
                return Err(Problem::new(format!("nothing says which program of `{typed}` to run"))
                    .hint("give the tool's name as the command"));
            }
            _ => main,
        };
        let client = in_version(command, source, true)?.ok_or_else(absent)?;
        Ok(Commands { client: self.with_known_arguments(client), server: None, ready, prepare })
    }

    fn with_known_arguments(&self, client: String) -> String {
        let known = self.known().filter(|known| self.preset.has_prompt() && !known.arguments.is_empty());
        let Some(known) = known else { return client };
        // Options come before the tester's own arguments, which may end in a script or in `--args`.
        let ends_program = |at: &usize| shlex::split(&client[..*at]).is_some_and(|words| words.len() == 1);
        let end = client.match_indices(' ').map(|(at, _)| at).find(ends_program).unwrap_or(client.len());
        format!("{} {}{}", &client[..end], known.arguments, &client[end..])
    }
}

fn server_table(command: &str, ready: &str) -> String {
    if ready.is_empty() {
        format!("[server]\n# It is ready once it listens on {{port}}.\n{}", setting("command", command))
    } else {
        format!("[server]\n{}\nready = {{ {} }}", setting("command", command), setting("command", ready))
    }
}

/// A line for `sh`, whose first word is the version's own program if it has one of that name.
fn script_in_version(script: &str, source: &Source) -> String {
    let (Source::Folder(_, folder) | Source::Program(_, folder, _) | Source::Git { repo: folder, .. }) = source;
    let program = script.split_whitespace().next().unwrap_or_default();
    let places = [format!("bin/{program}"), program.trim_start_matches("./").to_owned()];
    match places.iter().find(|place| !program.starts_with('/') && is_program(&folder.join(place))) {
        Some(place) => script.replacen(program, &format!("{VERSION}/{place}"), 1),
        None => script.to_owned(),
    }
}

/// `command` with the first word that names a file of the version pointed at that file, if there is one.
fn in_version(command: &str, source: &Source, is_main: bool) -> Result<Option<String>, Problem> {
    if command.contains(VERSION) {
        return Ok(Some(command.to_owned()));
    }
    let mut words = words(command)?;
    let (Source::Folder(_, folder) | Source::Program(_, folder, _) | Source::Git { repo: folder, .. }) = source;
    let relative = |word: &str| word.strip_prefix("./").unwrap_or(word).to_owned();
    let held = words.iter().enumerate().find_map(|(index, word)| {
        let by_name = [format!("bin/{}", file_name(word)), file_name(word).to_owned()];
        let mut places = [relative(word)].into_iter().chain(by_name.into_iter().filter(|_| index == 0));
        places.find(|place| !place.starts_with('/') && folder.join(place).is_file()).map(|place| (index, place))
    });
    let found = match source {
        Source::Program(.., within) if is_main => Some((script_like(&words, within).unwrap_or(0), within.clone())),
        // What the build makes need not be in the repository yet.
        Source::Git { build, .. } if held.is_none() && (is_main || words[0].starts_with("./")) => {
            (!words[0].starts_with('/')).then(|| (0, relative(&repository::built_path(build, &words[0]))))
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

/// The index of the argument that the script `file` would stand for, as `old/tool.py` does in `python3 tool.py`.
fn script_like(words: &[String], file: &str) -> Option<usize> {
    // What follows the dot of `python3.11` is no extension.
    let extension = |word: &str| {
        let (_, extension) = file_name(word).rsplit_once('.')?;
        extension.starts_with(char::is_alphabetic).then(|| extension.to_owned())
    };
    let wanted = extension(file)?;
    let first_of_its_kind = words.iter().position(|word| extension(word).as_ref() == Some(&wanted));
    first_of_its_kind.filter(|index| *index > 0)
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

fn setting(key: &str, value: &str) -> String {
    format!("{key} = {}", quoted(value))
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
