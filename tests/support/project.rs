//! A throwaway workspace, and the real binary run on it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const GRISTMILL: &str = env!("CARGO_BIN_EXE_gristmill");

/// A REPL that runs each line as shell, after the version's own `lib.sh`.
const SHELL_REPL: &str = r#"#!/bin/sh
. "$(dirname "$0")/lib.sh"
while printf '> '; IFS= read -r line; do eval "$line"; done
exit 0
"#;

pub const TWO_VERSIONS: &str = "[[version]]\nname = 'old'\npath = 'old'\n\n[[version]]\nname = 'new'\npath = 'new'\n\n";
pub const SHELL_CLIENT: &str = "[client]\ncommand = '{version}/repl'\nprompt = '> $'\nfollowups = ['\\? $']\n";

pub struct Project {
    folder: TempDir,
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn empty() -> Self {
        Self { folder: tempfile::tempdir().unwrap() }
    }

    /// The versions `old` and `new` of the shell REPL, which start by running these lines of shell.
    pub fn shell(old: &str, new: &str) -> Self {
        let project = Self::empty();
        project.write("gristmill.toml", format!("{TWO_VERSIONS}{SHELL_CLIENT}"));
        for (version, library) in [("old", old), ("new", new)] {
            project.script(&format!("{version}/repl"), SHELL_REPL);
            project.write(&format!("{version}/lib.sh"), library);
        }
        project
    }

    /// As [`Self::shell`], with the one grain `g.gr`, which runs `old` on one version and `new` on the other.
    pub fn doing(old: &str, new: &str) -> Self {
        let project = Self::shell(&format!("go() {{ {old}\n}}"), &format!("go() {{ {new}\n}}"));
        project.grain("g", "go\n");
        project
    }

    /// A command whose versions are one script for `sh`, called `tool`, in which `$V` is `old` or `new`.
    pub fn tool(script: &str) -> Self {
        let project = Self::empty();
        project.write(
            "gristmill.toml",
            format!("{TWO_VERSIONS}[client]\nkind = 'command'\ncommand = '{{version}}/tool'\n"),
        );
        for version in ["old", "new"] {
            project.script(&format!("{version}/tool"), &format!("#!/bin/sh\nV={version}\n{script}\n"));
        }
        project
    }

    /// A full-screen program whose versions are one script for bash, in which `$V` is `old` or `new`. The terminal is raw,
    /// and `each_key COMMAND` runs that for each key, as `$key`, until `q`.
    pub fn screen(script: &str) -> Self {
        const START: &str =
            r#"stty raw -echo; each_key() { while IFS= read -rn1 key && [ "$key" != q ]; do "$@"; done; true; }"#;
        let project = Self::empty();
        project.write(
            "gristmill.toml",
            format!("{TWO_VERSIONS}[client]\nkind = 'screen'\ncommand = '{{version}}/show'\n"),
        );
        for version in ["old", "new"] {
            project.script(&format!("{version}/show"), &format!("#!/bin/bash\nV={version}\n{START}\n{script}\n"));
        }
        project
    }

    /// The built-in demo.
    pub fn demo() -> Self {
        let project = Self::empty();
        let unpacked = project.gristmill(&["demo", ".", "--no-open"]);
        assert_eq!(unpacked.code, 0, "{}", unpacked.stderr);
        project
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root().join(relative)
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn script(&self, relative: &str, text: &str) -> &Self {
        self.write(relative, text);
        fs::set_permissions(self.path(relative), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    pub fn grain(&self, name: &str, text: impl AsRef<[u8]>) -> &Self {
        self.write(&format!("universe/grains/{name}.gr"), text)
    }

    /// Adds lines to the end of `gristmill.toml`, which in a shell project is the `[client]` table.
    pub fn configure(&self, lines: &str) -> &Self {
        self.write("gristmill.toml", format!("{}{lines}\n", self.read("gristmill.toml")))
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(GRISTMILL);
        command.arg("-C").arg(self.root()).args(arguments).stdin(Stdio::null());
        command.env_remove("CLICOLOR_FORCE").env("XDG_CONFIG_HOME", self.path(".config"));
        command
    }

    pub fn gristmill(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments))
    }

    /// The one document that a command prints with `--format json`, and its exit code.
    pub fn json(&self, arguments: &[&str]) -> (Value, i32) {
        let output = Output::of(self.command(arguments).args(["--format", "json"]));
        (output.json(), output.code)
    }

    /// Runs a suite on `old` and `new`, and gives the report on that pair.
    pub fn run(&self, suite: &str) -> Value {
        let (report, _) = self.json(&["run", suite, "--versions", "old,new"]);
        assert!(report["pairs"][0].is_object(), "{report:#}");
        report["pairs"][0].clone()
    }

    /// Runs the one test `name` on `old` and `new`, and checks its outcome. Gives what `diff` then shows.
    #[track_caller]
    pub fn expect(&self, name: &str, outcome: &str) -> String {
        let pair = self.run(name);
        let shown = self.gristmill(&["diff", name]).stdout;
        assert_eq!(pair["tests"][0]["outcome"], outcome, "{shown}");
        shown
    }

    /// The transcripts of a test in the latest run.
    pub fn transcript(&self, name: &str) -> String {
        self.gristmill(&["diff", name, "--show", "transcript"]).stdout
    }
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).expect("Gristmill prints only UTF-8");
        let (stdout, stderr) = (text(output.stdout), text(output.stderr));
        assert!(!stderr.contains("panicked"), "{stderr}");
        Self { code: output.status.code().expect("Gristmill was not killed"), stdout, stderr }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }
}

/// The names of a pair's tests that have this outcome.
pub fn named(pair: &Value, outcome: &str) -> Vec<String> {
    let tests = pair["tests"].as_array().unwrap().iter().filter(|test| test["outcome"] == outcome);
    tests.map(|test| test["name"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
pub fn assert_contains(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
}

impl Project {
    /// Whether any live process was started from a file of this workspace.
    pub fn has_survivors(&self) -> bool {
        let root = self.root().canonicalize().unwrap();
        let command_lines =
            fs::read_dir("/proc").unwrap().flatten().filter_map(|it| fs::read(it.path().join("cmdline")).ok());
        let inside = format!("{}/", root.display());
        command_lines.into_iter().any(|line| String::from_utf8_lossy(&line).contains(&inside))
    }
}
