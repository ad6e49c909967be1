//! What a tab or an overlay is, and what can happen to it.

use std::any::Any;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Position, Rect};

use super::action::{Action, Offer};
use super::keys::Key;
use super::{Canvas, Cx, Shared};

pub trait Screen: Sized + 'static {
    /// Names its actions in the settings, as in `[keys.universe]`.
    const CONTEXT: &'static str;
    const TITLE: &'static str;
    /// In the order of the footer. Two may share a key if one is always hidden.
    const ACTIONS: &'static [Action<Self>];
    /// Whether it fills the body, so that nothing below it is drawn.
    const COVERS: bool = true;

    fn update(&mut self, event: Event, cx: &mut Cx<Self>);

    /// It may remember where things were drawn, for scrolling and for the mouse, and changes nothing else.
    fn view(&mut self, canvas: &mut Canvas, area: Rect);

    fn keyboard(&self) -> Keyboard {
        Keyboard::Commands
    }

    /// What quitting would lose, as a sentence. The tester is asked first.
    fn unfinished(&self) -> Option<String> {
        None
    }

    /// While this holds, keys wait, so that those typed ahead act on what a job is about to show.
    fn is_behind(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The overlay was opened, or the tab came to the front.
    Shown,
    /// `Shared::catalog` is new. Every screen hears this.
    Reloaded,
    Move(Motion),
    NextPane,
    /// Escape. It decides nothing.
    Back,
    /// A key that the screen's [`Keyboard`] takes.
    Key(KeyEvent),
    Paste(String),
    Click(Position),
    /// Rows down, or up if negative.
    Wheel(Position, isize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    Top,
    Bottom,
}

/// Which keys are text to a screen, and so are kept from the actions that work everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyboard {
    Commands,
    Line,
    Lines,
    /// Every key, for a subject.
    Everything,
}

impl Keyboard {
    pub(super) fn takes(self, key: Key) -> bool {
        use KeyCode::{Backspace, Char, Delete, Down, End, Enter, Home, Left, PageDown, PageUp, Right, Tab, Up};
        let edits_line = match key.code {
            Char(letter) if key.modifiers == KeyModifiers::CONTROL => "abdefhkuwy".contains(letter),
            code => matches!(code, Char(_) | Left | Right | Home | End | Backspace | Delete),
        };
        match self {
            Self::Commands => false,
            Self::Everything => true,
            Self::Line => edits_line,
            Self::Lines => edits_line || matches!(key.code, Up | Down | PageUp | PageDown | Enter | Tab),
        }
    }
}

/// A [`Screen`] of any type.
pub(super) trait AnyScreen: Any {
    fn title(&self) -> &'static str;
    fn covers(&self) -> bool;
    fn offers(&self, shared: &Shared) -> Vec<Offer>;
    fn perform(&mut self, name: &str, cx: Cx<()>);
    fn handle(&mut self, event: Event, cx: Cx<()>);
    fn draw(&mut self, canvas: &mut Canvas, area: Rect);
    fn typing(&self) -> Keyboard;
    fn would_lose(&self) -> Option<String>;
    fn holds_keys(&self) -> bool;
}

impl<S: Screen> AnyScreen for S {
    fn title(&self) -> &'static str {
        S::TITLE
    }

    fn covers(&self) -> bool {
        S::COVERS
    }

    fn offers(&self, shared: &Shared) -> Vec<Offer> {
        S::ACTIONS.iter().filter_map(|action| action.offer(self, shared)).collect()
    }

    fn perform(&mut self, name: &str, cx: Cx<()>) {
        if let Some(action) = S::ACTIONS.iter().find(|action| action.about.name == name) {
            (action.run)(self, &mut cx.cast());
        }
    }

    fn handle(&mut self, event: Event, cx: Cx<()>) {
        self.update(event, &mut cx.cast());
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        self.view(canvas, area);
    }

    fn typing(&self) -> Keyboard {
        self.keyboard()
    }

    fn would_lose(&self) -> Option<String> {
        self.unfinished()
    }

    fn holds_keys(&self) -> bool {
        self.is_behind()
    }
}
