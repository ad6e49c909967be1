//! A workspace beside a repository, with a home folder and git settings of its own.

use std::path::PathBuf;
use std::process::Command;

use crate::project::{Output, Project};

/// Runs its arguments as shell, in the folder of its version.
const TOOL: &str = "#!/bin/sh\ncd \"$(dirname \"$0\")\" && eval \"$@\"\n";
const GIT_SETTINGS: &str = "[user]\nname = Tester\nemail = tester@example.invalid\n[init]\ndefaultBranch = main\n";

pub struct Repo {
    pub project: Project,
    /// From the project's root.
    workspace: &'static str,
}

impl Repo {
    /// The repository `repo`, whose one commit `old` has `tool`, and `data` with the text `1`. The workspace is `qa`,
    /// and its one grain shows `data`.
    pub fn new() -> Self {
        Self::with_workspace("qa", "../repo")
    }

    /// As [`Self::new`], with the workspace in `repo/qa`.
    pub fn holding_workspace() -> Self {
        Self::with_workspace("repo/qa", "..")
    }

    fn with_workspace(workspace: &'static str, repo: &str) -> Self {
        let this = Self { project: Project::empty(), workspace };
        this.project.write("home/.gitconfig", GIT_SETTINGS).script("repo/tool", TOOL).write("repo/data", "1\n");
        this.builds(repo, "true").shows("cat data");
        this.sh("git init -q; commit old");
        this
    }

    /// Sets `build.repo` and `build.command`. Each build is counted.
    pub fn builds(&self, repo: &str, command: &str) -> &Self {
        let log = self.project.path("builds.log");
        let build = format!("[build]\nrepo = '{repo}'\ncommand = '''echo >> {}; {command}'''\n", log.display());
        self.project.write(&self.in_workspace("gristmill.toml"), format!("{CLIENT}{build}"));
        self
    }

    pub fn configure(&self, lines: &str) -> &Self {
        let file = self.in_workspace("gristmill.toml");
        self.project.write(&file, format!("{}{lines}\n", self.project.read(&file)));
        self
    }

    /// Has the one grain run `script` in the folder of the version.
    pub fn shows(&self, script: &str) -> &Self {
        self.project.write(&self.in_workspace("universe/grains/g.gr"), format!("tool '{script}'\n"));
        self
    }

    pub fn in_workspace(&self, relative: &str) -> String {
        format!("{}/{relative}", self.workspace)
    }

    fn isolated(&self, mut command: Command) -> Command {
        command.env("HOME", self.project.path("home")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env_remove("XDG_CACHE_HOME").env_remove("GIT_CONFIG_GLOBAL");
        command.env("XDG_CONFIG_HOME", self.project.path("home/.config"));
        command
    }

    /// Runs `script` in `repo`, where `commit TAG` commits everything and tags it. Gives what it prints.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let helpers = "commit() { git add -A; git commit -qm $1 --allow-empty; git tag -f $1 >/dev/null; }\n\
                       submodule() { git -c protocol.file.allow=always submodule -q \"$@\"; }";
        let mut command = self.isolated(Command::new("sh"));
        let output =
            Output::of(command.current_dir(self.project.path("repo")).arg("-ec").arg(format!("{helpers}\n{script}")));
        assert_eq!(output.code, 0, "{script}: {}", output.stderr);
        output.stdout
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.isolated(Command::new(crate::project::GRISTMILL));
        command.current_dir(self.project.path(self.workspace)).args(arguments).env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn gristmill(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments))
    }

    pub fn run(&self, versions: &str) -> Output {
        self.gristmill(&["run", "all", "--versions", versions])
    }

    /// Runs the grain on a pair, and checks its outcome.
    #[track_caller]
    pub fn expect(&self, versions: &str, outcome: &str) {
        let output = self.gristmill(&["run", "all", "--versions", versions, "--format", "json"]);
        let report = output.json();
        assert_eq!(report["pairs"][0]["tests"][0]["outcome"], outcome, "{}{}", output.stderr, self.transcript());
    }

    /// Checks that the run fails, and gives its complaint.
    #[track_caller]
    pub fn refusal(&self, versions: &str) -> String {
        let output = self.run(versions);
        assert_eq!(output.code, 2, "{}{}", output.stdout, output.stderr);
        output.stderr
    }

    pub fn transcript(&self) -> String {
        self.gristmill(&["diff", "g", "--show", "transcript"]).stdout
    }

    /// What `script` prints in the folder of `version`.
    #[track_caller]
    pub fn seen_in(&self, version: &str, script: &str) -> String {
        self.shows(&format!("({script}) > {} 2>&1", self.project.path("seen").display()));
        let output = self.run(version);
        assert_eq!(output.code, 0, "{}{}", output.stdout, output.stderr);
        let seen = self.project.read("seen");
        std::fs::remove_file(self.project.path("seen")).unwrap();
        seen
    }

    /// How often the build command has run since this was last asked.
    pub fn new_builds(&self) -> usize {
        let count = std::fs::read_to_string(self.project.path("builds.log")).unwrap_or_default().lines().count();
        self.project.write("builds.log", "");
        count
    }

    /// The folders of all builds, wherever they are.
    pub fn build_folders(&self) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(self.project.root()).into_iter().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_dir()).map(walkdir::DirEntry::into_path);
        let is_build = |name: &str| name.len() == 25 && name.as_bytes()[16] == b'-';
        folders.filter(|path| is_build(&path.file_name().unwrap().to_string_lossy())).collect()
    }

    /// The name, size and times of all that is in `repo`, with its `.git`.
    pub fn state(&self) -> String {
        self.sh("find . -printf '%p %s %T@ %C@\\n' | sort | cat -v")
    }
}

const CLIENT: &str = "[client]\nkind = 'command'\ncommand = '{version}/tool'\n";
