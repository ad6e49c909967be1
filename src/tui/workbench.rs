//! The workbench without its terminal: routes keys and messages to screens, and carries out their effects.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crossterm::event::{Event as Input, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Position;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::action::{About, Offer};
use super::catalog::Catalog;
use super::chrome::{self, Target, Targets};
use super::effect::{Address, Effect, Id, Message, Request};
use super::files::Files;
use super::global::{self, Global};
use super::keys::Key;
use super::marks::Marks;
use super::overlay::Help;
use super::screen::AnyScreen;
use super::settings::Settings;
use super::shared::{Notice, Results};
use super::{Canvas, Cx, Event, Keyboard, Screen, Shared, screens};
use crate::model::Result;
use crate::workspace::Workspace;

const GLOBAL: usize = 0;
/// Before the tabs come the two screens that are never drawn: [`Global`] and [`Files`].
const FIRST_TAB: usize = 2;
const MAILBOX_SIZE: usize = 256;
const WHEEL_ROWS: isize = 3;

pub struct Workbench {
    shared: Shared,
    /// Those that are never drawn, then the tabs, then the stack of overlays.
    screens: Vec<(Id, Box<dyn AnyScreen>)>,
    tab: usize,
    next_id: u64,
    targets: Targets,
    typed_ahead: VecDeque<Input>,
    effects: Vec<Effect>,
    requests: Vec<Request>,
    jobs: JoinSet<()>,
    slots: HashMap<(Id, &'static str), CancellationToken>,
    unslotted: HashMap<tokio::task::Id, (Id, CancellationToken)>,
    sender: mpsc::Sender<Message>,
    inbox: mpsc::Receiver<Message>,
}

impl Workbench {
    /// Reads only the configuration and the settings in `settings_folder`. The universe loads in the background.
    pub fn new(root: &Path, settings_folder: Option<PathBuf>) -> Result<Self> {
        Ok(Self::of(Workspace::load_config(root)?, settings_folder, screens::tabs(), Files::default()))
    }

    /// One screen alone, in a folder that has no files to read or watch yet.
    pub(super) fn outside_workspace(root: &Path, settings_folder: Option<PathBuf>, screen: Box<dyn AnyScreen>) -> Self {
        let workspace = Workspace { config_problems: Vec::new(), ..Workspace::drafted(root, "") };
        Self::of(workspace, settings_folder, vec![screen], Files::resting())
    }

    pub(super) fn open_over<S: Screen>(&mut self, overlay: impl FnOnce(&Shared) -> S) {
        self.effects.push(Effect::Open(Box::new(overlay(&self.shared))));
        self.carry_out_effects();
    }

    pub(super) fn start_from_first_pair(&mut self) {
        let versions = self.shared.workspace().config.versions.iter();
        self.shared.pair = versions.map(|version| version.name.clone()).next_tuple();
    }

    fn of(workspace: Workspace, settings_folder: Option<PathBuf>, tabs: Vec<Box<dyn AnyScreen>>, files: Files) -> Self {
        let catalog = Arc::new(Catalog::new(workspace));
        let settings = Settings::load(settings_folder.as_deref());
        let shared = Shared {
            results: Arc::new(Results::new(&catalog.workspace)),
            marks: Marks::new(Arc::clone(&catalog)),
            catalog,
            is_loaded: false,
            pair: None,
            workers: None,
            theme: settings.theme().clone(),
            keymap: settings.keymap.clone(),
            own_problems: Vec::new(),
            notice: None,
            has_overlay: false,
            tab_count: tabs.len(),
            current_tab: Id(FIRST_TAB as u64),
            can_undo: false,
            can_redo: false,
        };
        let unseen: [Box<dyn AnyScreen>; FIRST_TAB] =
            [Box::new(Global::new(settings_folder, settings)), Box::new(files)];
        let screens: Vec<_> = (0..).map(Id).zip(unseen.into_iter().chain(tabs)).collect();
        let (sender, inbox) = mpsc::channel(MAILBOX_SIZE);
        let mut workbench = Self {
            shared,
            next_id: screens.len() as u64,
            screens,
            tab: 0,
            targets: Targets::default(),
            typed_ahead: VecDeque::new(),
            effects: Vec::new(),
            requests: Vec::new(),
            jobs: JoinSet::new(),
            slots: HashMap::new(),
            unslotted: HashMap::new(),
            sender,
            inbox,
        };
        (0..=FIRST_TAB).for_each(|index| workbench.handle(index, Event::Shown));
        workbench.carry_out_effects();
        workbench
    }

    pub fn input(&mut self, input: Input) {
        self.typed_ahead.push_back(input);
        self.catch_up();
    }

    /// Waits for a message or the end of a job, and handles the messages that are there. Safe to cancel.
    pub async fn work(&mut self) {
        tokio::select! {
            Some(message) = self.inbox.recv() => self.effects.push(Effect::Send(message)),
            Some(ended) = self.jobs.join_next_with_id() => match ended {
                Ok((job, ())) => drop(self.unslotted.remove(&job)),
                Err(error) => std::panic::resume_unwind(error.into_panic()),
            },
        }
        self.carry_out_effects();
        for _ in 0..self.inbox.len() {
            self.effects.extend(self.inbox.try_recv().map(Effect::Send));
            self.carry_out_effects();
        }
        self.catch_up();
    }

    /// Works until no job is left.
    pub async fn settle(&mut self) {
        while !self.jobs.is_empty() || !self.inbox.is_empty() {
            self.work().await;
        }
    }

    /// Makes every job stale, and waits until each has ended.
    pub async fn close(mut self) {
        self.inbox.close();
        self.cancel_jobs(|_| true);
        // A run has saved its results by then. What is left only computes something to show.
        const LONGEST_WAIT: std::time::Duration = std::time::Duration::from_millis(1500);
        let _ = tokio::time::timeout(LONGEST_WAIT, async { while self.jobs.join_next().await.is_some() {} }).await;
    }

    pub(super) fn take_requests(&mut self) -> Vec<Request> {
        std::mem::take(&mut self.requests)
    }

    pub(super) fn report(&mut self, failure: String) {
        self.shared.notice = Some(Notice::Failed(failure));
    }

    pub fn draw(&mut self, frame: &mut Frame) {
        let (offers, keyboard) = (self.offers(), self.keyboard());
        let titles: Vec<_> = self.screens[FIRST_TAB..self.first_overlay()].iter().map(|(_, tab)| tab.title()).collect();
        let shown: Vec<_> =
            [FIRST_TAB + self.tab].into_iter().chain(self.first_overlay()..self.screens.len()).collect();
        let lowest = shown.iter().rposition(|index| self.screens[*index].1.covers()).unwrap_or(0);
        let area = frame.area();
        let mut canvas = Canvas::new(frame.buffer_mut(), &self.shared);
        self.targets.clear();
        let Some([header, body, footer]) = chrome::layout(&mut canvas, area) else { return };
        chrome::header(&mut canvas, header, &titles, self.tab, &mut self.targets);
        for (layer, index) in shown[lowest..].iter().enumerate() {
            if layer > 0 {
                canvas.fade(body);
            }
            self.screens[*index].1.draw(&mut canvas, body);
        }
        chrome::status(&mut canvas, body);
        chrome::footer(&mut canvas, footer, &offers, keyboard, &mut self.targets);
        if let Some(cursor) = canvas.cursor {
            frame.set_cursor_position(cursor);
        }
    }

    fn first_overlay(&self) -> usize {
        FIRST_TAB + self.shared.tab_count
    }

    fn front(&self) -> usize {
        if self.shared.has_overlay { self.screens.len() - 1 } else { FIRST_TAB + self.tab }
    }

    fn keyboard(&self) -> Keyboard {
        self.screens[self.front()].1.typing()
    }

    /// The actions of the screen in front, and then those that work everywhere.
    fn offers(&self) -> Vec<Offer> {
        [self.front(), GLOBAL].into_iter().flat_map(|index| self.screens[index].1.offers(&self.shared)).collect()
    }

    fn catch_up(&mut self) {
        while !self.screens[self.front()].1.holds_keys()
            && let Some(input) = self.typed_ahead.pop_front()
        {
            match input {
                Input::Key(key) if key.kind != KeyEventKind::Release => self.press(key),
                Input::Mouse(mouse) => self.point(mouse),
                Input::Paste(text) => self.handle(self.front(), Event::Paste(text)),
                _ => {}
            }
            self.carry_out_effects();
        }
    }

    fn press(&mut self, event: KeyEvent) {
        self.shared.notice = None;
        let (key, keyboard) = (Key::from(event), self.keyboard());
        match global::answering(key, &self.offers(), keyboard, &self.shared) {
            Some(action) => self.effects.push(Effect::Perform(action)),
            None if keyboard.takes(key) => self.handle(self.front(), Event::Key(event)),
            None => {}
        }
    }

    fn point(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        match mouse.kind {
            MouseEventKind::ScrollUp => self.handle(self.front(), Event::Wheel(at, -WHEEL_ROWS)),
            MouseEventKind::ScrollDown => self.handle(self.front(), Event::Wheel(at, WHEEL_ROWS)),
            MouseEventKind::Down(MouseButton::Left) => {
                self.shared.notice = None;
                match self.targets.iter().find(|(area, _)| area.contains(at)) {
                    Some((_, Target::Tab(_))) if self.shared.has_overlay => {}
                    Some((_, Target::Tab(tab))) => self.effects.push(Effect::ShowTab(*tab)),
                    Some((_, Target::Action(action))) => self.effects.push(Effect::Perform(*action)),
                    None => self.handle(self.front(), Event::Click(at)),
                }
            }
            _ => {}
        }
    }

    fn with(&mut self, index: usize, update: impl FnOnce(&mut dyn AnyScreen, Cx<()>)) {
        let (id, screen) = &mut self.screens[index];
        update(screen.as_mut(), Cx::new(&mut self.shared, &mut self.effects, &self.sender, *id));
    }

    fn handle(&mut self, index: usize, event: Event) {
        self.with(index, |screen, cx| screen.handle(event, cx));
    }

    fn find(&self, address: Address) -> Option<usize> {
        self.screens.iter().rposition(|(id, screen)| match address {
            Address::Screen(wanted) => *id == wanted,
            Address::Type(wanted) => (screen.as_ref() as &dyn Any).type_id() == wanted,
        })
    }

    fn carry_out_effects(&mut self) {
        while !self.effects.is_empty() {
            for effect in std::mem::take(&mut self.effects) {
                self.carry_out(effect);
            }
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Job { owner, slot, stale, work } => {
                let job = self.jobs.spawn(work).id();
                match slot {
                    Some(slot) => self.slots.insert((owner, slot), stale).iter().for_each(CancellationToken::cancel),
                    None => drop(self.unslotted.insert(job, (owner, stale))),
                }
            }
            Effect::Cancel { owner, slot } => self.slots.remove(&(owner, slot)).iter().for_each(|it| it.cancel()),
            Effect::Send(Message { to, stale, apply }) => {
                if let Some(index) = self.find(to).filter(|_| !stale.is_some_and(|stale| stale.is_cancelled())) {
                    self.with(index, |screen, cx| apply(screen, cx));
                }
            }
            Effect::Open(overlay) => {
                self.screens.push((Id(self.next_id), overlay));
                self.next_id += 1;
                self.shared.has_overlay = true;
                self.handle(self.front(), Event::Shown);
            }
            Effect::Close(id) => {
                if let Some(index) = self.find(Address::Screen(id)).filter(|index| *index >= self.first_overlay()) {
                    self.screens.remove(index);
                    self.cancel_jobs(|owner| owner == id);
                    self.shared.has_overlay = self.screens.len() > self.first_overlay();
                }
            }
            Effect::ShowTab(tab) => {
                (self.tab, self.shared.current_tab) = (tab, self.screens[FIRST_TAB + tab].0);
                self.handle(FIRST_TAB + tab, Event::Shown);
            }
            Effect::ShowTabOfType(tab) => {
                let tabs = FIRST_TAB..self.first_overlay();
                if let Some(index) = self.find(Address::Type(tab)).filter(|index| tabs.contains(index)) {
                    self.carry_out(Effect::ShowTab(index - FIRST_TAB));
                }
            }
            Effect::Forward(event) => self.handle(self.front(), event),
            Effect::Broadcast(event) => (0..self.screens.len()).for_each(|index| self.handle(index, event.clone())),
            Effect::Perform(action) => self.perform(action),
            Effect::Help => {
                let help = Help::new(self.screens[self.front()].1.title(), &self.offers(), &self.shared);
                self.effects.push(Effect::Open(Box::new(help)));
            }
            Effect::Palette => {
                let offers = self.offers();
                self.with(GLOBAL, |_, cx| global::open_palette(offers, &mut cx.cast()));
            }
            Effect::AskToQuit => {
                let losses = self.screens.iter().filter_map(|(_, screen)| screen.would_lose()).collect();
                self.with(GLOBAL, |_, cx| global::quit(losses, &mut cx.cast()));
            }
            Effect::Terminal(request) => self.requests.push(request),
        }
    }

    fn perform(&mut self, action: About) {
        let index = if action.context == Global::CONTEXT { GLOBAL } else { self.front() };
        match self.offers().into_iter().find(|offer| offer.about == action) {
            Some(Offer { disabled: Some(why), .. }) => self.report(format!("{}: {why}", action.text)),
            Some(_) => self.with(index, |screen, cx| screen.perform(action.name, cx)),
            None => {}
        }
    }

    fn cancel_jobs(&mut self, is_owner: impl Fn(Id) -> bool) {
        self.slots.extract_if(|(owner, _), _| is_owner(*owner)).for_each(|(_, stale)| stale.cancel());
        self.unslotted.extract_if(|_, (owner, _)| is_owner(*owner)).for_each(|(_, (_, stale))| stale.cancel());
    }
}
