//! From the text of `gristmill.toml` to a [`Config`] and its problems.

use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::signal::Signal;

use super::config::{
    Build, Config, Coverage, CoverageBuild, DeclaredUser, Driver, Environment, Origin, Password, Paths, Prepare,
    Prompt, Ready, Recipe, Sandbox, Server, Version, WORKING_TREE,
};
use super::files::is_plain_relative;
use super::formats::{parse_duration, parse_suite};
use super::read_client::read_client;
use super::read_rules::{globs, pattern, read_compared, read_rules};
use super::read_views::read_views;
use super::starter::unfinished_starter;
use super::{CONFIG_FILE, Section, TomlReader, read_text};
use crate::model::Placeholder::{self, Data, Password as Secret, Port, User, Version as Folder, Workspace};
use crate::model::{Location, Problem, Role, Rules, Secrets, ShellLine, Template, Words};

const IN_BUILD: &[Placeholder] = &[Folder, Workspace];
const IN_SESSION: &[Placeholder] = &[Folder, Workspace, Data, Port, User, Secret];
pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) fn read(root: &Path, text: &str) -> (Config, Vec<Problem>) {
    let (mut config, mut problems) = TomlReader::read(Path::new(CONFIG_FILE), text, |top| read_top(root, top));
    if let Some(file) = config.paths.versions.clone() {
        problems.extend(add_listed_versions(root, &file, &mut config));
    }
    (config, unfinished_starter(text).map_or(problems, |problem| vec![problem]))
}

fn read_top(root: &Path, top: &mut Section) -> Config {
    let paths = top.table("paths", read_paths);
    let build = top.table("build", |build| read_build(root, build));
    let coverage = top.table("coverage", |coverage| Coverage {
        command: coverage.parsed("command", shell_line(IN_BUILD)),
        ignore: globs(coverage, "ignore"),
        uninstrumented: coverage.each("uninstrumented", role),
    });
    let (fixture, ignore) = top.table("data", |data| {
        (data.parsed("fixture", |path| existing_folder(located(root, path)?)), globs(data, "ignore"))
    });
    let (client, env) = top.table("client", |client| (read_client(client), read_env(client)));
    let (sandbox, frozen_clock) =
        top.table("sandbox", |sandbox| (read_sandbox(sandbox), sandbox.parsed("clock", clock)));
    let views = read_views(top);
    let recipe = Recipe {
        client,
        server: top.optional_table("server", read_server),
        prepare: top.table("prepare", |prepare| Prepare {
            fixture,
            commands: prepare.each("commands", shell_line(IN_SESSION)),
            test: prepare.get("test"),
            timeout: timeout(prepare, Duration::from_secs(60)),
        }),
        views: views.of_files,
        live_views: views.live,
        env,
        frozen_clock,
        file: None,
    };
    if recipe.server.as_ref().is_some_and(|server| matches!(server.ready, Ready::Port))
        && !recipe.uses(Port)
        && sandbox.port.is_none()
    {
        let hint = "pass it {port}, or set `server.ready`, or `sandbox.port` for a fixed one";
        top.report("server", Problem::new("the server is never told which port to listen on").hint(hint));
    }
    if paths.versions.is_none() && build.repo.is_none() {
        top.require("version");
    }
    let versions =
        read_distinct(top, "version", |it| read_version(root, it, &recipe, (&build, &coverage)), |it| &it.name);
    let users = read_distinct(top, "user", read_user, |user| &user.name);
    if users.iter().filter(|user| user.is_default).count() > 1 {
        top.report("user", Problem::new("more than one user is the default"));
    }
    let read_delivery = |section: &mut Section| super::delivery::read(root, section, recipe.server.is_some());
    let configurations = top.optional_table("configurations", read_delivery).flatten();
    let compared = top.table("compare", |compare| read_compared(compare, recipe.client.kind()));
    let rules =
        Rules { ignore, viewed_live: views.viewed_live, compared, ..read_rules(top) }.with_secrets(secrets_of(&users));
    Config { configurations, paths, versions, build, coverage, recipe, users, sandbox, rules }
}

/// The default user comes first. A password whose variable is not set cannot be hidden, and is given to no subject.
fn secrets_of(users: &[DeclaredUser]) -> Secrets {
    let default_first = users.iter().filter(|user| user.is_default).chain(users);
    let known: Vec<_> = default_first.filter_map(|user| user.with_password().ok()).collect();
    Secrets::default().with(&known)
}

/// Reads the tables at `key`, whose names must differ.
pub(super) fn read_distinct<T>(
    top: &mut Section,
    key: &'static str,
    read: impl Fn(&mut Section) -> Option<T>,
    name_of: impl Fn(&T) -> &String,
) -> Vec<T> {
    let mut names = Vec::new();
    top.tables(key, |table| {
        let item = read(table)?;
        if names.contains(name_of(&item)) {
            table.report("name", Problem::new(format!("there is already a {key} named `{}`", name_of(&item))));
        }
        names.push(name_of(&item).clone());
        Some(item)
    })
}

fn read_paths(paths: &mut Section) -> Paths {
    let mut path = |key| {
        paths.parsed(key, |path: PathBuf| {
            if is_plain_relative(&path) {
                Ok(path.strip_prefix(".").unwrap_or(&path).to_owned())
            } else {
                Err(Problem::new("this path leads out of the workspace").hint("name a folder inside it"))
            }
        })
    };
    let universe = path("universe").unwrap_or_else(|| "universe".into());
    let grains = path("grains").unwrap_or_else(|| universe.join("grains"));
    let suites = path("suites").unwrap_or_else(|| "suites".into());
    let specs = path("specs").unwrap_or_else(|| "specs".into());
    Paths { universe, grains, suites, specs, versions: path("versions") }
}

fn read_build(root: &Path, build: &mut Section) -> Build {
    let repo = build.parsed("repo", |path| located(root, path));
    let command = build.parsed("command", shell_line(IN_BUILD));
    if command.is_some() && !build.has("repo") {
        let problem = Problem::new("`build.command` would never run, since only versions of `build.repo` are built");
        build.report("command", problem.hint("set `repo`, or remove the command"));
    }
    Build { repo, command }
}

fn read_server(server: &mut Section) -> Server {
    let ready = server.table("ready", |ready| {
        let checks = [
            ready.parsed("output", pattern).map(Ready::Output),
            ready.parsed("file", template).map(Ready::File),
            ready.parsed("socket", template).map(Ready::Socket),
            ready.parsed("command", shell_line(IN_SESSION)).map(Ready::Command),
        ];
        if checks.iter().flatten().count() > 1 {
            ready.report("", Problem::new("`ready` takes one of `output`, `file`, `socket` and `command`"));
        }
        checks.into_iter().flatten().next().unwrap_or(Ready::Port)
    });
    Server {
        command: server.require("command").parsed("command", words).unwrap_or_default(),
        ready,
        stop: server.parsed("stop", shell_line(IN_SESSION)),
        stop_signal: server.parsed("stop_signal", signal).unwrap_or(Signal::SIGTERM) as i32,
        timeout: timeout(server, DEFAULT_TIMEOUT),
        env: read_env(server),
    }
}

fn read_env(section: &mut Section) -> Environment {
    let variables = section.entries("env", |name, value| {
        if name.is_empty() || name.contains(['=', '\0']) {
            Err(Problem::new(format!("`{name}` cannot be the name of a variable")))
        } else {
            Ok((name.to_owned(), template(value)?))
        }
    });
    variables.into_iter().collect()
}

fn read_sandbox(sandbox: &mut Section) -> Sandbox {
    let namespaces = sandbox.get("namespaces").unwrap_or(false);
    for key in ["port", "data_at"].into_iter().filter(|key| !namespaces && sandbox.has(key)) {
        let problem = Problem::new(format!("`sandbox.{key}` would be shared by all sessions"));
        sandbox.report(key, problem.hint("add `namespaces = true`"));
    }
    let data_at = sandbox.parsed("data_at", |path: PathBuf| match path.strip_prefix("/") {
        Ok(below) if is_plain_relative(below) && path.parent().is_some() => Ok(path),
        _ => Err(Problem::new("`data_at` must be an absolute path below /")),
    });
    let port = sandbox.get("port");
    let writable = sandbox.each("writable", writable_entry);
    let redirect_home = sandbox.get("redirect_home").unwrap_or(true);
    let hide_root = sandbox.get("hide_root").unwrap_or(false);
    Sandbox { namespaces, port, data_at, is_confined: false, writable, redirect_home, hide_root }
}

fn writable_entry(entry: String) -> Result<PathBuf, Problem> {
    if entry.is_empty() || entry.starts_with('$') || entry.contains('*') {
        let problem = Problem::new("this is not the path of a file or a folder");
        return Err(problem.hint("write it with no variable or glob, as in \"~/.cache/tool\""));
    }
    Ok(entry.into())
}

fn read_user(user: &mut Section) -> Option<DeclaredUser> {
    let password = match (user.get("password"), user.get("password_env")) {
        (Some(_), Some(_)) => {
            user.report("password_env", Problem::new("a user takes `password` or `password_env`, not both"));
            Password::Written(String::new())
        }
        (None, Some(variable)) => Password::Variable(variable, user.location("password_env")),
        (password, None) => Password::Written(password.unwrap_or_default()),
    };
    let is_default = user.get("default").unwrap_or(false);
    Some(DeclaredUser { name: user.require("name").get("name")?, password, is_default })
}

fn read_version(
    root: &Path,
    version: &mut Section,
    recipe: &Recipe,
    (build, coverage): (&Build, &Coverage),
) -> Option<Version> {
    let name = version.require("name").parsed("name", |name: String| {
        if name.is_empty() || name.contains(',') {
            Err(Problem::new("a version's name cannot be empty or hold a comma"))
        } else {
            Ok(name)
        }
    });
    let recipe = with_overrides(version, recipe.clone());
    let build_command = version.parsed("build", shell_line(IN_BUILD)).or_else(|| build.command.clone());
    let (key, origin) = match (version.parsed("path", |path| located(root, path)), version.get::<String>("git")) {
        (Some(folder), None) => ("path", Origin::Folder(folder)),
        (None, Some(revision)) => ("git", Origin::in_repo(&revision)),
        (Some(folder), Some(_)) => {
            version.report("git", Problem::new("a version takes `path` or `git`, not both"));
            ("path", Origin::Folder(folder))
        }
        (None, None) => {
            if !version.has("git") {
                version.require("path");
            }
            ("path", Origin::Folder(root.to_owned()))
        }
    };
    if key == "git" && build.repo.is_none() {
        version.report(key, Problem::new("a git version needs a repository").hint("set `repo` under [build]"));
    }
    if key == "path" && version.has("build") {
        let problem = Problem::new("Gristmill does not build a version with `path`");
        let hint = "build it yourself, or set `repo` under [build] and write `git = \".\"` for its working tree";
        version.report("build", problem.hint(hint));
    }
    let [source, instrumented, objects] =
        ["source", "instrumented", "objects"].map(|key| version.parsed(key, |path| located(root, path)));
    let command = version.parsed("coverage", shell_line(IN_BUILD)).or_else(|| coverage.command.clone());
    let unfit: &[&str] = if key == "git" { &["source", "instrumented", "objects"] } else { &["coverage"] };
    for unfit in unfit.iter().filter(|unfit| version.has(unfit)) {
        version.report(unfit, Problem::new(format!("a version with `{key}` has no use for `{unfit}`")));
    }
    let coverage = CoverageBuild { command, source, instrumented, objects };
    Some(Version { name: name?, origin, recipe, build_command, coverage, location: Some(version.location(key)) })
}

fn with_overrides(version: &mut Section, mut recipe: Recipe) -> Recipe {
    let env = read_env(version);
    if let Some(command) = version.parsed("client", words) {
        recipe.client.command = command;
    }
    match (version.parsed("prompt", prompt), &mut recipe.client.driver) {
        (Some(prompt), Driver::Dialogue(dialogue)) => dialogue.prompt = prompt,
        (Some(_), Driver::Command { .. }) => version.report("prompt", Problem::new("a command has no prompt")),
        (Some(_), Driver::Screen(_)) => version.report("prompt", Problem::new("a screen has no prompt")),
        (None, _) => {}
    }
    match (version.parsed("server", words), &mut recipe.server) {
        (Some(command), Some(server)) => server.command = command,
        (Some(_), None) => version.report("server", Problem::new("there is no [server] to override")),
        (None, _) => {}
    }
    let commands = version.each("prepare", shell_line(IN_SESSION));
    if version.has("prepare") {
        recipe.prepare.commands = commands;
    }
    if let Some(server) = &mut recipe.server {
        server.env.retain(|name, _| !env.contains_key(name));
    }
    recipe.env.extend(env);
    recipe
}

/// Adds the versions that `file` lists, one a line, in its order and before any others.
fn add_listed_versions(root: &Path, file: &Path, config: &mut Config) -> Vec<Problem> {
    let (lines, problems) = match read_text(root, file) {
        Ok(text) => parse_suite(file, &text),
        Err(trouble) => return trouble.0,
    };
    let mut listed: Vec<Version> = Vec::new();
    for line in lines {
        if let Some(declared) = config.versions.iter().position(|version| version.name == line.entry) {
            listed.push(config.versions.remove(declared));
        } else if listed.iter().all(|version| version.name != line.entry) {
            let folder = root.join(&line.entry);
            let is_folder = (folder.is_dir() && line.entry != WORKING_TREE) || config.build.repo.is_none();
            let origin = if is_folder { Origin::Folder(folder) } else { Origin::in_repo(&line.entry) };
            let location = Some(Location::of_line(file, line.line, &line.entry));
            listed.push(Version { location, ..config.plain_version(&line.entry, origin) });
        }
    }
    config.versions.splice(0..0, listed);
    problems
}

/// A path as written: absolute, from the home folder, or from the workspace.
pub(super) fn located(root: &Path, path: PathBuf) -> Result<PathBuf, Problem> {
    match path.strip_prefix("~") {
        Ok(below) => Ok(std::env::home_dir().ok_or_else(|| Problem::new("there is no home folder"))?.join(below)),
        Err(_) => Ok(root.join(path)),
    }
}

fn existing_folder(path: PathBuf) -> Result<PathBuf, Problem> {
    path.canonicalize()
        .ok()
        .filter(|path| path.is_dir())
        .ok_or_else(|| Problem::new(format!("there is no folder {}", path.display())))
}

pub(super) fn timeout(section: &mut Section, default: Duration) -> Duration {
    section.parsed("timeout", |text: String| parse_duration(&text)).unwrap_or(default)
}

fn signal(name: String) -> Result<Signal, Problem> {
    let full = format!("SIG{}", name.to_uppercase().trim_start_matches("SIG"));
    full.parse().map_err(|_| Problem::unknown("signal", &full, Signal::iterator().map(Signal::as_str)))
}

fn role(name: String) -> Result<Role, Problem> {
    match name.as_str() {
        "client" => Ok(Role::Client),
        "server" => Ok(Role::Server),
        _ => Err(Problem::unknown("process", &name, ["client", "server"])),
    }
}

fn clock(time: String) -> Result<String, Problem> {
    let parsed = time.parse::<jiff::civil::DateTime>().map_err(|_| {
        Problem::new(format!("`{time}` is not a date and time")).hint("for example \"2024-01-01 12:00:00\"")
    });
    Ok(parsed?.strftime("%Y-%m-%d %H:%M:%S").to_string())
}

pub(super) fn words(source: String) -> Result<Words, Problem> {
    Words::parse(&source, IN_SESSION)
}

pub(super) fn template(source: String) -> Result<Template, Problem> {
    Template::parse(&source, IN_SESSION)
}

fn shell_line(allowed: &[Placeholder]) -> impl Fn(String) -> Result<ShellLine, Problem> {
    move |source| ShellLine::parse(&source, allowed)
}

pub(super) fn prompt(source: String) -> Result<Prompt, Problem> {
    Prompt::new(&source)
}
