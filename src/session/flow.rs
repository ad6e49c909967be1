//! The course of a session: start the server, log in, send each grain, and quit.

mod by_hand;
mod ending;

use std::collections::BTreeMap;
use std::time::Duration;

use bstr::ByteSlice;
use jiff::Timestamp;
use tokio::time::Instant;

use self::ending::failed_start;
use super::client::{Client, Pause, Waiting, Wish};
use super::keeper::{Exit, Streams};
use super::server::{NotReady, Server};
use super::setup::Secrets;
use super::system::signal_group;
use super::terminal::Terminal;
use super::{Live, Sandbox, Setup, Start};
use crate::compare::without_echo;
use crate::model::{
    Context, Echo, Ending, Exchange, GrainRecord, Input, Observation, Placeholder, Places, Result, Role, Sent, Stage,
    Step, Trouble, User, limits,
};
use crate::store::Store;
use crate::workspace::config::{Environment, Prompt};

/// Runs `steps` from `start`. `user` logs in first, and must be the user of the first step, if there is one.
pub async fn observe(
    sandbox: &mut Sandbox,
    (setup, start, store): (&Setup, &Start, &Store),
    (user, steps): (&User, &[Step]),
    live: Option<&Live>,
) -> Result<Observation> {
    const PORT_TRIES: usize = 4;
    for tries_left in (0..PORT_TRIES).rev() {
        let mut session = Session::new(sandbox, (setup, start, store), user, steps, live)?;
        let course = session.run(steps).await;
        if matches!(course, Err(Halt::MaybePort(_))) && tries_left > 0 {
            session.sandbox.sweep().await?;
            continue;
        }
        return session.conclude(course).await;
    }
    unreachable!("the last try returns")
}

/// Why a session cannot go on.
pub enum Halt {
    Ended(Ending),
    /// A failed start, for this reason, that is worth trying again on another port.
    MaybePort(String),
    /// Gristmill's own machinery failed, which says nothing about the subject.
    Failed(Trouble),
}

impl From<Trouble> for Halt {
    fn from(trouble: Trouble) -> Self {
        Self::Failed(trouble)
    }
}

type Course<T = ()> = Result<T, Halt>;

/// A session in progress. [`observe`] drives one through a test, and a recorder can drive one by hand:
/// [`Self::begin`], then [`Self::say`] for each input.
pub struct Session<'a> {
    sandbox: &'a mut Sandbox,
    setup: &'a Setup,
    store: &'a Store,
    live: Option<&'a Live>,
    secrets: Secrets,
    server: Option<Server<'a>>,
    client: Option<Client>,
    user: &'a User,
    waiting: Waiting,
    /// `None` until the first prompt.
    stage: Option<Stage>,
    /// The dialogue since it was last filed in `observation`.
    dialogue: Vec<Exchange>,
    /// How many more bytes the subject may print in this grain, and in this session.
    allowance: (usize, usize),
    observation: Observation,
    begun: (Timestamp, Instant),
}

impl<'a> Session<'a> {
    pub fn new(
        sandbox: &'a mut Sandbox,
        (setup, start, store): (&'a Setup, &Start, &'a Store),
        user: &'a User,
        steps: &[Step],
        live: Option<&'a Live>,
    ) -> Result<Self> {
        let begun = (Timestamp::now(), Instant::now());
        let places = sandbox.reset(setup, start, store)?;
        let secrets = Secrets::of(user, steps);
        live.inspect(|live| live.restart(secrets.clone()));
        Ok(Self {
            sandbox,
            setup,
            store,
            live,
            secrets,
            server: None,
            client: None,
            user,
            waiting: Waiting::Command,
            stage: None,
            dialogue: Vec::new(),
            allowance: (limits::GRAIN_OUTPUT, limits::SESSION_OUTPUT),
            observation: blank_observation(start, places, steps),
            begun,
        })
    }

    async fn run(&mut self, steps: &'a [Step]) -> Course {
        self.begin().await?;
        for (index, step) in steps.iter().enumerate() {
            self.stage = Some(Stage::Grain(index));
            self.allowance.0 = limits::GRAIN_OUTPUT;
            let handover = self.hand_over(&step.user).await;
            self.observation.grains[index].handover = std::mem::take(&mut self.dialogue);
            handover?;
            let begun = Instant::now();
            let sent = self.send_grain(step, index + 1 == steps.len()).await;
            let record = &mut self.observation.grains[index];
            (record.exchanges, record.elapsed) = (std::mem::take(&mut self.dialogue), begun.elapsed());
            sent?;
        }
        self.stage = Some(Stage::Quit);
        self.quit().await
    }

    /// Starts the server and the client, and logs in.
    pub async fn begin(&mut self) -> Course {
        if let Some(config) = &self.setup.recipe.server {
            let (keeper, places) = (&mut self.sandbox.keeper, &mut self.observation.places);
            let server = Server::spawn(config, self.setup, keeper, places, self.user).await?;
            let server = self.server.insert(server.map_err(|reason| failed_start(reason, false))?);
            server.wait_until_ready(self.setup, keeper, places, self.user).await?.map_err(|why| match why {
                NotReady::MaybePort(reason) => Halt::MaybePort(reason),
                NotReady::TimedOut(reason) => failed_start(reason, true),
                NotReady::Failed(reason) => failed_start(reason, false),
            })?;
        }
        let logged_in = self.log_in().await;
        self.observation.banner = std::mem::take(&mut self.dialogue);
        self.live.inspect(|live| live.set_opening(&self.observation, self.setup.period_since(self.begun.0)));
        self.stage = logged_in.is_ok().then_some(Stage::Grain(0));
        logged_in
    }

    async fn log_in(&mut self) -> Course {
        let (setup, config) = (self.setup, &self.setup.recipe.client);
        let terminal = Terminal::open().context("cannot open a terminal")?;
        let places = &mut self.observation.places;
        places.terminals.extend((!places.terminals.contains(&terminal.path)).then(|| terminal.path.clone()));
        let values = setup.values(places, self.user);
        let streams = Streams::Terminal(terminal.path.clone());
        let spawn = setup.spawn(config.command.fill(&values), places, &values, &Environment::new(), streams);
        let pid = self.sandbox.keeper.spawn(spawn).await?.map_err(|reason| failed_start(reason, false))?;
        self.client = Some(Client::new(pid, terminal, config.trust_prompt)?);

        let (mut sent, mut secret) = (Sent::Nothing, String::new());
        let mut steps = config.login.iter();
        loop {
            let step = steps.next();
            // The prompt may come early: not every user is asked for a password.
            let prompts: Vec<_> = step.map(|step| &step.expect).into_iter().chain([&config.prompt]).collect();
            match (self.exchange(sent, &secret, &prompts, config.timeout, false).await?, step) {
                (Pause::At(0), Some(step)) if step.send.uses(Placeholder::Password) => {
                    (sent, secret) = (Sent::Secret, step.send.fill(&values))
                }
                (Pause::At(0), Some(step)) => sent = Sent::Line(step.send.fill(&values)),
                (Pause::At(_), _) => break,
                (pause, _) => return Err(self.halt_at(pause, &prompts).await),
            }
        }
        self.waiting = Waiting::Command;
        Ok(())
    }

    /// Leaves a client of `user` waiting for a command.
    async fn hand_over(&mut self, user: &'a User) -> Course {
        if self.user != user || self.waiting == Waiting::More {
            self.quit().await?;
        }
        self.user = user;
        if self.client.is_none() { self.log_in().await } else { Ok(()) }
    }

    async fn send_grain(&mut self, step: &Step, is_last: bool) -> Course {
        let config = &self.setup.recipe.client;
        let (inputs, timeout) = (&step.grain.inputs, step.grain.timeout.unwrap_or(config.timeout));
        for (index, input) in inputs.iter().enumerate() {
            let is_key = |input: &Input| matches!(input, Input::Key(_));
            let silence_is_enough = inputs.get(index + 1).is_some_and(|next| is_key(next) || is_key(input));
            match self.say(input, timeout, silence_is_enough).await {
                // A grain such as `quit` must not keep the later grains of a coarse test from being compared.
                Err(Halt::Ended(Ending::Exited { role: Role::Client, code: 0, .. })) if !is_last => {
                    self.note("exited with status 0");
                    return Ok(());
                }
                said => drop(said?),
            }
        }
        if self.waiting == Waiting::More {
            self.note("the grain ended before the subject had stopped asking");
            if let Some(key) = &config.cancel {
                self.say(&Input::Key(key.clone()), timeout, false).await?;
            }
        } else {
            self.await_sentinel(timeout).await?;
        }
        self.check_server().await
    }

    /// Sends one input, and waits for its whole answer.
    pub async fn say(&mut self, input: &Input, timeout: Duration, silence_is_enough: bool) -> Course<Waiting> {
        self.say_until(input, &self.prompts(), timeout, silence_is_enough).await
    }

    async fn say_until(&mut self, input: &Input, prompts: &[&Prompt], limit: Duration, hurry: bool) -> Course<Waiting> {
        let sent = match input {
            Input::Line(line) => Sent::Line(line.clone()),
            Input::Key(key) => Sent::Key(key.clone()),
        };
        self.waiting = match self.exchange(sent, "", prompts, limit, hurry).await? {
            Pause::At(0) => Waiting::Command,
            Pause::At(_) | Pause::Silent => Waiting::More,
            pause => return Err(self.halt_at(pause, prompts).await),
        };
        Ok(self.waiting)
    }

    /// The prompt, and then the follow-ups.
    fn prompts(&self) -> Vec<&'a Prompt> {
        let config = &self.setup.recipe.client;
        [&config.prompt].into_iter().chain(&config.followups).collect()
    }

    /// Sends the sentinel command. Whatever comes before its answer is late output of the grain.
    async fn await_sentinel(&mut self, timeout: Duration) -> Course {
        let Some(sentinel) = &self.setup.recipe.client.sentinel else { return Ok(()) };
        let (prompts, deadline, grains_own) = (self.prompts(), Instant::now() + timeout, self.dialogue.len());
        let (mut sent, mut heard) = (Sent::Line(sentinel.send.clone()), Vec::new());
        let late = loop {
            let pause =
                self.exchange(sent, "", &prompts, deadline.saturating_duration_since(Instant::now()), false).await?;
            if !matches!(pause, Pause::At(_)) {
                return Err(self.halt_at(pause, &prompts).await);
            }
            heard.extend(self.dialogue.drain(grains_own..).flat_map(|exchange| Vec::from(exchange.output)));
            let mut answer = without_echo(sentinel.send.as_bytes(), Echo::Terminal, &heard).into_owned();
            if let Some(end) = sentinel.expect.0.find_iter(&answer).last().map(|found| found.start()) {
                answer.truncate(end);
                break answer;
            }
            sent = Sent::Nothing;
        };
        self.dialogue.last_mut().into_iter().for_each(|last| last.output.extend_from_slice(&late));
        Ok(())
    }

    /// Ends the client, if there is one.
    async fn quit(&mut self) -> Course {
        let Some(pid) = self.client.as_ref().map(Client::pid) else { return Ok(()) };
        let config = &self.setup.recipe.client;
        // Anything that was sent to an open question would be taken for its answer.
        if self.waiting == Waiting::Command {
            let prompts = self.prompts();
            let sent = config.quit.clone().map_or(Sent::EndOfInput, Sent::Line);
            match self.exchange(sent, "", &prompts, config.timeout, false).await? {
                Pause::At(_) => {}
                Pause::Exited(Exit::Code(code)) => {
                    self.client = None;
                    if code != 0 {
                        self.note(&format!("exited with status {code}"));
                    }
                    return Ok(());
                }
                // Some servers end with their last client.
                Pause::ServerExited(Exit::Code(0)) => {}
                pause => return Err(self.halt_at(pause, &prompts).await),
            }
        }
        self.client = None;
        if self.server.as_mut().is_none_or(|server| server.exit(&mut self.sandbox.keeper, Some(pid)).is_none()) {
            self.note("hung up");
        }
        for signal in [libc::SIGHUP, libc::SIGKILL] {
            if self.sandbox.keeper.exit_of(pid).is_none() {
                signal_group(pid, signal);
                tokio::time::timeout(config.timeout, self.sandbox.keeper.wait_for(pid)).await.ok().transpose()?;
            }
        }
        Ok(())
    }

    async fn exchange(
        &mut self,
        sent: Sent,
        secret: &str,
        prompts: &[&Prompt],
        timeout: Duration,
        silence_is_enough: bool,
    ) -> Course<Pause> {
        let Some(client) = &mut self.client else { return Ok(Pause::Exited(Exit::Code(0))) };
        let (mut exchange, bytes) = client.prepare(sent, secret)?;
        // The live view gets the answer to a password only once any echo is out of it.
        let live = self.live.filter(|_| exchange.sent != Sent::Secret);
        live.inspect(|live| live.push(&exchange));
        client.watch(live.cloned());
        let allowance = self.allowance.0.min(self.allowance.1);
        client.wire().allowance = allowance;
        let wish = Wish { prompts, deadline: Instant::now() + timeout, silence_is_enough };
        self.sandbox.check_leave()?;
        let pause =
            client.converse(&bytes, &mut exchange, &wish, (&mut self.sandbox.keeper, self.server.as_mut())).await?;
        let used = allowance - client.wire().allowance;
        self.allowance = (self.allowance.0 - used, self.allowance.1 - used);
        if exchange.sent == Sent::Secret {
            exchange.output = without_secret(secret, exchange.echo, &exchange.output).into();
            self.live.inspect(|live| live.push(&exchange));
        } else if exchange.ends_in_editor {
            live.inspect(|live| live.mark_editor());
        }
        self.dialogue.push(exchange);
        Ok(pause)
    }

    fn note(&mut self, text: &str) {
        self.dialogue.push(Exchange::note(text));
        self.live.zip(self.dialogue.last()).inspect(|(live, note)| live.push(note));
    }
}

fn blank_observation(start: &Start, places: Places, steps: &[Step]) -> Observation {
    let record = |step: &Step| GrainRecord {
        name: step.grain.name.clone(),
        user: step.user.name.clone(),
        ..GrainRecord::default()
    };
    Observation {
        banner: Vec::new(),
        grains: steps.iter().map(record).collect(),
        farewell: Vec::new(),
        ending: Ending::Finished,
        start: start.id,
        changes: BTreeMap::new(),
        views: BTreeMap::new(),
        server_log: Default::default(),
        notes: Vec::new(),
        coverage: None,
        places,
        period: Default::default(),
        elapsed: Duration::ZERO,
    }
}

/// The answer to a password. An editor's echo that was cut short cannot be recognized, so its line goes as well.
fn without_secret(secret: &str, echo: Echo, output: &[u8]) -> Vec<u8> {
    let answer = without_echo(secret.as_bytes(), echo, output);
    let is_cut_short = echo != Echo::None
        && answer.len() == output.len()
        && !output.contains(&b'\n')
        && secret.as_bytes().starts_with_str(output);
    if is_cut_short { Vec::new() } else { answer.into_owned() }
}
