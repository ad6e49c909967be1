//! Recording: a session that a tester drives by hand, cut into grains as it goes.

pub mod naming;
mod recording;
mod replay;
mod screens;
mod scripts;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
pub use recording::{Recording, Said, Take};
pub use replay::Replay;
use tokio::sync::mpsc::UnboundedReceiver;

use super::{Engine, Options};
use crate::model::{Context, Ending, Input, Problem, Result, Role, Step, User, text};
use crate::session::{Halt, Live, LiveStatus, Pace, Reply, Session, SessionPlan, Waiting, Watching};
use crate::store::Store;
use crate::subject::{Subject, locate};
use crate::terminal::{InputMode, Key, last_visible_line, visible_tail};
use crate::workspace::Workspace;
use crate::workspace::config::{Driver, Prompt};

/// How often a subject that is at work is looked in on.
const GLANCE: Duration = Duration::from_millis(40);
/// The timeout where a tester is there to interrupt.
pub const AS_LONG_AS_IT_TAKES: Duration = Duration::from_secs(24 * 3600);

/// What the tester asks of a recorder. Orders that come early wait for their turn, unless they say otherwise.
#[derive(Clone, Debug)]
pub enum Order {
    Send(Input),
    /// Sends a key ahead of whatever waits, which is forgotten, as it is in a terminal. A command has no keys: there it
    /// interrupts the script that runs, or drops the one that is half typed.
    Interrupt(Key),
    /// Ends a screen's grain. In the other kinds, each command is one.
    NextGrain,
    /// Logs in as this user.
    Become(String),
    /// Keeps each user's client open from now on. It must come before any grain of a second user.
    Together,
    /// Takes this for a prompt or a follow-up from now on, and does not wait.
    Expect(Waiting, Prompt),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Starting,
    Busy,
    /// At the prompt.
    Ready,
    /// The last input waits for another user's. A line that is sent now waits for its answer first.
    Blocked,
    /// These lines are the start of a command's script, and the shell would wait for more.
    Continuing(Vec<String>),
    /// At a follow-up.
    Asking {
        is_secret: bool,
    },
    /// Waiting for input at this line, which no pattern matches. It is empty if there is no prompt at all.
    Unmatched(String),
}

impl State {
    /// Whether what is typed now may be a password, and so must not be shown.
    pub fn wants_secret(&self) -> bool {
        match self {
            Self::Asking { is_secret } => *is_secret,
            Self::Unmatched(line) => asks_for_password(line.as_bytes()),
            _ => false,
        }
    }
}

pub enum News {
    /// Some of a build's output.
    Built(Vec<u8>),
    /// The live window has changed.
    Printed,
    Became(State),
    LoggedIn(String),
    /// The clients stay open from now on.
    Together,
    Said(Box<Said>),
}

/// A session to record.
pub struct Recorder {
    pub workspace: Arc<Workspace>,
    pub version: String,
    /// `None` for the default user.
    pub user: Option<String>,
    /// The longest wait for an answer.
    pub timeout: Duration,
    pub live: Live,
}

impl Order {
    /// Sends `line`, if a grain can hold it.
    pub fn line(line: &str) -> Result<Self, Problem> {
        if line.starts_with("#@ ") {
            return Err(Problem::new("a grain cannot send a line that starts with `#@ `"));
        }
        if line.contains(|character: char| character.is_ascii_control() && character != '\t') {
            return Err(Problem::new("a grain cannot send a line with a control character").hint("send it as a key"));
        }
        Ok(Self::Send(Input::Line(line.to_owned())))
    }
}

impl Recorder {
    /// Carries out `orders` until they are closed and done. Fails with the reason if the session ends before that.
    /// Dropping the future ends the session.
    pub async fn run(self, orders: UnboundedReceiver<Order>, tell: impl Fn(News) + Send + Sync) -> Result<()> {
        let workspace = &self.workspace;
        let first = workspace.user(self.user.as_deref())?;
        let declared = workspace.config.users.iter().filter_map(|user| workspace.user(Some(&user.name)).ok());
        let users: Vec<_> = [first].into_iter().chain(declared).map(Arc::new).collect();
        let store = Store::open(&workspace.state_folder())?;
        let (engine, subject) = ready(workspace, store, &self.version, |text| tell(News::Built(text.into()))).await?;
        let start = subject.start(0, &engine.pool, &engine.files).await?;
        let mut sandbox = engine.pool.lease(&subject.setup, Some(&start), Pace::Crowded, Watching::Off).await?;
        // A session hides the passwords of the users of its steps.
        let steps: Vec<_> = users.iter().map(|user| Step::new(Arc::default(), Arc::clone(user))).collect();
        let setup = &subject.setup;
        let live = Some(&self.live);
        let plan = SessionPlan { setup, start: &start, store: &engine.store, user: &users[0], steps: &steps, live };
        let session = Session::new(&mut sandbox, plan)?;
        let prompts = setup.recipe.client.dialogue().into_iter().flat_map(|it| it.prompts()).cloned().collect();
        let desk = Desk { orders, waiting: VecDeque::new(), prompts, learned: None, live: &self.live, tell: &tell };
        let ended = match &setup.recipe.client.driver {
            Driver::Dialogue(_) => self.converse(session, &users, desk).await,
            Driver::Command { name, .. } => self.run_scripts(name, session, &users, desk).await,
            Driver::Screen(_) => self.follow_keys(session, &users, desk).await,
        };
        tell(News::Printed);
        ended.map_err(|halt| match halt {
            Halt::Ended(ending) => Problem::new(ending_in_words(&ending)).into(),
            Halt::MaybePort(reason) => Problem::new(format!("failed to start: {reason}")).into(),
            Halt::Failed(trouble) => trouble,
        })
    }

    async fn converse<'a>(
        &self,
        mut session: Session<'a>,
        users: &'a [Arc<User>],
        mut desk: Desk<'_>,
    ) -> Result<(), Halt> {
        let mut user = &*users[0];
        desk.attend(session.begin(), None).await?;
        (desk.tell)(News::LoggedIn(user.name.clone()));
        let mut state = State::Ready;
        let usual_mode = session.input_mode();
        let mut has_said = false;
        let mut has_left_client = false;
        let mut is_together = false;
        loop {
            (desk.tell)(News::Became(state.clone()));
            let input = match desk.next().await {
                None => return Ok(()),
                Some(Order::Send(input)) => input,
                Some(Order::NextGrain) => continue,
                Some(Order::Become(name)) => {
                    let next = self.user_named(&name, users)?;
                    has_left_client |= has_said && !is_together && next != user;
                    user = next;
                    (desk.tell)(News::Became(State::Starting));
                    desk.attend(session.change_user(user), None).await?;
                    (desk.tell)(News::LoggedIn(name));
                    state = if session.is_blocked() { State::Blocked } else { State::Ready };
                    continue;
                }
                Some(Order::Together) => {
                    if has_left_client {
                        return Err(Halt::Failed(too_late_for_together().into()));
                    }
                    is_together = true;
                    session.keep_clients_open(user);
                    (desk.tell)(News::Together);
                    continue;
                }
                Some(Order::Interrupt(_) | Order::Expect(..)) => unreachable!("these never wait"),
            };
            has_said = true;
            // A key interrupts what is blocked, and so belongs to that grain.
            let starts_grain = state == State::Ready || (state == State::Blocked && matches!(input, Input::Line(_)));
            if starts_grain {
                session.start_grain(user).await?;
            }
            let is_secret = matches!(&input, Input::Line(line) if self.hides(line, &state, users));
            (desk.tell)(News::Became(State::Busy));
            let (prompts, begun) = (desk.prompts.clone(), Instant::now());
            let saying = session.say_by_hand(&input, &prompts, self.timeout);
            let Reply { waiting: mut answer, exchanges } = desk.attend(saying, Some(&input)).await;
            if answer.is_ok() && desk.learned == Some(Waiting::Command) {
                answer = Ok(session.accept_as_prompt());
            }
            // An answer that was cut short says nothing about how long the command takes.
            let elapsed = if self.live.set_hurried(false) { Duration::ZERO } else { begun.elapsed() };
            let ending = if let Err(Halt::Ended(ending)) = &answer { Some(ending.clone()) } else { None };
            let said = Said {
                stem: naming::for_input(&input),
                inputs: vec![input],
                user: user.name.clone(),
                starts_grain,
                is_secret,
                is_interrupted: false,
                is_blocked: session.is_blocked(),
                exchanges,
                elapsed,
                ending,
                circumstances: session.circumstances(),
            };
            (desk.tell)(News::Said(Box::new(said)));
            state = match answer {
                Ok(_) if session.is_blocked() => State::Blocked,
                Ok(Waiting::Command) => State::Ready,
                Ok(Waiting::More) => {
                    let is_unseen =
                        session.input_mode() == Some(InputMode::SilentLines) && session.input_mode() != usual_mode;
                    State::Asking { is_secret: is_unseen || asks_for_password(&self.live.text()) }
                }
                // As in a test, the next grain gets a new client.
                Err(Halt::Ended(Ending::Exited { role: Role::Client, code: 0, .. })) => {
                    desk.attend(session.start_grain(user), None).await?;
                    State::Ready
                }
                Err(halt) => return Err(halt),
            };
        }
    }

    fn user_named<'a>(&self, name: &str, users: &'a [Arc<User>]) -> Result<&'a User, Halt> {
        let wanted = self.workspace.user(Some(name)).map_err(|problem| Halt::Failed(problem.into()))?;
        let undeclared = || Problem::new(format!("`{name}` is not a [[user]] of gristmill.toml"));
        let found = users.iter().map(Arc::as_ref).find(|user| **user == wanted);
        found.ok_or_else(|| Halt::Failed(undeclared().into()))
    }

    /// Whether `line` holds a password, which is then kept out of the live window.
    fn hides(&self, line: &str, state: &State, users: &[Arc<User>]) -> bool {
        let is_answer = *state == State::Asking { is_secret: true } && !line.is_empty();
        let passwords = users.iter().map(|user| user.password.as_str());
        let secrets: Vec<_> =
            passwords.filter(|it| holds_password(line, it)).chain(is_answer.then_some(line)).collect();
        for secret in &secrets {
            self.live.hide(secret);
        }
        !secrets.is_empty()
    }
}

/// A replay would keep open the client that the recording has ended.
fn too_late_for_together() -> Problem {
    Problem::new("the clients can be kept open only before the first change of user")
}

/// A short password counts only as a whole word, and a very short one, such as `1`, is most likely something else.
fn holds_password(line: &str, password: &str) -> bool {
    let is_word = |(at, _): (usize, &str)| {
        !line[..at].ends_with(char::is_alphanumeric) && !line[at + password.len()..].starts_with(char::is_alphanumeric)
    };
    match password.len() {
        0..3 => false,
        3..8 => line.match_indices(password).any(is_word),
        _ => line.contains(password),
    }
}

/// Output as a person would see it, in lines of harmless text: without colour, and without what was redrawn.
pub fn screen_lines(output: &[u8]) -> Vec<String> {
    output.split_str("\n").map(|line| text::visible(visible_tail(line).replace("\t", "    "))).collect()
}

/// Whether the last line of `output` asks for a password.
fn asks_for_password(output: &[u8]) -> bool {
    let question = last_visible_line(output).to_ascii_lowercase();
    question.contains_str("password") || question.contains_str("passphrase")
}

/// A session that is driven by hand does not count its grains, so this leaves out where it ended.
fn ending_in_words(ending: &Ending) -> String {
    match ending {
        Ending::TimedOut { advice, .. } => format!("{}: {advice}", ending.manner()),
        Ending::FailedToStart { .. } => ending.explained(),
        _ => ending.manner(),
    }
}

/// Takes the tester's orders, and keeps the tester informed, while the subject works.
struct Desk<'a> {
    orders: UnboundedReceiver<Order>,
    waiting: VecDeque<Order>,
    /// The prompt, and then the follow-ups.
    prompts: Vec<Prompt>,
    /// What the tester has taken the line at which the subject is stuck for.
    learned: Option<Waiting>,
    live: &'a Live,
    tell: &'a (dyn Fn(News) + Send + Sync),
}

impl Desk<'_> {
    fn accept(&mut self, order: Order) {
        match order {
            Order::Interrupt(key) => self.waiting = [Order::Send(Input::Key(key))].into(),
            Order::Expect(waiting, pattern) => {
                match waiting {
                    Waiting::Command => self.prompts[0] = self.prompts[0].or(&pattern).unwrap_or(pattern),
                    Waiting::More => self.prompts.push(pattern),
                }
                self.learned = Some(waiting);
            }
            order => self.waiting.push_back(order),
        }
    }

    async fn next(&mut self) -> Option<Order> {
        while self.waiting.is_empty() {
            let order = self.orders.recv().await?;
            self.accept(order);
        }
        self.waiting.pop_front()
    }

    /// Waits for `work`, which is the answer to `sent` or else a login. As in a grain, silence is answer enough before
    /// a key, and before a line that follows one.
    async fn attend<T>(&mut self, work: impl Future<Output = T>, sent: Option<&Input>) -> T {
        let mut work = std::pin::pin!(work);
        let (mut revision, mut status) = (self.live.revision(), LiveStatus::Running);
        self.learned = None;
        let mut glances = tokio::time::interval(GLANCE);
        loop {
            tokio::select! {
                done = &mut work => {
                    (self.tell)(News::Printed);
                    return done;
                }
                Some(order) = self.orders.recv() => self.accept(order),
                _ = glances.tick() => {
                    if std::mem::replace(&mut revision, self.live.revision()) != revision {
                        (self.tell)(News::Printed);
                    }
                    if std::mem::replace(&mut status, self.live.status()) != status {
                        let unmatched = if let LiveStatus::Stuck(line) = &status { Some(line.clone()) } else { None };
                        if self.live.screen().is_none() {
                            (self.tell)(News::Became(unmatched.map_or(State::Busy, State::Unmatched)));
                        }
                    }
                }
            }
            let is_stuck = matches!(status, LiveStatus::Stuck(_));
            let is_next_due = match self.waiting.front() {
                Some(Order::Send(Input::Key(_))) => sent.is_some(),
                Some(Order::Send(Input::Line(_))) => is_stuck && matches!(sent, Some(Input::Key(_))),
                _ => false,
            };
            if is_next_due || (is_stuck && sent.is_some() && self.learned.is_some()) {
                self.live.set_hurried(true);
            }
        }
    }
}

/// An engine, and one version that is ready to run on it.
pub async fn ready(
    workspace: &Arc<Workspace>,
    store: Store,
    version: &str,
    on_build: impl Fn(&[u8]) + Sync,
) -> Result<(Engine, Arc<Subject>)> {
    let engine = Engine::new(Arc::clone(workspace), Arc::new(store), Options::default())?;
    let (workspace, version) = (Arc::clone(workspace), version.to_owned());
    let finding = tokio::task::spawn_blocking(move || Subject::new(&workspace, locate(&workspace, &version)?));
    let subject = Arc::new(finding.await.context("cannot find the version")??);
    engine.make_ready(std::slice::from_ref(&subject), |_, text| on_build(text)).await.remove(0)?;
    Ok((engine, subject))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_password_counts_only_as_a_word() {
        assert!(holds_password("AUTH foo", "foo") && holds_password("login('foo')", "foo"));
        assert!(holds_password("-pwonderland", "wonderland"));
        assert!(!holds_password("buy food", "foo") && !holds_password("print(1)", "1") && !holds_password("x", ""));
    }
}
