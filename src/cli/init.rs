//! `gristmill init`, and what plain `gristmill` does outside a workspace.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};

use super::Format;
use super::context::{Invocation, tell, until_interrupted};
use super::demo::{has_terminal, open_workbench};
use crate::convert::{CONVERTED, FoundCorpus, FoundSuite, NewCorpus, Survey};
use crate::model::text::{counted, visible, visible_lines};
use crate::model::{Context, Problem, Result, Trouble};
use crate::report::Status;
use crate::run::{probe, set_up};
use crate::subject::demo;
use crate::tui::{self, Arrival};
use crate::workspace::config::Driver;
use crate::workspace::init::{self, Plan, Preset};
use crate::workspace::{CONFIG_FILE, Workspace};

/// Sets up a workspace for your program, and offers the tests that it finds. On a terminal it asks for what the flags leave out
#[derive(Args)]
pub(super) struct Init {
    /// The kind of program [default: repl, or server with --server, or screen if it is seen to be one]
    #[arg(long, value_enum)]
    preset: Option<Preset>,
    /// Starts the program, or its client. For the preset `cli`, it also gives the name that grains call
    #[arg(long, value_name = "CMD")]
    command: Option<String>,
    /// Starts the server, on {port}. Not for the preset `repl`
    #[arg(long, value_name = "CMD")]
    server: Option<String>,
    /// Succeeds once the server is ready [default: it listens on {port}]
    #[arg(long, value_name = "CMD", requires = "server")]
    ready: Option<String>,
    /// Makes the data that each test starts from, in {data}
    #[arg(long, value_name = "CMD")]
    prepare: Option<String>,
    /// The old version: a folder, a program, or a revision of --repo [default in a repository: HEAD]
    #[arg(long, value_name = "VERSION")]
    old: Option<String>,
    /// The new version [default in a repository: `.`, its working tree]
    #[arg(long, value_name = "VERSION")]
    new: Option<String>,
    /// The git repository of the versions
    #[arg(long, value_name = "DIR")]
    repo: Option<String>,
    /// Builds a revision, in a clean checkout [default: by the repository's files]
    #[arg(long, value_name = "CMD", requires = "repo")]
    build: Option<String>,
    /// Matches when the program waits for a command [default: found by watching it start]
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Matches when it waits for the rest of a command; may be repeated
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    followup: Vec<String>,
    /// Ask nothing and open nothing, even on a terminal
    #[arg(long)]
    no_open: bool,
}

impl Init {
    pub async fn execute(self, invocation: &Invocation) -> Result<Status> {
        let is_guided = has_terminal() && !self.no_open && invocation.format == Format::Text;
        let mut plan = self.into_plan()?;
        let root = folder(invocation)?;
        init::check_vacant(&root)?;
        let has_versions = !plan.old.is_empty() && !plan.new.is_empty();
        if !plan.command.is_empty() {
            plan.propose_from_repository(&root);
        }
        if !is_guided {
            return until_interrupted(write_and_report(plan, root, invocation)).await;
        }
        if plan.command.is_empty() || !has_versions {
            return arrive(tui::set_up(&root, Some(plan)).await?, root).await;
        }
        match until_interrupted(write_and_report(plan, root.clone(), invocation)).await? {
            Status::Clean => arrive(Ok(Arrival::Workspace), root).await,
            status => Ok(status),
        }
    }

    fn into_plan(self) -> Result<Plan> {
        let preset = self.preset.unwrap_or(if self.server.is_some() { Preset::Server } else { Preset::Repl });
        if self.server.is_some() && preset == Preset::Repl {
            return Err(Problem::new("only the presets `server`, `cli` and `screen` take --server").into());
        }
        if !preset.has_prompt() && (self.prompt.is_some() || !self.followup.is_empty()) {
            let flag = if self.prompt.is_some() { "--prompt" } else { "--followup" };
            let reason = if preset == Preset::Cli {
                "the preset `cli` runs a tool with no terminal"
            } else {
                "the preset `screen` waits for no prompt"
            };
            let problem = Problem::new(format!("{reason}, so it has no use for {flag}"));
            return Err(problem.hint("leave it out, or use the preset `repl` for a program with a prompt").into());
        }
        Ok(Plan {
            preset,
            command: self.command.unwrap_or_default(),
            server: self.server.unwrap_or_default(),
            ready: self.ready.unwrap_or_default(),
            prepare: self.prepare.unwrap_or_default(),
            old: self.old.unwrap_or_default(),
            new: self.new.unwrap_or_default(),
            repo: self.repo.unwrap_or_default(),
            build: self.build.unwrap_or_default(),
            prompt: self.prompt.unwrap_or_default(),
            followups: self.followup,
            ..Plan::default()
        })
    }
}

/// Plain `gristmill`.
pub(super) async fn open_or_offer(invocation: &Invocation) -> Result<Status> {
    match invocation.root() {
        Err(_) if has_terminal() && invocation.folder.as_ref().is_none_or(|folder| folder.is_dir()) => {
            let root = folder(invocation)?;
            arrive(tui::set_up(&root, None).await?, root).await
        }
        root => open_workbench(root?).await,
    }
}

fn folder(invocation: &Invocation) -> Result<PathBuf> {
    let folder = invocation.folder.clone().unwrap_or_else(|| ".".into());
    std::fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()).cannot("make", &folder)
}

async fn arrive(arrival: Result<Arrival, Status>, root: PathBuf) -> Result<Status> {
    match arrival {
        Err(status) => Ok(status),
        Ok(Arrival::Demo) => tui::open_demo(demo::unpack(&root.join(demo::DEFAULT_FOLDER))?).await,
        Ok(Arrival::Workspace) => tui::open_new(root).await,
    }
}

/// What to do in a new workspace.
fn advice(workspace: &Workspace, survey: &Survey) -> String {
    const RUN: &str = "`gristmill run NAME` compares the versions on it.";
    let recipe = &workspace.config.recipe;
    let found = found_advice(workspace, survey);
    let Driver::Command { name, .. } = &recipe.client.driver else {
        return format!("{found}Next: `gristmill record NAME` makes a test of what you type, and {RUN}");
    };
    let grains = workspace.config.paths.grains.display();
    let port = if recipe.server.is_some() { "\nIn both, the server's port is $port." } else { "" };
    format!(
        "{found}Next: write a script that calls `{name}` as {grains}/NAME.gr, or type some commands into `gristmill \
         record NAME`.{port}\nThen {RUN}"
    )
}

/// How to use the tests that the project already has.
fn found_advice(workspace: &Workspace, survey: &Survey) -> String {
    let mut lines = Vec::new();
    for suite in &survey.suites {
        let path = suite.path.to_string_lossy();
        let path = shlex::try_quote(&path).unwrap_or_default();
        let files = counted(suite.files, &format!("{} file", suite.format));
        lines.push(format!("Found {files}: gristmill convert {path} && gristmill run {CONVERTED}"));
    }
    let line = NewCorpus::usual_line(workspace);
    for FoundCorpus { glob, files } in &survey.corpora {
        lines.push(format!("Found {files} inputs: a grain of the lines `#@ each: {glob}` and `{line}` tests each"));
    }
    if let Some(command) = &survey.test_command {
        lines.push(format!("Found a test command: gristmill capture -- {command}"));
    }
    lines.iter().map(|line| visible(line) + "\n").collect()
}

fn survey_document(survey: &Survey) -> Value {
    let suite =
        |it: &FoundSuite| json!({"path": it.path.to_string_lossy(), "format": it.format.name(), "files": it.files});
    let corpus = |it: &FoundCorpus| json!({"glob": it.glob, "files": it.files});
    json!({
        "suites": survey.suites.iter().map(suite).collect::<Vec<_>>(),
        "corpora": survey.corpora.iter().map(corpus).collect::<Vec<_>>(),
        "test_command": survey.test_command,
    })
}

/// Writes what is known after a trial that failed, unless the answers themselves are at fault.
fn write_despite(mut trouble: Trouble, plan: Plan, root: &Path) -> Trouble {
    if set_up(root, &plan.with_guesses()).is_ok() {
        let written =
            Problem::new(format!("the trial failed, so {CONFIG_FILE} was written with a guess at the prompt"));
        trouble.0.push(written.hint("mend it there, and `gristmill check` tries each version again"));
    }
    trouble
}

async fn write_and_report(mut plan: Plan, root: PathBuf, invocation: &Invocation) -> Result<Status> {
    let mut survey = Survey::default();
    let next = if plan == Plan::default() {
        init::create(&root, init::STARTER)?;
        "It is a starter. Fill it in; `gristmill check` says what is missing.".to_owned()
    } else {
        if plan.needs_watching() {
            tell("watching the program start");
            let watched = probe(&root, &mut plan, |output| tell(visible_lines(output).trim_end())).await;
            if let Err(trouble) = watched {
                return Err(write_despite(trouble, plan, &root));
            }
        }
        set_up(&root, &plan)?;
        let workspace = plan.workspace(&root)?;
        survey = Survey::of(&workspace);
        advice(&workspace, &survey)
    };
    let text = crate::workspace::read_text(&root, CONFIG_FILE.as_ref())?;
    invocation.print(
        || json!({"workspace": root.to_string_lossy(), "config": text, "found": survey_document(&survey)}),
        |out| {
            let file = visible(root.join(CONFIG_FILE).as_os_str().as_encoded_bytes());
            writeln!(out, "Wrote {file}:\n\n{}\n{next}", visible_lines(&text))
        },
    )?;
    Ok(Status::Clean)
}
