//! The one terminal emulator: output goes in, and screens and the terminal's answers come out.

mod corrections;
mod reading;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::term::{Config, Term, TermMode};
use alacritty_terminal::vte::Parser;
use alacritty_terminal::vte::ansi::{NamedColor, Processor, Rgb, Timeout};
use anstyle::{Ansi256Color, RgbColor};
use parking_lot::Mutex;

use self::corrections::Extras;
use self::reading::style_of;
use super::{CursorKeys, Position, Screen, Size, Style, rgb_of};

pub struct Emulator {
    term: Term<Listener>,
    processor: Processor<NeverHeldBack>,
    events: Listener,
    /// Reads the same output, for what `term` does not keep.
    second_parser: Parser,
    extras: Extras,
    answers: Vec<u8>,
    title: String,
    has_rung: bool,
    copied: Option<String>,
}

impl Emulator {
    pub fn new(size: Size) -> Self {
        let events = Listener::default();
        Self {
            term: Term::new(Config { scrolling_history: 0, ..Config::default() }, &size, events.clone()),
            processor: Processor::new(),
            events,
            second_parser: Parser::new(),
            extras: Extras::default(),
            answers: Vec::new(),
            title: String::new(),
            has_rung: false,
            copied: None,
        }
    }

    /// Another with the same cells, cursor and pen, and otherwise new.
    pub fn twin(&self) -> Self {
        let mut twin = Self::new(self.size());
        twin.term.grid_mut().clone_from(self.term.grid());
        twin
    }

    /// Takes in output as it reaches a terminal, where a line feed alone does not return to the margin.
    pub fn show(&mut self, output: &[u8]) {
        let mut rest = output;
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(self.second_parser.advance_until_terminated(&mut self.extras, rest));
            match self.extras.correction.take() {
                Some(correction) => self.show_corrected(piece, correction),
                None => self.processor.advance(&mut self.term, piece),
            }
            rest = later;
        }
        let events = std::mem::take(&mut *self.events.0.lock());
        for event in events {
            match event {
                Event::PtyWrite(answer) => self.answers.extend(answer.bytes()),
                Event::ColorRequest(index, answer) => self.answers.extend(answer(usual_colour(index)).bytes()),
                Event::Title(title) => self.title = title,
                Event::ResetTitle => self.title.clear(),
                Event::ClipboardStore(_, text) => self.copied = Some(text),
                Event::Bell => self.has_rung = true,
                _ => {}
            }
        }
    }

    /// As [`Self::show`]. If that leaves an update unfinished, gives the screen as the one before it left it.
    pub fn show_updates(&mut self, output: &[u8]) -> Option<Screen> {
        const UPDATE_START: &[u8] = b"\x1b[?2026h";
        const UPDATE_END: &[u8] = b"\x1b[?2026l";
        let last_end = memchr::memmem::rfind(output, UPDATE_END).map_or(0, |at| at + UPDATE_END.len());
        let Some(start) = memchr::memmem::find(&output[last_end..], UPDATE_START) else {
            self.show(output);
            return None;
        };
        let (whole, unfinished) = output.split_at(last_end + start);
        self.show(whole);
        let screen = (!self.is_in_update()).then(|| self.screen());
        self.show(unfinished);
        screen
    }

    /// What the terminal has to type in answer to the questions that it was shown.
    pub fn take_answers(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.answers)
    }

    pub fn resize(&mut self, size: Size) {
        self.term.resize(size);
    }

    pub fn size(&self) -> Size {
        Size { columns: self.term.columns() as u16, rows: self.term.screen_lines() as u16 }
    }

    /// Where the cursor is, even if it is hidden.
    pub fn position(&self) -> Position {
        let point = self.term.grid().cursor.point;
        Position { row: point.line.0 as u16, column: point.column.0 as u16 }
    }

    /// The style that the next text would have.
    pub fn pen(&self) -> Style {
        style_of(&self.term.grid().cursor.template)
    }

    pub fn cursor_keys(&self) -> CursorKeys {
        if self.term.mode().contains(TermMode::APP_CURSOR) { CursorKeys::Application } else { CursorKeys::Normal }
    }

    pub fn is_on_alternate_screen(&self) -> bool {
        self.term.mode().contains(TermMode::ALT_SCREEN)
    }

    pub fn wraps_lines(&self) -> bool {
        self.term.mode().contains(TermMode::LINE_WRAP)
    }

    pub fn reports_mouse(&self) -> bool {
        self.term.mode().intersects(TermMode::MOUSE_MODE)
    }

    pub fn brackets_pastes(&self) -> bool {
        self.term.mode().contains(TermMode::BRACKETED_PASTE)
    }

    /// The modes that a shell would not expect to find, in words.
    pub fn modes(&self) -> Vec<String> {
        let mode = self.term.mode();
        let modes = [
            (self.is_on_alternate_screen(), "the alternate screen"),
            (self.reports_mouse(), "reports of the mouse"),
            (self.brackets_pastes(), "bracketed paste"),
            (mode.contains(TermMode::FOCUS_IN_OUT), "reports of the focus"),
            (mode.intersects(TermMode::APP_CURSOR | TermMode::APP_KEYPAD), "application keys"),
            (mode.contains(TermMode::INSERT), "insert mode"),
            (!mode.contains(TermMode::LINE_WRAP), "no wrapping"),
            (!self.pen().is_plain(), "a style for later text"),
        ];
        modes.into_iter().filter(|(is_on, _)| *is_on).map(|(_, words)| words.to_owned()).collect()
    }

    /// Whether a synchronized update has begun and not ended, so that the screen is half drawn.
    pub fn is_in_update(&self) -> bool {
        self.extras.is_in_update
    }

    /// How many synchronized updates have ended.
    pub fn updates(&self) -> u64 {
        self.extras.updates
    }

    /// Forgets the bell and the clipboard, so that a screen tells only of those since the last one.
    pub fn forget_events(&mut self) {
        self.has_rung = false;
        self.copied = None;
    }
}

/// What a program is told when it asks for a colour: xterm's palette, and light text on black.
fn usual_colour(index: usize) -> Rgb {
    let own = if index == NamedColor::Background as usize { 0 } else { 7 };
    let RgbColor(r, g, b) = rgb_of(Ansi256Color(u8::try_from(index).unwrap_or(own)).into());
    Rgb { r, g, b }
}

impl Dimensions for Size {
    fn total_lines(&self) -> usize {
        self.screen_lines()
    }

    fn screen_lines(&self) -> usize {
        self.rows.into()
    }

    fn columns(&self) -> usize {
        self.columns.into()
    }
}

#[derive(Clone, Default)]
struct Listener(Arc<Mutex<Vec<Event>>>);

impl EventListener for Listener {
    fn send_event(&self, event: Event) {
        self.0.lock().push(event);
    }
}

/// The library would hold back a synchronized update, and with it the answers to any questions inside.
#[derive(Default)]
struct NeverHeldBack;

impl Timeout for NeverHeldBack {
    fn set_timeout(&mut self, _: Duration) {}

    fn clear_timeout(&mut self) {}

    fn pending_timeout(&self) -> bool {
        false
    }
}
