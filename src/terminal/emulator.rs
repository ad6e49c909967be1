//! The one terminal emulator: output goes in, and screens and the terminal's answers come out.

use std::sync::Arc;
use std::time::Duration;

use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::{Config, Term, TermMode};
use alacritty_terminal::vte::Parser;
use alacritty_terminal::vte::ansi::{self, Attr, Handler, NamedColor, Processor, Rgb, Timeout};
use anstyle::{Ansi256Color, RgbColor};
use parking_lot::Mutex;

use super::corrections::{Correction, DroppedStyle, Extras};
use super::screen::{Cursor, CursorShape, Position, Row, RowBuilder, Screen, Size};
use super::style::{Colour, Style, Underline};
use super::{CursorKeys, rgb_of};

/// The library has no flag for it, and leaves this one bit unused.
const BLINKING: Flags = Flags::from_bits_retain(1 << 15);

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

    /// `output` ends with the last byte of the sequence that needs the `correction`.
    fn show_corrected(&mut self, output: &[u8], correction: Correction) {
        const CANCEL: &str = "\x18";
        // Setting the margins back moves the cursor, so that is saved around it.
        const SOFT_RESET: &str = "\x1b[m\x1b(B\x1b7\x1b[r\x1b8\x1b[4l\x1b[?1l\x1b>\x1b[?25h";
        let (start, last_byte) = output.split_at(output.len() - 1);
        self.processor.advance(&mut self.term, start);
        let columns = self.term.columns();
        let cells = columns * self.term.screen_lines();
        let in_its_place = match correction {
            Correction::DeleteCharacters(count) => {
                format!("{CANCEL}\x1b[{}P", count.min(columns - usize::from(self.position().column)))
            }
            // Once the screen is full, only the column of the last one matters.
            Correction::Repeat(count) if count > cells + columns => {
                format!("{CANCEL}\x1b[{}b", cells + (count - cells) % columns)
            }
            Correction::SoftReset => format!("{CANCEL}{SOFT_RESET}"),
            _ => String::from_utf8_lossy(last_byte).into_owned(),
        };
        let was_bold = self.term.grid().cursor.template.flags.contains(Flags::BOLD);
        self.processor.advance(&mut self.term, in_its_place.as_bytes());
        match correction {
            Correction::EraseAbove if self.position().row == 1 => self.term.grid_mut().reset_region(..Line(1)),
            Correction::AlternateScreen(is_on) if is_on != self.is_on_alternate_screen() => self.term.swap_alt(),
            Correction::Style(DroppedStyle { blinks, is_double_underlined }) => {
                if is_double_underlined {
                    // The library takes it for the end of bold.
                    self.term.grid_mut().cursor.template.flags.set(Flags::BOLD, was_bold);
                    self.term.terminal_attribute(Attr::DoubleUnderline);
                }
                if let Some(blinks) = blinks {
                    self.term.grid_mut().cursor.template.flags.set(BLINKING, blinks);
                }
            }
            _ => {}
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

    pub fn row(&self, row: u16) -> Row {
        let cells = &self.term.grid()[Line(row.into())][Column(0)..Column(self.term.columns())];
        let has = |column: usize, flag: Flags| cells.get(column).is_some_and(|cell| cell.flags.contains(flag));
        let untouched = Cell::default();
        let end = cells.iter().rposition(|cell| *cell != untouched).map_or(0, |last| last + 1);
        let mut builder = RowBuilder::default();
        for (column, cell) in cells[..end].iter().enumerate() {
            let is_shown = !cell.flags.contains(Flags::HIDDEN);
            let is_whole = !cell.flags.contains(Flags::WIDE_CHAR) || has(column + 1, Flags::WIDE_CHAR_SPACER);
            let is_second_half = cell.flags.contains(Flags::WIDE_CHAR_SPACER)
                && column
                    .checked_sub(1)
                    .is_some_and(|first| has(first, Flags::WIDE_CHAR) && !has(first, Flags::HIDDEN));
            if is_second_half {
                continue;
            }
            // A cell notes that a tab passed over it.
            let character = if is_shown && is_whole && cell.c != '\t' { cell.c } else { ' ' };
            builder.push(character, style_of(cell));
            if let Some(marks) = cell.zerowidth().filter(|_| is_shown) {
                builder.push_text(&String::from_iter(marks), style_of(cell));
            }
        }
        builder.finish()
    }

    pub fn screen(&self) -> Screen {
        let size = self.size();
        let rows = (0..size.rows).map(|row| self.row(row)).collect();
        Screen { columns: size.columns, rows, cursor: self.cursor(), remarks: self.remarks() }
    }

    /// Forgets the bell and the clipboard, so that a screen tells only of those since the last one.
    pub fn forget_events(&mut self) {
        self.has_rung = false;
        self.copied = None;
    }

    fn cursor(&self) -> Option<Cursor> {
        let style = self.term.cursor_style();
        let shape = match style.shape {
            ansi::CursorShape::Block | ansi::CursorShape::HollowBlock => CursorShape::Block,
            ansi::CursorShape::Underline => CursorShape::Underline,
            ansi::CursorShape::Beam => CursorShape::Bar,
            ansi::CursorShape::Hidden => return None,
        };
        let cursor = Cursor { at: self.position(), shape, is_blinking: style.blinking };
        self.term.mode().contains(TermMode::SHOW_CURSOR).then_some(cursor)
    }

    fn remarks(&self) -> Vec<String> {
        let mut remarks = self.links();
        if !self.title.is_empty() {
            remarks.push(format!("the window's title is “{}”", self.title));
        }
        if let Some(text) = &self.copied {
            remarks.push(format!("copied “{text}” to the clipboard"));
        }
        if self.has_rung {
            remarks.push("the bell rang".to_owned());
        }
        if self.extras.is_reversed {
            remarks.push("the whole screen is in inverse".to_owned());
        }
        for index in 0..=NamedColor::Cursor as usize {
            let name =
                || ["the text", "the background", "the cursor"].get(index.wrapping_sub(256)).map(ToString::to_string);
            if let Some(colour) = self.term.colors()[index] {
                remarks.push(format!("{} is set to {colour}", name().unwrap_or_else(|| format!("colour {index}"))));
            }
        }
        remarks.extend(self.extras.undrawn.iter().map(|feature| format!("it has used {feature}, which are not drawn")));
        remarks
    }

    fn links(&self) -> Vec<String> {
        let mut links = Vec::new();
        for cell in self.term.grid().display_iter().filter(|cell| cell.extra.is_some()) {
            links.extend(cell.hyperlink().map(|link| format!("row {} links to {}", cell.point.line.0 + 1, link.uri())));
            links.dedup();
        }
        links
    }
}

fn style_of(cell: &Cell) -> Style {
    const UNDERLINES: [(Flags, Underline); 5] = [
        (Flags::UNDERLINE, Underline::Single),
        (Flags::DOUBLE_UNDERLINE, Underline::Double),
        (Flags::UNDERCURL, Underline::Curly),
        (Flags::DOTTED_UNDERLINE, Underline::Dotted),
        (Flags::DASHED_UNDERLINE, Underline::Dashed),
    ];
    let underline = UNDERLINES.iter().find(|(flag, _)| cell.flags.contains(*flag)).map(|(_, underline)| *underline);
    let style = Style {
        foreground: colour_of(cell.fg),
        background: colour_of(cell.bg),
        is_bold: cell.flags.contains(Flags::BOLD),
        is_dim: cell.flags.contains(Flags::DIM),
        is_italic: cell.flags.contains(Flags::ITALIC),
        is_inverse: cell.flags.contains(Flags::INVERSE),
        is_struck_out: cell.flags.contains(Flags::STRIKEOUT),
        underline,
        underline_colour: underline.and(cell.underline_color()).and_then(colour_of),
        blinks: cell.flags.contains(BLINKING),
    };
    match style {
        Style { is_inverse: true, foreground: Some(_), background: Some(_), .. } => {
            Style { is_inverse: false, foreground: style.background, background: style.foreground, ..style }
        }
        _ => style,
    }
}

fn colour_of(colour: ansi::Color) -> Option<Colour> {
    match colour {
        // The first 16 names are the start of the palette. The terminal's own colours come after all 256.
        ansi::Color::Named(name) => u8::try_from(name as usize).ok().map(Colour::Palette),
        ansi::Color::Indexed(index) => Some(Colour::Palette(index)),
        ansi::Color::Spec(Rgb { r, g, b }) => Some(Colour::Rgb([r, g, b])),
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

#[cfg(test)]
mod tests {
    use super::*;

    fn after(output: &str) -> Screen {
        let mut emulator = Emulator::new(Size { columns: 20, rows: 4 });
        emulator.show(output.as_bytes());
        emulator.screen()
    }

    #[test]
    fn screens_that_look_alike_are_equal() {
        let alike = [
            ["a       b", "a\tb"],
            ["\x1b[31ma b", "\x1b[38;5;1ma\x1b[0;1;32m \x1b[0;31mb"],
            ["\x1b(0lqk\x1b(B", "┌─┐"],
            ["ac\x1b[D\x1b[4hb", "abc\x1b[D"],
            ["\x1b[44m\x1b[K", "\x1b[7;34m                    \r"],
            ["\x1b[8m日x\x1b[m", "   "],
            ["\x1b[?25la\x1b[3;3H", "a\x1b[?25l"],
            ["total=7 more\x1b[8G\x1b[80P", "total=7"],
            ["one\r\ntwo\x1b[1J", "\n   "],
            ["a\x1b[?47hb\x1b[?47l\x1b[1;2H", "a"],
            ["x\x1b[5003b", &"x".repeat(5004)],
            ["\x1b[31m\x1b[!pa", "a"],
            ["\x1b[?5h\x1bca", "a"],
            ["\x1b[5m\x1b[25ma\x1b[5;0mb", "ab"],
            ["\x1b[7;31;42ma", "\x1b[32;41ma"],
            ["\x1b[1m\x1b[21ma", "\x1b[1;4:2ma"],
            ["\x1b[?2026hab\x1b[?2026l", "ab"],
        ];
        for [one, other] in alike {
            assert_eq!(after(one), after(other), "{one:?}");
        }
    }

    #[test]
    fn whatever_a_person_would_notice_makes_screens_unequal() {
        let outputs = [
            "a b",
            "a b\x1b[D",
            "a b\x1b[?25l",
            "a b\x1b[6 q",
            "a b\x07",
            "a b\x1b]2;title\x07",
            "a b\x1b[?5h",
            "a\u{301} b",
            "\x1b[1ma b",
            "\x1b[9ma b",
            "\x1b[5ma b",
            "\x1b[5ma\x1b[m b",
            "\x1b[53ma b",
            "a b\x1b]11;#ff0000\x07",
            "a b\x1b]4;1;#ff0000\x07",
            "\x1b]8;;file:one\x07a b",
            "\x1b]8;;file:two\x07a b",
            "\x1b[38;5;5ma b",
            "\x1b[4ma b",
            "\x1b[4:3ma b",
            "\x1b[4;58;5;1ma b",
            "a\x1b[4m \x1b[mb",
            "a\x1b[41m \x1b[mb",
        ];
        for (index, one) in outputs.iter().enumerate() {
            for other in &outputs[..index] {
                assert_ne!(after(one), after(other), "{one:?} and {other:?}");
            }
        }
    }

    #[test]
    fn output_may_be_cut_anywhere() {
        let output = "é\x1b[5;31mab\x1b[1G\x1b[80P日\x1b[?47hc";
        let mut emulator = Emulator::new(Size { columns: 20, rows: 4 });
        for byte in output.bytes() {
            emulator.show(&[byte]);
        }
        assert_eq!(emulator.screen(), after(output));
    }

    #[test]
    fn a_wide_character_is_blanked_when_half_of_it_is_overwritten() {
        let row = &after("a日本b").rows[0];
        assert_eq!(row.overwritten(2..4, "##").text(), "a ## b");
        assert_eq!(row.overwritten(8..9, "#").text(), "a日本b  #");
    }

    #[test]
    fn questions_inside_an_update_are_answered_at_once() {
        let mut emulator = Emulator::new(Size::default());
        emulator.show(b"\x1b[?2026hab\x1b[6n");
        assert!(emulator.is_in_update());
        assert_eq!(emulator.take_answers(), b"\x1b[1;3R");
    }
}
