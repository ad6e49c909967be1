//! The driver of plain commands. Each grain is a script for one `sh`, which has pipes and no terminal.
//!
//! A shell hides how the programs in a pipeline end, so the subject's name stands for a wrapper that reports each call.

mod calls;
mod complaints;
pub mod launcher;
mod lone_call;
mod pipes;
pub mod relay;
mod running;
mod script;

use std::path::{Path, PathBuf};

use rustix::fs::Access;

use self::lone_call::{CallInput, LoneCall};
pub(super) use self::pipes::Pipes;
use self::running::Running;
use self::script::Route;
use super::driver::Next;
use super::find_program;
use super::keeper::{Feed, Pid, Spawn};
use super::state::{Halt, SessionState};
use super::timeout::Deadline;
use crate::inputs::script_words;
use crate::model::{Context, Exchange, Exit, Grain, Output, Placeholder, Sent, Streams, User, Values};
use crate::workspace::config::{self, Driver, Environment};

pub(super) struct CommandDriver<'a> {
    name: &'a str,
    user: &'a User,
    /// The subject's command for `user`, with the full path of its program. Empty until the start.
    words: Vec<String>,
    shell: Option<Shell>,
}

struct Shell {
    pid: Pid,
    /// What it has been told to call the subject by.
    definition: String,
    /// It never goes back to an earlier one, since later grains may use what a grain has set up.
    route: Route,
}

struct StartedCall {
    pid: Pid,
    arguments: Vec<String>,
}

impl<'a> CommandDriver<'a> {
    pub fn new(name: &'a str, user: &'a User) -> Self {
        Self { name, user, words: Vec::new(), shell: None }
    }

    pub fn pid(&self) -> Option<Pid> {
        self.shell.as_ref().map(|shell| shell.pid)
    }

    /// Finds the subject. The shell starts with its first grain, and stays when the user changes.
    pub fn start(&mut self, state: &mut SessionState<'_>, user: &'a User) -> Result<(), Halt> {
        if self.user == user && !self.words.is_empty() {
            return Ok(());
        }
        if self.words.is_empty() {
            state.sandbox.renew_pipes(self.name)?;
            self.name.clone_into(&mut state.places.program);
        }
        self.user = user;
        let values = state.setup.values(&state.places, user);
        self.words = state.setup.recipe.client.command.fill(&values);
        let program = locate(&self.words[0], state, &values).map_err(Halt::failed_start)?;
        self.words[0] = program.to_string_lossy().into_owned();
        Ok(state.sandbox.pipes()?.tell_relay(&self.words).context("cannot write in a sandbox")?)
    }

    pub async fn step(
        &mut self,
        state: &mut SessionState<'_>,
        grain: &Grain,
        file: Option<&str>,
        next: Next,
    ) -> Result<(), Halt> {
        state.sandbox.check_leave()?;
        let mut values = state.setup.values(&state.places, self.user);
        if let Some(file) = file {
            let path = format!("{}/{file}", values.get(Placeholder::Data));
            values = values.with(Placeholder::File, path);
        }
        let script = grain.script();
        let mut exchange = Exchange::new(Sent::Script(script.clone()), Output::Streams(Streams::default()));
        if let Some(live) = state.live {
            live.begin_script(exchange.clone());
        }
        let deadline = Deadline::after(grain.timeout.unwrap_or(state.setup.recipe.client.timeout));
        // No grain has set anything up in a shell, and none will need what this one sets up.
        let is_alone = self.shell.is_none() && next == Next::Nothing;
        let lone_call = if is_alone { self.start_lone_call(state, &script, &values).await? } else { None };
        let (process, input) = match &lone_call {
            Some(started) => (started.pid, String::new()),
            None => self.prepare_shell(state, &script, &values, next).await?,
        };
        let mut running = Running::new(input.as_bytes(), next, script::has_background(&script));
        let mut outcome = running.wait_for_end(state, process, deadline).await;
        if let Some(started) = &lone_call {
            outcome = outcome.map(|exit| running.calls.add_lone_call(&started.arguments, exit));
        }
        if outcome.is_ok() && next == Next::Nothing {
            outcome = running.linger(state).await.and(outcome);
        }
        state.sandbox.pipes()?.stop_watching();

        let has_shell_ended = !running.is_shell_ready();
        exchange.exit = outcome.as_ref().ok().copied();
        let mut streams = running.into_streams();
        let has_failed = exchange.exit.is_some_and(|exit| exit != Exit::SUCCESS);
        if has_failed && complaints::is_cut_short(&script, self.name, streams.calls.len()) {
            streams.fault.get_or_insert_with(|| "`set -e` stopped it before a call of the subject".to_owned());
        }
        exchange.output = Output::Streams(streams);
        if let Some(live) = state.live {
            live.complete(&exchange);
        }
        state.exchanges.push(exchange);
        if has_shell_ended {
            self.shell = None;
        }
        if outcome.is_ok() && has_shell_ended && next != Next::Nothing {
            state.record(Exchange::note("the shell ended, so the next grain gets a new one"));
        }
        outcome.map(drop)
    }

    /// None if `script` needs a shell, or if the call cannot be started, since a shell says best why not.
    async fn start_lone_call(
        &self,
        state: &mut SessionState<'_>,
        script: &str,
        values: &Values,
    ) -> Result<Option<StartedCall>, Halt> {
        let call = LoneCall::of(script, self.name, values.get(Placeholder::File));
        let Some(LoneCall { arguments, input }) = call else { return Ok(None) };
        // Scripts often signal their whole group, which shows only if a shell is in it. They are slow anyway.
        if script_words(&state.setup.seen_from_outside(Path::new(&self.words[0]), &state.places)).is_some() {
            return Ok(None);
        }
        let data = values.get(Placeholder::Data);
        let input = match input {
            CallInput::Nothing => Feed::File("/dev/null".into()),
            CallInput::Text(text) => Feed::Text(text),
            CallInput::File(name) => {
                let path = Path::new(data).join(name);
                // Opening a named pipe would hold up the keeper.
                if !state.setup.seen_from_outside(&path, &state.places).is_file() {
                    return Ok(None);
                }
                Feed::File(path)
            }
        };
        let mut spawn = spawn_on_pipes(state, values, [&self.words[..], &arguments].concat(), input)?;
        // A shell would have set it.
        spawn.env.push(("PWD".to_owned(), data.to_owned()));
        Ok(state.sandbox.keeper.spawn(spawn).await?.ok().map(|pid| StartedCall { pid, arguments }))
    }

    /// Starts a shell if there is none. Gives it, and the text that makes it run `script`.
    async fn prepare_shell(
        &mut self,
        state: &mut SessionState<'_>,
        script: &str,
        values: &Values,
        next: Next,
    ) -> Result<(Pid, String), Halt> {
        let folder = state.sandbox.pipes()?.folder().to_owned();
        let is_new = self.shell.is_none();
        let route = Route::of(script).max(self.shell.as_ref().map_or(Route::Function, |shell| shell.route));
        let subject = script::Subject { name: self.name, words: &self.words, folder: &folder, route };
        let definition = subject.definition(values);

        let mut input = if is_new { script::variables(values) } else { String::new() };
        if self.shell.as_ref().is_none_or(|shell| shell.definition != definition) {
            input.push_str(&definition);
        }
        input.push_str(&script::run(script, &folder, next == Next::Nothing));
        let pid = match &self.shell {
            Some(shell) => shell.pid,
            None => start_shell(state, values, &mut input).await?,
        };
        self.shell = Some(Shell { pid, definition, route });
        Ok((pid, input))
    }
}

/// The program that the first word of the subject's command stands for. Were it missing, the shell would look for
/// another of that name, or both versions would fail alike.
fn locate(word: &str, state: &SessionState, values: &Values) -> Result<PathBuf, String> {
    let failure = |why: &str| format!("cannot start `{word}`: {why}");
    let search_path = state.setup.search_path(values, &Environment::new());
    let program = find_program(word, &search_path).ok_or_else(|| failure("it is not on the PATH"))?;
    let program = Path::new(values.get(Placeholder::Data)).join(program);
    rustix::fs::access(state.setup.seen_from_outside(&program, &state.places), Access::EXEC_OK)
        .map_err(|error| failure(nix::errno::Errno::from_raw(error.raw_os_error()).desc()))?;
    Ok(program)
}

/// What the pipe has room for is taken out of `input`, so that a short script needs no more of Gristmill.
async fn start_shell(state: &mut SessionState<'_>, values: &Values, input: &mut String) -> Result<Pid, Halt> {
    let pipes = state.sandbox.pipes()?;
    pipes.empty_input().context("cannot use a pipe")?;
    if input.len() <= Pipes::SURE_ROOM {
        pipes.write_now(std::mem::take(input).as_bytes()).context("cannot use a pipe")?;
    }
    let feed = pipes.input();
    let is_bash = matches!(state.setup.recipe.client.driver, Driver::Command { shell: config::Shell::Bash, .. });
    // The subject's name is an alias, which bash ignores in a script unless it is told otherwise.
    let words: &[&str] = if is_bash { &["bash", "--norc", "-O", "expand_aliases", "-s"] } else { &["sh", "-s"] };
    let mut spawn = spawn_on_pipes(state, values, words.iter().map(|word| word.to_string()).collect(), feed)?;
    spawn.search_path = if is_bash { "/bin:/usr/bin:/usr/local/bin" } else { "/bin" }.to_owned();
    state.sandbox.keeper.spawn(spawn).await?.map_err(Halt::failed_start)
}

/// How to start `words` with the relay first on the PATH.
fn spawn_on_pipes(state: &mut SessionState, values: &Values, words: Vec<String>, input: Feed) -> Result<Spawn, Halt> {
    let pipes = state.sandbox.pipes()?;
    let mut spawn = state.setup.spawn(words, &state.places, values, &Environment::new(), pipes.streams(input));
    if let Some((_, path)) = spawn.env.iter_mut().find(|(name, _)| name == "PATH") {
        *path = format!("{}:{path}", pipes.folder());
    }
    Ok(spawn)
}
