//! The recorder: a live session in one pane, and the grains that it makes in the other.

mod actions;
mod keys;
mod saved;
mod view;

use std::sync::Arc;

use crossterm::event::KeyCode;
use ratatui::layout::Rect;
pub(super) use saved::Saved;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use self::view::Transcript;
use super::overlay::{Choice, Picker, Prompt};
use super::widget::{LineInput, List};
use super::{Action, Canvas, Cx, Event, Keyboard, Mailbox, Motion, Screen, Shared};
use crate::model::text::counted;
use crate::model::{ClientKind, Input, Problem, Trouble, key_named};
use crate::run::record::{self, AS_LONG_AS_IT_TAKES, News, Order, Recording, State, Take, screen_lines};
use crate::session::{Live, LiveScreen, Waiting, propose_prompt};
use crate::subject::version_choices;
use crate::terminal::Key;
use crate::workspace::{Edit, Kind, config};

pub(super) struct Recorder {
    version: String,
    /// `None` for the default user, until someone has logged in.
    user: Option<String>,
    kind: ClientKind,
    /// What a full-screen program shows.
    screen: Option<LiveScreen>,
    /// The state of the session, or why it is over.
    state: Result<State, Trouble>,
    /// `None` until the session has been asked for.
    orders: Option<UnboundedSender<Order>>,
    recording: Recording,
    transcript: Transcript,
    input: LineInput,
    /// How many commands back the input was taken from.
    recalled: usize,
    grains: List,
    is_in_grains: bool,
    /// Whether the tester has gone on as another user since the first grain.
    has_changed_user: bool,
}

/// Asks for a version and a user, where there is a choice, and opens the recorder.
pub(super) fn start<S: Screen>(cx: &mut Cx<S>) {
    let workspace = Arc::clone(cx.workspace());
    cx.spawn(
        move || version_choices(&workspace),
        |_, versions, cx| {
            let old = versions.iter().position(|name| cx.pair.as_ref().is_some_and(|(old, _)| old == name));
            choose("Record on which version?", versions, old.unwrap_or(0), cx, |version, cx| {
                let Some(version) = version else { return cx.fail(Problem::new("gristmill.toml lists no version")) };
                let default = cx.workspace().config.users.iter().position(|user| user.is_default).unwrap_or(0);
                choose("As which user?", users(cx), default, cx, |user, cx| cx.open(Recorder::new(version, user)));
            });
        },
    );
}

fn users(shared: &Shared) -> Vec<String> {
    shared.workspace().config.users.iter().map(|user| user.name.clone()).collect()
}

/// Asks only if there are several names.
fn choose<S: Screen>(
    title: &str,
    mut names: Vec<String>,
    first: usize,
    cx: &mut Cx<S>,
    then: impl FnOnce(Option<String>, &mut Cx<S>) + Send + 'static,
) {
    if names.len() < 2 {
        return then(names.pop(), cx);
    }
    let picker = Picker::new(title, names.iter().map(|name| Choice::new(name)).collect()).starting_at(first);
    cx.pick(picker, move |_, index, cx| then(Some(names.swap_remove(index)), cx));
}

impl Recorder {
    pub fn on_old_version(shared: &crate::tui::Shared) -> Self {
        let version = shared.workspace().config.default_versions().into_iter().next();
        Self::new(version.unwrap_or_default(), None)
    }

    pub fn new(version: String, user: Option<String>) -> Self {
        Self {
            version,
            user,
            kind: ClientKind::default(),
            screen: None,
            state: Ok(State::Starting),
            orders: None,
            recording: Recording::default(),
            transcript: Transcript::default(),
            input: LineInput::default(),
            recalled: 0,
            grains: List::default(),
            is_in_grains: false,
            has_changed_user: false,
        }
    }

    fn begin(&mut self, cx: &mut Cx<Self>) {
        let (orders, taken) = unbounded_channel();
        self.orders = Some(orders);
        self.kind = cx.workspace().config.recipe.client.kind();
        let (workspace, version, user) = (Arc::clone(cx.workspace()), self.version.clone(), self.user.clone());
        let recorder =
            record::Recorder { workspace, version, user, timeout: AS_LONG_AS_IT_TAKES, live: Live::default() };
        let work = |mailbox: Mailbox<Self>| async move {
            let ((reporter, mut news), live) = (unbounded_channel(), recorder.live.clone());
            let session = recorder.run(taken, move |news| drop(reporter.send(news)));
            let relay = async {
                while let Some(news) = news.recv().await {
                    Self::relay(news, &live, &mailbox).await;
                }
            };
            tokio::join!(session, relay).0
        };
        cx.abortable(Some("session"), work, |recorder, ended, _| {
            if let Err(trouble) = ended {
                recorder.end(trouble);
            }
        });
    }

    async fn relay(news: News, live: &Live, mailbox: &Mailbox<Self>) {
        let lines = matches!(news, News::Printed).then(|| screen_lines(&live.text()));
        let screen = lines.as_ref().and_then(|_| live.screen());
        let hear = move |recorder: &mut Self, _: &mut Cx<Self>| match news {
            News::Built(output) => recorder.transcript.append(screen_lines(output.trim_ascii_end())),
            News::Printed => {
                recorder.transcript.replace(lines.unwrap_or_default());
                recorder.screen = screen;
            }
            News::Became(state) => recorder.state = Ok(state),
            News::LoggedIn(user) => recorder.user = Some(user),
            News::Together => recorder.recording.is_together = true,
            News::Said(said) => {
                recorder.recording.add(*said);
                if !recorder.is_in_grains {
                    recorder.grains.select(usize::MAX, recorder.recording.takes.len());
                }
            }
        };
        mailbox.send(hear).await;
    }

    fn end(&mut self, trouble: Trouble) {
        (self.state, self.is_in_grains) = (Err(trouble), true);
    }

    fn order(&mut self, order: Order) {
        // A session that has ended says so itself.
        self.orders.iter().for_each(|orders| drop(orders.send(order.clone())));
        self.transcript.tail = Default::default();
    }

    /// Whether every key goes to a full-screen program.
    fn passes_keys(&self) -> bool {
        self.kind == ClientKind::Screen && !self.is_in_grains
    }

    fn pass_keys(&mut self, keys: impl IntoIterator<Item = Key>) {
        for key in keys {
            self.order(Order::Send(Input::Key(key)));
        }
    }

    fn end_grain(&mut self, _: &mut Cx<Self>) {
        self.order(Order::NextGrain);
        self.is_in_grains = true;
        self.grains.select(usize::MAX, self.recording.takes.len());
        if self.state.is_ok() {
            self.state = Ok(State::Busy);
        }
    }

    fn enter(&mut self, cx: &mut Cx<Self>) {
        if matches!(self.state, Ok(State::Blocked)) {
            return cx.fail(Problem::new("this client is blocked").hint("go on as another user, or interrupt it"));
        }
        match Order::line(self.input.text()) {
            Ok(order) => self.order(order),
            Err(problem) => return cx.fail(problem),
        }
        (self.input, self.recalled) = (LineInput::default(), 0);
    }

    fn paste(&mut self, text: &str, cx: &mut Cx<Self>) {
        let text = text.replace("\r\n", "\n");
        let mut lines = text.split(['\r', '\n']);
        let unended = lines.next_back().unwrap_or_default();
        for line in lines {
            match Order::line(line) {
                // The input would turn tabs into spaces, and a here-document may need them.
                Ok(order) if self.kind == ClientKind::Command && self.input.text().is_empty() => self.order(order),
                _ => {
                    self.input.update(&Event::Paste(line.to_owned()));
                    self.enter(cx);
                }
            }
        }
        self.input.update(&Event::Paste(unended.to_owned()));
    }

    /// Puts an earlier line in the input, `steps` further back.
    fn recall(&mut self, steps: isize) {
        let lines: Vec<_> = self.recording.takes.iter().flat_map(Take::lines).rev().collect();
        self.recalled = self.recalled.saturating_add_signed(steps).min(lines.len());
        self.input = LineInput::new(self.recalled.checked_sub(1).map_or("", |back| lines[back]));
    }

    fn press(&mut self, name: &str) {
        self.input = LineInput::default();
        if let Ok(key) = key_named(name) {
            self.order(Order::Interrupt(key));
        }
    }

    fn ask_for_key(&mut self, cx: &mut Cx<Self>) {
        let advice = "Such as tab, escape, up, enter or ctrl-z.";
        let prompt = Prompt::new("Send a key", "", advice).checked(|name, _| key_named(name).map(drop));
        cx.prompt(prompt, |recorder, name, _| recorder.press(&name));
    }

    fn change_user(&mut self, cx: &mut Cx<Self>) {
        let mut names = users(cx);
        let picker = Picker::new("Go on as which user?", names.iter().map(|name| Choice::new(name)).collect());
        cx.pick(picker, move |recorder, index, _| {
            recorder.has_changed_user |= !recorder.recording.takes.is_empty();
            recorder.order(Order::Become(names.swap_remove(index)));
        });
    }

    /// Whether a client that made a grain has been ended for another user's.
    fn has_left_client(&self) -> bool {
        self.has_changed_user && !self.recording.is_together
    }

    /// The line at which the subject waits, if no pattern matches it.
    fn question(&self) -> Option<&str> {
        if let Ok(State::Unmatched(line)) = &self.state {
            Some(line.as_str()).filter(|it| !it.is_empty())
        } else {
            None
        }
    }

    /// Offers a pattern for the unmatched line, at which the subject is `waiting`.
    fn learn(&mut self, waiting: Waiting, cx: &mut Cx<Self>) {
        let Some(question) = self.question().map(str::to_owned) else { return };
        let (title, key) = match waiting {
            Waiting::Command => ("Add a prompt", "client.prompt"),
            Waiting::More => ("Add a follow-up", "client.followups"),
        };
        let advice = format!("A regex, added to {key} in gristmill.toml. Shorten it to match similar lines.");
        let prompt = Prompt::new(title, &propose_prompt(&question), advice).checked(move |pattern, _| {
            let start = config::Prompt::new(pattern)?.start_in(question.as_bytes()).filter(|_| !pattern.is_empty());
            start.map(drop).ok_or_else(|| Problem::new(format!("it does not match `{question}`")))
        });
        cx.prompt(prompt, move |recorder, pattern, cx| {
            let (learned, version) = (config::Prompt::new(&pattern), recorder.version.clone());
            let plan = move |workspace: &_| match waiting {
                Waiting::Command => Edit::add_prompt(workspace, &version, &pattern),
                Waiting::More => Edit::add_followup(workspace, &pattern),
            };
            cx.edit(plan, move |recorder, (), cx| {
                cx.notify(format!("Added to {key}"));
                if let Ok(learned) = learned {
                    recorder.order(Order::Expect(waiting, learned));
                }
            });
        });
    }

    fn take(&self) -> Option<&Take> {
        self.recording.takes.get(self.grains.cursor)
    }

    fn keep_or_drop(&mut self, _: &mut Cx<Self>) {
        self.recording.takes.get_mut(self.grains.cursor).into_iter().for_each(Take::keep_or_drop);
    }

    fn rename(&mut self, cx: &mut Cx<Self>) {
        let (index, recording) = (self.grains.cursor, self.recording.clone());
        let prompt = Prompt::new("Rename the grain", &recording.takes[index].name, "It goes in the test's folder.");
        cx.prompt(
            prompt.checked(move |name, _| recording.free_name(index, name).map(drop)),
            move |recorder, name, cx| match recorder.recording.free_name(index, &name) {
                Ok(name) => recorder.recording.takes[index].name = name,
                Err(problem) => cx.fail(problem),
            },
        );
    }

    fn save(&mut self, cx: &mut Cx<Self>) {
        let names = (1..).map(|number| format!("recording-{number}"));
        let free = names.into_iter().find(|name| cx.workspace().free_name(Kind::Test, name).is_ok());
        let advice = "The grains go in a folder of the same name. Nothing is overwritten.";
        let prompt = Prompt::new("Save as the test", &free.unwrap_or_default(), advice)
            .checked(|name, shared| shared.workspace().free_name(Kind::Test, name).map(drop));
        cx.prompt(prompt, |recorder, name, cx| {
            let (recording, name) = (Arc::new(recorder.recording.clone()), Kind::Test.full_name(&name));
            let saved = Saved::new(name.clone(), recorder.version.clone(), Arc::clone(&recording));
            cx.edit(
                move |workspace| recording.edit(workspace, &name),
                |_, (), cx| {
                    cx.close();
                    cx.open(saved);
                },
            );
        });
    }

    fn back(&mut self, cx: &mut Cx<Self>) {
        match self.unfinished() {
            Some(_) if !self.is_in_grains => self.is_in_grains = true,
            loss => cx.leave("Discard the recording?", loss),
        }
    }

    fn type_key(&mut self, code: KeyCode, event: &Event) {
        match code {
            KeyCode::Up => self.recall(1),
            KeyCode::Down => self.recall(-1),
            KeyCode::PageUp => drop(self.transcript.tail.update(&Event::Move(Motion::PageUp))),
            KeyCode::PageDown => drop(self.transcript.tail.update(&Event::Move(Motion::PageDown))),
            _ => {
                self.input.update(event);
                self.transcript.tail = Default::default();
            }
        }
    }
}

impl Screen for Recorder {
    const CONTEXT: &'static str = "recorder";
    const TITLE: &'static str = "The recorder";
    const ACTIONS: &'static [Action<Self>] = actions::ACTIONS;

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        match &event {
            Event::Shown | Event::Reloaded if self.orders.is_none() && cx.is_loaded => self.begin(cx),
            Event::Back => self.back(cx),
            Event::Key(key) if self.passes_keys() => self.pass_keys(keys::for_subject(*key)),
            Event::Paste(text) if self.passes_keys() => {
                self.pass_keys(text.replace("\r\n", "\n").chars().filter_map(keys::for_character));
            }
            Event::Key(key) => self.type_key(key.code, &event),
            Event::Paste(text) if !self.is_in_grains => self.paste(text, cx),
            Event::Click(at) => {
                self.is_in_grains = self.grains.contains(*at) || self.state.is_err();
                self.grains.update(&event, self.recording.takes.len());
            }
            Event::Move(_) if !self.is_in_grains => self.recall(if event == Event::Move(Motion::Up) { 1 } else { -1 }),
            _ => drop(self.grains.update(&event, self.recording.takes.len()) || self.transcript.tail.update(&event)),
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        self.view_panes(canvas, area);
    }

    fn keyboard(&self) -> Keyboard {
        if self.passes_keys() {
            return Keyboard::Everything;
        }
        if self.is_in_grains { Keyboard::Commands } else { Keyboard::Lines }
    }

    fn is_behind(&self) -> bool {
        // A save that is typed ahead must not miss the last line of keys.
        let is_ending_grain = self.kind == ClientKind::Screen && matches!(self.state, Ok(State::Busy));
        self.orders.is_none() || is_ending_grain
    }

    fn unfinished(&self) -> Option<String> {
        let count = self.recording.kept().count();
        (count > 0).then(|| format!("A recording of {} is not saved.", counted(count, "grain")))
    }
}
