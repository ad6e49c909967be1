//! What a line editor's drawing leaves on the screen.
//!
//! How often an editor draws a line or a prompt again depends on when the keys reach it. So those two stretches of its
//! output count as they are seen in the end, with their styles. The answer between them counts byte for byte.

use std::ops::Range;

use bstr::{BString, ByteSlice};
use unicode_width::UnicodeWidthStr;

use super::drawing::{Kind, Stroke, has_moves, moves_up, stays_below, strokes};
use super::escapes::styles_in;
use super::printed::DrawnLine;
use super::window::without_blanks;
use super::{COLUMNS, Emulator, Position, Printed, ROWS, Row, Size};

const LONGEST_LINE_DRAWING: usize = 256 << 10;
const LONGEST_PROMPT_DRAWING: usize = 16 << 10;
const WRAP: &str = "\x1b[?7h";
const WIDTH: usize = COLUMNS as usize;

pub(super) struct Redraws {
    /// It has spare rows below, so that nothing scrolls and each row keeps its number.
    screen: Emulator,
    /// How much of the output it has been shown. None if that is of no use for what follows.
    shown: Option<usize>,
}

/// Text, and where it was put.
struct Placed<'a> {
    stroke: &'a Stroke,
    at: Position,
}

impl Redraws {
    /// Whether `output` starts otherwise than with a plain line that stays as it is.
    pub fn may_hold_line(output: &[u8]) -> bool {
        let start = &output[..output.len().min(LONGEST_PROMPT_DRAWING)];
        let first_line = start.split_str("\n").next().unwrap_or_default().trim_end_with(|it| it == '\r');
        first_line.find_byteset(b"\r\x1b\x08").is_some() || moves_up(start)
    }

    /// `screen` is as it was before `output`.
    pub fn after(mut screen: Emulator, output: &[u8]) -> Self {
        let line_feeds = output.find_iter("\n").take(2 * usize::from(ROWS)).count() as u16;
        screen.resize(Size { columns: COLUMNS, rows: ROWS + line_feeds + 8 });
        Self { screen, shown: Some(0) }
    }

    /// Marks the drawing of `line` as its echo. That ends once the line shows, and the cursor has left it for good.
    pub fn mark_line(&mut self, printed: &mut Printed, line: &str) {
        let output = &printed.bytes;
        let start = self.screen.position();
        let width = usize::from(start.column) + line.width();
        let strokes = strokes(output, 0..output.len().min(LONGEST_LINE_DRAWING));
        let stays_below = stays_below(&strokes);
        let before = self.rows(0..start.row + 1);
        // A line may be wrapped beside a margin.
        let lowest = usize::from(start.row) + 2 + 2 * width / WIDTH;
        self.shown = None;
        for (index, stroke) in strokes.iter().enumerate() {
            if stroke.kind == Kind::Foreign {
                return;
            }
            self.screen.show(&output[stroke.range.clone()]);
            let row = self.screen.position().row;
            if !matches!(stroke.kind, Kind::Rows(1..)) || row <= start.row || !stays_below[index] {
                continue;
            }
            if usize::from(row) > lowest || self.is_at_bottom() {
                return;
            }
            let is_plain_echo = printed.echo == Some(0..stroke.range.end) && self.rows_in_use(row) == row;
            if !is_plain_echo && !self.shows_line(line, &before) {
                continue;
            }
            let tidying = strokes[index + 1..].iter().take_while(|it| it.kind == Kind::Tidying);
            let end = tidying.last().unwrap_or(stroke).range.end;
            self.screen.show(&output[stroke.range.end..end]);
            if self.screen.position().column != 0 || !(self.screen.wraps_lines() || output[end..].contains_str(WRAP)) {
                return;
            }
            let rows = if is_plain_echo { Vec::new() } else { self.rows_unless_plain(line, &before) };
            let mut messages = messages(output, &strokes[..index]);
            messages.extend(self.pen_code().bytes());
            printed.drawn_line = Some(DrawnLine { rows, messages });
            printed.echo = Some(0..end);
            self.shown = Some(end);
            return;
        }
    }

    /// Marks how the editor leaves its line after a key, if it does. Only the line end of that counts.
    pub fn mark_line_left(&mut self, printed: &mut Printed) {
        let untouched = self.screen.twin();
        self.mark_line(printed, "");
        match &mut printed.drawn_line {
            Some(line) => line.messages.push(b'\n'),
            None => *self = Self { screen: untouched, shown: Some(0) },
        }
    }

    /// Marks the drawing of the prompt, from the highest row that it touches. Text that it overwrites is left out of that.
    pub fn mark_prompt(&mut self, printed: &mut Printed) {
        let output = &printed.bytes;
        let echo_end = printed.echo.as_ref().map_or(0, |echo| echo.end);
        if !has_moves(&output[echo_end..]) {
            return;
        }
        let earliest = echo_end.max(output.len().saturating_sub(LONGEST_PROMPT_DRAWING));
        let strokes = strokes(output, earliest..output.len());
        let stays_below = stays_below(&strokes);
        let ends_line = |index: &usize| stays_below[*index] && output[strokes[*index].range.clone()].ends_with(b"\n");
        let first = match (0..strokes.len()).rfind(ends_line) {
            Some(line_end) => line_end + 1,
            None if earliest == echo_end && never_rises(&strokes) => 0,
            None => return,
        };
        let Some(strokes) = after_last_foreign(output, &strokes[first..]) else { return };
        let Some(start) = strokes.first().map(|stroke| stroke.range.start) else { return };
        if !self.skip_to(start, output) {
            return;
        }
        let top = self.screen.position().row;
        let mut texts = Vec::new();
        for stroke in strokes {
            if stroke.kind == Kind::Text {
                texts.push(Placed { stroke, at: self.screen.position() });
            }
            self.screen.show(&output[stroke.range.clone()]);
            if self.is_at_bottom() {
                return;
            }
        }
        if !self.screen.wraps_lines() {
            return;
        }
        let overwritten = texts.iter().rfind(|text| !self.still_shows(&output[text.stroke.range.clone()], text.at));
        let start = overwritten.map_or(start, |text| text.stroke.range.end);
        let mut seen = messages(output, &strokes[strokes.partition_point(|stroke| stroke.range.start < start)..]);
        seen.extend(self.drawn_from(top).bytes());
        printed.redrawn_prompt = Some(start);
        printed.drawn_prompt = Some(seen);
    }

    /// Goes to the fresh line at `start`, past an answer of which only the last style matters.
    fn skip_to(&mut self, start: usize, output: &[u8]) -> bool {
        if self.shown == Some(start) {
            return true;
        }
        let from = self.shown.unwrap_or(0).max(start.saturating_sub(LONGEST_PROMPT_DRAWING));
        let pen = self.pen_code();
        self.screen.show(format!("\x1b[m\x1b[H\x1b[J{pen}").as_bytes());
        for style in styles_in(&output[from..start]) {
            self.screen.show(style);
        }
        start > 0
    }

    fn is_at_bottom(&self) -> bool {
        self.screen.position().row + 1 == self.screen.size().rows
    }

    fn rows(&self, rows: Range<u16>) -> Vec<Row> {
        rows.map(|row| self.screen.row(row)).collect()
    }

    /// One past the last row that shows something, or `least`.
    fn rows_in_use(&self, least: u16) -> u16 {
        let last = (least..self.screen.size().rows).rfind(|row| !self.screen.row(*row).spans().is_empty());
        last.map_or(least, |last| last + 1)
    }

    /// The first row that is not as it was `before`, whose last is that of the prompt.
    fn first_changed(&self, before: &[Row]) -> u16 {
        let prompt_row = before.len() as u16 - 1;
        (0..prompt_row).find(|row| self.screen.row(*row) != before[usize::from(*row)]).unwrap_or(prompt_row)
    }

    /// Whether the characters of `line` stand above the cursor in their order. An editor may put its own between them.
    fn shows_line(&self, line: &str, before: &[Row]) -> bool {
        let first = self.first_changed(before);
        let characters = |rows: &[Row]| rows.iter().map(|row| without_blanks(&row.text())).collect::<String>();
        let text = characters(&self.rows(first..self.screen.position().row));
        if line.is_empty() {
            // Anything new would be an answer.
            return text.chars().count() <= characters(&before[first.into()..]).chars().count();
        }
        let mut shown = text.chars();
        without_blanks(line).chars().all(|typed| shown.any(|it| it == typed))
    }

    /// The rows that the editor has changed, unless they look as if `line` had simply been typed.
    fn rows_unless_plain(&self, line: &str, before: &[Row]) -> Vec<BString> {
        let first = self.first_changed(before);
        let rows = self.rows(first..self.rows_in_use(self.screen.position().row));
        match &before[first.into()..] {
            [prompt] if is_plainly_typed(line, prompt, &rows) => Vec::new(),
            _ => rows.iter().map(|row| row.coded().into()).collect(),
        }
    }

    fn still_shows(&self, text: &[u8], at: Position) -> bool {
        let text = text.to_str_lossy();
        let end = at.row + 1 + ((usize::from(at.column) + text.width()) / WIDTH) as u16;
        let rows = self.rows(at.row..end.min(self.screen.size().rows));
        let cells = rows.iter().flat_map(|row| row.by_column(WIDTH)).skip(at.column.into());
        cells.map(|cell| cell.text).collect::<String>().starts_with(text.trim_end())
    }

    /// The plainest output that draws the rows from `top` on, and leaves the cursor where it is.
    fn drawn_from(&self, top: u16) -> String {
        let cursor = self.screen.position();
        let end = self.rows_in_use(cursor.row + 1);
        let rows = self.rows(top..end);
        let mut drawn = rows.iter().map(Row::coded).collect::<Vec<_>>().join("\n");
        let last_width = rows.last().map_or(0, |row| row.text().width());
        let rows_up = end - 1 - cursor.row;
        if rows_up > 0 {
            drawn += &format!("\x1b[{rows_up}A");
        }
        match usize::from(cursor.column).checked_sub(last_width) {
            Some(blanks) if rows_up == 0 => drawn += &" ".repeat(blanks),
            _ => drawn += &format!("\x1b[{}G", cursor.column + 1),
        }
        drawn + &self.pen_code()
    }

    /// What gives later text its style, if that has one.
    fn pen_code(&self) -> String {
        let pen = self.screen.pen();
        if pen.is_plain() { String::new() } else { pen.code() }
    }
}

/// Whether `rows` hold `prompt` and then `line` with no style. Editors indent and wrap as they like, so only the blanks
/// within a row tell.
fn is_plainly_typed(line: &str, prompt: &Row, rows: &[Row]) -> bool {
    let mut rows: Vec<_> = rows.iter().map(Row::cells).collect();
    let prompt = prompt.cells();
    let Some(first) = rows.first_mut().filter(|first| first.starts_with(&prompt)) else { return false };
    first.drain(..prompt.len());
    let texts: Vec<String> = rows.iter().map(|cells| cells.iter().map(|cell| cell.text).collect()).collect();
    rows.iter().flatten().all(|cell| cell.style.is_plain())
        && texts.iter().skip(1).all(|text| !text.is_empty())
        && texts.iter().all(|text| line.contains(text.trim()))
        && without_blanks(&texts.concat()) == without_blanks(line)
}

/// The strokes that the screen can tell of, if they start at the margin.
fn after_last_foreign<'a>(output: &[u8], strokes: &'a [Stroke]) -> Option<&'a [Stroke]> {
    let Some(foreign) = strokes.iter().rposition(|stroke| stroke.kind == Kind::Foreign) else { return Some(strokes) };
    let rest = &strokes[foreign..];
    let margin = rest.iter().position(|stroke| &output[stroke.range.clone()] == b"\r")?;
    Some(&rest[margin..]).filter(|rest| never_rises(rest))
}

fn never_rises(strokes: &[Stroke]) -> bool {
    let mut row: i32 = 0;
    strokes.iter().all(|stroke| {
        if let Kind::Rows(rows) = stroke.kind {
            row = row.saturating_add(rows);
        }
        row >= 0
    })
}

/// Each bell, and each other message once, since it comes again with each redraw.
fn messages(output: &[u8], strokes: &[Stroke]) -> BString {
    let mut sent: Vec<&[u8]> = Vec::new();
    for stroke in strokes.iter().filter(|stroke| stroke.kind == Kind::Message) {
        let message = &output[stroke.range.clone()];
        // Those of one kind start alike, and the last of them holds.
        let is_in_force = sent.iter().rfind(|earlier| earlier.get(..4) == message.get(..4)) == Some(&message);
        if message == b"\x07" || !is_in_force {
            sent.push(message);
        }
    }
    sent.concat().into()
}
