//! Finding the bytes that typing caused. Where that cannot be shown, there is no echo, and all of the output counts.

use std::ops::Range;

use bstr::ByteSlice;
use unicode_width::UnicodeWidthStr;

use super::escapes::only_draws;
use super::window::{Window, without_blanks};
use super::{COLUMNS, Key, ROWS};

/// What the terminal's settings say about typed text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputMode {
    /// The terminal repeats it, and hands it over a line at a time.
    EchoedLines,
    /// The terminal repeats it, and hands over each key.
    EchoedKeys,
    /// Nobody shows it, as for a password.
    SilentLines,
    /// The subject reads each key, and may draw the line as it likes.
    Editor,
}

impl InputMode {
    pub fn is_echoed(self) -> bool {
        matches!(self, Self::EchoedLines | Self::EchoedKeys)
    }

    pub fn collects_lines(self) -> bool {
        matches!(self, Self::EchoedLines | Self::SilentLines)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Typed<'a> {
    Nothing,
    Line(&'a str),
    Key(&'a Key),
}

/// Where `output` holds the echo of what was typed in `mode`. `before` is the output that led up to that.
pub(super) fn find(typed: Typed, mode: InputMode, before: &[u8], output: &[u8]) -> Option<Range<usize>> {
    match typed {
        // The terminal's copy is exact, but something that the subject had yet to print may come before it.
        Typed::Line(line) if mode.is_echoed() => output.find_iter(line).find_map(|start| copy_at(start, line, output)),
        Typed::Line(line) if mode == InputMode::Editor => {
            copy_at(0, line, output).or_else(|| Some(0..drawn_line_end(line, before, output)?))
        }
        Typed::Key(key) if mode.is_echoed() => {
            let shown = caret_form(key, mode)?;
            output.find(shown).map(|start| start..start + shown.len())
        }
        _ => None,
    }
}

/// `line` and a line end, if `output` has them at `start`.
fn copy_at(start: usize, line: &str, output: &[u8]) -> Option<Range<usize>> {
    // The last is how a terminal shows an Enter that it does not translate.
    const LINE_ENDS: [&str; 4] = ["\n", "\r\n", "\r\r\n", "^M"];
    let rest = output[start..].strip_prefix(line.as_bytes())?;
    let end = LINE_ENDS.into_iter().find(|end| rest.starts_with_str(end))?;
    Some(start..start + line.len() + end.len())
}

/// How the terminal shows a control key, such as `^C`. None for the keys that it acts on without showing them so.
fn caret_form(key: &Key, mode: InputMode) -> Option<[u8; 2]> {
    const NEVER_SHOWN: &[u8] = b"\t\n\r\x11\x13";
    const EDIT_THE_LINE: &[u8] = b"\x04\x15\x16\x17";
    let &[control @ 0..0x20] = key.bytes() else { return None };
    let is_acted_on = NEVER_SHOWN.contains(&control) || (mode.collects_lines() && EDIT_THE_LINE.contains(&control));
    (!is_acted_on).then_some([b'^', control + b'@'])
}

/// Where a line editor has finished drawing `line`: just past the first line end at which the screen looks as if the
/// line had simply been typed. Whatever else was drawn on the way has been taken back by then.
fn drawn_line_end(line: &str, before: &[u8], output: &[u8]) -> Option<usize> {
    // The longest that redrawing the whole line after every key can take.
    let longest = 4096 + (line.len() + 256) * line.len() * 4;
    let output = &output[..output.len().min(longest)];
    let first = &output[..output.find_byte(b'\n')?];
    let first = first.strip_suffix(b"\r").unwrap_or(first);
    let expected = Expected::new(line, before, first)?;
    let mut screen = Window::after(before);
    let mut end = 0;
    for piece in output.lines_with_terminator() {
        let drawing = piece.strip_suffix(b"\n").filter(|drawing| only_draws(drawing))?;
        end += piece.len();
        screen.show(drawing);
        if expected.is_met_by(&screen) {
            return Some(end);
        }
        if !expected.is_wider_than_window {
            return None;
        }
        screen.show(b"\n");
    }
    None
}

/// The screen after a line has been typed with no editor.
struct Expected<'a> {
    screen: Window,
    line: &'a str,
    /// What stood in the row of the prompt.
    prompt_text: String,
    typed_characters: String,
    /// The characters above the row of the prompt.
    above: String,
    prompt_row: u16,
    is_wider_than_window: bool,
}

impl<'a> Expected<'a> {
    /// None if `drawing`, the output's first line, is plain text, which would be the line itself if it were its echo.
    fn new(line: &'a str, before: &[u8], drawing: &[u8]) -> Option<Self> {
        const TAB_WIDTH: usize = 8;
        let mut screen = Window::after(before);
        let prompt = screen.cursor();
        let width = usize::from(prompt.column) + line.width() + line.matches('\t').count() * TAB_WIDTH;
        // Editors start to wrap or scroll a little before the edge.
        let is_wider_than_window = width + TAB_WIDTH >= usize::from(COLUMNS);
        let is_redrawn = drawing.find_byteset(b"\r\x1b\x08").is_some();
        if !is_redrawn && !is_wider_than_window && !line.contains('\t') {
            return None;
        }
        let above = screen.characters_above(prompt.row);
        let prompt_text = screen.rows().swap_remove(prompt.row.into());
        screen.show(line.as_bytes());
        Some(Self {
            screen,
            line,
            prompt_text,
            typed_characters: without_blanks(line),
            above,
            prompt_row: prompt.row,
            is_wider_than_window,
        })
    }

    fn is_met_by(&self, drawn: &Window) -> bool {
        let row = drawn.cursor().row;
        let last_row = self.screen.cursor().row + u16::from(self.is_wider_than_window);
        if !(self.prompt_row..=last_row).contains(&row) || !drawn.has_style_of(&self.screen) {
            return false;
        }
        let characters = drawn.characters();
        if characters == self.screen.characters() {
            return drawn.styles(0..ROWS) == self.screen.styles(0..ROWS) && self.has_typed_blanks(drawn);
        }
        if row != self.prompt_row || !self.is_scrolled_to_its_end(&characters) {
            return false;
        }
        let typed_style = self.screen.styles(0..ROWS).pop();
        let is_plain = drawn.styles(row..row + 1).into_iter().skip(1).all(|style| Some(style) == typed_style);
        let shown = drawn.rows().swap_remove(row.into());
        let after_mark: String = shown.trim_start().chars().skip(1).collect();
        is_plain && self.is_part_of_line(&after_mark)
    }

    /// Editors pad, indent and wrap as they like, so only the blanks within a row tell.
    fn has_typed_blanks(&self, drawn: &Window) -> bool {
        let expected_rows = self.screen.rows();
        drawn.rows().iter().filter(|row| !expected_rows.contains(row)).all(|row| {
            let after_prompt = row.strip_prefix(&self.prompt_text).unwrap_or(row);
            if self.is_wider_than_window || self.line.contains('\t') {
                self.is_part_of_line(after_prompt) || self.is_part_of_line(row)
            } else {
                after_prompt.ends_with(self.line.trim_end())
            }
        })
    }

    fn is_part_of_line(&self, text: &str) -> bool {
        if !self.line.contains('\t') {
            return self.line.contains(text.trim());
        }
        // A tab is as wide as the editor likes.
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        words(self.line).contains(&words(text))
    }

    /// An editor that scrolls sideways shows the end of a wide line, after one mark such as readline's `<`.
    fn is_scrolled_to_its_end(&self, characters: &str) -> bool {
        let Some(row) = characters.strip_prefix(&self.above) else { return false };
        let mut shown = row.chars();
        let has_mark = shown.next().is_some_and(|mark| mark.is_ascii_punctuation());
        self.is_wider_than_window && has_mark && self.typed_characters.ends_with(shown.as_str())
    }
}
