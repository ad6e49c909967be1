//! The actions that work everywhere, and the settings that they change.

use std::path::PathBuf;

use ratatui::layout::Rect;

use super::action::{About, Offer};
use super::effect::{Effect, Request};
use super::files::Files;
use super::hunt::HuntScreen;
use super::keys::Key;
use super::overlay::{Choice, Confirm, Picker, Problems};
use super::settings::{self, Settings};
use super::{Action, Availability, Canvas, Cx, Event, Keyboard, Motion, Screen, Shared};
use crate::workspace::CONFIG_FILE;

pub(super) struct Global {
    folder: Option<PathBuf>,
    settings: Settings,
}

/// How many of the actions, from the first, only move about. The palette leaves them out, and help has them last.
const MOTIONS: usize = 10;

impl Screen for Global {
    const CONTEXT: &'static str = "global";
    const TITLE: &'static str = "Everywhere";
    const ACTIONS: &'static [Action<Self>] = &[
        Action::new("up", "up k ctrl-p", "Move up", |_, cx| step(Motion::Up, cx)),
        Action::new("down", "down j ctrl-n", "Move down", |_, cx| step(Motion::Down, cx)),
        Action::new("left", "left h", "Move left, or close a folder", |_, cx| step(Motion::Left, cx)),
        Action::new("right", "right l", "Move right, or open a folder", |_, cx| step(Motion::Right, cx)),
        Action::new("page-up", "pageup ctrl-u", "Move a page up", |_, cx| step(Motion::PageUp, cx)),
        Action::new("page-down", "pagedown ctrl-d", "Move a page down", |_, cx| step(Motion::PageDown, cx)),
        Action::new("top", "g home", "Move to the top", |_, cx| step(Motion::Top, cx)),
        Action::new("bottom", "G end", "Move to the bottom", |_, cx| step(Motion::Bottom, cx)),
        Action::new("pane", "tab backtab", "Go to the next pane", |_, cx| cx.effect(Effect::Forward(Event::NextPane))),
        Self::BACK,
        Action::new("tab-1", "1", "Go to the Universe tab", show_tab::<0>).when(has_tab::<0>),
        Action::new("tab-2", "2", "Go to the Compose tab", show_tab::<1>).when(has_tab::<1>),
        Action::new("tab-3", "3", "Go to the Run tab", show_tab::<2>).when(has_tab::<2>),
        Action::new("tab-4", "4", "Go to the Triage tab", show_tab::<3>).when(has_tab::<3>),
        Action::new("tab-5", "5", "Go to the Study tab", show_tab::<4>).when(has_tab::<4>),
        Action::<Self>::new("undo", "u", "Undo the last change to files", |_, cx| cx.tell(Files::undo))
            .when(|_, shared| on_tab(shared).and(Availability::needs(shared.can_undo, "nothing has been changed"))),
        Action::<Self>::new("redo", "ctrl-r", "Redo what was undone", |_, cx| cx.tell(Files::redo))
            .when(|_, shared| on_tab(shared).and(Availability::needs(shared.can_redo, "nothing has been undone"))),
        Self::PROBLEMS,
        Action::<Self>::new("specs", "S", "Edit a spec, and generate tests from it", |_, cx| super::spec::choose(cx))
            .when(|_, shared| on_tab(shared)),
        Action::<Self>::new("hunt", "H", "Hunt for differences", |_, cx| cx.open(HuntScreen::new(cx)))
            .when(|_, shared| on_tab(shared)),
        Action::<Self>::new("configure", "", "Edit gristmill.toml in $EDITOR", |_, cx| {
            cx.request(Request::Edit(cx.workspace().root.join(CONFIG_FILE)));
        }),
        Action::new("theme", "T", "Switch the theme", Self::pick_theme).when(|_, shared| on_tab(shared)),
        Action::new("mouse", "", "Switch the mouse on or off", Self::switch_mouse),
        Action::<Self>::new("reload", "ctrl-l", "Read the files and settings again", |global, cx| {
            let folder = global.folder.clone();
            cx.latest("settings", move |_| Settings::load(folder.as_deref()), Self::adopt);
            cx.tell(Files::reload);
            cx.request(Request::Redraw);
        }),
        Action::new("palette", ":", "Find a command by name", |_, cx| cx.effect(Effect::Palette)).footer("commands"),
        Action::new("help", "? f1", "Show the keys that work here", |_, cx| cx.effect(Effect::Help)).footer("help"),
        Action::new("suspend", "ctrl-z", "Suspend to the shell", |_, cx| cx.request(Request::Suspend)),
        Action::<Self>::new("close", "q", "Close the overlay, or quit", |_, cx| {
            cx.effect(if cx.has_overlay { Effect::Forward(Event::Back) } else { Effect::AskToQuit });
        }),
        Action::new("quit", "ctrl-c", "Quit", |_, cx| cx.effect(Effect::AskToQuit)),
    ];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        if event == Event::Shown {
            self.adopt(self.settings.clone(), cx);
        }
    }

    fn view(&mut self, _: &mut Canvas, _: Rect) {}
}

impl Global {
    pub const BACK: Action<Self> =
        Action::new("back", "esc", "Back out", |_, cx| cx.effect(Effect::Forward(Event::Back)));
    pub const PROBLEMS: Action<Self> = Action::<Self>::new("problems", "!", "List the problems", |_, cx| {
        cx.open(Problems::of_workspace(cx));
    })
    .when(|_, shared| on_tab(shared).and(Availability::needs(shared.problems().next().is_some(), "there are none")));

    pub fn new(folder: Option<PathBuf>, settings: Settings) -> Self {
        Self { folder, settings }
    }

    fn adopt(&mut self, settings: Settings, cx: &mut Cx<Self>) {
        cx.theme = settings.theme().clone();
        cx.keymap = settings.keymap.clone();
        cx.own_problems = settings.problems.clone();
        cx.request(Request::Mouse(settings.mouse));
        self.settings = settings;
    }

    fn pick_theme(&mut self, cx: &mut Cx<Self>) {
        let themes = self.settings.themes.clone();
        let choices = themes.iter().map(|(name, theme)| Choice::new(name).detail(&theme.description)).collect();
        let (current, before) = (self.settings.chosen, cx.theme.clone());
        let picker = Picker::new("Theme", choices).starting_at(current).previewing(move |index, shared| {
            shared.theme = index.map_or(&before, |index| &themes[index].1).clone();
        });
        cx.pick(picker, |global, index, cx| {
            let Some((name, theme)) = global.settings.themes.get(index).cloned() else { return };
            global.settings.chosen = index;
            cx.theme = theme;
            global.remember("theme", name.into(), cx);
        });
    }

    fn switch_mouse(&mut self, cx: &mut Cx<Self>) {
        self.settings.mouse ^= true;
        cx.request(Request::Mouse(self.settings.mouse));
        cx.notify(if self.settings.mouse { "The mouse is on" } else { "The mouse is off" });
        self.remember("mouse", self.settings.mouse.into(), cx);
    }

    fn remember(&self, key: &'static str, value: toml_edit::Value, cx: &mut Cx<Self>) {
        if let Some(folder) = self.folder.clone() {
            let save = move || settings::remember(&folder, key, value);
            cx.spawn(save, |_, saved, cx| saved.unwrap_or_else(|trouble| cx.fail(trouble)));
        }
    }
}

fn step(motion: Motion, cx: &mut Cx<Global>) {
    cx.effect(Effect::Forward(Event::Move(motion)));
}

fn on_tab(shared: &Shared) -> Availability {
    Availability::needs(!shared.has_overlay, "back out to a tab first")
}

fn show_tab<const TAB: usize>(_: &mut Global, cx: &mut Cx<Global>) {
    cx.effect(Effect::ShowTab(TAB));
}

fn has_tab<const TAB: usize>(_: &Global, shared: &Shared) -> Availability {
    Availability::only_if(TAB < shared.tab_count).and(on_tab(shared))
}

/// The action that `key` sets off, if any.
pub(super) fn answering(key: Key, offers: &[Offer], keyboard: Keyboard, shared: &Shared) -> Option<About> {
    let is_bound = |offer: &&Offer| shared.keymap.keys(&offer.about).contains(&key) && reaches(key, offer, keyboard);
    offers.iter().find(is_bound).map(|offer| offer.about)
}

/// Whether `key` gets as far as the action, or is typed as text.
fn reaches(key: Key, offer: &Offer, keyboard: Keyboard) -> bool {
    // A screen that takes nearly every key must be able to keep a few for its own actions.
    let may_keep = matches!(keyboard, Keyboard::Lines | Keyboard::Everything) && offer.about.context != Global::CONTEXT;
    !keyboard.takes(key) || (may_keep && !key.is_text())
}

pub(super) fn is_motion(offer: &Offer) -> bool {
    Global::ACTIONS[..MOTIONS].iter().any(|action| action.about == offer.about)
}

pub(super) fn open_palette(mut offers: Vec<Offer>, cx: &mut Cx<Global>) {
    offers.retain(|offer| !is_motion(offer) && offer.about.name != "palette");
    let choice = |offer: &Offer| {
        let key = cx.keymap.keys(&offer.about).first().map(Key::to_string).unwrap_or_default();
        Choice { keyword: offer.about.name, disabled: offer.disabled, ..Choice::new(offer.about.text).detail(&key) }
    };
    let picker = Picker::new("Commands", offers.iter().map(choice).collect());
    cx.pick(picker, move |_, index, cx| cx.effect(Effect::Perform(offers[index].about)));
}

pub(super) fn quit(losses: Vec<String>, cx: &mut Cx<Global>) {
    if losses.is_empty() {
        cx.request(Request::Quit);
    } else {
        cx.confirm(Confirm::new("Quit?", losses), |_, (), cx| cx.request(Request::Quit));
    }
}
